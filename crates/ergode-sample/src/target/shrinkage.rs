//! A regression whose coefficients each have a scale of their own, for a target
//! that can take one apart.

use std::sync::Arc;

/// The parts of a density of the form
///
/// ```text
/// prior(h) * product over j of normal(b[j] | 0, s[j](h)) * likelihood(X b, h)
/// ```
///
/// The hyperparameters `h` need not be coordinates of the target's own points.
pub trait Shrinkage {
    fn regression(&self) -> &Regression;

    /// Writes each coefficient's scale, whose sign means nothing.
    fn scales(&mut self, hyperparameters: &[f64], scales: &mut [f64]);

    /// Returns the log prior of the hyperparameters plus the sum of the scales
    /// times `weights`, and writes its gradient.
    fn prior(&mut self, hyperparameters: &[f64], weights: &[f64], gradient: &mut [f64]) -> f64;

    /// Writes each coefficient's scale and the log prior of its local scales,
    /// or returns false. Both may be approximate, but neither may depend on the
    /// local scales of another coefficient.
    fn locals(&mut self, hyperparameters: &[f64], scales: &mut [f64], priors: &mut [f64]) -> bool;

    /// Returns the log likelihood and writes its gradient. The arguments are
    /// `X b`, and then [`Regression::observed`].
    fn likelihood(&mut self, arguments: &[f64], gradient: &mut [f64]) -> f64;

    /// Writes the target's point that has these hyperparameters, and these
    /// ratios of the coefficients to their scales.
    fn join(&mut self, hyperparameters: &[f64], ratios: &[f64], point: &mut [f64]);

    /// An inverse of [`Shrinkage::join`].
    fn split(&mut self, point: &[f64], hyperparameters: &mut [f64], ratios: &mut [f64]);
}

/// What a sampler knows of the regression without evaluating it.
#[derive(Clone, Debug)]
pub struct Regression {
    /// `X`, column by column.
    pub design: Arc<[f64]>,
    pub rows: usize,
    /// How many there are.
    pub hyperparameters: usize,
    /// By coefficient: the hyperparameters that only its scale reads.
    pub local_scales: Vec<Vec<usize>>,
    /// Those that several scales read, and the likelihood doesn't.
    pub global_scales: Vec<usize>,
    /// The hyperparameters that the likelihood reads. None is a local scale.
    pub observed: Vec<usize>,
    /// How many of those, from the first, nothing else reads.
    pub unshared: usize,
}

impl Regression {
    pub fn coefficients(&self) -> usize {
        self.local_scales.len()
    }

    pub fn column(&self, coefficient: usize) -> &[f64] {
        &self.design[coefficient * self.rows..][..self.rows]
    }
}
