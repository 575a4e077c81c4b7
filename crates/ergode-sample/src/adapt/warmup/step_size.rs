//! Stochastic approximation of the step size that gives a wanted acceptance
//! rate (Robbins and Monro 1951).
//!
//! Dual averaging forgets slowly, and so must be restarted with a search
//! whenever the metric changes. Here a change only raises the gain. No search
//! is needed at the start either: a step that is far too long costs one
//! gradient and shrinks threefold, and whitening puts the right step near 1.

use serde::{Deserialize, Serialize};

use crate::settings::policy::step::*;

/// Keeps the step positive and finite on targets where every step fails, or
/// none does.
const LOG_LIMIT: f64 = 200.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StepSize {
    pub target: f64,
    log_step: f64,
    /// Updates since the gain was last raised.
    updates: f64,
    /// A mean of `log_step` over those updates, in which later ones weigh more.
    log_mean: f64,
    /// A count of divergences that forgets over some 200 iterations.
    divergences: f64,
}

impl StepSize {
    pub fn new(step: f64, target: f64) -> StepSize {
        StepSize {
            target,
            log_step: step.ln(),
            updates: 0.0,
            log_mean: step.ln(),
            divergences: 0.0,
        }
    }

    /// Returns the step to try next.
    pub fn update(&mut self, acceptance: f64) -> f64 {
        self.updates += 1.0;
        // Rejections grow as the square of the step, so the slope of the
        // acceptance rate follows 1 - target.
        let gain = GAIN / ((1.0 - self.target) * (1.0 + self.updates / GAIN_DELAY).sqrt());
        let change = (gain * (acceptance - self.target)).max(-LARGEST_CUT);
        self.log_step = (self.log_step + change).clamp(-LOG_LIMIT, LOG_LIMIT);
        self.log_mean += (self.log_step - self.log_mean) * 2.0 / (self.updates + 1.0);
        self.next()
    }

    pub fn next(&self) -> f64 {
        self.log_step.exp()
    }

    /// Notes whether a transition diverged, once the chain has had time to
    /// reach its target.
    pub fn watch(&mut self, divergent: bool) {
        self.divergences = DIVERGENCE_MEMORY * self.divergences + f64::from(divergent);
    }

    /// Gives chains that share a map the mean of what they have found. A new
    /// map raises the gain.
    pub fn pool(adapters: &mut [&mut StepSize], has_new_map: bool) {
        let mean = |of: fn(&StepSize) -> f64| {
            adapters.iter().map(|one| of(one)).sum::<f64>() / adapters.len() as f64
        };
        let pooled = (
            mean(|one| one.log_step),
            mean(|one| one.log_mean),
            mean(|one| one.divergences),
        );
        for adapter in adapters {
            (adapter.log_step, adapter.log_mean, adapter.divergences) = pooled;
            adapter.updates *= f64::from(!has_new_map);
        }
    }

    /// The step to keep. Divergences show that part of the target needs a
    /// shorter one than the mean acceptance suggests, and a chain that sticks
    /// there loses more than the shorter step costs.
    pub fn settled(&self) -> f64 {
        self.log_mean.exp()
            * DIVERGENCE_FACTOR
                .powf(self.divergences)
                .max(LEAST_DIVERGENCE_FACTOR)
    }
}
