//! How quickly a group of chains forgets where it was.

use serde::{Deserialize, Serialize};

/// Sums by coordinate, over one chain's positions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Pace {
    count: f64,
    /// Of the values, their squares, and the squares of their changes.
    sums: Vec<[f64; 3]>,
    latest: Vec<f64>,
}

impl Pace {
    pub fn new(dimension: usize) -> Pace {
        Pace {
            count: 0.0,
            sums: vec![[0.0; 3]; dimension],
            latest: Vec::new(),
        }
    }

    pub fn observe(&mut self, position: &[f64]) {
        self.count += f64::from(!self.latest.is_empty());
        for ((sums, value), latest) in self.sums.iter_mut().zip(position).zip(&self.latest) {
            sums[0] += value;
            sums[1] += value * value;
            sums[2] += (value - latest).powi(2);
        }
        position.clone_into(&mut self.latest);
    }

    /// The correlation time of the slowest coordinate, were it an
    /// autoregression with the same variance and mean squared jump.
    pub fn slowest<'a>(group: impl Iterator<Item = &'a Pace> + Clone) -> f64 {
        let count: f64 = group.clone().map(|it| it.count).sum();
        let dimension = group.clone().next().map_or(0, |it| it.sums.len());
        let time = |i: usize| {
            let [values, squares, jumps] =
                [0, 1, 2].map(|which| group.clone().map(|it| it.sums[i][which]).sum::<f64>());
            4.0 * (squares - values * values / count) / jumps - 1.0
        };
        (0..dimension).map(time).fold(1.0, f64::max)
    }
}
