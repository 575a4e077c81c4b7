//! The sampler's notes and problems as comments, so that they stay with a
//! chain's file wherever it goes.

use serde_json::json;

use crate::{Header, Problem};

const NOTE: &str = "ergode_note = ";
const PROBLEM: &str = "ergode_problem = ";

/// A line for each.
pub fn sampler_comments(notes: &[String], problems: &[Problem]) -> String {
    let notes = notes
        .iter()
        .map(|note| format!("# {NOTE}{}\n", json!(note)));
    notes
        .chain(
            problems
                .iter()
                .map(|problem| format!("# {PROBLEM}{}\n", json!(problem))),
        )
        .collect()
}

pub(super) fn is_from_sampler(comment: &str) -> bool {
    comment.starts_with(NOTE) || comment.starts_with(PROBLEM)
}

/// Adds one that was read back.
pub(super) fn add(comment: &str, header: &mut Header) -> Result<(), String> {
    // A spreadsheet pads a comment with commas.
    let comment = comment.trim_end_matches(',');
    let damaged = |why| format!("a comment that holds what the sampler found is damaged: {why}");
    if let Some(note) = comment.strip_prefix(NOTE) {
        let note: String = serde_json::from_str(note).unwrap_or_else(|_| note.into());
        header.notes.push(note.replace(char::is_control, "?"));
    } else if let Some(problem) = comment.strip_prefix(PROBLEM) {
        header.problems.push(
            serde_json::from_str::<Problem>(problem)
                .map_err(damaged)?
                .printable(),
        );
    }
    Ok(())
}
