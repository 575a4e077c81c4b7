//! Going on after a syntax error, so that one run reports several.

use super::Parser;
use crate::lex::Kind;
use crate::limits;
use crate::problem::{Problem, Refusal, Result};

impl Parser<'_, '_> {
    /// Keeps the refusal of the item that starts at `start`, and moves past that
    /// item. It hands the refusal back if later ones could not be trusted.
    pub(super) fn recover(&mut self, start: usize, refusal: Box<Refusal>) -> Result<()> {
        if matches!(refusal.problem, Problem::OverLimit(_))
            || self.refusals.len() + 1 >= limits::SYNTAX_ERRORS
            || !self.braces_match()
        {
            return Err(refusal);
        }
        let lacks_semicolon = refusal.span == self.previous().after();
        self.refusals.push(*refusal);
        if lacks_semicolon && self.position > start && self.starts_statement() {
            return Ok(());
        }
        // The item may have failed inside an array literal.
        let taken = self.tokens[start..self.position].iter();
        let mut open: i32 = taken.map(|it| braces(it.matched(self.sources))).sum();
        while open > 0 {
            open += braces(self.advance());
        }
        while self.text != "}" && !self.eat(";") {
            if self.text != "{" {
                self.advance();
            } else if let Some(end) = self.end_of_literal() {
                self.seek(end);
            } else {
                self.nested(|parser| parser.braced(Self::statement))?;
                if self.text != "else" {
                    return Ok(());
                }
            }
        }
        if self.text == "else" {
            self.advance();
        }
        Ok(())
    }

    fn seek(&mut self, position: usize) {
        self.position = position;
        self.text = self.ahead(0).1;
    }

    /// Whether a word at the start of a line is under the cursor.
    fn starts_statement(&self) -> bool {
        let between = self.previous().after().up_to(self.span());
        self.kind() == Kind::Word && self.sources.text(between).contains(['\n', '\r'])
    }

    /// With one missing, every later statement would seem to be in the wrong place.
    fn braces_match(&self) -> bool {
        let mut texts = self.tokens.iter().map(|token| token.matched(self.sources));
        let open = texts.try_fold(0, |open, text| {
            Some(open + braces(text)).filter(|&it| it >= 0)
        });
        open == Some(0)
    }

    /// The position after the braces at the cursor, if they hold values and no
    /// statement.
    fn end_of_literal(&self) -> Option<usize> {
        let mut open = 0;
        let length = (0..).map(|count| self.ahead(count).1).position(|text| {
            open += braces(text);
            open == 0 || text == ";"
        })?;
        (open == 0 && length > 1).then_some(self.position + length + 1)
    }
}

/// How a token changes the number of open braces.
fn braces(text: &str) -> i32 {
    i32::from(text == "{") - i32::from(text == "}")
}
