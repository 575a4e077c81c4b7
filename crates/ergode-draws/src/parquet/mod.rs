//! Parquet: a column of plain doubles for each column of the fit, with its
//! settings as metadata.
//!
//! A file describes each column again for each group of rows, which at 200,000
//! columns takes 10 MB a group. So it has only one group. That can't be added
//! to, so new rows go to a journal beside it, and the two are *sealed* into a
//! new file when the chain stops. The journal has the number of rows that
//! precede it, and then its own, all as little-endian words. Readers here take
//! the two together, so a killed run loses nothing.
//!
//! So little of the format is needed that it is written here.

mod metadata;
mod read;
mod write;

pub(crate) use read::ParquetChain;
pub(crate) use write::{create, open_journal, reopen, seal};

/// The extension of a journal.
pub(crate) const JOURNAL: &str = "rows";
