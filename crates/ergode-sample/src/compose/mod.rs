//! Chains on states of any type, moved by kernels that you put together.
//!
//! A [`System`] says what its states are, how probable each is, and which
//! [`Kernel`] moves them. [`Composed`] makes it something to sample, with the
//! usual threads, files and diagnostics, and [`anneal`] looks for its best
//! state.
//!
//! ```
//! # use ergode_sample as ergode;
//! use ergode::Variable;
//! use ergode::compose::{Annealing, Context, Kernel, Rng, System, anneal, metropolis};
//!
//! /// Permutations, which are more probable the closer they are to sorted.
//! struct Footrule;
//!
//! impl System for Footrule {
//!     type State = Vec<usize>;
//!
//!     fn start(&self, _: &mut Context) -> Vec<usize> { vec![3, 5, 1, 0, 4, 2] }
//!
//!     fn log_density(&self, order: &Vec<usize>) -> f64 {
//!         -(order.iter().enumerate().map(|(place, &item)| item.abs_diff(place)).sum::<usize>() as f64)
//!     }
//!
//!     fn kernel(&self) -> impl Kernel<Vec<usize>> {
//!         let swap = metropolis(|order: &mut Vec<usize>, context| {
//!             order.swap(context.random_range(0..6), context.random_range(0..6));
//!             0.0 // The proposal is symmetric.
//!         });
//!         swap.sweep(6)
//!     }
//!
//!     fn variables(&self) -> Vec<Variable> { vec![Variable::new("first", &[])] }
//!
//!     fn write_draw(&self, order: &Vec<usize>, row: &mut [f64]) { row[0] = order[0] as f64 }
//! }
//!
//! let best = anneal(&Footrule, &Annealing { seed: 1, ..Annealing::default() })?;
//! assert_eq!(best.state, [0, 1, 2, 3, 4, 5]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annealing;
mod block;
mod conditional;
mod kernel;
mod metropolis;
mod replica;
mod tempered;
mod walk;

pub use annealing::{Annealing, Optimum, anneal};
pub use block::block;
pub use conditional::{gibbs, local_slice, slice};
pub use kernel::{Kernel, mixture};
pub use metropolis::{Proposal, local_metropolis, metropolis};
pub use rand::Rng;
pub use rand_distr as distributions;
pub use replica::{Context, Replica};
pub use walk::Composed;

pub use crate::error::Error;
use crate::target::Variable;

/// A distribution on states of any type, and a way to move among them.
///
/// At inverse temperature β its log density is
/// `log_reference + β × log_density`. β is 1, except under tempering and
/// annealing.
pub trait System: Sync {
    type State: Clone + Send;

    /// A starting state. Dispersed ones let R-hat notice a chain that is stuck.
    fn start(&self, context: &mut Context) -> Self::State;

    /// The log density relative to the reference, up to a constant: minus an
    /// energy, or a log likelihood. A value that is not finite rejects the
    /// state.
    fn log_density(&self, state: &Self::State) -> f64;

    /// The part that no temperature changes, such as a log prior. The default
    /// is uniform, which tempering can use only if the states are finite or
    /// bounded.
    fn log_reference(&self, _state: &Self::State) -> f64 {
        0.0
    }

    /// Makes what takes one chain through one iteration. It owns any tuning and
    /// scratch space.
    fn kernel(&self) -> impl Kernel<Self::State>;

    /// What each draw reports.
    fn variables(&self) -> Vec<Variable>;

    /// Fills `row` with the elements of each of the variables, first index
    /// fastest.
    fn write_draw(&self, state: &Self::State, row: &mut [f64]);
}
