//! Giving up on an evaluation that takes far more work than usual.
//!
//! Far from the posterior a solver may need a million steps, and a loop may
//! never end. Work is counted, in statements of the interpreter, so whether an
//! evaluation is given up depends only on its point. It is left by unwinding,
//! as on an [interruption](crate::interruptible).

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// How many statements a piece of a routine's work, such as 32 steps of a
/// solver, counts as.
pub(crate) const STEP: u64 = 16_000;

thread_local! {
    static LEFT: Cell<Option<u64>> = const { Cell::new(None) };
}

struct Spent;

/// The result of `work` and how much it took, unless that is over `limit`.
pub fn within_budget<T>(limit: u64, work: impl FnOnce() -> T) -> Option<(T, u64)> {
    LEFT.set(Some(limit));
    let outcome = catch_unwind(AssertUnwindSafe(work));
    let left = LEFT.take().unwrap_or(0);
    match outcome {
        Ok(result) => Some((result, limit - left)),
        Err(payload) if payload.is::<Spent>() => None,
        Err(payload) => resume_unwind(payload),
    }
}

/// The limit that suits a function whose usual evaluation takes this much.
pub fn budget_for(usual: u64) -> u64 {
    10 * usual + 32 * STEP
}

#[inline]
pub(crate) fn is_limited() -> bool {
    LEFT.get().is_some()
}

#[inline]
pub(crate) fn spend(amount: u64) {
    match LEFT.get().map(|left| left.checked_sub(amount)) {
        None => {}
        Some(None) => resume_unwind(Box::new(Spent)),
        Some(left) => LEFT.set(left),
    }
}
