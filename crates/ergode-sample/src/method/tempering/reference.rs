//! The distribution at the bottom of the ladder.
//!
//! A target doesn't say which part of it is the prior, and that may be
//! improper. So this is a mixture of multivariate Component distributions: one
//! on each mode that is known, which keeps the ladder short, and a Cauchy,
//! which now and then lands anywhere. That is wide enough to reach across the
//! origin, where symmetric models have their mirror images.

use std::f64::consts::PI;

use rand::Rng;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::scouts::Basin;
use crate::math::logs::log_sum;

const MODE_FREEDOM: u32 = 20;
const WIDE_SHARE: f64 = 0.3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Reference(Vec<Component>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Component {
    share: f64,
    freedom: u32,
    centre: Vec<f64>,
    scales: Vec<f64>,
    log_constant: f64,
}

impl Reference {
    pub fn around(modes: &[Basin], dimension: usize) -> Reference {
        let reach = |i: usize| {
            modes
                .iter()
                .map(|mode| mode.centre[i].abs() + 3.0 * mode.scales[i])
                .fold(2.0, f64::max)
        };
        let wide = if modes.is_empty() { 1.0 } else { WIDE_SHARE };
        let wide = Component::new(
            wide,
            1,
            vec![0.0; dimension],
            (0..dimension).map(reach).collect(),
        );
        let share = (1.0 - WIDE_SHARE) / modes.len() as f64;
        let on = |mode: &Basin| {
            Component::new(
                share,
                MODE_FREEDOM,
                mode.centre.clone(),
                mode.scales.clone(),
            )
        };
        Reference(modes.iter().map(on).chain([wide]).collect())
    }

    pub fn draw(&self, random: &mut impl Rng, point: &mut [f64]) {
        let mut left: f64 = random.random();
        let chosen = self.0.iter().find(|student| {
            left -= student.share;
            left < 0.0
        });
        let Component {
            freedom,
            centre,
            scales,
            ..
        } = chosen.unwrap_or(&self.0[0]);
        let mut normal = || random.sample::<f64, _>(StandardNormal);
        let reach =
            (f64::from(*freedom) / (0..*freedom).map(|_| normal().powi(2)).sum::<f64>()).sqrt();
        for (x, (centre, scale)) in point.iter_mut().zip(centre.iter().zip(scales)) {
            *x = centre + scale * reach * normal();
        }
    }

    /// Returns the log density times `weight`, and adds the gradient of that to
    /// `gradient`.
    pub fn weigh(&self, weight: f64, point: &[f64], gradient: Option<&mut [f64]>) -> f64 {
        if weight == 0.0 {
            return 0.0;
        }
        let parts: Vec<_> = self.0.iter().map(|student| student.at(point)).collect();
        let total = parts
            .iter()
            .fold(f64::NEG_INFINITY, |total, part| log_sum(total, part.0));
        let Some(gradient) = gradient else {
            return weight * total;
        };
        for (student, (log_density, pull)) in self.0.iter().zip(parts) {
            let pull = weight * pull * (log_density - total).exp();
            for ((slope, z), scale) in gradient
                .iter_mut()
                .zip(student.standardise(point))
                .zip(&student.scales)
            {
                *slope -= pull * z / scale;
            }
        }
        weight * total
    }
}

impl Component {
    fn new(share: f64, freedom: u32, centre: Vec<f64>, scales: Vec<f64>) -> Component {
        let nu = f64::from(freedom);
        let d = scales.len() as f64;
        let log_volume =
            0.5 * d * (nu * PI).ln() + scales.iter().map(|scale| scale.ln()).sum::<f64>();
        let log_constant =
            share.ln() + libm::lgamma(0.5 * (nu + d)) - libm::lgamma(0.5 * nu) - log_volume;
        Component {
            share,
            freedom,
            centre,
            scales,
            log_constant,
        }
    }

    fn standardise(&self, point: &[f64]) -> impl Iterator<Item = f64> {
        point
            .iter()
            .zip(&self.centre)
            .zip(&self.scales)
            .map(|((x, centre), scale)| (x - centre) / scale)
    }

    /// Its part of the log density, and the factor by which that pulls each
    /// standardised coordinate in.
    fn at(&self, point: &[f64]) -> (f64, f64) {
        let nu = f64::from(self.freedom);
        let squares = self.standardise(point).map(|z| z * z).sum::<f64>();
        let power = nu + point.len() as f64;
        (
            self.log_constant - 0.5 * power * (squares / nu).ln_1p(),
            power / (nu + squares),
        )
    }
}
