//! A square root of a symmetric block-diagonal matrix that may be indefinite.

use faer::{Accum, MatMut, MatRef};

use crate::routine::Routine;
use crate::routine::dense::{Dense, add_scaled, blocks, dot};

/// An eigenvalue this small beside the largest of its block counts as zero.
const NEGLIGIBLE: f64 = 1e-15;

/// The matrix `S` for which the given one is `S' J S`, where `J` is diagonal,
/// with some ones and then some minus ones. Each row of `S` lies within one
/// block, and there is none for an eigenvalue of zero.
#[derive(Default)]
pub struct Root {
    pub block: usize,
    /// By row: the column where its block starts.
    pub starts: Vec<usize>,
    /// By row: its entries in that block.
    pub entries: Vec<f64>,
    /// How many rows have a positive sign.
    pub positive: usize,
}

impl Root {
    /// Reads the lower triangles of the blocks, which must be finite.
    pub fn new(blocks: &[f64], block: usize) -> Root {
        let mut root = Root {
            block,
            starts: Vec::with_capacity(blocks.len() / block),
            entries: Vec::with_capacity(blocks.len()),
            positive: 0,
        };
        let mut negative = Root::default();
        if block == 1 {
            for (start, &entry) in blocks.iter().enumerate().filter(|(_, x)| **x != 0.0) {
                let side = if entry > 0.0 {
                    &mut root
                } else {
                    &mut negative
                };
                side.push(start, [entry.abs().sqrt()]);
            }
        } else {
            root.decompose(blocks, &mut negative);
        }
        root.positive = root.rows();
        root.starts.extend(negative.starts);
        root.entries.extend(negative.entries);
        root
    }

    /// Takes each block's Cholesky factor, or failing that its eigenvectors.
    fn decompose(&mut self, blocks: &[f64], negative: &mut Root) {
        let n = self.block;
        let cholesky = Dense::Cholesky { n };
        let eigen = Dense::EigenSym { n };
        let mut result = vec![0.0; eigen.outputs()];
        let mut scratch = vec![0.0; eigen.scratch()];
        for (start, block) in (0..).step_by(n).zip(blocks.chunks_exact(n * n)) {
            let factor = &mut result[..n * n];
            if cholesky.forward(&[block], factor, &mut scratch).is_ok() {
                for j in 0..n {
                    self.push(start, factor[j..].iter().step_by(n).copied());
                }
                continue;
            }
            if eigen.forward(&[block], &mut result, &mut scratch).is_err() {
                // Whatever is made of this root is then NaN, and is rejected.
                self.push(start, vec![f64::NAN; n]);
                continue;
            }
            let (values, vectors) = result.split_at(n);
            let least = NEGLIGIBLE * values[n - 1].max(-values[0]);
            for (j, &value) in values.iter().enumerate().filter(|(_, x)| x.abs() > least) {
                let side = if value > 0.0 {
                    &mut *self
                } else {
                    &mut *negative
                };
                let scale = value.abs().sqrt();
                side.push(start, vectors[j..].iter().step_by(n).map(|x| scale * x));
            }
        }
    }

    fn push(&mut self, start: usize, entries: impl IntoIterator<Item = f64>) {
        self.starts.push(start);
        self.entries.extend(entries);
    }

    pub fn rows(&self) -> usize {
        self.starts.len()
    }

    pub fn sign(&self, row: usize) -> f64 {
        if row < self.positive { 1.0 } else { -1.0 }
    }

    pub fn drop_negative(&mut self) {
        self.starts.truncate(self.positive);
        self.entries.truncate(self.positive * self.block);
    }

    /// Each row's first column, and its entries from there.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &[f64])> {
        let rows = self.entries.chunks_exact(self.block);
        self.starts.iter().copied().zip(rows)
    }

    /// `result -= S x`.
    pub fn subtract_product(&self, result: &mut [f64], x: &[f64]) {
        for (result, (start, row)) in result.iter_mut().zip(self.iter()) {
            *result -= dot(row, &x[start..]);
        }
    }

    /// `result += S' x`.
    pub fn add_transposed_product(&self, result: &mut [f64], x: &[f64]) {
        for (&x, (start, row)) in x.iter().zip(self.iter()) {
            add_scaled(&mut result[start..], x, row);
        }
    }

    /// `result = X S'`.
    pub fn project(&self, mut result: MatMut<'_, f64>, x: MatRef<'_, f64>) {
        for (row, start, part) in self.parts() {
            let columns = result.as_mut().subcols_mut(row, part.nrows());
            let factors = [x.subcols(start, self.block), part.transpose()];
            blocks::multiply(columns, Accum::Replace, 1.0, factors);
        }
    }

    /// `result += scale X S`.
    pub fn spread(&self, mut result: MatMut<'_, f64>, scale: f64, x: MatRef<'_, f64>) {
        for (row, start, part) in self.parts() {
            let columns = result.as_mut().subcols_mut(start, self.block);
            let factors = [x.subcols(row, part.nrows()), part];
            blocks::multiply(columns, Accum::Add, scale, factors);
        }
    }

    /// The dense parts, each with its first row and its first column.
    fn parts(&self) -> impl Iterator<Item = (usize, usize, MatRef<'_, f64>)> {
        let all = MatRef::from_row_major_slice(&self.entries, self.rows(), self.block);
        let mut end = 0;
        self.starts.chunk_by(|a, b| a == b).map(move |starts| {
            let row = end;
            end += starts.len();
            (row, starts[0], all.subrows(row, starts.len()))
        })
    }
}
