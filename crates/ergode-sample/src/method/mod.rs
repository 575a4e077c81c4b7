//! The methods that sample a [`Target`](crate::Target). Each is a [`Process`],
//! and [`State`] holds any of them.

mod adapted;
mod auto;
mod field;
pub mod gibbs;
mod pcn;
mod random_walk;
mod resolve;
mod riemannian;
mod sgld;
mod shrinkage;
mod state;
pub(crate) mod tempering;

use crate::chain::Chain;
use crate::error::Error;
use crate::probe::Probe;
use crate::report::{Event, Report};
pub use adapted::Adapted;
pub use state::State;

/// A method at work on one chain. All its state is its own, and the target is
/// reached through the probe.
pub(crate) trait Process {
    /// Makes an iteration, or a part of one.
    fn advance(&mut self, probe: &mut Probe) -> Result<Event, Error>;

    /// The latest draw.
    fn position(&self) -> &[f64];

    /// Adds what the runner and the probe can't count.
    fn report(&self, report: &mut Report);
}

impl Process for Chain {
    fn advance(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        probe.drive(self)
    }

    fn position(&self) -> &[f64] {
        Chain::position(self)
    }

    fn report(&self, report: &mut Report) {
        report.tuning = Some(self.tuning());
        report.choice = self.choice();
    }
}
