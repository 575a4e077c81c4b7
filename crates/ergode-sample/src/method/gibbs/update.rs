//! The update of one block: exact where its conditional is finite or of a known
//! family, and otherwise by slices.
//!
//! The members of a block are independent, so they take each step together, and
//! one evaluation serves them all.

use rand::Rng;
use rand_distr::Exp1;
use serde::{Deserialize, Serialize};

use super::Block;
use super::Conditionals;
use super::Domain;
use super::Member;
use super::Remainder;
use super::conjugate::{Conjugate, categorical};
use super::contrast::heighten;
use super::line::Line;
use crate::error::Error;
use crate::kernel::slice::{Search, Slice};
use crate::math::random::Random;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Phase {
    /// The state has no density yet. An integer that has no possible value
    /// takes any.
    Repair,
    /// Early in warm-up, integers are drawn with more contrast than they should
    /// have.
    Parting,
    Warmup,
    Frozen,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Update {
    pub block: Block,
    /// The block's place among the conditionals'.
    number: usize,
    /// For each slot of each member, once any is needed.
    slices: Vec<Slice>,
    coefficients: Vec<f64>,
}

/// A member in the middle of a slice step.
struct Evaluation {
    member: usize,
    line: Line,
    search: Search,
    /// The log density at the point of the search, less the remainder.
    log_density: f64,
}

impl Update {
    pub fn new((number, block): (usize, Block)) -> Update {
        Update {
            block,
            number,
            slices: Vec::new(),
            coefficients: Vec::new(),
        }
    }

    pub fn apply(
        &mut self,
        conditionals: &mut dyn Conditionals,
        state: &mut [f64],
        phase: Phase,
        random: &mut Random,
    ) -> Result<(), Error> {
        let block = &self.block;
        let width = self.block.width();
        if block.domain == Domain::Finite {
            let weights = conditionals.coefficients(self.number, state)?;
            let first = block.members[0];
            let parts = phase == Phase::Parting
                && block
                    .members
                    .iter()
                    .all(|member| member.bounds == first.bounds);
            let heightened = parts
                .then(|| heighten(weights, first.count() as usize))
                .flatten();
            let mut weights = heightened.as_deref().unwrap_or(weights);
            for &member in &block.members {
                let own;
                (own, weights) = weights.split_at(member.count() as usize);
                match categorical(own, random) {
                    Some(index) => state[member.slot] = member.bounds[0] + index as f64,
                    None if phase == Phase::Repair => {
                        state[member.slot] = any_value(member.bounds, random)
                    }
                    None => {}
                }
            }
            return Ok(());
        }
        if block.is_enumerated() {
            return self.enumerate(conditionals, state, random);
        }
        if !block.statistics.is_empty() {
            self.coefficients.clear();
            self.coefficients
                .extend_from_slice(conditionals.coefficients(self.number, state)?);
        }
        let left = match Conjugate::of(block) {
            Some(family) => self.draw(family, conditionals, state, random)?,
            None => (0..block.members.len()).collect(),
        };
        // A simplex of one element can't move.
        if left.is_empty() || block.domain == Domain::Simplex(1) {
            return Ok(());
        }
        (0..width)
            .try_for_each(|axis| self.slice(conditionals, (&left, axis), state, phase, random))
    }

    /// Draws from a family, and returns the members that it failed for. Which
    /// those are owes nothing to their old values, so slices may take over for
    /// them.
    fn draw(
        &self,
        family: Conjugate,
        conditionals: &mut dyn Conditionals,
        state: &mut [f64],
        random: &mut Random,
    ) -> Result<Vec<usize>, Error> {
        let block = &self.block;
        let width = self.block.width();
        let mut old = Vec::new();
        let mut left = Vec::new();
        let stride = width * block.statistics.len();
        let is_constrained = block.remainder == Remainder::Constraint;
        for (number, member) in block.members.iter().enumerate() {
            let coefficients = &self.coefficients[number * stride..][..stride];
            let values = &mut state[member.slot..][..width];
            old.extend(values.iter().copied().filter(|_| is_constrained));
            if !family.draw(
                (&block.statistics, coefficients),
                member.bounds,
                values,
                random,
            ) {
                left.push(number);
            }
        }
        let remainders = self.remainders(conditionals, state)?;
        for (number, (member, old)) in block.members.iter().zip(old.chunks(width)).enumerate() {
            if remainders.of(number) != 0.0 {
                state[member.slot..][..width].copy_from_slice(old);
                left.push(number);
            }
        }
        left.sort_unstable();
        left.dedup();
        Ok(left)
    }

    /// Tries every value, and keeps the one that comes first in a race of
    /// exponential times.
    fn enumerate(
        &self,
        conditionals: &mut dyn Conditionals,
        state: &mut [f64],
        random: &mut Random,
    ) -> Result<(), Error> {
        let members = &self.block.members;
        let mut best: Vec<_> = members
            .iter()
            .map(|member| (f64::NEG_INFINITY, state[member.slot]))
            .collect();
        for index in 0..members
            .iter()
            .map(|member| member.count() as u32)
            .max()
            .unwrap_or(0)
        {
            let value = |member: &Member| member.bounds[0] + f64::from(index);
            for member in members.iter() {
                state[member.slot] = value(member).min(member.bounds[1]);
            }
            let remainders = self.remainders(conditionals, state)?;
            for (number, (member, best)) in members.iter().zip(&mut best).enumerate() {
                let score = remainders.of(number) - random.sample::<f64, _>(Exp1).ln();
                if score > best.0 && value(member) <= member.bounds[1] {
                    *best = (score, value(member));
                }
            }
        }
        for (member, (_, value)) in members.iter().zip(best) {
            state[member.slot] = value;
        }
        Ok(())
    }

    fn slice(
        &mut self,
        conditionals: &mut dyn Conditionals,
        (members, axis): (&[usize], usize),
        state: &mut [f64],
        phase: Phase,
        random: &mut Random,
    ) -> Result<(), Error> {
        let width = self.block.width();
        self.slices
            .resize(self.block.members.len() * width, Slice::default());
        let remainders = self.remainders(conditionals, state)?;
        let mut trials = Vec::with_capacity(members.len());
        for &number in members {
            let member = self.block.members[number];
            if phase == Phase::Repair && !remainders.of(number).is_finite() {
                state[member.slot] = any_value(member.bounds, random);
                continue;
            }
            let line = Line::new(&self.block, member, axis, state, random);
            let log_density = line.visit(line.origin, state) + remainders.of(number);
            let search = self.slices[number * width + axis].begin(line.origin, log_density, random);
            trials.push(Evaluation {
                member: number,
                line,
                search,
                log_density,
            });
        }
        while !trials.is_empty() {
            for trial in &mut trials {
                trial.log_density =
                    trial.line.visit(trial.search.point(), state) + self.rise(trial, state);
            }
            let remainders = self.remainders(conditionals, state)?;
            trials.retain_mut(
                |Evaluation {
                     member,
                     line,
                     search,
                     log_density,
                 }| {
                    let log_density = *log_density + remainders.of(*member);
                    // As everywhere, a log density that is not finite is a
                    // rejection.
                    let is_done = search.tell(
                        if log_density.is_finite() {
                            log_density
                        } else {
                            f64::NAN
                        },
                        random,
                    );
                    if is_done && phase != Phase::Frozen {
                        self.slices[*member * width + axis].tune(search.point() - line.origin);
                    }
                    !is_done
                },
            );
        }
        Ok(())
    }

    /// What the statistics of a trial's member have gained since it began.
    fn rise(&self, Evaluation { member, line, .. }: &Evaluation, state: &[f64]) -> f64 {
        let block = &self.block;
        let mut rise = 0.0;
        for (&slot, old) in line.slots.iter().zip(line.old).take(block.width()) {
            let element = member * block.width() + slot - block.members[*member].slot;
            let terms = block
                .statistics
                .iter()
                .zip(&self.coefficients[element * block.statistics.len()..]);
            rise += terms
                .map(|(statistic, coefficient)| coefficient * statistic.rise(old, state[slot]))
                .sum::<f64>();
        }
        rise
    }

    fn remainders<'c>(
        &self,
        conditionals: &'c mut dyn Conditionals,
        state: &[f64],
    ) -> Result<Remainders<'c>, Error> {
        let is_wanted = self.block.remainder != Remainder::Nothing;
        is_wanted
            .then(|| conditionals.remainders(self.number, state))
            .transpose()
            .map(Remainders)
    }
}

/// Those of a block's members, if it has any.
struct Remainders<'c>(Option<&'c [f64]>);

impl Remainders<'_> {
    fn of(&self, member: usize) -> f64 {
        self.0.map_or(0.0, |remainders| remainders[member])
    }
}

pub(super) fn any_value([low, high]: [f64; 2], random: &mut Random) -> f64 {
    random.random_range(low as i64..=high as i64) as f64
}
