//! A program's own functions.

use ergode::Returned;
use numpy::{PyArray1, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::error::raise;
use crate::model::{Part, Text, data, on_deep_stack};

#[pyclass(frozen, module = "ergode._ergode")]
pub struct Functions(ergode::Functions);

#[pymethods]
impl Functions {
    #[new]
    fn new(text: Text) -> PyResult<Functions> {
        let functions = text.read().and_then(ergode::Functions::new);
        functions.map(Functions).map_err(raise)
    }

    fn code(&self) -> String {
        self.0.code()
    }

    /// One for each overload.
    fn names(&self) -> Vec<&str> {
        self.0.signatures().iter().map(|it| &*it.name).collect()
    }

    fn argument_names(&self, name: &str, count: usize) -> PyResult<Vec<&str>> {
        self.0.argument_names(name, count).map_err(raise)
    }

    fn call(&self, py: Python, name: &str, parts: Vec<Part>, seed: u64) -> PyResult<Py<PyAny>> {
        let arguments = data(parts)?;
        let result = on_deep_stack(py, || self.0.call(name, arguments, seed))?;
        returned(py, result.map_err(raise)?)
    }
}

/// `None`, a list of a tuple's members, or an array with whether it is of
/// integers and whether it is complex.
fn returned(py: Python, result: Returned) -> PyResult<Py<PyAny>> {
    match result {
        Returned::Nothing => Ok(py.None()),
        Returned::Tuple(members) => {
            let members = members.into_iter().map(|member| returned(py, member));
            members.collect::<PyResult<Vec<_>>>()?.into_py_any(py)
        }
        Returned::Array {
            dims,
            values,
            integer,
            complex,
        } => (
            PyArray1::from_vec(py, values).reshape(dims)?,
            integer,
            complex,
        )
            .into_py_any(py),
    }
}
