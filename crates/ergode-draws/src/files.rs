//! Finds and opens the chains of a fit on disk.

use std::fs;
use std::path::{Path, PathBuf};

use crate::columns::Columns;
use crate::csv::{CsvChain, WantedRows};
use crate::parquet::{ForeignChain, ParquetChain};
use crate::record::RECORD;
use crate::threads::Threads;
use crate::{Error, Findings, Format, Header, Labels, Problem, Record, Summary};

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
    Foreign(ForeignChain),
}

impl Files {
    pub fn open(paths: &[impl AsRef<Path>], threads: Option<usize>) -> Result<Files, Error> {
        let mut found = Found::default();
        for path in paths {
            found.add(path.as_ref())?;
        }
        let open = |(file, rows): &(PathBuf, WantedRows)| ChainFile::open(file, *rows);
        let opened = Threads::new(threads, found.files.len()).map(&found.files, open);
        let opened: Vec<_> = opened.into_iter().collect::<Result<_, _>>()?;
        let mut headers = Vec::new();
        let mut chains = Vec::new();
        for ((file, rows), (header, in_file)) in found.files.iter().zip(opened) {
            if let WantedRows::Made(draws) = *rows {
                found.has_lost |= draws > in_file[0].draws() as u64;
            }
            headers.push((file.as_path(), header));
            chains.extend(in_file);
        }
        if found.has_lost {
            found.notes.push(LOST.into());
        }
        for (_, header) in &headers {
            add_new(&mut found.notes, header.notes.iter().cloned());
            add_new(&mut found.problems, header.problems.iter().cloned());
        }
        let Some(common) = common_header(headers)? else {
            let folder = paths.first().map_or(Path::new(""), AsRef::as_ref);
            return Err(Error::about(folder, "there are no Stan CSV files here"));
        };
        let header = Header {
            notes: found.notes,
            problems: found.problems,
            unsaved: found.unsaved,
            labels: found.labels.unwrap_or_default(),
            unfinished: found.unfinished || found.has_lost,
            ..common
        };
        Ok(Files { header, chains })
    }
}

/// The chains' files at some paths, and what the records of their runs say.
#[derive(Default)]
struct Found {
    files: Vec<(PathBuf, WantedRows)>,
    notes: Vec<String>,
    problems: Vec<Problem>,
    unsaved: Option<Findings>,
    /// Empty if the fits disagree about them.
    labels: Option<Labels>,
    unfinished: bool,
    /// Whether a run finished, but some of its draws are missing.
    has_lost: bool,
}

impl Found {
    /// Adds a file, a fit's folder, or a folder of files.
    fn add(&mut self, path: &Path) -> Result<(), Error> {
        if !path.is_dir() {
            if let Some(record) = record_beside(path) {
                self.add_findings(&record);
            }
            self.files.push((path.into(), WantedRows::Draws));
        } else if path.join(RECORD).exists() {
            self.add_fit(path)?;
        } else {
            for file in of_one_format(listing(path)?, Format::Csv) {
                self.files.push((file, WantedRows::Draws));
            }
        }
        Ok(())
    }

    fn add_fit(&mut self, folder: &Path) -> Result<(), Error> {
        let record = Record::read(folder)?;
        let mut files = of_one_format(chain_files(folder)?, record.format);
        files.retain(|file| has_contents(file));
        self.unfinished |= !record.complete;
        self.has_lost |= record.complete && files.len() < record.chains.len();
        self.add_findings(&record);
        let rows = match record.resumption {
            _ if !record.complete => WantedRows::Ended,
            Some(resumption) => WantedRows::Made(resumption.draws),
            None => WantedRows::Draws,
        };
        for file in files {
            self.files.push((file, rows));
        }
        Ok(())
    }

    fn add_findings(&mut self, record: &Record) {
        if *self.labels.get_or_insert_with(|| record.labels.clone()) != record.labels {
            self.labels = Some(Labels::default());
        }
        if let Some(findings) = &record.unsaved {
            self.unsaved.get_or_insert_default().merge(findings);
        }
        let printable = |note: &String| note.replace(char::is_control, "?");
        add_new(&mut self.notes, record.notes.iter().map(printable));
        let problems = record.problems.iter().map(Problem::printable);
        add_new(&mut self.problems, problems);
    }
}

/// What the files share, if there are any. It is an error if they are not of
/// one fit.
fn common_header(headers: Vec<(&Path, Header)>) -> Result<Option<Header>, Error> {
    let mut headers = headers.into_iter();
    let Some((first, mut common)) = headers.next() else {
        return Ok(None);
    };
    let first = first.display();
    for (file, header) in headers {
        if header.columns != common.columns {
            let problem = format_args!("its columns differ from those of {first}");
            return Err(Error::about(file, problem));
        }
        if header.approximation != common.approximation {
            let problem = format_args!("it and {first} are not of one approximation");
            return Err(Error::about(file, problem));
        }
        common.draws = common.draws.min(header.draws);
        common.bias = common.bias.or(header.bias);
    }
    Ok(Some(common))
}

impl ChainFile {
    pub fn open(path: &Path, rows: WantedRows) -> Result<(Header, Vec<ChainFile>), Error> {
        if Format::of(path) != Some(Format::Parquet) {
            let (header, chains) = CsvChain::open(path, rows)?;
            return Ok((header, chains.into_iter().map(ChainFile::Csv).collect()));
        }
        if let Some((preamble, chain)) = ParquetChain::recognise(path)? {
            return Ok((preamble.header(), vec![ChainFile::Parquet(chain)]));
        }
        let (header, chains) = ForeignChain::open(path)?;
        Ok((header, chains.into_iter().map(ChainFile::Foreign).collect()))
    }
}

impl Columns for ChainFile {
    fn draws(&self) -> usize {
        match self {
            ChainFile::Csv(chain) => chain.draws(),
            ChainFile::Parquet(chain) => chain.draws(),
            ChainFile::Foreign(chain) => chain.draws(),
        }
    }

    fn is_by_rows(&self) -> bool {
        match self {
            ChainFile::Csv(chain) => chain.is_by_rows(),
            ChainFile::Parquet(chain) => chain.is_by_rows(),
            ChainFile::Foreign(chain) => chain.is_by_rows(),
        }
    }

    fn next(&mut self, count: usize) -> Result<Vec<f64>, Error> {
        match self {
            ChainFile::Csv(chain) => chain.next(count),
            ChainFile::Parquet(chain) => chain.next(count),
            ChainFile::Foreign(chain) => chain.next(count),
        }
    }
}

/// That of the fit which a Parquet file is a chain of. Unlike a CSV file, it
/// doesn't repeat what the sampler said.
fn record_beside(file: &Path) -> Option<Record> {
    let is_chain = Format::of(file) == Some(Format::Parquet) && chain_number(file).is_some();
    Record::read(file.parent().filter(|_| is_chain)?).ok()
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
