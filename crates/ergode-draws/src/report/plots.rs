//! The draws of one quantity, reduced to its plots.

use serde::Serialize;

use super::density::{BINS, Bins, Densities};
use super::levels::{Extent, Levels};
use super::sampler::SamplerPlots;
use crate::diagnostics::{autocorrelations, rank_histograms};
use crate::{Estimates, Row};

const RANK_BINS: usize = 20;
/// Rank histograms end at this many times an even share.
const RANK_TOP: f64 = 2.5;
const LAGS: usize = 41;

/// How much of a quantity's draws its plots keep.
#[derive(Clone, Copy)]
pub(super) struct Detail {
    pub chains: usize,
    /// A trace is cut into at most this many stretches, and keeps the extremes
    /// of each.
    stretches: usize,
    /// The most draws in a pair plot that did not diverge, and that did.
    pub points: [usize; 2],
}

impl Detail {
    /// More chains than this has can't be told apart by colour.
    pub const FULL: Detail = Detail {
        chains: 8,
        stretches: 300,
        points: [1500, 500],
    };
    /// For fits with too many quantities to have them all in full.
    pub const REDUCED: Detail = Detail {
        chains: 4,
        stretches: 50,
        points: [250, 50],
    };

    /// How many draws make a stretch of a trace.
    pub fn stride(self, longest: usize) -> usize {
        longest.div_ceil(self.stretches).max(2)
    }

    /// The chain and draw of those of each kind that pair plots show.
    fn points(self, sampler: &SamplerPlots) -> [&[(usize, usize)]; 2] {
        [0, 1].map(|kind| {
            let all = &sampler.points[kind];
            &all[..all.len().min(self.points[kind])]
        })
    }

    /// A bound on the length as JSON of any quantity's plots.
    pub fn most_bytes(self, sampler: &SamplerPlots) -> usize {
        const KEYS_AND_NUMBERS: usize = 450;
        let trace = 2 * sampler.longest.div_ceil(self.stride(sampler.longest));
        let chain = [trace, RANK_BINS, BINS, LAGS].map(Levels::bytes);
        let [regular, divergent] = self.points(sampler);
        let shared = [BINS, regular.len(), divergent.len()].map(Levels::bytes);
        let chains = sampler.chains.min(self.chains);
        KEYS_AND_NUMBERS + chains * chain.iter().sum::<usize>() + shared.iter().sum::<usize>()
    }
}

/// Each list has an entry for each of `chains`.
#[derive(Serialize)]
pub(super) struct Plots {
    /// The indices of the chains that are shown: all, or those whose ranks are
    /// least even.
    chains: Vec<usize>,
    span: Extent,
    /// How many draws make a stretch of a trace.
    stride: usize,
    traces: Vec<Levels>,
    ranks: Vec<Levels>,
    /// With a last curve for the draws of every chain together.
    density: Densities,
    autocorrelations: Vec<Levels>,
    scatter: Scatter,
}

/// One coordinate of the pair plots.
#[derive(Serialize)]
struct Scatter {
    /// Whether it shows logarithms to base 10.
    log: bool,
    whole_numbers: bool,
    span: Extent,
    /// The draws that did not diverge, and those that did.
    points: [Levels; 2],
    /// How far the divergent draws lie to one side: from 0, to 0.5 if they are
    /// beyond all the others.
    skew: f32,
}

impl Plots {
    /// `span` is that of the finite draws.
    pub fn new(
        row: &Row,
        draws: &[&[f64]],
        span: Extent,
        sampler: &SamplerPlots,
        detail: Detail,
    ) -> Plots {
        let ranks = rank_histograms::<RANK_BINS>(draws);
        let unevenness =
            |chain: usize| ranks[chain].iter().map(|share| (share - 1.0).powi(2)).sum();
        let chains = worst_chains(draws.len(), detail.chains, unevenness);
        let stride = detail.stride(sampler.longest);
        let each = |span, values: &dyn Fn(usize) -> Vec<f64>| {
            chains
                .iter()
                .map(|&chain| Levels::new(span, values(chain)))
                .collect()
        };
        let bins = Bins::of(row, span, 1.0, BINS);
        let curves = chains
            .iter()
            .map(|&chain| &draws[chain..=chain])
            .chain([draws]);
        Plots {
            traces: each(span, &|chain| {
                draws[chain].chunks(stride).flat_map(extremes).collect()
            }),
            ranks: each(Extent(0.0, RANK_TOP), &|chain| ranks[chain].into()),
            density: bins.plot(curves.map(|chains| bins.density(chains)).collect()),
            autocorrelations: each(Extent(-1.0, 1.0), &|chain| {
                autocorrelations(draws[chain], LAGS)
            }),
            scatter: Scatter::new(row, draws, span, detail.points(sampler)),
            stride,
            span,
            chains,
        }
    }
}

impl Scatter {
    fn new(row: &Row, draws: &[&[f64]], span: Extent, points: [&[(usize, usize)]; 2]) -> Scatter {
        // A funnel's neck shows only against the logarithm of its scale.
        let Estimates {
            q5, median, q95, ..
        } = row.estimates;
        let log = span.0 > 0.0
            && q95 > 5.0 * q5
            && q95 - median > 1.5 * (median - q5)
            && !row.whole_numbers;
        let span = if log {
            Extent(span.0.log10(), span.1.log10())
        } else {
            span.without_outliers(row.estimates, 3.0)
        };
        let value = |&(chain, draw): &(usize, usize)| {
            let value: f64 = draws[chain][draw];
            if log { value.log10() } else { value }
        };
        let values: [Vec<f64>; 2] = points.map(|points| points.iter().map(value).collect());
        let mean_rank = |shares: &[f64; RANK_BINS]| {
            (0..)
                .zip(shares)
                .map(|(bin, share)| f64::from(bin) * share)
                .sum::<f64>()
                / RANK_BINS.pow(2) as f64
        };
        let ranks = rank_histograms(&[&values[0], &values[1]]);
        let skew = (mean_rank(&ranks[1]) - mean_rank(&ranks[0])).abs().max(0.0) as f32;
        let points = values.map(|values| Levels::new(span, values));
        Scatter {
            log,
            whole_numbers: row.whole_numbers,
            span,
            points,
            skew,
        }
    }
}

/// The least and greatest finite draws, in the order that they came, so that no
/// excursion is thinned away.
fn extremes(stretch: &[f64]) -> [f64; 2] {
    let Some(Extent(least, most)) = Extent::of(&[stretch]) else {
        return [f64::NAN; 2];
    };
    let first = stretch.iter().find(|&&draw| draw == least || draw == most);
    if first == Some(&least) {
        [least, most]
    } else {
        [most, least]
    }
}

/// The indices, in order, of the `limit` of `count` chains with the greatest
/// `badness`. NaN counts as 0.
pub(super) fn worst_chains(
    count: usize,
    limit: usize,
    badness: impl Fn(usize) -> f64,
) -> Vec<usize> {
    let mut chains: Vec<usize> = (0..count).collect();
    chains.sort_by(|&a, &b| badness(b).max(0.0).total_cmp(&badness(a).max(0.0)));
    chains.truncate(limit);
    chains.sort_unstable();
    chains
}
