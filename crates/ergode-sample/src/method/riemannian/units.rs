//! Chooses the units in which SoftAbs is taken, which set its floor, and the
//! duration of a trajectory.
//!
//! The unit of a coordinate is its standard deviation times a common *reach*. A
//! long reach lets the metric follow the curvature into the flattest parts,
//! such as the mouth of a funnel. But where an eigenvalue passes through zero,
//! the metric changes so abruptly that the step must fall as the cube of the
//! reach. The number of negative eigenvalues tells the two cases apart, as it
//! is the same in any units.

use std::f64::consts::FRAC_PI_2;

use serde::{Deserialize, Serialize};

use super::integrator::Integrator;
use super::metric::LocalMetric;
use crate::math::moments::Moments;

const FIRST_REACH: f64 = 0.7;
const REACHES: (f64, f64) = (0.01, 30.0);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Units {
    points: Moments,
    reach: f64,
    /// The fewest and the most negative eigenvalues that were seen.
    negatives: (usize, usize),
    /// The reach that would have put the floor at the flattest curvature seen.
    flattest: f64,
    /// The variances of the velocity since the last fit.
    speeds: Moments,
    /// That of a trajectory, before it is jittered.
    pub duration: f64,
}

impl Units {
    pub fn new(dimension: usize) -> Units {
        let points = Moments::new(dimension);
        let speeds = Moments::new(dimension);
        Units {
            points,
            reach: FIRST_REACH,
            negatives: (usize::MAX, 0),
            flattest: 0.0,
            speeds,
            duration: FRAC_PI_2,
        }
    }

    pub fn observe_point(&mut self, point: &[f64]) {
        self.points.push(point);
    }

    /// Takes the metric at a draw, which was made in these units.
    pub fn observe_metric(&mut self, metric: &LocalMetric, scales: &[f64]) {
        let negatives = metric.raw.iter().filter(|&&value| value < 0.0).count();
        self.negatives = (
            self.negatives.0.min(negatives),
            self.negatives.1.max(negatives),
        );
        self.flattest = metric
            .raw
            .iter()
            .map(|value| self.reach / value.abs().sqrt())
            .fold(self.flattest, f64::max);
        let variances = scales
            .iter()
            .enumerate()
            .map(|(axis, scale)| scale * scale * metric.variance(axis));
        self.speeds.push(&variances.collect::<Vec<_>>());
        // A quarter turn of the slowest coordinate, were it to swing like a
        // normal one.
        let times = self
            .deviations()
            .zip(&self.speeds.means)
            .map(|(deviation, speed)| deviation / speed.sqrt());
        self.duration = FRAC_PI_2 * times.fold(0.0, f64::max);
    }

    /// Moves the reach, given the step size that suited it, if one has been
    /// tuned.
    pub fn refit(&mut self, step_size: Option<f64>) {
        let dimension = self.points.means.len();
        let usual = 0.45 / (dimension as f64).powf(0.25);
        let reach = match self.negatives {
            (fewest, most) if fewest == most => 2.0 * self.flattest,
            _ => step_size.map_or(FIRST_REACH, |step| {
                (self.reach * (step / usual).cbrt()).min(1.5)
            }),
        };
        self.reach = reach.clamp(REACHES.0, REACHES.1);
        self.speeds = Moments::new(dimension);
    }

    /// An integrator like `old` in these units.
    pub fn apply(&self, old: &Integrator) -> Integrator {
        let scales = self
            .deviations()
            .map(|deviation| self.reach * deviation)
            .collect();
        Integrator {
            derivatives: old.derivatives.stepping(self.deviations()),
            scales,
        }
    }

    pub fn deviations(&self) -> impl Iterator<Item = f64> {
        let deviations = self
            .points
            .squares
            .iter()
            .map(|squares| (squares / self.points.count).sqrt());
        deviations.map(|deviation| {
            if deviation.is_normal() {
                deviation
            } else {
                1.0
            }
        })
    }
}
