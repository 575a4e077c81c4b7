//! Cases that other samplers got wrong, against values worked out by hand.

use ergode_jit::Isa;

use crate::back_ends::{Tolerance, assert_gives, compile, evaluators};

/// Holds an expression in `x` to a value and a derivative, so that zero has to
/// be exactly zero.
#[track_caller]
fn assert_at(expression: &str, x: f64, value: f64, derivative: f64) {
    let source = format!("parameters {{ real x; }} model {{ target += {expression}; }}");
    assert_gives(
        &source,
        &[x],
        value,
        &[derivative],
        Tolerance::Relative(1e-12),
    );
}

#[test]
fn bernoulli_logit_keeps_the_sign_of_its_gradient_beyond_20() {
    let odds = f64::exp(-25.0);
    let value = -odds.ln_1p();
    let slope = odds / (1.0 + odds);
    assert_at("bernoulli_logit_lpmf(1 | x)", 25.0, value, slope);
    assert_at("bernoulli_logit_lpmf(0 | x)", -25.0, value, -slope);
    assert_at(
        "bernoulli_logit_glm_lpmf({1} | [[1]], 0, [x]')",
        25.0,
        value,
        slope,
    );
    assert_at(
        "bernoulli_logit_glm_lpmf({0} | [[1]], 0, [x]')",
        -25.0,
        value,
        -slope,
    );
}

#[test]
fn gradients_are_finite_at_harmless_boundaries() {
    for flat in [
        "poisson_lpmf(0 | 0 * exp(x))",
        "normal_lcdf(positive_infinity() | x, 2)",
        "normal_lcdf(positive_infinity() | 0, x)",
        "normal_cdf(negative_infinity() | x, x)",
        "student_t_lccdf(negative_infinity() | 3, x, x)",
        "cauchy_lcdf(positive_infinity() | x, x)",
        "logistic_lcdf(positive_infinity() | x, x)",
        "double_exponential_lcdf(positive_infinity() | x, x)",
        "exponential_lcdf(positive_infinity() | x)",
        "lognormal_lccdf(0 | x, x)",
        "weibull_lccdf(0 | x, x)",
        "beta_lcdf(1 | x, x)",
        "beta_lccdf(0 | x, x)",
        "exp(log_sum_exp(negative_infinity(), x + negative_infinity()))",
        "exp(log_sum_exp([negative_infinity(), x + negative_infinity()]))",
        "normal_lpdf(rep_vector(x, 0) | 0, 1)",
    ] {
        assert_at(flat, 0.7, 0.0, 0.0);
    }
    assert_at("binomial_lpmf(0 | 3, x)", 0.0, 0.0, -3.0);
    assert_at("log_sum_exp(x, negative_infinity())", 0.7, 0.7, 1.0);
    assert_at(
        "log_sum_exp([x, x, negative_infinity()])",
        0.7,
        0.7 + 2f64.ln(),
        1.0,
    );
}

#[test]
fn log_survival_functions_keep_the_tail() {
    // The survival function is (1 - x)^30.
    assert_at("beta_lccdf(x | 1, 30)", 0.9, 30.0 * 0.1f64.ln(), -300.0);

    // Laplace's continued fraction for the hazard: x + 1 / (x + 2 / (x + ...)).
    let hazard = (1..=40)
        .rev()
        .fold(10.0, |rest, k| 10.0 + f64::from(k) / rest);
    let log_survival = -50.0 - 0.5 * std::f64::consts::TAU.ln() - f64::ln(hazard);
    assert_at("normal_lccdf(x | 0, 1)", 10.0, log_survival, -hazard);
}

#[test]
fn dividing_matrices_solves_a_system() {
    assert_at(
        "sum([[x, 0], [0, x]] / [[2, 1], [1, 2]])",
        0.9,
        0.6,
        2.0 / 3.0,
    );
}

#[test]
fn a_generator_given_an_empty_container_draws_nothing() {
    let source = "parameters { real x; }
        generated quantities {
          array[0] real none = normal_rng(rep_vector(x, 0), 1);
          array[0] vector[2] no_vectors = multi_normal_rng(rep_array([x, x]', 0), identity_matrix(2));
          real after = x + size(normal_rng(1, rep_vector(x, 0)));
        }";
    let model = compile(source, "{}", Isa::best());
    let columns: Vec<usize> = model
        .variables()
        .iter()
        .map(|output| output.dims.iter().product())
        .collect();
    assert_eq!(columns, [1, 0, 0, 1]);
    for (name, mut evaluator) in evaluators(source, "{}") {
        let mut row = [0.0; 2];
        assert!(
            evaluator.write_draw(&[1.5], 0, &mut row).unwrap().is_none(),
            "{name}"
        );
        assert_eq!(row, [1.5, 1.5], "{name}");
    }
}
