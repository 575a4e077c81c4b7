//! The output times that are still ahead, and the count of the steps towards
//! the next.

use super::SolverFailure;
use super::point::{Lanes, Sizes};
use crate::resources::interrupt;

/// How many steps pass between looks at whether the solver is to stop. It is a
/// power of two.
const HEEDED: u64 = 32;
/// From this many steps on, each doubling is a time to ask whether the limit
/// can be met.
const PATIENCE: u64 = 1 << 15;
/// The solver gives up if the steps that it has taken, times the factor by
/// which it would miss its limit, are more than this. So the more hopeless a
/// system is, the sooner.
const DOUBT: f64 = (1 << 20) as f64;
/// It never gives up on a smaller factor, or while its pace grows by more than
/// this, as when a transient is dying away.
const LEAST_MISS: f64 = 1.5;
const STEADY: f64 = 1.05;

pub struct Outputs<'a> {
    pub times: &'a [f64],
    states: &'a mut [f64],
    tangents: &'a mut [Lanes],
    limit: u64,
    all_steps: u64,
    /// Since the last output.
    steps: u64,
    /// The time that was reached after a quarter of those, and after half, as
    /// of their last doubling.
    reached: [f64; 2],
}

impl<'a> Outputs<'a> {
    pub fn new(
        times: &'a [f64],
        states: &'a mut [f64],
        tangents: &'a mut [Lanes],
        limit: u64,
    ) -> Self {
        Outputs {
            times,
            states,
            tangents,
            limit,
            all_steps: 0,
            steps: 0,
            reached: [0.0; 2],
        }
    }

    /// The next output and the places for its results, if a solver that has
    /// reached `now` has passed it.
    #[inline(always)]
    pub fn due<const N: usize>(
        &mut self,
        now: f64,
        sizes: Sizes<N>,
    ) -> Option<(f64, &'a mut [f64], &'a mut [Lanes])> {
        let (&time, later) = self.times.split_first().filter(|&(&time, _)| time <= now)?;
        self.times = later;
        self.steps = 0;
        Some((
            time,
            self.states.split_off_mut(..sizes.states())?,
            self.tangents.split_off_mut(..sizes.tangents())?,
        ))
    }

    #[inline(always)]
    pub fn count_step(&mut self, now: f64) -> Result<(), SolverFailure> {
        self.steps += 1;
        self.all_steps += 1;
        if self.all_steps.is_multiple_of(HEEDED) {
            interrupt::check();
        }
        if self.steps > self.limit {
            return Err(SolverFailure::TooManySteps(self.times[0]));
        }
        if self.steps >= PATIENCE / 4 && self.steps.is_power_of_two() {
            self.project(now)
        } else {
            Ok(())
        }
    }

    /// Gives up if the pace is steady, and far too slow.
    #[cold]
    fn project(&mut self, now: f64) -> Result<(), SolverFailure> {
        let [quarter, half] = self.reached;
        self.reached = [half, now];
        let time = self.times[0];
        let steps = self.steps as f64;
        let earlier_pace = 4.0 * (half - quarter) / steps;
        let pace = 2.0 * (now - half) / steps;
        let needed = steps + (time - now) / pace;
        let is_hopeless = needed / self.limit as f64 > LEAST_MISS.max(DOUBT / steps);
        if self.steps >= PATIENCE && pace <= STEADY * earlier_pace && is_hopeless {
            return Err(SolverFailure::Hopeless { time, needed });
        }
        Ok(())
    }
}
