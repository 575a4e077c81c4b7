//! Random walk, the Langevin methods and HMC have the properties that theory
//! gives them.

use std::f64::consts::FRAC_2_PI;
use std::ops::ControlFlow;

use ergode_sample::{
    Density, Error, Method, Metric, NoGradient, Settings, Sink, Source, Target, TargetError,
    Transition, run,
};

use crate::{Function, assert_mean, normal, sample, seeded};

/// Keeps one number from each transition.
#[derive(Clone)]
struct Statistic(fn(&Transition) -> f64, Vec<f64>);

impl Sink for Statistic {
    fn record(&mut self, transition: &Transition, _: &[f64]) -> Result<(), TargetError> {
        self.1.push(self.0(transition));
        Ok(())
    }
}

fn statistic(
    source: &impl Source,
    settings: &Settings,
    of: fn(&Transition) -> f64,
) -> Vec<Vec<f64>> {
    let mut sinks = vec![Statistic(of, Vec::new()); settings.chains];
    assert!(
        run(source, settings, &mut sinks, |_| ControlFlow::Continue(()))
            .error
            .is_none()
    );
    sinks.into_iter().map(|sink| sink.1).collect()
}

fn failure(source: &impl Source, settings: &Settings) -> Option<Error> {
    run(source, settings, &mut [Vec::new()], |_| {
        ControlFlow::Continue(())
    })
    .error
}

fn stepping(method: Method, step_size: f64) -> Settings {
    Settings {
        method,
        step_size: Some(step_size),
        draws: 50_000,
        ..seeded(1)
    }
}

#[test]
fn a_random_walk_accepts_at_the_known_rate() {
    for step in [0.1, 2.4, 25.0] {
        let rates = statistic(
            &normal(1, 0.0, |_| 1.0),
            &stepping(Method::RandomWalk, step),
            |t| t.acceptance,
        );
        assert_mean(&rates, 1, FRAC_2_PI * (2.0 / step).atan(), |rate| rate[0]);
    }
}

#[test]
fn one_step_methods_tune_to_their_best_rates() {
    for (method, dimension, best) in [
        (Method::RandomWalk, 1, 0.44),
        (Method::RandomWalk, 20, 0.24),
        (Method::Mala, 20, 0.57),
    ] {
        let settings = Settings {
            method,
            draws: 5000,
            chains: 8,
            ..seeded(2)
        };
        let rates = statistic(&normal(dimension, 0.5, |_| 30.0), &settings, |t| {
            t.acceptance
        })
        .concat();
        let rate = rates.iter().sum::<f64>() / rates.len() as f64;
        assert!(
            (rate - best).abs() < 0.03,
            "{method:?} in {dimension} dimensions accepts {rate}"
        );
    }
}

#[test]
fn every_method_learns_scales_and_correlations() {
    let target = normal(4, 0.999, |i| 10_f64.powi(i as i32 - 2));
    for method in [Method::RandomWalk, Method::Mala, Method::Hmc] {
        let (chains, reports) = sample(
            &target,
            &Settings {
                method,
                draws: 25_000,
                ..seeded(3)
            },
        );
        assert_mean(&chains, 4, 1.0, |x| x[2] * x[2]);
        assert_mean(&chains, 4, 0.999, |x| x[1] * x[3] / 0.999);
        for tuning in reports.iter().map(|report| report.tuning.unwrap()) {
            assert!(
                tuning.metric == Metric::Dense && tuning.step_size > 0.5,
                "{method:?}: {tuning:?}"
            );
        }
    }
}

struct Laplace;

impl Target for Laplace {
    fn dimension(&self) -> usize {
        1
    }

    fn density(&self) -> impl Density {
        NoGradient(|x: &[f64]| -x[0].abs())
    }
}

#[test]
fn pcn_needs_few_steps_on_a_thin_normal() {
    let target = normal(8, 0.999, |i| 3_f64.powi(i as i32 - 4));
    let settings = Settings {
        method: Method::Pcn,
        ..seeded(3)
    };
    let (chains, reports) = sample(&target, &settings);
    assert_mean(&chains, 8, 1.0, |x| x[4] * x[4]);
    assert_mean(&chains, 8, 0.999 * 0.999, |x| x[3] * x[5]);
    assert!(
        reports
            .iter()
            .all(|report| report.gradient_evaluations == 0)
    );
    // A random walk would take 27 steps for each effective draw.
    assert!(
        statistic(&target, &settings, |t| t.steps.into())
            .iter()
            .all(|steps| steps[0] < 12.0)
    );
    assert!(
        failure(&normal(51, 0.0, |_| 1.0), &settings)
            .unwrap()
            .to_string()
            .contains("at most 50")
    );
}

#[test]
fn methods_without_gradients_find_a_far_target_of_unlike_scales() {
    let means = [1e5, 1.0, -300.0, 5.0];
    let sds = [1.0, 1e-5, 1e-2, 100.0];
    let standard = |x: &[f64], i: usize| (x[i] - means[i]) / sds[i];
    let target = Function(4, |x: &[f64], _: &mut [f64]| {
        (0..4).map(|i| -0.5 * standard(x, i).powi(2)).sum()
    });
    for (method, thin) in [(Method::Pcn, 1), (Method::RandomWalk, 10)] {
        let (chains, _) = sample(
            &target,
            &Settings {
                method,
                thin,
                ..seeded(5)
            },
        );
        // A chain that has not arrived would also inflate the standard error.
        assert!(
            chains
                .concat()
                .chunks(4)
                .all(|x| (0..4).all(|i| standard(x, i).abs() < 6.0))
        );
        (0..4).for_each(|i| assert_mean(&chains, 4, 1.0, |x| standard(x, i).powi(2)));
    }
}

#[test]
fn a_target_without_a_gradient_gets_a_method_that_needs_none() {
    let (chains, reports) = sample(
        &Laplace,
        &Settings {
            draws: 25_000,
            ..seeded(4)
        },
    );
    assert_mean(&chains, 1, 2.0, |x| x[0] * x[0]);
    assert!(
        reports
            .iter()
            .all(|report| report.gradient_evaluations == 0)
    );
    let refusal = failure(
        &Laplace,
        &Settings {
            method: Method::Mala,
            ..seeded(4)
        },
    )
    .unwrap()
    .to_string();
    assert!(refusal.contains("`mala` needs a gradient") && refusal.contains("`random-walk`"));
}

#[test]
fn ula_inflates_the_variance_and_mala_does_not() {
    let target = normal(1, 0.0, |_| 1.0);
    for e in [0.5, 2.0, 3.9] {
        assert_mean(
            &sample(&target, &stepping(Method::Ula, e)).0,
            1,
            1.0 / (1.0 - e / 4.0),
            |x| x[0] * x[0],
        );
        assert_mean(
            &sample(&target, &stepping(Method::Mala, e)).0,
            1,
            1.0,
            |x| x[0] * x[0],
        );
    }
}

#[test]
fn self_tuned_ula_has_the_bias_of_its_step() {
    let settings = Settings {
        method: Method::Ula,
        draws: 500_000,
        chains: 1,
        ..seeded(5)
    };
    let (chains, reports) = sample(&normal(1, 0.0, |_| 100.0), &settings);
    let e = reports[0].tuning.unwrap().step_size;
    assert!(e < 0.2);
    assert_mean(&chains, 1, 1e4 / (1.0 - e / 4.0), |x| x[0] * x[0]);
}

#[test]
fn ula_blows_up_from_a_step_of_four() {
    for e in [4.0, 4.1, 1e6] {
        let error = failure(&normal(1, 0.0, |_| 1.0), &stepping(Method::Ula, e)).unwrap();
        assert!(
            error.to_string().contains(&format!("step size {e} ")),
            "{error}"
        );
    }
}

#[test]
fn hmc_takes_the_steps_asked_for() {
    let target = normal(3, 0.5, |_| 1.0);
    let range = |jitter| {
        let settings = Settings {
            method: Method::Hmc,
            steps: Some(10),
            jitter,
            ..seeded(6)
        };
        let steps = statistic(&target, &settings, |t| t.steps.into()).concat();
        steps.iter().fold((f64::MAX, 0.0), |(least, most), &n| {
            (n.min(least), n.max(most))
        })
    };
    assert_eq!([None, Some(0.3)].map(range), [(10.0, 10.0), (7.0, 13.0)]);
}

#[test]
fn thinning_keeps_every_nth_draw() {
    let target = normal(1, 0.0, |_| 1.0);
    let draws = |draws, thin| {
        sample(
            &target,
            &Settings {
                draws,
                thin,
                chains: 1,
                ..seeded(7)
            },
        )
        .0
        .concat()
    };
    assert_eq!(
        draws(10, 3),
        draws(30, 1)
            .into_iter()
            .skip(2)
            .step_by(3)
            .collect::<Vec<_>>()
    );
}
