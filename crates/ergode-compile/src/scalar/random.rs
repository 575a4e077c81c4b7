//! Counter-based random draws.
//!
//! A draw is a pure function of a *stream number*: the seed of one row of
//! output plus an offset that identifies one visit to one call in the program.
//! The interpreter and compiled code therefore give the same draws, in whatever
//! order they work.

use std::f64::consts::PI;

use ergode_jit::procedure::{leading_bits, mix};
use rand::RngCore;
use rand_distr::{Binomial, Distribution, Gamma, Open01, Poisson, StandardNormal};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Draw {
    Uniform,
    Normal,
    Gamma,
    Poisson,
    Binomial,
    /// An angle about zero.
    VonMises,
}

impl Draw {
    pub fn parameters(self) -> usize {
        match self {
            Draw::Uniform | Draw::Normal => 0,
            Draw::Gamma | Draw::Poisson | Draw::VonMises => 1,
            Draw::Binomial => 2,
        }
    }

    /// NaN for parameters out of range, which vector code may pass before its
    /// checks have fired.
    #[inline]
    pub fn sample(self, stream: f64, a: f64, b: f64) -> f64 {
        let rng = &mut Stream(mix(0, stream.to_bits()));
        match self {
            Draw::Uniform => Open01.sample(rng),
            Draw::Normal => StandardNormal.sample(rng),
            _ if !a.is_finite() => f64::NAN,
            Draw::Gamma => Gamma::new(a, 1.0).map_or(f64::NAN, |gamma| gamma.sample(rng)),
            Draw::Poisson if a == 0.0 => 0.0,
            Draw::Poisson => Poisson::new(a).map_or(f64::NAN, |poisson| poisson.sample(rng)),
            Draw::VonMises => von_mises(rng, a),
            Draw::Binomial => Binomial::new(u64::from(a as u32), b)
                .map_or(f64::NAN, |binomial| binomial.sample(rng) as f64),
        }
    }
}

/// SplitMix64 (Steele, Lea and Flood 2014). Most draws take one word, so a
/// generator must cost nothing to start.
struct Stream(u64);

impl RngCore for Stream {
    #[inline]
    fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let word = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        word ^ (word >> 31)
    }

    fn next_u32(&mut self) -> u32 {
        (self.next_u64() >> 32) as u32
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        rand::rand_core::impls::fill_bytes_via_next(self, bytes);
    }
}

/// Best and Fisher's rejection from a wrapped Cauchy of concentration rho, in
/// half angles so that it holds for any `kappa`.
fn von_mises(rng: &mut Stream, kappa: f64) -> f64 {
    if !(0.0..1e300).contains(&kappa) {
        return f64::NAN;
    }
    let root = libm::hypot(1.0, 2.0 * kappa);
    let spread = (2.0 + 2.0 * root).sqrt();
    let total = 1.0 + root + spread;
    let one_less_rho = (1.0 + 1.0 / (root + 2.0 * kappa) + spread) / total;
    loop {
        let [turn, uniform]: [f64; 2] = [(); 2].map(|()| Open01.sample(rng));
        let tangent = one_less_rho / (2.0 - one_less_rho) * libm::tan(PI * (turn - 0.5));
        let square = tangent * tangent;
        let ratio =
            0.25 * one_less_rho * one_less_rho * total + 2.0 * kappa * square / (1.0 + square);
        if uniform <= ratio * libm::exp(1.0 - ratio) {
            return 2.0 * libm::atan(tangent);
        }
    }
}

/// 52 bits of a hash as a whole number, so that the sum of two is exact.
pub fn stream_offset(hash: u64) -> f64 {
    leading_bits(mix(hash, 0))
}
