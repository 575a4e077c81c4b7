//! The Metropolis-adjusted Langevin algorithm (Roberts and Tweedie 1996).
//!
//! One leapfrog step of length ε from a fresh velocity is the Langevin proposal
//! x + (e/2) score + √e z with e = ε², and its change in energy is the
//! Metropolis-Hastings ratio.

use pulp::Simd;
use serde::{Deserialize, Serialize};

use super::leapfrog::Leapfrog;
use super::{Scaling, StepUnit, accept_or_reject, acceptance};
use crate::math::random::Random;
use crate::report::Transition;

/// The rate and the cube root are those of Roberts and Rosenthal (1998).
pub(crate) const SCALING: Scaling = Scaling {
    acceptance: |_| 0.574,
    stride: |dimension| (3.0 * (dimension as f64).cbrt()) as u64,
    unit: StepUnit::Variance,
    kept_share: 1.0,
};

/// A proposal whose density is awaited.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Mala {
    pub(super) step: f64,
    /// The slots of the present state and of the proposed one.
    pub(super) origin: usize,
    pub(super) proposal: usize,
}

impl Mala {
    /// Proposes a move from the state in `origin`, and asks for its gradient.
    #[inline(always)]
    pub fn begin(simd: impl Simd, leapfrog: &mut Leapfrog, origin: usize, step: f64) -> Mala {
        let proposal = usize::from(origin == 0);
        leapfrog.begin_step(simd, origin, proposal, step);
        Mala {
            step,
            origin,
            proposal,
        }
    }

    /// Takes the awaited gradient, and returns the slot of the draw.
    #[inline(always)]
    pub fn tell(
        &self,
        simd: impl Simd,
        leapfrog: &mut Leapfrog,
        random: &mut Random,
        log_density: f64,
    ) -> (usize, Transition) {
        let energy = leapfrog.finish_step(simd, self.proposal, self.step, log_density);
        let error = energy - leapfrog.state(self.origin).energy;
        self.decide(acceptance(error), leapfrog, random)
    }

    /// Moves to the proposal with this probability.
    #[inline(always)]
    pub(super) fn decide(
        &self,
        acceptance: f64,
        leapfrog: &Leapfrog,
        random: &mut Random,
    ) -> (usize, Transition) {
        let slots = [self.origin, self.proposal];
        accept_or_reject(slots, acceptance, self.step, leapfrog, random)
    }
}
