//! Laplace's approximation to the posterior of latent values `theta` with the
//! prior `normal(0, K)` and the log likelihood `f(theta, arguments)`.
//!
//! With `W` for minus the Hessian of `f`, and `theta = K a` at the mode, the
//! log marginal likelihood is `f - a' theta / 2 - log |I + K W| / 2`. Its
//! gradient takes one solve however many parameters there are, by the adjoint
//! method of Margossian, Vehtari, Simpson and Agrawal (2020). `K` is never
//! inverted, so it may be singular.

pub mod differences;
mod newton;
mod posterior;
mod root;

use std::sync::{Mutex, PoisonError};

use super::dense::{Dense, add_scaled};
use super::{Backward, Routine, require_finite};
use crate::fault::{Fault, Outcome, Severity};
use newton::{Position, Search};
use posterior::{Posterior, Prior};

/// Two entries of a covariance that differ by no more than this count as equal.
const ASYMMETRY: f64 = 1e-8;

/// Parts of the prior variances, to be added in turn to a posterior covariance
/// that rounding has left with no Cholesky factor.
const JITTERS: [f64; 4] = [0.0, 1e-14, 1e-12, 1e-10];

/// One thread's handle on a log likelihood.
///
/// A point has the latent values, then the arguments that depend on parameters,
/// then those that don't. A gradient is by the first two. The Hessian is by the
/// latent values, and is block-diagonal. Such a matrix is stored as its blocks,
/// one after another.
pub trait Likelihood: Send {
    /// Returns the log likelihood.
    fn gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> Outcome<f64>;

    /// Writes at least the lower triangles of the blocks. The prior standard
    /// deviations say how far it may look from the point.
    fn hessian(&mut self, point: &[f64], deviations: &[f64], blocks: &mut [f64]) -> Outcome<()>;

    /// Writes the gradient of `trace(weights H) + direction' g`, where `g` and
    /// `H` are the first two derivatives by the latent values. The weights are
    /// positive semidefinite blocks.
    fn contract(
        &mut self,
        point: &[f64],
        weights: &[f64],
        direction: &[f64],
        gradient: &mut [f64],
    ) -> Outcome<()>;
}

/// What is wanted of the approximation.
#[derive(Clone, Copy)]
pub enum Wanted {
    /// The log marginal likelihood, and perhaps its gradient by each input.
    Marginal {
        by_covariance: bool,
        by_arguments: bool,
    },
    /// The mode, and under it the Cholesky factor of the covariance.
    Moments,
}

/// The inputs are the prior covariance, the arguments that depend on
/// parameters, and the initial guess.
pub struct Laplace {
    pub latents: usize,
    /// The size of the Hessian's blocks.
    pub block: usize,
    pub arguments: usize,
    /// The end of each point.
    pub held: Vec<f64>,
    pub wanted: Wanted,
    /// The longest Newton step that counts as none, in posterior standard
    /// deviations.
    pub tolerance: f64,
    pub max_steps: u64,
    pub why_interpreted: Option<Box<Fault>>,
    pub can_be_fatal: bool,
    pub new_likelihood: Box<dyn Fn() -> Box<dyn Likelihood> + Send + Sync>,
    /// The handles that no thread is using.
    pub idle: Mutex<Vec<Box<dyn Likelihood>>>,
}

impl Laplace {
    fn approximate(
        &self,
        likelihood: &mut dyn Likelihood,
        inputs: &[&[f64]],
        output: &mut [f64],
        scratch: &mut [f64],
    ) -> Outcome<()> {
        let n = self.latents;
        check_covariance(inputs[0], n)?;
        require_finite("the initial guess of the Laplace approximation", inputs[2])?;
        let prior = Prior::new(inputs[0], n);
        let mut posterior = Posterior::new(prior, self.block);
        let mut search = Search {
            laplace: self,
            likelihood,
            prior,
        };
        let start = search.start(inputs[2], inputs[1])?;
        let mode = search.find_mode(start, &mut posterior)?;
        match self.wanted {
            Wanted::Moments => {
                let (mean, factor) = output.split_at_mut(n);
                mean.copy_from_slice(&mode.point[..n]);
                factor_covariance(posterior.covariance(), prior, factor)
            }
            Wanted::Marginal { .. } => {
                output[0] = mode.objective - 0.5 * posterior.log_determinant();
                self.differentiate(likelihood, &mode, &posterior, scratch)
            }
        }
    }

    /// Writes the gradients that are wanted: by the arguments, and then by the
    /// covariance.
    fn differentiate(
        &self,
        likelihood: &mut dyn Likelihood,
        mode: &Position,
        posterior: &Posterior<'_>,
        gradients: &mut [f64],
    ) -> Outcome<()> {
        if gradients.is_empty() {
            return Ok(());
        }
        let n = self.latents;
        let (by_arguments, by_covariance) = gradients.split_at_mut(self.arguments);
        let inverse = posterior.inverse();
        let mut weights = posterior.covariance_blocks(&inverse);
        weights.iter_mut().for_each(|weight| *weight *= 0.5);

        // The objective is flat at the mode, so the mode's movement counts only
        // through the determinant.
        let mut slope = vec![0.0; mode.gradient.len()];
        likelihood.contract(&mode.point, &weights, &vec![0.0; n], &mut slope)?;
        let mut response = posterior.solve(&slope[..n]);

        if !by_arguments.is_empty() {
            let direction = posterior.prior.times(&response);
            likelihood.contract(&mode.point, &weights, &direction, &mut slope)?;
            by_arguments.copy_from_slice(&mode.gradient[n..]);
            add_scaled(by_arguments, 1.0, &slope[n..]);
        }
        if !by_covariance.is_empty() {
            add_scaled(&mut response, 0.5, &mode.coefficients);
            for (row, left) in by_covariance.chunks_exact_mut(n).zip(response) {
                for (entry, right) in row.iter_mut().zip(&mode.coefficients) {
                    *entry = left * right;
                }
            }
            posterior.subtract_determinant_slope(inverse, by_covariance);
        }
        Ok(())
    }
}

impl Routine for Laplace {
    fn outputs(&self) -> usize {
        match self.wanted {
            Wanted::Marginal { .. } => 1,
            Wanted::Moments => (1 + self.latents) * self.latents,
        }
    }

    fn scratch(&self) -> usize {
        match self.wanted {
            Wanted::Marginal {
                by_covariance: true,
                ..
            } => self.arguments + self.latents * self.latents,
            Wanted::Marginal {
                by_arguments: true, ..
            } => self.arguments,
            _ => 0,
        }
    }

    fn forward(&self, inputs: &[&[f64]], output: &mut [f64], scratch: &mut [f64]) -> Outcome<()> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let mut likelihood = spare.unwrap_or_else(&self.new_likelihood);
        let gradients = &mut scratch[..self.scratch()];
        let outcome = self.approximate(&mut *likelihood, inputs, output, gradients);
        idle().push(likelihood);
        outcome
    }

    fn backward(&self, pass: Backward<'_>, input: usize, adjoint: &mut [f64]) {
        let gradients = &pass.scratch[..self.scratch()];
        let Some((by_arguments, by_covariance)) = gradients.split_at_checked(self.arguments) else {
            return;
        };
        match input {
            0 => add_scaled(adjoint, pass.output_adjoint[0], by_covariance),
            1 => add_scaled(adjoint, pass.output_adjoint[0], by_arguments),
            _ => {}
        }
    }
}

fn check_covariance(covariance: &[f64], n: usize) -> Outcome<()> {
    const WHAT: &str = "the prior covariance of the Laplace approximation";
    for (i, row) in covariance.chunks_exact(n).enumerate() {
        let column = covariance[i..].iter().step_by(n);
        for (&entry, &mirror) in row[..=i].iter().zip(column) {
            let is_near = (entry - mirror).abs() < ASYMMETRY * (1.0 + entry.abs());
            if !is_near {
                require_finite(WHAT, &[entry, mirror])?;
                return Err(Severity::Reject.fault(format!(
                    "{WHAT} must be symmetric, but has {entry} opposite {mirror}"
                )));
            }
        }
        if row[i] < 0.0 {
            return Err(posterior::not_a_covariance());
        }
    }
    Ok(())
}

fn factor_covariance(
    mut covariance: Vec<f64>,
    prior: Prior<'_>,
    factor: &mut [f64],
) -> Outcome<()> {
    let n = prior.size;
    let cholesky = Dense::Cholesky { n };
    let mut scratch = vec![0.0; cholesky.scratch()];
    for jitter in JITTERS {
        for i in 0..n {
            covariance[i * n + i] += (jitter * prior.variance(i)).max(f64::MIN_POSITIVE);
        }
        if cholesky
            .forward(&[&covariance], factor, &mut scratch)
            .is_ok()
        {
            return Ok(());
        }
    }
    Err(posterior::not_a_covariance())
}
