//! The options that every command which makes a fit has.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::input::Input;
use super::terminal::tell;
use crate::stored_data::declared_as_json;
use crate::{Data, Error, Folder, Format, Model, Sampler, Settings, Started, Target};

#[derive(clap::Args)]
pub struct Common {
    #[command(flatten)]
    pub input: Input,
    /// Where the result goes; it must not hold a fit already [default: a fresh
    /// folder named after the model]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// How the draws are stored; parquet is exact, and quicker for wide fits
    #[arg(long, value_name = "NAME", default_value = "csv", value_parser = one_of(Format::NAMES))]
    format: Format,
    /// The same seed gives the same draws, whatever --threads [default: random,
    /// recorded]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,
    /// Variables to save, separated by commas [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    keep: Option<Vec<String>>,
}

/// Those of a command that starts from some point.
#[derive(clap::Args)]
pub struct Start {
    #[command(flatten)]
    pub common: Common,
    /// Starting values of some or all parameters, as Stan JSON or R dump, or an
    /// earlier fit's folder [default: dispersed]
    #[arg(long, value_name = "FILE")]
    init: Option<PathBuf>,
}

/// Those of one that also makes draws.
#[derive(clap::Args)]
pub struct Drawing {
    #[command(flatten)]
    pub start: Start,
    /// Draws to keep, in each chain if there are several
    #[arg(long, value_name = "N", default_value_t = Settings::default().draws)]
    pub draws: u64,
}

impl Common {
    /// A run that records its files and keeps the variables asked for, and its
    /// seed.
    ///
    /// Call it first, so that bad usage is reported before any work is done.
    pub fn sampler<'a>(&self, settings: Settings) -> Result<(Sampler<'a>, u64), Error> {
        let seed = self.seed.unwrap_or(settings.seed);
        let settings = Settings {
            seed,
            threads: self.threads,
            ..settings
        };
        settings.validate(0)?;
        settings.require_relevant()?;
        let mut sampler = Sampler::new(settings).label("program", self.input.model.display());
        if let Ok(directory) = std::env::current_dir() {
            sampler = sampler.label("directory", directory.display());
        }
        sampler = match &self.input.recorded_data()[..] {
            [] => sampler,
            [only] => sampler.label("data", only),
            several => sampler.setting("data", several.into()),
        };
        if !self.input.include_paths.is_empty() {
            let folders: Vec<_> = self
                .input
                .include_paths
                .iter()
                .map(|path| path.to_string_lossy())
                .collect();
            sampler = sampler.label("include_paths", folders.join(","));
        }
        if let Some(names) = &self.keep {
            sampler = sampler.keep(names.iter().map(|name| name.trim()));
        }
        Ok((sampler, seed))
    }

    /// Claims `--output`, or else a fresh folder named after the model and the
    /// `kind` of result.
    pub fn folder(&self, kind: &str) -> Result<Folder, Error> {
        let name = self
            .input
            .model
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let fresh = || Folder::fresh(&format!("{name}-{kind}"));
        Ok(self
            .output
            .as_deref()
            .map_or_else(fresh, Folder::create)?
            .with_format(self.format))
    }
}

impl Start {
    /// The values in a file that `--init` names, as Stan JSON.
    pub fn init_json(&self, model: &Model) -> Result<Option<String>, Error> {
        let Some(path) = self.init.as_ref().filter(|path| path.is_file()) else {
            return Ok(None);
        };
        let declared = &model.compiled().program().parameters.variables;
        Ok(Some(declared_as_json(&Data::from_file(path)?, declared)))
    }

    /// Gives so many chains their starts, and has the run record where those
    /// came from.
    pub fn apply<'a>(
        &self,
        sampler: Sampler<'a>,
        model: Model,
        chains: usize,
    ) -> Result<(Sampler<'a>, Started), Error> {
        let sampler = self.init.iter().fold(sampler, |sampler, path| {
            sampler.label("init", path.display())
        });
        Ok((sampler, starting_from(model, self.init.as_deref(), chains)?))
    }
}

/// Gives so many chains the starts that `--init` names.
pub fn starting_from(model: Model, init: Option<&Path>, chains: usize) -> Result<Started, Error> {
    let Some(path) = init else {
        return Ok(model.into());
    };
    if path.is_dir() {
        return model.starting_from_fit(&crate::load(&[path], None)?, chains);
    }
    // A name that the program doesn't have is probably misspelt, and would be
    // ignored silently.
    let values = Data::from_file(path)?;
    let variables = model.variables();
    let mut unknown: Vec<_> = values
        .names()
        .filter(|&name| variables.iter().all(|known| known.stem() != name))
        .collect();
    unknown.sort_unstable();
    if !unknown.is_empty() {
        tell(format_args!(
            "warning: {}: ignoring what is not a parameter: {} (names must match exactly, in letter case too)",
            path.display(),
            unknown.join(", ")
        ));
    }
    Ok(model.starting_from(values).into())
}

pub fn one_of<T: Copy + Send + Sync>(
    choices: &'static [(&str, T)],
) -> impl TypedValueParser<Value = T> {
    let value = |given: String| {
        choices
            .iter()
            .find(|(name, _)| *name == given)
            .map(|&(_, value)| value)
            .ok_or("unknown")
    };
    PossibleValuesParser::new(choices.iter().map(|&(name, _)| name)).try_map(value)
}
