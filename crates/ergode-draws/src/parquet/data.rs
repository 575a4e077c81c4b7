//! Reads a Parquet table of a model's data, whose columns may hold text.

use std::path::Path;

use bytes::Bytes;
use parquet::file::metadata::ParquetMetaDataReader;

use super::column::StoredColumn;
use super::foreign::{add_chunks, count_rows, guarded};
use crate::Error;

/// The cells of one column.
pub enum ParquetCells {
    /// A null is NaN.
    Numbers(Vec<f64>),
    /// A null is empty.
    Text(Vec<String>),
    /// It holds what this says, which is followed by what to do about that.
    Other(&'static str),
}

/// Each column with its name, from the contents of the file at `path`.
pub fn parquet_table(path: &Path, contents: &[u8]) -> Result<Vec<(String, ParquetCells)>, Error> {
    let file = Bytes::copy_from_slice(contents);
    let metadata = guarded(path, || {
        ParquetMetaDataReader::new().parse_and_finish(&file)
    })?;
    count_rows(&metadata, path)?;
    let schema = metadata.file_metadata().schema_descr();
    let mut columns: Vec<(String, ParquetCells)> = Vec::new();
    for (index, descriptor) in schema.columns().iter().enumerate() {
        let name = schema.get_column_root(index).name().into();
        let cells = match StoredColumn::of_numbers_or_text(descriptor) {
            Err(contents) => ParquetCells::Other(contents),
            Ok(mut column) => {
                add_chunks(&mut column, &metadata, index, path, contents.len() as u64)?;
                guarded(path, || match column.is_text() {
                    true => column.read_text(&file).map(ParquetCells::Text),
                    false => column.read(&file).map(ParquetCells::Numbers),
                })?
            }
        };
        columns.push((name, cells));
    }
    Ok(columns)
}
