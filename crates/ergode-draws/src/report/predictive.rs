//! An observed variable beside its replicates, with no trace of any one observation.
//!
//! Axes and bins come from the replicates alone, so they don't show the least or
//! the greatest observation. A bin's count is given only if it is of several.

use serde::Serialize;

use super::levels::Extent;
use crate::quantiles;

/// Nothing is said of a set of observations that is smaller than this.
const FEWEST: usize = 5;
/// With fewer observations, most bins would be too small to show.
const FEWEST_TO_BIN: usize = 20;
const MOST_BINS: usize = 30;
/// The mean count in a bin, if there are not too many bins.
const USUAL_COUNT: usize = 10;

#[derive(Clone, Debug, Serialize)]
pub struct Replication {
    name: String,
    observations: usize,
    pub statistics: Vec<ShownStatistic>,
    histogram: Option<Histogram>,
    /// How many observations are at each level of their own predictive
    /// distribution, from low to high.
    levels: Vec<Option<usize>>,
    /// A bin with fewer observations than this has no count.
    fewest: usize,
}

/// An aggregate of the observations, beside the same of each set of replicates.
#[derive(Clone, Debug, Serialize)]
pub struct ShownStatistic {
    pub name: String,
    /// As text: the observed value, and the 5%, 50% and 95% points of the others.
    pub values: [String; 4],
    /// The share of the replicates above the observed value.
    pub p: f64,
}

/// The first and the last bin also have all that lies beyond them.
#[derive(Clone, Debug, Serialize)]
struct Histogram {
    span: Extent,
    whole_numbers: bool,
    observed: Vec<Option<usize>>,
    /// The 5%, 50% and 95% points of each bin's count in the replicates.
    replicated: Vec<Vec<f64>>,
}

impl Replication {
    /// Whether so many observations may be counted or averaged in a report.
    pub fn hides_individuals(count: usize) -> bool {
        count >= FEWEST
    }

    /// Each of `replicates` has a value for each observation. Those with a NaN are
    /// left out.
    pub fn new(
        name: &str,
        observed: &[f64],
        mut replicates: Vec<Vec<f64>>,
        statistics: Vec<ShownStatistic>,
    ) -> Replication {
        replicates.retain(|row| !row.iter().any(|value| value.is_nan()));
        let is_binned = observed.len() >= FEWEST_TO_BIN && !replicates.is_empty();
        Replication {
            name: name.into(),
            observations: observed.len(),
            statistics: match Replication::hides_individuals(observed.len()) {
                true => statistics,
                false => Vec::new(),
            },
            histogram: is_binned
                .then(|| Histogram::new(observed, &replicates))
                .flatten(),
            levels: if is_binned {
                levels(observed, &replicates)
            } else {
                Vec::new()
            },
            fewest: FEWEST,
        }
    }
}

impl Histogram {
    fn new(observed: &[f64], replicates: &[Vec<f64>]) -> Option<Histogram> {
        let pooled = replicates.concat();
        let whole_numbers = pooled.iter().all(|value| value.fract() == 0.0);
        let [low, high] = quantiles(&pooled, &[0.005, 0.995])[..] else {
            unreachable!("there is a quantile for each probability")
        };
        let most = (observed.len() / USUAL_COUNT).clamp(FEWEST_TO_BIN / FEWEST, MOST_BINS);
        let (start, width, count) = match whole_numbers {
            true => {
                let values = high.ceil() - low.floor() + 1.0;
                let width = (values / most as f64).ceil();
                (low.floor() - 0.5, width, (values / width).ceil() as usize)
            }
            false => (low, (high - low) / most as f64, most),
        };
        let span = Extent(start, start + width * count as f64);
        if !(width > 0.0 && span.0.is_finite() && span.1.is_finite()) {
            return None;
        }
        let counts = |values: &[f64]| {
            let mut counts = vec![0_usize; count];
            for value in values {
                // A cast takes what is below the first bin to 0.
                counts[(((value - start) / width) as usize).min(count - 1)] += 1;
            }
            counts
        };
        let replicated = Vec::from_iter(replicates.iter().map(|row| counts(row)));
        let spread = |bin: usize| {
            let counts = Vec::from_iter(replicated.iter().map(|counts| counts[bin] as f64));
            quantiles(&counts, &[0.05, 0.5, 0.95])
        };
        Some(Histogram {
            span,
            whole_numbers,
            observed: counts(observed).into_iter().map(shown).collect(),
            replicated: (0..count).map(spread).collect(),
        })
    }
}

fn shown(count: usize) -> Option<usize> {
    Replication::hides_individuals(count).then_some(count)
}

/// A histogram of the probability integral transform. An observation is spread
/// evenly over the ranks that it could have among its replicates, so that counts
/// too give a level one (Czado, Gneiting and Held 2009).
fn levels(observed: &[f64], replicates: &[Vec<f64>]) -> Vec<Option<usize>> {
    let bins = (observed.len() / USUAL_COUNT).clamp(4, 20);
    let mut below = vec![0_usize; observed.len()];
    let mut tied = below.clone();
    for row in replicates {
        for (index, (replicate, value)) in row.iter().zip(observed).enumerate() {
            below[index] += usize::from(replicate < value);
            tied[index] += usize::from(replicate == value);
        }
    }
    let place = |rank: usize| (rank * bins) as f64 / (replicates.len() + 1) as f64;
    let mut counts = vec![0.0_f64; bins];
    for (below, tied) in below.into_iter().zip(tied) {
        let from = place(below);
        let to = place(below + tied + 1);
        for (bin, count) in counts.iter_mut().enumerate() {
            let overlap = to.min(bin as f64 + 1.0) - from.max(bin as f64);
            *count += overlap.max(0.0) / (to - from);
        }
    }
    // More digits would tell the observations' ranks apart.
    counts
        .into_iter()
        .map(|count| shown(count.round() as usize))
        .collect()
}
