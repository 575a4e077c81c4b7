//! Which parameters without a prior are worth a word.
//!
//! Flat priors are usual in correct programs: brms gives one to every coefficient
//! of a regression, and many textbook models have nothing else. So a flat prior is
//! a warning only where it makes the posterior improper, and a note where it is the
//! exception in its program.

use rustc_hash::FxHashMap;

use super::wording::{Flat, Mistake};
use super::{Density, Findings, Parameter, Program, number};
use crate::syntax::{Constraint, Expr, ExprKind};

pub(super) fn find<'a>(
    program: &Program<'a>,
    densities: &[Density<'a>],
    flat: &[Parameter<'a>],
    findings: &mut Findings,
) {
    if flat.is_empty() {
        return;
    }
    let mut improper = with_limits(program, densities);
    improper.extend(scaled(program));
    let others = Vec::from_iter(flat.iter().filter(|it| !is_free_container(it)));
    let has_priors = densities
        .iter()
        .any(|density| program.parameter(density.variate()).is_some());
    for Parameter { name, declared } in flat {
        let why = improper.remove(name.text).unwrap_or(match others[..] {
            [only] if has_priors && only.name.text == name.text && declared.ty.rank() == 0 => {
                Flat::Exception
            }
            _ => Flat::Usual,
        });
        findings.push((name.span, Mistake::NoPrior(name.text.into(), why)));
    }
}

/// As the coefficients of a regression are.
fn is_free_container(parameter: &Parameter) -> bool {
    parameter.declared.ty.rank() > 0 && matches!(parameter.declared.constraint, Constraint::None)
}

/// The parameters that are arguments in which a density has a limit at infinity,
/// as a Student's t becomes a normal.
fn with_limits<'a>(program: &Program<'a>, densities: &[Density<'a>]) -> FxHashMap<&'a str, Flat> {
    let with_limit = |density: &Density| {
        let argument = match density.family {
            "student_t" | "multi_student_t" | "multi_student_t_cholesky" => 1,
            "neg_binomial_2" | "neg_binomial_2_log" => 2,
            "skew_normal" => 3,
            "neg_binomial_2_log_glm" => 4,
            _ => return None,
        };
        let parameter = program.parameter(density.arguments.get(argument)?)?;
        Some((parameter.name.text, Flat::Limit(density.family.into())))
    };
    densities.iter().filter_map(with_limit).collect()
}

/// The free containers that are multiplied by a scale that is a parameter too, as
/// non-centred effects are.
fn scaled<'a>(program: &Program<'a>) -> FxHashMap<&'a str, Flat> {
    let is_scale = |parameter: &Parameter| match &parameter.declared.constraint {
        Constraint::Bounds([Some(lower), _]) => number(lower) == Some(0.0),
        _ => false,
    };
    let mut scaled = FxHashMap::default();
    let mut visit = |expr: &Expr| {
        if let ExprKind::Binary(operator, operands) = &expr.kind
            && matches!(operator.symbol, "*" | ".*")
            && let [Some(left), Some(right)] = operands.each_ref().map(|it| program.parameter(it))
        {
            for (effects, scale) in [(left, right), (right, left)] {
                if is_free_container(&effects) && is_scale(&scale) {
                    scaled.insert(effects.name.text, Flat::Scaled(scale.name.text.into()));
                }
            }
        }
    };
    program.each_density_statement(&mut |statement| {
        statement.exprs().iter().for_each(|it| it.walk(&mut visit));
    });
    scaled
}
