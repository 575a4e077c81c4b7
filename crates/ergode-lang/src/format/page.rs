//! Writes the lines, wraps the long ones, and puts the comments back.
//!
//! A comment stays between the same two tokens, and on a line of its own only if it
//! had one. An `#include` is kept as a comment is, and its tokens are left out.

use std::collections::VecDeque;

use super::lines::{self, Line};
use super::spacing::{self, Item, Role};
use crate::brackets::Bracketed;
use crate::lex::{self, Kind, Token};
use crate::source::Sources;

const INDENT: usize = 2;

/// `words` has the text to write for each token.
pub(super) fn write(sources: &Sources, run: &Bracketed, words: &[String], width: usize) -> String {
    let mut page = Page {
        source: sources.main().1,
        run,
        words,
        width,
        comments: lex::comments_and_includes(sources).into(),
        text: String::new(),
        column: 0,
        is_line_closed: true,
        has_opened_block: false,
    };
    for line in lines::cut(run) {
        page.line(line);
    }
    page.comments_before(usize::MAX, 0, true);
    if !page.text.is_empty() {
        page.text.push('\n');
    }
    page.text
}

struct Page<'p> {
    source: &'p str,
    run: &'p Bracketed<'p>,
    words: &'p [String],
    width: usize,
    /// Those not yet written.
    comments: VecDeque<Token>,
    text: String,
    column: usize,
    /// Whether nothing more can go on the last line.
    is_line_closed: bool,
    has_opened_block: bool,
}

impl Page<'_> {
    fn line(&mut self, line: Line) {
        let indent = (line.level * INDENT).min(self.width);
        let mut items = spacing::items(self.run, line.tokens);
        items.retain(|item| self.run.tokens[item.at].span.in_main_file());
        // Where a wrapped line starts: for the statement, and in each open bracket.
        let mut margins = vec![indent + 2 * INDENT];
        for (index, item) in items.iter().enumerate() {
            let start = self.run.tokens[item.at].span.start as usize;
            let margin = match item.role {
                Role::Block => indent,
                _ => margins[margins.len() - 1],
            };
            if index == 0 {
                let is_end = self.run.text(item.at) == "}";
                self.comments_before(start, indent + INDENT * usize::from(is_end), true);
                self.new_line(indent, !is_end && self.line_breaks_before(start) > 1);
            } else {
                let follows_comment = self.comments_before(start, margin, false);
                if self.is_line_closed || self.should_wrap(&items[index..], margin) {
                    self.new_line(margin, false);
                } else if item.has_space_before || follows_comment && item.role == Role::Operand {
                    self.push(" ");
                }
            }
            self.push(&self.words[item.at]);
            self.move_margins(item, indent, &mut margins);
            self.has_opened_block = item.role == Role::Block && self.run.text(item.at) == "{";
        }
    }

    /// What is wrapped lines up with the start of its bracket or of the value
    /// assigned, unless that would leave it too little room.
    fn move_margins(&self, item: &Item, indent: usize, margins: &mut Vec<usize>) {
        let has_room = self.column < (indent + 2 * self.width) / 3;
        let depth = margins.len();
        match item.role {
            Role::Open | Role::Applied if has_room => margins.push(self.column),
            Role::Open | Role::Applied => {
                margins.push((indent + 2 * INDENT * depth).min(self.width));
            }
            Role::Close if depth > 1 => _ = margins.pop(),
            Role::Assignment if has_room => margins[depth - 1] = self.column + 1,
            _ => {}
        }
    }

    /// Whether to wrap before these items, for want of room for them up to the next
    /// place that is as good.
    fn should_wrap(&self, items: &[Item], margin: usize) -> bool {
        let Some(rank) = items[0].wrap_before else {
            return false;
        };
        let is_bound = |item: &&Item| item.wrap_before.is_none_or(|next| next > rank);
        let rest = items[1..].iter().take_while(is_bound);
        let length =
            |it: &Item| usize::from(it.has_space_before) + self.words[it.at].chars().count();
        let length: usize = items[..1]
            .iter()
            .chain(rest)
            .take(self.width + 1)
            .map(length)
            .sum();
        // What has to be wrapped inside anyway is not moved for the sake of a few columns.
        let least_gain = if margin + length > self.width {
            4 * INDENT
        } else {
            1
        };
        self.column + length > self.width && self.column >= margin + least_gain
    }

    /// Writes those that start before a place in the source, and says whether there
    /// were any.
    fn comments_before(&mut self, place: usize, indent: usize, keeps_blank_lines: bool) -> bool {
        let count = self.comments.len();
        while let Some(&Token { kind, span, .. }) = self.comments.front()
            && (span.start as usize) < place
        {
            self.comments.pop_front();
            let start = span.start as usize;
            let written = &self.source[start..span.end as usize];
            let is_block = written.starts_with("/*");
            let breaks = self.line_breaks_before(start);
            let has_own_line = breaks > 0 || self.is_line_closed || kind == Kind::Include;
            if has_own_line {
                self.new_line(indent, keeps_blank_lines && breaks > 1);
            } else {
                self.push(if is_block { " " } else { "  " });
            }
            let text = match kind {
                Kind::Include => format!("#include {}", written["#include".len()..].trim_ascii()),
                Kind::OldComment => format!("//{}", &written[1..]),
                _ if is_block && has_own_line => self.shifted(start, written, indent),
                _ => unix_lines(written),
            };
            self.push(text.trim_ascii_end());
            self.is_line_closed = has_own_line || !is_block || text.contains('\n');
        }
        self.comments.len() < count
    }

    /// A block comment whose later lines move with its first.
    fn shifted(&self, start: usize, comment: &str, indent: usize) -> String {
        let before = &self.source[..start];
        let old_indent = &before[before.trim_end_matches([' ', '\t']).len()..];
        let comment = unix_lines(comment);
        let mut lines = comment.split('\n');
        let mut text = String::from(lines.next().unwrap_or_default());
        for line in lines {
            text.push('\n');
            match line.strip_prefix(old_indent) {
                _ if line.trim_ascii().is_empty() => {}
                Some(rest) => text += &format!("{:indent$}{rest}", ""),
                None => return comment,
            }
        }
        text
    }

    fn line_breaks_before(&self, place: usize) -> usize {
        let before = &self.source[..place];
        let gap = unix_lines(&before[before.trim_ascii_end().len()..]);
        gap.matches('\n').count()
    }

    fn new_line(&mut self, indent: usize, follows_blank_line: bool) {
        if !self.text.is_empty() {
            let is_blank = follows_blank_line && !self.has_opened_block;
            self.text += if is_blank { "\n\n" } else { "\n" };
        }
        self.text.extend(std::iter::repeat_n(' ', indent));
        self.column = indent;
        self.is_line_closed = false;
        self.has_opened_block = false;
    }

    fn push(&mut self, text: &str) {
        self.text += text;
        self.column += text.chars().count();
    }
}

fn unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
