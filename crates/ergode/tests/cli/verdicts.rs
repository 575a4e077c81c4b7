//! The verdict names the user's own statement or variable, and doesn't depend
//! on what is saved.

use std::ops::ControlFlow;
use std::time::Duration;

use ergode::{
    Data, Folder, Method, Model, ProblemKind, Resume, Sampler, Settings, Summary, Verdict,
};

use crate::{Project, variable};

fn model(program: &str) -> Model {
    Model::from_source(program, Data::default(), 1).unwrap_or_else(|error| panic!("{error}"))
}

fn nuts() -> Settings {
    Settings {
        seed: 1,
        method: Method::Nuts,
        ..Settings::default()
    }
}

/// The verdict as one line.
fn verdict(program: &str, settings: &Settings) -> String {
    let verdict = ergode::sample(&model(program), settings)
        .unwrap()
        .summary()
        .verdict
        .to_string();
    verdict.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_says(verdict: &str, phrases: &[&str], absent: &[&str]) {
    assert!(
        phrases.iter().all(|phrase| verdict.contains(phrase)),
        "{phrases:?}\n{verdict}"
    );
    assert!(
        !absent.iter().any(|phrase| verdict.contains(phrase)),
        "{absent:?}\n{verdict}"
    );
}

const MISPLACED: [&str; 2] = ["non-centred", "tempering"];

#[test]
fn a_missing_bound_is_named_with_its_statement() {
    for (declared, statement, bound) in [
        ("real<lower=0> s", "s ~ uniform(0, 20)", "upper=20"),
        ("real s", "s ~ exponential(1)", "lower=0"),
        ("vector[3] s", "s ~ normal(0, 1) T[-0.5, ]", "lower=-0.5"),
        ("real<lower=0> s", "{1, 1, 1} ~ bernoulli(s)", "upper=1"),
        (
            "real<upper=9> s",
            "{0.4, 1.5, 0.8} ~ uniform(0, s)",
            "lower=1.5",
        ),
        ("real<upper=3> s", "0.1 ~ normal(0, 2 * s)", "lower=0"),
        ("real<upper=3> s", "0.1 ~ normal(0, sqrt(s))", "lower=0"),
        (
            "real<lower=-3> s",
            r#"if (s > 1) reject("too high")"#,
            "upper=1",
        ),
        (
            "real<lower=-3> s",
            "if (s > 1) target += negative_infinity()",
            "upper=1",
        ),
    ] {
        let program = format!(
            "parameters {{ real m; {declared}; }} model {{ m ~ std_normal();\n{statement}; }}"
        );
        let quoted = statement.trim_start_matches("if (s > 1) ");
        let phrases = [
            &format!("{quoted}` (model.stan:2)"),
            "bound of `s`",
            bound,
            "program rejected",
            "warning",
        ];
        assert_says(&verdict(&program, &nuts()), &phrases, &MISPLACED);
    }
}

#[test]
fn other_rejections_are_named_without_a_bound() {
    let program =
        "parameters { real a; real b; } transformed parameters { real<lower=0> gap = a - b; }
        model { a ~ std_normal(); b ~ std_normal(); }";
    let settings = Settings {
        seed: 1,
        ..Settings::default()
    };
    assert_says(
        &verdict(program, &settings),
        &["program rejected", "gap", "model.stan:1"],
        &["declare it with"],
    );
}

#[test]
fn an_unused_parameter_is_said_to_be_so() {
    for (declared, used, name) in [
        ("real u", "", "parameter u doesn't"),
        ("real<lower=0> u", "", "parameter u doesn't"),
        (
            "array[2] vector[2] u",
            "u[1] ~ std_normal(); u[2, 2] ~ std_normal();",
            "parameter u[2,1] doesn't",
        ),
    ] {
        let program =
            format!("parameters {{ real x; {declared}; }} model {{ x ~ std_normal(); {used} }}");
        let settings = Settings {
            draws: 100,
            ..nuts()
        };
        assert_says(
            &verdict(&program, &settings),
            &[name, "affect the density"],
            &MISPLACED,
        );
    }
    // These have no slope either, but they have ends.
    for (declared, used) in [
        ("real u", "u ~ uniform(-1e4, 1e4);"),
        ("real<lower=0, upper=1> u", ""),
    ] {
        let program =
            format!("parameters {{ real x; {declared}; }} model {{ x ~ std_normal(); {used} }}");
        assert_says(
            &verdict(
                &program,
                &Settings {
                    draws: 100,
                    ..nuts()
                },
            ),
            &[],
            &["affect the density"],
        );
    }
}

#[test]
fn an_undetermined_combination_is_pointed_at() {
    for (names, mean) in [
        ("a, b", "a + b"),
        ("a, b, c", "a - 2 * b + c"),
        ("a, b", "a * b"),
    ] {
        let program =
            format!("parameters {{ real {names}; }} model {{ 3 ~ normal({mean}, 0.01); }}");
        assert_says(
            &verdict(&program, &nuts()),
            &[&format!("determine {mean},")],
            &MISPLACED,
        );
    }
}

#[test]
fn non_centring_is_advised_for_a_funnel_and_not_for_a_cliff() {
    let funnel = "parameters { real<lower=0> tau; vector[8] x; } model { tau ~ normal(0, 1); x ~ normal(0, tau); }";
    assert_says(
        &verdict(
            funnel,
            &Settings {
                draws: 3000,
                ..nuts()
            },
        ),
        &["where tau is low", "non-centred"],
        &[],
    );
    let cliff = "parameters { real<lower=0> tau; vector[8] x; }
        model { tau ~ normal(0, 1); x ~ std_normal(); target += tau < 0.5 ? -1e4 : 0; }";
    assert_says(&verdict(cliff, &nuts()), &["diverged"], &["non-centred"]);
}

#[test]
fn nan_in_data_is_named_first() {
    let project = Project::new("");
    project.write(
        "data.json",
        r#"{"spare": NaN, "y": [1, 2, 3], "x": [[1, 2], [3, NaN], [5, 6]]}"#,
    );
    for statement in [
        "x[:, 2] ~ normal(b[1], 1)",
        "y ~ normal(x * b, 1)",
        "target += b[1] * centred[1]",
    ] {
        project.write(
            "model.stan",
            &format!(
                "data {{ real spare; vector[3] y; matrix[3, 2] x; }}
                transformed data {{ vector[3] centred = x[:, 2] - mean(x[:, 2]); }}
                parameters {{ vector[2] b; }} model {{ if (is_nan(spare)) b ~ std_normal(); {statement}; }}"
            ),
        );
        let stderr = project.run("sample model.stan --data data.json", 1).stderr;
        assert!(
            stderr.starts_with("error: `x[2, 2]` is NaN; Stan has no missing values"),
            "{stderr}"
        );
        assert!(
            stderr.contains("model.stan:3") && !stderr.contains("bounds"),
            "{stderr}"
        );
    }
}

#[test]
fn one_overflow_leaves_the_quantiles() {
    let project = Project::generating(
        "real y = x > 2.9 ? 0 * exp(1e3 * x) : x; real z = x > 2.9 ? exp(1e3 * x) : x;",
    );
    let printed = project.sample("").stdout;
    for name in ["y", "z"] {
        let summary = project.summary();
        let row = variable(&summary, name);
        let x = variable(&summary, "x");
        let count = row["non_finite"].as_u64().unwrap();
        assert!(
            (1..40).contains(&count) && printed.contains(&format!("{name} ({count} draw")),
            "{printed}"
        );
        assert!(
            (row["q5"].as_f64().unwrap() - x["q5"].as_f64().unwrap()).abs() < 0.02,
            "{row}"
        );
    }
}

/// With a step that is fixed, `slow` mixes badly and the rest well.
const PARTLY_SLOW: &str =
    "parameters { real fast; vector[3] slow; } model { fast ~ std_normal(); slow ~ normal(0, 300); }
    generated quantities { array[300] real noise = normal_rng(rep_vector(0, 300), 1); }";

fn unadapted() -> Settings {
    Settings {
        warmup: Some(0),
        step_size: Some(0.7),
        max_depth: 2,
        ..nuts()
    }
}

/// The variables that each problem names.
fn blamed(verdict: &Verdict) -> Vec<(ProblemKind, Vec<String>)> {
    verdict
        .problems
        .iter()
        .map(|problem| (problem.kind, problem.variables.clone()))
        .collect()
}

#[test]
fn what_is_kept_does_not_change_the_verdict() {
    let project = Project::new("");
    let model = model(PARTLY_SLOW);
    let whole = blamed(
        &ergode::sample(&model, &unadapted())
            .unwrap()
            .summary()
            .verdict,
    );
    assert!(
        whole
            .iter()
            .any(|(kind, names)| *kind == ProblemKind::RHat && names.contains(&"slow[2]".into()))
    );
    for keep in ["fast", "slow", "noise", "lp__"] {
        let sampler = || Sampler::new(unadapted()).keep([keep]);
        assert_eq!(
            blamed(&sampler().to_memory(&model).unwrap().summary().verdict),
            whole
        );
        let path = project.0.join(keep);
        sampler()
            .to_folder(&model, Folder::create(&path).unwrap())
            .unwrap();
        assert_eq!(
            blamed(&Summary::from_files(&[&path], None).unwrap().verdict),
            whole
        );
        assert!(!path.join("chain_1.unsaved").exists());
    }
}

#[test]
fn unsaved_parameters_are_checked_over_all_of_a_resumed_fit() {
    let project = Project::new("");
    let model = model(PARTLY_SLOW);
    let settings = Settings {
        draws: 30_000,
        ..unadapted()
    };
    let sampler = || Sampler::new(settings.clone()).keep(["fast"]);
    let whole = sampler().to_memory(&model).unwrap().record.unsaved.unwrap();
    let path = project.0.join("fit");
    let has_begun =
        |progress: &[ergode::Progress]| match progress.iter().any(|chain| chain.draws > 0) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
    let stopped = sampler().checkpoint_every(Duration::ZERO).watch(has_begun);
    assert!(
        !stopped
            .to_folder(&model, Folder::create(&path).unwrap())
            .unwrap()
            .record
            .complete
    );
    assert_eq!(
        Resume::open(&path)
            .unwrap()
            .run(&model)
            .unwrap()
            .record
            .unsaved,
        Some(whole)
    );
}
