//! Checks and comparisons of fits. A result crosses as its JSON and its text.

use std::fmt::Display;
use std::path::PathBuf;

use ergode::workflow::{self, Control, Evidence, Loo, Posterior};
use ergode::{Draws, Error};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use serde::Serialize;
use serde_json::json;

use crate::error::raise;
use crate::fit::{Output, draws, parse};
use crate::model::{Model, Part, data, stoppable};
use crate::run::{Made, made, sampler};
use crate::source::Source;

/// The JSON, the text, and the text with every row.
type Shown = (String, String, String);

fn shown(result: &(impl Display + Serialize)) -> Shown {
    (
        json!(result).to_string(),
        format!("{result}"),
        format!("{result:#}"),
    )
}

/// A compiled model, or the folder in which to find one.
#[derive(FromPyObject)]
pub enum Origin<'py> {
    Model(PyRef<'py, Model>),
    Folder(PathBuf),
}

/// A fit's draws, with its model if it has one.
#[pyclass(frozen, module = "ergode._ergode")]
pub struct Checker {
    model: Option<ergode::Model>,
    draws: Draws,
    seed: u64,
    threads: Option<usize>,
}

/// A result that can be compared with another fit's.
#[pyclass(frozen, module = "ergode._ergode")]
pub struct Comparable(Score);

enum Score {
    Loo(Loo),
    Evidence(Evidence),
}

/// Runs a check without the GIL, so that a signal can stop it.
fn controlled<T: Send>(
    py: Python,
    seed: u64,
    threads: Option<usize>,
    check: impl FnOnce(Control) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let control = Control {
        threads,
        ..Control::new(seed)
    };
    stoppable(py, &control.stop.clone(), || check(control))?.map_err(raise)
}

impl Checker {
    fn model(&self) -> Result<&ergode::Model, Error> {
        let problem =
            "this needs the Stan program and its data, which this fit doesn't have; give `model`";
        self.model
            .as_ref()
            .ok_or_else(|| Error::Usage(problem.into()))
    }

    fn with_posterior<T: Send>(
        &self,
        py: Python,
        check: impl FnOnce(Posterior) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        controlled(py, self.seed, self.threads, |control| {
            check(Posterior::new(self.model()?, &self.draws, control)?)
        })
    }
}

#[pymethods]
impl Checker {
    #[new]
    fn new(
        py: Python,
        origin: Option<Origin>,
        fit: (String, Vec<PyReadonlyArray2<f64>>),
        seed: u64,
        threads: Option<usize>,
    ) -> PyResult<Checker> {
        let model = match origin {
            Some(Origin::Model(model)) => Some(model.inner.clone()),
            Some(Origin::Folder(path)) => Some(controlled(py, seed, threads, |_| {
                ergode::StoredFit::open(path)?.model(None)
            })?),
            None => None,
        };
        Ok(Checker {
            model,
            draws: draws(&fit)?,
            seed,
            threads,
        })
    }

    fn data_json(&self) -> PyResult<String> {
        Ok(self.model().map_err(raise)?.data_json())
    }

    fn loo(&self, py: Python, leave_out: &str) -> PyResult<(Shown, Comparable)> {
        let leave_out: workflow::LeaveOut = parse(leave_out)?;
        let loo = match self.model.is_none() && leave_out.is_one_at_a_time() {
            true => controlled(py, self.seed, self.threads, |control| {
                Loo::from_log_lik(&self.draws, &control)
            })?,
            false => self.with_posterior(py, |posterior| posterior.loo(&leave_out))?,
        };
        Ok((shown(&loo), Comparable(Score::Loo(loo))))
    }

    fn evidence(&self, py: Python) -> PyResult<(Shown, Comparable)> {
        let evidence = self.with_posterior(py, |posterior| posterior.evidence())?;
        Ok((shown(&evidence), Comparable(Score::Evidence(evidence))))
    }

    fn sensitivity(&self, py: Python) -> PyResult<Shown> {
        Ok(shown(
            &self.with_posterior(py, |posterior| posterior.sensitivity())?,
        ))
    }

    /// The predictions, and their statistics as JSON.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        new: Option<Vec<Part>>,
        most: Option<usize>,
    ) -> PyResult<(Made<'py>, String)> {
        let new = new.map(data).transpose()?;
        let predict =
            |posterior: Posterior| posterior.thinned(most.unwrap_or(usize::MAX)).predict(new);
        let predictions = self.with_posterior(py, predict)?;
        Ok((
            made(py, predictions.fit)?,
            json!(predictions.statistics).to_string(),
        ))
    }
}

/// Compares results that are all of cross-validation, or all of evidence.
#[pyfunction]
pub fn compare(results: Vec<(String, PyRef<Comparable>)>) -> PyResult<Shown> {
    let mut loos = Vec::new();
    let mut evidences = Vec::new();
    for (name, result) in results {
        match &result.0 {
            Score::Loo(loo) => loos.push((name, loo.clone())),
            Score::Evidence(evidence) => evidences.push((name, evidence.clone())),
        }
    }
    let compared = match (loos.is_empty(), evidences.is_empty()) {
        (_, true) => workflow::compare(loos).map(|it| shown(&it)),
        (true, _) => workflow::bayes_factors(evidences).map(|it| shown(&it)),
        _ => Err(Error::Usage(
            "the results of `loo` can't be compared with those of `evidence`".into(),
        )),
    };
    compared.map_err(raise)
}

#[pyfunction]
pub fn calibrate(
    py: Python,
    model: &Model,
    simulations: usize,
    seed: u64,
    threads: Option<usize>,
) -> PyResult<Shown> {
    let calibrate = |control| workflow::calibrate(&model.inner, simulations, &control);
    Ok(shown(&controlled(py, seed, threads, calibrate)?))
}

#[pyfunction]
pub fn prior<'py>(
    py: Python<'py>,
    model: &Model,
    settings: &str,
    keep: Option<Vec<String>>,
    output: Option<Output>,
    watch: Py<PyAny>,
) -> PyResult<Made<'py>> {
    let settings = parse(settings)?;
    let source = Source::of_model(model, vec![None], None)?;
    let fit = crate::approximate::whole(py, &source, &watch, |watch| {
        let fit = sampler(settings, keep).watch(watch).prior(&model.inner)?;
        output.map_or(Ok(()), |output| fit.save(&output.claim()?))?;
        Ok(fit)
    })?;
    made(py, fit)
}
