//! Runs: whole, or a chain's leg at a time for executors. Settings and reports cross as JSON, and draws as arrays.

use std::ops::ControlFlow;
use std::path::PathBuf;

use ergode::{Error, Fit, Progress, Report, Resume, Sampler, Settings};
use ergode_sample::{Chain, Leg};
use pyo3::exceptions::{PyKeyboardInterrupt, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::error::raise;
use crate::fit::{Contents, Header, Output, contents, parse};
use crate::source::Source;

/// Checks the given settings, and fills in the rest.
#[pyfunction]
pub fn settings(given: &str) -> PyResult<String> {
    Ok(json!(filled(Settings::default(), given, "sampling", |it| it.validate(0))?).to_string())
}

/// The options of `what`, with those in the JSON object `given` in place of their defaults.
pub fn filled<T: Serialize + DeserializeOwned>(
    mut options: T,
    given: &str,
    what: &str,
    validate: impl Fn(&T) -> Result<(), ergode_sample::Error>,
) -> PyResult<T> {
    let mut all = json!(options);
    for (key, value) in parse::<serde_json::Map<String, Value>>(given)? {
        let unknown = || PyTypeError::new_err(format!("`{key}` is not an option of {what}"));
        *all.get_mut(&key).ok_or_else(unknown)? = value;
        // One at a time, so that the message can name it.
        options = serde_json::from_value(all.clone()).map_err(|why| {
            let message = format!("`{key}`: {why}").replace("variant", "name").replace("f64", "a number");
            let whole = |message: String, rust| message.replace(rust, "a whole number, 0 or more");
            PyValueError::new_err(["u32", "u64", "usize"].into_iter().fold(message, whole))
        })?;
        validate(&options).map_err(raise)?;
    }
    Ok(options)
}

pub fn sampler<'a>(settings: Settings, keep: Option<Vec<String>>) -> Sampler<'a> {
    keep.into_iter().fold(Sampler::new(settings), Sampler::keep)
}

pub type Watch<'a> = &'a mut dyn FnMut(&[Progress]) -> ControlFlow<()>;

/// Makes a run without the GIL, taking it every 50 ms for signals and `watch`. If either raises an exception the
/// run stops, and returns the exception beside what it has.
pub fn watched<T: Send>(
    py: Python,
    source: &Source,
    watch: &Py<PyAny>,
    run: impl FnOnce(Watch) -> Result<T, Error> + Send,
) -> PyResult<(T, Option<PyErr>)> {
    let mut exception = None;
    let outcome = py.detach(|| {
        run(&mut |progress| {
            let counts: Vec<_> = progress.iter().map(|chain| (chain.warmup, chain.draws)).collect();
            let raised =
                Python::attach(|py| py.check_signals().and_then(|()| watch.call1(py, (counts,))).err());
            exception = exception.take().or(raised);
            if exception.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    });
    source.failure.raise()?;
    Ok((outcome.map_err(raise)?, exception))
}

/// The fit, why generated quantities first failed if they did, and whether Ctrl-C stopped the run.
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
        let resume = draws.into_iter().try_fold(Resume::open(path)?, Resume::draws)?;
        threads.into_iter().fold(resume, Resume::threads).watch(watch).run(source)?.into_memory()
    })?;
    outcome(py, ended)
}

fn outcome(py: Python<'_>, (fit, exception): (Fit, Option<PyErr>)) -> PyResult<Outcome<'_>> {
    let is_interrupted = match exception {
        Some(exception) if !exception.is_instance_of::<PyKeyboardInterrupt>(py) => return Err(exception),
        exception => exception.is_some(),
    };
    let Fit { draws, record, reports, .. } = fit;
    let reason = reports.iter().find_map(|report| Some(report.partial_reason.as_ref()?.to_string()));
    Ok((contents(py, draws, &record)?, reason, is_interrupted))
}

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
    py.detach(|| Chain::meet(&mut chains.iter_mut().collect::<Vec<_>>()));
    Ok(chains.iter().map(|chain| state_of(py, chain)).collect())
}

/// The header and record of a run whose chains ran elsewhere, given the reports of each one's legs.
#[pyfunction]
pub fn gather(
    source: &Source,
    settings: &str,
    keep: Option<Vec<String>>,
    chains: Vec<Vec<Told>>,
) -> PyResult<(Header, String)> {
    let whole = |legs: Vec<Told>| {
        legs.into_iter().try_fold(Report::default(), |earlier, (report, notes, _)| {
            Ok(Report { notes, ..parse(&report)? }.after(&earlier))
        })
    };
    let reports = chains.into_iter().map(whole).collect::<PyResult<Vec<_>>>()?;
    let (header, record) = sampler(parse(settings)?, keep).describe(source, &reports).map_err(raise)?;
    Ok((header.into(), json!(record).to_string()))
}

fn chain(state: &Bound<PyBytes>) -> PyResult<Chain> {
    postcard::from_bytes(state.as_bytes())
        .map_err(|why| raise(format!("a chain's state can't be read: {why}")))
}

fn state_of<'py>(py: Python<'py>, chain: &Chain) -> Bound<'py, PyBytes> {
    PyBytes::new(py, &postcard::to_allocvec(chain).expect("a chain is serialisable"))
}
