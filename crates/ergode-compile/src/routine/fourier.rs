//! Discrete Fourier transforms of any length, in O(n log n).
//!
//! A length with only small factors takes Stockham's passes, which need no bit
//! reversal. Any other becomes a convolution at a power of two, by Bluestein's
//! identity 2jk = j² + k² - (k - j)².

use std::f64::consts::TAU;

use super::{Backward, Routine};
use crate::fault::Outcome;

/// The real and imaginary parts, as values store them.
type Pair = [f64; 2];

/// One pass: its input, its output, the roots of unity, and the product of the
/// radices before it.
type Pass = fn(&[Pair], &mut [Pair], &[Pair], usize);

const PASSES: [(usize, Pass); 5] = [
    (4, pass::<4>),
    (2, pass::<2>),
    (3, pass::<3>),
    (5, pass::<5>),
    (7, pass::<7>),
];

/// The unscaled transform of each row of a complex matrix.
pub struct Fourier {
    rows: usize,
    len: usize,
    is_inverse: bool,
    /// For the length that the passes run at.
    roots: Vec<Pair>,
    /// Bluestein's chirp, and the transform of its conjugate. Both are empty if
    /// the passes suffice.
    chirp: Vec<Pair>,
    kernel: Vec<Pair>,
}

impl Fourier {
    pub fn new(rows: usize, len: usize, is_inverse: bool) -> Fourier {
        let is_smooth = passes(len).map(|(radix, _)| radix).product::<usize>() >= len;
        let padded = if is_smooth {
            len
        } else {
            (2 * len - 1).next_power_of_two()
        };
        let roots: Vec<_> = (0..padded).map(|k| root(k, padded)).collect();
        let (mut chirp, mut kernel) = (Vec::new(), Vec::new());
        if !is_smooth {
            chirp = (0..len).map(|k| root(k * k % (2 * len), 2 * len)).collect();
            kernel = vec![[0.0; 2]; padded];
            for (k, &z) in chirp.iter().enumerate() {
                kernel[k] = scaled(conjugate(z), 1.0 / padded as f64);
                kernel[(padded - k) % padded] = kernel[k];
            }
            transform(&mut kernel, &mut vec![[0.0; 2]; padded], &roots);
        }
        Fourier {
            rows,
            len,
            is_inverse,
            roots,
            chirp,
            kernel,
        }
    }

    /// Adds the transform of each row of `input` to `sums`. An inverse one
    /// conjugates both.
    fn add_transform(
        &self,
        is_inverse: bool,
        input: &[f64],
        sums: &mut [f64],
        scratch: &mut [f64],
    ) {
        let flip = |z| if is_inverse { conjugate(z) } else { z };
        let (work, spare) = scratch[..self.scratch()]
            .as_chunks_mut()
            .0
            .split_at_mut(self.roots.len());
        let len = self.len.max(1);
        for (row, sums) in input
            .as_chunks()
            .0
            .chunks(len)
            .zip(sums.as_chunks_mut().0.chunks_mut(len))
        {
            work.iter_mut()
                .zip(row)
                .for_each(|(work, &z)| *work = flip(z));
            if self.chirp.is_empty() {
                transform(work, spare, &self.roots);
            } else {
                self.convolve(work, spare);
            }
            sums.iter_mut()
                .zip(&*work)
                .for_each(|(sum, &z)| *sum = plus(*sum, flip(z)));
        }
    }

    fn convolve(&self, work: &mut [Pair], spare: &mut [Pair]) {
        work[self.len..].fill([0.0; 2]);
        work.iter_mut()
            .zip(&self.chirp)
            .for_each(|(z, &chirp)| *z = times(*z, chirp));
        transform(work, spare, &self.roots);
        work.iter_mut()
            .zip(&self.kernel)
            .for_each(|(z, &kernel)| *z = conjugate(times(*z, kernel)));
        transform(work, spare, &self.roots);
        work.iter_mut()
            .zip(&self.chirp)
            .for_each(|(z, &chirp)| *z = times(conjugate(*z), chirp));
    }
}

impl Routine for Fourier {
    fn outputs(&self) -> usize {
        2 * self.rows * self.len
    }

    fn scratch(&self) -> usize {
        4 * self.roots.len()
    }

    fn forward(&self, inputs: &[&[f64]], output: &mut [f64], scratch: &mut [f64]) -> Outcome<()> {
        output.fill(0.0);
        self.add_transform(self.is_inverse, inputs[0], output, scratch);
        Ok(())
    }

    fn backward(&self, pass: Backward<'_>, _: usize, adjoint: &mut [f64]) {
        self.add_transform(!self.is_inverse, pass.output_adjoint, adjoint, pass.scratch);
    }
}

/// The passes whose radices divide `len`.
fn passes(mut len: usize) -> impl Iterator<Item = (usize, Pass)> {
    std::iter::from_fn(move || {
        let found = PASSES
            .into_iter()
            .find(|&(radix, _)| len > 1 && len.is_multiple_of(radix))?;
        len /= found.0;
        Some(found)
    })
}

/// The forward transform in place, at a length that has only small factors.
fn transform(values: &mut [Pair], spare: &mut [Pair], roots: &[Pair]) {
    let (mut from, mut to, mut stride, mut is_in_spare) = (values, spare, 1, false);
    for (radix, pass) in passes(roots.len()) {
        pass(from, to, roots, stride);
        (from, to, stride, is_in_spare) = (to, from, stride * radix, !is_in_spare);
    }
    if is_in_spare {
        to.copy_from_slice(from);
    }
}

fn pass<const RADIX: usize>(from: &[Pair], to: &mut [Pair], roots: &[Pair], stride: usize) {
    use std::array::from_fn;
    let part = from.len() / RADIX;
    let unity: [Pair; RADIX] = from_fn(|k| roots[k * part]);
    for (group, to) in to.chunks_exact_mut(RADIX * stride).enumerate() {
        let start = group * stride;
        let twiddles: [Pair; RADIX] = from_fn(|k| roots[k * start]);
        let inputs: [&[Pair]; RADIX] = from_fn(|k| &from[k * part + start..][..stride]);
        for at in 0..stride {
            let mixed = butterfly(from_fn(|k| inputs[k][at]), &unity);
            to[at] = mixed[0];
            for k in 1..RADIX {
                to[k * stride + at] = times(mixed[k], twiddles[k]);
            }
        }
    }
}

/// The transform of a few values. In an odd number, outputs k and -k share
/// their products.
#[inline(always)]
fn butterfly<const RADIX: usize>(x: [Pair; RADIX], unity: &[Pair; RADIX]) -> [Pair; RADIX] {
    let mut y = [x[0]; RADIX];
    match x[..] {
        [a, b] => y.copy_from_slice(&[plus(a, b), minus(a, b)]),
        [a, b, c, d] => {
            let (even, odd) = ([plus(a, c), minus(a, c)], [plus(b, d), over_i(minus(b, d))]);
            for k in 0..2 {
                (y[k], y[k + 2]) = (plus(even[k], odd[k]), minus(even[k], odd[k]));
            }
        }
        _ => {
            for k in 1..RADIX / 2 + 1 {
                let (mut cosines, mut sines) = (x[0], [0.0; 2]);
                for j in 1..RADIX / 2 + 1 {
                    let [cos, sin] = unity[j * k % RADIX];
                    cosines = plus(cosines, scaled(plus(x[j], x[RADIX - j]), cos));
                    sines = plus(sines, scaled(minus(x[j], x[RADIX - j]), sin));
                }
                y[0] = plus(y[0], plus(x[k], x[RADIX - k]));
                (y[k], y[RADIX - k]) =
                    (minus(cosines, over_i(sines)), plus(cosines, over_i(sines)));
            }
        }
    }
    y
}

/// exp(-2πi k / n).
fn root(k: usize, n: usize) -> Pair {
    let (sin, cos) = (TAU * k as f64 / n as f64).sin_cos();
    [cos, -sin]
}

fn plus([a, b]: Pair, [c, d]: Pair) -> Pair {
    [a + c, b + d]
}

fn minus([a, b]: Pair, [c, d]: Pair) -> Pair {
    [a - c, b - d]
}

fn times([a, b]: Pair, [c, d]: Pair) -> Pair {
    [a * c - b * d, a * d + b * c]
}

fn scaled([a, b]: Pair, factor: f64) -> Pair {
    [a * factor, b * factor]
}

fn over_i([a, b]: Pair) -> Pair {
    [b, -a]
}

fn conjugate([a, b]: Pair) -> Pair {
    [a, -b]
}
