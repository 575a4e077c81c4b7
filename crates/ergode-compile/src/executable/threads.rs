//! The threads that help one evaluator.
//!
//! Work is cut into parts by its counted cost alone, and what the parts add up
//! is combined in their order. So results are the same for any number of threads.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::resources::{budget, interrupt};
use crate::routine::parts::MOST_PARTS;

/// How long a thread that has run out of parts watches for the others, before
/// it sleeps. Waking takes longer.
const SPINS: usize = 4096;

/// A solver's function may be left to the interpreter, which recurses.
const STACK_BYTES: usize = 64 << 20;

/// They start when work is first shared.
#[derive(Default)]
pub struct Threads {
    /// How many there may be besides the caller.
    pub helpers: usize,
    pool: Option<ThreadPool>,
}

impl Threads {
    /// Does the work on every part, in no particular order.
    pub fn share<T>(
        &mut self,
        parts: impl ExactSizeIterator<Item = T> + Send,
        work: impl Fn(T) + Sync,
    ) {
        // A budget is counted on one thread.
        let Some(pool) = self.pool().filter(|_| !budget::is_limited()) else {
            return parts.for_each(work);
        };
        let helpers = pool.current_num_threads().min(parts.len() - 1);
        let waiting = Mutex::new(parts);
        let next = || {
            waiting
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .next()
        };
        let take_parts = || std::iter::from_fn(next).for_each(&work);
        let stop = interrupt::stop_flag();
        let busy = AtomicUsize::new(helpers);
        pool.in_place_scope(|scope| {
            for _ in 0..helpers {
                scope.spawn(|_| {
                    interrupt::on_behalf(stop.as_ref(), take_parts);
                    busy.fetch_sub(1, Relaxed);
                });
            }
            take_parts();
            (0..SPINS)
                .take_while(|_| busy.load(Relaxed) > 0)
                .for_each(|_| std::hint::spin_loop());
        });
    }

    fn pool(&mut self) -> Option<&ThreadPool> {
        if self.helpers > 0 && self.pool.is_none() {
            let builder = ThreadPoolBuilder::new().stack_size(STACK_BYTES);
            let count = self.helpers.min(MOST_PARTS - 1);
            self.pool = builder.num_threads(count).build().ok();
            // If threads can't be started, the caller does all the parts.
            self.helpers = if self.pool.is_some() { count } else { 0 };
        }
        self.pool.as_ref()
    }
}

/// A long loop, with a function for each part of its rows.
pub struct SharedLoop {
    /// Its number among the code's concurrent groups.
    pub group: usize,
    pub partial_sums: Vec<PartialSums>,
}

/// What one part adds to some slots that others add to as well. It has room of
/// its own for that, which holds zeros between runs.
pub struct PartialSums {
    pub slots: Range<u32>,
    pub room: u32,
}

impl SharedLoop {
    pub fn run(&self, code: &ergode_jit::Code, workspace: &mut [f64], threads: &mut Threads) {
        let parts = code.parts(self.group, workspace);
        threads.share(parts.numbers(), |part| parts.run(part));
        for PartialSums { slots, room } in &self.partial_sums {
            let (before, room) = workspace.split_at_mut(*room as usize);
            let sums = &mut before[slots.start as usize..slots.end as usize];
            for (sum, part) in sums.iter_mut().zip(room) {
                *sum += std::mem::take(part);
            }
        }
    }
}
