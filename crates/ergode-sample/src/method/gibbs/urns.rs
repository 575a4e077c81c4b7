//! Drawing the labels of a topic model with its simplexes integrated out
//! (Griffiths and Steyvers 2004).
//!
//! A sparse simplex gives a word almost no chance in a topic that doesn't have
//! it yet, so given the simplexes the labels move slowly.

use serde::{Deserialize, Serialize};

use super::conjugate::{Conjugate, categorical};
use super::{Block, Conditionals, Member, Remainder};
use crate::error::Error;
use crate::math::random::Random;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Labels {
    /// In the order of their slots.
    integers: Vec<Member>,
    /// The number of each block of simplexes, their length, and their first
    /// slots.
    simplexes: Vec<(usize, usize, Vec<usize>)>,
}

/// The shapes of the simplexes' Dirichlet conditionals.
struct Shapes {
    /// By slot: its shape, and the number of its simplex.
    elements: Vec<(f64, usize)>,
    /// By simplex: the sum of its shapes, and the reciprocal of that.
    totals: Vec<(f64, f64)>,
}

impl Labels {
    pub fn of(conditionals: &dyn Conditionals) -> Option<Labels> {
        conditionals.urns()?;
        let mut integers = Vec::new();
        let mut simplexes = Vec::new();
        for (number, block) in conditionals.blocks().into_iter().enumerate() {
            if block.is_integer() {
                integers.extend(block.members);
            } else if is_dirichlet(&block) {
                let slots = block.members.iter().map(|member| member.slot).collect();
                simplexes.push((number, block.width(), slots));
            } else {
                return None;
            }
        }
        integers.sort_by_key(|member| member.slot);
        Some(Labels {
            integers,
            simplexes,
        })
    }

    /// Updates every integer. The simplexes must be drawn afresh after it.
    pub fn apply(
        &self,
        conditionals: &mut dyn Conditionals,
        state: &mut [f64],
        random: &mut Random,
    ) -> Result<(), Error> {
        let mut shapes = self.shapes(conditionals, state)?;
        let urns = conditionals.urns().expect("they had urns before");
        let each = urns.elements.len() / urns.weights.len();
        let mut weights = Vec::new();
        let mut first = 0;
        for integer in &self.integers {
            let count = integer.count() as usize;
            let elements = |index: usize| &urns.elements[(first + index) * each..][..each];
            let old = (state[integer.slot] - integer.bounds[0]) as usize;
            shapes.add(elements(old), -1.0);
            weights.clear();
            weights.extend(
                (0..count).map(|at| urns.weights[first + at] * shapes.chance(elements(at))),
            );
            let new = categorical(&weights, random).unwrap_or(old);
            shapes.add(elements(new), 1.0);
            state[integer.slot] = integer.bounds[0] + new as f64;
            first += count;
        }
        Ok(())
    }

    fn shapes(&self, conditionals: &mut dyn Conditionals, state: &[f64]) -> Result<Shapes, Error> {
        let mut elements = vec![(0.0, 0); state.len()];
        let mut totals = Vec::new();
        for (block, len, slots) in &self.simplexes {
            let powers = conditionals.coefficients(*block, state)?;
            for (&slot, powers) in slots.iter().zip(powers.chunks(*len)) {
                let mut total = 0.0;
                for (element, power) in elements[slot..].iter_mut().zip(powers) {
                    *element = (power + 1.0, totals.len());
                    total += element.0;
                }
                totals.push((total, total.recip()));
            }
        }
        Ok(Shapes { elements, totals })
    }
}

/// A constraint would make the integral over a simplex another one.
fn is_dirichlet(block: &Block) -> bool {
    Conjugate::of(block) == Some(Conjugate::Dirichlet) && block.remainder == Remainder::Nothing
}

impl Shapes {
    #[inline]
    fn add(&mut self, slots: &[u32], count: f64) {
        for &slot in slots {
            let (shape, simplex) = &mut self.elements[slot as usize];
            let (total, reciprocal) = &mut self.totals[*simplex];
            *shape += count;
            *total += count;
            *reciprocal = total.recip();
        }
    }

    /// The mean of the product of some elements, each from its own simplex.
    #[inline]
    fn chance(&self, slots: &[u32]) -> f64 {
        let mean = |&slot: &u32| {
            let (shape, simplex) = self.elements[slot as usize];
            shape * self.totals[simplex].1
        };
        slots.iter().map(mean).product()
    }
}
