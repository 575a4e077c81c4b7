//! Random-walk Metropolis, with normal proposals.

use super::mala::Mala;
use super::{Scaling, StepUnit};

/// The rate is that of Gelman, Roberts and Gilks (1996).
pub(crate) const SCALING: Scaling = Scaling {
    acceptance: |dimension| 0.234 + 0.206 / dimension as f64,
    stride: |dimension| (5 * dimension as u64).clamp(10, 300),
    unit: StepUnit::Deviation,
    kept_share: 1.0,
};

/// Its chain is never told a gradient. With one that stays zero, the Langevin
/// proposal is a normal about the present state.
pub(crate) type RandomWalk = Mala;
