//! What users see of a posterior with several modes, and of integers that can't
//! move.

use serde_json::Value;

use crate::{Project, assert_mean};

const UNKNOWN_SIGN: &str = "parameters { real theta; }
    model { theta ~ normal(0, 10); rep_vector(9, 20) ~ normal(square(theta - 0.3), 1); }
    generated quantities { int is_positive = theta > 0; }";

fn kinds(summary: &Value) -> Vec<&str> {
    let problems = summary["verdict"]["problems"].as_array().unwrap();
    problems
        .iter()
        .map(|problem| problem["kind"].as_str().unwrap())
        .collect()
}

fn notes(summary: &Value) -> String {
    summary["verdict"]["notes"].to_string()
}

/// Samples with each of some options, and wants a clean verdict and this mean.
/// Returns the last summary.
#[track_caller]
fn assert_right(program: &str, options: &[&str], name: &str, exact: f64) -> Value {
    let project = Project::new(program);
    for options in options {
        project.sample(options);
        let summary = project.summary();
        assert_eq!(
            kinds(&summary),
            [""; 0],
            "{options}: {}",
            summary["verdict"]
        );
        assert_mean(&summary, name, exact);
    }
    project.summary()
}

const SEEDS: [&str; 3] = ["--seed 1", "--seed 2", "--seed 3 --chains 1"];

#[test]
fn the_summary_gives_the_modes_and_their_weights() {
    // The modes are at 3.3 and -2.7, and only the prior tells them apart.
    let summary = assert_right(
        UNKNOWN_SIGN,
        &SEEDS,
        "is_positive",
        1.0 / (1.0 + 0.018_f64.exp()),
    );
    let notes = notes(&summary);
    assert!(
        notes.contains("has 2 modes")
            && notes.contains("% at theta = 3.")
            && notes.contains("% at theta = -2."),
        "{notes}"
    );
}

#[test]
fn modes_that_swap_labels_are_called_that() {
    let program = "parameters { vector[2] mu; real<lower=0, upper=1> share; }
        model {
          mu ~ normal(0, 5);
          for (n in 1:60) target += log_mix(share, normal_lpdf(n % 3 ? -2 : 3 | mu[1], 1), normal_lpdf(n % 3 ? -2 : 3 | mu[2], 1));
        }";
    let notes = notes(&assert_right(program, &SEEDS, "share", 0.5));
    assert!(
        notes.contains("only swap the labels in mu, share") && notes.contains("`ordered`"),
        "{notes}"
    );
}

/// With no noise in the data, the frequency's mean is the true one to well
/// within its error.
#[test]
fn a_frequency_is_found_among_many_false_ones() {
    let program = "transformed data { vector[30] t = 40 * square(linspaced_vector(30, 0.1, 1)); }
        parameters { real a; real b; real<lower=0> w; }
        model { [a, b] ~ normal(0, 2); w ~ lognormal(0, 1); sin(3 * t) ~ normal(a * sin(w * t) + b * cos(w * t), 0.1); }";
    assert_right(program, &SEEDS, "w", 3.0);
}

/// Far out, each solution would take a million steps.
#[test]
fn a_stiffness_is_found_among_many_false_ones() {
    let program = "functions { vector slope(real t, vector z, real k) { return [z[2], -k * z[1]]'; } }
        transformed data { vector[12] t = 10 * square(linspaced_vector(12, 0.2, 1)); }
        parameters { real<lower=0> k; }
        model { k ~ lognormal(0, 1.5); cos(4 * t) ~ normal(ode_rk45(slope, [1, 0]', 0, to_array_1d(t), k)[:, 1], 0.1); }";
    assert_right(program, &["--seed 1 --chains 2 --draws 500"], "k", 16.0);
}

/// Models in which 20 effects are small or large. With y² = 1.395 each has
/// about half of the mass.
fn indicator(extra_parameters: &str) -> (String, f64) {
    let log_evidence = |variance: f64| -10.0 * (variance.ln() + 1.395 / variance);
    let program = format!(
        "parameters {{ int<lower=0, upper=1> g; vector[20] b; {extra_parameters} }}
        model {{ b ~ normal(0, g ? 1.0 : 0.1); rep_vector(sqrt(1.395), 20) ~ normal(b, 1); }}"
    );
    (
        program,
        1.0 / (1.0 + (log_evidence(1.01) - log_evidence(2.0)).exp()),
    )
}

#[test]
fn a_model_indicator_gets_its_probability() {
    let (program, exact) = indicator("");
    assert_right(&program, &SEEDS, "g", exact);
}

#[test]
fn an_integer_that_could_move_and_does_not_is_a_problem() {
    // One term ties too many integers together for them to be summed out.
    let program = indicator("array[10] int<lower=0, upper=1> coins;").0;
    let tie = "model { target += 1e-6 * square(g + sum(coins)) - 1e-6 * sum(b^4);";
    let project = Project::new(&program.replace("model {", tie));
    for options in [
        "--seed 1 --chains 1",
        "--seed 2 --chains 1",
        "--seed 3 --chains 1 --method gibbs --draws 100",
    ] {
        let said = project.sample(options).stdout;
        assert!(
            kinds(&project.summary()).contains(&"frozen") && said.contains("stuck: g is"),
            "{said}"
        );
    }
}

#[test]
fn integers_that_are_sure_are_no_problem() {
    let program = "parameters { array[12] int<lower=0, upper=1> z; real<lower=0> mu; }
        model { mu ~ normal(10, 1); for (n in 1:12) (n > 6 ? 10 : -10) ~ normal(z[n] ? mu : -mu, 1); }";
    assert_right(program, &SEEDS, "mu", 10.0);
}

#[test]
fn tempering_moves_integers() {
    let (program, exact) = indicator("");
    assert_right(
        &program,
        &["--seed 1 --method tempering --chains 2"],
        "g",
        exact,
    );

    // Too many to sum out, and so tied that Gibbs would keep them all alike.
    let tied = "parameters { array[10] int<lower=0, upper=1> z; real mu; }
        model { mu ~ normal(0.5, 1); z[1] ~ bernoulli(0.8); z ~ normal(mu, 0.1); }";
    let summary = assert_right(
        tied,
        &["--seed 2 --method tempering --chains 2"],
        "z[5]",
        0.8,
    );
    assert!(notes(&summary).contains("round trips"));

    let no_reals = "parameters { array[10] int<lower=0, upper=1> z; }
        model { z[1] ~ bernoulli(0.8); target += -20 * abs(to_vector(z) - z[1]); }";
    assert_right(
        no_reals,
        &["--seed 3 --method tempering --chains 2"],
        "z[5]",
        0.8,
    );
}

#[test]
fn a_fit_with_several_modes_is_extended_exactly() {
    let project = Project::new(UNKNOWN_SIGN);
    project.sample("--seed 4 --draws 300");
    let whole = project.column(2, "theta");
    project.sample("--seed 4 --draws 100");
    project.run("resume fit --draws 300", 0);
    assert_eq!(project.column(2, "theta"), whole);
    assert!(notes(&project.summary()).contains("has 2 modes"));
}

/// The density is finite only where |b| is under about 1e-7.
#[test]
fn a_start_is_found_whatever_the_scale_of_a_predictor() {
    let program =
        "parameters { real b; } model { 0 ~ poisson(exp(1e10 * b)); 0 ~ poisson(exp(-1e10 * b)); }
        generated quantities { real scaled = 1e10 * b; }";
    assert_right(program, &SEEDS, "scaled", 0.0);
}

/// Beyond x = 6.6 the sum overflows, and the loop never ends.
#[test]
fn a_density_that_rises_again_far_out_is_a_problem() {
    let project = Project::new(
        "parameters { real x; }
        model {
          real total = 0; real term = 1; int k = 0;
          while (term > 1e-9) { total += term; k += 1; term *= exp(x) / k; }
          target += 0.1 * log(total) - square(x);
        }",
    );
    let said = project.sample("--draws 200").stdout;
    assert!(
        said.contains("rises again") && project.column(1, "x").iter().all(|&x| x < 5.0),
        "{said}"
    );
}

/// The two values of `g` are about equally likely, and their `b`s overlap.
#[test]
fn modes_are_not_named_by_an_integer_that_takes_both_values_in_them() {
    let project = Project::new(
        "parameters { int<lower=0, upper=1> g; real b; }
        model { b ~ normal(0, g ? 1.0 : 0.1); 0.4 ~ normal(b, 0.2); }",
    );
    let said: Vec<_> = (1..=8)
        .map(|seed| project.sample(&format!("--seed {seed}")).stdout)
        .collect();
    assert!(said.iter().any(|said| said.contains("% at b = ")));
    assert!(
        said.iter().all(|said| !said.contains("% at g = ")),
        "{said:?}"
    );
}

#[test]
fn scouts_from_the_prior_find_modes_that_are_far_from_the_origin() {
    let project = Project::new(
        "parameters { real east; real north; } model {
          east ~ normal(431200, 500); north ~ normal(5411000, 500);
          [320, 290] ~ normal(hypot(east - [431000, 431400], north - 5411000), 5);
        } generated quantities { int is_north = north > 5411000; }",
    );
    for seed in 1..=6 {
        project.sample(&format!("--seed {seed} --chains 1 --draws 4000"));
        assert_mean(&project.summary(), "is_north", 0.5);
    }
}
