//! A table of scalar expressions in which equal expressions are one, simplified
//! as they are made.
//!
//! Every rewrite is exact up to rounding and overflow. `0 * x` stays, as `x`
//! may not be finite.

use ergode_jit::ir::Unary;
use rustc_hash::FxHashMap;

use super::Op;
use super::derivative::Algebra;

/// An expression. Its operands have smaller ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub u32);

impl Id {
    pub const ZERO: Id = Id(0);
    pub const ONE: Id = Id(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl std::fmt::Display for Id {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "e{}", self.0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node {
    /// The bits of a double.
    Constant(u64),
    /// An input, whose meaning is up to the table's owner.
    Leaf(u32),
    /// Operands past the arity are [`Id::ZERO`].
    Apply(Op, [Id; 3]),
}

#[derive(Debug, Clone, Copy)]
struct ExprEntry {
    node: Node,
    /// Differs between the rows of a loop.
    varies: bool,
    /// Has a derivative.
    active: bool,
}

#[derive(Debug, Clone)]
pub struct Exprs {
    entries: Vec<ExprEntry>,
    ids: FxHashMap<Node, Id>,
}

impl Default for Exprs {
    fn default() -> Self {
        let mut exprs = Exprs {
            entries: Vec::new(),
            ids: FxHashMap::default(),
        };
        exprs.constant(0.0);
        exprs.constant(1.0);
        exprs
    }
}

impl Exprs {
    /// The id that the next new expression will get.
    pub fn end(&self) -> Id {
        Id(self.entries.len() as u32)
    }

    pub fn node(&self, id: Id) -> Node {
        self.entries[id.index()].node
    }

    pub fn varies(&self, id: Id) -> bool {
        self.entries[id.index()].varies
    }

    pub fn is_active(&self, id: Id) -> bool {
        self.entries[id.index()].active
    }

    pub fn number(&self, id: Id) -> Option<f64> {
        match self.node(id) {
            Node::Constant(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    /// The number of a leaf.
    pub fn input(&self, id: Id) -> Option<usize> {
        if let Node::Leaf(leaf) = self.node(id) {
            Some(leaf as usize)
        } else {
            None
        }
    }

    pub fn operands(&self, id: Id) -> &[Id] {
        match &self.entries[id.index()].node {
            Node::Apply(op, operands) => &operands[..op.arity()],
            _ => &[],
        }
    }

    /// The [`Op::cost`] of its own operation.
    pub fn cost(&self, id: Id) -> f64 {
        match self.node(id) {
            Node::Apply(op, _) => op.cost(),
            _ => 0.0,
        }
    }

    /// The operands of `id`, if it applies `op`.
    pub fn matches(&self, op: Op, id: Id) -> Option<[Id; 3]> {
        match self.node(id) {
            Node::Apply(found, operands) if found == op => Some(operands),
            _ => None,
        }
    }

    pub fn is_truth(&self, id: Id) -> bool {
        id <= Id::ONE || matches!(self.node(id), Node::Apply(op, _) if op.gives_truth())
    }

    /// The expressions reached from `roots`, in rising order, not looking past
    /// those that fail `enter`.
    pub fn reach(
        &self,
        roots: impl IntoIterator<Item = Id>,
        enter: impl Fn(Id) -> bool,
    ) -> Vec<Id> {
        let mut pending: std::collections::BinaryHeap<Id> = roots.into_iter().collect();
        let mut found = Vec::new();
        while let Some(id) = pending.pop() {
            if found.last() != Some(&id) {
                found.push(id);
                if enter(id) {
                    pending.extend(self.operands(id));
                }
            }
        }
        found.reverse();
        found
    }

    pub fn constant(&mut self, value: f64) -> Id {
        self.intern(ExprEntry {
            node: Node::Constant(value.to_bits()),
            varies: false,
            active: false,
        })
    }

    pub fn leaf(&mut self, leaf: u32, varies: bool, active: bool) -> Id {
        self.intern(ExprEntry {
            node: Node::Leaf(leaf),
            varies,
            active,
        })
    }

    pub fn unary(&mut self, op: Op, a: Id) -> Id {
        self.apply(op, [a, Id::ZERO, Id::ZERO])
    }

    pub fn binary(&mut self, op: Op, a: Id, b: Id) -> Id {
        self.apply(op, [a, b, Id::ZERO])
    }

    pub fn select(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        self.apply(Op::Select, [condition, then, otherwise])
    }

    pub fn scale(&mut self, factor: f64, a: Id) -> Id {
        let factor = self.constant(factor);
        self.binary(Op::Multiply, factor, a)
    }

    pub fn apply(&mut self, op: Op, mut operands: [Id; 3]) -> Id {
        operands[op.arity()..].fill(Id::ZERO);
        if let [Some(a), Some(b), Some(c)] = operands.map(|id| self.number(id)) {
            return self.constant(op.eval([a, b, c]));
        }
        if matches!(
            op,
            Op::Add | Op::Multiply | Op::Equal | Op::NotEqual | Op::And | Op::Or
        ) {
            operands[..2].sort_by_key(|&id| (self.number(id).is_none(), id));
        }
        if let Some(simpler) = self
            .simplify_arithmetic(op, operands)
            .or_else(|| self.simplify_logic(op, operands))
        {
            return simpler;
        }
        let varies = operands.iter().any(|&id| self.varies(id));
        let active = (0..3).any(|i| op.differentiates(i) && self.is_active(operands[i]));
        self.intern(ExprEntry {
            node: Node::Apply(op, operands),
            varies,
            active,
        })
    }

    fn intern(&mut self, entry: ExprEntry) -> Id {
        *self.ids.entry(entry.node).or_insert_with(|| {
            self.entries.push(entry);
            Id(self.entries.len() as u32 - 1)
        })
    }

    /// Negations move outward, where sums absorb them. A constant comes first
    /// in a sum or product.
    fn simplify_arithmetic(&mut self, op: Op, [a, b, _]: [Id; 3]) -> Option<Id> {
        let negated = |id| self.matches(Op::NEGATE, id).map(|[inner, ..]| inner);
        let inverted = |id| {
            self.matches(Op::Divide, id)
                .and_then(|[one, x, _]| (one == Id::ONE).then_some(x))
        };
        let scaled = |id| {
            self.matches(Op::Multiply, id)
                .and_then(|[k, x, _]| Some((self.number(k)?, x)))
        };
        let left = self.number(a);
        let right = self.number(b);
        Some(match op {
            Op::Add if left == Some(0.0) => b,
            Op::Add if a == b => self.scale(2.0, a),
            Op::Add if let Some(b) = negated(b) => self.binary(Op::Subtract, a, b),
            Op::Add if let Some(a) = negated(a) => self.binary(Op::Subtract, b, a),
            Op::Subtract if right == Some(0.0) => a,
            Op::Subtract if let Some(b) = negated(b) => self.binary(Op::Add, a, b),
            Op::Multiply if left == Some(1.0) => b,
            Op::Multiply if left == Some(-1.0) => self.unary(Op::NEGATE, b),
            Op::Multiply if let (Some(k), Some(b)) = (left, negated(b)) => self.scale(-k, b),
            Op::Multiply
                if let (Some(k), Some((l, b))) = (left, scaled(b))
                    && (k * l).is_normal() =>
            {
                self.scale(k * l, b)
            }
            Op::Multiply | Op::Divide
                if let Some((a, b)) = negated(a).map(|a| (a, b)).or(negated(b).map(|b| (a, b))) =>
            {
                let positive = self.binary(op, a, b);
                self.unary(Op::NEGATE, positive)
            }
            // The halves and twos of a square and its derivative cancel once
            // they meet.
            Op::Multiply
                if left.is_none()
                    && let Some((k, a, b)) = [(a, b), (b, a)].into_iter().find_map(|(a, b)| {
                        scaled(b)
                            .filter(|(k, _)| [0.5, 2.0].contains(&k.abs()) && self.varies(a))
                            .map(|(k, b)| (k, a, b))
                    }) =>
            {
                let product = self.binary(Op::Multiply, a, b);
                self.scale(k, product)
            }
            Op::Divide
                if let Some(k) = right.filter(|k| k.is_normal() && k.to_bits() << 12 == 0) =>
            {
                self.scale(1.0 / k, a)
            }
            Op::Divide if let Some(b) = inverted(b) => self.binary(Op::Multiply, a, b),
            Op::NEGATE if let Some(a) = negated(a) => a,
            Op::NEGATE if let Some((k, a)) = scaled(a) => self.scale(-k, a),
            Op::LOG if let Some([a, ..]) = self.matches(Op::EXP, a) => a,
            Op::LOG if let Some(a) = inverted(a) => {
                let log = self.unary(Op::LOG, a);
                self.unary(Op::NEGATE, log)
            }
            Op::LOG if let Some([a, ..]) = self.matches(Op::Unary(Unary::Sqrt), a) => {
                let log = self.unary(Op::LOG, a);
                self.scale(0.5, log)
            }
            Op::Pow => match right? {
                0.0 => Id::ONE,
                1.0 => a,
                0.5 => self.unary(Op::Unary(Unary::Sqrt), a),
                power @ (2.0 | 3.0 | 4.0) => {
                    (1..power as u32).fold(a, |x, _| self.binary(Op::Multiply, x, a))
                }
                power @ (-1.0 | -2.0 | -0.5) => {
                    let power = self.constant(-power);
                    let positive = self.binary(Op::Pow, a, power);
                    self.binary(Op::Divide, Id::ONE, positive)
                }
                _ => return None,
            },
            Op::Freeze if !self.is_active(a) => a,
            _ => return None,
        })
    }

    fn simplify_logic(&mut self, op: Op, [a, b, c]: [Id; 3]) -> Option<Id> {
        let opposite = |id| self.matches(Op::Not, id).map(|[inner, ..]| inner);
        let known = self.number(a).map(|a| a != 0.0);
        Some(match op {
            Op::Max | Op::Min => {
                let (low, high) = if op == Op::Max { (a, b) } else { (b, a) };
                let less = self.binary(Op::Less, low, high);
                self.select(less, b, a)
            }
            Op::NotEqual if a == Id::ZERO && self.is_truth(b) => b,
            Op::Equal if a == Id::ZERO && self.is_truth(b) => self.unary(Op::Not, b),
            Op::Not if let Some(a) = opposite(a) => self.binary(Op::NotEqual, Id::ZERO, a),
            Op::And if known == Some(false) => Id::ZERO,
            Op::Or if known == Some(true) || opposite(b) == Some(a) => Id::ONE,
            Op::And | Op::Or if known.is_some() || a == b => self.binary(Op::NotEqual, Id::ZERO, b),
            Op::Select if known == Some(true) || b == c => b,
            Op::Select if known == Some(false) => c,
            Op::Select if let Some(a) = opposite(a) => self.select(a, c, b),
            Op::Select if c == Id::ZERO && self.is_truth(b) => self.binary(Op::And, a, b),
            Op::Select if b == Id::ONE && self.is_truth(c) => self.binary(Op::Or, a, c),
            _ => return None,
        })
    }
}

impl Algebra for Exprs {
    type Value = Id;

    fn constant(&mut self, value: f64) -> Id {
        Exprs::constant(self, value)
    }

    fn apply(&mut self, op: Op, operands: [Id; 3]) -> Id {
        Exprs::apply(self, op, operands)
    }
}
