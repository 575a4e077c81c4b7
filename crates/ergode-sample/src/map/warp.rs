//! A map of one coordinate that draws in a long tail.
//!
//! The log of a scale that may be near zero has an exponential tail, which
//! warm-up seldom sees the end of. In standard units the map is v - bow ×
//! r(v)², for a smooth ramp r that is 0 on the right and -v on the left. It is
//! quadratic on that side, and so makes an exponential tail a normal one.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Warp {
    pub coordinate: usize,
    centre: f64,
    /// Negative if the tail is on the right.
    scale: f64,
    bow: f64,
    /// At the latest point: the map's derivative, and that of its log.
    slope: f64,
    curvature: f64,
}

impl Warp {
    pub fn new(coordinate: usize, centre: f64, scale: f64, bow: f64) -> Warp {
        Warp {
            coordinate,
            centre,
            scale,
            bow,
            slope: 1.0,
            curvature: 0.0,
        }
    }

    #[inline(always)]
    pub fn place(&mut self, value: f64) -> f64 {
        let v = (value - self.centre) / self.scale;
        let root = (1.0 + v * v).sqrt();
        let sag = 0.25 * self.bow * (root - v).powi(2);
        self.slope = 1.0 + 2.0 * sag / root;
        self.curvature = -2.0 * sag * (2.0 * root + v) / (root.powi(3) * self.slope * self.scale);
        value - self.scale * sag
    }

    /// The map is concave, so Newton's method closes in from one side.
    pub fn unplace(&mut self, target: f64) -> f64 {
        let mut value = target;
        for _ in 0..100 {
            let step = (target - self.place(value)) / self.slope;
            value += step;
            if step.abs() < 1e-8 * self.scale.abs() {
                break;
            }
        }
        self.place(value);
        value
    }

    #[inline(always)]
    pub fn pull(&self, gradient: f64) -> f64 {
        gradient * self.slope + self.curvature
    }

    pub fn unpull(&self, gradient: f64) -> f64 {
        (gradient - self.curvature) / self.slope
    }

    #[inline(always)]
    pub fn log_jacobian(&self) -> f64 {
        self.slope.ln()
    }
}
