//! Huge shapes, tiny scales and impossible categories, in whole programs,
//! against values worked out by hand.

use std::f64::consts::{LN_2, TAU};

use ergode_jit::Isa;

use crate::back_ends::Tolerance::{OfScale, Relative};
use crate::back_ends::{assert_gives, assert_share, compile, draws, evaluators};

fn program(model: &str) -> String {
    format!("parameters {{ real x; }} model {{ {model} }}").replace("INF", "positive_infinity()")
}

/// At its mean a density is the normal's height, to within 1 / k.
#[test]
fn densities_at_huge_shapes_are_normal() {
    let both = "1 ~ gamma(exp(x), exp(x)); 0.25 ~ beta_proportion(0.25, exp(x));";
    let rows = "rep_vector(1, 100) ~ inv_gamma(exp(x), exp(x)); rep_vector(0.5, 100) ~ beta(exp(x) / 2, exp(x) / 2);";
    for x in [35.0, 45.0, 200.0] {
        assert_gives(
            &program(both),
            &[x],
            x - TAU.ln() - 0.5 * 0.1875f64.ln(),
            &[1.0],
            Relative(1e-12),
        );
        assert_gives(
            &program(rows),
            &[x],
            100.0 * (x - TAU.ln() + LN_2),
            &[100.0],
            Relative(1e-12),
        );
    }
}

/// The rows differ, so they run as a loop, which must hand over to the careful
/// form and back.
#[test]
fn one_evaluator_passes_between_ordinary_and_huge_shapes() {
    let source = program(
        "target += gamma_lpdf(1 + linspaced_vector(101, -50, 50) * 2 ^ -30 | exp(x), exp(x));",
    );
    let squares: f64 = (-50..=50)
        .map(|n| (f64::from(n) * 2f64.powi(-30)).powi(2))
        .sum();
    for (name, mut evaluator) in evaluators(&source, "{}") {
        for (x, wanted) in [
            (0.0, -101.0),
            (35.0, 50.5 * (35.0 - TAU.ln()) - 0.5 * 35f64.exp() * squares),
        ]
        .repeat(2)
        {
            let found = [
                evaluator.log_density_gradient(&[x], &mut [0.0]),
                evaluator.log_density(&[x]),
            ];
            assert!(
                found
                    .into_iter()
                    .all(|it| (it.unwrap() - wanted).abs() < 1e-8),
                "{name} at {x}"
            );
        }
        assert_eq!(evaluator.misses(), 0, "{name}");
    }
}

/// What `~` drops must not change where the careful form takes over, or the
/// density would jump there.
#[test]
fn dropped_terms_are_the_same_on_both_sides_of_a_huge_shape() {
    let statements = [
        "2 ~ gamma(x, 3e4); 2 ~ inv_gamma(x, 3e5); 2e5 ~ chi_square(2 * x); 1 ~ scaled_inv_chi_square(2 * x, 1)",
        "0.5 ~ beta(x - 4e4, 4e4); 0.5 ~ beta(4e4, x - 4e4); x / 2e5 ~ beta(4e4, x - 4e4)",
        "0.3 ~ beta_proportion(0.3, x); [0.2, 0.8]' ~ dirichlet([0.2 * x, 0.8 * x]')",
        "[[1e5, 9], [9, 1e5]] ~ wishart(x, [[1, 0.1], [0.1, 1]]); [[1, 0.1], [0.1, 1]] ~ inv_wishart(x, [[1e5, 9], [9, 1e5]])",
        "[[300, 0], [9, 300]] ~ wishart_cholesky(x, [[1, 0], [0.1, 1]]); 3 ~ beta_neg_binomial(x, 1e9, 2e5)",
        "[[1, 0], [0.1, 1]] ~ inv_wishart_cholesky(x, [[300, 0], [9, 300]]); 1 ~ weibull(x, 1.00001)",
    ];
    for statement in statements.iter().flat_map(|line| line.split(';')) {
        let source = program(&format!("{statement};"));
        let mut evaluator = compile(&source, "{}", Isa::best()).evaluator();
        let mut slope = [0.0];
        let before = evaluator
            .log_density_gradient(&[1e5 - 1e-7], &mut slope)
            .unwrap();
        assert_gives(
            &source,
            &[1e5 + 1e-7],
            before + 2e-7 * slope[0],
            &slope,
            OfScale(1e-8),
        );
    }
}

#[test]
fn a_vast_shape_keeps_the_constants_that_would_swamp_it() {
    let x = 1.0 + 2f64.powi(-30);
    let shape = 2f64.powi(60);
    let value = 0.5 * (shape / TAU).ln() - 0.5;
    assert_gives(
        &program("x ~ gamma(2 ^ 60, 2 ^ 60);"),
        &[x],
        value,
        &[-(2f64.powi(30))],
        Relative(1e-8),
    );
}

#[test]
fn special_functions_keep_their_digits() {
    for (term, value) in [
        ("gamma_lccdf(1 | 1e-8, 1)", -19.9376126927),
        ("bernoulli_lpmf(0 | 1e-20)", -1e-20),
        ("bessel_first_kind(1000000, 1e6)", 0.004473073183378),
        ("exp_mod_normal_lcdf(0.5 | 0, 1, 1e-12)", -27.9908487997),
        ("hypergeometric_2F1(0.5, 1.5, 2.5, 0.99999)", 2.3467428741),
    ] {
        assert_gives(
            &program(&format!("target += {term} + x;")),
            &[0.0],
            value,
            &[1.0],
            Relative(1e-10),
        );
    }
}

/// With `s` at exp(-60), `m + s * z` is `m` in doubles, but the density is
/// still that of `z`.
#[test]
fn an_offset_comes_off_exactly() {
    let point = [3.0, -60.0, 0.5, -1.5];
    let squares = 2.5;
    let normal = (-0.5 * squares, [0.0, 0.0, -0.5, 1.5]);
    let cauchy = (-f64::ln(1.25 * 3.25), [0.0, 0.0, -0.8, 3.0 / 3.25]);
    for (declaration, model, (value, gradient)) in [
        (
            "vector<offset=m, multiplier=exp(u)>[2] x;",
            "x ~ normal(m, exp(u));",
            normal,
        ),
        (
            "array[2] real<offset=m, multiplier=exp(u)> x;",
            "for (y in x) m ~ normal(y, exp(u));",
            normal,
        ),
        (
            "vector<offset=m, multiplier=exp(u)>[2] x;",
            "x ~ student_t(1, m, exp(u));",
            cauchy,
        ),
        (
            "vector<offset=1000, multiplier=exp(u)>[2] x;",
            "x ~ cauchy(1000, exp(u));",
            cauchy,
        ),
        (
            "vector<offset=m + m * [1, 2]', multiplier=exp(u)>[2] x;",
            "x ~ normal(m + m * [1, 2]', exp(u));",
            normal,
        ),
        (
            "vector<offset=m, multiplier=exp(u)>[2] x;",
            "(x - m) / exp(u) ~ std_normal(); target += -2 * u;",
            normal,
        ),
        (
            "vector<offset=m, multiplier=exp(u)>[2] x;",
            "x ~ multi_normal_cholesky([m, m]', diag_matrix(exp([u, u]')));",
            normal,
        ),
        (
            "vector[2] z;",
            "vector[2] x = m + exp(u) * z; x ~ normal(m, exp(u)); target += 2 * u;",
            normal,
        ),
    ] {
        let source = format!("parameters {{ real m; real u; {declaration} }} model {{ {model} }}");
        assert_gives(&source, &point, value, &gradient, OfScale(1e-12));
    }
    let bounded = "parameters { real m; real<lower=m> x; } model { target += log(x - m); }";
    assert_gives(bounded, &[3.0, -60.0], -120.0, &[0.0, 2.0], OfScale(1e-12));
}

#[test]
fn a_log_weight_of_minus_infinity_rules_its_category_out() {
    for (model, value, slope) in [
        ("1 ~ categorical_logit([x, 0, -INF]');", -LN_2, 0.5),
        (
            "{1, 1} ~ categorical_logit_glm([[1], [1]], [0, 0, -INF]', [[x, 0, 0]]);",
            -2.0 * LN_2,
            1.0,
        ),
        (
            "{2, 1, 0} ~ multinomial_logit([x, 0, -INF]');",
            -3.0 * LN_2,
            0.5,
        ),
        (
            "target += log_softmax([x, 0, -INF]')[1] + softmax([x, -INF, 0]')[1];",
            0.5 - LN_2,
            0.75,
        ),
        (
            "0 ~ binomial_logit(3, x - INF); 3 ~ binomial_logit(3, x + INF);",
            0.0,
            0.0,
        ),
        ("target += log_mix([0.5, 0.5]', [x, -INF]');", -LN_2, 1.0),
    ] {
        assert_gives(&program(model), &[0.0], value, &[slope], Relative(1e-12));
    }
    for model in [
        "3 ~ categorical_logit([x, 0, -INF]');",
        "{1, 1} ~ multinomial_logit([x, -INF]');",
    ] {
        for (name, mut evaluator) in evaluators(&program(model), "{}") {
            assert_eq!(
                evaluator.log_density(&[0.0]).unwrap(),
                f64::NEG_INFINITY,
                "{name}: {model}"
            );
        }
    }
}

#[test]
fn generators_never_draw_what_is_ruled_out() {
    let source = "generated quantities {
        int k = categorical_logit_rng([negative_infinity(), 0, log(3), negative_infinity()]');
        array[3] int n = multinomial_logit_rng([0, negative_infinity(), 0]', 2);
        vector[3] shares = dirichlet_rng([0, 1, 2]');
        array[2] int counts = dirichlet_multinomial_rng([1, 0]', 5);
        int none = poisson_rng(0) + poisson_log_rng(negative_infinity()) + bernoulli_logit_rng(negative_infinity());
    }";
    for draws in draws(source, 10, 4000) {
        assert!(draws.iter().all(
            |row| [2.0, 3.0].contains(&row[0]) && [row[2], row[4], row[8], row[9]] == [0.0; 4]
        ));
        assert_share(&draws, 0.25, |row| row[0] == 2.0);
        assert_share(&draws, 0.5, |row| row[1] == 1.0);
        assert_share(&draws, 0.75, |row| row[5] < 0.5);
    }
}
