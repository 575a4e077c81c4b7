//! The HTML report, with what only this crate can tell it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ergode_draws::{Checks, ReportContext, ShownMode};
use ergode_sample::{Modes, POOL};
use serde::Deserialize;

use crate::workflow::{Control, checks_for_report};
use crate::{Data, Draws, Error, Header, HtmlReport, Model, Record, Report, StoredFit, Summary};

/// Where a fit's program and data are.
#[derive(Clone)]
pub enum Origin {
    Model(Model),
    /// The fit's folder, and its data if that is not where the folder says.
    Folder(PathBuf, Option<Data>),
    Unknown,
}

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
    /// With this, the report has predictive checks, cross-validation and
    /// sensitivity, or says why not. They run the program.
    pub checks: Option<Origin>,
    /// Setting it stops those checks, with an [interruption](Error::is_interruption).
    pub stop: Arc<AtomicBool>,
}

impl Reporter {
    /// Reports on chains' files and fits' folders as the chains of one fit.
    pub fn of_files(&self, paths: &[impl AsRef<Path>]) -> Result<HtmlReport, Error> {
        let (context, record) = ReportContext::of_files(paths);
        let context = self.completed(context, &record.unwrap_or_default(), |columns, most| {
            Ok(Draws::thinned_from_files(
                paths,
                columns,
                most,
                self.threads,
            )?)
        })?;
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
        let context = ReportContext::of_record(title, record);
        let context = self.completed(context, record, |columns, most| {
            Ok(Draws::thinned_from_rows(
                header,
                columns(header),
                chains,
                most,
            ))
        })?;
        let chains = chains.iter().copied();
        HtmlReport::from_rows_in(&context, summary, header, chains, self.threads)
            .map_err(classified)
    }

    fn completed(
        &self,
        context: ReportContext,
        record: &Record,
        draws: impl FnOnce(&dyn Fn(&Header) -> usize, usize) -> Result<Draws, Error>,
    ) -> Result<ReportContext, Error> {
        let control = Control {
            threads: self.threads,
            stop: self.stop.clone(),
            ..Control::new(0)
        };
        let check = |origin: &Origin| match origin.model(record)? {
            Ok(model) => checks_for_report(&model, draws, record.gradient_evaluations, &control),
            Err(why) => Ok(Checks::absent(why)),
        };
        Ok(ReportContext {
            modes: modes(record),
            checks: self.checks.as_ref().map(check).transpose()?,
            variables: self.variables.clone(),
            command: self.command,
            ..context
        })
    }
}

impl Origin {
    /// The model, or a sentence for the report. That is not the error's own message,
    /// which may quote the data, or name folders. Data that was given must be right.
    fn model(&self, record: &Record) -> Result<Result<Model, &'static str>, Error> {
        const UNKNOWN: &str =
            "These need the Stan program and its data, which were not with the draws.";
        const LOST: &str = "These need the fit's data, which is no longer where it was, or has changed. \
            Give it to `report`, or sample with `--with-data` to keep it with the fit.";
        let open = |path, data| StoredFit::open(path)?.model(data);
        Ok(match self {
            Origin::Model(model) => Ok(model.clone()),
            Origin::Folder(path, data @ Some(_)) => Ok(open(path, data.clone())?),
            Origin::Folder(path, None) => {
                let why = if record.has_program() { LOST } else { UNKNOWN };
                open(path, None).map_err(|_| why)
            }
            Origin::Unknown => Err(UNKNOWN),
        })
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
