//! Fits a linear map: a scale for each coordinate, and then perhaps a shape for
//! the correlations.

use std::cell::OnceCell;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par, Side};

use super::sample::{Columns, Sample};
use crate::map::{LowRank, Triangular, Whitening};
use crate::math::lanes::padded;
use crate::math::vector::{add_scaled, mean, orthonormalise, products, scale, squares};
use crate::settings::policy::maps::{FIRST_RANK, NEARLY_ONE, STRONG};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Form {
    #[default]
    Diagonal,
    /// With up to this many directions.
    LowRank(usize),
    /// As if there were this many more draws that had no correlations.
    Dense(f64),
}

#[derive(Clone)]
pub(super) struct Linear {
    pub scales: Vec<f64>,
    shape: Correlation,
    /// Those of the points and of the gradients.
    means: [Vec<f64>; 2],
}

#[derive(Clone)]
enum Correlation {
    Round,
    /// Orthonormal columns, and the stretch along each.
    LowRank(Mat<f64>, Vec<f64>),
    /// A Cholesky factor.
    Dense(Mat<f64>),
}

/// The work that the fits of every form to one sample share.
pub(super) struct Fits<'a> {
    sample: &'a Sample<'a>,
    pub diagonal: Linear,
    /// Those of the standardised points and gradients.
    scatters: OnceCell<[Mat<f64>; 2]>,
}

impl<'a> Fits<'a> {
    /// A coordinate that has not moved, or whose gradient has not, keeps its
    /// `previous` scale.
    pub fn new(sample: &'a Sample<'a>, previous: &[f64]) -> Fits<'a> {
        let mut diagonal = Linear {
            scales: Vec::new(),
            shape: Correlation::Round,
            means: Default::default(),
        };
        for (i, &previous) in previous.iter().enumerate() {
            let [(x, points), (g, gradients)] = sample.column(i).map(moments);
            // On a straight slope the gradient doesn't vary, and only its size
            // shows that the scale is not vast.
            let spread = gradients + 0.01 * sample.len() as f64 * g * g;
            diagonal
                .scales
                .push(normal_or((points / spread).sqrt().sqrt(), previous));
            for (means, mean) in diagonal.means.iter_mut().zip([x, g]) {
                means.push(mean);
            }
        }
        Fits {
            sample,
            diagonal,
            scatters: OnceCell::new(),
        }
    }

    /// A dense fit fails on degenerate draws, and a low-rank one that finds no
    /// direction is diagonal.
    pub fn of(&self, form: Form) -> Option<Linear> {
        let mut linear = self.diagonal.clone();
        let standard = || {
            self.sample
                .standardised([&linear.means[0], &linear.means[1]], &linear.scales)
        };
        linear.shape = match form {
            Form::Diagonal => Correlation::Round,
            Form::LowRank(rank) => {
                low_rank(standard(), rank, &mut linear.scales).unwrap_or(Correlation::Round)
            }
            Form::Dense(prior) => {
                let scatters = self.scatters.get_or_init(|| {
                    let Sample {
                        points, gradients, ..
                    } = standard();
                    [scatter(points.matrix()), scatter(gradients.matrix())]
                });
                cholesky(&covariance(scatters, prior)?)?
            }
        };
        Some(linear)
    }
}

impl Linear {
    /// For a kernel that has no gradients: the covariance of its draws (Haario,
    /// Saksman and Tamminen 2001).
    pub fn fit_points(sample: &Sample, dense: bool, previous: &[f64]) -> Linear {
        let n = sample.len() as f64;
        let d = previous.len();
        let (centre, spreads): (Vec<f64>, Vec<f64>) = sample.points.columns().map(moments).unzip();
        let scales: Vec<f64> = (0..d)
            .map(|i| normal_or((spreads[i] / (n - 1.0)).sqrt(), previous[i]))
            .collect();
        let means = [centre, vec![0.0; d]];
        // Too few draws leave directions out, and a chain that no longer tries
        // them can't find its mistake.
        let correlations = || {
            let points = sample.standardised([&means[0], &means[1]], &scales).points;
            with_prior(&scatter(points.matrix()), n * (d as f64 / n).powi(4))
        };
        let shape = (dense && n > 2.0 * d as f64).then(|| cholesky(&(correlations()? / (n - 1.0))));
        Linear {
            shape: shape.flatten().unwrap_or(Correlation::Round),
            scales,
            means,
        }
    }

    /// z + g for each draw, which is zero if the map is perfect.
    pub fn residuals(&self, sample: &Sample) -> Columns {
        let mut sample = sample.standardised(
            [&self.centre(), &vec![0.0; self.scales.len()]],
            &self.scales,
        );
        match &self.shape {
            Correlation::Round => {}
            Correlation::LowRank(directions, stretches) => {
                stretch(&mut sample.points, directions, |k| stretches[k].recip());
                stretch(&mut sample.gradients, directions, |k| stretches[k]);
            }
            Correlation::Dense(factor) => {
                factor.solve_lower_triangular_in_place(sample.points.matrix_mut().transpose_mut());
                let points = sample.points.matrix_mut();
                matmul(
                    points,
                    Accum::Add,
                    sample.gradients.matrix(),
                    factor,
                    1.0,
                    Par::Seq,
                );
                return sample.points;
            }
        }
        add_scaled(&mut sample.points.values, &sample.gradients.values, 1.0);
        sample.points
    }

    /// The mean point plus Σ times the mean gradient: a Newton step to the
    /// middle.
    pub fn centre(&self) -> Vec<f64> {
        let Linear {
            scales,
            means: [points, gradients],
            ..
        } = self;
        let mut step = Columns::zeros(1, scales.len());
        step.values = gradients
            .iter()
            .zip(scales)
            .map(|(gradient, scale)| gradient * scale)
            .collect();
        match &self.shape {
            Correlation::Round => {}
            Correlation::LowRank(directions, stretches) => {
                stretch(&mut step, directions, |k| stretches[k].powi(2))
            }
            Correlation::Dense(factor) => {
                let moved = step.matrix() * factor * factor.transpose();
                step.matrix_mut().copy_from(moved);
            }
        }
        (0..scales.len())
            .map(|i| points[i] + scales[i] * step.values[i])
            .collect()
    }

    /// How many directions it may stretch.
    pub fn rank(&self) -> usize {
        match &self.shape {
            Correlation::Round => 0,
            Correlation::LowRank(directions, _) | Correlation::Dense(directions) => {
                directions.ncols()
            }
        }
    }

    pub fn whitening(&self) -> Whitening {
        match &self.shape {
            Correlation::Round => Whitening::diagonal(&self.scales),
            Correlation::LowRank(directions, stretches) => {
                let direction =
                    |(k, &stretch): (usize, &f64)| (stretch, padded(directions.col_as_slice(k)));
                let directions = stretches.iter().enumerate().map(direction).collect();
                Whitening::LowRank(LowRank {
                    scales: padded(&self.scales),
                    directions,
                })
            }
            Correlation::Dense(factor) => {
                Whitening::Dense(Triangular::new(self.scales.len(), |i, j| {
                    self.scales[i] * factor[(i, j)]
                }))
            }
        }
    }

    /// Roughly how many nanoseconds it adds to a step.
    pub fn cost(&self) -> f64 {
        let d = self.scales.len() as f64;
        match &self.shape {
            Correlation::Round => 0.0,
            Correlation::LowRank(_, stretches) => stretches.len() as f64 * (10.0 + 0.4 * d),
            Correlation::Dense(_) => 10.0 + 0.07 * d * d,
        }
    }
}

/// The mean, and the sum of squares about it.
fn moments(values: &[f64]) -> (f64, f64) {
    let mean = mean(values);
    (mean, products([values; 2], [mean; 2]))
}

fn normal_or(scale: f64, otherwise: f64) -> f64 {
    if scale.is_normal() { scale } else { otherwise }
}

/// How far each row would move along each of `directions`, if it were stretched
/// there by `factor`.
fn moves(rows: &Columns, directions: &Mat<f64>, factor: impl Fn(usize) -> f64) -> Mat<f64> {
    let mut along = rows.matrix() * directions;
    for k in 0..along.ncols() {
        scale(along.col_as_slice_mut(k), factor(k) - 1.0);
    }
    along
}

fn stretch(rows: &mut Columns, directions: &Mat<f64>, factor: impl Fn(usize) -> f64) {
    let moves = moves(rows, directions, factor);
    matmul(
        rows.matrix_mut(),
        Accum::Add,
        moves,
        directions.transpose(),
        1.0,
        Par::Seq,
    );
}

/// The sum of squares that each column would have after a [`stretch`].
fn stretched_squares(
    rows: &Columns,
    directions: &Mat<f64>,
    factor: impl Fn(usize) -> f64,
) -> Vec<f64> {
    let moves = moves(rows, directions, factor);
    let mut moved = Vec::new();
    let of = |(i, column): (usize, &[f64])| {
        column.clone_into(&mut moved);
        for k in 0..moves.ncols() {
            add_scaled(&mut moved, moves.col_as_slice(k), directions[(i, k)]);
        }
        squares(&moved)
    };
    rows.columns().enumerate().map(of).collect()
}

fn scatter(rows: MatRef<f64>) -> Mat<f64> {
    rows.transpose() * rows
}

fn with_prior(scatter: &Mat<f64>, prior: f64) -> Option<Mat<f64>> {
    let mut scatter = scatter.clone();
    for i in 0..scatter.nrows() {
        scatter[(i, i)] += prior;
    }
    scatter.is_all_finite().then_some(scatter)
}

fn cholesky(covariance: &Mat<f64>) -> Option<Correlation> {
    let factor = covariance.llt(Side::Lower).ok()?.L().to_owned();
    factor.is_all_finite().then_some(Correlation::Dense(factor))
}

/// The best Σ for points and gradients with these scatters.
fn covariance([points, gradients]: &[Mat<f64>; 2], prior: f64) -> Option<Mat<f64>> {
    // With cov(g) = R Rᵀ and Rᵀ cov(x) R = U Λ Uᵀ, a square root of Σ is R⁻ᵀ U
    // Λ^¼.
    let gradients = with_prior(gradients, prior)?.llt(Side::Lower).ok()?;
    let r = gradients.L();
    let eigen = (r.transpose() * with_prior(points, prior)? * r)
        .self_adjoint_eigen(Side::Lower)
        .ok()?;
    let roots: Vec<_> = eigen
        .S()
        .column_vector()
        .iter()
        .map(|l| l.max(prior * prior).sqrt().sqrt())
        .collect();
    let mut root = Mat::from_fn(r.nrows(), r.nrows(), |i, j| eigen.U()[(i, j)] * roots[j]);
    r.transpose().solve_upper_triangular_in_place(&mut root);
    let covariance = &root * root.transpose();
    covariance.is_all_finite().then_some(covariance)
}

/// Orthonormal columns that nearly span the `count` directions in which `rows`
/// vary most.
pub(super) fn leading_directions(rows: &Columns, count: usize) -> Columns {
    let (n, d) = rows.shape();
    let rows = rows.matrix();
    let mut directions =
        Columns::from_columns((d, count), |k| rows.row(k * n / count).iter().copied());
    for _ in 0..2 {
        let along = rows * directions.matrix();
        matmul(
            directions.matrix_mut(),
            Accum::Replace,
            rows.transpose(),
            along,
            1.0,
            Par::Seq,
        );
        orthonormalise(&mut directions.values, d);
    }
    directions
}

/// The directions come from z + g, which is zero outside the subspace that
/// needs a stretch. The draws' own principal components would be blurred by the
/// noise of all the other coordinates.
///
/// A few long directions distort the scales, so those are corrected in turn
/// with the directions.
fn low_rank(mut sample: Sample, most: usize, scales: &mut [f64]) -> Option<Correlation> {
    let mut rank = most.min(FIRST_RANK);
    let mut fit = |sample: &Sample| loop {
        let basis = leading_directions(&sample.residuals(), rank);
        let scatters = [&sample.points, &sample.gradients]
            .map(|rows| scatter((rows.matrix() * basis.matrix()).as_ref()));
        let eigen = covariance(&scatters, 1e-5)?
            .self_adjoint_eigen(Side::Lower)
            .ok()?;
        let variances: Vec<f64> = eigen.S().column_vector().iter().copied().collect();
        if rank == most || 2 * beyond(&variances, NEARLY_ONE).len() <= rank {
            return Some((basis.matrix() * eigen.U(), variances));
        }
        rank = most;
    };
    let keep = |(directions, variances): &(Mat<f64>, Vec<f64>), factor| {
        let kept = beyond(variances, factor);
        let directions = Mat::from_fn(directions.nrows(), kept.len(), |i, k| {
            directions[(i, kept[k])]
        });
        (!kept.is_empty()).then(|| {
            (
                directions,
                kept.iter()
                    .map(|&k| variances[k].sqrt())
                    .collect::<Vec<_>>(),
            )
        })
    };
    let mut found = fit(&sample)?;
    for _ in 0..2 {
        let Some((directions, stretches)) = keep(&found, STRONG) else {
            break;
        };
        let points = stretched_squares(&sample.points, &directions, |k| stretches[k].recip());
        let gradients = stretched_squares(&sample.gradients, &directions, |k| stretches[k]);
        let corrections: Vec<f64> = points
            .iter()
            .zip(gradients)
            .map(|(x, g)| normal_or((x / g).sqrt().sqrt(), 1.0))
            .collect();
        for (scale, correction) in scales.iter_mut().zip(&corrections) {
            *scale *= correction;
        }
        sample.rescale(&corrections);
        found = fit(&sample)?;
    }
    keep(&found, NEARLY_ONE)
        .map(|(directions, stretches)| Correlation::LowRank(directions, stretches))
}

/// Which variances are more than this factor from 1.
fn beyond(variances: &[f64], factor: f64) -> Vec<usize> {
    let matters =
        |&k: &usize| variances[k] > factor || (1e-30..factor.recip()).contains(&variances[k]);
    (0..variances.len()).filter(matters).collect()
}
