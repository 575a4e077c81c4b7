//! Translates the syntax that Stan has removed into today's, with its old meaning.
//!
//! The translation is from tokens to tokens, so the parser has only today's
//! grammar, and the formatter prints exactly what is run. New tokens take the
//! places of those that they stand for, so messages point at what was written.
//! Where old compilers differ, this follows stanc 2.32, the last to accept it all.
//!
//! No valid program of today is changed. In particular, its own functions may have
//! any of the old names.

mod clashes;
mod edits;
mod forms;
mod functions;
mod reserved;
mod typed;

use rustc_hash::FxHashSet;

use crate::brackets::Bracketed;
use crate::check::Types;
use crate::lex::{Kind, Spelling, Token};
use crate::program::Program;
use crate::source::{Sources, Span};
use edits::Edits;

/// A program's tokens in today's syntax.
pub(crate) struct Translation {
    pub tokens: Vec<Token>,
    /// The first place that was changed. Names that are now reserved don't count.
    first_change: Option<Span>,
}

impl Translation {
    pub fn new(sources: &mut Sources, mut tokens: Vec<Token>) -> Translation {
        let is_comment = |token: &Token| token.kind == Kind::OldComment;
        let first_change = tokens.iter().find(|it| is_comment(it)).map(|it| it.span);
        tokens.retain(|token| !is_comment(token));

        let mut run = Bracketed::new(sources, &tokens);
        let names = reserved::used_as_names(&run);
        for &at in &names {
            run.texts[at] = Spelling::ANY_NAME;
        }
        let mut edits = Edits::default();
        forms::translate(&run, &mut edits);
        functions::translate(&run, sources.has_functions_alone(), &mut edits);
        for at in names {
            tokens[at].spelling = Spelling::Name;
        }
        let mut translation = Translation {
            tokens,
            first_change,
        };
        translation.apply(sources, edits);
        translation
    }

    /// Translates what only its types show to be old, and says whether there was
    /// any.
    pub fn complete(&mut self, sources: &mut Sources, types: &Types) -> bool {
        if self.first_change.is_none() && types.outdated().next().is_none() {
            return false;
        }
        let mut edits = Edits::default();
        let run = Bracketed::new(sources, &self.tokens);
        typed::translate(sources, &run, types, &mut edits);
        self.apply(sources, edits)
    }

    /// Renames a function of the program's that is now built in, if an old program
    /// could have had it, and says whether it did.
    pub fn rename(&mut self, sources: &mut Sources, function: &str) -> bool {
        let mut edits = Edits::default();
        let run = Bracketed::new(sources, &self.tokens);
        clashes::translate(&run, sources.has_functions_alone(), function, &mut edits);
        self.apply(sources, edits)
    }

    fn apply(&mut self, sources: &mut Sources, edits: Edits) -> bool {
        let Some(first) = edits.first() else {
            return false;
        };
        let places = self
            .first_change
            .into_iter()
            .chain([self.tokens[first].span]);
        self.first_change = places.min_by_key(|span| (span.file, span.start));
        self.tokens = edits.apply(sources, &self.tokens);
        true
    }

    /// The names that are now reserved.
    pub fn reserved_names(&self) -> impl Iterator<Item = &Token> {
        self.tokens
            .iter()
            .filter(|it| it.spelling == Spelling::Name)
    }

    /// Those of them that the formatter must leave: the data and the results go by
    /// them, or an included file has them too.
    pub fn fixed_names<'p>(&self, program: &'p Program) -> FxHashSet<&'p str> {
        let blocks = [
            &program.data,
            &program.parameters,
            &program.transformed_parameters,
            &program.generated_quantities,
        ];
        let variables = blocks.into_iter().flat_map(|block| &block.variables);
        let included = self.reserved_names().filter(|it| !it.span.in_main_file());
        variables
            .map(|variable| variable.name.as_str())
            .chain(included.map(|token| program.sources.text(token.span)))
            .collect()
    }

    /// One line that says that the program is old, and what will update it.
    pub fn notice(&self, program: &Program) -> Option<String> {
        let sources = &program.sources;
        let place = |span| format!("{}:{}", sources.name(span), sources.line(span));
        let mut names = self.reserved_names().map(|token| token.span).peekable();
        let first_name = names.peek().copied();
        let fixed = first_name.map(|_| self.fixed_names(program));
        let renamed = fixed.and_then(|it| names.find(|&span| !it.contains(sources.text(span))));
        let Some(span) = self.first_change.or(renamed) else {
            let (name, place) = first_name.map(|span| (sources.text(span), place(span)))?;
            return Some(format!(
                "`{name}` ({place}) is old Stan syntax, as the word is now reserved. It still \
                 runs, and `ergode format` leaves it, as other files may use the name."
            ));
        };
        let option = if span.in_main_file() { "" } else { " --inline" };
        Some(format!(
            "{} has old Stan syntax. It runs with its old meaning, and `ergode format{option}` \
             will update it.",
            place(span)
        ))
    }
}
