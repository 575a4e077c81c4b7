//! What terms come to when their ints are given values.

use smallvec::SmallVec;

use super::choose::Obstacle;
use super::linear::Linear;
use super::scopes::{Int, NO_INTS, Scopes};
use crate::arithmetic::Key;
use crate::derived::conditional::BASE_BUDGET;
use crate::derived::conditional::net::{Net, NodeKind, id_of, scalar};
use crate::derived::conditional::terms::Term;
use crate::scalar::Op;
use crate::value::Scalar;

/// A node whose ints have up to this many sets of values gets a site for each,
/// so that `mu[k]` is one value for a whole loop.
const SEPARATE_CELLS: usize = 16;

/// How many times the size of the program the work may be, and how many times
/// its nodes may be made, beyond what any program is allowed.
const WORK_GROWTH: usize = 512;
const NODE_GROWTH: usize = 32;
const BASE_NODES: usize = 2_000_000;

pub struct Assigner<'a> {
    pub net: &'a mut Net,
    pub scopes: &'a Scopes,
    pub ints: &'a [Int],
    /// By node: the latest assignment under which it was evaluated, and to
    /// what.
    results: Vec<(u64, Scalar)>,
    assignment: u64,
    /// Sets apart the sites of nodes whose ints have many values.
    pub run: usize,
    most_work: usize,
    most_nodes: usize,
    /// Whether an assignment has met a fatal error for certain.
    has_fault: bool,
}

impl<'a> Assigner<'a> {
    pub fn new(net: &'a mut Net, scopes: &'a Scopes, ints: &'a [Int]) -> Assigner<'a> {
        Assigner {
            results: vec![(0, Scalar::ZERO); net.nodes.len()],
            assignment: 0,
            run: 0,
            most_work: net.work + 4 * BASE_BUDGET + WORK_GROWTH * net.size(),
            most_nodes: BASE_NODES + NODE_GROWTH * net.nodes.len(),
            has_fault: false,
            net,
            scopes,
            ints,
        }
    }

    /// Fails if the work is to be given up.
    pub fn check(&self) -> Result<(), Obstacle> {
        if self.has_fault {
            Err(Obstacle::Fault)
        } else if self.net.work > self.most_work || self.net.nodes.len() > self.most_nodes {
            Err(Obstacle::Costly)
        } else {
            Ok(())
        }
    }

    /// Gives each int of a scope the value at so many places from its lowest.
    pub fn assign(&mut self, scope: &[u32], places: &[usize]) {
        self.assignment += 1;
        for (&int, &place) in scope.iter().zip(places) {
            let int = &self.ints[int as usize];
            let value = (int.values.start + place as i64) as f64;
            self.results[int.node as usize] = (self.assignment, value.into());
        }
    }

    pub fn add_term(&mut self, term: &Term, cell: &mut Linear) {
        let guard = self.value(term.guard);
        match self.net.node(guard).map(|node| node.key()) {
            None if guard.as_number() == 0.0 => {}
            None => self.add(term.value, term.weight, cell),
            Some(key) => {
                let value = self.value(term.value);
                let key = key.part(self.net.node(value).map_or(0, |it| it.key().0 as usize));
                let guarded = self.net.op(key, Op::Select, &[guard, value, Scalar::ZERO]);
                cell.push(guarded, term.weight);
            }
        }
    }

    /// Adds a multiple of a node to a cell, and makes no node for the sums in
    /// it.
    fn add(&mut self, node: Scalar, weight: f64, cell: &mut Linear) {
        self.net.work += 1;
        let Some(id) = id_of(node).filter(|_| self.has_both(node)) else {
            return cell.push(self.value(node), weight);
        };
        // Sums that share their parts could take for ever to open.
        if self.net.work > self.most_work {
            return;
        }
        let kind = self.net.nodes[id as usize].kind;
        match (kind, self.net.operands(id)) {
            (NodeKind::Op(op @ (Op::Add | Op::Subtract)), &[a, b]) => {
                self.add(a, weight, cell);
                self.add(b, if op == Op::Add { weight } else { -weight }, cell);
            }
            (NodeKind::Op(Op::NEGATE), &[a]) => self.add(a, -weight, cell),
            (NodeKind::Op(Op::Multiply), &[a, b]) => match (self.factor(a), self.factor(b)) {
                (Some(0.0), _) | (_, Some(0.0)) => {}
                (Some(factor), _) => self.add(b, weight * factor, cell),
                (_, Some(factor)) => self.add(a, weight * factor, cell),
                (None, None) => cell.push(self.value(node), weight),
            },
            (NodeKind::Op(Op::Select), &[condition, then, otherwise]) => {
                match self.value(condition).number() {
                    Some(0.0) => self.add(otherwise, weight, cell),
                    Some(_) => self.add(then, weight, cell),
                    None => cell.push(self.value(node), weight),
                }
            }
            _ => cell.push(self.value(node), weight),
        }
    }

    /// Whether a node depends both on reals and on the ints.
    fn has_both(&self, node: Scalar) -> bool {
        self.scopes.of(node) != NO_INTS && self.net.node(node).is_some_and(|it| it.has_reals)
    }

    /// The value of a node without reals, if it is a finite number.
    fn factor(&mut self, node: Scalar) -> Option<f64> {
        if self.net.node(node).is_some_and(|it| it.has_reals) {
            return None;
        }
        self.value(node).number().filter(|it| it.is_finite())
    }

    #[inline]
    fn value(&mut self, node: Scalar) -> Scalar {
        let Some(id) = id_of(node).filter(|_| self.scopes.of(node) != NO_INTS) else {
            return node;
        };
        if self.results[id as usize].0 != self.assignment {
            self.results[id as usize] = (self.assignment, self.evaluate(id));
        }
        self.results[id as usize].1
    }

    /// Leaves out the side of a select and the items of a table that are not
    /// taken.
    fn evaluate(&mut self, id: u32) -> Scalar {
        self.net.work += 1;
        let kind = self.net.nodes[id as usize].kind;
        let mut operands = SmallVec::<[Scalar; 4]>::from_slice(self.net.operands(id));
        match (kind, &operands[..]) {
            (NodeKind::Op(Op::Select), &[condition, then, otherwise]) => {
                if let Some(truth) = self.value(condition).number() {
                    return self.value(if truth != 0.0 { then } else { otherwise });
                }
            }
            (NodeKind::Take, &[table, offset]) => {
                let offset = self.value(offset);
                if let Some(item) = self.net.item(table, offset) {
                    return self.value(item);
                }
            }
            _ => {}
        }
        for operand in &mut operands {
            *operand = self.value(*operand);
        }
        let is_known = !operands.iter().any(|operand| operand.is_symbol());
        match kind {
            NodeKind::Op(op) if is_known => {
                let number = |at: usize| operands.get(at).map_or(0.0, |it| it.as_number());
                op.eval([0, 1, 2].map(number)).into()
            }
            NodeKind::Check if is_known => {
                self.has_fault |= operands[0].as_number() != 0.0;
                Scalar::ZERO
            }
            _ => self.net.make(self.key(id), kind, &operands),
        }
    }

    fn key(&self, id: u32) -> Key {
        let key = self.net.nodes[id as usize].key();
        let scope = &self.scopes.sets[self.scopes.of(scalar(id)) as usize];
        let ints = scope.iter().map(|&int| &self.ints[int as usize]);
        if ints.clone().map(Int::count).product::<usize>() > SEPARATE_CELLS {
            return key.part(usize::MAX - self.run);
        }
        ints.fold(key, |key, int| {
            key.part(self.results[int.node as usize].1.as_number() as i64 as usize)
        })
    }
}
