//! The lines along which variables are slice sampled. Each maps the real line
//! into a variable's domain.

use rand::Rng;

use super::Block;
use super::Domain;
use super::Member;
use crate::math::random::Random;

pub(super) struct Line {
    /// The slot that moves, and for a simplex the one that makes up for it.
    /// Otherwise the two are the same.
    pub slots: [usize; 2],
    /// What those held at first.
    pub old: [f64; 2],
    /// The place of those values on the line.
    pub origin: f64,
    domain: Domain,
    bounds: [f64; 2],
}

impl Line {
    /// The line through a member's present value. That of a simplex trades
    /// element `axis` against another.
    pub fn new(
        block: &Block,
        member: Member,
        axis: usize,
        state: &[f64],
        random: &mut Random,
    ) -> Line {
        let domain = block.domain;
        let width = block.width();
        let partner = if width > 1 {
            (axis + random.random_range(1..width)) % width
        } else {
            axis
        };
        let slots = [member.slot + axis, member.slot + partner];
        let old @ [x, other] = slots.map(|slot| state[slot]);
        let [low, high] = member.bounds;
        let origin = match (domain, low.is_finite(), high.is_finite()) {
            // An integer stands for the unit interval above it.
            (Domain::Finite | Domain::Integer, ..) => {
                (x + random.random::<f64>()).min((x + 1.0).next_down())
            }
            (Domain::Simplex(_), ..) => (x / other).ln(),
            (Domain::Real, false, false) => x,
            (Domain::Real, true, false) => (x - low).ln(),
            (Domain::Real, false, true) => (high - x).ln(),
            (Domain::Real, true, true) => ((x - low) / (high - x)).ln(),
        };
        Line {
            slots,
            old,
            origin,
            domain,
            bounds: member.bounds,
        }
    }

    /// Moves the state to a place on the line, and returns the log Jacobian.
    /// Outside the domain that is minus infinity, and the state gets its old
    /// values.
    pub fn visit(&self, place: f64, state: &mut [f64]) -> f64 {
        let [low, high] = self.bounds;
        let shares = |total: f64| [-place, place].map(|odds| total / (1.0 + odds.exp()));
        let alone = |x: f64, jacobian: f64| (low < x && x < high).then_some(([x; 2], jacobian));
        let moved = match (self.domain, low.is_finite(), high.is_finite()) {
            (Domain::Finite | Domain::Integer, ..) => (low..high + 1.0)
                .contains(&place)
                .then_some(([place.floor(); 2], 0.0)),
            (Domain::Simplex(_), ..) => {
                let [x, other] = shares(self.old[0] + self.old[1]);
                Some(([x, other], x.ln() + other.ln()))
            }
            (Domain::Real, false, false) => alone(place, 0.0),
            (Domain::Real, true, false) => alone(low + place.exp(), place),
            (Domain::Real, false, true) => alone(high - place.exp(), place),
            (Domain::Real, true, true) => {
                let [below, above] = shares(high - low);
                alone(low + below, below.ln() + above.ln())
            }
        };
        let (values, jacobian) = moved
            .filter(|(_, jacobian)| jacobian.is_finite())
            .unwrap_or((self.old, f64::NEG_INFINITY));
        // The way back to the origin must not round.
        let values = if place == self.origin {
            self.old
        } else {
            values
        };
        state[self.slots[0]] = values[0];
        state[self.slots[1]] = values[1];
        jacobian
    }
}
