//! The functions that need a series or an iteration, which compiled code calls
//! on each lane.
//!
//! Each is total: vector code passes it anything, on the untaken side of a
//! branch or before a check has fired, and it answers NaN promptly.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, FRAC_2_SQRT_PI, TAU};

use ergode_jit::ir::Unary::{Digamma, Exp, Negate, Sqrt};

use super::Op::{self, Add, Divide, Less, Multiply, Select, Subtract};
use super::derivative::{Algebra, rule};
use super::dual::Dual;
use super::special::{bessel, gamma, incomplete, lambert, normal, quadrature};

/// Below this, the log of a tail and that of its density cancel, and a
/// derivative needs the hazard itself. Elsewhere the hazard is given NaN, so
/// that it costs nothing.
const FAR: f64 = -1e4;

pub type LaneFunction = extern "C" fn(f64, f64, f64) -> f64;

/// An entry is `Variant "intrinsic" = function(operand: partial, ...) ->
/// result;`.
///
/// A partial is a [`rule`] in the operands and the result, or `_` if the
/// function takes that operand as a [`Dual`] and so finds the partial itself.
macro_rules! primitives {
    ($($variant:ident $name:literal = $($path:ident)::+($($operand:ident: $partial:tt),+) -> $result:tt;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Primitive {
            $($variant),*
        }

        impl Primitive {
            #[cfg(test)]
            pub const ALL: &[Primitive] = &[$(Self::$variant),*];

            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub fn arity(self) -> usize {
                match self {
                    $(Self::$variant => [$(stringify!($operand)),+].len()),*
                }
            }

            /// The function that gives the value, or else the [`Op::Slope`] by
            /// one operand.
            pub fn function(self, by: Option<u8>) -> LaneFunction {
                match self {$(
                    Self::$variant => {
                        extern "C" fn call<const N: usize, const BY: usize>(a: f64, b: f64, c: f64) -> f64 {
                            let mut operands = [a, b, c].map(Dual::<N>::from);
                            operands[BY].slopes.fill(1.0);
                            let [$($operand,)+ ..] = operands;
                            let result = Dual::<N>::from($($path)::+($($operand.into()),+));
                            result.slopes.first().copied().unwrap_or(result.value)
                        }
                        let slopes: [LaneFunction; 3] = [call::<1, 0>, call::<1, 1>, call::<1, 2>];
                        by.map_or(call::<0, 0>, |operand| slopes[usize::from(operand)])
                    }
                )*}
            }

            pub(super) fn partial<A: Algebra>(
                self,
                algebra: &mut A,
                operands: [A::Value; 3],
                result: A::Value,
                by: usize,
            ) -> A::Value {
                use Primitive::*;
                let slope = Op::Slope(self, by as u8);
                let mut positions = 0..;
                match self {$(
                    Self::$variant => {
                        #[allow(unused_variables)]
                        let [$($operand,)+ ..] = operands;
                        let $result = result;
                        $(if positions.next() == Some(by) {
                            return partial!(algebra, algebra.apply(slope, operands), $partial);
                        })+
                    }
                )*}
                unreachable!("{self:?} has no operand {by}")
            }
        }
    };
}

macro_rules! partial {
    ($algebra:ident, $slope:expr, _) => {
        $slope
    };
    ($algebra:ident, $slope:expr, $rule:tt) => {
        rule!($algebra, $rule)
    };
}

primitives! {
    Sin "sin" = libm::sin(x: (Cos x)) -> _;
    Cos "cos" = libm::cos(x: (Negate (Sin x))) -> _;
    Tan "tan" = libm::tan(x: (Add {1.0} (Multiply y y))) -> y;
    Asin "asin" = libm::asin(x: (Divide {1.0} (Sqrt (Multiply (Subtract {1.0} x) (Add {1.0} x))))) -> _;
    Acos "acos" = libm::acos(x: (Divide {-1.0} (Sqrt (Multiply (Subtract {1.0} x) (Add {1.0} x))))) -> _;
    Atan "atan" = libm::atan(x: (Divide {1.0} (Add {1.0} (Multiply x x)))) -> _;
    Atan2 "atan2" = libm::atan2(
        y: (Divide x (Add (Multiply x x) (Multiply y y))),
        x: (Negate (Divide y (Add (Multiply x x) (Multiply y y))))
    ) -> _;
    Cbrt "cbrt" = libm::cbrt(x: (Divide {1.0 / 3.0} (Multiply y y))) -> y;
    Fmod "fmod" = libm::fmod(x: {1.0}, y: (Divide (Subtract rest x) y)) -> rest;
    LambertW "lambert_w" = lambert::w(x: (Divide (Exp (Negate w)) (Add {1.0} w)), branch: {0.0}) -> w;

    Erf "erf" = libm::erf(x: (Multiply {FRAC_2_SQRT_PI} (Exp (Negate (Multiply x x))))) -> _;
    Erfc "erfc" = libm::erfc(x: (Multiply {-FRAC_2_SQRT_PI} (Exp (Negate (Multiply x x))))) -> _;
    Mills "mills" = normal::mills(z: (Subtract (Multiply z ratio) {1.0})) -> ratio;
    InvPhi "inv_phi" = normal::quantile(p: (Multiply {TAU.sqrt()} (Exp (Multiply {0.5} (Multiply z z))))) -> z;
    InvLogPhi "inv_log_phi" = normal::quantile_of_log(log_p: (Mills (Negate z))) -> z;
    OwensT "owens_t" = normal::owens_t(
        h: (Multiply (Multiply {-0.5 / TAU.sqrt()} (Exp (Multiply {-0.5} (Multiply h h))))
                     (Erf (Multiply {FRAC_1_SQRT_2} (Multiply a h)))),
        a: (Divide (Exp (Multiply (Multiply {-0.5} (Multiply h h)) (Add {1.0} (Multiply a a))))
                   (Multiply {TAU} (Add {1.0} (Multiply a a))))
    ) -> _;
    LogScaledWedge "log_scaled_wedge" = normal::log_scaled_wedge(
        h: (Subtract (Multiply h (Add {1.0} (Multiply a a)))
                     (Multiply (Exp (Negate y)) (Multiply {FRAC_1_PI} (Mills (Multiply a h))))),
        a: (Subtract (Multiply a (Multiply h h))
                     (Multiply (Exp (Negate y)) (Divide {FRAC_1_PI} (Add {1.0} (Multiply a a)))))
    ) -> y;

    Tgamma "tgamma" = libm::tgamma(x: (Multiply y (Digamma x))) -> y;
    Trigamma "trigamma" = gamma::trigamma(x: (Tetragamma x)) -> _;
    // Only a derivative, which no program can differentiate again.
    Tetragamma "tetragamma" = gamma::tetragamma(x: {f64::NAN}) -> _;
    LogIncGamma "log_inc_gamma" = incomplete::log_gamma_tail(
        a: _,
        x: (Divide (Exp (Select (Less y {FAR}) (LogGammaHazard a (Select (Less y {FAR}) x {f64::NAN}))
                                               (Subtract (LogGammaKernel a x) y)))
                   (Select is_upper (Negate x) x)),
        is_upper: {0.0}
    ) -> y;
    LogGammaKernel "log_gamma_kernel" = incomplete::log_gamma_kernel(a: _, x: _) -> _;
    LogGammaHazard "log_gamma_hazard" = incomplete::log_gamma_hazard(a: _, x: _) -> _;
    LogIncBeta "log_inc_beta" = incomplete::log_beta_cdf(
        a: _,
        b: _,
        log_odds: (Exp (Select (Less y {FAR}) (LogBetaHazard a b (Select (Less y {FAR}) log_odds {f64::NAN}))
                                              (Subtract (LogBetaKernel a b log_odds) y)))
    ) -> y;
    LogBetaHazard "log_beta_hazard" = incomplete::log_beta_hazard(
        a: _,
        b: _,
        log_odds: (Subtract (Subtract (Divide a (Add {1.0} (Exp log_odds))) (Divide b (Add {1.0} (Exp (Negate log_odds)))))
                            (Exp y))
    ) -> y;
    LogBetaKernel "log_beta_kernel" = incomplete::log_beta_kernel(
        a: _,
        b: _,
        log_odds: (Subtract (Divide a (Add {1.0} (Exp log_odds))) (Divide b (Add {1.0} (Exp (Negate log_odds)))))
    ) -> _;
    InvIncBeta "inv_inc_beta" = incomplete::beta_quantile_log_odds(a: _, b: _, p: _) -> _;

    BesselJ "bessel_j" = bessel::j(
        n: {0.0},
        x: (Multiply {0.5} (Subtract (BesselJ (Subtract n {1.0}) x) (BesselJ (Add n {1.0}) x)))
    ) -> _;
    BesselY "bessel_y" = bessel::y(
        n: {0.0},
        x: (Multiply {0.5} (Subtract (BesselY (Subtract n {1.0}) x) (BesselY (Add n {1.0}) x)))
    ) -> _;
    BesselK "bessel_k" = bessel::k(
        n: {0.0},
        x: (Multiply {-0.5} (Add (BesselK (Subtract n {1.0}) x) (BesselK (Add n {1.0}) x)))
    ) -> _;
    LogScaledBesselI "log_scaled_bessel_i" = bessel::log_scaled_i(order: _, x: _) -> _;
    LogVonMisesArc "log_von_mises_arc" = bessel::log_von_mises_arc(from: _, to: _, kappa: _) -> _;

    GaussNode "gauss_node" = quadrature::node(number: {0.0}) -> _;
    GaussWeight "gauss_weight" = quadrature::weight(number: {0.0}) -> _;
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ending at all is most of the test.
    #[test]
    fn junk_is_answered_and_nan_stays_nan() {
        let junk = [
            f64::NAN,
            f64::INFINITY,
            f64::NEG_INFINITY,
            0.0,
            -1.0,
            5e-324,
            0.5,
            1e18,
            f64::MAX,
            -1e300,
        ];
        for &primitive in Primitive::ALL {
            for index in 0..junk.len().pow(primitive.arity() as u32) {
                let [a, b, c] =
                    [0, 1, 2].map(|digit| junk[index / junk.len().pow(digit) % junk.len()]);
                let [value, _] = [None, Some(0)].map(|by| primitive.function(by)(a, b, c));
                assert!(
                    value.is_nan() || !a.is_nan(),
                    "{primitive:?}({a}, {b}, {c})"
                );
            }
        }
    }
}
