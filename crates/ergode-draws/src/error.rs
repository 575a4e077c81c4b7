//! Why a fit can't be read or written.

use std::path::Path;
use std::{fmt, io};

/// Why a fit can't be read or written. It displays as a full message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(crate) String);

const WRITING: &str = "can't write";
pub(crate) const UNKNOWN_NAME: &str = "the fit has no";

impl Error {
    /// Whether the system refused a write, as when the disk is full.
    pub fn is_in_writing(&self) -> bool {
        self.0.starts_with(WRITING)
    }

    /// Whether the fault is in a name that the user asked for.
    pub fn is_unknown_name(&self) -> bool {
        self.0.starts_with(UNKNOWN_NAME)
    }

    pub(crate) fn reading(path: &Path) -> impl Fn(io::Error) -> Error {
        move |why| Error(format!("can't read {}: {why}", path.display()))
    }

    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Error {
        move |why| Error(format!("{WRITING} {}: {why}", path.display()))
    }

    pub(crate) fn about(path: &Path, problem: impl fmt::Display) -> Error {
        Error(format!("{}: {problem}", path.display()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
