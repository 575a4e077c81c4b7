//! Writes one chain as Stan CSV.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::{CsvChain, RowText, WantedRows, names};
use crate::appender::{Appender, WORTH_SYNCING, replace, sync, truncate};
use crate::columns::Columns;
use crate::preamble::Preamble;
use crate::{Error, Header, Written, stan_tools};

/// Writes whole rows, with the fewest digits that read back as the same
/// doubles.
#[derive(Debug)]
pub struct CsvWriter {
    file: Appender,
    text: RowText,
    path: PathBuf,
    created: Instant,
}

impl CsvWriter {
    /// Creates the file, with `settings` and the header.
    pub fn create(
        path: PathBuf,
        settings: &[(&str, String)],
        header: &Header,
    ) -> Result<CsvWriter, Error> {
        create(&path, &Preamble::new(settings, header))?;
        Ok(CsvWriter::new(path))
    }

    /// Creates the file, or empties it.
    pub fn replace(path: PathBuf) -> Result<CsvWriter, Error> {
        File::create(&path).map_err(Error::writing(&path))?;
        Ok(CsvWriter::new(path))
    }

    fn new(path: PathBuf) -> CsvWriter {
        CsvWriter {
            file: Appender::new(path.clone()),
            text: RowText::default(),
            path,
            created: Instant::now(),
        }
    }

    /// Adds whole lines, such as comments, which wait with the rows.
    pub fn write_text(&mut self, lines: &str) {
        self.file.batch.extend_from_slice(lines.as_bytes());
    }

    pub fn write_row(&mut self, row: &[f64]) -> Result<(), Error> {
        self.text.push(&mut self.file.batch, row);
        self.file.end_row()
    }

    /// Writes the rows that are waiting, and closes the file, which is on the
    /// disk if it took over a second to make. More may follow.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.file.finish()?;
        if self.created.elapsed() > WORTH_SYNCING && self.path.is_file() {
            sync(&self.path)
        } else {
            Ok(())
        }
    }
}

fn text_of(preamble: &Preamble) -> String {
    let comment = |(key, value): &(String, String)| {
        format!("# {key} = {}\n", value.replace(['\n', '\r'], " "))
    };
    let settings: String = preamble.settings.iter().map(comment).collect();
    settings + &names::line(&preamble.columns) + stan_tools::opening(&preamble.columns)
}

pub(crate) fn create(path: &Path, preamble: &Preamble) -> Result<(), Error> {
    replace(path, |file| file.write_all(text_of(preamble).as_bytes()))
}

/// Leaves the file with this preamble and its whole rows.
pub(crate) fn reopen(path: &Path, preamble: &Preamble) -> Result<Written, Error> {
    let (header, mut chains) = CsvChain::open(path, WantedRows::Ended)?;
    let chain = chains.remove(0);
    preamble.require_columns(&header.columns, path)?;
    let text = text_of(preamble);
    let bytes = chain.bytes();
    let draws = chain.draws() as u64;
    let last_row = chain.last_row()?;
    let mut found = Vec::new();
    let mut file = File::open(path).map_err(Error::reading(path))?;
    (&file)
        .take(text.len() as u64)
        .read_to_end(&mut found)
        .map_err(Error::reading(path))?;
    if found == text.as_bytes() {
        truncate(path, bytes.end.max(text.len() as u64))?;
    } else {
        replace(path, move |draft| {
            draft.write_all(text.as_bytes())?;
            file.seek(SeekFrom::Start(bytes.start))?;
            io::copy(&mut file.take(bytes.end - bytes.start), draft).map(drop)
        })?;
    }
    Ok(Written { draws, last_row })
}
