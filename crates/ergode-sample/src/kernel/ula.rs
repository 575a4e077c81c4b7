//! The unadjusted Langevin algorithm: MALA's proposal, always accepted. Its
//! draws are biased, and with too long a step they fly apart.

use pulp::Simd;
use serde::{Deserialize, Serialize};

use super::Scaling;
use super::leapfrog::Leapfrog;
use super::mala::{self, Mala};
use crate::math::random::Random;
use crate::report::Transition;
use crate::settings::policy::kernel::UNADJUSTED_SHARE;

/// Its step is tuned as MALA's, and then shortened to lessen the bias.
pub(crate) const SCALING: Scaling = Scaling {
    kept_share: UNADJUSTED_SHARE,
    ..mala::SCALING
};

/// A chain whose steps overshoot this often in a row has blown up, even if it
/// is still finite.
const MOST_OVERSHOOTS: u32 = 50;

/// A step whose density is awaited.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ula(Mala);

impl Ula {
    /// Steps from the state in `origin`, and asks for the gradient there.
    #[inline(always)]
    pub fn begin(simd: impl Simd, leapfrog: &mut Leapfrog, origin: usize, step: f64) -> Ula {
        Ula(Mala::begin(simd, leapfrog, origin, step))
    }

    /// Takes the awaited gradient, and returns the slot of the draw. A step to
    /// a point with no finite density is divergent, and is taken back.
    #[inline(always)]
    pub fn tell(
        &self,
        simd: impl Simd,
        leapfrog: &mut Leapfrog,
        random: &mut Random,
        log_density: f64,
    ) -> (usize, Transition) {
        let Ula(proposed) = self;
        let energy = leapfrog.finish_step(simd, proposed.proposal, proposed.step, log_density);
        let divergent = !energy.is_finite();
        let acceptance = if divergent { 0.0 } else { 1.0 };
        let (draw, transition) = proposed.decide(acceptance, leapfrog, random);
        (
            draw,
            Transition {
                divergent,
                ..transition
            },
        )
    }

    /// Whether the step just made was too long to be stable: on a normal, it
    /// would swing out ever further.
    fn overshot(&self, leapfrog: &Leapfrog) -> bool {
        let Ula(Mala {
            step,
            origin,
            proposal,
        }) = *self;
        step * step * leapfrog.curvature(origin, proposal) > 4.0 - 1e-6
    }
}

/// Watches unadjusted steps for signs that their chain has blown up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stability {
    overshoots: u32,
}

impl Stability {
    #[inline(always)]
    pub fn observe(&mut self, step: &Ula, transition: &Transition, leapfrog: &Leapfrog) {
        self.overshoots = if transition.divergent {
            MOST_OVERSHOOTS
        } else if step.overshot(leapfrog) {
            self.overshoots + 1
        } else {
            0
        };
    }

    #[inline]
    pub fn has_blown_up(&self) -> bool {
        self.overshoots >= MOST_OVERSHOOTS
    }
}
