//! Fast Markov chain Monte Carlo for Stan programs and Rust functions.
//!
//! # A Stan program
//!
//! ```
//! use ergode::{Data, Model, Settings};
//!
//! let program = "
//!     data { int N; vector[N] y; }
//!     parameters { real mu; real<lower=0> sigma; }
//!     model { y ~ normal(mu, sigma); }";
//! let data = Data::from_json(br#"{"N": 8, "y": [1.2, 0.4, 2.1, 1.6, 0.9, 1.3, 1.8, 1.1]}"#)?;
//! let settings = Settings { seed: 1, ..Settings::default() };
//! let model = Model::from_source(program, data, settings.seed)?;
//!
//! let summary = ergode::sample(&model, &settings)?.summary();
//! println!("{summary}");
//! let mu = summary.get("mu").unwrap();
//! assert!((mu.mean - 1.3).abs() < 4.0 * mu.mcse_mean);
//! # Ok::<(), ergode::Error>(())
//! ```
//!
//! # A target of your own
//!
//! ```
//! use ergode::{Density, Settings, Target};
//!
//! struct Normal { mean: f64 }
//!
//! impl Target for Normal {
//!     fn dimension(&self) -> usize { 1 }
//!
//!     fn density(&self) -> impl Density {
//!         |x: &[f64], gradient: &mut [f64]| {
//!             gradient[0] = self.mean - x[0];
//!             -0.5 * (x[0] - self.mean).powi(2)
//!         }
//!     }
//! }
//!
//! let fit = ergode::sample(&Normal { mean: 3.0 }, &Settings::default())?;
//! assert_eq!(fit.draws.column("x[1]").unwrap()[0].len(), 1000);
//! # Ok::<(), ergode::Error>(())
//! ```
//!
//! [`Sampler`] also writes to a folder, keeps only some variables, and reports
//! progress. [`Resume`] goes on with such a folder.

#[doc(hidden)]
pub mod binding;
mod blocks;
#[cfg(feature = "command-line")]
#[doc(hidden)]
pub mod cmdstan;
#[cfg(feature = "command-line")]
#[doc(hidden)]
pub mod command_line;
mod conditionals;
mod cut_offs;
mod data;
mod defects;
mod derived;
mod error;
mod factor_table;
mod field;
mod functions;
mod goal;
mod inputs;
#[doc(hidden)]
pub mod library;
mod marginal;
mod model;
mod recorder;
mod reporter;
mod sampler;
mod shrinkage;
mod started;
mod stored_data;
mod stored_fit;
mod unsaved;
mod values;
pub mod workflow;

pub use data::{parse_data, read_data};
pub use ergode_compile::{Data, DataError, Evaluator, Returned, interruptible};
pub use ergode_draws::{
    Approximation, ChainSummary, Draws, Estimates, Folder, Format, Header, HtmlReport, Labels,
    Problem, ProblemKind, Record, Row, Seconds, Summary, Verdict,
};
pub use ergode_lang::{Formatted, Remark, Signature, Style, format_file, format_source};
pub use ergode_sample::approximate::{
    Algorithm, Approach, Family, Findings, Importance, Laplace, Optimize, Pathfinder, Search,
    Termination, Tolerances, Variational,
};
pub use ergode_sample::{
    Curvature, Density, Marginal, Method, Metric, Minibatch, NoGradient, Progress, Report,
    STACK_SIZE, Settings, Source, Target, TargetError, Tempering, Tuning, Variable,
};
pub use ergode_sample::{compose, factors, gibbs, score};
pub use error::Error;
pub use functions::Functions;
pub use model::{Model, Program, Terms};
pub use reporter::{Origin, Reporter};
pub use sampler::{
    Approximated, Coordinator, Fit, Resume, Sampler, SavedFit, approximate, generate, load, resume,
    sample, save,
};
pub use started::{EarlierFit, Started};
pub use stored_fit::StoredFit;
