//! Switches that depend on the state, which can be found only along a step.
//!
//! Error control takes a solver over one such switch, with a tiny step if the
//! slope jumps there. But it can't see a window that opens and closes within a
//! step, nor that the sensitivities jump.

use super::point::{LANES, Lanes, Point, add_shifts};
use super::{InitialValueProblem, Outputs, SolverFailure};
use crate::routine::switches::Crossing;

/// A step is cut short at a time where the slope would put it off by this many
/// tolerances.
const SURPRISE: f64 = 30.0;
/// A step over a jump that error control has seen may be off by up to about
/// this many tolerances there.
const SEEN: f64 = 3000.0;

/// The times within a step at which to compare the system's slope with the
/// step's, each with the number of tolerances by which that may put the step
/// off.
///
/// They are the output times, the middle of each window between two crossings,
/// and a time outside the first crossing and the last. The step may have begun
/// just inside a window, and an interpreted system may have thresholds beyond
/// the last that are not yet known.
#[inline(always)]
pub fn probes(
    outputs: &Outputs<'_>,
    crossings: &[Crossing],
    [start, end]: [f64; 2],
) -> impl Iterator<Item = (f64, f64)> {
    let passed = outputs
        .times
        .iter()
        .copied()
        .take_while(move |&time| time < end);
    let windows = crossings
        .array_windows()
        .map(|[first, second]| first.after[0].midpoint(second.before[0]));
    let before = crossings
        .first()
        .map(|first| start.midpoint(first.before[0]));
    let outer = before
        .into_iter()
        .chain(crossings.last().map(|last| last.after[0]));
    let all = passed
        .chain(windows)
        .map(|time| (time, SURPRISE))
        .chain(outer.map(|time| (time, SEEN)));
    all.filter(move |&(time, _)| start < time && time < end)
}

/// Takes the sensitivities of an explicit system over a crossing, and says
/// whether they have changed.
pub fn cross<const N: usize>(
    problem: InitialValueProblem<'_, N>,
    crossing: &Crossing,
    point: &mut Point<'_, N>,
    tangents: &mut [Lanes],
) -> Result<bool, SolverFailure> {
    let n = problem.sizes.states();
    let mut slope_at = |inputs: &[f64]| {
        point.state_mut().copy_from_slice(&inputs[1..=n]);
        point
            .evaluate(inputs[0], false)
            .map(|()| point.slope().to_vec())
    };
    let before = slope_at(&crossing.before)?;
    let after = slope_at(&crossing.after)?;
    let falls: Vec<f64> = before
        .iter()
        .zip(&after)
        .map(|(before, after)| before - after)
        .collect();
    // At a mere kink, the fall is rounding.
    let matters = |(fall, value): (&f64, &f64)| {
        fall.abs() * problem.span > problem.ode.tolerance(value.abs())
    };
    if !falls.iter().zip(&crossing.before[1..]).any(matters) {
        return Ok(false);
    }
    let (by_state, by_argument) = crossing.partials[1..].split_at(n);
    let rate = |slopes: &[f64]| crossing.partials[0] + crate::routine::dense::dot(by_state, slopes);
    // If the slope beyond points back, the state slides along the threshold,
    // with Filippov's mixture of the two slopes.
    let arriving = rate(&before);
    let leaving = rate(&after);
    let rate = if arriving * leaving < 0.0 {
        arriving - leaving
    } else {
        arriving
    };
    let shift = |direction: usize| {
        let own = tangents[direction / LANES * n..]
            .iter()
            .map(|tangent| tangent[direction % LANES]);
        let through_state: f64 = own
            .zip(by_state)
            .map(|(tangent, partial)| tangent * partial)
            .sum();
        let direct = by_argument[..problem.ode.arguments]
            .get(direction)
            .unwrap_or(&0.0);
        -(direct + through_state) / rate
    };
    let shifts: Vec<f64> = (0..problem.sizes.groups * LANES).map(shift).collect();
    let is_finite = shifts.iter().all(|shift| shift.is_finite());
    if is_finite {
        add_shifts(tangents, 1.0, &falls, &shifts);
    }
    Ok(is_finite)
}
