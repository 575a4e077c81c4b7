//! Compiling a function that a solver calls, with its Jacobians.

use std::rc::Rc;

use ergode_jit::ir::{Address, CodeBlock, Inst};
use ergode_jit::{Code, Isa};

use super::lower::{BlockBody, BlockWriter, ProgramBuilder};
use crate::entity::Entity;
use crate::fault::Outcome;
use crate::plan::{Bodies, Leaf, SlotId};
use crate::routine::callback::{Layout, SOLVES, WideCode};
use crate::scalar::{Adjoint, Adjoints, Formula, Id};

/// A callback's arithmetic.
struct Expressions {
    bodies: Bodies,
    inputs: Vec<Id>,
    /// For each of its two functions: the slots that it sets, and their values.
    stores: [Vec<(usize, Id)>; 2],
}

/// The code of a `Callback`, and the length of its workspace. `slots` says
/// where each of the formula's inputs is.
pub fn callback(
    formula: &Formula,
    slots: &[usize],
    layout: Layout,
    isa: Isa,
) -> Outcome<(Code, usize)> {
    let Expressions { bodies, stores, .. } = expressions(formula, slots, layout, Leaf::Slot);
    let mut builder = ProgramBuilder::new(bodies, layout.flag() + 1);
    for stores in stores {
        for (slot, value) in stores {
            builder.store(slot as u32, value);
        }
        builder.close_function();
        builder.forget();
    }
    let workspace = builder.program.workspace;
    Ok((super::assemble(builder.program, isa)?, workspace))
}

/// Likewise, for several solves at once.
pub fn wide_callback(
    formula: &Formula,
    slots: &[usize],
    layout: Layout,
    isa: Isa,
) -> Outcome<WideCode> {
    let varying = |slot| Leaf::Slots(Rc::new(vec![slot]));
    let Expressions {
        bodies,
        inputs,
        stores,
    } = expressions(formula, slots, layout, varying);
    let address = |slot: usize| Address::Stream((slot * SOLVES) as u32);
    let mut builder = ProgramBuilder::new(bodies, (layout.flag() + 1) * SOLVES);
    for stores in stores {
        let mut code = BlockBody::default();
        let loads = inputs.iter().enumerate();
        code.given = loads
            .map(|(slot, &id)| (id, Inst::Load(address(slot))))
            .collect();
        for (slot, value) in stores {
            let mut writer = BlockWriter {
                builder: &mut builder,
                code: &mut code,
                in_loop: true,
            };
            let value = writer.number(value);
            code.push(Inst::Store(address(slot), value));
        }
        builder.push(CodeBlock::new(
            true,
            (SOLVES / isa.lanes()) as u32,
            code.body,
        ));
        builder.close_function();
        builder.forget();
    }
    Ok(WideCode {
        workspace: builder.program.workspace,
        code: super::assemble(builder.program, isa)?,
    })
}

fn expressions(
    formula: &Formula,
    slots: &[usize],
    layout: Layout,
    leaf: fn(SlotId) -> Leaf,
) -> Expressions {
    let mut bodies = Bodies::default();
    let variables = layout.given..layout.inputs() - layout.held;
    let load = |slot: usize| bodies.load(leaf(SlotId::new(slot)), variables.contains(&slot));
    let inputs: Vec<Id> = (0..layout.inputs()).map(load).collect();
    let (results, failures) = formula.eval(
        &mut bodies,
        &slots.iter().map(|&slot| inputs[slot]).collect::<Vec<_>>(),
    );
    let fails = bodies.any(&failures);
    let gradient = |&result: &Id| {
        let mut adjoints = Adjoints::default();
        let mut row = vec![Id::ZERO; inputs.len()];
        adjoints.add(&mut bodies.exprs, result, Adjoint::always(Id::ONE));
        for (input, adjoint) in adjoints.sweep(&mut bodies.exprs, Id::ZERO, |_, _| true) {
            row[inputs.partition_point(|&earlier| earlier < input)] =
                adjoint.settle(&mut bodies.exprs);
        }
        row
    };
    let gradients: Vec<_> = results.iter().map(gradient).collect();
    let partials = layout
        .partials()
        .map(|(result, input)| gradients[result][input]);
    let all = results.iter().copied().chain(partials).collect();
    let stores = [results, all].map(|outputs: Vec<Id>| {
        let outputs = (layout.inputs()..).zip(outputs);
        outputs.chain([(layout.flag(), fails)]).collect()
    });
    Expressions {
        bodies,
        inputs,
        stores,
    }
}
