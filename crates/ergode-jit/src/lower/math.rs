//! Elementary and gamma functions in terms of primitives, without branches.
//!
//! The elementary functions are good to about 2 ulp and the gamma functions to
//! 1e-14 over their whole domains, with or without fused multiply-add. A zero
//! result may have either sign.

use std::f64::consts::{LN_2, LOG2_E};

use super::builder::{Builder, Operand};
use crate::Isa;
use crate::coefficients as fit;
use crate::ir::{Compare, Unary};
use crate::kernel::{Action, Avx512, Id, Integer};

/// From here up, doubles are integers.
const TWO_52: f64 = (1u64 << 52) as f64;
/// Adding this to a small number rounds it, and leaves the integer in the low
/// bits of the sum.
const ROUND: f64 = 1.5 * TWO_52;
const EXPONENT_BIAS: f64 = 1023.0;
const FRACTION_BITS: u8 = 52;

/// A number as `mantissa * 2^exponent`, where the mantissa is from 0.75 to 2.
/// The exponent is infinite for zero and infinity, and for anything else that
/// has no log, one of the two is NaN.
#[derive(Clone, Copy)]
pub struct Parts {
    pub mantissa: Id,
    pub exponent: Id,
}

impl Builder {
    pub fn unary(&mut self, op: Unary, x: Id) -> Id {
        match op {
            Unary::Negate => self.negate(x),
            Unary::Abs => self.abs(x),
            Unary::Sqrt => self.pure(Action::Sqrt, &[x]),
            Unary::Floor => self.floor(x),
            Unary::Exp => self.exp(x),
            Unary::Expm1 => self.expm1(x),
            Unary::Log => self.log(x),
            Unary::Log1p => self.log1p(x),
            Unary::Tanh => self.tanh(x),
            Unary::Lgamma => self.lgamma(x),
            Unary::Digamma => self.digamma(x),
        }
    }

    /// Estrin's scheme, whose depth is the log of the degree. Equal powers are
    /// shared.
    fn polynomial(&mut self, x: Id, coefficients: &[f64]) -> Id {
        if let [constant] = *coefficients {
            return constant.id(self);
        }
        let squarings = (coefficients.len() - 1).ilog2();
        let (low, high) = coefficients.split_at(1 << squarings);
        let low = self.polynomial(x, low);
        let high = self.polynomial(x, high);
        let power = (0..squarings).fold(x, |power, _| self.multiply(power, power));
        self.multiply_add(high, power, low)
    }

    fn floor(&mut self, x: Id) -> Id {
        if self.isa != Isa::Portable {
            return self.pure(Action::Floor, &[x]);
        }
        // SSE2 has no instruction for it.
        let magnitude = self.abs(x);
        let shifted = self.add(magnitude, TWO_52);
        let rounded = self.subtract(shifted, TWO_52);
        let nearest = self.with_sign(rounded, x);
        let above = self.compare(Compare::Less, x, nearest);
        let excess = self.select(above, 1.0, 0.0);
        let floor = self.subtract(nearest, excess);
        let has_fraction = self.compare(Compare::Less, magnitude, TWO_52);
        self.select(has_fraction, floor, x)
    }

    /// Writes `x` as `n ln 2 + r`, where `n` is the nearest multiple of `step`.
    /// Returns `n`, `r`, and a number whose low bits count the steps.
    fn reduce(&mut self, x: Id, step: f64) -> [Id; 3] {
        let steps = self.multiply_add(x, LOG2_E, ROUND * step);
        let n = self.subtract(steps, ROUND * step);
        let rough = self.multiply_add(n, -fit::LN_2_HIGH, x);
        [n, self.multiply_add(n, -fit::LN_2_LOW, rough), steps]
    }

    /// `first + r^2 p(r)`.
    fn series(&mut self, first: Id, r: Id, coefficients: &[f64]) -> Id {
        let rest = self.polynomial(r, coefficients);
        let square = self.multiply(r, r);
        self.multiply_add(square, rest, first)
    }

    /// `x * 2^n`, for an integer `n` up to twice the range of exponents.
    fn scale(&mut self, x: Id, n: Id) -> Id {
        if self.isa == Isa::Avx512 {
            return self.pure(Action::Avx512(Avx512::Scale), &[x, n]);
        }
        // In two halves, so that the result can overflow or be subnormal while
        // no factor is.
        let whole = self.add(n, ROUND + 2.0 * EXPONENT_BIAS);
        let half = self.pure(Action::ShiftRight(1), &[whole]);
        let rest = self.integer(Integer::Subtract, whole, half);
        [half, rest].into_iter().fold(x, |x, exponent| {
            let factor = self.pure(Action::ShiftLeft(FRACTION_BITS), &[exponent]);
            self.multiply(x, factor)
        })
    }

    fn exp(&mut self, x: Id) -> Id {
        let is_negative = self.is_negative(x);
        let x = if is_negative {
            x
        } else {
            self.at_most(x, 710.0)
        };
        let x = self.at_least(x, -746.0);
        let result = if self.isa == Isa::Avx512 {
            // A table that fits one register saves four terms.
            let [n, r, eighths] = self.reduce(x, 0.125);
            let power = self.pure(
                Action::Avx512(Avx512::Lookup(&fit::EIGHTH_POWERS)),
                &[eighths],
            );
            let excess = self.series(r, r, &fit::EXP_EIGHTH);
            let mantissa = self.multiply_add(power, excess, power);
            self.scale(mantissa, n)
        } else {
            let [n, r, _] = self.reduce(x, 1.0);
            let first = self.add(r, 1.0);
            let mantissa = self.series(first, r, &fit::EXP);
            if is_negative {
                self.scale_down(mantissa, n)
            } else {
                self.scale(mantissa, n)
            }
        };
        self.fractions.extend(is_negative.then_some(result));
        result
    }

    /// [`Builder::scale`] for `n` from -1076 to 0, in which one of the halves
    /// can be fixed.
    fn scale_down(&mut self, x: Id, n: Id) -> Id {
        let exponent = self.add(n, ROUND + EXPONENT_BIAS + 64.0);
        let factor = self.pure(Action::ShiftLeft(FRACTION_BITS), &[exponent]);
        let lowered = self.multiply(x, 2f64.powi(-64));
        self.multiply(lowered, factor)
    }

    fn expm1(&mut self, x: Id) -> Id {
        let x = self.at_most(x, 710.0);
        let x = self.at_least(x, -40.0);
        self.bounded_expm1(x)
    }

    /// `2^n (expm1(r) + 1 - 2^-n)`, which overflows only if the result does.
    fn bounded_expm1(&mut self, x: Id) -> Id {
        let [n, r, _] = self.reduce(x, 1.0);
        let capped = self.at_most(n, 100.0);
        let exponent = self.subtract(ROUND + EXPONENT_BIAS, capped);
        let inverse = self.pure(Action::ShiftLeft(FRACTION_BITS), &[exponent]);
        let offset = self.subtract(1.0, inverse);
        let first = self.add(offset, r);
        let mantissa = self.series(first, r, &fit::EXP);
        self.scale(mantissa, n)
    }

    fn tanh(&mut self, x: Id) -> Id {
        let magnitude = self.abs(x);
        let magnitude = self.at_most(magnitude, 20.0);
        let twice = self.add(magnitude, magnitude);
        let numerator = self.bounded_expm1(twice);
        let denominator = self.add(numerator, 2.0);
        let ratio = self.divide(numerator, denominator);
        self.with_sign(ratio, x)
    }

    /// The parts of a positive normal number, with the mantissa below 1.5 if
    /// `centred`.
    pub fn split_normal(&mut self, x: Id, centred: bool) -> Parts {
        if self.isa == Isa::Avx512 {
            let mantissa = self.pure(Action::Avx512(Avx512::Mantissa { centred }), &[x]);
            let mut exponent = self.pure(Action::Avx512(Avx512::Exponent), &[x]);
            if centred {
                let halved = self.pure(Action::Avx512(Avx512::Exponent), &[mantissa]);
                exponent = self.subtract(exponent, halved);
            }
            return Parts { mantissa, exponent };
        }
        // The sum carries into the exponent when the mantissa is at least twice
        // `least`.
        let least = if centred { 0.75f64 } else { 1.0 }.to_bits();
        let carried = if centred {
            self.integer(Integer::Add, x, 1f64.to_bits() - least)
        } else {
            x
        };
        let fraction = self.integer(Integer::And, carried, (1u64 << FRACTION_BITS) - 1);
        let biased = self.pure(Action::ShiftRight(FRACTION_BITS), &[carried]);
        let shifted = self.integer(Integer::Or, biased, TWO_52);
        Parts {
            mantissa: self.integer(Integer::Add, fraction, least),
            exponent: self.subtract(shifted, TWO_52 + EXPONENT_BIAS),
        }
    }

    /// The parts of any number but a subnormal one.
    fn split_special(&mut self, x: Id, centred: bool) -> Parts {
        let Parts {
            mantissa,
            mut exponent,
        } = self.split_normal(x, centred);
        if self.isa != Isa::Avx512 {
            let zero = self.compare(Compare::Equal, x, 0.0);
            let positive = self.compare(Compare::Less, 0.0, x);
            let finite = self.compare(Compare::Less, x, f64::INFINITY);
            let low = self.select(zero, f64::NEG_INFINITY, f64::NAN);
            exponent = self.select(finite, exponent, x);
            exponent = self.select(positive, exponent, low);
        }
        Parts { mantissa, exponent }
    }

    /// The parts of any number.
    pub fn split(&mut self, x: Id, centred: bool) -> Parts {
        if !centred && self.is_mantissa(x) {
            return Parts {
                mantissa: x,
                exponent: self.subtract(x, x),
            };
        }
        if self.isa == Isa::Avx512 {
            return self.split_special(x, centred);
        }
        let subnormal = self.compare(Compare::Less, x, f64::MIN_POSITIVE);
        let raised = self.multiply(x, TWO_52);
        let normal = self.select(subnormal, raised, x);
        let shift = self.select(subnormal, f64::from(FRACTION_BITS), 0.0);
        let Parts { mantissa, exponent } = self.split_special(normal, centred);
        Parts {
            mantissa,
            exponent: self.subtract(exponent, shift),
        }
    }

    /// The log of centred parts, plus a small correction. With `f = m - 1` and
    /// `s = f / (m + 1)`, `log m = 2 atanh s = f - s f + s^3 p(s^2)`, in which
    /// the rounding of `s` matters little.
    pub fn log_of_parts(&mut self, parts: Parts, correction: Option<Id>) -> Id {
        let f = self.subtract(parts.mantissa, 1.0);
        let denominator = self.add(parts.mantissa, 1.0);
        let s = self.divide(f, denominator);
        let square = self.multiply(s, s);
        let cube = self.multiply(square, s);
        let minus_f = self.subtract(1.0, parts.mantissa);
        let second = match correction {
            Some(correction) => self.multiply_add(s, minus_f, correction),
            None => self.multiply(s, minus_f),
        };
        let rest = self.polynomial(square, &fit::LOG);
        let tail = self.multiply_add(cube, rest, second);
        let head = self.multiply_add(parts.exponent, LN_2, f);
        self.add(head, tail)
    }

    fn log(&mut self, x: Id) -> Id {
        let parts = self.split(x, true);
        self.log_of_parts(parts, None)
    }

    /// `log u + (x - (u - 1)) / u`, where `u` is `1 + x` rounded.
    fn log1p(&mut self, x: Id) -> Id {
        let u = self.add(x, 1.0);
        let is_fraction = self.fractions.contains(&x);
        let parts = if is_fraction {
            self.split_normal(u, true)
        } else {
            self.split_special(u, true)
        };
        let kept = self.subtract(u, 1.0);
        let lost = self.subtract(x, kept);
        // Negating the exponent and fraction together is exact at 1 and within
        // an eighth elsewhere, which is enough for a correction and saves a
        // division.
        let inverse = self.integer(Integer::Subtract, 2 * 1f64.to_bits(), u);
        let correction = self.multiply(lost, inverse);
        if is_fraction {
            // The correction passes a NaN on.
            return self.log_of_parts(parts, Some(correction));
        }
        let matters = self.compare(Compare::Less, x, TWO_52);
        let correction = self.select(matters, correction, 0.0);
        self.log_of_parts(parts, Some(correction))
    }

    /// A rational function below [`fit::GAMMA_SPLIT`] and Stirling's series
    /// above it.
    fn lgamma(&mut self, x: Id) -> Id {
        // Below 1, lgamma(x) = lgamma(x + 1) - log x. Either way the argument
        // is 1 + y.
        let below_one = self.compare(Compare::Less, x, 1.0);
        let [x_1, x_2] = [1.0, 2.0].map(|root| self.subtract(x, root));
        let y = self.select(below_one, x, x_1);
        let y_1 = self.select(below_one, x_1, x_2);
        let roots = self.multiply(y, y_1);
        let (small, quotient) = self.gamma_quotient(x, y, &fit::LGAMMA, roots, None);
        let log = self.log(x);
        let shift = self.select(below_one, log, 0.0);
        let near = self.subtract(quotient, shift);

        let square = self.multiply(quotient, quotient);
        let series = self.polynomial(square, &fit::LGAMMA_TAIL);
        let tail = self.multiply_add(series, quotient, fit::STIRLING);
        let factor = self.subtract(x, 0.5);
        let log_1 = self.subtract(log, 1.0);
        let far = self.multiply_add(factor, log_1, tail);
        let result = self.select(small, near, far);
        self.reflect(x, result, slow_lgamma)
    }

    fn digamma(&mut self, x: Id) -> Id {
        let rough = self.subtract(x, fit::DIGAMMA_ROOT[0]);
        let root = self.subtract(rough, fit::DIGAMMA_ROOT[1]);
        let zero = self.compare(Compare::Equal, x, 0.0);
        let pole = self.select(zero, f64::NAN, x);
        let (small, quotient) = self.gamma_quotient(x, x, &fit::DIGAMMA, root, Some(pole));

        let square = self.multiply(quotient, quotient);
        let series = self.polynomial(square, &fit::DIGAMMA_TAIL);
        let log = self.log(x);
        let head = self.multiply_add(quotient, -0.5, log);
        let tail = self.multiply(series, square);
        let far = self.subtract(head, tail);
        let result = self.select(small, quotient, far);
        self.reflect(x, result, slow_digamma)
    }

    /// Whether `x` is small, and one division that serves both cases:
    /// `roots p(y) / (pole q(y))` if it is, and `1 / x` if not.
    fn gamma_quotient(
        &mut self,
        x: Id,
        y: Id,
        ratio: &fit::Rational,
        roots: Id,
        pole: Option<Id>,
    ) -> (Id, Id) {
        let small = self.compare(Compare::Less, x, fit::GAMMA_SPLIT);
        let p = self.polynomial(y, &ratio.numerator);
        let p = self.multiply(p, roots);
        let q = self.polynomial(y, &ratio.denominator);
        let q = pole.map_or(q, |pole| self.multiply(q, pole));
        let numerator = self.select(small, p, 1.0);
        let denominator = self.select(small, q, x);
        (small, self.divide(numerator, denominator))
    }

    /// Replaces `result` where `x` is negative, which is rare enough for a
    /// call.
    fn reflect(&mut self, x: Id, result: Id, slow: extern "C" fn(f64, f64, f64) -> f64) -> Id {
        let negative = self.compare(Compare::Less, x, 0.0);
        let reflected = self.masked(Action::Call(slow as usize), &[x; 3], negative);
        self.select(negative, reflected, result)
    }
}

extern "C" fn slow_lgamma(x: f64, _: f64, _: f64) -> f64 {
    Unary::Lgamma.eval(x)
}

extern "C" fn slow_digamma(x: f64, _: f64, _: f64) -> f64 {
    Unary::Digamma.eval(x)
}
