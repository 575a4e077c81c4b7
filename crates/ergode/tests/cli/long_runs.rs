//! Runs that are long, wide or cut short.

use ergode::{Data, Estimates, Model, Sampler, Settings};

use crate::Project;

#[test]
fn four_million_draws_have_the_right_variance() {
    let program = "parameters { vector[8] z; } model { z ~ normal(0, 2); }
        generated quantities { real square_z = dot_self(z) / 8; }";
    let model = Model::from_source(program, Data::default(), 1).unwrap();
    let settings = Settings {
        seed: 1,
        draws: 1_000_000,
        ..Settings::default()
    };
    let fit = Sampler::new(settings)
        .keep(["square_z"])
        .to_memory(&model)
        .unwrap();
    let estimates = Estimates::of(&fit.draws.column("square_z").unwrap());
    assert!(
        (estimates.mean - 4.0).abs() < 4.0 * estimates.mcse_mean,
        "{estimates:?}"
    );
}

#[test]
fn wide_variables_can_be_left_out() {
    let project =
        Project::generating("vector[200000] w = rep_vector(x, 200000); real last = w[200000];");
    project.sample("--keep last,x --draws 100");
    assert_eq!(project.chain(1).0[7..], ["x", "last"]);
    assert_eq!(project.column(1, "x"), project.column(1, "last"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_wide_fit_is_written_and_summarised_in_bounded_memory() {
    ["csv", "parquet"].into_iter().for_each(sample_widely);
}

#[cfg(target_os = "linux")]
fn sample_widely(format: &str) {
    let project = Project::generating("vector[200000] w = rep_vector(floor(x), 200000);");
    let mut command = project.command(&format!(
        "sample model.stan --output fit --seed 1 --draws 75 --threads 2 --format {format}"
    ));
    let mut child = command
        .stdout(std::fs::File::create(project.0.join("printed")).unwrap())
        .spawn()
        .unwrap();
    let status = format!("/proc/{}/status", child.id());
    let peak = || {
        let status = std::fs::read_to_string(&status).ok()?;
        status
            .split_once("VmHWM:")?
            .1
            .split_whitespace()
            .next()?
            .parse::<u64>()
            .ok()
    };
    let mut kilobytes = None;
    while child.try_wait().unwrap().is_none() {
        kilobytes = kilobytes.max(peak());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    // As doubles the draws take 480 MB.
    assert!(kilobytes.unwrap() < 240_000, "{kilobytes:?}");
    let printed = project.read("printed");
    assert!(
        printed.contains("more w") && printed.lines().count() < 45,
        "{printed}"
    );
    std::fs::remove_dir_all(&project.0).unwrap();
}

#[cfg(unix)]
#[test]
fn an_interrupted_run_keeps_whole_rows_and_says_so() {
    let project = Project::new(crate::NORMAL);
    let mut command =
        project.command("sample model.stan --output fit --threads 2 --draws 100000000");
    let mut child = command.stderr(std::process::Stdio::null()).spawn().unwrap();
    let size = |chain| {
        project
            .0
            .join(format!("fit/chain_{chain}.csv"))
            .metadata()
            .map_or(0, |file| file.len())
    };
    while size(1).min(size(2)) < 10_000 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -INT {}", child.id())])
        .status()
        .unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));

    let record = project.record();
    let summary = project.summary();
    assert_eq!([&record["complete"], &summary["complete"]], [false; 2]);
    for chain in 0..4 {
        let (header, rows) = project.chain(chain + 1);
        assert!(
            rows.iter().all(|row| row.len() == header.len()) && rows.is_empty() == (chain >= 2)
        );
        assert_eq!(
            [
                &record["chains"][chain]["draws"],
                &summary["chains"][chain]["draws"]
            ],
            [rows.len(); 2]
        );
    }
    std::fs::remove_file(project.0.join("fit/chain_1.csv")).unwrap();
    assert!(
        project
            .run("summary fit", 0)
            .stdout
            .contains("The fit is incomplete")
    );
    std::fs::remove_dir_all(&project.0).unwrap();
}
