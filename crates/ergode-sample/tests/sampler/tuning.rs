//! Warm-up finds settings that make draws cheap, and leaves alone what it is
//! told to.

use ergode_sample::{Metric, Report, Settings, Target};

use crate::{Function, assert_mean, normal, sample, seeded};

fn reports(target: &impl Target, settings: &Settings) -> Vec<Report> {
    sample(target, settings).1
}

#[test]
fn correlations_are_whitened_away() {
    for report in reports(
        &normal(30, 0.999, |i| 10_f64.powi(i as i32 % 7 - 3)),
        &seeded(1),
    ) {
        assert_eq!(report.tuning.unwrap().metric, Metric::Dense);
        assert!(report.gradient_evaluations < 12_000, "{report:?}");
    }
}

#[test]
fn a_dense_metric_is_not_paid_for_in_vain() {
    for report in reports(&normal(100, 0.0, |i| 1.0 + i as f64), &seeded(2)) {
        assert_eq!(report.tuning.unwrap().metric, Metric::Diagonal);
        assert!(report.gradient_evaluations < 12_000, "{report:?}");
    }
}

#[test]
fn extreme_scales_are_found() {
    let (chains, _) = sample(&normal(2, 0.0, |i| [1e-12, 1e12][i]), &seeded(3));
    assert_mean(&chains, 2, 1e-24, |x| x[0] * x[0]);
    assert_mean(&chains, 2, 1e24, |x| x[1] * x[1]);
}

#[test]
fn a_higher_target_acceptance_gives_a_shorter_step() {
    let step = |target_accept| {
        let settings = Settings {
            target_accept: Some(target_accept),
            chains: 1,
            ..seeded(4)
        };
        reports(&normal(10, 0.0, |_| 1.0), &settings)[0]
            .tuning
            .unwrap()
            .step_size
    };
    assert!(step(0.6) > step(0.8) && step(0.8) > 1.5 * step(0.95) && step(0.95) > 1.5 * step(0.99));
}

#[test]
fn divergences_in_warm_up_shorten_the_step() {
    let step = |wall: f64| {
        let target = Function(10, |x: &[f64], gradient: &mut [f64]| {
            gradient
                .iter_mut()
                .zip(x)
                .for_each(|(slope, x)| *slope = -x);
            if x[0] > wall {
                f64::NAN
            } else {
                -0.5 * x.iter().map(|x| x * x).sum::<f64>()
            }
        });
        let settings = Settings {
            warmup: Some(400),
            ..seeded(4)
        };
        reports(&target, &settings)
            .iter()
            .map(|report| report.tuning.unwrap().step_size)
            .sum::<f64>()
    };
    assert!(step(2.0) < 0.7 * step(f64::INFINITY));
}

#[test]
fn warm_up_has_the_length_asked_for() {
    for metric in [Metric::Auto, Metric::Unit, Metric::Diagonal, Metric::Dense] {
        for warmup in (0..40).chain([1000]) {
            let settings = Settings {
                warmup: Some(warmup),
                metric,
                draws: 2,
                chains: 1,
                ..seeded(5)
            };
            assert_eq!(
                reports(&normal(3, 0.5, |_| 1.0), &settings)[0]
                    .tuning
                    .unwrap()
                    .iterations,
                warmup
            );
        }
    }
}

#[test]
fn what_is_given_is_not_adapted() {
    let target = normal(2, 0.9, |_| 3.0);
    let tuning = |settings| reports(&target, &settings)[0].tuning.unwrap();
    let unadapted = tuning(Settings {
        warmup: Some(0),
        ..seeded(6)
    });
    assert_eq!((unadapted.step_size, unadapted.metric), (1.0, Metric::Unit));
    let fixed = tuning(Settings {
        step_size: Some(0.25),
        metric: Metric::Diagonal,
        ..seeded(6)
    });
    assert_eq!((fixed.step_size, fixed.metric), (0.25, Metric::Diagonal));
}

#[test]
fn a_start_far_down_is_left_behind() {
    // Log rates of Poisson counts of 1, whose covariate is so large that the
    // log density starts near -1e40.
    let target = Function(4, |x: &[f64], gradient: &mut [f64]| {
        gradient
            .iter_mut()
            .zip(x)
            .for_each(|(slope, x)| *slope = 100.0 * (1.0 - (100.0 * x).exp()));
        x.iter().map(|x| 100.0 * x - (100.0 * x).exp()).sum()
    });
    let (chains, reports) = sample(
        &target,
        &Settings {
            chains: 16,
            ..seeded(7)
        },
    );
    assert!(
        reports
            .iter()
            .all(|report| report.gradient_evaluations < 20_000),
        "{reports:?}"
    );
    assert!(chains.concat().iter().all(|x| x.abs() < 0.2));
    assert_mean(&chains, 4, 1.0, |x| (100.0 * x[0]).exp());
}
