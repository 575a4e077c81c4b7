//! Running compiled code: machine code, with calls of routines between its
//! functions.

mod calls;
pub mod independent;
mod solves;
pub mod threads;

use std::ops::Range;

use ergode_jit::{Code, Workspace};

use crate::plan::RoutineCall;
use calls::{Buffers, Caller, Pullback, Slots, SolveRooms};
use independent::CallPart;
use threads::{SharedLoop, Threads};

pub struct Executable {
    pub code: Code,
    pub steps: Vec<Step>,
    pub calls: Vec<RoutineCall>,
    /// How many loops the code has.
    pub loops: usize,
    /// Roughly how many nanoseconds a run takes.
    pub cost: f64,
    /// How many of those go to code that takes a row at a time.
    pub scalar_cost: f64,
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
    SharedLoop(Box<SharedLoop>),
    Forward(usize),
    /// The forward passes of these calls, in vector lanes.
    Solves(Box<[usize]>),
    SharedForward(Box<[CallPart]>),
    Backward(usize),
    /// The calls of each part.
    SharedBackward(Box<[Range<usize>]>),
}

impl Step {
    /// Whether threads can share it.
    pub fn is_shared(&self) -> bool {
        matches!(
            self,
            Step::SharedLoop(_) | Step::SharedForward(_) | Step::SharedBackward(_)
        )
    }

    /// The calls whose reverse passes it runs.
    pub fn pulled_calls(&self) -> Range<usize> {
        match self {
            Step::Backward(call) => *call..call + 1,
            Step::SharedBackward(parts) => parts[0].start..parts[parts.len() - 1].end,
            _ => 0..0,
        }
    }
}

/// What one thread needs to run an [`Executable`].
pub struct Memory {
    pub workspace: Workspace,
    pub threads: Threads,
    calls: Vec<Buffers>,
    /// One for each part of the calls that threads share, and at least one.
    solve_rooms: Vec<SolveRooms>,
    /// The adjoint of one input whose slots are scattered.
    scattered: Vec<f64>,
}

impl Memory {
    #[inline(always)]
    fn caller<'a>(&'a mut self, calls: &'a [RoutineCall]) -> (Caller<'a>, &'a mut SolveRooms) {
        let caller = Caller {
            calls,
            buffers: &mut self.calls,
            first: 0,
            slots: Slots::Own(&mut self.workspace),
        };
        (caller, &mut self.solve_rooms[0])
    }
}

impl Executable {
    pub fn memory(&self) -> Memory {
        let mut workspace = Workspace::new(self.workspace);
        for &(slot, number) in &self.constants {
            workspace[slot] = number;
        }
        Memory {
            workspace,
            threads: Threads::default(),
            calls: self.calls.iter().map(Buffers::new).collect(),
            solve_rooms: vec![Vec::new()],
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
                Step::SharedLoop(shared) => {
                    shared.run(&self.code, &mut memory.workspace, &mut memory.threads)
                }
                Step::Backward(call) => self.backward(*call, memory),
                Step::SharedBackward(parts) => self.share_backward(parts, memory),
                _ if !self.forward(step, memory) => return false,
                _ => {}
            }
        }
        memory.workspace[self.failed] == 0.0
    }

    /// Says whether the step's calls succeeded.
    fn forward(&self, step: &Step, memory: &mut Memory) -> bool {
        if let Step::SharedForward(parts) = step {
            return self.share_forward(parts, memory);
        }
        let (mut caller, rooms) = memory.caller(&self.calls);
        caller.run(step, rooms)
    }

    fn backward(&self, index: usize, memory: &mut Memory) {
        let (values, adjoints) = memory.workspace.split_at_mut(self.adjoint);
        let pullback = Pullback {
            call: &self.calls[index],
            values,
            held: &self.held,
        };
        pullback.run(&mut memory.calls[index], adjoints, &mut memory.scattered);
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
