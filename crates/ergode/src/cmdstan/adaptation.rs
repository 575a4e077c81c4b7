//! What warm-up arrived at, as a step size and a metric from which Stan's
//! sampler could start again.

use ergode_sample::{Chain, Event};

use super::Outcome;
use crate::{Density, Method, Metric, Model, Settings, Target};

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

/// The step size and the diagonal of the inverse metric.
///
/// The chain's own step suits its whole map, and can be far too long for the
/// diagonal alone.
pub(super) fn diagonal(chain: &Chain, model: &Model) -> Outcome<(f64, Vec<f64>)> {
    let Some(diagonal) = chain.inverse_metric_diagonal() else {
        let draws = next_draws(chain.clone(), model)?;
        let variances: Vec<_> = (0..model.dimension())
            .map(|coordinate| variance(&draws, coordinate))
            .collect();
        return Ok((
            step_for(&variances, &draws, Some(CURVED_ACCEPTANCE), model)?,
            variances,
        ));
    };
    if chain.has_diagonal_map() {
        return Ok((chain.tuning().step_size, diagonal));
    }
    Ok((
        step_for(&diagonal, &[chain.position().into()], None, model)?,
        diagonal,
    ))
}

/// The points that a chain goes on to visit.
fn next_draws(mut chain: Chain, model: &Model) -> Outcome<Vec<Vec<f64>>> {
    let mut density = model.density();
    let count = (2 * chain.tuning().iterations).clamp(2, MEASURED_DRAWS);
    (0..count)
        .map(|_| iterate(&mut chain, &mut density).map(|()| chain.position().into()))
        .collect()
}

/// A chain that is stuck shows none, and gets 1, since a metric must be
/// positive.
fn variance(draws: &[Vec<f64>], coordinate: usize) -> f64 {
    let count = draws.len() as f64;
    let mean = draws.iter().map(|draw| draw[coordinate]).sum::<f64>() / count;
    let squares: f64 = draws
        .iter()
        .map(|draw| (draw[coordinate] - mean).powi(2))
        .sum();
    Some(squares / (count - 1.0))
        .filter(|variance| variance.is_normal())
        .unwrap_or(1.0)
}

/// Tunes NUTS, whose iterations set out from evenly spaced `starts` for as long
/// as there are any.
fn step_for(
    diagonal: &[f64],
    starts: &[Vec<f64>],
    target_accept: Option<f64>,
    model: &Model,
) -> Outcome<f64> {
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
        Chain::new(&settings, 0, diagonal.len(), model.cost())?.with_inverse_metric(diagonal)?;
    let mut starts = starts
        .iter()
        .step_by(starts.len().div_ceil(TUNING_ITERATIONS as usize));
    let mut density = model.density();
    while trial.tuning().iterations < TUNING_ITERATIONS {
        if let Some(start) = starts.next() {
            trial.move_to(start);
        }
        iterate(&mut trial, &mut density)?;
    }
    Ok(trial.tuning().step_size)
}

fn iterate(chain: &mut Chain, density: &mut impl Density) -> Outcome {
    loop {
        let log_density = match chain.ask() {
            (point, Some(gradient)) => density.log_density_gradient(point, gradient)?,
            (point, None) => density.log_density(point)?,
        };
        if chain.tell(log_density)? != Event::Pending {
            return Ok(());
        }
    }
}
