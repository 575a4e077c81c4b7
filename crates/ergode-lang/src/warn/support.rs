//! Parameters that can take values which a density forbids, and constants that
//! it forbids.
//!
//! What each argument must be is read from the checks at the head of the
//! library's density, so a new distribution needs no entry here.

use rustc_hash::{FxHashMap, FxHashSet};

use super::wording::Mistake;
use super::{Density, Findings, Parameter, Program, number};
use crate::syntax::{
    Body, Call, Constraint, DeclaredType, Expr, ExprKind, Function, StatementKind, Structure,
};
use crate::{library, names};

const INFINITY: f64 = f64::INFINITY;

/// The values that an argument may take.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Domain {
    Positive,
    /// From the first to the second, with both.
    Interval(f64, f64),
    Simplex,
    Ordered,
    Symmetric,
    LowerTriangular,
}

#[derive(Clone, Copy)]
struct Requirement {
    argument: usize,
    /// The library's words for the argument, such as "the scale".
    role: &'static str,
    domain: Domain,
}

pub(super) fn find<'a>(program: &Program<'a>, findings: &mut Findings) {
    for parameter in program.parameters.values() {
        if let [Some(lower), Some(upper)] = range(parameter.declared)
            && (lower > upper || lower == upper && !parameter.declared.ty.is_discrete())
        {
            let name = parameter.name;
            findings.push((name.span, Mistake::EmptyRange(name.text.into())));
        }
    }
    let mut densities = Vec::new();
    program.each_density_statement(&mut |statement| {
        if matches!(statement.kind, StatementKind::Tilde { .. }) {
            densities.extend(Density::stated(statement));
        }
        for expr in statement.exprs() {
            expr.walk(&mut |expr| densities.extend(Density::called(expr)));
        }
    });
    densities.retain(|density| !program.is_users_family(density.family));

    let mut by_family = FxHashMap::default();
    let mut reported = FxHashSet::default();
    for density in densities {
        let of_family = by_family
            .entry(density.family)
            .or_insert_with(|| requirements(density.family));
        for requirement in variate_ranges(&density).chain(of_family.iter().copied()) {
            let Some(argument) = density.arguments.get(requirement.argument) else {
                continue;
            };
            let Requirement { role, domain, .. } = requirement;
            let name = match program.parameter(argument) {
                Some(it) if !fits(program, it, argument, domain) => Some(it.name.text),
                _ if number(argument).is_some_and(|value| !domain.contains(value)) => None,
                _ => continue,
            };
            // One change to a declaration mends all its uses.
            if name.is_none_or(|name| reported.insert(name)) {
                let mistake = Mistake::OutsideDomain {
                    name: name.map(String::from),
                    family: density.family.into(),
                    role: (requirement.argument > 0).then_some(role),
                    domain,
                };
                findings.push((argument.span, mistake));
            }
        }
    }
}

impl Domain {
    fn contains(self, value: f64) -> bool {
        match self {
            Domain::Positive => value > 0.0,
            Domain::Interval(low, high) => low <= value && value <= high,
            _ => true,
        }
    }
}

/// The least and the greatest value of an element, where they are known.
fn range(declared: &DeclaredType) -> [Option<f64>; 2] {
    use Structure::*;
    match &declared.constraint {
        Constraint::Bounds([lower, upper]) => [
            lower.as_ref().map_or(Some(-INFINITY), number),
            upper.as_ref().map_or(Some(INFINITY), number),
        ],
        Constraint::Structure(PositiveOrdered) => [Some(0.0), Some(INFINITY)],
        Constraint::None | Constraint::Affine(_) | Constraint::Structure(Ordered | SumToZero) => {
            [Some(-INFINITY), Some(INFINITY)]
        }
        Constraint::Structure(_) => [None, None],
    }
}

/// Whether the parameter's declaration keeps `argument`, which is all or part of
/// it, inside the domain. One that can't be judged does.
fn fits(program: &Program, parameter: Parameter, argument: &Expr, domain: Domain) -> bool {
    use Structure::*;
    let declared = parameter.declared;
    // A density may narrow the range of an int, whose bounds have to be finite.
    if declared.ty.is_discrete() {
        return true;
    }
    let [lower, upper] = range(declared);
    let within = |low, high| lower.is_none_or(|it| it >= low) && upper.is_none_or(|it| it <= high);
    let is_one_of = |wanted: &[Structure]| match declared.constraint {
        Constraint::Structure(structure) => {
            let is_part = program.type_of(argument).map(|ty| ty.base) != Some(declared.ty.base);
            is_part || wanted.contains(&structure)
        }
        // Bounds that are not numbers can keep elements in order.
        _ => lower.is_none() || upper.is_none(),
    };
    match domain {
        Domain::Positive => within(0.0, INFINITY),
        Domain::Interval(low, high) => within(low, high),
        Domain::Simplex => is_one_of(&[Simplex]),
        Domain::Ordered => is_one_of(&[Ordered, PositiveOrdered]),
        Domain::Symmetric => is_one_of(&[CovMatrix, CorrMatrix]),
        Domain::LowerTriangular => is_one_of(&[CholeskyFactorCov, CholeskyFactorCorr]),
    }
}

/// The ranges outside which the density is zero, without any check.
fn variate_ranges(density: &Density) -> impl Iterator<Item = Requirement> {
    let between = |ends: [Option<&Expr>; 2]| {
        let [low, high] = ends.map(|end| end.and_then(number));
        Domain::Interval(low.unwrap_or(-INFINITY), high.unwrap_or(INFINITY))
    };
    let argument = |index: usize| density.arguments.get(index);
    let support = match density.family {
        "uniform" => between([argument(1), argument(2)]),
        "pareto" | "pareto_type_2" => between([argument(1), None]),
        "weibull" | "inv_gamma" | "inv_chi_square" | "scaled_inv_chi_square" => Domain::Positive,
        _ => between([None, None]),
    };
    [between(density.truncation), support]
        .into_iter()
        .map(|domain| Requirement {
            argument: 0,
            role: "the variate",
            domain,
        })
}

fn requirements(family: &str) -> Vec<Requirement> {
    let mut found = Vec::new();
    for suffix in ["lpdf", "lpmf"] {
        // The overloads of a density differ only in their shapes.
        if let Some(first) = library::overloads(&format!("{family}_{suffix}")).next() {
            let function = library::definition(first);
            let passed = Vec::from_iter((0..function.parameters.len()).map(Some));
            add_checks(function, &passed, &mut found);
        }
    }
    found
}

/// `passed` has, for each of the function's arguments, which of the density's it
/// is.
fn add_checks(function: &'static Function, passed: &[Option<usize>], found: &mut Vec<Requirement>) {
    let Body::Statements(statements) = &function.body else {
        return;
    };
    let source = |expr: &Expr| {
        let is_it = |name| matches!(expr.kind, ExprKind::Variable(it) if it == name);
        let mut parameters = function.parameters.iter();
        passed[parameters.position(|parameter| is_it(parameter.name.text))?]
    };
    for statement in statements {
        let call = match &statement.kind {
            StatementKind::Call(call) => call,
            // One density may hand all its work to another.
            StatementKind::Return(Some(Expr {
                kind: ExprKind::Call(call),
                ..
            })) if call.bar && call.name.text.starts_with('_') => call,
            _ => continue,
        };
        if let [role, value, ..] = &call.arguments[..]
            && let ExprKind::Text(role) = role.kind
        {
            let requirement = source(value).zip(checked_domain(call));
            found.extend(requirement.map(|(argument, domain)| Requirement {
                argument,
                role,
                domain,
            }));
        } else if let Some(helper) = helper(call) {
            let passed = Vec::from_iter(call.arguments.iter().map(source));
            add_checks(helper, &passed, found);
        }
    }
}

fn helper(call: &Call) -> Option<&'static Function<'static>> {
    let normalised = names::normalised(call.name.text);
    library::overloads(normalised.as_deref().unwrap_or(call.name.text))
        .map(library::definition)
        .find(|function| function.parameters.len() == call.arguments.len())
}

fn checked_domain(check: &Call) -> Option<Domain> {
    let limit = |index: usize| number(check.arguments.get(index)?);
    Some(match check.name.text.strip_prefix("_check_")? {
        "positive" | "positive_finite" => Domain::Positive,
        "nonnegative" => Domain::Interval(0.0, INFINITY),
        "probability" => Domain::Interval(0.0, 1.0),
        "below" => Domain::Interval(-INFINITY, limit(2)?),
        "simplex" => Domain::Simplex,
        "ordered" => Domain::Ordered,
        "symmetric" | "cov_matrix" | "corr_matrix" => Domain::Symmetric,
        "lower_triangular" | "cholesky_factor_cov" => Domain::LowerTriangular,
        _ => return None,
    })
}
