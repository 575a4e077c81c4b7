//! Runs chains on threads. Progress, interruption, output and checkpoints are
//! handled here and nowhere else.

mod checkpoint;
mod on_target;
mod queue;
mod source;
mod task;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::error::{Error, TargetError, stoppable};
use crate::report::{Report, Transition};
use crate::settings::{POOL, Settings};
use crate::target::Variable;
use crate::threads::supervise;
pub use checkpoint::{Checkpoint, Past, Slot};
use queue::Queue;
pub use source::{Origin, Plan, Source, Walk, target_of};
use task::{Halt, Task};

/// Where the draws of one chain go.
pub trait Sink: Send {
    /// Takes a draw, as the values of the target's variables.
    fn record(&mut self, transition: &Transition, row: &[f64]) -> Result<(), TargetError>;

    /// Called when the chain has stopped, for whatever reason. If the run is
    /// extended, more draws follow.
    fn finish(&mut self) -> Result<(), TargetError> {
        Ok(())
    }

    /// What earlier runs left of the chain. It is asked once.
    fn past(&mut self) -> Past {
        Past::default()
    }

    /// Is shown the last draw of its past, made again. The chain goes on
    /// exactly only if they are equal.
    fn compare(&mut self, _transition: &Transition, _row: &[f64]) -> Result<(), TargetError> {
        Ok(())
    }

    /// The least time that the chain works between checkpoints, if it is to
    /// make them. It works longer if they are costly, unless this is zero.
    fn checkpoint_interval(&self) -> Option<Duration> {
        None
    }

    /// Keeps a checkpoint, in place of the last in that slot. Nothing but time
    /// is lost if it doesn't.
    fn keep(&mut self, _slot: Slot, _checkpoint: &[u8]) -> Result<(), TargetError> {
        Ok(())
    }
}

/// Keeps the rows one after another.
impl Sink for Vec<f64> {
    fn record(&mut self, _: &Transition, row: &[f64]) -> Result<(), TargetError> {
        self.extend_from_slice(row);
        Ok(())
    }
}

/// How many iterations a chain has made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub warmup: u64,
    pub draws: u64,
}

/// The outcome of a run. After an interruption or an error it tells how far
/// each chain got.
#[derive(Debug)]
pub struct Run {
    pub reports: Vec<Report>,
    /// The error of the first chain that failed. It stopped the others.
    pub error: Option<Error>,
    /// Where a [`Part::Chain`] stopped, if it must [meet](Checkpoint::meet) the
    /// rest of its group before it goes on.
    pub waiting: Option<Checkpoint>,
}

/// Runs a chain for each of `sinks`.
///
/// `watch` is called on this thread every 50 ms, and can stop the run at the
/// next gradient.
pub fn run(
    source: &impl Source,
    settings: &Settings,
    sinks: &mut [impl Sink],
    watch: impl FnMut(&[Progress]) -> ControlFlow<()>,
) -> Run {
    run_until(source, settings, sinks, watch, None)
}

/// Given the sinks, it says how many draws each chain is to have, unless they
/// have enough.
pub type Extend<'a, S> = &'a mut dyn FnMut(&[S]) -> Result<Option<u64>, TargetError>;

/// Like [`run`], but when the chains have their draws, `extend` may ask for
/// more.
pub fn run_until<S: Sink>(
    source: &impl Source,
    settings: &Settings,
    sinks: &mut [S],
    watch: impl FnMut(&[Progress]) -> ControlFlow<()>,
    extend: Option<Extend<S>>,
) -> Run {
    run_chains(
        source,
        settings,
        Part::Groups { first: 0 },
        sinks,
        watch,
        extend,
    )
}

/// Some of a run's chains, which make the draws that they would in the whole.
#[derive(Debug, Serialize, Deserialize)]
pub enum Part {
    /// Whole groups of [`POOL`] chains, from their start to their end.
    Groups { first: usize },
    /// One chain, from its start or a checkpoint, as far as it can go alone.
    Chain {
        index: usize,
        checkpoint: Option<Checkpoint>,
    },
}

impl Part {
    /// The number of its first chain in the whole run.
    pub fn first(&self) -> usize {
        match *self {
            Part::Groups { first } => first,
            Part::Chain { index, .. } => index,
        }
    }
}

/// Like [`run`], for a part of the run that the settings describe.
pub fn run_part(
    source: &impl Source,
    settings: &Settings,
    part: Part,
    sinks: &mut [impl Sink],
    watch: impl FnMut(&[Progress]) -> ControlFlow<()>,
) -> Run {
    run_chains(source, settings, part, sinks, watch, None)
}

fn run_chains<S: Sink>(
    source: &dyn Source,
    settings: &Settings,
    part: Part,
    sinks: &mut [S],
    mut watch: impl FnMut(&[Progress]) -> ControlFlow<()>,
    mut extend: Option<Extend<S>>,
) -> Run {
    let width = match source.plan(settings) {
        Ok(plan) => plan.variables.iter().map(Variable::size).sum(),
        Err(error) => {
            return Run {
                reports: Vec::new(),
                error: Some(error),
                waiting: None,
            };
        }
    };
    keep_freed_memory();
    let counters = sinks.iter().map(|_| Counters::default()).collect();
    let job = Job {
        source,
        settings,
        width,
        first: part.first(),
        has_whole_groups: matches!(part, Part::Groups { .. }),
        counters,
        keeps_walks: extend.is_some(),
        stop: Arc::default(),
        started: Instant::now(),
        clock: AtomicU64::new(0),
    };
    let mut tasks: Vec<_> = sinks
        .iter_mut()
        .zip(job.first..)
        .map(|(sink, index)| Task::new(index, sink))
        .collect();
    tasks.chunks_mut(POOL).for_each(Task::choose_start);
    if let Part::Chain {
        checkpoint: Some(checkpoint),
        ..
    } = part
        && let Some(task) = tasks.first_mut()
    {
        task.start_from(checkpoint);
    }
    let mut draws = settings.draws;
    let outcome = loop {
        let queue = Queue::new(
            tasks
                .iter_mut()
                .zip(sinks.iter_mut().map(|sink| sink as &mut dyn Sink)),
            POOL,
        );
        let spawned = job.supervise(&|| job.work(&queue, draws), &mut watch);
        drop(queue);
        let Some(extend) = extend
            .as_mut()
            .filter(|_| spawned.is_ok() && !job.stop.load(Relaxed))
        else {
            break spawned;
        };
        match extend(sinks) {
            Ok(Some(more)) => draws = more,
            enough => break enough.map(drop).map_err(Error::Fatal),
        }
    };
    tasks.iter_mut().for_each(Task::end);
    let waiting = tasks.first_mut().and_then(|task| task.waiting.take());
    let (reports, errors): (Vec<_>, Vec<_>) = tasks
        .into_iter()
        .map(|task| (task.report, task.error))
        .unzip();
    Run {
        reports,
        error: errors.into_iter().flatten().next().or(outcome.err()),
        waiting,
    }
}

/// glibc gives freed memory back to the system, and faults it in again, unless
/// it has seen a larger block freed. That would take a tenth of warm-up. The
/// block is never touched, so it costs next to nothing.
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(30 << 20)));
}

/// What the threads share. It has no type parameters, so the sampler is
/// compiled once for all targets.
struct Job<'a> {
    source: &'a dyn Source,
    settings: &'a Settings,
    width: usize,
    /// The number of its first chain in the whole run.
    first: usize,
    /// Whether its chains can meet here.
    has_whole_groups: bool,
    counters: Vec<Counters>,
    /// Whether a chain that has its draws may be asked for more.
    keeps_walks: bool,
    stop: Arc<AtomicBool>,
    started: Instant,
    /// The microseconds since then, as of the latest watch. Reading it costs a
    /// chain far less than the time would.
    clock: AtomicU64,
}

/// Aligned so that no two chains write to one cache line.
#[derive(Default)]
#[repr(align(128))]
struct Counters {
    warmup: AtomicU64,
    draws: AtomicU64,
}

impl Job<'_> {
    fn supervise(
        &self,
        work: &(dyn Fn() + Sync),
        watch: &mut dyn FnMut(&[Progress]) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let threads = self.settings.thread_count().min(self.counters.len());
        let mut watch = || {
            self.clock
                .store(self.started.elapsed().as_micros() as u64, Relaxed);
            watch(&self.counters.iter().map(Counters::read).collect::<Vec<_>>())
        };
        supervise(
            threads,
            &self.stop,
            &|| self.source.host(&self.stop, work),
            &mut watch,
        )
    }

    /// Takes chains from the queue, each until it must wait for its group or
    /// has `draws`.
    fn work<'a>(&'a self, queue: &Queue<(&mut Task<'a>, &mut dyn Sink)>, draws: u64) {
        let _release = queue.releaser();
        while let Some((task, sink)) = queue.take(&self.stop) {
            let error = match stoppable(|| task.sample(self, sink, draws)) {
                Ok(Halt::Waiting) if self.has_whole_groups => {
                    queue.wait(task.index - self.first, (task, sink), Task::meet);
                    continue;
                }
                Ok(Halt::Waiting) => {
                    task.pause();
                    None
                }
                Ok(Halt::Ended) | Err(Error::Stopped) => None,
                Err(error) => Some(error),
            };
            let unfinished = sink.finish().err().map(Error::Fatal);
            task.error = error.or(unfinished);
            self.stop.fetch_or(task.error.is_some(), Relaxed);
            if !self.keeps_walks {
                task.end();
            }
            queue.done();
        }
    }
}

impl Counters {
    fn read(&self) -> Progress {
        Progress {
            warmup: self.warmup.load(Relaxed),
            draws: self.draws.load(Relaxed),
        }
    }
}
