//! Variational inference by stochastic gradients, with the steps and the
//! stopping rule of Kucukelbir and others (2017).
//!
//! It is here for those who set its step size or its other controls, which mean
//! nothing on fixed noise.

use faer::Mat;

use super::crew::{Crew, Stream};
use super::elbo::{Chart, survey};
use super::normal::{Normal, noise};
use super::{Family, Findings, Search, Termination, Variational};
use crate::error::Error;
use crate::optimize::secants::inner;

const STEP_SIZES: [f64; 5] = [100.0, 10.0, 1.0, 0.1, 0.01];
/// So many gradients in a row that are not finite end a run.
const FAILURES: u32 = 50;

struct Run<'a> {
    settings: &'a Variational,
    chart: &'a Chart,
    step_size: f64,
    parameters: Vec<f64>,
    /// The recent mean square of each slope.
    squares: Vec<f64>,
    iterations: u64,
    /// How many draws of noise have been used.
    drawn: usize,
}

impl Run<'_> {
    fn noise(&mut self, crew: &Crew, count: usize) -> Mat<f64> {
        self.drawn += count;
        let streams = (self.drawn - count..self.drawn)
            .map(|it| Stream::Fitting.of(crew.settings.seed, 0, it));
        noise(crew.dimension, streams)
    }

    /// Takes some steps, and returns the bound after them. It is not finite if
    /// the run has left the target.
    fn advance(&mut self, crew: &mut Crew, steps: u64) -> Result<f64, Error> {
        let (mut gradient, mut failures, end) =
            (self.parameters.clone(), 0, self.iterations + steps);
        while self.iterations < end {
            let noise = self.noise(crew, self.settings.gradient_draws.unwrap_or(1));
            let bound = self
                .chart
                .bound(crew, &noise, &self.parameters, &mut gradient)?;
            failures = if (bound + inner(&gradient, &gradient)).is_finite() {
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
        let noise = self.noise(crew, self.settings.elbo_draws.unwrap_or(100));
        Ok(survey(
            crew,
            &self.chart.normal(&self.parameters, crew.dimension),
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
    crew: &mut Crew,
    point: Vec<f64>,
    findings: &mut Findings,
) -> Result<(Normal, Search), Error> {
    let chart = &if settings.family == Family::MeanField {
        Chart::Diagonal
    } else {
        Chart::Triangular
    };
    let begin = |step_size| {
        let parameters = chart.round(point.clone(), 0.0);
        Run {
            settings,
            chart,
            step_size,
            squares: vec![0.0; parameters.len()],
            parameters,
            iterations: 0,
            drawn: 0,
        }
    };
    let (mut step_size, mut best) = (
        settings.step_size.unwrap_or(STEP_SIZES[4]),
        f64::NEG_INFINITY,
    );
    for candidate in STEP_SIZES
        .into_iter()
        .filter(|_| settings.step_size.is_none())
    {
        let bound = begin(candidate).advance(crew, settings.adapt_iterations.unwrap_or(50))?;
        if bound.is_finite() && bound > best {
            (step_size, best) = (candidate, bound);
        }
    }
    findings.step_size = Some(step_size);

    let (mut run, interval) = (begin(step_size), settings.elbo_interval.unwrap_or(100));
    let (window, tolerance) = (
        (settings.iterations / interval / 10).max(2),
        settings.tolerance.unwrap_or(0.01),
    );
    // The first change counts as a whole one, so that a single small one is not
    // yet convergence.
    let (mut changes, mut bound) = (Vec::new(), 0.0);
    let termination = loop {
        let last = std::mem::replace(
            &mut bound,
            run.advance(crew, interval.min(settings.iterations - run.iterations))?,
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
    Ok((chart.normal(&run.parameters, crew.dimension), search))
}
