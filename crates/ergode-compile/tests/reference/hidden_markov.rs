//! Hidden Markov models whose states cannot all be entered afresh, against a
//! sum over their paths.
//!
//! The chain leaves its first state for good at some time, so a path is that
//! time. An early burst favours the second state by far more than the range of
//! doubles, and the long calm after it brings the first back.

use ergode_jit::Isa;

use crate::back_ends::{Tolerance, assert_gives, assert_share, compile, draws};

const TIMES: usize = 60;

/// Defines `log_omega`, `Gamma`, `rho`, and in `paths[k]` the log density of
/// staying for k times.
fn setting(calm: usize) -> String {
    format!(
        "matrix[2, {TIMES}] log_omega;
         for (t in 1:{TIMES}) for (state in 1:2) {{
           log_omega[state, t] = normal_lpdf(t > {calm} && t <= {calm} + 20 ? 10 : 0 | state == 1 ? 0 : x, 1);
         }}
         matrix[2, 2] Gamma = [[1 - p, p], [0, 1]];
         vector[2] rho = [1, 0]';
         vector[{TIMES}] paths;
         for (k in 1:{TIMES}) {{
           paths[k] = sum(log_omega[1, :k]) + sum(log_omega[2, k + 1:]) + (k - 1) * log1m(p) + (k < {TIMES}) * log(p);
         }}"
    )
}

#[test]
fn the_marginal_keeps_a_state_whose_weight_underflows() {
    let source = |term| {
        format!(
            "parameters {{ real x; real u; }} model {{ real p = exp(u); {} target += {term}; }}",
            setting(3)
        )
    };
    let mut by_paths = compile(&source("log_sum_exp(paths)"), "{}", Isa::best()).interpreter();
    for point in [[10.0, -4.6], [0.3, -4.6], [7.0, -600.0], [90.0, -0.7]] {
        let mut gradient = [0.0; 2];
        let value = by_paths
            .log_density_gradient(&point, &mut gradient)
            .unwrap();
        let marginal = source("hmm_marginal(log_omega, Gamma, rho)");
        assert_gives(
            &marginal,
            &point,
            value,
            &gradient,
            Tolerance::OfScale(1e-10),
        );
    }
}

#[test]
fn the_likeliest_state_may_be_out_of_reach() {
    let source = "parameters { real x; }
        model { target += hmm_marginal([[x, -1], [0, negative_infinity()]], [[1, 0], [0, 1]], [1, 0]'); }";
    assert_gives(
        source,
        &[-2000.0],
        -2001.0,
        &[1.0],
        Tolerance::Relative(1e-12),
    );
    let long = "parameters { real x; }
        model { target += hmm_marginal(rep_matrix([x, 0]', 100), [[1, 0], [0, 1]], [1, 0]'); }";
    assert_gives(
        long,
        &[-30.0],
        -3000.0,
        &[100.0],
        Tolerance::Relative(1e-12),
    );
}

/// With 20 calm times after the burst, staying throughout and leaving at the
/// burst are both likely.
#[test]
fn states_are_inferred_and_drawn_from_all_the_data() {
    for calm in [3, 20] {
        let source = format!(
            "generated quantities {{ vector[4] found; {{
               real x = 10; real p = 0.03; {}
               found = [sum(softmax(paths)[30:]), hmm_hidden_state_prob(log_omega, Gamma, rho)[1, 30],
                        hmm_latent_rng(log_omega, Gamma, rho)[30], hmm_latent_rng(log_omega, Gamma, rho)[1]]';
             }} }}",
            setting(calm)
        );
        for draws in draws(&source, 4, 400) {
            let [stays, inferred] = [draws[0][0], draws[0][1]];
            assert!(
                stays > 0.5 && (stays - inferred).abs() < 1e-10,
                "{inferred}, not {stays}"
            );
            assert_share(&draws, stays.min(1.0), |row| row[2] == 1.0);
            assert!(draws.iter().all(|row| row[3] == 1.0));
        }
    }
}
