//! The search for the mode, by Newton's method with a line search.
//!
//! It starts afresh at every evaluation, so the result depends on the inputs
//! alone. Lengths of steps are in posterior standard deviations.

use super::posterior::{Posterior, Prior};
use super::{Laplace, Likelihood};
use crate::fault::{Fault, Outcome, Severity};
use crate::resources::interrupt;
use crate::routine::dense::{add_scaled, dot};

/// A shorter step is taken on trust, as rounding may hide what it gains.
const TRUSTED: f64 = 1e-3;

/// After a shorter step the curvature changes little. Its factor is then used
/// again, for as long as each step is at most this part of the one before.
const NEAR: f64 = 0.5;
const CONTRACTION: f64 = 0.2;

/// Such steps are cheap, so they go on to this part of the tolerance. Whatever
/// is left of the distance to the mode is noise in the log density.
const POLISH: f64 = 1e-4;

/// Steps that have stopped shrinking are put down to rounding if they move the
/// point by less than this part of its size.
const ROUNDING: f64 = 1e-7;

/// A quadratic gains half of a Newton step's squared length. The line search
/// runs if the gain is outside this range, and tries so many lengths.
const USUAL_GAIN: [f64; 2] = [0.25, 0.6];
const MAX_TRIALS: usize = 100;

/// The search starts from the posterior mean given an observation of the guess,
/// with this many times the prior's precision. That lies in the range of `K`.
const GUESS_PRECISION: f64 = 1e6;

pub struct Position {
    pub point: Vec<f64>,
    /// The latent values are `K` times these.
    pub coefficients: Vec<f64>,
    /// That of the log likelihood.
    pub gradient: Vec<f64>,
    /// The log posterior, but for a constant.
    pub objective: f64,
}

struct Step {
    latents: Vec<f64>,
    coefficients: Vec<f64>,
    length: f64,
}

impl Step {
    fn new(from: &Position, posterior: &Posterior<'_>) -> Step {
        let mut slope = from.gradient[..from.coefficients.len()].to_vec();
        add_scaled(&mut slope, -1.0, &from.coefficients);
        let coefficients = posterior.solve(&slope);
        let latents = posterior.prior.times(&coefficients);
        Step {
            length: dot(&slope, &latents).abs().sqrt(),
            latents,
            coefficients,
        }
    }

    fn is_rounding(&self, from: &Position) -> bool {
        let latents = &from.point[..self.latents.len()];
        self.length < TRUSTED
            && dot(&self.latents, &self.latents) <= ROUNDING * ROUNDING * dot(latents, latents)
    }
}

pub struct Search<'a, 'k> {
    pub laplace: &'a Laplace,
    pub likelihood: &'a mut dyn Likelihood,
    pub prior: Prior<'k>,
}

impl Search<'_, '_> {
    pub fn start(&mut self, guess: &[f64], arguments: &[f64]) -> Outcome<Position> {
        let prior = self.prior;
        let mut coefficients = vec![0.0; prior.size];
        let mut point = vec![0.0; prior.size];
        if guess != point {
            let precision = |i| match prior.variance(i) {
                variance if variance.is_normal() => GUESS_PRECISION / variance,
                _ => 0.0,
            };
            let precisions: Vec<_> = (0..prior.size).map(precision).collect();
            let slope: Vec<_> = precisions.iter().zip(guess).map(|(w, x)| w * x).collect();
            let mut pinned = Posterior::new(prior, 1);
            pinned.factorise(&precisions)?;
            coefficients = pinned.solve(&slope);
            point = prior.times(&coefficients);
        }
        point.extend(arguments);
        point.extend(&self.laplace.held);
        self.position(point, coefficients)?.ok_or_else(|| {
            failure(
                "cannot start, as the log likelihood or its gradient is not finite at the initial guess",
            )
        })
    }

    /// Leaves the posterior factorised at the mode.
    pub fn find_mode(
        &mut self,
        mut at: Position,
        posterior: &mut Posterior<'_>,
    ) -> Outcome<Position> {
        let Laplace {
            latents,
            block,
            tolerance,
            max_steps,
            ..
        } = *self.laplace;
        let deviations: Vec<_> = (0..latents)
            .map(|i| self.prior.variance(i).sqrt())
            .collect();
        let mut curvature = vec![0.0; latents * block];
        let mut last_length = f64::INFINITY;
        for taken in 0.. {
            interrupt::check();
            self.likelihood
                .hessian(&at.point, &deviations, &mut curvature)?;
            if !curvature.iter().all(|entry| entry.is_finite()) {
                return Err(failure(
                    "met a Hessian of the log likelihood that is not finite",
                ));
            }
            curvature.iter_mut().for_each(|entry| *entry = -*entry);
            posterior.factorise(&curvature)?;
            let step = Step::new(&at, posterior);
            let has_stalled = step.length > 0.5 * last_length && step.is_rounding(&at);
            if step.length <= tolerance || has_stalled {
                break;
            }
            if taken == max_steps {
                // Stan asks only that the objective gain less than the tolerance.
                if 0.5 * step.length * step.length <= tolerance {
                    break;
                }
                return Err(failure(&format!(
                    "found no mode within its step limit of {max_steps}: the next step is {:.1e} standard deviations long",
                    step.length
                )));
            }
            last_length = step.length;
            at = self.search_line(&at, &step)?;
            if step.length < NEAR {
                at = self.refine(at, step.length, posterior)?;
            }
        }
        if !posterior.is_whole {
            return Err(failure(
                "ended at a point that is not a maximum, and needs another initial guess",
            ));
        }
        Ok(at)
    }

    /// Takes further steps with the same factor.
    fn refine(
        &mut self,
        mut at: Position,
        mut length: f64,
        posterior: &Posterior<'_>,
    ) -> Outcome<Position> {
        while length > POLISH * self.laplace.tolerance {
            let step = Step::new(&at, posterior);
            let contracts = step.length < CONTRACTION * length;
            if !contracts {
                break;
            }
            match self.advance(&at, &step, 1.0)? {
                Some(next) if step.length < TRUSTED || next.objective > at.objective => at = next,
                _ => break,
            }
            length = step.length;
        }
        Ok(at)
    }

    /// Halves or doubles the step until the objective is at its highest.
    fn search_line(&mut self, from: &Position, step: &Step) -> Outcome<Position> {
        let gain = |at: &Option<Position>| {
            at.as_ref()
                .map_or(f64::NEG_INFINITY, |at| at.objective - from.objective)
        };
        let mut best = self.advance(from, step, 1.0)?;
        let [low, high] = USUAL_GAIN.map(|share| share * step.length * step.length);
        let factor = if gain(&best) > high { 2.0 } else { 0.5 };
        let is_usual = step.length < TRUSTED || (low..=high).contains(&gain(&best));
        if let Some(next) = best.take_if(|_| is_usual) {
            return Ok(next);
        }
        let mut fraction = 1.0;
        for _ in 0..MAX_TRIALS {
            fraction *= factor;
            let trial = self.advance(from, step, fraction)?;
            if gain(&trial) > gain(&best) {
                best = trial;
            } else if gain(&best) > 0.0 {
                break;
            }
        }
        best.filter(|best| best.objective > from.objective).ok_or_else(|| {
            failure("found no step towards a mode: its likelihood must be smooth, and its prior covariance positive semidefinite")
        })
    }

    /// There is no position where the likelihood rejects.
    fn advance(
        &mut self,
        from: &Position,
        step: &Step,
        fraction: f64,
    ) -> Outcome<Option<Position>> {
        let mut point = from.point.clone();
        let mut coefficients = from.coefficients.clone();
        add_scaled(&mut point, fraction, &step.latents);
        add_scaled(&mut coefficients, fraction, &step.coefficients);
        match self.position(point, coefficients) {
            Err(fault) if fault.severity == Severity::Reject => Ok(None),
            outcome => outcome,
        }
    }

    /// There is none where the objective or its gradient is not finite.
    fn position(&mut self, point: Vec<f64>, coefficients: Vec<f64>) -> Outcome<Option<Position>> {
        let n = coefficients.len();
        let mut gradient = vec![0.0; n + self.laplace.arguments];
        let likelihood = self.likelihood.gradient(&point, &mut gradient)?;
        let objective = likelihood - 0.5 * dot(&coefficients, &point);
        let is_finite = objective.is_finite() && gradient[..n].iter().all(|x| x.is_finite());
        Ok(is_finite.then_some(Position {
            point,
            coefficients,
            gradient,
            objective,
        }))
    }
}

#[cold]
fn failure(what: &str) -> Box<Fault> {
    Severity::Reject.fault(format!("the Laplace approximation {what}"))
}
