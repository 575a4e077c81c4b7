//! Holding compiled code against the interpreter.

use ergode_compile::{Evaluator, Model};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

/// What an evaluator gives at a point. NaN stands for a fault, as a log density
/// never is.
pub struct Reading {
    pub log_density: f64,
    pub gradient: Vec<f64>,
    /// By the code that computes no gradient.
    value: f64,
    draw: Vec<f64>,
}

impl Reading {
    pub fn new(model: &Model, evaluator: &mut Evaluator, point: &[f64], key: u64) -> Reading {
        let mut reading = Reading::of_gradient(evaluator, point);
        reading.value = evaluator.log_density(point).unwrap_or(f64::NAN);
        reading.draw = vec![
            0.0;
            model
                .variables()
                .iter()
                .map(|it| it.dims.iter().product::<usize>())
                .sum()
        ];
        if evaluator.write_draw(point, key, &mut reading.draw).is_err() {
            reading.draw.fill(f64::NAN);
        }
        reading
    }

    /// With no draw, which saves compiling two more functions.
    pub fn of_gradient(evaluator: &mut Evaluator, point: &[f64]) -> Reading {
        let mut gradient = vec![0.0; point.len()];
        let log_density = evaluator
            .log_density_gradient(point, &mut gradient)
            .unwrap_or(f64::NAN);
        Reading::from_gradient(log_density, gradient)
    }

    pub fn from_gradient(log_density: f64, gradient: Vec<f64>) -> Reading {
        Reading {
            log_density,
            gradient,
            value: log_density,
            draw: Vec::new(),
        }
    }

    /// The largest difference in log density, gradient or draw, relative to
    /// their scale.
    pub fn gap(&self, found: &Reading) -> f64 {
        let values = distance(
            &[self.log_density; 3],
            &[self.value, found.log_density, found.value],
        );
        let slopes = if self.log_density.is_finite() {
            distance(&self.gradient, &found.gradient)
        } else {
            0.0
        };
        let columns = self
            .draw
            .iter()
            .zip(&found.draw)
            .map(|(&a, &b)| distance(&[a], &[b]));
        columns.fold(values.max(slopes), f64::max)
    }
}

/// The largest gap over a few points, and how many of the points were not
/// rejected.
pub fn disagreement(model: &Model, radius: f64) -> (f64, usize) {
    let mut rng = SmallRng::seed_from_u64(1);
    let mut evaluators = [model.interpreter(), model.evaluator()];
    let mut worst = 0.0;
    let mut accepted = 0;
    let points = [(); 3].map(|()| scatter(model, radius, &mut rng));
    // The second visit to a point runs any code that the first had compiled.
    for key in [0, 0, 1, 1, 2] {
        let [expected, found] = evaluators
            .each_mut()
            .map(|evaluator| Reading::new(model, evaluator, &points[key as usize], key));
        worst = expected.gap(&found).max(worst);
        accepted += usize::from(expected.log_density.is_finite());
    }
    (worst, accepted)
}

/// A random point, whose ints are whole and within their bounds.
pub fn scatter(model: &Model, radius: f64, rng: &mut SmallRng) -> Vec<f64> {
    let mut point: Vec<f64> = (0..model.dimension())
        .map(|_| rng.random_range(-radius..radius))
        .collect();
    model
        .integers()
        .iter()
        .for_each(|&(at, [low, high])| point[at] = rng.random_range(low..=high).into());
    point
}

fn distance(expected: &[f64], found: &[f64]) -> f64 {
    let scale = expected
        .iter()
        .filter(|x| x.is_finite())
        .fold(1.0, |scale, x| x.abs().max(scale));
    let apart = |(&a, &b): (&f64, &f64)| match (a - b).abs() {
        _ if a == b || (a.is_nan() && b.is_nan()) => 0.0,
        gap if gap.is_nan() => f64::INFINITY,
        gap => gap / scale,
    };
    expected.iter().zip(found).map(apart).fold(0.0, f64::max)
}
