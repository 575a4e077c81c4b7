//! Turning scalar code for one point into vector code with a point in each lane.
//!
//! Each slot becomes a vector, and each number of the data is repeated. No lane
//! waits for another, so this fills the lanes even where a model has one series.

use ergode_jit::ir::{Address, CodeBlock, Inst, Program, Unary, Value};
use rustc_hash::FxHashMap;

/// Every block of the program must have been laid out for one lane.
pub fn across_points(program: &mut Program, lanes: usize) {
    program.workspace *= lanes;
    let numbers = program.data.iter();
    program.data = Vec::from_iter(numbers.flat_map(|&number| std::iter::repeat_n(number, lanes)));
    let lanes = lanes as u32;
    program.tables.iter_mut().for_each(|slot| *slot *= lanes);
    for block in program.functions.iter_mut().flat_map(|it| &mut it.blocks) {
        widen(block, lanes, &mut program.tables);
    }
}

fn widen(block: &mut CodeBlock, lanes: u32, tables: &mut Vec<u32>) {
    let mut fixed = FxHashMap::default();
    let mut vector = |address| match address {
        Address::Stream(slot) => Address::Stream(slot * lanes),
        Address::Splat(start) | Address::Slice(start) | Address::Gather(start) => {
            Address::Slice(start)
        }
        // Only a table names one vector in every trip.
        Address::Fixed(slot) => Address::Slice(*fixed.entry(slot).or_insert_with(|| {
            tables.extend(std::iter::repeat_n(slot * lanes, block.trips as usize));
            tables.len() as u32 - block.trips
        })),
    };
    let mut body = Vec::new();
    let mut push = |inst: Inst| {
        body.push(inst);
        Value(body.len() as u32 - 1)
    };
    let mut values: Vec<Value> = Vec::new();
    for inst in &block.body {
        let inst = match inst.with_operands(|old| values[old.0 as usize]) {
            Inst::Data(start) => Inst::Data(start * lanes),
            Inst::Load(address) => Inst::Load(vector(address)),
            Inst::Store(address, value) => Inst::Store(vector(address), value),
            Inst::Add(address, value) => Inst::Add(vector(address), value),
            Inst::AddLog(slot, value) => {
                let log = push(Inst::Unary(Unary::Log, value));
                Inst::Add(vector(Address::Fixed(slot)), log)
            }
            Inst::Flag(slot, mask) => {
                let [one, zero] = [1.0, 0.0].map(|number| push(Inst::Constant(number)));
                let raised = push(Inst::Select(mask, one, zero));
                Inst::Add(vector(Address::Fixed(slot)), raised)
            }
            other => other,
        };
        values.push(push(inst));
    }
    block.body = body;
    block.wide = true;
}
