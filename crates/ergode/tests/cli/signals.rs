//! Runs that are ended from outside.

use std::process::{Child, Command, Stdio};

use crate::Project;

/// An iteration takes about a millisecond, so that a run lasts long enough to make checkpoints.
const SLOW: &str = "
    transformed data { vector[20000] t = linspaced_vector(20000, 0, 1); }
    parameters { vector[2] x; } model { x ~ std_normal(); target += 1e-5 * sum(sin(x[1] * t)); }";

impl Project {
    /// Starts ergode, and returns once it has made a file.
    fn start(&self, arguments: &str, file: &str) -> Child {
        let mut child = self.command(arguments).stderr(Stdio::null()).spawn().unwrap();
        while !self.0.join(file).exists() {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        child
    }

    /// Has the fit stop at a few more draws than it has, and makes the unbroken run of as many.
    fn shorten_plan(&self, options: &str) {
        let (summary, mut record) = (self.summary(), self.record());
        assert_eq!([&summary["complete"], &record["complete"]], [false; 2]);
        let lengths =
            summary["chains"].as_array().unwrap().iter().map(|chain| chain["draws"].as_u64().unwrap());
        let draws = lengths.max().unwrap() + 20;
        (record["settings"]["draws"], record["course"]["draws"]) = (draws.into(), draws.into());
        self.write("fit/run.json", &record.to_string());
        self.run(&format!("sample model.stan --output whole --draws {draws} {options}"), 0);
    }
}

fn stop_and_resume(signal: &str, format: &str, file: &str) {
    let (project, options) = (Project::new(SLOW), format!("--seed 1 --chains 2 --format {format}"));
    let mut child =
        project.start(&format!("sample model.stan --output fit --draws 100000000 {options}"), file);
    project.fails("resume fit", 1, &["another run is writing"]);
    project.fails("sample model.stan --output fit", 1, &["another run is writing"]);
    Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), (signal == "INT").then_some(130));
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
fn a_run_that_has_no_more_room_is_resumed() {
    for format in ["csv", "parquet"] {
        let project = Project::new(crate::NORMAL);
        let sample = format!("sample model.stan --seed 1 --draws 8000 --format {format} --output");
        project.run(&format!("{sample} whole"), 0);
        let script = format!("ulimit -f 300; exec \"$0\" {sample} fit");
        let mut command = Command::new("sh");
        let output = command
            .args(["-c", &script, env!("CARGO_BIN_EXE_ergode")])
            .current_dir(&project.0)
            .output()
            .unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && message.contains("run `ergode resume fit`"), "{message}");
        let summary = project.summary();
        assert!(
            summary["complete"] == false
                && summary["chains"].as_array().unwrap().iter().any(|it| it["draws"] != 0)
        );
        project.run("resume fit", 0);
        project.assert_whole(format);
    }
}
