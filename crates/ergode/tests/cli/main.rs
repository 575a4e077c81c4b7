//! End-to-end tests of the command line.

mod approximate;
mod auto;
#[cfg(unix)]
mod cmdstan;
mod commands;
mod control;
mod distributed;
mod edge_cases;
mod evidence;
mod examples;
mod failures;
mod fields;
mod gibbs;
mod integers;
mod language;
#[cfg(target_os = "linux")]
mod limits;
mod long_runs;
mod loo;
mod methods;
mod modes;
mod parquet;
mod report;
mod resume;
mod riemannian;
mod sgld;
#[cfg(unix)]
mod signals;
mod simulation;
mod solvers;
mod tables;
mod travel;
mod verdicts;
mod workflow;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

const NORMAL: &str = "parameters { real x; } model { x ~ std_normal(); }";

/// A folder of one test's own, which holds `model.stan` and is where commands
/// run.
struct Project(PathBuf);

struct Outcome {
    stdout: String,
    stderr: String,
}

impl Project {
    fn new(program: &str) -> Project {
        let test = std::thread::current().name().unwrap().replace("::", "-");
        let project = Project(
            Path::new(env!("CARGO_TARGET_TMPDIR"))
                .join("cli")
                .join(test),
        );
        let _ = fs::remove_dir_all(&project.0);
        fs::create_dir_all(&project.0).unwrap();
        project.write("model.stan", program);
        project
    }

    /// A standard normal `x` and these generated quantities.
    fn generating(statements: &str) -> Project {
        Project::new(&format!("{NORMAL} generated quantities {{ {statements} }}"))
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.join(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ergode"));
        command
            .args(arguments.split_whitespace())
            .current_dir(&self.0);
        command
    }

    /// Runs ergode, which must exit with `code`.
    #[track_caller]
    fn run(&self, arguments: &str, code: i32) -> Outcome {
        let output = self.command(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(
            output.status.code(),
            Some(code),
            "ergode {arguments}\n{stdout}{stderr}"
        );
        Outcome { stdout, stderr }
    }

    /// Samples into `fit`, in place of any earlier fit, with seed 1 unless
    /// `options` gives another.
    #[track_caller]
    fn sample(&self, options: &str) -> Outcome {
        let _ = fs::remove_dir_all(self.0.join("fit"));
        let seed = if options.contains("--seed") {
            ""
        } else {
            "--seed 1"
        };
        self.run(
            &format!("sample model.stan --output fit {seed} {options}"),
            0,
        )
    }

    /// Runs ergode, which must exit with `code` and an error that has each of
    /// `phrases`.
    #[track_caller]
    fn fails(&self, arguments: &str, code: i32, phrases: &[&str]) {
        let Outcome { stdout, stderr } = self.run(arguments, code);
        assert!(
            stdout.is_empty() && without_warnings(&stderr).starts_with("error: "),
            "{stdout}{stderr}"
        );
        assert!(
            phrases.iter().all(|phrase| stderr.contains(phrase)),
            "{stderr}"
        );
    }

    /// The bytes of each chain's file in a folder.
    fn files(&self, folder: &str, extension: &str) -> Vec<Vec<u8>> {
        let read =
            |number| fs::read(self.0.join(format!("{folder}/chain_{number}.{extension}"))).ok();
        let files: Vec<_> = (1..).map_while(read).collect();
        assert!(!files.is_empty());
        files
    }

    /// Asserts that `fit` is what the unbroken run in `whole` is.
    #[track_caller]
    fn assert_whole(&self, extension: &str) {
        assert!(
            self.files("fit", extension) == self.files("whole", extension),
            "the draws differ"
        );
        let record = self.record();
        let whole = serde_json::from_str::<Value>(&self.read("whole/run.json")).unwrap();
        for key in [
            "complete",
            "chains",
            "notes",
            "gradient_evaluations",
            "course",
        ] {
            assert_eq!(record[key], whole[key]);
        }
    }

    fn summary(&self) -> Value {
        serde_json::from_str(&self.run("summary fit --json", 0).stdout).unwrap()
    }

    fn record(&self) -> Value {
        serde_json::from_str(&self.read("fit/run.json")).unwrap()
    }

    /// The header and the rows of a chain, counted from 1.
    fn chain(&self, number: usize) -> (Vec<String>, Vec<Vec<f64>>) {
        let text = self.read(&format!("fit/chain_{number}.csv"));
        let mut lines = text
            .lines()
            .filter(|line| !line.starts_with('#'))
            .map(|line| line.split(','));
        let header = lines.next().unwrap().map(String::from).collect();
        (
            header,
            lines
                .map(|fields| fields.map(|field| field.parse().unwrap()).collect())
                .collect(),
        )
    }

    fn column(&self, chain: usize, name: &str) -> Vec<f64> {
        let (header, rows) = self.chain(chain);
        let index = header.iter().position(|column| column == name).unwrap();
        rows.iter().map(|row| row[index]).collect()
    }
}

/// What follows any warnings on the program.
fn without_warnings(mut stderr: &str) -> &str {
    while stderr.starts_with("warning: ") || stderr.starts_with("note: the parameter") {
        stderr = stderr.split_once("\n\n").map_or("", |(_, rest)| rest);
    }
    stderr
}

fn variable<'a>(summary: &'a Value, name: &str) -> &'a Value {
    summary["variables"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["name"] == name)
        .unwrap()
}

/// Asserts that the mean of a variable is within four Monte Carlo standard
/// errors of `exact`. The error counts only up to that of 400 effective draws,
/// so that mixing worse is no way to pass.
#[track_caller]
fn assert_mean(summary: &Value, name: &str, exact: f64) {
    let row = variable(summary, name);
    let [mean, sd, error] = ["mean", "sd", "mcse_mean"].map(|key| row[key].as_f64().unwrap());
    assert!((mean - exact).abs() < 4.0 * error.min(sd / 20.0), "{row}");
}
