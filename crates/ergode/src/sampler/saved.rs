//! Samples into a folder.

use std::path::{Path, PathBuf};
use std::time::Instant;

use ergode_draws::{ChainWriter, Written};
use ergode_sample::{Run, Slot};

use super::{Fit, Sampler, course, draws};
use crate::recorder::{ChainFiles, Recorder};
use crate::{Draws, Error, Folder, Header, Record, Report, Settings, Source, Summary};

/// A saved fit of up to this many values (128 MB) also stays in memory, so its summary need not parse it.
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
    pub(super) threads: Option<usize>,
}

impl Sampler<'_> {
    /// Streams the draws to a folder, so that the run can be [resumed](super::Resume) whatever stops it.
    ///
    /// If the target fails before it has given a draw, nothing is left.
    pub fn to_folder(mut self, target: &impl Source, folder: Folder) -> Result<SavedFit, Error> {
        let started = Instant::now();
        let (layout, mut record) = self.prepare(target).inspect_err(|_| folder.discard())?;
        let Settings { chains, draws: planned, threads, until_ess, .. } = self.settings;
        let remembers = until_ess.is_none()
            && chains as f64 * planned as f64 * layout.header.columns.len() as f64 <= REMEMBERED_VALUES;
        record.format = folder.format();
        let written = folder.write_record(&record);
        let recorder = |index| {
            let writer = folder.chain(index, &comments(index, &record, &layout.header), &layout.header)?;
            let files = self.files(&folder, &mut record, index, (writer, Written::default()));
            Ok(Recorder::new(&layout, remembers, Some(files)))
        };
        let recorders = written.and_then(|()| (0..chains).map(recorder).collect());
        let mut recorders: Vec<_> = recorders.inspect_err(|_| folder.discard())?;

        let run = self.run(target, &layout, &mut recorders, &mut record, started);
        let has_draws = run.reports.iter().any(|report| report.draws > 0);
        let reports = close(&folder, &record, run).inspect_err(|error| {
            if !has_draws && !matches!(error, Error::Files(_)) {
                folder.discard();
            }
        })?;
        let remembered = remembers.then(|| draws(&layout, recorders, &record));
        Ok(SavedFit { path: folder.path().into(), record, reports, remembered, threads })
    }

    pub(super) fn files<'f>(
        &self,
        folder: &'f Folder,
        record: &mut Record,
        index: usize,
        (writer, written): (ChainWriter, Written),
    ) -> ChainFiles<'f> {
        let (course, checkpoint_interval) = (course(record), self.checkpoint_interval);
        let restart = course.restarts.get(index).map_or(0, |&restart| restart.min(written.draws));
        let is_known = !course.inputs.is_empty();
        ChainFiles {
            folder,
            index,
            writer,
            written,
            restart,
            checkpoint_interval,
            is_known,
            is_spliced: false,
        }
    }
}

/// Writes the record of a run that has stopped, and returns its reports or its error.
pub(super) fn close(folder: &Folder, record: &Record, run: Run) -> Result<Vec<Report>, Error> {
    let written = folder.write_record(record);
    run.error.map_or(Ok(()), Err)?;
    written?;
    if record.complete {
        // They are large, and an extension has little use for them.
        folder.remove_checkpoints(Slot::Meeting as usize)?;
    }
    Ok(run.reports)
}

/// They hold no time and no path, so that equal draws give equal files.
pub(super) fn comments(chain: usize, record: &Record, header: &Header) -> [(&'static str, String); 5] {
    [
        ("ergode_version", record.version.clone()),
        ("method", header.approximation.as_ref().map_or("sample", |it| &it.method).into()),
        ("id", (chain + 1).to_string()),
        ("seed", record.seed.to_string()),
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
        let mut file = folder.chain(index, &comments(index, record, header), header)?;
        rows.chunks_exact(header.columns.len().max(1)).try_for_each(|row| file.write_row(row))?;
        file.finish()
    };
    let written =
        chains.into_iter().enumerate().try_for_each(write).and_then(|()| folder.write_record(record));
    Ok(written.inspect_err(|_| folder.discard())?)
}

/// Reads chains' files and fits' folders as the chains of one fit, unless they won't fit in memory.
pub fn load(paths: &[impl AsRef<Path>], threads: Option<usize>) -> Result<Draws, Error> {
    Ok(Draws::from_files(paths, threads, ergode_compile::require_memory)?)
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
        let draws = remembered.map_or_else(|| load(&[path], threads), Ok)?;
        Ok(Fit { draws, record, reports, threads })
    }
}
