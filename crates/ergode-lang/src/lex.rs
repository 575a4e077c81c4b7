//! Text to tokens.

use logos::{FilterResult, Lexer, Logos};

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
    #[token("//", line_comment)]
    #[token("/*", block_comment)]
    End,
}

fn line_comment(lexer: &mut Lexer<Kind>) -> logos::Skip {
    let rest = lexer.remainder();
    lexer.bump(
        rest.bytes()
            .position(|byte| matches!(byte, b'\r' | b'\n'))
            .unwrap_or(rest.len()),
    );
    logos::Skip
}

fn block_comment(lexer: &mut Lexer<Kind>) -> FilterResult<(), ()> {
    let Some(length) = lexer.remainder().find("*/") else {
        return FilterResult::Error(());
    };
    lexer.bump(length + 2);
    FilterResult::Skip
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Token {
    pub kind: Kind,
    pub span: Span,
}

/// The tokens of a stretch of text. The last is an `End`, just after the one
/// before it.
pub(crate) fn tokens(sources: &Sources, within: Span) -> Result<Vec<Token>> {
    let text = sources.text(within);
    let mut tokens = Vec::with_capacity(text.len() / 4);
    let mut span = Span {
        end: within.start,
        ..within
    };
    for (kind, range) in Kind::lexer(text).spanned() {
        span = Span {
            start: within.start + range.start as u32,
            end: within.start + range.end as u32,
            ..span
        };
        let Ok(kind) = kind else {
            return Err(stray(sources, span, &text[range.start..]).at(span));
        };
        tokens.push(Token { kind, span });
    }
    tokens.push(Token {
        kind: Kind::End,
        span: span.after(),
    });
    Ok(tokens)
}

/// Why no token starts at `rest`.
fn stray(sources: &Sources, span: Span, rest: &str) -> Problem {
    match rest.chars().next().unwrap_or_default() {
        _ if rest.contains('\0') => Problem::NotUtf8,
        '#' if rest.starts_with("#include") => Problem::IncludeWithoutName,
        '#' => Problem::Removed {
            what: "a `#` comment".into(),
            modern: sources.rewritten(
                Span {
                    end: span.start + 1,
                    ..span
                },
                "//",
            ),
        },
        '/' => Problem::Unclosed("comment", "*/"),
        '"' => Problem::Unclosed("string", "\""),
        character => Problem::StrayCharacter(character),
    }
}
