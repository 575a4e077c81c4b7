//! Histograms, and smooth densities from them.

use std::f64::consts::PI;

use serde::Serialize;

use super::levels::{Extent, Levels};
use crate::Row;

/// The bins of a smooth density. An integer with no more values than this has a
/// bin for each.
pub(super) const BINS: usize = 64;

/// Equal divisions of an axis.
#[derive(Clone, Copy)]
pub(super) struct Bins {
    span: Extent,
    count: usize,
    /// Whether each holds one value.
    discrete: bool,
}

/// Curves over one axis, on one scale.
#[derive(Serialize)]
pub(super) struct Densities {
    span: Extent,
    discrete: bool,
    curves: Vec<Levels>,
}

impl Bins {
    pub fn continuous(span: Extent) -> Bins {
        Bins {
            span,
            count: BINS,
            discrete: false,
        }
    }

    /// At most `most` bins for a row whose draws cover `span`, out to `reach`
    /// as in [`Span::without_outliers`].
    pub fn of(row: &Row, span: Extent, reach: f64, most: usize) -> Bins {
        let central = span.without_outliers(row.estimates, reach);
        let few_values =
            |Extent(first, last): &Extent| row.whole_numbers && last - first < most as f64;
        match [span, Extent(central.0.ceil(), central.1.floor())]
            .into_iter()
            .find(few_values)
        {
            Some(Extent(first, last)) => Bins {
                span: Extent(first - 0.5, last + 0.5),
                count: (last - first) as usize + 1,
                discrete: true,
            },
            None => Bins {
                span: central,
                count: most,
                discrete: false,
            },
        }
    }

    /// The share of the draws in each bin.
    pub fn shares(self, chains: &[&[f64]]) -> Vec<f64> {
        let mut shares = vec![0.0; self.count];
        let share = 1.0 / chains.iter().map(|chain| chain.len()).sum::<usize>() as f64;
        let places = chains
            .iter()
            .copied()
            .flatten()
            .map(|&draw| self.span.place(draw));
        for place in places.filter(|place| (0.0..=1.0).contains(place)) {
            shares[((place * self.count as f64) as usize).min(self.count - 1)] += share;
        }
        shares
    }

    /// A Gaussian kernel estimate with Silverman's bandwidth, reflected at the
    /// ends, which may be bounds.
    pub fn density(self, chains: &[&[f64]]) -> Vec<f64> {
        let shares = self.shares(chains);
        let total: f64 = shares.iter().sum();
        if self.discrete || total == 0.0 {
            return shares;
        }
        // For a normal this is the standard deviation, but unlike that it
        // ignores the gaps between modes.
        let spread = total * total
            / (2.0 * PI.sqrt() * shares.iter().map(|share| share * share).sum::<f64>());
        let draws = chains.iter().map(|chain| chain.len()).sum::<usize>() as f64;
        let width = (0.9 * spread * draws.powf(-0.2)).max(0.7);
        let kernel = |distance: usize| (-0.5 * (distance as f64 / width).powi(2)).exp() / width;
        let kernel: Vec<f64> = (0..2 * self.count).map(kernel).collect();
        let weight = |a: usize, b: usize| {
            kernel[a.abs_diff(b)] + kernel[a + b + 1] + kernel[2 * self.count - 1 - a - b]
        };
        (0..self.count)
            .map(|a| {
                shares
                    .iter()
                    .enumerate()
                    .map(|(b, share)| share * weight(a, b))
                    .sum()
            })
            .collect()
    }

    /// A stuck chain's spike is cut off at three times the median peak, or it
    /// would flatten the others.
    pub fn plot(self, curves: Vec<Vec<f64>>) -> Densities {
        let mut peaks: Vec<f64> = curves
            .iter()
            .map(|curve| peak(curve))
            .filter(|&peak| peak > 0.0)
            .collect();
        peaks.sort_by(f64::total_cmp);
        let limit = peaks
            .get(peaks.len() / 2)
            .filter(|_| !self.discrete)
            .map_or(1.0, |median| 3.0 * median);
        let heights = Extent(0.0, peak(&peaks).min(limit));
        let curves = curves
            .into_iter()
            .map(|curve| Levels::new(heights, curve))
            .collect();
        Densities {
            span: self.span,
            discrete: self.discrete,
            curves,
        }
    }
}

pub(super) fn peak(curve: &[f64]) -> f64 {
    curve.iter().copied().fold(0.0, f64::max)
}
