//! Reads the chains of a Parquet file that another program wrote.

use std::fmt::Display;
use std::fs::File;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use super::column::{StoredColumn, is_supported};
use super::metadata::MOST_ROWS;
use crate::columns::Columns;
use crate::preamble::Preamble;
use crate::table::{DrawTable, Grouping};
use crate::{Error, Header, names};

/// How pandas names a column that holds an index with no name.
const PANDAS_INDEX: &str = "__index_level_";

/// One of the chains in such a file.
#[derive(Clone)]
pub(crate) struct ForeignChain {
    file: Arc<GroupedFile>,
    /// Which of the file's chains it is.
    index: usize,
    /// The first of the kept columns that is still to be read.
    column: usize,
}

struct GroupedFile {
    table: ForeignFile,
    grouping: Grouping,
    waiting: Mutex<Decoded>,
}

/// A column is decoded whole, so the first chain to ask for some columns leaves
/// the others their parts of them.
#[derive(Default)]
struct Decoded {
    columns: Range<usize>,
    parts: Vec<Option<Vec<f64>>>,
}

struct ForeignFile {
    path: PathBuf,
    rows: usize,
    columns: Vec<StoredColumn>,
}

impl ForeignChain {
    /// There is at least one chain.
    pub fn open(path: &Path) -> Result<(Header, Vec<ForeignChain>), Error> {
        let (mut header, table) = ForeignFile::open(path)?;
        // Programs that join our files keep the first one's settings, so those
        // can't show that the file is one chain.
        let grouping = Grouping::find(&table, &header.columns, false)?;
        let grouping = grouping.unwrap_or_else(|| Grouping {
            chains: vec![(0..table.rows).collect()],
            kept: (0..header.columns.len()).collect(),
        });
        header.columns = grouping.kept_names(&header.columns);
        names::check(&header.columns).map_err(|problem| Error::about(path, problem))?;
        let file = Arc::new(GroupedFile {
            table,
            grouping,
            waiting: Mutex::default(),
        });
        let chain = |index| ForeignChain {
            file: file.clone(),
            index,
            column: 0,
        };
        Ok((header, (0..file.grouping.chains.len()).map(chain).collect()))
    }
}

impl Columns for ForeignChain {
    fn draws(&self) -> usize {
        self.file.grouping.chains[self.index].len()
    }

    fn next(&mut self, count: usize) -> Result<Vec<f64>, Error> {
        let columns = self.column..self.column + count;
        self.column += count;
        let waiting = self.file.waiting.lock();
        let mut waiting = waiting.unwrap_or_else(PoisonError::into_inner);
        let has_part = matches!(waiting.parts.get(self.index), Some(Some(_)));
        if waiting.columns != columns || !has_part {
            *waiting = self.file.decode(columns)?;
        }
        Ok(waiting.parts[self.index].take().expect("it was decoded"))
    }
}

impl GroupedFile {
    fn decode(&self, columns: Range<usize>) -> Result<Decoded, Error> {
        let Grouping { chains, kept } = &self.grouping;
        let file = self.table.reopen()?;
        let room = |rows: &Vec<usize>| Vec::with_capacity(rows.len() * columns.len());
        let mut parts: Vec<Vec<f64>> = chains.iter().map(room).collect();
        for &column in &kept[columns.clone()] {
            let values = self.table.read(&file, column)?;
            for (part, rows) in parts.iter_mut().zip(chains) {
                part.extend(rows.iter().map(|&row| values[row]));
            }
        }
        let parts = parts.into_iter().map(Some).collect();
        Ok(Decoded { columns, parts })
    }
}

impl ForeignFile {
    fn open(path: &Path) -> Result<(Header, ForeignFile), Error> {
        let file = File::open(path).map_err(Error::reading(path))?;
        let length = file.metadata().map_err(Error::reading(path))?.len();
        let metadata = guarded(path, || {
            ParquetMetaDataReader::new().parse_and_finish(&file)
        })?;
        let rows = count_rows(&metadata, path)?;
        let mut names = Vec::new();
        let mut columns = Vec::new();
        let schema = metadata.file_metadata().schema_descr();
        for (index, descriptor) in schema.columns().iter().enumerate() {
            let name = schema.get_column_root(index).name();
            if name.starts_with(PANDAS_INDEX) {
                continue;
            }
            let mut column = StoredColumn::of_numbers(descriptor).map_err(|contents| {
                let name = name.escape_debug();
                Error::about(path, format_args!("the column `{name}` holds {contents}"))
            })?;
            add_chunks(&mut column, &metadata, index, path, length)?;
            names.push(names::with_sampler_case(name.into()));
            columns.push(column);
        }
        let pairs = metadata.file_metadata().key_value_metadata();
        let settings = pairs.into_iter().flatten();
        let preamble = Preamble {
            settings: settings
                .filter_map(|pair| Some((pair.key.clone(), pair.value.clone()?)))
                .collect(),
            columns: names.into(),
        };
        let table = ForeignFile {
            path: path.into(),
            rows,
            columns,
        };
        Ok((preamble.header(), table))
    }

    /// It is not held open, as a fit may have more files than a process may.
    fn reopen(&self) -> Result<File, Error> {
        File::open(&self.path).map_err(Error::reading(&self.path))
    }

    fn read(&self, file: &File, column: usize) -> Result<Vec<f64>, Error> {
        guarded(&self.path, || self.columns[column].read(file))
    }
}

impl DrawTable for ForeignFile {
    fn column(&self, index: usize) -> Result<Vec<f64>, Error> {
        self.read(&self.reopen()?, index)
    }

    fn error_at(&self, row: usize, problem: String) -> Error {
        Error::about(&self.path, format_args!("row {}: {problem}", row + 1))
    }
}

/// Tells column number `index` where its rows are, in a file of `length` bytes.
pub(super) fn add_chunks(
    column: &mut StoredColumn,
    metadata: &ParquetMetaData,
    index: usize,
    path: &Path,
    length: u64,
) -> Result<(), Error> {
    for group in metadata.row_groups() {
        let chunk = group.column(index);
        let codec = chunk.compression_codec();
        if !is_supported(codec) {
            let advice = "save it with snappy, zstd, gzip or no compression";
            let problem = format_args!("it is compressed with {codec}; {advice}");
            return Err(Error::about(path, problem));
        }
        column
            .push(chunk, group.num_rows(), length)
            .ok_or_else(|| damaged(path, "a column's place or size is wrong"))?;
    }
    Ok(())
}

/// Memory is set aside by this count, so the groups of rows must bear it out.
pub(super) fn count_rows(metadata: &ParquetMetaData, path: &Path) -> Result<usize, Error> {
    let stated = metadata.file_metadata().num_rows();
    let groups = metadata.row_groups().iter();
    let total: i128 = groups.map(|group| i128::from(group.num_rows())).sum();
    match usize::try_from(stated) {
        _ if total != stated.into() => Err(damaged(path, "its counts of rows disagree")),
        Ok(rows) if rows <= MOST_ROWS => Ok(rows),
        _ => {
            let problem = format_args!("it has {stated} rows, and the most is {MOST_ROWS}");
            Err(Error::about(path, problem))
        }
    }
}

/// Runs a part of the `parquet` crate, which makes no promise not to panic on a
/// damaged file.
pub(super) fn guarded<T>(
    path: &Path,
    read: impl FnOnce() -> Result<T, ParquetError>,
) -> Result<T, Error> {
    use ParquetError::{EOF, General, NYI};
    match catch_unwind(AssertUnwindSafe(read)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(General(why) | EOF(why) | NYI(why))) => Err(damaged(path, why)),
        Ok(Err(why)) => Err(damaged(path, why)),
        Err(_) => Err(damaged(path, "it can't be decoded")),
    }
}

fn damaged(path: &Path, why: impl Display) -> Error {
    // The reason may quote the file, and goes to a terminal.
    let why = why.to_string().replace(char::is_control, "?");
    Error::about(path, format_args!("it is damaged, or not Parquet ({why})"))
}
