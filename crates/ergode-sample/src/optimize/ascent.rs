//! Climbs to a local maximum, a step at a time.

use std::fmt;

use faer::{ColRef, Mat, Side};
use serde::{Deserialize, Serialize};

use super::line_search::{LineSearch, Objective, Place};
use super::secants::{Secant, Secants};
use super::{Optimize, hessian};
use crate::error::Error;
use crate::math::vector::{add_scaled, difference, dot};

/// When no step gains, and the last direction promised less than this, rounding
/// is to blame and the top is reached.
const NEGLIGIBLE_GAIN: f64 = 1e-5;
/// A point is no top if moving one coordinate gains this much.
const CLEAR_GAIN: f64 = 0.01;
const RESTARTS: u32 = 3;

/// Where the direction of a step comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    /// The latest few steps, and a scale for each coordinate.
    Lbfgs,
    /// All the steps, in a dense matrix.
    Bfgs,
    /// The Hessian, by differences of the gradient, with its eigenvalues made
    /// negative.
    Newton,
}

/// A search has converged when any of these is met. They are Stan's, and 0
/// turns one off.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tolerances {
    /// On the gain of a step.
    pub tol_obj: f64,
    /// On that over the size of the objective, in units of the machine epsilon.
    pub tol_rel_obj: f64,
    /// On the length of the gradient.
    pub tol_grad: f64,
    /// On gᵀ H⁻¹ g over the size of the objective, in units of the machine
    /// epsilon.
    pub tol_rel_grad: f64,
    /// On the length of a step.
    pub tol_param: f64,
}

impl Default for Tolerances {
    /// Stan's, but for `tol_rel_grad`. At its 1e7, a search along a ridge stops
    /// short.
    fn default() -> Tolerances {
        Tolerances {
            tol_obj: 1e-12,
            tol_rel_obj: 1e4,
            tol_grad: 1e-8,
            tol_rel_grad: 1e3,
            tol_param: 1e-8,
        }
    }
}

/// Why a search ended. As an integer it is Stan's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Termination {
    Parameter = 10,
    Objective = 20,
    RelativeObjective = 21,
    Gradient = 30,
    RelativeGradient = 31,
    Iterations = 40,
    LineSearch = -1,
}

impl Termination {
    pub fn has_converged(self) -> bool {
        !matches!(self, Termination::Iterations | Termination::LineSearch)
    }
}

impl fmt::Display for Termination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Termination::Parameter => "the step was within its tolerance",
            Termination::Objective => "the gain was within its tolerance",
            Termination::RelativeObjective => "the relative gain was within its tolerance",
            Termination::Gradient => "the gradient was within its tolerance",
            Termination::RelativeGradient => "the relative gradient was within its tolerance",
            Termination::Iterations => "no more were allowed",
            Termination::LineSearch => "no step led uphill",
        })
    }
}

/// How a search went.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Search {
    pub termination: Termination,
    pub iterations: u64,
    /// The log density of a mode, or the evidence lower bound of an
    /// approximation.
    pub objective: f64,
    /// Whether moving one coordinate still gains, though a tolerance may have
    /// been met. That is how a search ends when the density has no bound.
    pub has_stalled: bool,
}

impl Search {
    pub fn has_converged(&self) -> bool {
        self.termination.has_converged() && !self.has_stalled
    }
}

pub(crate) struct Ascent<'a> {
    pub place: Place,
    pub(crate) secants: Secants,
    /// The step to where the top seems to be.
    pub direction: Vec<f64>,
    pub iterations: u64,
    restarts: u32,
    /// The whole estimate of BFGS.
    inverse: Option<Mat<f64>>,
    settings: &'a Optimize,
}

impl<'a> Ascent<'a> {
    pub fn new(place: Place, settings: &'a Optimize) -> Ascent<'a> {
        let secants = Secants::new(place.point.len(), settings.history);
        Ascent {
            direction: place.gradient.clone(),
            place,
            secants,
            iterations: 0,
            restarts: 0,
            inverse: None,
            settings,
        }
    }

    /// Goes on from a place on another objective, of about the same curvature.
    pub fn move_to(&mut self, place: Place) {
        self.direction = self.secants.direction(&place.gradient);
        self.place = place;
    }

    pub fn ended(&self, termination: Termination) -> Search {
        Search {
            termination,
            iterations: self.iterations,
            objective: self.place.value,
            has_stalled: false,
        }
    }

    /// Takes a step if it can, and says why it should be the last if it should.
    ///
    /// A step down a cliff leaves a memory of vast curvature, by which any
    /// point looks like a top. So convergence is put to a test that needs no
    /// memory.
    pub fn step(&mut self, objective: Objective) -> Result<Option<Termination>, Error> {
        self.step_to(None, objective)
    }

    /// Likewise, unless its [line search](Ascent::line_search) has `found` the
    /// step already.
    pub fn step_to(
        &mut self,
        found: Option<Place>,
        objective: Objective,
    ) -> Result<Option<Termination>, Error> {
        let termination = self.advance(found, objective)?;
        let may_restart = self.restarts < RESTARTS && self.iterations < self.settings.iterations;
        if may_restart
            && termination.is_some_and(Termination::has_converged)
            && self.can_gain(1, objective)?
        {
            self.restarts += 1;
            self.forget();
            return Ok(None);
        }
        Ok(termination)
    }

    /// Whether a move along one of the `steepest` coordinates gains clearly
    /// more than the tolerances allow.
    pub fn can_gain(&self, steepest: usize, objective: Objective) -> Result<bool, Error> {
        let Place {
            point,
            gradient,
            value,
        } = &self.place;
        let limits = &self.settings.tolerances;
        let relative = limits.tol_rel_obj.max(limits.tol_rel_grad) * f64::EPSILON * value.abs();
        let gain = CLEAR_GAIN.max(limits.tol_obj).max(relative);
        let mut axes: Vec<usize> = (0..point.len())
            .filter(|&i| gradient[i].abs() > 2.0 * gain)
            .collect();
        axes.sort_by(|&i, &j| gradient[j].abs().total_cmp(&gradient[i].abs()));
        for axis in axes.into_iter().take(steepest) {
            // If even the shortest move is rejected, the slope leads into a
            // wall, such as that of overflow.
            let mut does_gain = true;
            for gain in [gain, 0.03 * gain, 1e-3 * gain] {
                let mut moved = point.clone();
                moved[axis] += 2.0 * gain / gradient[axis];
                let reached = Place::new(moved, objective)?.value;
                if reached.is_finite() {
                    does_gain = reached > value + gain;
                    break;
                }
            }
            if does_gain {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn forget(&mut self) {
        self.secants.forget();
        self.inverse = None;
        self.direction = self.place.gradient.clone();
    }

    fn advance(
        &mut self,
        found: Option<Place>,
        objective: Objective,
    ) -> Result<Option<Termination>, Error> {
        if self.settings.algorithm == Algorithm::Newton {
            self.direction =
                newton(&self.place, objective)?.unwrap_or_else(|| self.place.gradient.clone());
        }
        let promised = self.promise();
        let mut next = match found {
            Some(place) => Some(place),
            None => self.search(objective)?,
        };
        if next.is_none() && (0.0..NEGLIGIBLE_GAIN).contains(&promised) {
            return Ok(Some(Termination::Objective));
        } else if next.is_none() {
            self.forget();
            next = self.search(objective)?;
        }
        let Some(next) = next else {
            return Ok(Some(Termination::LineSearch));
        };
        let last = std::mem::replace(&mut self.place, next);
        let step = difference(&self.place.point, &last.point);
        let length = dot(&step, &step).sqrt();
        self.learn(Secant::new(
            step,
            difference(&last.gradient, &self.place.gradient),
        ));
        self.iterations += 1;
        Ok(self.termination(self.place.value - last.value, length))
    }

    /// Twice the gain that the next step would make on a quadratic.
    pub fn promise(&self) -> f64 {
        dot(&self.place.gradient, &self.direction)
    }

    fn search(&self, objective: Objective) -> Result<Option<Place>, Error> {
        self.line_search()
            .run(&self.place, &self.direction, objective)
    }

    /// That of the next step, by any algorithm but Newton's.
    pub fn line_search(&self) -> LineSearch {
        // A wild first trial overflows, or makes a solver stiff. The search
        // lengthens one that is too short.
        let reach = |(x, move_by): (&f64, &f64)| (1.0 + x.abs()) / move_by.abs();
        let cautious = self
            .place
            .point
            .iter()
            .zip(&self.direction)
            .map(reach)
            .fold(1.0, f64::min);
        let given = self.settings.first_step.filter(|_| self.iterations == 0);
        LineSearch::new(&self.place, &self.direction, given.unwrap_or(cautious))
    }

    fn learn(&mut self, secant: Option<Secant>) {
        if let Some(secant) = secant {
            if self.settings.algorithm == Algorithm::Bfgs {
                update(&mut self.inverse, &secant);
            }
            self.secants.learn(secant);
        }
        self.direction = match &self.inverse {
            Some(inverse) => times(inverse, &self.place.gradient),
            None => self.secants.direction(&self.place.gradient),
        };
    }

    fn termination(&self, gain: f64, length: f64) -> Option<Termination> {
        let Place {
            gradient, value, ..
        } = &self.place;
        let limits = &self.settings.tolerances;
        let rounding = f64::EPSILON * value.abs().max(1.0);
        let tests = [
            (gain < limits.tol_obj, Termination::Objective),
            (
                dot(gradient, gradient).sqrt() < limits.tol_grad,
                Termination::Gradient,
            ),
            (length < limits.tol_param, Termination::Parameter),
            (
                gain < limits.tol_rel_obj * rounding,
                Termination::RelativeObjective,
            ),
            (
                self.promise().abs() < limits.tol_rel_grad * rounding,
                Termination::RelativeGradient,
            ),
            (
                self.iterations >= self.settings.iterations,
                Termination::Iterations,
            ),
        ];
        tests
            .into_iter()
            .find_map(|(is_met, termination)| is_met.then_some(termination))
    }
}

fn times(matrix: &Mat<f64>, vector: &[f64]) -> Vec<f64> {
    (matrix * ColRef::from_slice(vector))
        .iter()
        .copied()
        .collect()
}

/// The BFGS update of an inverse, which starts as a multiple of the identity.
fn update(
    inverse: &mut Option<Mat<f64>>,
    Secant {
        step,
        fall,
        curvature,
    }: &Secant,
) {
    let scale = curvature / dot(fall, fall);
    let inverse =
        inverse.get_or_insert_with(|| scale * Mat::<f64>::identity(step.len(), step.len()));
    // The update is slow to enlarge an estimate that was made where the
    // function was steep (Al-Baali 1998).
    *inverse *= (curvature / dot(fall, &times(inverse, fall))).max(1.0);
    let expected = times(inverse, fall);
    let weight = 1.0 + dot(fall, &expected) / curvature;
    for j in 0..step.len() {
        add_scaled(
            inverse.col_as_slice_mut(j),
            step,
            (weight * step[j] - expected[j]) / curvature,
        );
        add_scaled(inverse.col_as_slice_mut(j), &expected, -step[j] / curvature);
    }
}

/// `None` if the Hessian is not finite.
fn newton(place: &Place, objective: Objective) -> Result<Option<Vec<f64>>, Error> {
    let d = place.point.len();
    let mut values = vec![0.0; d * d];
    hessian::columns(&place.point, 0..d, &mut values, objective)?;
    // With a unit diagonal, the floor on eigenvalues doesn't depend on units.
    let scales: Vec<f64> = (0..d)
        .map(|i| values[i * d + i].abs().max(1e-12).sqrt().recip())
        .collect();
    let scaled = Mat::from_fn(d, d, |i, j| {
        0.5 * (values[i * d + j] + values[j * d + i]) * scales[i] * scales[j]
    });
    let Some(Ok(eigen)) = scaled
        .is_all_finite()
        .then(|| scaled.self_adjoint_eigen(Side::Lower))
    else {
        return Ok(None);
    };
    let mut direction = vec![0.0; d];
    let sizes = eigen.S().column_vector();
    for k in 0..d {
        let axis: Vec<f64> = (0..d).map(|i| eigen.U()[(i, k)] * scales[i]).collect();
        add_scaled(
            &mut direction,
            &axis,
            dot(&axis, &place.gradient) / sizes[k].abs().max(1e-10),
        );
    }
    Ok(Some(direction))
}
