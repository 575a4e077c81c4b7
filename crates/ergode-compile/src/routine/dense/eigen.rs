//! The symmetric eigenproblem: Householder reflections to a tridiagonal matrix,
//! then QL iterations with implicit shifts.
//!
//! Every inner loop runs along whole padded rows, which makes this over twice
//! as fast as faer up to about 50 rows. faer's divide and conquer would win
//! from about 200.

use faer::Accum;
use pulp::{Arch, Simd, WithSimd};

use super::product::{Factor, multiply};
use crate::fault::{Outcome, Severity};
use crate::resources::interrupt;

/// Rows are padded to whole vectors of the widest kind.
const LANES: usize = 8;

/// Two or three iterations for each eigenvalue are usual.
const MAX_ITERATIONS: usize = 60;
/// Below this, a number's square loses digits.
const TINY: f64 = 1e-140;

pub fn scratch(n: usize) -> usize {
    (2 * n + 4) * n.next_multiple_of(LANES) + LANES
}

pub fn decompose(n: usize, matrix: &[f64], output: &mut [f64], scratch: &mut [f64]) -> Outcome<()> {
    let lower = || (0..n).flat_map(|i| &matrix[i * n..][..=i]);
    if !lower().all(|entry| entry.is_finite()) {
        return Err(Severity::Reject.fault("a matrix that is not finite has no eigenvalues"));
    }
    // Scaled to at most one, entries can be squared freely.
    let scale = lower().fold(f64::MIN_POSITIVE, |scale, entry| scale.max(entry.abs()));
    let width = n.next_multiple_of(LANES);
    let aligned = scratch
        .as_ptr()
        .align_offset(size_of::<[f64; LANES]>())
        .min(LANES);
    let scratch = &mut scratch[aligned..][..(2 * n + 4) * width];
    scratch.fill(0.0);
    let (work, rest) = scratch.split_at_mut(n * width);
    let (vectors, rest) = rest.split_at_mut(n * width);
    let (values, rest) = rest.split_at_mut(width);
    let (off_diagonal, rest) = rest.split_at_mut(width);
    for i in 0..n {
        for j in 0..=i {
            let entry = matrix[i * n + j] / scale;
            work[i * width + j] = entry;
            work[j * width + i] = entry;
        }
        vectors[i * width + i] = 1.0;
    }
    let reduction = Reduction {
        work,
        spare: rest,
        values: &mut values[..n],
        off_diagonal,
        vectors,
        width,
    };
    if !Arch::new().dispatch(reduction) {
        return Err(Severity::Reject.fault("the eigenvalues did not converge"));
    }
    for (row, &value) in values[..n].iter().enumerate() {
        let is_before = |&(other, &x): &(usize, &f64)| (x, other) < (value, row);
        let rank = values[..n].iter().enumerate().filter(is_before).count();
        output[rank] = value * scale;
        (0..n).for_each(|i| output[(i + 1) * n + rank] = vectors[row * width + i]);
    }
    Ok(())
}

/// A matrix on its way to being tridiagonal and then diagonal.
struct Reduction<'a> {
    work: &'a mut [f64],
    spare: &'a mut [f64],
    values: &'a mut [f64],
    off_diagonal: &'a mut [f64],
    /// As rows, the basis in which the original matrix has the present form.
    vectors: &'a mut [f64],
    width: usize,
}

impl WithSimd for Reduction<'_> {
    /// Whether it converged.
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) -> bool {
        self.tridiagonalise(simd);
        self.diagonalise(simd)
    }
}

/// `y += factor * x`, on padded rows.
#[inline(always)]
fn add_row<S: Simd>(simd: S, y: &mut [f64], factor: f64, x: &[f64]) {
    for (y, &x) in S::as_mut_simd_f64s(y)
        .0
        .iter_mut()
        .zip(S::as_simd_f64s(x).0)
    {
        *y = simd.mul_add_e_f64s(simd.splat_f64s(factor), x, *y);
    }
}

impl Reduction<'_> {
    #[inline(always)]
    fn tridiagonalise<S: Simd>(&mut self, simd: S) {
        let n = self.values.len();
        let width = self.width;
        let (w, u) = self.spare.split_at_mut(width);
        for k in 0..n {
            interrupt::check();
            let (v, below) = self.work[k * width..].split_at_mut(width);
            self.values[k] = v[k];
            if k + 1 == n {
                break;
            }
            let first = v[k + 1];
            let tail = super::dot(&v[k + 2..], &v[k + 2..]);
            if tail < TINY * TINY {
                self.off_diagonal[k] = first;
                continue;
            }
            // The reflection I - beta v v' takes the rest of row k onto its
            // first entry.
            let norm = (first * first + tail).sqrt().copysign(first);
            self.off_diagonal[k] = -norm;
            v[..=k].fill(0.0);
            v[k + 1] += norm;
            let beta = 1.0 / (norm * v[k + 1]);
            let basis = &mut self.vectors[(k + 1) * width..];
            let live = (k + 1) / LANES * LANES;
            w.fill(0.0);
            u.fill(0.0);
            for (j, (row, vector)) in
                (k + 1..).zip(below.chunks_exact(width).zip(basis.chunks_exact(width)))
            {
                add_row(simd, &mut w[live..], beta * v[j], &row[live..]);
                add_row(simd, u, beta * v[j], vector);
            }
            // On both sides, it subtracts v w' + w v'.
            let along = 0.5 * beta * super::dot(&w[k + 1..], &v[k + 1..]);
            add_row(simd, w, -along, v);
            for (j, (row, vector)) in (k + 1..).zip(
                below
                    .chunks_exact_mut(width)
                    .zip(basis.chunks_exact_mut(width)),
            ) {
                add_row(simd, &mut row[live..], -v[j], &w[live..]);
                add_row(simd, &mut row[live..], -w[j], &v[live..]);
                add_row(simd, vector, -v[j], u);
            }
        }
    }

    #[inline(always)]
    fn diagonalise<S: Simd>(&mut self, simd: S) -> bool {
        let n = self.values.len();
        let mut first = 0;
        let mut iterations = 0;
        while first < n && iterations < MAX_ITERATIONS {
            let is_split = |&i: &usize| {
                let nearby = self.values[i].abs() + self.values[i + 1].abs() + f64::EPSILON;
                self.off_diagonal[i].abs() <= 0.5 * f64::EPSILON * nearby
            };
            let last = (first..n - 1).find(is_split).unwrap_or(n - 1);
            if last == first {
                interrupt::check();
                first += 1;
                iterations = 0;
            } else {
                self.sweep(simd, first, last);
                iterations += 1;
            }
        }
        first == n
    }

    /// One QL step with Wilkinson's shift, chasing a bulge up an unreduced
    /// block.
    #[inline(always)]
    fn sweep<S: Simd>(&mut self, simd: S, first: usize, last: usize) {
        let d = &mut *self.values;
        let e = &mut *self.off_diagonal;
        let gap = (d[first + 1] - d[first]) / (2.0 * e[first]);
        let shift = d[first] - e[first] / (gap + (gap * gap + 1.0).sqrt().copysign(gap));
        let mut sine = 1.0;
        let mut cosine = 1.0;
        let mut lead = d[last] - shift;
        let mut moved = 0.0;
        for i in (first..last).rev() {
            let bulge = sine * e[i];
            let kept = cosine * e[i];
            let mut length = (bulge * bulge + lead * lead).sqrt();
            if length < TINY {
                length = libm::hypot(bulge, lead);
            }
            e[i + 1] = length;
            (sine, cosine) = if length == 0.0 {
                (0.0, 1.0)
            } else {
                (bulge / length, lead / length)
            };
            let diagonal = d[i + 1] - moved;
            let mixed = (d[i] - diagonal) * sine + 2.0 * cosine * kept;
            moved = sine * mixed;
            d[i + 1] = diagonal + moved;
            lead = cosine * mixed - kept;
            let (upper, lower) = self.vectors[i * self.width..].split_at_mut(self.width);
            let sine = simd.splat_f64s(sine);
            let cosine = simd.splat_f64s(cosine);
            for (x, y) in S::as_mut_simd_f64s(upper)
                .0
                .iter_mut()
                .zip(S::as_mut_simd_f64s(lower).0)
            {
                let rotated = simd.negate_mul_add_e_f64s(sine, *y, simd.mul_f64s(cosine, *x));
                *y = simd.mul_add_e_f64s(sine, *x, simd.mul_f64s(cosine, *y));
                *x = rotated;
            }
        }
        d[first] -= moved;
        e[first] = lead;
        e[last] = 0.0;
    }
}

/// Adds `V (diag(values' adjoint) + F .* (V' vectors' adjoint))
/// V'`, where `F[i][j]` is one over eigenvalue `j` minus eigenvalue `i`. Equal
/// eigenvalues have no derivative within their eigenspace, and contribute
/// nothing rather than NaN.
pub fn backward(n: usize, output: &[f64], seed: &[f64], scratch: &mut [f64], adjoint: &mut [f64]) {
    let (values, vectors) = output.split_at(n);
    let (value_seed, vector_seed) = seed.split_at(n);
    let (middle, half) = scratch[..2 * n * n].split_at_mut(n * n);
    let vectors = Factor::new(vectors, n, n);
    multiply(
        middle,
        Accum::Replace,
        vectors.transpose(),
        Factor::new(vector_seed, n, n),
    );
    for (i, row) in middle.chunks_exact_mut(n).enumerate() {
        for (entry, value) in row.iter_mut().zip(values) {
            *entry = if *value == values[i] {
                0.0
            } else {
                *entry / (value - values[i])
            };
        }
        row[i] = value_seed[i];
    }
    multiply(half, Accum::Replace, vectors, Factor::new(middle, n, n));
    multiply(
        adjoint,
        Accum::Add,
        Factor::new(half, n, n),
        vectors.transpose(),
    );
}
