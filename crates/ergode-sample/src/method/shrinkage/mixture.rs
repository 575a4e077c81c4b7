//! The prior of one coefficient when its local scale is confined to a few
//! values, which is a mixture of normals about zero.

use pulp::Simd;
use rand::Rng;
use rand_distr::StandardNormal;

use crate::math::lanes::{Arithmetic, LANES, Lanes};
use crate::math::random::Random;

pub(super) const COMPONENTS: usize = LANES;

pub(super) struct Mixture {
    log_priors: Lanes,
    precisions: Lanes,
    /// Their roots, which are the components' densities at zero.
    heights: Lanes,
    /// After an observation with some precision: the variances, and what that
    /// leaves of each component's mass if it is of zero.
    variances: Lanes,
    masses: Lanes,
}

/// The components' probabilities, each times `total`. The sum that they were
/// divided by is `total` times the exponential of `exponent`.
pub(super) struct Weights {
    relative: Lanes,
    total: f64,
    exponent: f64,
}

impl Mixture {
    /// `curvature` is the precision of the observations that it will be given.
    /// `None` if a scale is too extreme to work with.
    #[inline(always)]
    pub fn new(
        simd: impl Simd,
        scales: Lanes,
        log_priors: Lanes,
        curvature: f64,
    ) -> Option<Mixture> {
        let one = simd.splat(1.0);
        let precisions = simd.div(one, simd.mul(scales, scales));
        let variances = simd.div(one, simd.add(precisions, simd.splat(curvature)));
        let is_usable = precisions.0.iter().all(|precision| precision.is_normal())
            && log_priors.0.iter().all(|&log| log < f64::INFINITY);
        let mixture = Mixture {
            log_priors,
            precisions,
            heights: simd.sqrt(precisions),
            variances,
            masses: simd.sqrt(simd.mul(precisions, variances)),
        };
        is_usable.then_some(mixture)
    }

    /// Given the coefficient. Their sum is its density.
    #[inline(always)]
    pub fn at(&self, simd: impl Simd, coefficient: f64) -> Weights {
        let square = simd.splat(-0.5 * coefficient * coefficient);
        let exponents = simd.mul_add(square, self.precisions, self.log_priors);
        Weights::new(simd, self.heights, exponents)
    }

    /// Given a normal likelihood whose log has this slope at zero.
    #[inline(always)]
    pub fn given(&self, simd: impl Simd, slope: f64) -> Weights {
        let square = simd.splat(0.5 * slope * slope);
        let exponents = simd.mul_add(square, self.variances, self.log_priors);
        Weights::new(simd, self.masses, exponents)
    }

    /// A coefficient from the posterior under that likelihood.
    #[inline(always)]
    pub fn draw(&self, slope: f64, weights: &Weights, random: &mut Random) -> f64 {
        let variance = self.variances.0[weights.pick(random)];
        variance * slope + variance.sqrt() * random.sample::<f64, _>(StandardNormal)
    }
}

impl Weights {
    #[inline(always)]
    fn new(simd: impl Simd, factors: Lanes, exponents: Lanes) -> Weights {
        let exponent = simd.max(exponents);
        let relative = simd.mul(factors, simd.exp(simd.sub(exponents, simd.splat(exponent))));
        Weights {
            relative,
            total: simd.sum(relative),
            exponent,
        }
    }

    /// The log of the ratio of its sum to another's.
    #[inline(always)]
    pub fn log_ratio(&self, other: &Weights) -> f64 {
        self.exponent - other.exponent + (self.total / other.total).ln()
    }

    #[inline(always)]
    pub fn pick(&self, random: &mut Random) -> usize {
        let mut left = self.total * random.random::<f64>();
        let mut passed = 0;
        for weight in &self.relative.0[..COMPONENTS - 1] {
            left -= weight;
            passed += usize::from(left >= 0.0);
        }
        passed
    }
}
