//! Making nodes, simplified by algebra and by their bounds.

use ergode_jit::ir::Unary;
use smallvec::SmallVec;

use super::{Interval, Net, NodeKind, id_of};
use crate::arithmetic::Key;
use crate::interpret::SEPARATE_CASES;
use crate::routine::Operation;
use crate::scalar::Op;
use crate::value::Scalar;

/// How many operations a new one is compared with. Solvers are never equal, and
/// may be many.
const COMPARED: usize = 32;

impl Net {
    /// Any kind of node, simplified.
    pub fn make(&mut self, key: Key, kind: NodeKind, operands: &[Scalar]) -> Scalar {
        match kind {
            NodeKind::Op(op) => self.op(key, op, operands),
            NodeKind::Dot => {
                let (left, right) = operands.split_at(operands.len() / 2);
                self.products(key, left.iter().copied().zip(right.iter().copied()))
            }
            NodeKind::Fold(op) => {
                let mut intervals = operands.iter().map(|&item| self.interval(item));
                let first = intervals.next().expect("a fold has items");
                let interval = intervals.fold(first, |a, b| Interval::of(op, [a, b, b]));
                match operands.iter().any(|item| item.is_symbol()) && operands.len() > 1 {
                    true => self.intern(key, kind, operands, interval),
                    false => operands[1..]
                        .iter()
                        .fold(operands[0], |a, &b| self.op(key, op, &[a, b])),
                }
            }
            NodeKind::Table => {
                let hull = operands
                    .iter()
                    .map(|&item| self.interval(item))
                    .reduce(Interval::hull);
                self.intern(key, kind, operands, hull.unwrap_or(Interval::ANY))
            }
            NodeKind::Take => self
                .item(operands[0], operands[1])
                .unwrap_or_else(|| self.intern(key, kind, operands, self.interval(operands[0]))),
            NodeKind::Check if operands[0] == Scalar::ZERO => Scalar::ZERO,
            NodeKind::Check | NodeKind::Routine(_) => {
                self.intern(key, kind, operands, Interval::FINITE)
            }
            NodeKind::Input(_) => unreachable!("inputs are made once"),
        }
    }

    /// The item of a table, if its offset is a number.
    pub fn item(&self, table: Scalar, offset: Scalar) -> Option<Scalar> {
        let table = id_of(table).filter(|&id| self.nodes[id as usize].kind == NodeKind::Table)?;
        let items = self.operands(table);
        Some(items[(offset.number()? as usize).min(items.len() - 1)])
    }

    /// A call of a routine.
    pub fn call(&mut self, key: Key, operation: &Operation, inputs: &[&[Scalar]]) -> Scalar {
        let tables: Vec<Scalar> = inputs
            .iter()
            .map(|input| self.make(key, NodeKind::Table, input))
            .collect();
        let mut compared = self.operations.iter().take(COMPARED);
        let number = compared.position(|known| known.is_same(operation));
        let number = number.unwrap_or_else(|| {
            self.operations.push(operation.clone());
            self.operations.len() - 1
        });
        self.make(key, NodeKind::Routine(number as u32), &tables)
    }

    pub fn results(&mut self, key: Key, call: Scalar, operation: &Operation) -> Vec<Scalar> {
        (0..operation.routine().outputs())
            .map(|at| self.make(key, NodeKind::Take, &[call, (at as f64).into()]))
            .collect()
    }

    pub fn op(&mut self, key: Key, op: Op, operands: &[Scalar]) -> Scalar {
        let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).copied().unwrap_or(Scalar::ZERO));
        // Even where the data call for the careful side, conjugacy is read from
        // the other.
        if op == Op::Rare && a == Scalar::ONE {
            return self.intern(key, NodeKind::Op(op), &[a], Interval::TRUTH);
        }
        if let [Some(a), Some(b), Some(c)] = [a, b, c].map(Scalar::number) {
            return op.eval([a, b, c]).into();
        }
        if let Some(simpler) = self.simplify(key, op, [a, b, c]) {
            return simpler;
        }
        let interval = match op {
            Op::Multiply if a == b => self.interval(a).squared(),
            Op::Select if self.is_minus_abs([a, b, c]) => {
                let size = Interval::of(Op::Unary(Unary::Abs), [self.interval(c); 3]);
                Interval::of(Op::NEGATE, [size; 3])
            }
            _ => Interval::of(op, [a, b, c].map(|operand| self.interval(operand))),
        };
        if let Some(value) = interval.value() {
            return (value + 0.0).into();
        }
        // Every statement that tests an int then shares one site for each
        // value.
        let key = match (op, self.int_input(a), b.number()) {
            (Op::Equal, Some(int), Some(value)) => {
                self.case_key(self.nodes[int as usize].key(), int, value)
            }
            _ => key,
        };
        self.intern(key, NodeKind::Op(op), &operands[..op.arity()], interval)
    }

    /// The key for work that is done for one value of an int.
    pub fn case_key(&self, key: Key, int: u32, value: f64) -> Key {
        key.part(if self.count(int) <= SEPARATE_CASES {
            value as i64 as usize
        } else {
            usize::MAX / 2
        })
    }

    fn simplify(&mut self, key: Key, op: Op, [a, b, c]: [Scalar; 3]) -> Option<Scalar> {
        let known = |net: &Net, scalar| net.interval(scalar).truth();
        Some(match op {
            Op::Freeze if !self.differentiates => a,
            Op::LOG if self.differentiates => self.matches::<1>(Op::EXP, a)?[0],
            Op::Add if a == Scalar::ZERO => b,
            Op::Add | Op::Subtract if b == Scalar::ZERO => a,
            Op::Subtract if self.is_rounded_copy(a, b) => Scalar::ZERO,
            Op::Multiply if a == Scalar::ONE => b,
            Op::Multiply | Op::Divide | Op::Pow if b == Scalar::ONE => a,
            Op::Pow if b.number() == Some(2.0) => self.op(key, Op::Multiply, &[a, a]),
            Op::Equal | Op::NotEqual if a == b && !self.interval(a).may_be_nan() => {
                f64::from(op == Op::Equal).into()
            }
            Op::Equal if !a.is_symbol() => self.op(key, op, &[b, a]),
            Op::NotEqual if b == Scalar::ZERO && self.is_truth(a) => a,
            Op::And | Op::Or if a == b || known(self, b) == Some(op == Op::And) => {
                self.truth(key, a)
            }
            Op::And | Op::Or if known(self, a) == Some(op == Op::And) => self.truth(key, b),
            Op::Select
                if b == c || known(self, a) == Some(true) || (a == b && c == Scalar::ZERO) =>
            {
                b
            }
            Op::Select if known(self, a) == Some(false) => c,
            Op::Select if !self.is_truth(a) => {
                let condition = self.truth(key, a);
                self.op(key, op, &[condition, b, c])
            }
            Op::Select if c == Scalar::ZERO && self.is_truth(b) => self.op(key, Op::And, &[a, b]),
            Op::Select if b == Scalar::ONE && self.is_truth(c) => self.op(key, Op::Or, &[a, c]),
            // `if (...) lp += x` must stay a sum, or all that came before would
            // depend on the condition.
            Op::Select => {
                let sums = [b, c].map(|side| self.matches(Op::Add, side));
                let (shared, then, otherwise) = match sums {
                    [Some([shared, then]), _] if shared == c => (shared, then, Scalar::ZERO),
                    [_, Some([shared, otherwise])] if shared == b => {
                        (shared, Scalar::ZERO, otherwise)
                    }
                    [Some([shared, then]), Some([same, otherwise])]
                        if shared == same && shared.is_symbol() =>
                    {
                        (shared, then, otherwise)
                    }
                    _ => return None,
                };
                let extra = self.op(key.part(0), op, &[a, then, otherwise]);
                self.op(key, Op::Add, &[shared, extra])
            }
            _ => return None,
        })
    }

    /// Whether `copy` is `1 - (1 - x)`. The library corrects for what that
    /// loses to rounding, and the correction's terms would hide conjugacy.
    fn is_rounded_copy(&self, copy: Scalar, x: Scalar) -> bool {
        let Some([Scalar::ONE, complement]) = self.matches(Op::Subtract, copy) else {
            return false;
        };
        self.matches(Op::Subtract, complement) == Some([Scalar::ONE, x])
            && self.interval(x).is_finite()
    }

    /// Whether a select is `x > 0 ? -x : x`. Knowing its sign shows that
    /// `inv_logit` gives a probability.
    fn is_minus_abs(&self, [condition, then, x]: [Scalar; 3]) -> bool {
        self.matches(Op::Less, condition) == Some([Scalar::ZERO, x])
            && self.matches(Op::NEGATE, then) == Some([x])
    }

    fn is_truth(&self, scalar: Scalar) -> bool {
        scalar == Scalar::ZERO
            || scalar == Scalar::ONE
            || self
                .node(scalar)
                .is_some_and(|node| matches!(node.kind, NodeKind::Op(op) if op.gives_truth()))
    }

    /// One where `condition` is true, and zero elsewhere.
    pub fn truth(&mut self, key: Key, condition: Scalar) -> Scalar {
        self.op(key.part(1), Op::NotEqual, &[condition, Scalar::ZERO])
    }

    /// The sum of the products of pairs.
    pub fn products(
        &mut self,
        key: Key,
        pairs: impl IntoIterator<Item = (Scalar, Scalar)>,
    ) -> Scalar {
        let [mut left, mut right]: [SmallVec<[Scalar; 16]>; 2] = Default::default();
        let mut constant = 0.0;
        let mut interval = Interval::point(0.0);
        for (a, b) in pairs {
            if let (Some(a), Some(b)) = (a.number(), b.number()) {
                constant += a * b;
                continue;
            }
            let product = match a == b {
                true => self.interval(a).squared(),
                false => Interval::of(Op::Multiply, [a, b, b].map(|x| self.interval(x))),
            };
            if product.truth() != Some(false) {
                interval = Interval::of(Op::Add, [interval, product, product]);
                left.push(a);
                right.push(b);
            }
        }
        if constant != 0.0 {
            interval = Interval::of(Op::Add, [interval, Interval::point(constant), interval]);
            left.push(constant.into());
            right.push(Scalar::ONE);
        }
        match left.len() {
            0 => Scalar::ZERO,
            1 => self.op(key, Op::Multiply, &[left[0], right[0]]),
            _ => {
                left.extend_from_slice(&right);
                self.intern(key, NodeKind::Dot, &left, interval)
            }
        }
    }
}
