//! Leaving a program that may never end.
//!
//! The interpreter leaves by unwinding, and not with a fault. Faults are
//! caught, turned into checks and cached on the way up, and none of that may
//! happen to an interruption.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

thread_local! {
    static STOP: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

/// Runs `work`, whose compilations, interpreted evaluations, solvers and matrix
/// routines give up soon after `stop` is set. They unwind with `stop` as the
/// payload, and if that reaches this call it returns `None`. Models and
/// evaluators remain fit for use.
pub fn interruptible<T>(stop: &Arc<AtomicBool>, work: impl FnOnce() -> T) -> Option<T> {
    let outer = STOP.replace(Some(stop.clone()));
    let outcome = catch_unwind(AssertUnwindSafe(work));
    STOP.set(outer);
    outcome
        .map_err(|payload| {
            if !payload.is::<Arc<AtomicBool>>() {
                resume_unwind(payload)
            }
        })
        .ok()
}

/// Runs `work` for another thread, whose flag this is. If it leaves, it unwinds
/// out of this call.
pub fn on_behalf(stop: Option<&Arc<AtomicBool>>, work: impl FnOnce()) {
    match stop {
        Some(stop) => interruptible(stop, work).unwrap_or_else(|| leave(stop)),
        None => work(),
    }
}

/// The flag that asks this thread to stop, if it has one.
pub fn stop_flag() -> Option<Arc<AtomicBool>> {
    STOP.with_borrow(Clone::clone)
}

/// Leaves if this thread has been asked to stop. Routines call it between
/// pieces of long work.
pub fn check() {
    crate::resources::budget::spend(crate::resources::budget::STEP);
    if let Some(stop) =
        STOP.with_borrow(|stop| stop.as_ref().filter(|stop| stop.load(Relaxed)).cloned())
    {
        leave(&stop);
    }
}

#[cold]
pub fn leave(stop: &Arc<AtomicBool>) -> ! {
    resume_unwind(Box::new(stop.clone()))
}
