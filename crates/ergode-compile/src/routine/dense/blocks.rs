//! faer's routines, on blocks small enough that an interruption waits for a
//! fraction of a second.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::lu::partial_pivoting::factor::{lu_in_place, lu_in_place_scratch};
use faer::linalg::matmul::{self, triangular};
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_unit_lower_triangular_in_place,
};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par};

use crate::resources::interrupt;

/// The most multiplications in one call of faer. Unit tests divide matrices
/// that they can afford.
const BLOCK: usize = if cfg!(test) { 1 << 12 } else { 1 << 31 };

/// Whether work of these sizes is to be divided. Work that is not brief first
/// looks for an interruption.
#[inline]
fn is_large(sizes: [usize; 3]) -> bool {
    let work = sizes.into_iter().fold(1, usize::saturating_mul);
    if work > BLOCK >> 12 {
        interrupt::check();
    }
    work > BLOCK
}

/// Sets `result` to `scale * left * right`, or adds that to it.
pub fn multiply(
    mut result: MatMut<'_, f64>,
    mode: Accum,
    scale: f64,
    [left, right]: [MatRef<'_, f64>; 2],
) {
    let rows = left.nrows();
    let inner = left.ncols();
    let cols = right.ncols();
    if !is_large([rows, inner, cols]) {
        matmul::matmul(result, mode, left, right, scale, Par::Seq);
    } else if inner > rows.max(cols) {
        let lefts = left.split_at_col(inner / 2);
        let rights = right.split_at_row(inner / 2);
        multiply(result.rb_mut(), mode, scale, [lefts.0, rights.0]);
        multiply(result, Accum::Add, scale, [lefts.1, rights.1]);
    } else if cols > rows {
        multiply(
            result.transpose_mut(),
            mode,
            scale,
            [right.transpose(), left.transpose()],
        );
    } else {
        let results = result.split_at_row_mut(rows / 2);
        let lefts = left.split_at_row(rows / 2);
        multiply(results.0, mode, scale, [lefts.0, right]);
        multiply(results.1, mode, scale, [lefts.1, right]);
    }
}

/// Subtracts the lower triangle of `left * right` from that of the result.
pub fn subtract_lower(result: MatMut<'_, f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    use triangular::BlockStructure::{Rectangular as Full, TriangularLower as Lower};
    let half = result.nrows() / 2;
    if !is_large([half, 2 * half, left.ncols()]) {
        return triangular::matmul(
            result,
            Lower,
            Accum::Add,
            left,
            Full,
            right,
            Full,
            -1.0,
            Par::Seq,
        );
    }
    let (first, _, corner, last) = result.split_at_mut(half, half);
    let lefts = left.split_at_row(half);
    let rights = right.split_at_col(half);
    subtract_lower(first, lefts.0, rights.0);
    multiply(corner, Accum::Add, -1.0, [lefts.1, rights.0]);
    subtract_lower(last, lefts.1, rights.1);
}

/// A routine of faer's that divides by a triangle on the left.
pub type Solver = fn(MatRef<'_, f64>, MatMut<'_, f64>, Par);

pub fn solve(solver: Solver, triangle: MatRef<'_, f64>, right: MatMut<'_, f64>) {
    let n = right.nrows();
    let cols = right.ncols();
    if !is_large([n / 2, n, cols]) || cols == 1 {
        return solver(triangle, right, Par::Seq);
    }
    let (first, second) = right.split_at_col_mut(cols / 2);
    solve(solver, triangle, first);
    solve(solver, triangle, second);
}

/// Replaces the lower triangle by its Cholesky factor, if it has one.
pub fn cholesky(matrix: MatMut<'_, f64>) -> Option<()> {
    let n = matrix.nrows();
    if !is_large([n / 6, n, n]) {
        let mut memory = MemBuffer::new(cholesky_in_place_scratch::<f64>(
            n,
            Par::Seq,
            Default::default(),
        ));
        let stack = MemStack::new(&mut memory);
        return cholesky_in_place(
            matrix,
            Default::default(),
            Par::Seq,
            stack,
            Default::default(),
        )
        .ok()
        .map(drop);
    }
    let (mut first, _, mut corner, mut last) = matrix.split_at_mut(n / 2, n / 2);
    cholesky(first.rb_mut())?;
    solve(
        solve_lower_triangular_in_place,
        first.rb(),
        corner.rb_mut().transpose_mut(),
    );
    subtract_lower(last.rb_mut(), corner.rb(), corner.rb().transpose());
    cholesky(last)
}

/// Replaces a matrix that is not wide by its LU factors, and returns the row of
/// it that each of theirs is.
pub fn lu(matrix: MatMut<'_, f64>) -> Vec<usize> {
    let rows = matrix.nrows();
    let cols = matrix.ncols();
    if !is_large([rows, cols, cols / 2]) {
        let mut order = vec![0; rows];
        let mut inverse = vec![0; rows];
        let mut memory = MemBuffer::new(lu_in_place_scratch::<usize, f64>(
            rows,
            cols,
            Par::Seq,
            Default::default(),
        ));
        lu_in_place(
            matrix,
            &mut order,
            &mut inverse,
            Par::Seq,
            MemStack::new(&mut memory),
            Default::default(),
        );
        return order;
    }
    let half = cols / 2;
    let (mut left, mut right) = matrix.split_at_col_mut(half);
    let mut order = lu(left.rb_mut());
    reorder(right.rb_mut(), &order);
    let (first, mut below) = left.split_at_row_mut(half);
    let (mut beside, mut last) = right.split_at_row_mut(half);
    solve(
        solve_unit_lower_triangular_in_place,
        first.rb(),
        beside.rb_mut(),
    );
    multiply(last.rb_mut(), Accum::Add, -1.0, [below.rb(), beside.rb()]);
    let later = lu(last);
    reorder(below.rb_mut(), &later);
    let rest = order.split_off(half);
    order.extend(later.iter().map(|&row| rest[row]));
    order
}

fn reorder(mut matrix: MatMut<'_, f64>, order: &[usize]) {
    for col in 0..matrix.ncols() {
        interrupt::check();
        let column: Vec<f64> = order.iter().map(|&row| matrix[(row, col)]).collect();
        for (row, entry) in column.into_iter().enumerate() {
            matrix[(row, col)] = entry;
        }
    }
}
