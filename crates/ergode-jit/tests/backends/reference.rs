//! The meaning of a program, one lane at a time: the oracle for the back ends.

use std::ops::Range;

use ergode_jit::ir::{Address, CodeBlock, Inst, Order, Program, Value};

pub fn run(
    program: &Program,
    lanes: usize,
    function: usize,
    workspace: &mut [f64],
    trips: Range<u32>,
) {
    for block in &program.functions[function].blocks {
        let order: Vec<u32> = match block.order {
            Order::All => (0..block.trips).collect(),
            Order::Rising => trips.clone().collect(),
            Order::Falling => trips.clone().rev().collect(),
        };
        for trip in order.into_iter().step_by(block.step.into()) {
            run_trip(
                program,
                block,
                if block.wide { lanes } else { 1 },
                trip as usize,
                workspace,
            );
        }
    }
}

fn run_trip(
    program: &Program,
    block: &CodeBlock,
    lanes: usize,
    trip: usize,
    workspace: &mut [f64],
) {
    let mut values = vec![0.0; block.body.len() * lanes];
    let table = |start: u32, offset: usize| program.tables[start as usize + offset] as usize;
    for (index, inst) in block.body.iter().enumerate() {
        for lane in 0..lanes {
            let row = trip * lanes + lane;
            let element = |address| match address {
                Address::Fixed(slot) => slot as usize,
                Address::Stream(start) => start as usize + row,
                Address::Splat(start) => table(start, trip),
                Address::Slice(start) => table(start, trip) + lane,
                Address::Gather(start) => table(start, row),
            };
            let get = |value: Value| -> f64 { values[value.0 as usize * lanes + lane] };
            let holds = |mask| get(mask) != 0.0;
            match *inst {
                Inst::Store(address, x) => workspace[element(address)] = get(x),
                Inst::Add(address, x) => workspace[element(address)] += get(x),
                Inst::AddLog(slot, x) => workspace[slot as usize] += get(x).ln(),
                Inst::Flag(slot, mask) if holds(mask) => workspace[slot as usize] = 1.0,
                _ => {}
            }
            values[index * lanes + lane] = match *inst {
                Inst::Constant(x) => x,
                Inst::Data(start) => program.data[start as usize + row],
                Inst::Lanes(start) => (table(start, trip) >> lane & 1) as f64,
                Inst::Load(address) => workspace[element(address)],
                Inst::Unary(op, x) => op.eval(get(x)),
                Inst::Binary(op, x, y) => op.eval(get(x), get(y)),
                Inst::Compare(op, x, y) => op.eval(get(x), get(y)).into(),
                Inst::And(x, y) => (holds(x) && holds(y)).into(),
                Inst::Or(x, y) => (holds(x) || holds(y)).into(),
                Inst::Not(x) => (!holds(x)).into(),
                Inst::Select(mask, x, y) => get(if holds(mask) { x } else { y }),
                Inst::Call(function, [x, y, z]) => function(get(x), get(y), get(z)),
                Inst::Store(..) | Inst::Add(..) | Inst::AddLog(..) | Inst::Flag(..) => continue,
            };
        }
    }
}
