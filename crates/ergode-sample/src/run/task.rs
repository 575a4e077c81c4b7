//! One chain of a run.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::checkpoint::{Checkpoint, Pace, Past, Place, Slot};
use super::{Job, Sink};
use crate::error::Error;
use crate::math::random::key;
use crate::method::auto::Auto;
use crate::report::{Event, Report, Transition};
use crate::run::Walk;
use crate::settings::Settings;

/// Aligned so that no two share a cache line.
#[repr(align(128))]
pub(super) struct Task<'a> {
    pub index: usize,
    pub report: Report,
    pub error: Option<Error>,
    walk: Option<Box<dyn Walk + 'a>>,
    place: Place,
    /// As in its [`Past`].
    recorded: u64,
    restart: u64,
    /// The checkpoints that it has yet to reach, the nearest last.
    ahead: Vec<Checkpoint<'a>>,
    pace: Pace,
    /// A checkpoint, and the time spent on it. It waits for the next draw, so
    /// that a chain that starts from it has a draw to compare.
    held: Option<(Vec<u8>, Duration)>,
}

impl<'a> Task<'a> {
    pub fn new(job: &'a Job, index: usize, sink: &mut dyn Sink) -> Task<'a> {
        let Past {
            draws: recorded,
            restart,
            checkpoints,
        } = sink.past();
        let decoded = checkpoints
            .iter()
            .filter_map(|bytes| Checkpoint::decode(job, index, bytes));
        // A chain that restarts passes over one draw. Even if it needs no more,
        // it then comes to all the meetings.
        let place = Place {
            draws: restart.saturating_sub(1),
            ..Place::default()
        };
        let mut ahead: Vec<_> = decoded
            .filter(|it| it.place.draws < recorded.max(1))
            .collect();
        ahead.sort_by_key(|it| std::cmp::Reverse(it.place));
        let (report, pace) = (Report::default(), Pace::new(sink.checkpoint_interval()));
        Task {
            index,
            report,
            error: None,
            walk: None,
            place,
            recorded,
            restart,
            ahead,
            pace,
            held: None,
        }
    }

    /// Has a group start after the latest meeting for which each chain has a
    /// checkpoint.
    pub fn choose_start(group: &mut [Task]) {
        let has = |task: &Task, meetings| task.ahead.iter().any(|it| it.place.meetings == meetings);
        let mut latest_first = group[0].ahead.iter().map(|it| it.place.meetings);
        let meetings = latest_first.find(|&meetings| group.iter().all(|task| has(task, meetings)));
        group
            .iter_mut()
            .for_each(|task| task.place.meetings = meetings.unwrap_or(0));
    }

    pub fn meet(group: &mut [(&mut Task, &mut dyn Sink)]) {
        let walks = group.iter_mut().filter_map(|(task, _)| task.walk.as_mut());
        Auto::meet(&mut walks.filter_map(|walk| walk.waiting()).collect::<Vec<_>>());
        group
            .iter_mut()
            .for_each(|(task, _)| task.place.meetings += 1);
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

    /// Breaks if the chain is done, and continues if it is to wait.
    pub fn sample(
        &mut self,
        job: &'a Job,
        sink: &mut dyn Sink,
        draws: u64,
    ) -> Result<ControlFlow<()>, Error> {
        while let Some(reached) = self
            .ahead
            .pop_if(|it| it.place.meetings <= self.place.meetings)
        {
            if reached.place.meetings == self.place.meetings {
                (self.place, self.report, self.walk) =
                    (reached.place, reached.report, Some(reached.walk));
            }
        }
        let mut seen = job.clock.load(Relaxed);
        if self.walk.is_none() {
            let seed = job.settings.seed;
            let seed = if self.restart == 0 {
                seed
            } else {
                key(!seed, self.index, self.restart)
            };
            self.walk = Some(job.source.walk(
                &Settings {
                    seed,
                    ..job.settings.clone()
                },
                self.index,
                &job.stop,
            )?);
        }
        let (counters, mut row) = (&job.counters[self.index], vec![0.0; job.width]);
        counters.draws.store(self.place.draws, Relaxed);
        while self.place.draws < draws && !job.stop.load(Relaxed) {
            let now = job.clock.load(Relaxed);
            self.pace.worked += now - std::mem::replace(&mut seen, now);
            if self.pace.is_due(Slot::Latest) && self.held.is_none() {
                self.save(sink)?;
            }
            match self.walk().advance()? {
                event @ (Event::Pending | Event::Warmup) => {
                    self.place.warmup += u64::from(event == Event::Warmup);
                    counters.warmup.store(self.place.warmup, Relaxed);
                    if self.walk().waiting().is_some() {
                        self.pace.worked += job.clock.load(Relaxed) - seen;
                        return Ok(ControlFlow::Continue(()));
                    }
                }
                Event::Draw(transition) if self.place.skipped + 1 < job.settings.thin => {
                    self.place.skipped += 1;
                    self.place.divergent |= transition.divergent;
                }
                Event::Draw(transition) => {
                    self.draw(job.settings.seed, sink, transition, &mut row)?;
                    counters.draws.store(self.place.draws, Relaxed);
                }
            }
        }
        Ok(ControlFlow::Break(()))
    }

    pub fn end(&mut self) {
        if let Some(mut walk) = self.walk.take() {
            self.report.draws = self.place.draws;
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
        transition.divergent |= std::mem::take(&mut self.place.divergent);
        let key = key(seed, self.index, self.place.draws);
        if let Some(reason) = self.walk().write_draw(key, row)? {
            self.report.partial_draws += 1;
            self.report.partial_reason.get_or_insert(reason);
        }
        if self.place.draws >= self.recorded {
            sink.record(&transition, row)?;
        } else if self.place.draws + 1 == self.recorded && self.recorded > self.restart {
            sink.compare(&transition, row)?;
        }
        (self.place.draws, self.place.skipped) = (self.place.draws + 1, 0);
        self.report.divergences += u64::from(transition.divergent);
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
            Some((checkpoint, cost)) if self.place.draws < self.restart.max(1) => {
                return self.keep(Slot::Latest, sink, &checkpoint, cost);
            }
            checkpoint => self.held = checkpoint,
        }
        Ok(())
    }

    fn can_save(&mut self, slot: Slot) -> bool {
        let size = self.walk().state().map_or(usize::MAX, |state| state.size());
        self.pace.affords(slot, size)
    }

    fn checkpoint(&mut self) -> Option<(Vec<u8>, Duration)> {
        let started = Instant::now();
        Some((
            Checkpoint::encode(self.place, &self.report, &mut **self.walk.as_mut()?)?,
            started.elapsed(),
        ))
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
