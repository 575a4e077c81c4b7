//! Sums over the values of ints, as nodes of a net.

use ergode_jit::ir::Unary;

use super::linear::{Linear, shape};
use crate::arithmetic::Key;
use crate::derived::conditional::net::{Net, NodeKind};
use crate::routine::Operation;
use crate::scalar::Op;
use crate::value::Scalar;

/// The highest power of a probability that is multiplied out.
const HIGHEST_POWER: f64 = 8.0;

/// Two terms that add up to the log of the sum of some exponentials. Appends
/// those exponentials, over the greatest, to `weights`.
pub fn log_sum_exp(net: &mut Net, logs: &[Scalar], weights: &mut Vec<Scalar>) -> [Scalar; 2] {
    let key = shape(net, logs.iter().copied()).part(logs.len());
    if let &[a, b] = logs {
        let is_second = net.op(key, Op::Less, &[a, b]);
        let high = net.op(key.part(0), Op::Select, &[is_second, b, a]);
        let low = net.op(key.part(1), Op::Select, &[is_second, a, b]);
        let gap = net.op(key, Op::Subtract, &[low, high]);
        let ratio = net.op(key, Op::EXP, &[gap]);
        let total = net.op(key, Op::Add, &[Scalar::ONE, ratio]);
        weights.push(net.op(key.part(2), Op::Select, &[is_second, ratio, Scalar::ONE]));
        weights.push(net.op(key.part(3), Op::Select, &[is_second, Scalar::ONE, ratio]));
        return [high, net.op(key, Op::LOG, &[total])];
    }
    let first = weights.len();
    let high = relative_exponentials(net, logs, weights);
    let total = net.products(key, weights[first..].iter().map(|&it| (Scalar::ONE, it)));
    [high, net.op(key, Op::LOG, &[total])]
}

/// Appends the exponential of each log less the greatest, which it returns as a
/// constant.
fn relative_exponentials(net: &mut Net, logs: &[Scalar], weights: &mut Vec<Scalar>) -> Scalar {
    let key = shape(net, logs.iter().copied()).part(logs.len());
    let high = net.make(key, NodeKind::Fold(Op::Max), logs);
    let high = net.op(key, Op::Freeze, &[high]);
    for &log in logs {
        let key = key.part(net.node(log).map_or(0, |node| node.key().0 as usize));
        let gap = net.op(key, Op::Subtract, &[log, high]);
        weights.push(net.op(key, Op::EXP, &[gap]));
    }
    high
}

/// The results of a routine that has one input.
pub fn call(net: &mut Net, operation: Operation, input: &[Scalar]) -> Vec<Scalar> {
    if input.is_empty() {
        return Vec::new();
    }
    let key = Key(3).part(net.operations.len());
    let call = net.call(key, &operation, &[input]);
    net.results(key, call, &operation)
}

/// The exponentials of a table's cells, which are scaled to be at most one, and
/// the log of the scale. `logs` are the cells' nodes.
pub fn exponentials(net: &mut Net, cells: &[Linear], logs: &[Scalar]) -> (Vec<Scalar>, Scalar) {
    let possible = cells.iter().filter(|cell| cell.is_possible());
    let shift = possible.map(|cell| cell.constant).fold(f64::MIN, f64::max);
    let products = cells.iter().map(|cell| product(net, cell, shift));
    match products.collect() {
        Some(products) => (products, shift.into()),
        None => {
            let mut weights = Vec::new();
            let high = relative_exponentials(net, logs, &mut weights);
            (weights, high)
        }
    }
}

/// The exponential of a cell less `shift`, if that is a product of
/// probabilities.
fn product(net: &mut Net, cell: &Linear, shift: f64) -> Option<Scalar> {
    if !cell.is_possible() {
        return Some(Scalar::ZERO);
    }
    let mut factors = Vec::new();
    for &(log, power) in &cell.items {
        let chance = match net.matches(Op::Unary(Unary::Log1p), log) {
            Some([x]) => net.op(shape(net, [x].into_iter()), Op::Add, &[Scalar::ONE, x]),
            None => net.matches::<1>(Op::LOG, log)?[0],
        };
        let bounds = net.interval(chance);
        let is_whole = power.fract() == 0.0 && (1.0..=HIGHEST_POWER).contains(&power);
        (is_whole && bounds.low >= 0.0 && bounds.high <= 1.0).then_some(())?;
        factors.extend(std::iter::repeat_n(chance, power as usize));
    }
    factors.push(libm::exp(cell.constant - shift).into());
    let mut key = shape(net, factors.iter().copied()).part(factors.len());
    Some(fold(net, &mut key, Op::Multiply, &factors))
}

/// The sum of a row of a bucket, given the factors of each cell. Appends the
/// cells to `weights`.
pub fn sum_row(
    net: &mut Net,
    key: &mut Key,
    cells: &[Vec<Scalar>],
    weights: &mut Vec<Scalar>,
) -> Scalar {
    let first = weights.len();
    weights.extend(cells.iter().map(|cell| match cell.contains(&Scalar::ZERO) {
        true => Scalar::ZERO,
        false => fold(net, key, Op::Multiply, cell),
    }));
    fold(net, key, Op::Add, &weights[first..])
}

/// Combines some nodes, and moves `key` on for each operation.
fn fold(net: &mut Net, key: &mut Key, op: Op, nodes: &[Scalar]) -> Scalar {
    nodes[1..].iter().fold(nodes[0], |total, &node| {
        *key = key.part(0);
        net.op(*key, op, &[total, node])
    })
}
