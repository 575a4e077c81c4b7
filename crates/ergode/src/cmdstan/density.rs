//! `method=log_prob` and `method=diagnose`: the log density and its gradient at given points.

use ergode_sample::starting_point;

use super::job::Job;
use super::{Outcome, say};

pub(super) fn log_prob(_job: &Job) -> Outcome {
    Err("ergode doesn't support method=log_prob".into())
}

pub(super) fn check_gradient(job: &Job) -> Outcome {
    let (epsilon, allowed) = (job.arguments.real("epsilon"), job.arguments.real("error"));
    let point = starting_point(&job.starts()?[0], job.seed(), 0)?;
    let (mut evaluator, mut gradient, mut table) = (job.model.evaluator(), point.clone(), job.output()?);
    let log_density = evaluator.log_density_gradient(&point, &mut gradient)?;
    let line = |index: &str, cells: [&str; 4]| {
        cells.iter().fold(format!("\n{index:>10}"), |line, cell| format!("{line} {cell:>15}"))
    };
    let mut text = format!("\n Log probability={}\n", table.digits.text(log_density));
    text += &line("param idx", ["value", "model", "finite diff", "error"]);
    let (mut moved, mut agreeing) = (point.clone(), 0);
    for (index, (&value, &slope)) in point.iter().zip(&gradient).enumerate() {
        let mut at = |value| {
            moved[index] = value;
            evaluator.log_density(&moved)
        };
        let difference = (at(value + epsilon)? - at(value - epsilon)?) / (2.0 * epsilon);
        moved[index] = value;
        agreeing += usize::from((slope - difference).abs() <= allowed);
        let cells = [value, slope, difference, slope - difference].map(|cell| table.digits.text(cell));
        text += &line(&index.to_string(), cells.each_ref().map(String::as_str));
    }
    say(&format!("TEST GRADIENT MODE\n{text}"));
    table.comment(&text);
    table.finish()?;
    match point.len() - agreeing {
        0 => Ok(()),
        count => {
            Err(format!("{count} of the slopes differ from finite differences by more than {allowed:e}")
                .into())
        }
    }
}
