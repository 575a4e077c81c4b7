//! Takes out of a summary what could be a row of the data.

use crate::{Estimates, Row, Summary};

/// What comes before a program's own reason for a rejection, in a problem or a
/// note. The reason may quote the data, so a report stops here.
pub const QUOTED_REASON: &str = "One reason was:";

pub(super) fn without_data(mut summary: Summary, program: &str) -> Summary {
    for row in &mut summary.variables {
        if may_be_data(row) {
            row.estimates = Estimates {
                sd: 0.0,
                ..Estimates::UNKNOWN
            };
        }
    }
    let verdict = &mut summary.verdict;
    let messages = verdict.problems.iter_mut().map(|it| &mut it.message);
    for text in messages.chain(&mut verdict.notes) {
        if let Some((before, _)) = text.split_once(QUOTED_REASON) {
            *text = format!("{before}The fit's summary gives a reason, which may quote the data.");
        }
    }
    for problem in &mut verdict.problems {
        problem.advice = without_bounds(&problem.advice, program);
    }
    summary
}

/// Advice to declare a bound gives its value, as in `lower=2.5`. That may be an
/// observation, unless it is round or the program has it.
fn without_bounds(advice: &str, program: &str) -> String {
    let is_public = |value: &str| ["0", "1", "-1"].contains(&value) || program.contains(value);
    let parts = advice.split('`').map(|part| match part.split_once('=') {
        Some((side @ ("lower" | "upper"), value)) if !is_public(value) => format!("{side}=..."),
        _ => part.into(),
    });
    Vec::from_iter(parts).join("`")
}

/// A program copies data into its results when it fills the gaps in a vector of
/// observations, for one. Such an element is the same in every draw.
pub(super) fn may_be_data(row: &Row) -> bool {
    row.is_constant && row.parameter != Some(true) && row.name != "lp__"
}
