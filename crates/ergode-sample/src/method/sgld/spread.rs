//! Measures the bias of a step size, with no Metropolis test to go by.
//!
//! Along a direction with curvature h, where the gradient's estimate has noise
//! of variance n, a Langevin step of e makes the draws' variance too large by a
//! share of about e (h + n) / 4. At equilibrium h + n is simply the variance of
//! the estimates. So this follows the direction in which they vary most, by
//! power iteration.

use serde::{Deserialize, Serialize};

use crate::math::vector::dot;

/// Estimates are measured from their mean over about this many steps. A chain
/// that is still on its way in has a large gradient, but one that changes
/// little.
const MEMORY: f64 = 64.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Spread {
    mean: Vec<f64>,
    /// A unit vector, and the scatter of the latest estimates times it.
    direction: Vec<f64>,
    image: Vec<f64>,
    count: f64,
}

impl Spread {
    pub fn new(dimension: usize) -> Spread {
        let zeros = vec![0.0; dimension];
        let direction = vec![(dimension as f64).sqrt().recip(); dimension];
        Spread {
            mean: zeros.clone(),
            direction,
            image: zeros,
            count: 0.0,
        }
    }

    /// Forgets the mean, as the coordinates have changed.
    pub fn restart(&mut self, gradient: &[f64]) {
        self.mean.copy_from_slice(gradient);
    }

    /// Takes an estimate, which it overwrites.
    #[inline(always)]
    pub fn observe(&mut self, gradient: &mut [f64]) {
        for (slope, mean) in gradient.iter_mut().zip(&mut self.mean) {
            *slope -= *mean;
            *mean += *slope * MEMORY.recip();
        }
        let along = dot(gradient, &self.direction);
        for (sum, slope) in self.image.iter_mut().zip(gradient) {
            *sum += along * *slope;
        }
        self.count += 1.0;
    }

    /// The variance since the last call, along a direction that only earlier
    /// estimates chose.
    pub fn take_variance(&mut self) -> f64 {
        let variance = dot(&self.image, &self.direction) / std::mem::take(&mut self.count);
        if normalise(&mut self.image) {
            for (old, new) in self.direction.iter_mut().zip(&self.image) {
                *old += new;
            }
            normalise(&mut self.direction);
        }
        self.image.fill(0.0);
        variance
    }
}

fn normalise(vector: &mut [f64]) -> bool {
    let length = dot(vector, vector).sqrt();
    for entry in vector.iter_mut() {
        *entry /= length;
    }
    length.is_normal()
}
