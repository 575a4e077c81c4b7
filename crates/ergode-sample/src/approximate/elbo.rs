//! The evidence lower bound of a normal on given noise, and its gradient by the
//! normal's parameters.

use faer::Mat;

use super::normal::{CovarianceRoot, Normal};
use super::workers::Workers;
use crate::error::Error;
use crate::math::vector::add_scaled;

/// What a vector of parameters stands for. It holds a mean, the logarithms of
/// the diagonal of a root, and then, unless the root is diagonal, what is below
/// that, a column after another.
pub(super) enum Parameterisation {
    Diagonal,
    Triangular,
    /// Triangular, in the coordinates in which this normal, whose root is
    /// dense, is standard.
    Within(Normal),
}

impl Parameterisation {
    /// The parameters of a normal with this mean and no correlations.
    pub fn round(&self, mut mean: Vec<f64>, log_scale: f64) -> Vec<f64> {
        let d = mean.len();
        mean.resize(2 * d, log_scale);
        if !matches!(self, Parameterisation::Diagonal) {
            mean.resize(2 * d + d * (d - 1) / 2, 0.0);
        }
        mean
    }

    pub fn normal(&self, parameters: &[f64], d: usize) -> Normal {
        let mean = &parameters[..d];
        let logs = &parameters[d..2 * d];
        let scales = logs.iter().map(|log| log.exp());
        let log_volume = logs.iter().sum();
        if let Parameterisation::Diagonal = self {
            return Normal {
                mean: mean.into(),
                root: CovarianceRoot::Sheared(scales.collect(), Vec::new()),
                log_volume,
            };
        }
        let mut root = Mat::zeros(d, d);
        let mut below = &parameters[2 * d..];
        for (j, scale) in scales.enumerate() {
            root[(j, j)] = scale;
            root.col_as_slice_mut(j)[j + 1..].copy_from_slice(&below[..d - j - 1]);
            below = &below[d - j - 1..];
        }
        match self {
            Parameterisation::Within(
                base @ Normal {
                    root: CovarianceRoot::Dense(outer),
                    ..
                },
            ) => Normal {
                mean: base
                    .points(&Mat::from_fn(d, 1, |i, _| mean[i]))
                    .col_as_slice(0)
                    .into(),
                root: CovarianceRoot::Dense(outer * root),
                log_volume: base.log_volume + log_volume,
            },
            _ => Normal {
                mean: mean.into(),
                root: CovarianceRoot::Dense(root),
                log_volume,
            },
        }
    }

    /// The bound, which is not finite if the target rejects a draw. It
    /// overwrites `gradient`.
    pub fn bound(
        &self,
        workers: &mut Workers,
        noise: &Mat<f64>,
        parameters: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64, Error> {
        let d = workers.dimension;
        let share = (noise.ncols() as f64).recip();
        let (bound, mut slopes) = bound_and_gradients(workers, &self.normal(parameters, d), noise)?;
        if let Parameterisation::Within(Normal {
            root: CovarianceRoot::Dense(outer),
            ..
        }) = self
        {
            slopes = outer.transpose() * slopes;
        }
        gradient.fill(0.0);
        let (of_mean, rest) = gradient.split_at_mut(d);
        let (of_logs, mut of_below) = rest.split_at_mut(d);
        for draw in 0..noise.ncols() {
            let slopes = slopes.col_as_slice(draw);
            let noise = noise.col_as_slice(draw);
            add_scaled(of_mean, slopes, share);
            for ((sum, slope), z) in of_logs.iter_mut().zip(slopes).zip(noise) {
                *sum += slope * z;
            }
        }
        for (sum, log) in of_logs.iter_mut().zip(&parameters[d..]) {
            *sum = share * *sum * log.exp() + 1.0;
        }
        if !of_below.is_empty() {
            let moments = slopes * noise.transpose();
            for j in 0..d {
                let column;
                (column, of_below) = of_below.split_at_mut(d - j - 1);
                add_scaled(column, &moments.col_as_slice(j)[j + 1..], share);
            }
        }
        Ok(bound)
    }
}

/// The bound, and the target's gradient at each draw.
pub(super) fn bound_and_gradients(
    workers: &mut Workers,
    normal: &Normal,
    noise: &Mat<f64>,
) -> Result<(f64, Mat<f64>), Error> {
    let d = workers.dimension;
    let mut points = normal.points(noise);
    // For each draw, the log density and then its gradient.
    let mut values = vec![0.0; (d + 1) * noise.ncols()];
    workers.fill(&mut values, d + 1, workers.cost, |draws, values, probe| {
        for (draw, values) in draws.zip(values.chunks_mut(d + 1)) {
            values[0] = probe.evaluate(points.col_as_slice(draw), Some(&mut values[1..]))?;
            if !values[0].is_finite() {
                break;
            }
        }
        Ok(())
    })?;
    let mut total = 0.0;
    for (draw, values) in values.chunks(d + 1).enumerate() {
        total += values[0];
        points.col_as_slice_mut(draw).copy_from_slice(&values[1..]);
    }
    Ok((total / noise.ncols() as f64 + normal.entropy(), points))
}
