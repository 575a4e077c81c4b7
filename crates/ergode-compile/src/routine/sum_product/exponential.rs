//! The exponentials of many numbers at once.

use std::f64::consts::LOG2_E;

use pulp::{Arch, Simd, WithSimd};

/// Anything whose exponential is subnormal gives zero.
const LEAST: f64 = -708.0;

/// The log of 2 in two parts, of which the first has exact multiples.
const LOG_2: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];

/// Adding it rounds to a whole number, which ends up in the lowest bits.
const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;

/// Taylor's coefficients, which reach the last digit up to half the log of 2.
const COEFFICIENTS: [f64; 14] = {
    let mut coefficients = [1.0; 14];
    let mut power = 1;
    while power < coefficients.len() {
        coefficients[power] = coefficients[power - 1] / power as f64;
        power += 1;
    }
    coefficients
};

/// Replaces each number, which must not be positive, by its exponential. NaN
/// gives zero.
pub fn exponentiate(values: &mut [f64]) {
    Arch::new().dispatch(Exponentials(values));
}

struct Exponentials<'a>(&'a mut [f64]);

impl WithSimd for Exponentials<'_> {
    type Output = ();

    /// The loop has no branch and no call, so it compiles to vector code.
    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for value in self.0 {
            let x = *value;
            let rounded = x * LOG2_E + ROUNDER;
            let doublings = rounded - ROUNDER;
            let rest = x - doublings * LOG_2[0] - doublings * LOG_2[1];
            let mut series = 0.0;
            for coefficient in COEFFICIENTS.into_iter().rev() {
                // Wherever there are lanes, there is a fused instruction.
                series = match S::F64_LANES {
                    1 => series * rest + coefficient,
                    _ => f64::mul_add(series, rest, coefficient),
                };
            }
            let scale = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
            *value = if x >= LEAST { series * scale } else { 0.0 };
        }
    }
}

#[test]
fn they_are_right_to_the_last_digits() {
    let mut points: Vec<f64> = (0..7000).map(|step| -0.1011 * f64::from(step)).collect();
    points.extend([-800.0, f64::NEG_INFINITY]);
    let mut found = points.clone();
    exponentiate(&mut found);
    for (x, found) in points.into_iter().zip(found) {
        assert!((found - x.exp()).abs() <= 1e-15 * x.exp(), "at {x}");
    }
}
