//! Tracing what has no fixed shape, by assuming one and checking the assumption
//! at run time.
//!
//! A loop or a recursion whose end is not known is traced up to a limit, and a
//! size that is not known is taken to be what it is at some point. Where an
//! assumption fails, the interpreter takes that evaluation, and the evaluator
//! may have the program traced again around the new point.

use ergode_lang::NodeId;
use rustc_hash::FxHashMap;

use super::{Arithmetic, Key, Machine};
use crate::fault::{Outcome, Severity, Unknown};
use crate::scalar::{Op, mix};
use crate::value::Scalar;

/// The most iterations and recursive calls that one trace follows on
/// assumption.
const BUDGET: usize = 2_000_000;

/// A point far out may need thousands of iterations, which a trace would then
/// follow in every row, though the interpreter need do so only once. So limits
/// are capped, at first at so many steps in a row, or else so many in all.
const FIRST_CAP: usize = 64;
const FIRST_TOTAL: usize = 16_000;

/// A formula has no versions, so its loops are followed to their ends. Besides
/// a search through an argument, they may have this many iterations, and may
/// make about this many expressions for each.
const FORMULA_TRIPS: usize = 64;
const FORMULA_TRIP_SIZE: usize = 100;

/// How far to follow each loop and recursion.
#[derive(Debug, Clone, Default)]
pub struct Limits {
    by_node: FxHashMap<NodeId, usize>,
    /// Whether any has changed during this trace, which then has rows of
    /// several shapes.
    pub changed: bool,
    /// Whether they have grown to suit the point, in an earlier trace.
    pub are_settled: bool,
    /// How many times the cap has been doubled.
    pub doublings: u32,
    /// Whether the cap has kept one from growing.
    pub are_capped: bool,
    spent: usize,
    /// Present if nothing is to be assumed, since the running statement can be
    /// deferred instead. It is how much more work that vector lanes do not
    /// speed up the statement may trace.
    pub allowance: Option<usize>,
    /// For a formula, the length of the longest container among its arguments.
    pub longest: usize,
}

impl Limits {
    pub fn get(&self, node: NodeId) -> Option<usize> {
        self.by_node.get(&node).copied()
    }

    /// The same limits, for another trace.
    pub fn renewed(&self) -> Limits {
        Limits {
            by_node: self.by_node.clone(),
            ..Limits::default()
        }
    }

    /// The same, for tracing again around the same point.
    pub fn settled(self) -> Limits {
        Limits {
            are_settled: true,
            changed: false,
            spent: 0,
            ..self
        }
    }

    pub fn are_same(&self, other: &Limits) -> bool {
        self.by_node == other.by_node
    }

    fn are_spent(&self) -> bool {
        self.spent > BUDGET
    }
}

impl<A: Arithmetic> Machine<'_, A> {
    /// Whether a trace may go on under an assumption.
    pub(super) fn may_assume(&self) -> bool {
        !A::IS_FORMULA && self.limits.allowance.is_none()
    }

    /// Counts work against the allowance, if there is one.
    #[inline]
    pub(super) fn use_allowance(&mut self, work: usize) -> Outcome<()> {
        if let Some(left) = &mut self.limits.allowance {
            let spent = || Severity::Untraceable.fault("it is too long to trace");
            *left = left.checked_sub(work).ok_or_else(spent)?;
        }
        Ok(())
    }

    /// Allows one more iteration after `done` of a loop that may have ended,
    /// and that is reached about `repeats` times.
    pub(super) fn limit_loop(&mut self, node: NodeId, done: usize, repeats: usize) -> Outcome<()> {
        let what = Unknown::Iterations;
        if !A::IS_FORMULA {
            return self.limit(node, done, 2 + done / 4, repeats, what);
        }
        let trips = FORMULA_TRIPS + self.limits.longest;
        let size = self.arithmetic.footprint() / A::OPERATION_BYTES;
        if done < trips && size < trips * FORMULA_TRIP_SIZE {
            Ok(())
        } else {
            Err(what.fault())
        }
    }

    /// Allows one more step after `done`, if that is within the limit. The
    /// limit is kept `margin` past any step that is really taken.
    pub(super) fn limit(
        &mut self,
        node: NodeId,
        done: usize,
        margin: usize,
        repeats: usize,
        what: Unknown,
    ) -> Outcome<()> {
        if self.limits.allowance.is_some() {
            return Err(what.fault());
        }
        let old = self.limits.get(node).unwrap_or(0);
        let wanted = done + 1 + margin;
        let first_cap = FIRST_CAP.max(FIRST_TOTAL / repeats.max(1));
        let cap = old.max(first_cap << self.limits.doublings);
        let may_grow = !self.limits.are_settled && wanted > old;
        let is_taken = done == 0
            || may_grow
                && self
                    .hint(self.branches.guard)
                    .is_some_and(|guard| guard != 0.0);
        let limits = &mut self.limits;
        let limit = if is_taken {
            wanted.clamp(old, cap)
        } else {
            old
        };
        limits.are_capped |= is_taken && done >= cap;
        if limits.by_node.insert(node, limit) != Some(limit) {
            limits.changed = true;
        }
        limits.spent += 1;
        if done < limit && !limits.are_spent() {
            Ok(())
        } else {
            Err(what.fault())
        }
    }

    /// The value of something that a trace cannot do without.
    #[inline]
    pub(super) fn need(&mut self, scalar: Scalar, what: Unknown) -> Outcome<f64> {
        self.known(scalar)
            .map_or_else(|| self.assume(scalar, what), Ok)
    }

    #[cold]
    fn assume(&mut self, scalar: Scalar, what: Unknown) -> Outcome<f64> {
        // On a side that is not taken, the value may be anything.
        let is_taken = self
            .hint(self.branches.guard)
            .is_some_and(|guard| guard != 0.0);
        let value = self
            .hint(scalar)
            .filter(|_| is_taken)
            .ok_or_else(|| what.fault())?;
        let key = Key(mix(
            self.context.path,
            scalar.symbol().map_or(0, |symbol| symbol.site.0.into()),
        ));
        let differs = self.binary(key, Op::NotEqual, scalar, value.into());
        let differs = self.guarded(key, differs);
        self.arithmetic.fail_if(key, differs, &what.fault());
        Ok(value)
    }

    /// Whether the trace has grown too large to go on with.
    pub(super) fn is_exhausted(&self) -> bool {
        self.limits.are_spent() || self.arithmetic.is_full()
    }

    fn hint(&mut self, scalar: Scalar) -> Option<f64> {
        scalar
            .number()
            .or_else(|| self.arithmetic.hint(scalar.symbol()?))
    }
}
