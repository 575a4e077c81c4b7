//! Running moments.

use serde::{Deserialize, Serialize};

/// The running mean and sum of squared deviations of each coordinate (Welford
/// 1962).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Moments {
    pub count: f64,
    pub means: Vec<f64>,
    pub squares: Vec<f64>,
}

impl Moments {
    pub fn new(dimension: usize) -> Moments {
        Moments {
            count: 0.0,
            means: vec![0.0; dimension],
            squares: vec![0.0; dimension],
        }
    }

    /// The standard deviations.
    pub fn deviations(&self) -> Vec<f64> {
        self.squares
            .iter()
            .map(|squares| (squares / self.count).sqrt())
            .collect()
    }

    pub fn push(&mut self, values: &[f64]) {
        self.count += 1.0;
        let share = self.count.recip();
        for ((mean, squares), value) in self.means.iter_mut().zip(&mut self.squares).zip(values) {
            let deviation = value - *mean;
            *mean += share * deviation;
            *squares += deviation * (value - *mean);
        }
    }
}

/// The sample variance of one coordinate of some points, if it is positive and
/// finite, as an entry of a metric must be.
pub fn variance(points: &[Vec<f64>], coordinate: usize) -> Option<f64> {
    let count = points.len() as f64;
    let values = || points.iter().map(|point| point[coordinate]);
    let mean = values().sum::<f64>() / count;
    let squares: f64 = values().map(|x| (x - mean).powi(2)).sum();
    Some(squares / (count - 1.0)).filter(|variance| variance.is_normal())
}

/// The correlation time of the slowest column, were it an autoregression with
/// the same variance and mean squared jump.
pub(crate) fn correlation_time(rows: &[Vec<f64>]) -> f64 {
    let mut moments = Moments::new(rows[0].len());
    for row in rows.iter() {
        moments.push(row);
    }
    let jumps = |i: usize| {
        rows.windows(2)
            .map(|pair| (pair[1][i] - pair[0][i]).powi(2))
            .sum::<f64>()
    };
    // `max` passes over a constant column, and a chain that never moved has
    // nothing else.
    let times = moments
        .squares
        .iter()
        .enumerate()
        .map(|(i, squares)| 4.0 * squares / jumps(i) - 1.0);
    times.fold(f64::NAN, f64::max).min(f64::INFINITY)
}
