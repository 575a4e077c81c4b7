//! Text to tokens.

use std::ops::Range;

use logos::{Lexer, Logos};

use crate::problem::{Problem, Result};
use crate::source::{Sources, Span};

/// The parser tells keywords and symbols apart by their text.
#[derive(Logos, Debug, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\x0c]+")]
#[logos(subpattern digits = r"[0-9]+(_[0-9]+)*")]
#[logos(subpattern exponent = r"[eE][+-]?(?&digits)")]
pub(crate) enum Kind {
    #[regex("[a-zA-Z_][a-zA-Z0-9_]*")]
    Word,
    #[regex("(?&digits)")]
    Int,
    #[regex(r"(?&digits)\.(?&digits)?(?&exponent)?")]
    #[regex(r"\.?(?&digits)(?&exponent)")]
    Real,
    /// `.5`: a real, or a tuple's slot.
    #[regex(r"\.(?&digits)")]
    DotDigits,
    #[regex(r"((?&digits)(\.(?&digits)?)?|\.(?&digits))(?&exponent)?i")]
    Imaginary,
    #[regex(r#""[^"\r\n]*""#)]
    Text,
    #[regex(r"[-+*/%\\^'!<>=?:;,|~(){}\[\]]")]
    #[regex(r"[-+*/<>=!]=|\.[*/]=?|\.\^|%/%|&&|\|\|")]
    Symbol,
    #[regex(r#"#include[ \t\r\n]+("[^"\r\n]*"|<[^>\r\n]*>|[^ \t\r\n"<][^ \t\r\n]*)"#)]
    Include,
    /// A character that Stan has no use for. The parser refuses it.
    Stray,
    #[token("//", line_comment)]
    #[token("/*", block_comment)]
    Comment,
    /// One that starts with `#`.
    #[token("#", old_comment)]
    OldComment,
    End,
}

fn line_comment(lexer: &mut Lexer<Kind>) {
    let rest = lexer.remainder();
    lexer.bump(rest.find(['\r', '\n']).unwrap_or(rest.len()));
}

/// A malformed `#include` is not passed over as a comment.
fn old_comment(lexer: &mut Lexer<Kind>) -> bool {
    let is_word = |rest: &str| rest.starts_with(|next: char| next.is_alphanumeric());
    let is_comment = lexer
        .remainder()
        .strip_prefix("include")
        .is_none_or(is_word);
    line_comment(lexer);
    is_comment
}

fn block_comment(lexer: &mut Lexer<Kind>) -> bool {
    let length = lexer.remainder().find("*/");
    length.map(|length| lexer.bump(length + 2)).is_some()
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Token {
    pub kind: Kind,
    pub span: Span,
    pub spelling: Spelling,
}

/// How a token reads once old syntax is translated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spelling {
    AsWritten,
    /// As written, but it is a name although the word is now reserved.
    Name,
    /// By its number in [`Sources::spellings`].
    Changed(u32),
}

impl Spelling {
    /// Any word that is not reserved would do.
    pub const ANY_NAME: &str = "name";
}

impl Token {
    pub fn spelt(self, sources: &Sources) -> &str {
        match self.spelling {
            Spelling::Changed(number) => &sources.spellings[number as usize],
            _ => sources.text(self.span),
        }
    }

    /// The text to compare with keywords and symbols.
    pub fn matched(self, sources: &Sources) -> &str {
        match self.spelling {
            Spelling::Name => Spelling::ANY_NAME,
            _ => self.spelt(sources),
        }
    }
}

/// The tokens of a stretch of text, with no comments but those in old syntax. The
/// last is an `End`, just after the one before it.
pub(crate) fn tokens(sources: &Sources, within: Span) -> Result<Vec<Token>> {
    let mut tokens = all_tokens(sources, within)?;
    tokens.retain(|token| token.kind != Kind::Comment);
    let start = Span {
        end: within.start,
        ..within
    };
    tokens.push(Token {
        kind: Kind::End,
        span: tokens.last().map_or(start, |last| last.span.after()),
        spelling: Spelling::AsWritten,
    });
    Ok(tokens)
}

/// Those of the main file, which has been read before.
pub(crate) fn comments_and_includes(sources: &Sources) -> Vec<Token> {
    let whole = Span {
        end: sources.main().1.len() as u32,
        ..Span::default()
    };
    let mut tokens = all_tokens(sources, whole).unwrap_or_default();
    tokens.retain(|it| matches!(it.kind, Kind::Comment | Kind::OldComment | Kind::Include));
    tokens
}

/// The tokens of a text that stands in place of `span`.
pub(crate) fn respelt(sources: &mut Sources, text: &str, span: Span) -> Vec<Token> {
    let token = |(kind, range): (std::result::Result<Kind, ()>, Range<usize>)| {
        let spelling = Spelling::Changed(sources.spellings.len() as u32);
        sources.spellings.push(text[range].into());
        Token {
            kind: kind.expect("a translation is valid Stan"),
            span,
            spelling,
        }
    };
    Kind::lexer(text).spanned().map(token).collect()
}

fn all_tokens(sources: &Sources, within: Span) -> Result<Vec<Token>> {
    let text = sources.text(within);
    let is_binary = text.contains('\0');
    let mut tokens = Vec::with_capacity(text.len() / 4);
    for (kind, range) in Kind::lexer(text).spanned() {
        let span = Span {
            start: within.start + range.start as u32,
            end: within.start + range.end as u32,
            ..within
        };
        let kind = match kind {
            Ok(kind) => kind,
            Err(()) if is_binary => return Err(Problem::NotUtf8.at(span)),
            Err(()) => stray(&text[range.start..]).map_err(|problem| problem.at(span))?,
        };
        tokens.push(Token {
            kind,
            span,
            spelling: Spelling::AsWritten,
        });
    }
    Ok(tokens)
}

/// What to make of text at which no token starts. It is an error if it leaves the
/// rest in doubt.
fn stray(rest: &str) -> std::result::Result<Kind, Problem> {
    match rest.chars().next() {
        Some('#') => Err(Problem::IncludeWithoutName),
        Some('/') => Err(Problem::Unclosed("comment", "*/")),
        Some('"') => Err(Problem::Unclosed("string", "\"")),
        _ => Ok(Kind::Stray),
    }
}
