//! Whether a field has several peaks for one value of its hyperparameters.
//!
//! Its coordinates fit only one, and chains that start in them would agree and
//! never see the rest. A mixture, or factors that may change sign, are then left
//! to the general method, which searches for modes and weighs them.

use rand::Rng;

use super::frame::Frame;
use crate::error::Error;
use crate::math::random::Random;
use crate::optimize::{Ascent, Optimize, Place};
use crate::settings::policy::field::{LOG_WIDENING, NEGLIGIBLE_PEAK, SCOUT_STEPS, VALLEY};
use crate::target::FieldPlan;

/// Climbs from `visited` and from so many random points, with the
/// hyperparameters at their centre.
pub(super) fn find_other_peak(
    plan: &FieldPlan,
    visited: &[f64],
    scouts: usize,
    frame: &mut Frame,
    random: &mut Random,
) -> Result<bool, Error> {
    let mut starts = vec![visited.to_vec()];
    for _ in 0..scouts {
        let mut start = Vec::from_iter(visited.iter().map(|_| random.random_range(-2.0..2.0)));
        frame.probe.initialise(&mut start)?;
        starts.push(start);
    }
    let home = climb(plan, plan.centre.clone(), frame)?;
    let level = frame.probe.height(&home)?;
    let negligible = level - NEGLIGIBLE_PEAK - LOG_WIDENING * home.len() as f64;
    for mut start in starts {
        for &at in plan.blocks.iter().flat_map(|block| &block.hyperparameters) {
            start[at] = plan.centre[at];
        }
        let top = climb(plan, start, frame)?;
        let height = frame.probe.height(&top)?;
        let middle = Vec::from_iter(top.iter().zip(&home).map(|(a, b)| 0.5 * (a + b)));
        let has_valley = frame.probe.height(&middle)? < height.min(level) - VALLEY;
        if has_valley && height > negligible {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Climbs in each block in turn, as often as there are blocks.
fn climb(plan: &FieldPlan, mut point: Vec<f64>, frame: &mut Frame) -> Result<Vec<f64>, Error> {
    let settings = Optimize {
        history: 6,
        ..Optimize::default()
    };
    let blocks = plan.blocks.iter().enumerate();
    let turns = plan.blocks.len().pow(2);
    for (number, block) in blocks.cycle().take(turns) {
        if !frame.enter(number, block.costs.len, &block.peaks[0].centre, &point)? {
            break;
        }
        let z = frame.standardise(block.costs.len);
        let mut objective = |z: &[f64], by_z: &mut [f64]| {
            let height = frame.evaluate(z)?;
            frame.pull(by_z);
            Ok(height)
        };
        let mut ascent = Ascent::new(Place::new(z, &mut objective)?, &settings);
        if !ascent.place.value.is_finite() {
            break;
        }
        for _ in 0..SCOUT_STEPS / turns {
            if ascent.step(&mut objective)?.is_some() || ascent.promise() < 0.01 * VALLEY {
                break;
            }
        }
        frame.evaluate(&ascent.place.point)?;
        point.copy_from_slice(&frame.point);
    }
    Ok(point)
}
