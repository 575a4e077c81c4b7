//! Writes a chain's rows on another thread, while the chain goes on.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Instant;

use crate::appender::BATCH_AGE;
use crate::{ChainWriter, Error};

/// Rows are handed over once they have this many values, or are old.
const BATCH_VALUES: usize = 1 << 13;

/// A [`ChainWriter`] that may have a thread to itself. Its file is the same either
/// way, but a failure to write may then be reported a few rows later.
pub struct BackgroundWriter {
    writer: Arc<Mutex<ChainWriter>>,
    has_spare_thread: bool,
    /// It runs from one batch until the next flush.
    helper: Option<Helper>,
    batch: Batch,
    sent: Instant,
}

#[derive(Default)]
struct Batch {
    width: usize,
    values: Vec<f64>,
}

struct Helper {
    batches: SyncSender<Batch>,
    thread: JoinHandle<Result<(), Error>>,
}

impl BackgroundWriter {
    pub fn new(writer: ChainWriter, has_spare_thread: bool) -> BackgroundWriter {
        BackgroundWriter {
            writer: Arc::new(Mutex::new(writer)),
            has_spare_thread,
            helper: None,
            batch: Batch::default(),
            sent: Instant::now(),
        }
    }

    /// Every row must have the same length.
    pub fn write_row(&mut self, row: &[f64]) -> Result<(), Error> {
        if !self.has_spare_thread || row.is_empty() {
            return lock(&self.writer).write_row(row);
        }
        self.batch.width = row.len();
        self.batch.values.extend_from_slice(row);
        if self.batch.values.len() < BATCH_VALUES && self.sent.elapsed() < BATCH_AGE {
            return Ok(());
        }
        self.sent = Instant::now();
        if self.helper.is_none() {
            self.helper = Helper::start(self.writer.clone());
        }
        let Some(helper) = &self.helper else {
            return self.flush();
        };
        let batch = std::mem::take(&mut self.batch);
        // A helper stops early only at an error, which this returns.
        helper.batches.send(batch).or_else(|_| self.catch_up())
    }

    /// As [`ChainWriter::flush`].
    pub fn flush(&mut self) -> Result<(), Error> {
        self.catch_up()?;
        lock(&self.writer).flush()
    }

    /// As [`ChainWriter::finish`].
    pub fn finish(&mut self) -> Result<(), Error> {
        let written = self.catch_up();
        written.and(lock(&self.writer).finish())
    }

    /// Waits for the helper, and writes the rows that it was not given.
    fn catch_up(&mut self) -> Result<(), Error> {
        let rest = std::mem::take(&mut self.batch);
        self.helper.take().map_or(Ok(()), Helper::join)?;
        rest.write(&mut lock(&self.writer))
    }
}

impl Drop for BackgroundWriter {
    /// No thread may go on writing to a folder that has been let go.
    fn drop(&mut self) {
        let _ = self.helper.take().map(Helper::join);
    }
}

impl Helper {
    /// `None` if the system refuses a thread.
    fn start(writer: Arc<Mutex<ChainWriter>>) -> Option<Helper> {
        let (batches, received): (_, Receiver<Batch>) = sync_channel(1);
        let write = move |batch: Batch| {
            let mut writer = lock(&writer);
            batch.write(&mut writer)?;
            writer.flush()
        };
        let thread = std::thread::Builder::new().spawn(|| received.into_iter().try_for_each(write));
        Some(Helper {
            batches,
            thread: thread.ok()?,
        })
    }

    fn join(self) -> Result<(), Error> {
        drop(self.batches);
        let outcome = self.thread.join();
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Batch {
    fn write(&self, writer: &mut ChainWriter) -> Result<(), Error> {
        let mut rows = self.values.chunks(self.width.max(1));
        rows.try_for_each(|row| writer.write_row(row))
    }
}

fn lock(writer: &Mutex<ChainWriter>) -> MutexGuard<'_, ChainWriter> {
    writer.lock().unwrap_or_else(PoisonError::into_inner)
}
