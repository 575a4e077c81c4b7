//! `ergode loo`, against closed forms.

use ergode::workflow::{Control, LeaveOut, Posterior};
use serde_json::{Value, json};

use super::Project;
use super::workflow::{MEAN, Y, log_normal, log_predictive, notes, numbers};

/// Those of `y`, each given all that `is_apart` from it.
fn exact(y: &[f64], variance: f64, is_apart: impl Fn(usize, usize) -> bool) -> Vec<f64> {
    let others = |n: usize| Vec::from_iter((0..y.len()).filter(|&m| is_apart(n, m)).map(|m| y[m]));
    (0..y.len())
        .map(|n| log_predictive(y[n], others(n).into_iter(), variance))
        .collect()
}

fn one_at_a_time(y: &[f64], variance: f64) -> Vec<f64> {
    exact(y, variance, |n, m| n != m)
}

/// Whether the sum and every term are within four Monte Carlo errors of the sum.
/// The errors of the terms are correlated, so that of the sum may be up to twice
/// what is reported.
fn agrees(loo: &Value, exact: &[f64]) -> bool {
    let error = loo["mcse"].as_f64().unwrap();
    assert!(error < 0.25, "{loo}");
    let pointwise = numbers(&loo["pointwise"]);
    let gap = loo["elpd_loo"].as_f64().unwrap() - exact.iter().sum::<f64>();
    pointwise.len() == exact.len()
        && gap.abs() < 8.0 * error
        && pointwise
            .iter()
            .zip(exact)
            .all(|(a, b)| (a - b).abs() < 4.0 * error)
}

#[track_caller]
fn assert_agrees(loo: &Value, exact: &[f64]) {
    assert!(agrees(loo, exact), "{loo}\n{exact:?}");
    assert_eq!(loo["verdict"]["ok"], true, "{loo}");
}

fn remedies(loo: &Value) -> Vec<&str> {
    let mended = loo["mended"].as_array().unwrap();
    mended
        .iter()
        .map(|it| it["remedy"].as_str().unwrap())
        .collect()
}

#[test]
fn the_observations_are_found_however_they_are_written() {
    let likelihoods = [
        "y ~ normal(mu, 1);",
        "for (n in 1:N) target += normal_lupdf(y[N + 1 - n] | mu, 1);",
        "y[7:] ~ normal(mu, 1); head(y, 6) ~ normal(mu, 1);",
        "y ~ normal_id_glm(rep_matrix(1, N, 1), 0, [mu]', 1);",
        "vector[N] lp; for (n in 1:N) lp[n] = normal_lpdf(y[n] | mu, 1); target += sum(lp);",
        "for (n in 1:N) target += log_mix(0.3, normal_lpdf(y[n] | mu, 1), normal_lpdf(y[n] | mu, 1));",
        "for (n in 1:N) { target += -0.5 * square(y[n] - mu); target += -0.5 * log(2 * pi()); }",
        "y - mu ~ std_normal();",
        "y ~ normal(mu, 1) T[-40, 40];",
    ];
    for likelihood in likelihoods {
        let project = Project::fitted_to_y(&MEAN.replace("y ~ normal(mu, 1);", likelihood));
        let loo = project.json("loo fit");
        assert!(agrees(&loo, &one_at_a_time(&Y, 1.0)), "{likelihood}\n{loo}");
        assert!(notes(&loo).contains("(line 4) is one observation"), "{loo}");
        // The planted bug leaves nothing out.
        assert!(!agrees(&loo, &exact(&Y, 1.0, |_, _| true)));
    }
}

#[test]
fn log_lik_is_used_if_there_is_one() {
    let pairs = "generated quantities { vector[6] log_lik; real noise = normal_rng(0, 1);
        for (k in 1:6) log_lik[k] = normal_lpdf(y[2 * k - 1:2 * k] | mu, 1); }";
    let project = Project::fitted_to_y(&format!("{MEAN} {pairs}"));
    let first = exact(&Y, 1.0, |n, m| n / 2 != m / 2);
    let second = one_at_a_time(&Y, 1.0);
    let by_pairs = Vec::from_iter((0..6).map(|k| first[2 * k] + second[2 * k + 1]));
    assert_agrees(&project.json("loo fit"), &by_pairs);
    assert_agrees(&project.json("loo fit --folds 6"), &by_pairs);

    // A bare file has no program, but it has those columns.
    assert_agrees(&project.json("loo fit/chain_1.csv"), &by_pairs);
}

#[test]
fn the_two_lines_of_a_hurdle_are_one_observation() {
    let program = "data { int N; array[N] int y; } parameters { real<lower=0, upper=1> p; }
        model { for (n in 1:N) {
          if (y[n] == 0) 1 ~ bernoulli(p);
          else { target += log1m(p); y[n] ~ poisson(2) T[1, ]; }
        } }";
    let y = [0, 2, 1, 0, 0, 4, 1, 0, 3, 0];
    let loo = Project::fitted(program, &json!({"y": y})).json("loo fit");
    let count = |y: i32| {
        f64::from(y) * 2f64.ln() - f64::from((1..=y).product::<i32>()).ln() - 2f64.exp_m1().ln()
    };
    let exact = y.map(|y| (5.0f64 / 11.0).ln() + if y > 0 { count(y) } else { 0.0 });
    assert_agrees(&loo, &exact);
    assert!(
        notes(&loo).contains("Each iteration of `for (n in 1:N) ...` (line 2)"),
        "{loo}"
    );
}

#[test]
fn an_outlier_is_mended_by_moment_matching() {
    let y = [0.3, -0.8, 1.1, 0.6, 14.0];
    let project = Project::fitted(MEAN, &json!({"y": y}));
    let loo = project.json("loo fit");
    assert_agrees(&loo, &one_at_a_time(&y, 1.0));
    assert_eq!(loo["mended"][0]["name"], "y[5]");
    assert_eq!(loo["mended"][0]["remedy"], "moment_matching");
    assert!(numbers(&loo["pareto_k"]).iter().all(|&k| k <= 0.7));

    let plain = project.json("loo fit --no-mend");
    assert_eq!(plain["verdict"]["ok"], false);
    assert!(
        numbers(&plain["pointwise"])[4] > one_at_a_time(&y, 1.0)[4] + 2.0,
        "{plain}"
    );
}

#[test]
fn effects_of_one_observation_are_integrated_out() {
    let forms = [
        "parameters { real mu; vector[N] a; } model { mu ~ normal(0, 2); a ~ normal(mu, 1); y ~ normal(a, 0.3); }",
        "parameters { real mu; vector[N] z; } model { mu ~ normal(0, 2); z ~ std_normal(); y ~ normal(mu + z, 0.3); }",
    ];
    for form in forms {
        let loo =
            Project::fitted_to_y(&format!("data {{ int N; vector[N] y; }} {form}")).json("loo fit");
        assert!(
            remedies(&loo).len() > 6 && remedies(&loo).iter().all(|&it| it == "integration"),
            "{loo}"
        );
        assert_agrees(&loo, &one_at_a_time(&Y, 1.09));
    }
}

#[test]
fn what_nothing_else_mends_is_refitted() {
    // Two effects for each observation can't be integrated out, and their sum is too narrow to match.
    let program = "data { int N; vector[N] y; } parameters { real mu; vector[N] a; vector[N] b; }
        model { mu ~ normal(0, 2); a ~ std_normal(); b ~ std_normal(); y ~ normal(mu + a + b, 0.1); }";
    let loo = Project::fitted(program, &json!({"y": Y[..5]})).json("loo fit");
    assert!(remedies(&loo).contains(&"refit"), "{loo}");
    let refitted = loo["mended"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["remedy"] == "refit");
    for index in refitted.map(|it| it["index"].as_u64().unwrap() as usize) {
        let gap = numbers(&loo["pointwise"])[index] - one_at_a_time(&Y[..5], 2.01)[index];
        assert!(
            gap.abs() < 4.0 * loo["mcse"].as_f64().unwrap().min(0.06),
            "{loo}"
        );
    }
}

#[test]
fn groups_and_folds_leave_out_more() {
    let program = MEAN.replace("vector[N] y;", "vector[N] y; array[N] int g;");
    let groups = [7, 7, 7, 2, 2, 2, 2, 5, 5, 5, 7, 2];
    let project = Project::fitted(&program, &json!({"y": Y, "g": groups}));
    let by_group = exact(&Y, 1.0, |n, m| groups[n] != groups[m]);
    assert_agrees(&project.json("loo fit --group g"), &by_group);
    assert_agrees(&project.json("loo fit --group g --folds 3"), &by_group);
    assert_agrees(&project.json("loo fit --folds 12"), &one_at_a_time(&Y, 1.0));
    assert!(!agrees(&project.json("loo fit"), &by_group));
    assert_eq!(
        project.json("loo fit --folds 3 --threads 1"),
        project.json("loo fit --folds 3 --threads 3")
    );
    project.fails("loo fit --folds 13", 2, &["from 2 to 12"]);
    project.fails("loo fit --group h", 2, &["`h` is not in the data block"]);
}

#[test]
fn fits_are_compared_and_stacked() {
    let project = Project::fitted_to_y(MEAN);
    project.add_fit("wide", &MEAN.replace("normal(mu, 1)", "normal(mu, 2)"));
    let compared = project.json("loo fit wide");
    let exact = [1.0, 4.0].map(|variance| one_at_a_time(&Y, variance));
    assert_agrees(&compared[1], &exact[1]);
    let elpd = |index: usize| compared[index]["elpd_loo"].as_f64().unwrap();
    let best = elpd(0).max(elpd(1));
    assert_eq!(compared[1]["elpd_diff"], elpd(1) - best);

    let pointwise = [0, 1].map(|index| numbers(&compared[index]["pointwise"]));
    let score = |weight: f64| {
        let pairs = pointwise[0].iter().zip(&pointwise[1]);
        pairs
            .map(|(a, b)| (weight * a.exp() + (1.0 - weight) * b.exp()).ln())
            .sum::<f64>()
    };
    let weight = compared[0]["weight"].as_f64().unwrap();
    assert!(0.1 < weight && weight < 0.99, "{weight}");
    assert!(score(weight) > score(weight - 1e-3).max(score(weight + 1e-3)));

    project.add_fit(
        "shifted",
        &MEAN.replace("y ~ normal(mu, 1)", "y + 1 ~ normal(mu, 1)"),
    );
    project.fails(
        "loo fit shifted",
        1,
        &["can't compare fit with shifted", "observation 1 differs"],
    );
    project.add_fit("fewer", &MEAN.replace("y ~ ", "y[2:] ~ "));
    project.fails("loo fit fewer", 1, &["12 and 11 observations"]);
}

#[test]
fn thinned_draws_bring_their_own_problems() {
    let project = Project::fitted_to_y(MEAN);
    let posterior = Posterior::open(&project.0.join("fit"), None, Control::new(1)).unwrap();
    let verdict = |it: &Posterior| it.loo(&LeaveOut::default()).unwrap().verdict.to_string();
    let inherited = "The fit itself has problems";
    assert!(!verdict(&posterior).contains(inherited));
    assert!(verdict(&posterior.thinned(100)).contains(inherited));
}

#[test]
fn a_model_with_integers_is_checked() {
    let program = "data { int N; vector[N] y; } parameters { array[N] int<lower=0, upper=1> z; }
        model { z ~ bernoulli(0.3); for (n in 1:N) y[n] ~ normal(2 * z[n], 1); }";
    let loo = Project::fitted_to_y(program).json("loo fit");
    let exact =
        Y.map(|y| (0.7 * log_normal(y, 0.0, 1.0).exp() + 0.3 * log_normal(y, 2.0, 1.0).exp()).ln());
    let pointwise = numbers(&loo["pointwise"]);
    // Each is the mean of 4,000 draws of a weight whose relative sd is under 7.
    assert!(
        pointwise
            .iter()
            .zip(exact)
            .all(|(a, b)| (a - b).abs() < 4.0 * 7.0 / 4000f64.sqrt()),
        "{loo}"
    );
}

#[test]
fn observations_that_cant_be_told_apart_are_refused_with_their_place() {
    let extra = MEAN.replace(
        "y ~ normal(mu, 1);",
        "y ~ normal(mu, 1);\n  target += -0.1 * dot_self(y - mu);",
    );
    Project::fitted_to_y(&extra).fails(
        "loo fit",
        1,
        &["ergode-program.stan:5", "`name_lpdf`", "`log_lik`"],
    );
    let whole = MEAN.replace(
        "normal(mu, 1)",
        "multi_normal(rep_vector(mu, N), identity_matrix(N))",
    );
    Project::fitted_to_y(&whole).fails(
        "loo fit",
        1,
        &["only one observation", "(line 4)", "`log_lik`"],
    );

    let penalised = MEAN.replace("mu ~ normal(0, 2);", "target += -square(mu) / 8;");
    let loo = Project::fitted_to_y(&penalised).json("loo fit");
    assert_agrees(&loo, &one_at_a_time(&Y, 1.0));
    assert!(
        notes(&loo).contains("(line 3) was taken for a part of the prior"),
        "{loo}"
    );
}

#[test]
fn a_fit_finds_its_data_or_checks_what_it_is_given() {
    let project = Project::fitted_to_y(MEAN);
    let loo = project.json("loo fit");
    project.run(
        "sample model.stan --data data.json --seed 1 --with-data --output whole",
        0,
    );
    for (from, to) in [
        ("data.json", "moved.json"),
        ("whole", "sent"),
        ("model.stan", "gone"),
    ] {
        std::fs::rename(project.0.join(from), project.0.join(to)).unwrap();
    }
    assert_eq!(project.json("loo sent"), loo);
    project.run("predict sent", 0);
    project.fails("loo fit", 1, &["data.json is no longer there", "--data"]);
    assert_eq!(project.json("loo fit --data moved.json"), loo);
    project.write("other.json", &json!({"y": Y.map(|y| y + 1.0)}).to_string());
    project.fails(
        "loo fit --data other.json",
        1,
        &["a change in the data `y`"],
    );
}
