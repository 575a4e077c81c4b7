//! The generalised leapfrog step (Girolami and Calderhead 2011), checked to be
//! its own inverse.
//!
//! Its two implicit equations may have several roots, or one that iteration
//! finds from one end only. Either breaks detailed balance. So a step counts
//! only if solving backward from its end leads to its start. A step that fails,
//! or that changes the energy too much, is cut into halves, and then quarters.
//! That too must be what the way back would do.

use serde::{Deserialize, Serialize};

use super::derivatives::Derivatives;
use super::fixed_point::{plus, solve};
use super::metric::LocalMetric;
use crate::error::Error;
use crate::math::vector::dot;
use crate::probe::Probe;

/// The most times that a step is halved.
const MAX_HALVINGS: u32 = 4;
/// A step that changes the energy by more has outrun the metric, and the next
/// may run away.
const MAX_ENERGY_ERROR: f64 = 2.0;
/// Two solutions are the same root if they differ by less than this many
/// tolerances.
const SAME_ROOT: f64 = 1000.0;

/// A point, with all that depends on it alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Position {
    pub point: Vec<f64>,
    pub log_density: f64,
    pub gradient: Vec<f64>,
    pub metric: LocalMetric,
}

/// A place, and a momentum in the white coordinates of its metric.
#[derive(Clone, Debug)]
pub(super) struct PhasePoint {
    pub place: Position,
    pub white: Vec<f64>,
}

pub(super) enum Breakdown {
    /// An equation has no solution that can be found from both ends, or the
    /// step left the target.
    Unsolved,
    /// The way back would cut the step into fewer pieces.
    Irreversible,
    Error(Error),
}

impl Breakdown {
    /// Lets all but an error pass, as `None`.
    pub fn allow<T>(outcome: Result<T, Breakdown>) -> Result<Option<T>, Error> {
        match outcome {
            Err(Breakdown::Error(error)) => Err(error),
            outcome => Ok(outcome.ok()),
        }
    }
}

impl From<Error> for Breakdown {
    fn from(error: Error) -> Breakdown {
        Breakdown::Error(error)
    }
}

/// Momenta and velocities are those of the point divided by `scales`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Integrator {
    pub derivatives: Derivatives,
    pub scales: Vec<f64>,
}

impl Position {
    fn new(probe: &mut Probe, point: Vec<f64>, metric: LocalMetric) -> Result<Position, Breakdown> {
        let mut gradient = vec![0.0; point.len()];
        let log_density = probe.evaluate(&point, Some(&mut gradient))?;
        log_density
            .is_finite()
            .then_some(Position {
                point,
                log_density,
                gradient,
                metric,
            })
            .ok_or(Breakdown::Unsolved)
    }
}

impl PhasePoint {
    pub fn energy(&self) -> f64 {
        0.5 * (dot(&self.white, &self.white) + self.place.metric.log_determinant())
            - self.place.log_density
    }
}

impl Integrator {
    pub fn metric(&self, probe: &mut Probe, point: &[f64]) -> Result<LocalMetric, Breakdown> {
        let mut matrix = vec![0.0; point.len() * point.len()];
        self.derivatives.matrix(probe, point, &mut matrix)?;
        self.rescale(&mut matrix);
        LocalMetric::new(&matrix, !self.derivatives.is_metric()).ok_or(Breakdown::Unsolved)
    }

    pub fn place(&self, probe: &mut Probe, point: Vec<f64>) -> Result<Position, Breakdown> {
        let metric = self.metric(probe, &point)?;
        Position::new(probe, point, metric)
    }

    /// One step, and whether it had to be cut.
    pub fn step(
        &mut self,
        probe: &mut Probe,
        from: &PhasePoint,
        step: f64,
    ) -> Result<(PhasePoint, bool), Breakdown> {
        for halvings in 0..=MAX_HALVINGS {
            let Some(to) = self.pieces(probe, from, step, halvings)? else {
                continue;
            };
            for fewer in 0..halvings {
                if self.pieces(probe, &to, -step, fewer)?.is_some() {
                    return Err(Breakdown::Irreversible);
                }
            }
            return Ok((to, halvings > 0));
        }
        Err(Breakdown::Unsolved)
    }

    fn pieces(
        &mut self,
        probe: &mut Probe,
        from: &PhasePoint,
        step: f64,
        halvings: u32,
    ) -> Result<Option<PhasePoint>, Error> {
        let piece = step / f64::from(1 << halvings);
        let first = self.checked(probe, from, piece);
        let rest =
            |first| (1..1 << halvings).try_fold(first, |at, _| self.checked(probe, &at, piece));
        // No cut helps where the density jumps, so the finest is left to the
        // Metropolis test.
        let is_accurate = |to: &PhasePoint| {
            halvings == MAX_HALVINGS || (to.energy() - from.energy()).abs() <= MAX_ENERGY_ERROR
        };
        Ok(Breakdown::allow(first.and_then(rest))?.filter(is_accurate))
    }

    fn checked(
        &mut self,
        probe: &mut Probe,
        from: &PhasePoint,
        step: f64,
    ) -> Result<PhasePoint, Breakdown> {
        let (to, midway) = self.leap(probe, from, step)?;
        let limit = SAME_ROOT * self.derivatives.tolerance();
        let is_near = |a: &[f64], b: &[f64]| a.iter().zip(b).all(|(a, b)| (a - b).abs() < limit);
        if !is_near(&self.kick(probe, &to, -0.5 * step)?, &midway) {
            return Err(Breakdown::Unsolved);
        }
        let (back, _) = self.drift(probe, &to.place, &midway, -step)?;
        let miss = back
            .iter()
            .zip(&from.place.point)
            .zip(&self.scales)
            .map(|((a, b), scale)| (a - b) / scale);
        let miss = from.place.metric.whiten_velocity(&miss.collect::<Vec<_>>());
        if miss.iter().all(|entry| entry.abs() < limit) {
            Ok(to)
        } else {
            Err(Breakdown::Unsolved)
        }
    }

    /// The end of an unchecked step, and the momentum midway in the white
    /// coordinates there.
    fn leap(
        &mut self,
        probe: &mut Probe,
        from: &PhasePoint,
        step: f64,
    ) -> Result<(PhasePoint, Vec<f64>), Breakdown> {
        let midway = self.kick(probe, from, 0.5 * step)?;
        let (point, metric) = self.drift(probe, &from.place, &midway, step)?;
        let midway = metric.whiten(&from.place.metric.momentum(&midway));
        let place = Position::new(probe, point, metric)?;
        let white = plus(&midway, 0.5 * step, &self.force(probe, &place, &midway)?);
        Ok((PhasePoint { place, white }, midway))
    }

    /// The momentum that the force at that same momentum leads to.
    fn kick(
        &mut self,
        probe: &mut Probe,
        from: &PhasePoint,
        time: f64,
    ) -> Result<Vec<f64>, Breakdown> {
        let tolerance = self.derivatives.tolerance();
        let map = |white: &[f64]| {
            self.force(probe, &from.place, white)
                .map(|force| (plus(&from.white, time, &force), ()))
        };
        Ok(solve(from.white.clone(), tolerance, map)?
            .ok_or(Breakdown::Unsolved)?
            .0)
    }

    /// The point that the mean of the velocities at both ends leads to, and its
    /// metric.
    fn drift(
        &self,
        probe: &mut Probe,
        from: &Position,
        white: &[f64],
        time: f64,
    ) -> Result<(Vec<f64>, LocalMetric), Breakdown> {
        let momentum = from.metric.momentum(white);
        // The unknown is that mean, in the white coordinates of the start.
        let map = |mean: &[f64]| {
            let moves = from
                .metric
                .velocity(mean)
                .into_iter()
                .zip(&self.scales)
                .map(|(speed, scale)| speed * scale);
            let point = plus(&from.point, time, &moves.collect::<Vec<_>>());
            let metric = self.metric(probe, &point)?;
            let last = from
                .metric
                .whiten_velocity(&metric.velocity(&metric.whiten(&momentum)));
            Ok::<_, Breakdown>((
                white
                    .iter()
                    .zip(last)
                    .map(|(first, last)| 0.5 * (first + last))
                    .collect(),
                (point, metric),
            ))
        };
        Ok(solve(
            white.into(),
            self.derivatives.tolerance() / time.abs().clamp(1e-3, 1.0),
            map,
        )?
        .ok_or(Breakdown::Unsolved)?
        .1)
    }

    /// Minus the gradient of the energy, in white coordinates.
    pub fn force(
        &mut self,
        probe: &mut Probe,
        place: &Position,
        white: &[f64],
    ) -> Result<Vec<f64>, Error> {
        let mut weights = place.metric.weights(white);
        let mut force = vec![0.0; white.len()];
        self.rescale(&mut weights);
        self.derivatives
            .contract(probe, &place.point, &weights, &mut force)?;
        for ((force, slope), scale) in force.iter_mut().zip(&place.gradient).zip(&self.scales) {
            *force = scale * (slope - *force);
        }
        Ok(place.metric.whiten(&force))
    }

    /// Takes the target's matrix to the one that is decomposed, and weights on
    /// that back again.
    fn rescale(&self, matrix: &mut [f64]) {
        let sign = if self.derivatives.is_metric() {
            1.0
        } else {
            -1.0
        };
        for (row, outer) in matrix.chunks_mut(self.scales.len()).zip(&self.scales) {
            for (entry, inner) in row.iter_mut().zip(&self.scales) {
                *entry *= sign * outer * inner;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;

    use rand::Rng;

    use super::*;
    use crate::math::random::Random;
    use crate::target::{Density, Target};

    /// Its curvature changes sign, so that long steps have several solutions or
    /// none.
    struct Wavy;

    impl Target for Wavy {
        fn dimension(&self) -> usize {
            2
        }

        fn density(&self) -> impl Density {
            |x: &[f64], gradient: &mut [f64]| {
                let wave = 2.0 * x[0] + x[1];
                gradient.copy_from_slice(&[2.0 * wave.cos() - x[0], wave.cos() - x[1]]);
                wave.sin() - 0.5 * dot(x, x)
            }
        }
    }

    #[test]
    fn a_step_leads_back_only_thanks_to_its_checks() {
        let stop = AtomicBool::new(false);
        let mut random = Random::new(1, 0);
        let probe = &mut Probe::new(&Wavy, &stop);
        let mut integrator = Integrator {
            derivatives: Derivatives::new(probe),
            scales: vec![1.0, 2.0],
        };
        let mut taken = 0;
        let mut cut = 0;
        let mut one_way = 0;
        for _ in 0..300 {
            let [point, white] =
                [(); 2].map(|()| vec![random.random_range(-2.0..2.0), random.random()]);
            let from = PhasePoint {
                place: integrator.place(probe, point).ok().unwrap(),
                white,
            };
            let is_start =
                |phase: PhasePoint| (phase.place.point[0] - from.place.point[0]).abs() < 1e-3;
            if let Ok((to, was_cut)) = integrator.step(probe, &from, 1.0) {
                assert!(
                    integrator
                        .step(probe, &to, -1.0)
                        .is_ok_and(|(back, _)| is_start(back))
                );
                taken += 1;
                cut += usize::from(was_cut);
            }
            if let Ok((to, _)) = integrator.leap(probe, &from, 1.0) {
                one_way += usize::from(
                    !integrator
                        .leap(probe, &to, -1.0)
                        .is_ok_and(|(back, _)| is_start(back)),
                );
            }
        }
        assert!(
            taken > 150 && cut > 10 && one_way > 10,
            "{taken} taken, {cut} cut, {one_way} one way"
        );
    }
}
