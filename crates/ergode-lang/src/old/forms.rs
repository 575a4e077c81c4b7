//! The old forms of array types and of assignment.

use super::edits::Edits;
use crate::brackets::Bracketed;
use crate::lex::Kind;
use crate::parse::is_type_word;

pub(super) fn translate(run: &Bracketed, edits: &mut Edits) {
    for at in (0..run.tokens.len()).filter(|&at| run.kind(at) == Kind::Word) {
        let text = run.text(at);
        if is_type_word(text) && text != "array" {
            array_type(run, at, edits);
        } else if matches!(run.before(at), ";" | "{" | "}" | ")" | "else") && text != "return" {
            arrow(run, at, edits);
        }
    }
}

/// `real[,]` and `real<lower=0> y[M, N]`, from the name of the type.
fn array_type(run: &Bracketed, start: usize, edits: &mut Edits) {
    let has_array = run.before(start) == "]";
    if let Some(close) = run.close(start + 1, "[")
        && (start + 2..close).all(|at| run.text(at) == ",")
    {
        if !has_array {
            edits.bring_forward(start, "array", start + 1..close + 1);
        }
        return;
    }
    let name = run.past(run.past(start + 1, "<"), "[");
    if run.kind(name) != Kind::Word {
        return;
    }
    arrow(run, name, edits);
    // The sizes would pass to any other variables in the declaration.
    if let Some(close) = run.close(name + 1, "[")
        && !has_array
        && ends_plainly(run, close + 1)
    {
        edits.bring_forward(start, "array", name + 1..close + 1);
    }
}

/// `x[i] <- value;`, from the name. Anywhere else, `<-` is a comparison with a
/// negative number.
fn arrow(run: &Bracketed, name: usize, edits: &mut Edits) {
    let mut at = name + 1;
    while let Some(close) = run.close(at, "[") {
        at = close + 1;
    }
    let is_arrow = run.text(at) == "<"
        && run.text(at + 1) == "-"
        && run.tokens[at].span.end == run.tokens[at + 1].span.start;
    if is_arrow && ends_plainly(run, at) {
        edits.replace(at, "=");
        edits.remove(at + 1);
    }
}

/// Whether a statement goes on from here to its semicolon with no `,` or `~`.
fn ends_plainly(run: &Bracketed, first: usize) -> bool {
    let mut texts = run.siblings(first).map(|at| run.text(at));
    texts.find(|text| matches!(*text, ";" | "," | "~")) == Some(";")
}
