//! A matrix of data times a vector.
//!
//! The matrix is cut into bands of rows, and each band keeps only the columns
//! that are not all zero there. Both passes then read it straight through in
//! whole vectors, and indicators and splines cost only their nonzero parts.

use pulp::{Arch, Simd, WithSimd};

use super::{Backward, Routine, parts};
use crate::fault::Outcome;

/// The rows in a band: two vectors of the widest kind.
const BAND: usize = 16;

/// The nanoseconds that a pass takes for one column of one band.
const PIECE_COST: f64 = 1.5;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct BandColumn([f64; BAND]);

pub struct Design {
    rows: usize,
    cols: usize,
    /// The parts of columns in each band, and the numbers of those columns.
    bands: Vec<(Vec<BandColumn>, Vec<u32>)>,
}

impl Design {
    /// `None` for a matrix so wide that its rows are better read as they are.
    pub fn new(matrix: &[f64], cols: usize) -> Option<Design> {
        let rows = matrix.len().checked_div(cols)?;
        let band = |band: &[f64]| {
            let piece = |col| {
                BandColumn(std::array::from_fn(|row| {
                    band.get(row * cols + col).copied().unwrap_or(0.0)
                }))
            };
            (0..cols)
                .map(|col| (piece(col), col as u32))
                .filter(|(piece, _)| piece.0 != [0.0; BAND])
                .unzip()
        };
        let bands: Vec<(Vec<_>, Vec<_>)> = matrix.chunks(BAND * cols).map(band).collect();
        let kept: usize = bands.iter().map(|(pieces, _)| BAND * pieces.len()).sum();
        (2 * rows >= cols || 2 * kept <= matrix.len()).then_some(Design { rows, cols, bands })
    }

    /// As [`super::Operation::cost`].
    pub fn cost(&self) -> f64 {
        self.band_costs().sum()
    }

    fn band_costs(&self) -> impl Iterator<Item = f64> {
        let bands = self.bands.iter();
        bands.map(|(pieces, _)| PIECE_COST * (pieces.len() + 1) as f64)
    }

    /// Runs of its rows, for threads to share. Each takes far longer than adding
    /// up its columns does.
    pub fn into_parts(self) -> Vec<Design> {
        let overhead = 1.0 + 50.0 * self.cols as f64 / parts::LEAST_COST;
        let costs = Vec::from_iter(self.band_costs());
        let runs = parts::cut(&costs, parts::count(self.cost() / overhead));
        let mut bands = self.bands.into_iter();
        let part = |run: std::ops::Range<usize>| Design {
            rows: self.rows.min(run.end * BAND) - run.start * BAND,
            cols: self.cols,
            bands: bands.by_ref().take(run.len()).collect(),
        };
        runs.into_iter().map(part).collect()
    }
}

impl Routine for Design {
    fn outputs(&self) -> usize {
        self.rows
    }

    /// A vector of partial sums for each column.
    fn scratch(&self) -> usize {
        self.cols * BAND / 2
    }

    fn forward(&self, inputs: &[&[f64]], output: &mut [f64], _: &mut [f64]) -> Outcome<()> {
        Arch::new().dispatch(Times(self, inputs[0], output));
        Ok(())
    }

    fn backward(&self, pass: Backward<'_>, _: usize, adjoint: &mut [f64]) {
        Arch::new().dispatch(TransposeTimes(self, pass, adjoint));
    }
}

struct Times<'a>(&'a Design, &'a [f64], &'a mut [f64]);

impl WithSimd for Times<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Times(design, vector, output) = self;
        // Zero times what is not finite is NaN, in the pieces that were left
        // out too.
        let zero = vector
            .iter()
            .fold(false, |any, value| any | !value.is_finite())
            .then_some(f64::NAN);
        for ((pieces, columns), output) in design.bands.iter().zip(output.chunks_mut(BAND)) {
            // The sums take turns, so that each multiply-add need not wait for
            // the last.
            let mut sums = [BandColumn([zero.unwrap_or(0.0); BAND]); 2];
            for (piece, &column) in pieces.iter().zip(columns) {
                let factor = simd.splat_f64s(vector[column as usize]);
                for (sum, &part) in S::as_mut_simd_f64s(&mut sums[0].0)
                    .0
                    .iter_mut()
                    .zip(S::as_simd_f64s(&piece.0).0)
                {
                    *sum = simd.mul_add_e_f64s(part, factor, *sum);
                }
                sums = [sums[1], sums[0]];
            }
            let total: [f64; BAND] = std::array::from_fn(|row| sums[0].0[row] + sums[1].0[row]);
            match output.first_chunk_mut() {
                Some(whole) => *whole = total,
                None => output.copy_from_slice(&total[..output.len()]),
            }
        }
    }
}

struct TransposeTimes<'a, 'b>(&'a Design, Backward<'b>, &'a mut [f64]);

impl WithSimd for TransposeTimes<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let TransposeTimes(design, pass, adjoint) = self;
        let sums = &mut S::as_mut_simd_f64s(pass.scratch).0[..design.cols];
        sums.fill(simd.splat_f64s(0.0));
        // The last bands are the likeliest to be in a cache still.
        for ((pieces, columns), given) in design
            .bands
            .iter()
            .zip(pass.output_adjoint.chunks(BAND))
            .rev()
        {
            let seeds = given.first_chunk().copied().unwrap_or_else(|| {
                std::array::from_fn(|row| given.get(row).copied().unwrap_or(0.0))
            });
            let seeds: &[S::f64s] = S::as_simd_f64s(&seeds as &[f64; BAND]).0;
            for (piece, &column) in pieces.iter().zip(columns) {
                let mut sum = sums[column as usize];
                for (&part, &seed) in S::as_simd_f64s(&piece.0).0.iter().zip(seeds) {
                    sum = simd.mul_add_e_f64s(part, seed, sum);
                }
                sums[column as usize] = sum;
            }
        }
        for (adjoint, &sum) in adjoint.iter_mut().zip(&*sums) {
            *adjoint += simd.reduce_sum_f64s(sum);
        }
    }
}
