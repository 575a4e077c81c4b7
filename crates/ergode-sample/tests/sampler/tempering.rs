//! Tempering finds modes that no single chain can, weighs them, and measures
//! the evidence.

use std::f64::consts::PI;

use ergode_sample::{DoubtKind, Method, Report, Settings, Tempering, doubts};

use crate::modes::mixture;
use crate::{Function, assert_mean, sample, seeded};

fn tempered(seed: u64) -> Settings {
    Settings {
        method: Method::Tempering,
        ..seeded(seed)
    }
}

#[track_caller]
fn assert_evidence(reports: &[Report], exact: f64) {
    let (mean, error) = Tempering::log_evidence(reports).unwrap();
    // With eight chains, five standard errors are passed once in 600 times.
    assert!(
        (mean - exact).abs() < 5.0 * error && error < 0.1,
        "{mean} ± {error} is not {exact}"
    );
}

#[test]
fn far_modes_get_their_weights() {
    for (dimension, modes) in [
        (1, [(1.0, 0.0, 1.0), (3.0, 200.0, 2.0)]),
        (5, [(1.0, -10.0, 0.5), (3.0, 15.0, 1.0)]),
    ] {
        let (chains, reports) = sample(
            &mixture(dimension, modes),
            &Settings {
                chains: 8,
                ..tempered(1)
            },
        );
        assert_mean(&chains, dimension, 0.75, |x| f64::from(x[0] > 8.0));
        assert!(
            reports
                .iter()
                .all(|report| report.tempering.unwrap().round_trips > 20),
            "{reports:?}"
        );
        assert_evidence(&reports, 4_f64.ln());
    }
}

#[test]
fn any_kernel_can_be_tempered() {
    let target = mixture(2, [(0.3, -8.0, 1.0), (0.7, 8.0, 1.0)]);
    for kernel in [Method::Hmc, Method::Mala, Method::RandomWalk] {
        let (chains, reports) = sample(
            &target,
            &Settings {
                kernel,
                ..tempered(2)
            },
        );
        assert_mean(&chains, 2, 0.7, |x| f64::from(x[0] > 0.0));
        assert_mean(&chains, 2, 1.0, |x| (x[1].abs() - 8.0).powi(2));
        assert_eq!(
            reports[0].gradient_evaluations == 0,
            kernel == Method::RandomWalk
        );
    }
}

#[test]
fn the_evidence_is_right_for_a_narrow_target_with_a_wall() {
    let target = Function(2, |x: &[f64], gradient: &mut [f64]| {
        gradient.copy_from_slice(&[-x[0], 1e8 * (30.0 - x[1])]);
        if x[0] < 0.0 {
            f64::NAN
        } else {
            -0.5 * (x[0] * x[0] + 1e8 * (x[1] - 30.0).powi(2))
        }
    });
    assert_evidence(
        &sample(
            &target,
            &Settings {
                chains: 8,
                ..tempered(3)
            },
        )
        .1,
        (1e-4 * PI).ln(),
    );
}

#[test]
fn too_few_round_trips_are_a_problem() {
    let target = mixture(2, [(0.3, -8.0, 1.0), (0.7, 8.0, 1.0)]);
    let kinds = |reports: &[Report]| {
        doubts(reports)
            .into_iter()
            .map(|doubt| doubt.kind)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        kinds(
            &sample(
                &target,
                &Settings {
                    draws: 12,
                    ..tempered(4)
                }
            )
            .1
        ),
        [DoubtKind::RoundTrips]
    );
    let (_, mut reports) = sample(&target, &tempered(4));
    assert_eq!(kinds(&reports), []);
    reports[2].tempering.as_mut().unwrap().round_trips = 11;
    assert_eq!(kinds(&reports), [DoubtKind::RoundTrips]);
}
