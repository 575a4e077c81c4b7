//! A target with some or all of its integers summed out.

use super::Integer;
use crate::error::TargetError;

/// Its points are the target's own, but it ignores the integers that it sums
/// over.
pub trait Marginal {
    /// The integers that it doesn't sum over.
    fn left(&self) -> Vec<Integer>;

    /// Whether it sums over the variable of this name.
    fn sums(&self, name: &str) -> bool;

    /// As [`Target::cost`](super::Target::cost).
    fn cost(&self) -> f64;

    /// The log density, and its slopes by the reals if there is room for them.
    fn evaluate(&mut self, point: &[f64], gradient: Option<&mut [f64]>)
    -> Result<f64, TargetError>;

    /// Overwrites the integers that it sums over with a draw from their
    /// distribution given the rest. `key` seeds it.
    fn draw(&mut self, point: &mut [f64], key: u64) -> Result<(), TargetError>;
}
