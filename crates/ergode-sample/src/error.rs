//! Why a run failed.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// An error from a target or a sink.
pub type TargetError = Box<dyn std::error::Error + Send + Sync>;

/// Why a run failed.
#[derive(Debug)]
pub enum Error {
    /// A setting is out of range.
    Settings(String),
    /// The method can't serve the target. The message names one that can.
    Unsuitable(String),
    /// No starting point had a finite log density and gradient.
    Initialisation {
        /// How many points were tried.
        attempts: u32,
        /// The first of them.
        point: Vec<f64>,
        /// What the target has to say about that point.
        reason: Option<TargetError>,
    },
    /// A chain that has no Metropolis test left its target for good.
    BlewUp { step_size: f64 },
    /// A chain was asked to stop in the middle of an iteration. The runner
    /// doesn't report it.
    Stopped,
    /// The target, a sink or the operating system reported an error.
    Fatal(TargetError),
}

/// Turns the unwinding that [`Target::host`](crate::Target::host) allows into
/// [`Error::Stopped`].
pub(crate) fn stoppable<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        match payload.is::<Arc<AtomicBool>>() {
            true => Err(Error::Stopped),
            false => resume_unwind(payload),
        }
    })
}

/// Refuses settings that break a rule.
pub(crate) fn require(holds: bool, rule: &str) -> Result<(), Error> {
    if holds {
        Ok(())
    } else {
        Err(Error::Settings(rule.into()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Settings(problem) | Error::Unsuitable(problem) => f.write_str(problem),
            Error::BlewUp { step_size } => {
                // Rounding hides that the step was kept as its square root.
                let step_size: f64 = format!("{step_size:.5e}").parse().unwrap_or(*step_size);
                write!(
                    f,
                    "the chain blew up: the step size {step_size} is too large for this target. "
                )?;
                write!(
                    f,
                    "Give a smaller one (--step-size), or use `mala`, which rejects bad steps."
                )
            }
            Error::Stopped => f.write_str("the run was stopped"),
            Error::Initialisation {
                attempts, reason, ..
            } => {
                write!(
                    f,
                    "can't start: the log density or its gradient is not finite at any of {attempts} "
                )?;
                write!(
                    f,
                    "starting points. Check the parameters' bounds, or give other starting values."
                )?;
                reason
                    .iter()
                    .try_for_each(|reason| write!(f, " At the first point:\n{reason}"))
            }
            Error::Fatal(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<TargetError> for Error {
    fn from(error: TargetError) -> Error {
        Error::Fatal(error)
    }
}
