//! Reads a Parquet table of a model's data, whose columns may hold text.

use std::collections::HashMap;
use std::path::Path;

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaDataReader;

use super::arrow::{Meaning, meanings};
use super::column::{StoredColumn, TIMES};
use super::foreign::{add_chunks, count_rows, guarded};
use crate::Error;

/// The cells of one column.
pub enum ParquetCells {
    /// A null is NaN.
    Numbers(Vec<f64>),
    /// A null is empty.
    Text(Vec<String>),
    /// Ordered categories: codes from 1, or 0 for a null, and their labels.
    Categories(Vec<usize>, Vec<String>),
    /// It holds what this says, which is followed by what to do about that.
    Other(&'static str),
}

const UNKNOWN_ORDER: &str = "ordered categories whose order can't be read; give them as numbers";

/// Each column with its name, from the contents of the file at `path`.
pub fn parquet_table(path: &Path, contents: &[u8]) -> Result<Vec<(String, ParquetCells)>, Error> {
    let file = Bytes::copy_from_slice(contents);
    let metadata = guarded(path, || {
        ParquetMetaDataReader::new().parse_and_finish(&file)
    })?;
    if count_rows(&metadata, path)? == 0 {
        return Err(Error::about(path, "the table has no rows"));
    }
    let schema = metadata.file_metadata().schema_descr();
    let meanings = guarded(path, || Ok(meanings(metadata.file_metadata())))?.unwrap_or_default();
    let mut columns = Vec::new();
    for (index, descriptor) in schema.columns().iter().enumerate() {
        // A record has several columns, of which the first says what is wrong.
        let field = schema.get_column_root_idx(index);
        if index > 0 && field == schema.get_column_root_idx(index - 1) {
            continue;
        }
        let meaning = meanings.get(field).cloned().unwrap_or_default();
        let cells = match StoredColumn::of_numbers_or_text(descriptor) {
            Err(contents) => ParquetCells::Other(contents),
            Ok(mut column) => {
                add_chunks(&mut column, &metadata, index, path, contents.len() as u64)?;
                guarded(path, || cells(&column, meaning, &file))?
            }
        };
        columns.push((schema.get_column_root(index).name().trim().into(), cells));
    }
    Ok(columns)
}

fn cells(
    column: &StoredColumn,
    meaning: Meaning,
    file: &Bytes,
) -> Result<ParquetCells, ParquetError> {
    Ok(match meaning {
        Meaning::Time => ParquetCells::Other(TIMES),
        _ if !column.is_text() => ParquetCells::Numbers(column.read(file)?),
        Meaning::Themselves => ParquetCells::Text(column.read_text(file)?),
        Meaning::OrderedByDictionary => coded(&column.read_text(file)?, column.dictionary(file)?),
        Meaning::Ordered(labels) => coded(&column.read_text(file)?, labels),
        Meaning::OrderedSomehow => ParquetCells::Other(UNKNOWN_ORDER),
    })
}

fn coded(cells: &[String], labels: Vec<String>) -> ParquetCells {
    let known = HashMap::<_, _>::from_iter(labels.iter().zip(1..));
    let code = |cell: &String| known.get(cell).copied().or(cell.is_empty().then_some(0));
    match cells.iter().map(code).collect() {
        Some(codes) => ParquetCells::Categories(codes, labels),
        None => ParquetCells::Other(UNKNOWN_ORDER),
    }
}
