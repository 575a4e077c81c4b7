//! Hamiltonian Monte Carlo with a given number of steps (Duane et al. 1987), by
//! the leapfrog or the split integrator.

use pulp::Simd;
use rand::Rng;
use serde::{Deserialize, Serialize};

use super::leapfrog::{Leapfrog, Turn, diverges};
use super::{Scaling, StepUnit, accept_or_reject, acceptance};
use crate::math::random::Random;
use crate::report::Transition;
use crate::settings::Settings;
use crate::settings::policy::kernel::ACCEPTANCE;

pub(crate) const SCALING: Scaling = Scaling {
    acceptance: |_| ACCEPTANCE,
    stride: |_| 1,
    unit: StepUnit::Time,
    kept_share: 1.0,
};

/// The length of trajectories, if it was given, and the share of it by which
/// they vary.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Length {
    steps: Option<u32>,
    jitter: f64,
}

impl Length {
    pub fn new(&Settings { steps, jitter, .. }: &Settings) -> Length {
        Length {
            steps,
            jitter: jitter.unwrap_or(if steps.is_some() { 0.0 } else { 0.5 }),
        }
    }

    pub fn is_given(&self) -> bool {
        self.steps.is_some()
    }

    /// Jitters the given length, or else the `tuned` one. It rounds at random,
    /// so that the mean is kept.
    pub fn draw(&self, tuned: f64, random: &mut Random) -> u32 {
        let steps = self.steps.map_or(tuned, f64::from)
            * (1.0 + self.jitter * random.random_range(-1.0..1.0));
        ((steps + random.random::<f64>()) as u32).max(1)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Hmc {
    step: f64,
    length: u32,
    /// The split step that stands in for the leapfrog step, if any.
    turn: Option<Turn>,
    /// Whether a failure is only a rejection. Leaps take turns with NUTS, which
    /// shortens its steps where it must, and reports what still diverges.
    is_leap: bool,
    /// The slots of the state that it set out from, and of the one whose
    /// gradient is awaited.
    origin: usize,
    leaf: usize,
    steps: u32,
}

impl Hmc {
    /// Starts a transition of `length` steps from the state in `draw`, and asks
    /// for its first gradient.
    #[inline(always)]
    pub fn begin(
        simd: impl Simd,
        leapfrog: &mut Leapfrog,
        draw: usize,
        step: f64,
        length: u32,
    ) -> Hmc {
        let mut hmc = Hmc {
            step,
            length,
            turn: None,
            is_leap: false,
            origin: draw,
            leaf: draw,
            steps: 0,
        };
        hmc.extend(simd, leapfrog);
        hmc
    }

    /// Likewise, but it turns through `angle` in `length` split steps.
    #[inline(always)]
    pub fn begin_split(
        simd: impl Simd,
        leapfrog: &mut Leapfrog,
        draw: usize,
        angle: f64,
        length: u32,
    ) -> Hmc {
        let step = angle / f64::from(length);
        let turn = Some(Turn::new(step, length == 1));
        let mut hmc = Hmc {
            step,
            length,
            turn,
            is_leap: true,
            origin: draw,
            leaf: draw,
            steps: 0,
        };
        hmc.extend(simd, leapfrog);
        hmc
    }

    /// Takes the awaited gradient. Either asks for another, or ends the
    /// transition with the slot of its draw.
    #[inline(always)]
    pub fn tell(
        &mut self,
        simd: impl Simd,
        leapfrog: &mut Leapfrog,
        random: &mut Random,
        log_density: f64,
    ) -> Option<(usize, Transition)> {
        let energy = match self.turn {
            Some(turn) => leapfrog.finish_turn(simd, self.leaf, turn, log_density),
            None => leapfrog.finish_step(simd, self.leaf, self.step, log_density),
        };
        let error = energy - leapfrog.state(self.origin).energy;
        self.steps += 1;
        let divergent = diverges(error);
        if self.steps < self.length && !divergent {
            self.extend(simd, leapfrog);
            return None;
        }
        let slots = [self.origin, self.leaf];
        let (draw, mut transition) =
            accept_or_reject(slots, acceptance(error), self.step, leapfrog, random);
        transition.steps = self.steps;
        transition.divergent = divergent && !self.is_leap;
        Some((draw, transition))
    }

    pub fn into_leap(self) -> Hmc {
        Hmc {
            is_leap: true,
            ..self
        }
    }

    pub fn is_split(&self) -> bool {
        self.turn.is_some()
    }

    #[inline(always)]
    fn extend(&mut self, simd: impl Simd, leapfrog: &mut Leapfrog) {
        let from = self.leaf;
        self.leaf = (1_u64 << self.origin | 1 << from).trailing_ones() as usize;
        match self.turn {
            Some(turn) => leapfrog.begin_turn(simd, from, self.leaf, turn),
            None => leapfrog.begin_step(simd, from, self.leaf, self.step),
        }
    }
}
