//! `--method riemannian`.

use crate::{Project, assert_mean, variable};

#[test]
fn the_funnel_has_its_neck() {
    let project = Project::new(include_str!("../../../../examples/funnel.stan"));
    let output = project.sample("--method riemannian --chains 2 --warmup 100 --draws 1200").stdout;
    let summary = project.summary();
    assert_mean(&summary, "in_neck", 0.0478);
    assert_mean(&summary, "v", 0.0);
    // With an error this small, a sampler that missed the neck would fail.
    assert!(variable(&summary, "in_neck")["mcse_mean"].as_f64() < Some(0.0478 / 4.0), "{output}");
    assert!(!output.contains("differences"), "{output}");
}

#[test]
fn a_routine_with_no_third_derivative_is_differenced_and_named() {
    let statement = "target += -0.5 * square(log_determinant([[exp(x), 1], [0, 1]]) - 3);";
    let project = Project::new(&format!("parameters {{ real x; }} model {{ {statement} }}"));
    let output = project.sample("--method riemannian").stdout;
    assert!(output.contains("differences") && output.contains("model.stan:1"), "{output}");
    assert_mean(&project.summary(), "x", 3.0);
}
