//! A move along the one axis of `z` that the quadratics fit worst.
//!
//! A group whose outcomes are all alike has a likelihood that is flat on one
//! side, so its effect has a tail as long as its scale allows. Split HMC never
//! returns from there, and NUTS only by a random walk. This move multiplies the
//! coordinate, and so crosses any tail in a few steps.

use rand::Rng;
use rand_distr::StandardNormal;

use super::frame::Frame;
use crate::error::Error;
use crate::math::random::Random;

/// A `z`, with the joint log density there and its gradient.
pub(super) struct Place {
    pub z: Vec<f64>,
    pub height: f64,
    pub slopes: Vec<f64>,
}

impl Place {
    /// The frame's latest evaluation must be at `z`.
    pub fn latest(z: Vec<f64>, height: f64, frame: &mut Frame) -> Place {
        let mut slopes = vec![0.0; z.len()];
        frame.pull(&mut slopes);
        Place { z, height, slopes }
    }

    /// How far the slope along an axis is from a standard normal's, squared.
    fn misfit(&self, axis: usize) -> f64 {
        (self.z[axis] + self.slopes[axis]).powi(2)
    }

    fn total_misfit(&self) -> f64 {
        (0..self.z.len()).map(|axis| self.misfit(axis)).sum()
    }

    /// A step of a random walk in the asinh of one coordinate, which is chosen
    /// in proportion to its misfit.
    pub fn stretched(self, frame: &mut Frame, random: &mut Random) -> Result<Place, Error> {
        let total = self.total_misfit();
        let mut left = total * random.random::<f64>();
        let chosen = (0..self.z.len()).find(|&axis| {
            left -= self.misfit(axis);
            left < 0.0
        });
        let Some(axis) = chosen else {
            return Ok(self);
        };
        let mut z = self.z.clone();
        z[axis] = (z[axis].asinh() + random.sample::<f64, _>(StandardNormal)).sinh();
        let height = frame.height(&z)?;
        if !height.is_finite() {
            return Ok(self);
        }
        let proposed = Place::latest(z, height, frame);
        // The chance of choosing the axis, times the Jacobian of asinh.
        let weight = |it: &Place, total: f64| it.misfit(axis) / total * it.z[axis].hypot(1.0);
        let ratio = (proposed.height - self.height).exp()
            * weight(&proposed, proposed.total_misfit())
            / weight(&self, total);
        Ok(if random.random::<f64>() < ratio {
            proposed
        } else {
            self
        })
    }
}
