//! Machine code for some values of a net, which reads only the slots of the
//! state that they need.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::net::{Net, NodeKind};
use crate::arithmetic::Arithmetic;
use crate::executable::{Executable, Memory, copy};
use crate::fault::{Outcome, Severity};
use crate::graph::{Graph, Purpose};
use crate::passes::{Options, Passes, Variant};
use crate::plan::Goal;
use crate::value::{Scalar, Value};

pub struct StateKernel {
    /// The slots of the state that are its inputs.
    inputs: Vec<Range<usize>>,
    executable: Executable,
    tally: Tally,
}

/// `weight` is added to an output when an int input has a value.
pub struct Count {
    pub int: u32,
    pub value: f64,
    pub output: u32,
    pub weight: f64,
}

/// Counts by table. Vector code would have to try every value of every int.
#[derive(Default)]
struct Tally {
    /// The slot of an int, and what to add to its value to find its cell.
    rows: Vec<(u32, i64)>,
    /// An output and a weight.
    cells: Vec<(u32, f64)>,
}

impl StateKernel {
    pub fn new(
        net: &mut Net,
        outputs: &[Scalar],
        counts: Vec<Count>,
        options: Options,
    ) -> Outcome<StateKernel> {
        let Lowered {
            graph,
            inputs,
            roots,
        } = lower(net, outputs, Purpose::Draws, false)?;
        let goal = Goal::Values(&roots);
        let (executable, _) = Passes::new(options).run(graph, goal, Variant::Exact)?;
        Ok(StateKernel {
            inputs,
            executable,
            tally: Tally::new(net, counts),
        })
    }

    pub fn memory(&self) -> Memory {
        self.executable.memory()
    }

    /// Replaces `outputs`, and says whether every check and routine passed.
    pub fn run(&self, memory: &mut Memory, state: &[f64], outputs: &mut Vec<f64>) -> bool {
        gather(&self.inputs, state, &mut memory.workspace);
        let passed = self.executable.run(memory);
        let workspace = &memory.workspace[..];
        outputs.clear();
        outputs.extend(
            self.executable
                .outputs
                .iter()
                .map(|&slot| workspace[slot as usize]),
        );
        for &(slot, shift) in &self.tally.rows {
            let (output, weight) = self.tally.cells[(state[slot as usize] as i64 + shift) as usize];
            outputs[output as usize] += weight;
        }
        passed
    }
}

/// A part of a net as a term graph.
pub struct Lowered {
    pub graph: Graph,
    /// The slots of the state that are its inputs.
    pub inputs: Vec<Range<usize>>,
    pub roots: Vec<Scalar>,
}

/// Writes what some roots need into a graph. If it `flags_rare` cases, nothing
/// may read their conditions.
pub fn lower(
    net: &mut Net,
    roots: &[Scalar],
    purpose: Purpose,
    flags_rare: bool,
) -> Outcome<Lowered> {
    let cone = net.cone(roots.iter().copied(), |_, _| true);
    let mut inputs = Vec::<Range<usize>>::new();
    for slot in cone.iter().filter_map(|&id| net.slot(id)) {
        match inputs.last_mut() {
            Some(run) if run.end == slot => run.end += 1,
            _ => inputs.push(slot..slot + 1),
        }
    }
    let (mut graph, symbols) = Graph::new(inputs.iter().map(Range::len).sum(), None, purpose);
    graph.skips_rare = flags_rare;
    let mut symbols = symbols.into_iter();
    let mut values = Vec::with_capacity(cone.len());
    let mut operands = Vec::new();
    // By node: the items of a table, or the results of a routine.
    let mut containers = FxHashMap::<Scalar, Value>::default();
    let copy = |values: &[Scalar], scalar| {
        net.place(&cone, scalar)
            .map_or(scalar, |place| values[place])
    };
    for &id in &cone {
        let node = &net.nodes[id as usize];
        let own = net.operands(id);
        let key = node.key();
        let mut hold = None;
        operands.clear();
        operands.extend(own.iter().map(|&operand| copy(&values, operand)));
        values.push(match node.kind {
            NodeKind::Input(_) => symbols.next().expect("each input has a symbol"),
            NodeKind::Op(op) => graph.apply(
                key,
                op,
                [0, 1, 2].map(|at| operands.get(at).copied().unwrap_or(Scalar::ZERO)),
            ),
            NodeKind::Fold(op) => graph.fold(key, op, &operands),
            NodeKind::Dot => graph.dot(key, &operands[..own.len() / 2], &operands[own.len() / 2..]),
            NodeKind::Table => {
                hold = Some(operands.clone());
                Scalar::ZERO
            }
            NodeKind::Routine(number) => {
                let inputs: Vec<_> = own
                    .iter()
                    .map(|table| containers[table].scalars())
                    .collect();
                hold = Some(graph.routine(key, &net.operations[number as usize], &inputs)?);
                Scalar::ZERO
            }
            NodeKind::Take => match operands[1].number() {
                Some(offset) => containers[&own[0]].scalars()[offset as usize],
                None => graph.take(key, &containers[&own[0]], operands[1])?,
            },
            NodeKind::Check => {
                graph.fail_if(key, operands[0], &Severity::Fatal.fault(""));
                Scalar::ZERO
            }
        });
        containers
            .extend(hold.map(|items| (super::net::scalar(id), Value::new(&[items.len()], items))));
        if graph.is_full() {
            return Err(Severity::Untraceable.fault("the terms are of too many shapes"));
        }
    }

    let roots = roots.iter().map(|&root| copy(&values, root)).collect();
    Ok(Lowered {
        graph,
        inputs,
        roots,
    })
}

/// Copies some slots of a state to the start of a workspace.
#[inline]
pub fn gather(inputs: &[Range<usize>], state: &[f64], workspace: &mut [f64]) {
    let mut start = 0;
    for run in inputs {
        copy(&mut workspace[start..][..run.len()], &state[run.clone()]);
        start += run.len();
    }
}

impl Tally {
    fn new(net: &Net, mut counts: Vec<Count>) -> Tally {
        let mut tally = Tally::default();
        counts.sort_by_key(|count| count.int);
        for same in counts.chunk_by(|a, b| a.int == b.int) {
            let int = same[0].int;
            let start = tally.cells.len();
            let low = net.values(int).start;
            let len = net.count(int);
            // A value that counts towards several outputs needs a row for each.
            let mut rows = vec![0; len];
            for count in same {
                let value = (count.value as i64 - low) as usize;
                let row = start + len * rows[value];
                rows[value] += 1;
                if row == tally.cells.len() {
                    tally
                        .rows
                        .extend(net.slot(int).map(|slot| (slot as u32, row as i64 - low)));
                    tally.cells.resize(row + len, (0, 0.0));
                }
                tally.cells[row + value] = (count.output, count.weight);
            }
        }
        tally
    }
}
