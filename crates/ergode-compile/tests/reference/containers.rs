//! Containers and solvers: results with no gradient, sizes of zero and one, and
//! bad arguments.

use ergode_compile::{Data, Evaluator, Model, Options};
use ergode_jit::Isa;

use crate::back_ends::evaluators;

const FUNCTIONS: &str = r#"functions {
    vector decay(real t, vector y, real a) { if (a > 5) reject("too fast"); return -a * y; }
    vector lookup(real t, vector y, real a) { return rep_vector(y[a > 0 ? 1 : 2], 1); }
    vector looping(real t, vector y, real a) { real b = a; while (b > y[1]) b -= 1; fatal_error("stopped"); }
    real doublings(real u, real uc, real a) { real b = a; while (b < 1) b *= 2; return b; }
    vector wide(real t, vector y, real a) { return [a, a]'; }
    vector implicit(real t, vector y, vector rate, real a) { return rate + a * y; }
    vector gap(vector y, real a) { return square(y) - a; }
    real power(real u, real uc, real a) { return u^a; }
    real part(array[] int slice, int start, int end, real a) { return a * sum(slice); }
    vector job(vector a, vector b, array[] real r, array[] int n) { return a; }
}"#;

/// How a sum of an expression in `x` ends at a point, compiled and interpreted.
fn outcomes(expression: &str, x: f64) -> [String; 2] {
    let source =
        format!("{FUNCTIONS} parameters {{ real x; }} model {{ target += {expression}; }}");
    let program =
        ergode_lang::check_source("test.stan", &source, &[]).unwrap_or_else(|why| panic!("{why}"));
    let options = Options {
        seed: 0,
        isa: Isa::best(),
        verify: true,
    };
    let model = match Model::new(program, Data::from_json(b"{}").unwrap(), options) {
        Ok(model) => model,
        Err(error) => return [(); 2].map(|()| format!("fatal {error}")),
    };
    [model.evaluator(), model.interpreter()].map(|mut evaluator| {
        match evaluator.log_density_gradient(&[x], &mut [0.0]) {
            Ok(f64::NEG_INFINITY) => format!("rejected {}", model.explain(&[x]).unwrap()),
            Ok(value) => format!("is {:.9}", value + 0.0),
            Err(error) => format!("fatal {error}"),
        }
    })
}

#[track_caller]
fn assert_ends(expression: &str, x: f64, kind: &str, phrase: &str) {
    for outcome in outcomes(expression, x) {
        let first_line = outcome.lines().next().unwrap();
        assert!(
            outcome.starts_with(kind) && first_line.contains(phrase),
            "{expression}: {outcome}"
        );
    }
}

/// At `x = 2`.
#[track_caller]
fn assert_equal(expression: &str, wanted: &str) {
    assert_ends(
        &format!("norm1(to_vector({expression}) - to_vector({wanted}))"),
        2.0,
        "is",
        " 0.000000000",
    );
}

#[test]
fn results_with_no_gradient() {
    assert_equal("sort_asc({3, -1, 2})", "{-1, 2, 3}");
    assert_equal("sort_indices_asc({x, 1, x, 0})", "{4, 2, 1, 3}");
    assert_equal("sort_indices_desc([x, 1, x, 3])", "{4, 1, 3, 2}");
    assert_equal("{rank({5, 1, 5, 7}, 3)}", "{1}");
    assert_equal(
        "quantile([4, 1, 2]', {0, 0.25, 0.5, 0.9, 1})",
        "{1, 1.5, 2, 3.6, 4}",
    );
    assert_equal(
        "{quantile({3, positive_infinity()}, 0), quantile([7], 0.3)}",
        "{3, 7}",
    );
    assert_equal(
        "one_hot_vector(3, 2) + one_hot_row_vector(3, 3)'",
        "{0, 1, 1}",
    );
    assert_equal(
        "append_array(one_hot_array(1, 1), one_hot_int_array(2, 2))",
        "{1, 0, 1}",
    );
    assert_equal("linspaced_int_array(3, 1, 8)", "{1, 4, 7}");
    assert_equal("linspaced_int_array(5, 1, 2)", "{1, 1, 1, 2, 2}");
    assert_equal("linspaced_int_array(1, 1, 9)", "{9}");
    assert_equal("matrix_power([[x, 1], [3, 4]], 0)", "identity_matrix(2)");
    assert_equal("{determinant([[0, 0, 0], [0, x, 1], [0, 1, 1]])}", "{0}");
    let sparse = "[[0, x, 3], [0, 0, 0], [4, 0, 0]]";
    assert_equal(&format!("csr_extract_w({sparse})"), "{2, 3, 4}");
    assert_equal(&format!("csr_extract_v({sparse})"), "{2, 3, 1}");
    assert_equal(&format!("csr_extract({sparse}).3"), "{1, 3, 3, 4}");
    // The four paths have weights 0.09, 0.02, 0.16 and 1.28.
    assert_equal(
        "1.55 * hmm_hidden_state_prob(log([[0.5, 1], [1, 2]]), [[0.9, 0.1], [0.2, 0.8]], [0.2, 0.8]')",
        "[[0.11, 0.25], [1.44, 1.3]]",
    );
}

#[test]
fn a_solver_that_would_never_end_is_not_run_on_an_untaken_side() {
    let guarded = "x > 0 ? integrate_1d_double_exponential(doublings, 0, 1, x) : 7";
    assert_ends(guarded, -1.0, "is", " 7.000000000");
    assert_ends(guarded, 0.3, "is", " 1.200000000");
}

#[test]
fn empty_containers() {
    let vector = "rep_vector(x, 0)";
    let matrix = "rep_matrix(x, 0, 0)";
    let reals = "rep_array(x, 0)";
    for empty in [
        format!("sort_desc({vector})"),
        format!("sort_indices_asc({vector})"),
        "quantile(zeros_vector(0), {0.5})".into(),
        "linspaced_int_array(0, 1, 2)".into(),
        format!("matrix_exp({matrix})"),
        format!("matrix_power({matrix}, 3)"),
        format!("mdivide_left_spd({matrix}, {vector})"),
        format!("qr_Q({matrix})"),
        "qr_thin_Q(rep_matrix(x, 3, 0))".into(),
        format!("svd_U({matrix})"),
        "generalized_inverse(rep_matrix(x, 0, 2))".into(),
        "qr_R(rep_matrix(x, 0, 3))".into(),
        format!("csr_extract_w({matrix})"),
        format!("gp_matern52_cov({reals}, {{1.0}}, x, x)"),
        format!("gp_dot_prod_cov({reals}, x)"),
        format!("solve_newton(gap, {vector}, x)"),
        "map_rect(job, [x]', rep_array([x]', 0), rep_array(1.0, 0, 1), rep_array(1, 0, 1))".into(),
    ] {
        assert_ends(&format!("num_elements({empty})"), 2.0, "is", " 0.0");
    }
    assert_equal(
        &format!("{{determinant({matrix}), log_determinant({matrix})}}"),
        "{1, 0}",
    );
    assert_equal("qr_Q(rep_matrix(x, 2, 0))", "identity_matrix(2)");
    assert_equal("{hmm_marginal(rep_matrix(x, 1, 0), [[1]], [1]')}", "{0}");
}

#[test]
fn bad_values_are_rejected() {
    for (expression, x, phrase) in [
        ("sort_asc([1, log(x)])", -1.0, "must be a number"),
        ("quantile([1, 2], 1.5)", 0.0, "between 0 and 1"),
        ("one_hot_vector(2, 3)", 0.0, "between 1 and 2"),
        ("matrix_power([[x]], -1)", 0.0, "the power is -1"),
        ("quad_form_sym([[1, x], [0, 1]], [1, 1]')", 1.0, "symmetric"),
        ("mdivide_left_spd([[x]], [1]')", -1.0, "positive definite"),
        ("gp_matern32_cov({1.0}, 1, x)", 0.0, "length scale"),
        ("gp_periodic_cov({1.0}, 1, 1, x)", 0.0, "period"),
        (
            "hmm_marginal([[0], [0]], [[1, 0], [x, 1]], [1, 0]')",
            0.5,
            "must sum to 1",
        ),
        ("reduce_sum(part, {1}, 0, x)", 0.0, "must be positive"),
        ("ode_rk45(decay, [1]', 0, {1}, x)", 6.0, "too fast"),
        (
            "ode_bdf(decay, [1]', 0, zeros_array(0), x)",
            1.0,
            "at least one",
        ),
        (
            "dae(implicit, [1]', [log(x)]', 0, {1}, x)",
            -1.0,
            "initial derivative must be finite",
        ),
        (
            "dae_tol(implicit, [1]', [-x]', 0, {1}, 1e-9, 1e-9, 5, x)",
            1.0,
            "within 5 steps",
        ),
        ("solve_newton(gap, [3]', x)", -1.0, "no root"),
        ("solve_powell(gap, [0]', x)", 1.0, "no root"),
        ("solve_powell(gap, [1]', log(x))", -1.0, "no root"),
        (
            "solve_powell_tol(gap, [1e9]', 0, 1e-6, 3, x)",
            1.0,
            "within 3 steps",
        ),
        (
            "integrate_1d_double_exponential(power, 0, 1, x)",
            -1.0,
            "did not reach",
        ),
        (
            "integrate_1d_double_exponential(power, -1, 1, x)",
            0.5,
            "is NaN at",
        ),
        (
            "integrate_1d_double_exponential(power, x, 1, 1)",
            2.0,
            "must rise",
        ),
    ] {
        assert_ends(expression, x, "rejected", phrase);
    }
}

#[test]
fn bad_sizes_and_faults_in_callbacks_are_fatal() {
    for (expression, phrase) in [
        ("rank([x], 2)", "out of range"),
        ("determinant([[x, 1]])", "square"),
        ("matrix_exp([[x, 1]])", "square"),
        ("trace_dot([[x, 1]], [[x, 1]])", "must match"),
        (
            "csr_matrix_times_vector(1, 1, [x]', {2}, {1, 2}, [1]')",
            "out of range",
        ),
        (
            "csr_matrix_times_vector(2, 1, [x]', {1}, {1, 2}, [1]')",
            "row starts",
        ),
        (
            "hmm_marginal([[x]], [[1]], [0.5, 0.5]')",
            "initial probabilities",
        ),
        (
            "map_rect(job, [x]', {[x]'}, {{1}, {2}}, {{1}})",
            "must match",
        ),
        ("ode_rk45(wide, [1]', 0, {1}, x)", "must match"),
        ("ode_rk45(lookup, [1]', 0, {1}, x)", "out of range"),
        ("ode_rk45(looping, [1]', 0, {1}, x)", "stopped"),
        ("dae(implicit, [1]', [1, 1]', 0, {1}, x)", "must match"),
    ] {
        assert_ends(expression, -1.0, "fatal", phrase);
    }
}

/// The model is that of `hmm_hidden_state_prob` above. Gaps are in standard
/// errors.
#[test]
fn hidden_paths_are_drawn_by_their_weights() {
    const DRAWS: u64 = 20_000;
    let widest_gaps = |transitions: &str| -> Vec<f64> {
        let source = format!(
            "generated quantities {{
                array[2] int path = hmm_latent_rng(log([[0.5, 1], [1, 2]]), {transitions}, [0.2, 0.8]');
            }}"
        );
        let widest_gap = |(_, mut evaluator): (String, Evaluator)| {
            let mut shares = [0.0; 4];
            let mut path = [0.0; 2];
            for key in 0..DRAWS {
                evaluator.write_draw(&[], key, &mut path).unwrap();
                shares[(2.0 * path[0] + path[1] - 3.0) as usize] += 1.0 / DRAWS as f64;
            }
            let gap =
                |(share, p): (f64, f64)| (share - p).abs() / (p * (1.0 - p) / DRAWS as f64).sqrt();
            let chances = [0.09, 0.02, 0.16, 1.28].map(|weight| weight / 1.55);
            shares.into_iter().zip(chances).map(gap).fold(0.0, f64::max)
        };
        evaluators(&source, "{}")
            .into_iter()
            .map(widest_gap)
            .collect()
    };
    assert!(
        widest_gaps("[[0.9, 0.1], [0.2, 0.8]]")
            .iter()
            .all(|&gap| gap < 4.0)
    );
    assert!(
        widest_gaps("[[0.8, 0.2], [0.2, 0.8]]")
            .iter()
            .all(|&gap| gap > 4.0),
        "a planted bug is missed"
    );
}
