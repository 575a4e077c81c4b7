//! Compiling the body of an inner loop, with its derivatives.

use std::rc::Rc;

use ergode_jit::Isa;
use ergode_jit::ir::{Address, CodeBlock, Inst, Order};
use rustc_hash::FxHashMap;

use super::finish::block_cost;
use super::interleave::interleave;
use super::lower::{BlockBody, BlockWriter, ProgramBuilder};
use crate::entity::Entity;
use crate::fault::Outcome;
use crate::plan::{Bodies, Leaf, SlotId};
use crate::routine::inner_loop::{Body, BodyStep, CHUNK, Kernel};
use crate::scalar::{Adjoint, Adjoints, Algebra, Id, Op};

/// What an iteration does with a value.
#[derive(Clone, Copy)]
enum Effect {
    AddTo(usize),
    StoreIn(usize),
    Raise(usize),
}

/// Without `differentiates`, all slopes are zero.
pub fn inner_loop(
    body: &Body,
    differentiates: bool,
    can_be_fatal: bool,
    isa: Isa,
) -> Outcome<Kernel> {
    let layout = body.layout;
    let mut bodies = Bodies::default();
    let mut given = FxHashMap::default();
    let mut stream = |bodies: &mut Bodies, stream: usize, is_active: bool| {
        let slot = layout.stream(stream);
        let id = bodies.load(Leaf::Slots(Rc::new(vec![SlotId::new(slot)])), is_active);
        given.insert(id, Inst::Load(Address::Stream(slot as u32)));
        id
    };
    let scalar = |slot: usize| Leaf::Slot(SlotId::new(slot));
    let counter = stream(&mut bodies, 0, false);
    let len = bodies.load(scalar(layout.len()), false);
    let counts = bodies.exprs.binary(Op::Less, counter, len);

    let mut ids = Vec::new();
    let mut slopes = FxHashMap::default();
    for &step in &body.steps {
        let id = match step {
            BodyStep::Constant(bits) => bodies.constant(f64::from_bits(bits)),
            BodyStep::Number(number) => bodies.load(scalar(layout.number(number)), false),
            BodyStep::Symbol(symbol) => {
                let id = bodies.load(scalar(layout.symbol(symbol)), true);
                slopes.insert(id, Effect::AddTo(layout.total() + 1 + symbol));
                id
            }
            BodyStep::Stream(number, is_active) => {
                let id = stream(&mut bodies, number, is_active);
                slopes.insert(id, Effect::StoreIn(layout.slopes(number)));
                id
            }
            BodyStep::Apply(op, operands) => bodies.apply(op, operands.map(|step| ids[step])),
        };
        ids.push(id);
    }
    let failures = Vec::from_iter(body.failures.iter().map(|&step| ids[step]));
    let fails = bodies.any(&failures);
    let summand = ids[body.summand];

    let mut effects = [vec![(Effect::AddTo(layout.total()), summand)], Vec::new()];
    effects[0].push((Effect::Raise(layout.flag()), fails));
    let mut adjoints = Adjoints::default();
    if differentiates {
        adjoints.add(&mut bodies.exprs, summand, Adjoint::always(Id::ONE));
    }
    for (input, adjoint) in adjoints.sweep(&mut bodies.exprs, Id::ZERO, |_, _| true) {
        let effect = slopes[&input];
        let function = usize::from(matches!(effect, Effect::StoreIn(_)));
        effects[function].push((effect, adjoint.settle(&mut bodies.exprs)));
    }

    let lanes = isa.lanes() as u32;
    let mut builder = ProgramBuilder::new(bodies, layout.flag() + 1);
    let mut steps = Vec::new();
    let mut cost = 0.0;
    for effects in effects {
        let mut code = BlockBody::default();
        code.given = given.clone();
        let mut writer = BlockWriter {
            builder: &mut builder,
            code: &mut code,
            in_loop: true,
        };
        for (effect, value) in effects {
            write(&mut writer, effect, value, counts);
        }
        let block = CodeBlock::new(true, CHUNK as u32 / lanes, code.body);
        cost += block_cost(&block, lanes) / CHUNK as f64;
        let (block, _) = interleave(block, lanes, &[]);
        steps.push(block.step.into());
        builder.push(CodeBlock {
            order: Order::Rising,
            ..block
        });
        builder.close_function();
        builder.forget();
    }
    Ok(Kernel {
        layout,
        steps,
        cost,
        can_fail: fails != Id::ZERO,
        can_be_fatal,
        workspace: builder.program.workspace,
        code: super::assemble(builder.program, isa)?,
    })
}

/// Only the lanes in which `counts` is true belong to the run.
fn write(writer: &mut BlockWriter, effect: Effect, value: Id, counts: Id) {
    let exprs = &mut writer.builder.bodies.exprs;
    let inst = match effect {
        Effect::AddTo(slot) => {
            let term = exprs.select(counts, value, Id::ZERO);
            Inst::Add(Address::Fixed(slot as u32), writer.number(term))
        }
        Effect::StoreIn(slot) => Inst::Store(Address::Stream(slot as u32), writer.number(value)),
        Effect::Raise(_) if value == Id::ZERO => return,
        Effect::Raise(slot) => {
            let condition = exprs.binary(Op::And, counts, value);
            Inst::Flag(slot as u32, writer.mask(condition))
        }
    };
    writer.code.push(inst);
}
