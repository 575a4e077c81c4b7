//! Writes a chain's Parquet file, and starts its journal.

use std::fs;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use super::metadata::{MAGIC, MOST_ROWS, column_bytes, footer, page_header};
use super::{JOURNAL, ParquetChain};
use crate::appender::{replace, truncate};
use crate::columns::Columns;
use crate::preamble::Preamble;
use crate::{Error, Written};

/// A chain is turned from rows to columns in tiles of this many values (4 MB),
/// in at most this many columns.
const TILE_VALUES: usize = 500_000;
const TILE_COLUMNS: usize = 500;

/// A file with no rows.
pub(crate) fn create(path: &Path, preamble: &Preamble) -> Result<(), Error> {
    write(path, preamble, 0, |_, _| Ok(Vec::new()))
}

/// Gives the file this preamble.
pub(crate) fn reopen(path: &Path, preamble: &Preamble) -> Result<Written, Error> {
    let (found, chain) = ParquetChain::open(path)?;
    preamble.require_columns(&found.columns, path)?;
    let draws = chain.draws();
    let last_row = chain
        .tile(draws.saturating_sub(1)..draws, 0..chain.width)
        .map_err(Error::reading(path))?;
    if found != *preamble {
        write(path, preamble, draws, |rows, columns| {
            chain.tile(rows, columns)
        })?;
    }
    Ok(Written {
        draws: draws as u64,
        last_row,
    })
}

/// Leaves a journal that ends where the next row goes.
pub(crate) fn open_journal(path: &Path) -> Result<(), Error> {
    let (_, chain) = ParquetChain::open(path)?;
    let journal = path.with_extension(JOURNAL);
    match chain.journalled {
        0 => replace(&journal, |file| {
            file.write_all(&(chain.sealed as u64).to_le_bytes())
        }),
        rows => truncate(&journal, 8 * (1 + rows * chain.width) as u64),
    }
}

/// Moves the rows of any journal into the file.
pub(crate) fn seal(path: &Path) -> Result<(), Error> {
    let journal = path.with_extension(JOURNAL);
    if !journal.exists() {
        return Ok(());
    }
    let (preamble, chain) = ParquetChain::open(path)?;
    write(path, &preamble, chain.draws(), |rows, columns| {
        chain.tile(rows, columns)
    })?;
    fs::remove_file(&journal).map_err(Error::writing(&journal))
}

fn write(
    path: &Path,
    preamble: &Preamble,
    draws: usize,
    tile: impl Fn(Range<usize>, Range<usize>) -> io::Result<Vec<f64>>,
) -> Result<(), Error> {
    if draws > MOST_ROWS {
        return Err(Error::about(
            path,
            format_args!("a chain in Parquet has at most {MOST_ROWS} draws"),
        ));
    }
    let width = preamble.columns.len();
    let size = column_bytes(draws);
    let page = page_header(draws);
    let height = TILE_VALUES / width.clamp(1, TILE_COLUMNS);
    replace(path, |file| {
        let mut file = BufWriter::with_capacity(1 << 18, file);
        let mut bytes = Vec::new();
        file.write_all(MAGIC)?;
        for columns in pieces(width, TILE_COLUMNS) {
            for rows in pieces(draws, height) {
                let values = tile(rows.clone(), columns.clone())?;
                for (column, values) in columns.clone().zip(values.chunks(rows.len())) {
                    let before = if rows.start == 0 { &page[..] } else { &[] };
                    if draws > height {
                        let start = MAGIC.len() + (column + 1) * size
                            - 8 * (draws - rows.start)
                            - before.len();
                        file.seek(SeekFrom::Start(start as u64))?;
                    }
                    before.clone_into(&mut bytes);
                    bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
                    file.write_all(&bytes)?;
                }
            }
        }
        let footer = footer(preamble, draws);
        [&footer, &(footer.len() as u32).to_le_bytes()[..], MAGIC]
            .iter()
            .try_for_each(|part| file.write_all(part))?;
        file.flush()
    })
}

fn pieces(length: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    (0..length)
        .step_by(most)
        .map(move |start| start..length.min(start + most))
}
