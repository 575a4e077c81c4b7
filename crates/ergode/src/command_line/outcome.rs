//! Attends a run, and says how it went.

use std::ops::ControlFlow;
use std::path::Path;

use super::interrupt::Interrupt;
use super::progress::Bars;
use super::terminal::{print, tell};
use crate::{Error, Fit, Folder, Progress, Record, Report, SavedFit, TargetError};

/// Has `run` fill a folder, with progress bars and Ctrl-C. Then says how it
/// went, and prints the summary.
pub fn attend(
    path: &Path,
    draws: u64,
    interrupt: &Interrupt,
    run: impl FnOnce(&mut dyn FnMut(&[Progress]) -> ControlFlow<()>) -> Result<SavedFit, Error>,
) -> Result<(), TargetError> {
    let outcome = interrupt.deferred(|interrupted| {
        let mut bars = Bars::new(draws);
        run(&mut |progress| {
            bars.show(progress);
            if interrupted() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })
    });
    let fit = match outcome {
        Err(Error::Files(error)) if error.is_in_writing() && path.join("run.json").exists() => {
            let advice = format!(
                "The draws so far are kept. When it can be written, run `ergode resume {}`.",
                path.display()
            );
            return Err(format!("{error}\n{advice}").into());
        }
        outcome => outcome?,
    };
    report(&fit);
    if !fit.record.complete {
        return Ok(());
    }
    let summary = fit.summary()?;
    print(|out| write!(out, "{summary}"))
}

/// Says how a run that was made in memory went, and prints its summary.
pub fn conclude(fit: &Fit, folder: &Folder) -> Result<(), TargetError> {
    warn_of_partial_draws(&fit.reports);
    let seconds = fit.record.seconds;
    let path = folder.path().display();
    let compile = duration(seconds.compile);
    let run = duration(seconds.sample);
    let cost = cost(&fit.record, &fit.reports);
    tell(format_args!(
        "Compiled in {compile}, ran in {run} ({cost}). The result is in {path}\n"
    ));
    print(|out| write!(out, "{}", fit.summary()))
}

pub fn warn_of_partial_draws(reports: &[Report]) {
    let draws: u64 = reports.iter().map(|report| report.draws).sum();
    if let Some(reason) = reports
        .iter()
        .find_map(|report| report.partial_reason.as_ref())
    {
        let count: u64 = reports.iter().map(|report| report.partial_draws).sum();
        let what = format!(
            "generated quantities failed in {count} of {draws} draws, and are NaN from where they failed"
        );
        tell(format_args!(
            "warning: {what}. The first time:\n{}\n",
            reason.to_string().trim_end()
        ));
    }
}

/// What a run evaluated, and its seed.
fn cost(record: &Record, reports: &[Report]) -> String {
    let densities: u64 = reports
        .iter()
        .map(|report| report.density_evaluations)
        .sum();
    let counts = [
        (record.gradient_evaluations, "gradients"),
        (densities, "densities"),
    ];
    let made = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}, "));
    format!("{}seed {}", made.collect::<String>(), record.seed)
}

fn report(fit: &SavedFit) {
    let record = &fit.record;
    let path = fit.path.display();
    let draws: u64 = fit.reports.iter().map(|report| report.draws).sum();
    warn_of_partial_draws(&fit.reports);
    if record.complete {
        let compile = duration(record.seconds.compile);
        let sample = duration(record.seconds.sample);
        let cost = cost(record, &fit.reports);
        tell(format_args!(
            "Compiled in {compile}, sampled in {sample} ({cost}). The fit is in {path}\n"
        ));
    } else {
        tell(format_args!(
            "Interrupted. The {draws} draws so far are in {path}; `ergode summary` reads them, and `ergode resume` finishes the fit."
        ));
    }
}

fn duration(seconds: f64) -> String {
    if seconds < 1.0 {
        format!("{:.1} ms", 1e3 * seconds)
    } else {
        format!("{seconds:.1} s")
    }
}
