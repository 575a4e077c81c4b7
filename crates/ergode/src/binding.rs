//! What the Python and R packages share, so that neither decides anything for
//! itself: options by name, messages in a language's own terms, and work that
//! its user can interrupt.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::{Approach, Draws, Error, Folder, Format, Header, Record, Report, Settings, Summary};

/// Options by name.
pub type Options = Map<String, Value>;

/// Why options were refused.
#[derive(Debug)]
pub enum BadOption {
    /// The message about a name that is not an option.
    Unknown(String),
    Invalid(Error),
}

impl From<BadOption> for Error {
    fn from(bad: BadOption) -> Error {
        match bad {
            BadOption::Unknown(message) => Error::Usage(message),
            BadOption::Invalid(error) => error,
        }
    }
}

/// The options of `what`, with those that are `given` in place of their
/// defaults.
pub fn filled<T: Serialize + DeserializeOwned>(
    mut options: T,
    given: Options,
    what: &str,
    validate: impl Fn(&T) -> Result<(), ergode_sample::Error>,
) -> Result<T, BadOption> {
    let mut all = json!(options);
    for (key, value) in given {
        let unknown = || BadOption::Unknown(format!("`{key}` is not an option of {what}"));
        *all.get_mut(&key).ok_or_else(unknown)? = value;
        // One at a time, so that the message can name it.
        options = serde_json::from_value(all.clone()).map_err(|why| {
            let message = format!("`{key}`: {why}")
                .replace("variant", "name")
                .replace("f64", "a number");
            let whole = |message: String, rust| message.replace(rust, "a whole number, 0 or more");
            let message = ["u32", "u64", "usize"].into_iter().fold(message, whole);
            BadOption::Invalid(Error::Usage(message))
        })?;
        validate(&options).map_err(|why| BadOption::Invalid(why.into()))?;
    }
    Ok(options)
}

/// Checks the given settings, and fills in the rest.
pub fn settings(given: Options) -> Result<Settings, BadOption> {
    let settings = filled(Settings::default(), given, "sampling", |it| it.validate(0))?;
    let relevant = settings.require_relevant();
    relevant.map_err(|why| BadOption::Invalid(why.into()))?;
    Ok(settings)
}

/// The approach of this name, with these options in place of its defaults.
pub fn approach(name: &str, given: Options) -> Result<Approach, BadOption> {
    let defaults = match name {
        "optimize" => Approach::Optimize(Default::default()),
        "laplace" => Approach::Laplace(Default::default()),
        "pathfinder" => Approach::Pathfinder(Default::default()),
        "variational" => Approach::Variational(Default::default()),
        _ => {
            let problem = format!("`{name}` is not an approximation");
            return Err(BadOption::Invalid(Error::Usage(problem)));
        }
    };
    filled(defaults, given, name, |it| it.validate(0))
}

/// Claims a folder for a fit in the format of this name.
pub fn claim(path: &Path, format: &str) -> Result<Folder, Error> {
    let Some((_, format)) = Format::NAMES.iter().find(|(name, _)| *name == format) else {
        let problem = format!("`format` must be \"csv\" or \"parquet\", not {format:?}");
        return Err(Error::Usage(problem));
    };
    Ok(Folder::create(path)?.with_format(*format))
}

/// Reads a fit's folder, or Stan CSV files, which have only an empty record.
pub fn load(paths: &[PathBuf]) -> Result<(Draws, Record), Error> {
    let record = match paths {
        [folder] if folder.join("run.json").exists() => Record::read(folder)?,
        _ => Record {
            format_version: ergode_draws::FORMAT_VERSION,
            complete: true,
            ..Record::default()
        },
    };
    Ok((crate::load(paths, None)?, record))
}

/// How often generated quantities failed and why, if they did.
pub fn failure(reports: &[Report]) -> Option<String> {
    let reason = reports
        .iter()
        .find_map(|report| report.partial_reason.as_ref())?;
    let count: u64 = reports.iter().map(|report| report.partial_draws).sum();
    let draws: u64 = reports.iter().map(|report| report.draws).sum();
    Some(format!(
        "Generated quantities failed in {count} of {draws} draws, and are NaN from where they failed. \
         The first time:\n{reason}"
    ))
}

/// The interpreter may recurse deeper than the caller's stack allows, so it gets
/// a thread like a chain's. It may also never end, so this thread calls `watch`
/// every 50 ms. If that breaks, the result is [an
/// interruption](Error::is_interruption).
pub fn supervised<T: Send>(
    work: impl FnOnce() -> T + Send,
    watch: &mut dyn FnMut() -> ControlFlow<()>,
) -> Result<T, Error> {
    supervised_with(&Arc::default(), work, watch)
}

/// The same, for work that heeds `stop` itself, as a check of a fit does.
pub fn supervised_with<T: Send>(
    stop: &Arc<AtomicBool>,
    work: impl FnOnce() -> T + Send,
    watch: &mut dyn FnMut() -> ControlFlow<()>,
) -> Result<T, Error> {
    let run = || crate::interruptible(stop, work);
    let result = ergode_sample::supervise_one(stop, run, watch)?;
    result.ok_or(Error::Sampling(ergode_sample::Error::Stopped))
}

/// Whose terms advice is given in.
#[derive(Clone, Copy)]
pub enum Language {
    Python,
    R,
}

impl Language {
    /// The summary of chains that each have their rows one after another.
    pub fn summarise(self, header: &Header, chains: &[&[f64]]) -> Summary {
        let mut summary = Summary::from_rows(header, chains.iter().copied(), None);
        for problem in summary.verdict.problems.iter_mut() {
            problem.advice = self.keywords(&problem.advice);
        }
        summary.full_listing = match self {
            Language::Python => "fit.summary().table()",
            Language::R => "fit$summary()",
        };
        summary
    }

    /// Advice with each of the command line's flags as a keyword:
    /// `--target-accept 0.95` is `target_accept=0.95`.
    pub fn keywords(self, advice: &str) -> String {
        let resume = match self {
            Language::Python => "`model.resume`",
            Language::R => "`model$resume`",
        };
        let advice = advice.replace("`ergode resume`", resume);
        let mut pieces = advice.split("--");
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |text, piece| text + &keyword(piece))
    }
}

/// `piece` is what follows two dashes.
fn keyword(piece: &str) -> String {
    let (flag, rest) = piece.split_at(
        piece
            .find(|c: char| c != '-' && !c.is_alphabetic())
            .unwrap_or(piece.len()),
    );
    let name = flag.replace('-', "_");
    let valued = rest.strip_prefix(' ').unwrap_or_default();
    let (value, after) = valued.split_at(valued.find([' ', ')', ',']).unwrap_or(valued.len()));
    match value.parse::<f64>() {
        Ok(_) => format!("`{name}={value}`{after}"),
        Err(_) if name == "method" => format!("`{name}={value:?}`{after}"),
        Err(_) => format!("`{name}`{rest}"),
    }
}
