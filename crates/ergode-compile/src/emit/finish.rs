//! Reshaping finished code for speed: long loops are interleaved, and the
//! longest become steps that threads share.

use ergode_jit::ir::{Address, CodeBlock, Function, Inst, Program};

use super::interleave::interleave;
use super::split::Splitter;
use crate::executable::Step;
use crate::executable::threads::SharedLoop;
use crate::plan::{RoutineCall, RoutineInput};
use crate::routine::Operation;
use crate::scalar::Op;

/// The time of an addition.
const NANOSECONDS: f64 = 0.15;

/// Padding lanes write to the slots `spares`.
pub fn finish(program: &mut Program, steps: Vec<Step>, lanes: u32, spares: [u32; 2]) -> Vec<Step> {
    let mut finished = Vec::new();
    for step in steps {
        // The steps of a recurrence have trips, and come back to their
        // functions.
        let Step::Code(mut function, std::ops::Range { end: 0, .. }) = step else {
            finished.push(step);
            continue;
        };
        finished.push(step);
        for block in std::mem::take(&mut program.functions[function].blocks) {
            let cost = block_cost(&block, lanes);
            let mut splitter = Splitter {
                program,
                lanes,
                spares,
            };
            let Some((parts, partial_sums)) = splitter.split(&block, cost) else {
                let blocks = interleaved(block, lanes, &program.tables);
                program.functions[function].blocks.extend(blocks);
                continue;
            };
            let first = program.functions.len();
            for part in parts {
                let blocks = interleaved(part, lanes, &program.tables).collect();
                program.functions.push(Function { blocks });
            }
            let shared = SharedLoop {
                group: program.concurrent.len(),
                partial_sums,
            };
            function = program.functions.len();
            program.concurrent.push(first..function);
            program.functions.push(Function::default());
            finished.extend([
                Step::SharedLoop(Box::new(shared)),
                Step::Code(function, 0..0),
            ]);
        }
    }
    finished
}

fn interleaved(
    block: CodeBlock,
    lanes: u32,
    tables: &[u32],
) -> impl Iterator<Item = CodeBlock> + use<> {
    let (most, rest) = interleave(block, lanes, tables);
    [most].into_iter().chain(rest)
}

/// Roughly how many nanoseconds a run takes, before it is finished.
pub fn cost(program: &Program, calls: &[RoutineCall], lanes: u32) -> f64 {
    let call = |call: &RoutineCall| {
        let routine = call.operation.routine();
        let inputs = call.inputs.iter().map(RoutineInput::len).sum::<usize>();
        let additions = inputs + 10 * (routine.outputs() + routine.scratch()) + 500;
        // Only an inner loop does work out of all proportion to its sizes.
        match &call.operation {
            Operation::InnerLoop(inner) => inner.cost(),
            _ => NANOSECONDS * additions as f64,
        }
    };
    let blocks = program
        .functions
        .iter()
        .flat_map(|function| &function.blocks);
    10.0 + blocks.map(|block| block_cost(block, lanes)).sum::<f64>()
        + calls.iter().map(call).sum::<f64>()
}

/// The part of that which goes to blocks of one lane.
pub fn scalar_cost(program: &Program) -> f64 {
    let blocks = program.functions.iter().flat_map(|it| &it.blocks);
    blocks
        .filter(|block| !block.wide)
        .map(|block| block_cost(block, 1))
        .sum()
}

pub fn block_cost(block: &CodeBlock, lanes: u32) -> f64 {
    let lanes = if block.wide { f64::from(lanes) } else { 1.0 };
    let cost = |inst: &Inst| match inst {
        Inst::Unary(unary, _) => Op::Unary(*unary).cost(),
        Inst::Load(Address::Gather(_)) | Inst::Add(Address::Gather(_), _) => 2.0 * lanes,
        Inst::Call(..) => 60.0 * lanes,
        _ => 1.0,
    };
    NANOSECONDS * f64::from(block.trips) * block.body.iter().map(cost).sum::<f64>()
}
