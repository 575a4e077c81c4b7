//! The verdict on a run, said so that each client shows it under its default
//! settings.
//!
//! brms hides standard error, and cmdstanr shows standard output only up to the
//! line of progress that says 100%. cmdstanpy shows neither, but logs a warning
//! with each line that starts with `Er` or `Ex`.

use std::collections::HashSet;
use std::path::Path;

use super::{Outcome, say};
use crate::{Problem, ProblemKind, Summary};

/// A chain alone is blamed for its R-hat and ESS only if the ESS is under this,
/// and under that share of its draws. Otherwise it may only be short, and
/// enough together with those of other processes.
const LOWEST_ESS: f64 = 50.0;
const LOWEST_ESS_SHARE: f64 = 0.05;

/// The command line's options as cmdstanpy and cmdstanr name them.
const OPTIONS: [(&str, &str); 7] = [
    ("--draws ", "iter_sampling = "),
    ("--draws", "iter_sampling"),
    ("--target-accept ", "adapt_delta = "),
    ("--max-depth", "max_treedepth"),
    ("--warmup", "iter_warmup"),
    ("--init", "init"),
    ("--method", "ergode sample --method"),
];

/// Says the verdict on the chains in these files, which hold the sampler's
/// notes and problems too.
pub(super) fn pronounce(files: &[String], threads: Option<usize>) -> Outcome {
    let summary = Summary::from_files(files, threads)?;
    let is_about_mixing = |it: &&Problem| {
        matches!(
            it.kind,
            ProblemKind::RHat | ProblemKind::Ess | ProblemKind::Depth
        )
    };
    let is_excused = files.len() == 1 && !mixes_badly(&summary);
    let problems = summary
        .verdict
        .problems
        .iter()
        .filter(|it| !(is_excused && is_about_mixing(it)));
    let problems: Vec<_> = problems.collect();
    for note in summary.verdict.notes.iter() {
        say(&format!("Note: {}", for_clients(note)));
    }
    for problem in problems.iter() {
        warn(problem);
    }
    match (problems.is_empty(), files.len()) {
        (false, _) => say("Verdict: these draws may be wrong."),
        (true, 1) => say(
            "Verdict: no problems found in this chain. The fit's diagnose compares it with the others.",
        ),
        (true, _) => say("Verdict: no problems found."),
    }
    Ok(())
}

/// Whether they can be read back, which a pipe or a device can't.
pub(super) fn are_readable(files: &[String]) -> bool {
    files.iter().all(|file| Path::new(file).is_file())
}

pub(super) fn warn(problem: &Problem) {
    say(&format!(
        "Ergode warning: {} {}",
        problem.message,
        for_clients(&problem.advice)
    ));
}

pub(super) fn for_clients(advice: &str) -> String {
    OPTIONS
        .iter()
        .fold(advice.into(), |text: String, (option, argument)| {
            text.replace(option, argument)
        })
}

/// Halves that disagree lower the ESS too, so R-hat needs no limit of its own.
fn mixes_badly(summary: &Summary) -> bool {
    let limit = LOWEST_ESS.min(LOWEST_ESS_SHARE * summary.chains[0].draws as f64);
    let blamed: HashSet<_> = summary
        .verdict
        .problems
        .iter()
        .flat_map(|problem| &problem.variables)
        .collect();
    let mut rows = summary
        .variables
        .iter()
        .filter(|row| blamed.contains(&row.name));
    rows.any(|row| row.estimates.ess_bulk.min(row.estimates.ess_tail) < limit)
}
