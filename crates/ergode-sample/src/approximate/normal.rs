//! A multivariate normal, as a map from standard normal noise.

use std::f64::consts::TAU;

use faer::{Mat, Side};
use rand::Rng;
use rand_distr::StandardNormal;

use crate::error::{Error, require};
use crate::math::random::Random;
use crate::math::vector::{add_scaled, dot};
use crate::optimize::secants::{Secant, Secants};

#[derive(Clone)]
pub(super) struct Normal {
    pub mean: Vec<f64>,
    pub root: CovarianceRoot,
    /// The logarithm of the root's determinant.
    pub log_volume: f64,
}

/// A square root S of the covariance S Sᵀ.
#[derive(Clone)]
pub(super) enum CovarianceRoot {
    /// A scale for each coordinate, and then for each pair (s, q) the shear I -
    /// s qᵀ.
    Sheared(Vec<f64>, Vec<[Vec<f64>; 2]>),
    Dense(Mat<f64>),
}

impl Normal {
    pub fn diagonal(mean: Vec<f64>, scales: Vec<f64>) -> Normal {
        let log_volume = scales.iter().map(|scale| scale.ln()).sum();
        Normal {
            mean,
            root: CovarianceRoot::Sheared(scales, Vec::new()),
            log_volume,
        }
    }

    /// `None` unless `precision` is positive definite. Only its lower triangle
    /// is read.
    pub fn from_precision(mean: Vec<f64>, precision: &Mat<f64>) -> Option<Normal> {
        let cholesky = precision.llt(Side::Lower).ok()?;
        let mut root = Mat::identity(mean.len(), mean.len());
        cholesky
            .L()
            .transpose()
            .solve_upper_triangular_in_place(&mut root);
        let log_volume = (0..mean.len()).map(|i| root[(i, i)].ln()).sum();
        root.is_all_finite().then_some(Normal {
            mean,
            root: CovarianceRoot::Dense(root),
            log_volume,
        })
    }

    /// Its covariance is the estimate of L-BFGS.
    ///
    /// A BFGS update multiplies the root by one shear (Brodlie, Gourlay and
    /// Greenstadt 1973). So unlike the compact form in the Pathfinder paper
    /// this needs no factorisation, and can't lose positive definiteness to
    /// rounding.
    pub fn from_secants(mean: Vec<f64>, secants: &Secants) -> Normal {
        let scales: Vec<f64> = secants
            .variances
            .iter()
            .map(|variance| variance.sqrt())
            .collect();
        let Normal {
            mean,
            mut log_volume,
            ..
        } = Normal::diagonal(mean, scales.clone());
        let mut shears = Vec::<[Vec<f64>; 2]>::new();
        let mut determinants = Vec::<f64>::new();
        for Secant {
            step,
            fall,
            curvature,
        } in &secants.latest
        {
            // The precision so far times the step. The inverse of a shear is
            // I + s qᵀ over its determinant.
            let mut pull = step.clone();
            for ([s, q], determinant) in shears.iter().zip(&determinants).rev() {
                shear(&mut pull, determinant.recip(), s, q);
            }
            for (value, variance) in pull.iter_mut().zip(&secants.variances) {
                *value /= variance;
            }
            for ([s, q], determinant) in shears.iter().zip(&determinants) {
                shear(&mut pull, determinant.recip(), q, s);
            }
            let determinant = (dot(step, &pull) / curvature).sqrt();
            if determinant.is_normal() {
                let q = fall
                    .iter()
                    .zip(&pull)
                    .map(|(y, pull)| (y - pull / determinant) / curvature);
                shears.push([step.clone(), q.collect()]);
                determinants.push(determinant);
                log_volume += determinant.ln();
            }
        }
        Normal {
            mean,
            root: CovarianceRoot::Sheared(scales, shears),
            log_volume,
        }
    }

    /// The point of each column of `noise`.
    pub fn points(&self, noise: &Mat<f64>) -> Mat<f64> {
        let mut points = match &self.root {
            CovarianceRoot::Sheared(..) => noise.clone(),
            CovarianceRoot::Dense(root) => root * noise,
        };
        for draw in 0..points.ncols() {
            let point = points.col_as_slice_mut(draw);
            if let CovarianceRoot::Sheared(scales, shears) = &self.root {
                for (value, scale) in point.iter_mut().zip(scales) {
                    *value *= scale;
                }
                for [s, q] in shears.iter() {
                    shear(point, -1.0, s, q);
                }
            }
            add_scaled(point, &self.mean, 1.0);
        }
        points
    }

    pub fn log_normaliser(&self) -> f64 {
        self.log_volume + 0.5 * self.mean.len() as f64 * TAU.ln()
    }

    pub fn entropy(&self) -> f64 {
        self.log_normaliser() + 0.5 * self.mean.len() as f64
    }

    /// The log density at the point of `noise`.
    pub fn log_density(&self, noise: &[f64]) -> f64 {
        -0.5 * dot(noise, noise) - self.log_normaliser()
    }

    /// Roughly how many nanoseconds a draw takes.
    pub fn cost(&self) -> f64 {
        let d = self.mean.len() as f64;
        match &self.root {
            CovarianceRoot::Sheared(_, shears) => d * (6.0 + shears.len() as f64),
            CovarianceRoot::Dense(_) => d * (6.0 + 0.05 * d),
        }
    }
}

/// Multiplies `vector` by I + factor s qᵀ.
fn shear(vector: &mut [f64], factor: f64, s: &[f64], q: &[f64]) {
    let along = factor * dot(q, vector);
    add_scaled(vector, s, along);
}

/// Checks a number of draws that are all to be held at once, by which a bound
/// is estimated.
pub(super) fn require_held(draws: usize, dimension: usize) -> Result<(), Error> {
    let most = 100_000.min(100_000_000 / dimension.max(1)).max(100);
    require(
        (1..=most).contains(&draws),
        &format!("the draws for the ELBO or its gradient must be from 1 to {most}"),
    )
}

/// A column of standard normal noise from each stream.
pub(super) fn noise(dimension: usize, streams: impl ExactSizeIterator<Item = Random>) -> Mat<f64> {
    let mut noise = Mat::zeros(dimension, streams.len());
    for (draw, mut random) in streams.enumerate() {
        noise
            .col_as_slice_mut(draw)
            .fill_with(|| random.sample(StandardNormal));
    }
    noise
}

#[test]
fn shears_are_a_root_of_the_estimate_of_lbfgs() {
    let d = 5;
    let mut secants = Secants::new(5, 3);
    let steps = noise(d, (0..4).map(|number| Random::new(1, number)));
    for step in (0..4).map(|k| steps.col_as_slice(k)) {
        let fall = (0..d)
            .map(|i| 3_f64.powi(i as i32) * step[i] + step.iter().sum::<f64>())
            .collect();
        secants.learn(Secant::new(step.into(), fall).unwrap());
    }
    let normal = Normal::from_secants(vec![0.0; d], &secants);
    let identity = Mat::<f64>::identity(d, d);
    let root = normal.points(&identity);
    let covariance = &root * root.transpose();
    let estimate = Mat::from_fn(d, d, |i, j| secants.direction(identity.col_as_slice(j))[i]);
    assert!((&covariance - estimate).norm_max() < 1e-12);
    let inverse = Normal::from_precision(vec![0.0; d], &covariance).unwrap();
    assert!((inverse.log_volume + normal.log_volume).abs() < 1e-10);
}
