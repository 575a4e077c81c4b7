//! Samplers, warm-up and the chain runner, on any target density.
//!
//! A [`Chain`] is a serialisable state machine that asks for the density at a
//! point and is told it. It never calls the target, so it can be saved between
//! any two gradients, moved to another worker, or stepped in a batch with
//! others. Methods that do more wrap it. [`run`] drives the chains of a
//! [`Target`], or of any other [`Source`], on threads and hands their draws to
//! [`Sink`]s.
//!
//! The modules are declared in layers, from the bottom up. Each imports only
//! from the layers before its own, which a test checks.

// What knows nothing of sampling.
mod error;
mod math;

// What a user gives, and the threads that it runs on.
mod settings;
mod target;
mod threads;

// Changes of coordinates, ascent to a maximum, and what a user gets back.
mod map;
mod optimize;
mod report;

// NUTS, HMC, MALA, ULA, the random walk and the slice sampler.
mod kernel;

// Warm-up, and the fitting of maps.
mod adapt;

// A kernel and its warm-up, as one state machine.
mod chain;

// One chain's counted access to its target.
mod probe;

// The methods by name, `auto` among them, and their registry.
mod method;

// Chains on threads, with progress, output and checkpoints.
mod run;

// Approximations, users' own kernels, checks of a fit, and generators.
pub mod approximate;
pub mod compose;
pub mod criticism;
pub mod score;

pub use chain::{Chain, InitialTuning};
pub use error::{Error, TargetError};
pub use kernel::slice::{Search, Slice};
pub use math::logs::log_sum;
pub use math::moments::variance;
pub use method::{Adapted, State, gibbs};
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
    AnyTarget, Cause, Curvature, CutOff, Defects, Density, Marginal, Minibatch, NoGradient,
    Regression, Shrinkage, Target, Variable, factors, field, typical_cost,
};
pub use threads::{STACK_SIZE, supervise_one};
