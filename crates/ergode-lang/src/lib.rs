//! Stan source to a typed program, with diagnostics.
//!
//! A program is loaded (files to tokens), parsed and checked. Checking also
//! specialises each function that it calls, the standard library's included,
//! which are Stan text as well.
//!
//! ```
//! let source = "parameters { real x; } model { x ~ normal(0, 1); }";
//! let program = ergode_lang::check_source("example.stan", source, &[])?;
//! assert_eq!(program.parameters.variables[0].name, "x");
//! # Ok::<(), ergode_lang::Error>(())
//! ```

mod check;
mod family;
mod lex;
mod library;
pub mod limits;
mod load;
mod names;
mod parse;
mod problem;
pub mod program;
mod signature;
mod source;
mod syntax;
mod types;

use std::path::{Path, PathBuf};
use std::{fmt, io};

use corosensei::stack::DefaultStack;

pub use load::read_bytes;
pub use program::*;
pub use signature::{Signature, signatures};
pub use source::{Diagnostic, Sources, Span};

/// Why a program was refused. It displays as the whole message, source line
/// included.
#[derive(Debug)]
pub enum Error {
    Unreadable {
        path: PathBuf,
        cause: io::Error,
    },
    Invalid {
        diagnostic: Box<Diagnostic>,
        sources: Sources,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Unreadable { path, cause } => {
                write!(f, "error: cannot read {}: {cause}", path.display())
            }
            Error::Invalid {
                diagnostic,
                sources,
            } => f.write_str(&sources.render(diagnostic)),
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
    let text = load::read(path).map_err(|cause| Error::Unreadable {
        path: path.into(),
        cause,
    })?;
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let folders = [include_dirs, &[folder.into()]].concat();
    from_source(&path.display().to_string(), &text, &folders, check::program)
}

/// Parses and checks a program. `name` stands for its file in messages.
pub fn check_source(name: &str, text: &str, include_dirs: &[PathBuf]) -> Result<Program, Error> {
    from_source(name, text, include_dirs, check::program)
}

/// Checks a program again, so that `~` and `_lupdf` keep their constants. Its
/// variables keep their slots.
pub fn with_constants(program: &Program) -> Result<Program, Error> {
    again(program, check::program_with_constants)
}

/// The same, but it can also be run backwards, from parameters to data: each
/// density has its [`Distribution`], and a truncation has a term for each variate.
/// Its data and transformed data keep their slots.
pub fn generative(program: &Program) -> Result<Program, Error> {
    again(program, check::generative_program)
}

/// Checks a program again, so that they drop their constants as usual.
pub fn without_constants(program: &Program) -> Result<Program, Error> {
    again(program, check::program)
}

fn again(program: &Program, pass: Pass) -> Result<Program, Error> {
    let (name, text) = program.sources.main();
    Ok(Program {
        jacobian: program.jacobian,
        ..from_source(name, text, &program.sources.folders, pass)?
    })
}

/// A way to check a program once it is parsed.
type Pass = fn(&Sources, &syntax::Program) -> problem::Result<Program>;

fn from_source(name: &str, text: &str, folders: &[PathBuf], pass: Pass) -> Result<Program, Error> {
    let mut sources = Sources::new();
    sources.folders = folders.into();
    let read = || {
        let tokens = load::program(&mut sources, name, text, folders)?;
        pass(&sources, &parse::program(&sources, &tokens)?)
    };
    let outcome = on_deep_stack(read).map_err(|cause| Error::Unreadable {
        path: name.into(),
        cause,
    })?;
    outcome.map_err(|refusal| Error::Invalid {
        diagnostic: Box::new(refusal.diagnostic()),
        sources,
    })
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
