//! Source text, places in it, and messages that point at those places.

use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::lex::{self, Kind, Token};
use crate::library;

/// A run of bytes in one source file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub(crate) file: FileId,
    pub(crate) start: u32,
    pub(crate) end: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum FileId {
    /// The main file is 0, and included files follow.
    User(u16),
    Library(u16),
}

impl Default for FileId {
    fn default() -> Self {
        FileId::User(0)
    }
}

impl Span {
    /// Whether this is part of the standard library, not of the user's program.
    pub fn in_library(self) -> bool {
        matches!(self.file, FileId::Library(_))
    }

    pub(crate) fn in_main_file(self) -> bool {
        self.file == FileId::default()
    }

    /// Whether all of `inner` is within it.
    pub fn contains(self, inner: Span) -> bool {
        self.file == inner.file && self.start <= inner.start && inner.end <= self.end
    }

    /// The empty span where this one ends.
    pub(crate) fn after(self) -> Span {
        Span {
            start: self.end,
            ..self
        }
    }

    /// From the start of this span to the start of `next`.
    pub(crate) fn up_to(self, next: Span) -> Span {
        self.to(Span {
            end: next.start,
            ..next
        })
    }

    /// From the start of this span to the end of `last`. A span cannot cross an
    /// `#include`, so one that would is cut short.
    pub(crate) fn to(self, last: Span) -> Span {
        if self.file == last.file {
            Span {
                end: last.end.max(self.end),
                ..self
            }
        } else {
            self
        }
    }
}

/// A message about one place in a program.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    pub span: Span,
    /// What to change.
    pub help: Option<String>,
}

/// The text of a program: its main file, the files that it includes, and the
/// library.
#[derive(Debug, Clone, Default)]
pub struct Sources {
    files: Vec<File>,
    /// Where included files are looked for.
    pub(crate) folders: Vec<std::path::PathBuf>,
    /// The texts of the tokens that stand for old syntax.
    pub(crate) spellings: Vec<Box<str>>,
}

#[derive(Debug, Clone)]
struct File {
    name: String,
    text: Arc<str>,
}

impl Sources {
    pub(crate) const fn new() -> Sources {
        Sources {
            files: Vec::new(),
            folders: Vec::new(),
            spellings: Vec::new(),
        }
    }

    /// The name and text of the main file.
    pub(crate) fn main(&self) -> (&str, &str) {
        self.file(FileId::User(0))
    }

    /// Whether the main file has functions with no block around them.
    pub(crate) fn has_functions_alone(&self) -> bool {
        self.main().0.ends_with(".stanfunctions")
    }

    /// Returns the span of the whole file. The limits on files and bytes keep
    /// its numbers in range.
    pub(crate) fn add(&mut self, name: &str, text: &str) -> Span {
        let file = FileId::User(self.files.len() as u16);
        self.files.push(File {
            name: name.into(),
            text: text.into(),
        });
        Span {
            file,
            start: 0,
            end: text.len() as u32,
        }
    }

    fn file(&self, id: FileId) -> (&str, &str) {
        match id {
            FileId::User(index) => self
                .files
                .get(usize::from(index))
                .map_or(("", ""), |file| (&file.name, &file.text)),
            FileId::Library(index) => library::file(index),
        }
    }

    /// The main file of a program that was loaded, with each `#include`
    /// replaced by the file that it names.
    pub fn whole_text(&self) -> String {
        self.expand(&mut (0..self.files.len() as u16))
    }

    /// Files are numbered in the order that their directives were met, so the
    /// next is the one to include.
    fn expand(&self, files: &mut impl Iterator<Item = u16>) -> String {
        let Some(file) = files.next().map(FileId::User) else {
            return String::new();
        };
        let text = self.file(file).1;
        let mut whole = String::new();
        let mut copied = 0;
        let tokens = lex::tokens(
            self,
            Span {
                file,
                start: 0,
                end: text.len() as u32,
            },
        )
        .unwrap_or_default();
        for Token { span, .. } in tokens
            .into_iter()
            .filter(|token| token.kind == Kind::Include)
        {
            // The line break ends any comment that the included file ends with.
            whole = whole + &text[copied..span.start as usize] + &self.expand(files) + "\n";
            copied = span.end as usize;
        }
        whole + &text[copied..]
    }

    /// The path and text of the main file, and then of each that is included.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files
            .iter()
            .map(|file| (&file.name[..], &file.text[..]))
    }

    /// The paths of the included files, once for each time.
    pub fn included(&self) -> impl Iterator<Item = &str> {
        self.files.iter().skip(1).map(|file| file.name.as_str())
    }

    /// Each word of the user's files that an opening parenthesis follows, and
    /// whether a `~` comes before it.
    pub fn applied_words(&self) -> Vec<(&str, bool)> {
        let mut words = Vec::new();
        for (index, file) in (0..).zip(&self.files) {
            let whole = Span {
                file: FileId::User(index),
                start: 0,
                end: file.text.len() as u32,
            };
            for three in lex::tokens(self, whole).unwrap_or_default().windows(3) {
                if three[1].kind == Kind::Word && self.text(three[2].span) == "(" {
                    words.push((self.text(three[1].span), self.text(three[0].span) == "~"));
                }
            }
        }
        words
    }

    /// The name of the file that holds the span.
    pub fn name(&self, span: Span) -> &str {
        self.file(span.file).0
    }

    /// The text under the span.
    pub fn text(&self, span: Span) -> &str {
        self.file(span.file)
            .1
            .get(span.start as usize..span.end as usize)
            .unwrap_or("")
    }

    /// The line on which the span starts, counted from 1.
    pub fn line(&self, span: Span) -> usize {
        let text = self.file(span.file).1.bytes();
        1 + text
            .take(span.start as usize)
            .filter(|&byte| byte == b'\n')
            .count()
    }

    /// The message with its file, line and column, the source line, a caret,
    /// and the help.
    pub fn render(&self, diagnostic: &Diagnostic) -> String {
        self.render_as(Level::ERROR, diagnostic)
    }

    pub(crate) fn render_as(&self, level: Level, diagnostic: &Diagnostic) -> String {
        let (name, text) = self.file(diagnostic.span.file);
        let start = text.floor_char_boundary(diagnostic.span.start as usize);
        let end = text
            .floor_char_boundary(diagnostic.span.end as usize)
            .max(start);
        // A statement can run for pages; its first line is enough to find it.
        let end = text[start..end]
            .find(['\r', '\n'])
            .map_or(end, |length| start + length);
        let snippet = Snippet::source(text)
            .path(name)
            .annotation(AnnotationKind::Primary.span(start..end));
        let mut group =
            Group::with_title(level.primary_title(&diagnostic.message)).element(snippet);
        if let Some(help) = &diagnostic.help {
            group = group.element(Level::HELP.message(help));
        }
        Renderer::plain().render(&[group])
    }
}
