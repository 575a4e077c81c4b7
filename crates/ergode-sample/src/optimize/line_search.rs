//! Finds a step uphill that meets the strong Wolfe conditions (Nocedal and
//! Wright 2006, section 3.5).

use crate::error::Error;
use crate::math::vector::{add_scaled, dot};

/// A step must gain this share of what the first slope promises, and leave at
/// most that share of the slope.
const GAIN: f64 = 1e-4;
const SLOPE: f64 = 0.9;
const TRIALS: usize = 50;

/// A function to maximise. It returns its value, and overwrites its gradient.
pub(crate) type Objective<'a> = &'a mut dyn FnMut(&[f64], &mut [f64]) -> Result<f64, Error>;

/// A point, with the objective and its gradient there.
#[derive(Clone)]
pub(crate) struct Place {
    pub point: Vec<f64>,
    pub gradient: Vec<f64>,
    /// Minus infinity if it or the gradient is not finite.
    pub value: f64,
}

impl Place {
    pub fn new(point: Vec<f64>, objective: Objective) -> Result<Place, Error> {
        let mut gradient = vec![0.0; point.len()];
        let value = objective(&point, &mut gradient)?;
        let is_finite = value.is_finite() && dot(&gradient, &gradient).is_finite();
        Ok(Place {
            point,
            gradient,
            value: if is_finite { value } else { f64::NEG_INFINITY },
        })
    }
}

#[derive(Clone, Copy)]
struct Trial {
    length: f64,
    value: f64,
    slope: f64,
}

/// Tries `length` times `direction` first. If the slope never flattens, as at a
/// kink or a wall, it settles for the best gain. `None` means that there was
/// none.
pub(crate) fn search(
    from: &Place,
    direction: &[f64],
    mut length: f64,
    objective: Objective,
) -> Result<Option<Place>, Error> {
    let first = Trial {
        length: 0.0,
        value: from.value,
        slope: dot(&from.gradient, direction),
    };
    let mut best = first;
    let mut beyond = None::<Trial>;
    let mut found = None;
    for _ in 0..if first.slope > 0.0 { TRIALS } else { 0 } {
        let mut point = from.point.clone();
        add_scaled(&mut point, direction, length);
        let place = Place::new(point, objective)?;
        let trial = Trial {
            length,
            value: place.value,
            slope: dot(&place.gradient, direction),
        };
        if trial.value < first.value + GAIN * length * first.slope || trial.value <= best.value {
            beyond = Some(trial);
        } else if trial.slope.abs() <= SLOPE * first.slope {
            return Ok(Some(place));
        } else {
            if trial.slope * (trial.length - best.length) < 0.0 {
                beyond = Some(best);
            }
            best = trial;
            found = Some(place);
        }
        length = beyond.map_or(4.0 * length, |beyond| between(best, beyond));
        let width = (length - best.length).abs();
        if width <= 1e-3 * best.length
            || width * first.slope <= 0.1 * f64::EPSILON * first.value.abs()
        {
            break;
        }
    }
    Ok(found)
}

/// The top of the cubic through two trials, kept away from both.
fn between(best: Trial, beyond: Trial) -> f64 {
    let width = beyond.length - best.length;
    let near = best.slope * width;
    let far = beyond.slope * width;
    let curvature = near + far - 3.0 * (beyond.value - best.value);
    let root = (curvature * curvature - near * far).sqrt();
    let share = (root + curvature + near) / (2.0 * root + near - far);
    best.length
        + width
            * if share.is_finite() {
                share.clamp(0.1, 0.9)
            } else {
                0.2
            }
}
