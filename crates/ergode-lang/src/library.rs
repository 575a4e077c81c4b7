//! The standard library's text, found by name and parsed on first use.
//!
//! `build.rs` makes the index from the files under `library/`.
//! `docs/contributing/library.md` describes their dialect.

use std::ops::Range;
use std::sync::OnceLock;

use crate::source::{FileId, Sources, Span};
use crate::{parse, syntax};

/// Where one overload is defined.
struct Entry {
    name: &'static str,
    takes_complex: bool,
    file: u16,
    start: u32,
    end: u32,
}

// FILES, and ENTRIES in order of name, then with those that take complex
// numbers last, then of position.
include!(concat!(env!("OUT_DIR"), "/library_index.rs"));

/// The name and text of a library file.
pub(crate) fn file(index: u16) -> (&'static str, &'static str) {
    FILES[usize::from(index)]
}

/// The numbers of the entries that have this name, in the order written. Those
/// that take complex numbers are left out unless there are no others, so that
/// most programs never parse them.
pub(crate) fn overloads(name: &str) -> Range<usize> {
    alike(ENTRIES.partition_point(|entry| entry.name < name), name)
}

/// The entries that [`overloads`] leaves out.
pub(crate) fn complex_overloads(name: &str) -> Range<usize> {
    alike(overloads(name).end, name)
}

/// The entries from `first` that have this name, for as long as they are of one
/// kind.
fn alike(first: usize, name: &str) -> Range<usize> {
    let is_alike =
        |entry: &&Entry| entry.name == name && entry.takes_complex == ENTRIES[first].takes_complex;
    first..first + ENTRIES[first..].iter().take_while(is_alike).count()
}

/// The names that a program can call, once for each entry.
pub(crate) fn public_names() -> impl Iterator<Item = &'static str> {
    ENTRIES
        .iter()
        .map(|entry| entry.name)
        .filter(|name| !name.starts_with('_'))
}

#[cfg(test)]
pub(crate) fn entries() -> Range<usize> {
    0..ENTRY_COUNT
}

pub(crate) fn definition(number: usize) -> &'static syntax::Function<'static> {
    static PARSED: [OnceLock<Box<syntax::Function>>; ENTRY_COUNT] =
        [const { OnceLock::new() }; ENTRY_COUNT];
    static NO_PROGRAM: Sources = Sources::new();
    PARSED[number].get_or_init(|| {
        let &Entry {
            file, start, end, ..
        } = &ENTRIES[number];
        match parse::library_entry(
            &NO_PROGRAM,
            Span {
                file: FileId::Library(file),
                start,
                end,
            },
        ) {
            Ok(function) => Box::new(function),
            Err(refusal) => panic!(
                "the library is ill-formed\n{}",
                NO_PROGRAM.render(&refusal.diagnostic())
            ),
        }
    })
}
