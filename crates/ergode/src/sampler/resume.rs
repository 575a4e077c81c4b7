//! Goes on with a fit in a folder.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use ergode_draws::{Resumption, chain_settings};
use ergode_sample::Slot;
use serde_json::{from_value, json};

use super::saved::close;
use super::{SPLICED, Sampler, SavedFit, resumption};
use crate::recorder::Recorder;
use crate::{Error, Folder, Progress, Record, Settings, Source};

/// Finishes the fit of `target` that is in a folder. See [`Resume`].
pub fn resume(target: &impl Source, folder: impl AsRef<Path>) -> Result<SavedFit, Error> {
    Resume::open(folder)?.run(target)
}

/// A fit in a folder that is about to be finished or extended.
///
/// On the same version and instruction set it gets exactly the draws of an
/// unbroken run. Elsewhere each chain warms up again and adds new draws to its
/// old ones, and a note says so.
pub struct Resume<'a> {
    sampler: Sampler<'a>,
    folder: Folder,
    record: Record,
}

impl<'a> Resume<'a> {
    /// Claims the folder, and reads its settings.
    pub fn open(folder: impl AsRef<Path>) -> Result<Resume<'a>, Error> {
        let (folder, record) = Folder::open(folder.as_ref())?;
        if record.resumption.is_none() {
            return Err(refusal(
                &folder,
                "only a fit that `sample` made has chains to go on with",
            ));
        }
        let unreadable = |why| {
            refusal(
                &folder,
                &format!("the settings in run.json can't be read: {why}"),
            )
        };
        let settings: Settings = from_value(record.settings.clone()).map_err(unreadable)?;
        let keep = from_value(record.settings["keep"].clone()).map_err(unreadable)?;
        let sampler = Sampler {
            keep,
            ..Sampler::new(Settings {
                seed: record.seed,
                ..settings
            })
        };
        Ok(Resume {
            sampler,
            folder,
            record,
        })
    }

    /// What its `run.json` says.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// The draws that each chain is to have, unless they are to go on until an
    /// effective sample size.
    pub fn planned_draws(&self) -> u64 {
        self.record
            .resumption
            .as_ref()
            .map_or(0, |resumption| resumption.draws)
    }

    /// Extends each chain to this many draws.
    pub fn draws(mut self, draws: u64) -> Result<Resume<'a>, Error> {
        let planned = self.planned_draws();
        if draws < planned {
            let problem =
                format!("the fit is to have {planned} draws a chain, and can't be cut to {draws}");
            return Err(Error::Usage(problem));
        }
        self.sampler.settings.draws = draws;
        resumption(&mut self.record).draws = draws;
        self.record.settings["draws"] = json!(draws);
        self.record.complete = self.record.complete && draws == planned;
        Ok(self)
    }

    /// Uses this many threads, and not as many as before.
    pub fn threads(mut self, threads: usize) -> Resume<'a> {
        self.sampler.settings.threads = Some(threads);
        self
    }

    /// As [`Sampler::watch`].
    pub fn watch(self, watch: impl FnMut(&[Progress]) -> ControlFlow<()> + 'a) -> Resume<'a> {
        Resume {
            sampler: self.sampler.watch(watch),
            ..self
        }
    }

    /// As [`Sampler::checkpoint_every`].
    pub fn checkpoint_every(self, interval: Duration) -> Resume<'a> {
        Resume {
            sampler: self.sampler.checkpoint_every(interval),
            ..self
        }
    }

    /// `target` must be the one that the fit was made from, with the same
    /// starting values.
    pub fn run(self, target: &impl Source) -> Result<SavedFit, Error> {
        let Resume {
            mut sampler,
            folder,
            mut record,
        } = self;
        let started = Instant::now();
        let Resumption { engine, inputs, .. } = sampler.resumption(target)?;
        let then = resumption(&mut record);
        let is_same_engine = engine == then.engine;
        if let Some(names) = crate::inputs::changes(&then.inputs, &inputs, is_same_engine) {
            return Err(refusal(
                &folder,
                &format!("there has been a change in {names}"),
            ));
        }
        let layout = sampler.layout(target)?;
        let planned = then.draws;
        let reopen = |index| {
            folder.reopen_chain(
                index,
                &chain_settings(index, &record, &layout.header),
                &layout.header,
            )
        };
        let chains = (0..sampler.settings.chains)
            .map(reopen)
            .collect::<Result<Vec<_>, _>>()?;
        let lengths: Vec<u64> = chains.iter().map(|(_, written)| written.draws).collect();

        let reports = if record.complete && lengths.iter().all(|&length| length >= planned) {
            folder.finish(&record, &layout.header, &lengths)?;
            record
                .chains
                .iter()
                .map(|chain| from_value(chain.clone()).unwrap_or_default())
                .collect()
        } else {
            if !is_same_engine {
                [Slot::Meeting, Slot::Latest]
                    .into_iter()
                    .try_for_each(|slot| folder.remove_checkpoints(slot as usize))?;
                let spliced = lengths.iter().any(|&length| length > 0);
                *resumption(&mut record) = Resumption {
                    draws: planned,
                    engine,
                    inputs,
                    restarts: lengths,
                    spliced,
                };
                record.notes = spliced.then(|| SPLICED.into()).into_iter().collect();
            }
            record.complete = false;
            folder.write_record(&record)?;
            let files = |(index, chain)| sampler.files(&folder, &mut record, index, chain);
            let files = chains.into_iter().enumerate().map(files);
            let mut recorders: Vec<_> = files
                .map(|files| Recorder::new(&layout, false, Some(files)))
                .collect();
            let run = sampler.run(target, &layout, &mut recorders, &mut record, started);
            close(&folder, &record, &layout.header, run)?
        };
        let threads = sampler.settings.threads;
        Ok(SavedFit {
            path: folder.path().into(),
            record,
            reports,
            remembered: None,
            summary: None,
            threads,
        })
    }
}

fn refusal(folder: &Folder, problem: &str) -> Error {
    Error::Data(format!("can't resume {}: {problem}", folder.path().display()).into())
}
