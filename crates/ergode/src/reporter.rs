//! The HTML report, with what only this crate can tell it.

use std::path::Path;

use ergode_draws::{ReportContext, ShownMode};
use ergode_sample::{Modes, POOL};
use serde::Deserialize;

use crate::{Error, Header, HtmlReport, Record, Report, Summary};

/// Makes the [report](HtmlReport) of a fit.
#[derive(Clone, Default)]
pub struct Reporter {
    /// The variables and elements to show. If there are none, all are shown.
    pub variables: Vec<String>,
    /// How a reader gets a report of other variables, with `NAMES` for them. By
    /// default it is the command.
    pub command: Option<&'static str>,
    /// By default there is one for each core.
    pub threads: Option<usize>,
}

impl Reporter {
    /// Reports on chains' files and fits' folders as the chains of one fit.
    pub fn of_files(&self, paths: &[impl AsRef<Path>]) -> Result<HtmlReport, Error> {
        let (context, record) = ReportContext::of_files(paths);
        let context = self.completed(context, &record.unwrap_or_default());
        HtmlReport::from_files_in(&context, paths, self.threads).map_err(classified)
    }

    /// Reports on chains that each have their rows one after another. `summary`
    /// must be theirs.
    pub fn of_rows(
        &self,
        title: &str,
        summary: Summary,
        header: &Header,
        chains: &[&[f64]],
        record: &Record,
    ) -> Result<HtmlReport, Error> {
        let context = self.completed(ReportContext::of_record(title, record), record);
        let chains = chains.iter().copied();
        HtmlReport::from_rows_in(&context, summary, header, chains, self.threads)
            .map_err(classified)
    }

    fn completed(&self, context: ReportContext, record: &Record) -> ReportContext {
        ReportContext {
            modes: modes(record),
            variables: self.variables.clone(),
            command: self.command,
            ..context
        }
    }
}

fn classified(error: ergode_draws::Error) -> Error {
    match error.is_unknown_name() {
        true => Error::Usage(error.to_string()),
        false => Error::Files(error),
    }
}

/// Those that the verdict's note describes.
fn modes(record: &Record) -> Vec<ShownMode> {
    let report = |chain: &serde_json::Value| Report {
        modes: Modes::deserialize(&chain["modes"]).ok(),
        ..Report::default()
    };
    let reports = Vec::from_iter(record.chains.iter().map(report));
    let found = reports.chunks(POOL).find_map(Modes::of);
    let modes = found.into_iter().flat_map(|found| found.modes);
    let shown = modes.map(|mode| ShownMode {
        place: mode.place,
        draws: mode.draws,
        entries: mode.entries,
    });
    shown.collect()
}
