//! A run on an executor. Its tasks and their results cross as bytes.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::raise;
use crate::fit::parse;
use crate::run::{Made, counts, made, sampler, watched};
use crate::source::Source;

/// It holds nothing once its fit has been taken.
#[pyclass(module = "ergode._ergode")]
pub struct Coordinator(Option<ergode::Coordinator>);

#[pymethods]
impl Coordinator {
    #[new]
    fn new(source: &Source, settings: &str, keep: Option<Vec<String>>) -> PyResult<Coordinator> {
        let coordinator = sampler(parse(settings)?, keep).coordinate(source);
        Ok(Coordinator(Some(coordinator.map_err(raise)?)))
    }

    fn first_tasks(&mut self) -> PyResult<Vec<Vec<u8>>> {
        Ok(self.running()?.first_tasks())
    }

    fn receive(&mut self, py: Python, result: &[u8]) -> PyResult<Vec<Vec<u8>>> {
        let coordinator = self.running()?;
        py.detach(|| coordinator.receive(result)).map_err(raise)
    }

    fn progress(&mut self) -> PyResult<Vec<(u64, u64)>> {
        Ok(counts(&self.running()?.progress()))
    }

    fn finish<'py>(&mut self, py: Python<'py>) -> PyResult<Made<'py>> {
        let coordinator = self.0.take().ok_or_else(finished)?;
        made(py, py.detach(|| coordinator.finish()))
    }
}

impl Coordinator {
    fn running(&mut self) -> PyResult<&mut ergode::Coordinator> {
        self.0.as_mut().ok_or_else(finished)
    }
}

fn finished() -> PyErr {
    PyValueError::new_err("the fit has finished")
}

/// Does one of a coordinator's tasks.
#[pyfunction]
pub fn work(
    py: Python,
    source: &Source,
    settings: &str,
    keep: Option<Vec<String>>,
    task: &[u8],
    watch: Py<PyAny>,
) -> PyResult<Vec<u8>> {
    let settings = parse(settings)?;
    let (result, exception) = watched(py, source, &watch, |watch| {
        sampler(settings, keep).watch(watch).work(source, task)
    })?;
    exception.map_or(Ok(result), Err)
}
