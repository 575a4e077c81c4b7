//! Dense linear algebra, with adjoints.
//!
//! faer does the large cases. Plain loops do those where its fixed costs would
//! dominate, and each file says where the line is.

pub(super) mod blocks;
mod cholesky;
mod determinant;
mod eigen;
mod exponential;
pub(super) mod lu;
mod product;
mod qr;
#[cfg(test)]
mod tests;
mod triangular;

use std::borrow::Cow;

use faer::{Accum, MatMut, MatRef};

use super::{Backward, Routine};
use crate::fault::Outcome;
use product::{Factor, multiply};
pub use qr::Qr;
use triangular::Triangle;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dense {
    /// A `rows` x `inner` matrix times an `inner` x `cols` one.
    Matmul {
        rows: usize,
        inner: usize,
        cols: usize,
    },
    /// Reads only the lower triangle, which also takes the whole adjoint.
    /// Rejects a matrix that is not positive definite.
    Cholesky {
        n: usize,
    },
    /// `L \ B`. Reads only the lower triangle of `L`.
    SolveLower {
        n: usize,
        cols: usize,
    },
    /// `A \ B`. As in Stan, a singular matrix gives infinities or NaN, and is
    /// not rejected.
    Solve {
        n: usize,
        cols: usize,
    },
    /// A row of rising eigenvalues, then the eigenvectors as columns. Reads
    /// only the lower triangle; the adjoint is Stan's, which is right for
    /// symmetric changes.
    EigenSym {
        n: usize,
    },
    /// The determinant, or the log of its absolute value.
    Determinant {
        n: usize,
        is_log: bool,
    },
    Exponential {
        n: usize,
    },
    Qr(Qr),
}

impl Dense {
    pub const NOT_POSITIVE_DEFINITE: &str = "the matrix is not positive definite";

    /// As [`super::Operation::cost`].
    pub fn cost(self) -> f64 {
        const MULTIPLICATION: f64 = 0.05;
        let multiplications = match self {
            Dense::Matmul { rows, inner, cols } => rows * inner * (cols + 2),
            Dense::Cholesky { n } | Dense::Determinant { n, .. } => n * n * (n / 3 + 30),
            Dense::SolveLower { n, cols } => n * n * (cols / 2 + 2),
            Dense::Solve { n, cols } => n * n * (n / 3 + cols + 30),
            Dense::EigenSym { n } | Dense::Exponential { n } => n * n * (10 * n + 200),
            Dense::Qr(_) => 100 * self.outputs(),
        };
        MULTIPLICATION * multiplications as f64
    }

    pub fn can_fail(self) -> bool {
        !matches!(
            self,
            Dense::Matmul { .. }
                | Dense::Determinant { .. }
                | Dense::Exponential { .. }
                | Dense::Qr(_)
        )
    }
}

fn view(matrix: &[f64], rows: usize, cols: usize) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(matrix, rows, cols)
}

fn view_mut(matrix: &mut [f64], rows: usize, cols: usize) -> MatMut<'_, f64> {
    MatMut::from_row_major_slice_mut(matrix, rows, cols)
}

#[inline]
pub(super) fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

pub(super) fn length(x: &[f64]) -> f64 {
    dot(x, x).sqrt()
}

/// `y += factor * x`.
#[inline(always)]
pub(crate) fn add_scaled(y: &mut [f64], factor: f64, x: &[f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y += factor * x;
    }
}

/// The left factor of a product, with zeros for any row whose results are
/// neither finite nor used. That keeps its NaN out of the gradient.
fn used_rows<'a>(left: &'a [f64], output: &[f64], adjoint: &[f64], cols: usize) -> Cow<'a, [f64]> {
    let inner = left.len() / (output.len() / cols);
    let mut left = Cow::Borrowed(left);
    for (row, results) in output.chunks_exact(cols).enumerate() {
        if !results[0].is_finite() && adjoint[row * cols..][..cols].iter().all(|&it| it == 0.0) {
            left.to_mut()[row * inner..][..inner].fill(0.0);
        }
    }
    left
}

impl Routine for Dense {
    fn outputs(&self) -> usize {
        match *self {
            Dense::Matmul { rows, cols, .. } => rows * cols,
            Dense::Cholesky { n } => n * n,
            Dense::SolveLower { n, cols } | Dense::Solve { n, cols } => n * cols,
            Dense::EigenSym { n } => (n + 1) * n,
            Dense::Determinant { .. } => 1,
            Dense::Exponential { n } => n * n,
            Dense::Qr(qr) => qr.outputs(),
        }
    }

    fn scratch(&self) -> usize {
        match *self {
            Dense::Matmul { .. } => 0,
            Dense::Cholesky { n } => n * n,
            Dense::SolveLower { n, cols } => n * cols,
            Dense::Solve { n, cols } => n * n + n + 2 * n * cols,
            Dense::EigenSym { n } => eigen::scratch(n),
            Dense::Determinant { n, .. } => determinant::scratch(n),
            Dense::Exponential { n } => exponential::scratch(n),
            Dense::Qr(qr) => qr.scratch(),
        }
    }

    fn forward(&self, inputs: &[&[f64]], output: &mut [f64], scratch: &mut [f64]) -> Outcome<()> {
        if output.is_empty() {
            return Ok(());
        }
        match *self {
            Dense::Matmul { rows, inner, cols } => {
                multiply(
                    output,
                    Accum::Replace,
                    Factor::new(inputs[0], rows, inner),
                    Factor::new(inputs[1], inner, cols),
                );
            }
            Dense::Cholesky { n } => return cholesky::factor(n, inputs[0], output, scratch),
            Dense::SolveLower { n, .. } => {
                output.copy_from_slice(inputs[1]);
                Triangle::lower(inputs[0], n).solve(output);
            }
            Dense::Solve { n, cols } => {
                let (factors, rest) = scratch.split_at_mut(n * n);
                let order = &mut rest[..n];
                factors.copy_from_slice(inputs[0]);
                lu::factor(factors, order);
                for (row, &from) in output.chunks_exact_mut(cols).zip(&*order) {
                    row.copy_from_slice(&inputs[1][from as usize * cols..][..cols]);
                }
                for triangle in lu::triangles(factors, n).iter() {
                    triangle.solve(output);
                }
            }
            Dense::EigenSym { n } => return eigen::decompose(n, inputs[0], output, scratch),
            Dense::Determinant { n, is_log } => {
                output[0] = determinant::forward(n, is_log, inputs[0], scratch)
            }
            Dense::Exponential { n } => exponential::forward(n, inputs[0], output, scratch),
            Dense::Qr(qr) => qr.forward(inputs[0], output, scratch),
        }
        Ok(())
    }

    fn backward(&self, pass: Backward<'_>, input: usize, adjoint: &mut [f64]) {
        let Backward {
            inputs,
            output,
            output_adjoint,
            scratch,
        } = pass;
        if output.is_empty() || adjoint.is_empty() {
            return;
        }
        match *self {
            Dense::Matmul { rows, inner, cols } => {
                let seed = Factor::new(output_adjoint, rows, cols);
                match input {
                    0 => multiply(
                        adjoint,
                        Accum::Add,
                        seed,
                        Factor::new(inputs[1], inner, cols).transpose(),
                    ),
                    _ => {
                        let left = used_rows(inputs[0], output, output_adjoint, cols);
                        let left = Factor::new(&left, rows, inner);
                        multiply(adjoint, Accum::Add, left.transpose(), seed)
                    }
                }
            }
            Dense::Cholesky { n } => {
                cholesky::backward(n, output, output_adjoint, &mut scratch[..n * n], adjoint)
            }
            // For X = A \ B, the adjoint of B is A' \ (that of X), and that of
            // A is minus that times X'.
            Dense::SolveLower { n, cols } => {
                let solved = &mut scratch[..n * cols];
                solved.copy_from_slice(output_adjoint);
                Triangle::lower(inputs[0], n).transpose().solve(solved);
                match input {
                    0 => triangular::subtract_lower_product(adjoint, n, solved, output),
                    _ => add_scaled(adjoint, 1.0, solved),
                }
            }
            Dense::Solve { n, cols } => {
                let (factors, rest) = scratch.split_at_mut(n * n);
                let (order, rest) = rest.split_at_mut(n);
                let (shuffled, negated) = rest[..2 * n * cols].split_at_mut(n * cols);
                shuffled.copy_from_slice(output_adjoint);
                for triangle in lu::triangles(factors, n).iter().rev() {
                    triangle.transpose().solve(shuffled);
                }
                for (row, &to) in shuffled.chunks_exact(cols).zip(&*order) {
                    for (negated, x) in negated[to as usize * cols..].iter_mut().zip(row) {
                        *negated = -x;
                    }
                }
                match input {
                    0 => multiply(
                        adjoint,
                        Accum::Add,
                        Factor::new(negated, n, cols),
                        Factor::new(output, n, cols).transpose(),
                    ),
                    _ => add_scaled(adjoint, -1.0, negated),
                }
            }
            Dense::EigenSym { n } => eigen::backward(n, output, output_adjoint, scratch, adjoint),
            Dense::Determinant { n, is_log } => determinant::backward(
                n,
                output_adjoint[0] * if is_log { 1.0 } else { output[0] },
                scratch,
                adjoint,
            ),
            Dense::Exponential { n } => {
                exponential::backward(n, inputs[0], output_adjoint, scratch, adjoint)
            }
            Dense::Qr(qr) => qr.backward(output, output_adjoint, scratch, adjoint),
        }
    }
}
