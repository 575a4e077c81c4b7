//! How many parts work is cut into, for threads to share.

use std::ops::Range;

/// A part takes at least this many nanoseconds, which is several times as long
/// as handing it over.
pub const LEAST_COST: f64 = 20_000.0;
pub const MOST_PARTS: usize = 32;

/// For work of so many nanoseconds. It is a power of two, as the number of cores
/// mostly is.
pub fn count(cost: f64) -> usize {
    let parts = ((cost / LEAST_COST) as usize).clamp(1, MOST_PARTS);
    1 << parts.ilog2()
}

/// Cuts items of these costs into up to `count` runs that cost about the same.
pub fn cut(costs: &[f64], count: usize) -> Vec<Range<usize>> {
    let share = costs.iter().sum::<f64>() / count as f64;
    let mut runs = Vec::new();
    let mut start = 0;
    let mut before = 0.0;
    for (item, cost) in costs.iter().enumerate() {
        let is_past_share = before + 0.5 * cost > share * (runs.len() + 1) as f64;
        if is_past_share && item > start {
            runs.push(start..item);
            start = item;
        }
        before += cost;
    }
    runs.push(start..costs.len());
    runs
}

#[cfg(test)]
mod tests {
    use super::cut;

    #[test]
    fn runs_cost_about_the_same_and_none_is_empty() {
        assert_eq!(cut(&[1.0; 8], 4), [0..2, 2..4, 4..6, 6..8]);
        assert_eq!(cut(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 2), [0..4, 4..6]);
        assert_eq!(cut(&[9.0, 1.0], 8), [0..1, 1..2]);
    }
}
