//! Names that were free until a later Stan reserved them.

use crate::brackets::Bracketed;
use crate::lex::Kind;
use crate::{names, parse};

/// The positions at which such a word is not where its keyword could be.
pub(super) fn used_as_names(run: &Bracketed) -> Vec<usize> {
    let mut found = Vec::new();
    // Where each bracket around the present token opens.
    let mut open: Vec<usize> = Vec::new();
    // Until where `jacobian +=` is an assignment to a variable.
    let mut scope_of_jacobian = 0;
    let mut at = 0;
    while at < run.tokens.len() {
        match run.partner(at) {
            Some(partner) if partner > at => open.push(at),
            Some(_) => _ = open.pop(),
            None => {}
        }
        let next = run.text(at + 1);
        let word = run.text(at);
        let is_in_constraint = || open.last().is_some_and(|&it| run.text(it) == "<");
        let is_name = match word {
            _ if run.kind(at) != Kind::Word => false,
            // No program that has tuples is old.
            "tuple" if next == "(" => {
                at = run.partner(at + 1).map_or(at + 1, |close| close + 1);
                continue;
            }
            _ if names::is_setting(word) => {
                let follows_type =
                    run.before(at) == "<" && parse::is_type_word(run.text(at.wrapping_sub(2)));
                !(follows_type || next == "=" && is_in_constraint())
            }
            "jacobian" => next != "+=" || at < scope_of_jacobian,
            "profile" => next != "(" || run.kind(at + 2) != Kind::Text,
            "fatal_error" => next != "(",
            "array" | "tuple" | "sum_to_zero_vector" | "sum_to_zero_matrix" => {
                !starts_type(run, at)
            }
            "row_stochastic_matrix" | "column_stochastic_matrix" => !starts_type(run, at),
            _ => word.starts_with("complex") && parse::is_type_word(word) && !starts_type(run, at),
        };
        if is_name {
            found.push(at);
        }
        if is_name && word == "jacobian" {
            let end = match open[..] {
                [_] => Some(run.tokens.len()),
                [.., innermost] if run.text(innermost) == "{" => run.partner(innermost),
                _ => None,
            };
            scope_of_jacobian = scope_of_jacobian.max(end.unwrap_or(0));
        }
        at += 1;
    }
    found
}

/// Whether a word follows, after any constraint and sizes. A bracket that is never
/// closed counts too, which makes for the clearer error.
fn starts_type(run: &Bracketed, at: usize) -> bool {
    let next = run.past(run.past(at + 1, "<"), "[");
    let is_unclosed = run.text(next) == "[" && run.partner(next).is_none();
    is_unclosed || run.kind(next) == Kind::Word && run.text(next) != "in"
}
