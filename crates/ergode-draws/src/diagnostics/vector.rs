//! Loops over draws, in the widest vectors that the processor has.
//!
//! Sums have a fixed number of parts and nothing is fused, so the results are
//! the same on every processor.

use std::array::from_fn;

use pulp::{Arch, Simd, WithSimd};

const PARTS: usize = 16;

/// Runs `work` with those vectors, which reach only what is inlined into it.
#[inline(always)]
fn widely<T>(work: impl FnMut() -> T) -> T {
    // Given the closure itself, pulp would call it through a shim that is not
    // inlined.
    struct Work<F>(F);
    impl<T, F: FnMut() -> T> WithSimd for Work<F> {
        type Output = T;

        #[inline(always)]
        fn with_simd<S: Simd>(mut self, _: S) -> T {
            self.0()
        }
    }
    Arch::new().dispatch(Work(work))
}

/// Combines what `term` gives for each pair.
#[inline(always)]
fn reduce(
    (a, b): (&[f64], &[f64]),
    start: f64,
    term: impl Fn(f64, f64) -> f64,
    combine: impl Fn(f64, f64) -> f64,
) -> f64 {
    widely(
        #[inline(always)]
        || {
            let (a, a_rest) = a.as_chunks::<PARTS>();
            let (b, b_rest) = b.as_chunks::<PARTS>();
            let mut parts = [start; PARTS];
            for (a, b) in a.iter().zip(b) {
                for part in 0..PARTS {
                    parts[part] = combine(parts[part], term(a[part], b[part]));
                }
            }
            let rest = a_rest
                .iter()
                .zip(b_rest)
                .fold(start, |rest, (&a, &b)| combine(rest, term(a, b)));
            // Seeing what follows, the compiler would choose narrower vectors
            // for the loop.
            let parts = std::hint::black_box(parts);
            let half: [f64; 8] = from_fn(|part| combine(parts[part], parts[part + 8]));
            let [a, b, c, d] = from_fn(|part| combine(half[part], half[part + 4]));
            combine(combine(combine(a, c), combine(b, d)), rest)
        },
    )
}

pub(crate) fn sum(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    reduce((values, values), 0.0, |value, _| term(value), |a, b| a + b)
}

/// They have one length.
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    reduce((a, b), 0.0, |a, b| a * b, |a, b| a + b)
}

/// The least and the greatest, of values that are not NaN.
pub(super) fn bounds(values: &[f64]) -> [f64; 2] {
    let least = |sign: f64| {
        reduce(
            (values, values),
            f64::INFINITY,
            |value, _| sign * value,
            |a, b| if b < a { b } else { a },
        )
    };
    [least(1.0), -least(-1.0)]
}

/// It soon stops if one fails.
pub(crate) fn all(values: &[f64], test: impl Fn(f64) -> bool) -> bool {
    widely(
        #[inline(always)]
        || {
            for run in values.chunks(256) {
                let mut failures = 0_u64;
                for &value in run {
                    failures += u64::from(!test(value));
                }
                if failures > 0 {
                    return false;
                }
            }
            true
        },
    )
}

/// Sets each of `results` from the value in its place.
pub(super) fn map<T>(values: &[f64], results: &mut [T], function: impl Fn(f64) -> T) {
    widely(
        #[inline(always)]
        || {
            for (result, &value) in results.iter_mut().zip(values) {
                *result = function(value);
            }
        },
    );
}
