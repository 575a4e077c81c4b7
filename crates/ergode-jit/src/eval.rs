//! What each operation means on plain numbers.

use std::f64::consts::PI;

use crate::coefficients as fit;
use crate::ir::{Binary, Compare, Unary};

impl Unary {
    pub fn eval(self, x: f64) -> f64 {
        match self {
            Unary::Negate => -x,
            Unary::Abs => x.abs(),
            Unary::Sqrt => x.sqrt(),
            Unary::Floor => x.floor(),
            Unary::Exp => libm::exp(x),
            Unary::Expm1 => libm::expm1(x),
            Unary::Log => libm::log(x),
            Unary::Log1p => libm::log1p(x),
            Unary::Tanh => libm::tanh(x),
            Unary::Lgamma => libm::lgamma_r(x).0,
            Unary::Digamma => digamma(x),
        }
    }
}

impl Binary {
    #[inline]
    pub fn eval(self, x: f64, y: f64) -> f64 {
        match self {
            Binary::Add => x + y,
            Binary::Subtract => x - y,
            Binary::Multiply => x * y,
            Binary::Divide => x / y,
        }
    }
}

impl Compare {
    #[inline]
    pub fn eval(self, x: f64, y: f64) -> bool {
        match self {
            Compare::Less => x < y,
            Compare::LessOrEqual => x <= y,
            Compare::Equal => x == y,
            Compare::NotEqual => x != y,
        }
    }
}

/// The derivative of the log of the gamma function; NaN at its poles.
fn digamma(x: f64) -> f64 {
    let polynomial =
        |x: f64, coefficients: &[f64]| coefficients.iter().rev().fold(0.0, |sum, c| sum * x + c);
    if x <= 0.0 {
        // Reflection. The tangent has period pi, so its argument can be reduced
        // exactly.
        let fraction = x - x.round();
        if fraction == 0.0 {
            f64::NAN
        } else {
            digamma(1.0 - x) - PI / libm::tan(PI * fraction)
        }
    } else if x < fit::GAMMA_SPLIT {
        let root = x - fit::DIGAMMA_ROOT[0] - fit::DIGAMMA_ROOT[1];
        root * polynomial(x, &fit::DIGAMMA.numerator)
            / (x * polynomial(x, &fit::DIGAMMA.denominator))
    } else {
        let square = 1.0 / (x * x);
        libm::log(x) - 0.5 / x - square * polynomial(square, &fit::DIGAMMA_TAIL)
    }
}
