//! The part of a precision that comes from long effects, as one product of
//! dense matrices.
//!
//! In an exact Gaussian process each effect is a row of a Cholesky factor.
//! Multiplied out, their squares would be monomials to the cube of its size.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, Par};

use super::assemble::Square;
use super::basis::CONSTANT;

pub struct Gram {
    /// Their rows are by place among the columns.
    squares: Vec<Square>,
    /// The turns of the coordinates that they have, in order, and the constant.
    columns: Vec<u32>,
    /// For each entry of their triangle, in the order of [`Gram::indices`], its
    /// place among the precision's entries.
    pub places: Vec<u32>,
}

/// The coordinates in some squares, in order, and last the constant.
pub fn columns(squares: &[Square]) -> Vec<u32> {
    let all = squares
        .iter()
        .flat_map(|square| &square.row)
        .map(|entry| entry.0);
    let mut columns = Vec::from_iter(all.chain([CONSTANT]));
    columns.sort_unstable();
    columns.dedup();
    columns
}

/// The greater and the lesser index of each entry that those columns fill.
pub fn indices(columns: &[u32]) -> impl Iterator<Item = [u32; 2]> {
    let lesser = columns[..columns.len() - 1].iter().enumerate();
    lesser.flat_map(|(at, &lesser)| columns[at..].iter().map(move |&greater| [greater, lesser]))
}

impl Gram {
    pub fn new(mut squares: Vec<Square>) -> Gram {
        let columns = columns(&squares);
        for (index, _) in squares.iter_mut().flat_map(|square| &mut square.row) {
            *index = columns.partition_point(|it| it < index) as u32;
        }
        Gram {
            squares,
            columns,
            places: Vec::new(),
        }
    }

    pub fn indices(&self) -> impl Iterator<Item = [u32; 2]> {
        indices(&self.columns)
    }

    pub fn squares(&self) -> &[Square] {
        &self.squares
    }

    pub fn add_to(&self, atoms: &[f64], entries: &mut [f64]) {
        if self.squares.is_empty() {
            return;
        }
        let len = self.columns.len();
        let mut roots = Mat::<f64>::zeros(len, self.squares.len());
        for (at, square) in self.squares.iter().enumerate() {
            let root = square.weight.value(atoms).max(0.0).sqrt();
            let column = roots.col_as_slice_mut(at);
            for &(index, coefficient) in &square.row {
                column[index as usize] += root * coefficient.value(atoms);
            }
        }
        let mut product = Mat::<f64>::zeros(len, len);
        let whole = BlockStructure::Rectangular;
        let lower = BlockStructure::TriangularLower;
        matmul(
            &mut product,
            lower,
            Accum::Replace,
            &roots,
            whole,
            roots.transpose(),
            whole,
            1.0,
            Par::Seq,
        );
        let mut places = self.places.iter();
        for at in 0..len - 1 {
            let column = product.col_as_slice_mut(at);
            // The constant's row is taken from the precision times the mean.
            column[len - 1] *= -1.0;
            for (value, &place) in column[at..].iter().zip(places.by_ref()) {
                entries[place as usize] += value;
            }
        }
    }

    /// Roughly the nanoseconds of that.
    pub fn cost(&self) -> f64 {
        let len = self.columns.len() as f64;
        len * (len + self.squares.len() as f64 * (1.0 + 0.02 * len))
    }
}
