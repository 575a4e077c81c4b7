//! A local maximum, and what its curvature says of its mass.

use std::f64::consts::TAU;

use faer::{ColRef, Mat, Side};
use serde::{Deserialize, Serialize};

use super::frame::Frame;
use super::region::{Region, Visit};
use crate::error::Error;
use crate::map::Transport;
use crate::math::logs::log_mean;
use crate::math::psis::{resample, smooth};
use crate::math::random::Random;
use crate::optimize::hessian;
use crate::settings::policy::search::*;

/// Where a scout ended, in the whitened coordinates.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Top {
    pub whitened: Vec<f64>,
    pub height: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Peak {
    pub top: Top,
    /// Where a chain would set out from to explore it.
    pub entrance: Visit,
    /// How many scouts have reached it.
    pub hits: usize,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    /// A maximum that the chains of warm-up can reach.
    Inner,
    /// One that they may not.
    Outer,
    /// The end of a climb that never came to rest, as in a funnel.
    Unfinished,
    /// No maximum, but a point far out that has too much weight to be in the
    /// known mode's tail.
    Outlier,
}

pub(super) fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum()
}

/// What is known of the mass about a peak.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Shape {
    /// Bounds on its log.
    pub least: f64,
    pub most: f64,
    /// Laplace's approximation, if the peak has one and may matter.
    pub laplace: Option<Transport>,
    /// Whether it curves down in every direction.
    pub is_curved: bool,
    /// Whether Laplace's approximation is close enough to serve as the mode's
    /// map.
    pub is_sound: bool,
}

impl Shape {
    /// With no curvature to go by, the peak is taken to be shaped like the
    /// known mode.
    pub fn guessed(Top { whitened, height }: &Top) -> Shape {
        let most = height
            + LAPLACE_ERROR
            + whitened.len() as f64 * (0.5 * TAU.ln() + LAPLACE_ERROR_PER_DIMENSION);
        Shape {
            least: f64::NEG_INFINITY,
            most,
            laplace: None,
            is_curved: false,
            is_sound: false,
        }
    }

    /// Takes the Hessian, and unless the mass is then surely under `floor`,
    /// tests Laplace's approximation.
    pub fn measured(
        top: &Top,
        floor: f64,
        frame: &mut Frame,
        random: &mut Random,
    ) -> Result<Shape, Error> {
        let Some(root) = covariance_root(top, frame)? else {
            return Ok(Shape::guessed(top));
        };
        let dimension = root.len() as f64;
        let log_volume: f64 = root
            .iter()
            .enumerate()
            .map(|(i, column)| column[i].ln())
            .sum();
        let estimate = top.height + log_volume + 0.5 * dimension * TAU.ln();
        let most = estimate + LAPLACE_ERROR + LAPLACE_ERROR_PER_DIMENSION * dimension;
        if most < floor {
            return Ok(Shape {
                least: f64::NEG_INFINITY,
                most,
                laplace: None,
                is_curved: true,
                is_sound: false,
            });
        }
        let mut laplace = frame.transport.shifted(&top.whitened, &root);
        let (_, mut weights) = importance_draws(&mut laplace, frame, random)?;
        // A draw that lands in a greater mode says nothing of this one.
        let weighed = log_mean(weights.iter().copied());
        let is_sound = smooth(&mut weights).effective_draws >= SOUND_SHARE * weights.len() as f64;
        let most = if is_sound {
            weighed + SOUND_ERROR
        } else {
            most
        };
        Ok(Shape {
            least: weighed.min(estimate),
            most,
            laplace: Some(laplace),
            is_curved: true,
            is_sound,
        })
    }
}

/// The columns of an upper triangular R such that R Rᵀ is the inverse of minus
/// the Hessian.
fn covariance_root(top: &Top, frame: &mut Frame) -> Result<Option<Vec<Vec<f64>>>, Error> {
    let d = top.whitened.len();
    let mut values = vec![0.0; d * d];
    // About the top itself, the steps don't depend on how far it is from the
    // known mode.
    let mut objective = |offset: &[f64], gradient: &mut [f64]| {
        let point: Vec<f64> = top
            .whitened
            .iter()
            .zip(offset)
            .map(|(top, offset)| top + offset)
            .collect();
        frame.slope(&point, gradient)
    };
    hessian::columns(&vec![0.0; d], 0..d, &mut values, &mut objective)?;
    let precision = Mat::from_fn(d, d, |i, j| -0.5 * (values[i * d + j] + values[j * d + i]));
    let Ok(factor) = precision.llt(Side::Lower) else {
        return Ok(None);
    };
    let mut root = Mat::<f64>::identity(d, d);
    factor
        .L()
        .transpose()
        .solve_upper_triangular_in_place(&mut root);
    // A climb can stall on a plateau or a gentle slope, from which Newton's
    // step still leads far.
    let pulled =
        ColRef::from_slice(&frame.place(top.whitened.clone())?.gradient).transpose() * &root;
    Ok((root.is_all_finite() && pulled.squared_norm_l2() < 1.0)
        .then(|| (0..d).map(|j| root.col_as_slice(j).to_vec()).collect()))
}

/// Draws from an approximation, and their log weights.
fn importance_draws(
    laplace: &mut Transport,
    frame: &mut Frame,
    random: &mut Random,
) -> Result<(Vec<Visit>, Vec<f64>), Error> {
    let draw = |_| {
        let image = laplace.draw(random);
        let log_density = frame.probe.height(&image.point)?;
        let weight = image.log_weight(log_density);
        Ok((
            Visit {
                point: image.point,
                log_density,
            },
            weight,
        ))
    };
    (0..IMPORTANCE_DRAWS).map(draw).collect()
}

/// The region of a peak whose approximation is sound. Its draws are resampled
/// ones, which unlike a chain's can't stray into a neighbouring mode.
pub(super) fn region_of(
    laplace: &mut Transport,
    frame: &mut Frame,
    random: &mut Random,
) -> Result<Option<Region>, Error> {
    let (visits, log_weights) = importance_draws(laplace, frame, random)?;
    let mut weights = log_weights.clone();
    smooth(&mut weights);
    let picks = resample(&weights, visits.len(), random);
    if picks.is_empty() {
        return Ok(None);
    }
    let mut region = Region::new(
        laplace.map().clone(),
        picks.into_iter().map(|pick| visits[pick].clone()).collect(),
    );
    region.proposed_weights = log_weights;
    Ok(Some(region))
}
