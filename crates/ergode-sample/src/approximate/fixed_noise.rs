//! Variational inference on fixed noise, which makes the bound an ordinary
//! function for L-BFGS (Giordano, Ingram and Broderick 2024).
//!
//! There is no step size to tune, and convergence can be seen. The noise comes
//! in opposite pairs and is given unit covariance, as far as its size allows,
//! so the bound of a normal target has no error at all.

use faer::Mat;

use super::elbo::{Parameterisation, bound_and_gradients};
use super::normal::{CovarianceRoot, Normal, noise};
use super::workers::{Stream, Workers};
use super::{Family, Optimize, Search, Termination, Variational};
use crate::error::Error;
use crate::optimize::ascent::Ascent;
use crate::optimize::line_search::Place;

/// The pairs of draws on which the first, rough fit is made, and the fewest for
/// the last.
const ROUGH_PAIRS: usize = 2;
const PAIRS: usize = 16;
/// A fit has converged when so many iterations gain less than this, and a rough
/// one when they gain less than that.
const WINDOW: usize = 8;
const GAIN: f64 = 0.01;
const ROUGH_GAIN: f64 = 0.5;
/// A full-rank fit takes its latest normal as the standard one after this many
/// iterations.
const ROUND: u64 = 20;

impl Variational {
    pub(super) fn on_fixed_noise(
        &self,
        workers: &mut Workers,
        points: Vec<Vec<f64>>,
    ) -> Result<(Normal, Search), Error> {
        let d = workers.dimension;
        let seed = workers.settings.seed;
        let is_full = self.family == Family::FullRank;
        let settings = Optimize {
            iterations: self.iterations,
            ..Optimize::default()
        };
        let given = self.gradient_draws.map(|draws| draws.div_ceil(2));
        let parameterisation = Parameterisation::Diagonal;
        let rough = balanced(d, ROUGH_PAIRS, seed);
        let noise = balanced(d, given.filter(|_| !is_full).unwrap_or(PAIRS), seed);
        let mut best: Option<Ascent> = None;
        for point in points {
            let mut ascent = Ascent::new(
                parameterisation.narrowed(workers, &rough, parameterisation.round(point, -2.0))?,
                &settings,
            );
            self.climb(
                &mut ascent,
                (&parameterisation, &rough),
                workers,
                ROUGH_GAIN,
                self.iterations / 2,
            )?;
            ascent.move_to(parameterisation.narrowed(
                workers,
                &noise,
                ascent.place.point.clone(),
            )?);
            best = best
                .filter(|best| best.place.value >= ascent.place.value)
                .or(Some(ascent));
        }
        let mut ascent = best.expect("there is a start");
        let (gain, until) = if is_full {
            (ROUGH_GAIN, 3 * (self.iterations / 4))
        } else {
            (GAIN, u64::MAX)
        };
        let mut termination = self.climb(
            &mut ascent,
            (&parameterisation, &noise),
            workers,
            gain,
            until,
        )?;
        // Where the tails matter, a normal can learn to suit its few draws, and
        // more of them then find it far worse.
        for pairs in [4 * PAIRS, 16 * PAIRS]
            .into_iter()
            .filter(|_| given.is_none() && !is_full)
        {
            let noise = balanced(d, pairs, seed);
            let point = ascent.place.point.clone();
            let place = Place::new(point, &mut |point, gradient| {
                parameterisation.bound(workers, &noise, point, gradient)
            })?;
            let is_overfitted = place.value.is_finite()
                && place.value < ascent.place.value - 1.0 - 0.25 * (d as f64).sqrt();
            if !is_overfitted || termination == Some(Termination::Iterations) {
                break;
            }
            ascent.move_to(place);
            termination = self.climb(
                &mut ascent,
                (&parameterisation, &noise),
                workers,
                GAIN,
                u64::MAX,
            )?;
        }
        let normal = parameterisation.normal(&ascent.place.point, d);
        if is_full {
            let noise = balanced(
                d,
                given.map_or((2 * d).max(2 * PAIRS), |pairs| pairs.max(d)),
                seed,
            );
            return self.full_rank(workers, normal, &noise, (&settings, ascent.iterations));
        }
        Ok((
            normal,
            ascent.ended(termination.unwrap_or(Termination::Iterations)),
        ))
    }

    /// Goes on from a mean-field fit that took some `iterations`.
    fn full_rank(
        &self,
        workers: &mut Workers,
        diagonal: Normal,
        noise: &Mat<f64>,
        (settings, mut iterations): (&Optimize, u64),
    ) -> Result<(Normal, Search), Error> {
        let d = workers.dimension;
        let mut normal = correlated(workers, diagonal, noise)?;
        loop {
            let parameterisation = Parameterisation::Within(normal);
            let mut ascent = Ascent::new(
                parameterisation.narrowed(
                    workers,
                    noise,
                    parameterisation.round(vec![0.0; d], 0.0),
                )?,
                settings,
            );
            ascent.iterations = iterations;
            let termination = self.climb(
                &mut ascent,
                (&parameterisation, noise),
                workers,
                GAIN,
                iterations + ROUND,
            )?;
            normal = parameterisation.normal(&ascent.place.point, d);
            iterations = ascent.iterations;
            if let Some(termination) = termination {
                return Ok((normal, ascent.ended(termination)));
            }
        }
    }

    /// Steps until the latest few have gained under `gain`, or until iteration
    /// `until`, when it returns `None`.
    fn climb(
        &self,
        ascent: &mut Ascent,
        (parameterisation, noise): (&Parameterisation, &Mat<f64>),
        workers: &mut Workers,
        gain: f64,
        until: u64,
    ) -> Result<Option<Termination>, Error> {
        let mut bounds = vec![ascent.place.value];
        while ascent.iterations < until {
            let termination = ascent.step(&mut |point, gradient| {
                parameterisation.bound(workers, noise, point, gradient)
            })?;
            let bound = ascent.place.value;
            let least = self
                .tolerance
                .map_or(gain, |tolerance| gain.min(tolerance * bound.abs()));
            if termination.is_some() {
                return Ok(termination);
            } else if bounds
                .iter()
                .rev()
                .nth(WINDOW - 1)
                .is_some_and(|earlier| bound - earlier < least)
            {
                return Ok(Some(Termination::Objective));
            }
            bounds.push(bound);
        }
        Ok(None)
    }
}

impl Parameterisation {
    /// Shrinks a normal until the target rejects none of its draws.
    fn narrowed(
        &self,
        workers: &mut Workers,
        noise: &Mat<f64>,
        mut parameters: Vec<f64>,
    ) -> Result<Place, Error> {
        let d = workers.dimension;
        for _ in 0..30 {
            let place = Place::new(parameters, &mut |point, gradient| {
                self.bound(workers, noise, point, gradient)
            })?;
            if place.value.is_finite() {
                return Ok(place);
            }
            parameters = place.point;
            for log_scale in parameters[d..2 * d].iter_mut() {
                *log_scale -= 1.0;
            }
        }
        let problem = "the target rejects draws from every normal around the start, so there is no variational \
            approximation. Declare the bounds that the density needs, or sample.";
        Err(Error::Unsuitable(problem.into()))
    }
}

/// Opposite pairs of noise. Each coordinate has unit variance, and no
/// correlation with the others in its group of `pairs`.
fn balanced(dimension: usize, pairs: usize, seed: u64) -> Mat<f64> {
    let mut half = noise(
        pairs,
        (0..dimension).map(|coordinate| Stream::Fitting.of(seed, 0, coordinate)),
    );
    for first in (0..dimension).step_by(pairs) {
        let mut group = half.subcols_mut(first, pairs.min(dimension - first));
        let axes = group.qr().compute_thin_Q();
        group.copy_from(axes);
    }
    let length = (pairs as f64).sqrt();
    Mat::from_fn(dimension, 2 * pairs, |i, draw| {
        half[(draw / 2, i)] * if draw % 2 == 0 { length } else { -length }
    })
}

/// Gives a diagonal normal the correlations that the gradients at its draws
/// imply, which are exact for a normal target. They are weakened until they
/// improve the bound.
fn correlated(workers: &mut Workers, diagonal: Normal, noise: &Mat<f64>) -> Result<Normal, Error> {
    let CovarianceRoot::Sheared(scales, _) = &diagonal.root else {
        return Ok(diagonal);
    };
    let d = scales.len();
    let (bound, slopes) = bound_and_gradients(workers, &diagonal, noise)?;
    // By Stein's lemma, the mean of g zᵀ is that of the Hessian, times the
    // root.
    let moments = slopes * noise.transpose();
    let share = 0.5 / noise.ncols() as f64;
    for ridge in [0.0, 1e-3, 1e-2, 0.1, 1.0] {
        let precision = Mat::from_fn(d, d, |i, j| {
            let mean = -share * (moments[(i, j)] / scales[j] + moments[(j, i)] / scales[i]);
            (mean
                + if i == j {
                    ridge / scales[i].powi(2)
                } else {
                    0.0
                })
                / (1.0 + ridge)
        });
        if let Some(normal) = Normal::from_precision(diagonal.mean.clone(), &precision)
            && bound_and_gradients(workers, &normal, noise)?.0 > bound
        {
            return Ok(normal);
        }
    }
    let root = CovarianceRoot::Dense(Mat::from_fn(
        d,
        d,
        |i, j| if i == j { scales[i] } else { 0.0 },
    ));
    Ok(Normal { root, ..diagonal })
}
