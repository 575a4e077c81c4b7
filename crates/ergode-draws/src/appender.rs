//! The two ways in which files are written, so that a run may be killed at any
//! moment: adding to the end, and replacing the whole in one step.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::Error;

/// Rows wait until they fill this many bytes or are this old, so a killed run
/// loses little.
const BATCH_BYTES: usize = 1 << 16;
pub(crate) const BATCH_AGE: Duration = Duration::from_secs(1);

/// Work that took this long is worth a wait for the disk, so that a power cut
/// loses none of it.
pub(crate) const WORTH_SYNCING: Duration = Duration::from_secs(1);

/// Adds rows to a file that exists.
#[derive(Debug)]
pub(crate) struct Appender {
    path: PathBuf,
    /// Open only while the chain runs, as a fit may have more chains than a
    /// process may have files.
    file: Option<File>,
    pub batch: Vec<u8>,
    written: Instant,
    /// A row that followed a lost one would be in the wrong place, so the first
    /// failure is final.
    failure: Option<Error>,
}

impl Appender {
    pub fn new(path: PathBuf) -> Appender {
        Appender {
            path,
            file: None,
            batch: Vec::new(),
            written: Instant::now(),
            failure: None,
        }
    }

    /// Says that the batch ends in a whole row.
    pub fn end_row(&mut self) -> Result<(), Error> {
        if self.batch.len() >= BATCH_BYTES || self.written.elapsed() >= BATCH_AGE {
            self.flush()
        } else {
            Ok(())
        }
    }

    pub fn flush(&mut self) -> Result<(), Error> {
        if self.failure.is_none() && !self.batch.is_empty() {
            self.failure = self.write().map_err(Error::writing(&self.path)).err();
        }
        self.batch.clear();
        self.written = Instant::now();
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Writes the rows that are waiting, and closes the file.
    pub fn finish(&mut self) -> Result<(), Error> {
        let result = self.flush();
        self.file = None;
        self.batch = Vec::new();
        result
    }

    fn write(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(File::options().write(true).open(&self.path)?),
        };
        // A pipe has no end to go to.
        let end = file.seek(io::SeekFrom::End(0));
        // Other programs' readers would take a part of a row for a whole one.
        file.write_all(&self.batch)
            .inspect_err(|_| drop(end.and_then(|end| file.set_len(end))))
    }
}

/// Has `write` make a draft, which then takes the place of any file at `path`.
///
/// An older file gives way only to one that is on the disk. A short run thus
/// never waits for the disk.
pub(crate) fn replace(
    path: &Path,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<(), Error> {
    let draft = path.with_file_name(format!(
        ".{}.tmp",
        path.file_name().unwrap_or_default().display()
    ));
    let written = File::create(&draft).and_then(|mut file| {
        write(&mut file)?;
        let age = path
            .metadata()
            .and_then(|old| old.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if age > Some(WORTH_SYNCING) {
            file.sync_data()
        } else {
            Ok(())
        }
    });
    let moved = written.and_then(|()| fs::rename(&draft, path));
    moved
        .inspect_err(|_| drop(fs::remove_file(&draft)))
        .map_err(Error::writing(path))
}

/// Writes a file so that a failure, such as a full disk, leaves the earlier one
/// or none.
///
/// It follows a link, and writes straight to a pipe or a device.
pub fn write_whole(path: &Path, contents: &[u8]) -> Result<(), Error> {
    match path.metadata() {
        Ok(old) if !old.is_file() => fs::write(path, contents).map_err(Error::writing(path)),
        Ok(old) if old.permissions().readonly() => {
            Err(Error::writing(path)(io::ErrorKind::PermissionDenied.into()))
        }
        Ok(old) => replace(
            &path.canonicalize().map_err(Error::writing(path))?,
            |file| {
                // Not every file system has them.
                let _ = file.set_permissions(old.permissions());
                file.write_all(contents)
            },
        ),
        Err(_) => replace(path, |file| file.write_all(contents)),
    }
}

/// Waits until a file is on the disk.
pub(crate) fn sync(path: &Path) -> Result<(), Error> {
    File::options()
        .write(true)
        .open(path)
        .and_then(|file| file.sync_data())
        .map_err(Error::writing(path))
}

/// Cuts a file to `length` bytes, and leaves it untouched if it has no more.
pub(crate) fn truncate(path: &Path, length: u64) -> Result<(), Error> {
    let cut = || {
        if path.metadata()?.len() > length {
            File::options().write(true).open(path)?.set_len(length)
        } else {
            Ok(())
        }
    };
    cut().map_err(Error::writing(path))
}
