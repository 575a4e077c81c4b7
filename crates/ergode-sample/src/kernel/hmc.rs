//! Hamiltonian Monte Carlo with a given number of steps (Duane et al. 1987),
//! and its three special cases.
//!
//! One leapfrog step of length ε from a fresh velocity is the Langevin proposal
//! with e = ε², and its change in energy is the Metropolis-Hastings ratio: that
//! is MALA. Without the test it is ULA. With a gradient that is always zero, it
//! is a random walk whose proposal has standard deviation ε.

use pulp::Simd;
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::kernel::leapfrog::{Leapfrog, Turn, diverges};
use crate::math::random::Random;
use crate::report::Transition;
use crate::settings::Settings;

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
    /// Whether the end of the trajectory faces the Metropolis test.
    adjusted: bool,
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
        (step, length): (f64, u32),
        adjusted: bool,
    ) -> Hmc {
        let mut hmc = Hmc {
            step,
            length,
            turn: None,
            adjusted,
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
            adjusted: true,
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
        let divergent = if self.adjusted {
            diverges(error)
        } else {
            !energy.is_finite()
        };
        if self.steps < self.length && !divergent {
            self.extend(simd, leapfrog);
            return None;
        }
        let acceptance = match (divergent, self.adjusted && error > 0.0) {
            (true, _) => 0.0,
            (false, true) => (-error).exp(),
            (false, false) => 1.0,
        };
        let draw = if random.random::<f64>() < acceptance {
            self.leaf
        } else {
            self.origin
        };
        let (state, steps) = (leapfrog.state(draw), self.steps);
        let (log_density, energy, step_size) = (state.log_density, state.energy, self.step);
        Some((
            draw,
            Transition {
                log_density,
                acceptance,
                step_size,
                depth: 0,
                steps,
                divergent,
                energy,
            },
        ))
    }

    pub fn is_split(&self) -> bool {
        self.turn.is_some()
    }

    pub fn is_adjusted(&self) -> bool {
        self.adjusted
    }

    /// Whether the step just made was too long to be stable: on a normal, it
    /// would swing out ever further.
    pub fn overshot(&self, leapfrog: &Leapfrog) -> bool {
        self.step * self.step * leapfrog.curvature(self.origin, self.leaf) > 4.0 - 1e-6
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
