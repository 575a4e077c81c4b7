//! Drawing an indicator with its normal coefficient integrated out, and then
//! the coefficient (Geweke 1996).
//!
//! A coefficient that is switched off wanders over its prior, or keeps to a
//! spike. Either way it seldom has a value at which its indicator could change.

use std::collections::HashMap;

use rand::Rng;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::conjugate::{Conjugate, categorical, normal};
use super::{Block, Conditionals, Domain, Member, Sufficient};
use crate::error::Error;
use crate::math::random::Random;

/// Each update takes a pass over a whole block for each value of the integer,
/// so there may be only so many of either.
const MOST_SWITCHES: usize = 512;
const MOST_VALUES: f64 = 4.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Switch {
    real: Place,
    integer: Place,
    statistics: Vec<Sufficient>,
}

/// A member of a block, and where its coefficients start among the block's.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Place {
    block: usize,
    member: Member,
    first: usize,
}

impl Switch {
    pub fn all(conditionals: &dyn Conditionals) -> Vec<Switch> {
        let pairs = conditionals.switches();
        if pairs.is_empty() || pairs.len() > MOST_SWITCHES {
            return Vec::new();
        }
        let blocks = conditionals.blocks();
        let mut places = HashMap::new();
        for (number, block) in blocks.iter().enumerate() {
            let mut first = 0;
            for &member in &block.members {
                places.insert(
                    member.slot,
                    Place {
                        block: number,
                        member,
                        first,
                    },
                );
                first += match block.domain {
                    Domain::Finite => member.count() as usize,
                    _ => block.statistics.len(),
                };
            }
        }
        let switch = |[real, integer]: [usize; 2]| {
            let real = *places.get(&real)?;
            let integer = *places.get(&integer)?;
            let serves = Conjugate::of(&blocks[real.block]) == Some(Conjugate::Normal)
                && blocks[integer.block].domain == Domain::Finite
                && integer.member.count() <= MOST_VALUES;
            serves.then(|| Switch {
                real,
                integer,
                statistics: blocks[real.block].statistics.clone(),
            })
        };
        pairs.into_iter().filter_map(switch).collect()
    }

    /// Says which variables some switches draw together.
    pub fn describe(switches: &[Switch], blocks: &[Block]) -> Vec<String> {
        let describe = |switch: &Switch| {
            let [integer, real] = [switch.integer, switch.real].map(|it| &blocks[it.block].name);
            format!("Each element of {integer} is drawn with its element of {real} integrated out.")
        };
        let mut notes: Vec<String> = switches.iter().map(describe).collect();
        notes.sort_unstable();
        notes.dedup();
        notes
    }

    /// At any value of the real, the integer's marginal probability is its
    /// conditional one over the real's conditional density. Zero is the value
    /// at which the integer is least likely to be sure.
    pub fn apply(
        &self,
        conditionals: &mut dyn Conditionals,
        state: &mut [f64],
        random: &mut Random,
    ) -> Result<(), Error> {
        let Switch { real, integer, .. } = self;
        let slots = [real.member.slot, integer.member.slot];
        let old = slots.map(|slot| state[slot]);
        let count = integer.member.count() as usize;
        state[real.member.slot] = 0.0;
        let weights = &conditionals.coefficients(integer.block, state)?[integer.first..][..count];
        let mut logs: Vec<f64> = weights.iter().map(|weight| weight.ln()).collect();
        let mut normals = Vec::with_capacity(count);
        for (index, log) in logs.iter_mut().enumerate() {
            state[integer.member.slot] = integer.member.bounds[0] + index as f64;
            let coefficients = &conditionals.coefficients(real.block, state)?[real.first..];
            let (mean, variance) = normal(&self.statistics, coefficients);
            *log += 0.5 * (mean * mean / variance + variance.ln());
            normals.push((mean, variance));
        }
        let most = logs.iter().copied().fold(f64::MIN, f64::max);
        let weights: Vec<f64> = logs.iter().map(|log| (log - most).exp()).collect();
        // Whether it fails owes nothing to the old values, so they may stay.
        let is_sound = logs.iter().all(|log| log.is_finite());
        let new = categorical(&weights, random)
            .filter(|_| is_sound)
            .map(|index| {
                let (mean, variance) = normals[index];
                let noise: f64 = random.sample(StandardNormal);
                [
                    mean + variance.sqrt() * noise,
                    integer.member.bounds[0] + index as f64,
                ]
            });
        for (slot, value) in slots.into_iter().zip(new.unwrap_or(old)) {
            state[slot] = value;
        }
        Ok(())
    }
}
