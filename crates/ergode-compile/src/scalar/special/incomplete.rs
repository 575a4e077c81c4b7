//! The regularised incomplete gamma and beta functions, on the log scale.
//!
//! Each finds the tail on the far side from the mean, and takes the other as
//! its complement. That tail is the *kernel*, which is the density of the log
//! or the log odds, over a *hazard*. The hazard comes from a series or a
//! continued fraction, or near the mean of large shapes, where those are slow,
//! from quadrature.

use std::f64::consts::{LN_2, TAU};

use super::gamma::{ASYMPTOTIC, log_rising, stirling};
use super::quadrature::integrate;
use super::{MAX_TERMS, NEGLIGIBLE_DROP};
use crate::scalar::dual::Dual;

/// Below this shape nearly all the mass is next to zero, and the log of the cdf
/// needs a series of its own.
const TINY_SHAPE: f64 = 0.01;
const LARGE_SHAPE: f64 = 1000.0;

/// The log of P(a, x), or of Q(a, x) if `is_upper`, for a positive finite `x`.
pub fn log_gamma_tail<const N: usize>(a: Dual<N>, x: Dual<N>, is_upper: f64) -> Dual<N> {
    let is_past_mean = x.value - a.value >= 1.0;
    let tail = if a.value > 0.0 && a.value < TINY_SHAPE && !is_past_mean {
        // DLMF 8.7.1.
        a * x.ln() - log_rising(1.0.into(), a) + tiny_series(a, |k| x * (-1.0 / k))
    } else {
        log_gamma_kernel(a, x) - log_gamma_hazard(a, x)
    };
    if is_past_mean == (is_upper != 0.0) {
        tail
    } else {
        log_complement(tail)
    }
}

pub fn log_gamma_hazard<const N: usize>(a: Dual<N>, x: Dual<N>) -> Dual<N> {
    if !(a.value > 0.0 && x.value > 0.0 && a.value.max(x.value).is_finite()) {
        return f64::NAN.into();
    }
    let gap = x - a;
    let is_past_mean = x.value - a.value >= 1.0;
    if is_near_mean(gap.value, a.value) {
        let side = if is_past_mean { 1.0 } else { -1.0 };
        hazard_by_quadrature(gap * side, x.value, |s| x * excess_of_exp(side * s))
    } else if is_past_mean {
        // DLMF 8.9.2, contracted.
        continued_fraction(gap + 1.0, |m| ((a - m) * m, gap + (2.0 * m + 1.0))).ln()
    } else {
        a.ln() - gamma_series(a, x).ln()
    }
}

/// The log of `x^a exp(-x) / gamma(a)`.
pub fn log_gamma_kernel<const N: usize>(a: Dual<N>, x: Dual<N>) -> Dual<N> {
    kernel(a, x, x - a, x.ln())
}

/// That kernel, for an `x` that may have underflowed, or lost the `gap` by
/// which it exceeds `a`.
fn kernel<const N: usize>(a: Dual<N>, x: Dual<N>, gap: Dual<N>, log_x: Dual<N>) -> Dual<N> {
    if a.value < ASYMPTOTIC {
        return a * log_x - x - a.lgamma();
    }
    let is_near = gap.value.abs() < 0.5 * a.value;
    let deviance = if is_near {
        -a * (gap / a).ln_1p_less_line()
    } else {
        gap + a * (a.ln() - log_x)
    };
    (a * (1.0 / TAU)).ln() * 0.5 - stirling(a) - deviance
}

fn is_near_mean(gap: f64, shape: f64) -> bool {
    shape > LARGE_SHAPE && gap.abs() < 0.2 * shape
}

/// The log hazard of a kernel whose log has fallen by `slope * s + bend(s)` at
/// a distance `s`, where the second derivative of `bend` stays near
/// `curvature`.
fn hazard_by_quadrature<const N: usize>(
    slope: Dual<N>,
    curvature: f64,
    bend: impl Fn(f64) -> Dual<N>,
) -> Dual<N> {
    let reach = (2.0 * NEGLIGIBLE_DROP).sqrt() * curvature.sqrt();
    let length = 2.0 * NEGLIGIBLE_DROP / (slope.value + libm::hypot(slope.value, reach));
    -integrate(length, 3, |s| (-slope * s - bend(s)).exp()).ln()
}

/// `exp(s) - 1 - s`.
fn excess_of_exp(s: f64) -> f64 {
    -Dual::<0>::from(libm::expm1(s)).ln_1p_less_line().value
}

/// `log(1 + a sum(t(k) / (a + k)))`, where each `t(k)` is the last times
/// `ratio(k)`.
fn tiny_series<const N: usize>(a: Dual<N>, ratio: impl Fn(f64) -> Dual<N>) -> Dual<N> {
    let mut term = Dual::from(1.0);
    let mut sum = Dual::from(0.0);
    for k in (1..MAX_TERMS).map(f64::from) {
        term = term * ratio(k);
        sum = sum + term / (a + k);
        if term.is_negligible_in(sum) {
            break;
        }
    }
    (a * sum).ln_1p()
}

/// DLMF 8.5.1.
fn gamma_series<const N: usize>(a: Dual<N>, x: Dual<N>) -> Dual<N> {
    let [mut term, mut sum] = [Dual::from(1.0); 2];
    for k in 1..MAX_TERMS {
        term = term * (x / (a + f64::from(k)));
        sum = sum + term;
        if term.is_negligible_in(sum) {
            return sum;
        }
    }
    f64::NAN.into()
}

/// The log of I_x(a, b). The log odds of `x` keep the digits of both `x` and
/// `1 - x`.
pub fn log_beta_cdf<const N: usize>(a: Dual<N>, b: Dual<N>, log_odds: f64) -> Dual<N> {
    if !(a.value > 0.0 && b.value > 0.0 && (a.value + b.value).is_finite()) {
        return f64::NAN.into();
    }
    if log_odds.is_infinite() {
        return log_odds.min(0.0).into();
    }
    if log_odds < libm::log((a.value + 1.0) / (b.value + 1.0)) {
        log_beta_tail(a, b, log_odds)
    } else {
        log_complement(log_beta_tail(b, a, -log_odds))
    }
}

/// `x` and `1 - x`.
fn shares(log_odds: f64) -> [f64; 2] {
    let ratio = libm::exp(-log_odds.abs());
    let larger = 1.0 / (1.0 + ratio);
    let smaller = ratio / (1.0 + ratio);
    if log_odds > 0.0 {
        [larger, smaller]
    } else {
        [smaller, larger]
    }
}

fn log_beta_tail<const N: usize>(a: Dual<N>, b: Dual<N>, log_odds: f64) -> Dual<N> {
    if a.value >= TINY_SHAPE {
        return log_beta_kernel(a, b, log_odds) - log_beta_hazard(a, b, log_odds);
    }
    // DLMF 8.17.7.
    let x = shares(log_odds)[0];
    let log_x = log_odds.min(0.0) - libm::log1p(libm::exp(-log_odds.abs()));
    a * log_x + log_rising(b, a) - log_rising(1.0.into(), a)
        + tiny_series(a, |k| (-b + k) * (x / k))
}

/// That of the lower tail, below the mean.
pub fn log_beta_hazard<const N: usize>(a: Dual<N>, b: Dual<N>, log_odds: f64) -> Dual<N> {
    if log_odds.is_nan() {
        return f64::NAN.into();
    }
    let [x, rest] = shares(log_odds);
    let slope = a * rest - b * x;
    if is_near_mean(slope.value, a.value.min(b.value)) {
        let (lesser, side) = if x < rest { (x, -1.0) } else { (rest, 1.0) };
        let bend = |s: f64| {
            let growth = Dual::<0>::from(lesser * libm::expm1(side * s));
            (a + b) * (growth.ln_1p_less_line().value + lesser * excess_of_exp(side * s))
        };
        return hazard_by_quadrature(slope, (a.value + b.value) * x * rest, bend);
    }
    // DLMF 8.17.22, contracted so that it takes `1 - x` where that would
    // cancel.
    let gap = slope + 1.0;
    let fraction = continued_fraction(a / (a + 1.0) * gap, |m| {
        let step = (a + (2.0 * m - 1.0)).recip() * x;
        let shared = (b - m) * step * m;
        let top = (a + (m - 1.0)) * step * (a + b + (m - 1.0)) * shared;
        (
            top,
            shared + m + (a + m) / (a + (2.0 * m + 1.0)) * (gap + (rest + 1.0) * m),
        )
    });
    fraction.ln()
}

/// The log of `x^a (1 - x)^b / B(a, b)`. It is a ratio of gamma kernels, at the
/// shares of the total.
pub fn log_beta_kernel<const N: usize>(a: Dual<N>, b: Dual<N>, log_odds: f64) -> Dual<N> {
    let total = a + b;
    let [x, rest] = shares(log_odds);
    let gap = b * x - a * rest;
    let log_total = total.ln();
    let log_larger = log_total - libm::log1p(libm::exp(-log_odds.abs()));
    kernel(a, total * x, gap, log_larger + log_odds.min(0.0))
        + kernel(b, total * rest, -gap, log_larger - log_odds.max(0.0))
        - kernel(total, total, 0.0.into(), log_total)
}

/// The log odds of the `x` at which I_x(a, b) is `p`. The log of the cdf is
/// concave in them, so Newton's method converges from anywhere.
pub fn beta_quantile_log_odds<const N: usize>(a: Dual<N>, b: Dual<N>, p: Dual<N>) -> Dual<N> {
    if p.value > 0.5 {
        return -beta_quantile_log_odds(b, a, -p + 1.0);
    }
    let log_p = p.ln();
    let mut log_odds = libm::log(a.value / b.value);
    let plain_a = Dual::<0>::from(a.value);
    let plain_b = Dual::from(b.value);
    let mut is_close = false;
    for iteration in 1..200 {
        let log_cdf = log_beta_cdf(plain_a, plain_b, log_odds).value;
        let run = libm::exp(log_cdf - log_beta_kernel(plain_a, plain_b, log_odds).value);
        // The last step carries the slopes, by the implicit function theorem.
        if is_close || !(run * log_p.value).is_finite() {
            return (log_p - log_beta_cdf(a, b, log_odds)) * run + log_odds;
        }
        is_close = (log_p.value - log_cdf).abs() < 1e-7;
        // A long step from a plateau would land where the way back is by steps
        // of 1.
        let longest = 2f64.powi(iteration);
        log_odds += ((log_p.value - log_cdf) * run).clamp(-longest, longest);
    }
    f64::NAN.into()
}

/// `first + a(1) / (b(1) + a(2) / (b(2) + ...))` by Steed's method, where
/// `terms` gives a and b.
fn continued_fraction<const N: usize>(
    first: Dual<N>,
    terms: impl Fn(f64) -> (Dual<N>, Dual<N>),
) -> Dual<N> {
    let (top, bottom) = terms(1.0);
    let mut ratio = bottom.recip();
    let mut step = top * ratio;
    let mut sum = first;
    for m in 2..MAX_TERMS {
        sum = sum + step;
        if step.is_negligible_in(sum) {
            return sum;
        }
        let (top, bottom) = terms(f64::from(m));
        let carried = top * ratio;
        ratio = (bottom + carried).recip();
        step = -step * (carried * ratio);
    }
    f64::NAN.into()
}

fn log_complement<const N: usize>(log_p: Dual<N>) -> Dual<N> {
    if log_p.value > -LN_2 {
        (-log_p.exp_m1()).ln()
    } else {
        (-log_p.exp()).ln_1p()
    }
}
