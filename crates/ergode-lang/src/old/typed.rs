//! The old forms that only their types give away.

use rustc_hash::FxHashMap;

use super::edits::Edits;
use crate::brackets::Bracketed;
use crate::check::{Outdated, Types};
use crate::program::Type;
use crate::source::{Sources, Span};

pub(super) fn translate(sources: &Sources, run: &Bracketed, types: &Types, edits: &mut Edits) {
    let spans = || run.tokens.iter().map(|token| token.span).enumerate();
    // Several new tokens can share a place, and an expression has them all.
    let firsts: FxHashMap<_, _> = spans()
        .rev()
        .map(|(at, it)| ((it.file, it.start), at))
        .collect();
    let lasts: FxHashMap<_, _> = spans().map(|(at, it)| ((it.file, it.end), at)).collect();
    let ends = |span: Span| {
        let first = firsts.get(&(span.file, span.start))?;
        Some([*first, *lasts.get(&(span.file, span.end))?])
    };
    let mut outdated = Vec::from_iter(types.outdated());
    // What is inside is wrapped first.
    outdated.sort_by_key(|(span, _)| span.end - span.start);
    for (span, form) in outdated {
        match (form, ends(span)) {
            (Outdated::RealCondition, Some(ends)) => compare_with_zero(run, ends, edits),
            (Outdated::NestedIndices, Some(ends)) => join_indices(run, ends, edits),
            (_, None) => {}
        }
    }
    for (at, span) in spans() {
        if run.text(at) == "abs" && sources.text(span) == "fabs" {
            keep_real(run, at, types, edits);
        }
    }
}

fn compare_with_zero(run: &Bracketed, ends @ [first, last]: [usize; 2], edits: &mut Edits) {
    if run.has_outermost(first, last, "?") {
        edits.wrap(ends, "(", ")");
    }
    edits.wrap(ends, "", " != 0");
    if run.before(first) == "!" {
        edits.wrap(ends, "(", ")");
    }
}

/// On the left of an assignment, `x[1:2][3]` meant `x[1:2, 3]`.
fn join_indices(run: &Bracketed, [first, last]: [usize; 2], edits: &mut Edits) {
    for at in run.siblings(first).take_while(|&at| at < last) {
        if run.text(at) == "[" && run.before(at) == "]" {
            edits.replace(at - 1, ",");
            edits.remove(at);
        }
    }
}

/// `fabs` of an int was a real, which matters when it is divided.
fn keep_real(run: &Bracketed, name: usize, types: &Types, edits: &mut Edits) {
    let Some(close) = run.close(name + 1, "(") else {
        return;
    };
    let ends @ [first, last] = [name + 2, close - 1];
    match types.of(run.span(first, last)) {
        Some(Type::INT) if first == last => edits.wrap(ends, "1.0 * ", ""),
        Some(Type::INT) => edits.wrap(ends, "1.0 * (", ")"),
        // Arrays have no arithmetic.
        Some(ty) if ty.is_discrete() => edits.wrap(ends, "pow(", ", 1.0)"),
        _ => {}
    }
}
