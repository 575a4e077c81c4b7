//! Chains are reproducible, can be saved and stopped, and report their
//! failures.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ergode_sample::{
    Chain, Density, Error, Event, Settings, Sink, Target, TargetError, Transition, run,
};

use crate::{Function, normal, sample, seeded};

#[test]
fn draws_depend_on_the_seed_and_not_on_the_threads() {
    let target = normal(5, 0.9, |_| 1.0);
    let draws = |seed, threads| {
        sample(
            &target,
            &Settings {
                threads: Some(threads),
                ..seeded(seed)
            },
        )
        .0
    };
    let reference = draws(1, 1);
    assert_eq!(reference, draws(1, 3));
    assert_ne!(reference[0], reference[1]);
    assert!(draws(2, 1).iter().all(|chain| !reference.contains(chain)));
}

#[test]
fn a_chain_can_be_saved_between_any_two_gradients() {
    let target = normal(10, 0.9, |_| 1.0);
    let settings = Settings {
        draws: 50,
        chains: 1,
        ..seeded(2)
    };
    let draws = |is_saved: bool| {
        let mut chain = Chain::new(&settings, 0, 10, target.cost())
            .unwrap()
            .pooled();
        let mut density = target.density();
        let mut draws = Vec::new();
        while draws.len() < 500 {
            if is_saved {
                chain = postcard::from_bytes(&postcard::to_allocvec(&chain).unwrap()).unwrap();
            }
            if chain.is_waiting() {
                Chain::meet(&mut [&mut chain]);
            }
            let (point, gradient) = chain.ask();
            let log_density = density
                .log_density_gradient(point, gradient.unwrap())
                .unwrap();
            if let Event::Draw(_) = chain.tell(log_density).unwrap() {
                draws.extend_from_slice(chain.position());
            }
        }
        draws
    };
    assert_eq!(draws(true), draws(false));
    // With one normal mode, the search for others leaves a chain as it is.
    assert_eq!(draws(true), sample(&target, &settings).0[0]);
}

#[test]
fn every_gradient_is_counted() {
    let calls = AtomicU64::new(0);
    let target = Function(1, |x: &[f64], gradient: &mut [f64]| {
        calls.fetch_add(1, Relaxed);
        gradient[0] = 5.0 - x[0];
        if x[0] < 1.5 {
            f64::NAN
        } else {
            -0.5 * (x[0] - 5.0).powi(2)
        }
    });
    let (_, reports) = sample(&target, &seeded(3));
    assert_eq!(
        reports
            .iter()
            .map(|report| report.gradient_evaluations)
            .sum::<u64>(),
        calls.load(Relaxed)
    );
}

#[test]
fn failed_initialisation_hands_back_a_point() {
    let target = Function(2, |_: &[f64], gradient: &mut [f64]| {
        gradient.fill(f64::NAN);
        0.0
    });
    let run = run(&target, &seeded(4), &mut [Vec::new()], |_| {
        ControlFlow::Continue(())
    });
    assert!(matches!(run.error, Some(Error::Initialisation { point, .. }) if point.len() == 2));
    assert_eq!(run.reports[0].gradient_evaluations, 100);
}

/// Discards draws, and fails when it has no room for more.
struct Room(u64);

impl Sink for Room {
    fn record(&mut self, _: &Transition, _: &[f64]) -> Result<(), TargetError> {
        self.0 = self.0.checked_sub(1).ok_or("full")?;
        Ok(())
    }
}

fn endless() -> Settings {
    Settings {
        draws: u64::MAX,
        threads: Some(2),
        ..seeded(5)
    }
}

#[test]
fn the_watcher_can_stop_a_run() {
    let run = run(
        &normal(1, 0.0, |_| 1.0),
        &endless(),
        &mut [u64::MAX; 3].map(Room),
        |progress| {
            if progress[0].draws > 0 {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        },
    );
    assert!(run.error.is_none() && run.reports[0].draws > 0 && run.reports[2].draws == 0);
}

#[test]
fn an_error_in_one_chain_stops_the_others() {
    let mut sinks = [Room(u64::MAX), Room(7)];
    let run = run(&normal(1, 0.0, |_| 1.0), &endless(), &mut sinks, |_| {
        ControlFlow::Continue(())
    });
    assert_eq!(
        (
            run.error.unwrap().to_string().as_str(),
            run.reports[1].draws
        ),
        ("full", 7)
    );
}

#[test]
fn a_flat_target_ends_without_a_panic() {
    let flat = Function(3, |_: &[f64], gradient: &mut [f64]| {
        gradient.fill(0.0);
        0.0
    });
    let (chains, _) = sample(
        &flat,
        &Settings {
            draws: 10,
            chains: 1,
            ..seeded(6)
        },
    );
    assert!(chains[0].len() == 30 && chains[0].iter().all(|x| x.is_finite()));
}

#[test]
fn a_chain_that_is_handed_over_gets_its_threads() {
    struct Threaded(AtomicU64);
    impl Target for Threaded {
        fn dimension(&self) -> usize {
            1
        }

        fn density(&self) -> impl Density {
            self
        }
    }
    impl Density for &Threaded {
        fn log_density_gradient(
            &mut self,
            x: &[f64],
            gradient: &mut [f64],
        ) -> Result<f64, TargetError> {
            gradient[0] = -x[0];
            Ok(-0.5 * x[0] * x[0])
        }

        fn use_threads(&mut self, threads: usize) {
            self.0.store(threads as u64, Relaxed);
        }
    }
    let target = Threaded(0.into());
    let settings = Settings {
        chains: 1,
        threads: Some(3),
        ..seeded(1)
    };
    super::sample_apart(&target, &settings);
    assert_eq!(target.0.into_inner(), 3);
}
