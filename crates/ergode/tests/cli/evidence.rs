//! `ergode evidence`, against closed forms and quadrature.

use serde_json::{Value, json};

use super::Project;
use super::workflow::{MEAN, Y, log_marginal, log_normal};

/// Whether it is within four of its own errors, which must be small.
fn agrees(evidence: &Value, exact: f64) -> bool {
    let [estimate, error] = ["log_evidence", "se"].map(|key| evidence[key].as_f64().unwrap());
    assert!(
        error < 0.05 && evidence["verdict"]["ok"] == true,
        "{evidence}"
    );
    (estimate - exact).abs() < 4.0 * error + 1e-6
}

#[track_caller]
fn assert_evidence(body: &str, exact: f64) {
    let project = Project::fitted_to_y(&format!("data {{ int N; vector[N] y; }} {body}"));
    let evidence = project.json("evidence fit");
    assert!(agrees(&evidence, exact), "{body}\n{evidence}\n{exact}");
    // The planted bug leaves a half-normal prior unnormalised.
    assert!(!agrees(&evidence, exact - 2f64.ln()));
}

/// The midpoint rule.
fn integral([low, high]: [f64; 2], of: impl Fn(f64) -> f64) -> f64 {
    let step = (high - low) / 1000.0;
    (0..1000)
        .map(|index| of(low + step * (f64::from(index) + 0.5)) * step)
        .sum()
}

fn likelihood(mean: f64, variance: f64) -> f64 {
    Y.iter()
        .map(|&y| log_normal(y, mean, variance))
        .sum::<f64>()
        .exp()
}

/// The log of the mean of a function under a prior that is not normalised.
fn log_mean(range: [f64; 2], prior: impl Fn(f64) -> f64, of: impl Fn(f64) -> f64) -> f64 {
    (integral(range, |x| prior(x) * of(x)) / integral(range, &prior)).ln()
}

#[test]
fn constants_are_kept() {
    let evidence = Project::fitted_to_y(MEAN).json("evidence fit");
    assert!(agrees(&evidence, log_marginal(&Y, 1.0)), "{evidence}");
    let of_logs = "parameters { real mu; } model { mu ~ normal(0, 2); log(exp(y)) ~ normal(mu, 1); target += -sum(y); }";
    assert_evidence(of_logs, log_marginal(&Y, 1.0) - Y.iter().sum::<f64>());
}

#[test]
fn a_bounded_prior_is_normalised_once() {
    let exact = log_mean(
        [0.0, 8.0],
        |s| log_normal(s, 0.5, 1.0).exp(),
        |s| likelihood(0.0, s * s),
    );
    let priors = [
        "s ~ normal(0.5, 1);",
        "s ~ normal(0.5, 1) T[0, ];",
        "target += normal_lpdf(s | 0.5, 1) - normal_lccdf(0 | 0.5, 1);",
        "target += normal_lpdf(s | 0.5, 1); target += -normal_lccdf(0 | 0.5, 1);",
        "target += -0.5 * square(s - 0.5);",
    ];
    for prior in priors {
        assert_evidence(
            &format!("parameters {{ real<lower=0> s; }} model {{ {prior} y ~ normal(0, s); }}"),
            exact,
        );
    }
    let cut = "parameters { real s; } transformed parameters { real<lower=0> t = s; }
        model { s ~ normal(0.5, 1); y ~ normal(0, t); }";
    assert_evidence(cut, exact);
}

#[test]
fn implied_and_joint_priors_are_normalised() {
    let flat = "parameters { real<lower=-1, upper=4> mu; } model { y ~ normal(mu, 1); }";
    assert_evidence(
        flat,
        log_mean([-1.0, 4.0], |_| 1.0, |mu| likelihood(mu, 1.0)),
    );

    // One of three uniform shares has the density 2 (1 - x).
    let simplex = "parameters { simplex[3] p; } model { y ~ normal(p[1], 1); }";
    assert_evidence(
        simplex,
        log_mean([0.0, 1.0], |p| 1.0 - p, |mu| likelihood(mu, 1.0)),
    );

    let normal = |x: f64| log_normal(x, 0.0, 1.0).exp();
    let ordered = "parameters { ordered[2] m; } model { m ~ std_normal(); y ~ normal(m[2], 1); }";
    let greater = |x: f64| normal(x) * integral([-7.0, x], normal);
    assert_evidence(
        ordered,
        log_mean([-6.0, 6.0], greater, |mu| likelihood(mu, 1.0)),
    );

    // The mass of `s` within its bound depends on `m`.
    let moving = "parameters { real m; real<lower=0> s; } model { m ~ std_normal(); s ~ normal(m, 1); y ~ normal(0, s); }";
    assert_evidence(
        moving,
        log_mean(
            [0.0, 10.0],
            |s| log_normal(s, 0.0, 2.0).exp(),
            |s| likelihood(0.0, s * s),
        ),
    );

    // The correlation of two variables has the density (1 - r^2)^(eta - 1).
    let lkj = "parameters { cholesky_factor_corr[2] L; } model { L ~ lkj_corr_cholesky(3); y ~ normal(L[2, 1], 1); }";
    assert_evidence(
        lkj,
        log_mean(
            [-1.0, 1.0],
            |r| (1.0 - r * r).powi(2),
            |mu| likelihood(mu, 1.0),
        ),
    );
}

#[test]
fn a_hierarchy_is_integrated() {
    let program =
        "parameters { real mu; real<lower=0> tau; vector<offset=mu, multiplier=tau>[N] a; }
        model { mu ~ normal(0, 2); tau ~ normal(0, 1); a ~ normal(mu, tau); y ~ normal(a, 1); }";
    let given_tau = |tau: f64| log_marginal(&Y, 1.0 + tau * tau).exp();
    assert_evidence(
        program,
        log_mean([0.0, 8.0], |tau| (-0.5 * tau * tau).exp(), given_tau),
    );
}

#[test]
fn every_mode_counts() {
    let program =
        "parameters { real x; } model { x ~ normal(0, 3); y + 9 ~ normal(square(x), 1); }";
    let given = |x: f64| log_normal(x, 0.0, 9.0).exp() * likelihood(x * x - 9.0, 1.0);
    assert_evidence(program, (2.0 * integral([2.0, 4.0], given)).ln());
}

#[test]
fn integers_are_summed_out() {
    let program = "parameters { real mu; int<lower=1, upper=3> k; } model { mu ~ normal(0, 2); y ~ normal(mu, k); }";
    let each = [1.0, 4.0, 9.0].map(|variance| log_marginal(&Y, variance).exp());
    assert_evidence(program, (each.iter().sum::<f64>() / 3.0).ln());
}

#[test]
fn an_improper_prior_is_refused_by_name() {
    let flat = MEAN.replace("mu ~ normal(0, 2);", "");
    let project = Project::fitted_to_y(&flat);
    project.fails("evidence fit", 1, &["`mu` has no prior", "improper"]);
    let tempered = project.sample("--data data.json --method tempering").stdout;
    assert!(
        tempered.contains("There is no log evidence, since `mu` has no prior"),
        "{tempered}"
    );

    let walk = "data { int N; vector[N] y; } parameters { vector[N] level; }
        model { level[2:] ~ normal(level[:N - 1], 1); y ~ normal(level, 1); }";
    Project::fitted_to_y(walk).fails("evidence fit", 1, &["`level`", "improper"]);
}

#[test]
fn tempering_normalises_the_prior_too() {
    let program = "data { int N; vector[N] y; } parameters { real<lower=0> s; } model { s ~ std_normal(); y ~ normal(0, s); }";
    let project = Project::fitted_to_y(program);
    project.sample("--data data.json --method tempering --chains 8");
    let chains = project.record()["chains"].as_array().unwrap().clone();
    let each = Vec::from_iter(chains.iter().map(|it| it["log_evidence"].as_f64().unwrap()));
    let mean = each.iter().sum::<f64>() / 8.0;
    let error = (each.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / 56.0).sqrt();
    let exact = log_mean(
        [0.0, 8.0],
        |s| (-0.5 * s * s).exp(),
        |s| likelihood(0.0, s * s),
    );
    assert!(
        error < 0.1 && (mean - exact).abs() < 5.0 * error,
        "{mean} {error} {exact}"
    );
}

#[test]
fn bayes_factors_need_the_same_observations() {
    let project = Project::fitted(MEAN, &json!({"y": Y}));
    project.add_fit("wide", &MEAN.replace("normal(mu, 1)", "normal(mu, 3)"));
    let weighed = project.json("evidence fit wide");
    let exact = log_marginal(&Y, 9.0) - log_marginal(&Y, 1.0);
    let [estimate, error] =
        ["log_bayes_factor", "se_log_bayes_factor"].map(|key| weighed[1][key].as_f64().unwrap());
    assert!(
        (estimate - exact).abs() < 4.0 * error + 1e-6,
        "{weighed} {exact}"
    );
    assert_eq!(weighed[0]["log_bayes_factor"], 0.0);
    project.add_fit("fewer", &MEAN.replace("y ~ ", "y[2:] ~ "));
    project.fails("evidence fit fewer", 1, &["12 and 11 observations"]);
}
