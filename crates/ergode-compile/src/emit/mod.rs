//! From a plan to machine code: the stages in order, then their adjoints in
//! reverse.
//!
//! The workspace holds the plan's slots, then an adjoint for each, then
//! whatever the code keeps between its blocks.

mod callback;
mod clear;
mod finish;
mod interleave;
mod layout;
mod loops;
mod lower;

use std::ops::Range;

use ergode_jit::Isa;
use ergode_jit::ir::{Address, Binary, CodeBlock, Inst, Program};

pub use callback::{callback, wide_callback};
use layout::LaneLayout;
use loops::LoopState;
use lower::ProgramBuilder;

use crate::entity::{Entity, EntityVec};
use crate::executable::{Executable, Step, solves};
use crate::fault::{Outcome, Severity};
use crate::plan::{Flag, Leaf, MemberId, Plan, RoutineCall, Sink, SlotId, Stage};
use crate::scalar::{Adjoint, Adjoints, Id};

struct Emitter {
    builder: ProgramBuilder,
    lanes: usize,
    differentiates: bool,
    needs_value: bool,
    /// What to add to a slot to get that of its adjoint.
    adjoint: u32,
    spare: SlotId,
    /// The slot of the first flag.
    flags: u32,
    target: Id,
    /// Those of uniform expressions.
    adjoints: Adjoints,
    steps: Vec<Step>,
    calls: Vec<RoutineCall>,
}

/// What is left to do for a stage on the way back.
enum Reverse {
    Nothing,
    Store {
        slot: SlotId,
        value: Id,
    },
    Loop(Box<LoopState>),
    /// Indices into the calls.
    Routines(Range<usize>),
    Recurrence {
        members: EntityVec<MemberId, Reverse>,
        steps: Vec<(MemberId, Range<u32>)>,
    },
}

/// How a step of a recurrence runs one of its members.
enum MemberCode {
    Nothing,
    Block(CodeBlock),
    Function(usize),
    /// From this call on.
    Routines(usize),
}

/// A way through the steps of a recurrence.
#[derive(Clone, Copy)]
enum Pass {
    Forward,
    /// Forward, where no row of a step waits for another.
    Wide,
    Backward,
}

pub fn emit(plan: Plan, isa: Isa) -> Outcome<Executable> {
    let lanes = isa.lanes();
    let Plan {
        bodies,
        stages,
        slots,
        spare,
        constants,
        target,
        conditions,
        outputs,
        held,
        needs_value,
        differentiates,
    } = plan;
    // A last vector takes the padding lanes that reach past the end.
    let adjoint_slots = if differentiates { slots } else { 0 };
    let reserved = slots as usize + adjoint_slots as usize + lanes;
    let mut builder = ProgramBuilder::new(bodies, reserved);
    let flags = builder.allocate(2, 1);
    let log_density = builder.allocate(1, 1);
    let adjoints = Adjoints::default();
    let steps = Vec::new();
    let calls = Vec::new();
    let mut emitter = Emitter {
        builder,
        lanes,
        differentiates,
        needs_value,
        adjoint: slots,
        spare,
        flags,
        target,
        adjoints,
        steps,
        calls,
    };
    if differentiates {
        emitter.adjoints.add(
            &mut emitter.builder.bodies.exprs,
            target,
            Adjoint::always(Id::ONE),
        );
    }
    let reverses: Vec<_> = stages
        .into_iter()
        .map(|(stage, later)| (emitter.stage(stage), later))
        .collect();
    for (reverse, later) in reverses.into_iter().rev() {
        emitter.sweep(later);
        emitter.unwind(reverse);
    }
    emitter.sweep(Id::ZERO);
    if needs_value {
        emitter.builder.store(log_density, emitter.target);
    }
    let conditions = conditions.flags(&mut emitter.builder.bodies);
    emitter
        .builder
        .in_scalar(|scalar| scalar.flag(flags, conditions, None));
    emitter.close_function();
    let Emitter {
        builder: ProgramBuilder { mut program, .. },
        mut steps,
        calls,
        ..
    } = emitter;
    let lanes = lanes as u32;
    if differentiates {
        clear::clear(
            &mut program,
            &mut steps,
            &calls,
            slots..2 * slots,
            &held,
            lanes,
        );
    }
    let cost = finish::cost(&program, &calls, lanes);
    let steps = finish::finish(&mut program, steps, lanes);
    Ok(Executable {
        workspace: program.workspace,
        loops: program
            .functions
            .iter()
            .flat_map(|function| &function.blocks)
            .filter(|block| block.trips > 1)
            .count(),
        cost,
        code: assemble(program, isa)?,
        steps,
        calls,
        constants: constants
            .into_iter()
            .map(|(number, slot)| (slot.index(), number.as_number()))
            .collect(),
        adjoint: slots as usize,
        failed: flags as usize + Flag::Failed as usize,
        rare: flags as usize + Flag::Rare as usize,
        log_density: log_density as usize,
        outputs: outputs.into_iter().map(|slot| slot.0).collect(),
        held,
    })
}

fn assemble(program: Program, isa: Isa) -> Outcome<ergode_jit::Code> {
    let failure = |error| Severity::Fatal.fault(format!("machine code could not be made: {error}"));
    ergode_jit::Code::compile(program, isa).map_err(failure)
}

impl Emitter {
    fn stage(&mut self, stage: Stage) -> Reverse {
        match stage {
            Stage::Store { slot, value } => {
                self.builder.store(slot.0, value);
                Reverse::Store { slot, value }
            }
            Stage::Zero(slots) => {
                self.builder
                    .push(clear::zero(slots.start.0..slots.end.0, self.lanes as u32));
                Reverse::Nothing
            }
            Stage::Loop(body) => {
                let stores = !matches!(body.sink, Sink::Target);
                let layout = self.best_layout(&body);
                let mut state = self.prepare_loop(body, layout, false);
                if stores {
                    let block = self.forward(&mut state);
                    self.builder.push(block);
                }
                Reverse::Loop(Box::new(state))
            }
            Stage::Routines(calls) => {
                let calls = self.adopt(calls);
                self.close_function();
                self.steps.extend(solves::steps(&self.calls, calls.clone()));
                Reverse::Routines(calls)
            }
            Stage::Recurrence {
                members,
                mut steps,
                is_wide,
            } => {
                let mut own: EntityVec<MemberId, Vec<&mut Range<u32>>> =
                    members.map(|_| Vec::new());
                for (member, rows) in &mut steps {
                    own[*member].push(rows);
                }
                let mut entries = EntityVec::default();
                let mut reverses = EntityVec::default();
                for (member, mut own) in members.into_values().zip(own.into_values()) {
                    let (entry, reverse) = self.member(member, &mut own, is_wide);
                    entries.push(entry);
                    reverses.push(reverse);
                }
                let pass = if is_wide { Pass::Wide } else { Pass::Forward };
                self.run_steps(entries, steps.iter(), pass);
                Reverse::Recurrence {
                    members: reverses,
                    steps,
                }
            }
        }
    }

    /// The rows of a loop's `steps` become its trips.
    fn member(
        &mut self,
        member: Stage,
        steps: &mut [&mut Range<u32>],
        is_wide: bool,
    ) -> (MemberCode, Reverse) {
        match member {
            Stage::Loop(body) => {
                let sums = match &body.sink {
                    Sink::Add(slots) => LaneLayout::of_sums(slots, steps, self.lanes),
                    _ => None,
                };
                let lanes = if is_wide { self.lanes } else { 1 };
                let layout = sums.unwrap_or_else(|| LaneLayout::of_steps(steps, lanes));
                let mut state = self.prepare_loop(body, layout, true);
                (
                    MemberCode::Block(self.forward(&mut state)),
                    Reverse::Loop(Box::new(state)),
                )
            }
            Stage::Routines(calls) => {
                let calls = self.adopt(calls);
                (MemberCode::Routines(calls.start), Reverse::Routines(calls))
            }
            _ => unreachable!("a recurrence holds loops and routines"),
        }
    }

    fn unwind(&mut self, reverse: Reverse) {
        let bodies = &mut self.builder.bodies;
        match reverse {
            Reverse::Store { slot, value } if bodies.exprs.is_active(value) => {
                let adjoint = bodies.load(Leaf::Slot(slot.plus(self.adjoint)), false);
                let adjoint = Adjoint::unless_zero(&mut bodies.exprs, adjoint);
                self.adjoints.add(&mut bodies.exprs, value, adjoint);
            }
            Reverse::Loop(mut state) => self
                .reverse(&mut state)
                .into_iter()
                .for_each(|block| self.builder.push(block)),
            Reverse::Routines(calls) if self.differentiates => {
                self.close_function();
                self.steps.extend(calls.rev().map(Step::Backward));
            }
            Reverse::Recurrence { members, steps } if self.differentiates => {
                let entry = |member| match member {
                    Reverse::Loop(mut state) => self
                        .reverse(&mut state)
                        .map_or(MemberCode::Nothing, MemberCode::Block),
                    Reverse::Routines(calls) => MemberCode::Routines(calls.start),
                    _ => MemberCode::Nothing,
                };
                let entries = members.into_values().map(entry).collect();
                self.run_steps(entries, steps.iter().rev(), Pass::Backward);
            }
            _ => {}
        }
    }

    /// Passes back the adjoints of the uniform expressions from `first` on,
    /// into the workspace.
    fn sweep(&mut self, first: Id) {
        for (id, adjoint) in self
            .adjoints
            .sweep(&mut self.builder.bodies.exprs, first, |_, _| true)
        {
            let Some(&Leaf::Slot(slot)) = self.builder.bodies.leaf(id) else {
                unreachable!("uniform leaves are slots")
            };
            let address = Address::Fixed(self.adjoint + slot.0);
            let value = adjoint.settle(&mut self.builder.bodies.exprs);
            let value = self.builder.in_scalar(|scalar| scalar.number(value));
            let scalar = &mut self.builder.scalar;
            let old = scalar.push(Inst::Load(address));
            let sum = scalar.push(Inst::Binary(Binary::Add, old, value));
            scalar.push(Inst::Store(address, sum));
        }
    }

    /// Makes a function of each member's block, and adds the steps that call
    /// them.
    fn run_steps<'a>(
        &mut self,
        mut entries: EntityVec<MemberId, MemberCode>,
        steps: impl Iterator<Item = &'a (MemberId, Range<u32>)>,
        pass: Pass,
    ) {
        self.close_function();
        for entry in entries.values_mut() {
            *entry = match std::mem::replace(entry, MemberCode::Nothing) {
                MemberCode::Block(block) => {
                    self.builder.push(block);
                    self.builder
                        .close_function()
                        .map_or(MemberCode::Nothing, MemberCode::Function)
                }
                other => other,
            };
        }
        for (member, range) in steps {
            let calls = |first| first + range.start as usize..first + range.end as usize;
            match entries[*member] {
                MemberCode::Function(function) => {
                    self.steps.push(Step::Code(function, range.clone()))
                }
                MemberCode::Routines(first) => match pass {
                    Pass::Forward => self.steps.extend(calls(first).map(Step::Forward)),
                    Pass::Wide => self.steps.extend(solves::steps(&self.calls, calls(first))),
                    Pass::Backward => self.steps.extend(calls(first).rev().map(Step::Backward)),
                },
                _ => {}
            }
        }
    }

    fn adopt(&mut self, calls: Vec<RoutineCall>) -> Range<usize> {
        let first = self.calls.len();
        self.calls.extend(calls);
        first..self.calls.len()
    }

    fn close_function(&mut self) {
        self.steps.extend(
            self.builder
                .close_function()
                .map(|function| Step::Code(function, 0..0)),
        );
    }
}
