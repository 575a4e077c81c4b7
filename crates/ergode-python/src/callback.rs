//! A user's functions of a point: Python's, or compiled ones that are called
//! without the GIL.

use pyo3::prelude::*;

use crate::convert::{array, fill, number, pair};

/// Python has checked all that can be checked of an address, and keeps its code
/// and data alive.
#[derive(FromPyObject)]
pub enum Callback {
    /// The addresses of the function and of the user's data.
    Compiled(usize, usize),
    #[pyo3(transparent)]
    Python(Py<PyAny>),
}

type Value = unsafe extern "C" fn(i64, *const f64, usize) -> f64;
type ValueAndGradient = unsafe extern "C" fn(i64, *const f64, *mut f64, usize) -> f64;
type Values = unsafe extern "C" fn(i64, *const f64, *mut f64, usize);

#[allow(unsafe_code)]
impl Callback {
    #[inline]
    pub fn value(&self, point: &[f64]) -> PyResult<f64> {
        match *self {
            // SAFETY: whoever gives an address promises this signature, and
            // that the function is thread-safe.
            Callback::Compiled(address, data) => Ok(unsafe {
                std::mem::transmute::<usize, Value>(address)(
                    point.len() as i64,
                    point.as_ptr(),
                    data,
                )
            }),
            Callback::Python(ref function) => Python::attach(|py| {
                number(
                    &function.bind(py).call1((array(py, point),))?,
                    "the log density",
                )
            }),
        }
    }

    #[inline]
    pub fn value_and_gradient(&self, point: &[f64], gradient: &mut [f64]) -> PyResult<f64> {
        match *self {
            // SAFETY: as in `value`. The gradient is as long as the point.
            Callback::Compiled(address, data) => Ok(unsafe {
                let function = std::mem::transmute::<usize, ValueAndGradient>(address);
                function(
                    point.len() as i64,
                    point.as_ptr(),
                    gradient.as_mut_ptr(),
                    data,
                )
            }),
            Callback::Python(ref function) => Python::attach(|py| {
                split(
                    &function.bind(py).call1((array(py, point),))?,
                    gradient,
                    "value_and_gradient's result",
                )
            }),
        }
    }

    pub fn values(&self, point: &[f64], values: &mut [f64], what: &str) -> PyResult<()> {
        match *self {
            Callback::Compiled(address, data) => {
                // SAFETY: as in `value`, and the function writes as many values
                // as its user declared.
                unsafe {
                    let function = std::mem::transmute::<usize, Values>(address);
                    function(
                        point.len() as i64,
                        point.as_ptr(),
                        values.as_mut_ptr(),
                        data,
                    );
                }
                Ok(())
            }
            Callback::Python(ref function) => Python::attach(|py| {
                fill(&function.bind(py).call1((array(py, point),))?, values, what)
            }),
        }
    }
}

/// Takes a log density and its gradient apart. A rejected point needs no
/// gradient.
#[inline]
pub fn split(result: &Bound<PyAny>, gradient: &mut [f64], what: &str) -> PyResult<f64> {
    let (value, slopes) = pair(result, what)?;
    let value = number(&value, "the log density")?;
    if value.is_finite() {
        fill(&slopes, gradient, "the gradient")?;
    }
    Ok(value)
}
