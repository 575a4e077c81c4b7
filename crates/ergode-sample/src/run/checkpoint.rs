//! What lets a chain go on after its run has ended.
//!
//! A run is deterministic, so a chain can always be made again from its seed,
//! passing over the draws that its sink has. A checkpoint is only a short cut
//! on that way. So one that is lost, old or unreadable costs nothing but time,
//! and they can be made by the clock.
//!
//! Chains that meet in warm-up need each other's states. A checkpoint says how
//! many meetings came before it. A group starts after the latest meeting for
//! which all its chains have one, and each takes any later one when it gets
//! there.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Walk;
use crate::method::State;
use crate::report::Report;

/// A chain works this many times as long as its last checkpoint took before it
/// makes another.
const WORK_PER_COST: u64 = 300;

/// What earlier runs left of a chain.
#[derive(Debug, Default)]
pub struct Past {
    /// How many draws the sink has. It is given only those that follow.
    pub draws: u64,
    /// How many of them come from a chain that can't be made again. One with a
    /// stream of its own follows them.
    pub restart: u64,
    pub checkpoints: Vec<Vec<u8>>,
}

/// A chain has two checkpoints at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// Made just after a meeting, along with those of the rest of its group.
    Meeting,
    Latest,
}

/// How far a chain has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Counts {
    pub meetings: u64,
    pub warmup: u64,
    pub draws: u64,
    /// The iterations since the last draw that was kept, and whether one of
    /// them diverged.
    pub skipped: u64,
    pub divergent: bool,
}

/// A chain that is not running, with all that it has counted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint<S = State> {
    pub(super) counts: Counts,
    gradient_evaluations: u64,
    density_evaluations: u64,
    divergences: u64,
    partial_draws: u64,
    partial_reason: Option<String>,
    state: S,
}

impl<S> Checkpoint<S> {
    /// That of a walk that has a state, which `hold` borrows or copies. The
    /// `report` has what the runner has counted.
    pub(super) fn of<'a>(
        counts: Counts,
        report: &Report,
        walk: &'a mut dyn Walk,
        hold: impl FnOnce(&'a State) -> S,
    ) -> Option<Checkpoint<S>> {
        let mut own = Report::default();
        walk.report(&mut own);
        Some(Checkpoint {
            counts,
            gradient_evaluations: report.gradient_evaluations + own.gradient_evaluations,
            density_evaluations: report.density_evaluations + own.density_evaluations,
            divergences: report.divergences,
            partial_draws: report.partial_draws,
            partial_reason: report.partial_reason.as_ref().map(ToString::to_string),
            state: hold(walk.state()?),
        })
    }
}

impl Checkpoint {
    /// Lets the chains of a group, which all wait, share what they have learnt.
    pub fn meet(group: &mut [Checkpoint]) {
        State::meet(group.iter_mut().map(|chain| &mut chain.state));
        for chain in group {
            chain.counts.meetings += 1;
        }
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<Checkpoint> {
        let (checkpoint, rest) = postcard::take_from_bytes(bytes).ok()?;
        rest.is_empty().then_some(checkpoint)
    }

    /// What had been counted, and the state to go on from.
    pub(super) fn into_parts(self) -> (Report, State) {
        let report = Report {
            gradient_evaluations: self.gradient_evaluations,
            density_evaluations: self.density_evaluations,
            divergences: self.divergences,
            partial_draws: self.partial_draws,
            partial_reason: self.partial_reason.map(Into::into),
            ..Report::default()
        };
        (report, self.state)
    }
}

/// When a chain makes its checkpoints, in microseconds of its own work.
pub(super) struct Pace {
    pub worked: u64,
    interval: u64,
    /// By slot, when the last was made and when the next is due.
    last: [u64; 2],
    due: [u64; 2],
}

impl Pace {
    pub fn new(interval: Option<Duration>) -> Pace {
        let interval = interval
            .and_then(|interval| interval.as_micros().try_into().ok())
            .unwrap_or(u64::MAX);
        Pace {
            worked: 0,
            interval,
            last: [0; 2],
            due: [interval; 2],
        }
    }

    #[inline]
    pub fn is_due(&self, slot: Slot) -> bool {
        self.worked >= self.due[slot as usize]
    }

    /// Whether the work since the last pays for one of this size, at a
    /// microsecond a byte. If not, it is put off.
    pub fn affords(&mut self, slot: Slot, bytes: usize) -> bool {
        if self.interval > 0 {
            self.due[slot as usize] = self.last[slot as usize].saturating_add(bytes as u64);
        }
        self.is_due(slot)
    }

    pub fn paid(&mut self, slot: Slot, cost: Duration) {
        let wait = if self.interval > 0 {
            self.interval.max(WORK_PER_COST * cost.as_micros() as u64)
        } else {
            0
        };
        self.last[slot as usize] = self.worked;
        self.due[slot as usize] = self.worked.saturating_add(wait);
    }
}
