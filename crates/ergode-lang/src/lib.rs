//! Stan source to a typed program, with diagnostics.
//!
//! A program is loaded (files to tokens), translated from any old syntax, parsed
//! and checked. Checking also specialises each function that it calls, the
//! standard library's included, which are Stan text as well.
//!
//! ```
//! let source = "parameters { real x; } model { x ~ normal(0, 1); }";
//! let program = ergode_lang::check_source("example.stan", source, &[])?;
//! assert_eq!(program.parameters.variables[0].name, "x");
//! # Ok::<(), ergode_lang::Error>(())
//! ```

mod brackets;
mod check;
mod family;
mod format;
mod lex;
mod library;
pub mod limits;
mod load;
mod names;
mod old;
mod parse;
mod problem;
pub mod program;
mod remark;
mod signature;
mod source;
mod syntax;
mod types;
mod walk;
mod warn;

use std::path::{Path, PathBuf};
use std::{fmt, io};

use corosensei::stack::DefaultStack;

pub use format::{Formatted, Style, format_source};
pub use load::read_bytes;
pub use program::*;
pub use remark::Remark;
pub use signature::{Signature, signatures};
pub use source::{Diagnostic, Sources, Span};
pub use warn::{Severity, Warning};

use check::Version;
use old::Translation;
use problem::{Problem, Refusal};

/// Why a program was refused. It displays as the whole message, source line
/// included.
#[derive(Debug)]
pub enum Error {
    Unreadable {
        path: PathBuf,
        cause: io::Error,
    },
    Invalid {
        /// One, unless they are syntax errors.
        diagnostics: Vec<Diagnostic>,
        sources: Sources,
    },
}

impl Error {
    fn invalid(refusals: &[Refusal], sources: Sources) -> Error {
        Error::Invalid {
            diagnostics: refusals.iter().map(Refusal::diagnostic).collect(),
            sources,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Unreadable { path, cause } => {
                write!(f, "error: cannot read {}: {cause}", path.display())
            }
            Error::Invalid {
                diagnostics,
                sources,
            } => {
                let each = Vec::from_iter(diagnostics.iter().map(|it| sources.render(it)));
                f.write_str(&each.join("\n\n"))
            }
        }
    }
}

impl std::error::Error for Error {}

/// Parses and checks the program in a file. Includes are looked for beside it.
pub fn check_file(path: &Path) -> Result<Program, Error> {
    check_file_including(path, &[])
}

/// The same, but includes are first looked for in `include_dirs`.
pub fn check_file_including(path: &Path, include_dirs: &[PathBuf]) -> Result<Program, Error> {
    let text = load::read(path).map_err(unreadable(path))?;
    check_source(
        &path.display().to_string(),
        &text,
        &folders_for(path, include_dirs),
    )
}

/// Formats the program in a file. Includes are looked for in `include_dirs`, and then
/// beside it.
pub fn format_file(
    path: &Path,
    include_dirs: &[PathBuf],
    style: Style,
) -> Result<Formatted, Error> {
    let bytes = read_bytes(path).map_err(unreadable(path))?;
    let folders = folders_for(path, include_dirs);
    format_source(&path.display().to_string(), &bytes, &folders, style)
}

fn folders_for(path: &Path, include_dirs: &[PathBuf]) -> Vec<PathBuf> {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    [include_dirs, &[folder.into()]].concat()
}

fn unreadable(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Unreadable {
        path: path.into(),
        cause,
    }
}

/// Parses and checks a program. `name` stands for its file in messages.
pub fn check_source(name: &str, text: &str, include_dirs: &[PathBuf]) -> Result<Program, Error> {
    Ok(read_source(name, text, include_dirs, Version::Usual)?.0)
}

/// Checks a program again, so that `~` and `_lupdf` keep their constants. Its
/// variables keep their slots.
pub fn with_constants(program: &Program) -> Result<Program, Error> {
    again(program, Version::WithConstants)
}

/// The same, but it can also be run backwards, from parameters to data: each
/// density has its [`Distribution`], and a truncation has a term for each variate.
/// Its data and transformed data keep their slots.
pub fn generative(program: &Program) -> Result<Program, Error> {
    again(program, Version::Generative)
}

/// Checks a program again, so that they drop their constants as usual.
pub fn without_constants(program: &Program) -> Result<Program, Error> {
    again(program, Version::Usual)
}

fn again(program: &Program, version: Version) -> Result<Program, Error> {
    let (name, text) = program.sources.main();
    Ok(Program {
        jacobian: program.jacobian,
        ..read_source(name, text, &program.sources.folders, version)?.0
    })
}

/// The checked program, and the tokens that it was parsed from.
fn read_source(
    name: &str,
    text: &str,
    folders: &[PathBuf],
    version: Version,
) -> Result<(Program, Translation), Error> {
    let mut sources = Sources::new();
    sources.folders = folders.into();
    let read = || {
        let tokens = load::program(&mut sources, name, text, folders).map_err(|it| vec![*it])?;
        let mut translation = Translation::new(&mut sources, tokens);
        let (mut program, mut types) = loop {
            let outcome = parse_and_check(&sources, &translation, version);
            match outcome.as_ref().map_err(|refusals| &refusals[0].problem) {
                Err(Problem::BuiltinRedefined(name)) if translation.rename(&mut sources, name) => {}
                _ => break outcome?,
            }
        };
        if translation.complete(&mut sources, &types) {
            (program, types) = parse_and_check(&sources, &translation, version)?;
        }
        if let Some((span, _)) = types.outdated().next() {
            return Err(vec![*Problem::OldSyntaxAcrossFiles.at(span)]);
        }
        program.notice = translation.notice(&program);
        Ok((program, translation))
    };
    let outcome = on_deep_stack(read).map_err(unreadable(name))?;
    outcome.map_err(|refusals| Error::invalid(&refusals, sources))
}

fn parse_and_check(
    sources: &Sources,
    translation: &Translation,
    version: Version,
) -> Result<(Program, check::Types), Vec<Refusal>> {
    let tree = parse::program(sources, &translation.tokens)?;
    let (mut program, types) = check::program(sources, &tree, version).map_err(|it| vec![*it])?;
    program.warnings = warn::program(&tree, &types);
    Ok((program, types))
}

/// Runs `work` on a stack with room for the deepest program, or fails if there
/// is no memory for one.
///
/// It stays on this thread. Starting another would cost as much as checking a
/// small program, and far more on a busy machine.
pub fn on_deep_stack<T>(work: impl FnOnce() -> T) -> io::Result<T> {
    // Several times what an unoptimised build needs. Pages that are not touched
    // cost nothing.
    const BYTES_PER_LEVEL: usize = 54 << 10;
    Ok(corosensei::on_stack(
        DefaultStack::new(limits::DEPTH * BYTES_PER_LEVEL)?,
        work,
    ))
}
