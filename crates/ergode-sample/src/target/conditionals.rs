//! What Gibbs sampling needs to know about a target: the distribution of each
//! variable given the rest.

use serde::{Deserialize, Serialize};

use crate::error::Error;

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
        for integer in integers.iter() {
            is_real[integer.coordinate] = false;
        }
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

    /// The slots of each real and each integer that `auto` should draw
    /// together. The real must be unbounded, and its conditional normal.
    fn switches(&self) -> Vec<[usize; 2]> {
        Vec::new()
    }

    /// How the integers depend on the simplexes, if there is nothing else and
    /// `auto` can integrate those out.
    fn urns(&self) -> Option<Urns<'_>> {
        None
    }
}

/// Given the rest, each value of each integer has a probability in proportion
/// to a weight times one element from each of a few simplexes.
#[derive(Clone, Copy, Debug)]
pub struct Urns<'a> {
    /// For each value of each integer, in the order of their slots.
    pub weights: &'a [f64],
    /// The slots of those elements, equally many for each value.
    pub elements: &'a [u32],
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
