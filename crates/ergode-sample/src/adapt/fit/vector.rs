//! Loops over the draws of one coordinate, on the widest instructions that the
//! processor has.

use pulp::{Arch, Simd, WithSimd};

/// Lets the compiler vectorise the plain loops in `work`.
#[inline(always)]
pub(crate) fn wide<T>(work: impl FnOnce() -> T) -> T {
    Arch::new().dispatch(work)
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    products([a, b], [0.0; 2])
}

pub(super) fn squares(values: &[f64]) -> f64 {
    dot(values, values)
}

/// The sum of the products of two vectors, each less its centre.
pub(super) fn products(vectors: [&[f64]; 2], centres: [f64; 2]) -> f64 {
    Arch::new().dispatch(Products(vectors, centres))
}

struct Products<'a>([&'a [f64]; 2], [f64; 2]);

impl WithSimd for Products<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Products([a, b], [a0, b0]) = self;
        let ((a, a_rest), (b, b_rest)) = (S::as_simd_f64s(a), S::as_simd_f64s(&b[..a.len()]));
        let (mut sums, [less_a, less_b]) = (
            [simd.splat_f64s(0.0); 2],
            [simd.splat_f64s(a0), simd.splat_f64s(b0)],
        );
        // The sums take turns, so that each multiply-add need not wait for the
        // last.
        for (&a, &b) in a.iter().zip(b) {
            sums = [
                sums[1],
                simd.mul_add_e_f64s(simd.sub_f64s(a, less_a), simd.sub_f64s(b, less_b), sums[0]),
            ];
        }
        let rest: f64 = a_rest
            .iter()
            .zip(b_rest)
            .map(|(a, b)| (a - a0) * (b - b0))
            .sum();
        simd.reduce_sum_f64s(simd.add_f64s(sums[0], sums[1])) + rest
    }
}

pub(super) fn mean(values: &[f64]) -> f64 {
    let (blocks, rest) = values.as_chunks::<8>();
    let sums = wide(|| {
        blocks.iter().fold([0.0; 8], |sums, block| {
            std::array::from_fn(|i| sums[i] + block[i])
        })
    });
    sums.iter().chain(rest).sum::<f64>() / values.len() as f64
}

/// Takes out the mean, and returns it.
pub(super) fn centre(values: &mut [f64]) -> f64 {
    let mean = mean(values);
    wide(|| values.iter_mut().for_each(|value| *value -= mean));
    mean
}

pub(super) fn scale(values: &mut [f64], factor: f64) {
    wide(|| values.iter_mut().for_each(|value| *value *= factor));
}

pub(super) fn add_scaled(sums: &mut [f64], values: &[f64], factor: f64) {
    wide(|| {
        sums.iter_mut()
            .zip(values)
            .for_each(|(sum, value)| *sum += factor * value)
    });
}

/// Makes the columns of length `len` orthonormal, by modified Gram-Schmidt, and
/// returns those of the triangular factor. For a few columns that takes a tenth
/// of a library's time. One with nothing of its own becomes zero.
pub(super) fn orthonormalise(columns: &mut [f64], len: usize) -> Vec<Vec<f64>> {
    let count = columns.len() / len;
    let factor = |k: usize| {
        let (earlier, rest) = columns.split_at_mut(k * len);
        let (column, mut factor) = (&mut rest[..len], Vec::with_capacity(k + 1));
        for direction in earlier.chunks(len) {
            let along = dot(column, direction);
            add_scaled(column, direction, -along);
            factor.push(along);
        }
        let norm = squares(column).sqrt();
        let norm = if norm > 1e-8 * squares(&factor).sqrt() {
            norm
        } else {
            0.0
        };
        scale(column, if norm > 0.0 { norm.recip() } else { 0.0 });
        factor.push(norm);
        factor
    };
    (0..count).map(factor).collect()
}
