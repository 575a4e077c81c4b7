//! Standard output and error, which may be closed at any moment, and Ctrl-C.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::TargetError;
use signal_hook::consts::SIGINT;

const INTERRUPTED: u8 = 130;

/// Writes a result. A reader that has left, as `head` does, is not an error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), TargetError> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(why) if why.kind() != ErrorKind::BrokenPipe => {
            Err(format!("can't write the result: {why}").into())
        }
        _ => Ok(()),
    }
}

/// Writes a message. If that fails there is nowhere left to say so.
pub fn tell(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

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
