//! Whether `auto` uses the split integrator, and how.
//!
//! On a standard normal a quarter turn gives an independent draw, in any number
//! of split steps. The further the whitened target is from one, the more steps
//! it needs to be accepted. It is nearly an independence sampler, so it sticks
//! in a heavy tail; NUTS is always mixed in to get out, and takes over as the
//! fit gets worse.

use std::f64::consts::FRAC_PI_2;

use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::adapt::fit::Quality;
use crate::settings::policy::kernel::*;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Split {
    pub steps: u32,
    pub nuts_share: f64,
    /// The rejection rate falls as the square of the steps. These are the sum
    /// of their products, and its count.
    strain: f64,
    count: f64,
}

impl Split {
    /// Plans for a map of this quality, from what the chains have seen under
    /// their earlier plans.
    pub(super) fn plan<'a>(
        quality: Quality,
        earlier: impl Iterator<Item = &'a Split>,
    ) -> Option<Split> {
        let guess = (
            GUESS_WEIGHT * STRAIN_PER_ROOT_LOSS * quality.loss.sqrt(),
            GUESS_WEIGHT,
        );
        let (strain, count) = earlier.fold(guess, |sum, split| {
            (sum.0 + split.strain, sum.1 + split.count)
        });
        let cost = |&steps: &u32| {
            let rate = (strain / count / f64::from(steps * steps)).min(MOST_REJECTED);
            (f64::from(steps) + 1.0) * (1.0 + REJECTION_COST * rate) / (1.0 - rate)
        };
        let steps = (1..=MOST_SPLIT_STEPS).min_by(|a, b| cost(a).total_cmp(&cost(b)))?;
        (quality.worst < WORST_SPLIT && steps < MOST_SPLIT_STEPS).then(|| Split {
            steps,
            nuts_share: (quality.worst / WORST_SPLIT)
                .powf(NUTS_POWER)
                .max(LEAST_NUTS_SHARE),
            strain: 0.0,
            count: 0.0,
        })
    }

    /// The angle of the next transition, or `None` if it is for NUTS.
    #[inline(always)]
    pub fn next_angle(&self, is_tuning: bool, random: &mut impl Rng) -> Option<f64> {
        let nuts_share = if is_tuning {
            self.nuts_share.max(TUNING_NUTS_SHARE)
        } else {
            self.nuts_share
        };
        (random.random::<f64>() >= nuts_share)
            .then(|| FRAC_PI_2 * (1.0 + JITTER * random.random_range(-1.0..1.0)))
    }

    pub(super) fn observe(&mut self, acceptance: f64) {
        self.strain += (1.0 - acceptance) * f64::from(self.steps * self.steps);
        self.count += 1.0;
    }
}
