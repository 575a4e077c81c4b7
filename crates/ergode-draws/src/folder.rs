//! A fit on disk: `run.json`, the program, a file for each chain, and their
//! checkpoints.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::appender::{Appender, WORTH_SYNCING, replace, sync};
use crate::files::{CONFIG, chain_files, has_contents};
use crate::parquet::JOURNAL;
use crate::preamble::Preamble;
use crate::record::{DATA_FILE, INIT_FILE, PROGRAM_FILE, RECORD};
use crate::{
    ChainWriter, Error, Format, Header, Record, Written, fingerprint_bytes, sampler_comments,
    stan_tools,
};

const LOCK: &str = ".lock";

/// The extensions of a chain's checkpoints, by slot.
const CHECKPOINTS: [&str; 2] = ["meeting", "checkpoint"];

/// A folder that one run has claimed for its fit. No other can claim it until
/// this is dropped or its process ends.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    format: Format,
    /// Whether the folder was made for this fit.
    new: bool,
    lock: Mutex<Option<File>>,
}

impl Folder {
    /// Claims `path`, creating it if need be. It must not hold a fit.
    pub fn create(path: &Path) -> Result<Folder, Error> {
        let new = !path.exists();
        fs::create_dir_all(path).map_err(Error::writing(path))?;
        let folder = Folder::lock(path, new)?;
        let files = chain_files(path)?;
        if path.join(RECORD).exists() || files.iter().any(|file| Format::of(file).is_some()) {
            return Err(Error::about(
                path,
                "this folder already holds a fit; choose another, or remove it",
            ));
        }
        // What is left of a fit that was removed must not pass for this one's.
        remove(files, &["json", JOURNAL, CHECKPOINTS[0], CHECKPOINTS[1]])?;
        remove(folder.inputs(), &["stan", "json"])?;
        Ok(folder)
    }

    /// Claims the first of `name`, `name-2`, `name-3`... that does not exist.
    pub fn fresh(name: &str) -> Result<Folder, Error> {
        let mut path = PathBuf::from(name);
        let mut number = 1;
        while let Err(why) = fs::create_dir(&path) {
            if why.kind() != ErrorKind::AlreadyExists {
                return Err(Error::writing(&path)(why));
            }
            number += 1;
            path = format!("{name}-{number}").into();
        }
        let mut folder = Folder::create(&path)?;
        folder.new = true;
        Ok(folder)
    }

    /// Claims the folder of a fit, to go on with it.
    pub fn open(path: &Path) -> Result<(Folder, Record), Error> {
        if !path.join(RECORD).exists() {
            return Err(Error::about(
                path,
                "this is not a fit's folder: it has no run.json",
            ));
        }
        let folder = Folder::lock(path, false)?;
        let record = Record::read(path)?;
        Ok((folder.with_format(record.format), record))
    }

    fn lock(path: &Path, new: bool) -> Result<Folder, Error> {
        let lock = File::options()
            .append(true)
            .create(true)
            .read(true)
            .open(path.join(LOCK));
        let lock = lock.map_err(Error::writing(path))?;
        // A file system that has no locks is still of use.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::about(path, "another run is writing to this folder"));
        }
        Ok(Folder {
            path: path.into(),
            format: Format::Csv,
            new,
            lock: Some(lock).into(),
        })
    }

    /// Chains are written in this format, and not as Stan CSV.
    pub fn with_format(mut self, format: Format) -> Folder {
        self.format = format;
        self
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn format(&self) -> Format {
        self.format
    }

    /// Creates the file of chain number `index`, from 0.
    pub fn chain(
        &self,
        index: usize,
        settings: &[(&str, String)],
        header: &Header,
    ) -> Result<ChainWriter, Error> {
        ChainWriter::create(
            self.file(index, self.format.name()),
            &Preamble::new(settings, header),
        )
    }

    /// Opens it for more rows, or creates it. It loses any row that was cut
    /// short, and gets these settings.
    pub fn reopen_chain(
        &self,
        index: usize,
        settings: &[(&str, String)],
        header: &Header,
    ) -> Result<(ChainWriter, Written), Error> {
        let path = self.file(index, self.format.name());
        if has_contents(&path) {
            return ChainWriter::reopen(path, &Preamble::new(settings, header));
        }
        remove(vec![self.file(index, JOURNAL)], &[JOURNAL])?;
        Ok((self.chain(index, settings, header)?, Written::default()))
    }

    /// Replaces `run.json` in one step, so that it is never seen half written.
    pub fn write_record(&self, record: &Record) -> Result<(), Error> {
        if let Some(program) = record
            .program
            .as_ref()
            .filter(|_| !has_contents(&self.path.join(PROGRAM_FILE)))
        {
            self.write_input(PROGRAM_FILE, program)?;
        }
        let record = Record {
            format: self.format,
            program: None,
            ..record.clone()
        };
        let text =
            serde_json::to_string_pretty(&record).expect("a record's keys are strings") + "\n";
        replace(&self.path.join(RECORD), |file| {
            file.write_all(text.as_bytes())
        })
    }

    /// Keeps the data, as Stan JSON, so that the fit can be sent on whole.
    pub fn write_data(&self, json: &str) -> Result<(), Error> {
        self.write_input(DATA_FILE, json)
    }

    /// Keeps the starting values too, which resuming needs.
    pub fn write_init(&self, json: &str) -> Result<(), Error> {
        self.write_input(INIT_FILE, json)
    }

    fn write_input(&self, name: &str, text: &str) -> Result<(), Error> {
        replace(&self.path.join(name), |file| {
            file.write_all(text.as_bytes())
        })
    }

    /// Those of the files of its program, data and starting values that it has.
    fn inputs(&self) -> Vec<PathBuf> {
        let paths = [PROGRAM_FILE, DATA_FILE, INIT_FILE].map(|name| self.path.join(name));
        paths.into_iter().filter(|path| path.exists()).collect()
    }

    /// Ends a run whose chains have so many `draws`, by writing its record.
    ///
    /// If it took over a second, the draws are on the disk before the record
    /// can say that they are complete.
    pub fn finish(&self, record: &Record, header: &Header, draws: &[u64]) -> Result<(), Error> {
        let is_long = record.seconds.total > WORTH_SYNCING.as_secs_f64();
        for (index, &draws) in draws.iter().enumerate() {
            if record.complete && self.format == Format::Csv {
                self.close_csv(index, draws, record, header)?;
            }
            if is_long {
                sync(&self.file(index, self.format.name()))?;
            }
        }
        if !is_long {
            return self.write_record(record);
        }
        self.sync_names();
        self.write_record(record)?;
        self.inputs().iter().try_for_each(|path| sync(path))?;
        sync(&self.path.join(RECORD))?;
        self.sync_names();
        Ok(())
    }

    /// Adds what the sampler has to say, and what Stan's tools need.
    fn close_csv(
        &self,
        index: usize,
        draws: u64,
        record: &Record,
        header: &Header,
    ) -> Result<(), Error> {
        if header.approximation.is_none() {
            let mut file = Appender::new(self.file(index, "csv"));
            file.batch = (sampler_comments(&record.notes, &record.problems)
                + &stan_tools::closing(draws))
                .into();
            file.finish()?;
        }
        let name = format!("chain_{}", index + 1);
        let config = stan_tools::config(index, &format!("{name}.csv"), draws, record, header);
        config.map_or(Ok(()), |config| {
            replace(&self.path.join(name + CONFIG), |file| {
                file.write_all(format!("{config:#}\n").as_bytes())
            })
        })
    }

    /// Waits until the folder and its list of files are on the disk, on systems
    /// that can open a folder.
    fn sync_names(&self) {
        for folder in [&self.path, &self.path.join("..")] {
            let _ = File::open(folder).and_then(|folder| folder.sync_all());
        }
    }

    /// Replaces the checkpoint that a chain has in slot 0 or 1.
    pub fn write_checkpoint(&self, index: usize, slot: usize, bytes: &[u8]) -> Result<(), Error> {
        let path = self.file(index, CHECKPOINTS[slot]);
        replace(&path, |file| {
            file.write_all(bytes)?;
            file.write_all(&fingerprint_bytes(bytes).to_le_bytes())?;
            // To rename a file over another, ext4 first sends it to the disk,
            // which may be busy for seconds.
            let _ = fs::remove_file(&path);
            Ok(())
        })
    }

    /// Those of a chain's checkpoints that are intact.
    pub fn checkpoints(&self, index: usize) -> Vec<Vec<u8>> {
        let read = |extension| {
            let mut bytes = fs::read(self.file(index, extension)).ok()?;
            let sum = bytes.split_off(bytes.len().checked_sub(8)?);
            (sum == fingerprint_bytes(&bytes).to_le_bytes()).then_some(bytes)
        };
        CHECKPOINTS.into_iter().filter_map(read).collect()
    }

    /// Removes every chain's checkpoint in this slot.
    pub fn remove_checkpoints(&self, slot: usize) -> Result<(), Error> {
        remove(chain_files(&self.path)?, &[CHECKPOINTS[slot]])
    }

    /// Removes a fit that came to nothing, so that the folder can be used
    /// again.
    pub fn discard(&self) {
        // The error that led here is the one worth reporting.
        let extensions = [
            self.format.name(),
            "json",
            JOURNAL,
            CHECKPOINTS[0],
            CHECKPOINTS[1],
        ];
        let _ = remove(chain_files(&self.path).unwrap_or_default(), &extensions);
        let _ = [RECORD, PROGRAM_FILE, DATA_FILE, INIT_FILE, LOCK]
            .map(|name| fs::remove_file(self.path.join(name)));
        // On Windows a file may stay in its folder for as long as it is open.
        self.release();
        if self.new {
            let _ = fs::remove_dir(&self.path);
        }
    }

    /// Closing the file is not enough if the process has forked.
    fn release(&self) {
        if let Some(file) = self
            .lock
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
        {
            let _ = file.unlock();
        }
    }

    fn file(&self, index: usize, extension: &str) -> PathBuf {
        self.path.join(format!("chain_{}.{extension}", index + 1))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.release();
    }
}

/// Removes those of `files` that exist and have one of these extensions.
fn remove(files: Vec<PathBuf>, extensions: &[&str]) -> Result<(), Error> {
    let is_named = |file: &Path| {
        file.extension()
            .is_some_and(|it| extensions.iter().any(|known| it == *known))
    };
    let mut named = files.iter().filter(|file| is_named(file) && file.exists());
    named.try_for_each(|file| fs::remove_file(file).map_err(Error::writing(file)))
}
