//! Parallel tempering of a [`Target`](crate::Target): a [`Chain`] on each rung
//! of a [`Ladder`].
//!
//! The bottom rung draws afresh from the reference at every scan. Warm-up goes
//! in rounds, after each of which the rungs are spaced again, and their chains
//! start anew.

mod integers;
pub(crate) mod ladder;
mod reference;
pub(crate) mod rounds;
mod scouts;

use rand::RngCore;
use serde::{Deserialize, Serialize};

use crate::chain::Chain;
use crate::error::Error;
use crate::math::random::Random;
use crate::method::Process;
use crate::method::auto::Stillness;
use crate::method::gibbs::{self, Integer};
use crate::probe::Probe;
use crate::report::{Event, Report, Tempering, Transition};
use crate::settings::Settings;
use ladder::Ladder;
use reference::Reference;
use rounds::Rounds;

/// Below the top, a short trajectory will do: the swaps carry a replica further
/// than its own moves.
const HOT_DEPTH: u32 = 5;

/// A round trip takes some four scans for each unit of the barrier, so up to
/// this many go to each draw.
const MOST_SCANS: f64 = 4.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tempered {
    /// Those of the rungs' chains.
    kernel: Settings,
    random: Random,
    ladder: Ladder,
    reference: Reference,
    /// By rung. The bottom one has no chain.
    replicas: Vec<Visit>,
    chains: Vec<Chain>,
    /// The latest evaluation.
    latest: Visit,
    rounds: Rounds,
    warmup: u64,
    scans_per_draw: u32,
    /// What the target's log density leaves out.
    log_constant: f64,
    stillness: Stillness,
}

/// A point, with what the target has there.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Visit {
    point: Vec<f64>,
    /// The values of those that are not summed out.
    integers: Vec<f64>,
    log_density: f64,
    gradient: Option<Vec<f64>>,
}

impl Visit {
    fn evaluate(&mut self, probe: &mut Probe) -> Result<(), Error> {
        if !self.integers.is_empty() {
            probe.hold_integers(&self.integers);
        }
        let log_density = probe.evaluate(&self.point, self.gradient.as_deref_mut())?;
        let finite = log_density.is_finite()
            && self
                .gradient
                .iter()
                .flatten()
                .all(|slope| slope.is_finite());
        self.log_density = if finite {
            log_density
        } else {
            f64::NEG_INFINITY
        };
        Ok(())
    }

    /// Moves to `point` and `integers`, unless it is there already.
    fn reach(
        &mut self,
        point: &[f64],
        integers: &[f64],
        probe: &mut Probe,
    ) -> Result<&mut Visit, Error> {
        if self.point != point || self.integers != integers {
            self.point.copy_from_slice(point);
            self.integers.copy_from_slice(integers);
            self.evaluate(probe)?;
        }
        Ok(self)
    }
}

impl Tempered {
    pub fn new(settings: &Settings, index: usize, probe: &mut Probe) -> Result<Tempered, Error> {
        let dimension = probe.dimension();
        let kernel = Settings {
            method: settings.kernel,
            ..settings.clone()
        };
        let start = Tempered::start(&kernel, index, probe)?;
        let log_constant =
            probe.log_constant(&start.point) + integers::log_count(probe.held_integers());
        let (ladder, mut random) = (
            Ladder::new(settings.replicas),
            Random::new(!settings.seed, index),
        );
        let modes = match settings.warmup {
            Some(0) => Vec::new(),
            _ if dimension == 0 => Vec::new(),
            _ => scouts::find(&kernel, &start.point, probe, &mut random)?,
        };
        let mut tempered = Tempered {
            kernel,
            stillness: Stillness::new(Random::new(settings.seed, index).branch()),
            random,
            replicas: vec![start.clone(); ladder.betas().len()],
            ladder,
            reference: Reference::around(&modes, dimension),
            chains: Vec::new(),
            log_constant,
            latest: start,
            rounds: Rounds::growing(settings.warmup),
            warmup: 0,
            scans_per_draw: 1,
        };
        tempered.begin_round(probe)?;
        Ok(tempered)
    }

    fn start(kernel: &Settings, index: usize, probe: &mut Probe) -> Result<Visit, Error> {
        let held = probe.held_integers().to_vec();
        let (point, integers) = if held.is_empty() {
            let mut first = Chain::new(kernel, index, probe.dimension(), probe.cost())?;
            probe.drive(&mut first)?;
            (first.position().to_vec(), Vec::new())
        } else {
            probe.release_integers();
            let whole = gibbs::starting_point(kernel, index, probe)?;
            let reals = Integer::other_coordinates(&held, whole.len())
                .into_iter()
                .map(|i| whole[i]);
            (
                reals.collect(),
                held.iter()
                    .map(|integer| whole[integer.coordinate])
                    .collect(),
            )
        };
        let gradient = kernel
            .method
            .uses_gradient()
            .then(|| vec![0.0; point.len()]);
        let mut start = Visit {
            point,
            integers,
            log_density: 0.0,
            gradient,
        };
        start.evaluate(probe)?;
        Ok(start)
    }

    fn iterations_per_scan(&self) -> u64 {
        self.kernel.method.stride(self.latest.point.len())
    }

    fn begin_round(&mut self, probe: &Probe) -> Result<(), Error> {
        let warmup = Some(self.rounds.left() * self.iterations_per_scan());
        self.chains.clear();
        for (rung, replica) in self
            .replicas
            .iter()
            .enumerate()
            .skip(1)
            .filter(|(_, it)| !it.point.is_empty())
        {
            let depth = if rung + 1 < self.replicas.len() {
                HOT_DEPTH
            } else {
                u32::MAX
            };
            let (seed, max_depth) = (self.random.next_u64(), self.kernel.max_depth.min(depth));
            let settings = Settings {
                seed,
                warmup,
                max_depth,
                ..self.kernel.clone()
            };
            let mut chain = Chain::new(&settings, 0, replica.point.len(), probe.cost())?;
            chain.move_to(&replica.point);
            self.chains.push(chain);
        }
        Ok(())
    }

    fn end_round(&mut self, probe: &Probe) -> Result<(), Error> {
        if self.rounds.are_over() {
            self.scans_per_draw = (0.5 * self.ladder.outcome().barrier)
                .clamp(1.0, MOST_SCANS)
                .ceil() as u32;
            self.ladder.restart();
            return Ok(());
        }
        self.replicas = self
            .ladder
            .retune()
            .into_iter()
            .map(|rung| self.replicas[rung].clone())
            .collect();
        self.begin_round(probe)
    }

    /// Moves every replica, then offers swaps. Returns the top rung's
    /// transition.
    fn scan(&mut self, probe: &mut Probe) -> Result<Transition, Error> {
        self.reference
            .draw(&mut self.random, &mut self.replicas[0].point);
        self.replicas[0].integers = integers::draw(probe.held_integers(), &mut self.random);
        self.replicas[0].evaluate(probe)?;
        let mut transition = Transition::default();
        for rung in 1..self.replicas.len() {
            self.move_integers(rung, probe)?;
            transition = self.explore(rung, probe)?;
        }
        // The draw is the top replica as it is before the swaps.
        if let Some(top) = self.replicas.last().filter(|top| !top.integers.is_empty()) {
            probe.hold_integers(&top.integers);
        }
        let potential =
            |visit: &Visit| visit.log_density - self.reference.weigh(1.0, &visit.point, None);
        let potentials: Vec<f64> = self.replicas.iter().map(potential).collect();
        self.ladder.exchange(&potentials, &mut self.random, |low| {
            self.replicas.swap(low, low + 1);
            for rung in low.max(1)..=low + 1 {
                self.chains
                    .get_mut(rung - 1)
                    .into_iter()
                    .for_each(|chain| chain.move_to(&self.replicas[rung].point));
            }
        });
        Ok(transition)
    }

    fn move_integers(&mut self, rung: usize, probe: &mut Probe) -> Result<(), Error> {
        let replica = &mut self.replicas[rung];
        if replica.integers.is_empty() {
            return Ok(());
        }
        let beta = self.ladder.betas()[rung];
        integers::sweep(
            &mut replica.integers,
            &replica.point,
            replica.log_density,
            beta,
            probe,
            &mut self.random,
        )?;
        self.chains
            .get_mut(rung - 1)
            .into_iter()
            .for_each(|chain| chain.move_to(&replica.point));
        replica.evaluate(probe)
    }

    fn explore(&mut self, rung: usize, probe: &mut Probe) -> Result<Transition, Error> {
        let (mut left, beta) = (self.iterations_per_scan(), self.ladder.betas()[rung]);
        let replica = &mut self.replicas[rung];
        let Some(chain) = self.chains.get_mut(rung - 1) else {
            return Ok(Transition {
                log_density: replica.log_density,
                acceptance: 1.0,
                ..Transition::default()
            });
        };
        let mut last = Transition::default();
        while left > 0 {
            let (point, mut gradient) = chain.ask();
            let visit = if replica.point == point {
                &mut *replica
            } else {
                self.latest.reach(point, &replica.integers, probe)?
            };
            if let (Some(tempered), Some(own)) = (&mut gradient, &visit.gradient) {
                tempered
                    .iter_mut()
                    .zip(own)
                    .for_each(|(tempered, own)| *tempered = beta * own);
            }
            let log_density =
                beta * visit.log_density + self.reference.weigh(1.0 - beta, point, gradient);
            match chain.tell(log_density)? {
                Event::Pending => continue,
                Event::Warmup => {}
                Event::Draw(next) => {
                    last = Transition {
                        divergent: last.divergent | next.divergent,
                        ..next
                    }
                }
            }
            left -= 1;
        }
        if replica.point != chain.position() {
            self.latest
                .reach(chain.position(), &replica.integers, probe)?;
            std::mem::swap(replica, &mut self.latest);
        }
        Ok(last)
    }
}

impl Process for Tempered {
    fn advance(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        let mut transition = self.scan(probe)?;
        if self.rounds.are_over() {
            for _ in 1..self.scans_per_draw {
                let next = self.scan(probe)?;
                transition = Transition {
                    divergent: transition.divergent | next.divergent,
                    ..next
                };
            }
            if !probe.held_integers().is_empty() {
                self.stillness
                    .follow(&probe.whole(self.position(), 0), probe)?;
            }
            return Ok(Event::Draw(transition));
        }
        self.warmup += 1;
        if self.rounds.count_scan() {
            self.end_round(probe)?;
        }
        Ok(Event::Warmup)
    }

    /// Where the top rung was before the swaps, which is where its transition
    /// ended.
    fn position(&self) -> &[f64] {
        self.chains.last().map_or(&[], Chain::position)
    }

    fn report(&self, report: &mut Report) {
        report.tuning = self.chains.last().map(|chain| crate::report::Tuning {
            iterations: self.warmup,
            ..chain.tuning()
        });
        report.doubts.extend(self.stillness.doubt());
        let outcome = self.ladder.outcome();
        let log_evidence = outcome.log_evidence + self.log_constant;
        report.tempering = self.rounds.are_over().then_some(Tempering {
            log_evidence,
            ..outcome
        });
    }
}
