//! The runs of an int's values over which a term stays the same.
//!
//! A term such as `normal(y[t] | t < change ? early : late, 1)` has two, however
//! long the series. They are found by halving the int's range until bounds on
//! the term's conditions are settled.

use std::ops::Range;

use smallvec::SmallVec;

use super::assign::Assigner;
use super::scopes::NO_INTS;
use crate::derived::conditional::interval::Interval;
use crate::derived::conditional::net::{Net, NodeKind, id_of, scalar};
use crate::derived::conditional::terms::Term;
use crate::scalar::Op;
use crate::value::Scalar;

/// An int with no more values than this is quicker to enumerate.
const FEW_VALUES: usize = 16;
const MOST_RUNS: usize = 5;

/// The places of an int's values, counted from its lowest.
pub type Runs = Vec<Range<usize>>;

/// The values of the nodes through which a term reads an int.
type Reading = SmallVec<[f64; 4]>;

/// `None` if the int has few values, or the term many runs.
pub fn find(assigner: &mut Assigner, term: &Term, number: u32) -> Option<Runs> {
    let int = &assigner.ints[number as usize];
    if int.count() <= FEW_VALUES {
        return None;
    }
    let net = &mut *assigner.net;
    let scopes = assigner.scopes;
    let scope_of = |id| scopes.of(scalar(id));
    let own = scope_of(int.node);
    let roots = [term.guard, term.value];
    let cone = net.cone(roots, |id, _| scope_of(id) != NO_INTS);
    let is_own = |id: u32| scope_of(id) == own && !net.nodes[id as usize].has_reals;
    let outer = cone.iter().filter(|&&id| !is_own(id));
    let mut read: Vec<Scalar> = outer.flat_map(|&id| net.operands(id)).copied().collect();
    read.extend(roots);
    read.retain(|&node| id_of(node).is_some_and(is_own));
    let cone = net.cone(read.iter().copied(), |id, _| scope_of(id) == own);

    let mut runs = Runs::new();
    let mut last = None;
    let mut pending = Vec::new();
    pending.push(0..int.count());
    while let Some(run) = pending.pop() {
        let [low, high] = [run.start, run.end - 1].map(|at| (int.values.start + at as i64) as f64);
        let reading = reading(net, &cone, &read, Interval { low, high });
        net.work += cone.len();
        match runs.last_mut() {
            _ if reading.is_none() && run.len() > 1 => {
                let middle = run.start + run.len() / 2;
                pending.extend([middle..run.end, run.start..middle]);
                continue;
            }
            Some(before) if reading.is_some() && reading == last => before.end = run.end,
            _ => runs.push(run),
        }
        if runs.len() > MOST_RUNS {
            return None;
        }
        last = reading;
    }
    Some(runs)
}

/// The value of each node that is `read`, if that is the same wherever the int
/// is within its bounds.
fn reading(net: &Net, cone: &[u32], read: &[Scalar], bounds: Interval) -> Option<Reading> {
    let mut intervals = SmallVec::<[Interval; 8]>::new();
    let of = |intervals: &[Interval], node| {
        let place = net.place(cone, node);
        place.map_or_else(|| net.interval(node), |place| intervals[place])
    };
    for &id in cone {
        let operand = |at: usize| net.operands(id).get(at).copied().unwrap_or(Scalar::ZERO);
        let operands = [0, 1, 2].map(|at| of(&intervals, operand(at)));
        let node = &net.nodes[id as usize];
        intervals.push(match (node.kind, operands.map(Interval::value)) {
            (NodeKind::Input(_), _) => bounds,
            (NodeKind::Op(op), [Some(a), Some(b), Some(c)]) => Interval::point(op.eval([a, b, c])),
            (NodeKind::Op(Op::Select), [Some(truth), ..]) => {
                operands[1 + usize::from(truth == 0.0)]
            }
            (NodeKind::Op(op), _) => Interval::of(op, operands),
            _ => node.interval,
        });
    }
    let values = read.iter().map(|&node| of(&intervals, node).value());
    values.collect()
}
