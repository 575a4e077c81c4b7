//! `--method sgld`.

use crate::{Project, variable};

/// Means agree to within their errors and a tenth of a standard deviation, and
/// so do the deviations.
#[test]
fn a_neural_network_predicts_as_it_does_under_nuts() {
    let project = Project::new(include_str!("../../../../examples/network.stan"));
    project.write(
        "data.json",
        include_str!("../../../../examples/network.json"),
    );
    let [exact, biased] = ["nuts", "sgld"].map(|method| {
        let options = format!(
            "--data data.json --keep noise,prediction --chains 2 --draws 600 --method {method}"
        );
        assert_eq!(
            project
                .sample(&options)
                .stdout
                .contains("These draws are biased"),
            method == "sgld"
        );
        project.summary()
    });
    for name in (1..=5)
        .map(|query| format!("prediction[{query}]"))
        .chain(["noise".to_owned()])
    {
        let both = |key: &str| {
            [&exact, &biased].map(|summary| variable(summary, &name)[key].as_f64().unwrap())
        };
        for (key, error) in [("mean", "mcse_mean"), ("sd", "mcse_sd")] {
            let [a, b] = both(key);
            let [first, second] = both(error);
            let [sd, _] = both("sd");
            assert!(
                (a - b).abs() < 4.0 * first.hypot(second) + 0.1 * sd && second < 0.2 * sd,
                "{name}: {a}, {b}"
            );
        }
    }
}

#[test]
fn the_batch_and_the_step_are_the_users() {
    let project = Project::new(
        "transformed data { array[500] real y; for (n in 1:500) y[n] = sin(n); }
        parameters { real mu; } model { y ~ normal(mu, 1); }",
    );
    let output = project.sample(
        "--method sgld --batch-size 7 --step-size 0.001 --step-decay 1 --no-control-variates",
    );
    assert!(
        output
            .stdout
            .contains("7 of 500 distinct rows, without control variates"),
        "{}",
        output.stdout
    );
    let steps = project.column(1, "stepsize__");
    assert!((steps[0] - 0.001).abs() < 1e-12 && (steps[900] - 0.0001).abs() < 1e-12);
    project.fails(
        "sample model.stan --method sgld --step-size 0.01",
        1,
        &["blew up", "step size 0.01 "],
    );
    project.fails(
        "sample model.stan --method sgld --batch-size 0",
        2,
        &["batch size"],
    );
}

#[test]
fn a_recurrence_is_refused_at_its_line() {
    let project = Project::new(
        "parameters { real a; } model { real h = 0;
        for (t in 1:200) { sin(t) ~ normal(h, 1); h = tanh(a * h + sin(t)); } }",
    );
    project.fails(
        "sample model.stan --method sgld",
        1,
        &["recurrence", "model.stan:2", "`nuts`"],
    );
}
