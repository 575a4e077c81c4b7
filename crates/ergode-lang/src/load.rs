//! Files to one run of tokens, with every `#include` replaced by the file that
//! it names.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::lex::{self, Kind, Token};
use crate::limits;
use crate::problem::{Limit, Problem, Result};
use crate::source::{Sources, Span};

/// Reads a source file, or of one that is too long, enough for it to be
/// refused.
pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(4096);
    File::open(path)?
        .take(limits::SOURCE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Bytes that are not UTF-8 are replaced, as old files have them in comments.
pub(crate) fn read(path: &Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&read_bytes(path)?).into_owned())
}

/// Adds a program's files to `sources`, and returns its tokens.
pub(crate) fn program(
    sources: &mut Sources,
    name: &str,
    text: &str,
    folders: &[PathBuf],
) -> Result<Vec<Token>> {
    let mut loader = Loader {
        sources,
        folders,
        open: Vec::new(),
        files: 0,
        bytes: 0,
    };
    loader.file(name, text, Span::default())
}

struct Loader<'a> {
    sources: &'a mut Sources,
    folders: &'a [PathBuf],
    /// The files being included, outermost first.
    open: Vec<PathBuf>,
    files: usize,
    bytes: usize,
}

impl Loader<'_> {
    fn file(&mut self, name: &str, text: &str, directive: Span) -> Result<Vec<Token>> {
        self.files += 1;
        self.bytes += text.len();
        if self.files > limits::FILES {
            return Err(Problem::OverLimit(Limit::Files).at(directive));
        }
        if self.bytes > limits::SOURCE_BYTES {
            return Err(Problem::OverLimit(Limit::SourceBytes).at(directive));
        }
        let whole = self
            .sources
            .add(name, text.strip_prefix('\u{feff}').unwrap_or(text));
        let own = lex::tokens(self.sources, whole)?;
        let mut tokens = Vec::with_capacity(own.len());
        for token in own {
            if token.kind == Kind::Include {
                tokens.extend(
                    self.include(token.span)?
                        .into_iter()
                        .filter(|token| token.kind != Kind::End),
                );
            } else {
                tokens.push(token);
            }
        }
        Ok(tokens)
    }

    fn include(&mut self, directive: Span) -> Result<Vec<Token>> {
        let name = self.sources.text(directive)["#include".len()..]
            .trim_start()
            .trim_matches(['"', '<', '>']);
        let beside = self.open.last().and_then(|file| file.parent());
        let folders = self.folders.iter().map(PathBuf::as_path).chain(beside);
        // As in stanc, a leading slash does not make a path absolute: R
        // packages write `/pre/a.stan`.
        let within = folders
            .clone()
            .map(|folder| folder.join(name.trim_start_matches('/')));
        let absolute = Some(PathBuf::from(name)).filter(|path| path.has_root());
        let Some(path) = within.chain(absolute).find(|path| path.is_file()) else {
            let folders = folders.map(|folder| folder.display().to_string()).collect();
            return Err(Problem::IncludeNotFound {
                name: name.into(),
                folders,
            }
            .at(directive));
        };
        let unreadable = |cause| {
            Problem::IncludeUnreadable {
                name: name.into(),
                cause,
            }
            .at(directive)
        };
        let identity = path.canonicalize().map_err(unreadable)?;
        if self.open.contains(&identity) {
            return Err(Problem::IncludeCycle(name.into()).at(directive));
        }
        if self.open.len() == limits::INCLUDE_DEPTH {
            return Err(Problem::OverLimit(Limit::IncludeDepth).at(directive));
        }
        let text = read(&path).map_err(unreadable)?;
        self.open.push(identity);
        let tokens = self.file(&path.display().to_string(), &text, directive)?;
        self.open.pop();
        Ok(tokens)
    }
}
