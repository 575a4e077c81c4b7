//! What the checker learns of the expressions in a user's program, for the passes
//! that read the syntax tree after it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::Type;
use crate::source::Span;

#[derive(Default)]
pub(crate) struct Types {
    by_span: FxHashMap<Span, Type>,
    promoted: FxHashSet<Span>,
    outdated: FxHashMap<Span, Outdated>,
}

/// Old syntax that only its types give away. The checker goes on past it, but what
/// it makes is of no use: the program has to be translated and checked again.
#[derive(Clone, Copy)]
pub(crate) enum Outdated {
    RealCondition,
    /// `x[1:2][3]` on the left of an assignment.
    NestedIndices,
}

impl Types {
    pub fn of(&self, expr: Span) -> Option<Type> {
        self.by_span.get(&expr).copied()
    }

    /// Whether the expression is an int that is taken as a real.
    pub fn is_promoted(&self, expr: Span) -> bool {
        self.promoted.contains(&expr)
    }

    pub fn outdated(&self) -> impl Iterator<Item = (Span, Outdated)> {
        self.outdated.iter().map(|(&span, &form)| (span, form))
    }

    pub(super) fn note_outdated(&mut self, expr: Span, form: Outdated) {
        assert!(!expr.in_library(), "the library has old syntax");
        self.outdated.insert(expr, form);
    }

    pub(super) fn note(&mut self, expr: Span, ty: Type) {
        if !expr.in_library() {
            self.by_span.insert(expr, ty);
        }
    }

    pub(super) fn note_promotion(&mut self, expr: Span) {
        if !expr.in_library() {
            self.promoted.insert(expr);
        }
    }
}
