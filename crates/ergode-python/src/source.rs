//! Anything that Python can sample, as one type.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ergode::compose::Composed;
use ergode::{EarlierFit, Settings, Started};
use ergode_sample::{AnyTarget, Error, Origin, Plan, Walk};
use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::convert::array;
use crate::error::raise;
use crate::fit::slices;
use crate::looped::{LoopedTarget, Loops};
use crate::model::{Model, Values};
use crate::system::{Failure, Parts, PythonSystem};
use crate::target::{FunctionTarget, Functions};

type Boxed = Box<dyn ergode::Source + Send>;

/// What one run samples.
#[pyclass(frozen, module = "ergode._ergode")]
pub struct Source {
    started: Started,
    calls_python: bool,
    pub failure: Failure,
}

#[pymethods]
impl Source {
    #[staticmethod]
    pub fn of_model(
        model: &Model,
        starts: Vec<Option<Values>>,
        variances: Option<Vec<f64>>,
    ) -> PyResult<Source> {
        let mut sources: Vec<Boxed> = Vec::new();
        for start in starts {
            sources.push(Box::new(match start {
                Some(values) => model.inner.clone().starting_from(model.values(values)?),
                None => model.inner.clone(),
            }));
        }
        Ok(Source {
            started: Started::new(sources, variances).map_err(raise)?,
            calls_python: false,
            failure: Failure::default(),
        })
    }

    #[staticmethod]
    fn of_target(
        functions: Functions,
        starts: Vec<Option<Py<PyAny>>>,
        variances: Option<Vec<f64>>,
        loops: Option<Loops>,
    ) -> PyResult<Source> {
        let functions = Arc::new(functions);
        let loops = loops.map(Arc::new);
        let source = |start| -> Boxed {
            let target = FunctionTarget {
                functions: functions.clone(),
                start,
            };
            match loops.clone() {
                Some(loops) => Box::new(LoopedTarget(target, loops)),
                None => Box::new(target),
            }
        };
        let sources = starts.into_iter().map(source).collect();
        Ok(Source {
            started: Started::new(sources, variances).map_err(raise)?,
            calls_python: true,
            failure: Failure::default(),
        })
    }

    #[staticmethod]
    fn of_system(parts: Parts) -> PyResult<Source> {
        let failure = Failure::default();
        let system = Composed(PythonSystem::new(parts, &failure));
        Ok(Source {
            started: Started::new(vec![Box::new(system)], None).map_err(raise)?,
            calls_python: true,
            failure,
        })
    }
}

/// Rows to start from, and the variances of a first metric.
type Taken<'py> = (Vec<Bound<'py, PyArray1<f64>>>, Option<Vec<f64>>);

/// What so many chains take from an [`EarlierFit`]. `point(row)` returns the
/// unconstrained point of a row, or `None`.
#[pyfunction]
pub fn from_fit<'py>(
    chains: Vec<PyReadonlyArray2<f64>>,
    width: usize,
    count: usize,
    point: &Bound<'py, PyAny>,
) -> PyResult<Taken<'py>> {
    let py = point.py();
    let earlier = EarlierFit::new(slices(&chains)?, width).map_err(raise)?;
    let mut failure = None;
    let variances = earlier.variances(|row| {
        let found = point
            .call1((array(py, row),))
            .and_then(|found| found.extract());
        found.unwrap_or_else(|error| {
            failure = Some(error);
            None
        })
    });
    failure.map_or(Ok(()), Err)?;
    let starts = earlier.starts(count).into_iter().map(|row| array(py, row));
    Ok((starts.collect(), variances))
}

impl ergode::Source for Source {
    fn plan(&self, settings: &Settings) -> Result<Plan, Error> {
        self.started.plan(settings)
    }

    fn walk<'a>(
        &'a self,
        settings: &Settings,
        index: usize,
        origin: Origin,
        stop: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        self.started.walk(settings, index, origin, stop)
    }

    fn target(&self, index: usize) -> Option<&dyn AnyTarget> {
        self.started.target(index)
    }

    /// Python would otherwise make and destroy its record of the thread at
    /// every call, which takes microseconds and forgets whatever the callback's
    /// libraries keep for each thread.
    fn host(&self, stop: &Arc<AtomicBool>, work: &(dyn Fn() + Sync)) {
        if self.calls_python {
            Python::attach(|py| py.detach(work))
        } else {
            self.started.host(stop, work)
        }
    }
}
