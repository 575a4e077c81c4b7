//! Formats and diagnostics for draws, however they were made.
//!
//! Draws are held in memory as [`Draws`], or on disk as Stan CSV files in a [`Folder`]. Either gives a
//! [`Summary`], which displays as a table and a verdict, and serialises as JSON, and an [`HtmlReport`].

mod approximation;
mod columns;
mod csv;
mod diagnostics;
mod draws;
mod error;
mod folder;
mod parallel;
mod report;
mod summary;

pub use approximation::Approximation;
pub use columns::{Header, bracketed, element_names};
pub use csv::CsvWriter;
pub use diagnostics::Estimates;
pub use draws::Draws;
pub use error::Error;
pub use folder::{FORMAT_VERSION, Folder, Record, Seconds};
pub use report::HtmlReport;
pub use summary::{ChainSummary, Problem, ProblemKind, Row, Summary, Verdict};
