//! Times a fit with default settings, from source to draws in memory, and
//! prints the result as JSON.
//!
//! `cargo run --release --example race -- MODEL.stan DATA.json SEED CHAINS`

use std::time::Instant;

use ergode::{Data, Estimates, Model, Settings, TargetError};
use serde_json::{Value, json};

fn main() {
    match race() {
        Ok(result) => println!("{result}"),
        Err(error) => {
            eprintln!("{error}");
            std::process::exit(1);
        }
    }
}

fn race() -> Result<Value, TargetError> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [program, data, seed, chains] = &arguments[..] else {
        return Err("usage: race MODEL DATA SEED CHAINS".into());
    };
    let settings = Settings {
        seed: seed.parse()?,
        chains: chains.parse()?,
        ..Settings::default()
    };

    let started = Instant::now();
    let model = Model::from_file(program, Data::from_file(data.as_ref())?, settings.seed)?;
    let compile_seconds = started.elapsed().as_secs_f64();
    let fit = ergode::sample(&model, &settings)?;
    let seconds = started.elapsed().as_secs_f64();

    let summary = fit.summary();
    let worst = |statistic: fn(&Estimates) -> f64, worse: fn(f64, f64) -> f64| {
        let parameters = summary
            .variables
            .iter()
            .filter(|row| row.parameter == Some(true));
        parameters
            .map(|row| statistic(&row.estimates))
            .fold(f64::NAN, worse)
    };
    Ok(json!({
        "seconds": seconds,
        "compile_seconds": compile_seconds,
        "gradient_evaluations": fit.reports.iter().map(|report| report.gradient_evaluations).sum::<u64>(),
        "ess_bulk": worst(|estimates| estimates.ess_bulk, f64::min),
        "ess_tail": worst(|estimates| estimates.ess_tail, f64::min),
        "r_hat": worst(|estimates| estimates.r_hat, f64::max),
        "choice": fit.reports[0].choice,
        "warmup": fit.reports[0].tuning.map(|tuning| tuning.iterations),
        "divergences": summary.divergences(),
        "problems": summary.verdict.problems.iter().map(|problem| problem.kind).collect::<Vec<_>>(),
    }))
}
