//! Second and third derivatives against differences of the order below.

use ergode_compile::Model;
use ergode_jit::Isa;

use crate::generate::Case;
use crate::{compile, compile_with, seeds};

/// The largest relative error in the Hessian or its contraction, unless the
/// point is rejected.
fn error(model: &Model) -> Option<f64> {
    const STEP: f64 = 1e-6;
    let d = model.dimension();
    let mut evaluator = model.evaluator();
    let mut curvature = model.curvature().ok()?;
    let point: Vec<f64> = (0..d)
        .map(|i| 0.8 * (40.0 * (i as f64 + 0.7).sin()).cos())
        .collect();
    let weights: Vec<f64> = (0..d * d)
        .map(|at| (((at / d + 1) * (at % d + 1)) as f64).sin())
        .collect();
    let mut hessian = vec![0.0; d * d];
    let mut contraction = vec![0.0; d];
    let mut worst = 0.0;
    evaluator
        .log_density_gradient(&point, &mut contraction)
        .ok()
        .filter(|value| value.is_finite())?;
    curvature.hessian(&point, &mut hessian);
    curvature.contract(&point, &weights, &mut contraction);
    for axis in 0..d {
        let [ahead, behind] = [STEP, -STEP].map(|step| {
            let mut moved = point.clone();
            let mut values = vec![0.0; d];
            let mut hessian = hessian.clone();
            moved[axis] += step;
            evaluator.log_density_gradient(&moved, &mut values).unwrap();
            curvature.hessian(&moved, &mut hessian);
            values.push(
                hessian
                    .iter()
                    .zip(&weights)
                    .map(|(entry, weight)| entry * weight)
                    .sum(),
            );
            values
        });
        for (index, found) in hessian[axis * d..][..d]
            .iter()
            .chain([&contraction[axis]])
            .enumerate()
        {
            let gap = ((ahead[index] - behind[index]) / (2.0 * STEP) - found).abs();
            let gap = gap / (1.0 + found.abs() + ahead[index].abs());
            worst = if gap.is_nan() {
                f64::INFINITY
            } else {
                gap.max(worst)
            };
        }
    }
    Some(worst)
}

#[test]
fn generated_programs_have_the_right_higher_derivatives() {
    let mut compared = 0;
    for seed in seeds().step_by(2) {
        let Case { source, json } = Case::tame(seed);
        if let Some(error) = error(&compile_with(&source, &json, Isa::best())) {
            assert!(
                error < 1e-5,
                "program {seed} is off by {error:e}:\n{source}"
            );
            compared += 1;
        }
    }
    assert!(
        8 * compared > seeds().count(),
        "only {compared} programs were compared"
    );
}

#[test]
fn models_of_rows_have_the_right_higher_derivatives() {
    for body in crate::minibatch::SEPARABLE {
        for isa in Isa::available() {
            let error = error(&compile(&crate::minibatch::program(40, body), isa));
            assert!(
                error.is_some_and(|error| error < 1e-5),
                "{error:?} on {isa} for {body}"
            );
        }
    }
}

#[test]
fn a_missing_derivative_is_named() {
    for (body, reason) in [
        (
            "target += log_determinant(diag_matrix(exp(b)) + 1);",
            "a decomposition",
        ),
        ("target += gamma_lcdf(2 | s, 1);", "a special function"),
        ("target += digamma(s);", "a special function"),
    ] {
        let error = compile(&crate::minibatch::program(8, body), Isa::best())
            .curvature()
            .err()
            .unwrap()
            .to_string();
        assert!(
            error.contains(reason) && error.ends_with("(test.stan:12)"),
            "{error}"
        );
    }
}
