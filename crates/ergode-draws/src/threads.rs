//! Independent jobs on the threads that the user allows.

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A pool that lasts for one summary, report or load. Rayon's global pool would
/// ignore `--threads`, and has no threads in the child of a fork.
pub(crate) struct Threads {
    /// `None` if the calling thread does the work.
    pool: Option<ThreadPool>,
}

impl Threads {
    /// As many as are `wanted`, or one for each core, but no more than there
    /// will be `jobs` at a time.
    pub fn new(wanted: Option<usize>, jobs: usize) -> Threads {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let count = wanted.unwrap_or_else(cores).min(jobs);
        if count <= 1 {
            return Threads { pool: None };
        }
        // If the system refuses the threads, the work is only slower.
        let pool = ThreadPoolBuilder::new().num_threads(count).build().ok();
        Threads { pool }
    }

    pub fn count(&self) -> usize {
        self.pool
            .as_ref()
            .map_or(1, ThreadPool::current_num_threads)
    }

    /// The results are in the order of the items.
    pub fn map<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        self.map_with_scratch(items, |(), item| work(item))
    }

    /// The same, with room that neighbouring items reuse.
    pub fn map_with_scratch<S: Default, T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        work: impl Fn(&mut S, T) -> R + Sync,
    ) -> Vec<R> {
        let items = items.into_iter();
        let Some(pool) = &self.pool else {
            let mut scratch = S::default();
            return items.map(|item| work(&mut scratch, item)).collect();
        };
        let items: Vec<T> = items.collect();
        pool.install(|| items.into_par_iter().map_init(S::default, &work).collect())
    }
}
