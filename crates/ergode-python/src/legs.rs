//! A run on an executor, a chain's leg at a time. Between legs, a chain's state
//! crosses as bytes.

use std::collections::HashSet;

use ergode::{Draws, Fit, Header, Record, Report, Settings, Variable};
use ergode_draws::{Findings, bracketed};
use ergode_sample::{Auto, Leg};
use numpy::{PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde_json::json;

use crate::error::raise;
use crate::fit::{Contents, contents, parse};
use crate::run::{failure, sampler, watched};
use crate::source::Source;

/// Parameters that are not kept come back for the verdict only if they have at
/// most this many values (128 MB).
const MOST_UNSAVED: f64 = 16e6;

/// A [`Report`] as JSON, its notes, and why generated quantities first failed
/// if they did.
type Told = (String, Vec<String>, Option<String>);

/// Where a leg begins.
#[derive(FromPyObject)]
pub enum Begin<'py> {
    /// At the start of this many chains, which are a whole group.
    Group(usize),
    /// At one chain's state, or its start.
    Chain(Option<Bound<'py, PyBytes>>),
}

/// Takes chain `index` to its next meeting or its end, or its group to the end.
/// Returns its state if it waits, and the rows and reports.
#[pyfunction]
pub fn leg<'py>(
    py: Python<'py>,
    source: &Source,
    settings: &str,
    keep: Option<Vec<String>>,
    index: usize,
    begin: Begin,
    watch: Py<PyAny>,
) -> PyResult<(Option<Bound<'py, PyBytes>>, Contents<'py>, Vec<Told>)> {
    let (leg, chains) = match begin {
        Begin::Group(chains) => (Leg::group(source, index), chains),
        Begin::Chain(state) => (
            Leg::new(source, index, state.as_ref().map(chain).transpose()?),
            1,
        ),
    };
    // Other legs may be on this machine, so each chain has the threads that it
    // would have in a local run.
    let whole: Settings = parse(settings)?;
    let keep = with_parameters(source, &whole, keep)?;
    let threads = Some((chains * whole.threads_per_chain()).min(whole.thread_count()));
    let settings = Settings {
        chains,
        threads,
        ..whole
    };
    let (
        Fit {
            draws,
            record,
            reports,
            ..
        },
        exception,
    ) = watched(py, source, &watch, |watch| {
        sampler(settings, keep).watch(watch).to_memory(&leg)
    })?;
    exception.map_or(Ok(()), Err)?;
    let tell = |report: Report| {
        (
            json!(report).to_string(),
            report.notes,
            report.partial_reason.map(|reason| reason.to_string()),
        )
    };
    let state = leg.waiting().map(|chain| state_of(py, &chain));
    Ok((
        state,
        contents(py, draws, &record)?,
        reports.into_iter().map(tell).collect(),
    ))
}

/// Lets the waiting chains of a group share what they have learnt.
#[pyfunction]
pub fn meet<'py>(
    py: Python<'py>,
    states: Vec<Bound<PyBytes>>,
) -> PyResult<Vec<Bound<'py, PyBytes>>> {
    let mut chains = states.iter().map(chain).collect::<PyResult<Vec<_>>>()?;
    py.detach(|| Auto::meet(&mut chains.iter_mut().collect::<Vec<_>>()));
    Ok(chains.iter().map(|chain| state_of(py, chain)).collect())
}

/// The fit and [`failure`] of a run whose chains ran elsewhere, given the
/// reports of each one's legs and its rows.
#[pyfunction]
pub fn gather<'py>(
    py: Python<'py>,
    source: &Source,
    settings: &str,
    keep: Option<Vec<String>>,
    told: Vec<Vec<Told>>,
    rows: Vec<Bound<'py, PyArray2<f64>>>,
) -> PyResult<(Contents<'py>, Option<String>)> {
    let whole = |legs: Vec<Told>| {
        legs.into_iter()
            .try_fold(Report::default(), |earlier, (report, notes, reason)| {
                Ok(Report {
                    notes,
                    partial_reason: reason.map(Into::into),
                    ..parse(&report)?
                }
                .after(&earlier))
            })
    };
    let reports = told.into_iter().map(whole).collect::<PyResult<Vec<_>>>()?;
    let settings: Settings = parse(settings)?;
    let describe = |keep| {
        sampler(settings.clone(), keep)
            .describe(source, &reports)
            .map_err(raise)
    };
    let (sent, sent_record) = describe(with_parameters(source, &settings, keep.clone())?)?;
    let (header, record) = describe(keep)?;
    if sent.columns == header.columns {
        return Ok((
            (json!(header).to_string(), rows, json!(record).to_string()),
            failure(&reports),
        ));
    }
    let chains = rows
        .iter()
        .map(|rows| Ok(rows.to_vec()?))
        .collect::<PyResult<_>>()?;
    let draws = py.detach(|| {
        judged_and_narrowed(
            Draws {
                header: sent,
                chains,
            },
            header,
        )
    });
    let record = Record {
        notes: sent_record.notes,
        unsaved: draws.header.unsaved.clone(),
        ..record
    };
    Ok((contents(py, draws, &record)?, failure(&reports)))
}

/// What the legs are to send back: the kept variables, and for the verdict the
/// parameters too, unless they are large.
fn with_parameters(
    source: &Source,
    settings: &Settings,
    keep: Option<Vec<String>>,
) -> PyResult<Option<Vec<String>>> {
    let Some(mut keep) = keep else {
        return Ok(None);
    };
    let variables = ergode::Source::plan(source, settings)
        .map_err(raise)?
        .variables;
    let parameters = || variables.iter().filter(|variable| !variable.derived);
    let width: usize = parameters().map(Variable::size).sum();
    if width as f64 * settings.draws as f64 * settings.chains as f64 <= MOST_UNSAVED {
        keep.extend(parameters().map(|variable| variable.name.clone()));
    }
    Ok(Some(keep))
}

/// Drops the columns that `kept` lacks, once it has been told what is wrong
/// with them.
fn judged_and_narrowed(sent: Draws, kept: Header) -> Draws {
    let names: HashSet<_> = kept
        .columns
        .iter()
        .map(|column| bracketed(column))
        .collect();
    let is_kept: Vec<_> = sent
        .header
        .columns
        .iter()
        .map(|column| names.contains(&bracketed(column)))
        .collect();
    let unsaved = Some(Findings::of_unsaved(
        &sent.summary(None),
        |name| names.contains(name),
        1.0,
    ));
    let narrowed = |rows: &Vec<f64>| {
        rows.iter()
            .zip(is_kept.iter().cycle())
            .filter(|(_, is_kept)| **is_kept)
            .map(|(value, _)| *value)
            .collect()
    };
    let chains = sent.chains.iter().map(narrowed).collect();
    Draws {
        header: Header {
            notes: sent.header.notes,
            unsaved,
            ..kept
        },
        chains,
    }
}

fn chain(state: &Bound<PyBytes>) -> PyResult<Auto> {
    postcard::from_bytes(state.as_bytes())
        .map_err(|why| raise(format!("a chain's state can't be read: {why}")))
}

fn state_of<'py>(py: Python<'py>, chain: &Auto) -> Bound<'py, PyBytes> {
    PyBytes::new(
        py,
        &postcard::to_allocvec(chain).expect("a chain is serialisable"),
    )
}
