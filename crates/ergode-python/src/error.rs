//! Errors as Python's exceptions.

use ergode::{Error, TargetError};
use pyo3::PyErr;
use pyo3::exceptions::{PyOSError, PyValueError};

pyo3::import_exception!(ergode._errors, ProgramError);
pyo3::import_exception!(ergode._errors, DataError);
pyo3::import_exception!(ergode._errors, SamplingError);

/// The exception for an error. One that a callback raised comes back as it was,
/// with its traceback.
pub fn raise(error: impl Into<TargetError>) -> PyErr {
    let error = match error.into().downcast::<PyErr>() {
        Ok(exception) => return *exception,
        Err(error) => error,
    };
    let message = error
        .to_string()
        .trim_start_matches("error: ")
        .trim_end()
        .to_owned();
    let error = match error.downcast::<ergode_sample::Error>() {
        Ok(error) => Ok(Error::from(*error)),
        Err(error) => error.downcast::<Error>().map(|error| *error),
    };
    match error {
        Ok(Error::Sampling(ergode_sample::Error::Fatal(cause))) => raise(cause),
        Ok(Error::Usage(_) | Error::Sampling(ergode_sample::Error::Unsuitable(_))) => {
            PyValueError::new_err(message)
        }
        Ok(Error::Sampling(ergode_sample::Error::BlewUp { .. })) => {
            SamplingError::new_err(keywords(&message))
        }
        Ok(Error::Program(_)) => ProgramError::new_err(message),
        Ok(Error::Data(_)) => DataError::new_err(message),
        Ok(Error::Files(_)) => PyOSError::new_err(message),
        _ => SamplingError::new_err(message),
    }
}

/// Advice with each of the command line's flags as a keyword:
/// `--target-accept 0.95` is `target_accept=0.95`.
pub fn keywords(advice: &str) -> String {
    let advice = advice.replace("`ergode resume`", "`model.resume`");
    let mut pieces = advice.split("--");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        let (flag, rest) = piece.split_at(
            piece
                .find(|c: char| c != '-' && !c.is_alphabetic())
                .unwrap_or(piece.len()),
        );
        let name = flag.replace('-', "_");
        let valued = rest.strip_prefix(' ').unwrap_or_default();
        let (value, after) = valued.split_at(valued.find([' ', ')', ',']).unwrap_or(valued.len()));
        match value.parse::<f64>() {
            Ok(_) => format!("{text}`{name}={value}`{after}"),
            Err(_) if name == "method" => format!("{text}`{name}={value:?}`{after}"),
            Err(_) => format!("{text}`{name}`{rest}"),
        }
    })
}
