//! Fits. Python holds their rows as arrays, which are lent back for summaries
//! and files.

use std::path::PathBuf;

use ergode::binding::{self, Language};
use ergode::{Draws, Folder, Header, Record, Reporter};
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::error::raise;
use crate::model::stoppable;
use crate::workflow::Origin;

/// A folder for a fit, and the name of its format.
#[derive(FromPyObject)]
pub struct Output(PathBuf, String);

impl Output {
    pub fn claim(&self) -> Result<Folder, ergode::Error> {
        binding::claim(&self.0, &self.1)
    }
}

/// The header as JSON, the rows of each chain, and the record as JSON.
pub type Contents<'py> = (String, Vec<Bound<'py, PyArray2<f64>>>, String);

/// The arrays take over the memory of the draws.
pub fn contents<'py>(py: Python<'py>, draws: Draws, record: &Record) -> PyResult<Contents<'py>> {
    let width = draws.header.columns.len();
    let table = |rows: Vec<f64>| {
        let shape = [rows.len() / width.max(1), width];
        PyArray1::from_vec(py, rows).reshape(shape)
    };
    let chains = draws
        .chains
        .into_iter()
        .map(table)
        .collect::<PyResult<_>>()?;
    Ok((
        json!(draws.header).to_string(),
        chains,
        json!(record).to_string(),
    ))
}

/// A copy of a header and its rows.
pub fn draws((header, rows): &(String, Vec<PyReadonlyArray2<f64>>)) -> PyResult<Draws> {
    let chains = rows.iter().map(|rows| Ok(rows.as_slice()?.to_vec()));
    Ok(Draws {
        header: parse(header)?,
        chains: chains.collect::<PyResult<_>>()?,
    })
}

pub fn parse<T: DeserializeOwned>(json: &str) -> PyResult<T> {
    serde_json::from_str(json).map_err(|why| PyValueError::new_err(why.to_string()))
}

pub fn slices<'a>(chains: &'a [PyReadonlyArray2<f64>]) -> PyResult<Vec<&'a [f64]>> {
    chains.iter().map(|rows| Ok(rows.as_slice()?)).collect()
}

/// The summary as JSON, as a table that fits a screen, and as a table of every
/// row. If there are `names`, it has only their rows.
#[pyfunction]
pub fn summary(
    py: Python,
    header: &str,
    chains: Vec<PyReadonlyArray2<f64>>,
    names: Option<Vec<String>>,
) -> PyResult<[String; 3]> {
    let header = parse(header)?;
    let chains = slices(&chains)?;
    py.detach(|| {
        let mut summary = Language::Python.summarise(&header, &chains);
        if let Some(names) = names {
            summary.keep(&names).map_err(PyValueError::new_err)?;
        }
        Ok([
            serde_json::to_string(&summary).expect("its keys are strings"),
            summary.to_string(),
            format!("{summary:#}"),
        ])
    })
}

/// As a summary shows them.
#[pyfunction]
pub fn column_names(header: &str) -> PyResult<Vec<String>> {
    Ok(parse::<Header>(header)?.shown_columns().collect())
}

#[pyfunction]
pub fn report(
    py: Python,
    path: PathBuf,
    title: &str,
    fit: (String, Vec<PyReadonlyArray2<f64>>, String),
    variables: Vec<String>,
    checks: bool,
    origin: Option<Origin>,
) -> PyResult<()> {
    let header = parse(&fit.0)?;
    let chains = slices(&fit.1)?;
    let record = parse(&fit.2)?;
    let origin = match origin {
        Some(Origin::Model(model)) => ergode::Origin::Model(model.inner.clone()),
        Some(Origin::Folder(path)) => ergode::Origin::Folder(path, None),
        None => ergode::Origin::Unknown,
    };
    let reporter = Reporter {
        variables,
        command: Some(r#"fit.report("more.html", variables=["NAMES"])"#),
        checks: checks.then_some(origin),
        ..Reporter::default()
    };
    let write = || -> Result<(), ergode::Error> {
        let summary = Language::Python.summarise(&header, &chains);
        let report = reporter.of_rows(title, summary, &header, &chains, &record)?;
        Ok(report.save(path)?)
    };
    stoppable(py, &reporter.stop, write)?.map_err(raise)
}

#[pyfunction]
pub fn save(
    py: Python,
    output: Output,
    header: &str,
    chains: Vec<PyReadonlyArray2<f64>>,
    record: &str,
    data: Option<&str>,
) -> PyResult<()> {
    let header = parse(header)?;
    let chains = slices(&chains)?;
    let record = parse(record)?;
    let save = || {
        let folder = output.claim()?;
        if let Some(json) = data {
            folder.write_data(json).inspect_err(|_| folder.discard())?;
        }
        ergode::save(&folder, &header, chains, &record)
    };
    py.detach(save).map_err(raise)
}

/// A failure leaves the earlier file, or none.
#[pyfunction]
pub fn write_whole(path: PathBuf, text: &str) -> PyResult<()> {
    ergode_draws::write_whole(&path, text.as_bytes())
        .map_err(|error| raise(ergode::Error::from(error)))
}

/// Fails now if a fit could not be saved there later.
#[pyfunction]
pub fn check_free(output: Output) -> PyResult<()> {
    output.claim().map(|folder| folder.discard()).map_err(raise)
}

/// Reads a fit's folder, or Stan CSV files.
#[pyfunction]
pub fn load(py: Python<'_>, paths: Vec<PathBuf>) -> PyResult<Contents<'_>> {
    let (draws, record) = py.detach(|| binding::load(&paths)).map_err(raise)?;
    contents(py, draws, &record)
}
