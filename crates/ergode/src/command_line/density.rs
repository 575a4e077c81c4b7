//! `ergode density`.

use std::fs;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::{Density, Model, Target, TargetError, Variable};
use serde_json::{Value, json};

use super::input::Input;
use super::terminal::{print, tell};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// A JSON list of unconstrained vectors, in CmdStan's order
    #[arg(long, value_name = "POINTS")]
    at: PathBuf,
    /// Evaluate the list this many times, and report the timing on standard
    /// error
    #[arg(long, value_name = "N")]
    repeat: Option<NonZeroU64>,
    /// Time the values of a draw, generated quantities included, in place of
    /// the gradient
    #[arg(long, requires = "repeat")]
    quantities: bool,
    /// The seed of any random numbers in transformed data
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

pub fn run(arguments: Arguments) -> Result<(), TargetError> {
    let points = read_points(&arguments.at)?;
    let started = Instant::now();
    let model = arguments.input.compile(arguments.seed)?;
    if let Some(index) = points
        .iter()
        .position(|point| point.len() != model.dimension())
    {
        let path = arguments.at.display();
        let given = points[index].len();
        let wanted = model.dimension();
        let problem = format!(
            "point {} has {given} values, but the model has {wanted} unconstrained parameters",
            index + 1
        );
        return Err(format!("{path}: {problem}").into());
    }
    let results = ergode_lang::on_deep_stack(|| evaluate(&model, &points, &arguments, started))??;
    print(|out| writeln!(out, "[{}]", results.join(",\n ")))
}

fn read_points(path: &Path) -> Result<Vec<Vec<f64>>, String> {
    let text =
        fs::read_to_string(path).map_err(|why| format!("can't read {}: {why}", path.display()))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|why| {
        format!(
            "{}: {why}; the points must be a list of lists of numbers, such as [[0.5, -1]]",
            path.display()
        )
    })
}

/// The JSON of each point's result.
fn evaluate(
    model: &Model,
    points: &[Vec<f64>],
    arguments: &Arguments,
    started: Instant,
) -> Result<Vec<String>, TargetError> {
    let mut density = model.density();
    let mut gradient = vec![0.0; model.dimension()];
    match arguments.repeat.filter(|_| !points.is_empty()) {
        Some(repeat) if arguments.quantities => {
            let mut row = vec![0.0; model.variables().iter().map(Variable::size).sum()];
            let mut key = arguments.seed;
            time("draw", points, repeat, started, |point| {
                key = key.wrapping_add(1);
                density
                    .write_draw(point, key, &mut row)?
                    .map_or(Ok(()), Err)
            })?;
        }
        Some(repeat) => time("gradient", points, repeat, started, |point| {
            density.log_density_gradient(point, &mut gradient).map(drop)
        })?,
        None => {}
    }
    let result = |point: &Vec<f64>| {
        let log_density = density.log_density_gradient(point, &mut gradient)?;
        if !log_density.is_finite() {
            // What a rejected point left there means nothing.
            gradient.fill(f64::NAN);
        }
        let slopes: Value = gradient.iter().copied().map(number).collect();
        let mut text = format!(
            r#"{{"log_density": {}, "gradient": {slopes}"#,
            number(log_density)
        );
        if !log_density.is_finite() || gradient.iter().any(|slope| !slope.is_finite()) {
            let reason = model
                .explain(point)
                .map_or("not finite".into(), |reason| reason.to_string());
            let key = if log_density.is_finite() {
                "warning"
            } else {
                "error"
            };
            text += &format!(r#", "{key}": {}"#, json!(reason));
        }
        Ok(text + "}")
    };
    points.iter().map(result).collect()
}

/// Reports when `work` was first done, and how long it takes at a point.
fn time(
    name: &str,
    points: &[Vec<f64>],
    repeat: NonZeroU64,
    started: Instant,
    mut work: impl FnMut(&[f64]) -> Result<(), TargetError>,
) -> Result<(), TargetError> {
    work(&points[0])?;
    let start_up = started.elapsed().as_secs_f64();
    let timed = Instant::now();
    for _ in 0..repeat.get() {
        for point in points {
            work(point)?;
        }
    }
    let each = 1e9 * timed.elapsed().as_secs_f64() / (repeat.get() as f64 * points.len() as f64);
    tell(format_args!(
        "timing: first_{name}_seconds={start_up:.6} {name}_nanoseconds={each:.2}"
    ));
    Ok(())
}

/// JSON has no numbers for these, so they are the strings "inf", "-inf" and
/// "nan".
fn number(value: f64) -> Value {
    if value.is_finite() {
        json!(value)
    } else {
        json!(value.to_string().to_lowercase())
    }
}
