//! Samples into a folder.

use std::path::{Path, PathBuf};
use std::time::Instant;

use ergode_draws::{BackgroundWriter, ChainWriter, Written, chain_settings};
use ergode_sample::{Run, Slot};

use super::{Fit, Sampler, draws, resumption};
use crate::recorder::{ChainFiles, Recorder};
use crate::{Draws, Error, Folder, Header, Record, Report, Settings, Source, Summary};

/// A saved fit of up to this many values (128 MB) also stays in memory, so its
/// summary need not parse it.
const REMEMBERED_VALUES: f64 = 16e6;

/// A fit in a folder.
#[derive(Debug)]
pub struct SavedFit {
    pub path: PathBuf,
    /// What its `run.json` says.
    pub record: Record,
    /// What each chain did.
    pub reports: Vec<Report>,
    pub(super) remembered: Option<Draws>,
    /// That of the remembered draws, if it has been made.
    pub(super) summary: Option<Summary>,
    pub(super) threads: Option<usize>,
}

impl Sampler<'_> {
    /// Has [`Sampler::to_folder`] make the summary while it waits for the disk, for
    /// someone who will ask for it.
    pub fn summarising(self) -> Self {
        Sampler {
            summarises: true,
            ..self
        }
    }

    /// Streams the draws to a folder, so that the run can be
    /// [resumed](super::Resume) whatever stops it.
    ///
    /// If the target fails before it has given a draw, nothing is left.
    pub fn to_folder(mut self, target: &impl Source, folder: Folder) -> Result<SavedFit, Error> {
        let started = Instant::now();
        let (layout, mut record) = self.prepare(target).inspect_err(|_| folder.discard())?;
        let Settings {
            chains,
            draws: planned,
            threads,
            until_ess,
            ..
        } = self.settings;
        let remembers = until_ess.is_none()
            && chains as f64 * planned as f64 * layout.header.columns.len() as f64
                <= REMEMBERED_VALUES;
        record.format = folder.format();
        let written = folder.write_record(&record);
        let recorder = |index| {
            let writer = folder.chain(
                index,
                &chain_settings(index, &record, &layout.header),
                &layout.header,
            )?;
            let files = self.files(&folder, &mut record, index, (writer, Written::default()));
            Ok(Recorder::new(&layout, remembers, Some(files)))
        };
        let recorders = written.and_then(|()| (0..chains).map(recorder).collect());
        let mut recorders: Vec<_> = recorders.inspect_err(|_| folder.discard())?;

        let run = self.run(target, &layout, &mut recorders, &mut record, started);
        let has_draws = run.reports.iter().any(|report| report.draws > 0);
        let remembered = remembers.then(|| draws(&layout, recorders, &record));
        let summarised = remembered
            .as_ref()
            .filter(|_| self.summarises && record.complete);
        let closing = || close(&folder, &record, &layout.header, run);
        let (closed, summary) = summarise_during(summarised, threads, closing);
        let reports = closed.inspect_err(|error| {
            if !has_draws && !matches!(error, Error::Files(_)) {
                folder.discard();
            }
        })?;
        Ok(SavedFit {
            path: folder.path().into(),
            record,
            reports,
            remembered,
            summary,
            threads,
        })
    }

    pub(super) fn files<'f>(
        &self,
        folder: &'f Folder,
        record: &mut Record,
        index: usize,
        (writer, written): (ChainWriter, Written),
    ) -> ChainFiles<'f> {
        let resumption = resumption(record);
        let checkpoint_interval = self.checkpoint_interval;
        let restart = resumption
            .restarts
            .get(index)
            .map_or(0, |&restart| restart.min(written.draws));
        let is_known = !resumption.inputs.is_empty();
        ChainFiles {
            folder,
            index,
            writer: BackgroundWriter::new(writer, self.settings.threads_per_chain() > 1),
            written,
            restart,
            checkpoint_interval,
            is_known,
            is_spliced: false,
        }
    }
}

/// Does some work, and meanwhile summarises any draws if it can have a thread.
fn summarise_during<T>(
    draws: Option<&Draws>,
    threads: Option<usize>,
    work: impl FnOnce() -> T,
) -> (T, Option<Summary>) {
    std::thread::scope(|scope| {
        let start = |draws| {
            let summarise = move || Draws::summary(draws, threads);
            std::thread::Builder::new()
                .spawn_scoped(scope, summarise)
                .ok()
        };
        let helper = draws.filter(|_| threads != Some(1)).and_then(start);
        let outcome = work();
        (outcome, helper.and_then(|helper| helper.join().ok()))
    })
}

/// Writes the record of a run that has stopped, and returns its reports or its
/// error.
pub(super) fn close(
    folder: &Folder,
    record: &Record,
    header: &Header,
    run: Run,
) -> Result<Vec<Report>, Error> {
    let written = folder.finish(
        record,
        header,
        &run.reports.iter().map(|it| it.draws).collect::<Vec<_>>(),
    );
    run.error.map_or(Ok(()), Err)?;
    written?;
    if record.complete {
        // They are large, and an extension has little use for them.
        folder.remove_checkpoints(Slot::Meeting as usize)?;
    }
    Ok(run.reports)
}

/// Writes chains that each have their rows one after another, as
/// [`Sampler::to_folder`] would have.
pub fn save<'a>(
    folder: &Folder,
    header: &Header,
    chains: impl IntoIterator<Item = &'a [f64]>,
    record: &Record,
) -> Result<(), Error> {
    let write = |(index, rows): (usize, &[f64])| {
        let mut file = folder.chain(index, &chain_settings(index, record, header), header)?;
        let width = header.columns.len().max(1);
        rows.chunks_exact(width)
            .try_for_each(|row| file.write_row(row))?;
        file.finish().map(|()| (rows.len() / width) as u64)
    };
    // The draws may have come from files that had no record, and had these as
    // comments.
    let record = Record {
        notes: header.notes.clone(),
        problems: header.problems.clone(),
        labels: header.labels.clone(),
        ..record.clone()
    };
    let lengths: Result<Vec<_>, _> = chains.into_iter().enumerate().map(write).collect();
    let written = lengths.and_then(|lengths| folder.finish(&record, header, &lengths));
    Ok(written.inspect_err(|_| folder.discard())?)
}

/// Reads chains' files and fits' folders as the chains of one fit, unless they
/// won't fit in memory.
pub fn load(paths: &[impl AsRef<Path>], threads: Option<usize>) -> Result<Draws, Error> {
    Ok(Draws::from_files(
        paths,
        threads,
        ergode_compile::require_memory,
    )?)
}

impl SavedFit {
    /// Estimates, diagnostics and a verdict, in bounded memory.
    pub fn summary(&self) -> Result<Summary, Error> {
        match (&self.summary, &self.remembered) {
            (Some(summary), _) => Ok(summary.clone()),
            (None, Some(draws)) => Ok(draws.summary(self.threads)),
            (None, None) => Ok(Summary::from_files(&[&self.path], self.threads)?),
        }
    }

    /// The fit with all its draws, which are read back if they were too many to
    /// remember.
    pub fn into_memory(self) -> Result<Fit, Error> {
        let SavedFit {
            path,
            record,
            reports,
            remembered,
            threads,
            ..
        } = self;
        let draws = remembered.map_or_else(|| load(&[path], threads), Ok)?;
        Ok(Fit {
            draws,
            record,
            reports,
            threads,
        })
    }
}
