//! A model's log density as a function of its real coordinates alone.

use ergode_sample::log_sum;

use crate::Model;

/// The most sets of values of the integers that are taken one by one.
const MOST_TERMS: usize = 1000;

pub struct Summed<'a> {
    model: &'a ergode_compile::Model,
    pub reals: Vec<usize>,
    /// The integers that the compiler doesn't sum out, with their bounds.
    left: Vec<(usize, [i32; 2])>,
    terms: usize,
}

impl<'a> Summed<'a> {
    /// `None` if its integers have too many values.
    pub fn new(model: &'a Model) -> Option<Summed<'a>> {
        let model = model.compiled();
        let integers = model.integers();
        let left = match integers {
            [] => Vec::new(),
            all => model.summation().map_or(all.to_vec(), |it| it.left.clone()),
        };
        let terms = left
            .iter()
            .try_fold(1, |terms: usize, it| terms.checked_mul(count(it.1)))?;
        let is_real = |coordinate: &usize| {
            integers
                .binary_search_by_key(coordinate, |it| it.0)
                .is_err()
        };
        let reals = (0..model.dimension()).filter(is_real).collect();
        (terms <= MOST_TERMS).then_some(Summed {
            model,
            reals,
            left,
            terms,
        })
    }

    /// A function of the reals, which fills in their gradient if it is given room.
    /// `whole` is any of the model's points.
    pub fn density(&self, mut whole: Vec<f64>) -> impl FnMut(&[f64], &mut [f64]) -> f64 {
        let mut evaluator = self.model.evaluator();
        let mut marginal = (!self.model.integers().is_empty())
            .then(|| self.model.marginal())
            .flatten();
        let mut slopes = whole.clone();
        move |point, gradient| {
            for (&coordinate, &value) in self.reals.iter().zip(point) {
                whole[coordinate] = value;
            }
            gradient.fill(0.0);
            let mut total = f64::NEG_INFINITY;
            for term in 0..self.terms {
                self.set_integers(term, &mut whole);
                let room = (!gradient.is_empty()).then_some(&mut slopes[..]);
                let log_density = match (&mut marginal, room) {
                    (Some(marginal), room) => marginal.evaluate(&whole, room),
                    (None, Some(room)) => evaluator.log_density_gradient(&whole, room),
                    (None, None) => evaluator.log_density(&whole),
                };
                let Some(log_density) = log_density.ok().filter(|it| it.is_finite()) else {
                    continue;
                };
                total = log_sum(total, log_density);
                let share = (log_density - total).exp();
                for (mean, &coordinate) in gradient.iter_mut().zip(&self.reals) {
                    *mean += share * (slopes[coordinate] - *mean);
                }
            }
            total
        }
    }

    fn set_integers(&self, mut term: usize, point: &mut [f64]) {
        for &(coordinate, bounds) in &self.left {
            point[coordinate] = f64::from(bounds[0]) + (term % count(bounds)) as f64;
            term /= count(bounds);
        }
    }
}

fn count([low, high]: [i32; 2]) -> usize {
    high.abs_diff(low) as usize + 1
}
