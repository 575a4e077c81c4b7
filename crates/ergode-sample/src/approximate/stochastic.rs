//! Variational inference by stochastic gradients, with the steps and the
//! stopping rule of Kucukelbir and others (2017).
//!
//! It is here for those who set its step size or its other controls, which mean
//! nothing on fixed noise.

use faer::Mat;

use super::elbo::{Parameterisation, bound_and_gradients};
use super::normal::{Normal, noise};
use super::workers::{Stream, Workers};
use super::{Family, Findings, Search, Termination, Variational};
use crate::error::Error;
use crate::math::vector::dot;

const STEP_SIZES: [f64; 5] = [100.0, 10.0, 1.0, 0.1, 0.01];
/// So many gradients in a row that are not finite end a run.
const FAILURES: u32 = 50;

struct StochasticAscent<'a> {
    settings: &'a Variational,
    parameterisation: &'a Parameterisation,
    step_size: f64,
    parameters: Vec<f64>,
    /// The recent mean square of each slope.
    squares: Vec<f64>,
    iterations: u64,
    /// How many draws of noise have been used.
    drawn: usize,
}

impl StochasticAscent<'_> {
    fn noise(&mut self, workers: &Workers, count: usize) -> Mat<f64> {
        self.drawn += count;
        let streams = (self.drawn - count..self.drawn)
            .map(|it| Stream::Fitting.of(workers.settings.seed, 0, it));
        noise(workers.dimension, streams)
    }

    /// Takes some steps, and returns the bound after them. It is not finite if
    /// the run has left the target.
    fn advance(&mut self, workers: &mut Workers, steps: u64) -> Result<f64, Error> {
        let mut gradient = self.parameters.clone();
        let mut failures = 0;
        let end = self.iterations + steps;
        while self.iterations < end {
            let noise = self.noise(workers, self.settings.gradient_draws.unwrap_or(1));
            let bound =
                self.parameterisation
                    .bound(workers, &noise, &self.parameters, &mut gradient)?;
            failures = if (bound + dot(&gradient, &gradient)).is_finite() {
                0
            } else {
                failures + 1
            };
            match failures {
                0 => self.step(&gradient),
                FAILURES => return Ok(f64::NEG_INFINITY),
                _ => {}
            }
        }
        let noise = self.noise(workers, self.settings.elbo_draws.unwrap_or(100));
        Ok(bound_and_gradients(
            workers,
            &self
                .parameterisation
                .normal(&self.parameters, workers.dimension),
            &noise,
        )?
        .0)
    }

    fn step(&mut self, gradient: &[f64]) {
        let weight = if self.iterations == 0 { 1.0 } else { 0.1 };
        self.iterations += 1;
        let length = self.step_size / (self.iterations as f64).sqrt();
        for ((parameter, square), slope) in self
            .parameters
            .iter_mut()
            .zip(&mut self.squares)
            .zip(gradient)
        {
            *square += weight * (slope * slope - *square);
            *parameter += length * slope / (1.0 + square.sqrt());
        }
    }
}

pub(super) fn fit(
    settings: &Variational,
    workers: &mut Workers,
    point: Vec<f64>,
    findings: &mut Findings,
) -> Result<(Normal, Search), Error> {
    let parameterisation = &if settings.family == Family::MeanField {
        Parameterisation::Diagonal
    } else {
        Parameterisation::Triangular
    };
    let begin = |step_size| {
        let parameters = parameterisation.round(point.clone(), 0.0);
        StochasticAscent {
            settings,
            parameterisation,
            step_size,
            squares: vec![0.0; parameters.len()],
            parameters,
            iterations: 0,
            drawn: 0,
        }
    };
    let mut step_size = settings.step_size.unwrap_or(STEP_SIZES[4]);
    let mut best = f64::NEG_INFINITY;
    for candidate in STEP_SIZES
        .into_iter()
        .filter(|_| settings.step_size.is_none())
    {
        let bound = begin(candidate).advance(workers, settings.adapt_iterations.unwrap_or(50))?;
        if bound.is_finite() && bound > best {
            step_size = candidate;
            best = bound;
        }
    }
    findings.step_size = Some(step_size);

    let mut run = begin(step_size);
    let interval = settings.elbo_interval.unwrap_or(100);
    let window = (settings.iterations / interval / 10).max(2);
    let tolerance = settings.tolerance.unwrap_or(0.01);
    // The first change counts as a whole one, so that a single small one is not
    // yet convergence.
    let mut changes = Vec::new();
    let mut bound = 0.0;
    let termination = loop {
        let last = std::mem::replace(
            &mut bound,
            run.advance(workers, interval.min(settings.iterations - run.iterations))?,
        );
        if !bound.is_finite() {
            return Err(Error::Unsuitable(format!(
                "stochastic gradients with the step size (eta) {step_size} led to draws that the target rejects. \
                Give a smaller one, or leave out their settings to fit on fixed draws."
            )));
        }
        changes.push(((bound - last) / bound).abs());
        let mut latest: Vec<f64> = changes
            .iter()
            .rev()
            .take(window as usize)
            .copied()
            .collect();
        latest.sort_by(f64::total_cmp);
        if latest[latest.len() / 2].min(latest.iter().sum::<f64>() / latest.len() as f64)
            < tolerance
        {
            break Termination::RelativeObjective;
        } else if run.iterations == settings.iterations {
            break Termination::Iterations;
        }
    };
    let search = Search {
        termination,
        iterations: run.iterations,
        objective: bound,
        has_stalled: false,
    };
    Ok((
        parameterisation.normal(&run.parameters, workers.dimension),
        search,
    ))
}
