//! Ctrl-C, and the signals by which a batch scheduler or a closing terminal
//! asks a process to end.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

const INTERRUPTED: u8 = 130;

/// A signal ends the process at once, except during [`Interrupt::deferred`],
/// when only a second Ctrl-C does.
pub struct Interrupt {
    is_immediate: Arc<AtomicBool>,
    received: Arc<AtomicBool>,
}

impl Interrupt {
    pub fn install() -> Interrupt {
        let interrupt = Interrupt {
            is_immediate: Arc::new(true.into()),
            received: Arc::default(),
        };
        // Without handlers a signal still ends the process, only less gently.
        // They run in this order.
        let _ = flag::register_conditional_shutdown(
            SIGINT,
            INTERRUPTED.into(),
            interrupt.received.clone(),
        );
        for signal in signals() {
            let _ = flag::register_conditional_shutdown(
                signal,
                INTERRUPTED.into(),
                interrupt.is_immediate.clone(),
            );
            let _ = flag::register(signal, interrupt.received.clone());
        }
        // A limit on the size of files then fails a write, as a full disk does,
        // and doesn't end the process.
        #[cfg(unix)]
        let _ = flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
        interrupt
    }

    /// Runs `work`, which should stop soon after the function that it is given
    /// returns true.
    pub fn deferred<T>(&self, work: impl FnOnce(&dyn Fn() -> bool) -> T) -> T {
        self.is_immediate.store(false, SeqCst);
        let result = work(&|| self.received.load(SeqCst));
        self.is_immediate.store(true, SeqCst);
        result
    }

    pub fn exit_code(&self) -> u8 {
        if self.received.load(SeqCst) {
            INTERRUPTED
        } else {
            0
        }
    }
}

#[cfg(not(unix))]
fn signals() -> Vec<c_int> {
    vec![SIGINT, SIGTERM]
}

/// `nohup` has a process ignore the closing of its terminal, and it must go on
/// doing so.
#[cfg(unix)]
#[allow(unsafe_code)]
fn signals() -> Vec<c_int> {
    // SAFETY: the structure is plain numbers, and with no new action the call
    // only fills it in.
    let ignores_hangup = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    };
    [SIGINT, SIGTERM]
        .into_iter()
        .chain((!ignores_hangup).then_some(libc::SIGHUP))
        .collect()
}
