//! Seeded tests of the sampler, through its public interface.

mod approximate;
mod auto;
mod correctness;
mod generators;
mod gibbs;
mod invariance;
mod kernels;
#[path = "../../../ergode-compile/tests/oracle/layers.rs"]
mod layers;
mod methods;
mod modes;
mod riemannian;
mod running;
mod sgld;
mod tempering;
mod tuning;

use std::ops::ControlFlow;

use ergode_sample::{Checkpoint, Density, Part, Report, Settings, Source, Target, run, run_part};

/// A target made of a dimension and a closure.
struct Function<F>(usize, F);

impl<F: Fn(&[f64], &mut [f64]) -> f64 + Sync> Target for Function<F> {
    fn dimension(&self) -> usize {
        self.0
    }

    fn density(&self) -> impl Density {
        &self.1
    }
}

/// A normal whose neighbouring coordinates have this correlation, and whose
/// coordinate i has sd `scale(i)`.
fn normal(dimension: usize, correlation: f64, scale: impl Fn(usize) -> f64) -> impl Target {
    let precisions: Vec<f64> = (0..dimension).map(|i| scale(i).recip()).collect();
    let conditional = (1.0 - correlation * correlation).recip();
    Function(dimension, move |x: &[f64], gradient: &mut [f64]| {
        let mut previous = x[0] * precisions[0];
        let mut log_density = -0.5 * previous * previous;
        gradient[0] = -previous * precisions[0];
        for i in 1..x.len() {
            let residual = x[i] * precisions[i] - correlation * previous;
            log_density -= 0.5 * conditional * residual * residual;
            gradient[i] = -conditional * residual * precisions[i];
            gradient[i - 1] += conditional * residual * correlation * precisions[i - 1];
            previous = x[i] * precisions[i];
        }
        log_density
    })
}

fn seeded(seed: u64) -> Settings {
    Settings {
        seed,
        ..Settings::default()
    }
}

/// The rows of each chain, and what it reported.
fn sample(target: &impl Source, settings: &Settings) -> (Vec<Vec<f64>>, Vec<Report>) {
    let mut chains = vec![Vec::new(); settings.chains];
    let run = run(target, settings, &mut chains, |_| ControlFlow::Continue(()));
    assert!(run.error.is_none(), "{:?}", run.error);
    (chains, run.reports)
}

/// The draws of each chain, when each runs alone between its meetings.
fn sample_apart(target: &impl Source, settings: &Settings) -> Vec<Vec<f64>> {
    let mut chains = vec![Vec::new(); settings.chains];
    let mut met: Vec<Checkpoint> = Vec::new();
    loop {
        let mut waiting = Vec::new();
        for (index, draws) in chains.chunks_mut(1).enumerate() {
            let part = Part::Chain {
                index,
                checkpoint: met.get(index).cloned(),
            };
            let run = run_part(target, settings, part, draws, |_| ControlFlow::Continue(()));
            assert!(run.error.is_none(), "{:?}", run.error);
            waiting.extend(run.waiting);
        }
        if waiting.is_empty() {
            return chains;
        }
        Checkpoint::meet(&mut waiting);
        met = waiting;
    }
}

/// The longest correlation time, in draws, that a test allows for unless it
/// names another.
const USUAL_TIME: f64 = 5.0;

/// Asserts that the mean of `quantity` is within four standard errors of
/// `exact`.
#[track_caller]
fn assert_mean(
    chains: &[Vec<f64>],
    dimension: usize,
    exact: f64,
    quantity: impl Fn(&[f64]) -> f64,
) {
    assert_slow_mean(USUAL_TIME, chains, dimension, exact, quantity);
}

/// The error comes from 25 batch means a chain. It counts only up to what this
/// correlation time would give, so that mixing worse is no way to pass.
#[track_caller]
fn assert_slow_mean(
    time: f64,
    chains: &[Vec<f64>],
    dimension: usize,
    exact: f64,
    quantity: impl Fn(&[f64]) -> f64,
) {
    let values: Vec<f64> = chains
        .iter()
        .flat_map(|chain| chain.chunks(dimension))
        .map(quantity)
        .collect();
    let batches: Vec<f64> = values
        .chunks(values.len() / chains.len() / 25)
        .map(|it| mean_and_error(it).0)
        .collect();
    let (mean, independent) = mean_and_error(&values);
    let error = mean_and_error(&batches).1.min(time.sqrt() * independent);
    assert!(
        (mean - exact).abs() < 4.0 * error,
        "{mean} ± {error} is not {exact}"
    );
}

/// As if the values were independent.
fn mean_and_error(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    (
        mean,
        (values
            .iter()
            .map(|value| (value - mean).powi(2))
            .sum::<f64>()
            / (count * (count - 1.0)))
            .sqrt(),
    )
}
