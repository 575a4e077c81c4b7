//! Sampling a part of a program's log density.

use std::ops::ControlFlow;

use ergode_compile::Code;
use ergode_draws::ProblemKind;
use ergode_sample::gibbs::Integer;

use super::{Control, rows};
use crate::{
    Density, Error, Model, Sampler, Settings, Source, Started, Summary, Target, TargetError,
};

pub struct Part<'a> {
    code: &'a Code,
    model: &'a Model,
}

/// A part that owns its code, as the source of one chain.
struct Owned {
    code: Code,
    integers: Vec<Integer>,
    start: Option<Vec<f64>>,
}

pub struct Sampled {
    /// In the coordinates of the code, one chain after another.
    pub points: Vec<Vec<f64>>,
    /// If the chains have not converged, the parameter that shows it most.
    pub unconverged: Option<String>,
}

impl<'a> Part<'a> {
    pub fn new(code: &'a Code, model: &'a Model) -> Part<'a> {
        Part { code, model }
    }

    /// Its chains start from evenly spaced `draws`, if there are any.
    pub fn sample(
        &self,
        settings: Settings,
        draws: &[Vec<f64>],
        control: &Control,
    ) -> Result<Sampled, Error> {
        let chains = settings.chains;
        let source = |chain: usize| -> Box<dyn Source + Send> {
            let start = draws
                .get((2 * chain + 1) * draws.len() / (2 * chains))
                .cloned();
            Box::new(Owned {
                code: self.code.clone(),
                integers: self.integers(),
                start,
            })
        };
        let dimension = self.code.coordinates().len();
        let variances = (0..dimension).map(|coordinate| ergode_sample::variance(draws, coordinate));
        let variances = variances
            .collect::<Option<_>>()
            .filter(|_| !draws.is_empty());
        let started = Started::new((0..chains).map(source).collect(), variances)?;
        let watch = |_: &[_]| {
            control
                .go_on()
                .map_or(ControlFlow::Break(()), ControlFlow::Continue)
        };
        let fit = Sampler::new(settings).watch(watch).to_memory(&started)?;
        control.go_on()?;
        let summary = fit.summary();
        let rows_of_points = summary
            .variables
            .iter()
            .rev()
            .take(dimension)
            .rev()
            .zip(0..);
        let worst =
            rows_of_points.max_by(|a, b| a.0.estimates.r_hat.total_cmp(&b.0.estimates.r_hat));
        let has_failed = is_unconverged(&summary);
        Ok(Sampled {
            points: rows(&fit.draws)
                .map(|row| row[row.len() - dimension..].to_vec())
                .collect(),
            unconverged: worst
                .filter(|_| has_failed)
                .map(|(_, index)| self.parameter(index)),
        })
    }

    fn integers(&self) -> Vec<Integer> {
        let own = |&(coordinate, bounds): &(usize, [i32; 2])| {
            let coordinate = self.code.coordinates().binary_search(&coordinate).ok()?;
            Some(Integer { coordinate, bounds })
        };
        self.model
            .compiled()
            .integers()
            .iter()
            .filter_map(own)
            .collect()
    }

    /// The name of an int parameter in it, if there is one.
    pub fn integer(&self) -> Option<String> {
        self.integers()
            .first()
            .map(|it| self.parameter(it.coordinate))
    }

    /// The name of the parameter that one of the code's coordinates is in.
    fn parameter(&self, index: usize) -> String {
        let mut left = self.code.coordinates()[index];
        for (name, length) in self.model.compiled().free_lengths() {
            if left < length {
                return name.into();
            }
            left -= length;
        }
        unreachable!("each coordinate is in a parameter")
    }
}

/// Whether a fit has a problem that neither chance nor a few divergences explain.
pub fn is_unconverged(summary: &Summary) -> bool {
    use ProblemKind::*;
    const GRAVE_R_HAT: f64 = 1.05;
    let mut kinds = summary.verdict.problems.iter().map(|problem| problem.kind);
    kinds.any(|kind| matches!(kind, Improper | Modes | NonFinite | Frozen))
        || summary
            .variables
            .iter()
            .any(|row| row.estimates.r_hat > GRAVE_R_HAT)
}

impl Target for Owned {
    fn dimension(&self) -> usize {
        self.code.coordinates().len()
    }

    fn density(&self) -> impl Density {
        let mut runner = self.code.runner();
        move |point: &[f64], gradient: &mut [f64]| runner.log_density_gradient(point, gradient)
    }

    fn integers(&self) -> Vec<Integer> {
        self.integers.clone()
    }

    fn cost(&self) -> f64 {
        self.code.cost()
    }

    fn initialise(&self, point: &mut [f64]) -> Result<(), TargetError> {
        if let Some(start) = &self.start {
            point.copy_from_slice(start);
        }
        Ok(())
    }
}
