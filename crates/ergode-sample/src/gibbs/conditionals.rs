//! What Gibbs sampling needs to know about a target: the distribution of each
//! variable given the rest.

use serde::{Deserialize, Serialize};

use super::conjugate::Family;
use crate::probe::Probe;
use crate::{Error, Target};

/// An int with no more values than this is enumerated even if each takes an
/// evaluation.
pub(super) const ENUMERATED: f64 = 32.0;

/// A coordinate of a point that takes whole values, from the first bound to the
/// second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub coordinate: usize,
    pub bounds: [i32; 2],
}

impl Integer {
    /// How many values it has.
    pub(crate) fn count(&self) -> usize {
        (self.bounds[1].abs_diff(self.bounds[0]) as usize).saturating_add(1)
    }

    /// The coordinates of a point that none of these has.
    pub(crate) fn other_coordinates(integers: &[Integer], dimension: usize) -> Vec<usize> {
        let mut is_real = vec![true; dimension];
        integers
            .iter()
            .for_each(|integer| is_real[integer.coordinate] = false);
        (0..dimension)
            .filter(|&coordinate| is_real[coordinate])
            .collect()
    }
}

/// The conditional distributions of a target.
///
/// They are distributions of a *state*, which holds the variables in whatever
/// scale suits them. The log density of a member of a [`Block`] is the sum of
/// its statistics times their coefficients, and of its remainder.
pub trait Conditionals {
    /// Between them they must hold every variable.
    fn blocks(&self) -> Vec<Block>;

    fn state(&mut self, point: &[f64]) -> Vec<f64> {
        point.to_vec()
    }

    fn write_point(&mut self, state: &[f64], point: &mut [f64]) {
        point.copy_from_slice(state);
    }

    /// For each member, for each of its slots, the coefficient of each
    /// statistic. For a block of [`Domain::Finite`], the relative probability
    /// of each value of each member. They must not depend on the members'
    /// present values.
    fn coefficients(&mut self, block: usize, state: &[f64]) -> Result<&[f64], Error>;

    /// The remainder of each member, at its value in `state`.
    fn remainders(&mut self, block: usize, state: &[f64]) -> Result<&[f64], Error>;
}

/// Variables that are independent given all the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Block {
    pub name: String,
    pub domain: Domain,
    pub members: Vec<Member>,
    /// Those of a simplex are just [`Sufficient::Log`], or none.
    pub statistics: Vec<Sufficient>,
    pub remainder: Remainder,
}

/// What a block's log densities have besides their statistics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remainder {
    Nothing,
    /// Zero where a value is allowed, and minus infinity elsewhere.
    Constraint,
    Anything,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Member {
    /// Its first slot in the state.
    pub slot: usize,
    pub bounds: [f64; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Domain {
    /// Integers whose probabilities are all listed.
    Finite,
    /// Integers that are known only by their remainder.
    Integer,
    Real,
    /// Of this length.
    Simplex(usize),
}

/// A statistic of one real value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sufficient {
    Power(f64),
    Log,
    /// The log of one minus the value.
    Log1m,
}

impl Sufficient {
    /// How much greater it is at `x` than at `from`, without losing digits far
    /// from zero.
    pub(super) fn rise(self, from: f64, x: f64) -> f64 {
        match self {
            Sufficient::Power(1.0) => x - from,
            Sufficient::Power(2.0) => (x - from) * (x + from),
            Sufficient::Power(-2.0) => (x * x).recip() - (from * from).recip(),
            Sufficient::Power(power) => x.powf(power) - from.powf(power),
            Sufficient::Log => (x / from).ln(),
            Sufficient::Log1m => ((1.0 - x) / (1.0 - from)).ln(),
        }
    }
}

impl Member {
    /// How many values it has, if it is an integer.
    pub(super) fn count(self) -> f64 {
        self.bounds[1] - self.bounds[0] + 1.0
    }
}

impl Block {
    pub(super) fn is_integer(&self) -> bool {
        matches!(self.domain, Domain::Finite | Domain::Integer)
    }

    pub(super) fn width(&self) -> usize {
        if let Domain::Simplex(len) = self.domain {
            len
        } else {
            1
        }
    }

    pub(super) fn is_enumerated(&self) -> bool {
        self.domain == Domain::Integer
            && self
                .members
                .iter()
                .all(|member| member.count() <= ENUMERATED)
    }

    fn method(&self) -> &'static str {
        match Family::of(self) {
            _ if self.domain == Domain::Finite || self.is_enumerated() => "exact finite",
            Some(family) => family.name(),
            None if self.remainder == Remainder::Anything => "slice",
            None => "slice on sufficient statistics",
        }
    }

    /// Says how each variable is updated, and in how many passes if its
    /// elements can't all be at once.
    pub fn describe(blocks: &[Block]) -> Vec<String> {
        let describe = |same: &[Block]| {
            let mut methods: Vec<_> = same.iter().map(Block::method).collect();
            methods.sort_unstable();
            methods.dedup();
            let passes = if same.len() > 1 {
                format!(", in {} passes", same.len())
            } else {
                String::new()
            };
            format!("{} ({}{passes})", same[0].name, methods.join(" or "))
        };
        blocks
            .chunk_by(|a, b| a.name == b.name)
            .map(describe)
            .collect()
    }
}

/// The conditionals that any target has: each coordinate is a block, whose
/// remainder is the whole log density.
pub(super) struct Whole<'p, 'a> {
    pub probe: &'p mut Probe<'a>,
    pub log_density: [f64; 1],
}

impl Whole<'_, '_> {
    fn blocks_of(target: &dyn Target) -> Vec<Block> {
        let block = |name: &str, domain, slot, bounds| Block {
            name: name.into(),
            domain,
            members: vec![Member { slot, bounds }],
            statistics: Vec::new(),
            remainder: Remainder::Anything,
        };
        let line = [f64::NEG_INFINITY, f64::INFINITY];
        let mut blocks: Vec<_> = (0..target.dimension())
            .map(|slot| block("the reals", Domain::Real, slot, line))
            .collect();
        for Integer { coordinate, bounds } in target.integers() {
            blocks[coordinate] = block(
                "the integers",
                Domain::Integer,
                coordinate,
                bounds.map(f64::from),
            );
        }
        blocks.sort_by_key(Block::is_integer);
        blocks
    }
}

impl Conditionals for Whole<'_, '_> {
    fn blocks(&self) -> Vec<Block> {
        Whole::blocks_of(self.probe.target)
    }

    fn coefficients(&mut self, _: usize, _: &[f64]) -> Result<&[f64], Error> {
        Ok(&[])
    }

    fn remainders(&mut self, _: usize, state: &[f64]) -> Result<&[f64], Error> {
        self.log_density = [self.probe.evaluate(state, None)?];
        Ok(&self.log_density)
    }
}
