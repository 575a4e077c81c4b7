//! Reshaping finished code for speed: long loops are interleaved, and the
//! longest become steps that threads share.

use ergode_jit::ir::{Address, CodeBlock, Function, Inst, Order, Program};

use super::interleave::interleave;
use crate::executable::Step;
use crate::executable::shared::Shared;
use crate::plan::{RoutineCall, RoutineInput};
use crate::scalar::Op;

/// The time of an addition.
const NANOSECONDS: f64 = 0.15;

pub fn finish(program: &mut Program, steps: Vec<Step>, lanes: u32) -> Vec<Step> {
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
            let (block, rest) = interleave(block, lanes, &program.tables);
            let next = program.functions.len();
            match block
                .wide
                .then(|| Shared::new(next, &block, cost, lanes, &program.tables))
                .flatten()
            {
                Some(shared) => {
                    let blocks = vec![CodeBlock {
                        order: Order::Rising,
                        ..block
                    }];
                    program
                        .functions
                        .extend([Function { blocks }, Function::default()]);
                    function = next + 1;
                    finished.extend([Step::Shared(Box::new(shared)), Step::Code(function, 0..0)]);
                }
                None => program.functions[function].blocks.push(block),
            }
            program.functions[function].blocks.extend(rest);
        }
    }
    finished
}

/// Roughly how many nanoseconds a run takes, before it is finished.
pub fn cost(program: &Program, calls: &[RoutineCall], lanes: u32) -> f64 {
    let call = |call: &RoutineCall| {
        let routine = call.operation.routine();
        call.inputs.iter().map(RoutineInput::len).sum::<usize>()
            + 10 * (routine.outputs() + routine.scratch())
            + 500
    };
    let blocks = program
        .functions
        .iter()
        .flat_map(|function| &function.blocks);
    10.0 + blocks.map(|block| block_cost(block, lanes)).sum::<f64>()
        + NANOSECONDS * calls.iter().map(call).sum::<usize>() as f64
}

fn block_cost(block: &CodeBlock, lanes: u32) -> f64 {
    let lanes = if block.wide { f64::from(lanes) } else { 1.0 };
    let cost = |inst: &Inst| match inst {
        Inst::Unary(unary, _) => Op::Unary(*unary).cost(),
        Inst::Load(Address::Gather(_)) | Inst::Add(Address::Gather(_), _) => 2.0 * lanes,
        Inst::Call(..) => 60.0 * lanes,
        _ => 1.0,
    };
    NANOSECONDS * f64::from(block.trips) * block.body.iter().map(cost).sum::<f64>()
}
