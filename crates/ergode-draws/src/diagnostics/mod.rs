//! Estimates and convergence diagnostics of one quantity (Vehtari, Gelman, Simpson, Carpenter and Bürkner 2021).
//!
//! The results equal ArviZ's, except that they don't depend on the quantity's scale, a constant has no
//! diagnostics, and one chain has an R-hat, from its two halves.

mod autocovariance;
mod ranks;
mod split;

use serde::Serialize;

pub(crate) use autocovariance::autocorrelations;
pub(crate) use ranks::rank_histograms;
use ranks::{Entry, NormalScores};
use split::Split;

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
    /// The greater split R-hat of the rank-normalised draws and of their distances from the median.
    pub r_hat: f64,
}

impl Estimates {
    const UNKNOWN: Estimates = Estimates {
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
    /// The diagnostics compare this many draws from the start of each chain that has them.
    pub length: usize,
    /// How many chains have them.
    pub chains: usize,
    scores: NormalScores,
}

/// Room that a thread reuses from column to column.
#[derive(Default)]
pub(crate) struct Scratch {
    sorted: Vec<Entry>,
    series: Vec<f64>,
}

impl Estimator {
    /// For chains of these lengths. If they differ, the common length is the one that uses the most draws.
    pub fn new(lengths: &[usize]) -> Estimator {
        let mut lengths = lengths.to_vec();
        lengths.sort_by_key(|&length| std::cmp::Reverse(length));
        let (length, chains) =
            lengths.into_iter().zip(1..).max_by_key(|(length, chains)| length * chains).unwrap_or_default();
        Estimator { length, chains, scores: NormalScores::new(length / 2 * 2 * chains) }
    }

    pub fn estimate(&self, chains: &[&[f64]], scratch: &mut Scratch) -> Estimates {
        let sorted = &mut scratch.sorted;
        let draws = || chains.iter().flat_map(|chain| chain.iter());
        if draws().next().is_none() || draws().any(|draw| draw.is_nan()) {
            return Estimates::UNKNOWN;
        }
        self.sort(chains, sorted);
        let [least, q5, median, q95, most] = [0.0, 0.05, 0.5, 0.95, 1.0].map(|p| ranks::quantile(sorted, p));
        let mut estimates = Estimates { q5, median, q95, ..Estimates::UNKNOWN };
        let count = sorted.len() as f64;
        if least == most {
            return Estimates {
                mean: least,
                sd: if count > 1.0 { 0.0 * least.abs() } else { f64::NAN },
                ..estimates
            };
        }
        // In units of the range, no power of a deviation overflows or vanishes.
        let range = most - least;
        if !range.is_finite() {
            return Estimates { mean: draws().map(|draw| draw / count).sum(), ..estimates };
        }
        let mean = median + range * (draws().map(|draw| (draw - median) / range).sum::<f64>() / count);
        let deviation = |draw: f64| (draw - mean) / range;
        let moment = |power| draws().map(|&draw| deviation(draw).powi(power)).sum::<f64>() / count;
        let (second, fourth) = (moment(2), moment(4));
        (estimates.mean, estimates.sd) = (mean, range * (second * count / (count - 1.0)).sqrt());
        if self.length < 4 {
            return estimates;
        }

        let series = &mut scratch.series;
        estimates.mcse_mean = estimates.sd / self.ess_of(chains, series, deviation).sqrt();
        let ess_of_squares = self.ess_of(chains, series, |draw| deviation(draw).powi(2));
        estimates.mcse_sd =
            range * ((fourth - second * second).max(0.0) / (4.0 * second * ess_of_squares)).sqrt();
        let [low, high] = [q5, q95].map(|bound| self.ess_of(chains, series, |draw| f64::from(draw <= bound)));
        estimates.ess_tail = low.min(high);

        sorted.retain(|entry| entry.slot != Entry::LEFT_OUT);
        self.scores.assign(sorted, series);
        let bulk = Split::centre(series, self.length / 2);
        (estimates.ess_bulk, estimates.r_hat) = (bulk.ess(), bulk.r_hat());
        ranks::fold(sorted);
        self.scores.assign(sorted, series);
        estimates.r_hat = estimates.r_hat.max(Split::centre(series, self.length / 2).r_hat());
        estimates
    }

    /// The two halves of a chain that are compared, which leave out the middle draw of an odd number.
    fn halves(&self, chain: &[f64]) -> [std::ops::Range<usize>; 2] {
        let length = if chain.len() < self.length { 0 } else { self.length };
        [0..length / 2, length - length / 2..length]
    }

    /// Sorts all the draws, each with its place among the halves.
    fn sort(&self, chains: &[&[f64]], sorted: &mut Vec<Entry>) {
        sorted.clear();
        let mut slots = 0..;
        for chain in chains {
            let start = sorted.len();
            sorted.extend(chain.iter().map(|&draw| Entry::new(draw, Entry::LEFT_OUT)));
            for (draw, slot) in self.halves(chain).into_iter().flatten().zip(&mut slots) {
                sorted[start + draw].slot = slot;
            }
        }
        sorted.sort_unstable_by_key(Entry::key);
    }

    fn ess_of(&self, chains: &[&[f64]], series: &mut Vec<f64>, quantity: impl Fn(f64) -> f64) -> f64 {
        series.clear();
        for half in chains.iter().flat_map(|chain| self.halves(chain).map(|half| &chain[half])) {
            series.extend(half.iter().map(|&draw| quantity(draw)));
        }
        Split::centre(series, self.length / 2).ess()
    }
}

/// The energy Bayesian fraction of missing information of one chain (Betancourt 2016).
pub(crate) fn e_bfmi(energies: &[f64]) -> f64 {
    let mean = energies.iter().sum::<f64>() / energies.len() as f64;
    let jumps: f64 = energies.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
    jumps / energies.iter().map(|energy| (energy - mean).powi(2)).sum::<f64>()
}
