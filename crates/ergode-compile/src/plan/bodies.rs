//! The expressions that loops and scalar code compute, over slots of the
//! workspace and columns of data.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use ergode_jit::ir::Unary;
use rustc_hash::FxHashMap;

use super::SlotId;
use crate::scalar::{Algebra, Exprs, Id, Node, Op};
use crate::value::Scalar;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Leaf {
    /// One slot, whose value is final by the time that the leaf is made.
    Slot(SlotId),
    /// A slot for each row of a loop.
    Slots(Rc<Vec<SlotId>>),
    /// A number for each row of a loop.
    Data(Rc<Vec<Scalar>>),
}

/// As an algebra, it does all work on data alone at once.
#[derive(Default)]
pub struct Bodies {
    pub exprs: Exprs,
    leaves: Vec<Leaf>,
    by_leaf: FxHashMap<Leaf, u32>,
}

impl Bodies {
    pub fn load(&mut self, leaf: Leaf, active: bool) -> Id {
        let varies = !matches!(leaf, Leaf::Slot(_));
        let index = *self.by_leaf.entry(leaf).or_insert_with_key(|leaf| {
            self.leaves.push(leaf.clone());
            self.leaves.len() as u32 - 1
        });
        self.exprs.leaf(index, varies, active)
    }

    pub fn data(&mut self, numbers: impl Into<Rc<Vec<Scalar>>>) -> Id {
        let numbers = numbers.into();
        match numbers.iter().all(|&number| number == numbers[0]) {
            true => self.exprs.constant(numbers[0].as_number()),
            false => self.load(Leaf::Data(numbers), false),
        }
    }

    pub fn leaf(&self, id: Id) -> Option<&Leaf> {
        match self.exprs.node(id) {
            Node::Leaf(index) => Some(&self.leaves[index as usize]),
            _ => None,
        }
    }

    pub fn numbers(&self, id: Id) -> Option<&[Scalar]> {
        match self.leaf(id)? {
            Leaf::Data(numbers) => Some(numbers),
            _ => None,
        }
    }

    /// Whether it depends on data alone.
    pub fn is_known(&self, id: Id) -> bool {
        self.exprs.number(id).is_some() || self.numbers(id).is_some()
    }

    pub fn slots(&self, id: Id) -> Option<&[SlotId]> {
        match self.leaf(id)? {
            Leaf::Slots(slots) => Some(slots),
            _ => None,
        }
    }

    /// Copies a loop's expressions, in order, for these of its rows. `load` makes
    /// the copy of a load from the slots that it now has.
    pub fn copy_rows(
        &mut self,
        exprs: &[Id],
        rows: &[usize],
        mut load: impl FnMut(&mut Bodies, Id, Vec<SlotId>) -> Id,
    ) -> FxHashMap<Id, Id> {
        let mut copies = FxHashMap::default();
        for &id in exprs {
            let copy = match (self.exprs.node(id), self.leaf(id).cloned()) {
                _ if !self.exprs.varies(id) => id,
                (Node::Apply(op, operands), _) => {
                    let operands = operands.map(|it| copies.get(&it).copied().unwrap_or(it));
                    self.apply(op, operands)
                }
                (_, Some(Leaf::Data(numbers))) => {
                    self.data(Vec::from_iter(rows.iter().map(|&row| numbers[row])))
                }
                (_, Some(Leaf::Slots(slots))) => {
                    load(self, id, rows.iter().map(|&row| slots[row]).collect())
                }
                _ => unreachable!("nothing else varies"),
            };
            copies.insert(id, copy);
        }
        copies
    }

    /// Whether any of the conditions is true.
    pub fn any(&mut self, conditions: &[Id]) -> Id {
        let conditions: BTreeSet<Id> = conditions.iter().copied().collect();
        conditions.into_iter().fold(Id::ZERO, |any, condition| {
            self.exprs.binary(Op::Or, any, condition)
        })
    }

    /// A uniform expression, and one that it multiplies to give `id`.
    pub fn split_uniform_factor(&mut self, id: Id) -> (Id, Id) {
        let (factor, rest) = match self.exprs.node(id) {
            Node::Apply(Op::NEGATE, [a, ..]) => (self.exprs.constant(-1.0), a),
            Node::Apply(Op::Multiply, [a, b, _])
                if self.exprs.varies(id) && !self.exprs.varies(a) =>
            {
                (a, b)
            }
            Node::Apply(Op::Multiply, [a, b, _])
                if self.exprs.varies(id) && !self.exprs.varies(b) =>
            {
                (b, a)
            }
            _ => return (Id::ONE, id),
        };
        let (inner, rest) = self.split_uniform_factor(rest);
        (self.exprs.binary(Op::Multiply, factor, inner), rest)
    }

    /// The parts of a sum in a loop, each with its factor.
    pub fn summands(&self, sum: Id) -> Vec<(Id, f64)> {
        let mut pending = BTreeMap::from([(sum, 1.0)]);
        let mut parts = Vec::new();
        while let Some((id, factor)) = pending.pop_last() {
            let mut pass = |id, factor| *pending.entry(id).or_insert(0.0) += factor;
            match self.exprs.node(id) {
                _ if !self.exprs.varies(id) => parts.push((id, factor)),
                Node::Apply(op @ (Op::Add | Op::Subtract), [a, b, _]) => {
                    pass(a, factor);
                    pass(b, if op == Op::Add { factor } else { -factor });
                }
                Node::Apply(Op::NEGATE, [a, ..]) => pass(a, -factor),
                Node::Apply(Op::Multiply, [k, a, _])
                    if let Some(k) = self.exprs.number(k).filter(|k| k.is_normal()) =>
                {
                    pass(a, k * factor);
                }
                _ => parts.push((id, factor)),
            }
        }
        parts.reverse();
        parts
    }

    pub fn add_scaled(&mut self, sum: Id, part: Id, factor: f64) -> Id {
        let part = self.exprs.scale(factor, part);
        self.exprs.binary(Op::Add, sum, part)
    }

    fn fold_data(&mut self, op: Op, operands: [Id; 3]) -> Option<Id> {
        let operand = |id| self.numbers(id).map(Ok).or(self.exprs.number(id).map(Err));
        let operands = [0, 1, 2].map(|index| {
            if index < op.arity() {
                operand(operands[index])
            } else {
                Some(Err(0.0))
            }
        });
        let operands = [operands[0]?, operands[1]?, operands[2]?];
        let rows = operands.iter().find_map(|operand| operand.ok())?.len();
        let at = |row: usize| {
            let of = |operand: Result<&[Scalar], f64>| {
                operand.map_or_else(|number| number, |data| data[row].as_number())
            };
            Scalar::from(op.eval([of(operands[0]), of(operands[1]), of(operands[2])]))
        };
        // Checks on data give one number for all rows, and need no room.
        let first = at(0);
        let same = (1..rows).take_while(|&row| at(row) == first).count() + 1;
        let numbers = std::iter::repeat_n(first, if same < rows { same } else { 1 })
            .chain((same..rows).map(at));
        Some(self.data(numbers.collect::<Vec<_>>()))
    }

    /// A power through `exp` and `log`, which have vector forms, and whose
    /// halves may be hoisted.
    fn expand_power(&mut self, base: Id, power: Id) -> Id {
        let [half, minus_one, infinity, nan] =
            [0.5, -1.0, f64::INFINITY, f64::NAN].map(|x| self.constant(x));
        let mut apply = |op, a, b, c| self.apply(op, [a, b, c]);
        let zero = Id::ZERO;
        let one = Id::ONE;
        let floor = Op::Unary(Unary::Floor);
        let size = apply(Op::Unary(Unary::Abs), base, zero, zero);
        let log = apply(Op::LOG, size, zero, zero);
        let exponent = apply(Op::Multiply, power, log, zero);
        let size = apply(Op::EXP, exponent, zero, zero);
        // A negative base needs a whole power, and an odd one keeps its sign.
        let halved = apply(Op::Multiply, half, power, zero);
        let [is_whole, is_even] = [power, halved].map(|x| {
            let floor = apply(floor, x, zero, zero);
            apply(Op::Equal, floor, x, zero)
        });
        let sign = apply(Op::Select, is_whole, minus_one, nan);
        let sign = apply(Op::Select, is_even, one, sign);
        let is_negative = apply(Op::Less, base, zero, zero);
        let sign = apply(Op::Select, is_negative, sign, one);
        let result = apply(Op::Multiply, sign, size, zero);
        let rises = apply(Op::Less, zero, power, zero);
        let at_zero = apply(Op::Select, rises, zero, infinity);
        let [is_zero, is_flat] = [base, power].map(|x| apply(Op::Equal, x, zero, zero));
        let result = apply(Op::Select, is_zero, at_zero, result);
        apply(Op::Select, is_flat, one, result)
    }
}

impl Algebra for Bodies {
    type Value = Id;

    fn constant(&mut self, value: f64) -> Id {
        self.exprs.constant(value)
    }

    fn apply(&mut self, op: Op, operands: [Id; 3]) -> Id {
        if op == Op::Rare {
            return operands[0];
        }
        if let Some(folded) = self.fold_data(op, operands) {
            return folded;
        }
        let id = self.exprs.apply(op, operands);
        match self.exprs.matches(Op::Pow, id) {
            // Powers that need no derivative may be of whole numbers, and stay
            // exact.
            Some([base, power, _]) if self.exprs.varies(id) && self.exprs.is_active(id) => {
                self.expand_power(base, power)
            }
            _ => id,
        }
    }
}
