//! Holding a gradient against finite differences, with an error bound that
//! does not depend on the gradient.
//!
//! Along a direction, let `f(k)` be the function after `k` steps of length `h`.
//! The five-point slope is `(8 (f(1) - f(-1)) - (f(2) - f(-2))) / 12h`. The
//! third and fourth differences `d3` and `d4` of the same points bound its
//! error by `(|d3| + |d4|) / 4h`. That is generous for a smooth function, and
//! it also holds if there is a kink or a jump on one side, which the two
//! differences can't both miss. Rounding adds the function's noise over `h`.
//!
//! The first step balances the two for a function of ordinary curvature, and it
//! is shortened for as long as that tightens the bound, which is how it gets
//! clear of a kink nearby. At a kink, no step gives a tight bound. The slope
//! there is counted as unresolved, and not as a success.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

/// A bound that is looser than this, beside the slope, resolves nothing.
const RESOLUTION: f64 = 1e-4;
/// The gradient's own rounding error, beside the slope.
const ROUNDING: f64 = 1e-9;
/// How many times its estimate the error may be.
const SAFETY: f64 = 4.0;
/// How many steps are tried, and how much shorter each is than the last.
const STEPS: usize = 5;
const SHRINKAGE: f64 = 8.0;
/// A sample of directions has this many coordinates, and as many directions
/// that move all of them.
const SAMPLED: usize = 4;
/// With more coordinates than this, rounding hides the slope by any one, and a
/// function is slow. It gets one direction that moves them all.
const HUGE: usize = 10_000;

/// How many slopes were confirmed, and how many no step could resolve.
#[derive(Debug, Default, PartialEq)]
pub struct Slopes {
    pub confirmed: usize,
    pub unresolved: usize,
}

pub fn every_coordinate(dimension: usize) -> Vec<Vec<f64>> {
    (0..dimension).map(|index| axis(dimension, index)).collect()
}

/// Every coordinate if there are few, and otherwise a sample of directions.
pub fn some_directions(dimension: usize, rng: &mut SmallRng) -> Vec<Vec<f64>> {
    if dimension <= 3 * SAMPLED {
        return every_coordinate(dimension);
    }
    if dimension > HUGE {
        return vec![random_direction(dimension, rng)];
    }
    let mut directions = Vec::new();
    for _ in 0..SAMPLED {
        directions.push(axis(dimension, rng.random_range(0..dimension)));
        directions.push(random_direction(dimension, rng));
    }
    directions
}

fn axis(dimension: usize, index: usize) -> Vec<f64> {
    let mut direction = vec![0.0; dimension];
    direction[index] = 1.0;
    direction
}

fn random_direction(dimension: usize, rng: &mut SmallRng) -> Vec<f64> {
    (0..dimension)
        .map(|_| rng.random_range(-1.0..1.0))
        .collect()
}

/// Fails if the gradient is wrong along any one of the directions.
pub fn check(
    mut function: impl FnMut(&[f64]) -> f64,
    point: &[f64],
    gradient: &[f64],
    directions: &[Vec<f64>],
) -> Result<Slopes, String> {
    let centre = function(point);
    let mut along = |direction: &[f64], distance: f64| {
        let moved = point.iter().zip(direction).map(|(x, d)| x + distance * d);
        function(&moved.collect::<Vec<_>>())
    };
    let anywhere = random_direction(point.len(), &mut SmallRng::seed_from_u64(0));
    let noise = noise(|distance| along(&anywhere, distance), centre);
    let mut slopes = Slopes::default();
    for (number, direction) in directions.iter().enumerate() {
        let parts = gradient.iter().zip(direction).map(|(g, d)| g * d);
        let claimed: f64 = parts.clone().sum();
        let found = slope(|distance| along(direction, distance), centre, noise);
        let rounding = ROUNDING * (1.0 + parts.map(f64::abs).sum::<f64>());
        let tolerance = SAFETY * found.error + rounding;
        if found.error > RESOLUTION * (1.0 + found.slope.abs()) {
            slopes.unresolved += 1;
        } else if (claimed - found.slope).abs() <= tolerance {
            slopes.confirmed += 1;
        } else {
            return Err(format!(
                "along direction {number} the gradient gives {claimed}, and differences give {} within {tolerance:e}",
                found.slope
            ));
        }
    }
    Ok(slopes)
}

/// The rounding error of a function near 0, from its third differences over
/// steps too short for it to bend in. Their median ignores one kink.
fn noise(mut function: impl FnMut(f64) -> f64, centre: f64) -> f64 {
    let values: Vec<f64> = (1..=10).map(|k| function(f64::from(k) * 1e-9)).collect();
    let third = |f: &[f64]| (f[3] - 3.0 * f[2] + 3.0 * f[1] - f[0]).abs();
    let mut thirds: Vec<f64> = values.windows(4).map(third).collect();
    thirds.sort_by(f64::total_cmp);
    let last_digit = f64::EPSILON * (1.0 + centre.abs());
    thirds[thirds.len() / 2].max(4.0 * last_digit)
}

struct Estimate {
    slope: f64,
    error: f64,
}

/// The slope at 0. Its error is infinite if every step meets a rejection.
fn slope(mut function: impl FnMut(f64) -> f64, centre: f64, noise: f64) -> Estimate {
    let mut best = Estimate {
        slope: 0.0,
        error: f64::INFINITY,
    };
    let mut step = (noise / (1.0 + centre.abs())).cbrt();
    for _ in 0..STEPS {
        let [far_behind, behind, ahead, far_ahead] =
            [-2.0, -1.0, 1.0, 2.0].map(|steps| function(steps * step));
        let near = ahead - behind;
        let far = far_ahead - far_behind;
        let third = far - 2.0 * near;
        let fourth = far_ahead + far_behind - 4.0 * (ahead + behind) + 6.0 * centre;
        let error = ((third.abs() + fourth.abs()) / 4.0 + noise) / step;
        if error < best.error {
            best = Estimate {
                slope: (8.0 * near - far) / (12.0 * step),
                error,
            };
        }
        step /= SHRINKAGE;
        // Rounding alone would make a shorter step worse.
        if noise / step >= best.error {
            break;
        }
    }
    best
}

fn check_slope(function: fn(f64) -> f64, at: f64, slope: f64) -> Result<Slopes, String> {
    check(|x| function(x[0]), &[at], &[slope], &every_coordinate(1))
}

const CONFIRMED: Slopes = Slopes {
    confirmed: 1,
    unresolved: 0,
};
const UNRESOLVED: Slopes = Slopes {
    confirmed: 0,
    unresolved: 1,
};

#[test]
fn a_wrong_derivative_is_caught() {
    let softplus = |x: f64| x.exp().ln_1p();
    let logistic = |x: f64| 1.0 / (1.0 + (-x).exp());
    assert_eq!(check_slope(softplus, 0.3, logistic(0.3)), Ok(CONFIRMED));
    assert!(check_slope(softplus, 0.3, logistic(-0.3)).is_err());
    assert!(check_slope(softplus, 0.3, logistic(0.3) + 1e-8).is_err());
    assert!(check_slope(softplus, 0.3, f64::NAN).is_err());
}

#[test]
fn a_kink_nearby_is_stepped_clear_of_and_one_at_the_point_is_not_a_success() {
    for distance in [3e-5, 1e-5, 2e-6, 1e-7] {
        assert_eq!(check_slope(f64::abs, distance, 1.0), Ok(CONFIRMED));
        assert!(check_slope(f64::abs, distance, 0.999).is_err());
        assert_eq!(check_slope(f64::floor, distance, 0.0), Ok(CONFIRMED));
        assert_eq!(
            check_slope(f64::ln, 1e3 * distance, 1e-3 / distance),
            Ok(CONFIRMED)
        );
    }
    assert_eq!(check_slope(f64::abs, 0.0, 0.0), Ok(UNRESOLVED));
    assert_eq!(check_slope(f64::floor, 0.0, 0.0), Ok(UNRESOLVED));
    assert_eq!(check_slope(f64::sqrt, 0.0, 1.0), Ok(UNRESOLVED));
}
