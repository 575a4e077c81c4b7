//! Determinants, from LU factors.

use super::lu;

/// The factors, their order of rows, and an inverse.
pub fn scratch(n: usize) -> usize {
    2 * n * n + n
}

/// The determinant, or the log of its absolute value.
pub fn forward(n: usize, is_log: bool, matrix: &[f64], scratch: &mut [f64]) -> f64 {
    let (factors, rest) = scratch.split_at_mut(n * n);
    let order = &mut rest[..n];
    factors.copy_from_slice(matrix);
    lu::factor(factors, order);
    let pivots = || factors.iter().step_by(n + 1);
    // The pivots after a zero are NaN.
    if pivots().any(|&pivot| pivot == 0.0) {
        return if is_log { f64::NEG_INFINITY } else { 0.0 };
    }
    if is_log {
        return pivots().map(|pivot| libm::log(pivot.abs())).sum();
    }
    let inversions: usize = (0..n)
        .map(|i| order[..i].iter().filter(|&&row| row > order[i]).count())
        .sum();
    pivots().product::<f64>()
        * if inversions.is_multiple_of(2) {
            1.0
        } else {
            -1.0
        }
}

/// Adds `weight` times the transposed inverse, which is the derivative of the
/// log.
pub fn backward(n: usize, weight: f64, scratch: &mut [f64], adjoint: &mut [f64]) {
    let (factors, rest) = scratch.split_at_mut(n * n);
    let (order, rest) = rest.split_at_mut(n);
    let inverse = &mut rest[..n * n];
    inverse.fill(0.0);
    for entry in inverse.iter_mut().step_by(n + 1) {
        *entry = weight;
    }
    for triangle in lu::triangles(factors, n).iter().rev() {
        triangle.transpose().solve(inverse);
    }
    for (row, &to) in inverse.chunks_exact(n).zip(&*order) {
        super::add_scaled(&mut adjoint[to as usize * n..], 1.0, row);
    }
}
