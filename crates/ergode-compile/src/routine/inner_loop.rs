//! The sum of an inner loop, as a real loop.
//!
//! A double loop over pairs would take a row of the term graph for each pair.
//! Here its body is compiled once, and each *run* of the loop keeps only its
//! length and the few values that it takes from outside. The elements that it
//! reads are copied to the code a chunk at a time, and the reverse pass computes
//! the body again.

use std::sync::Arc;

use ergode_jit::{Code, Workspace};

use super::{Backward, Routine};
use crate::fault::{Outcome, Severity};
use crate::resources::interrupt;
use crate::scalar::Op;
use crate::value::Value;

/// How many iterations the code is given at a time. They stay in the first cache.
pub const CHUNK: usize = 512;

/// One step of a body. Inputs of each kind are numbered from 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum BodyStep {
    /// The bits of a number that every run has.
    Constant(u64),
    /// A number that each run has its own of, and a value that depends on
    /// parameters.
    Number(usize),
    Symbol(usize),
    /// A value for each iteration, and whether it depends on parameters. Stream 0
    /// counts the iterations from 0.
    Stream(usize, bool),
    /// Of earlier steps.
    Apply(Op, [usize; 3]),
}

/// What an iteration adds to the sum.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Body {
    pub steps: Vec<BodyStep>,
    pub summand: usize,
    /// It rejects if any of these steps is true.
    pub failures: Vec<usize>,
    pub layout: Layout,
}

/// Where things are in the workspace of a body's code, given how many there are.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Layout {
    pub streams: usize,
    pub symbols: usize,
    pub numbers: usize,
}

impl Layout {
    pub fn stream(self, stream: usize) -> usize {
        stream * CHUNK
    }

    /// The derivative of each summand by a stream.
    pub fn slopes(self, stream: usize) -> usize {
        (self.streams + stream) * CHUNK
    }

    /// The run's length. Its numbers and its symbols follow.
    pub fn len(self) -> usize {
        2 * self.streams * CHUNK
    }

    pub fn number(self, number: usize) -> usize {
        self.len() + 1 + number
    }

    pub fn symbol(self, symbol: usize) -> usize {
        self.number(self.numbers) + symbol
    }

    /// The sum. Its derivatives by the symbols follow.
    pub fn total(self) -> usize {
        self.symbol(self.symbols)
    }

    /// Raised by a failure. It is the last.
    pub fn flag(self) -> usize {
        self.total() + 1 + self.symbols
    }
}

/// A compiled body. Function 0 adds to the sums, and function 1 stores the slopes.
pub struct Kernel {
    pub code: Code,
    pub layout: Layout,
    pub workspace: usize,
    /// By function: how many trips it takes at a time.
    pub steps: Vec<u32>,
    /// Roughly the nanoseconds of an iteration.
    pub cost: f64,
    pub can_fail: bool,
    pub can_be_fatal: bool,
}

/// A kernel, with the sources of its streams from the second on.
pub struct Reader {
    pub kernel: Arc<Kernel>,
    pub sources: Vec<Source>,
}

#[derive(Clone)]
pub struct Source {
    pub container: Container,
    /// The earlier stream whose values choose the elements.
    pub by: usize,
}

#[derive(Clone)]
pub enum Container {
    Data(Value),
    /// It starts at this place in the first input.
    Input(usize),
}

/// The offset `start + step * value` in a container, for a value of a stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Line {
    pub start: i64,
    pub step: i64,
}

impl Line {
    #[inline(always)]
    pub fn at(self, value: i64) -> usize {
        (self.start + self.step * value) as usize
    }
}

#[derive(Clone)]
pub struct Run {
    pub len: usize,
    pub numbers: Vec<f64>,
    /// By source.
    pub lines: Vec<Line>,
}

/// Its inputs are the containers that depend on parameters, end to end, and the
/// symbols of each run. It gives each run's sum, and the scratch space has that
/// sum's derivatives by the symbols.
pub struct InnerLoop {
    pub reader: Arc<Reader>,
    pub runs: Vec<Run>,
}

/// Some iterations of a run.
#[derive(Clone, Copy)]
struct Chunk {
    first: usize,
    len: usize,
}

impl InnerLoop {
    pub fn kernel(&self) -> &Kernel {
        &self.reader.kernel
    }

    /// As [`super::Operation::cost`].
    pub fn cost(&self) -> f64 {
        let iterations: usize = self.runs.iter().map(|run| run.len).sum();
        self.kernel().cost * iterations as f64
    }

    /// Whether any stream depends on parameters.
    pub fn reads_parameters(&self) -> bool {
        let mut sources = self.reader.sources.iter();
        sources.any(|source| matches!(source.container, Container::Input(_)))
    }

    /// Has a function do all the iterations of a run, and calls `then` after each
    /// chunk.
    fn run(
        &self,
        function: usize,
        index: usize,
        inputs: &[&[f64]],
        workspace: &mut [f64],
        mut then: impl FnMut(Chunk, &[f64]),
    ) {
        let Kernel {
            code,
            layout,
            steps,
            ..
        } = self.kernel();
        let run = &self.runs[index];
        let symbols = &inputs[1][index * layout.symbols..][..layout.symbols];
        workspace[layout.len()] = run.len as f64;
        workspace[layout.number(0)..][..layout.numbers].copy_from_slice(&run.numbers);
        workspace[layout.symbol(0)..][..layout.symbols].copy_from_slice(symbols);
        workspace[layout.total()..layout.flag()].fill(0.0);
        for first in (0..run.len).step_by(CHUNK) {
            let len = CHUNK.min(run.len - first);
            let chunk = Chunk { first, len };
            self.load(run, chunk, inputs[0], workspace);
            let step = steps[function];
            let trips = len.div_ceil(code.isa().lanes()) as u32;
            code.run(
                function,
                workspace,
                0..trips.next_multiple_of(step) - step + 1,
            );
            then(chunk, workspace);
        }
    }

    fn load(&self, run: &Run, chunk: Chunk, containers: &[f64], workspace: &mut [f64]) {
        // The counter goes on past the run's end, which marks the lanes to leave out.
        for (value, count) in workspace[..CHUNK].iter_mut().zip(0..CHUNK as i32) {
            *value = chunk.first as f64 + f64::from(count);
        }
        for (stream, (source, line)) in (1..).zip(self.reader.sources.iter().zip(&run.lines)) {
            let (earlier, own) = workspace.split_at_mut(stream * CHUNK);
            let own = &mut own[..chunk.len];
            let elements = match &source.container {
                Container::Data(data) => bytemuck::cast_slice(data.scalars()),
                Container::Input(start) => &containers[*start..],
            };
            if source.by == 0 && line.step == 1 {
                own.copy_from_slice(&elements[line.at(chunk.first as i64)..][..chunk.len]);
                continue;
            }
            for (value, &choice) in own.iter_mut().zip(&earlier[source.by * CHUNK..]) {
                *value = elements[line.at(choice as i64)];
            }
        }
    }

    /// Adds a chunk's slopes, times `seed`, to the adjoints of the containers.
    fn unload(&self, run: &Run, chunk: Chunk, seed: f64, workspace: &[f64], adjoint: &mut [f64]) {
        let layout = self.kernel().layout;
        for (stream, (source, line)) in (1..).zip(self.reader.sources.iter().zip(&run.lines)) {
            let Container::Input(start) = source.container else {
                continue;
            };
            let adjoint = &mut adjoint[start..];
            let slopes = &workspace[layout.slopes(stream)..][..chunk.len];
            if source.by == 0 && line.step == 1 {
                let first = line.at(chunk.first as i64);
                super::dense::add_scaled(&mut adjoint[first..], seed, slopes);
                continue;
            }
            for (slope, &choice) in slopes.iter().zip(&workspace[layout.stream(source.by)..]) {
                adjoint[line.at(choice as i64)] += seed * slope;
            }
        }
    }
}

/// An interruption is looked for once in so many runs.
const RUNS_BETWEEN_CHECKS: usize = 256;

impl Routine for InnerLoop {
    fn outputs(&self) -> usize {
        self.runs.len()
    }

    fn scratch(&self) -> usize {
        self.runs.len() * self.kernel().layout.symbols
    }

    fn forward(&self, inputs: &[&[f64]], output: &mut [f64], scratch: &mut [f64]) -> Outcome<()> {
        let layout = self.kernel().layout;
        let mut workspace = Workspace::new(self.kernel().workspace);
        for (index, total) in output.iter_mut().enumerate() {
            if (index + 1).is_multiple_of(RUNS_BETWEEN_CHECKS) {
                interrupt::check();
            }
            self.run(0, index, inputs, &mut workspace, |_, _| {});
            *total = workspace[layout.total()];
            let slopes = &workspace[layout.total() + 1..layout.flag()];
            scratch[index * layout.symbols..][..layout.symbols].copy_from_slice(slopes);
        }
        if workspace[layout.flag()] != 0.0 {
            return Err(Severity::Reject.fault("a check in an inner loop fails"));
        }
        Ok(())
    }

    fn backward(&self, pass: Backward<'_>, input: usize, adjoint: &mut [f64]) {
        let symbols = self.kernel().layout.symbols;
        let seeds = pass.output_adjoint.iter().copied().enumerate();
        // An unused sum's NaN stays out of the gradient.
        let seeds = seeds.filter(|&(_, seed)| seed != 0.0);
        if input == 1 {
            for (index, seed) in seeds {
                let slopes = &pass.scratch[index * symbols..][..symbols];
                super::dense::add_scaled(&mut adjoint[index * symbols..], seed, slopes);
            }
            return;
        }
        let mut workspace = Workspace::new(self.kernel().workspace);
        for (index, seed) in seeds {
            self.run(1, index, pass.inputs, &mut workspace, |chunk, workspace| {
                self.unload(&self.runs[index], chunk, seed, workspace, adjoint)
            });
        }
    }
}
