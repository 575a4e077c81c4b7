//! Numbers that depend on the hyperparameters.

use super::net::{Net, Node, node_of, scalar_of};
use crate::value::Scalar;

/// A number times a held node. Keeping the number apart lets rows of data share
/// the node.
#[derive(Clone, Copy)]
pub struct Coefficient {
    pub factor: f64,
    /// The node, or [`UNIT`].
    pub atom: Node,
}

/// Stands for an atom of 1.
pub const UNIT: Node = Node::MAX;

impl Coefficient {
    pub const ONE: Coefficient = Coefficient::number(1.0);

    pub const fn number(factor: f64) -> Coefficient {
        Coefficient { factor, atom: UNIT }
    }

    /// That of a number or a held node.
    pub fn of(scalar: Scalar, net: &Net) -> Coefficient {
        let Some(mut atom) = node_of(scalar) else {
            return Coefficient::number(scalar.as_number());
        };
        let mut factor = 1.0;
        while let [[number, inner]] = net.pairs(atom)
            && let (Some(number), Some(inner)) = (number.number(), node_of(*inner))
        {
            factor *= number;
            atom = inner;
        }
        Coefficient { factor, atom }
    }

    pub fn scaled(self, factor: f64) -> Coefficient {
        Coefficient {
            factor: self.factor * factor,
            ..self
        }
    }

    pub fn times(self, other: Coefficient, net: &mut Net) -> Coefficient {
        match [self.atom, other.atom] {
            [_, UNIT] => self.scaled(other.factor),
            [UNIT, _] => other.scaled(self.factor),
            [a, b] => {
                let product = net.product(scalar_of(a), scalar_of(b));
                Coefficient::of(product, net).scaled(self.factor * other.factor)
            }
        }
    }

    pub fn reciprocal(self, net: &mut Net) -> Coefficient {
        let atom = net.reciprocal(self.atom_scalar());
        Coefficient::of(atom, net).scaled(self.factor.recip())
    }

    pub fn sum(parts: &[Coefficient], net: &mut Net) -> Coefficient {
        if parts.iter().all(|part| part.atom == parts[0].atom) {
            return Coefficient {
                factor: parts.iter().map(|part| part.factor).sum(),
                ..parts[0]
            };
        }
        let pairs = parts.iter().map(|it| [it.factor.into(), it.atom_scalar()]);
        let sum = net.sum(pairs);
        Coefficient::of(sum, net)
    }

    /// Given those of the nodes.
    pub fn value(self, values: &[f64]) -> f64 {
        match self.atom {
            UNIT => self.factor,
            atom => self.factor * values[atom as usize],
        }
    }

    fn atom_scalar(self) -> Scalar {
        match self.atom {
            UNIT => Scalar::ONE,
            atom => scalar_of(atom),
        }
    }
}
