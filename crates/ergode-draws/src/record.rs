//! `run.json`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Error, Findings, Labels, Problem};

/// The version of the folder's layout. Readers refuse later ones.
pub const FORMAT_VERSION: u32 = 1;

pub(crate) const RECORD: &str = "run.json";

/// The files in which a folder keeps its program, with the included files in
/// place, and its data and starting values if it was asked to. No file of a user's
/// has such a name.
pub const PROGRAM_FILE: &str = "ergode-program.stan";
pub const DATA_FILE: &str = "ergode-data.json";
pub const INIT_FILE: &str = "ergode-init.json";

/// The contents of `run.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub format_version: u32,
    pub format: Format,
    /// The version of ergode that began the fit.
    pub version: String,
    /// False until every chain has all its draws.
    pub complete: bool,
    pub seed: u64,
    pub settings: serde_json::Value,
    /// The variables that are declared to take whole values. Chains hold them
    /// as doubles.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub integers: Vec<String>,
    /// Words for the indices of variables, from data that was given as text.
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    /// The Stan program, if there is one. A folder has it in a file of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    pub seconds: Seconds,
    /// Every one made, in initialisation and warm-up too.
    pub gradient_evaluations: u64,
    /// What the sampler has to add to the summary.
    pub notes: Vec<String>,
    /// What the sampler found wrong, which the draws may not show.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    /// The diagnostics of the parameters, if some of them are not saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unsaved: Option<Findings>,
    /// What the sampler reported of each chain.
    pub chains: Vec<serde_json::Value>,
    /// `None` if there are no chains to go on with.
    #[serde(rename = "course", skip_serializing_if = "Option::is_none")]
    pub resumption: Option<Resumption>,
}

/// What it takes to go on with a fit, beside its settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resumption {
    /// The draws that each chain is to have, for now.
    pub draws: u64,
    /// The version, system and instruction sets of the latest run.
    pub engine: String,
    /// The hash of each thing that the target was made from.
    pub inputs: BTreeMap<String, String>,
    /// How many draws each chain had when the engine last changed, if it has.
    pub restarts: Vec<u64>,
    /// Whether the draws differ from those of an unbroken run.
    pub spliced: bool,
}

/// How a folder stores its chains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Csv,
    Parquet,
}

impl Format {
    /// Each under its name, which is also the extension of its files.
    pub const NAMES: &[(&str, Format)] = &[("csv", Format::Csv), ("parquet", Format::Parquet)];

    pub fn name(self) -> &'static str {
        Format::NAMES[self as usize].0
    }

    pub(crate) fn of(file: &Path) -> Option<Format> {
        Some(
            Format::NAMES
                .iter()
                .find(|(name, _)| file.extension().is_some_and(|it| it == *name))?
                .1,
        )
    }
}

/// Elapsed time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seconds {
    /// Reading the program and data, and compiling them.
    pub compile: f64,
    /// Initialisation, warm-up, the draws and writing them.
    pub sample: f64,
    pub total: f64,
}

impl Record {
    /// Reads the `run.json` of a folder.
    pub fn read(folder: &Path) -> Result<Record, Error> {
        let path = folder.join(RECORD);
        let text = fs::read(&path).map_err(Error::reading(&path))?;
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let record: Record =
            serde_json::from_slice(text).map_err(|why| Error::about(&path, why))?;
        if record.format_version > FORMAT_VERSION {
            let problem = format_args!(
                "format version {} needs a newer ergode",
                record.format_version
            );
            return Err(Error::about(&path, problem));
        }
        Ok(Record {
            program: fs::read_to_string(folder.join(PROGRAM_FILE)).ok(),
            ..record
        })
    }

    /// Whether it is a fit of a Stan program. An older folder only names the file.
    pub fn has_program(&self) -> bool {
        self.program.is_some() || self.settings["program"].is_string()
    }
}
