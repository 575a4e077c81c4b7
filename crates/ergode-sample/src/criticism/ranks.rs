//! The rank of a true value among its draws, and a test that such ranks are
//! uniform (Talts and others 2018; Säilynoja, Bürkner and Vehtari 2022).

use rand::Rng;

use crate::math::random::Random;

/// Ranks run from 0 to one less than this, so they are among that many draws.
pub const RANKS: usize = 100;

/// The distribution function of the ranks is looked at after each of so many bins.
const BINS: usize = 20;

/// How many of some evenly spaced draws lie below `truth`. `key` breaks ties.
pub fn rank(truth: f64, draws: &[f64], key: u64) -> usize {
    let thinned = (0..RANKS - 1).map(|index| draws[index * draws.len() / (RANKS - 1)]);
    let below = thinned.clone().filter(|&draw| draw < truth).count();
    let tied = thinned.filter(|&draw| draw == truth).count();
    below + Random::new(key, 0).random_range(0..=tied)
}

/// The chance that uniform ranks would leave the narrowest simultaneous band about
/// their distribution function that these touch.
pub fn uniformity(ranks: &[usize]) -> f64 {
    let count = ranks.len();
    let mut log_factorials = vec![0.0; count + 1];
    for n in 1..=count {
        log_factorials[n] = log_factorials[n - 1] + (n as f64).ln();
    }
    let binomial = |n: usize, k: usize, p: f64| {
        let ways = log_factorials[n] - log_factorials[k] - log_factorials[n - k];
        (ways + k as f64 * p.ln() + (n - k) as f64 * (-p).ln_1p()).exp()
    };
    // For each number of ranks in the first bins, the lesser of its two tails.
    let tails_after = |bins: usize| {
        let masses =
            Vec::from_iter((0..=count).map(|k| binomial(count, k, bins as f64 / BINS as f64)));
        let add = |sum: &mut f64, mass: &f64| {
            *sum += mass;
            Some(*sum)
        };
        let upper = Vec::from_iter(masses.iter().rev().scan(0.0, add));
        let lower = masses.iter().scan(0.0, add);
        Vec::from_iter(
            lower
                .zip(upper.into_iter().rev())
                .map(|(lower, upper)| lower.min(upper)),
        )
    };
    let tails = Vec::from_iter((1..BINS).map(tails_after));
    let observed = |bins: usize| {
        ranks
            .iter()
            .filter(|&&rank| rank < bins * RANKS / BINS)
            .count()
    };
    let least = (1..BINS)
        .map(|bins| tails[bins - 1][observed(bins)])
        .fold(1.0, f64::min);

    // The counts are a Markov chain. These are the chances of the paths that are still inside.
    let mut inside = vec![0.0; count + 1];
    inside[0] = 1.0;
    let mut left = 0.0;
    for (bin, tails) in tails.iter().enumerate() {
        let mut next = vec![0.0; count + 1];
        let share = ((BINS - bin) as f64).recip();
        for (before, chance) in inside
            .iter()
            .enumerate()
            .filter(|(_, chance)| **chance > 0.0)
        {
            for (more, next) in next[before..].iter_mut().enumerate() {
                *next += chance * binomial(count - before, more, share);
            }
        }
        for (chance, _) in next
            .iter_mut()
            .zip(tails)
            .filter(|(_, tail)| **tail <= least)
        {
            left += std::mem::take(chance);
        }
        inside = next;
    }
    left.min(1.0)
}
