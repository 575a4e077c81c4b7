//! A distribution on Python objects, moved by kernels made of Python functions.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard};

use ergode::Variable;
use ergode::compose::{self, Annealing, Kernel, System};
use ergode_sample::supervise_one;
use numpy::{PyArrayDyn, PyArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::convert::{fill, number};
use crate::error::raise;
use crate::kernel::{Context, Recipe};
use crate::target::Layout;

/// The exception that ends a run. A [`System`]'s functions can't return one, so
/// they leave it here, and the kernel ends the run at its next step.
#[derive(Clone, Default)]
pub struct Failure(Arc<Mutex<Option<PyErr>>>);

impl Failure {
    /// Calls `work`, unless something has failed. `None` if anything has.
    pub fn guard<T>(&self, work: impl FnOnce(Python) -> PyResult<T>) -> Option<T> {
        if self.happened() {
            return None;
        }
        let keep = |error| {
            // Dropping an exception can run Python, which must not happen under
            // the lock.
            let _of_another_thread = self.slot().replace(error);
        };
        Python::attach(|py| work(py).map_err(keep).ok())
    }

    pub fn happened(&self) -> bool {
        self.slot().is_some()
    }

    pub fn raise(&self) -> PyResult<()> {
        self.slot().take().map_or(Ok(()), Err)
    }

    fn slot(&self) -> MutexGuard<'_, Option<PyErr>> {
        self.0.lock().expect("nothing panics under the lock")
    }
}

/// What `ergode.System` hands over.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Parts {
    start: Py<PyAny>,
    log_density: Py<PyAny>,
    log_reference: Option<Py<PyAny>>,
    kernel: Recipe,
    observe: Py<PyAny>,
    layout: Layout,
}

pub struct State {
    object: Py<PyAny>,
    /// A copy of the array that a kernel last selected, which Rust changes in
    /// its place.
    copy: Vec<f64>,
    /// That array, until the copy has been written back to it.
    selected: Cell<Option<Py<PyArrayDyn<f64>>>>,
    pub failure: Failure,
}

impl State {
    fn new(object: Option<Py<PyAny>>, failure: &Failure) -> State {
        let object = object.unwrap_or_else(|| Python::attach(|py| py.None()));
        State {
            object,
            copy: Vec::new(),
            selected: Cell::new(None),
            failure: failure.clone(),
        }
    }

    /// The user's state, with every change that Rust has made.
    pub fn object<'py>(&self, py: Python<'py>) -> PyResult<&Bound<'py, PyAny>> {
        if let Some(array) = self.selected.take() {
            let mut array = array.bind(py).try_readwrite()?;
            for (old, new) in array.as_slice_mut()?.iter_mut().zip(&self.copy) {
                *old = *new;
            }
        }
        Ok(self.object.bind(py))
    }

    /// Takes what a function returned. If that is `None`, it has changed the
    /// state in place.
    pub fn replace(&mut self, new: Option<Py<PyAny>>) {
        if let Some(new) = new.filter(|new| Python::attach(|py| !new.is_none(py))) {
            self.object = new;
        }
    }

    /// The values of the array that `select` picks. After a failure there is
    /// one, which stands for nothing.
    pub fn select(&mut self, select: &Py<PyAny>, site: usize, is_single: bool) -> &mut [f64] {
        let found = self.failure.guard(|py| {
            let array = select
                .bind(py)
                .call1((self.object(py)?, site))?
                .cast_into::<PyArrayDyn<f64>>()?;
            let values = array.to_vec()?;
            if is_single && values.len() != 1 {
                return Err(PyTypeError::new_err(
                    "a slice update moves one number; `sweep` it over the others",
                ));
            }
            self.selected.set(Some(array.unbind()));
            Ok(values)
        });
        self.copy = found.unwrap_or_else(|| vec![0.0]);
        &mut self.copy
    }

    fn weigh(&self, function: &Py<PyAny>, what: &str) -> f64 {
        self.failure
            .guard(|py| number(&function.bind(py).call1((self.object(py)?,))?, what))
            .unwrap_or(f64::NAN)
    }
}

impl Clone for State {
    fn clone(&self) -> State {
        static COPY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let copy = |py: Python| {
            Ok(COPY
                .import(py, "ergode._arrays", "copied")?
                .call1((self.object(py)?,))?
                .unbind())
        };
        State::new(self.failure.guard(copy), &self.failure)
    }
}

pub struct PythonSystem {
    parts: Parts,
    failure: Failure,
}

impl PythonSystem {
    pub fn new(parts: Parts, failure: &Failure) -> PythonSystem {
        PythonSystem {
            parts,
            failure: failure.clone(),
        }
    }
}

impl System for PythonSystem {
    type State = State;

    fn start(&self, context: &mut compose::Context) -> State {
        let start = |py: Python| {
            self.parts
                .start
                .call1(py, (Context::generator(py, context)?,))
        };
        State::new(self.failure.guard(start), &self.failure)
    }

    fn log_density(&self, state: &State) -> f64 {
        state.weigh(&self.parts.log_density, "the log density")
    }

    fn log_reference(&self, state: &State) -> f64 {
        self.parts
            .log_reference
            .as_ref()
            .map_or(0.0, |function| state.weigh(function, "the log reference"))
    }

    fn kernel(&self) -> impl Kernel<State> {
        self.parts.kernel.build(&self.failure)
    }

    fn variables(&self) -> Vec<Variable> {
        self.parts.layout.variables()
    }

    fn write_draw(&self, state: &State, row: &mut [f64]) {
        let mut values = vec![0.0; row.len()];
        self.failure.guard(|py| {
            fill(
                &self.parts.observe.bind(py).call1((state.object(py)?,))?,
                &mut values,
                "observe's result",
            )
        });
        self.parts.layout.arrange(&values, row);
    }
}

/// The settings of [`Annealing`]. `None` takes the default.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    searches: Option<usize>,
    seed: Option<u64>,
    threads: Option<usize>,
    speed: Option<f64>,
    first_beta: Option<f64>,
    tolerance: Option<f64>,
    max_stages: Option<u64>,
}

/// The best state, its log density, that of each search, and whether all froze.
#[pyfunction]
pub fn anneal(
    py: Python,
    parts: Parts,
    options: Options,
) -> PyResult<(Py<PyAny>, f64, Vec<f64>, bool)> {
    let defaults = Annealing::default();
    let failure = Failure::default();
    let annealing = Annealing {
        searches: options.searches.unwrap_or(defaults.searches),
        seed: options.seed.unwrap_or(defaults.seed),
        threads: options.threads,
        speed: options.speed.unwrap_or(defaults.speed),
        first_beta: options.first_beta,
        tolerance: options.tolerance.unwrap_or(defaults.tolerance),
        max_stages: options.max_stages.unwrap_or(defaults.max_stages),
    };
    let system = PythonSystem::new(parts, &failure);
    // Only this thread can see Ctrl-C. The kernel learns of it as a failure.
    let mut watch = || {
        failure.guard(|py| py.check_signals());
        ControlFlow::Continue(())
    };
    let search = || compose::anneal(&system, &annealing);
    let outcome = py.detach(|| supervise_one(&AtomicBool::default(), search, &mut watch));
    failure.raise()?;
    let best = outcome.flatten().map_err(raise)?;
    Ok((
        best.state.object(py)?.clone().unbind(),
        best.log_density,
        best.searches,
        best.frozen,
    ))
}
