//! One suite for every back end that this processor can run.

mod accuracy;
mod cases;
mod random;
mod reference;

use std::ops::Range;

use ergode_jit::ir::{CodeBlock, Function, Inst, Program, Value};
use ergode_jit::{Code, Isa, Workspace};

/// Appends an instruction and returns its value.
fn push(body: &mut Vec<Inst>, inst: Inst) -> Value {
    body.push(inst);
    Value(body.len() as u32 - 1)
}

fn one_block(wide: bool, trips: usize, body: Vec<Inst>, workspace: usize) -> Program {
    let block = CodeBlock::new(wide, trips as u32, body);
    Program {
        functions: vec![Function {
            blocks: vec![block],
        }],
        workspace,
        ..Program::default()
    }
}

/// Every instruction set, both one lane and wide, with the number of lanes.
fn shapes() -> impl Iterator<Item = (Isa, bool, usize)> {
    Isa::available()
        .into_iter()
        .flat_map(|isa| [(isa, false, 1), (isa, true, isa.lanes())])
}

fn run(program: &Program, isa: Isa, start: &[f64], trips: Range<u32>) -> Workspace {
    let code = Code::compile(program.clone(), isa).expect("the program is valid");
    let mut workspace = Workspace::new(program.workspace);
    workspace[..start.len()].copy_from_slice(start);
    (0..program.functions.len())
        .for_each(|function| code.run(function, &mut workspace, trips.clone()));
    workspace
}

/// Runs all the functions, and compares the workspace with the reference
/// evaluator's.
#[track_caller]
fn assert_agrees(program: &Program, isa: Isa, start: &[f64], trips: Range<u32>, case: &str) {
    let mut expected = start.to_vec();
    expected.resize(program.workspace, 0.0);
    for function in 0..program.functions.len() {
        reference::run(program, isa.lanes(), function, &mut expected, trips.clone());
    }
    for (slot, (&got, want)) in run(program, isa, start, trips)
        .iter()
        .zip(expected)
        .enumerate()
    {
        let close = want.is_finite() && (got - want).abs() <= 1e-9 * want.abs().max(1.0);
        assert!(
            close || same(got, want),
            "{case} on {isa}: slot {slot} is {got}, not {want}"
        );
    }
}

fn same(x: f64, y: f64) -> bool {
    x == y || x.is_nan() && y.is_nan()
}
