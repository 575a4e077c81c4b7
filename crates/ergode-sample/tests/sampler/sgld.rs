//! SGLD on a target with its own minibatches, where the bias is known exactly.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ergode_sample::{Density, Method, Minibatch, Settings, Target, TargetError, run};

use crate::{assert_mean, normal, sample, seeded};

/// Rows of `scale` and `-scale` in turn, each normal about the parameter with
/// sd `scale`. It counts those read.
struct Location {
    rows: usize,
    scale: f64,
    read: AtomicUsize,
}

impl Location {
    fn new(rows: usize, scale: f64) -> Location {
        Location {
            rows,
            scale,
            read: AtomicUsize::new(0),
        }
    }

    fn sum(&self, rows: impl ExactSizeIterator<Item = usize>, x: f64, slope: &mut f64) -> f64 {
        self.read.fetch_add(rows.len(), Relaxed);
        let factor = self.rows as f64 / rows.len() as f64;
        let residuals = rows.map(|row| [1.0, -1.0][row % 2] - x / self.scale);
        let (sum, squares) =
            residuals.fold((0.0, 0.0), |(sum, squares), r| (sum + r, squares + r * r));
        *slope = factor * sum / self.scale;
        -0.5 * factor * squares
    }
}

impl Target for Location {
    fn dimension(&self) -> usize {
        1
    }

    fn density(&self) -> impl Density {
        self
    }
}

impl Density for &Location {
    fn log_density_gradient(
        &mut self,
        x: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64, TargetError> {
        Ok(self.sum(0..self.rows, x[0], &mut gradient[0]))
    }

    fn minibatch(&mut self, _: usize) -> Result<&mut dyn Minibatch, TargetError> {
        Ok(self)
    }
}

impl Minibatch for &Location {
    fn rows(&self) -> usize {
        self.rows
    }

    fn estimate(
        &mut self,
        rows: &[usize],
        x: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64, TargetError> {
        Ok(self.sum(rows.iter().copied(), x[0], &mut gradient[0]))
    }
}

fn sgld() -> Settings {
    Settings {
        method: Method::Sgld,
        chains: 2,
        batch_size: Some(10),
        ..seeded(1)
    }
}

fn error(target: &impl Target, settings: &Settings) -> String {
    run(target, settings, &mut [Vec::new()], |_| {
        ControlFlow::Continue(())
    })
    .error
    .unwrap()
    .to_string()
}

/// The posterior is a standard normal, and a batch's gradient has noise of
/// variance 100 / 10.
#[test]
fn control_variates_remove_the_noise_of_a_batch_and_leave_the_bias_of_ula() {
    let step = 0.4;
    for (control_variates, noise) in [(false, 10.0), (true, 0.0)] {
        let settings = Settings {
            step_size: Some(step),
            draws: 50_000,
            control_variates,
            ..sgld()
        };
        let (chains, _) = sample(&Location::new(100, 10.0), &settings);
        assert_mean(
            &chains,
            1,
            (1.0 + step * noise / 4.0) / (1.0 - step / 4.0),
            |x| x[0] * x[0],
        );
    }
}

#[test]
fn the_tuned_step_inflates_the_variance_by_a_few_percent_at_any_scale() {
    for (scale, control_variates) in [(1e-3, true), (1e3, true), (10.0, false)] {
        let settings = Settings {
            draws: 5000,
            control_variates,
            ..sgld()
        };
        let (chains, reports) = sample(&Location::new(100, scale), &settings);
        assert!(
            reports
                .iter()
                .all(|report| report.tuning.unwrap().step_size > 0.01),
            "{reports:?}"
        );
        assert_mean(&chains, 1, 1.04, |x| 100.0 * (x[0] / scale).powi(2));
    }
}

#[test]
fn the_rows_that_a_step_reads_do_not_follow_the_data() {
    for rows in [100, 10_000] {
        let [few, many] = [1, 20_001].map(|draws| {
            let target = Location::new(rows, 10.0);
            sample(
                &target,
                &Settings {
                    step_size: Some(1e-3),
                    chains: 1,
                    draws,
                    ..sgld()
                },
            );
            target.read.into_inner()
        });
        // A batch at the point and at the anchor, and a quarter as much again
        // to move the anchor.
        assert!(
            ((many - few) as f64 / 20_000.0 - 25.0).abs() < 1.0,
            "{few} and {many} of {rows}"
        );
    }
}

#[test]
fn a_falling_step_takes_the_bias_away() {
    let settings = Settings {
        step_size: Some(2.0),
        step_decay: 0.6,
        draws: 100_000,
        ..sgld()
    };
    let (chains, _) = sample(&Location::new(100, 10.0), &settings);
    // The step is about 0.04 by then, where at first it doubled the variance.
    let late: Vec<Vec<f64>> = chains.iter().map(|chain| chain[50_000..].into()).collect();
    assert_mean(&late, 1, 1.01, |x| x[0] * x[0]);
}

#[test]
fn failures_are_explained() {
    let blown = error(
        &Location::new(100, 10.0),
        &Settings {
            step_size: Some(4.1),
            ..sgld()
        },
    );
    assert!(
        blown.contains("blew up") && blown.contains("step size 4.1 "),
        "{blown}"
    );
    for refusal in [
        error(&normal(2, 0.0, |_| 1.0), &sgld()),
        error(&Location::new(0, 1.0), &sgld()),
    ] {
        assert!(
            refusal.contains("minibatches") && refusal.contains("`nuts`"),
            "{refusal}"
        );
    }
}
