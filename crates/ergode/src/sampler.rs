//! Samples a target into memory or into a folder.

mod approximate;
mod generate;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use ergode_draws::FORMAT_VERSION;
use ergode_sample::Run;
use serde_json::json;

use crate::goal::Goal;
use crate::recorder::{Layout, Recorder};
use crate::{Draws, Error, Folder, Header, Progress, Record, Report, Seconds, Settings, Source, Summary};
pub use approximate::{Approximated, approximate};
pub use generate::generate;

/// A saved fit of up to this many values (128 MB) also stays in memory, so its summary need not parse it.
const REMEMBERED_VALUES: f64 = 16e6;

/// Samples `target` into memory.
pub fn sample(target: &impl Source, settings: &Settings) -> Result<Fit, Error> {
    Sampler::new(settings.clone()).to_memory(target)
}

type Watch<'a> = Box<dyn FnMut(&[Progress]) -> ControlFlow<()> + 'a>;

/// A run that is about to be made.
pub struct Sampler<'a> {
    settings: Settings,
    keep: Option<Vec<String>>,
    watch: Watch<'a>,
    labels: Vec<(&'a str, String)>,
    created: Instant,
}

/// A fit in memory.
#[derive(Debug)]
pub struct Fit {
    pub draws: Draws,
    /// What its `run.json` would say.
    pub record: Record,
    /// What each chain did.
    pub reports: Vec<Report>,
    threads: Option<usize>,
}

/// A fit in a folder.
#[derive(Debug)]
pub struct SavedFit {
    pub path: PathBuf,
    /// What its `run.json` says.
    pub record: Record,
    /// What each chain did.
    pub reports: Vec<Report>,
    remembered: Option<Draws>,
    threads: Option<usize>,
}

impl<'a> Sampler<'a> {
    /// A saved fit records the time from here until sampling starts as the time to compile.
    pub fn new(settings: Settings) -> Sampler<'a> {
        let watch = Box::new(|_: &[Progress]| ControlFlow::Continue(()));
        Sampler { settings, keep: None, watch, labels: Vec::new(), created: Instant::now() }
    }

    /// Keeps only these variables, and the sampler's own columns.
    pub fn keep(self, names: impl IntoIterator<Item = impl Into<String>>) -> Sampler<'a> {
        Sampler { keep: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Calls `watch` on this thread every 50 ms. If it breaks, the run ends with the draws so far.
    pub fn watch(self, watch: impl FnMut(&[Progress]) -> ControlFlow<()> + 'a) -> Sampler<'a> {
        Sampler { watch: Box::new(watch), ..self }
    }

    /// Adds to the settings that a saved fit records, such as where its data came from.
    pub fn label(mut self, key: &'a str, value: impl ToString) -> Sampler<'a> {
        self.labels.push((key, value.to_string()));
        self
    }

    pub fn to_memory(mut self, target: &impl Source) -> Result<Fit, Error> {
        let started = Instant::now();
        let layout = self.prepare(target)?;
        let mut recorders: Vec<_> =
            (0..self.settings.chains).map(|_| Recorder::new(&layout, true, None)).collect();
        let (run, record) = self.run(target, &layout, &mut recorders, None, started);
        run.error.map_or(Ok(()), Err)?;
        let draws = draws(&layout, recorders, &record);
        Ok(Fit { draws, record, reports: run.reports, threads: self.settings.threads })
    }

    /// Streams the draws to Stan CSV files. A run that fails keeps its draws, or if it has none leaves nothing.
    pub fn to_folder(mut self, target: &impl Source, folder: Folder) -> Result<SavedFit, Error> {
        let started = Instant::now();
        let layout = self.prepare(target).inspect_err(|_| folder.discard())?;
        let Settings { chains, draws: planned, threads, until_ess, .. } = self.settings;
        let remembers = until_ess.is_none()
            && chains as f64 * planned as f64 * layout.header.columns.len() as f64 <= REMEMBERED_VALUES;
        let record = self.record();
        let recorder = |index| {
            let file = folder.chain(index, &comments(index, record.seed, &layout.header), &layout.header)?;
            Ok(Recorder::new(&layout, remembers, Some(file)))
        };
        let recorders = folder.write_record(&record).and_then(|()| (0..chains).map(recorder).collect());
        let mut recorders: Vec<_> = recorders.inspect_err(|_| folder.discard())?;

        let (run, record) = self.run(target, &layout, &mut recorders, Some(&folder), started);
        let written = folder.write_record(&record);
        if run.error.is_some() && run.reports.iter().all(|report| report.draws == 0) {
            folder.discard();
        }
        run.error.map_or(Ok(()), Err)?;
        written?;
        let remembered = remembers.then(|| draws(&layout, recorders, &record));
        Ok(SavedFit { path: folder.path().into(), record, reports: run.reports, remembered, threads })
    }

    /// The header and the record of a run whose chains were made elsewhere, such as in [`Leg`](ergode_sample::Leg)s.
    pub fn describe(mut self, target: &impl Source, reports: &[Report]) -> Result<(Header, Record), Error> {
        let (layout, record) = (self.prepare(target)?, self.record_of(reports, self.settings.draws));
        Ok((Header { notes: record.notes.clone(), ..layout.header }, record))
    }

    fn run(
        &mut self,
        target: &impl Source,
        layout: &Layout,
        recorders: &mut [Recorder],
        folder: Option<&Folder>,
        started: Instant,
    ) -> (Run, Record) {
        let (mut goal, threads) = (Goal::new(&self.settings), self.settings.threads);
        let mut raise = |recorders: &[Recorder]| {
            let rows = recorders.iter().map(|recorder| &recorder.rows[..]);
            let summary = match folder {
                Some(folder) => Summary::from_files(&[folder.path()], threads)?,
                None => Summary::from_rows(&layout.header, rows, threads),
            };
            Ok(goal.raise(&summary))
        };
        let extend = self.settings.until_ess.map(|_| &mut raise as _);
        let run = ergode_sample::run_until(target, &self.settings, recorders, &mut self.watch, extend);
        let mut record = self.record_of(&run.reports, goal.draws);
        let (compile, sample) = ((started - self.created).as_secs_f64(), started.elapsed().as_secs_f64());
        record.seconds = Seconds { compile, sample, total: compile + sample };
        record.complete &= run.error.is_none();
        record.notes.extend(goal.note());
        (run, record)
    }

    fn prepare(&mut self, target: &impl Source) -> Result<Layout, Error> {
        self.settings.max_lanes = self.settings.max_lanes.min(crate::model::isa()?.lanes());
        Layout::new(target.plan(&self.settings)?, &self.settings, self.keep.as_deref())
    }

    fn record(&self) -> Record {
        self.record_with(json!(self.settings))
    }

    fn record_with(&self, mut settings: serde_json::Value) -> Record {
        settings["keep"] = json!(self.keep);
        self.labels.iter().for_each(|(key, value)| settings[key] = json!(value));
        let (version, seed) = (env!("CARGO_PKG_VERSION").into(), self.settings.seed);
        Record { format_version: FORMAT_VERSION, version, seed, settings, ..Record::default() }
    }

    /// The record of chains that were each to have `planned` draws.
    fn record_of(&self, reports: &[Report], planned: u64) -> Record {
        Record {
            complete: reports.iter().all(|report| report.draws == planned),
            gradient_evaluations: reports.iter().map(|report| report.gradient_evaluations).sum(),
            chains: reports.iter().map(|report| json!(report)).collect(),
            notes: ergode_sample::notes(reports),
            ..self.record()
        }
    }
}

/// They hold no time and no path, so that equal draws give equal files.
fn comments(chain: usize, seed: u64, header: &Header) -> [(&'static str, String); 5] {
    [
        ("ergode_version", env!("CARGO_PKG_VERSION").into()),
        ("method", header.approximation.as_ref().map_or("sample", |it| &it.method).into()),
        ("id", (chain + 1).to_string()),
        ("seed", seed.to_string()),
        ("save_warmup", "false".into()),
    ]
}

/// Writes chains that each have their rows one after another, as [`Sampler::to_folder`] would have.
pub fn save<'a>(
    folder: &Folder,
    header: &Header,
    chains: impl IntoIterator<Item = &'a [f64]>,
    record: &Record,
) -> Result<(), Error> {
    let write = |(index, rows): (usize, &[f64])| {
        let mut file = folder.chain(index, &comments(index, record.seed, header), header)?;
        rows.chunks_exact(header.columns.len().max(1)).try_for_each(|row| file.write_row(row))?;
        file.finish()
    };
    let written =
        chains.into_iter().enumerate().try_for_each(write).and_then(|()| folder.write_record(record));
    Ok(written.inspect_err(|_| folder.discard())?)
}

impl Fit {
    /// Estimates, diagnostics and a verdict.
    pub fn summary(&self) -> Summary {
        self.draws.summary(self.threads)
    }
}

impl SavedFit {
    /// Estimates, diagnostics and a verdict, in bounded memory.
    pub fn summary(&self) -> Result<Summary, Error> {
        match &self.remembered {
            Some(draws) => Ok(draws.summary(self.threads)),
            None => Ok(Summary::from_files(&[&self.path], self.threads)?),
        }
    }

    /// The fit with all its draws, which are read back if they were too many to remember.
    pub fn into_memory(self) -> Result<Fit, Error> {
        let SavedFit { path, record, reports, remembered, threads } = self;
        let draws = remembered.map_or_else(|| Draws::from_files(&[path], threads), Ok)?;
        Ok(Fit { draws, record, reports, threads })
    }
}

fn draws(layout: &Layout, recorders: Vec<Recorder>, record: &Record) -> Draws {
    Draws {
        header: Header { notes: record.notes.clone(), ..layout.header.clone() },
        chains: recorders.into_iter().map(|recorder| recorder.rows).collect(),
    }
}
