//! Cuts a valid program's tokens into lines, before any are wrapped.

use std::ops::Range;

use crate::brackets::Bracketed;
use crate::lex::Kind;

/// A simple statement, the head of a compound one, or the brace that ends it.
pub(super) struct Line {
    /// How many statements and blocks are around it.
    pub level: usize,
    pub tokens: Range<usize>,
}

pub(super) fn cut(run: &Bracketed) -> Vec<Line> {
    let mut cutter = Cutter {
        run,
        start: 0,
        at: 0,
        lines: Vec::new(),
    };
    while run.kind(cutter.at) != Kind::End {
        cutter.statement(0);
    }
    cutter.lines
}

struct Cutter<'r, 's> {
    run: &'r Bracketed<'s>,
    /// Where the unfinished line starts.
    start: usize,
    at: usize,
    lines: Vec<Line>,
}

impl Cutter<'_, '_> {
    fn end_line(&mut self, level: usize) {
        let tokens = self.start..self.at;
        if !tokens.is_empty() {
            self.lines.push(Line { level, tokens });
        }
        self.start = self.at;
    }

    /// Also a program block, or a function.
    fn statement(&mut self, level: usize) {
        match self.run.text(self.at) {
            "if" | "for" | "while" => self.control(level),
            _ if self.at_block() => self.block(level),
            _ => self.simple(level),
        }
        self.end_line(level);
    }

    /// `{a, b} ~ normal(0, 1);` starts with an array.
    fn at_block(&self) -> bool {
        let close = self.run.close(self.at, "{");
        close.is_some_and(|close| self.run.text(close + 1) != "~")
    }

    /// The line of the closing brace is left open, for an `else`.
    fn block(&mut self, level: usize) {
        self.at += 1;
        self.end_line(level);
        while self.run.text(self.at) != "}" {
            self.statement(level + 1);
        }
        self.at += 1;
    }

    fn simple(&mut self, level: usize) {
        let run = self.run;
        // Within a statement, an array follows an operator or `return`.
        let follows_head = |at: usize| {
            at > self.at
                && (run.before(at) == ")" || run.kind(at - 1) == Kind::Word)
                && run.before(at) != "return"
        };
        let is_end = |&at: &usize| run.text(at) == ";" || run.text(at) == "{" && follows_head(at);
        let end = run.siblings(self.at).find(is_end);
        self.at = end.expect("a valid statement has an end");
        if run.text(self.at) == ";" {
            self.at += 1;
        } else {
            self.block(level);
        }
    }

    fn control(&mut self, level: usize) {
        loop {
            let is_if = self.run.text(self.at) == "if";
            self.at = self.run.past(self.at + 1, "(");
            self.body(level);
            if !is_if || self.run.text(self.at) != "else" {
                return;
            }
            self.at += 1;
            if self.run.text(self.at) != "if" {
                return self.body(level);
            }
        }
    }

    fn body(&mut self, level: usize) {
        if self.at_block() {
            self.block(level);
        } else {
            self.end_line(level);
            self.statement(level + 1);
        }
    }
}
