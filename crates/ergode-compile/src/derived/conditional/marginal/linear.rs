//! The log of one cell of a table, as a linear combination of nodes that have
//! none of the ints.
//!
//! What the cells of a table share, and which of them are impossible, shows in
//! this form and would be lost in a node.

use smallvec::SmallVec;

use crate::arithmetic::Key;
use crate::derived::conditional::net::Net;
use crate::derived::conditional::sums::{Item, sum};
use crate::scalar::Op;
use crate::value::Scalar;

#[derive(Clone, Default)]
pub struct Linear {
    pub constant: f64,
    pub items: SmallVec<[Item; 2]>,
}

impl Linear {
    #[inline]
    pub fn push(&mut self, value: Scalar, weight: f64) {
        match value.number() {
            Some(number) => self.constant += weight * number,
            None => self.items.push((value, weight)),
        }
    }

    pub fn add(&mut self, other: &Linear) {
        self.constant += other.constant;
        self.items.extend_from_slice(&other.items);
    }

    /// As everywhere, a log density that is not finite is a rejection.
    pub fn is_possible(&self) -> bool {
        self.constant.is_finite()
    }

    /// Puts its nodes in order, each once.
    pub fn tidy(&mut self) {
        if !self.is_possible() {
            self.items.clear();
        }
        self.items.sort_by_key(|&(node, _)| node);
        self.items.dedup_by(|later, earlier| {
            // Infinities of opposite signs must not cancel.
            let merges = later.0 == earlier.0 && later.1 + earlier.1 != 0.0;
            if merges {
                earlier.1 += later.1;
            }
            merges
        });
    }

    /// Its value. Cells of one shape get one key, so that they share a loop.
    pub fn node(&self, net: &mut Net) -> Scalar {
        if !self.is_possible() {
            return f64::NEG_INFINITY.into();
        }
        let mut items = self.items.clone();
        items.sort_by_key(|&(node, _)| net.node(node).map(|node| node.key().0));
        let key = shape(net, items.iter().map(|&(node, _)| node));
        items.push((Scalar::ONE, self.constant));
        let total = sum(net, key, &mut items);
        if net.interval(total).is_finite() {
            return total;
        }
        // A cell that is NaN rules out only itself, and this keeps the slopes
        // of an impossible one out of the gradient.
        let impossible = Scalar::from(f64::NEG_INFINITY);
        let is_possible = net.op(key, Op::Less, &[impossible, total]);
        net.op(key, Op::Select, &[is_possible, total, impossible])
    }
}

/// A key for what is made from these nodes, which depends on their sites.
pub fn shape(net: &Net, nodes: impl Iterator<Item = Scalar>) -> Key {
    let mut key = Key(1);
    let mut last = None;
    for site in nodes.map(|node| net.node(node).map_or(0, |node| node.key().0)) {
        if last.replace(site) != Some(site) {
            key = key.part(site as usize);
        }
    }
    key
}
