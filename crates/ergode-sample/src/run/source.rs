//! What the runner needs of the thing that it samples.
//!
//! No method here has a default, so a source or a walk that adds to another
//! can't forget to pass one on.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::chain::InitialTuning;
use crate::error::{Error, TargetError};
use crate::method::State;
use crate::report::{Event, Report, Statistic};
use crate::settings::Settings;
use crate::target::{AnyTarget, Variable};

/// Something that has chains. Every [`Target`](crate::Target) is one, by the
/// method that the settings name.
pub trait Source: Sync {
    /// Says what a run with these settings would yield, or why there can't be
    /// one.
    fn plan(&self, settings: &Settings) -> Result<Plan, Error>;

    /// Makes chain number `index`, from 0. Once `stop` is set, it may fail with
    /// [`Error::Stopped`].
    fn walk<'a>(
        &'a self,
        settings: &Settings,
        index: usize,
        origin: Origin,
        stop: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, Error>;

    /// The target of chain number `index`, unless its states are of a user's
    /// own type.
    fn target(&self, index: usize) -> Option<&dyn AnyTarget>;

    /// Each thread of a run does all its work inside one call of this, so a
    /// source can prepare the thread.
    fn host(&self, stop: &Arc<AtomicBool>, work: &(dyn Fn() + Sync));
}

/// [`Source::target`], for what can't do without it.
pub fn target_of(source: &dyn Source, index: usize) -> Result<&dyn AnyTarget, Error> {
    const REFUSAL: &str = "this has no log density of real vectors, so it can only be sampled";
    source
        .target(index)
        .ok_or_else(|| Error::Unsuitable(REFUSAL.into()))
}

/// The shape of a run's draws.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub statistics: &'static [Statistic],
    pub variables: Vec<Variable>,
    /// Whether the target has [integer coordinates](crate::Target::integers).
    pub has_integers: bool,
    /// The variables that are summed out, and drawn exactly given the rest.
    pub summed: Vec<String>,
    /// Why the draws won't have quite the target's distribution, if they won't.
    pub bias: Option<&'static str>,
}

/// Where a chain sets out from.
#[derive(Debug)]
pub enum Origin {
    /// The beginning of its warm-up.
    New(InitialTuning),
    /// The [state](Walk::state) of one of the source's own walks.
    Saved(State),
}

impl Origin {
    /// Fails unless it is new, for a source whose walks have no state.
    pub fn require_new(&self) -> Result<(), Error> {
        match self {
            Origin::New(_) => Ok(()),
            Origin::Saved(_) => Err(Error::Unsuitable(
                "this kind of chain can't go on from a saved state".into(),
            )),
        }
    }
}

/// One chain of a [`Source`].
pub trait Walk: Send {
    /// Makes an iteration, or a part of one.
    fn advance(&mut self) -> Result<Event, Error>;

    /// Writes the latest draw, as
    /// [`Density::write_draw`](crate::Density::write_draw) does.
    fn write_draw(&mut self, key: u64, row: &mut [f64])
    -> Result<Option<TargetError>, TargetError>;

    /// Adds what the runner can't count for itself. Its evaluations are added
    /// to those that the report has.
    fn report(&mut self, report: &mut Report);

    /// The state of its method as of the latest event, for meetings and
    /// checkpoints. A chain of a user's own kernels has none.
    fn state(&mut self) -> Option<&mut State>;

    /// As [`Density::has_learnt`](crate::Density::has_learnt): whether a new
    /// walk from its state might go on differently.
    fn has_learnt(&self) -> bool;
}
