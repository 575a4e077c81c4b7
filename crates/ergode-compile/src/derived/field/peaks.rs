//! The peaks of a density of a few hyperparameters, found without its gradient.

use faer::{Mat, Side};

use crate::scalar::Draw;

/// A sweep that gains less than this has arrived.
pub const LEAST_GAIN: f64 = 0.1;

/// Scouts set out this far from the first peak, in each coordinate, and make up
/// to so many sweeps. The logs of scales span about that range.
const SCOUT_RANGE: f64 = 3.0;
const SCOUT_SWEEPS: usize = 12;

/// The number of scouts is this over the dimension, within those limits.
const SCOUTED_COORDINATES: usize = 24;
const SCOUTS: [usize; 2] = [2, 8];

/// A peak that is this far under the highest has under a millionth of its
/// height.
const NEGLIGIBLE: f64 = 14.0;

/// No direction is taken to be less curved than this, beside the coordinates.
const LEAST_CURVATURE: f64 = 0.01;

/// The log density. It is minus infinity where there is none.
pub type Objective<'a> = &'a mut dyn FnMut(&[f64]) -> f64;

/// The normal that fits a peak.
#[derive(Clone, Debug)]
pub struct Peak {
    pub centre: Vec<f64>,
    /// Row by row.
    pub covariance: Vec<f64>,
    pub log_mass: f64,
}

#[derive(Clone)]
pub struct Climber {
    pub point: Vec<f64>,
    pub height: f64,
    /// By coordinate: about a standard deviation, given the others.
    steps: Vec<f64>,
}

impl Climber {
    pub fn new(len: usize) -> Climber {
        Climber {
            point: vec![0.0; len],
            height: f64::NEG_INFINITY,
            steps: vec![0.1; len],
        }
    }

    pub fn start_at(&mut self, point: Vec<f64>, objective: Objective) {
        self.height = objective(&point);
        self.point = point;
    }

    /// The most that a coordinate differs, in its standard deviations.
    pub fn distance(&self, other: &Climber) -> f64 {
        let along = |at: usize| (self.point[at] - other.point[at]).abs() / self.steps[at];
        (0..self.point.len()).map(along).fold(0.0, f64::max)
    }

    /// Takes Newton's step along each coordinate, and then goes on in the
    /// direction of them all, which follows a ridge. Returns the gain.
    pub fn sweep(&mut self, objective: Objective) -> f64 {
        let before = self.clone();
        for at in 0..self.point.len() {
            self.step_along(at, objective);
        }
        for _ in 0..4 {
            let ahead = self
                .point
                .iter()
                .zip(&before.point)
                .map(|(now, then)| 2.0 * now - then);
            if self.height - before.height < LEAST_GAIN || !self.try_at(ahead.collect(), objective)
            {
                break;
            }
        }
        (self.height - before.height).max(0.0)
    }

    fn step_along(&mut self, at: usize, objective: Objective) {
        let Climber { point, height, .. } = self.clone();
        let step = self.steps[at];
        let moved = |by: f64| {
            let mut point = point.clone();
            point[at] += by;
            point
        };
        let [above, below] = [step, -step].map(|by| objective(&moved(by)));
        let bend = 2.0 * height - above - below;
        self.steps[at] *= if bend.is_finite() {
            bend.max(0.0).sqrt().recip().clamp(0.1, 2.0)
        } else {
            0.3
        };
        if above.max(below) > height {
            self.point = moved(if above > below { step } else { -step });
            self.height = above.max(below);
        }
        let reach = (4.0 * step).max(1.0);
        let mut by = (step * (above - below) / (2.0 * bend.max(1e-9))).clamp(-reach, reach);
        while by.abs() > 0.15 * step && !self.try_at(moved(by), objective) && by.abs() > 3.0 * step
        {
            by /= 3.0;
        }
    }

    /// Moves there if it is higher.
    fn try_at(&mut self, point: Vec<f64>, objective: Objective) -> bool {
        let height = objective(&point);
        let is_higher = height > self.height;
        if is_higher {
            self.point = point;
            self.height = height;
        }
        is_higher
    }

    /// Whether no valley lies half way between the two.
    fn shares_peak(&self, other: &Climber, objective: Objective) -> bool {
        let pairs = self.point.iter().zip(&other.point);
        let middle: Vec<f64> = pairs.map(|(a, b)| 0.5 * (a + b)).collect();
        objective(&middle) > self.height.min(other.height) - 1.0
    }

    /// The peaks that matter besides its own, which it must have reached.
    pub fn scout(&self, objective: Objective) -> Vec<Climber> {
        let len = self.point.len();
        let count = SCOUTED_COORDINATES.checked_div(len);
        let mut peaks = vec![self.clone()];
        for scout in 0..count.map_or(0, |count| count.clamp(SCOUTS[0], SCOUTS[1])) {
            // They go out in opposite pairs.
            let range = if scout % 2 == 0 {
                SCOUT_RANGE
            } else {
                -SCOUT_RANGE
            };
            let start = |(at, centre): (usize, &f64)| {
                let uniform = Draw::Uniform.sample((scout / 2 * len + at) as f64, 0.0, 0.0);
                centre + range * (2.0 * uniform - 1.0)
            };
            let mut climber = Climber::new(len);
            climber.start_at(
                self.point.iter().enumerate().map(start).collect(),
                objective,
            );
            let mut is_known = !climber.height.is_finite();
            for _ in 0..SCOUT_SWEEPS {
                if is_known || climber.sweep(objective) < LEAST_GAIN {
                    break;
                }
                let is_near = |peak: &Climber| climber.height > peak.height - NEGLIGIBLE;
                let mut near = peaks.iter().filter(|peak| is_near(peak));
                is_known = near.any(|peak| {
                    climber.height < peak.height + 1.0 && climber.shares_peak(peak, objective)
                });
            }
            if !is_known && climber.height > self.height - NEGLIGIBLE {
                peaks.push(climber);
            }
        }
        peaks.split_off(1)
    }

    /// By differences over about a standard deviation.
    pub fn peak(&self, objective: Objective) -> Option<Peak> {
        let len = self.point.len();
        let mut bend = |along: &[usize]| {
            let ends = [1.0, -1.0].map(|sign| {
                let mut point = self.point.clone();
                for &at in along {
                    point[at] += sign * self.steps[at];
                }
                objective(&point)
            });
            2.0 * self.height - ends[0] - ends[1]
        };
        let mut curvature = Mat::<f64>::zeros(len, len);
        for i in 0..len {
            curvature[(i, i)] = Some(bend(&[i])).filter(|it| it.is_finite()).unwrap_or(4.0);
            for j in 0..i {
                let twist = 0.5 * (bend(&[i, j]) - curvature[(i, i)] - curvature[(j, j)]);
                curvature[(i, j)] = if twist.is_finite() { twist } else { 0.0 };
            }
        }
        let mut covariance = vec![0.0; len * len];
        let mut log_mass = self.height + self.steps.iter().map(|it| it.ln()).sum::<f64>();
        if len > 0 {
            let eigen = curvature.self_adjoint_eigen(Side::Lower).ok()?;
            for k in 0..len {
                let variance = eigen.S()[k].abs().max(LEAST_CURVATURE).recip();
                let axis = |i: usize| eigen.U()[(i, k)] * self.steps[i];
                log_mass += 0.5 * variance.ln();
                for (at, entry) in covariance.iter_mut().enumerate() {
                    *entry += variance * axis(at / len) * axis(at % len);
                }
            }
        }
        Some(Peak {
            centre: self.point.clone(),
            covariance,
            log_mass,
        })
    }
}
