//! One block's turn: its hyperparameters move with `z` held, and then `z` moves
//! with them held.

use rand::Rng;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::costs;
use super::mixing::correlation;
use super::proposal::Proposal;
use crate::chain::Chain;
use crate::error::Error;
use crate::map::{Map, Whitening};
use crate::math::random::Random;
use crate::probe::Probe;
use crate::report::{Event, Transition};
use crate::settings::Settings;
use crate::settings::policy::field::*;
use crate::target::{BlockCosts, Field, FieldBlock};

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
    /// Whether the chain is at the point. It never stays so if there are other
    /// blocks, since they move the point.
    is_placed: bool,
}

/// The target in a block's coordinates.
pub(super) struct Frame<'a, 'b> {
    pub probe: &'a mut Probe<'b>,
    pub field: &'a mut dyn Field,
    /// Whether there are other blocks. The field's coordinates then know
    /// nothing of where those are, and are shifted by a step of Newton's.
    has_others: bool,
    shift: Vec<f64>,
    /// Of the latest evaluation.
    pub point: Vec<f64>,
    gradient: Vec<f64>,
    shifted: Vec<f64>,
}

impl<'a, 'b> Frame<'a, 'b> {
    pub fn new(probe: &'a mut Probe<'b>, field: &'a mut dyn Field, blocks: usize) -> Self {
        Frame {
            point: vec![0.0; probe.dimension()],
            gradient: vec![0.0; probe.dimension()],
            probe,
            field,
            has_others: blocks > 1,
            shift: Vec::new(),
            shifted: Vec::new(),
        }
    }

    /// Goes into a block as [`Field::enter`] does. Newton's step is taken at the
    /// `anchor`, so that it doesn't depend on the hyperparameters that will move.
    pub fn enter(
        &mut self,
        block: usize,
        len: usize,
        anchor: &[f64],
        point: &[f64],
    ) -> Result<bool, Error> {
        self.shift.clear();
        if !self.field.enter(block, point) {
            return Ok(false);
        }
        if self.has_others {
            let mut shift = vec![0.0; len];
            if self.field.propose(anchor) && self.height(&shift)?.is_finite() {
                self.pull(&mut shift);
                self.shift = shift;
            }
            self.field.retract();
        }
        Ok(true)
    }

    /// The `z` of the point that the field entered.
    pub fn standardise(&mut self, len: usize) -> Vec<f64> {
        let mut z = vec![0.0; len];
        self.field.standardise(&mut z);
        z.iter_mut()
            .zip(&self.shift)
            .for_each(|(z, shift)| *z -= shift);
        z
    }

    fn place(&mut self, z: &[f64]) {
        if self.shift.is_empty() {
            return self.field.place(z, &mut self.point);
        }
        self.shifted.clear();
        self.shifted
            .extend(z.iter().zip(&self.shift).map(|(z, shift)| z + shift));
        self.field.place(&self.shifted, &mut self.point);
    }

    /// The joint log density of `z` and the hyperparameters.
    pub fn evaluate(&mut self, z: &[f64]) -> Result<f64, Error> {
        self.place(z);
        if !self.point.iter().all(|it| it.is_finite()) {
            return Ok(f64::NEG_INFINITY);
        }
        Ok(self.probe.evaluate(&self.point, Some(&mut self.gradient))? + self.field.log_jacobian())
    }

    /// The gradient by `z` of the latest evaluation. It can be had once.
    pub fn pull(&mut self, by_z: &mut [f64]) {
        self.field.pull(&mut self.gradient, by_z);
    }

    /// Like `evaluate`, but minus infinity where a chain could not go on.
    fn height(&mut self, z: &[f64]) -> Result<f64, Error> {
        let height = self.evaluate(z)?;
        let is_finite = height.is_finite() && self.gradient.iter().all(|it| it.is_finite());
        Ok(if is_finite { height } else { f64::NEG_INFINITY })
    }
}

/// A chain's point, and the target's log density there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Position {
    pub point: Vec<f64>,
    pub log_density: f64,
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
            is_placed: false,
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
            let z = Vec::from_iter((0..self.costs.len).map(|_| random.sample(StandardNormal)));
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
        position.point.copy_from_slice(&frame.point);
        position.log_density = height - frame.field.log_jacobian();
        Ok(Some(height))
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
        let mut arrival = self.move_hyperparameters(&z, position, frame, is_tuning, random)?;
        if arrival.is_some() || !self.is_placed {
            self.chain.move_to(&z);
        }
        self.is_placed = !frame.has_others;

        let transition = loop {
            let (z, by_z) = self.chain.ask();
            let height = match arrival.take() {
                Some((height, gradient)) => {
                    frame.gradient = gradient;
                    height
                }
                None => frame.evaluate(z)?,
            };
            frame.pull(by_z.expect("it follows a gradient"));
            match self.chain.tell(height)? {
                Event::Pending => {}
                Event::Warmup => break self.chain.latest_warmup,
                Event::Draw(transition) => break transition,
            }
        };
        frame.place(self.chain.position());
        position.point.copy_from_slice(&frame.point);
        position.log_density = self.chain.log_density() - frame.field.log_jacobian();
        Ok(transition)
    }

    /// If they move, it returns the joint log density there and the target's
    /// gradient.
    fn move_hyperparameters(
        &mut self,
        z: &[f64],
        position: &Position,
        frame: &mut Frame,
        is_tuning: bool,
        random: &mut Random,
    ) -> Result<Option<(f64, Vec<f64>)>, Error> {
        let mut current = self.own(&position.point);
        let mut height = position.log_density + frame.field.log_jacobian();
        let mut arrival = None;
        for _ in 0..self.proposals {
            let proposed = self.proposal.propose(&current, random);
            if !proposed.log_ratio.is_finite() {
                if is_tuning {
                    self.proposal.learn(&current, &proposed, 0.0);
                }
                continue;
            }
            let mut new_height = f64::NEG_INFINITY;
            if frame.field.propose(&proposed.point) {
                new_height = frame.height(z)?;
            }
            let gain = new_height - height + proposed.log_ratio;
            let acceptance = if gain.is_nan() {
                0.0
            } else {
                gain.exp().min(1.0)
            };
            if is_tuning {
                self.proposal.learn(&current, &proposed, acceptance);
            }
            if random.random::<f64>() < acceptance {
                current = proposed.point;
                height = new_height;
                arrival = Some((height, frame.gradient.clone()));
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
        let Some(time) = Proposal::pool(&mut proposals) else {
            return;
        };
        let first = &*group[0];
        let cost = |proposals: u32| {
            let left = correlation(time).powi(proposals as i32);
            let turns = LEAST_TURNS + (1.0 + left) / (1.0 - left);
            turns * first.cost_with(proposals, gradient_cost, blocks)
        };
        let least = (1..=MOST_PROPOSALS).map(cost).fold(f64::INFINITY, f64::min);
        let best = (1..=MOST_PROPOSALS).find(|&it| cost(it) <= NEARLY_BEST * least);
        for moves in group {
            moves.proposals = best.unwrap_or(1);
        }
    }

    /// The nanoseconds of a turn.
    pub fn cost(&self, gradient_cost: f64, blocks: usize) -> f64 {
        self.cost_with(self.proposals, gradient_cost, blocks)
    }

    fn cost_with(&self, proposals: u32, gradient_cost: f64, blocks: usize) -> f64 {
        f64::from(proposals) * costs::proposal(&self.costs, gradient_cost)
            + costs::rest(&self.costs, gradient_cost, blocks, self.chain.usual_steps())
    }
}
