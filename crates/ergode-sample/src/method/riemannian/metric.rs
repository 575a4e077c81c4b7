//! The metric at one point, as an eigendecomposition.
//!
//! SoftAbs (Betancourt 2013) replaces each eigenvalue λ of minus the Hessian by
//! λ coth λ, which is near |λ| but never under 1. That floor is in the
//! coordinates' `units`, and keeps a flat direction from being taken as far
//! wider than the target itself.

use crate::math::vector::dot;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::matmul::matmul;
use faer::{Accum, ColMut, MatMut, MatRef, Par};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct LocalMetric {
    /// The eigenvalues of the matrix that it was made from.
    pub raw: Vec<f64>,
    /// Its own eigenvalues, and their derivatives by those.
    values: Vec<f64>,
    slopes: Vec<f64>,
    /// The eigenvectors, one after another.
    vectors: Vec<f64>,
}

impl LocalMetric {
    /// `None` if the matrix is not finite, or is not to be softened and is not
    /// positive definite.
    pub fn new(matrix: &[f64], soften: bool) -> Option<LocalMetric> {
        matrix.iter().all(|entry| entry.is_finite()).then_some(())?;
        let d = matrix.len().isqrt();
        let mut raw = vec![0.0; d];
        let mut vectors = vec![0.0; d * d];
        let room = self_adjoint_evd_scratch::<f64>(
            d,
            ComputeEigenvectors::Yes,
            Par::Seq,
            Default::default(),
        );
        let eigenvalues = ColMut::from_slice_mut(&mut raw).as_diagonal_mut();
        let mut room = MemBuffer::new(room);
        let columns = Some(view_mut(&mut vectors));
        let stack = MemStack::new(&mut room);
        self_adjoint_evd(
            view(matrix),
            eigenvalues,
            columns,
            Par::Seq,
            stack,
            Default::default(),
        )
        .ok()?;
        let (values, slopes): (Vec<_>, Vec<_>) = raw
            .iter()
            .map(|&x| if soften { soft_abs(x) } else { (x, 1.0) })
            .unzip();
        values
            .iter()
            .all(|&value| value > 0.0)
            .then_some(LocalMetric {
                raw,
                values,
                slopes,
                vectors,
            })
    }

    pub fn log_determinant(&self) -> f64 {
        self.values.iter().map(|value| value.ln()).sum()
    }

    /// The coordinates of a momentum in which it is a standard normal.
    pub fn whiten(&self, momentum: &[f64]) -> Vec<f64> {
        self.vectors
            .chunks(momentum.len())
            .zip(&self.values)
            .map(|(vector, value)| dot(vector, momentum) / value.sqrt())
            .collect()
    }

    /// The momentum that has these white coordinates.
    pub fn momentum(&self, white: &[f64]) -> Vec<f64> {
        self.combine(
            white
                .iter()
                .zip(&self.values)
                .map(|(white, value)| white * value.sqrt()),
        )
    }

    /// The velocity that goes with that momentum.
    pub fn velocity(&self, white: &[f64]) -> Vec<f64> {
        self.combine(
            white
                .iter()
                .zip(&self.values)
                .map(|(white, value)| white / value.sqrt()),
        )
    }

    /// The inverse of [`Self::velocity`].
    pub fn whiten_velocity(&self, velocity: &[f64]) -> Vec<f64> {
        self.whiten(velocity)
            .iter()
            .zip(&self.values)
            .map(|(white, value)| white * value)
            .collect()
    }

    /// The variance of the velocity along an axis.
    pub fn variance(&self, axis: usize) -> f64 {
        let entries = self.vectors[axis..].iter().step_by(self.values.len());
        entries
            .zip(&self.values)
            .map(|(entry, value)| entry * entry / value)
            .sum()
    }

    /// The derivative of the kinetic energy, with its log determinant, by the
    /// matrix that this was made from.
    pub fn weights(&self, white: &[f64]) -> Vec<f64> {
        let d = white.len();
        let velocity: Vec<_> = white
            .iter()
            .zip(&self.values)
            .map(|(white, value)| white / value.sqrt())
            .collect();
        let mut inner = vec![0.0; d * d];
        let mut half = vec![0.0; d * d];
        for i in 0..d {
            for j in 0..=i {
                let entry = -0.5 * self.divided_difference(i, j) * velocity[i] * velocity[j];
                inner[i * d + j] = entry;
                inner[j * d + i] = entry;
            }
            inner[i * d + i] += 0.5 * self.slopes[i] / self.values[i];
        }
        let vectors = view(&self.vectors);
        matmul(
            view_mut(&mut half),
            Accum::Replace,
            vectors,
            view(&inner),
            1.0,
            Par::Seq,
        );
        matmul(
            view_mut(&mut inner),
            Accum::Replace,
            view(&half),
            vectors.transpose(),
            1.0,
            Par::Seq,
        );
        inner
    }

    /// Where two eigenvalues nearly meet, the quotient has no digits left and
    /// its limit is better.
    fn divided_difference(&self, i: usize, j: usize) -> f64 {
        let gap = self.raw[i] - self.raw[j];
        if gap.abs() > 1e-5 {
            (self.values[i] - self.values[j]) / gap
        } else {
            0.5 * (self.slopes[i] + self.slopes[j])
        }
    }

    fn combine(&self, factors: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut sum = vec![0.0; self.values.len()];
        for (vector, factor) in self.vectors.chunks(self.values.len()).zip(factors) {
            for (sum, entry) in sum.iter_mut().zip(vector) {
                *sum += factor * entry;
            }
        }
        sum
    }
}

/// x coth x, and its derivative.
fn soft_abs(x: f64) -> (f64, f64) {
    if x.abs() < 1e-3 {
        return (
            1.0 + x * x / 3.0,
            2.0 * x / 3.0 * (1.0 - 2.0 * x * x / 15.0),
        );
    }
    let coth = x.tanh().recip();
    (x * coth, coth - x * (coth * coth - 1.0))
}

fn view(matrix: &[f64]) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(matrix, matrix.len().isqrt(), matrix.len().isqrt())
}

fn view_mut(matrix: &mut [f64]) -> MatMut<'_, f64> {
    let d = matrix.len().isqrt();
    MatMut::from_column_major_slice_mut(matrix, d, d)
}
