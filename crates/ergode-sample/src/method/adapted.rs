//! What warm-up arrived at, as a step size and a metric from which Stan's
//! sampler could start again.

use std::sync::atomic::AtomicBool;

use bytemuck::cast_slice;

use crate::chain::Chain;
use crate::error::Error;
use crate::map::Whitening;
use crate::math::lanes::Lanes;
use crate::math::moments::variance;
use crate::math::vector::dot;
use crate::probe::Probe;
use crate::settings::{Method, Metric, Settings};
use crate::target::AnyTarget;

/// Variances are measured on at most this many draws, and on no more than twice
/// the length of warm-up.
const MEASURED_DRAWS: u64 = 200;
/// The step is tuned for so many iterations, of trajectories no deeper than
/// that.
const TUNING_ITERATIONS: u64 = 40;
const TUNING_DEPTH: u32 = 3;
/// A posterior that needed a curved map has narrow parts, where a chain with a
/// longer step would stick.
const CURVED_ACCEPTANCE: f64 = 0.95;

/// A leapfrog step, and the inverse mass matrix that it suits.
#[derive(Clone, Debug)]
pub struct Adapted {
    pub step_size: f64,
    /// Its diagonal, or all of it row by row.
    pub inverse_metric: Vec<f64>,
}

impl Chain {
    /// Its tuning with a dense matrix if that is the `metric`, and otherwise
    /// with a diagonal one.
    ///
    /// The chain's own step suits its whole map, and can be far too long for
    /// the diagonal alone.
    pub(crate) fn adapted(&self, metric: Metric, target: &dyn AnyTarget) -> Result<Adapted, Error> {
        let own_step = self.tuning().step_size;
        if metric == Metric::Dense {
            return Ok(Adapted {
                step_size: own_step,
                inverse_metric: self.inverse_metric(),
            });
        }
        let Some(diagonal) = self.inverse_metric_diagonal() else {
            return self.measured(target);
        };
        let step_size = if self.map().is_diagonal() {
            own_step
        } else {
            step_for(&diagonal, &[self.position().into()], None, target)?
        };
        Ok(Adapted {
            step_size,
            inverse_metric: diagonal,
        })
    }

    /// A diagonal tuning from the variances of the draws that would follow.
    fn measured(&self, target: &dyn AnyTarget) -> Result<Adapted, Error> {
        let draws = next_draws(self.clone(), target)?;
        // A chain that is stuck shows no variance, but a metric must be
        // positive.
        let variances: Vec<_> = (0..self.position().len())
            .map(|coordinate| variance(&draws, coordinate).unwrap_or(1.0))
            .collect();
        Ok(Adapted {
            step_size: step_for(&variances, &draws, Some(CURVED_ACCEPTANCE), target)?,
            inverse_metric: variances,
        })
    }

    /// The diagonal of the inverse mass matrix. A map that isn't linear has
    /// none.
    fn inverse_metric_diagonal(&self) -> Option<Vec<f64>> {
        let map = self.map();
        let d = self.position().len();
        let at = |blocks: &[Lanes], i: usize| cast_slice::<_, f64>(blocks)[i];
        let entry = |i: usize| match &map.whitening {
            Whitening::Diagonal(scales) => at(scales, i).powi(2),
            Whitening::LowRank(matrix) => {
                let gains = matrix
                    .directions
                    .iter()
                    .map(|(by, along)| (by * by - 1.0) * at(along, i).powi(2));
                at(&matrix.scales, i).powi(2) * (1.0 + gains.sum::<f64>())
            }
            Whitening::Dense(_) => self
                .whitening_row(i)
                .iter()
                .map(|entry| entry * entry)
                .sum(),
        };
        map.untangling
            .is_empty()
            .then(|| (0..d).map(entry).collect())
    }

    /// The inverse mass matrix of the linear part of its map, row by row.
    fn inverse_metric(&self) -> Vec<f64> {
        let rows: Vec<_> = (0..self.position().len())
            .map(|i| self.whitening_row(i))
            .collect();
        rows.iter()
            .flat_map(|row| rows.iter().map(|other| dot(row, other)))
            .collect()
    }

    fn whitening_row(&self, index: usize) -> Vec<f64> {
        self.map().whitening.row(index, self.position().len())
    }
}

/// The points that a chain goes on to visit.
fn next_draws(mut chain: Chain, target: &dyn AnyTarget) -> Result<Vec<Vec<f64>>, Error> {
    let stop = AtomicBool::new(false);
    let mut probe = Probe::new(target, &stop);
    let count = (2 * chain.tuning().iterations).clamp(2, MEASURED_DRAWS);
    let next = |_| {
        // One that gave way to a latent field is still in warm-up, and now alone.
        if chain.is_waiting() {
            Chain::meet(&mut [&mut chain]);
        }
        probe.drive(&mut chain).map(|_| chain.position().into())
    };
    (0..count).map(next).collect()
}

/// Tunes NUTS, whose iterations set out from evenly spaced `starts` for as long
/// as there are any.
fn step_for(
    diagonal: &[f64],
    starts: &[Vec<f64>],
    target_accept: Option<f64>,
    target: &dyn AnyTarget,
) -> Result<f64, Error> {
    let settings = Settings {
        method: Method::Nuts,
        metric: Metric::Unit,
        warmup: Some(TUNING_ITERATIONS),
        max_depth: TUNING_DEPTH,
        target_accept,
        seed: 0,
        max_lanes: 1,
        ..Settings::default()
    };
    let mut trial =
        Chain::new(&settings, 0, diagonal.len(), target.cost())?.with_inverse_metric(diagonal)?;
    let mut starts = starts
        .iter()
        .step_by(starts.len().div_ceil(TUNING_ITERATIONS as usize));
    let stop = AtomicBool::new(false);
    let mut probe = Probe::new(target, &stop);
    while trial.tuning().iterations < TUNING_ITERATIONS {
        if let Some(start) = starts.next() {
            trial.move_to(start);
        }
        probe.drive(&mut trial)?;
    }
    Ok(trial.tuning().step_size)
}
