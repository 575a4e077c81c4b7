//! Everything that can go wrong between a program and its summary.

use std::fmt;

use crate::{DataError, TargetError};

/// What went wrong. It displays as a full message, with the source line where
/// there is one.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range, or names something that doesn't exist.
    Usage(String),
    /// The program can't be read, or is not valid Stan.
    Program(TargetError),
    /// The data can't be read, or the program can't be compiled with it.
    Data(TargetError),
    /// Sampling could not start or go on.
    Sampling(ergode_sample::Error),
    /// A fit can't be read or written.
    Files(ergode_draws::Error),
}

impl Error {
    /// Whether a watcher stopped work that has nothing to show until it ends.
    pub fn is_interruption(&self) -> bool {
        matches!(self, Error::Sampling(ergode_sample::Error::Stopped))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Usage(problem) => problem.fmt(f),
            Error::Program(error) | Error::Data(error) => error.fmt(f),
            Error::Sampling(error) => error.fmt(f),
            Error::Files(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<ergode_lang::Error> for Error {
    fn from(error: ergode_lang::Error) -> Error {
        Error::Program(error.into())
    }
}

impl From<ergode_compile::Error> for Error {
    fn from(error: ergode_compile::Error) -> Error {
        Error::Data(error.into())
    }
}

impl From<DataError> for Error {
    fn from(error: DataError) -> Error {
        Error::Data(error.into())
    }
}

impl From<ergode_sample::Error> for Error {
    fn from(error: ergode_sample::Error) -> Error {
        match error {
            ergode_sample::Error::Settings(problem) => Error::Usage(problem),
            // No other starting point would help.
            ergode_sample::Error::Initialisation {
                reason: Some(reason),
                ..
            } if reason
                .downcast_ref()
                .is_some_and(ergode_compile::Error::is_about_data) =>
            {
                Error::Data(reason)
            }
            ergode_sample::Error::Fatal(cause) => match cause.downcast() {
                Ok(error) => Error::Files(*error),
                Err(cause) => Error::Sampling(ergode_sample::Error::Fatal(cause)),
            },
            error => Error::Sampling(error),
        }
    }
}

impl From<ergode_draws::Error> for Error {
    fn from(error: ergode_draws::Error) -> Error {
        Error::Files(error)
    }
}
