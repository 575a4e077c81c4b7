//! Riemannian Hamiltonian Monte Carlo: HMC whose mass matrix follows the
//! curvature of the target.
//!
//! A step costs as much as hundreds of gradients, so NUTS goes first, to reach
//! the target and measure it roughly. Warm-up then refines those measures and
//! tunes the step size.

mod derivatives;
mod fixed_point;
mod integrator;
mod metric;
mod pilot;
mod units;

use rand::Rng;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::adapt::warmup::Warmup;
use crate::error::Error;
use crate::kernel::hmc::Length;
use crate::kernel::leapfrog::diverges;
use crate::math::random::Random;
use crate::method::Process;
use crate::probe::Probe;
use crate::report::{Event, Report, Transition, Tuning};
use crate::settings::{Metric, Settings};
use derivatives::Derivatives;
use integrator::{Breakdown, Integrator, PhasePoint, Position};
use pilot::{check_differences, pilot};
use units::Units;

/// A step takes a dozen eigendecompositions, so its time grows as the cube of
/// the dimension.
const MAX_DIMENSION: usize = 200;
/// The usual iterations of warm-up, after the pilot.
const WARMUP: u64 = 200;
/// The units are fitted this many times, evenly through the first two thirds of
/// warm-up.
const FITS: u64 = 6;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Riemannian {
    random: Random,
    /// It tunes only the step size.
    warmup: Warmup,
    units: Units,
    /// The iterations between two fits of the units, or `None` if they stay
    /// at 1.
    interval: Option<u64>,
    length: Length,
    integrator: Integrator,
    place: Position,
}

impl Riemannian {
    pub fn new(settings: &Settings, index: usize, probe: &mut Probe) -> Result<Riemannian, Error> {
        let dimension = probe.target.dimension();
        let cost = probe.target.cost();
        if dimension > MAX_DIMENSION {
            return Err(Error::Unsuitable(format!(
                "`riemannian` serves at most {MAX_DIMENSION} parameters, not {dimension}; `nuts` has no limit"
            )));
        }
        let mut random = Random::new(settings.seed, index);
        let mut units = Units::new(dimension);
        let iterations = settings.warmup.unwrap_or(WARMUP);
        let interval = (iterations > 0 && settings.metric != Metric::Unit)
            .then(|| (2 * iterations).div_ceil(3 * FITS));
        let mut integrator = Integrator {
            derivatives: Derivatives::new(probe),
            scales: vec![1.0; dimension],
        };
        let points = if iterations == 0 {
            let mut point = vec![0.0; dimension];
            probe.start(
                settings,
                (&mut point, &mut vec![0.0; dimension]),
                &mut random,
            )?;
            vec![point]
        } else {
            pilot(settings, index, probe, &mut random)?
        };
        for point in points.iter() {
            units.observe_point(point);
        }
        integrator.derivatives = integrator.derivatives.stepping(units.deviations());
        if interval.is_some() {
            integrator = units.apply(&integrator);
            for point in &points {
                Breakdown::allow(integrator.metric(probe, point))?
                    .inspect(|metric| units.observe_metric(metric, &integrator.scales));
            }
            units.refit(None);
            integrator = units.apply(&integrator);
        }
        if iterations > 0 {
            check_differences(&mut integrator, &units, &points, probe)?;
        }
        let mut places = points
            .into_iter()
            .rev()
            .map(|point| Breakdown::allow(integrator.place(probe, point)));
        let place = places.find_map(Result::transpose).transpose()?.ok_or_else(|| {
            let causes =
                "the Hessian is not finite there, or the target's own metric is not positive definite";
            Error::Unsuitable(format!(
                "`riemannian` has no metric at the start: {causes}; `nuts` needs neither"
            ))
        })?;
        let tuned = Settings {
            metric: Metric::Unit,
            warmup: Some(iterations),
            ..settings.clone()
        };
        let warmup = Warmup::new(&tuned, dimension, cost);
        let length = Length::new(settings);
        Ok(Riemannian {
            random,
            warmup,
            units,
            interval,
            length,
            integrator,
            place,
        })
    }

    fn steps(&mut self) -> u32 {
        let most = 0.25 * f64::from(1 << self.warmup.kernel.max_depth(&self.warmup.schedule));
        self.length.draw(
            most.min(self.units.duration / self.warmup.kernel.step_size()),
            &mut self.random,
        )
    }

    /// Moves to the end of a trajectory, or stays. Also returns the share of
    /// its steps that had to be cut.
    fn transition(&mut self, probe: &mut Probe) -> Result<(Transition, f64), Error> {
        let white = self
            .place
            .point
            .iter()
            .map(|_| self.random.sample(StandardNormal))
            .collect();
        let mut phase = PhasePoint {
            place: self.place.clone(),
            white,
        };
        let length = self.steps();
        let energy = phase.energy();
        let mut cut = 0.0;
        let log_density = self.place.log_density;
        let step_size = self.warmup.kernel.step_size();
        let mut transition = Transition {
            log_density,
            step_size,
            energy,
            ..Transition::default()
        };
        while transition.steps < length {
            transition.steps += 1;
            match self.integrator.step(probe, &phase, step_size) {
                Ok((next, was_cut)) if !diverges(next.energy() - energy) => {
                    (phase, cut) = (next, cut + f64::from(was_cut))
                }
                Err(Breakdown::Error(error)) => return Err(error),
                Err(Breakdown::Irreversible) => return Ok((transition, 1.0)),
                _ => {
                    return Ok((
                        Transition {
                            divergent: true,
                            ..transition
                        },
                        1.0,
                    ));
                }
            }
        }
        transition.acceptance = (energy - phase.energy()).exp().min(1.0);
        if self.random.random::<f64>() < transition.acceptance {
            transition.log_density = phase.place.log_density;
            transition.energy = phase.energy();
            self.place = phase.place;
        }
        Ok((transition, cut / f64::from(length)))
    }

    fn adapt(&mut self, transition: &Transition, probe: &mut Probe) -> Result<(), Error> {
        let Position {
            point,
            gradient,
            metric,
            ..
        } = &mut self.place;
        self.warmup.observe(transition, false, point, gradient);
        self.units.observe_point(point);
        self.units.observe_metric(metric, &self.integrator.scales);
        let done = self.warmup.schedule.iterations();
        if self
            .interval
            .is_some_and(|interval| done.is_multiple_of(interval) && done <= FITS * interval)
        {
            self.units.refit(
                self.warmup
                    .kernel
                    .adapts_step()
                    .then(|| self.warmup.kernel.step_size()),
            );
            let rescaled = self.units.apply(&self.integrator);
            // Differences in the new units may reach out of the target.
            if let Some(fresh) = Breakdown::allow(rescaled.metric(probe, point))? {
                *metric = fresh;
                self.integrator = rescaled;
            }
        }
        Ok(())
    }
}

impl Process for Riemannian {
    fn advance(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        let (transition, cut) = self.transition(probe)?;
        if self.warmup.schedule.is_over() {
            return Ok(Event::Draw(transition));
        }
        // A step that is cut costs several, so to warm-up it is as bad as a
        // rejected one.
        self.adapt(
            &Transition {
                acceptance: transition.acceptance * (1.0 - cut),
                ..transition
            },
            probe,
        )?;
        Ok(Event::Warmup)
    }

    fn position(&self) -> &[f64] {
        &self.place.point
    }

    fn report(&self, report: &mut Report) {
        let metric = if self.interval.is_some() {
            Metric::Diagonal
        } else {
            Metric::Unit
        };
        report.tuning = Some(Tuning {
            iterations: self.warmup.schedule.iterations(),
            step_size: self.warmup.kernel.step_size(),
            metric,
        });
        if let Derivatives::Differenced { reason, .. } = &self.integrator.derivatives {
            let what = "The second and third derivatives came from differences of gradients";
            report.notes.push(format!("{what}, as {reason}."));
        }
    }
}
