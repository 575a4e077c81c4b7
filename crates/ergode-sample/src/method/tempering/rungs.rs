//! The replicas of a target: a [`Chain`] on each rung but the bottom one, which
//! draws afresh from the reference at every scan.

use rand::RngCore;
use serde::{Deserialize, Serialize};

use super::driver::{Replicas, Round};
use super::integers;
use super::reference::Reference;
use super::replica::Evaluated;
use crate::chain::Chain;
use crate::error::Error;
use crate::kernel::Scaling;
use crate::math::random::Random;
use crate::probe::Probe;
use crate::report::{Event, Transition};
use crate::settings::Settings;

/// Below the top, a short trajectory will do: the swaps carry a replica further
/// than its own moves.
const HOT_DEPTH: u32 = 5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Rungs {
    /// Those of the rungs' chains.
    kernel: Settings,
    reference: Reference,
    replicas: Vec<Evaluated>,
    /// From the second rung up, unless the target has no reals. They start anew
    /// in each round.
    chains: Vec<Chain>,
    /// The latest evaluation.
    latest: Evaluated,
}

impl Rungs {
    pub fn new(kernel: Settings, reference: Reference, start: Evaluated) -> Rungs {
        Rungs {
            kernel,
            reference,
            replicas: Vec::new(),
            chains: Vec::new(),
            latest: start,
        }
    }

    /// The top rung's chain. It stays where its transition ended, whatever the
    /// swaps then did.
    pub fn top(&self) -> Option<&Chain> {
        self.chains.last()
    }

    fn iterations_per_scan(&self) -> u64 {
        Scaling::stride_of(self.kernel.method, self.latest.point.len())
    }

    /// Has a rung's chain go on from its replica.
    fn move_chain(&mut self, rung: usize) {
        if let Some(chain) = self.chains.get_mut(rung - 1) {
            chain.move_to(&self.replicas[rung].point);
        }
    }

    fn move_integers(
        &mut self,
        rung: usize,
        beta: f64,
        probe: &mut Probe,
        random: &mut Random,
    ) -> Result<(), Error> {
        let Evaluated {
            point,
            integers,
            log_density,
            ..
        } = &mut self.replicas[rung];
        if integers.is_empty() {
            return Ok(());
        }
        integers::sweep(integers, point, *log_density, beta, probe, random)?;
        self.move_chain(rung);
        self.replicas[rung].evaluate(probe)
    }

    fn move_reals(
        &mut self,
        rung: usize,
        beta: f64,
        probe: &mut Probe,
    ) -> Result<Transition, Error> {
        let mut left = self.iterations_per_scan();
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
            let replica = if replica.point == point {
                &mut *replica
            } else {
                self.latest.reach(point, &replica.integers, probe)?
            };
            if let (Some(tempered), Some(own)) = (&mut gradient, &replica.gradient) {
                for (tempered, own) in tempered.iter_mut().zip(own) {
                    *tempered = beta * own;
                }
            }
            let log_density =
                beta * replica.log_density + self.reference.weigh(1.0 - beta, point, gradient);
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

/// The rungs, with access to their target.
pub(super) struct Probed<'r, 'p> {
    pub rungs: &'r mut Rungs,
    pub probe: &'r mut Probe<'p>,
}

impl Replicas for Probed<'_, '_> {
    const MOST_SCANS: f64 = 4.0;

    fn explore(&mut self, betas: &[f64], random: &mut Random) -> Result<Transition, Error> {
        let Probed { rungs, probe } = self;
        let bottom = &mut rungs.replicas[0];
        rungs.reference.draw(random, &mut bottom.point);
        bottom.integers = integers::draw(probe.held_integers(), random);
        bottom.evaluate(probe)?;
        let mut transition = Transition::default();
        for (rung, &beta) in betas.iter().enumerate().skip(1) {
            rungs.move_integers(rung, beta, probe, random)?;
            transition = rungs.move_reals(rung, beta, probe)?;
        }
        // The draw is the top replica as it is before the swaps.
        if let Some(top) = rungs.replicas.last().filter(|top| !top.integers.is_empty()) {
            probe.hold_integers(&top.integers);
        }
        Ok(transition)
    }

    fn potentials(&mut self) -> Vec<f64> {
        let Rungs {
            reference,
            replicas,
            ..
        } = &*self.rungs;
        let potential =
            |replica: &Evaluated| replica.log_density - reference.weigh(1.0, &replica.point, None);
        replicas.iter().map(potential).collect()
    }

    fn swap(&mut self, low: usize) {
        self.rungs.replicas.swap(low, low + 1);
        for rung in low.max(1)..=low + 1 {
            self.rungs.move_chain(rung);
        }
    }

    fn begin_round(&mut self, round: Round, random: &mut Random) -> Result<(), Error> {
        let rungs = &mut *self.rungs;
        rungs.replicas = match round.sources {
            Some(sources) => sources
                .iter()
                .map(|&rung| rungs.replicas[rung].clone())
                .collect(),
            None => vec![rungs.latest.clone(); round.betas.len()],
        };
        rungs.chains.clear();
        let dimension = rungs.latest.point.len();
        if dimension == 0 {
            return Ok(());
        }
        for (rung, replica) in rungs.replicas.iter().enumerate().skip(1) {
            let mut settings = Settings {
                seed: random.next_u64(),
                warmup: Some(round.scans * rungs.iterations_per_scan()),
                ..rungs.kernel.clone()
            };
            if rung + 1 < rungs.replicas.len() {
                settings.max_depth = settings.max_depth.min(HOT_DEPTH);
            }
            let mut chain = Chain::new(&settings, 0, dimension, self.probe.cost())?;
            chain.move_to(&replica.point);
            rungs.chains.push(chain);
        }
        Ok(())
    }

    /// Each chain's warm-up is as long as the round.
    fn freeze(&mut self) -> bool {
        true
    }
}
