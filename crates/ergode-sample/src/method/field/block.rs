//! One block's turn: its hyperparameters move with `z` held, and then `z` moves
//! with them held.
//!
//! Where the quadratics miss next to nothing, as with a normal likelihood, each
//! proposal takes a fresh `z` with it. That needs no gradient, and `z` then
//! seldom needs a move of its own.

use rand::Rng;
use rand_distr::{Gamma, StandardNormal};
use serde::{Deserialize, Serialize};

use super::costs;
use super::frame::Frame;
use super::mixing::correlation;
use super::proposal::Proposal;
use super::stretch::Place;
use crate::chain::Chain;
use crate::error::Error;
use crate::map::{Map, Whitening};
use crate::math::random::Random;
use crate::math::vector::dot;
use crate::report::{Event, Transition};
use crate::settings::Settings;
use crate::settings::policy::field::*;
use crate::target::{BlockCosts, FieldBlock};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct BlockMoves {
    number: usize,
    hyperparameters: Vec<usize>,
    /// Their likeliest values.
    anchor: Vec<f64>,
    pub costs: BlockCosts,
    /// It moves `z`, and mends what the field's own coordinates miss.
    pub chain: Chain,
    pub proposal: Proposal,
    /// How many the hyperparameters get in a turn.
    pub proposals: u32,
    /// The mean number of stretches before each transition of the chain.
    stretches: f64,
    /// Whether the chain is at the point. It never stays so if there are other
    /// blocks, since they move the point.
    is_placed: bool,
    has_walls: bool,
    /// How much the quadratics have missed in this chain's warm-up.
    misses: Misses,
    /// Whether `z` is so nearly a standard normal that proposals draw it afresh.
    is_normal: bool,
    /// The latest of the chain's.
    transition: Transition,
}

/// The squared changes, as `z` has moved, in the gap between its log density and
/// a standard normal's.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Misses {
    total: f64,
    count: f64,
}

/// Where the proposals of a turn have led.
struct Arrival {
    z: Vec<f64>,
    /// The joint log density of that and the hyperparameters.
    height: f64,
    /// The target's, if they have moved and it was asked for.
    gradient: Option<Vec<f64>>,
    /// The mean probability of being accepted.
    acceptance: f64,
}

/// A chain's point, and the target's log density there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Position {
    pub point: Vec<f64>,
    pub log_density: f64,
}

impl Position {
    /// Takes the frame's latest point, where the joint log density is `height`.
    fn take(&mut self, frame: &Frame, height: f64) {
        self.point.copy_from_slice(&frame.point);
        self.log_density = height - frame.field.log_jacobian();
    }
}

/// The log density of a standard normal, up to a constant.
fn log_normal(z: &[f64]) -> f64 {
    -0.5 * dot(z, z)
}

impl BlockMoves {
    pub fn new(
        settings: &Settings,
        number: usize,
        block: &FieldBlock,
        gradient_cost: f64,
        random: &mut Random,
    ) -> Result<BlockMoves, Error> {
        let len = block.costs.len;
        let identity = Map {
            centre: Some(vec![0.0; len]),
            ..Whitening::diagonal(&vec![1.0; len]).into()
        };
        let cost = gradient_cost + 2.0 * block.costs.solve;
        let mut chain = Chain::new(settings, 0, len, cost)?
            .with_map(identity)
            .with_wariness(WARINESS)
            .pooled();
        *chain.random() = random.branch();
        Ok(BlockMoves {
            number,
            hyperparameters: block.hyperparameters.clone(),
            anchor: block.peaks[0].centre.clone(),
            costs: block.costs,
            chain,
            proposal: Proposal::new(&block.peaks),
            proposals: if block.hyperparameters.is_empty() {
                0
            } else {
                2
            },
            stretches: 1.0,
            is_placed: false,
            has_walls: block.has_walls,
            misses: Misses::default(),
            is_normal: false,
            transition: Transition::default(),
        })
    }

    /// Moves to a draw from the approximation, if it finds one with a density.
    /// The hyperparameters that the chain had `visited` are kept if they are
    /// plausible, since they may belong to a peak that is not known.
    pub fn start(
        &mut self,
        chain: usize,
        visited: &[f64],
        position: &mut Position,
        frame: &mut Frame,
        random: &mut Random,
    ) -> Result<(), Error> {
        for _ in 0..START_ATTEMPTS {
            let drawn = self.proposal.start(chain, random);
            let z = self.fresh_z(random);
            let Some(height) = self.go_to(&drawn, &z, f64::NEG_INFINITY, position, frame)? else {
                continue;
            };
            if !self.proposal.has_peak_for(chain) {
                self.go_to(
                    &self.own(visited),
                    &z,
                    height - NEGLIGIBLE_START,
                    position,
                    frame,
                )?;
            }
            break;
        }
        Ok(())
    }

    /// Goes there if the joint log density is over `least`, and returns it.
    fn go_to(
        &self,
        hyperparameters: &[f64],
        z: &[f64],
        least: f64,
        position: &mut Position,
        frame: &mut Frame,
    ) -> Result<Option<f64>, Error> {
        if !(self.enter(position, frame)? && frame.field.propose(hyperparameters)) {
            return Ok(None);
        }
        let height = frame.height(z)?;
        if height <= least {
            return Ok(None);
        }
        position.take(frame, height);
        Ok(Some(height))
    }

    fn fresh_z(&self, random: &mut Random) -> Vec<f64> {
        Vec::from_iter((0..self.costs.len).map(|_| random.sample(StandardNormal)))
    }

    /// Its hyperparameters, out of a whole point.
    fn own(&self, point: &[f64]) -> Vec<f64> {
        self.hyperparameters.iter().map(|&at| point[at]).collect()
    }

    fn enter(&self, position: &Position, frame: &mut Frame) -> Result<bool, Error> {
        frame.enter(self.number, self.costs.len, &self.anchor, &position.point)
    }

    /// Returns what the move of `z` came to.
    pub fn turn(
        &mut self,
        position: &mut Position,
        frame: &mut Frame,
        is_tuning: bool,
        random: &mut Random,
    ) -> Result<Transition, Error> {
        if !self.enter(position, frame)? {
            // Only another block could have come here, and only by overflow.
            return Ok(Transition {
                divergent: true,
                ..Transition::default()
            });
        }
        let z = if self.is_placed {
            self.chain.position().to_vec()
        } else {
            frame.standardise(self.costs.len)
        };
        let skips_chain =
            self.is_normal && self.chain.is_tuned() && !random.random_bool(CHAIN_SHARE);
        let arrival = self.propose(z, position, frame, !skips_chain, is_tuning, random)?;
        if skips_chain {
            self.is_placed = false;
            let kinetic = Gamma::new(0.5 * self.costs.len as f64, 1.0);
            return Ok(Transition {
                acceptance: arrival.acceptance,
                step_size: self.transition.step_size,
                energy: kinetic.map_or(0.0, |it| random.sample(it)) - arrival.height,
                ..Transition::default()
            });
        }
        let height = match arrival.gradient {
            Some(gradient) => {
                frame.gradient = gradient;
                arrival.height
            }
            None => frame.evaluate(&arrival.z)?,
        };
        let mut place = Place::latest(arrival.z, height, frame);
        for _ in 0..(self.stretches + random.random::<f64>()) as u32 {
            place = place.stretched(frame, random)?;
        }
        self.move_z(&place, position, frame)?;
        if is_tuning {
            self.note_miss(&place);
        }
        Ok(self.transition)
    }

    /// Makes one transition of the chain.
    fn move_z(
        &mut self,
        from: &Place,
        position: &mut Position,
        frame: &mut Frame,
    ) -> Result<(), Error> {
        const FOLLOWS: &str = "it follows a gradient";
        self.chain.move_to(&from.z);
        let slopes = self.chain.ask().1.expect(FOLLOWS);
        slopes.copy_from_slice(&from.slopes);
        let mut height = from.height;
        self.is_placed = !frame.has_others;
        frame.has_left = false;
        self.transition = loop {
            match self.chain.tell(height)? {
                Event::Pending => {}
                Event::Warmup => break self.chain.latest_warmup,
                Event::Draw(transition) => break transition,
            }
            let (z, slopes) = self.chain.ask();
            height = frame.evaluate(z)?;
            frame.pull(slopes.expect(FOLLOWS));
        };
        // A trajectory that ends at a wall has missed nothing.
        self.transition.divergent &= !(self.has_walls && frame.has_left);
        frame.place(self.chain.position());
        position.take(frame, self.chain.log_density());
        Ok(())
    }

    /// Follows a transition from this place.
    fn note_miss(&mut self, Place { z, height, .. }: &Place) {
        let now = self.chain.position();
        let miss = self.chain.log_density() - log_normal(now) - (height - log_normal(z));
        // A chain that stays put has shown nothing.
        if now.iter().zip(z).any(|(a, b)| (a - b).abs() > 0.1) {
            self.misses.total += (miss * miss).min(1.0);
            self.misses.count += 1.0;
        }
    }

    /// Makes the turn's proposals for the hyperparameters.
    fn propose(
        &mut self,
        z: Vec<f64>,
        position: &mut Position,
        frame: &mut Frame,
        needs_gradient: bool,
        is_tuning: bool,
        random: &mut Random,
    ) -> Result<Arrival, Error> {
        let mut current = self.own(&position.point);
        let mut arrival = Arrival {
            z,
            height: position.log_density + frame.field.log_jacobian(),
            gradient: None,
            acceptance: 0.0,
        };
        for _ in 0..self.proposals {
            let proposed = self.proposal.propose(&current, random);
            if !proposed.log_ratio.is_finite() {
                if is_tuning {
                    self.proposal.learn(&current, &proposed, 0.0);
                }
                continue;
            }
            let fresh = self.is_normal.then(|| self.fresh_z(random));
            let z = fresh.as_ref().unwrap_or(&arrival.z);
            let height = match frame.field.propose(&proposed.point) {
                false => f64::NEG_INFINITY,
                true if needs_gradient => frame.height(z)?,
                true => frame.value(z)?,
            };
            let mut gain = height - arrival.height + proposed.log_ratio;
            if self.is_normal {
                gain += log_normal(&arrival.z) - log_normal(z);
            }
            let acceptance = if height.is_finite() && !gain.is_nan() {
                gain.exp().min(1.0)
            } else {
                0.0
            };
            arrival.acceptance += acceptance / f64::from(self.proposals);
            if is_tuning {
                self.proposal.learn(&current, &proposed, acceptance);
            }
            if random.random::<f64>() < acceptance {
                current = proposed.point;
                position.take(frame, height);
                arrival.z = fresh.unwrap_or(arrival.z);
                arrival.height = height;
                arrival.gradient = needs_gradient.then(|| frame.gradient.clone());
            } else {
                frame.field.retract();
            }
        }
        Ok(arrival)
    }

    /// Lets one block's moves in the chains of a group share what they have
    /// learnt of its hyperparameters.
    pub fn pool(group: &mut [&mut BlockMoves], gradient_cost: f64, blocks: usize) {
        let mut proposals: Vec<_> = group.iter_mut().map(|it| &mut it.proposal).collect();
        let time = Proposal::pool(&mut proposals);
        for moves in group.iter_mut() {
            let each = costs::gradient(&moves.costs, gradient_cost);
            let affordable = STRETCH_SHARE * moves.cost(gradient_cost, blocks) / each;
            moves.stretches = affordable.min(MOST_STRETCHES);
        }
        let Some(time) = time else {
            return;
        };
        let total: f64 = group.iter().map(|it| it.misses.total).sum();
        let count: f64 = group.iter().map(|it| it.misses.count).sum();
        for moves in group.iter_mut() {
            let may_be_normal = moves.costs.is_quadratic && !moves.has_walls;
            moves.is_normal = may_be_normal && total < NEARLY_NORMAL * count;
        }
        let first = &*group[0];
        let turns = |proposals: u32| {
            let left = correlation(time).powi(proposals as i32);
            (1.0 + left) / (1.0 - left)
        };
        let cost = |it: u32| (LEAST_TURNS + turns(it)) * first.cost_with(it, gradient_cost, blocks);
        let least = (1..=MOST_PROPOSALS).map(cost).fold(f64::INFINITY, f64::min);
        let cheap = (1..=MOST_PROPOSALS).filter(|&it| cost(it) <= NEARLY_BEST * least);
        let enough = cheap.clone().find(|&it| turns(it) <= ENOUGH_TURNS);
        let best = enough.or(cheap.max());
        for moves in group {
            moves.proposals = best.unwrap_or(1);
        }
    }

    /// The nanoseconds of a turn, without its stretches.
    pub fn cost(&self, gradient_cost: f64, blocks: usize) -> f64 {
        self.cost_with(self.proposals, gradient_cost, blocks)
    }

    fn cost_with(&self, proposals: u32, gradient_cost: f64, blocks: usize) -> f64 {
        let share = if self.is_normal { CHAIN_SHARE } else { 1.0 };
        let steps = self.chain.usual_steps();
        f64::from(proposals) * costs::proposal(&self.costs, gradient_cost)
            + costs::entry(&self.costs, gradient_cost, blocks)
            + share * costs::move_of_z(&self.costs, gradient_cost, steps)
    }
}
