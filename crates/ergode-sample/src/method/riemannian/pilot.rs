//! A first look at the target by NUTS, whose steps are cheap.

use rand::Rng;

use super::derivatives::Derivatives;
use super::fixed_point::plus;
use super::integrator::{Breakdown, Integrator};
use super::units::Units;
use crate::chain::Chain;
use crate::error::Error;
use crate::math::random::Random;
use crate::math::vector::dot;
use crate::probe::Probe;
use crate::report::Event;
use crate::settings::Settings;

const DRAWS: usize = 200;
/// Differences are checked at this many of the draws, and may be off by this
/// much in a standard normal force.
const CHECKS: usize = 7;
const MAX_ERROR: f64 = 0.02;

pub(super) fn pilot(
    settings: &Settings,
    index: usize,
    probe: &mut Probe,
    random: &mut Random,
) -> Result<Vec<Vec<f64>>, Error> {
    let nuts = Settings {
        seed: random.random(),
        max_lanes: settings.max_lanes,
        ..Settings::default()
    };
    let mut chain = Chain::new(&nuts, index, probe.target.dimension(), probe.target.cost())?;
    let mut points = Vec::new();
    while points.len() < DRAWS {
        if let Event::Draw(_) = probe.drive(&mut chain)? {
            points.push(chain.position().to_vec());
        }
    }
    Ok(points)
}

/// Refuses if the force from differences usually changes with their step. A
/// force that doesn't match the metric would bias the draws, and no Metropolis
/// test would show it.
pub(super) fn check_differences(
    integrator: &mut Integrator,
    units: &Units,
    points: &[Vec<f64>],
    probe: &mut Probe,
) -> Result<(), Error> {
    let Derivatives::Differenced { reason, .. } = integrator.derivatives.clone() else {
        return Ok(());
    };
    let derivatives = integrator
        .derivatives
        .stepping(units.deviations().map(|deviation| 2.0 * deviation));
    let mut coarse = Integrator {
        derivatives,
        scales: integrator.scales.clone(),
    };
    let mut rough = 0;
    for point in points.iter().step_by(DRAWS.div_ceil(CHECKS)) {
        let Some(place) = Breakdown::allow(integrator.place(probe, point.clone()))? else {
            continue;
        };
        let white = vec![0.0; point.len()];
        let gap = plus(
            &integrator.force(probe, &place, &white)?,
            -1.0,
            &coarse.force(probe, &place, &white)?,
        );
        rough += usize::from(dot(&gap, &gap) > MAX_ERROR * MAX_ERROR * point.len() as f64);
    }
    if 2 * rough < CHECKS {
        return Ok(());
    }
    Err(Error::Unsuitable(format!(
        "`riemannian` must take differences of the gradient, as {reason}, but it is too rough for that. \
         Tighten any solver's tolerances, or use `nuts`."
    )))
}
