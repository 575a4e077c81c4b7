//! Samplers, warm-up and the chain runner, on any target density.
//!
//! A [`Chain`] is a serialisable state machine that asks for the density at a
//! point and is told it. It never calls the target, so it can be saved between
//! any two gradients, moved to another worker, or stepped in a batch with
//! others. Methods that do more wrap it. [`run`] drives the chains of a
//! [`Target`], or of any other [`Source`], on threads and hands their draws to
//! [`Sink`]s.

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

pub use chain::Chain;
pub use error::{Error, TargetError};
pub use kernel::slice::{Search, Slice};
pub use method::auto::Auto;
pub use method::gibbs;
pub use probe::starting_point;
pub use report::{
    Doubt, DoubtKind, Event, Likeness, ModeReport, Modes, Report, Statistic, Tempering, Transition,
    Tuning, doubts, notes,
};
pub use run::{
    Evaluable, Extend, Leg, Past, Plan, Progress, Run, Sink, Slot, Source, State, Walk, run,
    run_until, target_of,
};
pub use settings::{MAX_DEPTH, Method, Metric, POOL, Settings};
pub use target::{
    Cause, Curvature, Defects, Density, Minibatch, NoGradient, Target, Variable, factors,
    typical_cost,
};
pub use threads::{STACK_SIZE, supervise_one};
