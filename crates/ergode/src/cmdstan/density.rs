//! `method=log_prob` and `method=diagnose`: the log density and its gradient at
//! given points.

use std::path::Path;

use ergode_sample::starting_point;

use super::invocation::{Invocation, columns};
use super::table::Digits;
use super::{Outcome, say};
use crate::{Data, Draws, Model, Target, Variable};

pub(super) fn log_prob(invocation: &Invocation) -> Outcome {
    let model = &invocation.model;
    let mut table = invocation.output()?;
    let points = points(invocation)?;
    table.header(&columns(&["lp__"], &slopes(model)));
    let mut evaluator = model.evaluator();
    let mut gradient = vec![0.0; model.dimension()];
    for point in points {
        let log_density = evaluator.log_density_gradient(&point, &mut gradient)?;
        if !log_density.is_finite() {
            table.finish()?;
            return Err(model
                .explain(&point)
                .unwrap_or("the log density is not finite".into()));
        }
        table.row([log_density], &gradient)?;
    }
    table.finish()
}

fn points(invocation: &Invocation) -> Outcome<Vec<Vec<f64>>> {
    let model = &invocation.model;
    let dimension = invocation.model.dimension();
    match ["constrained_params", "unconstrained_params"].map(|name| invocation.arguments.text(name))
    {
        [path, ""] if path.ends_with(".csv") => {
            let Draws { header, chains } =
                Draws::with_warmup(Path::new(path), ergode_compile::require_memory)?;
            let point = |row| Ok(model.unconstrain(model.values_in(&header.columns, row)?)?);
            chains[0].chunks(header.columns.len()).map(point).collect()
        }
        [path, ""] if !path.is_empty() => Ok(vec![model.read_point(Path::new(path))?]),
        ["", path] if !path.is_empty() => {
            let mut data = Data::from_file(Path::new(path))?;
            let dims = match data.dims("params_r") {
                Some(&[rows, _]) => vec![rows, dimension],
                _ => vec![dimension],
            };
            let values = data
                .take("params_r", &dims, false)
                .map_err(|why| format!("{path}: {why}"))?;
            Ok(values.chunks(dimension.max(1)).map(Vec::from).collect())
        }
        _ => {
            Err("log_prob needs either constrained_params=FILE or unconstrained_params=FILE".into())
        }
    }
}

/// The gradient's columns.
fn slopes(model: &Model) -> Vec<Variable> {
    let parts = model.free_variables().into_iter().flatten();
    let slope = |part: Variable| Variable::new(&format!("g_{}", part.name), &part.dims);
    parts.map(slope).collect()
}

pub(super) fn check_gradient(invocation: &Invocation) -> Outcome {
    if !invocation.model.integers().is_empty() {
        return Err("a program with int parameters has no gradient to check".into());
    }
    let epsilon = invocation.arguments.real("epsilon");
    let allowed = invocation.arguments.real("error");
    let point = starting_point(&invocation.starts()?[0], invocation.seed(), 0)?;
    let mut evaluator = invocation.model.evaluator();
    let mut gradient = point.clone();
    let mut table = invocation.output()?;
    let log_density = evaluator.log_density_gradient(&point, &mut gradient)?;
    let digits = if invocation.arguments.is_given("sig_figs") {
        table.digits
    } else {
        Digits(6)
    };
    let line = |index: &str, cells: [&str; 4]| {
        cells.iter().fold(format!("\n{index:>10}"), |line, cell| {
            format!("{line} {cell:>15}")
        })
    };
    let mut text = format!("\n Log probability={}\n", digits.text(log_density));
    text += &line("param idx", ["value", "model", "finite diff", "error"]);
    let mut moved = point.clone();
    let mut agreeing = 0;
    for (index, (&value, &slope)) in point.iter().zip(&gradient).enumerate() {
        let mut at = |value| {
            moved[index] = value;
            evaluator.log_density(&moved)
        };
        let difference = (at(value + epsilon)? - at(value - epsilon)?) / (2.0 * epsilon);
        moved[index] = value;
        agreeing += usize::from((slope - difference).abs() <= allowed);
        let cells = [value, slope, difference, slope - difference].map(|cell| digits.text(cell));
        text += &line(&index.to_string(), cells.each_ref().map(String::as_str));
    }
    say(&format!("TEST GRADIENT MODE\n{text}"));
    table.comment(&text);
    table.finish()?;
    match point.len() - agreeing {
        0 => Ok(()),
        count => Err(format!(
            "{count} of the slopes differ from finite differences by more than {allowed:e}"
        )
        .into()),
    }
}
