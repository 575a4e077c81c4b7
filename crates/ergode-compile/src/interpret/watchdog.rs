//! Stopping a run that is interrupted, or is about to exhaust memory.
//!
//! Each statement compares two counts, and the system is asked only when they
//! have grown by a good step.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{Arithmetic, Machine, count};
use crate::fault::{Outcome, Severity};
use crate::resources::{interrupt, memory};
use crate::value::Scalar;

/// The largest footprint. Within it, rows and slots can be counted in 32 bits.
const MAX_FOOTPRINT: u64 = 32 << 30;

pub struct Watchdog {
    stop: Option<Arc<AtomicBool>>,
    /// The bytes of the containers made since the system was last asked,
    /// whether or not they are still held.
    made: usize,
    /// How far the footprint and those bytes may go before it is asked again.
    covered: usize,
    pub is_spent: bool,
    /// How many have been run.
    pub statements: u64,
}

impl Watchdog {
    pub fn new() -> Watchdog {
        Watchdog {
            stop: interrupt::stop_flag(),
            made: 0,
            covered: 2 * memory::SMALL,
            is_spent: false,
            statements: 0,
        }
    }
}

impl<A: Arithmetic> Machine<'_, A> {
    #[inline(always)]
    pub(super) fn keep_watch(&mut self) -> Outcome<()> {
        crate::resources::budget::spend(1);
        self.watchdog.statements += 1;
        if let Some(stop) = self
            .watchdog
            .stop
            .as_ref()
            .filter(|stop| stop.load(Relaxed))
        {
            interrupt::leave(stop);
        }
        if self.is_covered() {
            Ok(())
        } else {
            self.require_memory(0, &"")
        }
    }

    /// The number of scalars in a container about to be made, if there is room
    /// for it.
    #[inline]
    pub(super) fn room(&mut self, dims: &[usize]) -> Outcome<usize> {
        self.room_for(dims, size_of::<Scalar>())
    }

    /// The same for one whose elements each take an operation, which is
    /// recorded if an operand is a symbol.
    #[inline]
    pub(super) fn room_for_results(
        &mut self,
        dims: &[usize],
        operands: &[&[Scalar]],
    ) -> Outcome<usize> {
        let recorded = if has_symbols(operands) {
            A::OPERATION_BYTES
        } else {
            0
        };
        self.room_for(dims, size_of::<Scalar>() + recorded)
    }

    #[inline]
    fn room_for(&mut self, dims: &[usize], bytes_each: usize) -> Outcome<usize> {
        let count = count(dims)?;
        self.watchdog.made += count * bytes_each;
        if !self.is_covered() {
            self.require_memory(
                count * bytes_each,
                &format_args!("a container of size {dims:?}"),
            )?;
        }
        Ok(count)
    }

    /// Makes sure of room for a step that needs this many bytes for a while.
    pub(super) fn reserve(&mut self, bytes: usize) -> Outcome<()> {
        self.watchdog.made += bytes;
        if self.is_covered() {
            Ok(())
        } else {
            self.require_memory(bytes, &"this step")
        }
    }

    #[inline(always)]
    fn footprint(&self) -> usize {
        self.arithmetic.footprint() + self.branches.footprint()
    }

    #[inline(always)]
    fn is_covered(&self) -> bool {
        self.footprint() + self.watchdog.made <= self.watchdog.covered
    }

    /// The `latest` request, of so many `bytes`, takes the blame if it is
    /// large.
    #[cold]
    fn require_memory(&mut self, bytes: usize, latest: &dyn Display) -> Outcome<()> {
        if self.arithmetic.runs_out_of_symbols() {
            return Err(Severity::Untraceable.fault("the program is too long to compile"));
        }
        let footprint = self.footprint();
        let covered = footprint + (footprint / 8).clamp(2 * memory::SMALL, 16 * memory::SMALL);
        let outcome = match footprint as u64 {
            MAX_FOOTPRINT.. => Err(format!("is over the limit of {} GiB", MAX_FOOTPRINT >> 30)),
            // A vector that can't grow in place moves to one of twice its size.
            _ => memory::require_with_spare(covered + self.watchdog.made, covered),
        };
        self.watchdog.is_spent = outcome.is_err();
        outcome.map_err(|why| {
            Severity::Fatal.fault(match bytes {
                memory::SMALL.. => format!("{latest} {why}"),
                _ => format!(
                    "the program's work so far {why}; is there a loop or a recursion that never ends?"
                ),
            })
        })?;
        self.watchdog.made = 0;
        self.watchdog.covered = covered;
        Ok(())
    }
}

/// A guess, from the last element of each.
#[inline]
pub fn has_symbols(operands: &[&[Scalar]]) -> bool {
    operands
        .iter()
        .any(|all| all.last().is_some_and(|last| last.is_symbol()))
}
