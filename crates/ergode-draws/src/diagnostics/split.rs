//! R-hat and effective sample size of a series of chains of one length.

use super::autocovariance::Autocovariance;
use super::vector;

pub(super) struct SplitChains<'a> {
    /// Each chain, less its own mean.
    centred: &'a [f64],
    length: usize,
    /// The mean of the chains' variances.
    within: f64,
    /// The estimate of the variance that counts the differences between chains
    /// too.
    total: f64,
}

impl<'a> SplitChains<'a> {
    /// `values` holds two or more chains of `length`, and `series` is room for
    /// their `quantity`.
    pub fn new(
        values: &[f64],
        length: usize,
        quantity: impl Fn(f64) -> f64 + Copy,
        series: &'a mut Vec<f64>,
    ) -> SplitChains<'a> {
        let n = length as f64;
        let chains = (values.len() / length) as f64;
        series.resize(values.len(), 0.0);
        let centre = |(chain, centred): (&[f64], &mut [f64])| {
            // Measured from a draw, so that a constant chain becomes exactly
            // zero.
            let first = quantity(chain[0]);
            let mean = first + vector::sum(chain, move |value| quantity(value) - first) / n;
            vector::map(chain, centred, move |value| quantity(value) - mean);
            mean
        };
        let means: Vec<f64> = values
            .chunks(length)
            .zip(series.chunks_mut(length))
            .map(centre)
            .collect();
        let mean = means.iter().sum::<f64>() / chains;
        let between = means
            .iter()
            .map(|chain| (chain - mean).powi(2))
            .sum::<f64>()
            / (chains - 1.0);
        let variance = Autocovariance::new(series, length).at(0);
        SplitChains {
            centred: series,
            length,
            within: variance * n / (n - 1.0),
            total: variance + between,
        }
    }

    pub fn r_hat(&self) -> f64 {
        (self.total / self.within).sqrt()
    }

    /// Sums pairs of autocorrelations while they are positive, and holds them
    /// from rising (Geyer 1992).
    pub fn ess(&self) -> f64 {
        let draws = self.centred.len() as f64;
        if self.total < 1e-30 {
            // A quantile's indicator is constant when many draws tie at the
            // largest value.
            return draws;
        }
        let mut autocovariance = Autocovariance::new(self.centred, self.length);
        let mut correlation = |lag| 1.0 - (self.within - autocovariance.at(lag)) / self.total;
        let mut even = 1.0;
        let mut odd = correlation(1);
        let mut lag = 2;
        let mut sum = 0.0;
        let mut pair = f64::INFINITY;
        while lag + 2 < self.length && even + odd > 0.0 {
            pair = pair.min(even + odd);
            sum += pair;
            even = correlation(lag);
            odd = correlation(lag + 1);
            lag += 2;
        }
        let last = if even + odd >= 0.0 {
            even
        } else {
            even.max(0.0)
        };
        draws / (2.0 * sum - 1.0 + last).max(draws.log10().recip())
    }
}
