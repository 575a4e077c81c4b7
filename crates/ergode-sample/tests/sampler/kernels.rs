//! Kernels that users put together, alone, tempered and annealed.

use std::ops::ControlFlow;

use ergode_sample::compose::distributions::{Exp1, StandardNormal};
use ergode_sample::compose::*;
use ergode_sample::{Method, Settings, Variable, run};

use crate::invariance::Skewed;
use crate::{assert_mean, sample, seeded};

type Pair = [f64; 2];
type Boxed = Box<dyn Kernel<Pair>>;

/// A system of two reals, made of functions.
#[derive(Clone, Copy)]
struct Plane<'a> {
    start: &'a (dyn Fn(&mut Context) -> Pair + Sync),
    log_density: fn(&Pair) -> f64,
    log_reference: fn(&Pair) -> f64,
    kernel: fn() -> Boxed,
}

impl System for Plane<'_> {
    type State = Pair;

    fn start(&self, context: &mut Context) -> Pair {
        (self.start)(context)
    }

    fn log_density(&self, x: &Pair) -> f64 {
        (self.log_density)(x)
    }

    fn log_reference(&self, x: &Pair) -> f64 {
        (self.log_reference)(x)
    }

    fn kernel(&self) -> impl Kernel<Pair> {
        (self.kernel)()
    }

    fn variables(&self) -> Vec<Variable> {
        vec![Variable::new("x", &[2])]
    }

    fn write_draw(&self, x: &Pair, row: &mut [f64]) {
        row.copy_from_slice(x);
    }
}

fn normal(context: &mut Context) -> f64 {
    context.sample(StandardNormal)
}

fn skewed(x: &Pair) -> f64 {
    Skewed::log_density_gradient(x, &mut [0.0; 2])
}

fn keeps_skewed(kernel: fn() -> Boxed, method: Method) -> bool {
    let target = Skewed::new();
    let system = Plane {
        start: &|_| target.start(),
        log_density: skewed,
        log_reference: |_| 0.0,
        kernel,
    };
    target.is_left_invariant(
        &Composed(system),
        Settings {
            method,
            step_size: Some(1.2),
            ..seeded(1)
        },
    )
}

/// A step that drifts to the right, and its log Hastings ratio.
fn drift(context: &mut Context) -> (f64, f64) {
    let step = 0.5 + normal(context);
    (step, -step)
}

/// With a `weight` of 1 it is right.
fn drifting(weight: f64) -> impl Kernel<Pair> {
    metropolis(move |x: &mut Pair, context| {
        let (step, log_hastings) = drift(context);
        x[context.site()] += step;
        weight * log_hastings
    })
}

fn local_drifting(log_density: fn(&Pair) -> f64) -> impl Kernel<Pair> {
    let propose = move |x: &Pair, context: &mut Context| {
        let (step, log_hastings) = drift(context);
        let mut moved = *x;
        moved[context.site()] += step;
        Proposal {
            log_hastings,
            ..Proposal::new(moved, log_density(&moved) - log_density(x))
        }
    };
    local_metropolis(propose, |x, moved| *x = moved)
}

fn logistic(context: &mut Context) -> f64 {
    (context.sample::<f64, _>(Exp1) / context.sample::<f64, _>(Exp1)).ln()
}

fn second_by_gibbs() -> impl Kernel<Pair> {
    gibbs(|x: &mut Pair, context| x[1] = x[0] + logistic(context))
}

fn first_as_block() -> impl Kernel<Pair> {
    let conditional = |x: &Pair, _: &Context, gradient: &mut [f64]| {
        let mut both = [0.0; 2];
        let log_density = Skewed::log_density_gradient(x, &mut both);
        gradient[0] = both[0];
        log_density
    };
    block(|x: &mut Pair, _| &mut x[..1], conditional)
}

fn sliced() -> impl Kernel<Pair> {
    slice(|x: &mut Pair, site| &mut x[site]).sweep(2)
}

#[test]
fn composed_kernels_are_invariant() {
    let kernels: [fn() -> Boxed; 6] = [
        || drifting(1.0).sweep(2).boxed(),
        || local_drifting(skewed).sweep(2).boxed(),
        || sliced().boxed(),
        || {
            local_slice(|x: &mut Pair, _| &mut x[0], |x, _| skewed(x))
                .then(second_by_gibbs())
                .boxed()
        },
        || second_by_gibbs().then(first_as_block()).boxed(),
        || {
            mixture(vec![
                (3.0, drifting(1.0).boxed()),
                (1.0, second_by_gibbs().boxed()),
            ])
            .sweep(2)
            .boxed()
        },
    ];
    for (number, kernel) in kernels.into_iter().enumerate() {
        assert!(keeps_skewed(kernel, Method::Auto), "kernel {number}");
    }
    assert!(keeps_skewed(kernels[4], Method::Mala) && keeps_skewed(kernels[4], Method::RandomWalk));
}

#[test]
fn a_missing_hastings_ratio_is_caught() {
    assert!(!keeps_skewed(
        || drifting(0.0).sweep(2).boxed(),
        Method::Auto
    ));
}

const RHO: f64 = 0.8;

const CORRELATED: Plane = Plane {
    start: &|context| [normal(context), normal(context)],
    log_density: |[x, y]| -0.5 * (x * x - 2.0 * RHO * x * y + y * y) / (1.0 - RHO * RHO),
    log_reference: |_| 0.0,
    kernel: || {
        let draw = |x: &mut Pair, context: &mut Context| {
            x[context.site()] =
                RHO * x[1 - context.site()] + (1.0 - RHO * RHO).sqrt() * normal(context);
        };
        gibbs(draw).sweep(2).boxed()
    },
};

fn walking() -> Boxed {
    metropolis(|x: &mut Pair, context| {
        x.iter_mut()
            .for_each(|x| *x += context.scale() * normal(context));
        0.0
    })
    .boxed()
}

#[test]
fn gibbs_on_a_bivariate_normal_has_lag_one_correlation_rho_squared() {
    let (chains, _) = sample(
        &Composed(CORRELATED),
        &Settings {
            draws: 25_001,
            ..seeded(1)
        },
    );
    let products = |chain: &Vec<f64>| chain.windows(3).step_by(2).map(|x| x[0] * x[2]).collect();
    assert_mean(
        &chains.iter().map(products).collect::<Vec<_>>(),
        1,
        RHO * RHO,
        |product| product[0],
    );
}

#[test]
fn kernels_tune_themselves_to_any_scale_and_threads_change_nothing() {
    let kernels: [fn() -> Boxed; 3] = [
        walking,
        || sliced().boxed(),
        || {
            let conditional = |x: &Pair, context: &Context, gradient: &mut [f64]| {
                gradient[0] = -1e6 * x[context.site()];
                0.5 * gradient[0] * x[context.site()]
            };
            block(|x: &mut Pair, site| &mut x[site..=site], conditional)
                .sweep(2)
                .boxed()
        },
    ];
    for kernel in kernels {
        let system = Composed(Plane {
            log_density: |[x, y]| -5e5 * (x * x + y * y),
            kernel,
            ..CORRELATED
        });
        let [(chains, _), (threaded, _)] = [1, 3].map(|threads| {
            sample(
                &system,
                &Settings {
                    threads: Some(threads),
                    draws: 2000,
                    ..seeded(2)
                },
            )
        });
        assert_mean(&chains, 2, 1e-6, |x| x[1] * x[1]);
        let long_moves = chains[0]
            .windows(3)
            .filter(|x| (x[0] - x[2]).abs() > 1e-3)
            .count();
        assert!(long_moves > 400 && chains == threaded, "{long_moves}");
    }
}

/// Under a prior of sd 10, a likelihood with peaks of sd 0.2 at -6 and 6, and
/// of areas 1 and 3.
const PEAKS: Plane = Plane {
    start: &|_| [-6.0, 0.0],
    log_density: |&[x, _]| peaks(x).0,
    log_reference: |[x, y]| -0.005 * x * x - 0.5 * y * y,
    kernel: walking,
};

/// The log likelihood and its slope.
fn peaks(x: f64) -> (f64, f64) {
    let (centre, area) = if x < 0.0 { (-6.0, 1.0) } else { (6.0, 3.0) };
    let height = area / (0.2 * std::f64::consts::TAU.sqrt());
    (
        height.ln() - 12.5 * (x - centre).powi(2),
        25.0 * (centre - x),
    )
}

const PEAK_KERNELS: [fn() -> Boxed; 3] = [
    || walking().sweep(4).boxed(),
    || sliced().boxed(),
    peak_blocks,
];

fn peak_blocks() -> Boxed {
    let conditional = |&[x, _]: &Pair, context: &Context, gradient: &mut [f64]| {
        gradient[0] = context.beta() * peaks(x).1 - 0.01 * x;
        context.beta() * peaks(x).0 - 0.005 * x * x
    };
    // The second coordinate is in the prior alone, so its conditional is the
    // same at every temperature.
    let second = gibbs(|x: &mut Pair, context| {
        context.beta();
        x[1] = normal(context);
    });
    block(|x: &mut Pair, _| &mut x[..1], conditional)
        .then(second)
        .boxed()
}

#[test]
fn tempering_weighs_far_modes_and_finds_the_evidence_around_any_kernel() {
    let variance: f64 = 100.04;
    let exact = 4_f64.ln() - 0.5 * (std::f64::consts::TAU * variance).ln() - 18.0 / variance;
    for kernel in PEAK_KERNELS {
        let settings = Settings {
            method: Method::Tempering,
            chains: 10,
            ..seeded(3)
        };
        let (chains, reports) = sample(&Composed(Plane { kernel, ..PEAKS }), &settings);
        assert_mean(&chains, 2, 0.75, |x| f64::from(x[0] > 0.0));
        let outcomes: Vec<_> = reports
            .iter()
            .map(|report| report.tempering.unwrap())
            .collect();
        let errors: Vec<f64> = outcomes
            .iter()
            .map(|outcome| outcome.log_evidence - exact)
            .collect();
        let mean = errors.iter().sum::<f64>() / 10.0;
        let square = errors.iter().map(|e| e * e).sum::<f64>() / 10.0;
        assert!(
            mean.abs() < 4.0 * ((square - mean * mean) / 9.0).sqrt() && square < 0.05,
            "{errors:?}"
        );
        assert!(
            outcomes.iter().all(|outcome| outcome.round_trips > 10) && reports[0].notes.is_empty()
        );
    }
    let (untempered, _) = sample(&Composed(PEAKS), &seeded(3));
    assert!(untempered.iter().flatten().step_by(2).all(|&x| x < 0.0));
}

#[test]
fn tempering_says_when_the_reference_looks_improper() {
    let settings = Settings {
        method: Method::Tempering,
        chains: 40,
        draws: 10,
        ..seeded(1)
    };
    let (_, reports) = sample(
        &Composed(Plane {
            kernel: walking,
            ..CORRELATED
        }),
        &settings,
    );
    let says_so =
        |report: &&ergode_sample::Report| report.notes.iter().any(|note| note.contains("improper"));
    let count = reports.iter().filter(says_so).count();
    assert!(count > reports.len() / 2, "{count}");
}

#[test]
fn annealing_finds_the_peak_among_many_in_any_units() {
    /// Rastrigin's function, which has a local peak near every pair of whole
    /// numbers.
    fn rugged(x: &Pair) -> f64 {
        x.iter()
            .map(|x| 10.0 * (std::f64::consts::TAU * x).cos() - 10.0 - x * x)
            .sum()
    }
    let units: [fn(&Pair) -> f64; 3] = [rugged, |x| 1e-9 * rugged(x), |x| 1e9 * (rugged(x) - 1.0)];
    for log_density in units {
        let start = &|context: &mut Context| [(); 2].map(|()| context.random_range(2.0..9.0));
        let system = Plane {
            start,
            log_density,
            kernel: || walking().sweep(5).boxed(),
            ..CORRELATED
        };
        let best = anneal(
            &system,
            &Annealing {
                seed: 1,
                ..Annealing::default()
            },
        )
        .unwrap();
        assert!(
            best.frozen && best.state.iter().all(|x| x.abs() < 1e-3),
            "{best:?}"
        );
        let quench = Annealing {
            seed: 1,
            searches: 1,
            first_beta: Some(1e15),
            ..Annealing::default()
        };
        assert!(anneal(&system, &quench).unwrap().log_density < best.log_density);
    }
}

#[test]
fn annealing_works_around_any_kernel() {
    for kernel in PEAK_KERNELS {
        let annealing = Annealing {
            seed: 1,
            first_beta: Some(1e-3),
            ..Annealing::default()
        };
        let best = anneal(&Plane { kernel, ..PEAKS }, &annealing).unwrap();
        assert!(
            best.frozen && (best.state[0] - 6.0).abs() < 1e-4,
            "{best:?}"
        );
    }
}

#[test]
fn annealing_gives_up_on_a_density_with_no_peak() {
    let system = Plane {
        log_density: |x| x[0],
        kernel: walking,
        ..CORRELATED
    };
    assert!(
        !anneal(
            &system,
            &Annealing {
                seed: 1,
                max_stages: 50,
                ..Annealing::default()
            }
        )
        .unwrap()
        .frozen
    );
    let error = anneal(
        &system,
        &Annealing {
            speed: f64::NAN,
            ..Annealing::default()
        },
    )
    .unwrap_err();
    assert!(error.to_string().contains("speed"));
}

#[test]
fn mistakes_in_a_system_are_named() {
    let with = |kernel| Plane {
        kernel,
        ..CORRELATED
    };
    let lost = || gibbs(|x: &mut Pair, _| x[0] = f64::NAN).boxed();
    for (system, method, expected) in [
        (
            CORRELATED,
            Method::Tempering,
            "`gibbs` conditional ignores the temperature",
        ),
        (
            with(|| first_as_block().boxed()),
            Method::Tempering,
            "`block` conditional ignores",
        ),
        (CORRELATED, Method::Ula, "`auto` runs its kernel"),
        (
            with(|| local_drifting(skewed).boxed()),
            Method::Auto,
            "said that `log_density` would change by",
        ),
        (
            with(|| mixture(vec![(-1.0, sliced())]).boxed()),
            Method::Auto,
            "weights must be",
        ),
        (with(lost), Method::Auto, "check its conditionals"),
        (
            with(|| block(|x: &mut Pair, _| x, |_, _, _| f64::NAN).boxed()),
            Method::Auto,
            "no finite log density",
        ),
        (
            Plane {
                log_density: |_| f64::NAN,
                ..CORRELATED
            },
            Method::Auto,
            "can't start",
        ),
    ] {
        let settings = Settings {
            method,
            chains: 1,
            ..seeded(1)
        };
        let run = run(&Composed(system), &settings, &mut [Vec::new()], |_| {
            ControlFlow::Continue(())
        });
        let message = run.error.expect(expected).to_string();
        assert!(message.contains(expected), "{message}");
    }
}
