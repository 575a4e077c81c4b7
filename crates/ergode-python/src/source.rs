//! Anything that Python can sample, as one type.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ergode::Settings;
use ergode::compose::Composed;
use ergode_sample::{Error, Plan, Walk};
use pyo3::prelude::*;

use crate::looped::{LoopedTarget, Loops};
use crate::model::{Model, Part, data};
use crate::system::{Failure, Parts, PythonSystem};
use crate::target::{FunctionTarget, Functions};

/// What one run samples.
#[pyclass(frozen, module = "ergode._ergode")]
pub struct Source {
    /// They differ only in where they start, and chains take them in turn.
    /// There is at least one.
    variants: Vec<Box<dyn ergode::Source + Send>>,
    calls_python: bool,
    pub failure: Failure,
}

#[pymethods]
impl Source {
    #[staticmethod]
    pub fn of_model(model: &Model, starts: Vec<Option<Vec<Part>>>) -> PyResult<Source> {
        let variant = |start: Option<Vec<Part>>| -> PyResult<Box<dyn ergode::Source + Send>> {
            Ok(Box::new(match start {
                Some(values) => model.inner.clone().starting_from(data(values)?),
                None => model.inner.clone(),
            }))
        };
        let variants = starts.into_iter().map(variant).collect::<PyResult<_>>()?;
        Ok(Source {
            variants,
            calls_python: false,
            failure: Failure::default(),
        })
    }

    #[staticmethod]
    fn of_target(
        functions: Functions,
        starts: Vec<Option<Py<PyAny>>>,
        loops: Option<Loops>,
    ) -> Source {
        let (functions, loops) = (Arc::new(functions), loops.map(Arc::new));
        let variant = |start| {
            let target = FunctionTarget {
                functions: functions.clone(),
                start,
            };
            match loops.clone() {
                Some(loops) => Box::new(LoopedTarget(target, loops)) as _,
                None => Box::new(target) as _,
            }
        };
        Source {
            variants: starts.into_iter().map(variant).collect(),
            calls_python: true,
            failure: Failure::default(),
        }
    }

    #[staticmethod]
    fn of_system(parts: Parts) -> Source {
        let failure = Failure::default();
        let system = Composed(PythonSystem::new(parts, &failure));
        Source {
            variants: vec![Box::new(system)],
            calls_python: true,
            failure,
        }
    }
}

impl Source {
    fn variant(&self, index: usize) -> &dyn ergode::Source {
        &*self.variants[index % self.variants.len()]
    }
}

impl ergode::Source for Source {
    fn wrapped(&self, index: usize) -> Option<&dyn ergode::Source> {
        Some(self.variant(index))
    }

    fn plan(&self, settings: &Settings) -> Result<Plan, Error> {
        self.variants[0].plan(settings)
    }

    fn walk<'a>(
        &'a self,
        settings: &Settings,
        index: usize,
        stop: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error> {
        self.variant(index).walk(settings, index, stop)
    }

    /// Python would otherwise make and destroy its record of the thread at
    /// every call, which takes microseconds and forgets whatever the callback's
    /// libraries keep for each thread.
    fn host(&self, stop: &Arc<AtomicBool>, work: &(dyn Fn() + Sync)) {
        if self.calls_python {
            Python::attach(|py| py.detach(work))
        } else {
            self.variants[0].host(stop, work)
        }
    }
}
