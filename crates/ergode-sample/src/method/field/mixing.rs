//! How fast the slowest coordinate of some chains mixes.

use serde::{Deserialize, Serialize};

use crate::math::moments::Moments;

/// What one chain has seen of each coordinate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Mixing {
    moments: Moments,
    previous: Vec<f64>,
    /// The sums of the squares of its jumps.
    jumps: Vec<f64>,
}

impl Mixing {
    pub fn from(point: &[f64]) -> Mixing {
        Mixing {
            moments: Moments::new(point.len()),
            previous: point.to_vec(),
            jumps: vec![0.0; point.len()],
        }
    }

    pub fn push(&mut self, point: &[f64]) {
        self.moments.push(point);
        for ((jumps, previous), &value) in self.jumps.iter_mut().zip(&mut self.previous).zip(point)
        {
            *jumps += (value - *previous).powi(2);
            *previous = value;
        }
    }

    /// The greatest correlation time, were each coordinate an autoregression
    /// with the variance and the mean squared jump of them all together.
    pub fn time(chains: &[&Mixing]) -> f64 {
        let time = |at: usize| {
            let means = || chains.iter().map(|chain| chain.moments.means[at]);
            let mean = means().sum::<f64>() / chains.len() as f64;
            let between: f64 = means().map(|own| (own - mean).powi(2)).sum();
            let within: f64 = chains.iter().map(|chain| chain.moments.squares[at]).sum();
            let jumps: f64 = chains.iter().map(|chain| chain.jumps[at]).sum();
            4.0 * (within + chains[0].moments.count * between) / jumps - 1.0
        };
        (0..chains[0].jumps.len()).map(time).fold(1.0, f64::max)
    }
}

/// That between successive steps of an autoregression with this correlation time.
pub(super) fn correlation(time: f64) -> f64 {
    1.0 - 2.0 / (time + 1.0)
}
