//! The compiled part of the R package. `r/src/init.c` registers its functions.
//!
//! It only carries values and errors between the two languages. What users call
//! is in `r/R`.

mod data;
mod fit;
mod functions;
mod model;
mod run;
mod value;
mod watch;
mod workflow;

use ergode::Error;
use ergode::binding::Language;

/// An error as R shows it.
fn raise(error: impl Into<Error>) -> savvy::Error {
    let error = error.into();
    let message = error.to_string();
    let message = message.trim_start_matches("error: ").trim_end();
    match error {
        Error::Sampling(ergode_sample::Error::BlewUp { .. }) => {
            savvy::Error::new(Language::R.keywords(message))
        }
        _ => savvy::Error::new(message),
    }
}
