//! Gives a random walk its starting point and its first scales, without a
//! gradient.
//!
//! A walk moves every coordinate at once, so its step suits the narrowest. One
//! that is a million times wider, or that far from its start, would take longer
//! than warm-up to be noticed. So each coordinate first moves alone, with a
//! stride that doubles when it is accepted, and otherwise halves and turns
//! round. The test is Metropolis's and not an optimiser's, which keeps the
//! chains dispersed, and out of the neck of a funnel.

use rand::Rng;

use crate::chain::Chain;
use crate::error::Error;
use crate::math::random::{Random, key};
use crate::probe::Probe;
use crate::settings::{Metric, Settings};

/// The strides of the last sweeps give the scales. Those before let a stride
/// grow to 1e6 and shrink to 1e-6.
const SWEEPS: u32 = 80;
const MEASURED: u32 = 20;

/// Beyond this the sweeps would take longer than the rest of warm-up.
const MOST_DIMENSIONS: usize = 1000;

/// Chain number `index` of a random walk, from `start` or else from a random
/// point.
pub(crate) fn random_walk(
    settings: &Settings,
    start: Option<&[f64]>,
    index: usize,
    probe: &mut Probe,
) -> Result<Chain, Error> {
    let dimension = probe.dimension();
    let mut chain = Chain::new(settings, index, dimension, probe.cost())?;
    for start in start.into_iter() {
        chain.move_to(start);
    }
    let tunes = settings.step_size.is_none()
        && settings.warmup != Some(0)
        && settings.metric != Metric::Unit;
    if !tunes || dimension > MOST_DIMENSIONS {
        return Ok(chain);
    }
    // The chain has the seed's own stream.
    let random = &mut Random::new(key(settings.seed, index, u64::MAX), index);
    let [mut point, mut variances] = [0.0, 1.0].map(|value| vec![value; dimension]);
    let mut log_density = match start {
        Some(start) => {
            point.copy_from_slice(start);
            probe.evaluate(start, None)?
        }
        None => probe.start(settings, (&mut point, &mut vec![0.0; dimension]), random)?,
    };
    let mut strides = vec![1.0_f64; dimension];
    for sweep in 0..SWEEPS {
        for (at, stride) in strides.iter_mut().enumerate() {
            let old = point[at];
            point[at] += *stride * random.random_range(0.5..1.5);
            let proposed = probe.evaluate(&point, None)?;
            if proposed.is_finite() && random.random::<f64>() < (proposed - log_density).exp() {
                log_density = proposed;
                *stride *= 2.0;
            } else {
                point[at] = old;
                *stride *= -0.5;
            }
            if sweep >= SWEEPS - MEASURED {
                variances[at] *= stride.abs().powf(2.0 / f64::from(MEASURED));
            }
        }
    }
    let mut chain = chain.with_inverse_metric(&variances)?;
    chain.move_to(&point);
    Ok(chain)
}
