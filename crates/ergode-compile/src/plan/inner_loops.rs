//! The runs of one inner loop, joined into a few calls.
//!
//! The trace makes a call for each run. They all read the same containers, which
//! would otherwise be gathered for each.

use std::ops::Range;
use std::sync::Arc;

use crate::graph::{Column, Invocation};
use crate::routine::inner_loop::InnerLoop;
use crate::routine::{Operation, parts};

/// One call, whose results are the rows `rows` of a site.
pub struct Joined {
    pub operation: Operation,
    /// Its second input. The first is that of any of the runs.
    pub symbols: Column,
    pub rows: Range<usize>,
}

fn inner_loop(call: &Invocation) -> Option<&InnerLoop> {
    match &call.operation {
        Operation::InnerLoop(inner) => Some(inner),
        _ => None,
    }
}

pub fn are_alike(a: &Invocation, b: &Invocation) -> bool {
    let both = inner_loop(a).zip(inner_loop(b));
    both.is_some_and(|(a, b)| Arc::ptr_eq(&a.reader, &b.reader)) && a.inputs[0] == b.inputs[0]
}

/// Of calls that [are alike](are_alike), whose inputs are in `column`. Each call
/// is a part for a thread.
pub fn joined(column: &Column, calls: &[Invocation]) -> Option<Vec<Joined>> {
    let loops: Vec<&InnerLoop> = calls.iter().map(inner_loop).collect::<Option<_>>()?;
    let costs = Vec::from_iter(loops.iter().map(|inner| inner.cost()));
    let join = |part: Range<usize>| {
        let runs = loops[part.clone()].iter().flat_map(|inner| &inner.runs);
        let inner = InnerLoop {
            reader: loops[0].reader.clone(),
            runs: runs.cloned().collect(),
        };
        let places = calls[part.clone()]
            .iter()
            .flat_map(|it| it.inputs[1].clone());
        Joined {
            operation: Operation::InnerLoop(Arc::new(inner)),
            symbols: places.map(|at| column.get(at)).collect(),
            rows: calls[part.start].rows.start..calls[part.end - 1].rows.end,
        }
    };
    let parts = parts::cut(&costs, parts::count(costs.iter().sum()));
    Some(parts.into_iter().map(join).collect())
}
