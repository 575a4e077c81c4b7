//! A Student distribution of powers of the hyperparameters.
//!
//! Most of them are logs of scales. Where a scale may be near zero its log has a
//! long tail, along which the others bend away, and warm-up seldom sees the end
//! of it. The scale itself has neither the tail nor the bend. So each coordinate
//! h is taken to (exp(λ (h - origin)) - 1) / λ, as by Box and Cox.

use std::f64::consts::PI;

use faer::{Mat, MatRef};
use rand::Rng;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::math::logs::{log_total, pick};
use crate::math::moments::variance;
use crate::math::student::Student;
use crate::settings::policy::field::{LEAST_BENT, POWERS, PRIOR_DRAWS, STRETCH};
use crate::target::FieldPeak;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Shape {
    origin: Vec<f64>,
    /// Each one's λ.
    powers: Vec<f64>,
    student: Student,
}

impl Shape {
    pub fn of(peak: &FieldPeak) -> Shape {
        let d = peak.centre.len();
        let mut student = Student::standard(d);
        student.take(
            vec![0.0; d],
            MatRef::from_row_major_slice(&peak.covariance, d, d),
        );
        Shape {
            origin: peak.centre.clone(),
            powers: vec![0.0; d],
            student,
        }
    }

    /// The fit with no powers to points that are worth so many independent
    /// draws. Its own spread counts as a few more.
    pub fn plain_fit(&self, points: &[Vec<f64>], draws: f64) -> Shape {
        self.refitted(points, draws).unwrap_or_else(|| self.clone())
    }

    /// Likewise, with the likeliest powers.
    pub fn bent_fit(&self, points: &[Vec<f64>], draws: f64) -> Shape {
        let d = self.origin.len();
        let mean = |at: usize| points.iter().map(|it| it[at]).sum::<f64>() / points.len() as f64;
        let mut best = Shape {
            origin: (0..d).map(mean).collect(),
            ..self.clone()
        };
        let is_wide = |&at: &usize| variance(points, at).is_some_and(|it| it.sqrt() > LEAST_BENT);
        for at in (0..d).filter(is_wide) {
            let score = |&(power, preference): &(f64, f64)| {
                let mut shape = best.clone();
                shape.powers[at] = power;
                // About their own mean, the points' log Jacobians sum to 0.
                let spread = shape.refit(points, draws, 1.0)?.log_determinant();
                Some((preference - draws * spread, power))
            };
            let scores = POWERS.iter().filter_map(score);
            let chosen = scores.max_by(|a, b| a.0.total_cmp(&b.0));
            best.powers[at] = chosen.map_or(0.0, |(_, power)| power);
        }
        best.refitted(points, draws).unwrap_or_else(|| self.clone())
    }

    fn refitted(&self, points: &[Vec<f64>], draws: f64) -> Option<Shape> {
        let prior = PRIOR_DRAWS * self.origin.len() as f64;
        Some(Shape {
            student: self.refit(points, draws, prior)?,
            ..self.clone()
        })
    }

    /// The Student of the points' powers, as if `prior` more draws had had the
    /// spread of its own.
    fn refit(&self, points: &[Vec<f64>], draws: f64, prior: f64) -> Option<Student> {
        let d = self.origin.len();
        let powers = Vec::from_iter(points.iter().map(|point| self.raise(point)));
        let mean = |at: usize| powers.iter().map(|it| it[at]).sum::<f64>() / points.len() as f64;
        let centre: Vec<f64> = (0..d).map(mean).collect();
        let centred = Mat::from_fn(points.len(), d, |row, at| powers[row][at] - centre[at]);
        let own = self.student.factor();
        let seen = draws / points.len() as f64 * (centred.transpose() * &centred);
        let covariance = (seen + prior * (own * own.transpose())) / (draws + prior);
        let mut student = self.student.clone();
        student.take(centre, covariance.as_ref()).then_some(student)
    }

    /// A copy for each coordinate, that reaches further along it and takes the
    /// others with it. Tails are mostly long in one coordinate at a time.
    pub fn stretched(&self) -> impl Iterator<Item = Shape> {
        let factor = self.student.factor();
        let covariance = factor * factor.transpose();
        (0..self.origin.len()).map(move |at| {
            let along = covariance.col(at);
            let more = (STRETCH * STRETCH - 1.0) / along[at] * (along * along.transpose());
            let mut shape = self.clone();
            shape
                .student
                .take(self.student.centre.clone(), (&covariance + more).as_ref());
            shape
        })
    }

    /// A step of a random walk, of about this length in each direction.
    pub fn walk(&self, point: &[f64], step: f64, random: &mut impl Rng) -> Vec<f64> {
        let moved = |at: f64| at + step * random.sample::<f64, _>(StandardNormal);
        self.locate(&Vec::from_iter(self.whiten(point).into_iter().map(moved)))
    }

    /// Draws one coordinate afresh from a Cauchy distribution, and mostly one
    /// that is far out. It also returns the log of Hastings's ratio. The shape
    /// must have no powers.
    pub fn redraw(&self, point: &[f64], random: &mut impl Rng) -> (Vec<f64>, f64) {
        let centre = |at: usize| self.origin[at] + self.student.centre[at];
        let scale = |at: usize| self.student.factor().row(at).norm_l2();
        // A coordinate's odds of being chosen are the reciprocal of that density,
        // so they come into the ratio twice.
        let log_odds =
            |point: &[f64], at: usize| ((point[at] - centre(at)) / scale(at)).powi(2).ln_1p();
        let total = |point: &[f64]| log_total((0..point.len()).map(|at| log_odds(point, at)));
        let before = total(point);
        let at = pick(
            (0..point.len()).map(|at| log_odds(point, at) - before),
            random,
        );
        let mut moved = point.to_vec();
        moved[at] = centre(at) + scale(at) * (PI * (random.random::<f64>() - 0.5)).tan();
        let log_ratio = 2.0 * (log_odds(&moved, at) - log_odds(point, at)) + before - total(&moved);
        (moved, log_ratio)
    }

    pub fn draw(&self, random: &mut impl Rng) -> Vec<f64> {
        self.locate(&self.student.draw(random))
    }

    /// As [`Student::turn`].
    pub fn turn(&self, point: &[f64], angle: f64, random: &mut impl Rng) -> Vec<f64> {
        self.locate(&self.student.turn(&self.whiten(point), angle, random))
    }

    /// Up to a constant that depends on the dimension alone.
    pub fn log_density(&self, point: &[f64]) -> f64 {
        let log_slope = |at: usize| self.powers[at] * (point[at] - self.origin[at]);
        let log_jacobian: f64 = (0..point.len()).map(log_slope).sum();
        self.student.log_density(&self.whiten(point)) - self.student.log_determinant()
            + log_jacobian
    }

    pub fn whiten(&self, point: &[f64]) -> Vec<f64> {
        self.student.whiten(&self.raise(point))
    }

    fn raise(&self, point: &[f64]) -> Vec<f64> {
        let raise = |at: usize| match (self.powers[at], point[at] - self.origin[at]) {
            (0.0, offset) => offset,
            (power, offset) => (power * offset).exp_m1() / power,
        };
        (0..point.len()).map(raise).collect()
    }

    /// A coordinate is NaN if no point has that power.
    fn locate(&self, whitened: &[f64]) -> Vec<f64> {
        let lower = |(at, raised): (usize, f64)| match self.powers[at] {
            0.0 => self.origin[at] + raised,
            power => self.origin[at] + (power * raised).ln_1p() / power,
        };
        self.student
            .locate(whitened)
            .into_iter()
            .enumerate()
            .map(lower)
            .collect()
    }
}
