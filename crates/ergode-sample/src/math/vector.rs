//! Loops over plain vectors, on the widest instructions that the processor has.

use pulp::{Arch, Simd, WithSimd};

/// Lets the compiler vectorise the plain loops in `work`.
#[inline(always)]
pub(crate) fn wide<T>(work: impl FnOnce() -> T) -> T {
    Arch::new().dispatch(work)
}

/// They have one length. The terms are added in a fixed order and nothing is
/// fused, so the result is the same on every processor.
#[inline]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    debug_assert_eq!(a.len(), b.len());
    let (a, a_rest) = a.as_chunks::<8>();
    let (b, b_rest) = b.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    sums.iter().sum::<f64>() + rest
}

pub(crate) fn squares(values: &[f64]) -> f64 {
    products([values, values], [0.0; 2])
}

/// The sum of the products of two vectors, each less its centre. It is for the
/// statistics of warm-up's long runs of draws: over twice as quick there as
/// [`dot`], but with last digits that depend on the processor.
pub(crate) fn products(vectors: [&[f64]; 2], centres: [f64; 2]) -> f64 {
    Arch::new().dispatch(Products(vectors, centres))
}

struct Products<'a>([&'a [f64]; 2], [f64; 2]);

impl WithSimd for Products<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Products([a, b], [a0, b0]) = self;
        let (b, b_rest) = S::as_simd_f64s(&b[..a.len()]);
        let (a, a_rest) = S::as_simd_f64s(a);
        let mut sums = [simd.splat_f64s(0.0); 2];
        let [less_a, less_b] = [simd.splat_f64s(a0), simd.splat_f64s(b0)];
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

pub(crate) fn mean(values: &[f64]) -> f64 {
    let (blocks, rest) = values.as_chunks::<8>();
    let sums = wide(|| {
        blocks.iter().fold([0.0; 8], |sums, block| {
            std::array::from_fn(|i| sums[i] + block[i])
        })
    });
    sums.iter().chain(rest).sum::<f64>() / values.len() as f64
}

/// Takes out the mean, and returns it.
pub(crate) fn centre(values: &mut [f64]) -> f64 {
    let mean = mean(values);
    wide(|| values.iter_mut().for_each(|value| *value -= mean));
    mean
}

pub(crate) fn scale(values: &mut [f64], factor: f64) {
    wide(|| values.iter_mut().for_each(|value| *value *= factor));
}

pub(crate) fn add_scaled(sums: &mut [f64], values: &[f64], factor: f64) {
    wide(|| {
        sums.iter_mut()
            .zip(values)
            .for_each(|(sum, value)| *sum += factor * value)
    });
}

pub(crate) fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// Makes the columns of length `len` orthonormal, by modified Gram-Schmidt, and
/// returns those of the triangular factor. For a few columns that takes a tenth
/// of a library's time. One with nothing of its own becomes zero.
pub(crate) fn orthonormalise(columns: &mut [f64], len: usize) -> Vec<Vec<f64>> {
    let count = columns.len() / len;
    let factor = |k: usize| {
        let (earlier, rest) = columns.split_at_mut(k * len);
        let column = &mut rest[..len];
        let mut factor = Vec::with_capacity(k + 1);
        for direction in earlier.chunks(len) {
            let along = products([column, direction], [0.0; 2]);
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
