//! The matrix that the metric is made from, and its derivatives: the target's
//! own, or else by differences.

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::probe::Probe;

/// The step of a difference, in standard deviations. Third derivatives are then
/// good to about six digits.
const STEP: f64 = 1e-3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Derivatives {
    Given {
        is_metric: bool,
    },
    Differenced {
        reason: String,
        /// Of each coordinate.
        steps: Vec<f64>,
        /// Where the third derivatives were last taken.
        around: Vec<f64>,
        /// The gradient of each entry of the Hessian's lower triangle. Keeping
        /// them makes the contraction exactly linear in its weights, so that an
        /// iteration on those can converge.
        third: Vec<f64>,
    },
}

impl Derivatives {
    pub fn new(probe: &mut Probe) -> Derivatives {
        match probe.density.curvature() {
            Ok(curvature) => Derivatives::Given {
                is_metric: curvature.is_metric(),
            },
            Err(reason) => Derivatives::Differenced {
                reason: reason.to_string(),
                steps: vec![STEP; probe.target.dimension()],
                around: Vec::new(),
                third: Vec::new(),
            },
        }
    }

    /// The same, with differences that suit these standard deviations.
    pub fn stepping(&self, deviations: impl Iterator<Item = f64>) -> Derivatives {
        let Derivatives::Differenced { reason, .. } = self else {
            return self.clone();
        };
        let steps = deviations.map(|deviation| STEP * deviation).collect();
        Derivatives::Differenced {
            reason: reason.clone(),
            steps,
            around: Vec::new(),
            third: Vec::new(),
        }
    }

    pub fn is_metric(&self) -> bool {
        matches!(self, Derivatives::Given { is_metric: true })
    }

    /// How closely an implicit step is solved, in standard deviations. It must
    /// be above the rounding error.
    pub fn tolerance(&self) -> f64 {
        if matches!(self, Derivatives::Given { .. }) {
            1e-9
        } else {
            1e-6
        }
    }

    pub fn matrix(
        &self,
        probe: &mut Probe,
        point: &[f64],
        matrix: &mut [f64],
    ) -> Result<(), Error> {
        probe.go_on()?;
        let Derivatives::Differenced { steps, .. } = self else {
            return Ok(probe.density.curvature()?.matrix(point, matrix)?);
        };
        let mut stencil = Stencil::new(probe, point, steps);
        for (i, row) in matrix.chunks_mut(point.len()).enumerate() {
            row.fill(0.0);
            stencil.add(row, &[i], [1.0, -1.0].map(|sign| sign / (2.0 * steps[i])))?;
        }
        for (i, j) in triangle(point.len()) {
            let below = i * point.len() + j;
            let above = j * point.len() + i;
            matrix[below] = 0.5 * (matrix[below] + matrix[above]);
            matrix[above] = matrix[below];
        }
        Ok(())
    }

    pub fn contract(
        &mut self,
        probe: &mut Probe,
        point: &[f64],
        weights: &[f64],
        gradient: &mut [f64],
    ) -> Result<(), Error> {
        let Derivatives::Differenced {
            steps,
            around,
            third,
            ..
        } = self
        else {
            return Ok(probe
                .density
                .curvature()?
                .contract(point, weights, gradient)?);
        };
        if around != point {
            *third = Stencil::new(probe, point, steps).third_derivatives()?;
            *around = point.into();
        }
        gradient.fill(0.0);
        for ((i, j), slopes) in triangle(point.len()).zip(third.chunks(point.len())) {
            let weight = weights[i * point.len() + j] * if i == j { 1.0 } else { 2.0 };
            for (sum, slope) in gradient.iter_mut().zip(slopes) {
                *sum += weight * slope;
            }
        }
        Ok(())
    }
}

fn triangle(dimension: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..dimension).flat_map(|i| (0..=i).map(move |j| (i, j)))
}

/// Gradients a step away from a point.
struct Stencil<'a, 'b> {
    probe: &'a mut Probe<'b>,
    point: &'a [f64],
    steps: &'a [f64],
    moved: Vec<f64>,
    gradient: Vec<f64>,
}

impl<'a, 'b> Stencil<'a, 'b> {
    fn new(probe: &'a mut Probe<'b>, point: &'a [f64], steps: &'a [f64]) -> Self {
        Stencil {
            probe,
            point,
            steps,
            moved: point.into(),
            gradient: point.into(),
        }
    }

    /// Adds the gradients a step forward and a step back along all of `axes`,
    /// each times its factor.
    fn add(&mut self, sums: &mut [f64], axes: &[usize], factors: [f64; 2]) -> Result<(), Error> {
        for (sign, factor) in [1.0, -1.0].into_iter().zip(factors) {
            self.moved.copy_from_slice(self.point);
            for &axis in axes.iter() {
                self.moved[axis] += sign * self.steps[axis];
            }
            let is_finite = self
                .probe
                .evaluate(&self.moved, Some(&mut self.gradient))?
                .is_finite();
            let factor = if is_finite { factor } else { f64::NAN };
            for (sum, slope) in sums.iter_mut().zip(&self.gradient) {
                *sum += factor * slope;
            }
        }
        Ok(())
    }

    /// The second difference along two axes together, less those along each, is
    /// twice the mixed one.
    fn third_derivatives(&mut self) -> Result<Vec<f64>, Error> {
        let d = self.point.len();
        let mut centre = vec![0.0; d];
        self.add(&mut centre, &[], [-1.0; 2])?;
        let mut along = centre.repeat(d);
        let mut third = centre.repeat(d * (d + 1) / 2);
        along
            .chunks_mut(d)
            .enumerate()
            .try_for_each(|(i, sums)| self.add(sums, &[i], [1.0; 2]))?;
        for ((i, j), sums) in triangle(d).zip(third.chunks_mut(d)) {
            self.add(sums, &[i, j], [1.0; 2])?;
            let area = 2.0 * self.steps[i] * self.steps[j];
            for k in 0..d {
                sums[k] = (sums[k] - along[i * d + k] - along[j * d + k]) / area;
            }
        }
        Ok(third)
    }
}
