//! Branches whose condition is not known: both sides run, and selects merge
//! what they did.
//!
//! The *guard* is the condition under which the running code really runs. Terms
//! and checks are made conditional on it, and a fault under it becomes a check.
//! Writes to older variables are logged and undone after each side, so the cost
//! follows the writes and not the size of the variables.

use std::collections::BTreeMap;

use ergode_lang::{Expr, Statement};

use super::statement::Flow;
use super::{Arithmetic, Binding, Key, Machine};
use crate::fault::{Fault, Outcome, Severity, Unknown};
use crate::scalar::Op;
use crate::value::{Scalar, Value};

pub struct Branches {
    pub guard: Scalar,
    /// Ticks as each side and each iteration begins, which tells the variables
    /// inside from those outside.
    pub clock: u64,
    /// When the innermost side began.
    side: u64,
    /// The scalars that the running sides overwrote, oldest first.
    log: Vec<(StackPlace, Scalar)>,
    /// The guarded writes to variables from outside the running loops, oldest
    /// first.
    history: Vec<Write>,
    /// Why a side of the latest branch could not be traced, if one could not.
    obstacle: Option<Box<Fault>>,
}

impl Default for Branches {
    fn default() -> Self {
        Branches {
            guard: Scalar::ONE,
            clock: 0,
            side: 0,
            log: Vec::new(),
            history: Vec::new(),
            obstacle: None,
        }
    }
}

impl Branches {
    pub fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    /// As [`Arithmetic::footprint`].
    #[inline]
    pub fn footprint(&self) -> usize {
        size_of_val(&self.log[..]) + size_of_val(&self.history[..])
    }

    /// Once every case is together again, what some of them wrote no longer
    /// matters.
    #[inline]
    fn forget_history(&mut self) {
        if self.guard == Scalar::ONE {
            self.history.clear();
        }
    }
}

struct Write {
    place: StackPlace,
    born: u64,
    guard: Scalar,
    old: Scalar,
    new: Scalar,
}

/// The start of a loop or an iteration, which some cases may leave before
/// others.
pub struct Scope {
    pub guard: Scalar,
    start: u64,
    history: usize,
}

/// A variable on the stack, and an offset in it.
type StackPlace = (usize, usize);

/// A `return` that was reached, and the guard at the time.
pub struct Return {
    pub guard: Scalar,
    pub value: Value,
}

/// What one side of a branch did.
struct Side<T> {
    result: T,
    /// The guard at its end, and whether cases that left inside it have
    /// narrowed that.
    guard: Scalar,
    narrowed: bool,
    writes: BTreeMap<StackPlace, Scalar>,
}

impl<'p, A: Arithmetic> Machine<'p, A> {
    /// Assigns to scalars of the variable at `place` on the stack.
    #[inline]
    pub(super) fn write(&mut self, place: usize, offset: usize, scalars: &[Scalar]) {
        let Binding { value, born } = &self.stack[place];
        let guard = self.branches.guard;
        if guard.is_symbol() && *born < self.context.iteration {
            let pairs = (offset..).zip(value.scalars()[offset..].iter().zip(scalars));
            let write = |(offset, (&old, &new))| Write {
                place: (place, offset),
                born: *born,
                guard,
                old,
                new,
            };
            self.branches.history.extend(pairs.map(write));
        }
        self.overwrite(place, offset, scalars);
    }

    /// Whether writes to a variable must be recorded, since some cases do not
    /// make them.
    #[inline]
    pub(super) fn is_watched(&self, variable: &Binding) -> bool {
        self.branches.guard.is_symbol()
            && variable.born < self.branches.side.max(self.context.iteration)
    }

    #[inline]
    fn overwrite(&mut self, place: usize, offset: usize, scalars: &[Scalar]) {
        let variable = &mut self.stack[place];
        let target = &mut variable.value.scalars_mut()[offset..][..scalars.len()];
        if variable.born < self.branches.side {
            self.branches.log.extend(
                (offset..)
                    .map(|offset| (place, offset))
                    .zip(target.iter().copied()),
            );
        }
        target.copy_from_slice(scalars);
    }

    #[inline]
    pub(super) fn open_scope(&mut self) -> Scope {
        self.branches.forget_history();
        Scope {
            guard: self.branches.guard,
            start: self.branches.tick(),
            history: self.branches.history.len(),
        }
    }

    /// Gives the variables from outside a scope their values for all the cases
    /// that entered it.
    pub(super) fn replay(&mut self, key: Key, scope: &Scope) {
        let mut values = BTreeMap::new();
        for index in scope.history..self.branches.history.len() {
            let Write {
                place,
                born,
                guard,
                old,
                new,
            } = self.branches.history[index];
            if born < scope.start {
                let value = values.entry(place).or_insert(old);
                *value = if guard == scope.guard {
                    new
                } else {
                    self.select(key.part(place.0), guard, new, *value)
                };
            }
        }
        for ((place, offset), value) in values {
            self.overwrite(place, offset, &[value]);
        }
        self.branches.forget_history();
    }

    pub(super) fn run_both(
        &mut self,
        key: Key,
        condition: Scalar,
        then: &'p [Statement],
        otherwise: &'p [Statement],
    ) -> Outcome<Flow> {
        let exits = self.exit_count();
        let sides = self.sides(key, condition, [then, otherwise], Self::run)?;
        // A side that fails stops the whole run, so only one that leaves
        // narrows the guard.
        let narrowed = self.exit_count() > exits;
        match sides.map(|side| side.filter(|side| side.result == Flow::Next)) {
            [None, None] if narrowed => return Ok(Flow::Left),
            [None, None] => return Err(self.dead_end()),
            [Some(side), None] | [None, Some(side)] => {
                for ((place, offset), new) in side.writes {
                    self.overwrite(place, offset, &[new]);
                }
                if narrowed {
                    self.branches.guard = side.guard;
                }
            }
            [Some(then), Some(otherwise)] => {
                let only_otherwise = otherwise
                    .writes
                    .keys()
                    .filter(|place| !then.writes.contains_key(place));
                for at @ &(place, offset) in then.writes.keys().chain(only_otherwise) {
                    let old = self.stack[place].value.scalars()[offset];
                    let [a, b] =
                        [&then, &otherwise].map(|side| side.writes.get(at).copied().unwrap_or(old));
                    let merged = self.select(key.part(place), condition, a, b);
                    self.overwrite(place, offset, &[merged]);
                }
                if then.narrowed || otherwise.narrowed {
                    self.branches.guard = self.binary(key, Op::Or, then.guard, otherwise.guard);
                }
            }
        }
        self.branches.forget_history();
        Ok(Flow::Next)
    }

    pub(super) fn eval_both(
        &mut self,
        key: Key,
        condition: Scalar,
        sides: [&'p Expr; 2],
    ) -> Outcome<Value> {
        match self.sides(key, condition, sides, Self::eval)? {
            [None, None] => Err(self.dead_end()),
            [Some(side), None] | [None, Some(side)] => Ok(side.result),
            [Some(then), Some(otherwise)] => {
                self.merge(key, condition, &then.result, &otherwise.result)
            }
        }
    }

    /// The value of a function whose returns start at `first`.
    pub(super) fn merge_returns(&mut self, key: Key, first: usize) -> Outcome<Value> {
        let mut merged = None;
        while self.returns.len() > first
            && let Some(Return { guard, value }) = self.returns.pop()
        {
            merged = Some(match merged {
                Some(later) => {
                    self.merge(key.part(self.returns.len() - first), guard, &value, &later)?
                }
                None => value,
            });
        }
        Ok(merged.unwrap_or(Value::NOTHING))
    }

    pub(super) fn merge(
        &mut self,
        key: Key,
        condition: Scalar,
        then: &Value,
        otherwise: &Value,
    ) -> Outcome<Value> {
        if then.dims() != otherwise.dims() || (matches!(then, Value::Text(_)) && then != otherwise)
        {
            let is_taken = self.need(condition, Unknown::Size)? != 0.0;
            let side = if is_taken { then } else { otherwise };
            return Ok(side.clone());
        }
        let mut merged = then.clone();
        for (a, &b) in merged.scalars_mut().iter_mut().zip(otherwise.scalars()) {
            *a = self.select(key, condition, *a, b);
        }
        Ok(merged)
    }

    /// Turns a fault under an unknown guard into a check.
    pub(super) fn defer(&mut self, key: Key, fault: Box<Fault>) -> Outcome<()> {
        let is_stuck =
            fault.severity == Severity::Untraceable && (!self.may_assume() || self.is_exhausted());
        if is_stuck || self.watchdog.is_spent {
            return Err(fault);
        }
        self.arithmetic.fail_if(key, self.branches.guard, &fault);
        if fault.severity == Severity::Untraceable {
            self.branches.obstacle = Some(fault);
        }
        Ok(())
    }

    /// The guard, narrowed by a further condition.
    pub(super) fn guarded(&mut self, key: Key, condition: Scalar) -> Scalar {
        match self.branches.guard {
            Scalar::ONE => condition,
            guard => self.binary(key, Op::And, guard, condition),
        }
    }

    /// Runs both sides from the same state, and leaves that state. A side that
    /// fails gives `None`.
    fn sides<Code, T>(
        &mut self,
        key: Key,
        condition: Scalar,
        [then, otherwise]: [Code; 2],
        run: fn(&mut Self, Code) -> Outcome<T>,
    ) -> Outcome<[Option<Side<T>>; 2]> {
        self.branches.obstacle = None;
        let opposite = self.binary(key, Op::Not, condition, Scalar::ZERO);
        Ok([
            self.side(key.part(0), condition, then, run)?,
            self.side(key.part(1), opposite, otherwise, run)?,
        ])
    }

    fn side<Code, T>(
        &mut self,
        key: Key,
        condition: Scalar,
        code: Code,
        run: fn(&mut Self, Code) -> Outcome<T>,
    ) -> Outcome<Option<Side<T>>> {
        let outer = self.branches.guard;
        let context = self.context;
        let mark = self.branches.log.len();
        let entry = self.guarded(key, condition);
        self.branches.guard = entry;
        let start = self.branches.tick();
        let side = std::mem::replace(&mut self.branches.side, start);
        let result = run(self, code)
            .map(Some)
            .or_else(|fault| self.defer(key, fault).map(|()| None))?;
        self.branches.side = side;
        self.context = context;
        let guard = std::mem::replace(&mut self.branches.guard, outer);
        let mut writes = BTreeMap::new();
        for ((place, offset), old) in self.branches.log.drain(mark..).rev() {
            let new = std::mem::replace(&mut self.stack[place].value.scalars_mut()[offset], old);
            writes.entry((place, offset)).or_insert(new);
        }
        Ok(result.map(|result| Side {
            result,
            guard,
            narrowed: guard != entry,
            writes,
        }))
    }

    /// The fault of a branch whose sides have both stopped.
    #[cold]
    fn dead_end(&mut self) -> Box<Fault> {
        let message = "whichever way this condition goes, what follows stops the program";
        let obstacle = self.branches.obstacle.take();
        obstacle.unwrap_or_else(|| Severity::Reject.fault(message))
    }
}
