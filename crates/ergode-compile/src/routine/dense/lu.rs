//! LU factors with row pivoting.

use super::triangular::Triangle;
use super::{add_scaled, blocks, view_mut};

/// Up to this size, plain loops are faster than faer.
const PLAIN: usize = 16;

/// Factors a square matrix in place. Row `i` of the product of the factors is
/// row `order[i]` of the matrix; the indices are doubles so that they can live
/// in scratch space.
#[inline]
pub fn factor(matrix: &mut [f64], order: &mut [f64]) {
    let n = order.len();
    if n > PLAIN {
        return large_factor(matrix, order);
    }
    for (row, index) in order.iter_mut().zip(0..) {
        *row = f64::from(index);
    }
    for j in 0..n.saturating_sub(1) {
        let size = |i: usize| matrix[i * n + j].abs();
        let pivot = (j + 1..n).fold(j, |best, i| if size(i) > size(best) { i } else { best });
        let (row, below) = matrix[j * n..].split_at_mut(n);
        if pivot != j {
            row.swap_with_slice(&mut below[(pivot - j - 1) * n..][..n]);
            order.swap(j, pivot);
        }
        for i in 0..n - j - 1 {
            let other = &mut below[i * n..][..n];
            let factor = other[j] / row[j];
            other[j] = factor;
            add_scaled(&mut other[j + 1..], -factor, &row[j + 1..]);
        }
    }
}

fn large_factor(matrix: &mut [f64], order: &mut [f64]) {
    let n = order.len();
    let rows = blocks::lu(view_mut(matrix, n, n));
    for (row, index) in order.iter_mut().zip(rows) {
        *row = index as f64;
    }
}

/// The lower factor, then the upper.
pub(super) fn triangles(factors: &[f64], n: usize) -> [Triangle<'_>; 2] {
    let lower = Triangle::lower(factors, n);
    [
        Triangle {
            is_unit: true,
            ..lower
        },
        Triangle {
            is_lower: false,
            ..lower
        },
    ]
}
