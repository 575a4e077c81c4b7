//! Samplers, warm-up and the chain runner, on any target density.
//!
//! A [`Chain`] is a serialisable state machine that asks for the density at a
//! point and is told it. It never calls the target, so it can be saved between
//! any two gradients, moved to another worker, or stepped in a batch with
//! others. Methods that do more wrap it. [`run`] drives the chains of a
//! [`Target`], or of any other [`Source`], on threads and hands their draws to
//! [`Sink`]s.
//!
//! The modules are layers, and each imports only from those below it:
//!
//! | Modules, from the top | Job |
//! |---|---|
//! | [`approximate`], [`compose`], [`score`] | Approximations, users' own kernels, and generators |
//! | `run` | Chains on threads, with progress, output and checkpoints |
//! | `method` | The methods by name, `auto` among them, and their registry |
//! | `probe` | One chain's counted access to its target |
//! | `chain` | A kernel and its warm-up, as one state machine |
//! | `adapt` | Warm-up, and the fitting of maps |
//! | `kernel` | NUTS, HMC, MALA, ULA, the random walk and the slice sampler |
//! | `map`, `optimize` | Changes of coordinates, and ascent to a maximum |
//! | `settings`, `target`, `report` | What a user gives, and gets back |
//! | `error`, `math`, `threads` | What knows nothing of sampling |

mod adapt;
pub mod approximate;
mod chain;
pub mod compose;
mod error;
mod kernel;
mod map;
mod math;
mod method;
mod optimize;
mod probe;
mod report;
mod run;
pub mod score;
mod settings;
mod target;
mod threads;

pub use chain::{Adapted, Chain, InitialTuning};
pub use error::{Error, TargetError};
pub use kernel::slice::{Search, Slice};
pub use method::{State, gibbs};
pub use probe::starting_point;
pub use report::{
    Doubt, DoubtKind, Event, Likeness, ModeReport, Modes, Report, Statistic, Tempering, Transition,
    Tuning, doubts, notes,
};
pub use run::{
    Checkpoint, Extend, Origin, Part, Past, Plan, Progress, Run, Sink, Slot, Source, Walk, run,
    run_part, run_until, target_of,
};
pub use settings::{MAX_DEPTH, Method, Metric, POOL, Settings};
pub use target::{
    AnyTarget, Cause, Curvature, Defects, Density, Minibatch, NoGradient, Target, Variable,
    factors, typical_cost,
};
pub use threads::{STACK_SIZE, supervise_one};
