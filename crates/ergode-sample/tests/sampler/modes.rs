//! `auto` finds modes, weighs them and moves between them, or says that it
//! couldn't.

use std::f64::consts::PI;

use ergode_sample::{
    Density, DoubtKind, Likeness, Method, Modes, NoGradient, Report, Settings, Target, TargetError,
    doubts, notes,
};

use crate::{Function, assert_mean, normal, sample, seeded};

/// A mixture of round normals, each a weight, a mean for every coordinate, and
/// a standard deviation.
pub fn mixture(dimension: usize, modes: [(f64, f64, f64); 2]) -> impl Target {
    Function(dimension, move |x: &[f64], gradient: &mut [f64]| {
        let logs = modes.map(|(weight, mean, sd)| {
            let each = |x: &f64| -0.5 * (((x - mean) / sd).powi(2) + (2.0 * PI * sd * sd).ln());
            weight.ln() + x.iter().map(each).sum::<f64>()
        });
        let total = logs[0].max(logs[1]) + (-(logs[0] - logs[1]).abs()).exp().ln_1p();
        let shares = logs.map(|log| (log - total).exp());
        for (slope, x) in gradient.iter_mut().zip(x) {
            *slope = modes
                .iter()
                .zip(shares)
                .map(|((_, mean, sd), share)| share * (mean - x) / (sd * sd))
                .sum();
        }
        total
    })
}

fn count(reports: &[Report]) -> usize {
    Modes::of(reports).map_or(1, |found| found.modes.len())
}

fn has_doubt(reports: &[Report]) -> bool {
    doubts(reports)
        .iter()
        .any(|doubt| doubt.kind == DoubtKind::Modes)
}

/// The second mode has a quarter of the mass, and is told by `is_second`.
#[track_caller]
fn assert_weighed(target: &impl Target, is_second: impl Fn(&[f64]) -> bool) {
    for (seed, chains) in [(1, 4), (2, 4), (3, 1), (4, 1)] {
        let (draws, reports) = sample(
            target,
            &Settings {
                chains,
                ..seeded(seed)
            },
        );
        assert!(
            count(&reports) == 2 && !has_doubt(&reports),
            "{:?}",
            notes(&reports)
        );
        assert_mean(&draws, target.dimension(), 0.25, |x| {
            f64::from(is_second(x))
        });
    }
}

#[test]
fn a_far_mode_gets_its_weight() {
    assert_weighed(&mixture(3, [(3.0, 0.0, 1.0), (1.0, 60.0, 2.0)]), |x| {
        x[0] > 30.0
    });
}

/// The lighter is higher by 43 in log density.
#[test]
fn modes_are_weighed_by_mass_and_not_by_height() {
    assert_weighed(&mixture(40, [(3.0, 3.0, 0.9), (1.0, -3.0, 0.3)]), |x| {
        x.iter().sum::<f64>() < 0.0
    });
}

#[test]
fn modes_that_overlap_get_their_weights() {
    assert_weighed(&mixture(1, [(3.0, -3.5, 1.0), (1.0, 3.5, 1.0)]), |x| {
        x[0] > 0.0
    });
}

#[test]
fn a_mode_around_another_is_found() {
    assert_weighed(&mixture(20, [(3.0, 0.0, 1.0), (1.0, 0.0, 10.0)]), |x| {
        x.iter().map(|x| x * x).sum::<f64>() > 150.0
    });
}

#[test]
fn a_target_without_a_gradient_has_its_modes_weighed() {
    struct Values<T>(T);
    impl<T: Target> Target for Values<T> {
        fn dimension(&self) -> usize {
            self.0.dimension()
        }

        fn density(&self) -> impl Density {
            let mut density = self.0.density();
            NoGradient(move |x: &[f64]| density.log_density(x).unwrap())
        }
    }
    assert_weighed(
        &Values(mixture(3, [(3.0, -4.0, 0.3), (1.0, 5.0, 0.6)])),
        |x| x[0] > 0.0,
    );
}

/// Every chain starts at one value.
struct From<T>(f64, T);

impl<T: Target> Target for From<T> {
    fn dimension(&self) -> usize {
        self.1.dimension()
    }

    fn density(&self) -> impl Density {
        self.1.density()
    }

    fn initialise(&self, point: &mut [f64]) -> Result<(), TargetError> {
        point.fill(self.0);
        Ok(())
    }
}

#[test]
fn chains_leave_a_mode_for_good_only_if_it_has_no_weight() {
    for (weight, modes, is_moved) in [(1e-3, 2, false), (1e-12, 1, true)] {
        let (_, reports) = sample(
            &From(60.0, mixture(1, [(1.0, 0.0, 1.0), (weight, 60.0, 1.0)])),
            &seeded(5),
        );
        assert_eq!(count(&reports), modes);
        assert_eq!(
            notes(&reports)
                .iter()
                .any(|note| note.contains("was moved")),
            is_moved
        );
    }
}

#[test]
fn one_mode_is_not_taken_for_several() {
    for seed in 0..10 {
        let (_, reports) = sample(&normal(12, 0.9, |i| 1.0 + i as f64), &seeded(seed));
        assert!(count(&reports) == 1 && doubts(&reports).is_empty());
        assert!(!notes(&reports)[0].contains("heavy tails"));
    }
}

/// Each coordinate has a well at -1 and at 1.
fn wells(dimension: usize) -> impl Target {
    Function(dimension, |x: &[f64], gradient: &mut [f64]| {
        gradient
            .iter_mut()
            .zip(x)
            .for_each(|(slope, x)| *slope = -120.0 * x * (x * x - 1.0));
        x.iter().map(|x| -30.0 * (x * x - 1.0).powi(2)).sum()
    })
}

#[test]
fn too_many_modes_are_a_problem() {
    let (_, reports) = sample(&wells(3), &seeded(6));
    assert!(count(&reports) == 8 && !has_doubt(&reports));
    assert_eq!(Modes::of(&reports).unwrap().likeness, Likeness::Signs);
    assert!(has_doubt(
        &sample(
            &wells(8),
            &Settings {
                chains: 1,
                draws: 100,
                ..seeded(6)
            }
        )
        .1
    ));
}

#[test]
fn modes_that_are_seldom_entered_are_a_problem() {
    assert!(has_doubt(
        &sample(
            &wells(1),
            &Settings {
                chains: 1,
                draws: 1,
                ..seeded(7)
            }
        )
        .1
    ));
}

#[test]
fn a_function_may_fail_far_from_its_modes() {
    struct Fragile;
    impl Target for Fragile {
        fn dimension(&self) -> usize {
            1
        }

        fn density(&self) -> impl Density {
            Fragile
        }
    }
    impl Density for Fragile {
        fn log_density_gradient(
            &mut self,
            x: &[f64],
            gradient: &mut [f64],
        ) -> Result<f64, TargetError> {
            gradient[0] = -x[0];
            if x[0].abs() > 100.0 {
                Err("overflow".into())
            } else {
                Ok(-0.5 * x[0] * x[0])
            }
        }
    }
    assert_mean(&sample(&Fragile, &seeded(8)).0, 1, 1.0, |x| x[0] * x[0]);
}

#[test]
fn chains_that_run_apart_make_the_same_draws() {
    let target = mixture(2, [(3.0, -4.0, 0.3), (1.0, 5.0, 0.6)]);
    let settings = Settings {
        chains: 3,
        draws: 50,
        ..seeded(9)
    };
    let apart = super::sample_apart(&target, &settings);
    assert_eq!(apart, sample(&target, &settings).0);
}

/// The higher basin holds half of the starting box, and so should get half of
/// the chains.
#[test]
fn other_methods_start_dispersed() {
    let target = mixture(1, [(1e6, -1.0, 0.05), (1.0, 1.0, 0.05)]);
    for method in [Method::Nuts, Method::Hmc] {
        let (chains, _) = sample(
            &target,
            &Settings {
                method,
                chains: 200,
                draws: 1,
                ..seeded(10)
            },
        );
        let lower = chains.iter().filter(|chain| chain[0] > 0.0).count();
        assert!((60..140).contains(&lower), "{method:?}: {lower}");
    }
}

#[test]
fn a_student_has_its_variance() {
    let student = Function(1, |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = -6.0 * x[0] / (5.0 + x[0] * x[0]);
        -3.0 * (x[0] * x[0] / 5.0).ln_1p()
    });
    let fits: Vec<Vec<Vec<f64>>> = (0..40)
        .map(|seed| sample(&student, &seeded(seed)).0)
        .collect();
    crate::assert_slow_mean(1.5, &fits.concat(), 1, 5.0 / 3.0, |x| x[0] * x[0]);
    // A sampler that seldom reaches a tail, and then sticks, is right only in
    // the long run. Its counts of far draws vary from fit to fit many times as
    // much as a Poisson's do.
    let expected = 4000.0 * 0.004_105;
    let far = |fit: &Vec<Vec<f64>>| fit.iter().flatten().filter(|x| x.abs() > 5.0).count() as f64;
    let dispersion = fits
        .iter()
        .map(|fit| (far(fit) - expected).powi(2) / expected)
        .sum::<f64>()
        / 40.0;
    assert!(dispersion < 4.0, "{dispersion}");
}
