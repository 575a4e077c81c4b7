//! Proving conjugacy, by writing a term as a sum of simple functions of one
//! parameter.
//!
//! A *form* is a sum of statistics of the parameter, such as `x^2` and
//! `log(x)`, with coefficients that don't depend on it. Forms follow the term's
//! arithmetic by the rules of algebra, so how a density was named or written
//! makes no difference. An operation with no rule leaves its term to be
//! evaluated as it stands.

use ergode_jit::ir::Unary;
use smallvec::{SmallVec, smallvec};

use super::Statistic;
use super::interval::Interval;
use super::net::{Net, NodeKind, scalar};
use crate::arithmetic::Key;
use crate::scalar::Op;
use crate::value::Scalar;

/// Higher powers would lose digits as they are multiplied out, and belong to no
/// family.
const MAX_HALVES: f64 = 4.0;

/// A statistic of an input.
pub type Monomial = (u32, Statistic);

pub const CONSTANT: Monomial = (0, Statistic::Power(0));

/// In order of parts, with none twice.
pub type StatisticSum = SmallVec<[(Monomial, Scalar); 3]>;

/// The forms of the nodes of the latest cone, in some inputs.
pub struct StatisticSums<'c> {
    cone: &'c [u32],
    forms: Vec<Option<StatisticSum>>,
}

impl<'c> StatisticSums<'c> {
    /// The cone must have every node that depends on a slot in `slots`.
    pub fn find(net: &mut Net, cone: &'c [u32], slots: std::ops::Range<u32>) -> StatisticSums<'c> {
        let mut found = StatisticSums {
            cone,
            forms: Vec::with_capacity(cone.len()),
        };
        for &id in cone {
            let node = net.nodes[id as usize];
            let operands = net.operands(id);
            let form = match node.kind {
                NodeKind::Input(slot) if slots.contains(&slot) => {
                    Some(smallvec![((id, Statistic::Power(2)), Scalar::ONE)])
                }
                _ if operands
                    .iter()
                    .all(|&operand| found.is_constant(net, operand)) =>
                {
                    Some(constant(scalar(id)))
                }
                // The sides are equal, but for rounding.
                NodeKind::Op(Op::Select) if net.matches::<1>(Op::Rare, operands[0]).is_some() => {
                    found.of(net, operands[2])
                }
                kind => {
                    let operands: Option<SmallVec<[StatisticSum; 3]>> =
                        operands.iter().map(|&x| found.of(net, x)).collect();
                    operands.and_then(|operands| apply(net, node.key(), kind, &operands))
                }
            };
            found.forms.push(form);
        }
        found
    }

    pub fn of(&self, net: &Net, scalar: Scalar) -> Option<StatisticSum> {
        net.place(self.cone, scalar)
            .map_or_else(|| Some(constant(scalar)), |place| self.forms[place].clone())
    }

    pub fn is_constant(&self, net: &Net, scalar: Scalar) -> bool {
        net.place(self.cone, scalar).is_none_or(
            |place| matches!(self.forms[place].as_deref(), Some(&[(CONSTANT, same)]) if same == scalar),
        )
    }
}

fn constant(value: Scalar) -> StatisticSum {
    smallvec![(CONSTANT, value)]
}

fn as_constant(form: &StatisticSum) -> Option<Scalar> {
    match form[..] {
        [] => Some(Scalar::ZERO),
        [(CONSTANT, value)] => Some(value),
        _ => None,
    }
}

fn apply(
    net: &mut Net,
    key: Key,
    kind: NodeKind,
    operands: &[StatisticSum],
) -> Option<StatisticSum> {
    let plus = &constant(Scalar::ONE);
    let minus = &constant((-1.0).into());
    match (kind, operands) {
        (NodeKind::Op(Op::Add), [a, b]) => products(net, key, [(plus, a), (plus, b)]),
        (NodeKind::Op(Op::Subtract), [a, b]) => products(net, key, [(plus, a), (minus, b)]),
        (NodeKind::Op(Op::NEGATE), [a]) => products(net, key, [(minus, a)]),
        (NodeKind::Op(Op::Multiply), [a, b]) => products(net, key, [(a, b)]),
        (NodeKind::Dot, _) => products(
            net,
            key,
            operands.iter().zip(&operands[operands.len() / 2..]),
        ),
        (NodeKind::Op(Op::Divide), [a, b]) => {
            let reciprocal = raise(net, key, b, -1.0)?;
            products(net, key, [(a, &reciprocal)])
        }
        (NodeKind::Op(Op::Unary(Unary::Sqrt)), [a]) => raise(net, key, a, 0.5),
        (NodeKind::Op(Op::Pow), [a, b]) => raise(net, key, a, as_constant(b)?.number()?),
        (NodeKind::Op(Op::LOG), [a]) => log(net, key, a),
        (NodeKind::Op(Op::Unary(Unary::Log1p)), [a]) => {
            let sum = products(net, key, [(plus, plus), (plus, a)])?;
            log(net, key, &sum)
        }
        (NodeKind::Op(Op::Select), [condition, then, otherwise]) => {
            let condition = as_constant(condition)?;
            let mut form: StatisticSum = then.iter().chain(otherwise).copied().collect();
            form.sort_by_key(|&(part, _)| part);
            form.dedup_by_key(|(part, _)| *part);
            for (part, coefficient) in &mut form {
                let [then, otherwise] = [then, otherwise].map(|side| {
                    side.iter()
                        .find(|(own, _)| own == part)
                        .map_or(Scalar::ZERO, |&(_, value)| value)
                });
                *coefficient = net.op(part.1.key(key), Op::Select, &[condition, then, otherwise]);
            }
            Some(form)
        }
        _ => None,
    }
}

/// The sum of the products of pairs, multiplied out.
fn products<'f>(
    net: &mut Net,
    key: Key,
    pairs: impl IntoIterator<Item = (&'f StatisticSum, &'f StatisticSum)>,
) -> Option<StatisticSum> {
    let mut products = SmallVec::<[(Monomial, Scalar, Scalar); 6]>::new();
    for (left, right) in pairs {
        for (&(p, a), &(q, b)) in left
            .iter()
            .flat_map(|left| right.iter().map(move |right| (left, right)))
        {
            let part = match (p, q) {
                (CONSTANT, part) | (part, CONSTANT) => part,
                ((x, Statistic::Power(p)), (y, Statistic::Power(q))) if x == y => {
                    power(x, f64::from(p + q))?
                }
                _ => return None,
            };
            products.push((part, a, b));
        }
    }
    products.sort_by_key(|&(part, ..)| part);
    let sum = |same: &[(Monomial, Scalar, Scalar)]| {
        (
            same[0].0,
            net.products(same[0].0.1.key(key), same.iter().map(|&(_, a, b)| (a, b))),
        )
    };
    Some(
        products
            .chunk_by(|a, b| a.0 == b.0)
            .map(sum)
            .filter(|&(_, sum)| sum != Scalar::ZERO)
            .collect(),
    )
}

fn power(input: u32, halves: f64) -> Option<Monomial> {
    let part = if halves == 0.0 {
        CONSTANT
    } else {
        (input, Statistic::Power(halves as i8))
    };
    (halves.fract() == 0.0 && halves.abs() <= MAX_HALVES).then_some(part)
}

fn support(net: &Net, input: u32) -> Interval {
    net.nodes[input as usize].interval
}

fn raise(net: &mut Net, key: Key, form: &StatisticSum, exponent: f64) -> Option<StatisticSum> {
    let [(part @ (input, Statistic::Power(halves)), coefficient)] = form[..] else {
        return None;
    };
    if part != CONSTANT && exponent.fract() != 0.0 && support(net, input).low <= 0.0 {
        return None;
    }
    let coefficient = match exponent {
        -1.0 => net.op(key, Op::Divide, &[Scalar::ONE, coefficient]),
        0.5 => net.op(key, Unary::Sqrt.into(), &[coefficient]),
        _ => net.op(key, Op::Pow, &[coefficient, exponent.into()]),
    };
    Some(smallvec![(
        power(input, f64::from(halves) * exponent)?,
        coefficient
    )])
}

fn log(net: &mut Net, key: Key, form: &StatisticSum) -> Option<StatisticSum> {
    let (part, coefficient, scale) = match form[..] {
        [(part @ (input, Statistic::Power(halves)), scale)]
            if part != CONSTANT && support(net, input).low > 0.0 =>
        {
            ((input, Statistic::Log), f64::from(halves) / 2.0, scale)
        }
        [(CONSTANT, scale), ((input, Statistic::Power(2)), slope)]
            if scale.number()? == -slope.number()? && support(net, input).high < 1.0 =>
        {
            ((input, Statistic::Log1m), 1.0, scale)
        }
        _ => return None,
    };
    Some(smallvec![
        (CONSTANT, net.op(key, Op::LOG, &[scale])),
        (part, coefficient.into())
    ])
}

impl Statistic {
    /// The key for the work on its coefficient.
    pub(super) fn key(self, key: Key) -> Key {
        key.part(match self {
            Statistic::Power(halves) => 16 + usize::from(halves as u8),
            Statistic::Log => 14,
            Statistic::Log1m => 15,
        })
    }
}
