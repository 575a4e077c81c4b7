//! Modes, approximations and generated quantities. Their settings cross as
//! JSON.

use ergode::{Approach, Approximated, Terms, binding};
use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::error::{raise, refuse};
use crate::fit::{draws, parse};
use crate::model::Model;
use crate::run::{Made, Watch, made, sampler, watched};
use crate::source::Source;

type Array<'py> = Bound<'py, PyArray1<f64>>;

/// The approach of this name, with these options in place of its defaults.
fn approach(name: &str, options: &str) -> PyResult<Approach> {
    binding::approach(name, parse(options)?).map_err(refuse)
}

/// As [`Approach::paths`].
#[pyfunction]
pub fn paths(name: &str, options: &str) -> PyResult<usize> {
    Ok(approach(name, options)?.paths())
}

/// Also returns the mode or the mean, unconstrained, and the rows of any saved
/// iterations.
#[pyfunction]
pub fn approximate<'py>(
    py: Python<'py>,
    source: &Source,
    settings: &str,
    keep: Option<Vec<String>>,
    method: (String, String, Option<Vec<f64>>),
    watch: Py<PyAny>,
) -> PyResult<(Made<'py>, Array<'py>, Array<'py>)> {
    let (name, options, mode) = method;
    let mut approach = approach(&name, &options)?;
    let settings = parse(settings)?;
    if let Approach::Laplace(laplace) = &mut approach {
        laplace.mode = mode;
    }
    let Approximated { fit, findings } = whole(py, source, &watch, |watch| {
        sampler(settings, keep)
            .watch(watch)
            .approximate(source, &approach)
    })?;
    Ok((
        made(py, fit)?,
        PyArray1::from_vec(py, findings.point),
        PyArray1::from_vec(py, findings.iterations),
    ))
}

#[pyfunction]
pub fn generate<'py>(
    py: Python<'py>,
    model: &Model,
    settings: &str,
    keep: Option<Vec<String>>,
    fit: (String, Vec<PyReadonlyArray2<f64>>),
    watch: Py<PyAny>,
) -> PyResult<Made<'py>> {
    let draws = draws(&fit)?;
    let settings = parse(settings)?;
    let source = Source::of_model(model, vec![None], None)?;
    made(
        py,
        whole(py, &source, &watch, |watch| {
            sampler(settings, keep)
                .watch(watch)
                .generate(&model.inner, &draws)
        })?,
    )
}

#[pyfunction]
pub fn without_jacobian(py: Python, model: &Model) -> PyResult<Model> {
    let terms = Terms {
        jacobian: false,
        ..Terms::default()
    };
    Ok(py
        .detach(|| model.inner.with_terms(terms))
        .map_err(raise)?
        .into())
}

/// Like [`watched`], for work that has nothing to show unless it ends.
pub fn whole<T: Send>(
    py: Python,
    source: &Source,
    watch: &Py<PyAny>,
    run: impl FnOnce(Watch) -> Result<T, ergode::Error> + Send,
) -> PyResult<T> {
    let (outcome, exception) = watched(py, source, watch, |watch| Ok(run(watch)))?;
    exception.map_or_else(|| outcome.map_err(raise), Err)
}
