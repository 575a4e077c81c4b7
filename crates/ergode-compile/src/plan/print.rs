//! A plan as text. Each stage is followed by the expressions that it is the
//! first to need. `e0` is always zero.
//!
//! ```text
//! loop of 40 rows: target += e4
//!     e2 = slots [0, 1, 2, 3, 4, 5, ...]
//!     e3 = data [0.5, 1.2, -0.3, 0.1, 2, 0.7, ...]
//!     e4 = Multiply e2 e3
//! ```

use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashSet;

use super::{Bodies, Leaf, Plan, RoutineInput, Sink, SlotId, Stage};
use crate::graph::{abridged, counted};
use crate::scalar::{Id, Node};

struct Printer<'a, 'f> {
    f: &'a mut Formatter<'f>,
    bodies: &'a Bodies,
    printed: FxHashSet<Id>,
}

impl Display for Plan {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{} slots, of which {} are inputs",
            self.slots, self.spare.0
        )?;
        let mut constants: Vec<_> = self.constants.iter().collect();
        constants.sort_by_key(|&(_, slot)| slot);
        for (number, slot) in constants {
            writeln!(f, "{slot} = {number}")?;
        }
        let mut printer = Printer {
            f,
            bodies: &self.bodies,
            printed: FxHashSet::from_iter([Id::ZERO]),
        };
        for (stage, _) in &self.stages {
            printer.stage(stage)?;
        }
        writeln!(printer.f, "target += {}", self.target)?;
        printer.exprs([self.target])?;
        for condition in self.conditions.all().filter(|&id| id != Id::ZERO) {
            writeln!(printer.f, "flag if {condition}")?;
            printer.exprs([condition])?;
        }
        if !self.outputs.is_empty() {
            writeln!(f, "outputs in {}", slots(&self.outputs))?;
        }
        Ok(())
    }
}

impl Printer<'_, '_> {
    fn stage(&mut self, stage: &Stage) -> fmt::Result {
        match stage {
            Stage::Store { slot, value } => {
                writeln!(self.f, "{slot} = {value}")?;
                self.exprs([*value])
            }
            Stage::Zero(slots) => writeln!(self.f, "slots {}..{} = 0", slots.start.0, slots.end.0),
            Stage::Loop(body) => {
                let sink = match &body.sink {
                    Sink::Target => format!("target += {}", body.value),
                    Sink::Store(to) => format!("{} = {}", slots(to), body.value),
                    Sink::Add(to) => format!("{} += {}", slots(to), body.value),
                    Sink::Several(stores) => {
                        let store = |(value, to): &(Id, Vec<_>)| format!("{} = {value}", slots(to));
                        Vec::from_iter(stores.iter().map(store)).join(", ")
                    }
                };
                write!(self.f, "loop of {}: {sink}", counted(body.rows, "row"))?;
                for condition in body.flags.iter().filter(|&&id| id != Id::ZERO) {
                    write!(self.f, ", flag if {condition}")?;
                }
                writeln!(self.f)?;
                self.exprs(body.roots())
            }
            Stage::Routines(calls) => {
                for call in calls {
                    let inputs = abridged(call.inputs.iter().map(input));
                    writeln!(self.f, "slots {:?} = routine of {inputs}", call.output)?;
                }
                Ok(())
            }
            Stage::Recurrence {
                members,
                steps,
                is_wide,
            } => {
                let order = steps
                    .iter()
                    .map(|(member, rows)| format!("{member} {rows:?}"));
                writeln!(
                    self.f,
                    "{}recurrence in {}: {}",
                    if *is_wide { "wide " } else { "" },
                    counted(steps.len(), "step"),
                    abridged(order)
                )?;
                for (id, member) in members.iter() {
                    write!(self.f, "  {id}: ")?;
                    self.stage(member)?;
                }
                Ok(())
            }
        }
    }

    fn exprs(&mut self, roots: impl IntoIterator<Item = Id>) -> fmt::Result {
        let exprs = &self.bodies.exprs;
        for id in exprs.reach(roots, |id| !self.printed.contains(&id)) {
            if !self.printed.insert(id) {
                continue;
            }
            write!(self.f, "    {id} = ")?;
            match (self.bodies.leaf(id), exprs.node(id)) {
                (Some(Leaf::Slot(slot)), _) => write!(self.f, "{slot}")?,
                (Some(Leaf::Slots(from)), _) => self.f.write_str(&slots(from))?,
                (Some(Leaf::Data(numbers)), _) => {
                    write!(self.f, "data {}", abridged(numbers.iter()))?
                }
                (None, Node::Constant(bits)) => write!(self.f, "{}", f64::from_bits(bits))?,
                (None, Node::Apply(op, _)) => write!(self.f, "{op}")?,
                (None, Node::Leaf(_)) => unreachable!("every leaf has a meaning"),
            }
            for operand in exprs.operands(id) {
                write!(self.f, " {operand}")?;
            }
            writeln!(self.f)?;
        }
        Ok(())
    }
}

fn slots(slots: &[SlotId]) -> String {
    format!("slots {}", abridged(slots.iter().map(|slot| slot.0)))
}

fn input(input: &RoutineInput) -> String {
    match input {
        RoutineInput::Data(numbers) => counted(numbers.len(), "number"),
        RoutineInput::Range(slots) => format!("slots {slots:?}"),
        RoutineInput::Scattered(_) => counted(input.len(), "scattered value"),
    }
}
