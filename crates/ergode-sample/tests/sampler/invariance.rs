//! Every exact kernel leaves its target as it is, and moves.
//!
//! Many chains start at exact draws and make a few frozen transitions. If the kernel is right their ends are
//! exact draws too, however slowly it mixes, so a Kolmogorov-Smirnov test applies as it stands.

use std::sync::Mutex;

use ergode_sample::{Density, Method, Settings, Source, Target, TargetError};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::{sample, seeded};

/// A skewed pair: x₀ is the logarithm of an exponential variable, and x₁ is logistic about x₀.
///
/// It hands out exact draws as starting points, and remembers them.
pub struct Skewed(Mutex<(SmallRng, Vec<[f64; 2]>)>);

impl Skewed {
    pub fn new() -> Skewed {
        Skewed(Mutex::new((SmallRng::seed_from_u64(1), Vec::new())))
    }

    pub fn start(&self) -> [f64; 2] {
        let (random, starts) = &mut *self.0.lock().unwrap();
        let [u, v]: [f64; 2] = random.random();
        let first = (-(-u).ln_1p()).ln();
        starts.push([first, first + (v / (1.0 - v)).ln()]);
        starts[starts.len() - 1]
    }

    pub fn log_density_gradient(x: &[f64], gradient: &mut [f64]) -> f64 {
        let half = 0.5 * (x[1] - x[0]);
        gradient.copy_from_slice(&[1.0 - x[0].exp() + half.tanh(), -half.tanh()]);
        x[0] - x[0].exp() - 2.0 * half.cosh().ln()
    }

    /// Two independent uniform variables if `x` is an exact draw, and a third that depends on both.
    fn uniforms(x: &[f64]) -> [f64; 3] {
        let (u, v) = (-(-x[0].exp()).exp_m1(), 1.0 / (1.0 + (x[0] - x[1]).exp()));
        [u, v, u * v * (1.0 - (u * v).ln())]
    }

    /// Runs `source`, whose chains take their starts from here, one each.
    pub fn is_left_invariant(&self, source: &impl Source, settings: Settings) -> bool {
        const CHAINS: usize = 20_000;
        let settings = Settings { chains: CHAINS, draws: 5, warmup: Some(0), threads: Some(1), ..settings };
        let (chains, _) = sample(source, &settings);
        let ends: Vec<&[f64]> = chains.iter().map(|chain| &chain[chain.len() - 2..]).collect();
        let starts = std::mem::take(&mut self.0.lock().unwrap().1);
        assert_eq!(starts.len(), CHAINS);
        for i in 0..2 {
            let moved = starts.iter().zip(&ends).filter(|(start, end)| (start[i] - end[i]).abs() > 0.1);
            assert!(moved.count() > CHAINS / 2, "coordinate {i} hardly moves");
        }
        (0..3).all(|i| {
            let mut values: Vec<f64> = ends.iter().map(|end| Skewed::uniforms(end)[i]).collect();
            values.sort_by(f64::total_cmp);
            let gap = |(rank, value): (usize, &f64)| (value - (rank as f64 + 0.5) / CHAINS as f64).abs();
            // A right kernel exceeds this once in ten thousand.
            values.iter().enumerate().map(gap).all(|gap| gap < 2.23 / (CHAINS as f64).sqrt())
        })
    }
}

impl Target for Skewed {
    fn dimension(&self) -> usize {
        2
    }

    fn density(&self) -> impl Density {
        Skewed::log_density_gradient
    }

    fn initialise(&self, point: &mut [f64]) -> Result<(), TargetError> {
        point.copy_from_slice(&self.start());
        Ok(())
    }
}

/// The step is long, so that a slip in the Metropolis test shows.
fn is_invariant(method: Method) -> bool {
    let target = Skewed::new();
    target.is_left_invariant(&target, Settings { method, step_size: Some(1.2), ..seeded(1) })
}

#[test]
fn exact_methods_are_invariant() {
    for method in [Method::Nuts, Method::Hmc, Method::Mala, Method::RandomWalk, Method::Pcn, Method::Gibbs] {
        assert!(is_invariant(method), "{method:?}");
    }
}

/// With two replicas, the only one that needs an exact start is the target's.
#[test]
fn tempering_is_invariant() {
    let target = Skewed::new();
    let settings = Settings { method: Method::Tempering, replicas: Some(2), ..seeded(2) };
    assert!(target.is_left_invariant(&target, settings));
}

/// Many steps this long are cut in half, or refused by the reverse check.
#[test]
fn riemannian_hmc_is_invariant() {
    let target = Skewed::new();
    let settings = Settings { method: Method::Riemannian, step_size: Some(1.2), steps: Some(1), ..seeded(1) };
    assert!(target.is_left_invariant(&target, settings));
}

#[test]
fn a_kernel_without_its_test_is_caught() {
    let target = Skewed::new();
    let settings = Settings { method: Method::Ula, step_size: Some(0.7), ..seeded(1) };
    assert!(!target.is_left_invariant(&target, settings));
}
