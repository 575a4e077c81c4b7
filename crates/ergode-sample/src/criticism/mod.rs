//! The estimators by which a fit is checked and compared. They work on draws and
//! on log densities, and know nothing of where those come from.

mod bridge;
mod evidence;
mod importance;
mod moment_matching;
mod power_scaling;
mod quadrature;
mod ranks;
mod stacking;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rand::seq::SliceRandom;

pub use bridge::{LogRatio, bridge};
pub use evidence::log_integral;
pub use importance::{Prediction, Weights, pareto_threshold};
pub use moment_matching::match_moments;
pub use power_scaling::PowerScaling;
pub use quadrature::Quadrature;
pub use ranks::{RANKS, rank, uniformity};
pub use stacking::stacking_weights;

use crate::error::Error;
use crate::math::random::{self, Random};
use crate::math::vector::mean;
use crate::settings::Settings;
use crate::threads;

/// The seed and the threads of a check, and the flag that stops it.
#[derive(Clone)]
pub struct Control {
    pub seed: u64,
    /// `None` uses every core. The results don't depend on it.
    pub threads: Option<usize>,
    pub stop: Arc<AtomicBool>,
}

impl Control {
    pub fn new(seed: u64) -> Control {
        Control {
            seed,
            threads: None,
            stop: Arc::default(),
        }
    }

    /// The default sampler's, with a seed of its own for each `run`.
    pub fn settings(&self, run: usize) -> Settings {
        Settings {
            seed: self.key(run, 0) >> 33,
            threads: self.threads,
            ..Settings::default()
        }
    }

    /// A hash of the seed and of two numbers.
    pub fn key(&self, stream: usize, number: usize) -> u64 {
        random::key(!self.seed, stream, number as u64)
    }

    pub fn go_on(&self) -> Result<(), Error> {
        match self.stop.load(Relaxed) {
            true => Err(Error::Stopped),
            false => Ok(()),
        }
    }

    /// The numbers below `count`, in a random order.
    pub fn shuffled(&self, count: usize) -> Vec<usize> {
        let mut order = Vec::from_iter(0..count);
        order.shuffle(&mut Random::new(self.seed, count));
        order
    }

    /// Maps the numbers below `count` on its threads. Each run of them has a
    /// `scratch` of its own.
    pub fn map<S, T: Send>(
        &self,
        count: usize,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, usize) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        const RUNS_BY_THREAD: usize = 4;
        let threads = self.settings(0).thread_count();
        let length = count.div_ceil(RUNS_BY_THREAD * threads).max(1);
        let run = |first: usize| {
            let mut scratch = scratch();
            let numbers = (first..count.min(first + length)).take_while(|_| self.go_on().is_ok());
            Vec::from_iter(numbers.map(|number| work(&mut scratch, number)))
        };
        let runs = threads::map(threads, |work| work(), (0..count).step_by(length), run);
        self.go_on()?;
        Ok(runs.into_iter().flatten().flatten().collect())
    }
}

/// The variance of the mean of some values of a chain, from the means of batches.
/// It is never less than for independent values.
fn variance_of_mean(values: &[f64]) -> f64 {
    const BATCHES: usize = 20;
    let of_independent = |values: &[f64]| {
        let centre = mean(values);
        let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
        squares / (values.len() * (values.len() - 1)) as f64
    };
    let batches = values.chunks_exact((values.len() / BATCHES).max(1));
    of_independent(values).max(of_independent(&Vec::from_iter(batches.map(mean))))
}

fn greatest(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}
