//! The normal distribution whose precision is `inverse(K) + W`.
//!
//! Write `W = S' J S`, as [`Root`] does. Everything then follows from
//! `B = J + S K S'`, which is well conditioned where `K` is not. The precision
//! is positive definite exactly when `B = L J L'` for a triangular `L`. So one
//! factorisation serves for any signs of `W`, and says whether a point can be a
//! maximum. With `J = I` it is that of Rasmussen and Williams (2006, chapter 3).

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::root::Root;
use crate::fault::{Fault, Outcome, Severity};
use crate::resources::interrupt;
use crate::routine::Routine;
use crate::routine::dense::{Dense, blocks};

/// A latent value is *informed* if it is a block by itself, and its likelihood
/// has at least this part of its prior's precision. Formulas that divide by `S`
/// then lose under four digits. They are quicker than the general ones, which
/// cancel where the likelihood is strong.
const INFORMED: f64 = 1e-4;

/// The covariance `K`.
#[derive(Clone, Copy)]
pub struct Prior<'a> {
    entries: &'a [f64],
    pub size: usize,
}

impl<'a> Prior<'a> {
    pub fn new(entries: &'a [f64], size: usize) -> Self {
        Prior { entries, size }
    }

    pub fn variance(self, i: usize) -> f64 {
        self.row(i)[i]
    }

    pub fn times(self, x: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; self.size];
        let matmul = Dense::Matmul {
            rows: self.size,
            inner: self.size,
            cols: 1,
        };
        matmul
            .forward(&[self.entries, x], &mut product, &mut [])
            .expect("it never rejects");
        product
    }

    fn row(self, i: usize) -> &'a [f64] {
        &self.entries[i * self.size..][..self.size]
    }

    fn view(self) -> MatRef<'a, f64> {
        MatRef::from_column_major_slice(self.entries, self.size, self.size)
    }
}

pub struct Posterior<'a> {
    pub prior: Prior<'a>,
    block: usize,
    root: Root,
    /// It has `L` in its top left corner.
    factor: Mat<f64>,
    /// If not, the precision was not positive definite, and the negative part
    /// of `W` has been left out.
    pub is_whole: bool,
}

impl<'a> Posterior<'a> {
    pub fn new(prior: Prior<'a>, block: usize) -> Self {
        Posterior {
            prior,
            block,
            root: Root::default(),
            factor: Mat::zeros(prior.size, prior.size),
            is_whole: true,
        }
    }

    /// Takes the blocks of `W`.
    pub fn factorise(&mut self, curvature: &[f64]) -> Outcome<()> {
        self.root = Root::new(curvature, self.block);
        self.form_system();
        let rows = self.root.rows();
        let positive = self.root.positive;
        let system = self.factor.as_mut().submatrix_mut(0, 0, rows, rows);
        let (mut first, _, mut corner, mut last) = system.split_at_mut(positive, positive);
        blocks::cholesky(first.as_mut()).ok_or_else(not_a_covariance)?;
        self.is_whole = true;
        if positive < rows {
            let transposed = corner.as_mut().transpose_mut();
            blocks::solve(solve_lower_triangular_in_place, first.as_ref(), transposed);
            blocks::subtract_lower(last.as_mut(), corner.as_ref(), corner.as_ref().transpose());
            negate(last.as_mut());
            if blocks::cholesky(last).is_none() {
                self.is_whole = false;
                self.root.drop_negative();
            }
        }
        Ok(())
    }

    /// Puts the lower triangle of `B` in the place of its factor.
    fn form_system(&mut self) {
        let root = &self.root;
        let rows = root.rows();
        if self.block == 1 {
            for (q, (start, scale)) in root.iter().enumerate() {
                let covariances = self.prior.row(start);
                let column = &mut self.factor.col_as_slice_mut(q)[q..];
                let others = root.starts[q..].iter().zip(&root.entries[q..]);
                for (entry, (&other, other_scale)) in column.iter_mut().zip(others) {
                    *entry = scale[0] * covariances[other] * other_scale;
                }
            }
        } else {
            let mut half = Mat::zeros(self.prior.size, rows);
            root.project(half.as_mut(), self.prior.view());
            let system = self.factor.as_mut().submatrix_mut(0, 0, rows, rows);
            root.project(system, half.transpose().to_owned().as_ref());
        }
        for row in 0..rows {
            self.factor[(row, row)] += root.sign(row);
        }
    }

    fn lower(&self) -> MatRef<'_, f64> {
        let rows = self.root.rows();
        self.factor.as_ref().submatrix(0, 0, rows, rows)
    }

    /// The rows of `S` of the informed values, each with its column and entry.
    fn informed(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let rows = self.root.iter().enumerate().filter(|_| self.block == 1);
        rows.map(|(row, (i, entries))| (row, i, entries[0]))
            .filter(|&(_, i, entry)| entry * entry * self.prior.variance(i) > INFORMED)
    }

    /// `log |I + K W|`.
    pub fn log_determinant(&self) -> f64 {
        let logs = (0..self.root.rows()).map(|row| libm::log(self.factor[(row, row)]));
        2.0 * logs.sum::<f64>()
    }

    /// `(I + W K) \ x`. For any split of `x` into `S' J u + rest`, that is
    /// `rest + S' (B \ (u - S K rest))`.
    pub fn solve(&self, x: &[f64]) -> Vec<f64> {
        let rows = self.root.rows();
        let mut rest = x.to_vec();
        let mut u = vec![0.0; rows];
        for (row, i, entry) in self.informed() {
            u[row] = self.root.sign(row) * x[i] / entry;
            rest[i] = 0.0;
        }
        if rest.iter().any(|&x| x != 0.0) {
            self.root.subtract_product(&mut u, &self.prior.times(&rest));
        }
        let mut column = MatMut::from_column_major_slice_mut(&mut u, rows, 1);
        solve_lower_triangular_in_place(self.lower(), column.as_mut(), Par::Seq);
        negate(column.as_mut().split_at_row_mut(self.root.positive).1);
        solve_upper_triangular_in_place(self.lower().transpose(), column, Par::Seq);
        self.root.add_transposed_product(&mut rest, &u);
        rest
    }

    /// The lower triangle of the inverse of `B`, with zeros above it.
    pub fn inverse(&self) -> Mat<f64> {
        use BlockStructure::{TriangularLower as Lower, TriangularUpper as Upper};
        let rows = self.root.rows();
        let mut signed = Mat::zeros(rows, rows);
        invert_lower_triangular(signed.as_mut(), self.lower(), Par::Seq);
        interrupt::check();
        let transposed = signed.transpose().to_owned();
        negate(signed.as_mut().split_at_row_mut(self.root.positive).1);
        let mut inverse = Mat::zeros(rows, rows);
        triangular::matmul(
            inverse.as_mut(),
            Lower,
            Accum::Replace,
            transposed.as_ref(),
            Upper,
            signed.as_ref(),
            Lower,
            1.0,
            Par::Seq,
        );
        inverse
    }

    /// Subtracts the gradient of `log |I + K W| / 2` by `K`, which is
    /// `S' inverse(B) S / 2`. As `K` is symmetric, one of two opposite entries
    /// may take the share of both.
    pub fn subtract_determinant_slope(&self, mut inverse: Mat<f64>, gradient: &mut [f64]) {
        let n = self.prior.size;
        let root = &self.root;
        for row in 0..root.rows() {
            inverse[(row, row)] *= 0.5;
        }
        if self.block == 1 {
            for (q, (start, scale)) in root.iter().enumerate() {
                let slopes = &mut gradient[start * n..][..n];
                let others = root.starts[q..].iter().zip(&root.entries[q..]);
                for (entry, (&other, other_scale)) in
                    inverse.col_as_slice(q)[q..].iter().zip(others)
                {
                    slopes[other] -= scale[0] * entry * other_scale;
                }
            }
        } else {
            let mut half = Mat::zeros(root.rows(), n);
            root.spread(half.as_mut(), 1.0, inverse.as_ref());
            let gradient = MatMut::from_column_major_slice_mut(gradient, n, n);
            root.spread(gradient, -1.0, half.transpose().to_owned().as_ref());
        }
    }

    pub fn covariance(&self) -> Vec<f64> {
        let n = self.prior.size;
        self.covariances(&Vec::from_iter(0..n), n)
    }

    /// The blocks of the covariance that lie where those of `W` do.
    pub fn covariance_blocks(&self, inverse: &Mat<f64>) -> Vec<f64> {
        let n = self.prior.size;
        if self.block > 1 {
            return self.covariances(&Vec::from_iter(0..n), self.block);
        }
        let mut variances = vec![f64::NAN; n];
        for (row, i, entry) in self.informed() {
            variances[i] = (self.root.sign(row) - inverse[(row, row)]) / (entry * entry);
        }
        let others: Vec<_> = (0..n).filter(|&i| variances[i].is_nan()).collect();
        for (&i, variance) in others.iter().zip(self.covariances(&others, 1)) {
            variances[i] = variance;
        }
        variances
    }

    /// The covariance of each `size` of the chosen values in turn. It is a part
    /// of `K - V J V'`, where `V' = L \ S K`.
    fn covariances(&self, chosen: &[usize], size: usize) -> Vec<f64> {
        if chosen.is_empty() {
            return Vec::new();
        }
        let prior = self.prior;
        let rows = Mat::from_fn(chosen.len(), prior.size, |i, j| prior.row(j)[chosen[i]]);
        let mut v = Mat::zeros(chosen.len(), self.root.rows());
        self.root.project(v.as_mut(), rows.as_ref());
        let mut transposed = v.transpose().to_owned();
        blocks::solve(
            solve_lower_triangular_in_place,
            self.lower(),
            transposed.as_mut(),
        );
        let mut result = Vec::with_capacity(chosen.len() * size);
        for (index, members) in chosen.chunks(size).enumerate() {
            for &i in members {
                result.extend(members.iter().map(|&j| prior.row(i)[j]));
            }
            let block = &mut result[index * size * size..];
            let mut block = MatMut::from_column_major_slice_mut(block, size, size);
            let columns = transposed.as_ref().subcols(index * size, size);
            let (positive, negative) = columns.split_at_row(self.root.positive);
            for (part, scale) in [(positive, -1.0), (negative, 1.0)] {
                blocks::multiply(block.as_mut(), Accum::Add, scale, [part.transpose(), part]);
            }
        }
        result
    }
}

fn negate(matrix: MatMut<'_, f64>) {
    for column in matrix.col_iter_mut() {
        column.iter_mut().for_each(|entry| *entry = -*entry);
    }
}

#[cold]
pub fn not_a_covariance() -> Box<Fault> {
    Severity::Reject
        .fault("the prior covariance of the Laplace approximation is not positive semidefinite")
}
