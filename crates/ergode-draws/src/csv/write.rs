//! Writes one chain as Stan CSV.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::{CsvChain, RowText, Rows};
use crate::appender::{Appender, replace, truncate};
use crate::columns::Columns;
use crate::head::Head;
use crate::{Error, Header, Written};

/// Writes whole rows, with the fewest digits that read back as the same doubles.
#[derive(Debug)]
pub struct CsvWriter {
    file: Appender,
    text: RowText,
}

impl CsvWriter {
    /// Creates the file, with `settings` and the header.
    pub fn create(path: PathBuf, settings: &[(&str, String)], header: &Header) -> Result<CsvWriter, Error> {
        create(&path, &Head::new(settings, header))?;
        Ok(CsvWriter { file: Appender::new(path), text: RowText::default() })
    }

    /// Creates the file, or empties it.
    pub fn replace(path: PathBuf) -> Result<CsvWriter, Error> {
        File::create(&path).map_err(Error::writing(&path))?;
        Ok(CsvWriter { file: Appender::new(path), text: RowText::default() })
    }

    /// Adds whole lines, such as comments, which wait with the rows.
    pub fn write_text(&mut self, lines: &str) {
        self.file.batch.extend_from_slice(lines.as_bytes());
    }

    pub fn write_row(&mut self, row: &[f64]) -> Result<(), Error> {
        self.text.push(&mut self.file.batch, row);
        self.file.end_row()
    }

    /// Writes the rows that are waiting, and closes the file.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.file.finish()
    }
}

fn text_of(head: &Head) -> String {
    let comment =
        |(key, value): &(String, String)| format!("# {key} = {}\n", value.replace(['\n', '\r'], " "));
    head.settings.iter().map(comment).collect::<String>() + &head.columns.join(",") + "\n"
}

pub(crate) fn create(path: &Path, head: &Head) -> Result<(), Error> {
    replace(path, |file| file.write_all(text_of(head).as_bytes()))
}

/// Leaves the file with this head and its whole rows.
pub(crate) fn reopen(path: &Path, head: &Head) -> Result<Written, Error> {
    let (header, chain) = CsvChain::open(path, Rows::Ended)?;
    head.require_columns(&header.columns, path)?;
    let (text, bytes, draws) = (text_of(head), chain.bytes(), chain.draws() as u64);
    let last_row = chain.last_row()?;
    let (mut found, mut file) = (Vec::new(), File::open(path).map_err(Error::reading(path))?);
    (&file).take(text.len() as u64).read_to_end(&mut found).map_err(Error::reading(path))?;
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
