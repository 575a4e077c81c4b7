//! Calls: finding the function, and Stan's rules for its suffix.

use std::ops::Range;

use smallvec::SmallVec;

use super::expression::within_rank_limit;
use super::forms::Form;
use super::instance::Callee;
use super::laplace::is_laplace;
use super::overload::{self, Fit};
use super::{Checker, Origin, Value, exprs_of, origin_of, types_of};
use crate::library;
use crate::names::{self, Suffix};
use crate::problem::{Effect, Problem, Result};
use crate::program::{Expr, ExprKind, Type};
use crate::source::Span;
use crate::syntax::{Body, Call, Function, Name};

/// A checked call, which may be of a void function.
pub(super) struct Called {
    pub expr: Expr,
    pub result: Option<Type>,
    origin: Origin,
}

impl From<Value> for Called {
    fn from(Value { expr, ty, origin }: Value) -> Called {
        Called {
            expr,
            result: Some(ty),
            origin,
        }
    }
}

impl Called {
    pub fn into_value(self, name: &str) -> Result<Value> {
        let ty = self
            .result
            .ok_or_else(|| Problem::NoResult(name.into()).at(self.expr.span))?;
        Ok(Value::new(self.expr, ty, self.origin))
    }
}

pub(super) fn library_functions<'a>(
    name: &str,
) -> impl Iterator<Item = &'a Function<'a>> + use<'a> {
    definitions(library::overloads(name))
}

/// The library's further overloads, if any of the arguments' types is complex.
pub(super) fn complex_functions<'a>(
    name: &str,
    types: &[Type],
) -> impl Iterator<Item = &'a Function<'a>> + use<'a> {
    definitions(if types.iter().any(|ty| ty.is_complex()) {
        library::complex_overloads(name)
    } else {
        0..0
    })
}

fn definitions<'a>(numbers: Range<usize>) -> impl Iterator<Item = &'a Function<'a>> {
    numbers.map(|number| -> &'a Function<'a> { library::definition(number) })
}

impl<'a> Checker<'a> {
    pub(super) fn call_value(&mut self, call: &Call, span: Span) -> Result<Value> {
        if call.name.text == "_needs" {
            let arguments = self.values(&call.arguments)?;
            let needed = self.keeps_constants
                || !self.frame.drops_constants()
                || origin_of(&arguments) == Origin::Parameter;
            return Ok(self.int(needed.into(), span));
        }
        self.call(call, span)?.into_value(call.name.text)
    }

    pub(super) fn call(&mut self, call: &Call, span: Span) -> Result<Called> {
        if let Some(form) = Form::named(call.name.text) {
            return self.higher_order(&form, call, span).map(Called::from);
        }
        let normalised = names::normalised(call.name.text);
        let name = normalised.as_deref().unwrap_or(call.name.text);
        if is_laplace(name) {
            self.check_suffix(call)?;
            return self.laplace(name, &call.arguments, span).map(Called::from);
        }
        if self.frame.has_variable(name) && !self.frame.in_library() && !names::is_builtin(name) {
            return Err(Problem::NotAFunction(name.into()).at(call.name.span));
        }
        let candidates = self.functions_named(name);
        if candidates.is_empty() {
            let nearest = names::nearest(name, self.function_names());
            let name = name.into();
            return Err(Problem::UnknownFunction { name, nearest }.at(call.name.span));
        }
        self.check_suffix(call)?;
        let arguments = self.values(&call.arguments)?;
        let drops_constants = normalised.is_some() && self.frame.drops_constants();
        let called = self.invoke(name, &candidates, arguments, drops_constants, span)?;
        self.note_distribution(&called.expr, [None; 2])?;
        Ok(called)
    }

    /// A call that the checker makes up, of a function that a program cannot
    /// replace.
    pub(super) fn library_call(
        &mut self,
        name: &str,
        arguments: Vec<Value>,
        span: Span,
    ) -> Result<Called> {
        self.invoke(
            name,
            &library_functions(name).collect::<SmallVec<[_; 8]>>(),
            arguments,
            false,
            span,
        )
    }

    pub(super) fn library_value(
        &mut self,
        name: &str,
        arguments: Vec<Value>,
        span: Span,
    ) -> Result<Value> {
        self.library_call(name, arguments, span)?.into_value(name)
    }

    /// A call that the checker makes up, of whichever function of that name is
    /// in scope.
    pub(super) fn call_named(
        &mut self,
        name: &str,
        arguments: Vec<Value>,
        span: Span,
    ) -> Result<Value> {
        self.invoke(name, &self.functions_named(name), arguments, false, span)?
            .into_value(name)
    }

    /// The overloads in scope. The library never sees the program's.
    pub(super) fn functions_named(&self, name: &str) -> Vec<&'a Function<'a>> {
        let users = self
            .user_functions
            .get(name)
            .filter(|_| !self.frame.in_library());
        users
            .into_iter()
            .flatten()
            .copied()
            .chain(library_functions(name))
            .collect()
    }

    fn check_suffix(&self, call: &Call) -> Result<()> {
        let Name { text: name, span } = call.name;
        let suffix = Suffix::of(name);
        if call.bar && !suffix.is_probability() {
            return Err(Problem::BarNotAllowed(name.into()).at(span));
        }
        if !call.bar && suffix.is_probability() && call.arguments.len() > 1 {
            return Err(Problem::BarMissing(name.into()).at(span));
        }
        match suffix {
            Suffix::Rng => self.frame.permit(Effect::Draw, span),
            Suffix::Lp => self.frame.permit(Effect::ReadTarget, span),
            Suffix::Jacobian => self.frame.permit(Effect::AddToJacobian, span),
            Suffix::Unnormalised => self.frame.permit(Effect::DropConstants, span),
            _ => Ok(()),
        }
    }

    pub(super) fn function_names(&self) -> impl Iterator<Item = &'a str> {
        self.user_functions
            .keys()
            .copied()
            .chain(names::builtins().map(|name| -> &'a str { name }))
    }

    pub(super) fn invoke(
        &mut self,
        name: &str,
        candidates: &[&'a Function<'a>],
        arguments: Vec<Value>,
        drops_constants: bool,
        span: Span,
    ) -> Result<Called> {
        let types = types_of(&arguments);
        let candidates: SmallVec<[_; 16]> = candidates
            .iter()
            .copied()
            .chain(complex_functions(name, &types))
            .collect();
        let (function, fit) = self.resolve(name, &candidates, &types, span)?;
        require_data(function, &arguments)?;
        let mut arguments = self.pass(arguments, &fit)?;
        let callee = Callee {
            function,
            fit,
            drops_constants,
        };
        let result = callee
            .result()
            .map(|ty| within_rank_limit(ty, span))
            .transpose()?;
        let origin = origin_of(&arguments);
        if function.header.in_library()
            && !self.frame.in_library()
            && let Some(expr) = self.log_of_probabilities(name, &mut arguments, span)?
        {
            return Ok(Called {
                expr,
                result,
                origin,
            });
        }
        let kind = match function.body {
            Body::Constant(number) => ExprKind::Number(number),
            _ => {
                let origins = arguments.iter().map(|argument| argument.origin);
                ExprKind::Call(
                    self.instances.request(callee, origins, span)?,
                    exprs_of(arguments),
                )
            }
        };
        let mut expr = self.expr(kind, span);
        if let Some(ty) = result {
            expr = self.unpacked(expr, ty, origin).expr;
        }
        Ok(Called {
            expr,
            result,
            origin,
        })
    }

    /// Promotes arguments to what the function takes. They are its last ones,
    /// as a solver supplies the first.
    pub(super) fn pass(&mut self, arguments: Vec<Value>, fit: &Fit) -> Result<Vec<Value>> {
        if fit.promotions == 0 {
            return Ok(arguments);
        }
        let passed = &fit.arguments[fit.arguments.len() - arguments.len()..];
        arguments
            .into_iter()
            .zip(passed)
            .map(|(argument, passed)| self.widen(argument, passed.ty))
            .collect()
    }

    /// The overload that needs the fewest promotions. In the library, the first
    /// wins a tie.
    pub(super) fn resolve(
        &self,
        name: &str,
        candidates: &[&'a Function<'a>],
        types: &[Type],
        span: Span,
    ) -> Result<(&'a Function<'a>, Fit)> {
        let fits = || {
            candidates
                .iter()
                .filter_map(|&function| Some((function, overload::fit(function, types)?)))
        };
        let signature = |function: &Function| {
            self.sources
                .text(function.header)
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        };
        let Some((best, fit)) = fits().min_by_key(|(_, fit)| fit.promotions) else {
            let signatures = candidates
                .iter()
                .map(|function| signature(function))
                .collect();
            return Err(Problem::NoOverload {
                name: name.into(),
                types: types.into(),
                signatures,
            }
            .at(span));
        };
        if !best.header.in_library() {
            let tied: Vec<_> = fits()
                .filter(|(_, other)| other.promotions == fit.promotions)
                .collect();
            if tied.len() > 1 {
                let signatures = tied
                    .iter()
                    .map(|(function, _)| signature(function))
                    .collect();
                return Err(Problem::Ambiguous {
                    name: name.into(),
                    signatures,
                }
                .at(span));
            }
        }
        Ok((best, fit))
    }
}

/// Refuses an argument that may depend on parameters, where the function asks
/// for `data`. The arguments are its last ones, as a solver supplies the first.
pub(super) fn require_data(function: &Function, arguments: &[Value]) -> Result<()> {
    let mut pairs = function.parameters.iter().rev().zip(arguments.iter().rev());
    match pairs.find(|(parameter, argument)| parameter.data_only && argument.origin != Origin::Data)
    {
        Some((parameter, argument)) => {
            let what = format!(
                "the argument `{}` of `{}`",
                parameter.name.text, function.name.text
            );
            Err(Problem::NotData(what).at(argument.expr.span))
        }
        None => Ok(()),
    }
}
