//! Estimates and convergence diagnostics of one quantity (Vehtari, Gelman,
//! Simpson, Carpenter and Bürkner 2021).
//!
//! The results equal ArviZ's, except that they don't depend on the quantity's
//! scale, a constant has no diagnostics, one chain has an R-hat, from its two
//! halves, and a long tail on one side widens the error of the mean.

mod autocovariance;
mod ranks;
mod sorted;
mod split;
pub(crate) mod vector;

use serde::Serialize;

pub(crate) use autocovariance::autocorrelations;
use ranks::NormalScores;
pub(crate) use ranks::rank_histograms;
use sorted::Sorted;
pub use sorted::quantiles;
use split::SplitChains;

/// A quantity has a long tail if its kurtosis is over this. An exponential has
/// 9.
const LONG_TAIL_KURTOSIS: f64 = 20.0;
/// The tail is on one side if the quantiles' skewness (Bowley's, from the 5%
/// and 95% points) is over this. An exponential has 0.56.
const ONE_SIDED_SKEWNESS: f64 = 0.25;
/// Draws that have missed the end of such a tail understate both the mean and
/// the sd. So the error of the mean is found from an sd that is higher by this
/// many of its own errors.
const SD_ERRORS: f64 = 4.0;

/// What the draws say about one quantity. What can't be estimated is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimates {
    pub mean: f64,
    pub sd: f64,
    /// The Monte Carlo standard errors of `mean` and `sd`.
    pub mcse_mean: f64,
    pub mcse_sd: f64,
    pub q5: f64,
    pub median: f64,
    pub q95: f64,
    /// The effective sample size of the rank-normalised draws.
    pub ess_bulk: f64,
    /// The lesser effective sample size of the 5% and 95% quantiles.
    pub ess_tail: f64,
    /// The greater split R-hat of the rank-normalised draws and of their
    /// distances from the median.
    pub r_hat: f64,
}

impl Estimates {
    pub(crate) const UNKNOWN: Estimates = Estimates {
        mean: f64::NAN,
        sd: f64::NAN,
        mcse_mean: f64::NAN,
        mcse_sd: f64::NAN,
        q5: f64::NAN,
        median: f64::NAN,
        q95: f64::NAN,
        ess_bulk: f64::NAN,
        ess_tail: f64::NAN,
        r_hat: f64::NAN,
    };

    /// The estimates from the draws of each chain.
    pub fn of(chains: &[impl AsRef<[f64]>]) -> Estimates {
        let chains: Vec<_> = chains.iter().map(AsRef::as_ref).collect();
        let lengths: Vec<_> = chains.iter().map(|chain| chain.len()).collect();
        Estimator::new(&lengths).estimate(&chains, &mut Scratch::default())
    }
}

/// What the columns of a fit share.
pub(crate) struct Estimator {
    /// The diagnostics compare this many draws from the start of each chain
    /// that has them.
    pub length: usize,
    /// How many chains have them.
    pub chains: usize,
    scores: NormalScores,
}

/// Room that a thread reuses from column to column.
#[derive(Default)]
pub(crate) struct Scratch {
    values: Vec<f64>,
    sorted: Sorted,
    scores: Vec<f64>,
    series: Vec<f64>,
}

impl Estimator {
    /// For chains of these lengths. If they differ, the common length is the
    /// one that uses the most draws.
    pub fn new(lengths: &[usize]) -> Estimator {
        let mut lengths = lengths.to_vec();
        lengths.sort_by_key(|&length| std::cmp::Reverse(length));
        let (length, chains) = lengths
            .into_iter()
            .zip(1..)
            .max_by_key(|(length, chains)| length * chains)
            .unwrap_or_default();
        Estimator {
            length,
            chains,
            scores: NormalScores::new(length / 2 * 2 * chains),
        }
    }

    pub fn estimate(&self, chains: &[&[f64]], scratch: &mut Scratch) -> Estimates {
        let Scratch {
            values,
            sorted,
            scores,
            series,
        } = scratch;
        self.arrange(chains, values);
        if !vector::all(values, |value| !value.is_nan()) {
            let numbers: Vec<f64> = values
                .iter()
                .copied()
                .filter(|value| !value.is_nan())
                .collect();
            let Estimates {
                q5, median, q95, ..
            } = Estimator::new(&[]).estimate(&[&numbers], scratch);
            return Estimates {
                q5,
                median,
                q95,
                ..Estimates::UNKNOWN
            };
        }
        if values.is_empty() {
            return Estimates::UNKNOWN;
        }
        let first = values[0];
        let count = values.len() as f64;
        if vector::all(values, move |value| value == first) {
            let sd = if count > 1.0 {
                0.0 * first.abs()
            } else {
                f64::NAN
            };
            return Estimates {
                mean: first,
                sd,
                q5: first,
                median: first,
                q95: first,
                ..Estimates::UNKNOWN
            };
        }
        let [least, most] = vector::bounds(values);
        sorted.sort(values, [least, most]);
        let [q5, median, q95] = [0.05, 0.5, 0.95].map(|probability| sorted.quantile(probability));
        let mut estimates = Estimates {
            q5,
            median,
            q95,
            ..Estimates::UNKNOWN
        };
        // In units of the range, no power of a deviation overflows or vanishes.
        let range = (most - least).max(f64::MIN_POSITIVE);
        if !range.is_finite() {
            return Estimates {
                mean: vector::sum(values, |value| value / count),
                ..estimates
            };
        }
        let scale = range.recip();
        let mean =
            median + range * (vector::sum(values, move |value| (value - median) * scale) / count);
        let deviation = move |value: f64| (value - mean) * scale;
        let square = move |value| deviation(value) * deviation(value);
        let second = vector::sum(values, square) / count;
        estimates.mean = mean;
        estimates.sd = range * (second * count / (count - 1.0)).sqrt();
        if self.length < 4 {
            return estimates;
        }

        let fourth = vector::sum(values, move |value| square(value) * square(value)) / count;
        let half = self.length / 2;
        let halves = &values[..2 * half * self.chains];
        estimates.mcse_mean = estimates.sd
            / SplitChains::new(halves, half, deviation, series)
                .ess()
                .sqrt();
        let ess_of_squares = SplitChains::new(halves, half, square, series).ess();
        estimates.mcse_sd =
            range * ((fourth - second * second).max(0.0) / (4.0 * second * ess_of_squares)).sqrt();
        let skewness = (q95 + q5 - 2.0 * median) / (q95 - q5);
        if fourth > LONG_TAIL_KURTOSIS * second * second && skewness.abs() > ONE_SIDED_SKEWNESS {
            estimates.mcse_mean *= 1.0 + SD_ERRORS * estimates.mcse_sd / estimates.sd;
        }
        let ess_below = |bound| {
            SplitChains::new(halves, half, move |value| f64::from(value <= bound), series).ess()
        };
        let [low, high] = [q5, q95].map(ess_below);
        estimates.ess_tail = low.min(high);

        sorted.keep_first(halves.len());
        self.scores.assign(sorted, scores);
        let bulk = SplitChains::new(scores, half, |score| score, series);
        estimates.ess_bulk = bulk.ess();
        estimates.r_hat = bulk.r_hat();
        sorted.fold();
        self.scores.assign(sorted, scores);
        estimates.r_hat = estimates
            .r_hat
            .max(SplitChains::new(scores, half, |score| score, series).r_hat());
        estimates
    }

    /// Lays out the halves of chains that are compared, and then the rest, such
    /// as the middle draw of an odd number.
    fn arrange(&self, chains: &[&[f64]], values: &mut Vec<f64>) {
        let parts = |chain: &[f64]| {
            let length = if chain.len() < self.length {
                0
            } else {
                self.length
            };
            let middle = length / 2;
            let second = length - length / 2;
            [
                [0..middle, second..length],
                [middle..second, length..chain.len()],
            ]
        };
        values.resize(chains.iter().map(|chain| chain.len()).sum(), 0.0);
        let mut filled = 0;
        for kind in 0..2 {
            for part in chains
                .iter()
                .flat_map(|chain| parts(chain)[kind].clone().map(|part| &chain[part]))
            {
                // Adding zero makes -0 and 0 a tie.
                vector::map(part, &mut values[filled..], |draw| draw + 0.0);
                filled += part.len();
            }
        }
    }
}

/// The energy Bayesian fraction of missing information of one chain (Betancourt
/// 2016).
pub(crate) fn e_bfmi(energies: &[f64]) -> f64 {
    let mean = energies.iter().sum::<f64>() / energies.len() as f64;
    let jumps: f64 = energies
        .windows(2)
        .map(|pair| (pair[1] - pair[0]).powi(2))
        .sum();
    jumps
        / energies
            .iter()
            .map(|energy| (energy - mean).powi(2))
            .sum::<f64>()
}
