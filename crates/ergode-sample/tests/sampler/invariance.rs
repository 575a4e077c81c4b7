//! Every exact kernel leaves its target as it is, and moves.
//!
//! Many chains start at exact draws and make a few frozen transitions. If the
//! kernel is right their ends are exact draws too, however slowly it mixes, so
//! a Kolmogorov-Smirnov test applies as it stands.

use std::sync::Mutex;

use ergode_sample::{Chain, Density, Event, Method, Metric, Settings, Source, Target, TargetError};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;

use crate::auto::funnel;
use crate::{sample, seeded};

/// A skewed pair: x₀ is the logarithm of an exponential variable, and x₁ is
/// logistic about x₀.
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

    /// Two independent uniform variables if `x` is an exact draw, and a third
    /// that depends on both.
    fn uniforms(x: &[f64]) -> [f64; 3] {
        let u = -(-x[0].exp()).exp_m1();
        let v = 1.0 / (1.0 + (x[0] - x[1]).exp());
        [u, v, u * v * (1.0 - (u * v).ln())]
    }

    /// Runs `source`, whose chains take their starts from here, one each.
    pub fn is_left_invariant(&self, source: &impl Source, settings: Settings) -> bool {
        const CHAINS: usize = 20_000;
        let settings = Settings {
            chains: CHAINS,
            draws: 5,
            warmup: Some(0),
            threads: Some(1),
            ..settings
        };
        let (chains, _) = sample(source, &settings);
        let ends: Vec<&[f64]> = chains
            .iter()
            .map(|chain| &chain[chain.len() - 2..])
            .collect();
        let starts = std::mem::take(&mut self.0.lock().unwrap().1);
        assert_eq!(starts.len(), CHAINS);
        for i in 0..2 {
            let moved = starts
                .iter()
                .zip(&ends)
                .filter(|(start, end)| (start[i] - end[i]).abs() > 0.1);
            assert!(moved.count() > CHAINS / 2, "coordinate {i} hardly moves");
        }
        (0..3).all(|i| is_uniform(ends.iter().map(|end| Skewed::uniforms(end)[i]).collect()))
    }
}

/// A right kernel fails this once in ten thousand.
fn is_uniform(mut values: Vec<f64>) -> bool {
    let count = values.len() as f64;
    values.sort_by(f64::total_cmp);
    let gap = |(rank, value): (usize, &f64)| (value - (rank as f64 + 0.5) / count).abs();
    values
        .iter()
        .enumerate()
        .map(gap)
        .all(|gap| gap < 2.23 / count.sqrt())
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
    target.is_left_invariant(
        &target,
        Settings {
            method,
            step_size: Some(1.2),
            ..seeded(1)
        },
    )
}

#[test]
fn exact_methods_are_invariant() {
    for method in [
        Method::Nuts,
        Method::Hmc,
        Method::Mala,
        Method::RandomWalk,
        Method::Pcn,
        Method::Gibbs,
    ] {
        assert!(is_invariant(method), "{method:?}");
    }
}

/// Warms up a chain of `auto`, and has it make one draw from each of many exact
/// ones. Returns the ends, and the share of them that only the split integrator
/// made.
fn after_auto(
    target: &impl Target,
    settings: &Settings,
    mut exact: impl FnMut() -> Vec<f64>,
) -> (Vec<Vec<f64>>, f64) {
    const DRAWS: u32 = 50_000;
    let mut chain = Chain::new(settings, 0, target.dimension(), target.cost()).unwrap();
    let mut density = target.density();
    let mut draw = |chain: &mut Chain| loop {
        let (point, gradient) = chain.ask();
        let log_density = density
            .log_density_gradient(point, gradient.unwrap())
            .unwrap();
        if let Event::Draw(transition) = chain.tell(log_density).unwrap() {
            break transition;
        }
    };
    draw(&mut chain);
    let mut ends = Vec::new();
    let mut split = 0;
    let mut moved = 0;
    for _ in 0..DRAWS {
        let start = exact();
        chain.move_to(&start);
        split += u32::from(draw(&mut chain).depth == 0);
        moved += u32::from((chain.position()[0] - start[0]).abs() > 0.01);
        ends.push(chain.position().to_vec());
    }
    assert!(moved > DRAWS / 2);
    (ends, f64::from(split) / f64::from(DRAWS))
}

/// The split integrator, under a warped map.
#[test]
fn the_usual_kernel_of_auto_is_invariant() {
    let target = Skewed::new();
    let (ends, split) = after_auto(&target, &seeded(1), || target.start().to_vec());
    assert!(
        split > 0.5
            && (0..3)
                .all(|i| is_uniform(ends.iter().map(|end| Skewed::uniforms(end)[i]).collect()))
    );
}

/// The split integrator under a re-centring, and without one NUTS with varied
/// and cut steps, several times a draw.
#[test]
fn the_kernels_of_auto_in_a_funnel_are_invariant() {
    for (metric, is_split) in [(Metric::Auto, true), (Metric::Diagonal, false)] {
        let mut random = SmallRng::seed_from_u64(2);
        let exact = || {
            let mut normal = || random.sample::<f64, _>(StandardNormal);
            let v = 3.0 * normal();
            [v].into_iter()
                .chain((1..6).map(|_| (0.5 * v).exp() * normal()))
                .collect()
        };
        let (ends, split) = after_auto(
            &funnel(6),
            &Settings {
                metric,
                ..seeded(3)
            },
            exact,
        );
        let cdf = |z: f64| 0.5 * libm::erfc(-z / 2_f64.sqrt());
        assert_eq!(split > 0.5, is_split);
        assert!(is_uniform(ends.iter().map(|x| cdf(x[0] / 3.0)).collect()));
        assert!(is_uniform(
            ends.iter()
                .map(|x| cdf(x[1] * (-0.5 * x[0]).exp()))
                .collect()
        ));
    }
}

/// With two replicas, the only one that needs an exact start is the target's.
#[test]
fn tempering_is_invariant() {
    let target = Skewed::new();
    let settings = Settings {
        method: Method::Tempering,
        replicas: Some(2),
        ..seeded(2)
    };
    assert!(target.is_left_invariant(&target, settings));
}

/// Many steps this long are cut in half, or refused by the reverse check.
#[test]
fn riemannian_hmc_is_invariant() {
    let target = Skewed::new();
    let settings = Settings {
        method: Method::Riemannian,
        step_size: Some(1.2),
        steps: Some(1),
        ..seeded(1)
    };
    assert!(target.is_left_invariant(&target, settings));
}

#[test]
fn a_kernel_without_its_test_is_caught() {
    let target = Skewed::new();
    let settings = Settings {
        method: Method::Ula,
        step_size: Some(0.7),
        ..seeded(1)
    };
    assert!(!target.is_left_invariant(&target, settings));
}
