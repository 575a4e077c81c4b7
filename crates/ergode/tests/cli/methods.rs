//! Each method through `--method`, and what the summary says of it.

use crate::{NORMAL, Project, assert_mean};

const TWO_MODES: &str = "
    parameters { real x; }
    model { target += log_mix(0.5, normal_lpdf(x | -3, 0.6), normal_lpdf(x | 3, 0.6)); }
    generated quantities { int right = x > 0; }";

#[test]
fn a_random_walk_evaluates_no_gradient() {
    let project = Project::new(NORMAL);
    project.sample("--method random-walk --draws 5000");
    let record = project.record();
    assert!(
        record["gradient_evaluations"] == 0
            && record["chains"][0]["density_evaluations"].as_u64() > Some(5000)
    );
    assert_eq!(
        project.chain(1).0,
        ["lp__", "accept_stat__", "stepsize__", "x"]
    );
    assert_mean(&project.summary(), "x", 0.0);
}

#[test]
fn an_option_of_another_method_is_refused() {
    let project = Project::new(NORMAL);
    project.fails(
        "sample model.stan --replicas 5",
        2,
        &["number of replicas", "`auto`", "`tempering`"],
    );
    project.fails(
        "sample model.stan --method nuts --steps 3",
        2,
        &["number of steps", "`hmc`"],
    );
    project.sample("--method tempering --kernel hmc --steps 3 --replicas 2 --draws 10");
}

#[test]
fn a_short_step_stays_in_one_mode_and_the_verdict_says_so() {
    let project = Project::new(TWO_MODES);
    let summary = project
        .sample("--method random-walk --step-size 0.5 --chains 8")
        .stdout;
    assert!(
        summary.contains("The chains disagree") && summary.contains("tempering"),
        "{summary}"
    );
    project.sample("--method random-walk --step-size 4 --draws 20000");
    assert_mean(&project.summary(), "right", 0.5);
    assert_eq!(project.summary()["verdict"]["ok"], true);
}

#[test]
fn ula_says_that_it_is_biased_and_when_it_blows_up() {
    let project = Project::new(NORMAL);
    assert!(
        project
            .sample("--method ula --step-size 1")
            .stdout
            .contains("These draws are biased")
    );
    assert!(
        project
            .run("summary fit/chain_1.csv", 0)
            .stdout
            .contains("These draws are biased")
    );
    project.fails(
        "sample model.stan --method ula --step-size 4.5",
        1,
        &["blew up", "step size 4.5 "],
    );
}

#[test]
fn the_evidence_has_the_constants_that_the_density_drops() {
    let project = Project::new(
        "functions { real counts_lpmf(array[] int n, real rate) { return poisson_lupmf(n | rate); } }
        parameters { real<lower=0> rate; }
        model { rate ~ gamma(3, 2); {4, 7} ~ counts(rate); }",
    );
    let summary = project.sample("--method tempering --chains 16").stdout;
    assert!(summary.contains("round trips") && project.run("summary fit", 0).stdout == summary);
    let log_factorial = |n: u32| (1..=n).map(|k| f64::from(k).ln()).sum::<f64>();
    let exact = 3.0 * 2_f64.ln() - 14.0 * 4_f64.ln() + log_factorial(13)
        - [2, 4, 7].map(log_factorial).iter().sum::<f64>();
    let record = project.record();
    let errors: Vec<f64> = (0..16)
        .map(|chain| record["chains"][chain]["log_evidence"].as_f64().unwrap() - exact)
        .collect();
    let mean = errors.iter().sum::<f64>() / 16.0;
    let error = (errors
        .iter()
        .map(|error| (error - mean).powi(2))
        .sum::<f64>()
        / 240.0)
        .sqrt();
    assert!(mean.abs() < 4.0 * error, "{errors:?}");
}
