//! The command line, and its progress bars.

use std::ffi::OsString;

use ergode::Progress;
use pyo3::prelude::*;

/// Returns the exit status.
#[pyfunction]
pub fn command_line(py: Python, arguments: Vec<OsString>, launcher: Vec<String>) -> u8 {
    py.detach(|| ergode::command_line::main(arguments, &launcher))
}

/// They are given the warm-up iterations and the draws of each chain.
#[pyclass(module = "ergode._ergode")]
pub struct Bars(ergode::command_line::Bars);

#[pymethods]
impl Bars {
    #[new]
    fn new(draws: u64) -> Bars {
        Bars(ergode::command_line::Bars::new(draws))
    }

    fn lines(&self, chains: Vec<(u64, u64)>) -> Vec<String> {
        self.0.lines(&progress(chains))
    }

    fn show(&mut self, chains: Vec<(u64, u64)>) {
        self.0.show(&progress(chains));
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}

fn progress(chains: Vec<(u64, u64)>) -> Vec<Progress> {
    chains
        .into_iter()
        .map(|(warmup, draws)| Progress { warmup, draws })
        .collect()
}
