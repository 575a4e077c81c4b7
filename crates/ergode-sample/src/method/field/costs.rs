//! The counted nanoseconds by which `auto` decides whether to use a field.

use crate::settings::policy::cost::{STEP, transition};
use crate::settings::policy::field::{CHAIN_SHARE, STEP_PER_COORDINATE, USUAL_STEPS, USUAL_SWEEPS};
use crate::target::BlockCosts;

/// Of a leapfrog step in so many coordinates, with its gradient.
pub(super) fn step(len: usize, gradient_cost: f64) -> f64 {
    gradient_cost + STEP + STEP_PER_COORDINATE * len as f64
}

/// Of one proposal for a block's hyperparameters.
pub(super) fn proposal(block: &BlockCosts, gradient_cost: f64) -> f64 {
    block.factor + gradient_cost + block.solve
}

/// Of going into it, among so many blocks.
pub(super) fn entry(block: &BlockCosts, gradient_cost: f64, blocks: usize) -> f64 {
    match blocks {
        1 => 0.0,
        _ => 2.0 * block.factor + gradient_cost + 3.0 * block.solve,
    }
}

/// Of the gradient by its `z`.
pub(super) fn gradient(block: &BlockCosts, gradient_cost: f64) -> f64 {
    step(block.len, gradient_cost) + 2.0 * block.solve
}

/// Of a transition of its `z` that takes so many steps.
pub(super) fn move_of_z(block: &BlockCosts, gradient_cost: f64, steps: f64) -> f64 {
    (steps + 0.5) * gradient(block, gradient_cost) + block.solve + 2.0 * transition(block.len)
}

/// Of an effective draw, before the field has been tried.
pub(super) fn expected(blocks: &[BlockCosts], gradient_cost: f64) -> f64 {
    let turn = |block: &BlockCosts| {
        let proposals = 0.7 * (block.hyperparameters as f64).sqrt();
        let share = if block.is_quadratic { CHAIN_SHARE } else { 1.0 };
        proposals * proposal(block, gradient_cost)
            + entry(block, gradient_cost, blocks.len())
            + share * move_of_z(block, gradient_cost, USUAL_STEPS)
    };
    let sweeps = USUAL_SWEEPS * (1.0 + blocks.len() as f64);
    sweeps * blocks.iter().map(turn).sum::<f64>()
}
