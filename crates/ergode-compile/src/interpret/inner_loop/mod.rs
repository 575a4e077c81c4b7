//! Double loops, in memory that does not grow with their pairs.
//!
//! An inner loop is traced row by row at first, which lets the passes precompute
//! its work on data and see its structure. Once it has made far more rows than its
//! containers have elements, each further run of it is recorded as one iteration,
//! and becomes one call of [a routine](crate::routine::inner_loop). So does a
//! `sum` over slices. Whatever can't be recorded goes on row by row.

mod iteration;
mod record;
mod summand;

use std::sync::Arc;

use ergode_lang::{Expr, Statement};
use rustc_hash::FxHashMap;

use super::{Arithmetic, Key, Machine};
use crate::fault::Outcome;
use crate::routine::Operation;
use crate::routine::inner_loop::{Body, Container, InnerLoop, Kernel, Reader, Run, Source};
use crate::scalar::Op;
use crate::value::{Scalar, Value};
use iteration::Iteration;
use record::{Recording, Sum};
use summand::Summand;

/// A shorter run takes less time to trace than to record.
const SHORTEST: usize = 64;

/// So many pairs are always rows. A sum that is linear in the parameters is a
/// matrix of data, which other passes gain much from, so it may have that many.
const ROWS: usize = 1 << 18;
const LINEAR_ROWS: usize = 1 << 23;

/// A loop is over pairs if it has had so many rows for each element of its largest
/// container. One over the observations of each group has one.
const ROWS_PER_ELEMENT: usize = 16;

/// A run that takes fewer bytes for each iteration has found its rows already made.
const BYTES_PER_PAIR: usize = 8;

/// Runs differ in their bodies where data happen to be equal or plain.
const MOST_KERNELS: usize = 32;

#[derive(Default)]
pub struct InnerLoops(FxHashMap<Key, History>);

#[derive(Default)]
struct History {
    /// How many iterations have become rows.
    pairs: usize,
    /// Recording waits for so many more, and for twice as many each time it fails.
    wait: usize,
    failures: u32,
    /// What the latest recording read.
    containers: Vec<Value>,
    kernels: FxHashMap<Body, (usize, Arc<Kernel>)>,
    /// By kernel and choosing streams, for those containers.
    readers: FxHashMap<(usize, Vec<usize>), Arc<Reader>>,
}

/// A run that is being traced row by row.
pub struct Traced {
    key: Key,
    trips: usize,
    footprint: usize,
}

/// One run's call, with its two inputs.
struct Call {
    kernel: usize,
    operation: Operation,
    inputs: [Vec<Scalar>; 2],
}

impl<'p, A: Arithmetic> Machine<'p, A> {
    /// Starts to count a run, if it may be of an inner loop.
    #[inline]
    pub(super) fn start_run(&self, key: Key, trips: usize) -> Option<Traced> {
        let counts = A::BATCHES
            && trips >= SHORTEST
            && self.context.repeats > 1
            && self.arithmetic.makes_loops()
            && !self.arithmetic.keeps_factors()
            && !self.in_library
            && !self.cases.are_possible()
            && self.branches.guard == Scalar::ONE;
        counts.then(|| Traced {
            key,
            trips,
            footprint: self.arithmetic.footprint(),
        })
    }

    pub(super) fn end_run(&mut self, run: Traced) {
        if self.arithmetic.footprint() - run.footprint >= BYTES_PER_PAIR * run.trips {
            let history = self.inner_loops.0.entry(run.key).or_default();
            history.pairs += run.trips;
            history.wait = history.wait.saturating_sub(run.trips);
        }
    }

    /// Does all but the last iteration of a `for` by calls, and says whether it
    /// has. The last gives the variables that each overwrites their values.
    pub(super) fn call_for_loop(
        &mut self,
        run: &Traced,
        statement: &'p Statement,
        first: f64,
    ) -> Outcome<bool> {
        let record = |machine: &Self| machine.record_loop(statement, first, run.trips);
        let Some(sums) = self.sums(run, run.trips - 1, record)? else {
            return Ok(false);
        };
        for (number, (sum, value)) in sums.into_iter().enumerate() {
            let Sum::Element(slot, offset) = sum else {
                self.arithmetic.add_term(value)?;
                continue;
            };
            let old = self.get(slot).scalars()[offset];
            let new = self.binary(run.key.part(usize::MAX - number), Op::Add, old, value);
            self.write(self.place(slot), offset, &[new]);
        }
        Ok(true)
    }

    /// The `sum` of an expression, by a call if that suits and by `plainly` if not.
    pub(super) fn sum_slices(
        &mut self,
        key: Key,
        expr: &'p Expr,
        plainly: impl FnOnce(&mut Self) -> Outcome<Value>,
    ) -> Outcome<Value> {
        let may_run = self.start_run(key, SHORTEST).is_some();
        let slice = may_run.then(|| self.first_slice(expr)).flatten();
        let extent = slice.and_then(|(slot, range)| self.extent(slot, range));
        let Some(run) = extent.and_then(|(_, len)| self.start_run(key, len)) else {
            return plainly(self);
        };
        let record = |machine: &Self| machine.record_elements(expr, run.trips);
        if let Some(sums) = self.sums(&run, run.trips, record)? {
            return Ok(Value::Scalar(sums[0].1));
        }
        let value = plainly(self)?;
        self.end_run(run);
        Ok(value)
    }

    /// The sums over a run's first `len` iterations, if it is time for calls.
    fn sums(
        &mut self,
        run: &Traced,
        len: usize,
        record: impl FnOnce(&Self) -> Option<Recording>,
    ) -> Outcome<Option<Vec<(Sum, Scalar)>>> {
        let is_due = |history: &History| history.pairs >= ROWS && history.wait == 0;
        if !self.inner_loops.0.get(&run.key).is_some_and(is_due) {
            return Ok(None);
        }
        let recording = record(self);
        let isa = self.linked.callbacks.isa;
        let differentiates = self.arithmetic.differentiates();
        let history = self.inner_loops.0.entry(run.key).or_default();
        let compile = |body: &Body, can_be_fatal| {
            crate::emit::inner_loop(body, differentiates, can_be_fatal, isa).ok()
        };
        let Some(calls) = recording.and_then(|it| history.calls(it, len, compile)) else {
            history.wait = run.trips << history.failures.min(20);
            history.failures += 1;
            return Ok(None);
        };
        history.failures = 0;
        let mut sums = Vec::new();
        for (number, (sum, call)) in calls.into_iter().enumerate() {
            let key = run.key.part(number).part(call.kernel);
            let [containers, symbols] = &call.inputs;
            sums.push((
                sum,
                self.routine(key, &call.operation, &[containers, symbols])?[0],
            ));
        }
        Ok(Some(sums))
    }
}

impl History {
    fn calls(
        &mut self,
        Recording { iteration, sums }: Recording,
        len: usize,
        compile: impl Fn(&Body, bool) -> Option<Kernel>,
    ) -> Option<Vec<(Sum, Call)>> {
        self.is_over_pairs(&iteration).then_some(())?;
        let mut calls = Vec::new();
        for (sum, summand) in sums {
            let summand = Summand::new(&iteration, summand)?;
            (summand.degree() > 1 || self.pairs >= LINEAR_ROWS).then_some(())?;
            let count = self.kernels.len();
            if !self.kernels.contains_key(&summand.body) && count < MOST_KERNELS {
                let kernel = Arc::new(compile(&summand.body, iteration.can_be_fatal)?);
                self.kernels.insert(summand.body.clone(), (count, kernel));
            }
            calls.push((sum, self.call(&iteration, summand, len)?));
        }
        Some(calls)
    }

    /// Whether it reads the containers that it read before, and those are small
    /// beside its rows.
    fn is_over_pairs(&mut self, iteration: &Iteration) -> bool {
        let containers = || iteration.lookups.iter().map(|lookup| &lookup.container);
        let place = |container: &Value| container.scalars().as_ptr();
        let are_same = containers()
            .map(place)
            .eq(self.containers.iter().map(place));
        if !are_same {
            self.containers = containers().cloned().collect();
            self.readers.clear();
        }
        are_same && containers().all(|it| ROWS_PER_ELEMENT * it.scalars().len() <= self.pairs)
    }

    fn call(&mut self, iteration: &Iteration, summand: Summand, len: usize) -> Option<Call> {
        let (number, kernel) = self.kernels.get(&summand.body)?;
        let (sources, containers) = sources(iteration);
        let choosers = sources.iter().map(|source| source.by).collect();
        let reader = self.readers.entry((*number, choosers)).or_insert_with(|| {
            let kernel = kernel.clone();
            Arc::new(Reader { kernel, sources })
        });
        let run = Run {
            len,
            numbers: summand.numbers,
            lines: iteration.lookups.iter().map(|lookup| lookup.line).collect(),
        };
        let inner = InnerLoop {
            reader: reader.clone(),
            runs: vec![run],
        };
        Some(Call {
            kernel: *number,
            operation: Operation::InnerLoop(Arc::new(inner)),
            inputs: [containers, summand.symbols],
        })
    }
}

/// Also the containers that depend on parameters, each once and end to end.
fn sources(iteration: &Iteration) -> (Vec<Source>, Vec<Scalar>) {
    let mut starts = FxHashMap::default();
    let mut joined = Vec::new();
    let mut sources = Vec::new();
    for lookup in &iteration.lookups {
        let elements = lookup.container.scalars();
        let container = if lookup.has_symbols {
            Container::Input(*starts.entry(elements.as_ptr()).or_insert_with(|| {
                joined.extend_from_slice(elements);
                joined.len() - elements.len()
            }))
        } else {
            Container::Data(lookup.container.clone())
        };
        let by = lookup.by;
        sources.push(Source { container, by });
    }
    (sources, joined)
}
