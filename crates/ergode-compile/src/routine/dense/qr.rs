//! The QR decomposition by Householder's reflections, with no negative number
//! on the diagonal of R.
//!
//! The adjoint runs the reflections backwards, which holds for wide matrices
//! and for the columns of a full Q that no formula defines. A reflection is its
//! own inverse, so the earlier states are not kept.

use super::{add_scaled, dot, length};
use crate::resources::interrupt;

/// Q is `rows` x `width` and R is `width` x `cols`. The result is one and then
/// the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Qr {
    pub rows: usize,
    pub cols: usize,
    pub width: usize,
}

impl Qr {
    fn steps(self) -> usize {
        self.rows.min(self.cols)
    }

    pub fn outputs(self) -> usize {
        self.width * (self.rows + self.cols)
    }

    /// What `forward` keeps: each reflection's unit normal, then the diagonal
    /// entries that they gave.
    fn kept(self) -> usize {
        self.steps() * (self.rows + 1)
    }

    /// Also a matrix, its adjoint, and the adjoints of the normals.
    pub fn scratch(self) -> usize {
        2 * self.kept() + 2 * self.rows * self.cols.max(self.width)
    }

    pub fn forward(self, matrix: &[f64], output: &mut [f64], scratch: &mut [f64]) {
        let Qr { rows, cols, width } = self;
        let (kept, work) = scratch.split_at_mut(self.kept());
        let (normals, diagonal) = kept.split_at_mut(self.steps() * rows);
        let work = &mut work[..rows * cols];
        work.copy_from_slice(matrix);
        for (k, normal) in normals.chunks_exact_mut(rows).enumerate() {
            let normal = &mut normal[k..];
            for (entry, i) in normal.iter_mut().zip(k..) {
                *entry = work[i * cols + k];
            }
            diagonal[k] = -length(normal).copysign(normal[0] + 0.0);
            normal[0] -= diagonal[k];
            let length = length(normal);
            if length != 0.0 {
                for entry in normal.iter_mut() {
                    *entry /= length;
                }
            }
            reflect(normal, &mut work[k * cols..]);
        }
        output.fill(0.0);
        let (q, r) = output.split_at_mut(rows * width);
        (0..width).for_each(|k| q[k * width + k] = sign(diagonal, k));
        for (k, normal) in normals.chunks_exact(rows).enumerate().rev() {
            reflect(&normal[k..], &mut q[k * width..]);
            add_scaled(
                &mut r[k * cols..][k..cols],
                sign(diagonal, k),
                &work[k * cols + k..],
            );
        }
    }

    pub fn backward(self, output: &[f64], seed: &[f64], scratch: &mut [f64], adjoint: &mut [f64]) {
        let Qr { rows, cols, width } = self;
        let (kept, work) = scratch[..self.scratch()].split_at_mut(self.kept());
        let (normals, diagonal) = kept.split_at(self.steps() * rows);
        work.fill(0.0);
        let (normal_adjoints, work) = work.split_at_mut(self.kept());
        let (state, state_adjoint) = work.split_at_mut(work.len() / 2);
        let (q, r) = output.split_at(rows * width);
        let (q_seed, r_seed) = seed.split_at(rows * width);
        let normal = |k: usize| k * rows + k..(k + 1) * rows;

        state[..q.len()].copy_from_slice(q);
        state_adjoint[..q.len()].copy_from_slice(q_seed);
        for k in 0..self.steps() {
            let below = k * width..q.len();
            let matrices = [&mut state[below.clone()], &mut state_adjoint[below]];
            undo(
                &normals[normal(k)],
                &mut normal_adjoints[normal(k)],
                matrices,
            );
        }

        state.fill(0.0);
        state_adjoint.fill(0.0);
        for k in (0..self.steps()).rev() {
            let row = k * cols + k..(k + 1) * cols;
            let below = k * cols..rows * cols;
            add_scaled(&mut state[row.clone()], sign(diagonal, k), &r[row.clone()]);
            add_scaled(
                &mut state_adjoint[row.clone()],
                sign(diagonal, k),
                &r_seed[row],
            );
            let u = &normals[normal(k)];
            let u_adjoint = &mut normal_adjoints[normal(k)];
            undo(
                u,
                u_adjoint,
                [&mut state[below.clone()], &mut state_adjoint[below]],
            );
            // For the column x and the diagonal entry d, u is v / |v|, where v
            // = x - d e1 and |v| = -2 d u1.
            let along = dot(u, u_adjoint);
            let d = diagonal[k];
            let v_adjoint = |i: usize| (u_adjoint[i] - along * u[i]) / (-2.0 * d * u[0]);
            for i in 0..rows - k {
                let at = (k + i) * cols + k;
                state_adjoint[at] += v_adjoint(i) - v_adjoint(0) * state[at] / d;
            }
        }
        add_scaled(adjoint, 1.0, state_adjoint);
    }
}

/// What row `k` of R and column `k` of Q are multiplied by.
fn sign(diagonal: &[f64], k: usize) -> f64 {
    if diagonal.get(k).is_some_and(|&entry| entry < 0.0) {
        -1.0
    } else {
        1.0
    }
}

/// Multiplies a matrix by `I - 2 u u'`, and returns `u'` times what it was.
fn reflect(u: &[f64], matrix: &mut [f64]) -> Vec<f64> {
    interrupt::check();
    let mut along = vec![0.0; matrix.len() / u.len()];
    for (row, &u) in matrix.chunks_exact(along.len()).zip(u) {
        add_scaled(&mut along, u, row);
    }
    for (row, u) in matrix.chunks_exact_mut(along.len()).zip(u) {
        add_scaled(row, -2.0 * u, &along);
    }
    along
}

/// Takes a matrix and its adjoint back through a reflection, and adds to the
/// adjoint of its normal.
fn undo(u: &[f64], u_adjoint: &mut [f64], [matrix, adjoint]: [&mut [f64]; 2]) {
    let along = reflect(u, matrix);
    let cols = along.len();
    for (sum, row) in u_adjoint.iter_mut().zip(adjoint.chunks_exact(cols)) {
        *sum += 2.0 * dot(row, &along);
    }
    let along = reflect(u, adjoint);
    for (sum, row) in u_adjoint.iter_mut().zip(matrix.chunks_exact(cols)) {
        *sum -= 2.0 * dot(row, &along);
    }
}
