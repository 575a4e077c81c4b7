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
//! Files of that layout are written and read here, since a column's place in
//! them follows from its number. The `parquet` crate describes each column in
//! memory, and at 200,000 columns takes 310 MB to write a file and 170 MB to
//! open one. It reads the files of other programs, in `foreign` and `column`.

mod arrow;
mod chain;
mod column;
mod data;
mod foreign;
mod metadata;
mod write;

pub(crate) use chain::ParquetChain;
pub use data::{ParquetCells, parquet_table};
pub(crate) use foreign::ForeignChain;
pub(crate) use write::{create, open_journal, reopen, seal};

/// The extension of a journal.
pub(crate) const JOURNAL: &str = "rows";
