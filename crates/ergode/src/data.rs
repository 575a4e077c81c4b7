//! Reads data in any of its formats. Only this crate sees the reader of Parquet.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ergode_draws::{ParquetCells, parquet_table};

use crate::{Data, Error};

/// Reads a Parquet table, or any file that [`Data::from_file`] does.
pub fn read_data(path: impl AsRef<Path>) -> Result<Data, Error> {
    let path = path.as_ref();
    if path.is_dir() {
        let advice = "If it holds the parts of a table, save that as one file";
        let problem = format!("{} is a folder. {advice}.", path.display());
        return Err(Error::Data(problem.into()));
    }
    let unreadable = |why| Error::Data(format!("can't read {}: {why}", path.display()).into());
    parse_data(path, &std::fs::read(path).map_err(unreadable)?)
}

/// The same, given the contents of the file.
pub fn parse_data(path: &Path, contents: &[u8]) -> Result<Data, Error> {
    let extension = path.extension().unwrap_or_default();
    // The fifth byte starts a Thrift record, and no name of a column.
    if !contents.starts_with(b"PAR1\x15") && !extension.eq_ignore_ascii_case("parquet") {
        return Ok(Data::from_bytes(path, contents)?);
    }
    let columns = parquet_table(path, contents).map_err(|why| Error::Data(why.into()))?;
    let file = path.display();
    let mut data = Data::default();
    let mut names = HashSet::new();
    for (name, cells) in columns {
        match cells {
            _ if !names.insert(name.clone()) => data.insert_flaw(
                name,
                format!("names several columns of {file}; keep only one"),
            ),
            ParquetCells::Categories(codes, labels) => match codes.iter().position(|&it| it == 0) {
                None => data.insert_labelled(name, &codes, labels),
                Some(row) => data.insert_missing(name, row, &file.to_string()),
            },
            ParquetCells::Other(contents) => {
                data.insert_flaw(name, format!("in {file} holds {contents}"))
            }
            ParquetCells::Text(cells) => data.insert_text(name, &cells, &file.to_string()),
            ParquetCells::Numbers(numbers) => match numbers.iter().position(|it| it.is_nan()) {
                None => data.insert(name, &[numbers.len()], numbers),
                Some(row) => data.insert_missing(name, row, &file.to_string()),
            },
        }
    }
    Ok(data)
}

/// Reads files and `NAME=VALUE`s, of which later ones win.
pub(crate) fn read_sources(sources: &[PathBuf]) -> Result<Data, Error> {
    let mut data = Data::default();
    for source in sources {
        data.merge(match assignment(source) {
            Some((name, value)) => Data::from_assignment(name, value)?,
            None => read_data(source)?,
        });
    }
    Ok(data)
}

/// The name and the value of `NAME=VALUE`, unless a file is called that.
pub(crate) fn assignment(source: &Path) -> Option<(&str, &str)> {
    let (name, value) = source.to_str()?.split_once('=')?;
    let name = name.trim();
    let is_name = name.starts_with(|it: char| it.is_ascii_alphabetic())
        && name
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '_');
    (is_name && !source.exists()).then_some((name, value))
}
