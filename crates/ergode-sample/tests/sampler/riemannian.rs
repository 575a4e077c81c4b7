//! Riemannian HMC with a metric of the user's, and with SoftAbs from
//! differences.

use std::ops::ControlFlow;

use ergode_sample::{Curvature, Density, Method, Settings, Target, TargetError, run};

use crate::invariance::Skewed;
use crate::{Function, assert_mean, normal, sample, seeded};

/// [`Skewed`] with the metric `(offset + exp x₀, -1/2; -1/2, 1)`, whose
/// derivative is off by a factor of `slip`.
struct Measured {
    skewed: Skewed,
    offset: f64,
    slip: f64,
}

impl Target for Measured {
    fn dimension(&self) -> usize {
        2
    }

    fn density(&self) -> impl Density {
        self
    }

    fn initialise(&self, point: &mut [f64]) -> Result<(), TargetError> {
        self.skewed.initialise(point)
    }
}

impl Density for &Measured {
    fn log_density_gradient(
        &mut self,
        point: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64, TargetError> {
        Ok(Skewed::log_density_gradient(point, gradient))
    }

    fn curvature(&mut self) -> Result<&mut dyn Curvature, TargetError> {
        Ok(self)
    }
}

impl Curvature for &Measured {
    fn is_metric(&self) -> bool {
        true
    }

    fn matrix(&mut self, x: &[f64], matrix: &mut [f64]) -> Result<(), TargetError> {
        matrix.copy_from_slice(&[self.offset + x[0].exp(), -0.5, -0.5, 1.0]);
        Ok(())
    }

    fn contract(
        &mut self,
        x: &[f64],
        weights: &[f64],
        gradient: &mut [f64],
    ) -> Result<(), TargetError> {
        gradient.copy_from_slice(&[self.slip * weights[0] * x[0].exp(), 0.0]);
        Ok(())
    }
}

fn riemannian() -> Settings {
    Settings {
        method: Method::Riemannian,
        chains: 2,
        ..seeded(1)
    }
}

#[test]
fn a_metric_of_the_users_is_invariant_unless_its_derivative_is_wrong() {
    for slip in [1.0, 0.0] {
        let target = Measured {
            skewed: Skewed::new(),
            offset: 0.5,
            slip,
        };
        let settings = Settings {
            step_size: Some(0.8),
            steps: Some(1),
            ..riemannian()
        };
        assert_eq!(
            target.skewed.is_left_invariant(&target, settings),
            slip == 1.0
        );
    }
}

#[test]
fn differences_serve_a_target_with_only_a_gradient_and_say_so() {
    // Far from the origin, with unlike scales, and with curvature that changes
    // sign.
    let scales = [1e-3, 50.0];
    let student = Function(2, |x: &[f64], gradient: &mut [f64]| {
        let term = |i: usize| {
            let z = (x[i] - 10.0) / scales[i];
            gradient[i] = -9.0 * z / (8.0 + z * z) / scales[i];
            -4.5 * (z * z / 8.0).ln_1p()
        };
        (0..2).map(term).sum::<f64>()
    });
    let (chains, reports) = sample(
        &student,
        &Settings {
            draws: 2000,
            ..riemannian()
        },
    );
    (0..2).for_each(|i| {
        assert_mean(&chains, 2, 8.0 / 6.0, |x| {
            ((x[i] - 10.0) / scales[i]).powi(2)
        })
    });
    assert!(
        reports[0].notes[0].contains("differences") && reports[0].tuning.unwrap().step_size > 0.1
    );
}

#[test]
fn refusals_name_another_method() {
    let indefinite = Measured {
        skewed: Skewed::new(),
        offset: -1e9,
        slip: 1.0,
    };
    // Its gradient jumps a little at every turn, as that of an adaptive solver
    // does.
    let rough = Function(1, |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = -x[0] + 1e-5 * (1e9 * x[0].exp()).sin();
        -0.5 * x[0] * x[0]
    });
    let watch = |_: &[_]| ControlFlow::Continue(());
    for (run, reason) in [
        (
            run(
                &normal(201, 0.0, |_| 1.0),
                &riemannian(),
                &mut [Vec::new()],
                watch,
            ),
            "at most 200",
        ),
        (
            run(&rough, &riemannian(), &mut [Vec::new()], watch),
            "too rough",
        ),
        (
            run(&indefinite, &riemannian(), &mut [Vec::new()], watch),
            "positive definite",
        ),
    ] {
        let error = run.error.unwrap().to_string();
        assert!(
            error.contains(reason) && error.contains("`nuts`"),
            "{error}"
        );
    }
}
