//! Cuts a step of NUTS into shorter ones where the target needs them
//! (Bou-Rabee, Carpenter, Kleppe and Liu 2025).
//!
//! A step along which the energy varies too much is tried again as 2, 4, 8...
//! steps. That is reversible only if the way back would be cut the same, so
//! every coarser cut must then fail from the far end too. The limit is so wide
//! that steps which are in no trouble never come here, and cost nothing more.

use pulp::Simd;
use serde::{Deserialize, Serialize};

use crate::kernel::leapfrog::Leapfrog;

/// The most that the energy may vary along one step.
pub(crate) const TOLERANCE: f64 = 4.0;

/// The finest cut has 2 to this power steps.
const LEVELS: u32 = 8;

/// From this level on, a density that is not finite is taken for a wall, which
/// no cut can pass.
const WALL_LEVEL: u32 = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Refinement {
    /// The slots of the step's ends, and two for the states between.
    ends: [usize; 2],
    spare: [usize; 2],
    step: f64,
    /// The cut being tried has 2 to this power steps, of which `made` are done.
    level: u32,
    made: u32,
    /// Whether a cut has passed, so that coarser ones are being tried
    /// backwards.
    checking: bool,
    /// The slot whose gradient is awaited.
    slot: usize,
    least: f64,
    most: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refined {
    /// Another gradient is wanted.
    Pending,
    /// The far end is in its slot.
    Done,
    /// The way back would be cut differently.
    Irreversible,
    /// No cut is fine enough.
    Exhausted,
}

impl Refinement {
    /// Starts again on a step that failed whole.
    pub fn begin(
        simd: impl Simd,
        leapfrog: &mut Leapfrog,
        ends: [usize; 2],
        spare: [usize; 2],
        step: f64,
    ) -> Refinement {
        let mut refinement = Refinement {
            ends,
            spare,
            step,
            level: 0,
            made: 0,
            checking: false,
            slot: 0,
            least: 0.0,
            most: 0.0,
        };
        refinement.try_level(simd, leapfrog, 1);
        refinement
    }

    #[inline(always)]
    pub fn tell(&mut self, simd: impl Simd, leapfrog: &mut Leapfrog, log_density: f64) -> Refined {
        let energy = leapfrog.finish_step(simd, self.slot, self.short_step(), log_density);
        self.least = self.least.min(energy);
        self.most = self.most.max(energy);
        self.made += 1;
        let passes = energy.is_finite() && self.most - self.least <= TOLERANCE;
        let at_wall = !energy.is_finite() && self.level >= WALL_LEVEL;
        match (passes, self.checking) {
            (_, true) if at_wall => return Refined::Irreversible,
            (true, _) if self.made < 1 << self.level => self.step_on(simd, leapfrog),
            (true, true) => return Refined::Irreversible,
            (false, true) if self.level == 0 => return Refined::Done,
            (true, false) | (false, true) => {
                self.checking = true;
                self.try_level(simd, leapfrog, self.level - 1);
            }
            (false, false) if at_wall || self.level == LEVELS => return Refined::Exhausted,
            (false, false) => self.try_level(simd, leapfrog, self.level + 1),
        }
        Refined::Pending
    }

    fn short_step(&self) -> f64 {
        (if self.checking { -self.step } else { self.step }) / f64::from(1 << self.level)
    }

    #[inline(always)]
    fn try_level(&mut self, simd: impl Simd, leapfrog: &mut Leapfrog, level: u32) {
        self.level = level;
        self.made = 0;
        self.slot = self.ends[usize::from(self.checking)];
        self.least = leapfrog.state(self.slot).energy;
        self.most = self.least;
        self.step_on(simd, leapfrog);
    }

    #[inline(always)]
    fn step_on(&mut self, simd: impl Simd, leapfrog: &mut Leapfrog) {
        let arrives = !self.checking && self.made + 1 == 1 << self.level;
        let to = if arrives {
            self.ends[1]
        } else {
            self.spare[self.made as usize % 2]
        };
        leapfrog.begin_step(simd, self.slot, to, self.short_step());
        self.slot = to;
    }
}
