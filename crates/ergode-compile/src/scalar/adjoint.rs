//! Reverse-mode differentiation of expressions.
//!
//! A zero adjoint must contribute zero even against a partial that is infinite
//! or NaN, as on the untaken side of a select. Guarding every product would
//! double the work, so an adjoint carries the condition under which it counts,
//! and that is applied only where paths meet or end.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::{Exprs, Id, Node, Op, pullback};

/// `value` where `when` is true, and zero elsewhere.
#[derive(Debug, Clone, Copy)]
pub struct Adjoint {
    value: Id,
    when: Id,
    /// Whether `value` is zero elsewhere anyway, as it stays through sums and
    /// constant factors.
    is_settled: bool,
}

impl Adjoint {
    pub fn always(value: Id) -> Self {
        Adjoint {
            value,
            when: Id::ONE,
            is_settled: true,
        }
    }

    /// An adjoint that may stand for untaken or unused work by being zero.
    pub fn unless_zero(exprs: &mut Exprs, value: Id) -> Self {
        Adjoint {
            value,
            when: exprs.binary(Op::NotEqual, value, Id::ZERO),
            is_settled: true,
        }
    }

    pub fn is_conditional(self) -> bool {
        self.when != Id::ONE
    }

    /// A factor that `split` takes out of it, and the rest.
    pub fn factored(self, split: impl FnOnce(Id) -> (Id, Id)) -> (Id, Adjoint) {
        let (factor, value) = split(self.value);
        (
            factor,
            Adjoint {
                value,
                is_settled: self.is_settled && factor == Id::ONE,
                ..self
            },
        )
    }

    pub fn times(self, exprs: &mut Exprs, factor: Id) -> Adjoint {
        let is_settled = self.is_settled && exprs.number(factor).is_some_and(f64::is_finite);
        Adjoint {
            value: exprs.binary(Op::Multiply, factor, self.value),
            is_settled,
            ..self
        }
    }

    pub fn settle(self, exprs: &mut Exprs) -> Id {
        if self.is_settled {
            self.value
        } else {
            exprs.select(self.when, self.value, Id::ZERO)
        }
    }

    fn plus(self, other: Adjoint, exprs: &mut Exprs) -> Adjoint {
        if self.when == other.when {
            let is_settled = self.is_settled && other.is_settled;
            return Adjoint {
                value: exprs.binary(Op::Add, self.value, other.value),
                when: self.when,
                is_settled,
            };
        }
        if let Some((shared, condition)) = fork(exprs, self.when, other.when) {
            return Adjoint {
                value: exprs.select(condition, self.value, other.value),
                when: shared,
                is_settled: false,
            };
        }
        let a = self.settle(exprs);
        let b = other.settle(exprs);
        Adjoint {
            value: exprs.binary(Op::Add, a, b),
            when: exprs.binary(Op::Or, self.when, other.when),
            is_settled: true,
        }
    }
}

/// Finds `p` and `c` such that `first` is `p && c` and `second` is `p && !c`.
fn fork(exprs: &Exprs, first: Id, second: Id) -> Option<(Id, Id)> {
    let splits = |id| {
        let both = exprs.matches(Op::And, id).map(|[a, b, _]| [(a, b), (b, a)]);
        both.into_iter().flatten().chain([(Id::ONE, id)])
    };
    let negates = |a, b| {
        exprs
            .matches(Op::Not, a)
            .is_some_and(|[inner, ..]| inner == b)
    };
    splits(first)
        .find(|&(p, c)| splits(second).any(|(q, d)| p == q && (negates(c, d) || negates(d, c))))
}

/// The adjoints that have not been passed on to operands yet.
#[derive(Default)]
pub struct Adjoints {
    pending: BTreeMap<Id, SmallVec<[Adjoint; 2]>>,
}

impl Adjoints {
    pub fn add(&mut self, exprs: &mut Exprs, id: Id, adjoint: Adjoint) {
        if !exprs.is_active(id) || adjoint.when == Id::ZERO || adjoint.value == Id::ZERO {
            return;
        }
        let parts = self.pending.entry(id).or_default();
        match parts
            .iter_mut()
            .rev()
            .take(8)
            .find(|part| part.when == adjoint.when)
        {
            Some(part) => *part = part.plus(adjoint, exprs),
            None => parts.push(adjoint),
        }
    }

    /// Passes back the adjoints of the expressions from `first` on, and returns
    /// those that arrive at a leaf or at an expression that fails `enter`.
    pub fn sweep(
        &mut self,
        exprs: &mut Exprs,
        first: Id,
        enter: impl Fn(&Exprs, Id) -> bool,
    ) -> Vec<(Id, Adjoint)> {
        let mut arrived = Vec::new();
        while let Some(entry) = self
            .pending
            .last_entry()
            .filter(|entry| *entry.key() >= first)
        {
            let (id, parts) = entry.remove_entry();
            let adjoint = parts[1..]
                .iter()
                .fold(parts[0], |sum, &part| sum.plus(part, exprs));
            match exprs.node(id) {
                Node::Apply(op, operands) if enter(exprs, id) => {
                    self.pass(exprs, op, operands, id, adjoint)
                }
                _ => arrived.push((id, adjoint)),
            }
        }
        arrived
    }

    fn pass(&mut self, exprs: &mut Exprs, op: Op, operands: [Id; 3], result: Id, adjoint: Adjoint) {
        let Adjoint {
            value,
            mut when,
            is_settled,
        } = adjoint;
        if op == Op::Select {
            let [condition, then, otherwise] = operands;
            let taken = exprs.binary(Op::NotEqual, Id::ZERO, condition);
            for (side, taken) in [(then, taken), (otherwise, exprs.unary(Op::Not, taken))] {
                let when = exprs.binary(Op::And, when, taken);
                self.add(
                    exprs,
                    side,
                    Adjoint {
                        value,
                        when,
                        is_settled: false,
                    },
                );
            }
            return;
        }
        // A mixture weights the log of a zero probability by an adjoint that
        // has underflowed.
        if op == Op::LOG {
            let nonzero = exprs.binary(Op::NotEqual, value, Id::ZERO);
            when = exprs.binary(Op::And, when, nonzero);
        }
        let is_linear = matches!(op, Op::Add | Op::Subtract | Op::NEGATE)
            || (op == Op::Multiply && exprs.number(operands[0]).is_some_and(f64::is_finite));
        for (index, &operand) in operands.iter().enumerate().take(op.arity()) {
            if op.differentiates(index) && exprs.is_active(operand) {
                let value = pullback(exprs, op, operands, result, index, value);
                self.add(
                    exprs,
                    operand,
                    Adjoint {
                        value,
                        when,
                        is_settled: is_settled && is_linear,
                    },
                );
            }
        }
    }
}
