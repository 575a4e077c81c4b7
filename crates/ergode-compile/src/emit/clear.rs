//! Making adjoints start each run at zero, mostly without writing zeros.
//!
//! The first addition to a slot becomes a store where it is sure to happen
//! once. Only the other slots are cleared.

use std::ops::Range;

use ergode_jit::ir::{Address, CodeBlock, Inst, Order, Program, Value};

use crate::executable::Step;
use crate::plan::{RoutineCall, RoutineInput};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Untouched,
    /// Written before anything read it.
    Set,
    NeedsZero,
}

struct AdjointStates {
    first: u32,
    states: Vec<State>,
}

impl AdjointStates {
    /// The states of those of the slots that are adjoints.
    fn of(&mut self, slots: Range<u32>) -> &mut [State] {
        let [start, end] = [slots.start, slots.end]
            .map(|slot| (slot.saturating_sub(self.first) as usize).min(self.states.len()));
        &mut self.states[start..end]
    }

    fn are_untouched(&mut self, slots: Range<u32>) -> bool {
        let states = self.of(slots.clone());
        states.len() == slots.len() && states.iter().all(|&state| state == State::Untouched)
    }

    fn touch(&mut self, slots: Range<u32>, how: State) {
        for state in self.of(slots) {
            if *state == State::Untouched {
                *state = how;
            }
        }
    }

    fn rewrite(&mut self, block: &mut CodeBlock, lanes: u32, tables: &[u32]) {
        let lanes = if block.wide { lanes } else { 1 };
        let trips = 0..block.trips;
        let is_sure = block.order == Order::All;
        let is_straight = is_sure && !block.wide && block.trips == 1;
        let mut overwritten = Vec::new();
        for (index, inst) in block.body.iter_mut().enumerate() {
            match *inst {
                // Adding this zero changes nothing, so the addition can go.
                Inst::Load(Address::Fixed(slot))
                    if is_straight && self.are_untouched(slot..slot + 1) =>
                {
                    *inst = Inst::Constant(-0.0)
                }
                Inst::Store(Address::Fixed(slot), _) if is_straight => {
                    self.touch(slot..slot + 1, State::Set)
                }
                Inst::Add(Address::Stream(start), _) if is_sure => {
                    overwritten.push((index, start..start + block.trips * lanes))
                }
                _ => (inst.address().into_iter())
                    .flat_map(|address| address.slots(trips.clone(), lanes, tables))
                    .for_each(|slots| self.touch(slots, State::NeedsZero)),
            }
        }
        for (index, slots) in &overwritten {
            let overlaps =
                |(_, other): &&(_, Range<u32>)| other.start < slots.end && slots.start < other.end;
            let stores = overwritten.iter().filter(overlaps).count() == 1
                && self.are_untouched(slots.clone());
            if stores && let Inst::Add(address, value) = block.body[*index] {
                block.body[*index] = Inst::Store(address, value);
            }
            self.touch(
                slots.clone(),
                if stores { State::Set } else { State::NeedsZero },
            );
        }
    }
}

/// Rewrites the steps' code, and puts what clearing is left before it.
/// `adjoints` is whole vectors, and routines pass nothing back to the `held`
/// inputs.
pub fn clear(
    program: &mut Program,
    steps: &mut Vec<Step>,
    calls: &[RoutineCall],
    adjoints: Range<u32>,
    held: &Range<usize>,
    lanes: u32,
) {
    let mut adjoints = AdjointStates {
        first: adjoints.start,
        states: vec![State::Untouched; adjoints.len()],
    };
    let first = adjoints.first;
    let mut seen = vec![false; program.functions.len()];
    for step in &*steps {
        if let Step::Code(function, _) = *step
            && !std::mem::replace(&mut seen[function], true)
        {
            let blocks = program.functions[function].blocks.iter_mut();
            blocks.for_each(|block| adjoints.rewrite(block, lanes, &program.tables));
        }
        for call in &calls[step.pulled_calls()] {
            let mut add = |slots: Range<usize>| {
                adjoints.touch(
                    first + slots.start as u32..first + slots.end as u32,
                    State::NeedsZero,
                )
            };
            add(call.output.clone());
            let slots = call.inputs.iter().flat_map(RoutineInput::slots);
            slots
                .filter(|slots| slots.start < held.start || held.end < slots.end)
                .for_each(add);
        }
    }
    // A short gap is cheaper to clear than to skip.
    let mut ranges: Vec<Range<u32>> = Vec::new();
    for (start, vector) in (first..)
        .step_by(lanes as usize)
        .zip(adjoints.states.chunks(lanes as usize))
    {
        match ranges.last_mut() {
            _ if !vector.contains(&State::NeedsZero) => {}
            Some(last) if start - last.end <= 4 * lanes => last.end = start + lanes,
            _ => ranges.push(start..start + lanes),
        }
    }
    let first = match steps.first() {
        Some(&Step::Code(function, Range { end: 0, .. })) => function,
        _ => {
            steps.insert(0, Step::Code(program.functions.len(), 0..0));
            program.functions.push(Default::default());
            program.functions.len() - 1
        }
    };
    program.functions[first]
        .blocks
        .splice(0..0, ranges.into_iter().map(|slots| zero(slots, lanes)));
}

/// The range is whole vectors.
pub fn zero(slots: Range<u32>, lanes: u32) -> CodeBlock {
    let body = vec![
        Inst::Constant(0.0),
        Inst::Store(Address::Stream(slots.start), Value(0)),
    ];
    CodeBlock::new(true, slots.len() as u32 / lanes, body)
}
