//! Triangular solves and products.

use faer::linalg::triangular_solve as solve;

use super::blocks::{self, subtract_lower};
use super::{add_scaled, view, view_mut};

/// Up to this size, plain substitution solves for one column faster than faer
/// does.
const PLAIN: usize = 24;

/// One triangle of a square row-major matrix, or of its transpose.
#[derive(Clone, Copy)]
pub struct Triangle<'a> {
    pub entries: &'a [f64],
    pub n: usize,
    /// After any transposition.
    pub is_lower: bool,
    /// Whether the diagonal is taken to be ones.
    pub is_unit: bool,
    pub is_transposed: bool,
}

impl<'a> Triangle<'a> {
    pub fn lower(entries: &'a [f64], n: usize) -> Self {
        Triangle {
            entries,
            n,
            is_lower: true,
            is_unit: false,
            is_transposed: false,
        }
    }

    pub fn transpose(self) -> Self {
        Triangle {
            is_lower: !self.is_lower,
            is_transposed: !self.is_transposed,
            ..self
        }
    }

    /// Divides a matrix of `n` rows by this one on the left, in place.
    pub fn solve(self, right: &mut [f64]) {
        let n = self.n;
        if right.len() == n && n <= PLAIN {
            return self.substitute(right);
        }
        let matrix = view(self.entries, n, n);
        let matrix = if self.is_transposed {
            matrix.transpose()
        } else {
            matrix
        };
        let right = view_mut(right, n, right.len() / n);
        let solver: blocks::Solver = match (self.is_lower, self.is_unit) {
            (true, false) => solve::solve_lower_triangular_in_place,
            (true, true) => solve::solve_unit_lower_triangular_in_place,
            (false, false) => solve::solve_upper_triangular_in_place,
            (false, true) => solve::solve_unit_upper_triangular_in_place,
        };
        blocks::solve(solver, matrix, right);
    }

    /// Goes along the stored rows, whichever way the triangle lies.
    fn substitute(self, x: &mut [f64]) {
        let n = self.n;
        for step in 0..n {
            let i = if self.is_lower { step } else { n - 1 - step };
            let row = &self.entries[i * n..][..n];
            let others = if self.is_lower == self.is_transposed {
                i + 1..n
            } else {
                0..i
            };
            let diagonal = if self.is_unit { 1.0 } else { row[i] };
            let row = &row[others.clone()];
            if self.is_transposed {
                x[i] /= diagonal;
                let solved = x[i];
                add_scaled(&mut x[others], -solved, row);
            } else {
                x[i] = (x[i] - super::dot(row, &x[others])) / diagonal;
            }
        }
    }
}

/// Subtracts the lower triangle of `left * right'` from that of an `n` x `n`
/// result.
pub fn subtract_lower_product(result: &mut [f64], n: usize, left: &[f64], right: &[f64]) {
    let cols = left.len() / n;
    if cols > 1 {
        return subtract_lower(
            view_mut(result, n, n),
            view(left, n, cols),
            view(right, n, cols).transpose(),
        );
    }
    for (i, row) in result.chunks_exact_mut(n).enumerate() {
        add_scaled(&mut row[..=i], -left[i], right);
    }
}
