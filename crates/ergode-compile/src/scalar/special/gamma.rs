//! The asymptotic series of the gamma function and its derivatives.

use std::f64::consts::PI;

use super::quadrature::integrate;
use crate::scalar::dual::Dual;

/// The Bernoulli numbers B2 to B14.
const BERNOULLI: [f64; 7] = [
    1.0 / 6.0,
    -1.0 / 30.0,
    1.0 / 42.0,
    -1.0 / 30.0,
    5.0 / 66.0,
    -691.0 / 2730.0,
    7.0 / 6.0,
];

/// Where the series reach double precision.
pub const ASYMPTOTIC: f64 = 15.0;

pub fn trigamma(x: f64) -> f64 {
    if x < 0.0 {
        return (PI / libm::sin(PI * x.fract())).powi(2) - trigamma(1.0 - x);
    }
    if x < ASYMPTOTIC {
        return trigamma(x + 1.0) + 1.0 / (x * x);
    }
    let series = BERNOULLI
        .iter()
        .rev()
        .fold(0.0, |sum, b| (sum + b) / (x * x));
    (1.0 + 0.5 / x + series) / x
}

pub fn tetragamma(x: f64) -> f64 {
    if x < 0.0 {
        let angle = PI * x.fract();
        return tetragamma(1.0 - x) - 2.0 * (PI / libm::sin(angle)).powi(3) * libm::cos(angle);
    }
    if x < ASYMPTOTIC {
        return tetragamma(x + 1.0) - 2.0 / (x * x * x);
    }
    let terms = BERNOULLI.iter().enumerate().rev();
    let series = terms.fold(0.0, |sum, (k, b)| (sum + (2 * k + 3) as f64 * b) / (x * x));
    -(1.0 + 1.0 / x + series) / (x * x)
}

/// What Stirling's formula leaves out of lgamma, from [`ASYMPTOTIC`] up.
pub fn stirling<const N: usize>(x: Dual<N>) -> Dual<N> {
    let inverse = x.recip();
    let terms = BERNOULLI.iter().enumerate().rev();
    let square = inverse * inverse;
    inverse
        * terms.fold(Dual::from(0.0), |sum, (k, b)| {
            sum * square + b / ((2 * k + 1) * (2 * k + 2)) as f64
        })
}

/// `lgamma(x + n) - lgamma(x)` for an `n` below 1, as the integral of digamma,
/// so that a tiny one keeps its digits.
pub fn log_rising<const N: usize>(x: Dual<N>, n: Dual<N>) -> Dual<N> {
    n * integrate(1.0, 1, |share| (x + 1.0 + n * share).digamma()) - (n / x).ln_1p()
}
