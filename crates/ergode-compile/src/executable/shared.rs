//! A long loop that threads can share.
//!
//! It is cut into parts by its cost alone. Each part runs in a workspace of its
//! thread's, on copies of the few slots that it reads, and what it adds up is
//! added to the real slots in the order of the parts. So the result is the same
//! for any number of threads, and no two threads write to one place.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use ergode_jit::ir::{CodeBlock, Inst};
use ergode_jit::{Code, Workspace};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A part takes at least this many nanoseconds, and that many for each slot
/// that it copies.
const LEAST_COST: f64 = 20_000.0;
const COST_OF_SLOT: f64 = 8.0;
const MOST_PARTS: u32 = 64;

/// How long a thread that has run out of parts watches for the others, before
/// it sleeps. Waking takes longer.
const SPINS: usize = 4096;

pub struct Shared {
    pub function: usize,
    parts: Vec<LoopPart>,
}

struct LoopPart {
    trips: Range<u32>,
    reads: Vec<Range<usize>>,
    sums: Vec<Range<usize>>,
}

impl Shared {
    /// The parts of a wide block that is to be `function`, if it only adds to
    /// slots and is worth sharing.
    pub fn new(
        function: usize,
        block: &CodeBlock,
        cost: f64,
        lanes: u32,
        tables: &[u32],
    ) -> Option<Shared> {
        if cost < 2.0 * LEAST_COST
            || block
                .body
                .iter()
                .any(|inst| matches!(inst, Inst::Store(..)))
        {
            return None;
        }
        let step = u32::from(block.step);
        let rounds = block.trips.div_ceil(block.step.into());
        let most = ((cost / LEAST_COST) as u32)
            .min(MOST_PARTS)
            .min(rounds)
            .ilog2();
        let cut = |count: u32| {
            let edge =
                |part: u32| (u64::from(rounds) * u64::from(part) / u64::from(count)) as u32 * step;
            let room = (cost / f64::from(count) / COST_OF_SLOT) as usize;
            (0..count)
                .map(|part| {
                    LoopPart::new(
                        block,
                        edge(part)..edge(part + 1) - step + 1,
                        room,
                        lanes,
                        tables,
                    )
                })
                .collect()
        };
        (1..=most)
            .rev()
            .find_map(|doublings| cut(1 << doublings))
            .map(|parts| Shared { function, parts })
    }

    pub fn run(&self, code: &Code, workspace: &mut [f64], threads: &mut Threads) {
        threads.prepare(workspace.len(), self.parts.len());
        let Threads {
            pool,
            workspaces,
            totals,
            ..
        } = threads;
        let next = AtomicUsize::new(0);
        let done = AtomicUsize::new(0);
        let given = &*workspace;
        let work = |own: &mut Workspace| {
            while let Some((part, total)) = self
                .parts
                .iter()
                .zip(&*totals)
                .nth(next.fetch_add(1, Relaxed))
            {
                for slots in part.reads.iter() {
                    own[slots.clone()].copy_from_slice(&given[slots.clone()]);
                }
                for slots in part.sums.iter() {
                    own[slots.clone()].fill(0.0);
                }
                code.run(self.function, own, part.trips.clone());
                let mut total = total.lock().unwrap_or_else(PoisonError::into_inner);
                total.clear();
                for slots in part.sums.iter() {
                    total.extend_from_slice(&own[slots.clone()]);
                }
                done.fetch_add(1, Relaxed);
            }
        };
        let (own, others) = workspaces
            .split_first_mut()
            .expect("the caller is a thread");
        match pool {
            None => work(own),
            Some(pool) => pool.in_place_scope(|scope| {
                for other in others.iter_mut().take(self.parts.len() - 1) {
                    scope.spawn(|_| work(other));
                }
                work(own);
                (0..SPINS)
                    .take_while(|_| done.load(Relaxed) < self.parts.len())
                    .for_each(|_| std::hint::spin_loop());
            }),
        }
        for (part, total) in self.parts.iter().zip(totals) {
            let mut total = total
                .get_mut()
                .unwrap_or_else(PoisonError::into_inner)
                .iter();
            for slots in &part.sums {
                for (sum, more) in workspace[slots.clone()].iter_mut().zip(&mut total) {
                    *sum += more;
                }
            }
        }
    }
}

impl LoopPart {
    /// `None` if it touches more slots than there is `room` for, or reads one
    /// that it adds to.
    fn new(
        block: &CodeBlock,
        trips: Range<u32>,
        room: usize,
        lanes: u32,
        tables: &[u32],
    ) -> Option<LoopPart> {
        let touched = |writes: bool| {
            let insts = block.body.iter().filter(|inst| inst.is_effect() == writes);
            let mut ranges: Vec<Range<u32>> = Vec::new();
            for slots in insts
                .filter_map(Inst::address)
                .flat_map(|at| at.slots(trips.clone(), lanes, tables))
            {
                if ranges.last() != Some(&slots) {
                    ranges.push(slots);
                }
                if ranges.len() > 4 * room {
                    merge(&mut ranges, room)?;
                }
            }
            merge(&mut ranges, room)?;
            Some(
                ranges
                    .into_iter()
                    .map(|slots| slots.start as usize..slots.end as usize)
                    .collect::<Vec<_>>(),
            )
        };
        let reads = touched(false)?;
        let sums = touched(true)?;
        let is_read = |slots: &Range<usize>| {
            reads
                .get(reads.partition_point(|read| read.end <= slots.start))
                .is_some_and(|read| read.start < slots.end)
        };
        (!sums.iter().any(is_read)).then_some(LoopPart { trips, reads, sums })
    }
}

/// Sorts ranges and joins those that meet, unless they have more than `room`
/// slots. A range counts as a few more.
fn merge(ranges: &mut Vec<Range<u32>>, room: usize) -> Option<()> {
    ranges.sort_unstable_by_key(|slots| slots.start);
    ranges.dedup_by(|next, last| {
        let meets = next.start <= last.end;
        last.end = last.end.max(if meets { next.end } else { 0 });
        meets
    });
    (ranges.iter().map(|slots| slots.len() + 4).sum::<usize>() <= room).then_some(())
}

/// The threads of one evaluator. They start when a loop is first shared.
#[derive(Default)]
pub struct Threads {
    /// How many there may be besides the caller.
    pub helpers: usize,
    pool: Option<ThreadPool>,
    /// Pages are only taken as they are touched.
    workspaces: Vec<Workspace>,
    /// By part: the values of its `sums`.
    totals: Vec<Mutex<Vec<f64>>>,
}

impl Threads {
    fn prepare(&mut self, slots: usize, parts: usize) {
        if self.workspaces.is_empty() {
            // If threads can't be started, the caller does all the parts.
            let helpers = self.helpers.min(MOST_PARTS as usize - 1);
            self.pool = (helpers > 0)
                .then(|| ThreadPoolBuilder::new().num_threads(helpers).build().ok())
                .flatten();
            self.workspaces
                .resize_with(1 + helpers, || Workspace::new(slots));
        }
        self.totals
            .resize_with(parts.max(self.totals.len()), Mutex::default);
    }
}
