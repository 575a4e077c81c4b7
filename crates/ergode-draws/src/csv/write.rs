//! Writes one chain as Stan CSV.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::{Approximation, Error, Header};

/// Rows wait until they fill this many bytes or are this old, so a killed run loses little.
const BATCH_BYTES: usize = 1 << 16;
const BATCH_AGE: Duration = Duration::from_secs(1);

/// Writes whole rows, with the fewest digits that read back as the same doubles.
#[derive(Debug)]
pub struct CsvWriter {
    path: PathBuf,
    /// Open only while the chain runs, as a fit may have more chains than a process may have files.
    file: Option<File>,
    batch: Vec<u8>,
    written: Instant,
}

impl CsvWriter {
    /// Creates the file, which must not exist, with `settings` and the header.
    pub fn create(path: PathBuf, settings: &[(&str, String)], header: &Header) -> Result<CsvWriter, Error> {
        let known = [
            ("num_samples", header.draws.map(|draws| draws.to_string())),
            ("max_depth", header.max_depth.map(|depth| depth.to_string())),
            ("parameter_columns", header.parameters.map(|count| count.to_string())),
            ("biased", header.bias.clone()),
        ];
        let known = known.into_iter().chain(header.approximation.iter().flat_map(Approximation::comments));
        let known = known.filter_map(|(key, value)| Some((key, value?)));
        let comment =
            |(key, value): (&str, String)| format!("# {key} = {}\n", value.replace(['\n', '\r'], " "));
        let comments: String = settings.iter().cloned().chain(known).map(comment).collect();
        let text = comments + &header.columns.join(",") + "\n";
        File::create_new(&path)
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(Error::writing(&path))?;
        Ok(CsvWriter { path, file: None, batch: Vec::new(), written: Instant::now() })
    }

    /// Creates the file, or empties it.
    pub fn replace(path: PathBuf) -> Result<CsvWriter, Error> {
        File::create(&path).map_err(Error::writing(&path))?;
        Ok(CsvWriter { path, file: None, batch: Vec::new(), written: Instant::now() })
    }

    /// Adds whole lines, such as comments, which wait with the rows.
    pub fn write_text(&mut self, lines: &str) {
        self.batch.extend_from_slice(lines.as_bytes());
    }

    pub fn write_row(&mut self, row: &[f64]) -> Result<(), Error> {
        for &value in row {
            push_number(&mut self.batch, value);
            self.batch.push(b',');
        }
        if let Some(last) = self.batch.last_mut() {
            *last = b'\n';
        }
        if self.batch.len() >= BATCH_BYTES || self.written.elapsed() >= BATCH_AGE {
            self.flush()
        } else {
            Ok(())
        }
    }

    /// Writes the rows that are waiting, and closes the file.
    pub fn finish(&mut self) -> Result<(), Error> {
        let result = self.flush();
        (self.file, self.batch) = (None, Vec::new());
        result
    }

    fn flush(&mut self) -> Result<(), Error> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none
                .insert(File::options().append(true).open(&self.path).map_err(Error::writing(&self.path))?),
        };
        let result = file.write_all(&self.batch).map_err(Error::writing(&self.path));
        // Even after a failure: writing a batch twice would put a broken row in the middle of the file.
        self.batch.clear();
        self.written = Instant::now();
        result
    }
}

fn push_number(text: &mut Vec<u8>, value: f64) {
    let whole = value as i32;
    if f64::from(whole).to_bits() == value.to_bits() {
        text.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
    } else if value.is_nan() {
        text.extend_from_slice(b"nan");
    } else {
        text.extend_from_slice(zmij::Buffer::new().format(value).as_bytes());
    }
}
