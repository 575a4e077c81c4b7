//! Holds every back end against the interpreter, on programs with their data
//! beside them.
//!
//! ```text
//! cargo run --release --example oracle -- FOLDER/*.stan
//! ```

#[path = "../tests/oracle/compare.rs"]
mod compare;

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use ergode_compile::{Data, Model, Options};
use ergode_jit::Isa;

fn main() -> ExitCode {
    println!(
        "{:<56} {:<9} {:>10} {:>12} {:>9}",
        "program", "back end", "compile ms", "gradient us", "error"
    );
    let mut status = ExitCode::SUCCESS;
    for path in std::env::args().skip(1) {
        if let Err(error) = check(Path::new(&path)) {
            println!("{path}: {error}");
            status = ExitCode::FAILURE;
        }
    }
    status
}

fn check(path: &Path) -> Result<(), Box<dyn Error>> {
    let data = Some(path.with_extension("json")).filter(|data| data.exists());
    let data = data.map_or(Ok(Data::default()), |data| Data::from_file(&data))?;
    let cap = Isa::from_env()?;
    for isa in Isa::available().into_iter().filter(|&isa| isa <= cap) {
        let data = data.clone();
        let start = Instant::now();
        let model = Model::new(
            ergode_lang::check_file(path)?,
            data,
            Options {
                seed: 1,
                isa,
                verify: false,
            },
        )?;
        let compile = start.elapsed().as_secs_f64();
        let (error, accepted) = compare::disagreement(&model, 0.5);
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let route = if model.is_native() == [true; 2] {
            ""
        } else {
            " interpreted"
        };
        let rejected = if accepted == 0 { " rejected" } else { "" };
        let isa = isa.to_string();
        let gradient = seconds_per_gradient(&model)?;
        println!(
            "{name:<56} {isa:<9} {:>10.2} {:>12.3} {error:>9.1e}{route}{rejected}",
            compile * 1e3,
            gradient * 1e6
        );
        if error > 1e-9 {
            return Err("compiled code and the interpreter disagree".into());
        }
    }
    Ok(())
}

/// The best of a few batches, each long enough to time.
fn seconds_per_gradient(model: &Model) -> Result<f64, ergode_compile::Error> {
    let point: Vec<f64> = (0..model.dimension())
        .map(|index| 0.3 * (index as f64 + 1.0).sin())
        .collect();
    let mut evaluator = model.evaluator();
    let mut gradient = point.clone();
    let mut best = f64::INFINITY;
    let mut count = 1;
    for _ in 0..8 {
        let start = Instant::now();
        for _ in 0..count {
            evaluator.log_density_gradient(&point, &mut gradient)?;
        }
        best = best.min(start.elapsed().as_secs_f64() / f64::from(count));
        count = (2e-3 / best) as u32 + 1;
    }
    Ok(best)
}
