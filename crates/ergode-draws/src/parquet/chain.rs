//! Reads a chain from a Parquet file of ergode's, and from its journal.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::JOURNAL;
use super::metadata::{self, MAGIC, column_bytes};
use crate::Error;
use crate::columns::{Columns, transposed};
use crate::preamble::Preamble;

#[derive(Clone, Debug)]
pub(crate) struct ParquetChain {
    path: PathBuf,
    /// Of the file, in bytes. If it changes, a run has sealed the chain.
    length: u64,
    pub width: usize,
    /// The rows in the file, and the whole ones in the journal.
    pub sealed: usize,
    pub journalled: usize,
    /// The first column still to be read.
    column: usize,
}

impl ParquetChain {
    /// For a run that is to add to the chain.
    pub fn open(path: &Path) -> Result<(Preamble<'static>, ParquetChain), Error> {
        let problem = "not Parquet as ergode writes it, so a run can't add to it: \
            the file is damaged, or another program saved it";
        ParquetChain::recognise(path)?.ok_or_else(|| Error::about(path, problem))
    }

    /// `None` unless the file is exactly as ergode writes it.
    pub fn recognise(path: &Path) -> Result<Option<(Preamble<'static>, ParquetChain)>, Error> {
        let mut file = PartReader::open(path).map_err(Error::reading(path))?;
        let Some((preamble, sealed)) = file.footer().map_err(Error::reading(path))? else {
            return Ok(None);
        };
        let journal = path.with_extension(JOURNAL);
        let width = preamble.columns.len();
        let bytes = journal_bytes(&journal, sealed).map_err(Error::reading(&journal))?;
        let journalled = (bytes / 8) as usize / width;
        let chain = ParquetChain {
            path: path.into(),
            length: file.length,
            width,
            sealed,
            journalled,
            column: 0,
        };
        Ok(Some((preamble, chain)))
    }

    /// Those rows of each of those columns, one column after another.
    pub fn tile(&self, rows: Range<usize>, columns: Range<usize>) -> io::Result<Vec<f64>> {
        let split = self.sealed.clamp(rows.start, rows.end);
        let mut later = Vec::with_capacity((rows.end - split) * columns.len());
        if split < rows.end {
            let mut journal = PartReader::open(&self.path.with_extension(JOURNAL))?;
            for row in split - self.sealed..rows.end - self.sealed {
                journal.doubles(
                    8 * (1 + row * self.width + columns.start),
                    columns.len(),
                    &mut later,
                )?;
            }
        }
        let later = transposed(&later, columns.len(), 0..columns.len());
        let mut file = PartReader::open(&self.path)?;
        if file.length != self.length {
            return Err(io::Error::other("a run has just rewritten it; try again"));
        } else if split == rows.start {
            return Ok(later);
        }
        let mut values = Vec::with_capacity(rows.len() * columns.len());
        let size = column_bytes(self.sealed);
        for (index, column) in columns.enumerate() {
            let start = MAGIC.len() + (column + 1) * size - 8 * (self.sealed - rows.start);
            file.doubles(start, split - rows.start, &mut values)?;
            values.extend_from_slice(&later[index * (rows.end - split)..][..rows.end - split]);
        }
        Ok(values)
    }
}

impl Columns for ParquetChain {
    fn draws(&self) -> usize {
        self.sealed + self.journalled
    }

    fn is_by_rows(&self) -> bool {
        self.journalled > 0
    }

    fn next(&mut self, count: usize) -> Result<Vec<f64>, Error> {
        self.column += count;
        self.tile(0..self.draws(), self.column - count..self.column)
            .map_err(Error::reading(&self.path))
    }
}

/// The bytes of a journal's rows. One that follows another number of rows has
/// been sealed already, and has none.
fn journal_bytes(path: &Path, sealed: usize) -> io::Result<u64> {
    match PartReader::open(path) {
        Ok(mut journal) => {
            let follows =
                journal.length >= 8 && journal.bytes(0, 8)? == (sealed as u64).to_le_bytes();
            Ok(if follows { journal.length - 8 } else { 0 })
        }
        Err(why) if why.kind() == ErrorKind::NotFound => Ok(0),
        Err(why) => Err(why),
    }
}

/// Reads parts of a file. Small ones that lie close together share a system
/// call.
struct PartReader {
    file: BufReader<File>,
    length: u64,
    position: u64,
    bytes: Vec<u8>,
}

impl PartReader {
    fn open(path: &Path) -> io::Result<PartReader> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        Ok(PartReader {
            file: BufReader::with_capacity(4096, file),
            length,
            position: 0,
            bytes: Vec::new(),
        })
    }

    fn bytes(&mut self, start: u64, count: usize) -> io::Result<&[u8]> {
        self.file
            .seek_relative(start as i64 - self.position as i64)?;
        self.bytes.resize(count, 0);
        self.file.read_exact(&mut self.bytes)?;
        self.position = start + count as u64;
        Ok(&self.bytes)
    }

    fn doubles(&mut self, start: usize, count: usize, values: &mut Vec<f64>) -> io::Result<()> {
        let (words, _) = self.bytes(start as u64, 8 * count)?.as_chunks();
        values.extend(words.iter().map(|&word| f64::from_le_bytes(word)));
        Ok(())
    }

    /// The preamble and the number of rows, if they account for the whole file.
    fn footer(&mut self) -> io::Result<Option<(Preamble<'static>, usize)>> {
        let Some(end) = self.length.checked_sub(8) else {
            return Ok(None);
        };
        let Some((&size, MAGIC)) = self.bytes(end, 8)?.split_first_chunk() else {
            return Ok(None);
        };
        let size = u32::from_le_bytes(size);
        let Some(start) = end.checked_sub(size.into()) else {
            return Ok(None);
        };
        let fits = |(preamble, rows): &(Preamble, usize)| {
            start == (MAGIC.len() + preamble.columns.len() * column_bytes(*rows)) as u64
        };
        Ok(metadata::parse(self.bytes(start, size as usize)?).filter(fits))
    }
}
