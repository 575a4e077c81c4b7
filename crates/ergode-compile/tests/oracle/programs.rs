//! Running small programs, for tests that know what they should give.

use ergode_compile::Model;
use ergode_jit::Isa;

use crate::{compare, differences, try_compile};

pub fn with_data(source: &str, json: &str) -> Result<Model, String> {
    let isa = Isa::available().into_iter().last().unwrap();
    try_compile(source, json, isa)
}

#[track_caller]
pub fn model(source: &str) -> Model {
    with_data(source, "{}").unwrap_or_else(|error| panic!("{error}"))
}

pub fn draw(model: &Model, point: &[f64]) -> Vec<f64> {
    let mut row = vec![
        0.0;
        model
            .variables()
            .iter()
            .map(|run| run.dims.iter().product::<usize>())
            .sum()
    ];
    assert!(
        model
            .evaluator()
            .write_draw(point, 0, &mut row)
            .unwrap()
            .is_none()
    );
    row
}

/// What `print` would write for `parts`, after some statements.
#[track_caller]
pub fn shown(functions: &str, statements: &str, parts: &str) -> String {
    let source =
        format!("functions {{ {functions} }} transformed data {{ {statements} reject({parts}); }}");
    let message = with_data(&source, "{}").err().unwrap();
    message
        .lines()
        .next()
        .unwrap()
        .trim_start_matches("error: ")
        .to_owned()
}

/// Insists on machine code that agrees with the interpreter, and on the
/// gradient of finite differences.
#[track_caller]
pub fn assert_differentiates(source: &str, point: impl Fn(f64) -> f64) {
    let model = model(source);
    assert_eq!(
        model.is_native(),
        [true; 2],
        "{source}\n{}",
        model.describe()
    );
    let (error, accepted) = compare::disagreement(&model, 1.0);
    assert!(
        error < 1e-9 && accepted > 0,
        "{source}\nis off by {error:e}"
    );

    let point: Vec<f64> = (0..model.dimension())
        .map(|index| point(index as f64))
        .collect();
    let mut evaluator = model.evaluator();
    let mut gradient = point.clone();
    evaluator
        .log_density_gradient(&point, &mut gradient)
        .unwrap();
    let mut scratch = point.clone();
    let function = |x: &[f64]| evaluator.log_density_gradient(x, &mut scratch).unwrap();
    let directions = differences::every_coordinate(point.len());
    let slopes = differences::check(function, &point, &gradient, &directions);
    let slopes = slopes.unwrap_or_else(|why| panic!("{source}\n{why}"));
    assert_eq!(slopes.unresolved, 0, "{source}");
}

/// Coordinates with no pattern.
pub fn scattered(index: f64) -> f64 {
    (1.0 + index * index).sin()
}
