//! An installation, through make and its scripts. Real clients are in
//! `python/tests` and `bench/brms.R`.

use std::fs;
use std::process::{Command, Output};

use super::{NORMAL, Project};

fn installed(program: &str) -> Project {
    let project = Project::new(program);
    project.run("cmdstan home", 0);
    project
}

impl Project {
    fn script(&self, path: &str, words: &[&str]) -> Output {
        Command::new(self.0.join(path))
            .args(words)
            .current_dir(&self.0)
            .output()
            .unwrap()
    }

    pub fn compile(&self, target: &str, settings: &[&str]) -> Output {
        let mut make = Command::new("make");
        make.current_dir(self.0.join("home"))
            .arg(self.0.join(target))
            .args(settings)
            .output()
            .unwrap()
    }

    /// The rows of a run of `model`, which is made first.
    #[track_caller]
    fn rows(&self, line: &str) -> Vec<Vec<f64>> {
        self.compile("model", &[]);
        let output = self.script("model", &line.split(' ').collect::<Vec<_>>());
        assert!(output.status.success(), "{output:?}");
        let text = self.read("output.csv");
        let rows = text.lines().filter(|line| !line.starts_with('#')).skip(1);
        rows.map(|row| row.split(',').map(|field| field.parse().unwrap()).collect())
            .collect()
    }
}

#[track_caller]
fn assert_refused(output: Output, phrase: &str) {
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        !output.status.success() && message.contains(phrase),
        "{message}"
    );
}

#[test]
fn only_its_own_folder_is_written_again() {
    let project = installed(NORMAL);
    project.write("home/make/local", "STAN_THREADS=true\n");
    project.run("cmdstan home", 0);
    project.compile("model", &[]);
    assert!(
        String::from_utf8(project.script("model", &["info"]).stdout)
            .unwrap()
            .contains("STAN_THREADS=true")
    );

    project.write("makefile", "CMDSTAN_VERSION := 2.39.0\n");
    project.fails("cmdstan .", 1, &["new or empty folder"]);
    assert_eq!(project.read("makefile"), "CMDSTAN_VERSION := 2.39.0\n");
    assert!(!project.0.join("bin").exists());
}

#[test]
fn names_and_programs_stay_text() {
    let project = installed(NORMAL);
    for name in [
        "a b",
        "o'k\"",
        "$x $(y) `z`",
        "#1 50% é",
        "a;b&c:*",
        "m (1)",
        "k=2",
        "a=b c=$x",
    ] {
        let program = format!("/* '\n#*/ transformed data {{ print(\"$(x) '`\"); }} {NORMAL}");
        project.write(&format!("{name}.stan"), &program);
        let flag = format!(
            "STANCFLAGS+=--filename-in-msg={}.stan",
            name.replace(' ', "\\ ")
        );
        assert!(project.compile(name, &[&flag]).status.success(), "{name}");
        fs::remove_file(project.0.join(format!("{name}.stan"))).unwrap();
        let stdout = String::from_utf8(project.script(name, &["optimize"]).stdout).unwrap();
        assert!(
            stdout.contains("\n$(x) '`\n") && stdout.contains("terminated normally"),
            "{name}: {stdout}"
        );
        assert!(
            project
                .read("output.csv")
                .contains(&flag["STANCFLAGS+=".len()..]),
            "{name}"
        );
    }
}

#[test]
fn formatting_never_loses_the_program() {
    let project = installed(NORMAL);
    let text = [
        b"\xef\xbb\xbf// caf\xe9\r\n#include model.stan\r\n".as_slice(),
        b"// end",
    ]
    .concat();
    fs::write(project.0.join("main.stan"), &text).unwrap();
    assert_eq!(
        project
            .script("home/bin/stanc", &["--auto-format", "main.stan"])
            .stdout,
        b"// caf\xe9\r\n#include model.stan\r\n// end\r\n"
    );
    let inlined = project
        .script("home/bin/stanc", &["--print-canonical", "main.stan"])
        .stdout;
    assert!(String::from_utf8_lossy(&inlined).contains("model {\r\n  x ~ std_normal();\r\n}"));
    assert_refused(
        project.script("home/bin/stanc", &["--o=model.stan", "model.stan"]),
        "would lose its program",
    );
    assert_eq!(project.read("model.stan"), NORMAL);

    project.write("bad.stan", "model {");
    let output = project.script("home/bin/stanc", &["--auto-format", "bad.stan"]);
    assert!(output.stdout.is_empty());
    assert_refused(output, "bad.stan:1");
}

#[test]
fn compiling_warns_and_pedantic_mode_adds_the_flat_priors() {
    let project = installed("parameters { real a, b; } model { 1 ~ normal(a, 1); }");
    let told = |output: Output| {
        assert!(output.status.success());
        let text = String::from_utf8(output.stderr).unwrap();
        text.matches("Warning: the parameter").count()
    };
    assert_eq!(told(project.compile("model", &[])), 1);
    let pedantic = project.script("home/bin/stanc", &["--warn-pedantic", "model.stan"]);
    assert_eq!(told(pedantic), 2);
}

#[test]
fn what_cannot_be_served_is_refused_by_name() {
    let project = installed(NORMAL);
    assert_refused(
        project.compile("model", &["USER_HEADER=a.hpp"]),
        "USER_HEADER",
    );
    assert_refused(
        project.compile("model", &["STANCFLAGS=--print-cpp"]),
        "--print-cpp",
    );
    project.compile("model", &[]);
    project.write("metric.json", r#"{"inv_metric": [-1]}"#);
    for (line, phrase) in [
        ("sample algorithm=hmc engine=static", "engine=static"),
        (
            "sample algorithm=hmc stepsize_jitter=0.5",
            "stepsize_jitter=0.5",
        ),
        ("sample adapt t0=3", "t0=3"),
        ("sample num_warmup=0", "num_warmup"),
        (
            "sample algorithm=hmc metric_file=metric.json",
            "positive definite",
        ),
        (
            "sample data file=metric.json output file=./metric.json",
            "both the output and the data file",
        ),
        ("sample init=-1", "init=-1"),
        ("laplace", "mode=FILE"),
        (
            "generate_quantities fitted_params=a.csv",
            "no generated quantities",
        ),
    ] {
        assert_refused(
            project.script("model", &line.split(' ').collect::<Vec<_>>()),
            phrase,
        );
    }
    assert_eq!(project.read("metric.json"), r#"{"inv_metric": [-1]}"#);
}

#[test]
fn any_length_of_warmup_gives_the_rows_that_clients_count() {
    for program in [
        NORMAL,
        "generated quantities { real y = normal_rng(0, 1); }",
    ] {
        let project = installed(program);
        for (warmup, samples, thin) in [(1_usize, 0, 1), (2, 1, 3), (31, 7, 2), (90, 6, 3)] {
            let line = format!("sample num_warmup={warmup} num_samples={samples} thin={thin}");
            let draws = usize::div_ceil(samples, thin);
            assert_eq!(project.rows(&line).len(), draws);
            assert_eq!(
                project.rows(&format!("{line} save_warmup=1")).len(),
                warmup.div_ceil(thin) + draws
            );
            assert!(
                project
                    .read("output.csv")
                    .ends_with("seconds (Total)\n# \n")
            );
        }
    }
}

#[test]
fn a_given_metric_and_start_are_used() {
    // Steps of 1 could not move in a normal this narrow without its metric.
    let project = installed(
        "parameters { vector[2] x; } model { x ~ multi_normal([0, 0], 1e-6 * [[4, 1], [1, 1]]); }",
    );
    project.write(
        "metric.json",
        r#"{"inv_metric": [[4e-6, 1e-6], [1e-6, 1e-6]]}"#,
    );
    let line = "init=0 random seed=1 sample num_warmup=0 adapt engaged=0 algorithm=hmc metric=dense_e metric_file=metric.json";
    let rows = project.rows(line);
    let products: Vec<f64> = rows.iter().map(|row| 1e6 * row[7] * row[8]).collect();
    let estimates = ergode::Estimates::of(&[products]);
    assert!(
        (estimates.mean - 1.0).abs() < 4.0 * estimates.mcse_mean && estimates.mcse_mean < 0.2,
        "{estimates:?}"
    );
    assert!(
        project
            .read("output.csv")
            .contains("# 4e-6, 1e-6\n# 1e-6, 1e-6\n")
    );
}

#[test]
fn log_prob_takes_several_unconstrained_points() {
    let project =
        installed("parameters { real<lower=0> s; simplex[3] p; } model { s ~ exponential(1); }");
    project.write("points.json", r#"{"params_r": [[0, 0, 0], [1, 0, 0]]}"#);
    let rows =
        project.rows("log_prob unconstrained_params=points.json jacobian=0 output sig_figs=3");
    assert_eq!(rows, [[-1.0, -1.0, 0.0, 0.0], [-2.72, -2.72, 0.0, 0.0]]);
    assert!(
        project
            .read("output.csv")
            .contains("\nlp__,g_s,g_p.1,g_p.2\n")
    );
}

#[test]
fn the_length_of_warmup_is_a_cap_unless_it_is_saved_or_raised() {
    let project = installed(NORMAL);
    project.compile("model", &[]);
    let iterations = |words: &[&str]| {
        let output = project.script(
            "model",
            &[
                &["random", "seed=1", "output", "refresh=1", "sample"],
                words,
            ]
            .concat(),
        );
        String::from_utf8(output.stdout)
            .unwrap()
            .matches("(Warmup)")
            .count()
    };
    assert!((50..400).contains(&iterations(&[])));
    assert_eq!(
        [&["save_warmup=1"], &["num_warmup=1001"]].map(|words| iterations(words)),
        [1000, 1001]
    );

    // Progress lines stop at the cap, so only the chain itself can show that it
    // does too.
    let settings = ergode::Settings {
        seed: 1,
        ..Default::default()
    };
    for cap in [1, 2, 7, 30, 61, 100] {
        let tuning = ergode_sample::InitialTuning {
            warmup_cap: Some(cap),
            ..Default::default()
        };
        let mut chain = ergode_sample::Chain::new(&settings, 0, 1, 1.0)
            .unwrap()
            .with_tuning(&tuning)
            .unwrap();
        loop {
            let (point, gradient) = chain.ask();
            gradient.unwrap()[0] = -point[0];
            let log_density = -0.5 * point[0] * point[0];
            if let ergode_sample::Event::Draw(_) = chain.tell(log_density).unwrap() {
                break;
            }
        }
        assert_eq!(chain.tuning().iterations, cap);
    }
}

#[test]
fn the_verdict_comes_before_the_last_progress_and_the_notes_stay_in_the_file() {
    let project = installed("parameters { real a, b; } model { 1 ~ normal(a + b, 1); }");
    project.compile("model", &[]);
    for (chains, file) in [
        ("num_chains=1", "output.csv"),
        ("num_chains=2", "output_2.csv"),
    ] {
        let output = project.script(
            "model",
            &[
                "random",
                "seed=1",
                "sample",
                chains,
                "algorithm=hmc",
                "engine=nuts",
                "max_depth=5",
            ],
        );
        let console = String::from_utf8(output.stdout).unwrap();
        let (shown, _) = console.split_once("[100%]").unwrap();
        assert!(
            shown.contains("\nErgode warning: ") && !shown.contains("--draws"),
            "{console}"
        );
        let note = shown
            .lines()
            .find(|line| line.starts_with("Note: "))
            .unwrap();
        let diagnosis =
            String::from_utf8(project.script("home/bin/diagnose", &[file]).stdout).unwrap();
        for read_back in [diagnosis, project.run(&format!("summary {file}"), 0).stdout] {
            assert!(
                read_back
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" ")
                    .contains(note),
                "{read_back}"
            );
        }
    }
}

#[test]
fn a_short_chain_alone_is_not_blamed_for_its_length() {
    let project = installed("parameters { vector[30] x; } model { x ~ std_normal(); }");
    project.compile("model", &[]);
    for (seed, draws) in (1..=12).zip([3, 20, 60, 200].into_iter().cycle()) {
        let words = [
            "random",
            &format!("seed={seed}"),
            "sample",
            &format!("num_samples={draws}"),
        ];
        let console = String::from_utf8(project.script("model", &words).stdout).unwrap();
        assert!(
            console.contains("Verdict: no problems found in this chain."),
            "{console}"
        );
    }
}

#[test]
fn a_fit_in_the_coordinates_of_a_field_saves_a_metric() {
    let project = installed(crate::fields::LOCAL_LEVEL);
    project.compile("model", &[]);
    for seed in 1..=4 {
        let line = format!("sample num_chains=4 num_samples=20 random seed={seed}");
        let output = project.script("model", &Vec::from_iter(line.split(' ')));
        assert!(output.status.success(), "{output:?}");
        let text = project.read("output_1.csv");
        assert!(text.contains("latent field"), "{text}");
        let mut lines = text.lines().skip_while(|it| !it.contains("inverse mass"));
        let variances = lines.nth(1).unwrap().trim_start_matches("# ").split(", ");
        let variances = Vec::from_iter(variances.map(|it| it.parse::<f64>().unwrap()));
        assert!(variances.len() == 201 && variances.iter().all(|&it| it > 0.0));
    }
}
