//! Coordinates in which no coefficient has a funnel, whatever its scale.
//!
//! A coefficient b of scale s, on which the data have precision c, is written
//! b = w s / sqrt(1 + c s^2). That is non-centred while s is small and centred
//! once s is large, and w has a spread near 1 throughout. The intercept, and
//! whatever else only the likelihood reads, follows the coefficients linearly,
//! which centres the predictors.
//!
//! A *position* is every w, and then the hyperparameters.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::Arch;
use serde::{Deserialize, Serialize};

use super::directions::Directions;
use crate::math::lanes::{LANES, Lanes};
use crate::math::vector::{dot, wide};
use crate::target::{Regression, Shrinkage};

/// So many factors share one logarithm.
const FACTORS: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Coordinates {
    /// The likelihood's curvature along each coefficient's direction.
    pub curvatures: Vec<f64>,
    /// The share of that which makes the precision c.
    pub share: f64,
    /// By coefficient: how the unshared hyperparameters move with it.
    pub shear: Vec<f64>,
}

/// The likelihood's arguments, with its value and its gradient there.
#[derive(Clone, Debug)]
pub(super) struct Likelihood {
    pub arguments: Vec<Lanes>,
    pub gradient: Vec<Lanes>,
    pub value: f64,
    len: usize,
}

/// The density of positions, with room for what it works out on the way.
#[derive(Clone, Debug)]
pub(super) struct Posterior {
    pub regression: Regression,
    pub arch: Arch,
    pub directions: Directions,
    pub precisions: Vec<f64>,
    /// These four are of the latest position. A *contraction* is the ratio of a
    /// coefficient's posterior deviation to its scale.
    pub scales: Vec<f64>,
    contractions: Vec<f64>,
    pub coefficients: Vec<f64>,
    pub likelihood: Likelihood,
    /// The coefficients over their scales, and the slopes by the scales.
    ratios: Vec<f64>,
    by_scale: Vec<f64>,
}

impl Coordinates {
    /// Wholly non-centred.
    pub fn new(regression: &Regression) -> Coordinates {
        Coordinates {
            curvatures: vec![0.0; regression.coefficients()],
            share: 1.0,
            shear: vec![0.0; regression.coefficients() * regression.unshared],
        }
    }
}

#[inline(always)]
pub(super) fn contraction(precision: f64, scale: f64) -> f64 {
    (1.0 + precision * scale * scale).sqrt().recip()
}

fn log_product(factors: &[f64]) -> f64 {
    let chunks = factors.chunks(FACTORS);
    chunks.map(|it| it.iter().product::<f64>().ln()).sum()
}

impl Likelihood {
    #[inline]
    pub fn evaluate(&mut self, parts: &mut dyn Shrinkage) {
        let gradient = &mut cast_slice_mut(&mut self.gradient)[..self.len];
        self.value = parts.likelihood(&cast_slice(&self.arguments)[..self.len], gradient);
        if !self.value.is_finite() {
            gradient.fill(f64::NAN);
        }
    }

    #[inline]
    pub fn argument(&mut self, index: usize) -> &mut f64 {
        &mut cast_slice_mut(&mut self.arguments)[index]
    }

    pub fn slope(&self, index: usize) -> f64 {
        cast_slice(&self.gradient)[index]
    }
}

impl Posterior {
    pub fn new(regression: &Regression, coordinates: &Coordinates, arch: Arch) -> Posterior {
        let len = regression.rows + regression.observed.len();
        let blocks = vec![Lanes::ZERO; len.div_ceil(LANES)];
        let zeros = vec![0.0; regression.coefficients()];
        let curvatures = coordinates.curvatures.iter();
        Posterior {
            regression: regression.clone(),
            arch,
            directions: Directions::new(regression, &coordinates.shear),
            precisions: curvatures.map(|it| coordinates.share * it).collect(),
            scales: zeros.clone(),
            contractions: zeros.clone(),
            coefficients: zeros.clone(),
            likelihood: Likelihood {
                arguments: blocks.clone(),
                gradient: blocks,
                value: 0.0,
                len,
            },
            ratios: zeros.clone(),
            by_scale: zeros,
        }
    }

    /// Finds the scales, the coefficients and the likelihood's arguments.
    pub fn locate(&mut self, parts: &mut dyn Shrinkage, position: &[f64]) {
        parts.scales(&position[self.scales.len()..], &mut self.scales);
        self.locate_given_scales(position);
    }

    pub fn locate_given_scales(&mut self, position: &[f64]) {
        let count = self.scales.len();
        let (w, hyperparameters) = position.split_at(count);
        let [scales, precisions] = [&self.scales[..count], &self.precisions[..count]];
        let contractions = &mut self.contractions[..count];
        let coefficients = &mut self.coefficients[..count];
        wide(
            #[inline(always)]
            || {
                for j in 0..count {
                    let contraction = contraction(precisions[j], scales[j]);
                    coefficients[j] = w[j] * scales[j] * contraction;
                    contractions[j] = contraction;
                }
            },
        );
        let likelihood = &mut self.likelihood;
        likelihood.arguments.fill(Lanes::ZERO);
        for (index, &observed) in (self.regression.rows..).zip(&self.regression.observed) {
            *likelihood.argument(index) = hyperparameters[observed];
        }
        (self.directions).add_product(self.arch, &self.coefficients, &mut likelihood.arguments);
    }

    pub fn log_density(
        &mut self,
        parts: &mut dyn Shrinkage,
        position: &[f64],
        gradient: &mut [f64],
    ) -> f64 {
        self.locate(parts, position);
        self.likelihood.evaluate(parts);
        let count = self.scales.len();
        let (w, hyperparameters) = position.split_at(count);
        let (by_w, by_hyperparameter) = gradient.split_at_mut(count);
        (self.directions).slopes(self.arch, &self.likelihood.gradient, by_w);
        let of_coefficients = self.add_normal_priors(w, by_w);
        let of_hyperparameters = parts.prior(hyperparameters, &self.by_scale, by_hyperparameter)
            - wide(|| dot(&self.by_scale, &self.scales));
        for (index, &observed) in (self.regression.rows..).zip(&self.regression.observed) {
            by_hyperparameter[observed] += self.likelihood.slope(index);
        }
        self.likelihood.value + of_coefficients + of_hyperparameters
    }

    /// Returns the log prior of `w`. Takes the likelihood's slopes by the
    /// coefficients, and leaves those of both by `w` and by the scales.
    fn add_normal_priors(&mut self, w: &[f64], slopes: &mut [f64]) -> f64 {
        let count = w.len();
        let [scales, precisions] = [&self.scales[..count], &self.precisions[..count]];
        let contractions = &self.contractions[..count];
        let ratios = &mut self.ratios[..count];
        let [slopes, by_scale] = [&mut slopes[..count], &mut self.by_scale[..count]];
        let log_jacobian = log_product(contractions);
        wide(
            #[inline(always)]
            || {
                for j in 0..count {
                    let (scale, contraction, slope) = (scales[j], contractions[j], slopes[j]);
                    let ratio = w[j] * contraction;
                    let widening = (ratio * ratio - 1.0) * precisions[j] * scale;
                    by_scale[j] = (slope * ratio + widening) * contraction * contraction;
                    slopes[j] = (slope * scale - ratio) * contraction;
                    ratios[j] = ratio;
                }
                log_jacobian - 0.5 * dot(ratios, ratios)
            },
        )
    }

    /// Adds `step` to a global scale, and keeps the coefficients' ratios to
    /// their scales. Returns the log Jacobian of the move.
    ///
    /// Where the data leave the size of the coefficients open, as when they
    /// nearly separate two classes, this goes further than a trajectory does.
    pub fn rescale(
        &mut self,
        parts: &mut dyn Shrinkage,
        position: &mut [f64],
        global: usize,
        step: f64,
    ) -> f64 {
        let (w, hyperparameters) = position.split_at_mut(self.scales.len());
        let mut stretches = vec![0.0; w.len()];
        parts.scales(hyperparameters, &mut stretches);
        hyperparameters[global] += step;
        parts.scales(hyperparameters, &mut self.scales);
        for (j, stretch) in stretches.iter_mut().enumerate() {
            let precision = self.precisions[j];
            *stretch = contraction(precision, *stretch) / contraction(precision, self.scales[j]);
            w[j] *= *stretch;
        }
        log_product(&stretches)
    }

    /// Writes the target's own point.
    pub fn join(&mut self, parts: &mut dyn Shrinkage, position: &[f64], point: &mut [f64]) {
        let mut plain = position.to_vec();
        self.make_plain(parts, &mut plain);
        let (ratios, hyperparameters) = plain.split_at(self.scales.len());
        parts.join(hyperparameters, ratios, point);
    }

    /// Changes a position to wholly non-centred coordinates.
    pub fn make_plain(&mut self, parts: &mut dyn Shrinkage, position: &mut [f64]) {
        self.locate(parts, position);
        let (w, hyperparameters) = position.split_at_mut(self.scales.len());
        for (w, contraction) in w.iter_mut().zip(&self.contractions) {
            *w *= contraction;
        }
        for (index, &observed) in (self.regression.rows..).zip(&self.regression.observed) {
            hyperparameters[observed] = *self.likelihood.argument(index);
        }
    }

    /// The inverse of [`Posterior::make_plain`].
    pub fn adopt(&mut self, parts: &mut dyn Shrinkage, position: &mut [f64]) {
        let count = self.scales.len();
        parts.scales(&position[count..], &mut self.scales);
        for (j, ratio) in position[..count].iter_mut().enumerate() {
            *ratio /= contraction(self.precisions[j], self.scales[j]);
        }
        self.locate_given_scales(position);
        for (index, &observed) in (self.regression.rows..).zip(&self.regression.observed) {
            let sheared_by = *self.likelihood.argument(index) - position[count + observed];
            position[count + observed] -= sheared_by;
        }
    }
}
