//! A target seen as a density of its reals alone: its integers are summed out,
//! or are held at given values.
//!
//! An integer that picks a model can seldom change while the reals stay as they
//! are, so Gibbs would leave it stuck. In the sum over every set of their
//! values, each model is a mode. For each draw the integers are then drawn
//! given the reals.
//!
//! Where there are too many sets of values for that, the target's own
//! [`Marginal`](crate::Marginal) may sum over all of the integers, or over all
//! but a few. It then stands in for the density of whole points.

use crate::error::TargetError;
use crate::math::logs::{log_sum, pick};
use crate::math::random::Random;
use crate::settings::policy::integers::{ALWAYS_SUMMED, CHEAP_SUM, MOST_SUMMED};
use crate::target::{Density, Integer, Target};

#[derive(Clone)]
pub(crate) struct Summed {
    pub integers: Vec<Integer>,
    /// Whether the integers in `point` stay as they are. There is then one
    /// term.
    pub is_held: bool,
    /// How many sets of values they have.
    pub terms: usize,
    /// The cost of the target's marginal density, if that sums over other
    /// integers than these.
    pub marginal_cost: Option<f64>,
    /// The one term that stands for the sum, for now.
    pub only: Option<usize>,
    /// The coordinates of the reals.
    pub reals: Vec<usize>,
    /// The whole point and gradient of one term.
    point: Vec<f64>,
    gradient: Vec<f64>,
}

/// A log density of whole points, and its gradient if there is room for one.
pub(crate) type Joint<'a> =
    &'a mut dyn FnMut(&[f64], Option<&mut [f64]>) -> Result<f64, TargetError>;

impl Summed {
    /// `None` if the target has no integers, or too many sets of values.
    pub fn of(target: &dyn Target, density: &mut dyn Density) -> Option<Summed> {
        let integers = target.integers();
        if integers.is_empty() {
            return None;
        }
        let summed = |integers, terms, marginal_cost| Summed {
            integers,
            is_held: false,
            terms,
            marginal_cost,
            ..Summed::held(target)
        };
        if let Some(terms) = few_terms(&integers, target.cost()) {
            return Some(summed(integers, terms, None));
        }
        let marginal = density.marginal()?;
        let left = marginal.left();
        let terms = few_terms(&left, marginal.cost())?;
        Some(summed(left, terms, Some(marginal.cost())))
    }

    /// Its integers must be given their values, by [`Summed::hold`].
    pub fn held(target: &dyn Target) -> Summed {
        let integers = target.integers();
        let mut point = vec![0.0; target.dimension()];
        for integer in &integers {
            point[integer.coordinate] = integer.bounds[0].into();
        }
        let reals = Integer::other_coordinates(&integers, point.len());
        Summed {
            integers,
            is_held: true,
            terms: 1,
            marginal_cost: None,
            only: None,
            reals,
            gradient: point.clone(),
            point,
        }
    }

    pub fn hold(&mut self, values: &[f64]) {
        for (integer, &value) in self.integers.iter().zip(values) {
            self.point[integer.coordinate] = value;
        }
    }

    /// The whole point with these reals, and the integers of one term.
    pub fn whole(&mut self, reals: &[f64], mut term: usize) -> &mut [f64] {
        for (&coordinate, &value) in self.reals.iter().zip(reals) {
            self.point[coordinate] = value;
        }
        for integer in self.integers.iter().filter(|_| !self.is_held) {
            self.point[integer.coordinate] =
                f64::from(integer.bounds[0]) + (term % integer.count()) as f64;
            term /= integer.count();
        }
        &mut self.point
    }

    pub fn initialise(
        &mut self,
        target: &dyn Target,
        reals: &mut [f64],
    ) -> Result<(), TargetError> {
        let mut whole = self.whole(reals, 0).to_vec();
        target.initialise(&mut whole)?;
        for (&coordinate, value) in self.reals.iter().zip(reals) {
            *value = whole[coordinate];
        }
        Ok(())
    }

    pub fn evaluate(
        &mut self,
        reals: &[f64],
        mut gradient: Option<&mut [f64]>,
        joint: Joint,
    ) -> Result<f64, TargetError> {
        if self.terms == 1 {
            return self.evaluate_one(reals, gradient, joint);
        }
        let mut total = f64::NEG_INFINITY;
        for gradient in gradient.iter_mut() {
            gradient.fill(0.0);
        }
        for term in self.only.map_or(0..self.terms, |only| only..only + 1) {
            self.whole(reals, term);
            let log_density = joint(
                &self.point,
                gradient.is_some().then_some(&mut self.gradient),
            )?;
            if !log_density.is_finite() {
                continue;
            }
            total = log_sum(total, log_density);
            let share = (log_density - total).exp();
            // A term with no weight may have a slope that has overflowed.
            if let Some(gradient) = gradient.as_mut().filter(|_| share > 0.0) {
                for (slope, &coordinate) in gradient.iter_mut().zip(&self.reals) {
                    *slope = (1.0 - share) * *slope + share * self.gradient[coordinate];
                }
            }
        }
        Ok(total)
    }

    #[inline]
    fn evaluate_one(
        &mut self,
        reals: &[f64],
        gradient: Option<&mut [f64]>,
        joint: Joint,
    ) -> Result<f64, TargetError> {
        self.whole(reals, 0);
        let log_density = joint(
            &self.point,
            gradient.is_some().then_some(&mut self.gradient),
        )?;
        for (slope, &coordinate) in gradient.into_iter().flatten().zip(&self.reals) {
            *slope = self.gradient[coordinate];
        }
        Ok(if log_density.is_finite() {
            log_density
        } else {
            f64::NEG_INFINITY
        })
    }

    /// The whole point, with integers drawn given the reals.
    pub fn complete(
        &mut self,
        reals: &[f64],
        key: u64,
        joint: Joint,
    ) -> Result<&mut [f64], TargetError> {
        if self.terms == 1 {
            return Ok(self.whole(reals, 0));
        }
        let mut logs = Vec::with_capacity(self.terms);
        for term in 0..self.terms {
            let log_density = joint(self.whole(reals, term), None)?;
            logs.push(if log_density.is_finite() {
                log_density
            } else {
                f64::NEG_INFINITY
            });
        }
        let total = logs.iter().copied().fold(f64::NEG_INFINITY, log_sum);
        let term = pick(logs.iter().map(|log| log - total), &mut Random::new(key, 0));
        Ok(self.whole(reals, term))
    }
}

/// How many sets of values some integers have, if that is few enough to
/// evaluate a density of this cost at each.
pub fn few_terms(integers: &[Integer], cost: f64) -> Option<usize> {
    let terms = integers.iter().fold(1, |terms: usize, integer| {
        terms.saturating_mul(integer.count())
    });
    let is_cheap = terms <= MOST_SUMMED && terms as f64 * cost <= CHEAP_SUM;
    (terms <= ALWAYS_SUMMED || is_cheap).then_some(terms)
}
