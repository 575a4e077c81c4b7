//! Writes one chain as Stan CSV.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::{CsvChain, Rows};
use crate::appender::{Appender, replace, truncate};
use crate::columns::Columns;
use crate::head::Head;
use crate::{Error, Header, Written};

/// Writes whole rows, with the fewest digits that read back as the same doubles.
#[derive(Debug)]
pub struct CsvWriter(Appender);

impl CsvWriter {
    /// Creates the file, with `settings` and the header.
    pub fn create(path: PathBuf, settings: &[(&str, String)], header: &Header) -> Result<CsvWriter, Error> {
        create(&path, &Head::new(settings, header))?;
        Ok(CsvWriter(Appender::new(path)))
    }

    /// Creates the file, or empties it.
    pub fn replace(path: PathBuf) -> Result<CsvWriter, Error> {
        File::create(&path).map_err(Error::writing(&path))?;
        Ok(CsvWriter(Appender::new(path)))
    }

    /// Adds whole lines, such as comments, which wait with the rows.
    pub fn write_text(&mut self, lines: &str) {
        self.0.batch.extend_from_slice(lines.as_bytes());
    }

    pub fn write_row(&mut self, row: &[f64]) -> Result<(), Error> {
        push_row(&mut self.0.batch, row);
        self.0.end_row()
    }

    /// Writes the rows that are waiting, and closes the file.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.0.finish()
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

pub(crate) fn push_row(text: &mut Vec<u8>, row: &[f64]) {
    for &value in row {
        let whole = value as i32;
        if f64::from(whole).to_bits() != value.to_bits() {
            let mut digits = zmij::Buffer::new();
            text.extend_from_slice(if value.is_nan() { b"nan" } else { digits.format(value).as_bytes() });
        } else if let 0..10 = whole {
            text.push(b'0' + whole as u8);
        } else {
            text.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
        }
        text.push(b',');
    }
    if let Some(last) = text.last_mut() {
        *last = b'\n';
    }
}
