//! The Schur and singular value decompositions of a complex matrix, by plane
//! rotations.
//!
//! These give values only. The library freezes their inputs, and adds the
//! derivatives itself.

use faer::c64;

use super::{Backward, Routine, require_finite};
use crate::fault::{Outcome, Severity};
use crate::resources::interrupt;

/// Iterations allowed for one eigenvalue, and sweeps for all the singular
/// values.
const MAX_ITERATIONS: usize = 100;
/// Moduli this close, relative to the largest, are taken for those of a
/// conjugate pair.
const TIE: f64 = 1e-9;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spectral {
    /// U, T and the eigenvectors, where A = U T U*. The eigenvalues rise if A
    /// is Hermitian, and otherwise their moduli do.
    Schur { n: usize, is_hermitian: bool },
    /// The rows of U, a row of falling singular values, and the rows of V,
    /// where `rows >= cols`.
    Svd { rows: usize, cols: usize },
}

type Matrix = Vec<Vec<c64>>;

impl Routine for Spectral {
    fn outputs(&self) -> usize {
        match *self {
            Spectral::Schur { n, .. } => 6 * n * n,
            Spectral::Svd { rows, cols } => 2 * (rows + 1 + cols) * cols,
        }
    }

    fn forward(&self, inputs: &[&[f64]], output: &mut [f64], _: &mut [f64]) -> Outcome<()> {
        require_finite("the matrix", inputs[0])?;
        // Scaling keeps the squares below from overflowing or vanishing.
        let scale = inputs[0]
            .iter()
            .fold(f64::MIN_POSITIVE, |scale, x| x.abs().max(scale));
        let (Spectral::Schur { n: cols, .. } | Spectral::Svd { cols, .. }) = *self;
        let rows = inputs[0].as_chunks().0.chunks(cols.max(1));
        let a = rows
            .map(|row| {
                row.iter()
                    .map(|&[re, im]| c64::new(re, im) / scale)
                    .collect()
            })
            .collect();
        let parts = match *self {
            Spectral::Schur { is_hermitian, .. } => {
                Schur::of(a).map(|schur| schur.finish(is_hermitian))
            }
            Spectral::Svd { .. } => svd(&a),
        };
        let mut parts =
            parts.ok_or_else(|| Severity::Reject.fault("the decomposition did not converge"))?;
        parts[1].iter_mut().flatten().for_each(|z| *z *= scale);
        let values = parts.iter().flatten().flatten().flat_map(|z| [z.re, z.im]);
        for (output, value) in output.iter_mut().zip(values) {
            *output = value;
        }
        Ok(())
    }

    fn backward(&self, _: Backward<'_>, _: usize, _: &mut [f64]) {}
}

/// The unitary map from (x, y) to (conj(c) x + conj(s) y, c y - s x).
#[derive(Clone, Copy)]
struct Rotation {
    c: c64,
    s: c64,
}

impl Rotation {
    /// The one that takes (x, y) to a multiple of (1, 0).
    fn onto_first(x: c64, y: c64) -> Rotation {
        match x.norm().hypot(y.norm()) {
            0.0 => Rotation {
                c: c64::ONE,
                s: c64::ZERO,
            },
            length => Rotation {
                c: x / length,
                s: y / length,
            },
        }
    }

    fn apply(self, x: c64, y: c64) -> (c64, c64) {
        (
            self.c.conj() * x + self.s.conj() * y,
            self.c * y - self.s * x,
        )
    }

    fn mix_rows(self, matrix: &mut Matrix, first: usize, second: usize) {
        interrupt::check();
        let [xs, ys] = matrix
            .get_disjoint_mut([first, second])
            .expect("the rows differ");
        for (x, y) in xs.iter_mut().zip(ys) {
            (*x, *y) = self.apply(*x, *y);
        }
    }
}

/// A = U T U* throughout, as T is made triangular.
struct Schur {
    u: Matrix,
    t: Matrix,
}

impl Schur {
    /// Hessenberg form and then implicit QR steps: Golub and Van Loan, "Matrix
    /// Computations", 7.4 and 7.5.
    fn of(a: Matrix) -> Option<Schur> {
        let n = a.len();
        let mut schur = Schur {
            u: identity(n),
            t: a,
        };
        for col in 0..n {
            for row in (col + 2..n).rev() {
                schur.annihilate(row, col);
            }
        }
        for last in (1..n).rev() {
            for iteration in 1.. {
                let first = (1..=last)
                    .rev()
                    .find(|&row| schur.deflate(row))
                    .unwrap_or(0);
                if first == last {
                    break;
                } else if iteration > MAX_ITERATIONS {
                    return None;
                }
                let shifted = schur.t[first][first] - schur.shift(last, iteration);
                schur.rotate(
                    first,
                    Rotation::onto_first(shifted, schur.t[first + 1][first]),
                );
                (first + 2..=last).for_each(|row| schur.annihilate(row, row - 2));
            }
        }
        Some(schur)
    }

    /// Changes the basis in the plane of `first` and the index after it.
    fn rotate(&mut self, first: usize, rotation: Rotation) {
        rotation.mix_rows(&mut self.t, first, first + 1);
        let mirrored = Rotation {
            c: rotation.c.conj(),
            s: rotation.s.conj(),
        };
        for row in self.t.iter_mut().chain(&mut self.u) {
            (row[first], row[first + 1]) = mirrored.apply(row[first], row[first + 1]);
        }
    }

    fn annihilate(&mut self, row: usize, col: usize) {
        self.rotate(
            row - 1,
            Rotation::onto_first(self.t[row - 1][col], self.t[row][col]),
        );
        self.t[row][col] = c64::ZERO;
    }

    /// Whether the element left of the diagonal is negligible, in which case it
    /// becomes zero.
    fn deflate(&mut self, row: usize) -> bool {
        let t = &mut self.t;
        let beside = (t[row - 1][row - 1].l1_norm() + t[row][row].l1_norm()).max(f64::EPSILON);
        let is_small = t[row][row - 1].l1_norm() <= f64::EPSILON * beside;
        if is_small {
            t[row][row - 1] = c64::ZERO;
        }
        is_small
    }

    /// The eigenvalue of the last 2 x 2 block that is nearer its corner. Now
    /// and then another breaks a cycle.
    fn shift(&self, last: usize, iteration: usize) -> c64 {
        let t = &self.t;
        let corner = self.t[last][last];
        if iteration.is_multiple_of(10) {
            return corner + c64::new(0.75, 0.5) * t[last][last - 1].norm();
        }
        let half = (t[last - 1][last - 1] - corner) / 2.0;
        let product = t[last][last - 1] * t[last - 1][last];
        let root = (half * half + product).sqrt();
        let far = if (half.conj() * root).re < 0.0 {
            half - root
        } else {
            half + root
        };
        if far == c64::ZERO {
            corner
        } else {
            corner - product / far
        }
    }

    /// Sorts the eigenvalues, so that their order does not depend on rounding,
    /// and adds the eigenvectors.
    fn finish(mut self, is_hermitian: bool) -> [Matrix; 3] {
        let n = self.t.len();
        let tie = TIE * (0..n).map(|k| self.t[k][k].norm()).fold(0.0, f64::max);
        let precedes = |b: c64, a: c64| match (b - a, b.norm() - a.norm()) {
            (gap, _) if is_hermitian => gap.re < 0.0,
            (_, longer) if longer.abs() > tie => longer < 0.0,
            (gap, _) if gap.re.abs() > tie => gap.re < 0.0,
            (gap, _) => gap.im > tie,
        };
        for k in (1..n).flat_map(|end| (0..end).rev()) {
            let a = self.t[k][k];
            let b = self.t[k + 1][k + 1];
            if precedes(b, a) {
                self.rotate(k, Rotation::onto_first(self.t[k][k + 1], b - a));
                self.t[k][k] = b;
                self.t[k + 1][k] = c64::ZERO;
                self.t[k + 1][k + 1] = a;
            }
        }
        let vectors = if is_hermitian {
            self.u.clone()
        } else {
            self.eigenvectors()
        };
        [self.u, self.t, vectors]
    }

    /// U times the eigenvectors of T, which come by back substitution.
    fn eigenvectors(&self) -> Matrix {
        let t = &self.t;
        let mut solved = identity(self.t.len());
        for (k, x) in solved.iter_mut().enumerate() {
            interrupt::check();
            for row in (0..k).rev() {
                let gap = t[k][k] - t[row][row];
                let gap = if gap.l1_norm() < f64::EPSILON {
                    f64::EPSILON.into()
                } else {
                    gap
                };
                x[row] = dot(&t[row][row + 1..=k], &x[row + 1..]) / gap;
                normalise(x);
            }
        }
        let rows = self.u.iter().inspect(|_| interrupt::check());
        rows.map(|row| solved.iter().map(|x| dot(row, x)).collect())
            .collect()
    }
}

/// Hestenes's one-sided Jacobi method, which rotates pairs of columns until all
/// are orthogonal.
fn svd(a: &Matrix) -> Option<[Matrix; 3]> {
    let mut u = transposed(a);
    let mut v = identity(u.len());
    let n = u.len();
    (0..MAX_ITERATIONS).find(|_| {
        let mut is_orthogonal = true;
        for (i, j) in (0..n).flat_map(|i| (i + 1..n).map(move |j| (i, j))) {
            interrupt::check();
            let first = length(&u[i]);
            let second = length(&u[j]);
            let cross = inner(&u[i], &u[j]);
            let noise = f64::EPSILON * (a.len() as f64).sqrt() * first * second;
            if cross.norm() > noise && first.min(second) > f64::EPSILON.powi(2) {
                let half = (first - second) * (first + second) / 2.0;
                let lead = half + half.hypot(cross.norm()).copysign(half);
                let rotation = Rotation::onto_first(lead.into(), cross);
                for columns in [&mut u, &mut v].into_iter() {
                    rotation.mix_rows(columns, i, j);
                }
                is_orthogonal = false;
            }
        }
        is_orthogonal
    })?;
    let mut triples: Vec<_> = u
        .into_iter()
        .zip(v)
        .map(|(u, v)| (length(&u), u, v))
        .collect();
    triples.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut u = Matrix::new();
    let mut values = Vec::new();
    let mut v = Matrix::new();
    for (value, left, right) in triples {
        let mut left = if value > f64::EPSILON.powi(2) {
            left
        } else {
            orthogonal_to(&u, a.len())
        };
        normalise(&mut left);
        u.push(left);
        values.push(value.into());
        v.push(right);
    }
    Some([transposed(&u), vec![values], transposed(&v)])
}

/// What is left of the axis that lies furthest from the span of some
/// orthonormal vectors.
fn orthogonal_to(basis: &Matrix, len: usize) -> Vec<c64> {
    let overlap = |axis: &usize| basis.iter().map(|x| x[*axis].norm_sqr()).sum::<f64>();
    let axis = (0..len)
        .min_by(|a, b| overlap(a).total_cmp(&overlap(b)))
        .unwrap_or(0);
    let element =
        |at| f64::from(at == axis) - basis.iter().map(|x| x[at] * x[axis].conj()).sum::<c64>();
    (0..len).map(element).collect()
}

fn identity(n: usize) -> Matrix {
    (0..n)
        .map(|row| (0..n).map(|col| f64::from(row == col).into()).collect())
        .collect()
}

fn transposed(a: &Matrix) -> Matrix {
    (0..a.first().map_or(0, Vec::len))
        .map(|col| a.iter().map(|row| row[col]).collect())
        .collect()
}

fn dot(x: &[c64], y: &[c64]) -> c64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

fn inner(x: &[c64], y: &[c64]) -> c64 {
    x.iter().zip(y).map(|(x, y)| x.conj() * y).sum()
}

fn length(x: &[c64]) -> f64 {
    inner(x, x).re.sqrt()
}

fn normalise(x: &mut [c64]) {
    let factor = length(x).recip();
    for x in x.iter_mut() {
        *x *= factor;
    }
}
