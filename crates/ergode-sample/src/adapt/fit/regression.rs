//! Fits the locations of children that share a centring.
//!
//! With f the centring's factor, u = x/f and v = g f, a child's part of the
//! Fisher divergence is |u/σ + σv - Bθ|², where the columns of B are the terms
//! of its location, over f. That is linear least squares, and σ needs only the
//! parts of u and v outside B's span.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};

use super::sample::{Columns, Sample};
use crate::map::{Centring, Centrings, Child};
use crate::math::lanes::{Arithmetic, LANES, Lanes, padded};
use crate::math::vector::{orthonormalise, products, squares, wide};

/// The hyperparameters' means, and a column of values less that mean for each.
#[derive(Clone)]
pub(super) struct Hyperparameters {
    pub means: Vec<f64>,
    pub values: Columns,
}

/// The outer part of a location: where a child goes as its funnel closes. An
/// error in it grows without bound against the child's width, so it is pinned
/// if it can be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pivot {
    Fitted,
    Zero,
    Hyperparameter(usize),
}

pub(super) struct Regression<'a> {
    sample: &'a Sample<'a>,
    centring: Centring,
    /// The outer slopes and constant that are not fitted.
    pinned: Vec<f64>,
    /// In each draw: the location that those give, 1/f and f.
    pivots: Vec<Lanes>,
    inverses: Vec<Lanes>,
    factors: Vec<Lanes>,
    /// B's columns: which hyperparameter, or one past the last for the
    /// constant, and whether the term is an inner one.
    terms: Vec<(usize, bool)>,
    /// B = Q R: the columns of the first, and those of the second's inverse
    /// down to the diagonal.
    basis: Vec<Lanes>,
    inverse: Vec<Vec<f64>>,
    /// The latest child's u and v: their parts along each column of Q, and what
    /// is left.
    along: Vec<[f64; 2]>,
    rests: [Vec<Lanes>; 2],
}

#[derive(Clone, Default)]
pub(super) struct ChildFit {
    pub child: Child,
    /// Its part of the divergence, and how much that would rise without its
    /// slopes on each hyperparameter.
    pub loss: f64,
    pub uses: Vec<f64>,
}

impl ChildFit {
    pub fn is_recentred(&self) -> bool {
        self.child.centring.share > 0.0
    }
}

pub(super) fn total<'a>(fits: impl IntoIterator<Item = &'a ChildFit>) -> f64 {
    fits.into_iter().map(|fit| fit.loss).sum()
}

impl Hyperparameters {
    /// [`Centring::root`] in each draw.
    pub fn roots(&self, centring: Centring) -> Vec<Lanes> {
        padded(
            &self
                .values
                .column(centring.parent)
                .iter()
                .map(|&parent| centring.root(parent))
                .collect::<Vec<_>>(),
        )
    }
}

impl<'a> Regression<'a> {
    pub fn new(
        sample: &'a Sample<'a>,
        hyperparameters: &Hyperparameters,
        centring: Centring,
        roots: &[Lanes],
        pivot: Pivot,
    ) -> Regression<'a> {
        let n = sample.len();
        let count = hyperparameters.means.len();
        let is_recentred = centring.share > 0.0;
        let mut pinned = vec![0.0; count + 1];
        let mut pivots = vec![0.0; n];
        if let Pivot::Hyperparameter(j) = pivot {
            pinned[j] = 1.0;
            pinned[count] = hyperparameters.means[j];
            pivots = hyperparameters
                .values
                .column(j)
                .iter()
                .map(|value| value + hyperparameters.means[j])
                .collect();
        }
        let [mut factors, mut inverses, mut inner] = [(); 3].map(|()| roots.to_vec());
        let centrings = Centrings::new(std::iter::repeat(centring));
        let simd = pulp::Scalar;
        wide(|| {
            for ((factor, inverse), inner) in factors.iter_mut().zip(&mut inverses).zip(&mut inner)
            {
                let recentred = centrings.at(simd, *factor);
                *factor = recentred.factor;
                *inverse = simd.div(simd.splat(1.0), recentred.factor);
                *inner = simd.mul(recentred.pull, *inverse);
            }
        });
        cast_slice_mut(&mut factors)[n..].fill(0.0);
        cast_slice_mut(&mut inverses)[n..].fill(0.0);
        // A slope on the parent itself would grow without bound in the neck.
        let is_wanted = |&(j, inner): &(usize, bool)| match is_recentred {
            true if centring.share == 1.0 && pivot == Pivot::Fitted => {
                j != centring.parent && !inner
            }
            true => j != centring.parent && (inner || pivot == Pivot::Fitted),
            false => !inner,
        };
        let terms: Vec<_> = (0..=count)
            .flat_map(|j| [(j, false), (j, true)])
            .filter(is_wanted)
            .collect();
        let ones = vec![1.0; n];
        let mut basis = vec![Lanes::ZERO; roots.len() * terms.len()];
        for (column, &(j, is_inner)) in basis.chunks_mut(roots.len()).zip(&terms) {
            let values = if j < count {
                hyperparameters.values.column(j)
            } else {
                &ones
            };
            let entries = values.iter().zip(cast_slice::<_, f64>(if is_inner {
                &inner
            } else {
                &inverses
            }));
            wide(|| {
                cast_slice_mut(column)
                    .iter_mut()
                    .zip(entries)
                    .for_each(|(entry, (a, b))| *entry = a * b)
            });
        }
        let inverse = invert(&orthonormalise(
            cast_slice_mut(&mut basis),
            roots.len() * LANES,
        ));
        let along = vec![[0.0; 2]; terms.len()];
        let rests = [(); 2].map(|()| vec![Lanes::ZERO; roots.len()]);
        let pivots = padded(&pivots);
        Regression {
            sample,
            centring,
            pinned,
            pivots,
            factors,
            inverses,
            terms,
            basis,
            inverse,
            along,
            rests,
        }
    }

    pub fn loss(&mut self, coordinate: usize) -> f64 {
        self.project(coordinate).0
    }

    /// A coordinate's loss, and the variance that gives it.
    fn project(&mut self, coordinate: usize) -> (f64, f64) {
        let [uu, vv, uv] = Arch::new().dispatch(Project(self, coordinate));
        (
            2.0 * ((uu * vv).sqrt() + uv) / self.sample.len() as f64,
            (uu / vv).sqrt(),
        )
    }

    /// The fit of a coordinate, if its loss is under `limit`.
    pub fn child(&mut self, coordinate: usize, limit: f64) -> Option<ChildFit> {
        let (loss, variance) = self.project(coordinate);
        let count = self.sample.len() as f64;
        (loss < limit).then_some(())?;
        // An entry of the inverse of BᵀB, on or below the diagonal.
        let s = |k: usize, other: usize| {
            self.inverse[k..]
                .iter()
                .map(|column| column[k] * column[other])
                .sum::<f64>()
        };
        let mut uses = vec![0.0; self.pinned.len()];
        let mut parts = [self.pinned.clone(), uses.clone()];
        for (k, &(j, inner)) in self.terms.iter().enumerate() {
            let slope = self
                .inverse
                .iter()
                .zip(&self.along)
                .skip(k)
                .map(|(column, [a, b])| column[k] * (a + variance * b))
                .sum::<f64>();
            parts[usize::from(inner)][j] = Some(slope).filter(|slope| slope.is_finite())?;
            // The second of a hyperparameter's two slopes counts for what it
            // adds to the first.
            let (slope, spread) = match k.checked_sub(1).filter(|&first| self.terms[first].0 == j) {
                Some(first) => {
                    let overlap = s(k, first) / s(first, first);
                    (
                        slope - overlap * parts[0][j],
                        s(k, k) - overlap * s(k, first),
                    )
                }
                None => (slope, s(k, k)),
            };
            uses[j] += slope * slope / (variance * spread * count);
        }
        // A pivot can't be done without.
        for (own, pin) in uses.iter_mut().zip(&self.pinned) {
            *own += pin.abs();
        }
        let [outer, inner] = parts;
        Some(ChildFit {
            child: Child {
                outer,
                inner,
                centring: self.centring,
            },
            loss,
            uses,
        })
    }

    /// The hyperparameter with which the latest child's width varies most, and
    /// how much, in standard errors.
    pub fn likeliest_parent(&mut self, hyperparameters: &Hyperparameters) -> (usize, f64) {
        let [u, v] = self
            .rests
            .each_mut()
            .map(|rest| &mut cast_slice_mut::<_, f64>(rest)[..self.sample.len()]);
        let n = u.len() as f64;
        let a = u.len() as f64 / squares(u);
        let b = v.len() as f64 / squares(v);
        // It is bounded, since a funnel has tails too heavy for plain squares.
        let width = |u: f64, v: f64| (a * u * u - b * v * v) / (1.0 + a * u * u + b * v * v);
        wide(|| u.iter_mut().zip(&*v).for_each(|(u, &v)| *u = width(*u, v)));
        let evidence = |values: &[f64]| products([u, values], [0.0; 2]) / squares(values).sqrt();
        let best = hyperparameters
            .values
            .columns()
            .map(evidence)
            .enumerate()
            .max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        best.map_or((0, 0.0), |(j, evidence)| {
            (j, evidence * (n / squares(u)).sqrt())
        })
    }
}

/// Splits a coordinate's u and v along the basis, and gives the squares and the
/// product of what is left.
struct Project<'a, 'b>(&'b mut Regression<'a>, usize);

impl WithSimd for Project<'_, '_> {
    type Output = [f64; 3];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [f64; 3] {
        let Project(
            Regression {
                sample,
                pivots,
                inverses,
                factors,
                basis,
                along,
                rests: [u, v],
                ..
            },
            i,
        ) = self;
        for (rest, column) in [&mut *u, v].into_iter().zip(sample.column(i)) {
            cast_slice_mut(rest)[..column.len()].copy_from_slice(column);
        }
        for (i, (u, v)) in u.iter_mut().zip(&mut *v).enumerate() {
            *u = simd.mul(simd.sub(*u, pivots[i]), inverses[i]);
            *v = simd.mul(*v, factors[i]);
        }
        for (column, along) in basis.chunks(u.len()).zip(&mut *along) {
            let mut a = Lanes::ZERO;
            let mut b = Lanes::ZERO;
            for ((&q, &u), &v) in column.iter().zip(&*u).zip(&*v) {
                a = simd.mul_add(q, u, a);
                b = simd.mul_add(q, v, b);
            }
            *along = [simd.sum(a), simd.sum(b)];
        }
        for (column, [a, b]) in basis.chunks(u.len()).zip(&*along) {
            let a = simd.splat(-a);
            let b = simd.splat(-b);
            for ((&q, u), v) in column.iter().zip(&mut *u).zip(&mut *v) {
                *u = simd.mul_add(q, a, *u);
                *v = simd.mul_add(q, b, *v);
            }
        }
        let [mut uu, mut vv, mut uv] = [Lanes::ZERO; 3];
        for (&u, &v) in u.iter().zip(&*v) {
            uu = simd.mul_add(u, u, uu);
            vv = simd.mul_add(v, v, vv);
            uv = simd.mul_add(u, v, uv);
        }
        // A coordinate that is not finite must leave nothing in the padding for
        // the next.
        for rest in [u, v].into_iter() {
            cast_slice_mut(rest)[sample.len()..].fill(0.0);
        }
        [simd.sum(uu), simd.sum(vv), simd.sum(uv)]
    }
}

/// Of an upper triangular matrix, given by its columns down to the diagonal.
fn invert(columns: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let solve = |k: usize| {
        let mut solved = vec![0.0; k + 1];
        solved[k] = 1.0;
        for (j, column) in columns[..=k].iter().enumerate().rev() {
            let own = solved[j] / column[j];
            for (value, entry) in solved.iter_mut().zip(column) {
                *value -= own * entry;
            }
            solved[j] = own;
        }
        solved
    };
    (0..columns.len()).map(solve).collect()
}
