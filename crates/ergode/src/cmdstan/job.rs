//! One run of a model executable: what its methods share.

use std::path::Path;
use std::time::SystemTime;
use std::{env, fs};

use ergode_draws::element_names;
use serde_json::{Value, json};

use super::arguments::{Node, Request, parse};
use super::executable::Executable;
use super::files::Ids;
use super::table::{Digits, Table};
use super::{Outcome, VERSION, approximate, density, generate, sample, say, stanc};
use crate::command_line::on_sampling_stack;
use crate::{Data, Model, Settings, Terms, Variable};

pub(super) struct Job {
    pub arguments: Node,
    pub model: Model,
    pub ids: Ids,
    /// What heads each CSV file.
    preamble: String,
}

/// The first word is the executable's path.
pub(super) fn run(words: &[String]) -> Outcome {
    let (path, words) = words.split_first().ok_or("no executable was named")?;
    let executable = Executable::read(path)?;
    let arguments = match parse(words)? {
        Request::Run(arguments) => arguments,
        request => {
            say(&if let Request::Help(text) = request { text } else { info(&executable) });
            return Ok(());
        }
    };
    ergode_compile::print_to_stdout();
    on_sampling_stack(|| {
        let job = Job::new(arguments, &executable)?;
        match job.arguments.text("method") {
            "sample" => sample::run(&job),
            "log_prob" => density::log_prob(&job),
            "diagnose" => density::check_gradient(&job),
            "optimize" => approximate::optimize(&job),
            "laplace" => approximate::laplace(&job),
            "pathfinder" => approximate::pathfinder(&job),
            "variational" => approximate::variational(&job),
            "generate_quantities" => generate::run(&job),
            method => unreachable!("the grammar has no {method}"),
        }
    })
}

fn versions() -> String {
    let [major, minor, patch] = VERSION;
    format!("stan_version_major = {major}\nstan_version_minor = {minor}\nstan_version_patch = {patch}")
}

fn info(executable: &Executable) -> String {
    let off = ["MPI", "OPENCL", "NO_RANGE_CHECKS"].map(|feature| format!("STAN_{feature}=false")).join("\n");
    format!("{}\nSTAN_THREADS={}\n{off}", versions(), executable.threads)
}

impl Job {
    fn new(mut arguments: Node, executable: &Executable) -> Outcome<Job> {
        if !arguments.is_given("seed") {
            arguments.replace("random.seed", &Settings::default().seed.to_string())?;
        }
        if let (false, Ok(threads)) = (arguments.is_given("num_threads"), env::var("STAN_NUM_THREADS")) {
            arguments.replace("num_threads", &threads)?;
        }
        // cmdstanr shows what follows the echo and a blank line.
        let echo = arguments.lines().join("\n");
        say(&format!("{echo}\n"));

        let data = match arguments.text("data.file") {
            "" => Data::default(),
            path => Data::from_file(Path::new(path))?,
        };
        let program = ergode_lang::check_source(&executable.file, &executable.code, &[])?;
        // The columns of these two methods have the constants in CmdStan.
        let constants = matches!(arguments.text("method"), "pathfinder" | "variational");
        let terms =
            Terms { jacobian: arguments.find("jacobian").is_none() || arguments.flag("jacobian"), constants };
        let model = Model::new(terms.of(program)?, data, arguments.count("seed"))?;

        let count = ["num_chains", "num_paths"].into_iter().find(|name| arguments.find(name).is_some());
        let ids = Ids {
            first: arguments.count("id"),
            count: count.map_or(1, |name| arguments.count(name) as usize),
        };
        Settings { chains: ids.count, ..Settings::default() }.validate(0)?;
        let (name, now, stanc, flags) = (&executable.name, now(), stanc::version(), &executable.flags);
        let preamble = format!(
            "{}\nmodel = {name}\nstart_datetime = {now}\n{echo}\nstanc_version = {stanc}\nstancflags = {flags}",
            versions()
        );
        let job = Job { arguments, model, ids, preamble };
        if job.arguments.text("method") != "laplace" {
            job.refuse(&["diagnostic_file"], "it writes one only for laplace")?;
        }
        if job.arguments.flag("save_cmdstan_config") {
            let mut config = job.arguments.json();
            let keys = ["stan_major_version", "stan_minor_version", "stan_patch_version"];
            let others = [
                ("model_name", name),
                ("start_datetime", &now),
                ("stanc_version", &stanc),
                ("stancflags", flags),
            ];
            let others = others.map(|(key, value)| (key, value.as_str()));
            keys.into_iter().zip(VERSION).chain(others).for_each(|(key, value)| config[key] = json!(value));
            config["mpi_enabled"] = json!(false);
            let given = job.arguments.text("output.file");
            let first = given.split(',').next().filter(|_| ids.count > 1).unwrap_or(given);
            write_json(&Ids { count: 1, ..ids }.names(first, "_config", ".json")?[0], &config)?;
        }
        Ok(job)
    }

    /// Fails if one of these arguments has a value other than its default.
    pub fn refuse(&self, paths: &[&str], reason: &str) -> Outcome {
        let Some(path) = paths.iter().find(|path| self.arguments.is_given(path)) else { return Ok(()) };
        let (name, value) = (path.replace('.', " "), self.arguments.text(path));
        // brms hides standard error, and its users would see only that a chain failed.
        say(&format!("Stopping, because of {name}={value}: {reason}."));
        Err(format!("ergode doesn't support {name}={value}: {reason}. Leave it at its default.").into())
    }

    /// A path that the method can't do without.
    pub fn required(&self, name: &str) -> Outcome<&str> {
        let path = Some(self.arguments.text(name)).filter(|path| !path.is_empty());
        Ok(path.ok_or_else(|| format!("{} needs {name}=FILE", self.arguments.text("method")))?)
    }

    /// Processes that differ only in `id` must differ in their draws, but share their transformed data.
    pub fn seed(&self) -> u64 {
        self.arguments.count("seed") + (self.ids.first.wrapping_sub(1) << 32)
    }

    pub fn threads(&self) -> Option<usize> {
        Some(self.arguments.count("num_threads") as usize).filter(|&threads| threads > 0)
    }

    /// The model for each chain, with its starting values.
    pub fn starts(&self) -> Outcome<Vec<Model>> {
        let init = self.arguments.text("init");
        match init.parse::<f64>() {
            Ok(radius) if (0.0..f64::INFINITY).contains(&radius) => {
                Ok(vec![self.model.clone().starting_within(radius); self.ids.count])
            }
            Ok(_) => Err(format!("init={init} must be a file, or a finite radius from 0 up").into()),
            Err(_) => {
                let start =
                    |path: &String| Ok(self.model.clone().starting_from(Data::from_file(Path::new(path))?));
                self.ids.inputs(init)?.iter().map(start).collect()
            }
        }
    }

    /// The name of each chain's output, or of a file beside it.
    pub fn outputs(&self, tag: &str, ending: &str) -> Outcome<Vec<String>> {
        Ok(self.ids.names(self.arguments.text("output.file"), tag, ending)?)
    }

    /// The output of a method that has only one, so far with no header.
    pub fn output(&self) -> Outcome<Table> {
        self.table(&Ids { count: 1, ..self.ids }.names(self.arguments.text("output.file"), "", ".csv")?[0])
    }

    pub fn table(&self, path: &str) -> Outcome<Table> {
        let existing = fs::canonicalize(path).ok();
        let is_read = |name: &&str| {
            let node = self.arguments.find(name).filter(|_| existing.is_some());
            let inputs = node.and_then(|node| self.ids.inputs(&node.value).ok()).unwrap_or_default();
            inputs.iter().any(|input| fs::canonicalize(input).ok() == existing)
        };
        let inputs = [
            "data.file",
            "init",
            "metric_file",
            "fitted_params",
            "mode",
            "constrained_params",
            "unconstrained_params",
        ];
        if let Some(name) = inputs.into_iter().find(is_read) {
            return Err(format!(
                "{path} is both the output and the {}; name another output",
                name.replace('.', " ")
            )
            .into());
        }
        // As in C++, -1 leaves the stream's six digits, and 0 gives one.
        let digits = self.arguments.real("sig_figs") as i32;
        let mut table = Table::create(path, Digits(if digits < 0 { 6 } else { digits.max(1) }))?;
        table.comment(&self.preamble);
        Ok(table)
    }
}

/// A header: the method's own columns, and then the elements of `variables`.
pub(super) fn columns(own: &[&str], variables: &[Variable]) -> Vec<String> {
    let elements = variables.iter().flat_map(|variable| element_names(&variable.name, &variable.dims));
    own.iter().map(|&name| name.into()).chain(elements).collect()
}

pub(super) fn write_json(path: &str, value: &Value) -> Outcome {
    Ok(fs::write(path, format!("{value:#}\n")).map_err(|why| format!("can't write {path}: {why}"))?)
}

fn now() -> String {
    datetime(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs())
}

fn datetime(seconds: u64) -> String {
    let (mut year, mut month, mut day) = (1970_u64, 0, seconds / 86400);
    loop {
        let is_leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
        let days = [31, 28 + u64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month];
        if day < days {
            let (hour, minute, second) = (seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
            return format!("{year}-{:02}-{:02} {hour:02}:{minute:02}:{second:02} UTC", month + 1, day + 1);
        }
        (year, month, day) = (year + u64::from(month == 11), (month + 1) % 12, day - days);
    }
}

#[test]
fn a_leap_day_has_its_date() {
    assert_eq!(datetime(1_709_251_199), "2024-02-29 23:59:59 UTC");
}
