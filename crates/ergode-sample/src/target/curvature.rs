//! Second and third derivatives, for Riemannian HMC.

use crate::error::TargetError;

/// A symmetric matrix that varies with the point. Matrices are given whole, one
/// row after another.
pub trait Curvature {
    /// Whether the matrix is a positive definite metric, to be used as it is.
    /// If not, it is the Hessian of the log density, and the metric is its
    /// SoftAbs.
    fn is_metric(&self) -> bool;

    /// Overwrites `matrix`. An entry that is not finite rejects the point.
    fn matrix(&mut self, point: &[f64], matrix: &mut [f64]) -> Result<(), TargetError>;

    /// Overwrites `gradient` with that of the sum of the matrix's entries, each
    /// times its fixed weight. The weights are symmetric.
    fn contract(
        &mut self,
        point: &[f64],
        weights: &[f64],
        gradient: &mut [f64],
    ) -> Result<(), TargetError>;
}
