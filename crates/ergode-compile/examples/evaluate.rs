//! Evaluates programs at points, on every back end, for
//! `tests/reference/tables/sweep.py`.
//!
//! Each line of input is a program with no data, or a point for the latest one,
//! which starts with `@`. A point is answered by a line with the log density
//! and the gradient from each back end, separated by semicolons.

use std::error::Error;

use ergode_compile::{Data, Evaluator, Model, Options};
use ergode_jit::Isa;

fn main() -> Result<(), Box<dyn Error>> {
    let mut evaluators = Vec::new();
    for line in std::io::stdin().lines() {
        let line = line?;
        let Some(point) = line.strip_prefix('@') else {
            evaluators = back_ends(&line)?;
            continue;
        };
        let point = point
            .split_whitespace()
            .map(str::parse)
            .collect::<Result<Vec<f64>, _>>()?;
        let mut answers = Vec::new();
        for evaluator in &mut evaluators {
            let mut numbers = vec![f64::NAN; 1 + point.len()];
            numbers[0] = evaluator.log_density_gradient(&point, &mut numbers[1..])?;
            answers.push(
                numbers
                    .iter()
                    .map(|number| format!("{number:e} "))
                    .collect::<String>(),
            );
        }
        println!("{}", answers.join(";"));
    }
    Ok(())
}

fn back_ends(source: &str) -> Result<Vec<Evaluator>, Box<dyn Error>> {
    let mut evaluators = Vec::new();
    for isa in Isa::available() {
        let program = ergode_lang::check_source("sweep.stan", source, &[])?;
        let model = Model::new(
            program,
            Data::default(),
            Options {
                seed: 0,
                isa,
                verify: true,
            },
        )?;
        evaluators.push(model.evaluator());
        evaluators.extend((isa == Isa::best()).then(|| model.interpreter()));
    }
    Ok(evaluators)
}
