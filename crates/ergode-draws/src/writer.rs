//! Writes a chain of a folder, in either format.

use std::path::{Path, PathBuf};

use crate::appender::Appender;
use crate::preamble::Preamble;
use crate::{Error, Format, csv, parquet};

/// Adds rows to a chain's file.
#[derive(Debug)]
pub struct ChainWriter {
    rows: Appender,
    text: csv::RowText,
    /// The Parquet file, if `rows` is its journal.
    table: Option<PathBuf>,
    has_journal: bool,
}

/// What a chain's file had when it was opened again.
#[derive(Debug, Default)]
pub struct Written {
    pub draws: u64,
    /// Empty if there are none.
    pub last_row: Vec<f64>,
}

impl ChainWriter {
    pub(crate) fn create(path: PathBuf, preamble: &Preamble) -> Result<ChainWriter, Error> {
        let writer = ChainWriter::new(&path);
        if writer.table.is_some() {
            parquet::create(&path, preamble)?
        } else {
            csv::create(&path, preamble)?
        }
        Ok(writer)
    }

    pub(crate) fn reopen(
        path: PathBuf,
        preamble: &Preamble,
    ) -> Result<(ChainWriter, Written), Error> {
        let writer = ChainWriter::new(&path);
        let written = if writer.table.is_some() {
            parquet::reopen(&path, preamble)
        } else {
            csv::reopen(&path, preamble)
        };
        Ok((writer, written?))
    }

    fn new(path: &Path) -> ChainWriter {
        let table = (Format::of(path) == Some(Format::Parquet)).then(|| path.to_owned());
        let rows = if table.is_some() {
            path.with_extension(parquet::JOURNAL)
        } else {
            path.to_owned()
        };
        ChainWriter {
            rows: Appender::new(rows),
            text: csv::RowText::default(),
            table,
            has_journal: false,
        }
    }

    pub fn write_row(&mut self, row: &[f64]) -> Result<(), Error> {
        let Some(table) = &self.table else {
            self.text.push(&mut self.rows.batch, row);
            return self.rows.end_row();
        };
        if !self.has_journal {
            parquet::open_journal(table)?;
            self.has_journal = true;
        }
        self.rows
            .batch
            .extend(row.iter().flat_map(|value| value.to_le_bytes()));
        self.rows.end_row()
    }

    /// Writes the rows that are waiting.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.rows.flush()
    }

    /// Leaves every row in the chain's own file, and closes it. More may
    /// follow.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.rows.finish()?;
        self.text = csv::RowText::default();
        self.has_journal = false;
        self.table.as_deref().map_or(Ok(()), parquet::seal)
    }
}
