//! The threads on which a user's target runs.
//!
//! They are not Rayon's. Chains wait for one another, which jobs in a pool must
//! not do. And a target may have a pool of its own: a Rayon thread that waited
//! for that would start another of our jobs in the meantime, and deadlock on any
//! lock that the target holds.

use std::io;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, Scope};
use std::time::Duration;

use crate::error::Error;

/// The stack of a sampling thread, in bytes. Targets may recurse deeply, and
/// untouched pages cost nothing.
pub const STACK_SIZE: usize = 64 << 20;

const WATCH_INTERVAL: Duration = Duration::from_millis(50);

/// Runs `work` on each of some threads, and watches until all have returned. If
/// `watch` breaks, it sets `stop`.
pub(crate) fn supervise(
    threads: usize,
    stop: &AtomicBool,
    work: &(dyn Fn() + Sync),
    watch: &mut dyn FnMut() -> ControlFlow<()>,
) -> Result<(), Error> {
    thread::scope(|scope| {
        let _stop_on_panic = StopOnPanic(stop);
        // Nothing is sent. The channel closes when the last thread ends, which
        // wakes this one at once.
        let (alive, ended) = mpsc::channel::<()>();
        spawn(scope, threads, move || {
            work();
            drop(alive);
        })
        .map_err(|why| Error::Fatal(format!("can't start a thread: {why}").into()))?;
        while ended.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            stop.fetch_or(watch().is_break(), Relaxed);
        }
        Ok(())
    })
}

/// Runs `work` on a thread with a stack of [`STACK_SIZE`], while this one calls
/// `watch` every 50 ms. If `watch` breaks, it sets `stop`.
pub fn supervise_one<T: Send>(
    stop: &AtomicBool,
    work: impl FnOnce() -> T + Send,
    watch: &mut dyn FnMut() -> ControlFlow<()>,
) -> Result<T, Error> {
    let work = Mutex::new(Some(work));
    let result = Mutex::new(None);
    let run = || {
        let work = lock(&work).take().expect("there is one thread");
        *lock(&result) = Some(work());
    };
    supervise(1, stop, &run, watch)?;
    Ok(lock(&result).take().expect("the thread has returned"))
}

/// Maps `items` in order, on this thread and others, which do their share
/// within a call of `host`. An item is `None` if its thread left in the middle.
pub(crate) fn map<I: Send, T: Send>(
    threads: usize,
    host: impl Fn(&(dyn Fn() + Sync)) + Sync,
    items: impl ExactSizeIterator<Item = I> + Send,
    work: impl Fn(I) -> T + Sync,
) -> Vec<Option<T>> {
    let helpers = threads.min(items.len()).saturating_sub(1);
    let mut results: Vec<_> = (0..items.len()).map(|_| None).collect();
    let queue = Mutex::new(items.zip(&mut results));
    let take_items = || {
        let next = || lock(&queue).next();
        while let Some((item, result)) = next() {
            *result = Some(work(item));
        }
    };
    thread::scope(|scope| {
        // If no other thread can be had, this one does everything.
        let _ = spawn(scope, helpers, || host(&take_items));
        take_items();
    });
    drop(queue);
    results
}

/// Starts up to `count` threads. It fails only if it can't start any, since
/// those that do start take the others' share.
fn spawn<'scope>(
    scope: &'scope Scope<'scope, '_>,
    count: usize,
    work: impl FnOnce() + Clone + Send + 'scope,
) -> io::Result<()> {
    for (started, work) in std::iter::repeat_n(work, count).enumerate() {
        let builder = thread::Builder::new().stack_size(STACK_SIZE);
        match builder.spawn_scoped(scope, work) {
            Ok(_) => {}
            Err(why) if started == 0 => return Err(why),
            Err(_) => break,
        }
    }
    Ok(())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct StopOnPanic<'a>(&'a AtomicBool);

impl Drop for StopOnPanic<'_> {
    fn drop(&mut self) {
        self.0.fetch_or(thread::panicking(), Relaxed);
    }
}
