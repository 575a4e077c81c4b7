//! From a plan to machine code: the stages in order, then their adjoints in
//! reverse.
//!
//! The workspace holds the plan's slots, then an adjoint for each, then
//! whatever the code keeps between its blocks.

mod callback;
mod clear;
mod finish;
mod inner_loop;
mod interleave;
mod layout;
mod loops;
mod lower;
mod points;
mod split;

use std::ops::Range;

use ergode_jit::Isa;
use ergode_jit::ir::{Address, Binary, CodeBlock, Inst, Program};

pub use callback::{callback, wide_callback};
pub use inner_loop::inner_loop;
use layout::LaneLayout;
use loops::LoopState;
use lower::ProgramBuilder;

use crate::entity::EntityVec;
use crate::executable::independent::{backward_steps, forward_steps};
use crate::executable::{Executable, Step};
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
        is_wide: bool,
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
    WideBackward,
}

/// What the lanes of a vector hold.
#[derive(Clone, Copy)]
pub enum Lanes {
    Rows,
    /// Each slot is then a vector, and the executable names its first lane.
    Points,
}

impl Lanes {
    /// How many rows a vector has.
    pub fn rows(self, isa: Isa) -> usize {
        match self {
            Lanes::Rows => isa.lanes(),
            Lanes::Points => 1,
        }
    }
}

pub fn emit(plan: Plan, isa: Isa, contents: Lanes) -> Outcome<Executable> {
    let lanes = contents.rows(isa);
    let points = isa.lanes() / lanes;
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
    let blocks = program.functions.iter().flat_map(|it| &it.blocks);
    let loops = blocks.filter(|block| block.trips > 1).count();
    let scalar_cost = finish::scalar_cost(&program);
    match contents {
        Lanes::Rows => {
            steps = finish::finish(&mut program, steps, lanes, [spare.0, slots + spare.0])
        }
        Lanes::Points => points::across_points(&mut program, points),
    }
    let place = |slot: u32| slot as usize * points;
    let constants = constants.into_iter().flat_map(|(number, slot)| {
        (place(slot.0)..place(slot.0 + 1)).map(move |slot| (slot, number.as_number()))
    });
    Ok(Executable {
        workspace: program.workspace,
        loops,
        cost,
        scalar_cost,
        code: assemble(program, isa)?,
        steps,
        calls,
        constants: constants.collect(),
        adjoint: place(slots),
        failed: place(flags + Flag::Failed as u32),
        rare: place(flags + Flag::Rare as u32),
        log_density: place(log_density),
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
                self.steps.extend(forward_steps(&self.calls, calls.clone()));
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
                    is_wide,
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
                self.steps.extend(backward_steps(&self.calls, calls));
            }
            Reverse::Recurrence {
                members,
                steps,
                is_wide,
            } if self.differentiates => {
                let entry = |member| match member {
                    Reverse::Loop(mut state) => self
                        .reverse(&mut state)
                        .map_or(MemberCode::Nothing, MemberCode::Block),
                    Reverse::Routines(calls) => MemberCode::Routines(calls.start),
                    _ => MemberCode::Nothing,
                };
                let entries = members.into_values().map(entry).collect();
                let pass = if is_wide {
                    Pass::WideBackward
                } else {
                    Pass::Backward
                };
                self.run_steps(entries, steps.iter().rev(), pass);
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
                    Pass::Wide => self.steps.extend(forward_steps(&self.calls, calls(first))),
                    Pass::WideBackward => {
                        self.steps.extend(backward_steps(&self.calls, calls(first)))
                    }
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
