//! A program as one flat list of scalar operations, each after its operands.
//!
//! The term graph is laid out for running, and this for reasoning: densities
//! are opened up, and each node knows its bounds and the ints that it depends
//! on. A node keeps the key of its site, so whatever is derived here falls back
//! into the same wide loops.

mod cone;
mod few;
mod make;

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

pub use few::Few;

use super::interval::Interval;
use crate::arithmetic::Key;
use crate::interpret::SEPARATE_CASES;
use crate::routine::Operation;
use crate::scalar::{Op, mix};
use crate::value::{Scalar, Symbol};

/// Equal nodes are found through a table of this many recent ones. The term
/// graph merges any that slip through.
const RECENT: usize = 1 << 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum NodeKind {
    /// A slot of the state.
    Input(u32),
    Op(Op),
    /// Combines all its operands.
    Fold(Op),
    /// The first half of its operands times the second.
    Dot,
    /// Has no value, but holds its operands for a `Take` or a `Routine`.
    Table,
    /// One of the net's operations, on tables. Its results are read by `Take`.
    Routine(u32),
    /// An element of a table or a routine, at an offset.
    Take,
    /// Zero, or a fatal error if its operand is true.
    Check,
}

#[derive(Clone, Copy)]
pub struct NetNode {
    pub kind: NodeKind,
    key: u32,
    /// Where its operands end. They start where those of the node before end.
    end: u32,
    pub interval: Interval,
    pub has_reals: bool,
    /// The int inputs that it depends on.
    pub ints: Few,
    /// The ints, and the conditions on ints, that choose between real
    /// parameters within it.
    pub selectors: Few,
}

impl NetNode {
    pub fn key(&self) -> Key {
        Key(self.key.into())
    }
}

pub struct Net {
    pub nodes: Vec<NetNode>,
    operands: Vec<Scalar>,
    pub operations: Vec<Operation>,
    /// A part of the hash of each, and its id.
    recent: Vec<(u32, u32)>,
    /// By node: its place in the latest cone, if it is in it.
    places: Vec<u32>,
    /// How many operands have been made or visited, which the analyses keep
    /// within a budget.
    pub work: usize,
    /// Whether derivatives will be wanted.
    pub differentiates: bool,
    /// If they will, every node without ints, by its hash. Equal values are then
    /// one node, however far apart they are.
    all: FxHashMap<u64, u32>,
}

pub fn scalar(id: u32) -> Scalar {
    Symbol::flat(id).into()
}

pub fn id_of(scalar: Scalar) -> Option<u32> {
    scalar.symbol().map(|symbol| symbol.row)
}

impl Net {
    pub fn new() -> Net {
        Net {
            nodes: Vec::new(),
            operands: Vec::new(),
            operations: Vec::new(),
            recent: vec![(0, 0); RECENT],
            places: Vec::new(),
            work: 0,
            differentiates: false,
            all: FxHashMap::default(),
        }
    }

    pub fn differentiable() -> Net {
        Net {
            differentiates: true,
            ..Net::new()
        }
    }

    /// Takes note that a node is known to lie within an interval.
    pub fn bound(&mut self, scalar: Scalar, interval: Interval) {
        if let Some(id) = id_of(scalar) {
            self.nodes[id as usize].interval = interval;
        }
    }

    #[inline]
    pub fn node(&self, scalar: Scalar) -> Option<&NetNode> {
        Some(&self.nodes[id_of(scalar)? as usize])
    }

    #[inline]
    pub fn operands(&self, id: u32) -> &[Scalar] {
        let start = id
            .checked_sub(1)
            .map_or(0, |before| self.nodes[before as usize].end);
        &self.operands[start as usize..self.nodes[id as usize].end as usize]
    }

    /// The operands of `scalar`, if it applies `op`.
    #[inline]
    pub fn matches<const N: usize>(&self, op: Op, scalar: Scalar) -> Option<[Scalar; N]> {
        let id = id_of(scalar).filter(|&id| self.nodes[id as usize].kind == NodeKind::Op(op))?;
        self.operands(id).try_into().ok()
    }

    /// The int input and the value, if `condition` says that the one equals the
    /// other.
    #[inline]
    pub fn equation(&self, condition: Scalar) -> Option<(u32, f64)> {
        let [int, value] = self.matches(Op::Equal, condition)?;
        Some((self.int_input(int)?, value.number()?))
    }

    #[inline]
    fn int_input(&self, scalar: Scalar) -> Option<u32> {
        id_of(scalar).filter(|_| {
            self.node(scalar)
                .is_some_and(|node| matches!(node.kind, NodeKind::Input(_)) && !node.has_reals)
        })
    }

    #[inline]
    pub fn interval(&self, scalar: Scalar) -> Interval {
        self.node(scalar)
            .map_or(Interval::point(scalar.as_number()), |node| node.interval)
    }

    /// The slot of the state that a node is, if it is an input.
    pub fn slot(&self, id: u32) -> Option<usize> {
        match self.nodes[id as usize].kind {
            NodeKind::Input(slot) => Some(slot as usize),
            _ => None,
        }
    }

    /// The values of an int input, or of a condition.
    pub fn values(&self, id: u32) -> std::ops::Range<i64> {
        let Interval { low, high } = self.nodes[id as usize].interval;
        low as i64..high as i64 + 1
    }

    pub fn count(&self, id: u32) -> usize {
        let values = self.values(id);
        (values.end - values.start) as usize
    }

    /// How many operands there are, which is a measure of memory.
    pub fn size(&self) -> usize {
        self.operands.len()
    }

    /// Forgets the nodes from `len` on.
    pub fn truncate(&mut self, len: usize) {
        self.nodes.truncate(len);
        self.operands
            .truncate(self.nodes.last().map_or(0, |node| node.end as usize));
    }

    pub fn input(&mut self, key: Key, slot: usize, interval: Interval, is_int: bool) -> Scalar {
        let id = self.nodes.len() as u32;
        let end = self.operands.len() as u32;
        let kind = NodeKind::Input(slot as u32);
        let ints = if is_int { Few::one(id) } else { Few::NONE };
        self.nodes.push(NetNode {
            kind,
            key: key.0 as u32,
            end,
            interval,
            has_reals: !is_int,
            ints,
            selectors: Few::NONE,
        });
        scalar(id)
    }

    fn intern(
        &mut self,
        key: Key,
        kind: NodeKind,
        operands: &[Scalar],
        interval: Interval,
    ) -> Scalar {
        self.work += operands.len();
        let key = key.0 as u32;
        let is_shared = self.differentiates && !operands.iter().any(|&it| self.has_ints(it));
        // Data in two sites are equal only by chance, and merging those rows
        // would leave both irregular.
        let is_plain = |it: &Scalar| it.is_symbol() || [Scalar::ZERO, Scalar::ONE].contains(it);
        let ignores_key = is_shared && operands.iter().all(is_plain);
        let seed = if ignores_key {
            FxBuildHasher.hash_one(kind)
        } else {
            key.into()
        };
        let hash = operands.iter().fold(seed, |hash, x| mix(hash, x.bits()));
        let bucket = hash as usize % RECENT;
        let tag = (hash >> 32) as u32;
        let old = match self.recent[bucket] {
            _ if is_shared => Some(*self.all.entry(hash).or_insert(self.nodes.len() as u32)),
            (old_tag, id) => (old_tag == tag).then_some(id),
        };
        if let Some(id) = old
            && self
                .nodes
                .get(id as usize)
                .is_some_and(|old| (ignores_key || old.key == key) && old.kind == kind)
            && self.operands(id) == operands
        {
            return scalar(id);
        }
        self.operands.extend_from_slice(operands);
        let end = self.operands.len() as u32;
        let none = Few::NONE;
        // A term is not to be split by a rare condition, as it would be by one
        // on ints.
        let has_reals = kind == NodeKind::Op(Op::Rare);
        let mut node = NetNode {
            kind,
            key,
            end,
            interval,
            has_reals,
            ints: none,
            selectors: none,
        };
        for operand in operands.iter().filter_map(|&operand| self.node(operand)) {
            node.has_reals |= operand.has_reals;
            node.ints = node.ints.union(operand.ints);
            node.selectors = node.selectors.union(operand.selectors);
        }
        if node.has_reals && node.ints != none {
            node.selectors = node.selectors.union(self.own_selectors(kind, operands));
        }
        self.recent[bucket] = (tag, self.nodes.len() as u32);
        self.nodes.push(node);
        scalar(self.nodes.len() as u32 - 1)
    }

    #[inline]
    fn has_ints(&self, scalar: Scalar) -> bool {
        self.node(scalar).is_some_and(|node| node.ints != Few::NONE)
    }

    fn own_selectors(&self, kind: NodeKind, operands: &[Scalar]) -> Few {
        let of_ints = |scalar| self.node(scalar).filter(|node| !node.has_reals);
        let found = match kind {
            NodeKind::Op(Op::Select) if of_ints(operands[0]).is_some() => {
                let int = self
                    .equation(operands[0])
                    .filter(|&(int, _)| self.count(int) <= SEPARATE_CASES);
                int.map(|(int, _)| int).or(id_of(operands[0]))
            }
            // An indicator, as in `z * p`.
            NodeKind::Op(Op::Multiply) => operands
                .iter()
                .find_map(|&x| self.int_input(x).filter(|&int| self.count(int) == 2)),
            NodeKind::Take => return of_ints(operands[1]).map_or(Few::NONE, |offset| offset.ints),
            _ => None,
        };
        found.map_or(Few::NONE, Few::one)
    }
}
