//! A file that is read more than once.

use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) trait Seekable: Read + Seek {}

impl<T: Read + Seek> Seekable for T {}

#[derive(Clone, Debug)]
pub(super) struct Rereadable {
    pub path: PathBuf,
    /// The contents of a pipe, which can be read only once.
    held: Option<Arc<[u8]>>,
}

impl Rereadable {
    pub fn open(path: &Path) -> io::Result<Rereadable> {
        let held = if path.metadata()?.is_file() {
            None
        } else {
            Some(fs::read(path)?.into())
        };
        Ok(Rereadable {
            path: path.into(),
            held,
        })
    }

    /// From its start, with a buffer of so many bytes.
    pub fn reader(&self, capacity: usize) -> io::Result<BufReader<Box<dyn Seekable>>> {
        let bytes: Box<dyn Seekable> = match &self.held {
            Some(held) => Box::new(Cursor::new(held.clone())),
            None => Box::new(File::open(&self.path)?),
        };
        Ok(BufReader::with_capacity(capacity, bytes))
    }
}
