//! One run of a model executable: what its methods share.

use std::path::Path;
use std::{env, fs};

use ergode_draws::{element_names, write_whole};
use serde_json::Value;

use super::arguments::Argument;
use super::executable::Executable;
use super::files::Ids;
use super::provenance::Provenance;
use super::table::{Digits, OutputFile};
use super::{Outcome, say};
use crate::{Data, Model, Settings, Terms, Variable};

pub(super) struct Invocation {
    pub arguments: Argument,
    pub model: Model,
    pub ids: Ids,
    /// What heads each CSV file.
    preamble: String,
}

impl Invocation {
    pub fn new(mut arguments: Argument, executable: &Executable) -> Outcome<Invocation> {
        if !arguments.is_given("seed") {
            arguments.replace("random.seed", &Settings::default().seed.to_string())?;
        }
        if let (false, Ok(threads)) = (
            arguments.is_given("num_threads"),
            env::var("STAN_NUM_THREADS"),
        ) {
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
        let terms = Terms {
            jacobian: arguments.find("jacobian").is_none() || arguments.flag("jacobian"),
            constants,
        };
        let model = Model::new(terms.of(program)?, data, arguments.count("seed"))?;

        let count = ["num_chains", "num_paths"]
            .into_iter()
            .find(|name| arguments.find(name).is_some());
        let ids = Ids {
            first: arguments.count("id"),
            count: count.map_or(1, |name| arguments.count(name) as usize),
        };
        Settings {
            chains: ids.count,
            ..Settings::default()
        }
        .validate(0)?;
        let provenance = Provenance::now(executable);
        let invocation = Invocation {
            arguments,
            model,
            ids,
            preamble: provenance.preamble(&echo),
        };
        if invocation.arguments.text("method") != "laplace" {
            invocation.refuse(&["diagnostic_file"], "it writes one only for laplace")?;
        }
        if invocation.arguments.flag("save_cmdstan_config") {
            let given = invocation.arguments.text("output.file");
            let first = given
                .split(',')
                .next()
                .filter(|_| ids.count > 1)
                .unwrap_or(given);
            write_json(
                &Ids { count: 1, ..ids }.names(first, "_config", ".json")?[0],
                &provenance.config(&invocation.arguments),
            )?;
        }
        Ok(invocation)
    }

    /// Fails if one of these arguments has a value other than its default.
    pub fn refuse(&self, paths: &[&str], reason: &str) -> Outcome {
        let Some(path) = paths.iter().find(|path| self.arguments.is_given(path)) else {
            return Ok(());
        };
        let name = path.replace('.', " ");
        let value = self.arguments.text(path);
        // brms hides standard error, and its users would see only that a chain
        // failed.
        say(&format!("Stopping, because of {name}={value}: {reason}."));
        Err(
            format!("ergode doesn't support {name}={value}: {reason}. Leave it at its default.")
                .into(),
        )
    }

    /// A path that the method can't do without.
    pub fn required(&self, name: &str) -> Outcome<&str> {
        let path = Some(self.arguments.text(name)).filter(|path| !path.is_empty());
        Ok(path.ok_or_else(|| format!("{} needs {name}=FILE", self.arguments.text("method")))?)
    }

    /// Processes that differ only in `id` must differ in their draws, but share
    /// their transformed data.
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
                Ok(vec![
                    self.model.clone().starting_within(radius);
                    self.ids.count
                ])
            }
            Ok(_) => {
                Err(format!("init={init} must be a file, or a finite radius from 0 up").into())
            }
            Err(_) => {
                let start = |path: &String| {
                    Ok(self
                        .model
                        .clone()
                        .starting_from(Data::from_file(Path::new(path))?))
                };
                self.ids.inputs(init)?.iter().map(start).collect()
            }
        }
    }

    /// The name of each chain's output, or of a file beside it.
    pub fn outputs(&self, tag: &str, ending: &str) -> Outcome<Vec<String>> {
        Ok(self
            .ids
            .names(self.arguments.text("output.file"), tag, ending)?)
    }

    /// The output of a method that has only one, so far with no header.
    pub fn output(&self) -> Outcome<OutputFile> {
        self.table(
            &Ids {
                count: 1,
                ..self.ids
            }
            .names(self.arguments.text("output.file"), "", ".csv")?[0],
        )
    }

    pub fn table(&self, path: &str) -> Outcome<OutputFile> {
        let existing = fs::canonicalize(path).ok();
        let is_read = |name: &&str| {
            let node = self.arguments.find(name).filter(|_| existing.is_some());
            let inputs = node
                .and_then(|node| self.ids.inputs(&node.value).ok())
                .unwrap_or_default();
            inputs
                .iter()
                .any(|input| fs::canonicalize(input).ok() == existing)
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
        let mut table =
            OutputFile::create(path, Digits(if digits < 0 { 6 } else { digits.max(1) }))?;
        table.comment(&self.preamble);
        Ok(table)
    }
}

/// A header: the method's own columns, and then the elements of `variables`.
pub(super) fn columns(own: &[&str], variables: &[Variable]) -> Vec<String> {
    let elements = variables
        .iter()
        .flat_map(|variable| element_names(&variable.name, &variable.dims));
    own.iter()
        .map(|&name| name.into())
        .chain(elements)
        .collect()
}

pub(super) fn write_json(path: &str, value: &Value) -> Outcome {
    Ok(write_whole(
        path.as_ref(),
        format!("{value:#}\n").as_bytes(),
    )?)
}
