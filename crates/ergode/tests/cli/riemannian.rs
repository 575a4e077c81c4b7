//! `--method riemannian`.

use ergode::{Curvature, Density, Method, Settings, Target, TargetError};

use crate::{Project, assert_mean, variable};

#[test]
fn the_funnel_has_its_neck() {
    let project = Project::new(include_str!("../../../../examples/funnel.stan"));
    let output = project
        .sample("--method riemannian --chains 2 --warmup 100 --draws 1200")
        .stdout;
    let summary = project.summary();
    assert_mean(&summary, "in_neck", 0.0478);
    assert_mean(&summary, "v", 0.0);
    // With an error this small, a sampler that missed the neck would fail.
    assert!(
        variable(&summary, "in_neck")["mcse_mean"].as_f64() < Some(0.0478 / 4.0),
        "{output}"
    );
    assert!(!output.contains("differences"), "{output}");
}

#[test]
fn a_routine_with_no_third_derivative_is_differenced_and_named() {
    let statement = "target += -0.5 * square(log_determinant([[exp(x), 1], [0, 1]]) - 3);";
    let project = Project::new(&format!("parameters {{ real x; }} model {{ {statement} }}"));
    let output = project.sample("--method riemannian").stdout;
    assert!(
        output.contains("differences") && output.contains("model.stan:1"),
        "{output}"
    );
    assert_mean(&project.summary(), "x", 3.0);
}

/// The example in the manual: `x[0]` has an sd of 3, and `x[1]` a variance of
/// `exp(x[0])`.
struct Funnel;

impl Target for Funnel {
    fn dimension(&self) -> usize {
        2
    }

    fn density(&self) -> impl Density {
        Funnel
    }
}

impl Density for Funnel {
    fn log_density_gradient(
        &mut self,
        x: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64, TargetError> {
        let precision = (-x[0]).exp();
        let half_square = 0.5 * precision * x[1] * x[1];
        gradient.copy_from_slice(&[half_square - x[0] / 9.0 - 0.5, -precision * x[1]]);
        Ok(-x[0] * x[0] / 18.0 - 0.5 * x[0] - half_square)
    }

    fn curvature(&mut self) -> Result<&mut dyn Curvature, TargetError> {
        Ok(self)
    }
}

impl Curvature for Funnel {
    fn is_metric(&self) -> bool {
        true
    }

    fn matrix(&mut self, x: &[f64], matrix: &mut [f64]) -> Result<(), TargetError> {
        matrix.copy_from_slice(&[1.0, 0.0, 0.0, (-x[0]).exp()]);
        Ok(())
    }

    fn contract(
        &mut self,
        x: &[f64],
        weights: &[f64],
        gradient: &mut [f64],
    ) -> Result<(), TargetError> {
        gradient.copy_from_slice(&[-weights[3] * (-x[0]).exp(), 0.0]);
        Ok(())
    }
}

#[test]
fn a_metric_of_the_users_does_not_diverge_even_at_a_long_step() {
    for (seed, step_size) in (1..=8).map(|seed| (seed, None)).chain([(1, Some(0.9))]) {
        let settings = Settings {
            method: Method::Riemannian,
            seed,
            step_size,
            ..Settings::default()
        };
        let summary = ergode::sample(&Funnel, &settings).unwrap().summary();
        let v = summary.get("x[1]").unwrap();
        assert!(
            summary.divergences() == 0 && (v.sd - 3.0).abs() < 4.0 * v.mcse_sd && v.mcse_sd < 0.2,
            "{summary}"
        );
    }
}
