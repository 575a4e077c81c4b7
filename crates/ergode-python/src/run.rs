//! Runs in this process. Settings cross as JSON, and draws as arrays.

use std::ops::ControlFlow;
use std::path::PathBuf;

use ergode::binding::{self, failure};
use ergode::{Error, Fit, Progress, Resume, Sampler, Settings};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use serde_json::json;

use crate::error::{raise, refuse};
use crate::fit::{Contents, Output, contents, parse};
use crate::source::Source;

/// Checks the given settings, and fills in the rest.
#[pyfunction]
pub fn settings(given: &str) -> PyResult<String> {
    let settings = binding::settings(parse(given)?).map_err(refuse)?;
    Ok(json!(settings).to_string())
}

pub fn sampler<'a>(settings: Settings, keep: Option<Vec<String>>) -> Sampler<'a> {
    keep.into_iter().fold(Sampler::new(settings), Sampler::keep)
}

pub type Watch<'a> = &'a mut dyn FnMut(&[Progress]) -> ControlFlow<()>;

/// The warm-up iterations and the draws of each chain.
pub fn counts(progress: &[Progress]) -> Vec<(u64, u64)> {
    progress
        .iter()
        .map(|chain| (chain.warmup, chain.draws))
        .collect()
}

/// Makes a run without the GIL, taking it every 50 ms for signals and `watch`.
/// If either raises an exception the run stops, and returns the exception
/// beside what it has.
pub fn watched<T: Send>(
    py: Python,
    source: &Source,
    watch: &Py<PyAny>,
    run: impl FnOnce(Watch) -> Result<T, Error> + Send,
) -> PyResult<(T, Option<PyErr>)> {
    let mut exception = None;
    let outcome = py.detach(|| {
        run(&mut |progress| {
            let raised = Python::attach(|py| {
                py.check_signals()
                    .and_then(|()| watch.call1(py, (counts(progress),)))
                    .err()
            });
            exception = exception.take().or(raised);
            if exception.is_some() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })
    });
    source.failure.raise()?;
    Ok((outcome.map_err(raise)?, exception))
}

/// The fit, its [`failure`], and whether Ctrl-C stopped the run.
type Outcome<'py> = (Contents<'py>, Option<String>, bool);

#[pyfunction]
pub fn sample<'py>(
    py: Python<'py>,
    source: &Source,
    settings: &str,
    keep: Option<Vec<String>>,
    output: Option<Output>,
    watch: Py<PyAny>,
) -> PyResult<Outcome<'py>> {
    let settings = parse(settings)?;
    let ended = watched(py, source, &watch, |watch| {
        let sampler = sampler(settings, keep).watch(watch);
        match output {
            Some(output) => sampler.to_folder(source, output.claim()?)?.into_memory(),
            None => sampler.to_memory(source),
        }
    })?;
    outcome(py, ended)
}

#[pyfunction]
pub fn resume<'py>(
    py: Python<'py>,
    source: &Source,
    path: PathBuf,
    draws: Option<u64>,
    threads: Option<usize>,
    watch: Py<PyAny>,
) -> PyResult<Outcome<'py>> {
    let ended = watched(py, source, &watch, |watch| {
        let resume = draws
            .into_iter()
            .try_fold(Resume::open(path)?, Resume::draws)?;
        threads
            .into_iter()
            .fold(resume, Resume::threads)
            .watch(watch)
            .run(source)?
            .into_memory()
    })?;
    outcome(py, ended)
}

fn outcome(py: Python<'_>, (fit, exception): (Fit, Option<PyErr>)) -> PyResult<Outcome<'_>> {
    let is_interrupted = match exception {
        Some(exception) if !exception.is_instance_of::<PyKeyboardInterrupt>(py) => {
            return Err(exception);
        }
        exception => exception.is_some(),
    };
    let (contents, failure) = made(py, fit)?;
    Ok((contents, failure, is_interrupted))
}

/// A fit, and its [`failure`].
pub type Made<'py> = (Contents<'py>, Option<String>);

pub fn made(py: Python, fit: Fit) -> PyResult<Made> {
    Ok((contents(py, fit.draws, &fit.record)?, failure(&fit.reports)))
}
