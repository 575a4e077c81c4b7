//! One chain of a run.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use postcard::ser_flavors::Size;

use super::checkpoint::{Checkpoint, Counts, Pace, Past, Slot};
use super::{Job, Origin, Sink, Walk};
use crate::chain::InitialTuning;
use crate::error::Error;
use crate::math::random::key;
use crate::method::State;
use crate::report::{Event, Report, Transition};
use crate::settings::Settings;

/// Why a chain has left its thread.
pub(super) enum Halt {
    /// It must meet the others of its group.
    Waiting,
    /// It has its draws, or the run is to stop.
    Ended,
}

/// Aligned so that no two share a cache line.
#[repr(align(128))]
pub(super) struct Task<'a> {
    /// Its number in the whole run.
    pub index: usize,
    pub report: Report,
    pub error: Option<Error>,
    /// Where it stopped to wait for chains that run elsewhere.
    pub waiting: Option<Checkpoint>,
    walk: Option<Box<dyn Walk + 'a>>,
    counts: Counts,
    /// As in its [`Past`].
    recorded: u64,
    restart: u64,
    /// The checkpoints that it has yet to reach, the nearest last.
    ahead: Vec<Checkpoint>,
    pace: Pace,
    /// A checkpoint, and the time spent on it. It waits for the next draw, so
    /// that a chain that starts from it has a draw to compare.
    held: Option<(Vec<u8>, Duration)>,
}

impl<'a> Task<'a> {
    pub fn new(index: usize, sink: &mut dyn Sink) -> Task<'a> {
        let Past {
            draws: recorded,
            restart,
            checkpoints,
        } = sink.past();
        let decoded = checkpoints
            .iter()
            .filter_map(|bytes| Checkpoint::decode(bytes));
        // A chain that restarts passes over one draw. Even if it needs no more,
        // it then comes to all the meetings.
        let counts = Counts {
            draws: restart.saturating_sub(1),
            ..Counts::default()
        };
        let mut ahead: Vec<_> = decoded
            .filter(|it| it.counts.draws < recorded.max(1))
            .collect();
        ahead.sort_by_key(|it| std::cmp::Reverse(it.counts));
        Task {
            index,
            report: Report::default(),
            error: None,
            waiting: None,
            walk: None,
            counts,
            recorded,
            restart,
            ahead,
            pace: Pace::new(sink.checkpoint_interval()),
            held: None,
        }
    }

    /// Has it start from this checkpoint, whatever its sink has.
    pub fn start_from(&mut self, checkpoint: Checkpoint) {
        self.counts = checkpoint.counts;
        self.ahead = vec![checkpoint];
    }

    /// Has a group start after the latest meeting for which each chain has a
    /// checkpoint.
    pub fn choose_start(group: &mut [Task]) {
        let has =
            |task: &Task, meetings| task.ahead.iter().any(|it| it.counts.meetings == meetings);
        let mut latest_first = group[0].ahead.iter().map(|it| it.counts.meetings);
        let meetings = latest_first.find(|&meetings| group.iter().all(|task| has(task, meetings)));
        for task in group.iter_mut() {
            task.counts.meetings = meetings.unwrap_or(0);
        }
    }

    pub fn meet(group: &mut [(&mut Task, &mut dyn Sink)]) {
        let walks = group.iter_mut().filter_map(|(task, _)| task.walk.as_mut());
        State::meet(walks.filter_map(|walk| walk.state()));
        for (task, _) in group.iter_mut() {
            task.counts.meetings += 1;
        }
        // They are of use only together.
        if group
            .iter_mut()
            .all(|(task, _)| task.pace.is_due(Slot::Meeting) && task.can_save(Slot::Meeting))
        {
            for (task, sink) in group {
                if let Some((checkpoint, cost)) = task.checkpoint() {
                    // Before its first draw, a sink has nothing to lose.
                    let _ = task.keep(Slot::Meeting, *sink, &checkpoint, cost);
                }
            }
        }
    }

    /// Goes on from the furthest checkpoint that its meetings so far allow, or
    /// else from where it is, or from its beginning.
    fn prepare(&mut self, job: &'a Job) -> Result<(), Error> {
        let meetings = self.counts.meetings;
        let mut furthest = None;
        while let Some(passed) = self.ahead.pop_if(|it| it.counts.meetings <= meetings) {
            furthest = Some(passed).filter(|it| it.counts.meetings == meetings);
        }
        let origin = match furthest {
            Some(checkpoint) => {
                self.counts = checkpoint.counts;
                let (report, state) = checkpoint.into_parts();
                self.report = report;
                Origin::Saved(state)
            }
            None if self.walk.is_some() => return Ok(()),
            None => Origin::New(InitialTuning::default()),
        };
        let seed = match self.restart {
            0 => job.settings.seed,
            restart => key(!job.settings.seed, self.index, restart),
        };
        let settings = Settings {
            seed,
            ..job.settings.clone()
        };
        self.walk = Some(job.source.walk(&settings, self.index, origin, &job.stop)?);
        Ok(())
    }

    /// Advances the chain until it has `draws` or must wait.
    pub fn sample(&mut self, job: &'a Job, sink: &mut dyn Sink, draws: u64) -> Result<Halt, Error> {
        let mut seen = job.clock.load(Relaxed);
        self.prepare(job)?;
        let counters = &job.counters[self.index - job.first];
        let mut row = vec![0.0; job.width];
        counters.draws.store(self.counts.draws, Relaxed);
        while self.counts.draws < draws && !job.stop.load(Relaxed) {
            let now = job.clock.load(Relaxed);
            self.pace.worked += now - std::mem::replace(&mut seen, now);
            if self.pace.is_due(Slot::Latest) && self.held.is_none() {
                self.save(sink)?;
            }
            match self.walk().advance()? {
                event @ (Event::Pending | Event::Warmup) => {
                    if event == Event::Warmup {
                        self.counts.warmup += 1;
                    }
                    counters.warmup.store(self.counts.warmup, Relaxed);
                    if self.walk().state().is_some_and(|state| state.is_waiting()) {
                        self.pace.worked += job.clock.load(Relaxed) - seen;
                        return Ok(Halt::Waiting);
                    }
                }
                Event::Draw(transition) if self.counts.skipped + 1 < job.settings.thin => {
                    self.counts.skipped += 1;
                    self.counts.divergent |= transition.divergent;
                }
                Event::Draw(transition) => {
                    self.draw(job.settings.seed, sink, transition, &mut row)?;
                    counters.draws.store(self.counts.draws, Relaxed);
                }
            }
        }
        Ok(Halt::Ended)
    }

    /// Sets a waiting chain aside, to meet chains that run elsewhere.
    pub fn pause(&mut self) {
        let walk = self.walk.as_deref_mut().expect("it has started");
        self.waiting = Checkpoint::of(self.counts, &self.report, walk, State::clone);
    }

    pub fn end(&mut self) {
        if let Some(mut walk) = self.walk.take() {
            self.report.draws = self.counts.draws;
            walk.report(&mut self.report);
        }
    }

    #[inline]
    fn walk(&mut self) -> &mut dyn Walk {
        &mut **self.walk.as_mut().expect("it has started")
    }

    #[inline]
    fn draw(
        &mut self,
        seed: u64,
        sink: &mut dyn Sink,
        mut transition: Transition,
        row: &mut [f64],
    ) -> Result<(), Error> {
        // Thinning must not hide a divergence.
        transition.divergent |= std::mem::take(&mut self.counts.divergent);
        let key = key(seed, self.index, self.counts.draws);
        if let Some(reason) = self.walk().write_draw(key, row)? {
            self.report.partial_draws += 1;
            self.report.partial_reason.get_or_insert(reason);
        }
        if self.counts.draws >= self.recorded {
            sink.record(&transition, row)?;
        } else if self.counts.draws + 1 == self.recorded && self.recorded > self.restart {
            sink.compare(&transition, row)?;
        }
        self.counts.draws += 1;
        self.counts.skipped = 0;
        if transition.divergent {
            self.report.divergences += 1;
        }
        self.held.take().map_or(Ok(()), |(checkpoint, cost)| {
            self.keep(Slot::Latest, sink, &checkpoint, cost)
        })
    }

    #[cold]
    fn save(&mut self, sink: &mut dyn Sink) -> Result<(), Error> {
        match self
            .can_save(Slot::Latest)
            .then(|| self.checkpoint())
            .flatten()
        {
            Some((checkpoint, cost)) if self.counts.draws < self.restart.max(1) => {
                return self.keep(Slot::Latest, sink, &checkpoint, cost);
            }
            checkpoint => self.held = checkpoint,
        }
        Ok(())
    }

    fn can_save(&mut self, slot: Slot) -> bool {
        let walk = self.walk();
        let is_exact = !walk.has_learnt();
        let measure = |state| postcard::serialize_with_flavor(state, Size::default()).ok();
        let size = walk
            .state()
            .filter(|_| is_exact)
            .and_then(|state| measure(&*state));
        self.pace.affords(slot, size.unwrap_or(usize::MAX))
    }

    /// Its checkpoint as bytes, and the time that making it took.
    fn checkpoint(&mut self) -> Option<(Vec<u8>, Duration)> {
        let started = Instant::now();
        let walk = self.walk.as_deref_mut().filter(|walk| !walk.has_learnt())?;
        let checkpoint = Checkpoint::of(self.counts, &self.report, walk, |state| state)?;
        let bytes = postcard::to_allocvec(&checkpoint).ok()?;
        Some((bytes, started.elapsed()))
    }

    fn keep(
        &mut self,
        slot: Slot,
        sink: &mut dyn Sink,
        checkpoint: &[u8],
        cost: Duration,
    ) -> Result<(), Error> {
        let started = Instant::now();
        sink.keep(slot, checkpoint)?;
        self.pace.paid(slot, cost + started.elapsed());
        Ok(())
    }
}
