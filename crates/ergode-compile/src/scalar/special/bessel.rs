//! Bessel functions, and the integral of the von Mises density that I0
//! normalises.

use std::f64::consts::{PI, TAU};

use super::quadrature::integrate;
use super::{MAX_TERMS, NEGLIGIBLE_DROP};
use crate::scalar::dual::Dual;

/// The time taken grows with the order, so one that is no int gives NaN.
fn of_order(n: f64, function: impl FnOnce(i32) -> f64) -> f64 {
    if n.abs() <= f64::from(i32::MAX) {
        function(n as i32)
    } else {
        f64::NAN
    }
}

pub fn j(n: f64, x: f64) -> f64 {
    of_order(n, |n| libm::jn(n, x))
}

pub fn y(n: f64, x: f64) -> f64 {
    of_order(n, |n| libm::yn(n, x))
}

/// Half the integral of `exp(n t - x cosh t)` over the line. The trapezium rule
/// converges geometrically on it, and runs outward from the peak.
pub fn k(n: f64, x: f64) -> f64 {
    of_order(n, |_| {
        let curvature = libm::hypot(n, x);
        let peak = libm::asinh(n.abs() / x);
        if !(x > 0.0 && curvature.is_finite() && peak.is_finite()) {
            return if x.is_nan() || x < 0.0 {
                f64::NAN
            } else if x > 1.0 {
                0.0
            } else {
                f64::INFINITY
            };
        }
        let step = (0.5 / curvature.sqrt()).min(0.15);
        let drop =
            |s: f64| 2.0 * (x * libm::sinh(peak + 0.5 * s)) * libm::sinh(0.5 * s) - n.abs() * s;
        let side = |step: f64| -> f64 {
            let drops = (1..MAX_TERMS).map(|index| drop(step * f64::from(index)));
            drops
                .take_while(|&drop| drop < NEGLIGIBLE_DROP)
                .map(|drop| libm::exp(-drop))
                .sum()
        };
        let height = libm::exp(n.abs() * peak - curvature);
        if height == 0.0 {
            0.0
        } else {
            0.5 * step * height * (1.0 + side(step) + side(-step))
        }
    })
}

/// `log(I(x)) - x`, for an order of -1 or more and a positive finite `x`.
pub fn log_scaled_i<const N: usize>(order: Dual<N>, x: Dual<N>) -> Dual<N> {
    if !(order.value >= -1.0 && x.value > 0.0 && (order.value + x.value).is_finite()) {
        return f64::NAN.into();
    }
    if order.value > 2000.0 {
        return log_scaled_i_of_large_order(order, x);
    }
    let mut sum = Dual::from(1.0);
    // Multiplies each term by the next ratio and adds it, and says whether the
    // terms died out.
    let mut add_terms = |ratio: &dyn Fn(f64) -> Dual<N>| {
        let mut term = Dual::from(1.0);
        (1..MAX_TERMS).any(|k| {
            term = term * ratio(f64::from(k));
            sum = sum + term;
            term.is_negligible_in(sum)
        })
    };
    let (converged, front) = if x.value > 25.0 + 0.5 * order.value * order.value {
        // Hankel's expansion, DLMF 10.40.1.
        let square = order * order;
        let half_inverse = x.recip() * -0.5;
        (
            add_terms(&|k| (square - (k - 0.5).powi(2)) * half_inverse * (1.0 / k)),
            (x * TAU).ln() * -0.5,
        )
    } else {
        // The power series, DLMF 10.25.2, outward from its largest term. At
        // order -1 the first is zero.
        let least = if order.value == -1.0 { 1.0 } else { 0.0 };
        let peak = (0.5 * (libm::hypot(order.value, x.value) - order.value.abs()))
            .floor()
            .max(least);
        let square = x * x * 0.25;
        let rising = add_terms(&|k| square / ((order + (peak + k)) * (peak + k)));
        let falling =
            peak == 0.0 || add_terms(&|k| (order + (peak + 1.0 - k)) * (peak + 1.0 - k) / square);
        let factorials = (order + (peak + 1.0)).lgamma() + Dual::from(peak + 1.0).lgamma();
        (
            rising && falling,
            (order + 2.0 * peak) * (x * 0.5).ln() - factorials - x,
        )
    };
    if converged {
        front + sum.ln()
    } else {
        f64::NAN.into()
    }
}

/// Debye's expansion, DLMF 10.41.3.
fn log_scaled_i_of_large_order<const N: usize>(order: Dual<N>, x: Dual<N>) -> Dual<N> {
    let root = order.hypot(x);
    let excess = order * (order / (root + x));
    let square = (order / root) * (order / root);
    let inverse = root.recip();
    let polynomial = |coefficients: &[f64]| {
        coefficients
            .iter()
            .fold(Dual::from(0.0), |sum, &c| sum * square + c)
    };
    let first = polynomial(&[-5.0, 3.0]) * (1.0 / 24.0);
    let second = polynomial(&[385.0, -462.0, 81.0]) * (1.0 / 1152.0);
    let third = polynomial(&[-425425.0, 765765.0, -369603.0, 30375.0]) * (1.0 / 414720.0);
    let series = ((third * inverse + second) * inverse + first) * inverse;
    excess - order * ((order + excess) / x).ln_1p() - (root * TAU).ln() * 0.5 + series.ln_1p()
}

/// The log of the integral of `exp(kappa (cos t - 1))` over an arc of at most a
/// turn.
pub fn log_von_mises_arc<const N: usize>(start: Dual<N>, end: Dual<N>, kappa: Dual<N>) -> Dual<N> {
    let [from, to] = [start.value, end.value];
    if !(from <= to && to - from < 3.0 * PI && kappa.value >= 0.0) {
        return f64::NAN.into();
    }
    // Between multiples of pi the integrand is monotone. Each piece is an angle
    // from the mode, and a length.
    let pieces = [0.0, 1.0, 2.0, 3.0].map(|offset| {
        let half_turns = (from / PI).floor() + offset;
        let start = from.max(half_turns * PI);
        let end = to.min((half_turns + 1.0) * PI);
        let falls = half_turns % 2.0 == 0.0;
        (
            if falls {
                start - half_turns * PI
            } else {
                (half_turns + 1.0) * PI - end
            },
            end - start,
        )
    });
    let pieces = pieces.iter().filter(|(_, length)| *length > 0.0);
    let depth = |angle: f64| 2.0 * libm::sin(0.5 * angle).powi(2);
    let least = pieces
        .clone()
        .map(|&(angle, _)| depth(angle))
        .fold(2.0, f64::min);
    let area = |&(angle, length): &(f64, f64)| {
        let drop = NEGLIGIBLE_DROP / kappa.value;
        let reach = 2.0 * libm::asin((0.5 * (depth(angle) + drop)).sqrt().min(1.0)) - angle;
        // A short reach is lost in that difference, but then the fall is
        // straight.
        let reach = if reach < 1e-6 * angle {
            drop / libm::sin(angle).abs()
        } else {
            reach
        };
        let fall =
            |s: f64| depth(angle) - least + 2.0 * libm::sin(angle + 0.5 * s) * libm::sin(0.5 * s);
        integrate(length.min(reach), 3, |s| (kappa * -fall(s)).exp())
    };
    // These are zero, and carry the slopes by the ends.
    let sliver = |end: Dual<N>| {
        (end - end.value) * libm::exp(kappa.value * (least - depth(end.value)).min(0.0))
    };
    let total = pieces
        .map(area)
        .fold(sliver(end) - sliver(start), |total, area| total + area);
    total.ln() - kappa * least
}
