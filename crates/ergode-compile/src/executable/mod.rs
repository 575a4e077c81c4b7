//! Running compiled code: machine code, with calls of routines between its
//! functions.

pub mod shared;
pub mod solves;

use std::ops::Range;

use ergode_jit::{Code, Workspace};
use smallvec::SmallVec;

use crate::plan::{RoutineCall, RoutineInput};
use crate::routine::Backward;
use crate::routine::ode::Together;
use shared::{Shared, Threads};

pub struct Executable {
    pub code: Code,
    pub steps: Vec<Step>,
    pub calls: Vec<RoutineCall>,
    /// How many loops the code has.
    pub loops: usize,
    /// Roughly how many nanoseconds a run takes.
    pub cost: f64,
    /// The length of the workspace, and the slots that are set once.
    pub workspace: usize,
    pub constants: Vec<(usize, f64)>,
    /// Where the adjoints start, and with them the gradient.
    pub adjoint: usize,
    pub failed: usize,
    /// The flag of a rare case that the code leaves out. Whoever finds it
    /// raised lowers it.
    pub rare: usize,
    pub log_density: usize,
    pub outputs: Vec<u32>,
    /// The inputs that have no derivative.
    pub held: Range<usize>,
}

pub enum Step {
    /// A function, and the trips of a recurrence that it is to run.
    Code(usize, Range<u32>),
    Shared(Box<Shared>),
    Forward(usize),
    /// The forward passes of these calls, in vector lanes.
    Solves(Box<[usize]>),
    Backward(usize),
}

/// What one thread needs to run an [`Executable`].
pub struct Memory {
    pub workspace: Workspace,
    pub threads: Threads,
    calls: Vec<Buffers>,
    /// Room for each kind of solves that go together, with one call of that kind.
    together: Vec<(usize, Together)>,
    /// The adjoint of one input whose slots are scattered.
    scattered: Vec<f64>,
}

struct Buffers {
    scratch: Workspace,
    /// By input: its values, if its slots are scattered.
    gathered: Vec<Vec<f64>>,
}

impl Executable {
    pub fn memory(&self) -> Memory {
        let mut workspace = Workspace::new(self.workspace);
        for &(slot, number) in &self.constants {
            workspace[slot] = number;
        }
        let room = |input: &RoutineInput| {
            if let RoutineInput::Scattered(input) = input {
                input.numbers.clone()
            } else {
                Vec::new()
            }
        };
        let buffers = |call: &RoutineCall| Buffers {
            scratch: Workspace::new(call.operation.routine().scratch()),
            gathered: call.inputs.iter().map(room).collect(),
        };
        Memory {
            workspace,
            threads: Threads::default(),
            calls: self.calls.iter().map(buffers).collect(),
            together: Vec::new(),
            scattered: Vec::new(),
        }
    }

    /// Runs on the inputs at the start of the workspace, and says whether every
    /// check passed.
    #[inline(always)]
    pub fn run(&self, memory: &mut Memory) -> bool {
        let workspace = &mut *memory.workspace;
        workspace[self.failed] = 0.0;
        if let [Step::Code(function, _)] = self.steps[..] {
            self.code.run(function, workspace, 0..0);
            return workspace[self.failed] == 0.0;
        }
        self.run_steps(memory)
    }

    fn run_steps(&self, memory: &mut Memory) -> bool {
        for step in &self.steps {
            match step {
                Step::Code(function, trips) => {
                    self.code
                        .run(*function, &mut memory.workspace, trips.clone())
                }
                Step::Shared(shared) => {
                    shared.run(&self.code, &mut memory.workspace, &mut memory.threads)
                }
                Step::Forward(call) if !self.forward(*call, memory) => return false,
                Step::Solves(calls) if !self.solve(calls, memory) => return false,
                Step::Forward(_) | Step::Solves(..) => {}
                Step::Backward(call) => self.backward(*call, memory),
            }
        }
        memory.workspace[self.failed] == 0.0
    }

    fn forward(&self, index: usize, memory: &mut Memory) -> bool {
        let routine = self.calls[index].operation.routine();
        let forward = |inputs: &[&[f64]], output: &mut [f64], scratch: &mut [f64]| {
            routine.forward(inputs, output, scratch).is_ok()
        };
        self.with_call(index, &mut memory.calls, &mut memory.workspace, forward)
    }

    /// Does some work on a call's inputs, output and scratch space.
    #[inline(always)]
    fn with_call<T>(
        &self,
        index: usize,
        buffers: &mut [Buffers],
        workspace: &mut [f64],
        work: impl FnOnce(&[&[f64]], &mut [f64], &mut [f64]) -> T,
    ) -> T {
        let call = &self.calls[index];
        let Buffers { scratch, gathered } = &mut buffers[index];
        for (input, values) in call.inputs.iter().zip(gathered.iter_mut()) {
            if let RoutineInput::Scattered(input) = input {
                input.gather(workspace, values);
            }
        }
        let (before, rest) = workspace.split_at_mut(call.output.start);
        let (output, after) = rest.split_at_mut(call.output.len());
        let before = &*before;
        let after = &*after;
        let inputs = inputs(call, gathered, |range| {
            match range.start.checked_sub(call.output.end) {
                Some(start) => &after[start..][..range.len()],
                None => &before[range],
            }
        });
        work(&inputs, output, scratch)
    }

    fn backward(&self, index: usize, memory: &mut Memory) {
        let call = &self.calls[index];
        let Buffers { scratch, gathered } = &mut memory.calls[index];
        let (values, adjoints) = memory.workspace.split_at_mut(self.adjoint);
        // Besides saving work, this keeps an unused result's NaN out of the
        // gradient.
        if adjoints[call.output.clone()]
            .iter()
            .all(|&adjoint| adjoint == 0.0)
        {
            return;
        }
        let inputs = inputs(call, gathered, |range| &values[range]);
        let output = &values[call.output.clone()];
        for (number, input) in call.inputs.iter().enumerate() {
            let mut pull = |output_adjoint: &[f64], adjoint: &mut [f64]| {
                let pass = Backward {
                    inputs: &inputs,
                    output,
                    output_adjoint,
                    scratch,
                };
                call.operation.routine().backward(pass, number, adjoint);
            };
            match input {
                RoutineInput::Data(_) => {}
                RoutineInput::Range(range)
                    if self.held.start <= range.start && range.end <= self.held.end => {}
                RoutineInput::Range(range) => {
                    let both = adjoints.get_disjoint_mut([call.output.clone(), range.clone()]);
                    let [output_adjoint, adjoint] =
                        both.expect("a call does not read its own result");
                    pull(output_adjoint, adjoint);
                }
                RoutineInput::Scattered(input) => {
                    memory.scattered.clear();
                    memory.scattered.resize(input.numbers.len(), 0.0);
                    pull(&adjoints[call.output.clone()], &mut memory.scattered);
                    input.scatter(&memory.scattered, adjoints);
                }
            }
        }
    }
}

/// A call of the system's copy would take a third of a small model's time, and
/// stall on values just stored.
#[inline(always)]
pub fn copy(to: &mut [f64], from: &[f64]) {
    const FEW: usize = 12;
    if from.len() > FEW {
        return to.copy_from_slice(from);
    }
    for index in 0..FEW {
        let Some((to, from)) = to.get_mut(index).zip(from.get(index)) else {
            return;
        };
        *to = *from;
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
