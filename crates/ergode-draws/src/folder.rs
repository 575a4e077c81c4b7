//! A fit on disk: `chain_1.csv`, `chain_2.csv`... and `run.json`.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::csv::CsvChain;
use crate::{CsvWriter, Error, Header, Summary, parallel};

/// The version of the folder's layout. Readers refuse later ones.
pub const FORMAT_VERSION: u32 = 1;

const RECORD: &str = "run.json";

/// The contents of `run.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub format_version: u32,
    /// The version of ergode that made the fit.
    pub version: String,
    /// False until every chain has all its draws.
    pub complete: bool,
    pub seed: u64,
    pub settings: serde_json::Value,
    pub seconds: Seconds,
    /// Every one made, in initialisation and warm-up too.
    pub gradient_evaluations: u64,
    /// What the sampler has to add to the summary.
    pub notes: Vec<String>,
    /// What the sampler reported of each chain.
    pub chains: Vec<serde_json::Value>,
}

/// Elapsed time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seconds {
    /// Reading the program and data, and compiling them.
    pub compile: f64,
    /// Initialisation, warm-up, the draws and writing them.
    pub sample: f64,
    pub total: f64,
}

/// A folder that one run has claimed for its fit.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    /// Whether the folder was made for this fit.
    new: bool,
}

impl Folder {
    /// Claims `path`, creating it if need be. It must not hold a fit.
    pub fn create(path: &Path) -> Result<Folder, Error> {
        let new = !path.exists();
        fs::create_dir_all(path).map_err(Error::writing(path))?;
        let taken = || Error::about(path, "this folder already holds a fit; choose another, or remove it");
        if !chain_files(path)?.is_empty() {
            return Err(taken());
        }
        // Only one of two runs that start together can create the file.
        match File::create_new(path.join(RECORD)) {
            Ok(_) => Ok(Folder { path: path.into(), new }),
            Err(why) if why.kind() == ErrorKind::AlreadyExists => Err(taken()),
            Err(why) => Err(Error::writing(path)(why)),
        }
    }

    /// Claims the first of `name`, `name-2`, `name-3`... that does not exist.
    pub fn fresh(name: &str) -> Result<Folder, Error> {
        let (mut path, mut number) = (PathBuf::from(name), 1);
        while let Err(why) = fs::create_dir(&path) {
            if why.kind() != ErrorKind::AlreadyExists {
                return Err(Error::writing(&path)(why));
            }
            number += 1;
            path = format!("{name}-{number}").into();
        }
        Ok(Folder { new: true, ..Folder::create(&path)? })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Creates the file of chain number `index`, from 0.
    pub fn chain(
        &self,
        index: usize,
        settings: &[(&str, String)],
        header: &Header,
    ) -> Result<CsvWriter, Error> {
        CsvWriter::create(self.path.join(format!("chain_{}.csv", index + 1)), settings, header)
    }

    /// Replaces `run.json` in one step, so that it is never seen half written.
    pub fn write_record(&self, record: &Record) -> Result<(), Error> {
        let (draft, path) = (self.path.join(".run.json.tmp"), self.path.join(RECORD));
        let text = serde_json::to_string_pretty(record).expect("a record's keys are strings") + "\n";
        fs::write(&draft, text).and_then(|()| fs::rename(&draft, &path)).map_err(Error::writing(&path))
    }

    /// Removes a fit that came to nothing, so that the folder can be used again.
    pub fn discard(&self) {
        // The error that led here is the one worth reporting.
        for file in chain_files(&self.path).unwrap_or_default().into_iter().chain([self.path.join(RECORD)]) {
            let _ = fs::remove_file(file);
        }
        if self.new {
            let _ = fs::remove_dir(&self.path);
        }
    }
}

impl Record {
    /// Reads the `run.json` of a folder.
    pub fn read(folder: &Path) -> Result<Record, Error> {
        let path = folder.join(RECORD);
        let text = fs::read(&path).map_err(Error::reading(&path))?;
        let record: Record = serde_json::from_slice(&text).map_err(|why| Error::about(&path, why))?;
        if record.format_version > FORMAT_VERSION {
            let problem = format_args!("format version {} needs a newer ergode", record.format_version);
            return Err(Error::about(&path, problem));
        }
        Ok(record)
    }
}

impl Summary {
    /// Summarises Stan CSV files and fits' folders as the chains of one fit, in bounded memory.
    pub fn from_files(paths: &[impl AsRef<Path>], threads: Option<usize>) -> Result<Summary, Error> {
        let Files { header, chains, complete } = Files::open(paths, threads)?;
        Summary::new(&header, &chains, complete, threads)
    }
}

/// The chains of a fit on disk, ready to be read.
pub(crate) struct Files {
    pub header: Header,
    pub chains: Vec<CsvChain>,
    /// Whether every run that made them finished.
    pub complete: bool,
}

impl Files {
    pub fn open(paths: &[impl AsRef<Path>], threads: Option<usize>) -> Result<Files, Error> {
        let (mut files, mut notes, mut complete) = (Vec::new(), Vec::new(), true);
        for path in paths.iter().map(AsRef::as_ref) {
            if !path.is_dir() {
                files.push(path.to_owned());
            } else if path.join(RECORD).exists() {
                let (record, chains) = (Record::read(path)?, chain_files(path)?);
                complete &= record.complete && chains.len() >= record.chains.len();
                files.extend(chains);
                notes.extend(record.notes.iter().map(|note| note.replace(char::is_control, "?")));
            } else {
                files.extend(csv_files(path)?);
            }
        }
        let chains =
            parallel::map(parallel::threads(threads), files.iter(), || |file: &PathBuf| CsvChain::open(file));
        let chains = chains.into_iter().collect::<Result<Vec<_>, _>>()?;
        let Some(mut header) = chains.first().map(|chain| chain.header.clone()) else {
            let folder = paths.first().map_or(Path::new(""), AsRef::as_ref);
            return Err(Error::about(folder, "there are no Stan CSV files here"));
        };
        for (chain, file) in chains.iter().zip(&files) {
            if chain.header.columns != header.columns {
                let first = files[0].display();
                return Err(Error::about(file, format_args!("its columns differ from those of {first}")));
            }
            if chain.header.approximation != header.approximation {
                let first = files[0].display();
                return Err(Error::about(file, format_args!("it and {first} are not of one approximation")));
            }
            header.draws = header.draws.min(chain.header.draws);
            header.bias = header.bias.or(chain.header.bias.clone());
        }
        Ok(Files { header: Header { notes, ..header }, chains, complete })
    }
}

/// A folder's CSV files, with `chain_2` before `chain_10`.
fn csv_files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(Error::reading(folder))?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "csv"));
    files.sort_by_cached_key(|file| (file.as_os_str().len(), file.clone()));
    Ok(files)
}

fn chain_files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let number = |file: &Path| file.file_stem()?.to_str()?.strip_prefix("chain_")?.parse::<usize>().ok();
    Ok(csv_files(folder)?.into_iter().filter(|file| number(file).is_some()).collect())
}
