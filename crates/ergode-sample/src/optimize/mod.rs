//! Quasi-Newton and Newton ascent to a local maximum, which the search for
//! modes and the approximations share.

pub(crate) mod ascent;
pub(crate) mod hessian;
pub(crate) mod line_search;
pub(crate) mod secants;

use serde::{Deserialize, Serialize};

use crate::error::{Error, require};
use crate::settings::MAX_DENSE_DIMENSION;
pub(crate) use ascent::Ascent;
pub use ascent::{Algorithm, Search, Termination, Tolerances};
pub(crate) use line_search::Place;

/// How to search for a mode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Optimize {
    pub algorithm: Algorithm,
    /// How many starts to search from, for the best of their modes. Pathfinder
    /// has its paths instead.
    pub starts: usize,
    /// The most steps to take.
    pub iterations: u64,
    /// How many steps L-BFGS remembers.
    pub history: usize,
    /// What multiple of the first direction to try first (Stan's `init_alpha`).
    /// `None` chooses by its size.
    pub first_step: Option<f64>,
    #[serde(flatten)]
    pub tolerances: Tolerances,
    /// Whether `optimize` fills [the iterations](crate::approximate::Findings::iterations).
    pub save_iterations: bool,
}

impl Default for Optimize {
    fn default() -> Optimize {
        Optimize {
            algorithm: Algorithm::Lbfgs,
            starts: 4,
            iterations: 10_000,
            history: 20,
            first_step: None,
            tolerances: Tolerances::default(),
            save_iterations: false,
        }
    }
}

impl Optimize {
    pub(crate) fn validate(&self, dimension: usize) -> Result<(), Error> {
        let Tolerances {
            tol_obj,
            tol_rel_obj,
            tol_grad,
            tol_rel_grad,
            tol_param,
        } = self.tolerances;
        let tolerances = [tol_obj, tol_rel_obj, tol_grad, tol_rel_grad, tol_param];
        require(
            tolerances.iter().all(|&tolerance| tolerance >= 0.0),
            "a tolerance must be 0 or more",
        )?;
        require(
            self.iterations > 0,
            "the number of iterations must be at least 1",
        )?;
        require(
            (1..=10_000).contains(&self.starts),
            "the number of starts must be from 1 to 10000",
        )?;
        require(self.history > 0, "the history must hold at least 1 step")?;
        require(
            self.first_step
                .is_none_or(|step| step > 0.0 && step.is_finite()),
            "the first step must be positive and finite",
        )?;
        require(
            self.algorithm == Algorithm::Lbfgs || dimension <= MAX_DENSE_DIMENSION,
            &format!(
                "bfgs and newton serve at most {MAX_DENSE_DIMENSION} parameters, not {dimension}; use lbfgs"
            ),
        )
    }
}
