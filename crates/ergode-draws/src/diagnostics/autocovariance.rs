//! The mean autocovariance of centred chains.
//!
//! Chains that mix well need a few lags, which are cheapest as dot products.
//! Only one that needs many pays for a Fourier transform, which gives them all.

use std::f64::consts::TAU;

use super::vector::dot;

/// A transform costs about as much as this many dot products.
const DIRECT_LAGS: usize = 320;

pub(super) struct Autocovariance<'a> {
    chains: &'a [f64],
    length: usize,
    all_lags: Option<Vec<f64>>,
}

impl<'a> Autocovariance<'a> {
    pub fn new(chains: &'a [f64], length: usize) -> Autocovariance<'a> {
        Autocovariance {
            chains,
            length,
            all_lags: None,
        }
    }

    pub fn at(&mut self, lag: usize) -> f64 {
        let (chains, length) = (self.chains, self.length);
        let sum = if lag < DIRECT_LAGS {
            chains
                .chunks(length)
                .map(|chain| dot(&chain[..length - lag], &chain[lag..]))
                .sum()
        } else {
            self.all_lags
                .get_or_insert_with(|| lagged_products(chains, length))[lag]
        };
        sum / chains.len() as f64
    }
}

/// One chain's autocorrelation at the first `lags` lags, from 0. They are NaN
/// if it is constant or not finite.
pub(crate) fn autocorrelations(chain: &[f64], lags: usize) -> Vec<f64> {
    let Some(first) = chain.first() else {
        return Vec::new();
    };
    let reach = chain
        .iter()
        .map(|draw| (draw - first).abs())
        .fold(0.0, f64::max);
    let mut centred: Vec<f64> = chain.iter().map(|draw| (draw - first) / reach).collect();
    let mean = centred.iter().sum::<f64>() / chain.len() as f64;
    centred.iter_mut().for_each(|value| *value -= mean);
    let mut autocovariance = Autocovariance::new(&centred, chain.len());
    let variance = autocovariance.at(0);
    (0..lags.min(chain.len()))
        .map(|lag| autocovariance.at(lag) / variance)
        .collect()
}

/// The transform of the power spectrum, with the chains padded so that no lag
/// wraps round.
fn lagged_products(chains: &[f64], length: usize) -> Vec<f64> {
    let size = (2 * length).next_power_of_two();
    let turns: Vec<_> = (0..size / 2)
        .map(|k| (TAU * k as f64 / size as f64).sin_cos())
        .collect();
    let (mut signal, mut power) = (vec![[0.0; 2]; size], vec![[0.0; 2]; size]);
    // Two chains go in as the parts of one complex signal. Their cross terms
    // are imaginary at the end.
    for pair in chains.chunks(2 * length) {
        signal.fill([0.0; 2]);
        for (part, chain) in pair.chunks(length).enumerate() {
            signal
                .iter_mut()
                .zip(chain)
                .for_each(|(point, &value)| point[part] = value);
        }
        transform(&mut signal, &turns);
        power
            .iter_mut()
            .zip(&signal)
            .for_each(|(power, [re, im])| power[0] += re * re + im * im);
    }
    transform(&mut power, &turns);
    power[..length]
        .iter()
        .map(|[re, _]| re / size as f64)
        .collect()
}

/// The radix-2 fast Fourier transform, given the sine and cosine of each angle
/// in half a turn.
fn transform(signal: &mut [[f64; 2]], turns: &[(f64, f64)]) {
    let size = signal.len();
    for i in 0..size {
        let reversed = i.reverse_bits() >> (usize::BITS - size.ilog2());
        if i < reversed {
            signal.swap(i, reversed);
        }
    }
    for half in (0..size.ilog2()).map(|level| 1 << level) {
        for (lower, upper) in signal
            .chunks_mut(2 * half)
            .map(|block| block.split_at_mut(half))
        {
            for ((a, b), (sin, cos)) in lower
                .iter_mut()
                .zip(upper)
                .zip(turns.iter().step_by(size / (2 * half)))
            {
                let turned = [b[0] * cos + b[1] * sin, b[1] * cos - b[0] * sin];
                (*a, *b) = (
                    [a[0] + turned[0], a[1] + turned[1]],
                    [a[0] - turned[0], a[1] - turned[1]],
                );
            }
        }
    }
}
