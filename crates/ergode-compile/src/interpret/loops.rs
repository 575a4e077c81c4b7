//! Loops, including those that end after an unknown number of iterations.
//!
//! When some cases leave a loop early, its body goes on running for the others
//! under a narrower guard, with counters and indices still known. The cases
//! join again at the end, where every variable that was written meanwhile gets
//! the last value written under a true guard.

use ergode_lang::{Expr, NodeId, Slot, Statement, StatementKind};

use super::statement::Flow;
use super::{Arithmetic, Context, Key, Machine};
use crate::fault::Outcome;
use crate::scalar::{Op, mix};
use crate::value::{Scalar, Value};

/// A short innermost loop that is reached often gets sites of its own for each
/// iteration, so that `mu[k]` is one value for a whole batch, and a running sum
/// is no recurrence.
pub const UNROLL_REPEATS: usize = 8;
const UNROLL_TRIPS: usize = 24;
const UNROLL_COPIES: usize = 64;

/// So does each element of a short container that is worked on often.
const UNROLL_ELEMENTS: usize = 10;

/// A loop that cannot have more iterations than this is traced to its end,
/// whenever it may be left.
const ALWAYS_TRACED: usize = 16;

/// A `while` that has had so many iterations may well never end.
const ENDLESS: usize = 1 << 20;

/// The guards of the cases that have left the running loops' iterations, by
/// either statement.
#[derive(Default)]
pub struct Exits {
    pub breaks: Vec<Scalar>,
    pub continues: Vec<Scalar>,
}

struct SourceLoop<'p> {
    statement: &'p Statement,
    body: &'p [Statement],
    /// The most iterations that it can have, if that is known.
    trips: Option<usize>,
    /// About how often it is reached.
    repeats: usize,
}

impl<'p, A: Arithmetic> Machine<'p, A> {
    pub(super) fn run_while(
        &mut self,
        statement: &'p Statement,
        condition: &'p Expr,
        body: &'p [Statement],
    ) -> Outcome<Flow> {
        self.run_loop(
            SourceLoop {
                statement,
                body,
                trips: None,
                repeats: self.context.repeats,
            },
            |machine, _| machine.eval_scalar(condition),
        )
    }

    pub(super) fn run_for(
        &mut self,
        statement: &'p Statement,
        slot: Slot,
        [low, high]: [&'p Expr; 2],
        body: &'p [Statement],
    ) -> Outcome<Flow> {
        let mut first = self.eval_scalar(low)?;
        let last = self.eval_scalar(high)?;
        let trips = self
            .known(first)
            .zip(self.known(last))
            .map(|(first, last)| (last - first + 1.0) as usize);
        let looped = SourceLoop {
            statement,
            body,
            trips,
            repeats: self.context.repeats,
        };
        let key = self.key(statement.id);
        let mut run = trips.and_then(|trips| self.start_run(key, trips));
        if let Some(started) = &run
            && self.call_for_loop(started, statement, first.as_number())?
        {
            first = last;
            run = None;
        }
        let flow = self.run_loop(looped, |machine, trip| {
            // Stan evaluates the upper bound afresh for every iteration.
            let last = if trip == 0 {
                last
            } else {
                machine.eval_scalar(high)?
            };
            let key = machine.key(statement.id);
            let counter = machine.binary(key, Op::Add, first, (trip as f64).into());
            machine.bind(slot, Value::Scalar(counter));
            Ok(machine.binary(key, Op::LessOrEqual, counter, last))
        })?;
        if let Some(run) = run {
            self.end_run(run);
        }
        Ok(flow)
    }

    /// Runs the body of a `for` once, with this value of its counter.
    pub(super) fn run_one_iteration(
        &mut self,
        statement: &'p Statement,
        slot: Slot,
        counter: Scalar,
        body: &'p [Statement],
    ) -> Outcome<Flow> {
        let looped = SourceLoop {
            statement,
            body,
            trips: Some(1),
            repeats: 1,
        };
        self.run_loop(looped, |machine, trip| {
            machine.bind(slot, Value::Scalar(counter));
            Ok(f64::from(trip == 0).into())
        })
    }

    /// `begin` sets up an iteration, and gives the condition for running it.
    fn run_loop(
        &mut self,
        looped: SourceLoop<'p>,
        mut begin: impl FnMut(&mut Self, usize) -> Outcome<Scalar>,
    ) -> Outcome<Flow> {
        let outer = self.context;
        let key = self.key(looped.statement.id);
        let copies = self.copies(&looped);
        let breaks = self.exits.breaks.len();
        let returns = self.returns.len();
        let scope = self.open_scope();
        let mut counted = self.watchdog.statements;
        for trip in 0.. {
            let step = first_step(looped.statement.id) + trip as u64;
            let visit = mix(outer.visit, step);
            let iteration = self.branches.tick();
            let repeats = outer
                .repeats
                .saturating_mul(looped.trips.unwrap_or(UNROLL_REPEATS));
            self.context = match copies {
                Some(copies) => Context {
                    visit,
                    iteration,
                    path: mix(outer.path, step),
                    copies,
                    ..outer
                },
                None => Context {
                    visit,
                    iteration,
                    repeats,
                    ..outer
                },
            };
            let flow = begin(self, trip).and_then(|condition| {
                let now = self.watchdog.statements;
                let work = 2 + now - std::mem::replace(&mut counted, now);
                let runs = self.known(condition).is_some_and(|truth| truth != 0.0);
                runs.then(|| self.finish_loop(looped.statement, work, [outer.visit, step]))
                    .flatten()
                    .unwrap_or_else(|| self.iterate(&looped, trip, condition, scope.guard))
            });
            match flow {
                Ok(Flow::Next) => {}
                Ok(Flow::Left) => break,
                Err(fault)
                    if self.branches.guard == scope.guard && self.exits.breaks.len() == breaks =>
                {
                    return Err(fault);
                }
                Err(fault) => {
                    self.defer(key, fault)?;
                    break;
                }
            }
        }
        self.context = outer;
        let guards = self.exits.breaks.split_off(breaks);
        Ok(self.rejoin(key, &scope, &guards, self.returns.len() == returns))
    }

    /// One iteration of a loop that was entered under the guard `entry`.
    #[inline]
    fn iterate(
        &mut self,
        looped: &SourceLoop<'p>,
        trip: usize,
        condition: Scalar,
        entry: Scalar,
    ) -> Outcome<Flow> {
        let key = self.key(looped.statement.id);
        if looped.body.is_empty() {
            self.keep_watch()?;
        }
        match self.known(condition) {
            Some(0.0) => {
                self.exits.breaks.push(self.branches.guard);
                return Ok(Flow::Left);
            }
            Some(_) => {}
            None => {
                let ends = self.binary(key, Op::Not, condition, Scalar::ZERO);
                let ends = self.guarded(key.part(0), ends);
                self.exits.breaks.push(ends);
                self.branches.guard = self.guarded(key.part(1), condition);
            }
        }
        if self.branches.guard != entry && looped.trips.is_none_or(|trips| trips > ALWAYS_TRACED) {
            self.limit_loop(looped.statement.id, trip, looped.repeats)
                .map_err(|fault| self.locate(fault, looped.statement.span))?;
        }
        if trip == ENDLESS && looped.trips.is_none() {
            self.require_nothing_to_print()?;
        }
        let continues = self.exits.continues.len();
        let exits = self.exit_count();
        let scope = self.open_scope();
        let first_term = self.arithmetic.noted_terms();
        let flow = match self.run(looped.body) {
            Err(fault) if self.exits.continues.len() > continues => {
                self.defer(key, fault).map(|()| Flow::Left)?
            }
            flow => flow?,
        };
        if !self.in_library {
            let place = looped.statement.span;
            self.arithmetic.note_iteration(place, first_term);
        }
        if self.exits.continues.len() == continues {
            return Ok(flow);
        }
        let mut guards = self.exits.continues.split_off(continues);
        guards.extend((flow == Flow::Next).then_some(self.branches.guard));
        Ok(self.rejoin(key.part(2), &scope, &guards, self.exit_count() == exits))
    }

    /// Goes on with the cases under `guards`. They are `all` of those that
    /// entered the scope, but for any that failed.
    fn rejoin(
        &mut self,
        key: Key,
        scope: &super::branch::Scope,
        guards: &[Scalar],
        all: bool,
    ) -> Flow {
        if guards.is_empty() {
            return Flow::Left;
        }
        if guards != [scope.guard] {
            let or = |any, &guard| self.binary(key, Op::Or, any, guard);
            self.branches.guard = if all {
                scope.guard
            } else {
                guards[1..].iter().fold(guards[0], or)
            };
            self.replay(key, scope);
        }
        Flow::Next
    }

    /// How many cases have left the running functions and loops.
    pub(super) fn exit_count(&self) -> usize {
        self.returns.len() + self.exits.breaks.len() + self.exits.continues.len()
    }

    /// Whether this code runs often enough for its rows to be batched.
    pub(super) fn is_often_reached(&self) -> bool {
        A::BATCHES && self.context.repeats >= UNROLL_REPEATS
    }

    /// Whether to keep the elements of a container of this length in different
    /// sites.
    pub(super) fn separates(&self, len: usize) -> bool {
        let Context {
            repeats, copies, ..
        } = self.context;
        A::BATCHES
            && len <= UNROLL_ELEMENTS
            && repeats >= UNROLL_REPEATS.max(2 * len)
            && copies * len <= UNROLL_COPIES
    }

    /// How many paths there will be in all, if the loop is to be unrolled.
    fn copies(&self, looped: &SourceLoop<'p>) -> Option<usize> {
        let limit = self
            .limits
            .get(looped.statement.id)
            .map(|limit| limit.min(looped.trips.unwrap_or(limit)));
        let short = looped
            .trips
            .filter(|&trips| trips <= UNROLL_TRIPS && self.context.repeats >= UNROLL_REPEATS);
        let copies = limit.or(short).filter(|_| A::BATCHES)?.max(1) * self.context.copies;
        (copies <= UNROLL_COPIES && !has_loop(looped.body)).then_some(copies)
    }
}

/// What tells a loop's first iteration from all others. Each later one has the
/// next number.
pub fn first_step(id: NodeId) -> u64 {
    u64::from(id.0) << 32
}

fn has_loop(statements: &[Statement]) -> bool {
    statements.iter().any(|statement| match &statement.kind {
        StatementKind::For { .. } | StatementKind::While { .. } => true,
        StatementKind::If {
            then, otherwise, ..
        } => has_loop(then) || has_loop(otherwise),
        _ => false,
    })
}
