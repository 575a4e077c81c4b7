//! Some rows of a matrix of data times a vector, where the rows are only known
//! at run time.
//!
//! A minibatch could copy its rows and multiply those, but the copy would take
//! longer than the product.

use ergode_jit::Workspace;
use pulp::{Arch, Simd, WithSimd};

use super::{Backward, Routine};
use crate::fault::Outcome;

/// Rows are padded to whole vectors of the widest kind.
const LANES: usize = 8;
/// The rows that are read together, so that their cache misses overlap.
const BAND: usize = 8;

/// Its inputs are the vector, and the numbers of `count` rows.
pub struct Records {
    table: Workspace,
    width: usize,
    count: usize,
}

impl Records {
    pub fn new(
        [rows, cols]: [usize; 2],
        entry: impl Fn(usize, usize) -> f64,
        count: usize,
    ) -> Records {
        let width = cols.next_multiple_of(LANES);
        let mut table = Workspace::new(rows * width);
        for (row, entries) in table.chunks_mut(width).enumerate() {
            (0..cols).for_each(|col| entries[col] = entry(row, col));
        }
        Records {
            table,
            width,
            count,
        }
    }
}

impl Routine for Records {
    fn outputs(&self) -> usize {
        self.count
    }

    fn scratch(&self) -> usize {
        self.width
    }

    fn forward(&self, inputs: &[&[f64]], output: &mut [f64], scratch: &mut [f64]) -> Outcome<()> {
        scratch.fill(0.0);
        scratch[..inputs[0].len()].copy_from_slice(inputs[0]);
        Arch::new().dispatch(RowPass {
            table: &self.table,
            rows: inputs[1],
            work: RowOperation::Dots(output),
            vector: scratch,
        });
        Ok(())
    }

    fn backward(&self, pass: Backward<'_>, input: usize, adjoint: &mut [f64]) {
        if input == 0 {
            let Backward {
                inputs,
                output_adjoint,
                scratch,
                ..
            } = pass;
            scratch.fill(0.0);
            let work = RowOperation::Sum(output_adjoint);
            Arch::new().dispatch(RowPass {
                table: &self.table,
                rows: inputs[1],
                work,
                vector: scratch,
            });
            super::dense::add_scaled(adjoint, 1.0, scratch);
        }
    }
}

struct RowPass<'a> {
    table: &'a [f64],
    rows: &'a [f64],
    work: RowOperation<'a>,
    /// As wide as a row.
    vector: &'a mut [f64],
}

enum RowOperation<'a> {
    /// Write the product of each row with the vector.
    Dots(&'a mut [f64]),
    /// Add each row to the vector, times its weight.
    Sum(&'a [f64]),
}

impl WithSimd for RowPass<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let table = S::as_simd_f64s(self.table).0;
        let vector = S::as_mut_simd_f64s(self.vector).0;
        let (bands, rest) = self.rows.as_chunks::<BAND>();
        match self.work {
            RowOperation::Dots(results) => {
                let (results, last) = results.as_chunks_mut();
                for (rows, results) in bands.iter().zip(results) {
                    *results = dots(simd, records(table, rows, vector.len()), vector);
                }
                for (&row, result) in rest.iter().zip(last) {
                    [*result] = dots(simd, records(table, &[row], vector.len()), vector);
                }
            }
            RowOperation::Sum(weights) => {
                let (weights, last) = weights.as_chunks();
                // The last rows are the likeliest to be in the first cache
                // still.
                for (rows, weights) in bands.iter().zip(weights).rev() {
                    add(simd, records(table, rows, vector.len()), weights, vector);
                }
                for (&row, &weight) in rest.iter().zip(last) {
                    add(
                        simd,
                        records(table, &[row], vector.len()),
                        &[weight],
                        vector,
                    );
                }
            }
        }
    }
}

#[inline(always)]
fn records<'a, T, const N: usize>(table: &'a [T], rows: &[f64; N], width: usize) -> [&'a [T]; N] {
    let mut records = [&table[..width]; N];
    let last = table.len() - width;
    for (record, row) in records.iter_mut().zip(rows) {
        // A whole number added to 2^52 is in the low bits, which is quicker
        // than a saturating cast.
        let row = (row + (1_u64 << 52) as f64).to_bits() as u32 as usize;
        // The limit never binds. It proves the bounds with no branch.
        *record = &table[(row * width).min(last)..][..width];
    }
    records
}

#[inline(always)]
fn dots<S: Simd, const N: usize>(
    simd: S,
    records: [&[S::f64s]; N],
    vector: &[S::f64s],
) -> [f64; N] {
    let mut sums = [simd.splat_f64s(0.0); N];
    let mut results = [0.0; N];
    for (index, &part) in vector.iter().enumerate() {
        for row in 0..N {
            sums[row] = simd.mul_add_e_f64s(records[row][index], part, sums[row]);
        }
    }
    for row in 0..N {
        results[row] = simd.reduce_sum_f64s(sums[row]);
    }
    results
}

#[inline(always)]
fn add<S: Simd, const N: usize>(
    simd: S,
    records: [&[S::f64s]; N],
    weights: &[f64; N],
    sum: &mut [S::f64s],
) {
    for (index, part) in sum.iter_mut().enumerate() {
        // Two chains of additions hide each other's latency.
        let mut totals = [*part, simd.splat_f64s(0.0)];
        for row in 0..N {
            totals[row % 2] = simd.mul_add_e_f64s(
                records[row][index],
                simd.splat_f64s(weights[row]),
                totals[row % 2],
            );
        }
        *part = simd.add_f64s(totals[0], totals[1]);
    }
}
