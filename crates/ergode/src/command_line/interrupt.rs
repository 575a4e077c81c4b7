//! Ctrl-C.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use signal_hook::consts::SIGINT;

const INTERRUPTED: u8 = 130;

/// Ctrl-C ends the process at once, except that the first one during [`Interrupt::deferred`] only asks it to.
pub struct Interrupt {
    /// Whether the next signal ends the process. A signal also sets it.
    armed: Arc<AtomicBool>,
    received: Cell<bool>,
}

impl Interrupt {
    pub fn install() -> Interrupt {
        let armed = Arc::new(AtomicBool::new(true));
        // Without handlers Ctrl-C still ends the process, only less gently.
        let _ = signal_hook::flag::register_conditional_shutdown(SIGINT, INTERRUPTED.into(), armed.clone())
            .and_then(|_| signal_hook::flag::register(SIGINT, armed.clone()));
        // A limit on the size of files then fails a write, as a full disk does, and doesn't end the process.
        #[cfg(unix)]
        let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
        Interrupt { armed, received: Cell::new(false) }
    }

    /// Runs `work`, which should stop soon after the function that it is given returns true.
    pub fn deferred<T>(&self, work: impl FnOnce(&dyn Fn() -> bool) -> T) -> T {
        self.armed.store(false, SeqCst);
        let result = work(&|| self.armed.load(SeqCst));
        self.received.set(self.armed.swap(true, SeqCst));
        result
    }

    pub fn exit_code(&self) -> u8 {
        if self.received.get() { INTERRUPTED } else { 0 }
    }
}
