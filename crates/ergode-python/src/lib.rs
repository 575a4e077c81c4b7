//! The compiled part of the Python package, `ergode._ergode`. Its types are in
//! `python/ergode/_ergode.pyi`.
//!
//! It only carries values and errors between the two languages. What users call
//! is in `python/ergode`.

mod approximate;
mod callback;
mod convert;
mod distributed;
mod error;
mod fit;
mod functions;
mod kernel;
mod looped;
mod model;
mod run;
mod score;
mod source;
mod system;
mod target;
mod terminal;
mod workflow;
mod xla;

// With these functions, a copy of this module serves as the C library.
use ergode_c as _;
use pyo3::prelude::*;

#[pymodule]
fn _ergode(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<distributed::Coordinator>()?;
    module.add_class::<functions::Functions>()?;
    module.add_class::<kernel::Context>()?;
    module.add_class::<model::Model>()?;
    module.add_class::<source::Source>()?;
    module.add_class::<terminal::Bars>()?;
    module.add_class::<workflow::Checker>()?;
    module.add_class::<workflow::Comparable>()?;
    module.add_function(wrap_pyfunction!(approximate::approximate, module)?)?;
    module.add_function(wrap_pyfunction!(approximate::generate, module)?)?;
    module.add_function(wrap_pyfunction!(approximate::paths, module)?)?;
    module.add_function(wrap_pyfunction!(approximate::without_jacobian, module)?)?;
    module.add_function(wrap_pyfunction!(distributed::work, module)?)?;
    module.add_function(wrap_pyfunction!(fit::check_free, module)?)?;
    module.add_function(wrap_pyfunction!(fit::load, module)?)?;
    module.add_function(wrap_pyfunction!(fit::report, module)?)?;
    module.add_function(wrap_pyfunction!(fit::save, module)?)?;
    module.add_function(wrap_pyfunction!(fit::summary, module)?)?;
    module.add_function(wrap_pyfunction!(fit::column_names, module)?)?;
    module.add_function(wrap_pyfunction!(fit::write_whole, module)?)?;
    module.add_function(wrap_pyfunction!(run::resume, module)?)?;
    module.add_function(wrap_pyfunction!(run::sample, module)?)?;
    module.add_function(wrap_pyfunction!(run::settings, module)?)?;
    module.add_function(wrap_pyfunction!(score::reverse, module)?)?;
    module.add_function(wrap_pyfunction!(source::from_fit, module)?)?;
    module.add_function(wrap_pyfunction!(system::anneal, module)?)?;
    module.add_function(wrap_pyfunction!(terminal::command_line, module)?)?;
    module.add_function(wrap_pyfunction!(workflow::calibrate, module)?)?;
    module.add_function(wrap_pyfunction!(workflow::compare, module)?)?;
    module.add_function(wrap_pyfunction!(workflow::prior, module)?)?;
    module.add("XLA_HANDLER", xla::handler())
}
