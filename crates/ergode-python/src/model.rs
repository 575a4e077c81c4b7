//! A Stan program with its data.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use ergode::{Data, Error, Evaluator, Program, Target, Terms};
use numpy::{PyArray1, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::convert::fill;
use crate::error::raise;

/// One part of some data. Later parts replace the variables of earlier ones.
#[derive(FromPyObject)]
pub enum Part<'py> {
    /// The name and contents of a file.
    File(PathBuf, Bound<'py, PyBytes>),
    Array(String, Bound<'py, PyUntypedArray>),
    /// A variable that is not an array of numbers, and why not.
    Flaw(String, String),
    Text(String, Vec<String>),
    /// Codes from 1, and their labels.
    Labelled(String, (Vec<usize>, Vec<String>)),
}

/// Values of a model's parameters.
#[derive(FromPyObject)]
pub enum Values<'py> {
    /// The columns of a fit, and one of its rows.
    Draw(Vec<String>, Vec<f64>),
    Given(Vec<Part<'py>>),
}

pub fn data(parts: Vec<Part>) -> PyResult<Data> {
    let mut data = Data::default();
    for part in parts {
        match part {
            Part::File(path, bytes) => {
                data.merge(ergode::parse_data(&path, bytes.as_bytes()).map_err(raise)?)
            }
            Part::Array(name, array) => {
                let mut values = vec![0.0; array.len()];
                fill(&array, &mut values, &name)?;
                data.insert(name, array.shape(), values);
            }
            Part::Flaw(name, complaint) => data.insert_flaw(name, complaint),
            Part::Text(name, cells) => data.insert_text(name, &cells, "the data"),
            Part::Labelled(name, (codes, labels)) => data.insert_labelled(name, &codes, labels),
        }
    }
    Ok(data)
}

/// A program or the name of its file, whether it is the name, and the folders
/// of the files that it includes.
#[derive(FromPyObject)]
pub struct Text(String, bool, Vec<PathBuf>);

impl Text {
    pub fn read(&self) -> Result<Program, Error> {
        match self {
            Text(path, true, folders) => Program::from_file(path, folders),
            Text(code, false, folders) => Program::from_source(code, folders),
        }
    }
}

#[pyclass(frozen, module = "ergode._ergode")]
pub struct Model {
    pub inner: ergode::Model,
    /// Kept between calls. A caller that finds it taken makes another and never
    /// waits, since after a fork its holder may be gone.
    spare: Mutex<Option<Evaluator>>,
}

impl From<ergode::Model> for Model {
    fn from(inner: ergode::Model) -> Model {
        Model {
            spare: Mutex::default(),
            inner,
        }
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python, text: Text, parts: Vec<Part>, seed: u64) -> PyResult<Model> {
        let data = data(parts)?;
        let inner = on_deep_stack(py, || text.read()?.compile(data, seed, Terms::default()))?;
        Ok(inner.map_err(raise)?.into())
    }

    /// The text of a program, with what it includes, and its warnings.
    #[staticmethod]
    fn read(text: Text) -> PyResult<(String, Vec<String>)> {
        let program = text.read().map_err(raise)?;
        Ok((program.code(), texts(&program.warnings())))
    }

    fn warnings(&self) -> Vec<String> {
        texts(&self.inner.warnings())
    }

    fn code(&self) -> String {
        self.inner.code()
    }

    fn dimension(&self) -> usize {
        self.inner.dimension()
    }

    fn describe(&self, py: Python) -> PyResult<String> {
        on_deep_stack(py, || self.inner.describe())
    }

    /// Each as its name, its shape, the name of its whole, and whether it is
    /// derived.
    fn variables(&self) -> Vec<(String, Vec<usize>, String, bool)> {
        let entry = |it: &ergode::Variable| {
            (
                it.name.clone(),
                it.dims.clone(),
                it.stem().into(),
                it.derived,
            )
        };
        self.inner.variables().iter().map(entry).collect()
    }

    fn integer_variables(&self) -> Vec<String> {
        self.inner
            .variables()
            .into_iter()
            .filter(|it| it.integer)
            .map(|it| it.name)
            .collect()
    }

    fn columns(&self) -> Vec<String> {
        self.inner
            .variables()
            .iter()
            .flat_map(|it| ergode_draws::element_names(&it.name, &it.dims))
            .collect()
    }

    fn log_density_gradient<'py>(
        &self,
        point: &Bound<'py, PyAny>,
    ) -> PyResult<(f64, Bound<'py, PyArray1<f64>>)> {
        let py = point.py();
        let point = self.point(point)?;
        let mut gradient = vec![0.0; self.dimension()];
        let value = match py.detach(|| self.evaluate(|it| it.natively(&point, Some(&mut gradient))))
        {
            Some(value) => value,
            None => on_deep_stack(py, || {
                self.evaluate(|it| it.log_density_gradient(&point, &mut gradient))
            })?
            .map_err(raise)?,
        };
        if !value.is_finite() {
            gradient.fill(f64::NAN);
        }
        Ok((value, PyArray1::from_vec(py, gradient)))
    }

    fn explain(&self, py: Python, point: &Bound<PyAny>) -> PyResult<Option<String>> {
        let point = self.point(point)?;
        Ok(on_deep_stack(py, || self.inner.explain(&point))?.map(|reason| reason.to_string()))
    }

    /// The row of a draw, and why a part of it is missing if one is.
    fn constrain<'py>(
        &self,
        point: &Bound<'py, PyAny>,
        seed: u64,
    ) -> PyResult<(Bound<'py, PyArray1<f64>>, Option<String>)> {
        let py = point.py();
        let point = self.point(point)?;
        let mut row = vec![
            0.0;
            self.inner
                .variables()
                .iter()
                .map(ergode::Variable::size)
                .sum()
        ];
        let reason = on_deep_stack(py, || {
            self.evaluate(|it| it.write_draw(&point, seed, &mut row))
        })?;
        Ok((
            PyArray1::from_vec(py, row),
            reason.map_err(raise)?.map(|reason| reason.to_string()),
        ))
    }

    fn unconstrain<'py>(
        &self,
        py: Python<'py>,
        values: Values,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let values = self.values(values)?;
        let point = on_deep_stack(py, || self.inner.unconstrain(values))?;
        let point = point.map_err(|error| PyValueError::new_err(error.to_string()))?;
        Ok(PyArray1::from_vec(py, point))
    }
}

impl Model {
    pub fn values(&self, values: Values) -> PyResult<Data> {
        match values {
            Values::Draw(columns, row) => self.inner.values_in(&columns, &row).map_err(raise),
            Values::Given(parts) => data(parts),
        }
    }

    fn point(&self, given: &Bound<PyAny>) -> PyResult<Vec<f64>> {
        let mut point = vec![0.0; self.dimension()];
        fill(given, &mut point, "an unconstrained point")?;
        Ok(point)
    }

    fn evaluate<T>(&self, work: impl FnOnce(&mut Evaluator) -> T) -> T {
        let spare = self
            .spare
            .try_lock()
            .ok()
            .and_then(|mut spare| spare.take());
        let mut evaluator = spare.unwrap_or_else(|| self.inner.evaluator());
        let result = work(&mut evaluator);
        if let Ok(mut spare) = self.spare.try_lock() {
            *spare = Some(evaluator);
        }
        result
    }
}

/// Does work that may run the interpreter. This thread takes the GIL every 50 ms
/// for signals, and stops the work if one raises an exception.
pub fn on_deep_stack<T: Send>(py: Python, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    stoppable(py, &Arc::default(), work)
}

/// The same, for work that heeds `stop`.
pub fn stoppable<T: Send>(
    py: Python,
    stop: &Arc<AtomicBool>,
    work: impl FnOnce() -> T + Send,
) -> PyResult<T> {
    let mut signals = Ok(());
    let mut watch = || {
        if signals.is_ok() {
            signals = Python::attach(|py| py.check_signals());
        }
        if signals.is_ok() {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let result = py.detach(|| ergode::binding::supervised_with(stop, work, &mut watch));
    signals?;
    result.map_err(|why| PyOSError::new_err(why.to_string()))
}

fn texts(messages: &[ergode::Remark]) -> Vec<String> {
    messages.iter().map(ToString::to_string).collect()
}
