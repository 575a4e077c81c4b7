//! The embedded Laplace functions. The reference tests hold them to CmdStan.

use ergode_compile::Model;

use crate::programs::{assert_differentiates, draw, model, scattered, with_data};
use crate::{compare, differences};

/// The log density, and then its gradient.
fn evaluate(model: &Model, point: &[f64]) -> Vec<f64> {
    let mut result = vec![0.0; 1 + point.len()];
    let value = model
        .evaluator()
        .log_density_gradient(point, &mut result[1..]);
    result[0] = value.unwrap();
    result
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    assert_eq!(found.len(), expected.len());
    let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * (1.0 + b.abs());
    assert!(
        found.iter().zip(expected).all(is_near),
        "{what}\n{found:?}\n{expected:?}"
    );
}

/// A program with the parameters `a` and `s`, and with `K` for a covariance
/// function that returns its argument.
fn program(likelihood: &str, rest: &str) -> String {
    format!(
        "functions {{
           matrix K(matrix A) {{ return A; }}
           real f(vector t, real s) {{ {likelihood} }}
         }}
         transformed data {{
           vector[4] y = [0.5, -1, 0, 3]';
           matrix[4, 4] C = gp_exp_quad_cov({{0, 1, 1.5, 3}}, 1, 1.2);
           matrix[4, 4] I = identity_matrix(4);
           matrix[4, 4] Z = [[1, 0, 0, 0], [0.5, 1, 0, 0], [0, 0, 1, -1], [0, 0, 0, 2]];
         }}
         parameters {{ real<lower=0> a; real<lower=0> s; }}
         {rest}"
    )
    .replace('Y', "[0.5, -1, 0, 3]'")
}

fn marginal(likelihood: &str, block: usize, covariance: &str) -> String {
    let call = format!("laplace_marginal(f, (s,), {block}, K, ({covariance},))");
    program(likelihood, &format!("model {{ target += {call}; }}"))
}

#[test]
fn gradients_match_finite_differences() {
    let source = include_str!("../reference/tables/laplace.stan");
    for (form, block_size) in (1..).zip([1, 1, 1, 2, 3, 6, 2, 1, 1]) {
        let data = format!(
            r#"{{"form": {form}, "block_size": {block_size}, "tolerance": 1e-12, "solver": 1,
            "n": 6, "x": [0, 0.5, 1.5, 2, 3, 5], "rows": 8, "group": [1, 2, 3, 4, 6, 6, 1, 3],
            "y": [0, 3, 1, 8, 2, 5, 1, 0], "z": [0.2, -1, 6, 0.7, 1.1, 0.4, -5, 0.9]}}"#
        );
        let model = with_data(source, &data).unwrap();
        let point = [0.1, -0.2, 0.3, -0.4];
        let gradient = &evaluate(&model, &point)[1..];
        let function = |x: &[f64]| evaluate(&model, x)[0];
        let directions = differences::every_coordinate(point.len());
        let slopes = differences::check(function, &point, gradient, &directions);
        assert_eq!(slopes.map(|it| it.unresolved), Ok(0), "form {form}");
    }
}

#[test]
fn a_normal_likelihood_is_integrated_exactly() {
    let plain = "return normal_lpdf(Y | t, s);";
    let design = "[[1, 0, 0, 0], [0.5, 1, 0, 0], [0, 0, 1, -1], [0, 0, 0, 2]]";
    let mixed = format!("return normal_lpdf(Y | {design} * t, s);");
    // The third value's mode is exactly zero.
    let power = "real q = 0; for (i in 1:4) q += (Y[i] - t[i])^2;
        return -q / (2 * s^2) - 2 * log(2 * pi() * s^2);";
    let partial = "return normal_lpdf(Y[2:3] | t[2:3], s);";
    let whole = |covariance: &str| format!("y | 0 * y, {covariance} + s^2 * I");
    for (likelihood, covariance, exact) in [
        (plain, "a * C", whole("a * C")),
        (plain, "C", whole("C")),
        (plain, "1e12 * a * C", whole("1e12 * a * C")),
        (plain, "1e-12 * a * C", whole("1e-12 * a * C")),
        (plain, "a * y * y'", whole("a * y * y'")),
        (power, "a * I", whole("a * I")),
        // The blocks are larger than the call says.
        (&mixed, "a * C", whole("a * Z * C * Z'")),
        (
            partial,
            "a * C",
            "y[2:3] | [0, 0], (a * C + s^2 * I)[2:3, 2:3]".to_owned(),
        ),
    ] {
        let source = marginal(likelihood, 1, covariance);
        let exact = format!("model {{ target += multi_normal_lpdf({exact}); }}");
        let point = [0.3, -0.4];
        let expected = evaluate(&model(&program("return 0;", &exact)), &point);
        assert_near(&evaluate(&model(&source), &point), &expected, 1e-9, &source);
    }
}

#[test]
fn differences_stand_in_where_derivatives_cannot_be_compiled() {
    // The loop ends at once, but the compiler cannot know that.
    let opaque = "real x = t[1]; while (x > 1e6) x /= 2; real zero = x - t[1];";
    for (density, block) in [
        ("student_t_lpdf(Y | 3, t, s)", 1),
        ("student_t_lpdf(Y | 3, 1000 * t, s)", 1),
        ("poisson_log_lpmf({3, 0} | s * t[{1, 3}] + t[{2, 4}])", 2),
    ] {
        let covariance = if density.contains("1000") {
            "1e-6 * a * C"
        } else {
            "a * C"
        };
        let [exact, differenced] = [
            format!("return {density};"),
            format!("{opaque} return zero + {density};"),
        ]
        .map(|likelihood| {
            evaluate(
                &model(&marginal(&likelihood, block, covariance)),
                &[0.3, -0.4],
            )
        });
        assert_ne!(exact, differenced);
        assert_near(&differenced, &exact, 1e-6, density);
    }
}

#[test]
fn a_far_mode_is_found() {
    let counts = "return poisson_log_lpmf({2000000, 0, 5, 90000} | t + s);";
    assert_differentiates(&marginal(counts, 1, "50 * a * C"), scattered);
    let separated = "return bernoulli_logit_lpmf({1, 1, 1, 1} | s * t);";
    assert_differentiates(&marginal(separated, 1, "1e6 * a * C"), scattered);
    // Full steps leave the likelihood's domain.
    let bounded = "return poisson_lpmf({1, 1, 2, 1} | 30 * s + t);";
    assert_differentiates(&marginal(bounded, 1, "400 * a * I"), scattered);
}

#[test]
fn arguments_may_be_in_any_tuple() {
    let source = "functions {
          matrix K(real a, tuple(int, real) shape) {
            return add_diag(rep_matrix(a, shape.1, shape.1), shape.2);
          }
          real f(vector t, array[] int y, real m) { return poisson_log_lpmf(y | t + m); }
          tuple(array[] int, real) pack(int i, real m) { return ({i, 2}, m); }
        }
        parameters { real<lower=0> a; real m; }
        model {
          tuple(real, tuple(int, real)) prior = (a, (2, 0.5));
          for (i in 1:3) target += CALL;
        }";
    let general = source.replace("CALL", "laplace_marginal(f, pack(i, m), 1, K, prior)");
    let built_in =
        "laplace_marginal_poisson_log_lupmf({i, 2} | {1, 2}, [m, m]', 1, K, (a, (2, 0.5)))";
    assert_differentiates(&general, scattered);
    let [general, built_in] = [general, source.replace("CALL", built_in)]
        .map(|source| evaluate(&model(&source), &[0.2, 0.7]));
    assert_near(&built_in, &general, 1e-10, "the built-in form");
}

#[test]
fn built_in_likelihoods_take_several_rows_for_a_group() {
    let predictor = "(t + s * Y)[{4, 1, 1, 2, 4}]";
    for (family, inputs, precision) in [
        ("poisson_log", "", ""),
        ("bernoulli_logit", "", ""),
        ("neg_binomial_2_log", "[s]',", ", s"),
        (
            "neg_binomial_2_log",
            "s * [1, 2, 3, 4]',",
            ", s * [4, 1, 1, 2, 4]",
        ),
    ] {
        let written = format!("return {family}_lpmf({{1, 0, 1, 1, 0}} | {predictor}{precision});");
        let statement = format!(
            "model {{ {{1, 0, 1, 1, 0}} ~ laplace_marginal_{family}(
               {{4, 1, 1, 2, 4}}, {inputs} s * y, 1, K, (a * C,)); }}"
        );
        let [found, expected] = [
            program("return 0;", &statement),
            marginal(&written, 1, "a * C"),
        ]
        .map(|source| evaluate(&model(&source), &[0.3, -0.4]));
        assert_near(&found, &expected, 1e-10, family);
    }
}

#[test]
fn the_guess_chooses_among_modes() {
    for sign in [-1.0, 1.0] {
        let quantities = format!(
            "generated quantities {{ vector[4] mode = laplace_latent_solve_tol(f, (s,), 1, K, (I,),
               generate_laplace_options(rep_vector({sign}, 4))).1; }}"
        );
        // The log posterior is `-(t^2 - 4)^2 / 4`, but for a constant.
        let source = program("return sum(2.5 * square(t) - 0.25 * t .^ 4);", &quantities);
        assert_near(
            &draw(&model(&source), &[0.0; 2])[2..],
            &[2.0 * sign; 4],
            1e-8,
            "the mode",
        );
    }
}

#[test]
fn draws_have_the_posterior_mean_and_covariance() {
    const DRAWS: u64 = 20_000;
    // With this slope and these curvatures, of both signs, the posterior is
    // normal. The draw is whitened by its exact moments.
    let source = program(
        "return dot_product(Y, t) - 0.5 * s * dot_product([4, 0, -0.3, 1], square(t));",
        "generated quantities {
           matrix[4, 4] S = inverse_spd(inverse_spd(a * C) + diag_matrix(s * [4, 0, -0.3, 1]'));
           vector[4] white = cholesky_decompose(S) \\ (laplace_latent_rng(f, (s,), 1, K, (a * C,)) - S * y);
         }",
    );
    let model = model(&source);
    assert_eq!(model.is_native(), [true; 2]);
    assert!(compare::disagreement(&model, 0.3).0 < 1e-9);
    let mut evaluator = model.evaluator();
    let mut row = [0.0; 22];
    let mut sums = [0.0; 4];
    let mut products = [0.0; 16];
    for key in 0..DRAWS {
        assert!(
            evaluator
                .write_draw(&[0.2, -0.1], key, &mut row)
                .unwrap()
                .is_none()
        );
        let white = &row[18..];
        (0..4).for_each(|i| sums[i] += white[i]);
        (0..16).for_each(|at| products[at] += white[at / 4] * white[at % 4]);
    }
    let count = DRAWS as f64;
    let mut scores = sums.map(|sum| sum / count.sqrt()).to_vec();
    for (at, sum) in products.into_iter().enumerate() {
        let mean = if at / 4 == at % 4 { 1.0 } else { 0.0 };
        scores.push((sum - count * mean) / (count * (1.0 + mean)).sqrt());
    }
    assert!(scores.iter().all(|score| score.abs() < 4.0), "{scores:?}");
}

#[test]
fn draws_keep_to_the_range_of_a_singular_covariance() {
    let quantities = "generated quantities {
        vector[4] t = laplace_latent_poisson_log_rng({3, 1}, {1, 4}, y, 1, K, (rep_matrix(a, 4, 4),));
    }";
    let row = draw(&model(&program("return 0;", quantities)), &[0.0; 2]);
    assert_near(&row[2..], &[row[2]; 4], 1e-5, "equal values");
}

#[test]
fn bad_input_and_failed_searches_are_explained() {
    let counts = "return poisson_log_lpmf({40, 0, 1, 2} | t + s);";
    let controlled = |controls: &str| {
        let call = format!("laplace_marginal_tol(f, (s,), 1, K, (a * C,), ({controls}))");
        program(counts, &format!("model {{ target += {call}; }}"))
    };
    let grouped = |arguments: &str| {
        let call = format!("laplace_marginal_poisson_log({arguments}, 1, K, (a * C,))");
        program(counts, &format!("model {{ {{1, 2}} ~ {call}; }}"))
    };
    let nested = "return laplace_marginal(f, (s,), 1, K, ([[1]],));";
    for (source, expected) in [
        (
            marginal(counts, 3, "a * C"),
            "blocks is 3, but must be positive and divide",
        ),
        (
            marginal(counts, 0, "a * C"),
            "blocks is 0, but must be positive and divide",
        ),
        (
            marginal(counts, 1, "a * C[1:2]"),
            "is 2 by 4, but must be square",
        ),
        (
            marginal(counts, 1, "a * C[1:0, 1:0]"),
            "covariance is empty",
        ),
        (marginal(counts, 1, "a * C[1:2, 1:2]"), "sizes must match"),
        (
            marginal(counts, 1, "a * Z"),
            "must be symmetric, but has 0.5 opposite 0",
        ),
        (
            marginal(counts, 1, "a * C / 0"),
            "must be finite, but has inf",
        ),
        (marginal(counts, 1, "-a * C"), "not positive semidefinite"),
        (
            marginal(counts, 1, "5 * C - 4 * a * I"),
            "not positive semidefinite",
        ),
        (
            marginal("return sum(log(t));", 1, "a * C"),
            "not finite at the initial guess",
        ),
        (
            marginal("return normal_lpdf(t | 0, -s);", 1, "a * C"),
            "the scale is -1",
        ),
        (
            marginal("return 5 * dot_self(t);", 1, "a * C"),
            "not a maximum",
        ),
        (
            marginal(nested, 1, "a * C"),
            "cannot be in the likelihood of one",
        ),
        (
            controlled("y, 1e-8, 1, 1, 10, 1"),
            "no mode within its step limit of 1",
        ),
        (
            controlled("y[1:2], 1e-8, 9, 1, 10, 1"),
            "initial guess is 2, but must be 4",
        ),
        (
            controlled("y / 0, 1e-8, 9, 1, 10, 1"),
            "guess of the Laplace approximation must be finite",
        ),
        (controlled("y, -1, 9, 1, 10, 1"), "the tolerance is -1"),
        (controlled("y, 1e-8, 0, 1, 10, 1"), "the step limit is 0"),
        (
            controlled("y, 1e-8, 9, 4, 10, 1"),
            "the solver's number is 4",
        ),
        (
            grouped("{1, 5}, y"),
            "a group index is 5, but must be between 1 and 4",
        ),
        (
            grouped("{1}, y"),
            "the number of group indices is 1, but must be 2",
        ),
        (
            grouped("{1, 2}, y[1:3]"),
            "the prior mean is 3, but must be 4",
        ),
    ] {
        let message = match with_data(&source, "{}") {
            Ok(model) => model.explain(&[0.0; 2]).expect(expected).to_string(),
            Err(message) => message,
        };
        assert!(message.contains(expected), "{expected}\n{message}");
        assert!(message.contains("test.stan:"), "{message}");
    }
}
