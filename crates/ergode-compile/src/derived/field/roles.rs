//! Which parameters are hyperparameters, and how each node depends on the rest.
//!
//! A product of two values that both depend on parameters is not linear, unless
//! one side is held. So where a few short parameters multiply something larger,
//! as a scale does its effects or its residuals, they are the hyperparameters.
//! Everything else is the field.

use std::collections::BTreeSet;

use super::net::{Kind, Net, Node, Parameters, node_of};
use crate::value::Scalar;

/// The most coordinates of one hyperparameter, and of them all. They are moved
/// without a gradient, which serves no more.
pub const LONGEST_HYPERPARAMETER: usize = 12;
const MOST_HYPERPARAMETERS: usize = 30;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It depends on nothing but hyperparameters.
    Held,
    /// Given those, it is affine in the field.
    Linear,
    Curved,
}

/// The numbers of the parameters in a set.
pub fn members(set: Parameters) -> impl Iterator<Item = usize> {
    (0..Parameters::BITS as usize).filter(move |bit| set >> bit & 1 == 1)
}

pub fn set_of(bits: impl Iterator<Item = usize>) -> Parameters {
    bits.fold(0, |set, bit| set | 1 << bit)
}

/// The hyperparameters, and the long parameters that have a scale of their own
/// among them. `lengths` has the number of coordinates for each bit of a set.
pub fn hyperparameters(net: &Net, lengths: &[usize]) -> [Parameters; 2] {
    let size = |set: Parameters| members(set).map(|bit| lengths[bit]).sum::<usize>();
    // The parameters that reach each node through nothing but sums and products.
    let mut direct = net.parameters.clone();
    let mut products = BTreeSet::new();
    for node in net.nodes() {
        direct[node as usize] = match net.kind(node) {
            Kind::Input => continue,
            Kind::Sum => net
                .sources(node)
                .fold(0, |all, it| all | direct[it as usize]),
            _ => 0,
        };
        for pair in net.pairs(node) {
            if let [Some(a), Some(b)] = pair.map(|it| Some(node_of(it)? as usize)) {
                products.insert((net.parameters[a], net.parameters[b], direct[b]));
                products.insert((net.parameters[b], net.parameters[a], direct[a]));
            }
        }
    }
    let mut products = Vec::from_iter(products);
    products.sort_by_key(|&(side, other, _)| (size(side), size(other)));

    let mut held = 0;
    let mut latent = 0;
    let mut scaled = 0;
    for (side, other, direct) in products {
        let is_short = members(side).all(|bit| lengths[bit] <= LONGEST_HYPERPARAMETER);
        let fits = size(held | side) <= MOST_HYPERPARAMETERS;
        let is_lesser = size(side & !held) < size(other & !(side | held));
        if is_short && fits && is_lesser && side & latent == 0 {
            held |= side;
            let longer = members(direct & !held).filter(|&bit| lengths[bit] > size(side));
            latent |= set_of(longer);
            let long = set_of(members(direct).filter(|&bit| lengths[bit] > LONGEST_HYPERPARAMETER));
            if long.is_power_of_two() {
                scaled |= long;
            }
        }
    }
    [held, scaled]
}

/// The roles of the nodes that a net had when they were found. Those that are
/// added later to make coefficients are held.
pub struct Roles(Vec<Role>);

impl Roles {
    /// `None` if a routine reads the field.
    pub fn find(net: &Net, held: Parameters) -> Option<Roles> {
        let mut roles = Roles(Vec::with_capacity(net.len()));
        for node in net.nodes() {
            let of_product = |pair: &[Scalar; 2]| match pair.map(|it| roles.of_scalar(it)) {
                [Role::Held, role] | [role, Role::Held] => role,
                _ => Role::Curved,
            };
            let role = match net.kind(node) {
                _ if net.parameters[node as usize] & !held == 0 => Role::Held,
                Kind::Input => Role::Linear,
                Kind::Sum => net.pairs(node).iter().map(of_product).max()?,
                Kind::Op(_) | Kind::Call(_) => Role::Curved,
                Kind::Routine(_) | Kind::Result => return None,
            };
            roles.0.push(role);
        }
        Some(roles)
    }

    pub fn of(&self, node: Node) -> Role {
        self.0.get(node as usize).copied().unwrap_or(Role::Held)
    }

    pub fn of_scalar(&self, scalar: Scalar) -> Role {
        node_of(scalar).map_or(Role::Held, |node| self.of(node))
    }

    /// Notes that a node which was added is curved.
    pub fn add_curved(&mut self, node: Node) {
        let len = self.0.len().max(node as usize + 1);
        self.0.resize(len, Role::Held);
        self.0[node as usize] = Role::Curved;
    }

    /// A product as its held side and its other, if it has a held side.
    pub fn held_first(&self, [a, b]: [Scalar; 2]) -> Option<[Scalar; 2]> {
        match [a, b].map(|it| self.of_scalar(it)) {
            [Role::Held, _] => Some([a, b]),
            [_, Role::Held] => Some([b, a]),
            _ => None,
        }
    }
}
