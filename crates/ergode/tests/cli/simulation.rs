//! `sample --prior`, `predict`, `sensitivity` and `calibrate`.

use std::f64::consts::PI;

use serde_json::{Value, json};

use super::workflow::{MEAN, Y, notes};
use super::{Project, assert_mean, variable};

fn prior_of(body: &str) -> Value {
    let project = Project::new(&format!("data {{ int N; vector[N] y; }} {body}"));
    project.write("data.json", &json!({"y": Y}).to_string());
    project.sample("--data data.json --prior");
    project.summary()
}

/// Asserts that a variable's sd is within four Monte Carlo errors of `exact`.
#[track_caller]
fn assert_sd(summary: &Value, name: &str, exact: f64) {
    let row = variable(summary, name);
    let [sd, error] = ["sd", "mcse_sd"].map(|key| row[key].as_f64().unwrap());
    assert!(
        (sd - exact).abs() < 4.0 * error.min(sd / 15.0),
        "{row} {exact}"
    );
}

#[test]
fn the_prior_is_drawn_in_the_order_of_its_dependence() {
    let summary = prior_of(
        "parameters { vector[4] walk; real<lower=0> tau; real<lower=1, upper=3> flat; simplex[3] p; real<lower=0> half; }
        model {
          y ~ normal(walk[4] + flat + p[1] + half, 0.1);
          walk[2:] ~ normal(walk[:3], tau); walk[1] ~ normal(5, 1);
          half ~ normal(0, tau); tau ~ gamma(40, 20); p ~ dirichlet([1, 2, 5]);
        } generated quantities { real twice = 2 * flat; }",
    );
    assert_mean(&summary, "walk[4]", 5.0);
    assert_sd(&summary, "walk[4]", (1.0f64 + 3.0 * 4.1).sqrt());
    assert_mean(&summary, "half", 2.0 * (2.0 / PI).sqrt());
    assert_mean(&summary, "twice", 4.0);
    assert_mean(&summary, "p[3]", 0.625);
    assert!(notes(&summary).contains("draws from the prior"));
}

#[test]
fn a_prior_with_no_generator_is_sampled() {
    let summary = prior_of(
        "parameters { ordered[2] m; real x; real<lower=0> s; real a; real b; real cut; }
        transformed parameters { real<lower=0> positive = cut; }
        model { m ~ std_normal(); x ~ normal(m[2], 1); a ~ std_normal(); s ~ normal(a, 1);
          target += -abs(b - 1); cut ~ std_normal(); y ~ normal(x + s + b + cut, 1); }",
    );
    assert_mean(&summary, "x", PI.sqrt().recip());
    // The bound on `s` is a part of the joint prior, so it pulls `a` up.
    assert_mean(&summary, "a", PI.sqrt().recip());
    assert_mean(&summary, "b", 1.0);
    assert_mean(&summary, "cut", (2.0 / PI).sqrt());
}

#[test]
fn a_standard_normal_and_a_prior_that_underflows_are_drawn() {
    let summary = prior_of(
        "parameters { real z; real<lower=0> tau; }
        model { z ~ std_normal(); tau ~ gamma(0.001, 0.001); y ~ normal(z, 1 / sqrt(tau)); }
        generated quantities { int tiny = tau < 1e-300; }",
    );
    assert_sd(&summary, "z", 1.0);
    // The cdf near 0 is (0.001 x)^0.001, nearly.
    assert_mean(&summary, "tiny", 10f64.powf(-0.303));
    assert!(variable(&summary, "z")["ess_bulk"].as_f64().unwrap() > 3000.0);
}

#[test]
fn the_prior_of_integers_is_drawn() {
    let summary = prior_of(
        "parameters { array[N] int<lower=1, upper=2> z; int<lower=2, upper=5> flat; }
        model { z ~ categorical([0.2, 0.3, 0.5]'); for (n in 1:N) y[n] ~ normal(z[n], flat); }",
    );
    assert_mean(&summary, "z[3]", 1.6);
    assert_mean(&summary, "flat", 3.5);
}

#[test]
fn a_prior_predicts_but_is_no_posterior() {
    let project = Project::fitted_to_y(MEAN);
    project.sample("--data data.json --prior");
    assert_sd(&project.json("predict fit"), "y_rep[3]", 5f64.sqrt());
    project.fails("loo fit", 1, &["these are from the prior"]);
    project.write("model.stan", &MEAN.replace("mu ~ normal(0, 2);", ""));
    project.fails(
        "sample model.stan --data data.json --prior",
        1,
        &["`mu` has no prior", "model.stan:1"],
    );
}

#[test]
fn replicates_have_the_posterior_predictive_distribution() {
    let project = Project::fitted_to_y(&format!(
        "{MEAN} generated quantities {{ real twice = 2 * mu; }}"
    ));
    let summary = project.json("predict fit --output new");
    let mean = Y.iter().sum::<f64>() / 12.25;
    assert_mean(&summary, "y_rep[12]", mean);
    assert_sd(&summary, "y_rep[12]", (1.0 + 12.25f64.recip()).sqrt());
    assert_mean(&summary, "twice", 2.0 * mean);
    let greatest = &summary["statistics"][3];
    assert!(
        greatest["name"] == "max(y)"
            && greatest["observed"] == 3.4
            && greatest["p"].as_f64().unwrap() < 0.1
    );
    assert_eq!(
        project.json("summary new")["variables"],
        summary["variables"]
    );
}

#[test]
fn every_kind_of_observation_is_replicated() {
    let program = "functions {
          real zip_lpmf(int n, real p, real rate) {
            return n == 0 ? log_mix(p, 0, -rate) : log1m(p) + poisson_lpmf(n | rate);
          }
          real shifted_lpdf(real y, real by) { return exponential_lpdf(y - by | 1); }
          real shifted_rng(real by) { return by + exponential_rng(1); }
        }
        data { array[2] int k; array[2] int z; array[2, 3] real m; vector[2] t; real s; array[3] int c; array[2] vector[2] v; }
        parameters { real<lower=0.999, upper=1.001> one; }
        model {
          k ~ poisson_log_glm([[1], [2]], 0, [one]');
          for (n in 1:2) z[n] ~ zip(0.25, 4 * one);
          for (i in 1:2) for (j in 1:3) target += log_mix(0.2, normal_lpdf(m[i, j] | 10 * i, one), normal_lpdf(m[i, j] | j, one));
          t ~ normal(0, one) T[0, ];
          s ~ shifted(2 * one);
          c ~ multinomial([0.5, 0.3, 0.2]');
          v ~ multi_normal([one, 2]', [[1, 0.5], [0.5, 4]]);
        }";
    let data = json!({"k": [2, 8], "z": [0, 5], "m": [[1, 2, 3], [1, 20, 3]], "t": [0.5, 1], "s": 3, "c": [4, 3, 3], "v": [[1, 2], [0, 1]]});
    let summary = Project::fitted(program, &data).json("predict fit");
    let means = [
        ("k_rep[2]", 2f64.exp()),
        ("z_rep[1]", 3.0),
        ("m_rep[2,1]", 4.8),
        ("m_rep[1,3]", 4.4),
        ("t_rep[2]", (2.0 / PI).sqrt()),
        ("s_rep", 3.0),
        ("c_rep[2]", 3.0),
        ("v_rep[1,2]", 2.0),
    ];
    for (name, mean) in means {
        assert_mean(&summary, name, mean);
    }
    assert_sd(&summary, "v_rep[2,2]", 2.0);
}

#[test]
fn what_cant_be_replicated_says_what_to_add() {
    let program = format!(
        "functions {{ real own_lpdf(vector y, real mu) {{ return -dot_self(y - mu); }} }} {MEAN}"
    );
    let project = Project::fitted_to_y(&program.replace("normal(mu, 1)", "own(mu)"));
    project.fails(
        "predict fit",
        1,
        &["define `own_rng`", "ergode-program.stan:4"],
    );
}

const GROUPED: &str =
    "data { int N; int J; array[N] int<lower=1, upper=J> town; vector[N] x; vector[N] y; }
parameters { vector[J] a; real b; }
model { a ~ normal(0, 100); b ~ normal(0, 100); y ~ normal(a[town] + b * x, 0.01); }
generated quantities { vector[N] residual = y - a[town] - b * x; vector[N] slope = b * x; }";

#[test]
fn new_rows_need_no_outcome_and_keep_their_labels() {
    let project = Project::new(GROUPED);
    project.write(
        "old.csv",
        "town,x,y\nash,0,1\nbay,0,5\ncove,0,9\nash,1,3\nbay,1,7\ncove,1,11\n",
    );
    project.write("new.csv", "town,x\ncove,3\nbay,-1\n");
    for options in ["", "--with-data"] {
        project.sample(&format!("--data old.csv {options}"));
        let summary = project.json("predict fit --data new.csv");
        assert_mean(&summary, "y_rep[1]", 15.0);
        assert_mean(&summary, "y_rep[2]", 3.0);
        assert_mean(&summary, "slope[1]", 6.0);
        assert!(!summary.to_string().contains("residual"));
    }
    project.write("new.csv", "town,x\ndale,3\n");
    project.fails("predict fit --data new.csv", 1, &["\"dale\""]);
    project.write("new.csv", "town\nash\n");
    project.fails("predict fit --data new.csv", 1, &["`x` is missing"]);
}

#[test]
fn predictions_that_would_be_wrong_are_refused() {
    let project = Project::new(&GROUPED.replace("b * x, 0.01", "b * (x - mean(x)), 0.01"));
    project.write("old.csv", "town,x,y\nash,0,1\nash,1,3\nash,2,5\n");
    project.write("new.csv", "town,x\nash,3\nash,4\n");
    project.sample("--data old.csv");
    project.fails("predict fit --data new.csv", 1, &["`mean(x)` (line 3)"]);
    for scaled in ["x / max(x)", "(x - sum(x) / N)"] {
        project.write(
            "model.stan",
            &GROUPED.replace("b * x, 0.01", &format!("b * {scaled}, 0.01")),
        );
        project.sample("--data old.csv");
        project.fails("predict fit --data new.csv", 1, &["the other rows of `x`"]);
    }

    project.write(
        "model.stan",
        &GROUPED.replace(
            "y ~ normal(a[town] + b * x, 0.01)",
            "y[2:] ~ normal(a[1] + b * y[:N - 1], 1)",
        ),
    );
    project.sample("--data old.csv");
    project.fails(
        "predict fit --data new.csv",
        1,
        &["`y` depends on its own values"],
    );
}

#[test]
fn sensitivity_tells_conflict_from_weak_data() {
    let program = "data { int N; vector[N] y; } parameters { real vague; real torn; real unseen; real<lower=0> tau; vector[N] z; }
        model { vague ~ normal(0, 100); torn ~ normal(4, 0.3); unseen ~ normal(0, 2); tau ~ gamma(2, 1); z ~ std_normal();
          y ~ normal(vague, 1); y ~ normal(torn + 1e-6 * (z * tau), 1); }";
    let result = Project::fitted_to_y(program).json("sensitivity fit");
    assert_eq!(
        variable(&result, "torn")["diagnosis"],
        "prior-data conflict"
    );
    assert!(
        notes(&result).contains("torn ~ normal(4, 0.3)") && !notes(&result).contains("z ~"),
        "{result}"
    );

    let alone = |prior: &str| {
        let result =
            Project::fitted_to_y(&MEAN.replace("normal(0, 2)", prior)).json("sensitivity fit");
        variable(&result, "mu")["diagnosis"].clone()
    };
    assert_eq!(alone("normal(0, 100)"), "");
    assert_eq!(alone("normal(0.6, 0.01)"), "strong prior, weak likelihood");
}

#[test]
fn calibration_passes_a_right_program_and_fails_a_planted_bug() {
    let calibrated = |program: &str| {
        let project = Project::new(program);
        project.write("data.json", &json!({"y": Y[..6]}).to_string());
        project.json("calibrate model.stan --data data.json --simulations 100 --seed 1")
    };
    let right = calibrated(MEAN);
    assert!(
        right["verdict"]["ok"] == true && right["simulations"] == 100,
        "{right}"
    );

    let lagged = MEAN.replace(
        "y ~ normal(mu, 1);",
        "y[1] ~ normal(mu, 1); y[2:] ~ normal(mu + 0.9 * y[:N - 1], 1);",
    );
    assert_eq!(calibrated(&lagged)["verdict"]["ok"], true);

    let mismatched = "functions { real own_lpdf(real y, real mu) { return normal_lpdf(y | mu, 1); }
        real own_rng(real mu) { return normal_rng(mu, 2); } }";
    let planted = calibrated(&format!(
        "{mismatched} {}",
        MEAN.replace("y ~ normal(mu, 1)", "for (n in 1:N) y[n] ~ own(mu)")
    ));
    assert_eq!(planted["verdict"]["ok"], false, "{planted}");
    assert!(variable(&planted, "mu")["coverage"].as_f64().unwrap() < 0.75);
}

#[test]
fn calibration_refuses_a_prior_made_from_the_outcomes() {
    let project = Project::fitted_to_y(&MEAN.replace("normal(0, 2)", "normal(mean(y), 2)"));
    project.fails(
        "calibrate model.stan --data data.json",
        1,
        &["computed from the outcomes"],
    );
}
