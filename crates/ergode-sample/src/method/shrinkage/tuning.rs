//! What warm-up measures, and the coordinates and jumps that follow from it.

use faer::linalg::solvers::Solve;
use faer::{Mat, MatRef, Side};
use pulp::Scalar;
use serde::{Deserialize, Serialize};

use super::coordinates::{Coordinates, Posterior};
use super::jumps::{Exchange, GlobalStep, Jumps, ScaleRange};
use crate::math::lanes::padded;
use crate::math::vector::{add_scaled, centre, mean, products, squares};
use crate::settings::policy::shrinkage::*;
use crate::target::{Regression, Shrinkage};

/// The step of a difference of gradients, relative to a column's length.
const DIFFERENCE: f64 = 1e-5;
/// How many times the search for the share of curvature halves its interval.
const BISECTIONS: usize = 20;

/// Sums over the draws of a round of warm-up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Measures {
    draws: f64,
    /// Minus the likelihood's Hessian: its diagonal along the coefficients'
    /// directions, and a row for each unshared hyperparameter, along those and
    /// by the unshared hyperparameters.
    curvatures: Vec<f64>,
    crossed: Vec<f64>,
    unshared: Vec<f64>,
    share: f64,
    /// How clearly each coefficient is away from zero, from 0 to 1. Earlier
    /// rounds count too, but for less.
    activity: Vec<f64>,
    /// Their values, and the squares of those.
    hyperparameters: Vec<f64>,
    squares: Vec<f64>,
}

impl Measures {
    pub fn new(regression: &Regression) -> Measures {
        let count = regression.coefficients();
        Measures {
            curvatures: vec![0.0; count],
            crossed: vec![0.0; regression.unshared * count],
            unshared: vec![0.0; regression.unshared.pow(2)],
            activity: vec![0.0; count],
            hyperparameters: vec![0.0; regression.hyperparameters],
            squares: vec![0.0; regression.hyperparameters],
            ..Measures::default()
        }
    }

    /// Adds a draw, unless the likelihood has no finite curvature there.
    pub fn observe(
        &mut self,
        posterior: &mut Posterior,
        parts: &mut dyn Shrinkage,
        position: &[f64],
    ) {
        posterior.locate(parts, position);
        posterior.likelihood.evaluate(parts);
        let mut draw = Measures::new(&posterior.regression);
        draw.draws = 1.0;
        draw.measure_hessian(posterior, parts);
        draw.share = draw.left_share(posterior);
        for (j, coefficient) in posterior.coefficients.iter().enumerate() {
            let square = draw.curvatures[j].max(0.0) * coefficient * coefficient;
            draw.activity[j] = square * square / (square * square + HALF_ACTIVE * HALF_ACTIVE);
        }
        (draw.hyperparameters).copy_from_slice(&position[draw.activity.len()..]);
        draw.squares = draw.hyperparameters.iter().map(|it| it * it).collect();
        let mut values = draw.sums().into_iter().flatten();
        if values.all(|value| value.is_finite()) {
            self.add(&draw);
        }
    }

    fn measure_hessian(&mut self, posterior: &Posterior, parts: &mut dyn Shrinkage) {
        let Posterior {
            regression,
            directions,
            likelihood,
            ..
        } = posterior;
        let mut moved = likelihood.clone();
        for (j, curvature) in self.curvatures.iter_mut().enumerate() {
            let length = squares(regression.column(j)).sqrt();
            let step = DIFFERENCE / if length > 0.0 { length } else { 1.0 };
            moved.arguments.copy_from_slice(&likelihood.arguments);
            directions.step(Scalar, j, step, &mut moved.arguments);
            moved.evaluate(parts);
            let [from, to] =
                [likelihood, &moved].map(|it| directions.slope(Scalar, j, &it.gradient));
            *curvature = (from - to) / step;
        }
        let Regression { rows, unshared, .. } = *regression;
        for (index, crossed) in self.crossed.chunks_mut(self.curvatures.len()).enumerate() {
            moved.arguments.copy_from_slice(&likelihood.arguments);
            *moved.argument(rows + index) += DIFFERENCE;
            moved.evaluate(parts);
            let change = |at| (likelihood.slope(at) - moved.slope(at)) / DIFFERENCE;
            let row: Vec<f64> = (0..rows + unshared).map(change).collect();
            directions.slopes(posterior.arch, &padded(&row), crossed);
            self.unshared[index * unshared..][..unshared].copy_from_slice(&row[rows..]);
        }
    }

    /// The other coefficients absorb some of what the data say of each. What is
    /// left is the share of the rows that their degrees of freedom don't use
    /// up, and those depend on that share in turn.
    fn left_share(&self, posterior: &Posterior) -> f64 {
        let pairs = self.curvatures.iter().zip(&posterior.scales);
        let signals: Vec<f64> = pairs.map(|(c, s)| c.max(0.0) * s * s).collect();
        let mut bounds = [0.0, 1.0];
        for _ in 0..BISECTIONS {
            let share = mean(&bounds);
            let used: f64 = signals
                .iter()
                .map(|it| 1.0 - 1.0 / (1.0 + share * it))
                .sum();
            let is_too_much = share > 1.0 - used / posterior.regression.rows as f64;
            bounds[usize::from(is_too_much)] = share;
        }
        bounds[0]
    }

    fn sums(&self) -> [&[f64]; 6] {
        [
            &self.curvatures,
            &self.crossed,
            &self.unshared,
            &self.activity,
            &self.hyperparameters,
            &self.squares,
        ]
    }

    pub fn add(&mut self, other: &Measures) {
        self.draws += other.draws;
        self.share += other.share;
        let own = [
            &mut self.curvatures,
            &mut self.crossed,
            &mut self.unshared,
            &mut self.activity,
            &mut self.hyperparameters,
            &mut self.squares,
        ];
        for (sums, more) in own.into_iter().zip(other.sums()) {
            add_scaled(sums, more, 1.0);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.draws == 0.0
    }

    /// Forgets all but some of the activity.
    pub fn next_round(&mut self, regression: &Regression) {
        let earlier = std::mem::replace(self, Measures::new(regression));
        add_scaled(&mut self.activity, &earlier.activity, ACTIVITY_KEPT);
    }

    /// Improves the coordinates that it was measured in, so that the unshared
    /// hyperparameters follow their regression on the coefficients.
    pub fn refit(&self, coordinates: &mut Coordinates) {
        let count = self.curvatures.len();
        let unshared = self.crossed.len() / count;
        let crossed = MatRef::from_row_major_slice(&self.crossed, unshared, count);
        let hessian = MatRef::from_row_major_slice(&self.unshared, unshared, unshared);
        let slopes = match hessian.llt(Side::Lower) {
            Ok(factor) => factor.solve(crossed),
            Err(_) => Mat::zeros(unshared, count),
        };
        for j in 0..count {
            let mut curvature = self.curvatures[j];
            for index in 0..unshared {
                coordinates.shear[j * unshared + index] -= slopes[(index, j)];
                curvature -= slopes[(index, j)] * crossed[(index, j)];
            }
            coordinates.curvatures[j] = curvature.max(0.0) / self.draws;
        }
        coordinates.share = CENTRING * self.share / self.draws;
    }

    /// `posterior` has the coordinates that these measures gave.
    pub fn jumps(&self, posterior: &Posterior, curvatures: &[f64]) -> Jumps {
        let regression = &posterior.regression;
        let contenders = greatest(&self.activity, CONTENDERS);
        let diagonal = self.unshared.iter().step_by(regression.unshared + 1);
        let step = |sum: &f64| WALK_STEP * (self.draws / sum.abs().max(f64::EPSILON)).sqrt();
        Jumps {
            exchanges: exchanges(posterior, &contenders, curvatures),
            ranges: self.ranges(regression),
            steps: diagonal.map(step).collect(),
            global_steps: self.global_steps(regression),
            updates: (JUMP_GRADIENTS * gradient_cost(regression) / update_cost(regression)).ceil()
                as usize,
            contenders,
        }
    }

    fn global_steps(&self, regression: &Regression) -> Vec<GlobalStep> {
        let step = |&index: &usize| {
            let mean = self.hyperparameters[index] / self.draws;
            let variance = self.squares[index] / self.draws - mean * mean;
            GlobalStep {
                index,
                spread: variance.max(f64::EPSILON).sqrt(),
            }
        };
        regression.global_scales.iter().map(step).collect()
    }

    /// Each is centred halfway between where most local scales are, and where
    /// those of the active coefficients are.
    fn ranges(&self, regression: &Regression) -> Vec<ScaleRange> {
        let most = regression.local_scales.iter().map(Vec::len).max();
        let range = |which: usize| {
            let mean = |sums: &[f64], weight: &dyn Fn(usize) -> f64| {
                let mut sum = 0.0;
                let mut total = f64::MIN_POSITIVE;
                for (j, own) in regression.local_scales.iter().enumerate() {
                    if let Some(&local) = own.get(which) {
                        sum += weight(j) * sums[local] / self.draws;
                        total += weight(j);
                    }
                }
                sum / total
            };
            let usual = mean(&self.hyperparameters, &|_| 1.0);
            let active = mean(&self.hyperparameters, &|j| self.activity[j].powi(2));
            let variance = mean(&self.squares, &|_| 1.0) - usual * usual;
            ScaleRange {
                centre: 0.5 * (usual + active),
                spread: variance.max(f64::EPSILON).sqrt(),
            }
        };
        (0..most.unwrap_or(0)).map(range).collect()
    }
}

/// The indices of so many of the greatest values.
fn greatest(values: &[f64], count: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    if count < order.len() {
        order.select_nth_unstable_by(count, |&a, &b| values[b].total_cmp(&values[a]));
    }
    order.truncate(count);
    order
}

/// Of each contender with the predictors that are most correlated with its own.
fn exchanges(posterior: &Posterior, contenders: &[usize], curvatures: &[f64]) -> Vec<Exchange> {
    let regression = &posterior.regression;
    let length = |j: usize| {
        let column = regression.column(j);
        products([column; 2], [mean(column); 2]).sqrt()
    };
    let lengths: Vec<f64> = (0..curvatures.len()).map(length).collect();
    let is_seen = |j: usize| curvatures[j] > 0.0 && lengths[j] > 0.0;
    let mut covariances = vec![0.0; curvatures.len()];
    let mut exchanges = Vec::new();
    for &j in contenders.iter().filter(|&&j| is_seen(j)) {
        let mut centred = regression.column(j).to_vec();
        centre(&mut centred);
        centred.resize(regression.rows + regression.unshared, 0.0);
        (posterior.directions).slopes(posterior.arch, &padded(&centred), &mut covariances);
        let mut likenesses = vec![0.0; curvatures.len()];
        for k in (0..curvatures.len()).filter(|&k| k != j && is_seen(k)) {
            likenesses[k] = covariances[k].abs() / (lengths[j] * lengths[k]);
        }
        let similar = greatest(&likenesses, NEIGHBOURS).into_iter();
        let similar = similar.filter(|&k| likenesses[k] >= LEAST_CORRELATION);
        exchanges.extend(similar.map(|k| {
            Exchange {
                pair: [j, k],
                ratio: (curvatures[j] / curvatures[k])
                    .sqrt()
                    .copysign(covariances[k]),
            }
        }));
    }
    exchanges
}

pub(super) fn gradient_cost(regression: &Regression) -> f64 {
    let of_one = COEFFICIENT_COST + ENTRY_COST * regression.rows as f64;
    of_one * regression.coefficients() as f64 + update_cost(regression)
}

fn update_cost(regression: &Regression) -> f64 {
    UPDATE_COST + ROW_COST * (regression.rows + regression.observed.len()) as f64
}
