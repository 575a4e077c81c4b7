//! Matrix products. Those with a vector have kernels here, which work on
//! several rows at once; faer's take one row at a time, and about twice as
//! long.

use faer::{Accum, MatRef};
use pulp::{Arch, Simd, WithSimd};

use super::{blocks, view, view_mut};

/// The rows that are worked on together, which is enough independent sums to
/// hide their latency.
const ROWS: usize = 4;

/// A row-major matrix, or the transpose of one.
#[derive(Clone, Copy)]
pub struct Factor<'a> {
    entries: &'a [f64],
    rows: usize,
    cols: usize,
    transposed: bool,
}

impl<'a> Factor<'a> {
    pub fn new(entries: &'a [f64], rows: usize, cols: usize) -> Self {
        Factor {
            entries,
            rows,
            cols,
            transposed: false,
        }
    }

    pub fn transpose(self) -> Self {
        Factor {
            rows: self.cols,
            cols: self.rows,
            transposed: !self.transposed,
            ..self
        }
    }

    fn view(self) -> MatRef<'a, f64> {
        if self.transposed {
            self.transpose().view().transpose()
        } else {
            view(self.entries, self.rows, self.cols)
        }
    }
}

/// Sets `result` to `left * right`, or adds that to it.
pub fn multiply(result: &mut [f64], mode: Accum, left: Factor<'_>, right: Factor<'_>) {
    let (matrix, vector) = match (left.rows, left.cols, right.cols) {
        (1.., 1.., 1) => (left, right.entries),
        (1, 1.., 1..) => (right.transpose(), left.entries),
        _ => {
            let result = view_mut(result, left.rows, right.cols);
            return blocks::multiply(result, mode, 1.0, [left.view(), right.view()]);
        }
    };
    if mode == Accum::Replace {
        result.fill(0.0);
    }
    Arch::new().dispatch(TimesVector {
        result,
        matrix,
        vector,
    });
}

struct TimesVector<'a> {
    result: &'a mut [f64],
    matrix: Factor<'a>,
    vector: &'a [f64],
}

impl WithSimd for TimesVector<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let TimesVector {
            result,
            matrix,
            vector,
        } = self;
        // A single row or column lies the same way in memory, so its long side
        // is made the inner loop.
        if matrix.cols == 1 || matrix.transposed && matrix.rows > 1 {
            return add_rows(simd, result, matrix.entries, vector);
        }
        let (groups, rest) = result.as_chunks_mut::<ROWS>();
        let (grouped, single) = matrix.entries.split_at(groups.len() * ROWS * vector.len());
        for (sums, rows) in groups
            .iter_mut()
            .zip(grouped.chunks_exact(ROWS * vector.len()))
        {
            add_dots(simd, sums, rows, vector);
        }
        for (sum, row) in rest
            .as_chunks_mut::<1>()
            .0
            .iter_mut()
            .zip(single.chunks_exact(vector.len()))
        {
            add_dots(simd, sum, row, vector);
        }
    }
}

/// Adds to each result the dot product of its row with the vector.
#[inline(always)]
fn add_dots<S: Simd, const N: usize>(
    simd: S,
    results: &mut [f64; N],
    rows: &[f64],
    vector: &[f64],
) {
    let (whole, rest) = S::as_simd_f64s(vector);
    let rest = simd.partial_load_f64s(rest);
    let mut sums = [rest; N];
    let mut heads = [whole; N];
    for row in 0..N {
        let (head, tail) = S::as_simd_f64s(&rows[row * vector.len()..][..vector.len()]);
        heads[row] = head;
        sums[row] = simd.mul_f64s(simd.partial_load_f64s(tail), rest);
    }
    for (index, &part) in whole.iter().enumerate() {
        for row in 0..N {
            sums[row] = simd.mul_add_e_f64s(heads[row][index], part, sums[row]);
        }
    }
    for row in 0..N {
        results[row] += simd.reduce_sum_f64s(sums[row]);
    }
}

/// Adds to the result each row times its weight.
#[inline(always)]
fn add_rows<S: Simd>(simd: S, result: &mut [f64], rows: &[f64], weights: &[f64]) {
    let cols = result.len();
    // A band is walked down once for each vector of columns. So it is to fit
    // the first cache, or failing that have few enough rows for the prefetcher
    // to follow.
    let band = (512 / cols).max(2 * ROWS) / ROWS * ROWS;
    let (whole, rest) = S::as_mut_simd_f64s(result);
    for (rows, weights) in rows.chunks(band * cols).zip(weights.chunks(band)) {
        for (index, total) in whole.iter_mut().enumerate() {
            let sum = down(
                simd,
                rows,
                cols,
                weights,
                #[inline(always)]
                |row| S::as_simd_f64s(row).0[index],
            );
            *total = simd.add_f64s(*total, sum);
        }
        if !rest.is_empty() {
            let sum = down(
                simd,
                rows,
                cols,
                weights,
                #[inline(always)]
                |row| simd.partial_load_f64s(S::as_simd_f64s(row).1),
            );
            simd.partial_store_f64s(rest, simd.add_f64s(simd.partial_load_f64s(rest), sum));
        }
    }
}

/// The weighted sum of one part of every row.
#[inline(always)]
fn down<S: Simd>(
    simd: S,
    mut rows: &[f64],
    cols: usize,
    weights: &[f64],
    part: impl Fn(&[f64]) -> S::f64s,
) -> S::f64s {
    let mut sums = [simd.splat_f64s(0.0); ROWS];
    let (groups, rest) = weights.as_chunks::<ROWS>();
    for group in groups {
        for (sum, &weight) in sums.iter_mut().zip(group) {
            *sum = simd.mul_add_e_f64s(part(&rows[..cols]), simd.splat_f64s(weight), *sum);
            rows = &rows[cols..];
        }
    }
    for &weight in rest {
        sums[0] = simd.mul_add_e_f64s(part(&rows[..cols]), simd.splat_f64s(weight), sums[0]);
        rows = &rows[cols..];
    }
    simd.add_f64s(
        simd.add_f64s(sums[0], sums[1]),
        simd.add_f64s(sums[2], sums[3]),
    )
}
