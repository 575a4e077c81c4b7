//! The mean autocovariance of centred chains.
//!
//! Chains that mix well need a few lags, which are cheapest as dot products.
//! Only one that needs many pays for a Fourier transform, which gives them all.

use rustfft::FftPlannerScalar;
use rustfft::num_complex::Complex64;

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
        let chains = self.chains;
        let length = self.length;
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
    for value in centred.iter_mut() {
        *value -= mean;
    }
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
    let fft = FftPlannerScalar::new().plan_fft_forward(size);
    let mut scratch = vec![Complex64::ZERO; fft.get_inplace_scratch_len()];
    let mut signal = vec![Complex64::ZERO; size];
    let mut power = vec![Complex64::ZERO; size];
    // Two chains go in as the parts of one complex signal. Their cross terms
    // are imaginary at the end.
    for pair in chains.chunks(2 * length) {
        let (first, second) = pair.split_at(length);
        signal.fill(Complex64::ZERO);
        for (point, &value) in signal.iter_mut().zip(first) {
            point.re = value;
        }
        for (point, &value) in signal.iter_mut().zip(second) {
            point.im = value;
        }
        fft.process_with_scratch(&mut signal, &mut scratch);
        for (power, point) in power.iter_mut().zip(&signal) {
            power.re += point.norm_sqr();
        }
    }
    fft.process_with_scratch(&mut power, &mut scratch);
    power[..length]
        .iter()
        .map(|sum| sum.re / size as f64)
        .collect()
}

#[test]
fn the_transform_gives_the_sums_of_lagged_products() {
    for (count, length) in [(1, 5), (2, 64), (3, 333)] {
        let wave = |index: usize| (index as f64 * 12.9898).sin();
        let chains: Vec<f64> = (0..count * length).map(wave).collect();
        for (lag, sum) in lagged_products(&chains, length).into_iter().enumerate() {
            let of_chain = |chain: &[f64]| dot(&chain[..length - lag], &chain[lag..]);
            let direct: f64 = chains.chunks(length).map(of_chain).sum();
            assert!((sum - direct).abs() < 1e-11, "{length} {lag}");
        }
    }
}
