//! Exact draws from the conditionals whose statistics are those of a known
//! family.

use rand::Rng;
use rand_distr::{Exp1, Gamma, StandardNormal};

use super::Sufficient::{Log, Log1m, Power};
use super::{Block, Domain, Remainder, Sufficient};
use crate::math::random::Random;

/// Draws are kept this far from zero and from overflow, where their logarithms
/// would be lost.
const TINY: f64 = 1e-300;

/// How often a draw is tried before its bounds are taken to cut off too much.
const TRIES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Conjugate {
    Normal,
    /// This power of the variable has a gamma distribution: -1 for a variance,
    /// and -2 for a scale.
    Gamma(f64),
    Beta,
    Dirichlet,
}

impl Conjugate {
    pub fn of(block: &Block) -> Option<Conjugate> {
        let within = |most: f64| {
            block
                .members
                .iter()
                .all(|member| member.bounds[0] >= 0.0 && member.bounds[1] <= most)
        };
        match (block.domain, &block.statistics[..]) {
            _ if block.remainder == Remainder::Anything => None,
            (Domain::Simplex(_), [Log]) => Some(Conjugate::Dirichlet),
            (Domain::Real, [Power(2.0)] | [Power(1.0), Power(2.0)]) => Some(Conjugate::Normal),
            (Domain::Real, [] | [Log] | [Log1m] | [Log, Log1m]) if within(1.0) => {
                Some(Conjugate::Beta)
            }
            (Domain::Real, &[Power(power)] | &[Power(power), Log]) if within(f64::INFINITY) => {
                Some(Conjugate::Gamma(power))
            }
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Conjugate::Normal => "exact normal",
            Conjugate::Gamma(power) if power < 0.0 => "exact inverse gamma",
            Conjugate::Gamma(_) => "exact gamma",
            Conjugate::Beta => "exact beta",
            Conjugate::Dirichlet => "exact Dirichlet",
        }
    }

    /// Overwrites `values` with a draw, unless the family is improper here or
    /// its draws miss the bounds.
    pub fn draw(
        self,
        (statistics, coefficients): (&[Sufficient], &[f64]),
        [low, high]: [f64; 2],
        values: &mut [f64],
        random: &mut Random,
    ) -> bool {
        if self == Conjugate::Dirichlet {
            return dirichlet(coefficients, values, random);
        }
        let coefficient = |wanted| coefficient(statistics, coefficients, wanted);
        let attempt = |_| match self {
            Conjugate::Normal => {
                let (mean, variance) = normal(statistics, coefficients);
                let noise: f64 = random.sample(StandardNormal);
                Some(mean + variance.sqrt() * noise).filter(|x| x.is_finite())
            }
            Conjugate::Gamma(power) => {
                let shape = (coefficient(Log) + 1.0) / power;
                let rate = -coefficient(Power(power));
                let (factor, exponent) = is_positive(rate).then(|| gamma(shape, random))??;
                Some(
                    (factor * exponent.exp() / rate)
                        .max(TINY)
                        .powf(power.recip()),
                )
            }
            Conjugate::Beta | Conjugate::Dirichlet => {
                let mut pair = [0.0; 2];
                dirichlet(&[Log, Log1m].map(coefficient), &mut pair, random).then_some(pair[0])
            }
        };
        let draw = (0..TRIES)
            .map_while(attempt)
            .find(|x| (low..=high).contains(x));
        // Rounding must not put it on a bound.
        draw.map(|x| {
            values[0] = x
                .max(low.next_up().max(low + TINY))
                .min(high.next_down().min(TINY.recip()))
        })
        .is_some()
    }
}

fn coefficient(statistics: &[Sufficient], coefficients: &[f64], wanted: Sufficient) -> f64 {
    let place = statistics.iter().position(|&own| own == wanted);
    place.map_or(0.0, |at| coefficients[at])
}

/// The mean and the variance of a normal conditional.
pub(super) fn normal(statistics: &[Sufficient], coefficients: &[f64]) -> (f64, f64) {
    let variance = -0.5 / coefficient(statistics, coefficients, Power(2.0));
    (
        variance * coefficient(statistics, coefficients, Power(1.0)),
        variance,
    )
}

fn is_positive(x: f64) -> bool {
    x > 0.0 && x.is_finite()
}

/// A gamma draw as `factor * exp(exponent)`, since with a small shape it
/// underflows (Marsaglia and Tsang 2000).
#[inline]
fn gamma(shape: f64, random: &mut Random) -> Option<(f64, f64)> {
    let is_small = shape < 1.0;
    let factor = Gamma::new(shape + f64::from(is_small), 1.0)
        .ok()
        .filter(|_| is_positive(shape))?;
    Some((
        random.sample(factor),
        if is_small {
            -random.sample::<f64, _>(Exp1) / shape
        } else {
            0.0
        },
    ))
}

/// The density is the product of the values, each to its power.
fn dirichlet(powers: &[f64], values: &mut [f64], random: &mut Random) -> bool {
    if !powers.iter().all(|power| is_positive(power + 1.0)) {
        return false;
    }
    // The values so far are relative to the exponential of this, which is known
    // at once if any shape is not small.
    let mut shift = if powers.iter().any(|&power| power >= 0.0) {
        0.0
    } else {
        f64::NEG_INFINITY
    };
    for (done, power) in powers.iter().enumerate() {
        let (factor, exponent) = gamma(power + 1.0, random).expect("the shape is positive");
        if exponent > shift {
            let scale = (std::mem::replace(&mut shift, exponent) - exponent).exp();
            for value in values[..done].iter_mut() {
                *value *= scale;
            }
        }
        values[done] = if exponent == shift {
            factor
        } else {
            factor * (exponent - shift).exp()
        };
    }
    let scale = values.iter().sum::<f64>().recip();
    for value in values.iter_mut() {
        *value = (*value * scale).max(TINY);
    }
    true
}

/// The index of a draw in proportion to `weights`, unless they make no
/// distribution.
#[inline]
pub(super) fn categorical(weights: &[f64], random: &mut Random) -> Option<usize> {
    let total: f64 = weights.iter().sum();
    let point = total * random.random::<f64>();
    let mut sum = 0.0;
    // Counting has no branch to mispredict. The last sum is the total, so it is
    // never counted.
    let below = weights.iter().map(|weight| {
        sum += weight;
        usize::from(sum <= point)
    });
    Some(below.sum()).filter(|&index| is_positive(total) && index < weights.len())
}
