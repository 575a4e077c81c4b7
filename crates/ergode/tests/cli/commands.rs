//! Each command and option does what it says.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::{NORMAL, Project, assert_mean, variable};

const COIN: &str = "data { int N; array[N] int<lower=0, upper=1> y; }
    parameters { real<lower=0, upper=1> p; }
    model { y ~ bernoulli(p); }";

fn coin() -> Project {
    let project = Project::new(COIN);
    project.write(
        "data.json",
        r#"{"N": 10, "y": [0, 1, 0, 0, 1, 0, 0, 0, 1, 1]}"#,
    );
    project
}

#[test]
fn a_fit_has_the_exact_posterior_and_a_record() {
    let project = coin();
    let printed = project.sample("--data data.json").stdout;
    assert!(
        printed.ends_with("Verdict: no problems found.\n"),
        "{printed}"
    );
    assert_eq!(printed, project.run("summary fit", 0).stdout);
    assert_mean(&project.summary(), "p", 5.0 / 12.0);

    let record = project.record();
    assert_eq!(
        [
            &record["format_version"],
            &record["complete"],
            &record["seed"]
        ],
        [&json!(1), &json!(true), &json!(1)]
    );
    assert!(record["seconds"]["total"].as_f64() > record["seconds"]["sample"].as_f64());
    let kept_steps: f64 = (1..=4)
        .flat_map(|chain| project.column(chain, "n_leapfrog__"))
        .sum();
    assert!(record["gradient_evaluations"].as_f64().unwrap() > kept_steps);
}

#[test]
fn draws_depend_on_the_seed_but_not_on_the_threads_or_the_data_format() {
    let project = coin();
    project.write("data.R", "N <- 10L\ny <- c(0, 1, 0, 0, 1, 0, 0, 0, 1, 1)\n");
    let draws = |options| {
        project.sample(options);
        project.chain(4)
    };
    let first = draws("--data data.json --threads 1");
    assert_eq!(first, draws("--data data.R --threads 3"));
    assert_ne!(first, draws("--data data.json --seed 2"));
}

#[test]
fn spare_threads_write_the_same_files_and_summary() {
    let project = Project::new(NORMAL);
    let [alone, helped] = [1, 8].map(|threads| {
        let outcome = project.sample(&format!("--threads {threads} --draws 5000"));
        (outcome.stdout, project.chain(4))
    });
    assert_eq!(alone, helped);
}

#[test]
fn code_compiled_on_the_way_does_not_pass_between_chains() {
    let project = Project::new(
        "parameters { real x; }
         model {
           real total = 0; real term = 1; int k = 0;
           while (term > 1e-9) { total += term; k += 1; term *= exp(x) / k; }
           target += 0.1 * log(total) - square(x);
         }",
    );
    let [one, four] = [1, 4].map(|threads| {
        project.sample(&format!("--threads {threads} --draws 200"));
        project.chain(4)
    });
    assert_eq!(one, four);
}

#[test]
fn a_random_seed_is_recorded() {
    let project = Project::new(NORMAL);
    project.run("sample model.stan --output fit", 0);
    let seed = project.record()["seed"].clone();
    let draws = project.chain(1);
    project.sample(&format!("--seed {seed}"));
    assert_eq!(project.chain(1), draws);
}

#[test]
fn the_default_folder_is_always_fresh() {
    let project = Project::new(NORMAL);
    for folder in ["model-fit", "model-fit-2"] {
        project.run("sample model.stan", 0);
        assert!(project.0.join(folder).join("chain_4.csv").exists());
    }
}

#[test]
fn an_unadapted_chain_starts_where_it_is_told() {
    let project = Project::new(
        "parameters { real<lower=0> a; real b; } model { a ~ exponential(1); b ~ std_normal(); }",
    );
    project.write("init.json", r#"{"a": 40, "B": 1}"#);
    let stderr = project
        .sample("--init init.json --warmup 0 --step-size 1e-9 --max-depth 1 --draws 1")
        .stderr;
    assert!(
        stderr.contains("ignoring what is not a parameter: B"),
        "{stderr}"
    );
    assert!((project.column(2, "a")[0] - 40.0).abs() < 1e-5);
    assert!((project.column(1, "b")[0] - project.column(2, "b")[0]).abs() > 1e-5);
    assert_eq!(project.column(1, "stepsize__"), [1e-9]);
}

#[test]
fn a_metric_can_be_forced() {
    let project = Project::new(
        "parameters { real a; real b; } model { a ~ std_normal(); b ~ normal(a, 0.05); }",
    );
    for (option, chosen) in [
        ("auto", "dense"),
        ("diagonal", "diagonal"),
        ("unit", "unit"),
    ] {
        project.sample(&format!("--method nuts --metric {option}"));
        assert_eq!(project.record()["chains"][0]["metric"], chosen);
    }
}

#[test]
fn a_program_without_parameters_runs_its_generated_quantities() {
    let project = Project::new("generated quantities { real y = normal_rng(3, 1); }");
    project.sample("");
    assert_eq!(project.chain(1).0, ["lp__", "accept_stat__", "y"]);
    assert_ne!(project.column(1, "y"), project.column(2, "y"));
    let summary = project.summary();
    assert_mean(&summary, "y", 3.0);
    assert_eq!(summary["verdict"]["ok"], true);
}

#[test]
fn chains_in_different_modes_get_a_warning_and_exit_0() {
    let project =
        Project::new("parameters { real x; } model { target += -20 * square(square(x) - 4); }");
    let printed = project.sample("--chains 12 --method nuts").stdout;
    assert!(
        printed.contains("The chains disagree: R-hat is over 1.01 for x"),
        "{printed}"
    );
    assert!(variable(&project.summary(), "x")["r_hat"].as_f64().unwrap() > 1.1);
}

#[test]
fn check_needs_no_data_but_checks_any() {
    let project = coin();
    assert_eq!(
        project.run("check model.stan", 0).stdout,
        "model.stan is valid.\n"
    );
    assert!(
        project
            .run("check model.stan --data data.json", 0)
            .stdout
            .contains("and so is its data")
    );
}

#[test]
fn density_gives_values_gradients_and_reasons() {
    let project = Project::new(
        r#"parameters { real<lower=0> s; } model { if (s > 100) reject("too big"); s ~ exponential(3); }"#,
    );
    project.write("points.json", "[[0], [5]]");
    let outcome = project.run("density model.stan --at points.json --repeat 3", 0);
    let results: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!(results[0], json!({"log_density": -3.0, "gradient": [-2.0]}));
    assert_eq!(results[1]["log_density"], "-inf");
    assert!(results[1]["error"].as_str().unwrap().contains("too big"));
    let shape = outcome.stderr.replace(|c: char| c.is_ascii_digit(), "");
    assert_eq!(
        shape,
        "timing: first_gradient_seconds=. gradient_nanoseconds=.\n"
    );
    let drawn = project.run(
        "density model.stan --at points.json --repeat 3 --quantities",
        0,
    );
    assert_eq!(drawn.stdout, outcome.stdout);
    assert!(drawn.stderr.contains(" draw_nanoseconds="));
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let project = Project::new(NORMAL);
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    for arguments in [
        "sample model.stan --output fit",
        "summary fit --json",
        "check model.stan",
    ] {
        assert!(
            project
                .command(arguments)
                .stdout(closed())
                .stderr(closed())
                .status()
                .unwrap()
                .success()
        );
    }
}

/// RStan's `stan_rdump` breaks its lines, writes whole numbers as R prints
/// them, and has three forms of nothing.
#[test]
fn data_as_rstan_dumps_it_is_read() {
    let project = Project::new(
        "data { int N; array[3] int k; vector[4] x; vector[0] e; array[0] int f; matrix[N, 0] z; vector[1] one;
                array[2] vector[3] m; }
         transformed data { print(N, k, x, size(e), size(f), dims(z), one, m); }",
    );
    project.write(
        "data.R",
        "N <- 1e+05\nk <- \nc(1, 2e+06,\n3)\nx <- \nc(NaN, Inf, -Inf, 1e-300)\ne <- \nc()\nf <- integer(0)\n\
         z <- \nstructure(c(),\n.Dim = c(100000, 0))\none <- \nstructure(c(4),\n.Dim = c(1))\n\
         m <- \nstructure(c(1, 4, 2, 5,\n3, 6),\n.Dim = c(2, 3))\n",
    );
    let printed = project.run("check model.stan --data data.R", 0).stderr;
    assert_eq!(
        printed,
        "100000[1,2000000,3][NaN,inf,-inf,1e-300]00[100000,0][4][[1,2,3],[4,5,6]]\n"
    );
}

#[test]
fn a_count_may_have_an_exponent() {
    let project = Project::new(NORMAL);
    assert!(
        project
            .sample("--draws 1.5e2 --chains 2.0 --seed 18446744073709551615")
            .stdout
            .contains("2 chains of 150 draws")
    );
    assert_eq!(project.record()["seed"], u64::MAX);
    for draws in ["1.5", "1,000", "1e-3", "nan"] {
        project.fails(
            &format!("resume fit --draws {draws}"),
            2,
            &["--draws", "whole number"],
        );
    }
}
