//! The default method on programs that defeat plain NUTS, and `--until-ess`.

use serde_json::Value;

use crate::{NORMAL, Project, assert_mean, variable};

fn least_ess(summary: &Value) -> f64 {
    let parameters = summary["variables"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["parameter"] == true);
    parameters
        .flat_map(|row| ["ess_bulk", "ess_tail"].map(|key| row[key].as_f64().unwrap()))
        .fold(f64::MAX, f64::min)
}

#[test]
fn centred_schools_need_no_rewriting() {
    let y = [28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0];
    let se = [15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0];
    let project = Project::new(&format!(
        "parameters {{ real mu; real<lower=0> tau; vector[8] theta; }}
        model {{ mu ~ normal(0, 5); tau ~ cauchy(0, 5); theta ~ normal(mu, tau); {y:?} ~ normal(theta, {se:?}); }}
        generated quantities {{ int neck = tau < 0.3; }}"
    ));
    // The density of tau, with the rest integrated out.
    let density = |tau: f64| {
        let weights = se.map(|se: f64| (se * se + tau * tau).recip());
        let sum = |power| {
            weights
                .iter()
                .zip(y)
                .map(|(weight, y): (_, f64)| weight * y.powi(power))
                .sum::<f64>()
        };
        let precision = sum(0) + 1.0 / 25.0;
        let fit = (0.5 * (sum(1).powi(2) / precision - sum(2))).exp();
        fit * (weights.iter().product::<f64>() / precision).sqrt() / (25.0 + tau * tau)
    };
    let mass = |steps: u32| {
        (0..steps)
            .map(|step| density(0.01 * (f64::from(step) + 0.5)))
            .sum::<f64>()
    };
    for seed in 1..=5 {
        assert!(
            project
                .sample(&format!("--seed {seed}"))
                .stdout
                .contains("8 re-centred")
        );
        let summary = project.summary();
        let divergences: u64 = (0..4)
            .map(|chain| summary["chains"][chain]["divergences"].as_u64().unwrap())
            .sum();
        assert!(
            divergences <= 4 && least_ess(&summary) > 400.0,
            "seed {seed}: {summary}"
        );
        assert_mean(&summary, "neck", mass(30) / mass(20_000));
    }
}

/// With flat priors on the coefficients and on log sigma, the sum of squares
/// over sigma² is χ² with 3 degrees of freedom. That sum is 0.816 here, and the
/// limits are χ²'s 0.1% and 99.9% quantiles.
#[test]
fn the_scale_of_five_points_has_its_far_quantiles() {
    let project = Project::new(
        "parameters { real a; real b; real<lower=0> sigma; }
        model { [1.2, 1.6, 3.4, 4.4, 4.4] ~ normal(a + b * [1, 2, 3, 4, 5], sigma); target += -log(sigma); }
        generated quantities { real chi = 0.816 / sigma^2; int low = chi < 0.024298, high = chi > 16.2662; }",
    );
    for seed in 1..=3 {
        project.sample(&format!("--seed {seed} --draws 50000 --keep low,high"));
        let summary = project.summary();
        ["low", "high"]
            .into_iter()
            .for_each(|name| assert_mean(&summary, name, 0.001));
    }
}

#[test]
fn until_ess_extends_the_same_chains() {
    let project = Project::new(NORMAL);
    project.sample("--draws 100");
    let start = project.column(1, "x");
    project.sample("--draws 100 --until-ess 5000");
    let summary = project.summary();
    assert!(project.column(1, "x").starts_with(&start) && project.record()["complete"] == true);
    assert!(
        (5000.0..10_000.0).contains(&least_ess(&summary)),
        "{summary}"
    );
    assert!(variable(&summary, "x")["r_hat"].as_f64().unwrap() < 1.01);
}

#[test]
fn until_ess_stops_at_its_cap() {
    let project = Project::new(NORMAL);
    let summary = project.sample("--chains 1 --until-ess 1000000").stdout;
    assert!(
        summary.contains("Sampling stopped at 100000 draws"),
        "{summary}"
    );
}
