//! Finds and opens the chains of a fit on disk.

use std::fs;
use std::path::{Path, PathBuf};

use crate::columns::Columns;
use crate::csv::{CsvChain, WantedRows};
use crate::parquet::ParquetChain;
use crate::record::RECORD;
use crate::threads::Threads;
use crate::{Error, Findings, Format, Header, Problem, Record, Summary};

/// What follows `chain_N` in the name of the file that cmdstanpy reads a
/// chain's settings from.
pub(crate) const CONFIG: &str = "_config.json";

const LOST: &str = "This fit was finished, but draws are missing from its files, as after a power cut or a partial copy.";

impl Summary {
    /// Summarises chains' files and fits' folders as the chains of one fit, in
    /// bounded memory.
    pub fn from_files(
        paths: &[impl AsRef<Path>],
        threads: Option<usize>,
    ) -> Result<Summary, Error> {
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
        let mut files = Vec::new();
        let mut notes = Vec::new();
        let mut unfinished = false;
        let mut has_lost = false;
        let mut problems = Vec::new();
        let mut unsaved = None;
        for path in paths.iter().map(AsRef::as_ref) {
            let (found, rows) = if !path.is_dir() {
                if let Some(record) = record_beside(path) {
                    add_recorded(&record, &mut notes, &mut problems, &mut unsaved);
                }
                (vec![path.to_owned()], WantedRows::Draws)
            } else if path.join(RECORD).exists() {
                let record = Record::read(path)?;
                let mut chains = of_one_format(chain_files(path)?, record.format);
                chains.retain(|file| has_contents(file));
                unfinished |= !record.complete;
                has_lost |= record.complete && chains.len() < record.chains.len();
                add_recorded(&record, &mut notes, &mut problems, &mut unsaved);
                let made = record.resumption.map_or(WantedRows::Draws, |resumption| {
                    WantedRows::Made(resumption.draws)
                });
                (
                    chains,
                    if record.complete {
                        made
                    } else {
                        WantedRows::Ended
                    },
                )
            } else {
                (
                    of_one_format(listing(path)?, Format::Csv),
                    WantedRows::Draws,
                )
            };
            files.extend(found.into_iter().map(|file| (file, rows)));
        }
        let open = |(file, rows): &(PathBuf, WantedRows)| ChainFile::open(file, *rows);
        let opened = Threads::new(threads, files.len()).map(&files, open);
        let (headers, chains): (Vec<_>, Vec<_>) = opened.into_iter().collect::<Result<_, _>>()?;
        has_lost |= (files.iter().zip(&chains)).any(
            |((_, rows), chains)| matches!(*rows, WantedRows::Made(draws) if draws > chains[0].draws() as u64),
        );
        notes.extend(has_lost.then(|| LOST.into()));
        for header in &headers {
            add_new(&mut notes, header.notes.iter().cloned());
            add_new(&mut problems, header.problems.iter().cloned());
        }
        let mut headers = headers.into_iter().zip(files.iter().map(|(file, _)| file));
        let Some((mut header, first)) = headers.next() else {
            let folder = paths.first().map_or(Path::new(""), AsRef::as_ref);
            return Err(Error::about(folder, "there are no Stan CSV files here"));
        };
        for (other, file) in headers {
            let first = first.display();
            if other.columns != header.columns {
                return Err(Error::about(
                    file,
                    format_args!("its columns differ from those of {first}"),
                ));
            }
            if other.approximation != header.approximation {
                return Err(Error::about(
                    file,
                    format_args!("it and {first} are not of one approximation"),
                ));
            }
            header.draws = header.draws.min(other.draws);
            header.bias = header.bias.or(other.bias);
        }
        let chains = chains.into_iter().flatten().collect();
        let unfinished = unfinished || has_lost;
        Ok(Files {
            header: Header {
                notes,
                problems,
                unsaved,
                unfinished,
                ..header
            },
            chains,
        })
    }
}

impl ChainFile {
    pub fn open(path: &Path, rows: WantedRows) -> Result<(Header, Vec<ChainFile>), Error> {
        if Format::of(path) == Some(Format::Parquet) {
            let (preamble, chain) = ParquetChain::open(path)?;
            return Ok((preamble.header(), vec![ChainFile::Parquet(chain)]));
        }
        let (header, chains) = CsvChain::open(path, rows)?;
        Ok((header, chains.into_iter().map(ChainFile::Csv).collect()))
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

/// That of the fit which a Parquet file is a chain of. Unlike a CSV file, it
/// doesn't repeat what the sampler said.
fn record_beside(file: &Path) -> Option<Record> {
    let is_chain = Format::of(file) == Some(Format::Parquet) && chain_number(file).is_some();
    Record::read(file.parent().filter(|_| is_chain)?).ok()
}

fn add_recorded(
    record: &Record,
    notes: &mut Vec<String>,
    problems: &mut Vec<Problem>,
    unsaved: &mut Option<Findings>,
) {
    for findings in record.unsaved.iter() {
        unsaved.get_or_insert_default().merge(findings);
    }
    add_new(
        notes,
        record
            .notes
            .iter()
            .map(|note| note.replace(char::is_control, "?")),
    );
    add_new(problems, record.problems.iter().map(Problem::printable));
}

fn add_new<T: PartialEq>(known: &mut Vec<T>, found: impl Iterator<Item = T>) {
    for item in found {
        if !known.contains(&item) {
            known.push(item);
        }
    }
}

/// A power cut can leave a new file empty.
pub(crate) fn has_contents(file: &Path) -> bool {
    file.metadata().is_ok_and(|file| file.len() > 0)
}

/// Those of the `preferred` format, or if there are none, those of another. The
/// rest may be copies.
fn of_one_format(mut files: Vec<PathBuf>, preferred: Format) -> Vec<PathBuf> {
    let has_preferred = files.iter().any(|file| Format::of(file) == Some(preferred));
    files.retain(|file| {
        Format::of(file).is_some_and(|format| format == preferred || !has_preferred)
    });
    files
}

/// A folder's files, with `chain_2` before `chain_10`.
fn listing(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries =
        fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(Error::reading(folder))?;
    files.sort_by_cached_key(|file| (file.as_os_str().len(), file.clone()));
    Ok(files)
}

/// The files named `chain_N` with any extension, and their [`CONFIG`]s.
pub(crate) fn chain_files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    Ok(listing(folder)?
        .into_iter()
        .filter(|file| chain_number(file).is_some())
        .collect())
}

fn chain_number(file: &Path) -> Option<usize> {
    let name = file.file_name()?.to_str()?.strip_prefix("chain_")?;
    name.strip_suffix(CONFIG)
        .or(Some(name.rsplit_once('.')?.0))?
        .parse()
        .ok()
}
