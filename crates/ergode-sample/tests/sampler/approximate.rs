//! Modes and approximations, on targets whose answers are known.

use std::f64::consts::TAU;
use std::ops::ControlFlow;

use ergode_sample::approximate::{
    Algorithm, Approach, Family, Findings, Laplace, Optimize, Pathfinder, Termination, Tolerances,
    Variational, run, smooth,
};
use ergode_sample::{Error, Settings, Target};

use crate::{Function, normal, seeded};

const DRAWS: f64 = 4000.0;

fn attempt(
    target: &impl Target,
    approach: &Approach,
    settings: Settings,
) -> Result<(Vec<f64>, Findings), Error> {
    let kept = 0..target.dimension();
    let settings = Settings {
        draws: DRAWS as u64,
        ..settings
    };
    let (table, findings) = run(target, approach, &settings, &[kept], &mut || {
        ControlFlow::Continue(())
    })?;
    Ok((table.rows, findings))
}

fn found(target: &impl Target, approach: Approach) -> Findings {
    attempt(target, &approach, seeded(1)).unwrap().1
}

fn approximations() -> [Approach; 3] {
    [
        Approach::Laplace(Laplace::default()),
        Approach::Pathfinder(Pathfinder::default()),
        Approach::Variational(Variational {
            family: Family::FullRank,
            ..Variational::default()
        }),
    ]
}

fn rosenbrock() -> impl Target {
    Function(2, |x: &[f64], gradient: &mut [f64]| {
        let off = x[1] - x[0] * x[0];
        gradient.copy_from_slice(&[2.0 * (1.0 - x[0]) + 400.0 * off * x[0], -200.0 * off]);
        -(1.0 - x[0]).powi(2) - 100.0 * off * off
    })
}

/// The logarithm of a gamma variable of this shape, which is skewed.
fn log_gamma(shape: f64) -> impl Target {
    Function(1, move |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = shape - x[0].exp();
        shape * x[0] - x[0].exp()
    })
}

#[test]
fn every_algorithm_finds_the_mode_whatever_the_scales() {
    for algorithm in [Algorithm::Lbfgs, Algorithm::Bfgs, Algorithm::Newton] {
        let approach = || {
            Approach::Optimize(Optimize {
                algorithm,
                ..Optimize::default()
            })
        };
        let Findings {
            point, searches, ..
        } = found(&rosenbrock(), approach());
        assert!(
            searches[0].has_converged() && point.iter().all(|x| (x - 1.0).abs() < 1e-4),
            "{point:?}"
        );
        let searches = found(&normal(7, 0.9, |i| 10_f64.powi(i as i32 - 3)), approach()).searches;
        assert!(
            searches[0].has_converged() && searches[0].objective > -1e-4,
            "{algorithm:?} {searches:?}"
        );
    }
}

#[test]
fn each_tolerance_ends_a_search_with_its_own_code() {
    let off = Tolerances {
        tol_obj: 0.0,
        tol_rel_obj: 0.0,
        tol_grad: 0.0,
        tol_rel_grad: 0.0,
        tol_param: 0.0,
    };
    for (tolerances, iterations, code) in [
        (
            Tolerances {
                tol_param: 1e-3,
                ..off
            },
            1000,
            10,
        ),
        (
            Tolerances {
                tol_obj: 1e-6,
                ..off
            },
            1000,
            20,
        ),
        (
            Tolerances {
                tol_rel_obj: 1e9,
                ..off
            },
            1000,
            21,
        ),
        (
            Tolerances {
                tol_grad: 1e-3,
                ..off
            },
            1000,
            30,
        ),
        (
            Tolerances {
                tol_rel_grad: 1e9,
                ..off
            },
            1000,
            31,
        ),
        (off, 3, 40),
    ] {
        let settings = Optimize {
            tolerances,
            iterations,
            save_iterations: true,
            ..Optimize::default()
        };
        let Findings {
            searches,
            iterations,
            centre,
            ..
        } = found(&rosenbrock(), Approach::Optimize(settings));
        assert_eq!(searches[0].termination as i32, code);
        assert_eq!(iterations.len() as u64, 3 * (searches[0].iterations + 1));
        assert!(
            iterations.ends_with(&centre) && iterations.chunks(3).is_sorted_by_key(|row| row[0])
        );
    }
}

#[test]
fn neither_a_cliff_nor_a_funnel_passes_for_a_mode() {
    let cliff = Function(2, |x: &[f64], gradient: &mut [f64]| {
        let wall = (-100.0 * (x[0] - 2.0)).exp();
        gradient.copy_from_slice(&[100.0 * wall - (x[0] - 5.0), -x[1]]);
        -wall - 0.5 * ((x[0] - 5.0).powi(2) + x[1] * x[1])
    });
    let funnel = Function(3, |x: &[f64], gradient: &mut [f64]| {
        let gap = x[1] - x[2];
        let precision = (-2.0 * x[0]).exp();
        gradient.copy_from_slice(&[
            gap * gap * precision - 1.0,
            -gap * precision,
            gap * precision + 1.0 - x[2],
        ]);
        -x[0] - 0.5 * (gap * gap * precision + (x[2] - 1.0).powi(2))
    });
    for seed in 0..10 {
        let approach = Approach::Optimize(Optimize::default());
        let search = attempt(&cliff, &approach, seeded(seed)).unwrap().1.searches[0];
        assert!(search.objective > -1e-4, "{seed} {search:?}");
        let Findings {
            searches, point, ..
        } = attempt(&funnel, &approach, seeded(seed)).unwrap().1;
        assert!(!searches[0].has_converged(), "{searches:?} {point:?}");
    }
}

#[test]
fn several_starts_pass_over_a_minor_mode() {
    let wells = Function(1, |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = 2.0 - 40.0 * x[0] * (x[0] * x[0] - 1.0);
        2.0 * x[0] - 10.0 * (x[0] * x[0] - 1.0).powi(2)
    });
    let misses = |approach: Approach| {
        (0..40)
            .filter(|&seed| attempt(&wells, &approach, seeded(seed)).unwrap().1.point[0] < 0.0)
            .count()
    };
    // About half the starts lead astray, so all of four do in two or three runs
    // of these.
    assert!(
        misses(Approach::Optimize(Optimize {
            starts: 1,
            ..Optimize::default()
        })) > 8
    );
    assert!(misses(Approach::Optimize(Optimize::default())) <= 8);
    assert!(misses(Approach::Laplace(Laplace::default())) <= 8);
    assert!(misses(Approach::Variational(Variational::default())) <= 8);
}

#[test]
fn a_normal_target_is_recovered_with_its_normalising_constant() {
    let scale = |i: usize| 10_f64.powi(i as i32 - 2);
    let target = normal(4, 0.9, scale);
    let log_evidence =
        2.0 * TAU.ln() + (0..4).map(|i| scale(i).ln()).sum::<f64>() + 1.5 * 0.19_f64.ln();
    for approach in approximations() {
        let (rows, findings) = attempt(&target, &approach, seeded(1)).unwrap();
        let leading = approach.columns().len();
        let worth = findings.importance.unwrap().effective_draws;
        assert!(worth > 0.5 * DRAWS, "{approach:?} {worth}");
        let mean =
            |of: &dyn Fn(&[f64]) -> f64| rows.chunks(leading + 4).map(of).sum::<f64>() / DRAWS;
        for (i, j) in (0..4).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let product = mean(&|row| row[leading + i] * row[leading + j]) / (scale(i) * scale(j));
            assert!(
                (product - 0.9_f64.powi((i - j) as i32)).abs() < 4.0 * (2.0 / worth).sqrt(),
                "{approach:?}"
            );
        }
    }
    // The mean importance ratio is the evidence only if `lp_approx__` is the
    // draws' own normalised density.
    let [laplace, _, variational] = approximations();
    let unweighted = Approach::Pathfinder(Pathfinder {
        resample: false,
        ..Pathfinder::default()
    });
    for approach in [laplace, unweighted, variational] {
        let (rows, _) = attempt(&target, &approach, seeded(1)).unwrap();
        let ratios = rows
            .chunks(approach.columns().len() + 4)
            .map(|row| (row[0] - row[1] - log_evidence).exp());
        // Beside the error of the mean, there is that of an exact
        // approximation's rounding.
        let (gap, squares) = ratios.fold((0.0_f64, 1e-9_f64), |(gap, squares), it| {
            (gap + it - 1.0, squares + (it - 1.0).powi(2))
        });
        assert!(
            gap.abs() < 4.0 * squares.sqrt(),
            "{approach:?} {gap} {squares}"
        );
    }
}

#[test]
fn each_approximation_of_a_skewed_target_has_its_own_mean() {
    let shape = 10_f64;
    let digamma = 2.251_752_589;
    let trigamma = 0.105_166_336_f64;
    let [laplace, pathfinder, variational] = approximations();
    let laplace = found(&log_gamma(shape), laplace);
    assert!(
        (laplace.point[0] - shape.ln()).abs() < 1e-5 && (laplace.hessian[0] + shape).abs() < 1e-4
    );
    // The best normal has variance 1 / shape. Fixed draws get the second moment
    // right, and leave a far smaller error.
    assert!(
        (found(&log_gamma(shape), variational).point[0] - (shape.ln() - 0.5 / shape)).abs() < 2e-3
    );
    // Only resampling can take the mean from the mode's to the true one, which
    // is ten standard errors away.
    let (rows, findings) = attempt(&log_gamma(shape), &pathfinder, seeded(1)).unwrap();
    let error = (trigamma / findings.importance.unwrap().effective_draws).sqrt();
    assert!((rows.chunks(4).map(|row| row[3]).sum::<f64>() / DRAWS - digamma).abs() < 4.0 * error);
}

#[test]
fn mean_field_has_the_conditional_variances_and_is_found_out() {
    let target = normal(2, 0.99, |_| 1.0);
    let fixed = Variational::default();
    let stochastic = Variational {
        gradient_draws: Some(100),
        tolerance: Some(1e-9),
        iterations: 2000,
        elbo_interval: Some(500),
        ..fixed.clone()
    };
    // The stochastic fit ends on a step of at most a few hundredths.
    for (settings, slack) in [(fixed, 1e-3), (stochastic, 0.1)] {
        let is_stochastic = settings.elbo_interval.is_some();
        let findings = found(&target, Approach::Variational(settings));
        assert!(
            (findings.log_normaliser - (TAU * (1.0 - 0.99 * 0.99)).ln()).abs() < slack,
            "{findings:?}"
        );
        assert_eq!(findings.step_size.is_some(), is_stochastic);
        assert_eq!(
            findings.searches[0].termination == Termination::Iterations,
            is_stochastic
        );
        assert!(findings.importance.unwrap().pareto_k > 0.7);
    }
}

#[test]
fn threads_change_nothing_and_seeds_do() {
    let target = normal(40, 0.5, |_| 1.0);
    for approach in approximations() {
        let rows = |seed, threads| {
            attempt(
                &target,
                &approach,
                Settings {
                    threads,
                    ..seeded(seed)
                },
            )
            .unwrap()
            .0
        };
        assert!(
            rows(1, Some(1)) == rows(1, Some(3)) && rows(1, None) != rows(2, None),
            "{approach:?}"
        );
    }
}

#[test]
fn a_watcher_stops_the_work() {
    let slow = Function(1, |x: &[f64], gradient: &mut [f64]| {
        std::thread::sleep(std::time::Duration::from_millis(1));
        gradient[0] = -x[0];
        -0.5 * x[0] * x[0]
    });
    for approach in approximations() {
        let outcome = run(&slow, &approach, &seeded(1), &[], &mut || {
            ControlFlow::Break(())
        });
        assert!(matches!(outcome, Err(Error::Stopped)));
    }
}

/// The expected values are from `psis` in the R package loo, with `r_eff = 1`.
#[test]
fn smoothing_agrees_with_loo() {
    for (power, pareto_k, effective_draws, largest) in [
        (0.1, 0.0815628831, 694.03147148, 0.00317187397),
        (0.5, 0.3751859938, 403.85885223, 0.01518484160),
        (1.2, 1.0399198455, 28.03628320, 0.10698659341),
    ] {
        let ratio =
            |i: i32| -power * (f64::from(i * 7919 % 1009) / 1009.0).ln() + f64::from(i).sin();
        let mut weights: Vec<f64> = (1..=1000).map(ratio).collect();
        let importance = smooth(&mut weights);
        assert!(
            (importance.pareto_k - pareto_k).abs() < 1e-8,
            "{importance:?}"
        );
        assert!(
            (importance.effective_draws - effective_draws).abs() < 1e-6,
            "{importance:?}"
        );
        assert!((weights.iter().copied().fold(0.0, f64::max) - largest).abs() < 1e-9);
    }
    assert_eq!(smooth(&mut [3.0; 100]).pareto_k, 0.0);
    assert!(smooth(&mut [0.0, 1.0, 2.0]).pareto_k.is_nan());
    assert_eq!(smooth(&mut [f64::NEG_INFINITY; 100]).effective_draws, 0.0);
}
