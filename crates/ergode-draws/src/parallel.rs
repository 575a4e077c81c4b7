//! Independent jobs on a few threads.

use std::sync::Mutex;
use std::thread;

/// Maps `items` in order. Each thread, this one among them, makes its own
/// `worker`.
pub(crate) fn map<T: Send, R: Send, F: FnMut(T) -> R>(
    threads: usize,
    items: impl ExactSizeIterator<Item = T> + Send,
    worker: impl Fn() -> F + Sync,
) -> Vec<R> {
    let mut results: Vec<Option<R>> = (0..items.len()).map(|_| None).collect();
    let helpers = threads.min(items.len()).saturating_sub(1);
    let queue = Mutex::new(items.zip(&mut results));
    let work = || {
        let mut worker = worker();
        let next = || queue.lock().ok()?.next();
        while let Some((item, result)) = next() {
            *result = Some(worker(item));
        }
    };
    thread::scope(|scope| {
        for _ in 0..helpers {
            // If a thread can't be had, the others do its share.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    drop(queue);
    results.into_iter().flatten().collect()
}

/// The number of threads to use, given what the user asked for.
pub(crate) fn threads(wanted: Option<usize>) -> usize {
    wanted.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from))
}
