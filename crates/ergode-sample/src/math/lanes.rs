//! Eight doubles at a time, on the widest instructions allowed.
//!
//! Vectors are padded with zeros to whole blocks, so no loop has a remainder,
//! and a small model's loops run once. Code that takes a [`Simd`] is
//! `inline(always)`, because only code inlined into the dispatching function is
//! compiled for the wider instructions.

use std::f64::consts::{LN_2, LOG2_E};

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use pulp::{Arch, Simd};
use serde::{Deserialize, Serialize};

pub(crate) const LANES: usize = 8;

/// One cache line of doubles.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub [f64; LANES]);

impl Lanes {
    pub const ZERO: Lanes = Lanes([0.0; LANES]);

    #[inline(always)]
    fn registers<S: Simd>(&self) -> &[S::f64s] {
        cast_slice(std::slice::from_ref(self))
    }

    #[inline(always)]
    fn registers_mut<S: Simd>(&mut self) -> &mut [S::f64s] {
        cast_slice_mut(std::slice::from_mut(self))
    }
}

/// Pads `values` to whole blocks.
pub(crate) fn padded(values: &[f64]) -> Vec<Lanes> {
    let mut blocks = vec![Lanes::ZERO; values.len().div_ceil(LANES)];
    cast_slice_mut(&mut blocks)[..values.len()].copy_from_slice(values);
    blocks
}

macro_rules! lanewise {
    ($name:ident($first:ident $(, $other:ident)*) = $operation:ident) => {
        #[inline(always)]
        fn $name(self, mut $first: Lanes $(, $other: Lanes)*) -> Lanes {
            for (_i, register) in $first.registers_mut::<Self>().iter_mut().enumerate() {
                *register = self.$operation(*register $(, $other.registers::<Self>()[_i])*);
            }
            $first
        }
    };
}

/// Arithmetic on blocks.
pub(crate) trait Arithmetic: Simd {
    lanewise!(add(a, b) = add_f64s);
    lanewise!(sub(a, b) = sub_f64s);
    lanewise!(mul(a, b) = mul_f64s);
    lanewise!(div(a, b) = div_f64s);
    lanewise!(sqrt(a) = sqrt_f64s);
    lanewise!(mul_add(a, b, c) = mul_add_e_f64s);

    #[inline(always)]
    fn splat(self, value: f64) -> Lanes {
        let mut block = Lanes::ZERO;
        block.registers_mut::<Self>().fill(self.splat_f64s(value));
        block
    }

    #[inline(always)]
    fn sum(self, block: Lanes) -> f64 {
        let registers = block.registers::<Self>();
        let mut total = registers[0];
        for &register in &registers[1..] {
            total = self.add_f64s(total, register);
        }
        self.reduce_sum_f64s(total)
    }

    #[inline(always)]
    fn max(self, block: Lanes) -> f64 {
        let registers = block.registers::<Self>();
        let mut greatest = registers[0];
        for &register in &registers[1..] {
            greatest = self.max_f64s(greatest, register);
        }
        self.reduce_max_f64s(greatest)
    }

    /// Of values that are not positive, to 11 digits. It is never below 1e-130.
    #[inline(always)]
    fn exp(self, mut block: Lanes) -> Lanes {
        // Adding this rounds to a whole number, and leaves that, with the bias
        // of an exponent, in the lowest bits.
        const ROUNDER: f64 = (3_u64 << 51) as f64 + 1023.0;
        const DEGREE: u8 = 9;
        for register in block.registers_mut::<Self>() {
            *register = self.max_f64s(*register, self.splat_f64s(-300.0));
        }
        let mut powers = self.mul_add(block, self.splat(LOG2_E), self.splat(ROUNDER));
        let whole = self.sub(powers, self.splat(ROUNDER));
        let rest = self.mul_add(whole, self.splat(-LN_2), block);
        for power in &mut powers.0 {
            *power = f64::from_bits(power.to_bits() << 52);
        }
        let mut factor = 1.0 / (1..=DEGREE).map(f64::from).product::<f64>();
        let mut series = self.splat(factor);
        for degree in (1..=DEGREE).rev() {
            factor *= f64::from(degree);
            series = self.mul_add(series, rest, self.splat(factor));
        }
        self.mul(series, powers)
    }
}

impl<S: Simd> Arithmetic for S {}

/// The instructions in use. It is saved as its cap, and chosen afresh on the
/// machine that loads it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(from = "usize", into = "usize")]
pub(crate) struct Instructions {
    pub arch: Arch,
    max_lanes: usize,
}

impl From<usize> for Instructions {
    fn from(max_lanes: usize) -> Instructions {
        let arch = match Arch::new() {
            #[cfg(target_arch = "x86_64")]
            _ if max_lanes < 4 => Arch::Scalar,
            #[cfg(target_arch = "x86_64")]
            Arch::V4(wide) if max_lanes < 8 => Arch::V3(*wide),
            best => best,
        };
        Instructions { arch, max_lanes }
    }
}

impl From<Instructions> for usize {
    fn from(instructions: Instructions) -> usize {
        instructions.max_lanes
    }
}

#[test]
fn exponentials_have_eleven_digits() {
    for step in 0..400 {
        let block = Lanes(std::array::from_fn(|it| -0.0937 * (8 * step + it) as f64));
        for (x, found) in block.0.into_iter().zip(pulp::Scalar.exp(block).0) {
            assert!((found / x.exp() - 1.0).abs() < 2e-11, "{x}");
        }
    }
    let least = pulp::Scalar.exp(Lanes([f64::NEG_INFINITY; LANES])).0[0];
    assert!(least > 0.0 && least < 1e-130);
}
