//! What the latest steps have shown of the curvature: the memory of L-BFGS.

use std::collections::VecDeque;

use crate::math::vector::{add_scaled, dot};

/// An estimate of the inverse of minus the Hessian: a diagonal, corrected by
/// each secant in turn.
#[derive(Clone)]
pub(crate) struct Secants {
    pub variances: Vec<f64>,
    /// The oldest first.
    pub latest: VecDeque<Secant>,
    capacity: usize,
}

#[derive(Clone)]
pub(crate) struct Secant {
    pub step: Vec<f64>,
    /// By how much the gradient fell.
    pub fall: Vec<f64>,
    /// The inner product of the two, which is positive.
    pub curvature: f64,
}

impl Secant {
    /// `None` unless the function curves down along the step.
    pub fn new(step: Vec<f64>, fall: Vec<f64>) -> Option<Secant> {
        let curvature = dot(&step, &fall);
        (curvature.is_normal() && curvature > 0.0).then_some(Secant {
            step,
            fall,
            curvature,
        })
    }
}

impl Secants {
    pub fn new(dimension: usize, capacity: usize) -> Secants {
        Secants {
            variances: vec![1.0; dimension],
            latest: VecDeque::new(),
            capacity,
        }
    }

    pub fn forget(&mut self) {
        *self = Secants::new(self.variances.len(), self.capacity);
    }

    /// The diagonal is rescaled, and then takes the diagonal of a BFGS update
    /// (Gilbert and Lemaréchal 1989). So coordinates of very different scales,
    /// which are the rule in regressions, don't use up the short memory.
    pub fn learn(&mut self, secant: Secant) {
        let Secant {
            step,
            fall,
            curvature,
        } = &secant;
        let (mut of_fall, mut of_step) = (0.0, 0.0);
        for ((variance, s), y) in self.variances.iter().zip(step).zip(fall) {
            (of_fall, of_step) = (of_fall + y * y * variance, of_step + s * s / variance);
        }
        for ((variance, s), y) in self.variances.iter_mut().zip(step).zip(fall) {
            let unexplored = (1.0 - s * s / (*variance * of_step)).max(0.0);
            let updated = curvature / (of_fall / *variance * unexplored + y * y);
            if updated.is_normal() {
                *variance = updated;
            }
        }
        if self.latest.len() == self.capacity {
            self.latest.pop_front();
        }
        self.latest.push_back(secant);
    }

    /// The estimate times `gradient`, by the two-loop recursion (Nocedal 1980).
    pub fn direction(&self, gradient: &[f64]) -> Vec<f64> {
        self.corrected(gradient, |axis| self.variances[axis])
    }

    /// The same with one scale for all coordinates, as plain L-BFGS has it.
    pub fn plain_direction(&self, gradient: &[f64]) -> Vec<f64> {
        let scale = self
            .latest
            .back()
            .map_or(1.0, |last| last.curvature / dot(&last.fall, &last.fall));
        self.corrected(gradient, |_| scale)
    }

    fn corrected(&self, gradient: &[f64], variance: impl Fn(usize) -> f64) -> Vec<f64> {
        let (mut direction, mut weights) =
            (gradient.to_vec(), Vec::with_capacity(self.latest.len()));
        for secant in self.latest.iter().rev() {
            let weight = dot(&secant.step, &direction) / secant.curvature;
            add_scaled(&mut direction, &secant.fall, -weight);
            weights.push(weight);
        }
        direction
            .iter_mut()
            .enumerate()
            .for_each(|(axis, value)| *value *= variance(axis));
        for (secant, weight) in self.latest.iter().zip(weights.into_iter().rev()) {
            let correction = weight - dot(&secant.fall, &direction) / secant.curvature;
            add_scaled(&mut direction, &secant.step, correction);
        }
        direction
    }
}
