//! The Cholesky factor, and its adjoint by running the factorisation backwards.

use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef};

use super::{Dense, add_scaled, blocks, dot, view, view_mut};
use crate::fault::{Outcome, Severity};

/// Up to this size, plain loops are faster than faer.
const PLAIN: usize = 20;

pub fn factor(n: usize, matrix: &[f64], lower: &mut [f64], scratch: &mut [f64]) -> Outcome<()> {
    lower.fill(0.0);
    let factored = if n <= PLAIN {
        plain_factor(n, matrix, lower)
    } else {
        large_factor(n, matrix, lower, scratch)
    };
    factored.ok_or_else(|| Severity::Reject.fault(Dense::NOT_POSITIVE_DEFINITE))
}

fn plain_factor(n: usize, matrix: &[f64], lower: &mut [f64]) -> Option<()> {
    for j in 0..n {
        let (row, below) = lower[j * n..].split_at_mut(n);
        let pivot = matrix[j * n + j] - dot(&row[..j], row);
        if !(pivot > 0.0 && pivot.is_finite()) {
            return None;
        }
        row[j] = pivot.sqrt();
        let inverse = 1.0 / row[j];
        for i in j + 1..n {
            let other = &mut below[(i - j - 1) * n..][..=j];
            other[j] = (matrix[i * n + j] - dot(&row[..j], other)) * inverse;
        }
    }
    Some(())
}

/// faer is up to three times as fast on columns as on rows, which repays two
/// transpositions.
fn large_factor(n: usize, matrix: &[f64], lower: &mut [f64], scratch: &mut [f64]) -> Option<()> {
    let mut columns = view_mut(&mut scratch[..n * n], n, n).transpose_mut();
    columns.copy_from_triangular_lower(view(matrix, n, n));
    blocks::cholesky(columns.rb_mut())?;
    view_mut(lower, n, n).copy_from_triangular_lower(columns.rb());
    Some(())
}

pub fn backward(n: usize, lower: &[f64], seed: &[f64], work: &mut [f64], adjoint: &mut [f64]) {
    work.copy_from_slice(seed);
    if n <= PLAIN {
        plain_reverse(n, lower, work);
    } else {
        reverse(view(lower, n, n), view_mut(work, n, n));
    }
    for i in 0..n {
        add_scaled(&mut adjoint[i * n..][..=i], 1.0, &work[i * n..]);
    }
}

/// Turns the adjoint of the factor into that of the matrix, in the lower
/// triangle.
fn plain_reverse(n: usize, lower: &[f64], adjoint: &mut [f64]) {
    for j in (0..n).rev() {
        let row = &lower[j * n..][..=j];
        let inverse = 1.0 / row[j];
        let (row_adjoint, below) = adjoint[j * n..].split_at_mut(n);
        for i in j + 1..n {
            let other = &lower[i * n..][..=j];
            let other_adjoint = &mut below[(i - j - 1) * n..][..=j];
            let entry = other_adjoint[j] * inverse;
            add_scaled(other_adjoint, -entry, row);
            add_scaled(row_adjoint, -entry, other);
            other_adjoint[j] = entry;
        }
        let twice = row_adjoint[j] * inverse;
        add_scaled(row_adjoint, -twice, row);
        row_adjoint[j] = 0.5 * twice;
    }
}

/// The same by halves, overwriting the upper triangle too. The factor
/// `[D 0; C E]` comes from `D = chol(A11)`, `C = A21 / D'` and
/// `E = chol(A22 - C C')`, and these are undone last first.
fn reverse(lower: MatRef<'_, f64>, mut adjoint: MatMut<'_, f64>) {
    let n = lower.nrows();
    if n <= PLAIN {
        let [block, block_adjoint] = &mut [[0.0; PLAIN * PLAIN]; 2];
        view_mut(&mut block[..n * n], n, n).copy_from(lower);
        view_mut(&mut block_adjoint[..n * n], n, n).copy_from(adjoint.rb());
        plain_reverse(n, block, block_adjoint);
        return adjoint.copy_from(view(&block_adjoint[..n * n], n, n));
    }
    let (d, _, c, e) = lower.split_at(n / 2, n / 2);
    let (mut d_adjoint, _, mut c_adjoint, mut e_adjoint) = adjoint.split_at_mut(n / 2, n / 2);
    reverse(e, e_adjoint.rb_mut());
    // For one product, the lower triangle G stands as G + G'.
    for i in 0..e.nrows() {
        (0..i).for_each(|j| e_adjoint[(j, i)] = e_adjoint[(i, j)]);
        e_adjoint[(i, i)] *= 2.0;
    }
    blocks::multiply(c_adjoint.rb_mut(), Accum::Add, -1.0, [e_adjoint.rb(), c]);
    (0..e.nrows()).for_each(|i| e_adjoint[(i, i)] *= 0.5);
    blocks::solve(
        solve_upper_triangular_in_place,
        d.transpose(),
        c_adjoint.rb_mut().transpose_mut(),
    );
    blocks::subtract_lower(d_adjoint.rb_mut(), c_adjoint.rb().transpose(), c);
    reverse(d, d_adjoint);
}
