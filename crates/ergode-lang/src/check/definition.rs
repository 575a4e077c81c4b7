//! The functions block: signatures, overloads, and whether each function
//! returns.

use rustc_hash::FxHashMap;

use super::call::{complex_functions, library_functions};
use super::instance::Callee;
use super::{Checker, Origin, overload};
use crate::names::{self, Suffix};
use crate::problem::{Problem, Result};
use crate::program::Type;
use crate::syntax::{Body, ExprKind, Function, Pattern, Statement, StatementKind};

/// The overloads of each name that the program defines.
pub(super) type UserFunctions<'a> = FxHashMap<&'a str, Vec<&'a Function<'a>>>;

impl<'a> Checker<'a> {
    /// Brings every function into scope, and then checks each, whether it is
    /// called or not.
    pub(super) fn define_functions(&mut self, functions: &'a [Function<'a>]) -> Result<()> {
        for function in functions {
            check_signature(function)?;
            self.add_overload(function)?;
        }
        for function in functions {
            let name = function.name;
            let types = parameter_types(function);
            let (defined, fit) = self.resolve(
                name.text,
                &self.user_functions[name.text],
                &types,
                name.span,
            )?;
            match &defined.body {
                Body::Statements(body) if defined.result.is_none() || always_returns(body) => {}
                Body::Statements(_) => {
                    return Err(Problem::MissingReturn(name.text.into()).at(defined.name.span));
                }
                _ => return Err(Problem::MissingBody(name.text.into()).at(name.span)),
            }
            let callee = Callee {
                function: defined,
                fit,
                drops_constants: false,
            };
            self.instances
                .request(callee, types.iter().map(|_| Origin::Data), name.span)?;
        }
        self.check_requested_instances()
    }

    fn add_overload(&mut self, function: &'a Function<'a>) -> Result<()> {
        let overloads = self.user_functions.entry(function.name.text).or_default();
        let patterns = |function: &'a Function<'a>| {
            function
                .parameters
                .iter()
                .map(|parameter| &parameter.pattern)
        };
        let Some(earlier) = overloads
            .iter_mut()
            .find(|earlier| patterns(earlier).eq(patterns(function)))
        else {
            overloads.push(function);
            return Ok(());
        };
        let marks = |function: &'a Function<'a>| {
            function
                .parameters
                .iter()
                .map(|parameter| parameter.data_only)
        };
        let name = function.name.text.into();
        let line = self.sources.line(earlier.header);
        if !matches!(earlier.body, Body::Absent) || matches!(function.body, Body::Absent) {
            return Err(Problem::Redefined { name, line }.at(function.name.span));
        }
        if earlier.result != function.result || !marks(earlier).eq(marks(function)) {
            return Err(Problem::DeclarationDiffers { name, line }.at(function.name.span));
        }
        *earlier = function;
        Ok(())
    }
}

fn parameter_types(function: &Function) -> Vec<Type> {
    function
        .parameters
        .iter()
        .map(|parameter| exact(&parameter.pattern))
        .collect()
}

fn exact(pattern: &Pattern) -> Type {
    let Pattern::Exact(ty) = *pattern else {
        unreachable!("only the library has other patterns")
    };
    ty
}

fn check_signature(function: &Function) -> Result<()> {
    let name = function.name.text;
    let types = parameter_types(function);
    let result = function.result.as_ref().map(exact);
    let suffix = Suffix::of(name);
    let is_builtin = |builtin| overload::has_signature(builtin, &types);
    let is_mass = name.ends_with("_lpmf");

    let problem = if suffix == Suffix::Unnormalised {
        Problem::UnnormalisedName
    } else if names::is_higher_order(name)
        || library_functions(name)
            .chain(complex_functions(name, &types))
            .any(is_builtin)
    {
        Problem::BuiltinRedefined(name.into())
    } else if suffix.is_probability() && result != Some(Type::REAL) {
        Problem::ProbabilityResult(name.into())
    } else if suffix == Suffix::Density
        && types.first().is_none_or(|ty| ty.is_discrete() != is_mass)
    {
        Problem::Variate {
            name: name.into(),
            wanted: if is_mass { "ints" } else { "reals" },
        }
    } else {
        return Ok(());
    };
    Err(problem.at(function.name.span))
}

pub(super) fn always_returns(body: &[Statement]) -> bool {
    sequence_exit(body) == Exit::Returns
}

/// How control can leave a statement. Of two branches, the greater describes
/// both.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    /// Only by `return`, `reject` or `fatal_error`.
    Returns,
    FallsThrough,
    /// Perhaps by `break`.
    Breaks,
}

fn sequence_exit(statements: &[Statement]) -> Exit {
    statements
        .iter()
        .map(exit)
        .find(|&exit| exit != Exit::FallsThrough)
        .unwrap_or(Exit::FallsThrough)
}

fn exit(statement: &Statement) -> Exit {
    use StatementKind::*;
    match &statement.kind {
        Return(_) | Reject(_) | FatalError(_) => Exit::Returns,
        Break => Exit::Breaks,
        Block(statements) => sequence_exit(statements),
        If {
            then, otherwise, ..
        } => exit(then).max(otherwise.as_deref().map_or(Exit::FallsThrough, exit)),
        While { condition, body }
            if matches!(condition.kind, ExprKind::Int(1..)) && exit(body) != Exit::Breaks =>
        {
            Exit::Returns
        }
        // Stan assumes that a loop runs at least once.
        While { body, .. } | For { body, .. } | ForEach { body, .. } => {
            exit(body).min(Exit::FallsThrough)
        }
        _ => Exit::FallsThrough,
    }
}
