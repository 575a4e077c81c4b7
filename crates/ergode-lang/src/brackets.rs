//! A run of tokens with its brackets matched, for the passes that work on tokens
//! and not on a tree.

use crate::lex::{Kind, Token};
use crate::source::{Sources, Span};
use crate::{names, parse};

/// Positions outside the run are allowed, and have an empty text.
pub(crate) struct Bracketed<'s> {
    pub tokens: &'s [Token],
    /// As the parser matches them.
    pub texts: Vec<&'s str>,
    partners: Vec<Option<u32>>,
}

impl<'s> Bracketed<'s> {
    pub fn new(sources: &'s Sources, tokens: &'s [Token]) -> Self {
        let mut run = Bracketed {
            tokens,
            texts: tokens.iter().map(|it| it.matched(sources)).collect(),
            partners: vec![None; tokens.len()],
        };
        let mut open = Vec::new();
        for at in 0..tokens.len() {
            let opener = match run.text(at) {
                "(" | "[" | "{" => None,
                "<" if run.starts_constraint(at) => None,
                ")" => Some("("),
                "]" => Some("["),
                "}" => Some("{"),
                ">" => Some("<"),
                _ => continue,
            };
            let Some(opener) = opener else {
                open.push(at);
                continue;
            };
            if let Some(first) = open.pop_if(|first| run.text(*first) == opener) {
                run.partners[first] = Some(at as u32);
                run.partners[at] = Some(first as u32);
            }
        }
        run
    }

    fn starts_constraint(&self, at: usize) -> bool {
        names::is_setting(self.text(at + 1))
            && self.text(at + 2) == "="
            && parse::is_type_word(self.before(at))
    }

    pub fn text(&self, at: usize) -> &'s str {
        self.texts.get(at).copied().unwrap_or("")
    }

    pub fn before(&self, at: usize) -> &'s str {
        self.text(at.wrapping_sub(1))
    }

    pub fn kind(&self, at: usize) -> Kind {
        self.tokens.get(at).map_or(Kind::End, |token| token.kind)
    }

    /// From the first token to the last.
    pub fn span(&self, first: usize, last: usize) -> Span {
        self.tokens[first].span.to(self.tokens[last].span)
    }

    /// The other end of a bracket, which includes the `<` and `>` of a constraint.
    pub fn partner(&self, at: usize) -> Option<usize> {
        Some((*self.partners.get(at)?)? as usize)
    }

    /// The end of the bracket, if this one opens at `at`.
    pub fn close(&self, at: usize, opener: &str) -> Option<usize> {
        self.partner(at).filter(|_| self.text(at) == opener)
    }

    /// The position after the bracket, or `at` if this one does not open there.
    pub fn past(&self, at: usize, opener: &str) -> usize {
        self.close(at, opener).map_or(at, |close| close + 1)
    }

    /// The positions from `first` to the end of the bracket around it, without what
    /// is inside further brackets or closes them.
    pub fn siblings(&self, first: usize) -> impl Iterator<Item = usize> {
        let next = |&at: &usize| Some(self.partner(at).unwrap_or(at).max(at) + 1);
        std::iter::successors(Some(first), next).take_while(|&at| {
            self.kind(at) != Kind::End && self.partner(at).is_none_or(|other| other > at)
        })
    }

    /// Whether the expression from `first` to `last` has this among its outermost
    /// tokens.
    pub fn has_outermost(&self, first: usize, last: usize, text: &str) -> bool {
        let mut outermost = self.siblings(first).take_while(|&at| at <= last);
        outermost.any(|at| self.text(at) == text)
    }
}
