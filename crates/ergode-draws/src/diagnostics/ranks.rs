//! What is made of the ranks of draws: normal scores, and histograms.

use std::f64::consts::{SQRT_2, TAU};

use super::sorted::Sorted;
use super::vector;

/// How each chain's draws are shared among `BINS` equal ranges of the pooled
/// ranks, with 1 for an even share.
///
/// Tied draws are spread over all the ranks that they cover, so an integer's
/// histograms are flat too.
pub(crate) fn rank_histograms<const BINS: usize>(chains: &[&[f64]]) -> Vec<[f64; BINS]> {
    let mut values = Vec::new();
    let mut owners = Vec::new();
    let mut sorted = Sorted::default();
    for (owner, chain) in chains.iter().enumerate() {
        values.extend(
            chain
                .iter()
                .filter(|draw| !draw.is_nan())
                .map(|draw| draw + 0.0),
        );
        owners.resize(values.len(), owner);
    }
    if !values.is_empty() {
        sorted.sort(&values, vector::bounds(&values));
    }
    let owners: Vec<usize> = sorted.places().map(|place| owners[place]).collect();
    let mut histograms = vec![[0.0; BINS]; chains.len()];
    let mut rank = 0;
    for ties in sorted.values.chunk_by(|a, b| a == b) {
        let [from, to] =
            [rank, rank + ties.len()].map(|rank| (rank * BINS) as f64 / values.len() as f64);
        for bin in (0..BINS).take(to.ceil() as usize).skip(from as usize) {
            let share = (to.min(bin as f64 + 1.0) - from.max(bin as f64)) / (to - from);
            for &owner in owners[rank..][..ties.len()].iter() {
                histograms[owner][bin] += share;
            }
        }
        rank += ties.len();
    }
    for histogram in &mut histograms {
        let even = histogram.iter().sum::<f64>() / BINS as f64;
        for count in histogram.iter_mut() {
            *count /= even;
        }
    }
    histograms
}

/// The normal quantile that stands for each rank, and for each half rank that
/// ties can share.
pub(super) struct NormalScores(Vec<f64>);

impl NormalScores {
    pub fn new(draws: usize) -> NormalScores {
        let probability =
            |twice_rank: usize| (twice_rank as f64 / 2.0 + 0.625) / (draws as f64 + 0.25);
        let mut lower = Vec::with_capacity(draws);
        while lower.len() < draws {
            // One series serves the probabilities that are within a hundredth
            // of its own.
            let near = lower.len()..draws.min(lower.len() + 1 + lower.len() / 50);
            let quantile = lower_normal_quantiles(probability(near.start.midpoint(near.end - 1)));
            lower.extend(near.map(|twice_rank| quantile(probability(twice_rank))));
        }
        let upper = lower.iter().rev().skip(1).map(|score| -score);
        NormalScores(lower.iter().copied().chain(upper).collect())
    }

    /// Writes each draw's score to its place.
    pub fn assign(&self, sorted: &Sorted, scores: &mut Vec<f64>) {
        scores.resize(sorted.values.len(), 0.0);
        let mut places = sorted.places();
        let mut rank = 0;
        let scores = &mut scores[..];
        for ties in sorted.values.chunk_by(|a, b| a.to_bits() == b.to_bits()) {
            let score = self.0[2 * rank + ties.len() - 1];
            for place in places.by_ref().take(ties.len()) {
                scores[place] = score;
            }
            rank += ties.len();
        }
    }
}

/// The quantile function near a probability of up to a half, as its Taylor
/// series about the point that Abramowitz and Stegun's 26.2.23 gives.
fn lower_normal_quantiles(near: f64) -> impl Fn(f64) -> f64 {
    let t = (-2.0 * near.ln()).sqrt();
    let z = (2.515517 + t * (0.802853 + t * 0.010328))
        / (1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
        - t;
    let centre = 0.5 * libm::erfc(-z / SQRT_2);
    let slope = TAU.sqrt() * (0.5 * z * z).exp();
    let s = z * z;
    let coefficients = [
        z,
        1.0,
        z / 2.0,
        (1.0 + 2.0 * s) / 6.0,
        z * (7.0 + 6.0 * s) / 24.0,
        (7.0 + s * (46.0 + 24.0 * s)) / 120.0,
        z * (127.0 + s * (326.0 + 120.0 * s)) / 720.0,
        (127.0 + s * (1740.0 + s * (2556.0 + 720.0 * s))) / 5040.0,
    ];
    move |probability| {
        let u = (probability - centre) * slope;
        coefficients
            .iter()
            .rfold(0.0, |sum, coefficient| sum * u + coefficient)
    }
}

#[test]
fn scores_are_normal_quantiles() {
    for draws in [2, 40, 4000, 100_000] {
        for (twice_rank, score) in NormalScores::new(draws).0[..draws].iter().enumerate() {
            let probability = (twice_rank as f64 / 2.0 + 0.625) / (draws as f64 + 0.25);
            assert!((0.5 * libm::erfc(-score / SQRT_2) / probability - 1.0).abs() < 2e-14);
        }
    }
}
