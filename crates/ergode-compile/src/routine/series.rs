//! Sums over a count, such as the animals at a site, whose log probability is
//! `c[n] + n * x` for data `c` that are concave.
//!
//! The terms then rise to one peak and fall, and each is the last times a known
//! ratio. So the sum starts at the peak, and stops on each side when all that
//! is left could not change its last digit. A generous bound costs nothing.

use std::sync::Arc;

use super::{Backward, Routine};
use crate::fault::Outcome;

/// Under half the last digit of a sum that is at least one.
const INVISIBLE: f64 = f64::EPSILON / 4.0;

/// The ratios of steeper coefficients could overflow.
const STEEPEST: f64 = 300.0;

pub struct Coefficients {
    logs: Vec<f64>,
    /// Each over the one before it, and the reciprocals of those.
    rising: Vec<f64>,
    falling: Vec<f64>,
}

impl Coefficients {
    /// `None` unless the logs are concave.
    pub fn new(logs: Vec<f64>) -> Option<Coefficients> {
        let slopes: Vec<f64> = logs.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let is_concave = slopes.is_sorted_by(|a, b| a >= b);
        let is_gentle = slopes.iter().all(|slope| slope.abs() < STEEPEST);
        (is_concave && is_gentle).then(|| Coefficients {
            logs,
            rising: slopes.iter().map(|&slope| libm::exp(slope)).collect(),
            falling: slopes.iter().map(|&slope| libm::exp(-slope)).collect(),
        })
    }

    /// Shows `visit` each count that matters, with its term over the greatest.
    /// Returns the count whose term that is.
    #[inline(always)]
    pub fn terms(&self, x: f64, mut visit: impl FnMut(usize, f64)) -> usize {
        let base = libm::exp(x);
        let peak = self.rising.partition_point(|ratio| ratio * base > 1.0);
        let least = INVISIBLE / self.logs.len() as f64;
        visit(peak, 1.0);
        let mut term = 1.0;
        for (count, ratio) in (peak + 1..).zip(&self.rising[peak..]) {
            term *= ratio * base;
            if term < least {
                break;
            }
            visit(count, term);
        }
        let inverse = base.recip();
        let mut term = 1.0;
        for (count, ratio) in self.falling[..peak].iter().enumerate().rev() {
            term *= ratio * inverse;
            if term < least {
                break;
            }
            visit(count, term);
        }
        peak
    }
}

/// Its one input has `x` for each sum, and it gives their logs. The scratch
/// space has the mean of each count.
pub struct Series(pub Vec<Arc<Coefficients>>);

impl Routine for Series {
    fn outputs(&self) -> usize {
        self.0.len()
    }

    fn scratch(&self) -> usize {
        self.0.len()
    }

    fn forward(&self, inputs: &[&[f64]], output: &mut [f64], scratch: &mut [f64]) -> Outcome<()> {
        for (at, (coefficients, &x)) in self.0.iter().zip(inputs[0]).enumerate() {
            let mut sum = 0.0;
            let mut moment = 0.0;
            let peak = coefficients.terms(x, |count, term| {
                sum += term;
                moment += count as i64 as f64 * term;
            });
            // With a count of zero, even an infinite `x` adds nothing.
            let tilt = if peak == 0 { 0.0 } else { peak as f64 * x };
            output[at] = coefficients.logs[peak] + tilt + libm::log(sum);
            scratch[at] = moment / sum;
        }
        Ok(())
    }

    fn backward(&self, pass: Backward<'_>, _: usize, adjoint: &mut [f64]) {
        for (at, adjoint) in adjoint.iter_mut().enumerate() {
            *adjoint += pass.output_adjoint[at] * pass.scratch[at];
        }
    }
}
