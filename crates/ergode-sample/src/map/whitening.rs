//! The matrix A of a linear map from whitened coordinates.

use bytemuck::{cast_slice, cast_slice_mut};
use faer::Mat;
use pulp::Simd;
use serde::{Deserialize, Serialize};

use super::Triangular;
use crate::math::lanes::{Arithmetic, Lanes, padded};
use crate::math::vector::dot;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Whitening {
    Diagonal(Vec<Lanes>),
    LowRank(LowRank),
    Dense(Triangular),
}

/// A stretch along each of a few orthonormal directions, and then a scale for
/// each coordinate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LowRank {
    pub scales: Vec<Lanes>,
    pub directions: Vec<(f64, Vec<Lanes>)>,
}

impl Whitening {
    pub fn diagonal(scales: &[f64]) -> Whitening {
        Whitening::Diagonal(padded(scales))
    }

    /// A triangular matrix with the same A Aᵀ as the one that has these
    /// columns.
    pub fn spanning(columns: &[Vec<f64>]) -> Whitening {
        let d = columns.len();
        let factors = Mat::from_fn(d, d, |i, j| columns[i][j]).qr();
        let upper = factors.R();
        Whitening::Dense(Triangular::new(d, |row, column| {
            upper[(column, row)] * upper[(column, column)].signum()
        }))
    }

    pub fn log_determinant(&self, dimension: usize) -> f64 {
        let of_scales = |scales: &[Lanes]| {
            cast_slice::<_, f64>(scales)[..dimension]
                .iter()
                .map(|it| it.ln())
                .sum::<f64>()
        };
        match self {
            Whitening::Diagonal(scales) => of_scales(scales),
            Whitening::LowRank(LowRank { scales, directions }) => {
                of_scales(scales)
                    + directions
                        .iter()
                        .map(|(stretch, _)| stretch.ln())
                        .sum::<f64>()
            }
            Whitening::Dense(matrix) => (0..dimension).map(|i| matrix.diagonal(i).ln()).sum(),
        }
    }

    /// One row of A.
    pub fn row(&self, index: usize, dimension: usize) -> Vec<f64> {
        let mut row = padded(
            &(0..dimension)
                .map(|i| f64::from(i == index))
                .collect::<Vec<_>>(),
        );
        self.pull(pulp::Scalar, &mut row);
        cast_slice(&row)[..dimension].to_vec()
    }

    /// Sets `point` to `origin` + A z.
    #[inline(always)]
    pub fn place<'a>(
        &self,
        simd: impl Simd,
        z: impl Iterator<Item = &'a Lanes> + Clone,
        origin: &[Lanes],
        point: &mut [Lanes],
    ) {
        match self {
            Whitening::Diagonal(scales) => {
                for ((point, &z), (&scale, &origin)) in
                    point.iter_mut().zip(z).zip(scales.iter().zip(origin))
                {
                    *point = simd.mul_add(scale, z, origin);
                }
            }
            Whitening::LowRank(matrix) => {
                for (point, z) in point.iter_mut().zip(z) {
                    *point = *z;
                }
                matrix.stretch(simd, point);
                for (point, (&scale, &origin)) in
                    point.iter_mut().zip(matrix.scales.iter().zip(origin))
                {
                    *point = simd.mul_add(scale, *point, origin);
                }
            }
            Whitening::Dense(matrix) => {
                for (i, (point, &origin)) in point.iter_mut().zip(origin).enumerate() {
                    *point = simd.add(origin, matrix.times(simd, i, z.clone()));
                }
            }
        }
    }

    /// Multiplies by Aᵀ, which turns a gradient into one with respect to z.
    #[inline(always)]
    pub fn pull(&self, simd: impl Simd, gradient: &mut [Lanes]) {
        match self {
            Whitening::Diagonal(scales) | Whitening::LowRank(LowRank { scales, .. }) => {
                for (gradient, &scale) in gradient.iter_mut().zip(scales) {
                    *gradient = simd.mul(scale, *gradient);
                }
                if let Whitening::LowRank(matrix) = self {
                    matrix.stretch(simd, gradient);
                }
            }
            // Each block of the product reads only itself and later ones.
            Whitening::Dense(matrix) => {
                for i in 0..gradient.len() {
                    gradient[i] = matrix.transpose_times(simd, i, gradient);
                }
            }
        }
    }

    /// Multiplies the first `dimension` values by the inverse of A, or of Aᵀ.
    pub fn solve(&self, blocks: &mut [Lanes], dimension: usize, transposed: bool) {
        let vector: &mut [f64] = &mut cast_slice_mut(blocks)[..dimension];
        let unscale = |scales: &[Lanes], vector: &mut [f64]| {
            for (value, scale) in vector.iter_mut().zip(cast_slice::<_, f64>(scales)) {
                *value /= scale;
            }
        };
        match self {
            Whitening::Diagonal(scales) => unscale(scales, vector),
            Whitening::LowRank(matrix) if transposed => {
                matrix.unstretch(vector);
                unscale(&matrix.scales, vector);
            }
            Whitening::LowRank(matrix) => {
                unscale(&matrix.scales, vector);
                matrix.unstretch(vector);
            }
            Whitening::Dense(matrix) if transposed => matrix.solve_transposed(vector),
            Whitening::Dense(matrix) => matrix.solve(vector),
        }
    }
}

impl LowRank {
    #[inline(always)]
    fn stretch(&self, simd: impl Simd, vector: &mut [Lanes]) {
        for (stretch, direction) in &self.directions {
            let mut along = Lanes::ZERO;
            for (&value, &part) in vector.iter().zip(direction) {
                along = simd.mul_add(value, part, along);
            }
            let gain = simd.splat((stretch - 1.0) * simd.sum(along));
            for (value, &part) in vector.iter_mut().zip(direction) {
                *value = simd.mul_add(gain, part, *value);
            }
        }
    }

    fn unstretch(&self, vector: &mut [f64]) {
        for (stretch, direction) in &self.directions {
            let direction: &[f64] = &cast_slice(direction)[..vector.len()];
            let gain = (stretch.recip() - 1.0) * dot(vector, direction);
            for (value, part) in vector.iter_mut().zip(direction) {
                *value += gain * part;
            }
        }
    }
}
