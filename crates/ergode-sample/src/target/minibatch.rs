//! Estimates from some rows of the data, for SGLD.

use crate::error::TargetError;

/// A log density that is a sum over rows of data, besides a prior.
pub trait Minibatch {
    /// How many rows there are.
    fn rows(&self) -> usize;

    /// For each set of rows that must have a fixed share of a batch of about
    /// `size`: how many rows it has, and that share. Rows are numbered through
    /// the sets in order. By default there is one set.
    fn strata(&self, size: usize) -> Vec<(usize, usize)> {
        vec![(self.rows(), size.min(self.rows()))]
    }

    /// Returns the log prior plus the terms of `rows`, scaled up to stand for
    /// all the rows (of their set), and overwrites `gradient` with its
    /// gradient. A row may appear more than once.
    fn estimate(
        &mut self,
        rows: &[usize],
        point: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64, TargetError>;
}
