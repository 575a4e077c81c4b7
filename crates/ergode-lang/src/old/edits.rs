//! Changes to a run of tokens, gathered by position and then made at once.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::lex::{self, Token};
use crate::source::{Sources, Span};

#[derive(Default)]
pub(super) struct Edits(BTreeMap<usize, Edit>);

/// What takes the place of one token, in this order.
#[derive(Default)]
struct Edit {
    before: String,
    /// Later tokens that move here.
    moved: Range<usize>,
    replacement: Option<String>,
    after: String,
}

impl Edits {
    pub fn first(&self) -> Option<usize> {
        self.0.keys().next().copied()
    }

    pub fn replace(&mut self, at: usize, text: impl Into<String>) {
        self.0.entry(at).or_default().replacement = Some(text.into());
    }

    pub fn remove(&mut self, at: usize) {
        self.replace(at, "");
    }

    /// Puts text on both sides of some tokens, outside any that is there already.
    pub fn wrap(&mut self, [first, last]: [usize; 2], before: &str, after: &str) {
        self.0
            .entry(first)
            .or_default()
            .before
            .insert_str(0, before);
        self.0.entry(last).or_default().after.push_str(after);
    }

    /// Puts `text` and then the `later` tokens before the one at `at`.
    pub fn bring_forward(&mut self, at: usize, text: &str, later: Range<usize>) {
        let edit = self.0.entry(at).or_default();
        edit.before.push_str(text);
        edit.moved = later;
    }

    pub fn apply(&self, sources: &mut Sources, tokens: &[Token]) -> Vec<Token> {
        let mut has_moved = vec![false; tokens.len()];
        let mut edited = Vec::with_capacity(tokens.len());
        // A position, and whether what goes before its token has been written.
        let mut pending = Vec::from_iter((0..tokens.len()).rev().map(|at| (at, false)));
        while let Some((at, is_begun)) = pending.pop() {
            if !is_begun && std::mem::replace(&mut has_moved[at], true) {
                continue;
            }
            let Some(edit) = self.0.get(&at) else {
                edited.push(tokens[at]);
                continue;
            };
            let span = tokens[at].span;
            if !is_begun {
                let start = Span {
                    end: span.start,
                    ..span
                };
                edited.extend(lex::respelt(sources, &edit.before, start));
                pending.push((at, true));
                pending.extend(edit.moved.clone().rev().map(|at| (at, false)));
                continue;
            }
            match &edit.replacement {
                Some(text) => edited.extend(lex::respelt(sources, text, span)),
                None => edited.push(tokens[at]),
            }
            edited.extend(lex::respelt(sources, &edit.after, span.after()));
        }
        edited
    }
}
