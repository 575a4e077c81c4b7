//! Quantiles and integrals of the normal distribution.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2, PI, TAU};

use super::NEGLIGIBLE_DROP;
use super::quadrature::integrate;
use crate::scalar::dual::Dual;

/// Down to this probability, five terms of Taylor's series correct a rough quantile.
const FAR_TAIL: f64 = 1e-12;

/// The tail beyond `z` over the density at `z`.
pub fn mills(z: f64) -> f64 {
    if z < 10.0 {
        return FRAC_PI_2.sqrt() * libm::erfc(z * FRAC_1_SQRT_2) * libm::exp(0.5 * z * z);
    }
    // Laplace's continued fraction.
    1.0 / (1..=16).rev().fold(z, |rest, k| z + f64::from(k) / rest)
}

pub fn quantile(p: f64) -> f64 {
    if (0.25..=0.75).contains(&p) {
        return central_quantile(p - 0.5);
    }
    let tail = p.min(1.0 - p);
    let log_tail = libm::log(tail);
    let z = if tail > FAR_TAIL {
        let z = rough_quantile(log_tail);
        corrected(z, tail - 0.5 * libm::erfc(-z * FRAC_1_SQRT_2))
    } else {
        tail_quantile(log_tail)
    };
    if p < 0.5 { z } else { -z }
}

pub fn quantile_of_log(log_p: f64) -> f64 {
    if log_p < -LN_2 {
        tail_quantile(log_p)
    } else {
        -quantile(-libm::expm1(log_p))
    }
}

/// By way of erf, which keeps the digits of a small `excess` over one half.
fn central_quantile(excess: f64) -> f64 {
    let line = TAU.sqrt() * excess;
    let z = line + line.powi(3) / 6.0 + 7.0 / 120.0 * line.powi(5);
    corrected(z, excess - 0.5 * libm::erf(z * FRAC_1_SQRT_2))
}

/// Taylor's series of the quantile about `z`, where the cdf falls short by `gap`.
fn corrected(z: f64, gap: f64) -> f64 {
    let square = z * z;
    let step = gap * TAU.sqrt() * libm::exp(0.5 * square);
    let coefficients = [
        (7.0 + square * (46.0 + 24.0 * square)) / 120.0,
        z * (7.0 + 6.0 * square) / 24.0,
        (1.0 + 2.0 * square) / 6.0,
        0.5 * z,
        1.0,
    ];
    z + coefficients.iter().fold(0.0, |sum, it| (sum + it) * step)
}

/// Abramowitz and Stegun 26.2.23, which is within 4.5e-4 in the lower tail.
fn rough_quantile(log_p: f64) -> f64 {
    let t = (-log_p).sqrt() / FRAC_1_SQRT_2;
    let shift = (2.515517 + t * (0.802853 + t * 0.010328))
        / (1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
    shift - t
}

/// Halley's method on the log of the cdf.
fn tail_quantile(log_p: f64) -> f64 {
    if log_p < -5e19 {
        return -(-log_p).sqrt() / FRAC_1_SQRT_2;
    }
    (0..2).fold(rough_quantile(log_p), |z, _| {
        let ratio = mills(-z);
        let step = (log_p + 0.5 * z * z - libm::log(ratio / TAU.sqrt())) * ratio;
        z + step / (1.0 - 0.5 * step * (z + 1.0 / ratio))
    })
}

pub fn owens_t(h: f64, a: f64) -> f64 {
    if h.is_infinite() {
        return 0.0;
    }
    (libm::exp(-0.5 * h * h) * owen_integral(h, 0.0, libm::asinh(a.abs())) / TAU).copysign(a)
}

/// The log of `2 T(h, infinity) - 2 T(h, a)`, where `a >= 0` and T is Owen's.
/// It is the probability that a skew normal of shape `a` is below `-|h|`. It is
/// given without its terms `-(h^2 + (a h)^2) / 2`.
pub fn log_scaled_wedge(h: f64, a: f64) -> f64 {
    libm::log(owen_integral(h, a, f64::INFINITY) / PI)
}

/// The integral of `exp(-h^2 (x^2 - a^2) / 2) / (1 + x^2)` from `a`, over a
/// `length` of `asinh(x)`.
fn owen_integral(h: f64, a: f64, length: f64) -> f64 {
    // With x = sinh(asinh(a) + s), every difference from the start can be had
    // without cancelling.
    let root = libm::hypot(1.0, a);
    let reach = (2.0 * NEGLIGIBLE_DROP).sqrt() / h.abs();
    let end = libm::hypot(a, reach);
    let useful =
        libm::asinh(reach * reach / (end * root + a * libm::hypot(1.0, end))).min(NEGLIGIBLE_DROP);
    let length = if useful < length { useful } else { length };
    let integrand = |s: f64| {
        let grown = libm::expm1(s);
        let cosh_excess = 0.5 * grown * grown / (1.0 + grown);
        let sinh = grown - cosh_excess;
        let rise = a * cosh_excess + root * sinh;
        Dual::<0>::from(
            libm::exp(-0.5 * h * h * rise * (2.0 * a + rise))
                / (root * (1.0 + cosh_excess) + a * sinh),
        )
    };
    integrate(length, 2 + (0.6 * length) as u32, integrand).value
}
