//! Fits that are finished or extended by a later run.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use ergode::{
    Data, Density, Folder, Format, Method, Model, Resume, Sampler, Settings, Source, Target,
    TargetError,
};
use ergode_sample::{AnyTarget, Error, Event, Origin, Plan, Report, State, Walk};
use serde_json::json;

use crate::fields::LOCAL_LEVEL;
use crate::{NORMAL, Project, assert_mean};

const REGRESSION: &str = "
    transformed data { vector[40] x = linspaced_vector(40, -1, 1); vector[40] y = sin(3 * x); }
    parameters { real a; real b; real<lower=0.1> s; }
    model { [a, b, s] ~ std_normal(); for (n in 1:40) y[n] ~ logistic(a + b * x[n], s); }
    generated quantities { real r = normal_rng(a, s); if (r > 1) reject(\"large\"); }";
const MIXED: &str = "
    parameters { int<lower=0, upper=1> z; real x; }
    model { z ~ bernoulli(0.3); x ~ student_t(5, z, 1); }";
const RECOMPILING: &str = "
    parameters { real x; }
    model { int n = 1; while (n < 3 * abs(x)) n += 1; rep_vector(x, n) ~ normal(0, sqrt(n)); }";

/// A source whose new chains fail once they have made so many steps between
/// them.
struct Mortal<'a>(&'a Model, AtomicU64);

struct Doomed<'a>(Box<dyn Walk + 'a>, &'a AtomicU64);

impl Source for Mortal<'_> {
    fn plan(&self, settings: &Settings) -> Result<Plan, Error> {
        self.0.plan(settings)
    }

    fn walk<'a>(
        &'a self,
        settings: &Settings,
        index: usize,
        origin: Origin,
        stop: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        let is_new = matches!(origin, Origin::New(_));
        let walk = self.0.walk(settings, index, origin, stop)?;
        Ok(if is_new {
            Box::new(Doomed(walk, &self.1))
        } else {
            walk
        })
    }

    fn target(&self, index: usize) -> Option<&dyn AnyTarget> {
        self.0.target(index)
    }

    fn host(&self, stop: &Arc<AtomicBool>, work: &(dyn Fn() + Sync)) {
        Source::host(self.0, stop, work);
    }
}

impl Walk for Doomed<'_> {
    fn advance(&mut self) -> Result<Event, Error> {
        // Only a failure to write leaves a fit that has no draws.
        let failure = || Error::Fatal(Folder::open(Path::new("")).unwrap_err().into());
        self.1
            .try_update(Relaxed, Relaxed, |left| left.checked_sub(1))
            .map_err(|_| failure())?;
        self.0.advance()
    }

    fn write_draw(
        &mut self,
        key: u64,
        row: &mut [f64],
    ) -> Result<Option<TargetError>, TargetError> {
        self.0.write_draw(key, row)
    }

    fn report(&mut self, report: &mut Report) {
        self.0.report(report);
    }

    fn state(&mut self) -> Option<&mut State> {
        self.0.state()
    }

    fn has_learnt(&self) -> bool {
        self.0.has_learnt()
    }
}

/// Breaks a run off at these shares of its steps, and returns how many steps of
/// new chains each then needed.
fn break_and_resume(program: &str, settings: Settings, format: Format, shares: &[f64]) -> Vec<u64> {
    let project = Project::new(program);
    let model = Model::from_source(program, Data::default(), 1).unwrap();
    let folder = |name| {
        Folder::create(&project.0.join(name))
            .unwrap()
            .with_format(format)
    };
    let sampler = || Sampler::new(settings.clone());
    let immortal = || Mortal(&model, u64::MAX.into());
    let whole = immortal();
    sampler().to_folder(&whole, folder("whole")).unwrap();
    let attempt = |share: &f64| {
        let _ = fs::remove_dir_all(project.0.join("fit"));
        let mortal = Mortal(
            &model,
            ((share * !whole.1.load(Relaxed) as f64) as u64).into(),
        );
        sampler()
            .checkpoint_every(Duration::ZERO)
            .to_folder(&mortal, folder("fit"))
            .unwrap_err();
        assert!(
            !ergode::Summary::from_files(&[project.0.join("fit")], None)
                .unwrap()
                .complete
        );
        let rest = immortal();
        ergode::resume(&rest, project.0.join("fit")).unwrap();
        project.assert_whole(format.name());
        !rest.1.load(Relaxed)
    };
    shares.iter().map(attempt).collect()
}

fn brief() -> Settings {
    Settings {
        seed: 1,
        chains: 1,
        draws: 30,
        warmup: Some(40),
        threads: Some(1),
        ..Settings::default()
    }
}

#[test]
fn every_method_goes_on_exactly_from_its_checkpoints() {
    for &(name, method) in Method::NAMES {
        let replayed = break_and_resume(
            REGRESSION,
            Settings { method, ..brief() },
            Format::Csv,
            &[0.3, 0.9],
        );
        assert_eq!(replayed, [0, 0], "{name}");
    }
    for method in [Method::Auto, Method::Gibbs] {
        assert_eq!(
            break_and_resume(
                MIXED,
                Settings { method, ..brief() },
                Format::Csv,
                &[0.1, 0.4, 0.9]
            ),
            [0; 3]
        );
    }
}

#[test]
fn chains_in_a_latent_field_go_on_exactly() {
    let settings = Settings {
        chains: 2,
        warmup: None,
        ..brief()
    };
    break_and_resume(LOCAL_LEVEL, settings, Format::Csv, &[0.6, 0.98]);
}

#[test]
fn chains_that_meet_go_on_exactly() {
    let settings = Settings {
        chains: 3,
        warmup: None,
        thin: 3,
        ..brief()
    };
    let replayed = break_and_resume(
        REGRESSION,
        settings.clone(),
        Format::Parquet,
        &[0.01, 0.2, 0.45, 0.7, 0.98],
    );
    assert_eq!(replayed[1..], [0; 4]);
    break_and_resume(
        NORMAL,
        Settings {
            chains: 9,
            threads: Some(2),
            ..settings
        },
        Format::Csv,
        &[0.6],
    );
}

#[test]
fn a_run_to_an_effective_size_stops_where_it_would_have() {
    for format in [Format::Csv, Format::Parquet] {
        let settings = Settings {
            until_ess: Some(150),
            chains: 2,
            ..brief()
        };
        break_and_resume(REGRESSION, settings, format, &[0.3, 0.9]);
    }
}

#[test]
fn a_program_that_recompiles_is_replayed() {
    assert!(
        Model::from_source(RECOMPILING, Data::default(), 1)
            .unwrap()
            .recompiles()
    );
    break_and_resume(RECOMPILING, brief(), Format::Csv, &[0.5, 0.9]);
}

#[test]
fn a_fit_is_extended_from_anywhere_with_its_options() {
    let project = Project::new(REGRESSION);
    project.write("init.json", r#"{"a": 2}"#);
    project.run("sample model.stan --output earlier --draws 50", 0);
    for (options, format) in [
        ("--init init.json --thin 2", "csv"),
        ("--init earlier --keep b,r", "parquet"),
    ] {
        let _ = fs::remove_dir_all(project.0.join("whole"));
        project.run(
            &format!(
                "sample model.stan --output whole --seed 1 --draws 120 --format {format} {options}"
            ),
            0,
        );
        project.sample(&format!("--draws 50 --format {format} {options}"));
        let mut command = project.command("resume . --draws 120");
        assert!(
            command
                .current_dir(project.0.join("fit"))
                .output()
                .unwrap()
                .status
                .success()
        );
        project.assert_whole(format);
        // There is now nothing to do.
        let record = project.record();
        assert!(
            project
                .run("resume fit", 0)
                .stdout
                .contains("4 chains of 120 draws")
                && record == project.record()
        );
        project.fails("resume fit --draws 119", 2, &["120 draws"]);
    }
}

#[test]
fn damaged_files_only_cost_time() {
    let project = Project::new(NORMAL);
    let model = Model::from_source(NORMAL, Data::default(), 1).unwrap();
    let settings = Settings {
        chains: 4,
        ..brief()
    };
    for name in ["whole", "fit"] {
        let sampler = Sampler::new(settings.clone()).checkpoint_every(Duration::ZERO);
        sampler
            .to_folder(&model, Folder::create(&project.0.join(name)).unwrap())
            .unwrap();
    }
    let (folder, record) = Folder::open(&project.0.join("fit")).unwrap();
    folder
        .write_record(&ergode::Record {
            complete: false,
            ..record
        })
        .unwrap();
    // A last digit that is lost, a file that is, and a checkpoint that is cut
    // short or is another version's.
    let text = project.read("fit/chain_1.csv");
    let (rows, _) = text.split_once("\n# ergode_note").unwrap();
    project.write("fit/chain_1.csv", &rows[..rows.len() - 1]);
    fs::remove_file(project.0.join("fit/chain_2.csv")).unwrap();
    project.write("fit/chain_3.checkpoint", "torn");
    folder
        .write_checkpoint(3, 1, &[&folder.checkpoints(3)[0][..], &[0]].concat())
        .unwrap();
    drop(folder);
    assert_eq!(project.summary()["chains"][0]["draws"], 29);
    project.run("resume fit --model model.stan", 0);
    project.assert_whole("csv");
}

#[test]
fn what_has_changed_is_named() {
    let program =
        "data {\n#include y.stan\n int n; } parameters { real x; } model { y ~ normal(x, n); }";
    let project = Project::new(program);
    let files = [
        ("model.stan", program),
        ("y.stan", "vector[2] y;"),
        ("d.json", r#"{"y": [1, 2], "n": 1}"#),
        ("i.json", r#"{"x": 1}"#),
    ];
    files
        .iter()
        .for_each(|(name, text)| project.write(name, text));
    project.sample("--data d.json --init i.json --draws 20");
    let before = (project.record(), project.files("fit", "csv"));
    let changes = [
        ("x, n", "x, 2", "the program"),
        ("vector", "row_vector", "`y.stan`"),
        ("2", "3", "in the data `y`\n"),
        ("1", "2", "starting values"),
    ];
    for ((name, text), (old, new, phrase)) in files.into_iter().zip(changes) {
        project.write(name, &text.replace(old, new));
        let command = "resume fit --draws 30 --model model.stan";
        project.fails(command, 1, &["can't resume fit", phrase]);
        project.write(name, text);
    }
    fs::remove_file(project.0.join("d.json")).unwrap();
    project.fails("resume fit --draws 30", 1, &["d.json", "--data"]);
    assert!(before == (project.record(), project.files("fit", "csv")));
    project.write("d.R", "n <- 1\r\nunused <- 5\r\ny <- c(1.0, 2.0)");
    project.run("resume fit --draws 30 --data d.R", 0);

    project.run("optimize model.stan --data d.R --output mode", 0);
    project.fails("resume mode", 1, &["only a fit that `sample` made"]);
    project.fails("resume nowhere", 1, &["no run.json"]);
}

#[test]
fn included_files_are_found_where_they_were() {
    let project = Project::new("#include /pre/a.stan\nmodel { x ~ std_normal(); }");
    fs::create_dir_all(project.0.join("library/pre")).unwrap();
    project.write("library/pre/a.stan", "parameters { real x; }");
    project.fails("check model.stan", 1, &["a.stan"]);
    project.run(
        "check model.stan --include-paths absent --include-paths library",
        0,
    );
    project.sample("--include-paths absent,library --draws 20");
    let mut elsewhere = project.command("resume . --draws 30");
    assert!(
        elsewhere
            .current_dir(project.0.join("fit"))
            .output()
            .unwrap()
            .status
            .success()
    );
    fs::rename(project.0.join("library"), project.0.join("moved")).unwrap();
    assert!(
        project
            .run("resume fit --draws 40 --include-paths moved", 0)
            .stdout
            .contains("of 40 draws")
    );
}

#[test]
fn a_target_without_hashes_must_repeat_its_last_draw() {
    struct Normal(f64);
    impl Target for Normal {
        fn dimension(&self) -> usize {
            1
        }

        fn density(&self) -> impl Density {
            ergode::NoGradient(|x: &[f64]| -0.5 * (x[0] - self.0).powi(2))
        }
    }
    let path = Project::new("").0.join("fit");
    let sampler = Sampler::new(brief()).checkpoint_every(Duration::ZERO);
    sampler
        .to_folder(&Normal(0.0), Folder::create(&path).unwrap())
        .unwrap();
    let extend = |mean| Resume::open(&path)?.draws(40)?.run(&Normal(mean));
    assert!(
        extend(0.1)
            .unwrap_err()
            .to_string()
            .contains("doesn't make its last draw again")
    );
    let whole = ergode::sample(
        &Normal(0.0),
        &Settings {
            draws: 40,
            ..brief()
        },
    )
    .unwrap();
    assert_eq!(
        extend(0.0).unwrap().into_memory().unwrap().draws,
        whole.draws
    );
}

#[test]
fn another_version_adds_new_draws_and_says_so() {
    let project = Project::new(NORMAL);
    project.sample("--draws 300");
    let old = project.column(2, "x");
    let mut record = project.record();
    record["course"]["engine"] = json!("0.0.1");
    record["complete"] = json!(false);
    project.write("fit/run.json", &record.to_string());
    fs::remove_file(project.0.join("fit/chain_4.csv")).unwrap();
    // Chains that have all their draws must still meet the one that has none.
    assert!(
        project
            .run("resume fit", 0)
            .stdout
            .contains("4 chains of 300 draws")
    );
    for draws in [600, 900] {
        assert!(
            project
                .run(&format!("resume fit --draws {draws}"), 0)
                .stdout
                .contains("resumed by another version")
        );
    }
    let new = project.column(2, "x");
    assert!(
        new.len() == 900 && new[..300] == old && new[300..].iter().all(|draw| !old.contains(draw))
    );
    assert_mean(&project.summary(), "x", 0.0);
}

/// They are never made again: each later version must open them as they are.
#[test]
fn fits_of_every_format_version_are_read_and_resumed() {
    let fits = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fits");
    let project = Project::new(&fs::read_to_string(fits.join("model.stan")).unwrap());
    project.write(
        "data.json",
        &fs::read_to_string(fits.join("data.json")).unwrap(),
    );
    for (version, (format, _)) in (1..=ergode_draws::FORMAT_VERSION)
        .flat_map(|it| Format::NAMES.iter().map(move |name| (it, name)))
    {
        let name = format!("{version}-{format}");
        let path = project.0.join("fit");
        let _ = fs::remove_dir_all(&path);
        fs::create_dir(&path).unwrap();
        for file in fs::read_dir(fits.join(&name)).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), path.join(file.file_name())).unwrap();
        }
        let read = || ergode::load(&[&path], None).unwrap().column("mu").unwrap();
        let old = read();
        assert_eq!(
            (old[0].len(), old[1].len(), old[1][0]),
            (10, 4, 1.4191373348507423),
            "{name}"
        );
        assert_eq!(project.summary()["complete"], false);
        project.run("resume fit", 0);
        assert!(
            read()
                .iter()
                .zip(&old)
                .all(|(new, old)| new.len() == 10 && new.starts_with(old))
        );
        assert_eq!(path.join("chain_2_config.json").exists(), *format == "csv");
    }
}

#[test]
fn a_finished_fit_that_lost_draws_says_so_and_is_restored() {
    let project = Project::new(NORMAL);
    let options = "--draws 20 --until-ess 400";
    project.run(
        &format!("sample model.stan --output whole --seed 1 {options}"),
        0,
    );
    // In each case what is left has the draws that were first planned.
    for share in [0.0, 0.6] {
        project.sample(options);
        let text = project.read("fit/chain_2.csv");
        project.write(
            "fit/chain_2.csv",
            &text[..(share * text.len() as f64) as usize],
        );
        assert_eq!(project.record()["complete"], true);
        let loaded = ergode::load(&[project.0.join("fit")], None)
            .unwrap()
            .summary(None);
        for summary in [project.summary(), json!(loaded)] {
            assert_eq!(summary["verdict"]["problems"][0]["kind"], "incomplete");
            assert!(
                summary["verdict"]["notes"]
                    .to_string()
                    .contains("power cut")
            );
        }
        project.run("resume fit", 0);
        project.assert_whole("csv");
    }
}
