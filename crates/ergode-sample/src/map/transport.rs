//! A map as a function of whole points, for moves and estimates that need its
//! inverse and its Jacobian.

use std::f64::consts::TAU;

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::Scalar;
use rand::Rng;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::{Map, Whitening};
use crate::math::lanes::{Arithmetic, Lanes, padded};
use crate::math::vector::dot;

/// A bijection from z to x. It takes a standard normal to an approximation of
/// one mode of the target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Transport {
    map: Map,
    dimension: usize,
    origin: Vec<Lanes>,
    /// That of the linear part.
    log_determinant: f64,
    /// Room for two vectors.
    scratch: [Vec<Lanes>; 2],
}

/// A point in both coordinates.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Image {
    pub whitened: Vec<f64>,
    pub point: Vec<f64>,
    /// The log of the determinant of dx/dz.
    pub log_jacobian: f64,
}

impl Transport {
    /// A map that has no centre is given the mean of `points`.
    pub fn new<'a>(mut map: Map, points: impl ExactSizeIterator<Item = &'a [f64]>) -> Transport {
        let share = (points.len() as f64).recip();
        let mut mean: Vec<f64> = Vec::new();
        for point in points {
            let mut untangled = padded(point);
            map.untangling.unplace(Scalar, &mut untangled);
            mean.resize(point.len(), 0.0);
            for (sum, x) in mean.iter_mut().zip(values(&untangled, point.len())) {
                *sum += share * x;
            }
        }
        let centre = map.centre.take().unwrap_or(mean);
        Transport::centred(map, centre)
    }

    fn centred(map: Map, centre: Vec<f64>) -> Transport {
        Transport {
            dimension: centre.len(),
            origin: padded(&centre),
            scratch: [padded(&centre), padded(&centre)],
            log_determinant: map.whitening.log_determinant(centre.len()),
            map: Map {
                centre: Some(centre),
                ..map
            },
        }
    }

    /// The transport of u for which z = `centre` + `root` u, given the columns
    /// of `root`.
    pub fn shifted(&self, centre: &[f64], root: &[Vec<f64>]) -> Transport {
        let zeros = vec![Lanes::ZERO; self.origin.len()];
        let linear = |z: &[f64], origin: &[Lanes]| {
            let mut placed = zeros.clone();
            self.map
                .whitening
                .place(Scalar, padded(z).iter(), origin, &mut placed);
            values(&placed, self.dimension).to_vec()
        };
        let columns: Vec<Vec<f64>> = root.iter().map(|column| linear(column, &zeros)).collect();
        let map = Map {
            whitening: Whitening::spanning(&columns),
            ..self.map.clone()
        };
        Transport::centred(map, linear(centre, &self.origin))
    }

    pub fn map(&self) -> &Map {
        &self.map
    }

    pub fn dimension(&self) -> usize {
        self.dimension
    }

    pub fn place(&mut self, whitened: Vec<f64>) -> Image {
        let point = self.locate(&whitened).to_vec();
        Image {
            whitened,
            point,
            log_jacobian: self.log_jacobian(),
        }
    }

    /// x alone.
    pub fn locate(&mut self, whitened: &[f64]) -> &[f64] {
        let [z, point] = &mut self.scratch;
        load(z, whitened);
        self.map
            .whitening
            .place(Scalar, z.iter(), &self.origin, point);
        self.map.untangling.place(Scalar, point);
        values(point, self.dimension)
    }

    pub fn unplace(&mut self, point: &[f64]) -> Image {
        let [blocks, _] = &mut self.scratch;
        load(blocks, point);
        self.map.untangling.unplace(Scalar, blocks);
        for (block, &origin) in blocks.iter_mut().zip(&self.origin) {
            *block = Scalar.sub(*block, origin);
        }
        self.map.whitening.solve(blocks, self.dimension, false);
        let whitened = values(blocks, self.dimension).to_vec();
        Image {
            whitened,
            point: point.into(),
            log_jacobian: self.log_jacobian(),
        }
    }

    /// A draw from the approximation.
    pub fn draw(&mut self, random: &mut impl Rng) -> Image {
        self.place(
            (0..self.dimension)
                .map(|_| random.sample(StandardNormal))
                .collect(),
        )
    }

    /// Turns the gradient at the latest point into one by z, and returns the
    /// log Jacobian there.
    pub fn pull(&mut self, gradient: &mut [f64]) -> f64 {
        let [blocks, _] = &mut self.scratch;
        load(blocks, gradient);
        let log_jacobian = self.map.untangling.pull(Scalar, blocks);
        self.map.whitening.pull(Scalar, blocks);
        gradient.copy_from_slice(values(blocks, self.dimension));
        log_jacobian + self.log_determinant
    }

    /// At the latest point.
    fn log_jacobian(&mut self) -> f64 {
        let [unused, _] = &mut self.scratch;
        unused.fill(Lanes::ZERO);
        self.map.untangling.pull(Scalar, unused) + self.log_determinant
    }
}

impl Image {
    pub fn squared_radius(&self) -> f64 {
        dot(&self.whitened, &self.whitened)
    }

    /// The log of the target's density over the approximation's. Where they
    /// have one shape it is the log mass.
    pub fn log_weight(&self, log_density: f64) -> f64 {
        let normal = -0.5 * (self.squared_radius() + self.point.len() as f64 * TAU.ln());
        let log_weight = log_density + self.log_jacobian - normal;
        if log_weight.is_nan() {
            f64::NEG_INFINITY
        } else {
            log_weight
        }
    }
}

fn values(blocks: &[Lanes], dimension: usize) -> &[f64] {
    &cast_slice(blocks)[..dimension]
}

/// The padding is cleared too, as an overflow may have left NaN in it.
fn load(blocks: &mut [Lanes], values: &[f64]) {
    let (own, padding) = cast_slice_mut(blocks).split_at_mut(values.len());
    own.copy_from_slice(values);
    padding.fill(0.0);
}
