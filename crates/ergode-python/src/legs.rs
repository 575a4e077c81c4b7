//! A run on an executor, a chain's leg at a time. Between legs, a chain's state crosses as bytes.

use ergode::{Fit, Report, Settings};
use ergode_sample::{Auto, Leg};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde_json::json;

use crate::error::raise;
use crate::fit::{Contents, contents, parse};
use crate::run::{failure, sampler, watched};
use crate::source::Source;

/// A [`Report`] as JSON, its notes, and why generated quantities first failed if they did.
type Told = (String, Vec<String>, Option<String>);

/// Where a leg begins.
#[derive(FromPyObject)]
pub enum Begin<'py> {
    /// At the start of this many chains, which are a whole group.
    Group(usize),
    /// At one chain's state, or its start.
    Chain(Option<Bound<'py, PyBytes>>),
}

/// Takes chain `index` to its next meeting or its end, or its group to the end. Returns its state if it waits,
/// and the rows and reports.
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
        Begin::Chain(state) => (Leg::new(source, index, state.as_ref().map(chain).transpose()?), 1),
    };
    // Other legs may be on this machine, so each chain has the threads that it would have in a local run.
    let whole: Settings = parse(settings)?;
    let threads = Some((chains * whole.threads_per_chain()).min(whole.thread_count()));
    let settings = Settings { chains, threads, ..whole };
    let (Fit { draws, record, reports, .. }, exception) =
        watched(py, source, &watch, |watch| sampler(settings, keep).watch(watch).to_memory(&leg))?;
    exception.map_or(Ok(()), Err)?;
    let tell = |report: Report| {
        (json!(report).to_string(), report.notes, report.partial_reason.map(|reason| reason.to_string()))
    };
    let state = leg.waiting().map(|chain| state_of(py, &chain));
    Ok((state, contents(py, draws, &record)?, reports.into_iter().map(tell).collect()))
}

/// Lets the waiting chains of a group share what they have learnt.
#[pyfunction]
pub fn meet<'py>(py: Python<'py>, states: Vec<Bound<PyBytes>>) -> PyResult<Vec<Bound<'py, PyBytes>>> {
    let mut chains = states.iter().map(chain).collect::<PyResult<Vec<_>>>()?;
    py.detach(|| Auto::meet(&mut chains.iter_mut().collect::<Vec<_>>()));
    Ok(chains.iter().map(|chain| state_of(py, chain)).collect())
}

/// The header, record and [`failure`] of a run whose chains ran elsewhere, given the reports of each one's legs.
#[pyfunction]
pub fn gather(
    source: &Source,
    settings: &str,
    keep: Option<Vec<String>>,
    chains: Vec<Vec<Told>>,
) -> PyResult<(String, String, Option<String>)> {
    let whole = |legs: Vec<Told>| {
        legs.into_iter().try_fold(Report::default(), |earlier, (report, notes, reason)| {
            Ok(Report { notes, partial_reason: reason.map(Into::into), ..parse(&report)? }.after(&earlier))
        })
    };
    let reports = chains.into_iter().map(whole).collect::<PyResult<Vec<_>>>()?;
    let (header, record) = sampler(parse(settings)?, keep).describe(source, &reports).map_err(raise)?;
    Ok((json!(header).to_string(), json!(record).to_string(), failure(&reports)))
}

fn chain(state: &Bound<PyBytes>) -> PyResult<Auto> {
    postcard::from_bytes(state.as_bytes())
        .map_err(|why| raise(format!("a chain's state can't be read: {why}")))
}

fn state_of<'py>(py: Python<'py>, chain: &Auto) -> Bound<'py, PyBytes> {
    PyBytes::new(py, &postcard::to_allocvec(chain).expect("a chain is serialisable"))
}
