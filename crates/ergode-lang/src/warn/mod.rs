//! Finds what is valid Stan, but probably not what its author meant.
//!
//! This runs for every program, so it reads only the syntax tree and the types
//! that the checker found, in time about linear in their size. A warning that is
//! often wrong teaches people to read none, so each rule stays silent wherever
//! it would have to guess.

mod flat;
mod flow;
mod priors;
mod repeats;
mod slips;
mod support;
mod unset;
mod wording;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::Types;
use crate::names::{self, Suffix};
use crate::program::Type;
use crate::source::{Diagnostic, Span};
use crate::syntax::{
    self, BlockKind, Call, DeclaredType, Expr, ExprKind, Name, Statement, StatementKind,
};
use wording::Mistake;

/// A likely mistake in a valid program.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    pub diagnostic: Diagnostic,
    pub severity: Severity,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    /// It is almost surely a mistake.
    Warning,
    /// It may be deliberate.
    Note,
    /// It is usually deliberate, and so is shown only on request.
    Pedantic,
}

type Findings = Vec<(Span, Mistake)>;

/// The warnings in the order of their places.
pub(crate) fn program<'a>(tree: &'a syntax::Program<'a>, types: &'a Types) -> Vec<Warning> {
    let program = Program::new(tree, types);
    let mut findings = Vec::new();
    priors::find(&program, &mut findings);
    support::find(&program, &mut findings);
    repeats::find(&program, &mut findings);
    slips::find(&program, &mut findings);
    unset::find(&program, &mut findings);
    findings.sort_by_key(|(span, _)| (span.file, span.start));
    let mut warnings: Vec<_> = findings
        .into_iter()
        .map(|(span, mistake)| mistake.at(span))
        .collect();
    warnings.dedup();
    warnings
}

/// What all the rules read.
struct Program<'a> {
    tree: &'a syntax::Program<'a>,
    types: &'a Types,
    parameters: FxHashMap<&'a str, Parameter<'a>>,
    /// The names of its own functions.
    functions: FxHashSet<&'a str>,
}

#[derive(Clone, Copy)]
struct Parameter<'a> {
    name: Name<'a>,
    declared: &'a DeclaredType<'a>,
}

/// A `~` statement, or a call of an `_lpdf` or `_lpmf`.
#[derive(Clone, Copy)]
struct Density<'a> {
    span: Span,
    family: &'a str,
    /// The variate comes first.
    arguments: &'a [Expr<'a>],
    truncation: [Option<&'a Expr<'a>>; 2],
}

impl<'a> Density<'a> {
    fn called(expr: &'a Expr<'a>) -> Option<Self> {
        let ExprKind::Call(call) = &expr.kind else {
            return None;
        };
        let (family, _) = call.name.text.rsplit_once('_')?;
        let suffix = Suffix::of(call.name.text);
        matches!(suffix, Suffix::Density | Suffix::Unnormalised).then(|| Density {
            span: expr.span,
            family,
            arguments: &call.arguments,
            truncation: [None, None],
        })
    }

    /// The density of `y ~ d(...)` or of `target += d_lpdf(y | ...)`.
    fn stated(statement: &'a Statement<'a>) -> Option<Self> {
        match &statement.kind {
            StatementKind::Tilde { call, lower, upper } => Some(Density {
                span: statement.span,
                family: call.name.text,
                arguments: &call.arguments,
                truncation: [lower.as_ref(), upper.as_ref()],
            }),
            StatementKind::Target(term) => Density::called(term),
            _ => None,
        }
    }

    fn variate(&self) -> &'a Expr<'a> {
        &self.arguments[0]
    }
}

impl<'a> Program<'a> {
    fn new(tree: &'a syntax::Program<'a>, types: &'a Types) -> Self {
        let parameters = tree
            .variables(BlockKind::Parameters)
            .map(|(name, declared)| (name.text, Parameter { name, declared }))
            .collect();
        Program {
            tree,
            types,
            parameters,
            functions: tree.functions.iter().map(|it| it.name.text).collect(),
        }
    }

    fn type_of(&self, expr: &Expr) -> Option<Type> {
        self.types.of(expr.span)
    }

    fn is_discrete(&self, expr: &Expr) -> bool {
        self.type_of(expr).is_some_and(Type::is_discrete)
    }

    fn is_users(&self, call: &Call) -> bool {
        let normalised = names::normalised(call.name.text);
        let name = normalised.as_deref().unwrap_or(call.name.text);
        self.functions.contains(name)
    }

    fn is_users_family(&self, family: &str) -> bool {
        let defines = |suffix| {
            let name = format!("{family}_{suffix}");
            self.functions.contains(name.as_str())
        };
        !self.functions.is_empty() && (defines("lpdf") || defines("lpmf"))
    }

    /// The parameter that the expression is, or is a part of.
    fn parameter(&self, expr: &Expr) -> Option<Parameter<'a>> {
        match &expr.kind {
            ExprKind::Variable(name) => self.parameters.get(name).copied(),
            ExprKind::Index(container, _) => self.parameter(container),
            _ => None,
        }
    }

    /// Visits each statement of the two blocks that make the log density.
    fn each_density_statement(&self, visit: &mut impl FnMut(&'a Statement<'a>)) {
        [BlockKind::TransformedParameters, BlockKind::Model]
            .into_iter()
            .flat_map(|block| self.tree.block(block))
            .for_each(|statement| statement.walk(visit));
    }
}

/// The value of a literal, with or without a sign.
fn number(expr: &Expr) -> Option<f64> {
    match &expr.kind {
        ExprKind::Int(number) => Some(f64::from(*number)),
        ExprKind::Real(number) => Some(*number),
        ExprKind::Unary(operator, operand) if operator.symbol == "-" => Some(-number(operand)?),
        _ => None,
    }
}
