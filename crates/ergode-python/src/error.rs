//! Errors as Python's exceptions.

use ergode::binding::{BadOption, Language};
use ergode::{Error, TargetError};
use pyo3::PyErr;
use pyo3::exceptions::{PyOSError, PyTypeError, PyValueError};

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
            SamplingError::new_err(Language::Python.keywords(&message))
        }
        Ok(Error::Program(_)) => ProgramError::new_err(message),
        Ok(Error::Data(_)) => DataError::new_err(message),
        Ok(Error::Files(_)) => PyOSError::new_err(message),
        _ => SamplingError::new_err(message),
    }
}

/// The same for options that were refused.
pub fn refuse(bad: BadOption) -> PyErr {
    match bad {
        BadOption::Unknown(message) => PyTypeError::new_err(message),
        BadOption::Invalid(error) => raise(error),
    }
}
