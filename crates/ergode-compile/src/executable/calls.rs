//! Calling routines on slots of the workspace, forward and in reverse.

use std::ops::Range;

use ergode_jit::Workspace;
use smallvec::SmallVec;

use super::Step;
use crate::plan::{RoutineCall, RoutineInput};
use crate::routine::Backward;
use crate::routine::dense::add_scaled;
use crate::routine::ode::Together;

/// One evaluator's room for one call.
pub struct Buffers {
    scratch: Workspace,
    /// By input: its values, if its slots are scattered.
    gathered: Vec<Vec<f64>>,
    /// What a call that shares the workspace with other threads leaves to be put
    /// there: its results, or the adjoints of its inputs.
    pub left: Vec<f64>,
}

impl Buffers {
    pub fn new(call: &RoutineCall) -> Buffers {
        let room = |input: &RoutineInput| match input {
            RoutineInput::Scattered(input) => input.numbers.clone(),
            _ => Vec::new(),
        };
        Buffers {
            scratch: Workspace::new(call.operation.routine().scratch()),
            gathered: call.inputs.iter().map(room).collect(),
            left: Vec::new(),
        }
    }
}

pub enum Slots<'a> {
    Own(&'a mut [f64]),
    /// Results are left in the calls' buffers.
    Shared(&'a [f64]),
}

/// Runs the forward passes of some calls.
pub struct Caller<'a> {
    /// All the executable's.
    pub calls: &'a [RoutineCall],
    /// Those of the calls from `first` on.
    pub buffers: &'a mut [Buffers],
    pub first: usize,
    pub slots: Slots<'a>,
}

/// Room for each kind of solves that go together, with one call of that kind.
pub type SolveRooms = Vec<(usize, Together)>;

impl Caller<'_> {
    /// Says whether the step's calls succeeded.
    #[inline]
    pub fn run(&mut self, step: &Step, rooms: &mut SolveRooms) -> bool {
        match *step {
            Step::Forward(index) => {
                let routine = self.calls[index].operation.routine();
                self.with_call(index, |inputs, output, scratch| {
                    routine.forward(inputs, output, scratch).is_ok()
                })
            }
            Step::Solves(ref calls) => self.solve(calls, rooms),
            _ => unreachable!("it is given only forward passes"),
        }
    }

    /// Does some work on a call's inputs, output and scratch space.
    #[inline(always)]
    pub fn with_call<T>(
        &mut self,
        index: usize,
        work: impl FnOnce(&[&[f64]], &mut [f64], &mut [f64]) -> T,
    ) -> T {
        let call = &self.calls[index];
        let buffers = &mut self.buffers[index - self.first];
        let workspace = match &self.slots {
            Slots::Own(workspace) => &**workspace,
            Slots::Shared(workspace) => workspace,
        };
        for (input, values) in call.inputs.iter().zip(&mut buffers.gathered) {
            if let RoutineInput::Scattered(input) = input {
                input.gather(workspace, values);
            }
        }
        let (before, output, after) = match &mut self.slots {
            Slots::Own(workspace) => {
                let (before, rest) = workspace.split_at_mut(call.output.start);
                let (output, after) = rest.split_at_mut(call.output.len());
                (&*before, output, &*after)
            }
            Slots::Shared(workspace) => {
                buffers.left.resize(call.output.len(), 0.0);
                let after = &workspace[call.output.end..];
                (*workspace, &mut buffers.left[..], after)
            }
        };
        let inputs = inputs(call, &buffers.gathered, |range| {
            match range.start.checked_sub(call.output.end) {
                Some(start) => &after[start..][..range.len()],
                None => &before[range],
            }
        });
        work(&inputs, output, &mut buffers.scratch)
    }
}

/// The reverse pass of one call.
#[derive(Clone, Copy)]
pub struct Pullback<'a> {
    pub call: &'a RoutineCall,
    pub values: &'a [f64],
    /// The slots that have no derivative.
    pub held: &'a Range<usize>,
}

impl<'a> Pullback<'a> {
    /// Adds to the adjoints of the call's inputs.
    pub fn run(self, buffers: &mut Buffers, adjoints: &mut [f64], spare: &mut Vec<f64>) {
        let output = &self.call.output;
        if !self.is_needed(adjoints) {
            return;
        }
        for (number, input) in self.active_inputs() {
            if let RoutineInput::Range(range) = input {
                let both = adjoints.get_disjoint_mut([output.clone(), range.clone()]);
                let [seeds, adjoint] = both.expect("a call does not read its own result");
                self.pull(number, buffers, seeds, adjoint);
            } else {
                spare.clear();
                spare.resize(input.len(), 0.0);
                self.pull(number, buffers, &adjoints[output.clone()], spare);
                add_to(input, spare, adjoints);
            }
        }
    }

    /// Leaves in the buffers what `run` would add.
    pub fn run_apart(self, buffers: &mut Buffers, adjoints: &[f64]) {
        let mut left = std::mem::take(&mut buffers.left);
        left.clear();
        if self.is_needed(adjoints) {
            let seeds = &adjoints[self.call.output.clone()];
            for (number, input) in self.active_inputs() {
                let start = left.len();
                left.resize(start + input.len(), 0.0);
                self.pull(number, buffers, seeds, &mut left[start..]);
            }
        }
        buffers.left = left;
    }

    /// Adds what `run_apart` left.
    pub fn add_left(self, buffers: &Buffers, adjoints: &mut [f64]) {
        let mut left = &buffers.left[..];
        for (_, input) in self.active_inputs() {
            if let Some(own) = left.split_off(..input.len()).filter(|own| !own.is_empty()) {
                add_to(input, own, adjoints);
            }
        }
    }

    /// Besides saving work, this keeps an unused result's NaN out of the gradient.
    fn is_needed(self, adjoints: &[f64]) -> bool {
        let seeds = &adjoints[self.call.output.clone()];
        seeds.iter().any(|&seed| seed != 0.0)
    }

    fn active_inputs(self) -> impl Iterator<Item = (usize, &'a RoutineInput)> {
        let inputs = self.call.inputs.iter().enumerate();
        inputs.filter(move |(_, input)| match input {
            RoutineInput::Data(_) => false,
            RoutineInput::Range(range) => {
                range.start < self.held.start || self.held.end < range.end
            }
            RoutineInput::Scattered(_) => true,
        })
    }

    #[inline]
    fn pull(self, input: usize, buffers: &mut Buffers, seeds: &[f64], adjoint: &mut [f64]) {
        let pass = Backward {
            inputs: &inputs(self.call, &buffers.gathered, |range| &self.values[range]),
            output: &self.values[self.call.output.clone()],
            output_adjoint: seeds,
            scratch: &mut buffers.scratch,
        };
        self.call.operation.routine().backward(pass, input, adjoint);
    }
}

fn add_to(input: &RoutineInput, parts: &[f64], adjoints: &mut [f64]) {
    match input {
        RoutineInput::Data(_) => {}
        RoutineInput::Range(range) => add_scaled(&mut adjoints[range.clone()], 1.0, parts),
        RoutineInput::Scattered(input) => input.scatter(parts, adjoints),
    }
}

fn inputs<'a>(
    call: &'a RoutineCall,
    gathered: &'a [Vec<f64>],
    in_workspace: impl Fn(Range<usize>) -> &'a [f64],
) -> SmallVec<[&'a [f64]; 4]> {
    let values = |(input, gathered): (&'a RoutineInput, &'a Vec<f64>)| match input {
        RoutineInput::Data(numbers) => &numbers[..],
        RoutineInput::Range(range) => in_workspace(range.clone()),
        RoutineInput::Scattered(_) => &gathered[..],
    };
    let mut all = SmallVec::new();
    for input in call.inputs.iter().zip(gathered) {
        all.push(values(input));
    }
    all
}
