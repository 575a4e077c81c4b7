//! Sums of numbers that are held as their logarithms.

use rand::Rng;

/// The log of the sum of the numbers whose logs these are.
pub fn log_sum(a: f64, b: f64) -> f64 {
    if b == f64::NEG_INFINITY {
        a
    } else {
        a.max(b) + (-(a - b).abs()).exp().ln_1p()
    }
}

pub(crate) fn log_total(logs: impl Iterator<Item = f64>) -> f64 {
    logs.fold(f64::NEG_INFINITY, log_sum)
}

/// Minus infinity if there are none.
pub(crate) fn log_mean(logs: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = logs.len().max(1) as f64;
    log_total(logs) - count.ln()
}

/// An index, by the logs of probabilities that sum to 1.
pub(crate) fn pick(log_probabilities: impl Iterator<Item = f64>, random: &mut impl Rng) -> usize {
    let mut left: f64 = random.random();
    let mut last = 0;
    for (index, log_probability) in log_probabilities
        .enumerate()
        .filter(|(_, log)| log.exp() > 0.0)
    {
        left -= log_probability.exp();
        last = index;
        if left < 0.0 {
            break;
        }
    }
    last
}
