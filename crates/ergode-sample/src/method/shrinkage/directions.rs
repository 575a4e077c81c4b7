//! How the likelihood's arguments move with each coefficient.

use bytemuck::cast_slice_mut;
use pulp::{Arch, Simd, WithSimd};

use crate::math::lanes::{Arithmetic, LANES, Lanes};
use crate::target::Regression;

/// A pass over the matrix takes this many columns at a time.
const GROUP: usize = 4;

/// A column for each coefficient: that of the design, and under it what the
/// intercept and its like move by. Vectors may be longer than a column.
#[derive(Clone, Debug, Default)]
pub(super) struct Directions {
    blocks: Vec<Lanes>,
    height: usize,
}

impl Directions {
    /// `shear` has the lower parts, column by column.
    pub fn new(regression: &Regression, shear: &[f64]) -> Directions {
        let Regression { rows, unshared, .. } = *regression;
        let height = (rows + unshared).div_ceil(LANES);
        let count = regression.coefficients();
        let mut blocks = vec![Lanes::ZERO; height * count.next_multiple_of(GROUP)];
        for (j, column) in blocks.chunks_mut(height).take(count).enumerate() {
            let column: &mut [f64] = cast_slice_mut(column);
            column[..rows].copy_from_slice(regression.column(j));
            column[rows..][..unshared].copy_from_slice(&shear[j * unshared..][..unshared]);
        }
        Directions { blocks, height }
    }

    #[inline]
    fn column(&self, coefficient: usize) -> &[Lanes] {
        &self.blocks[coefficient * self.height..][..self.height]
    }

    /// Adds a multiple of one column to `vector`.
    #[inline(always)]
    pub fn step(&self, simd: impl Simd, coefficient: usize, by: f64, vector: &mut [Lanes]) {
        let by = simd.splat(by);
        for (sum, &entry) in vector.iter_mut().zip(self.column(coefficient)) {
            *sum = simd.mul_add(entry, by, *sum);
        }
    }

    /// The dot product of one column and `vector`.
    #[inline(always)]
    pub fn slope(&self, simd: impl Simd, coefficient: usize, vector: &[Lanes]) -> f64 {
        let mut sum = Lanes::ZERO;
        for (&entry, &value) in self.column(coefficient).iter().zip(vector) {
            sum = simd.mul_add(entry, value, sum);
        }
        simd.sum(sum)
    }

    /// Adds the matrix times `coefficients` to `vector`.
    pub fn add_product(&self, arch: Arch, coefficients: &[f64], vector: &mut [Lanes]) {
        arch.dispatch(Product(self, coefficients, vector));
    }

    /// Writes the dot product of each column and `vector`.
    pub fn slopes(&self, arch: Arch, vector: &[Lanes], slopes: &mut [f64]) {
        arch.dispatch(Slopes(self, vector, slopes));
    }

    #[inline(always)]
    fn group(&self, index: usize) -> [&[Lanes]; GROUP] {
        std::array::from_fn(|column| self.column(GROUP * index + column))
    }
}

struct Product<'a>(&'a Directions, &'a [f64], &'a mut [Lanes]);

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Product(directions, coefficients, vector) = self;
        for (index, coefficients) in coefficients.chunks(GROUP).enumerate() {
            let columns = directions.group(index);
            let mut factors = [Lanes::ZERO; GROUP];
            for (at, factor) in factors.iter_mut().enumerate() {
                *factor = simd.splat(coefficients.get(at).copied().unwrap_or(0.0));
            }
            for (row, sum) in vector[..directions.height].iter_mut().enumerate() {
                let mut total = *sum;
                for (column, &factor) in columns.iter().zip(&factors) {
                    total = simd.mul_add(column[row], factor, total);
                }
                *sum = total;
            }
        }
    }
}

struct Slopes<'a>(&'a Directions, &'a [Lanes], &'a mut [f64]);

impl WithSimd for Slopes<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Slopes(directions, vector, slopes) = self;
        // The last columns are the likeliest to be in a cache still.
        for (index, slopes) in slopes.chunks_mut(GROUP).enumerate().rev() {
            let columns = directions.group(index);
            let mut sums = [Lanes::ZERO; GROUP];
            for (row, &value) in vector[..directions.height].iter().enumerate() {
                for (sum, column) in sums.iter_mut().zip(&columns) {
                    *sum = simd.mul_add(column[row], value, *sum);
                }
            }
            for (at, sum) in sums.into_iter().enumerate() {
                if let Some(slope) = slopes.get_mut(at) {
                    *slope = simd.sum(sum);
                }
            }
        }
    }
}
