//! Finds a point to start from.
//!
//! A random point can lie so far down (a log density of -1e90 is not rare) that
//! energies have no digits left to guide a trajectory, and the momentum gained
//! on the way in throws bounded parameters against their bounds. So the first
//! random point that has a density is followed by a short climb. It uses only
//! the signs of the gradient, with a stride for each coordinate (Riedmiller and
//! Braun 1993), so no scale is too wild for it. It stops while still far from
//! any mode: that keeps the chains dispersed, and out of the neck of a funnel.

use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::math::random::Random;

pub(crate) const ATTEMPTS: u32 = 100;
const CLIMBING_STEPS: u32 = 200;
const FIRST_STRIDE: f64 = 0.1;
const LONGEST_STRIDE: f64 = 0.5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum StartSearch {
    Searching {
        climbs: bool,
        rejected: u32,
        first: Vec<f64>,
    },
    Climbing(Climb),
}

/// The best point so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Climb {
    point: Vec<f64>,
    gradient: Vec<f64>,
    log_density: f64,
    strides: Vec<f64>,
    steps: u32,
}

impl StartSearch {
    /// Puts the first point to try in `point`.
    pub fn new(climbs: bool, point: &mut [f64], random: &mut Random) -> StartSearch {
        scatter(point, 0, random);
        StartSearch::Searching {
            climbs,
            rejected: 0,
            first: Vec::new(),
        }
    }

    /// Whether the next point to try is a random one.
    pub fn is_random(&self) -> bool {
        !matches!(self, StartSearch::Climbing(_))
    }

    /// Either puts the next point to try in `point`, or leaves the start there
    /// and returns its log density.
    pub fn tell(
        &mut self,
        log_density: f64,
        (point, gradient): (&mut [f64], &mut [f64]),
        random: &mut Random,
    ) -> Result<Option<f64>, Error> {
        let finite = log_density.is_finite() && gradient.iter().all(|slope| slope.is_finite());
        match self {
            StartSearch::Searching {
                rejected, first, ..
            } if !finite => {
                if *rejected == 0 {
                    *first = point.to_vec();
                }
                *rejected += 1;
                if *rejected >= ATTEMPTS {
                    return Err(Error::Initialisation {
                        attempts: ATTEMPTS,
                        point: first.clone(),
                        reason: None,
                    });
                }
                scatter(point, *rejected, random);
                Ok(None)
            }
            StartSearch::Searching { climbs: false, .. } => Ok(Some(log_density)),
            StartSearch::Searching { .. } => {
                let mut climb = Climb::new(log_density, point, gradient);
                let found = climb.propose(point, gradient);
                *self = StartSearch::Climbing(climb);
                Ok(found)
            }
            StartSearch::Climbing(climb) => {
                climb.judge(
                    if finite {
                        log_density
                    } else {
                        f64::NEG_INFINITY
                    },
                    point,
                    gradient,
                );
                Ok(climb.propose(point, gradient))
            }
        }
    }
}

/// Draws from Stan's box, and in the later attempts from ever smaller ones,
/// where less can overflow. The radius falls slowly at first and then ever
/// faster, to suit predictors of any scale, and the last attempt is the origin.
pub(crate) fn scatter(point: &mut [f64], rejected: u32, random: &mut Random) {
    let shrinkings = f64::from(rejected.saturating_sub(ATTEMPTS / 2));
    let radius = if rejected + 1 < ATTEMPTS {
        2.0 * (-0.02 * shrinkings * shrinkings).exp()
    } else {
        0.0
    };
    point.fill_with(|| radius * random.random_range(-1.0..1.0));
}

/// A gain in log density that proves nothing: narrowing a funnel gains up to
/// the dimension for each unit moved.
fn slack(point: &[f64]) -> f64 {
    10.0 + point.len() as f64
}

impl Climb {
    fn new(log_density: f64, point: &[f64], gradient: &[f64]) -> Climb {
        let strides = vec![FIRST_STRIDE; point.len()];
        Climb {
            point: point.into(),
            gradient: gradient.into(),
            log_density,
            strides,
            steps: 0,
        }
    }

    fn judge(&mut self, log_density: f64, point: &[f64], gradient: &[f64]) {
        if log_density <= self.log_density {
            return self.strides.iter_mut().for_each(|stride| *stride *= 0.5);
        }
        for ((stride, old), new) in self.strides.iter_mut().zip(&self.gradient).zip(gradient) {
            *stride = if old.signum() == new.signum() {
                LONGEST_STRIDE.min(1.3 * *stride)
            } else {
                0.5 * *stride
            };
        }
        self.point.copy_from_slice(point);
        self.gradient.copy_from_slice(gradient);
        self.log_density = log_density;
    }

    fn propose(&mut self, point: &mut [f64], gradient: &mut [f64]) -> Option<f64> {
        point.copy_from_slice(&self.point);
        let promised: f64 = self
            .gradient
            .iter()
            .zip(&self.strides)
            .map(|(slope, stride)| slope.abs() * stride)
            .sum();
        if promised < slack(point) || self.steps == CLIMBING_STEPS {
            gradient.copy_from_slice(&self.gradient);
            return Some(self.log_density);
        }
        self.steps += 1;
        for ((coordinate, stride), &slope) in
            point.iter_mut().zip(&self.strides).zip(&self.gradient)
        {
            *coordinate += if slope == 0.0 {
                0.0
            } else {
                stride.copysign(slope)
            };
        }
        None
    }
}
