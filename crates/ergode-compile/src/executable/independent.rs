//! Calls of which none waits for another. Threads share those that take long.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::calls::{Buffers, Caller, Pullback, Slots};
use super::{Executable, Memory, Step, solves};
use crate::plan::{RoutineCall, RoutineInput};
use crate::routine::parts;

/// A call must take this many nanoseconds for each value that it leaves in its
/// buffers, as one thread moves those afterwards.
const COST_OF_VALUE: f64 = 2.0;

/// Some neighbouring calls, which one thread runs.
pub struct CallPart {
    pub calls: Range<usize>,
    /// Their forward steps.
    steps: Vec<Step>,
}

pub fn forward_steps(calls: &[RoutineCall], independent: Range<usize>) -> Vec<Step> {
    // Only the interpreter prints, and its lines must keep their order.
    let own = &calls[independent.clone()];
    let may_print = own
        .iter()
        .any(|it| it.operation.why_interpreted().is_some());
    let unit = solves::unit(&own[0]);
    match cut(calls, &independent, unit, |call| call.output.len()) {
        Some(runs) if !may_print => {
            let part = |run: Range<usize>| CallPart {
                steps: solves::steps(calls, run.clone()),
                calls: run,
            };
            vec![Step::SharedForward(runs.into_iter().map(part).collect())]
        }
        _ => solves::steps(calls, independent),
    }
}

pub fn backward_steps(calls: &[RoutineCall], independent: Range<usize>) -> Vec<Step> {
    let adjoints = |call: &RoutineCall| {
        let inputs = call.inputs.iter();
        let varying = inputs.filter(|input| !matches!(input, RoutineInput::Data(_)));
        varying.map(RoutineInput::len).sum()
    };
    let is_long = calls[independent.start].operation.works_in_reverse();
    match cut(calls, &independent, 1, adjoints).filter(|_| is_long) {
        Some(runs) => vec![Step::SharedBackward(runs.into())],
        None => independent.rev().map(Step::Backward).collect(),
    }
}

/// Runs of whole `unit`s of calls, if those are worth sharing. `left` says how
/// many values a call leaves.
fn cut(
    calls: &[RoutineCall],
    independent: &Range<usize>,
    unit: usize,
    left: impl Fn(&RoutineCall) -> usize,
) -> Option<Vec<Range<usize>>> {
    let own = &calls[independent.clone()];
    let cost_of = |calls: &[RoutineCall]| calls.iter().map(|it| it.operation.cost()).sum::<f64>();
    let costs = Vec::from_iter(own.chunks(unit).map(cost_of));
    let cost = cost_of(own);
    let runs = parts::cut(&costs, parts::count(cost));
    let pays = runs.len() > 1 && cost >= COST_OF_VALUE * own.iter().map(left).sum::<usize>() as f64;
    let edge = |units: usize| independent.start + own.len().min(units * unit);
    pays.then(|| Vec::from_iter(runs.iter().map(|run| edge(run.start)..edge(run.end))))
}

/// The buffers of each of some neighbouring runs of calls.
fn apportion<'a>(
    mut buffers: &'a mut [Buffers],
    runs: impl Iterator<Item = &'a Range<usize>>,
) -> Vec<&'a mut [Buffers]> {
    let mut first = 0;
    let take = |run: &Range<usize>| {
        let (own, rest) = std::mem::take(&mut buffers).split_at_mut(run.end - first);
        let own = &mut own[run.start - first..];
        buffers = rest;
        first = run.end;
        own
    };
    runs.map(take).collect()
}

impl Executable {
    /// Says whether every call succeeded.
    pub(super) fn share_forward(&self, parts: &[CallPart], memory: &mut Memory) -> bool {
        let rooms = &mut memory.solve_rooms;
        rooms.resize_with(parts.len().max(rooms.len()), Vec::new);
        let buffers = apportion(&mut memory.calls, parts.iter().map(|part| &part.calls));
        let workspace = &*memory.workspace;
        let succeeds = AtomicBool::new(true);
        let tasks = parts.iter().zip(buffers).zip(rooms);
        memory.threads.share(tasks, |((part, buffers), rooms)| {
            let mut caller = Caller {
                calls: &self.calls,
                buffers,
                first: part.calls.start,
                slots: Slots::Shared(workspace),
            };
            let run = |step| succeeds.load(Relaxed) && caller.run(step, rooms);
            succeeds.fetch_and(part.steps.iter().all(run), Relaxed);
        });
        if !succeeds.into_inner() {
            return false;
        }
        for index in parts.iter().flat_map(|part| part.calls.clone()) {
            let output = self.calls[index].output.clone();
            memory.workspace[output].copy_from_slice(&memory.calls[index].left);
        }
        true
    }

    pub(super) fn share_backward(&self, parts: &[Range<usize>], memory: &mut Memory) {
        let (values, adjoints) = memory.workspace.split_at_mut(self.adjoint);
        let pullback = |index: usize| Pullback {
            call: &self.calls[index],
            values,
            held: &self.held,
        };
        let buffers = apportion(&mut memory.calls, parts.iter());
        // The last parts are the likeliest to be in a cache still.
        let tasks = parts.iter().zip(buffers).rev();
        memory.threads.share(tasks, |(calls, buffers)| {
            for (index, buffers) in calls.clone().zip(buffers) {
                pullback(index).run_apart(buffers, adjoints);
            }
        });
        for index in parts.iter().cloned().flatten() {
            pullback(index).add_left(&memory.calls[index], adjoints);
        }
    }
}
