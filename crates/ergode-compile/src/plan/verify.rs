//! What the emitter may assume of a plan.
//!
//! - Every slot is in the workspace, and gets its first value once: as an input
//!   or a constant, or from a stage. It is added to only after that.
//! - A slot is read only when it is final, that is, after its last write.
//! - Whatever varies by row is in a loop, and has a value for each of its rows.
//! - A stage uses no expression that was made after it, since the reverse sweep
//!   has passed those by the time that it comes to the stage.
//! - The steps of a recurrence run all the rows of each member, in order. In a
//!   wide one, no row of a step reads what another writes.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Bodies, Leaf, Loop, MemberId, Plan, RoutineInput, Sink, SlotId, Stage};
use crate::entity::{Entity, EntityVec};
use crate::scalar::Id;

type Verified<T = ()> = Result<T, String>;

#[derive(Default)]
struct SlotState {
    has_value: bool,
    writes_to_come: usize,
}

/// Runs a plan without its arithmetic.
struct PlanVerifier<'a> {
    bodies: &'a Bodies,
    slots: EntityVec<SlotId, SlotState>,
    /// The uniform expressions that are known to read only final slots.
    settled: FxHashSet<Id>,
}

impl Plan {
    /// Says what is wrong, if anything is.
    pub fn verify(&self) -> Verified {
        let mut verifier = PlanVerifier {
            bodies: &self.bodies,
            slots: (0..self.slots).map(|_| SlotState::default()).collect(),
            settled: FxHashSet::default(),
        };
        let inputs = (0..self.spare.0).map(SlotId);
        for slot in inputs.chain(self.constants.values().copied()) {
            verifier.expect_write(slot)?;
            verifier.set(slot)?;
        }
        for slot in self.stages.iter().flat_map(|(stage, _)| writes(stage)) {
            verifier.expect_write(slot)?;
        }
        for (number, (stage, end)) in self.stages.iter().enumerate() {
            let outcome = verifier.stage(stage, *end);
            outcome.map_err(|problem| format!("stage {number}: {problem}"))?;
        }
        for id in self.conditions.all().chain([self.target]) {
            verifier.scalar(id, self.bodies.exprs.end())?;
        }
        self.outputs
            .iter()
            .try_for_each(|&slot| verifier.read(slot))
    }
}

/// The slots that a stage writes, once for each time.
fn writes(stage: &Stage) -> Vec<SlotId> {
    match stage {
        Stage::Store { slot, .. } => vec![*slot],
        Stage::Zero(slots) => (slots.start.0..slots.end.0).map(SlotId).collect(),
        Stage::Loop(body) => {
            let outputs = body.outputs().into_iter();
            outputs.flat_map(|(_, slots)| slots).copied().collect()
        }
        Stage::Routines(calls) => {
            let outputs = calls.iter().flat_map(|call| call.output.clone());
            outputs.map(SlotId::new).collect()
        }
        Stage::Recurrence { members, .. } => members.values().flat_map(writes).collect(),
    }
}

impl<'a> PlanVerifier<'a> {
    fn stage(&mut self, stage: &Stage, end: Id) -> Verified {
        match stage {
            Stage::Store { slot, value } => {
                self.scalar(*value, end)?;
                self.set(*slot)
            }
            Stage::Zero(_) => writes(stage)
                .into_iter()
                .try_for_each(|slot| self.set(slot)),
            Stage::Loop(_) | Stage::Routines(_) => {
                let (len, loads) = self.prepare(stage, end)?;
                // The rows run side by side, so none may wait for another.
                (0..len).try_for_each(|row| self.read_row(stage, &loads, row))?;
                (0..len).try_for_each(|row| self.write_row(stage, row))
            }
            Stage::Recurrence {
                members,
                steps,
                is_wide,
            } => self.recurrence(members, steps, *is_wide, end),
        }
    }

    fn recurrence(
        &mut self,
        members: &EntityVec<MemberId, Stage>,
        steps: &[(MemberId, Range<u32>)],
        is_wide: bool,
        end: Id,
    ) -> Verified {
        let prepared = members.values().map(|member| self.prepare(member, end));
        let prepared: EntityVec<MemberId, _> = prepared.collect::<Verified<_>>()?;
        let mut done = members.map(|_| 0);
        for (id, rows) in steps {
            let (len, loads) = prepared.get(*id).ok_or(format!("{id} does not exist"))?;
            if rows.start as usize != done[*id] || rows.end as usize > *len {
                return Err(format!("{id} runs rows {rows:?} out of order"));
            }
            for row in (rows.start as usize..rows.end as usize).filter(|_| is_wide) {
                self.read_row(&members[*id], loads, row)?;
            }
            for row in rows.start as usize..rows.end as usize {
                self.read_row(&members[*id], loads, row)?;
                self.write_row(&members[*id], row)?;
            }
            done[*id] = rows.end as usize;
        }
        match prepared.iter().find(|&(id, (len, _))| done[id] < *len) {
            Some((id, _)) => Err(format!("{id} has rows that never run")),
            None => Ok(()),
        }
    }

    /// How many rows a loop has, and the slots of each of its loads; or how
    /// many calls there are in a list.
    fn prepare(&mut self, stage: &Stage, end: Id) -> Verified<(usize, Vec<&'a [SlotId]>)> {
        match stage {
            Stage::Loop(body) => Ok((body.rows, self.loads(body, end)?)),
            Stage::Routines(calls) => Ok((calls.len(), Vec::new())),
            _ => Err("a recurrence holds only loops and routines".to_owned()),
        }
    }

    fn loads(&mut self, body: &Loop, end: Id) -> Verified<Vec<&'a [SlotId]>> {
        let bodies = self.bodies;
        let fits = |len| match len == body.rows {
            true => Ok(()),
            false => Err(format!("a loop of {} rows has {len} values", body.rows)),
        };
        body.roots()
            .try_for_each(|root| require_before(root, end))?;
        for (_, slots) in body.outputs() {
            fits(slots.len())?;
        }
        let mut loads = Vec::new();
        for id in body.exprs(bodies) {
            match bodies.leaf(id) {
                _ if !bodies.exprs.varies(id) => self.scalar(id, end)?,
                Some(Leaf::Slots(slots)) => {
                    fits(slots.len())?;
                    loads.push(&slots[..]);
                }
                Some(Leaf::Data(numbers)) => fits(numbers.len())?,
                _ => {}
            }
        }
        Ok(loads)
    }

    fn read_row(&self, stage: &Stage, loads: &[&[SlotId]], row: usize) -> Verified {
        if let Stage::Routines(calls) = stage {
            let inputs = calls[row].inputs.iter().flat_map(RoutineInput::slots);
            return inputs
                .flatten()
                .try_for_each(|slot| self.read(SlotId::new(slot)));
        }
        loads.iter().try_for_each(|slots| self.read(slots[row]))
    }

    fn write_row(&mut self, stage: &Stage, row: usize) -> Verified {
        match stage {
            Stage::Loop(Loop {
                sink: Sink::Store(slots),
                ..
            }) => self.set(slots[row]),
            Stage::Loop(Loop {
                sink: Sink::Add(slots),
                ..
            }) => self.add(slots[row]),
            Stage::Loop(Loop {
                sink: Sink::Several(stores),
                ..
            }) => stores
                .iter()
                .try_for_each(|(_, slots)| self.set(slots[row])),
            Stage::Routines(calls) => {
                let mut output = calls[row].output.clone();
                output.try_for_each(|slot| self.set(SlotId::new(slot)))
            }
            _ => Ok(()),
        }
    }

    /// An expression that is computed outside any loop.
    fn scalar(&mut self, root: Id, end: Id) -> Verified {
        let exprs = &self.bodies.exprs;
        require_before(root, end)?;
        if exprs.varies(root) {
            return Err(format!("{root} varies by row, but is in no loop"));
        }
        for id in exprs.reach([root], |id| !self.settled.contains(&id)) {
            if let Some(&Leaf::Slot(slot)) = self.bodies.leaf(id) {
                self.read(slot)?;
            }
            self.settled.insert(id);
        }
        Ok(())
    }

    fn state(&self, slot: SlotId) -> Verified<&SlotState> {
        let state = self.slots.get(slot);
        state.ok_or_else(|| format!("{slot} is outside the workspace"))
    }

    fn expect_write(&mut self, slot: SlotId) -> Verified {
        self.state(slot)?;
        self.slots[slot].writes_to_come += 1;
        Ok(())
    }

    fn read(&self, slot: SlotId) -> Verified {
        match self.state(slot)? {
            SlotState {
                has_value: true,
                writes_to_come: 0,
            } => Ok(()),
            _ => Err(format!("{slot} is read before it is final")),
        }
    }

    fn set(&mut self, slot: SlotId) -> Verified {
        let state = &mut self.slots[slot];
        if state.has_value {
            return Err(format!("{slot} is set twice"));
        }
        state.has_value = true;
        state.writes_to_come -= 1;
        Ok(())
    }

    fn add(&mut self, slot: SlotId) -> Verified {
        let state = &mut self.slots[slot];
        if !state.has_value {
            return Err(format!("{slot} is added to before it is set"));
        }
        state.writes_to_come -= 1;
        Ok(())
    }
}

fn require_before(id: Id, end: Id) -> Verified {
    if id < end {
        Ok(())
    } else {
        Err(format!("{id} was made after the stage that uses it"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arithmetic::{Arithmetic, Key};
    use crate::graph::{Graph, Purpose};
    use crate::plan::{Goal, plan};
    use crate::scalar::Op;
    use crate::value::Scalar;

    /// The recurrence `x[t] = x[t - 1] * input[t]`, and then the exponential of
    /// its sum.
    fn example() -> Plan {
        let (mut graph, inputs) = Graph::new(100, None, Purpose::Density);
        let mut x = vec![inputs[0]];
        for (t, &input) in inputs[1..].iter().enumerate() {
            x.push(graph.apply(Key(0), Op::Multiply, [x[t], input, Scalar::ZERO]));
        }
        let total = graph.fold(Key(1), Op::Add, &x[1..]);
        let term = graph.apply(Key(2), Op::EXP, [total, Scalar::ZERO, Scalar::ZERO]);
        graph.weigh(term, 1.0);
        plan(&graph, Goal::Density, 4)
    }

    fn sum(plan: &mut Plan) -> &mut Loop {
        match &mut plan.stages[2].0 {
            Stage::Loop(body) => body,
            _ => panic!("the third stage is the sum"),
        }
    }

    fn steps(plan: &mut Plan) -> &mut Vec<(MemberId, Range<u32>)> {
        match &mut plan.stages[1].0 {
            Stage::Recurrence { steps, .. } => steps,
            _ => panic!("the second stage is the recurrence"),
        }
    }

    #[test]
    fn a_plan_prints_its_stages_in_order() {
        let expected = "\
208 slots, of which 100 are inputs
slots 104..108 = 0
recurrence in 1 step: [member0 0..99]
  member0: loop of 99 rows: slots [108, 109, 110, 111, 112, 113, ...] = e4
    e2 = slots [0, 108, 109, 110, 111, 112, ...]
    e3 = slots [1, 2, 3, 4, 5, 6, ...]
    e4 = Multiply e2 e3
loop of 99 rows: slots [104, 104, 104, 104, 104, 104, ...] += e5
    e5 = slots [108, 109, 110, 111, 112, 113, ...]
target += e7
    e6 = slot104
    e7 = Exp e6
";
        assert_eq!(example().to_string(), expected);
    }

    #[test]
    fn broken_plans_are_caught() {
        assert_eq!(example().verify(), Ok(()));
        let catches = |expected: &str, damage: fn(&mut Plan)| {
            let mut plan = example();
            damage(&mut plan);
            let found = plan.verify().expect_err(expected);
            assert!(found.contains(expected), "{found}");
        };
        catches("is read before it is final", |it| it.stages.swap(1, 2));
        catches("is added to before it is set", |it| {
            it.stages.rotate_left(1)
        });
        catches("is outside the workspace", |it| it.slots = 120);
        catches("is set twice", |it| it.spare = SlotId(110));
        catches("was made after the stage", |it| it.stages[2].1 = Id::ONE);
        catches("a loop of 98 rows has 99 values", |it| sum(it).rows -= 1);
        catches("is in no loop", |it| it.target = sum(it).value);
        catches("slot100 is read before", |it| it.outputs.push(it.spare));
        catches("has rows that never run", |it| steps(it).clear());
        catches("out of order", |it| steps(it)[0].1.start += 1);
    }
}
