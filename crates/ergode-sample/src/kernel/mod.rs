//! Markov kernels, one to a file. Each is given its step and its map, and tunes
//! nothing. It `begin`s by asking for a density, and is then told it.

pub(crate) mod hmc;
pub(crate) mod leapfrog;
pub(crate) mod mala;
pub(crate) mod nuts;
pub(crate) mod random_walk;
pub(crate) mod refinement;
pub(crate) mod slice;
pub(crate) mod ula;

use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::math::random::Random;
use crate::report::Transition;
use crate::settings::Method;
use leapfrog::{Leapfrog, diverges};

/// How a kernel's step is best tuned, by the theory of optimal scaling.
pub(crate) struct Scaling {
    /// The best rate of acceptance, given the dimension.
    pub acceptance: fn(usize) -> f64,
    /// About how many iterations it takes to move as far as one trajectory
    /// does, given the dimension.
    pub stride: fn(usize) -> u64,
    pub unit: StepUnit,
    /// The share of the adapted step that the draws use.
    pub kept_share: f64,
}

impl Scaling {
    /// That of the kernel by which a method moves.
    pub fn of(method: Method) -> Scaling {
        match method {
            Method::Mala => mala::SCALING,
            Method::Ula => ula::SCALING,
            Method::RandomWalk => random_walk::SCALING,
            // An iteration of SGLD is as many steps as make a trajectory.
            Method::Sgld => Scaling {
                unit: ula::SCALING.unit,
                ..hmc::SCALING
            },
            _ => hmc::SCALING,
        }
    }

    /// The stride of a method, in so many dimensions.
    pub fn stride_of(method: Method, dimension: usize) -> u64 {
        (Scaling::of(method).stride)(dimension)
    }
}

/// What users mean by a kernel's step size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum StepUnit {
    /// The time of one leapfrog step.
    Time,
    /// The standard deviation of a proposal.
    Deviation,
    /// The variance of a proposal's noise.
    Variance,
}

impl StepUnit {
    /// The step size that a leapfrog step of this length carries out.
    #[inline]
    pub fn step_size(self, leapfrog: f64) -> f64 {
        match self {
            StepUnit::Time | StepUnit::Deviation => leapfrog,
            StepUnit::Variance => leapfrog * leapfrog,
        }
    }

    /// The inverse of [`StepUnit::step_size`].
    pub fn leapfrog(self, step_size: f64) -> f64 {
        match self {
            StepUnit::Time | StepUnit::Deviation => step_size,
            StepUnit::Variance => step_size.sqrt(),
        }
    }
}

/// The probability that Metropolis's test accepts this rise in energy.
#[inline(always)]
fn acceptance(error: f64) -> f64 {
    if diverges(error) {
        0.0
    } else if error > 0.0 {
        (-error).exp()
    } else {
        1.0
    }
}

/// Moves from one slot to the other with this probability. Returns the slot of
/// the draw, and the transition as that of a single step.
#[inline(always)]
fn accept_or_reject(
    [origin, proposal]: [usize; 2],
    acceptance: f64,
    step_size: f64,
    leapfrog: &Leapfrog,
    random: &mut Random,
) -> (usize, Transition) {
    let is_accepted = random.random::<f64>() < acceptance;
    let draw = if is_accepted { proposal } else { origin };
    let state = leapfrog.state(draw);
    let transition = Transition {
        log_density: state.log_density,
        acceptance,
        step_size,
        steps: 1,
        energy: state.energy,
        ..Transition::default()
    };
    (draw, transition)
}
