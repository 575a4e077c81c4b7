//! Maps that minimise the Fisher divergence from a standard normal (Seyboldt,
//! Carlson and Carpenter).
//!
//! With z the whitened point and g the gradient with respect to it, the
//! divergence is the mean of |z + g|². For x = A z it is least when Σ = A Aᵀ
//! solves Σ cov(g) Σ = cov(x). Unlike the draws' covariance alone, that is
//! exact for a normal target from any d + 1 points, even ones that a chain
//! passed on its way in.

mod candidates;
mod choice;
mod forest;
mod hierarchy;
mod linear;
mod regression;
mod sample;
mod siblings;
mod warps;

pub(crate) use choice::{Fitter, Quality};
pub(crate) use sample::Sample;
