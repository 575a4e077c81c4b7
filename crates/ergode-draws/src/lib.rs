//! Formats and diagnostics for draws, however they were made.
//!
//! Draws are held in memory as [`Draws`], or on disk as Stan CSV or Parquet
//! files in a [`Folder`]. Either gives a [`Summary`], which displays as a table
//! and a verdict, and serialises as JSON, and an [`HtmlReport`].

mod appender;
mod approximation;
mod background;
mod columns;
mod csv;
mod diagnostics;
mod draws;
mod duplicates;
mod error;
mod files;
mod fingerprint;
mod folder;
mod header;
mod labels;
mod names;
mod parquet;
mod preamble;
mod record;
mod report;
mod stan_tools;
mod summary;
mod table;
mod threads;
mod writer;

pub use appender::write_whole;
pub use approximation::Approximation;
pub use background::BackgroundWriter;
pub use csv::{CsvWriter, sampler_comments};
pub use diagnostics::{Estimates, quantiles};
pub use draws::Draws;
pub use error::Error;
pub use fingerprint::{fingerprint, fingerprint_bytes};
pub use folder::Folder;
pub use header::Header;
pub use labels::Labels;
pub use names::{bracketed, element_names};
pub use parquet::{ParquetCells, parquet_table};
pub use record::{
    DATA_FILE, FORMAT_VERSION, Format, INIT_FILE, PROGRAM_FILE, Record, Resumption, Seconds,
};
pub use report::{
    Accuracy, Check, Checks, HtmlReport, Leanings, QUOTED_REASON, Replication, ReportContext,
    ShownLeaning, ShownMode, ShownStatistic,
};
pub use stan_tools::{STAN_VERSION, chain_settings};
pub use summary::{ChainSummary, Findings, Problem, ProblemKind, Row, Summary, Verdict, first_few};
pub use writer::{ChainWriter, Written};
