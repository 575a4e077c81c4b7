//! Runs that are ended from outside.

use std::fs;
use std::process::{Child, Command, Output, Stdio};

use crate::Project;

/// An iteration takes about a millisecond, so that a run lasts long enough to
/// make checkpoints.
const SLOW: &str = "
    transformed data { vector[20000] t = linspaced_vector(20000, 0, 1); }
    parameters { vector[2] x; } model { x ~ std_normal(); target += 1e-5 * sum(sin(x[1] * t)); }";

impl Project {
    /// Starts ergode, and returns once it has made a file.
    fn start(&self, arguments: &str, file: &str) -> Child {
        self.start_until(self.command(arguments), || self.0.join(file).exists())
    }

    fn start_until(&self, mut command: Command, has_begun: impl Fn() -> bool) -> Child {
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        while !has_begun() {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        child
    }

    /// A shell, in which `$0` is ergode.
    fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command
            .args(["-c", script, env!("CARGO_BIN_EXE_ergode")])
            .current_dir(&self.0);
        command
    }

    /// Has the fit stop at a few more draws than it has, and makes the unbroken
    /// run of as many.
    fn shorten_plan(&self, options: &str) {
        let summary = self.summary();
        let mut record = self.record();
        assert_eq!([&summary["complete"], &record["complete"]], [false; 2]);
        let lengths = summary["chains"]
            .as_array()
            .unwrap()
            .iter()
            .map(|chain| chain["draws"].as_u64().unwrap());
        let draws = lengths.max().unwrap() + 20;
        record["settings"]["draws"] = draws.into();
        record["course"]["draws"] = draws.into();
        self.write("fit/run.json", &record.to_string());
        self.run(
            &format!("sample model.stan --output whole --draws {draws} {options}"),
            0,
        );
    }
}

fn send(signal: &str, child: &Child) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -{signal} {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
}

fn stop_and_resume(signal: &str, format: &str, file: &str) {
    let project = Project::new(SLOW);
    let options = format!("--seed 1 --chains 2 --format {format}");
    let child = project.start(
        &format!("sample model.stan --output fit --draws 100000000 {options}"),
        file,
    );
    project.fails("resume fit", 1, &["another run is writing"]);
    project.fails(
        "sample model.stan --output fit",
        1,
        &["another run is writing"],
    );
    send(signal, &child);
    let Output { status, stderr, .. } = child.wait_with_output().unwrap();
    assert_eq!(status.code(), (signal != "KILL").then_some(130));
    assert_eq!(stderr.starts_with(b"Interrupted."), signal != "KILL");
    project.shorten_plan(&options);
    project.run("resume fit", 0);
    project.assert_whole(format);
}

#[test]
fn a_killed_run_is_resumed() {
    stop_and_resume("KILL", "csv", "fit/chain_1.checkpoint");
}

#[test]
fn a_run_killed_with_a_journal_is_resumed() {
    stop_and_resume("KILL", "parquet", "fit/chain_1.rows");
}

#[test]
fn a_run_interrupted_in_warm_up_is_resumed() {
    stop_and_resume("INT", "parquet", "fit/chain_2.parquet");
}

#[test]
fn a_scheduler_stops_a_run_as_ctrl_c_does() {
    stop_and_resume("TERM", "parquet", "fit/chain_1.rows");
}

#[test]
fn a_hangup_stops_a_run_unless_it_is_ignored() {
    let project = Project::new(SLOW);
    // The tests may themselves be run under `nohup`.
    let is_heeded = !project.shell("kill -HUP $$").status().unwrap().success();
    for (name, prefix) in [("heeded", ""), ("ignored", "trap '' HUP;")] {
        let script = format!(
            "{prefix} exec \"$0\" sample model.stan --chains 1 --draws 4000 --output {name}"
        );
        let child = project.start_until(project.shell(&script), || {
            project.0.join(name).join("chain_1.csv").exists()
        });
        send("HUP", &child);
        let code = if is_heeded && prefix.is_empty() {
            130
        } else {
            0
        };
        assert_eq!(
            child.wait_with_output().unwrap().status.code(),
            Some(code),
            "{name}"
        );
    }
}

#[test]
fn the_stand_in_keeps_its_rows_and_leaves_an_endless_loop() {
    let endless = "parameters { real x; } model { x ~ std_normal(); }
        generated quantities { if (x > 2.5) { print(\"far\"); while (1) { } } }";
    let project = Project::new(endless);
    project.run("cmdstan home", 0);
    project.compile("model", &[]);
    let command = project.shell("exec ./model random seed=1 sample num_samples=100000 > console");
    let has_stuck =
        || fs::read_to_string(project.0.join("console")).is_ok_and(|text| text.contains("\nfar\n"));
    let child = project.start_until(command, has_stuck);
    send("TERM", &child);
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(130));
    let summary = project.run("summary output.csv", 0).stdout;
    assert!(
        project.read("console").contains("Interrupted.") && summary.contains("incomplete"),
        "{summary}"
    );
    assert!(
        project
            .read("output.csv")
            .lines()
            .filter(|line| !line.starts_with('#'))
            .count()
            > 1
    );
}

#[test]
fn a_report_that_has_no_room_leaves_the_earlier_one() {
    let project = Project::new(crate::NORMAL);
    project.sample("");
    project.write("fit/report.html", "earlier");
    let files = || fs::read_dir(project.0.join("fit")).unwrap().count();
    let before = files();
    for name in ["report", "new"] {
        let output = project
            .shell(&format!(
                "ulimit -f 8; exec \"$0\" report fit --output fit/{name}.html"
            ))
            .output()
            .unwrap();
        assert!(
            output.status.code() == Some(1) && output.stderr.starts_with(b"error: can't write"),
            "{output:?}"
        );
    }
    assert_eq!(
        (&project.read("fit/report.html")[..], files()),
        ("earlier", before)
    );
}

#[test]
fn draws_come_through_a_pipe_and_a_report_goes_to_one() {
    let project = Project::new(crate::NORMAL);
    project.sample("");
    let piped = |arguments: &str| {
        let output = project
            .shell(&format!("cat fit/chain_1.csv | \"$0\" {arguments}"))
            .output()
            .unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(
        piped("summary /dev/stdin"),
        project.run("summary fit/chain_1.csv", 0).stdout
    );
    assert!(piped("report /dev/stdin --output /dev/stdout").contains("1 chain of 1000 draws"));
}

#[test]
fn a_run_that_has_no_more_room_is_resumed() {
    for format in ["csv", "parquet"] {
        let project = Project::new(crate::NORMAL);
        let sample = format!("sample model.stan --seed 1 --draws 8000 --format {format} --output");
        project.run(&format!("{sample} whole"), 0);
        let output = project
            .shell(&format!("ulimit -f 300; exec \"$0\" {sample} fit"))
            .output()
            .unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(1) && message.contains("run `ergode resume fit`"),
            "{message}"
        );
        let summary = project.summary();
        assert!(
            summary["complete"] == false
                && summary["chains"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .any(|it| it["draws"] != 0)
        );
        project.run("resume fit", 0);
        project.assert_whole(format);
    }
}
