//! Python's numbers and arrays as Rust's.

use numpy::{PyArray1, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

/// A copy, which a callback is free to keep or change.
pub fn array<'py>(py: Python<'py>, values: &[f64]) -> Bound<'py, PyArray1<f64>> {
    PyArray1::from_slice(py, values)
}

/// The number that a callback returned as `what`.
#[inline]
pub fn number(value: &Bound<PyAny>, what: &str) -> PyResult<f64> {
    value
        .extract()
        .map_err(|_| PyTypeError::new_err(format!("{what} must be a number, not {}", kind(value))))
}

/// The two things that a callback returned as `what`.
#[inline]
pub fn pair<'py>(
    value: &Bound<'py, PyAny>,
    what: &str,
) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
    value
        .extract()
        .map_err(|_| PyTypeError::new_err(format!("{what} must be a pair, not {}", kind(value))))
}

/// Copies anything that NumPy can read as numbers, last index fastest. It must
/// have as many as `into`.
pub fn fill(value: &Bound<PyAny>, into: &mut [f64], what: &str) -> PyResult<()> {
    static CONVERT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let converted;
    let array = match value.cast::<PyArrayDyn<f64>>() {
        Ok(array) if array.is_c_contiguous() && array.is_aligned() => array,
        // NumPy would read a forgotten `return` as NaN.
        _ if value.is_none() => {
            return Err(PyTypeError::new_err(format!(
                "{what} must be an array, not None"
            )));
        }
        _ => {
            let convert = CONVERT.import(value.py(), "ergode._arrays", "doubles")?;
            converted = convert.call1((value,))?.cast_into::<PyArrayDyn<f64>>()?;
            &converted
        }
    };
    // SAFETY: no Python code runs, and nothing is written to the array, while
    // the slice lives. The checked borrow goes through a hash table, which
    // would double the cost of a cheap callback.
    #[allow(unsafe_code)]
    let values = unsafe { array.as_slice() }?;
    if values.len() != into.len() {
        let wanted = into.len();
        let given = values.len();
        return Err(PyValueError::new_err(format!(
            "{what} must have {wanted} values, but has {given}"
        )));
    }
    into.copy_from_slice(values);
    Ok(())
}

fn kind(value: &Bound<PyAny>) -> String {
    match value.getattr("shape") {
        Ok(shape) => format!("an array of shape {shape}"),
        Err(_) => value
            .get_type()
            .name()
            .map_or("that".into(), |name| name.to_string()),
    }
}
