//! The draws have the target's distribution.

use ergode_sample::{Method, Metric, Settings};

use crate::{Function, assert_mean, normal, sample, seeded};

/// Slips in the bookkeeping of the tree bias a variance by a few parts in a
/// thousand, which takes millions of draws to see.
#[test]
fn four_million_draws_have_the_right_variance() {
    let (chains, _) = sample(
        &normal(8, 0.0, |_| 2.0),
        &Settings {
            method: Method::Nuts,
            draws: 1_000_000,
            ..seeded(1)
        },
    );
    assert_mean(&chains, 8, 4.0, |z| {
        z.iter().map(|z| z * z).sum::<f64>() / 8.0
    });
    assert_mean(&chains, 8, 0.0, |z| z.iter().sum::<f64>());
}

#[test]
fn deep_and_cut_off_trees_are_unbiased() {
    for max_depth in [2, 10] {
        let settings = Settings {
            draws: 200_000,
            metric: Metric::Unit,
            max_depth,
            ..seeded(2)
        };
        let (chains, _) = sample(&normal(3, 0.9, |i| 1.0 + i as f64), &settings);
        assert_mean(&chains, 3, 1.0, |x| x[0] * x[0]);
        assert_mean(&chains, 3, 9.0, |x| x[2] * x[2]);
        assert_mean(&chains, 3, 1.8, |x| x[0] * x[1]);
    }
}

/// At this step and ratio of scales, the checks across a join often decide. If
/// they are not mirror images of each other, the variance is about 1% out.
#[test]
fn checks_across_joins_are_reversible() {
    let settings = Settings {
        draws: 1_000_000,
        warmup: Some(0),
        step_size: Some(1.0),
        ..seeded(2)
    };
    let (chains, _) = sample(&normal(2, 0.0, |i| [1.0, 3.0][i]), &settings);
    assert_mean(&chains, 2, 9.0, |x| x[1] * x[1]);
}

#[test]
fn every_metric_is_right_on_every_instruction_set() {
    for max_lanes in [2, 4, 8] {
        for metric in [Metric::Diagonal, Metric::LowRank, Metric::Dense] {
            let settings = Settings {
                draws: 10_000,
                metric,
                max_lanes,
                ..seeded(3)
            };
            let (chains, _) = sample(&normal(19, 0.7, |i| 2_f64.powi(i as i32 - 9)), &settings);
            assert_mean(&chains, 19, 0.49, |x| x[8] * x[10]);
            assert_mean(&chains, 19, 0.7, |x| x[7] * x[8] * 8.0);
            assert_mean(&chains, 19, 1.0, |x| (x[18] / 512.0).powi(2));
        }
    }
}

#[test]
fn a_skewed_target_has_the_right_tails() {
    // The logarithm of a standard exponential variable.
    let target = Function(1, |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = 1.0 - x[0].exp();
        x[0] - x[0].exp()
    });
    let (chains, _) = sample(
        &target,
        &Settings {
            draws: 500_000,
            ..seeded(4)
        },
    );
    assert_mean(&chains, 1, 1.0, |x| x[0].exp());
    assert_mean(&chains, 1, (-5_f64).exp(), |x| f64::from(x[0].exp() > 5.0));
    assert_mean(&chains, 1, -(-0.001_f64).exp_m1(), |x| {
        f64::from(x[0].exp() < 0.001)
    });
}

#[test]
fn rejected_points_are_never_drawn() {
    for outside in [f64::NEG_INFINITY, f64::NAN, f64::INFINITY] {
        let half_normal = Function(1, |x: &[f64], gradient: &mut [f64]| {
            gradient[0] = -x[0];
            if x[0] < 0.0 {
                outside
            } else {
                -0.5 * x[0] * x[0]
            }
        });
        let (chains, reports) = sample(
            &half_normal,
            &Settings {
                draws: 50_000,
                ..seeded(5)
            },
        );
        assert!(chains.concat().iter().all(|&x| x >= 0.0));
        assert!(reports[0].divergences > 0);
        assert_mean(&chains, 1, std::f64::consts::FRAC_2_PI.sqrt(), |x| x[0]);
    }
}
