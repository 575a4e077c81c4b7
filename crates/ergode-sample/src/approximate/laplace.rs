//! The normal that has the target's mode, and its curvature there.

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::normal::{CovarianceRoot, Normal};
use super::workers::Workers;
use super::{Findings, Optimize};
use crate::error::{Error, require};
use crate::math::vector::dot;
use crate::optimize::hessian;
use crate::optimize::line_search::Place;
use crate::settings::MAX_DENSE_DIMENSION;

/// How to make a Laplace approximation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Laplace {
    /// Where to centre it, unconstrained. `None` searches for a mode.
    #[serde(skip)]
    pub mode: Option<Vec<f64>>,
    #[serde(flatten)]
    pub search: Optimize,
    /// Whether to evaluate the target at the draws. Without that, `lp__` is NaN
    /// and there is no Pareto k.
    pub weigh: bool,
}

impl Default for Laplace {
    fn default() -> Laplace {
        Laplace {
            mode: None,
            search: Optimize::default(),
            weigh: true,
        }
    }
}

impl Laplace {
    pub(super) fn validate(&self, dimension: usize) -> Result<(), Error> {
        let limit =
            format!("laplace serves at most {MAX_DENSE_DIMENSION} parameters, not {dimension}");
        require(
            dimension <= MAX_DENSE_DIMENSION,
            &(limit + "; use pathfinder"),
        )?;
        self.search.validate(dimension)
    }

    pub(super) fn fit(
        &self,
        workers: &mut Workers,
        findings: &mut Findings,
    ) -> Result<Normal, Error> {
        let d = workers.dimension;
        match &self.mode {
            Some(mode) => findings.point.clone_from(mode),
            None => drop(self.search.climb(workers, findings)?),
        }
        let point = &findings.point;
        let probe = workers.probe();
        require(
            point.len() == d,
            &format!(
                "the mode has {} coordinates, but the target {d}",
                point.len()
            ),
        )?;
        let mode = Place::new(point.clone(), &mut |point, gradient| {
            probe.evaluate(point, Some(gradient))
        })?;
        if !mode.value.is_finite() {
            let reason = probe
                .target
                .explain(point)
                .map_or(String::new(), |reason| format!(":\n{reason}"));
            return Err(Error::Unsuitable(format!(
                "the log density is not finite at the given mode{reason}"
            )));
        }
        let mut values = vec![0.0; d * d];
        workers.fill(&mut values, d, 2.0 * workers.cost, |axes, values, probe| {
            hessian::columns(point, axes, values, &mut |point, gradient| {
                probe.evaluate(point, Some(gradient))
            })
        })?;
        let precision = Mat::from_fn(d, d, |i, j| -0.5 * (values[i * d + j] + values[j * d + i]));
        findings.hessian = (0..d)
            .flat_map(|j| precision.col_as_slice(j))
            .map(|entry| -entry)
            .collect();
        let normal = Normal::from_precision(mode.point, &precision).ok_or_else(|| {
            let place = if self.mode.is_some() { "at the given point" } else { "where the search ended" };
            Error::Unsuitable(format!(
                "there is no Laplace approximation: the log density doesn't curve down in every direction {place}. \
                A centred hierarchy has no mode, and nor has an undetermined parameter. Use `pathfinder`, or sample."
            ))
        })?;
        if let CovarianceRoot::Dense(root) = &normal.root {
            // The length of a Newton step, in standard deviations.
            let distance = (0..d)
                .map(|j| dot(root.col_as_slice(j), &mode.gradient).powi(2))
                .sum::<f64>()
                .sqrt();
            if distance > 0.1 {
                findings.notes.push(format!(
                    "The centre is not a mode of this density: one seems to be {distance:.1} standard deviations away."
                ));
            }
        }
        Ok(normal)
    }
}
