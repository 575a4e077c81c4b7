//! Calls of an ODE's solver that run side by side.

use std::ops::Range;

use super::Step;
use super::calls::{Caller, SolveRooms};
use crate::plan::RoutineCall;
use crate::routine::callback::SOLVES;
use crate::routine::ode::{Ode, Together};
use crate::routine::{Operation, Routine};

/// Fewer solves are as quick one by one.
const FEWEST: usize = 3;

/// A call is compared with so many of the latest groups.
const OPEN_GROUPS: usize = 16;

fn ode(call: &RoutineCall) -> Option<&Ode> {
    match &call.operation {
        Operation::Ode(ode) => Some(ode),
        _ => None,
    }
}

/// How many calls like this one are best run by one thread.
pub fn unit(call: &RoutineCall) -> usize {
    match ode(call) {
        Some(ode) if ode.goes_with(ode) => SOLVES,
        _ => 1,
    }
}

/// The forward steps of some calls, of which none waits for another.
pub fn steps(calls: &[RoutineCall], independent: Range<usize>) -> Vec<Step> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for index in independent {
        let suits = |group: &&mut Vec<usize>| {
            let pair = ode(&calls[group[0]]).zip(ode(&calls[index]));
            group.len() < SOLVES && pair.is_some_and(|(a, b)| a.goes_with(b))
        };
        match groups.iter_mut().rev().take(OPEN_GROUPS).find(suits) {
            Some(group) => group.push(index),
            None => groups.push(vec![index]),
        }
    }
    let steps = |group: Vec<usize>| match group.len() {
        FEWEST.. => vec![Step::Solves(group.into())],
        _ => group.into_iter().map(Step::Forward).collect(),
    };
    groups.into_iter().flat_map(steps).collect()
}

impl Caller<'_> {
    /// Says whether every solve succeeded.
    pub(super) fn solve(&mut self, group: &[usize], rooms: &mut SolveRooms) -> bool {
        let calls = self.calls;
        let ode = |index: usize| ode(&calls[index]).expect("a group has only ODEs");
        let first = ode(group[0]);
        let kind = rooms
            .iter()
            .position(|&(call, _)| ode(call).goes_with(first));
        let kind = kind.unwrap_or_else(|| {
            rooms.push((group[0], Together::new(first)));
            rooms.len() - 1
        });
        let together = &mut rooms[kind].1;
        for (lane, &index) in group.iter().enumerate() {
            self.with_call(index, |inputs, _, _| {
                together.load(lane, ode(index), inputs)
            });
        }
        together.solve(first);
        group.iter().enumerate().all(|(lane, &index)| {
            self.with_call(index, |inputs, output, scratch| {
                together.store(lane, ode(index), output, scratch)
                    || ode(index).forward(inputs, output, scratch).is_ok()
            })
        })
    }
}
