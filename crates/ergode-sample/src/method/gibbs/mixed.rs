//! Gibbs updates of the integers, in turn with NUTS on the reals.
//!
//! While the integers are finding their place, the scales of the reals change
//! by orders of magnitude, and NUTS would tune itself to the wrong ones. Gibbs
//! needs no scales, so where its rounds are cheap it warms up alone first.
//!
//! If the target can sum out some of the integers, NUTS follows that marginal
//! density. Those integers are then drawn afresh before Gibbs updates the others
//! (a partially collapsed sampler, van Dyk and Park 2008).

use rand::RngCore;
use serde::{Deserialize, Serialize};

use super::conjugate::Conjugate;
use super::switch::Switch;
use super::update::Phase;
use super::{Block, Gibbs, Integer};
use crate::chain::Chain;
use crate::error::Error;
use crate::method::Process;
use crate::probe::Probe;
use crate::report::{Event, Report, Tuning};
use crate::settings::Settings;

/// Gibbs on the reals counts as cheap if it takes no more passes than this.
const CHEAP_PASSES: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Mixed {
    gibbs: Gibbs,
    /// It knows only of the reals, and sees their density change between its
    /// iterations.
    chain: Chain,
    /// The coordinates of the reals.
    reals: Vec<usize>,
    gradient: Vec<f64>,
    /// That of the next update of the integers, once the chain has made an
    /// iteration.
    phase: Option<Phase>,
    /// The variables that are summed out.
    summed: Vec<String>,
}

impl Mixed {
    /// Whether NUTS has anything to offer. Simplexes with Dirichlet
    /// conditionals are independent given the integers, so Gibbs draws them all
    /// exactly, while NUTS takes hundreds of steps through their long tails.
    /// And coefficients that integers switch on and off change their scales too
    /// often for it.
    pub fn pays(probe: &mut Probe) -> bool {
        if probe.target.integers().len() == probe.target.dimension() {
            return false;
        }
        if probe.density.marginal().is_some() {
            return true;
        }
        let is_exact = |block: &Block| {
            block.is_integer() || Conjugate::of(block) == Some(Conjugate::Dirichlet)
        };
        !probe.density.conditionals().is_ok_and(|conditionals| {
            conditionals.blocks().iter().all(is_exact) || !Switch::all(conditionals).is_empty()
        })
    }

    pub fn new(settings: &Settings, index: usize, probe: &mut Probe) -> Result<Mixed, Error> {
        let dimension = probe.target.dimension();
        let reals = Integer::other_coordinates(&probe.target.integers(), dimension);
        let mut cost = probe.target.cost();
        let mut summed = Vec::new();
        if settings.is_automatic()
            && let Some(marginal) = probe.density.marginal()
        {
            cost = marginal.cost();
            summed.extend(probe.target.variables().into_iter().map(|it| it.name));
            summed.retain(|name| marginal.sums(name));
        }
        let mut gibbs = Gibbs::new(settings, index, probe, |block| is_left(block, &summed))?;
        if settings.is_automatic() {
            gibbs = gibbs.collapsed(probe, false);
        }
        if gibbs
            .sweep
            .passes(|block| !block.is_integer())
            .is_none_or(|passes| passes > CHEAP_PASSES)
        {
            gibbs.warmup = 0;
        } else if let Some(length) = settings.warmup {
            gibbs.warmup = length / 3;
        }
        let rest = Settings {
            method: crate::settings::Method::Nuts,
            warmup: settings.warmup.map(|length| length - gibbs.warmup),
            ..settings.clone()
        };
        let chain = Chain::new(&rest, index, reals.len(), cost)?;
        Ok(Mixed {
            gibbs,
            chain,
            reals,
            gradient: vec![0.0; dimension],
            phase: None,
            summed,
        })
    }
}

fn is_left(block: &Block, summed: &[String]) -> bool {
    block.is_integer() && !summed.contains(&block.name)
}

fn gather(reals: &[usize], whole: &[f64], part: &mut [f64]) {
    for (&coordinate, value) in reals.iter().zip(part) {
        *value = whole[coordinate];
    }
}

fn spread(reals: &[usize], part: &[f64], whole: &mut [f64]) {
    for (&coordinate, &value) in reals.iter().zip(part) {
        whole[coordinate] = value;
    }
}

impl Process for Mixed {
    fn advance(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        if self.gibbs.warm_up(probe)? {
            return Ok(Event::Warmup);
        }
        let sweep = &mut self.gibbs.sweep;
        let chain = &mut self.chain;
        let reals = &self.reals;
        if let Some(phase) = self.phase {
            sweep.follow_point(probe);
            sweep.run(probe, phase, |block| is_left(block, &self.summed))?;
            // The free value of a real changes if its bounds depend on an
            // integer. One that has rounded onto a bound comes back infinite,
            // and keeps the value that it had.
            let moved = |(&coordinate, &old): (&usize, &f64)| {
                Some(sweep.point[coordinate])
                    .filter(|x| x.is_finite())
                    .unwrap_or(old)
            };
            let position: Vec<f64> = reals.iter().zip(chain.position()).map(moved).collect();
            chain.move_to(&position);
        }
        let point = &mut sweep.point;
        let is_marginal = !self.summed.is_empty();
        loop {
            // Other reals might not be possible with these integers.
            for start in chain.start().into_iter() {
                gather(reals, point, start);
            }
            let (request, gradient) = chain.ask();
            spread(reals, request, point);
            let log_density = probe.evaluate_as(is_marginal, point, Some(&mut self.gradient))?;
            for gradient in gradient.into_iter() {
                gather(reals, &self.gradient, gradient);
            }
            match chain.tell(log_density) {
                Ok(Event::Pending) => {}
                Ok(event) => {
                    spread(reals, chain.position(), point);
                    if is_marginal {
                        probe.draw_summed(point, sweep.random.next_u64())?;
                    }
                    if event != Event::Warmup {
                        self.gibbs.frozen.follow(point, probe)?;
                    }
                    self.phase = Some(if event == Event::Warmup {
                        Phase::Warmup
                    } else {
                        Phase::Frozen
                    });
                    return Ok(event);
                }
                Err(Error::Initialisation {
                    attempts, reason, ..
                }) => {
                    return Err(probe.explained(Error::Initialisation {
                        attempts,
                        point: point.clone(),
                        reason,
                    }));
                }
                Err(error) => return Err(error),
            }
        }
    }

    fn position(&self) -> &[f64] {
        self.gibbs.position()
    }

    fn report(&self, report: &mut Report) {
        let tuning = self.chain.tuning();
        report.tuning = Some(Tuning {
            iterations: self.gibbs.iterations + tuning.iterations,
            ..tuning
        });
        report.notes.extend_from_slice(&self.gibbs.reasons);
        report
            .notes
            .push(format!("{}, and NUTS the rest.", self.gibbs.sweep.note));
        report.doubts.extend(self.gibbs.frozen.doubt());
    }
}
