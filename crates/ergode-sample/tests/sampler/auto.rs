//! `auto` picks maps and kernels that suit the target, and each of them is
//! right.

use std::f64::consts::PI;

use ergode_sample::{Metric, Report, Settings, Target};

use crate::{Function, assert_mean, normal, sample, seeded};

fn choice(reports: &[Report]) -> &str {
    reports[0].choice.as_deref().unwrap()
}

fn gradients_per_draw(reports: &[Report]) -> f64 {
    reports
        .iter()
        .map(|report| report.gradient_evaluations as f64 / report.draws as f64)
        .sum::<f64>()
        / reports.len() as f64
}

/// A diagonal metric leaves correlations in, and so calls for ever more careful
/// kernels. A low acceptance rate makes steps so long that many are cut.
#[test]
fn four_million_draws_of_each_kernel_have_the_right_variance() {
    for (correlation, target_accept, kernel) in [
        (0.0, None, "split HMC (length 1,"),
        (0.3, None, "split HMC (length 2,"),
        (0.8, None, "NUTS,"),
        (0.8, Some(0.3), "NUTS,"),
    ] {
        let settings = Settings {
            draws: 1_000_000,
            metric: Metric::Diagonal,
            target_accept,
            ..seeded(1)
        };
        let (chains, reports) = sample(&normal(8, correlation, |_| 2.0), &settings);
        assert!(choice(&reports).starts_with(kernel), "{}", choice(&reports));
        assert_mean(&chains, 8, 4.0, |x| {
            x.iter().map(|x| x * x).sum::<f64>() / 8.0
        });
    }
}

#[test]
fn a_normal_takes_under_two_gradients_a_draw() {
    // A lone chain has the whole search for modes to itself.
    for (chains, most) in [(4, 2.0), (1, 3.0)] {
        let (_, reports) = sample(
            &normal(6, 0.99, |i| 10_f64.powi(i as i32 - 3)),
            &Settings {
                chains,
                ..seeded(2)
            },
        );
        assert!(gradients_per_draw(&reports) < most, "{reports:?}");
    }
}

#[test]
fn a_long_chain_gets_sparse_links() {
    let (chains, reports) = sample(&normal(800, 0.9, |_| 1.0), &seeded(3));
    assert!(
        choice(&reports).contains("799 sparse links") && gradients_per_draw(&reports) < 20.0,
        "{reports:?}"
    );
    assert_mean(&chains, 800, 0.9, |x| {
        x.windows(2).map(|pair| pair[0] * pair[1]).sum::<f64>() / 799.0
    });
}

#[test]
fn one_long_direction_gets_a_low_rank() {
    // The mean of the coordinates has variance 1, where it would have 1/400.
    let target = Function(400, |x: &[f64], gradient: &mut [f64]| {
        let mean = x.iter().sum::<f64>() / 400.0;
        gradient
            .iter_mut()
            .zip(x)
            .for_each(|(slope, x)| *slope = mean * 399.0 / 400.0 - x);
        0.5 * x
            .iter()
            .zip(&*gradient)
            .map(|(x, slope)| x * slope)
            .sum::<f64>()
    });
    let (chains, reports) = sample(&target, &seeded(4));
    assert!(
        reports[0].tuning.unwrap().metric == Metric::LowRank && gradients_per_draw(&reports) < 5.0,
        "{reports:?}"
    );
    assert_mean(&chains, 400, 1.0, |x| {
        (x.iter().sum::<f64>() / 400.0).powi(2)
    });
}

#[test]
fn a_chain_outlives_an_infinite_gradient() {
    // The mean of the coordinates is a standard normal, cut off at 1.
    let target = Function(30, |x: &[f64], gradient: &mut [f64]| {
        let mean = x.iter().sum::<f64>() / 30.0;
        let wall = if mean > 1.0 { f64::INFINITY } else { 0.0 };
        gradient
            .iter_mut()
            .zip(x)
            .for_each(|(slope, x)| *slope = mean * 29.0 / 30.0 - x - wall);
        0.5 * x
            .iter()
            .zip(&*gradient)
            .map(|(x, slope)| x * slope)
            .sum::<f64>()
    });
    for metric in [Metric::LowRank, Metric::Dense, Metric::Auto] {
        let (chains, _) = sample(
            &target,
            &Settings {
                metric,
                ..seeded(4)
            },
        );
        assert!(
            chains
                .iter()
                .all(|chain| chain[chain.len() - 30] != chain[chain.len() - 3000]),
            "{metric:?}"
        );
        assert_mean(&chains, 30, -0.28760, |x| x.iter().sum::<f64>() / 30.0);
    }
}

/// Neal's: v is normal with sd 3, and the others have variance exp(v).
pub fn funnel(dimension: usize) -> impl Target {
    Function(dimension, |x: &[f64], gradient: &mut [f64]| {
        let v = x[0];
        let precision = (-x[0]).exp();
        let count = x.len() as f64 - 1.0;
        let squares = precision * x[1..].iter().map(|x| x * x).sum::<f64>();
        gradient
            .iter_mut()
            .zip(x)
            .for_each(|(slope, x)| *slope = -x * precision);
        gradient[0] = -v / 9.0 - 0.5 * (count - squares);
        -v * v / 18.0 - 0.5 * (count * v + squares)
    })
}

#[test]
fn a_funnel_is_recentred() {
    for seed in 0..4 {
        let (chains, reports) = sample(
            &funnel(10),
            &Settings {
                draws: 10_000,
                ..seeded(seed)
            },
        );
        assert!(
            choice(&reports).contains("9 re-centred"),
            "{}",
            choice(&reports)
        );
        assert!(reports.iter().all(|report| report.divergences == 0));
        assert_mean(&chains, 10, 0.04779, |x| f64::from(x[0] < -5.0));
        assert_mean(&chains, 10, 1.0, |x| x[3] * x[3] * (-x[0]).exp());
    }
}

/// Five row effects have mean 10 x[1] and sd exp(x[0]), and eight column
/// effects are standard normal, as are x[0] and x[1]. Every cell of the table
/// is 0, with sd 2. The columns move with the rows, but have no funnel.
#[test]
fn crossed_effects_are_told_apart() {
    let target = Function(15, |x: &[f64], gradient: &mut [f64]| {
        let precision = (-2.0 * x[0]).exp();
        let mut log_density = -5.0 * x[0];
        gradient.fill(0.0);
        gradient[0] = -5.0;
        for i in [0, 1].into_iter().chain(7..15) {
            log_density -= 0.5 * x[i] * x[i];
            gradient[i] -= x[i];
        }
        for row in 2..7 {
            let gap = x[row] - 10.0 * x[1];
            log_density -= 0.5 * gap * gap * precision;
            gradient[0] += gap * gap * precision;
            gradient[1] += 10.0 * gap * precision;
            gradient[row] -= gap * precision;
            for column in 7..15 {
                let cell = x[row] + x[column];
                log_density -= cell * cell / 8.0;
                [row, column]
                    .into_iter()
                    .for_each(|i| gradient[i] -= cell / 4.0);
            }
        }
        log_density
    });
    // Given x[0], the four contrasts of the rows and the table's mean are
    // normal.
    let marginal = |v: f64| {
        let variance = (2.0 * v).exp() + 0.5;
        (-0.5 * v * v).exp() / (variance * variance * (variance / 5.0 + 100.125).sqrt())
    };
    let mass = |end: i32| {
        (-8000..end)
            .map(|step| marginal((f64::from(step) + 0.5) / 1000.0))
            .sum::<f64>()
    };
    let mut costs = Vec::new();
    for seed in 0..8 {
        let (chains, reports) = sample(&target, &seeded(seed));
        costs.push(gradients_per_draw(&reports));
        assert_mean(&chains, 15, mass(-2500) / mass(8000), |x| {
            f64::from(x[0] < -2.5)
        });
    }
    // About one seed in fifteen takes far more, whatever its map.
    costs.sort_by(f64::total_cmp);
    assert!(costs[4] < 5.0, "{costs:?}");
}

#[test]
fn a_draw_takes_several_transitions_only_if_they_are_cheap_and_mix_slowly() {
    struct Costly<T>(T);
    impl<T: Target> Target for Costly<T> {
        fn dimension(&self) -> usize {
            self.0.dimension()
        }

        fn density(&self) -> impl ergode_sample::Density {
            self.0.density()
        }

        fn cost(&self) -> f64 {
            1e5
        }
    }
    let settings = Settings {
        metric: Metric::Diagonal,
        ..seeded(7)
    };
    let repeats = |(_, reports): (_, Vec<Report>)| choice(&reports).ends_with("transitions a draw");
    assert!(repeats(sample(&funnel(4), &settings)));
    assert!(!repeats(sample(&Costly(funnel(4)), &settings)));
    assert!(!repeats(sample(&normal(4, 0.0, |_| 1.0), &settings)));
}

#[test]
fn cut_steps_reach_the_neck_of_a_funnel_that_is_not_recentred() {
    let (chains, _) = sample(
        &funnel(4),
        &Settings {
            draws: 100_000,
            metric: Metric::Diagonal,
            ..seeded(5)
        },
    );
    assert_mean(&chains, 4, 0.04779, |x| f64::from(x[0] < -5.0));
    assert_mean(&chains, 4, 0.00383, |x| f64::from(x[0] < -8.0));
}

#[test]
fn a_student_has_its_far_quantiles() {
    let target = Function(1, |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = -4.0 * x[0] / (3.0 + x[0] * x[0]);
        -2.0 * (x[0] * x[0] / 3.0).ln_1p()
    });
    let far = 10.2145;
    let t = 10.2145 / 3_f64.sqrt();
    let tail = 0.5 - (t / (1.0 + t * t) + t.atan()) / PI;
    assert!((tail - 0.001).abs() < 1e-7);
    for seed in 0..4 {
        let (chains, _) = sample(
            &target,
            &Settings {
                draws: 100_000,
                ..seeded(seed)
            },
        );
        assert_mean(&chains, 1, tail, |x| f64::from(x[0] > far));
        assert_mean(&chains, 1, tail, |x| f64::from(x[0] < -far));
    }
}
