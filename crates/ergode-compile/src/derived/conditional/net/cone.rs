//! Walking the part of a net that some values need, and making it again for one
//! value of an int.

use smallvec::SmallVec;

use super::{Net, NetNode, NodeKind, id_of, scalar};
use crate::arithmetic::Key;
use crate::scalar::Op;
use crate::value::Scalar;

impl Net {
    /// The nodes that `roots` reach by way of nodes that pass `enter`, in
    /// rising order.
    pub fn cone(
        &mut self,
        roots: impl IntoIterator<Item = Scalar>,
        enter: impl Fn(u32, &NetNode) -> bool,
    ) -> Vec<u32> {
        let mut places = std::mem::take(&mut self.places);
        let mut cone = Vec::new();
        places.resize(places.len().max(self.nodes.len()), 0);
        let mut visit = |cone: &mut Vec<u32>, scalar| {
            if let Some(id) = id_of(scalar)
                && enter(id, &self.nodes[id as usize])
                && cone.get(places[id as usize] as usize) != Some(&id)
            {
                places[id as usize] = cone.len() as u32;
                cone.push(id);
            }
        };
        roots.into_iter().for_each(|root| visit(&mut cone, root));
        let mut done = 0;
        let mut work = 0;
        while let Some(&id) = cone.get(done) {
            for &operand in self.operands(id).iter() {
                visit(&mut cone, operand);
            }
            done += 1;
            work += self.operands(id).len();
        }
        cone.sort_unstable();
        for (place, &id) in (0..).zip(&cone) {
            places[id as usize] = place;
        }
        self.places = places;
        self.work += work;
        cone
    }

    /// Where a scalar is in the latest cone.
    #[inline]
    pub fn place(&self, cone: &[u32], scalar: Scalar) -> Option<usize> {
        let id = id_of(scalar)?;
        let place = *self.places.get(id as usize)? as usize;
        (cone.get(place) == Some(&id)).then_some(place)
    }

    /// What each node of the latest cone becomes when an int, or a condition,
    /// has this value.
    pub fn substitute<'c>(
        &mut self,
        cone: &'c [u32],
        selector: u32,
        value: f64,
    ) -> Substitution<'c> {
        let mut done = Substitution {
            cone,
            values: Vec::with_capacity(cone.len()),
        };
        for &id in cone {
            let result = if id == selector {
                value.into()
            } else {
                let key = self.case_key(self.nodes[id as usize].key(), selector, value);
                done.remake(self, id, key)
            };
            done.values.push(result);
        }
        done
    }

    /// Makes some roots again as they are where no rare case arises, and
    /// returns the conditions of those cases.
    pub fn without_rare_cases(&mut self, roots: &mut [Scalar]) -> Vec<Scalar> {
        let is_rare = |node: &NetNode| node.kind == NodeKind::Op(Op::Rare);
        let Some(first) = self.nodes.iter().position(is_rare) else {
            return Vec::new();
        };
        let cone = self.cone(roots.iter().copied(), |id, _| id as usize >= first);
        let mut done = Substitution {
            cone: &cone,
            values: Vec::with_capacity(cone.len()),
        };
        let mut rare = Vec::new();
        for &id in &cone {
            let node = self.nodes[id as usize];
            let result = done.remake(self, id, node.key());
            if is_rare(&node) && self.interval(result).value().is_none() {
                rare.push(result);
                done.values.push(Scalar::ZERO);
            } else {
                done.values.push(result);
            }
        }
        roots
            .iter_mut()
            .for_each(|root| *root = done.of(self, *root));
        rare
    }
}

pub struct Substitution<'c> {
    cone: &'c [u32],
    values: Vec<Scalar>,
}

impl Substitution<'_> {
    /// A node on what its operands have become.
    #[inline]
    fn remake(&self, net: &mut Net, id: u32, key: Key) -> Scalar {
        let old = net.operands(id);
        let operands: SmallVec<[Scalar; 16]> = old.iter().map(|&it| self.of(net, it)).collect();
        let is_same = operands[..] == *old;
        net.work += operands.len();
        if is_same {
            return scalar(id);
        }
        net.make(key, net.nodes[id as usize].kind, &operands)
    }

    #[inline]
    pub fn of(&self, net: &Net, scalar: Scalar) -> Scalar {
        net.place(self.cone, scalar)
            .map_or(scalar, |place| self.values[place])
    }
}
