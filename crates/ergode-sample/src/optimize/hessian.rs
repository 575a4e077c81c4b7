//! Second derivatives, by central differences of the gradient.

use std::ops::Range;

use super::line_search::{Objective, Place};
use crate::error::Error;
use crate::math::vector::difference;

/// The best step, in conditional standard deviations, and the factor by which a
/// step may miss it.
const STEP: f64 = 1e-3;
const LEEWAY: f64 = 100.0;
const ATTEMPTS: usize = 3;

/// Writes some columns of the Hessian. One is NaN if the point is too close to
/// where the objective is not finite.
pub(crate) fn columns(
    point: &[f64],
    axes: Range<usize>,
    values: &mut [f64],
    objective: Objective,
) -> Result<(), Error> {
    for (axis, column) in axes.zip(values.chunks_mut(point.len())) {
        let size = 1.0 + point[axis].abs();
        let mut step = 1e-4 * size;
        for _ in 0..ATTEMPTS {
            let mut beside = |offset: f64| {
                let mut moved = point.to_vec();
                moved[axis] += offset;
                Place::new(moved, objective)
            };
            let ahead = beside(step)?;
            let behind = beside(-step)?;
            let is_finite = (ahead.value + behind.value).is_finite();
            let width = if is_finite {
                ahead.point[axis] - behind.point[axis]
            } else {
                f64::NAN
            };
            let changes = difference(&ahead.gradient, &behind.gradient);
            for (entry, change) in column.iter_mut().zip(changes) {
                *entry = change / width;
            }
            let best = if is_finite {
                (STEP / column[axis].abs().sqrt()).min(1e-2 * size)
            } else {
                1e-3 * step
            };
            if (best / LEEWAY..best * LEEWAY).contains(&step) {
                break;
            }
            step = best;
        }
    }
    Ok(())
}
