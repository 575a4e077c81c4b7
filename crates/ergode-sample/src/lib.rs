//! Samplers, warm-up and the chain runner, on any target density.
//!
//! A [`Chain`] is a serialisable state machine that asks for the density at a
//! point and is told it. It never calls the target, so it can be saved between
//! any two gradients, moved to another worker, or stepped in a batch with
//! others. Methods that do more wrap it. [`run`] drives the chains of a
//! [`Target`], or of any other [`Source`], on threads and hands their draws to
//! [`Sink`]s.

pub mod approximate;
mod auto;
mod block;
mod chain;
pub mod compose;
mod defects;
mod error;
mod fit;
pub mod gibbs;
mod groping;
mod hmc;
mod leapfrog;
mod leg;
mod logs;
mod map;
mod method;
mod moments;
mod nuts;
mod pcn;
mod policy;
mod probe;
mod random;
mod refinement;
mod report;
mod riemannian;
mod runner;
pub mod score;
mod settings;
mod sgld;
mod slice;
mod source;
mod start;
mod summed;
mod target;
mod tempering;
mod transition;
mod warmup;

pub use auto::Auto;
pub use chain::Chain;
pub use defects::{Cause, Defects};
pub use error::{Error, TargetError};
pub use leg::Leg;
pub use method::Method;
pub use nuts::MAX_DEPTH;
pub use report::{
    Doubt, DoubtKind, Likeness, ModeReport, Modes, Report, Tempering, Tuning, doubts, notes,
};
pub use riemannian::Curvature;
pub use runner::{
    Extend, POOL, Past, Progress, Run, STACK_SIZE, Sink, Slot, run, run_until, supervise,
};
pub use settings::{Metric, Settings};
pub use sgld::Minibatch;
pub use slice::{Search, Slice};
pub use source::{Evaluable, Plan, Source, State, Walk, target_of};
pub use start::starting_point;
pub use target::{Density, NoGradient, Target, Variable, typical_cost};
pub use transition::{Event, Statistic, Transition};
