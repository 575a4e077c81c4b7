//! Preconditioned Crank-Nicolson steps about a Student distribution (Kamatani
//! 2018; Grumitt and others 2024).
//!
//! A step turns the whitened point through an angle, towards a fresh draw. That
//! leaves the Student invariant, so the Metropolis test sees only how the
//! target differs from it. A right angle proposes an independent point, and a
//! small one a random walk's, so tuning the angle finds whichever the target
//! allows. No gradient is needed.
//!
//! A random walk finds the target and its covariance. Two rounds of these steps
//! then refine the Student, tune the angle, and measure how many steps make a
//! draw.

use std::f64::consts::FRAC_PI_2;

use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::chain::Chain;
use crate::error::Error;
use crate::kernel::Scaling;
use crate::map::{Map, Triangular, Whitening};
use crate::math::moments::correlation_time;
use crate::math::random::Random;
use crate::math::student::Student;
use crate::method::Process;
use crate::method::random_walk::random_walk;
use crate::probe::Probe;
use crate::report::{Event, Report, Transition, Tuning};
use crate::settings::{Method, Metric, Settings};

/// Beyond this, warm-up has too few draws for a covariance.
pub(crate) const MOST_DIMENSIONS: usize = 50;

/// The iterations of each round, unless the length of warm-up is given.
const ROUND: u64 = 40;

/// Higher than a random walk's, since half of the steps are shortened.
const ACCEPTANCE: f64 = 0.35;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pcn {
    settings: Settings,
    /// `None` once it has done its part.
    walk: Option<Chain>,
    /// The steps in an iteration of warm-up, and in one that makes a draw.
    stride: u64,
    steps: u64,
    iterations: u64,
    round_length: u64,
    /// The iterations of the two rounds that are still to come.
    left: u64,
    /// Nearly independent points to fit, and every step of this round with its
    /// log density.
    points: Vec<Vec<f64>>,
    round: Vec<Vec<f64>>,
    student: Student,
    angle: f64,
    random: Random,
    point: Vec<f64>,
    whitened: Vec<f64>,
    log_density: f64,
}

impl Pcn {
    pub fn new(settings: &Settings, index: usize, probe: &mut Probe) -> Result<Pcn, Error> {
        Pcn::unfitted(settings, index, probe.dimension()).walking_from(None, index, probe)
    }

    /// One that warms up from `point`.
    pub fn starting_at(
        settings: &Settings,
        point: &[f64],
        probe: &mut Probe,
    ) -> Result<Pcn, Error> {
        Pcn::unfitted(settings, 0, point.len()).walking_from(Some(point), 0, probe)
    }

    /// One whose Student has the centre and the linear part of `map`, and which
    /// tunes only its steps. It must be moved to its start.
    pub fn around(settings: &Settings, map: &Map) -> Pcn {
        let centre = map.centre.clone().expect("a mode's map has a centre");
        let mut pcn = Pcn::unfitted(
            &Settings {
                warmup: None,
                ..settings.clone()
            },
            0,
            centre.len(),
        );
        pcn.student.factor = (0..centre.len())
            .flat_map(|row| map.whitening.row(row, centre.len()))
            .collect();
        pcn.student.centre = centre;
        pcn.left = pcn.round_length;
        pcn
    }

    fn walking_from(
        self,
        start: Option<&[f64]>,
        index: usize,
        probe: &mut Probe,
    ) -> Result<Pcn, Error> {
        let walking = Settings {
            method: Method::RandomWalk,
            warmup: self
                .settings
                .warmup
                .map(|all| (all - self.left).saturating_mul(self.stride)),
            step_size: None,
            target_accept: None,
            ..self.settings.clone()
        };
        Ok(Pcn {
            walk: Some(random_walk(&walking, start, index, probe)?),
            ..self
        })
    }

    fn unfitted(settings: &Settings, index: usize, d: usize) -> Pcn {
        let stride = Scaling::stride_of(Method::RandomWalk, d);
        let round_length = settings.warmup.map_or(ROUND, |all| all / 8);
        Pcn {
            settings: settings.clone(),
            walk: None,
            stride,
            steps: settings.steps.map_or(stride, u64::from),
            iterations: 0,
            round_length,
            left: 2 * round_length,
            points: Vec::new(),
            round: Vec::new(),
            student: Student::standard(d),
            angle: settings.step_size.unwrap_or(1.0).min(FRAC_PI_2),
            // The walk has the seed's own stream.
            random: Random::new(!settings.seed, index),
            point: vec![0.0; d],
            whitened: vec![0.0; d],
            log_density: 0.0,
        }
    }

    pub fn move_to(&mut self, point: &[f64], log_density: f64) {
        self.point.copy_from_slice(point);
        self.log_density = log_density;
        self.whiten();
    }

    pub fn log_density(&self) -> f64 {
        self.log_density
    }

    pub fn has_frozen_map(&self) -> bool {
        self.walk.is_none() && self.left <= self.round_length
    }

    pub fn is_tuned(&self) -> bool {
        self.walk.is_none() && self.left == 0
    }

    pub fn map(&self) -> Map {
        let Student { centre, factor, .. } = &self.student;
        let factor = Triangular::new(centre.len(), |row, column| {
            factor[row * centre.len() + column]
        });
        Map {
            centre: Some(centre.clone()),
            ..Whitening::Dense(factor).into()
        }
    }

    pub fn steps_per_draw(&self) -> f64 {
        self.steps as f64
    }

    pub fn random(&mut self) -> &mut Random {
        &mut self.random
    }

    /// An iteration of the random walk. It is dropped when its warm-up is over.
    fn walk(&mut self, mut walk: Chain, probe: &mut Probe) -> Result<Event, Error> {
        for step in 0..self.stride {
            if let Event::Draw(transition) = probe.drive(&mut walk)? {
                self.point = walk.position().to_vec();
                self.log_density = transition.log_density;
                // The older ones may be from its way in.
                self.points.drain(..self.points.len() / 2);
                self.refit();
                return Ok(Event::Pending);
            }
            if step == 0 || step == self.stride / 2 {
                self.points.push(walk.position().to_vec());
            }
        }
        self.point.copy_from_slice(walk.position());
        self.log_density = walk.log_density();
        self.walk = Some(walk);
        self.iterations += 1;
        Ok(Event::Warmup)
    }

    /// An iteration of one of the two rounds.
    fn tune(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        for _ in 0..self.stride {
            let error = self.step(probe)? - self.settings.target_accept.unwrap_or(ACCEPTANCE);
            self.round
                .push([&self.point[..], &[self.log_density]].concat());
            if self.settings.step_size.is_none() {
                self.angle =
                    FRAC_PI_2.min(self.angle * (error / (self.round.len() as f64).sqrt()).exp());
            }
        }
        self.iterations += 1;
        self.left -= 1;
        if self.left.is_multiple_of(self.round_length) {
            let round = std::mem::take(&mut self.round);
            let time = (correlation_time(&round).ceil() as u64).clamp(1, self.stride);
            self.steps = self.settings.steps.map_or(time, u64::from);
            if self.left > 0 {
                self.points.extend(round.into_iter().step_by(time as usize));
                self.refit();
            }
        }
        Ok(Event::Warmup)
    }

    fn refit(&mut self) {
        self.student.fit(&self.points);
        self.whiten();
    }

    fn whiten(&mut self) {
        self.whitened = self.student.whiten(&self.point);
    }

    /// Returns the probability with which it accepted.
    fn step(&mut self, probe: &mut Probe) -> Result<f64, Error> {
        let student = &self.student;
        let random = &mut self.random;
        // Short steps get out of places that the Student underrates, where long
        // ones would stick.
        let angle = self.angle * random.random_range(0.0..2.0_f64).min(1.0);
        let whitened = student.turn(&self.whitened, angle, random);
        let point = student.locate(&whitened);
        let log_density = probe.evaluate(&point, None)?;
        let gain = log_density - self.log_density + student.log_density(&self.whitened)
            - student.log_density(&whitened);
        let acceptance = if gain.is_finite() {
            gain.exp().min(1.0)
        } else {
            0.0
        };
        if random.random::<f64>() < acceptance {
            self.point = point;
            self.whitened = whitened;
            self.log_density = log_density;
        }
        Ok(acceptance)
    }
}

impl Process for Pcn {
    fn advance(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        if let Some(walk) = self.walk.take() {
            return self.walk(walk, probe);
        }
        if self.left > 0 {
            return self.tune(probe);
        }
        let accepted = (0..self.steps)
            .map(|_| self.step(probe))
            .sum::<Result<f64, Error>>()?;
        Ok(Event::Draw(Transition {
            log_density: self.log_density,
            acceptance: accepted / self.steps as f64,
            step_size: self.angle,
            steps: self.steps as u32,
            ..Transition::default()
        }))
    }

    fn position(&self) -> &[f64] {
        &self.point
    }

    fn report(&self, report: &mut Report) {
        report.tuning = Some(Tuning {
            iterations: self.iterations,
            step_size: self.angle,
            metric: Metric::Dense,
        });
    }
}
