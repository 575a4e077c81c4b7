//! Errors, panics and prints on their way to the caller.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use crate::Outcome;

pub type PrintCallback = Option<unsafe extern "C" fn(*const c_char, usize)>;

/// It is called with the lock held, so it need not be safe for threads.
static CALLBACK: Mutex<PrintCallback> = Mutex::new(None);
static HAS_PRINTED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// What the program has printed in this call. It may be running on a stack of
    /// ours, where a client's interpreter can't be called back.
    static PRINTED: RefCell<String> = const { RefCell::new(String::new()) };
}

/// From now on the program's prints are held until the end of each call.
pub fn hold_prints() {
    ergode_compile::print_with(|text| {
        HAS_PRINTED.store(true, Relaxed);
        PRINTED.with_borrow_mut(|printed| printed.push_str(text));
    });
}

/// Runs a part of the program again, without repeating its prints.
pub fn silently<T>(work: impl FnOnce() -> T) -> T {
    let earlier = PRINTED.take();
    let result = work();
    PRINTED.set(earlier);
    result
}

pub fn set_print_callback(callback: PrintCallback) {
    *CALLBACK.lock().unwrap_or_else(PoisonError::into_inner) = callback;
}

fn release_prints() {
    if !HAS_PRINTED.load(Relaxed) {
        return;
    }
    let text = PRINTED.take();
    if text.is_empty() {
        return;
    }
    match *CALLBACK.lock().unwrap_or_else(PoisonError::into_inner) {
        // SAFETY: The caller gave a function that takes text and its length.
        Some(callback) => unsafe { callback(text.as_ptr().cast(), text.len()) },
        // A closed stream is no reason to fail.
        None => drop(std::io::stdout().write_all(text.as_bytes())),
    }
}

/// Where the caller wants a message if a call fails. It is null, or can be
/// written to.
#[repr(transparent)]
pub struct ErrorPlace(pub *mut *mut c_char);

impl ErrorPlace {
    /// Does the work of the exported function `name`. If that fails or panics, it
    /// leaves a message that the caller must free.
    pub fn guard<T>(self, name: &str, work: impl FnOnce() -> Outcome<T>) -> Option<T> {
        let call = || {
            let outcome = work();
            release_prints();
            outcome.map_err(|why| why.to_string())
        };
        let why = match catch_unwind(AssertUnwindSafe(call)) {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(why)) => why,
            Err(panic) => describe(&*panic),
        };
        let why = why.trim_start_matches("error: ").trim_end();
        if !self.0.is_null() {
            let message = c_text(&format!("{name}() failed: {why}\n"));
            // SAFETY: It is not null, so it can be written to.
            unsafe { self.0.write(message.into_raw()) };
        }
        None
    }

    /// The same, with the status that most of the functions return.
    pub fn status(self, name: &str, work: impl FnOnce() -> Outcome) -> c_int {
        self.guard(name, work).map_or(-1, |()| 0)
    }
}

fn describe(panic: &(dyn Any + Send)) -> String {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or(panic.downcast_ref::<&str>().copied());
    format!("a bug in ergode: {}", message.unwrap_or("it panicked"))
}

pub fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "?")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let mut message = std::ptr::null_mut();
        let status = ErrorPlace(&raw mut message).status("name", || panic!("a\0b"));
        // SAFETY: The guard made it with `into_raw`.
        let message = unsafe { CString::from_raw(message) };
        assert_eq!(status, -1);
        assert_eq!(&*message, c"name() failed: a bug in ergode: a?b\n");
        let nowhere = ErrorPlace(std::ptr::null_mut());
        assert_eq!(nowhere.status("name", || panic!("again")), -1);
    }
}
