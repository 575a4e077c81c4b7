//! What a report is told, beside the draws.

use std::path::Path;

use serde::Serialize;

use super::Checks;
use crate::Record;

/// What a report shows that the draws don't say, and which of them it is about.
#[derive(Clone, Debug, Default)]
pub struct ReportContext {
    pub title: String,
    /// A few words each, for the line under the title.
    pub facts: Vec<String>,
    /// The text of the Stan program.
    pub program: Option<String>,
    /// The posterior's modes, the most visited first, if it has several.
    pub modes: Vec<ShownMode>,
    /// Without them, the page doesn't mention them.
    pub checks: Option<Checks>,
    /// The variables and elements to show. If there are none, all are shown.
    pub variables: Vec<String>,
    /// How a reader gets a report of other variables, with `NAMES` for them. By
    /// default it is the command.
    pub command: Option<&'static str>,
}

/// A line of the table of modes.
#[derive(Clone, Debug, Serialize)]
pub struct ShownMode {
    /// The values there of a few parameters, as `a = 1 ± 0.1, b[2] = 3 ± 0.2`.
    pub place: String,
    /// How many iterations ended in it, and how many jumps led into it.
    pub draws: u64,
    pub entries: u64,
}

impl ReportContext {
    /// What the record of a run says.
    pub fn of_record(title: &str, record: &Record) -> ReportContext {
        let Record { settings, seed, .. } = record;
        let data = &settings["data"];
        let data = data.as_array().map_or(std::slice::from_ref(data), |it| it);
        let files = [&settings["program"]].into_iter().chain(data);
        // A value that was given in place of a file is recorded as `NAME=`.
        let files = files.filter_map(|file| file.as_str().filter(|it| !it.ends_with('=')));
        let mut facts = Vec::from_iter(files.map(|file| last_part(file.as_ref())));
        let method = settings["method"].as_str();
        facts.extend(method.map(|method| format!("method {method}")));
        facts.extend((!record.version.is_empty()).then(|| format!("seed {seed}")));
        ReportContext {
            title: title.into(),
            facts,
            program: record.program.clone(),
            ..ReportContext::default()
        }
    }

    /// The name of the first path, and its record if it is the one folder.
    pub fn of_files(paths: &[impl AsRef<Path>]) -> (ReportContext, Option<Record>) {
        let first = paths.first().map_or(Path::new(""), AsRef::as_ref);
        let mut title = last_part(&first.canonicalize().unwrap_or_else(|_| first.into()));
        if paths.len() > 1 {
            title += &format!(" and {} more", paths.len() - 1);
        }
        let record = Record::read(first).ok().filter(|_| paths.len() == 1);
        let nothing = Record::default();
        let context = ReportContext::of_record(&title, record.as_ref().unwrap_or(&nothing));
        (context, record)
    }
}

/// Folders are not shown, as a report is made to be passed on.
fn last_part(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}
