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
        Ok(Place::evaluated(point, gradient, value))
    }

    pub fn evaluated(point: Vec<f64>, gradient: Vec<f64>, value: f64) -> Place {
        let is_finite = value.is_finite() && dot(&gradient, &gradient).is_finite();
        Place {
            point,
            gradient,
            value: if is_finite { value } else { f64::NEG_INFINITY },
        }
    }
}

#[derive(Clone, Copy)]
struct Trial {
    length: f64,
    value: f64,
    slope: f64,
}

/// A search from a place along a direction, a trial at a time. If the slope never
/// flattens, as at a kink or a wall, it settles for the best gain.
pub(crate) struct LineSearch {
    first: Trial,
    best: Trial,
    beyond: Option<Trial>,
    /// That of the next trial, as a multiple of the direction.
    length: f64,
    trials_left: usize,
    /// `None` while nothing has gained.
    pub found: Option<Place>,
}

impl LineSearch {
    pub fn new(from: &Place, direction: &[f64], length: f64) -> LineSearch {
        let first = Trial {
            length: 0.0,
            value: from.value,
            slope: dot(&from.gradient, direction),
        };
        LineSearch {
            first,
            best: first,
            beyond: None,
            length,
            trials_left: if first.slope > 0.0 { TRIALS } else { 0 },
            found: None,
        }
    }

    pub fn has_ended(&self) -> bool {
        self.trials_left == 0
    }

    /// The point to try next.
    pub fn trial(&self, from: &Place, direction: &[f64]) -> Vec<f64> {
        let mut point = from.point.clone();
        add_scaled(&mut point, direction, self.length);
        point
    }

    pub fn tell(&mut self, place: Place, direction: &[f64]) {
        let first = self.first;
        let trial = Trial {
            length: self.length,
            value: place.value,
            slope: dot(&place.gradient, direction),
        };
        let is_too_far = trial.value < first.value + GAIN * trial.length * first.slope
            || trial.value <= self.best.value;
        if is_too_far {
            self.beyond = Some(trial);
        } else {
            if trial.slope * (trial.length - self.best.length) < 0.0 {
                self.beyond = Some(self.best);
            }
            self.best = trial;
            self.found = Some(place);
        }
        let is_flat = !is_too_far && trial.slope.abs() <= SLOPE * first.slope;
        self.length = match self.beyond {
            Some(beyond) => between(self.best, beyond),
            None => 4.0 * trial.length,
        };
        let width = (self.length - self.best.length).abs();
        let is_narrow = width <= 1e-3 * self.best.length
            || width * first.slope <= 0.1 * f64::EPSILON * first.value.abs();
        self.trials_left = if is_flat || is_narrow {
            0
        } else {
            self.trials_left - 1
        };
    }

    /// Makes all its trials.
    pub fn run(
        mut self,
        from: &Place,
        direction: &[f64],
        objective: Objective,
    ) -> Result<Option<Place>, Error> {
        while !self.has_ended() {
            let place = Place::new(self.trial(from, direction), objective)?;
            self.tell(place, direction);
        }
        Ok(self.found)
    }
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
