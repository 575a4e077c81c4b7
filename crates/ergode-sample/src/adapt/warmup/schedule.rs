//! When the rounds of warm-up end.
//!
//! Each round is a quarter as long as all that came before, and ends with a new
//! map. A last round tunes the steps alone, and then everything is frozen.

use serde::{Deserialize, Serialize};

use crate::kernel::Scaling;
use crate::settings::Settings;
use crate::settings::policy::schedule::*;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Schedule {
    iterations: u64,
    /// How many iterations count as one, in the schedule and for the metric. A
    /// kernel of one step needs many to move as far as a trajectory does.
    stride: u64,
    /// The length of warm-up, if it was given or has been decided.
    length: Option<u64>,
    /// The most that it may be decided to be.
    cap: u64,
    /// The iteration that ends the round.
    round_end: u64,
    /// Whether the map may still change.
    is_fitting: bool,
}

impl Schedule {
    pub fn new(settings: &Settings, dimension: usize, is_fitting: bool) -> Schedule {
        let usual = USUAL_FREEZE + LAST_ROUND;
        let longest_stride = settings.warmup.map_or(u64::MAX, |length| length / usual);
        let stride = Scaling::stride_of(settings.method, dimension)
            .min(longest_stride)
            .max(1);
        let length = settings.warmup.or((!is_fitting).then_some(stride * usual));
        let mut schedule = Schedule {
            iterations: 0,
            stride,
            length,
            cap: u64::MAX,
            round_end: 0,
            is_fitting,
        };
        schedule.plan_round();
        schedule
    }

    /// Call it before the first iteration.
    pub fn cap(&mut self, most: u64) {
        self.cap = most;
        self.length = self.length.map(|length| length.min(most));
        self.plan_round();
    }

    #[inline]
    pub fn iterations(&self) -> u64 {
        self.iterations
    }

    /// The iterations so far, counting a stride as one.
    pub fn time(&self) -> u64 {
        self.iterations / self.stride
    }

    pub fn is_at_stride(&self) -> bool {
        self.iterations.is_multiple_of(self.stride)
    }

    #[inline]
    pub fn is_over(&self) -> bool {
        self.length == Some(self.iterations)
    }

    #[inline]
    pub fn is_fitting(&self) -> bool {
        self.is_fitting
    }

    /// Whether a round has ended, and the chain may not go on until it has met
    /// the others.
    #[inline]
    pub fn is_waiting(&self) -> bool {
        self.iterations == self.round_end
    }

    /// Whether the map is to be frozen now, if the length of warm-up is known.
    pub fn is_last_fit(&self) -> Option<bool> {
        self.length
            .map(|length| last_fit(length) == self.iterations)
    }

    pub fn count_iteration(&mut self) {
        self.iterations += 1;
    }

    /// Follows a meeting of this many chains, whose maps may have `settled`.
    pub fn next_round(&mut self, settled: bool, chains: usize) {
        if self.is_last_fit().unwrap_or(settled) {
            let last_round = self.stride * SHORTEST_LAST_ROUND.max(LAST_ROUND / chains as u64);
            self.length
                .get_or_insert(self.cap.min(self.iterations + last_round));
            self.is_fitting = false;
        }
        self.plan_round();
    }

    fn plan_round(&mut self) {
        let round = (self.iterations / ROUND_DIVISOR).max(SHORTEST_ROUND * self.stride);
        if self.iterations + 2 * round >= last_fit(self.cap) {
            self.length.get_or_insert(self.cap);
        }
        self.is_fitting &= self.length.map(last_fit) != Some(0);
        self.round_end = match self.length.map(last_fit) {
            _ if !self.is_fitting => self.length.filter(|_| !self.is_over()).unwrap_or(u64::MAX),
            // A remnant joins the round before it.
            Some(last) if self.iterations + round + round / 2 >= last => last,
            _ => self.iterations + round,
        };
    }
}

/// Where the map is frozen in a warm-up of this length.
fn last_fit(length: u64) -> u64 {
    length - (length / GIVEN_LAST_DIVISOR).max(length.div_ceil(2).min(SHORTEST_GIVEN_LAST))
}
