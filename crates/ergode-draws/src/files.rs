//! Finds and opens the chains of a fit on disk.

use std::fs;
use std::path::{Path, PathBuf};

use crate::columns::Columns;
use crate::csv::{CsvChain, Rows};
use crate::parquet::ParquetChain;
use crate::record::RECORD;
use crate::{Error, Format, Header, Problem, Record, Summary, parallel};

const LOST: &str =
    "This fit was finished, but draws are missing from its files, as after a power cut or a partial copy.";

impl Summary {
    /// Summarises chains' files and fits' folders as the chains of one fit, in bounded memory.
    pub fn from_files(paths: &[impl AsRef<Path>], threads: Option<usize>) -> Result<Summary, Error> {
        let Files { header, chains } = Files::open(paths, threads)?;
        Summary::new(&header, &chains, threads)
    }
}

/// The chains of a fit on disk, ready to be read.
pub(crate) struct Files {
    pub header: Header,
    pub chains: Vec<ChainFile>,
}

#[derive(Clone)]
pub(crate) enum ChainFile {
    Csv(CsvChain),
    Parquet(ParquetChain),
}

impl Files {
    pub fn open(paths: &[impl AsRef<Path>], threads: Option<usize>) -> Result<Files, Error> {
        let (mut files, mut notes, mut unfinished, mut has_lost) = (Vec::new(), Vec::new(), false, false);
        let mut problems = Vec::new();
        for path in paths.iter().map(AsRef::as_ref) {
            let (found, rows) = if !path.is_dir() {
                (vec![path.to_owned()], Rows::Draws)
            } else if path.join(RECORD).exists() {
                let record = Record::read(path)?;
                let mut chains = of_one_format(chain_files(path)?, record.format);
                chains.retain(|file| has_contents(file));
                unfinished |= !record.complete;
                has_lost |= record.complete && chains.len() < record.chains.len();
                notes.extend(record.notes.iter().map(|note| note.replace(char::is_control, "?")));
                problems.extend(record.problems.iter().map(Problem::printable));
                let made = record.course.map_or(Rows::Draws, |course| Rows::Made(course.draws));
                (chains, if record.complete { made } else { Rows::Ended })
            } else {
                (of_one_format(listing(path)?, Format::Csv), Rows::Draws)
            };
            files.extend(found.into_iter().map(|file| (file, rows)));
        }
        let open = |(file, rows): &(PathBuf, Rows)| ChainFile::open(file, *rows);
        let opened = parallel::map(parallel::threads(threads), files.iter(), || open);
        let (headers, chains): (Vec<_>, Vec<_>) = opened.into_iter().collect::<Result<_, _>>()?;
        has_lost |= (files.iter().zip(&chains))
            .any(|((_, rows), chain)| matches!(*rows, Rows::Made(draws) if draws > chain.draws() as u64));
        notes.extend(has_lost.then(|| LOST.into()));
        let mut headers = headers.into_iter().zip(files.iter().map(|(file, _)| file));
        let Some((mut header, first)) = headers.next() else {
            let folder = paths.first().map_or(Path::new(""), AsRef::as_ref);
            return Err(Error::about(folder, "there are no Stan CSV files here"));
        };
        for (other, file) in headers {
            let first = first.display();
            if other.columns != header.columns {
                return Err(Error::about(file, format_args!("its columns differ from those of {first}")));
            }
            if other.approximation != header.approximation {
                return Err(Error::about(file, format_args!("it and {first} are not of one approximation")));
            }
            header.draws = header.draws.min(other.draws);
            header.bias = header.bias.or(other.bias);
        }
        Ok(Files { header: Header { notes, problems, unfinished: unfinished || has_lost, ..header }, chains })
    }
}

impl ChainFile {
    pub fn open(path: &Path, rows: Rows) -> Result<(Header, ChainFile), Error> {
        if Format::of(path) == Some(Format::Parquet) {
            let (head, chain) = ParquetChain::open(path)?;
            return Ok((head.header(), ChainFile::Parquet(chain)));
        }
        CsvChain::open(path, rows).map(|(header, chain)| (header, ChainFile::Csv(chain)))
    }
}

impl Columns for ChainFile {
    fn draws(&self) -> usize {
        match self {
            ChainFile::Csv(chain) => chain.draws(),
            ChainFile::Parquet(chain) => chain.draws(),
        }
    }

    fn is_by_rows(&self) -> bool {
        match self {
            ChainFile::Csv(chain) => chain.is_by_rows(),
            ChainFile::Parquet(chain) => chain.is_by_rows(),
        }
    }

    fn next(&mut self, count: usize) -> Result<Vec<f64>, Error> {
        match self {
            ChainFile::Csv(chain) => chain.next(count),
            ChainFile::Parquet(chain) => chain.next(count),
        }
    }
}

/// A power cut can leave a new file empty.
pub(crate) fn has_contents(file: &Path) -> bool {
    file.metadata().is_ok_and(|file| file.len() > 0)
}

/// Those of the `preferred` format, or if there are none, those of another. The rest may be copies.
fn of_one_format(mut files: Vec<PathBuf>, preferred: Format) -> Vec<PathBuf> {
    let has_preferred = files.iter().any(|file| Format::of(file) == Some(preferred));
    files.retain(|file| Format::of(file).is_some_and(|format| format == preferred || !has_preferred));
    files
}

/// A folder's files, with `chain_2` before `chain_10`.
fn listing(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(Error::reading(folder))?;
    files.sort_by_cached_key(|file| (file.as_os_str().len(), file.clone()));
    Ok(files)
}

/// The files named `chain_N`, with any extension.
pub(crate) fn chain_files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let number = |file: &Path| file.file_stem()?.to_str()?.strip_prefix("chain_")?.parse::<usize>().ok();
    Ok(listing(folder)?.into_iter().filter(|file| number(file).is_some()).collect())
}
