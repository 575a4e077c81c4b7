//! The log density as a list of small terms, each under a guard.
//!
//! The smaller the terms, the fewer parameters each ties together. So sums are
//! taken apart, and a term such as `normal(y | mu[z], 1)` becomes one for each
//! value of `z`, with only one `mu[k]` in it.

use rustc_hash::FxHashMap;

use super::net::{Few, Net, NodeKind, id_of, scalar};
use super::tracer::MAX_SIZE;
use crate::scalar::Op;
use crate::value::Scalar;

/// The most cases that a term is split into.
const MAX_CASES: usize = 1024;

/// `weight * value` where `guard` is one, and nothing where it is zero.
#[derive(Clone, Copy)]
pub struct Term {
    pub guard: Scalar,
    pub value: Scalar,
    pub weight: f64,
}

/// The first of some selectors, if together they have few enough cases.
pub fn first_within_limit(net: &Net, selectors: Few) -> Option<u32> {
    let mut ids = selectors.ids()?;
    let cases = ids
        .clone()
        .fold(1, |cases: usize, id| cases.saturating_mul(net.count(id)));
    ids.next().filter(|_| cases <= MAX_CASES)
}

/// Takes terms apart for as long as the budget lasts. Wherever it stops, their
/// sum is the same.
pub fn separate(net: &mut Net, mut pending: Vec<Term>) -> Vec<Term> {
    let budget = net.work + super::BASE_BUDGET + 32 * net.size();
    let mut terms = Vec::<Term>::new();
    let mut unguarded = FxHashMap::default();
    pending.reverse();
    while let Some(term) = pending.pop() {
        let start = pending.len();
        let is_constant = !term.guard.is_symbol() && !term.value.is_symbol();
        net.work += 1;
        if is_constant || term.guard == Scalar::ZERO || term.value == Scalar::ZERO {
            continue;
        }
        if net.work < budget
            && net.size() < MAX_SIZE
            && (spread(net, term, &mut pending) || split(net, term, &mut pending))
        {
            pending[start..].reverse();
            continue;
        }
        // Many rows share a term such as `log(sigma)`.
        let place = match term.guard {
            Scalar::ONE => *unguarded.entry(term.value).or_insert(terms.len()),
            _ => terms.len(),
        };
        match terms.get_mut(place) {
            Some(same) if same.weight.signum() == term.weight.signum() => {
                same.weight += term.weight
            }
            _ => terms.push(term),
        }
    }
    terms
}

/// Appends the parts of a sum or the sides of a select, or returns false.
pub fn spread(net: &mut Net, term: Term, parts: &mut Vec<Term>) -> bool {
    let Some(id) = id_of(term.value) else {
        return false;
    };
    let node = net.nodes[id as usize];
    let operands = net.operands(id);
    let start = parts.len();
    let mut product = |a: Scalar, b: Scalar| {
        let part = a
            .number()
            .filter(|a| a.is_finite())
            .map(|factor| (b, factor))
            .or(b.number().map(|factor| (a, factor)));
        let part = part.map(|(value, factor)| Term {
            value,
            weight: term.weight * factor,
            ..term
        });
        part.filter(|part| part.weight.is_normal())
            .map(|part| parts.push(part))
            .is_some()
    };
    let plus = Scalar::ONE;
    let minus = Scalar::from(-1.0);
    let half = operands.len() / 2;
    let is_sum = match (node.kind, operands) {
        (NodeKind::Op(Op::Add), &[a, b]) => product(plus, a) && product(plus, b),
        (NodeKind::Op(Op::Subtract), &[a, b]) => product(plus, a) && product(minus, b),
        (NodeKind::Op(Op::NEGATE), &[a]) => product(minus, a),
        (NodeKind::Op(Op::Multiply), &[a, b]) => product(a, b),
        (NodeKind::Op(Op::Divide), &[a, b]) => {
            b.number().is_some_and(|b| product(b.recip().into(), a))
        }
        (NodeKind::Dot, _) => {
            let operands = operands.to_vec();
            for (&a, &b) in operands[..half].iter().zip(&operands[half..]) {
                if !product(a, b) {
                    let value = net.op(node.key(), Op::Multiply, &[a, b]);
                    product(plus, value);
                }
            }
            true
        }
        (NodeKind::Op(Op::Select), &[condition, then, otherwise]) => {
            // A chain of selects is better split by its int, whose cases have
            // simple guards. A branch on reals parts no parameters.
            let on_reals = net
                .node(condition)
                .is_some_and(|condition| condition.has_reals);
            if then.is_symbol()
                && otherwise.is_symbol()
                && (on_reals || first_within_limit(net, node.selectors).is_some())
            {
                return false;
            }
            spread_select(net, term, parts)
        }
        _ => false,
    };
    if !is_sum {
        parts.truncate(start);
    }
    is_sum
}

/// Appends the sides of a select, or returns false.
pub fn spread_select(net: &mut Net, term: Term, parts: &mut Vec<Term>) -> bool {
    let select = net.matches(Op::Select, term.value);
    let Some(([condition, then, otherwise], &node)) = select.zip(net.node(term.value)) else {
        return false;
    };
    for (side, value) in [then, otherwise]
        .into_iter()
        .enumerate()
        .filter(|&(_, value)| value != Scalar::ZERO)
    {
        let key = node.key().part(side);
        let taken = if side == 0 {
            condition
        } else {
            net.op(key, Op::Not, &[condition])
        };
        parts.push(Term {
            guard: net.op(key, Op::And, &[term.guard, taken]),
            value,
            ..term
        });
    }
    true
}

/// Appends the cases of a term by one of its selectors, or returns false.
fn split(net: &mut Net, term: Term, parts: &mut Vec<Term>) -> bool {
    let nodes = [term.guard, term.value].map(|root| net.node(root).copied());
    let selectors = nodes
        .iter()
        .flatten()
        .fold(Few::NONE, |few, node| few.union(node.selectors));
    let Some(selector) = first_within_limit(net, selectors) else {
        return false;
    };
    // A fatal check would fire whatever its guard, so it stays whole.
    if nodes[1].is_some_and(|node| node.kind == NodeKind::Check) {
        return false;
    }
    let key = net.nodes[selector as usize].key();
    let is_int = matches!(net.nodes[selector as usize].kind, NodeKind::Input(_));
    let cone = net.cone([term.guard, term.value], |id, node| {
        id == selector || if is_int { node.ints } else { node.selectors }.may_contain(selector)
    });
    for value in net.values(selector).map(|value| value as f64) {
        let case = net.substitute(&cone, selector, value);
        let guard = case.of(net, term.guard);
        let part = case.of(net, term.value);
        let key = net.case_key(key, selector, value);
        let holds = match value {
            _ if is_int => net.op(key, Op::Equal, &[scalar(selector), value.into()]),
            0.0 => net.op(key, Op::Not, &[scalar(selector)]),
            _ => scalar(selector),
        };
        let key = net
            .node(guard)
            .map_or(key, |node| node.key().part(key.0 as usize));
        parts.push(Term {
            guard: net.op(key, Op::And, &[guard, holds]),
            value: part,
            ..term
        });
    }
    true
}
