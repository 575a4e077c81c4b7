//! Prints a program tidily, in today's syntax, with its comments.
//!
//! The formatter prints the tokens that the parser read, and chooses only the
//! white space between them. So it adds and drops no parentheses or braces, and
//! leaves numbers as they were written. It then reads its own output, and hands
//! that over only if it has the same tokens.

mod lines;
mod page;
mod spacing;

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::brackets::Bracketed;
use crate::check::Version;
use crate::lex::{Spelling, Token};
use crate::old::Translation;
use crate::problem::Problem;
use crate::{Error, Program, on_deep_stack, read_source, unreadable};

/// How to lay a program out.
#[derive(Debug, Clone, Copy)]
pub struct Style {
    /// The column at which code is wrapped, where it can be.
    pub width: u16,
    /// Whether each `#include` is replaced by its file.
    pub inline: bool,
}

impl Default for Style {
    fn default() -> Style {
        Style {
            width: 80,
            inline: false,
        }
    }
}

/// A program after formatting.
#[derive(Debug, Clone)]
pub struct Formatted {
    /// It has the line endings of the original, and any bytes of its comments and
    /// strings that are not UTF-8.
    pub text: Vec<u8>,
    /// A sentence on any old syntax that remains.
    pub notice: Option<String>,
}

/// Formats a valid program. `name` stands for its file in messages.
pub fn format_source(
    name: &str,
    bytes: &[u8],
    include_dirs: &[PathBuf],
    style: Style,
) -> Result<Formatted, Error> {
    let read = |text: &str| read_source(name, text, include_dirs, Version::Usual);
    let is_utf8 = str::from_utf8(bytes).is_ok();
    let (mut program, mut translation) = read(&decode(bytes))?;
    if style.inline && program.sources.included().next().is_some() {
        (program, translation) = read(&program.sources.whole_text())?;
    }
    let words = words(&program, &translation);
    let lay_out = || {
        let run = Bracketed::new(&program.sources, &translation.tokens);
        page::write(&program.sources, &run, &words, style.width.into())
    };
    let mut text = on_deep_stack(lay_out).map_err(unreadable(name))?;
    let first_line = bytes.split_inclusive(|&byte| byte == b'\n').next();
    if first_line.is_some_and(|line| line.ends_with(b"\r\n")) {
        text = text.replace('\n', "\r\n");
    }

    let is_same = |(result, again): &(Program, Translation)| {
        let spelt = again.tokens.iter().map(|it| it.spelt(&result.sources));
        spelt.eq(&words)
    };
    let Some((result, _)) = read(&text).ok().filter(is_same) else {
        let refusal = Problem::NotFormattable.at(Default::default());
        return Err(Error::invalid(&[*refusal], program.sources));
    };
    Ok(Formatted {
        text: if is_utf8 { text.into() } else { encode(&text) },
        notice: result.notice,
    })
}

/// The text of each token, with new names for those that are now reserved.
fn words(program: &Program, translation: &Translation) -> Vec<String> {
    let spelt = |token: &Token| token.spelt(&program.sources);
    let taken: FxHashSet<&str> = translation.tokens.iter().map(spelt).collect();
    let fixed = translation.fixed_names(program);
    let mut new_names = FxHashMap::default();
    let word = |token: &Token| match spelt(token) {
        old if token.spelling == Spelling::Name && !fixed.contains(old) => {
            let new = new_names.entry(old).or_insert_with(|| {
                let numbered = (2..).map(|number| format!("{old}_{number}"));
                let mut names = [format!("{old}_")].into_iter().chain(numbered);
                names.find(|name| !taken.contains(name.as_str()))
            });
            new.clone().expect("there is no end of numbers")
        }
        text => text.into(),
    };
    translation.tokens.iter().map(word).collect()
}

/// Bytes that are not UTF-8 pass through as the private characters from this one.
const FIRST_STAND_IN: u32 = 0x10_FF00;

fn decode(bytes: &[u8]) -> String {
    let stand_in = |&byte: &u8| char::from_u32(FIRST_STAND_IN + u32::from(byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(stand_in));
    }
    text
}

fn encode(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match u32::from(character).checked_sub(FIRST_STAND_IN) {
            Some(byte) => bytes.push(byte as u8),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}
