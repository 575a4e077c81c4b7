//! Compiling a function that a solver calls, with its Jacobians.

use ergode_jit::{Code, Isa};

use super::lower::ProgramBuilder;
use crate::entity::Entity;
use crate::fault::Outcome;
use crate::plan::{Bodies, Leaf, SlotId};
use crate::routine::callback::Layout;
use crate::scalar::{Adjoint, Adjoints, Formula, Id};

/// The code of a `Callback`, and the length of its workspace. `slots` says
/// where each of the formula's inputs is.
pub fn callback(
    formula: &Formula,
    slots: &[usize],
    layout: Layout,
    isa: Isa,
) -> Outcome<(Code, usize)> {
    let mut bodies = Bodies::default();
    let variables = layout.given..layout.inputs() - layout.held;
    let load = |slot: usize| bodies.load(Leaf::Slot(SlotId::new(slot)), variables.contains(&slot));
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
    let mut builder = ProgramBuilder::new(bodies, layout.flag() + 1);
    for outputs in [results, all] {
        for (slot, output) in (layout.inputs() as u32..).zip(outputs) {
            builder.store(slot, output);
        }
        builder.store(layout.flag() as u32, fails);
        builder.close_function();
        builder.forget();
    }
    let workspace = builder.program.workspace;
    Ok((super::assemble(builder.program, isa)?, workspace))
}
