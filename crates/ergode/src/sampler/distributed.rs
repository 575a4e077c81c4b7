//! The chains of one fit, spread over workers that may be on other machines.
//!
//! A task takes one chain as far as it can go alone: to its end, or under
//! `auto` to the end of a round of warm-up or of the search for modes. There
//! its state comes back, meets those of its group, and goes out again, just as
//! on the threads of one machine. Tasks and their results are bytes, which only
//! the same version reads, so a binding has only to carry them.

use std::ops::Range;
use std::time::Instant;

use ergode_sample::{Checkpoint, POOL, Part};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Fit, Sampler, conclude};
use crate::recorder::{Layout, Recorder};
use crate::unsaved::Thinned;
use crate::{Draws, Error, Method, Progress, Record, Report, Seconds, Settings, Source};

/// Hands out the tasks of a fit, and puts their results together. The draws are
/// those that one machine would make.
///
/// ```
/// # use ergode::{Data, Model, Sampler, Settings};
/// # let model = Model::from_source("parameters { real x; } model { x ~ std_normal(); }", Data::default(), 1)?;
/// let settings = Settings::default();
/// let mut coordinator = Sampler::new(settings.clone()).coordinate(&model)?;
/// let mut tasks = coordinator.first_tasks();
/// while let Some(task) = tasks.pop() {
///     // This line may run anywhere that has the model and the settings.
///     let result = Sampler::new(settings.clone()).work(&model, &task)?;
///     tasks.extend(coordinator.receive(&result)?);
/// }
/// assert!(coordinator.finish().record.complete);
/// # Ok::<(), ergode::Error>(())
/// ```
pub struct Coordinator {
    settings: Settings,
    layout: Layout,
    record: Record,
    /// Whether each group must stay in one task from its start to its end.
    keeps_groups: bool,
    chains: Vec<Received>,
    started: Instant,
}

/// What has come back of one chain.
#[derive(Default)]
struct Received {
    report: Report,
    rows: Vec<f64>,
    unsaved: Option<Thinned>,
    waiting: Option<Checkpoint>,
}

/// The result of a task.
#[derive(Serialize, Deserialize)]
struct TaskResult {
    first: usize,
    chains: Vec<Sent>,
    /// Where its one chain stopped, if that must meet the others.
    waiting: Option<Checkpoint>,
}

/// One chain's share of an outcome.
#[derive(Serialize, Deserialize)]
struct Sent {
    /// As `run.json` has it, which leaves out the next two.
    report: String,
    notes: Vec<String>,
    partial_reason: Option<String>,
    rows: Vec<f64>,
    unsaved: Option<Thinned>,
}

impl Sampler<'_> {
    /// Begins a fit whose chains are to run elsewhere. It refuses at once what
    /// [`Sampler::to_memory`] would.
    pub fn coordinate(mut self, source: &impl Source) -> Result<Coordinator, Error> {
        if self.settings.until_ess.is_some() {
            return Err(Error::Usage(
                "`until_ess` can't extend chains on an executor; give `draws`, or leave out `executor`".into(),
            ));
        }
        let (layout, record) = self.prepare(source)?;
        self.require_draws(&layout)?;
        // Each task has a new density, which would forget what it had learnt.
        let may_learn = source.target(0).is_some_and(|target| target.may_learn());
        Ok(Coordinator {
            keeps_groups: may_learn && self.settings.method == Method::Auto,
            chains: (0..self.settings.chains)
                .map(|_| Received::default())
                .collect(),
            settings: self.settings,
            layout,
            record,
            started: Instant::now(),
        })
    }

    /// Does one of a [`Coordinator`]'s tasks. The sampler and the source must
    /// be like those that it was made from.
    pub fn work(mut self, source: &impl Source, task: &[u8]) -> Result<Vec<u8>, Error> {
        let part: Part = decode(task)?;
        let first = part.first();
        let count = match part {
            Part::Groups { .. } => group_of(first, self.settings.chains).len(),
            Part::Chain { .. } => 1,
        };
        let layout = self.layout(source)?;
        let mut recorders: Vec<_> = (0..count)
            .map(|_| Recorder::new(&layout, true, None))
            .collect();
        let run = ergode_sample::run_part(
            source,
            &self.settings,
            part,
            &mut recorders,
            &mut self.watch,
        );
        run.error.map_or(Ok(()), Err)?;
        let chains = run
            .reports
            .into_iter()
            .zip(recorders)
            .map(|(report, recorder)| Sent {
                report: serde_json::json!(report).to_string(),
                notes: report.notes,
                partial_reason: report.partial_reason.map(|reason| reason.to_string()),
                rows: recorder.rows,
                unsaved: recorder.unsaved.map(|held| held.thinned),
            });
        Ok(encode(&TaskResult {
            first,
            chains: chains.collect(),
            waiting: run.waiting,
        }))
    }
}

impl Coordinator {
    /// The tasks that begin the fit. They may run in any order, and a task that
    /// is lost may run again.
    pub fn first_tasks(&self) -> Vec<Vec<u8>> {
        let chains = 0..self.chains.len();
        if self.keeps_groups {
            let group = |first| encode(&Part::Groups { first });
            return chains.step_by(POOL).map(group).collect();
        }
        chains
            .map(|index| {
                encode(&Part::Chain {
                    index,
                    checkpoint: None,
                })
            })
            .collect()
    }

    /// Takes the result of a task, and returns the tasks that it makes ready.
    pub fn receive(&mut self, result: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
        let TaskResult {
            first,
            chains,
            waiting,
        } = decode(result)?;
        if chains.is_empty() || first.saturating_add(chains.len()) > self.chains.len() {
            return Err(Error::Usage(
                "a task's result belongs to another fit".into(),
            ));
        }
        for (chain, sent) in self.chains[first..].iter_mut().zip(chains) {
            *chain = sent.received()?;
        }
        self.chains[first].waiting = waiting;

        let numbers = group_of(first, self.chains.len());
        let group = &mut self.chains[numbers.clone()];
        if group.iter().any(|chain| chain.waiting.is_none()) {
            return Ok(Vec::new());
        }
        let mut checkpoints: Vec<_> = group
            .iter_mut()
            .filter_map(|chain| chain.waiting.take())
            .collect();
        Checkpoint::meet(&mut checkpoints);
        let task = |(index, checkpoint)| {
            encode(&Part::Chain {
                index,
                checkpoint: Some(checkpoint),
            })
        };
        Ok(numbers.zip(checkpoints).map(task).collect())
    }

    /// How far each chain had got when it last came back.
    pub fn progress(&self) -> Vec<Progress> {
        let progress = |Received { report, .. }: &Received| Progress {
            warmup: report.tuning.map_or(0, |tuning| tuning.iterations),
            draws: report.draws,
        };
        self.chains.iter().map(progress).collect()
    }

    /// The fit, with the draws of the chains that have ended.
    pub fn finish(self) -> Fit {
        let Coordinator {
            settings,
            layout,
            mut record,
            ..
        } = self;
        let mut reports = Vec::new();
        let mut chains = Vec::new();
        let mut unsaved = Vec::new();
        for chain in self.chains {
            reports.push(chain.report);
            chains.push(chain.rows);
            unsaved.extend(chain.unsaved);
        }
        conclude(&mut record, &reports);
        let seconds = self.started.elapsed().as_secs_f64();
        record.seconds = Seconds {
            compile: 0.0,
            sample: seconds,
            total: seconds,
        };
        if let Some(selection) = &layout.unsaved {
            let unsaved: Vec<_> = unsaved.iter().collect();
            let draws = reports.iter().map(|report| report.draws).sum();
            selection.record(
                &unsaved,
                &layout.header,
                draws,
                settings.threads,
                &mut record,
            );
        }
        let header = layout.header_after(&record);
        Fit {
            draws: Draws { header, chains },
            record,
            reports,
            threads: settings.threads,
        }
    }
}

impl Sent {
    fn received(self) -> Result<Received, Error> {
        let report = Report {
            notes: self.notes,
            partial_reason: self.partial_reason.map(Into::into),
            ..serde_json::from_str(&self.report).map_err(unreadable)?
        };
        Ok(Received {
            report,
            rows: self.rows,
            unsaved: self.unsaved,
            waiting: None,
        })
    }
}

/// The chains that meet with chain number `index`, of so many.
fn group_of(index: usize, chains: usize) -> Range<usize> {
    let first = index - index % POOL;
    first..chains.min(first.saturating_add(POOL))
}

fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(message).expect("it is serialisable")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    postcard::from_bytes(bytes).map_err(unreadable)
}

fn unreadable(why: impl std::fmt::Display) -> Error {
    Error::Usage(format!(
        "a message between workers can't be read ({why}); they must all have the same version of ergode"
    ))
}
