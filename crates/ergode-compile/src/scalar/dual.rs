//! Numbers that carry a derivative, so that a series or an iteration
//! differentiates itself.

use std::ops::{Add, Div, Mul, Neg, Sub};

use ergode_jit::ir::Unary;

use super::special::gamma::trigamma;

/// A value and `N` slopes. With none it costs no more than a double.
#[derive(Debug, Clone, Copy)]
pub struct Dual<const N: usize> {
    pub value: f64,
    pub slopes: [f64; N],
}

impl<const N: usize> Dual<N> {
    /// A function of `self`, given its value and derivative there.
    fn chain(self, value: f64, derivative: impl Fn() -> f64) -> Self {
        Dual {
            value,
            slopes: self.slopes.map(|slope| {
                if slope == 0.0 {
                    0.0
                } else {
                    slope * derivative()
                }
            }),
        }
    }

    fn join(self, other: Self, value: f64, rule: impl Fn(f64, f64) -> f64) -> Self {
        Dual {
            value,
            slopes: std::array::from_fn(|index| rule(self.slopes[index], other.slopes[index])),
        }
    }

    pub fn recip(self) -> Self {
        let value = 1.0 / self.value;
        Dual {
            value,
            slopes: self.slopes.map(|slope| -slope * value * value),
        }
    }

    pub fn exp(self) -> Self {
        let value = libm::exp(self.value);
        self.chain(value, || value)
    }

    pub fn ln(self) -> Self {
        self.chain(libm::log(self.value), || 1.0 / self.value)
    }

    pub fn ln_1p(self) -> Self {
        self.chain(libm::log1p(self.value), || 1.0 / (1.0 + self.value))
    }

    pub fn hypot(self, other: Self) -> Self {
        let value = libm::hypot(self.value, other.value);
        self.join(other, value, |left, right| {
            left * (self.value / value) + right * (other.value / value)
        })
    }

    pub fn exp_m1(self) -> Self {
        self.chain(libm::expm1(self.value), || libm::exp(self.value))
    }

    /// `log(1 + x) - x`, by the series of atanh where that cancels.
    pub fn ln_1p_less_line(self) -> Self {
        let x = self.value;
        let v = self.value / (2.0 + self.value);
        let series = || {
            (1..=8)
                .rev()
                .fold(0.0, |sum, k| (sum + 2.0 / f64::from(2 * k + 1)) * v * v)
        };
        self.chain(
            if v.abs() < 0.1 {
                v * (series() - x)
            } else {
                libm::log1p(x) - x
            },
            || -x / (1.0 + x),
        )
    }

    pub fn digamma(self) -> Self {
        self.chain(Unary::Digamma.eval(self.value), || trigamma(self.value))
    }

    pub fn lgamma(self) -> Self {
        self.chain(Unary::Lgamma.eval(self.value), || {
            Unary::Digamma.eval(self.value)
        })
    }

    /// Whether adding it to `sum` changes nothing. NaN counts, so that it ends
    /// a series.
    pub fn is_negligible_in(self, sum: Self) -> bool {
        let matters = |part: f64, whole: f64| part.abs() > 1e-16 * (whole.abs() + sum.value.abs());
        !(matters(self.value, 0.0)
            || (0..N).any(|index| matters(self.slopes[index], sum.slopes[index])))
    }
}

impl<const N: usize> From<f64> for Dual<N> {
    fn from(value: f64) -> Self {
        Dual {
            value,
            slopes: [0.0; N],
        }
    }
}

impl<const N: usize> From<Dual<N>> for f64 {
    fn from(dual: Dual<N>) -> f64 {
        dual.value
    }
}

impl<const N: usize> Neg for Dual<N> {
    type Output = Self;
    fn neg(self) -> Self {
        self * -1.0
    }
}

impl<const N: usize, T: Into<Self>> Add<T> for Dual<N> {
    type Output = Self;
    fn add(self, other: T) -> Self {
        let other = other.into();
        self.join(other, self.value + other.value, f64::add)
    }
}

impl<const N: usize, T: Into<Self>> Sub<T> for Dual<N> {
    type Output = Self;
    fn sub(self, other: T) -> Self {
        let other = other.into();
        self.join(other, self.value - other.value, f64::sub)
    }
}

impl<const N: usize> Mul for Dual<N> {
    type Output = Self;
    #[expect(clippy::suspicious_arithmetic_impl, reason = "the product rule")]
    fn mul(self, other: Self) -> Self {
        self.join(other, self.value * other.value, |left, right| {
            left * other.value + self.value * right
        })
    }
}

impl<const N: usize> Mul<f64> for Dual<N> {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Dual {
            value: self.value * factor,
            slopes: self.slopes.map(|slope| slope * factor),
        }
    }
}

impl<const N: usize> Div for Dual<N> {
    type Output = Self;
    #[expect(clippy::suspicious_arithmetic_impl, reason = "the quotient rule")]
    fn div(self, other: Self) -> Self {
        let value = self.value / other.value;
        self.join(other, value, |top, bottom| {
            (top - value * bottom) / other.value
        })
    }
}
