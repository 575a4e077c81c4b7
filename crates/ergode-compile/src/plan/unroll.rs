//! One turn of a recurrence as one body.
//!
//! A Kalman filter has a member for each operation on its small matrices, and
//! its steps run a few rows of one member at a time. Each step is a call, and
//! every value goes through memory. But the steps repeat. So they are cut into
//! *turns*, and turns of the same shape become the rows of one new member,
//! whose body is written out in full and keeps its values in registers.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Bodies, Leaf, Loop, MemberId, Plan, RoutineInput, Sink, SlotId, Stage};
use crate::entity::{Entity, EntityVec};
use crate::scalar::Id;

/// The most arithmetic that is written out, which keeps the code in the caches.
const MOST_CODE: f64 = 8000.0;
/// Each operation that is written out must run this often, on average.
const FEWEST_RUNS: f64 = 4.0;
/// Steps with more rows than this, on average, already pay for their calls.
const LONGEST_STEP: usize = 64;

type Members = EntityVec<MemberId, Stage>;
type Step = (MemberId, Range<u32>);

/// A member that stores a value for each row.
struct Member<'a> {
    body: &'a Loop,
    slots: &'a [SlotId],
    exprs: Vec<Id>,
    cost: f64,
}

/// For each row of a turn: its member, and for each of that's loads, the row of
/// the turn that stores what it reads, if any does.
#[derive(Default, Clone, PartialEq, Eq, Hash)]
struct Shape {
    members: Vec<MemberId>,
    links: Vec<Option<u32>>,
}

/// The turns of one shape, each as its members' rows.
struct Turns {
    shape: Shape,
    rows: Vec<Vec<u32>>,
}

struct Unroller<'a> {
    members: EntityVec<MemberId, Option<Member<'a>>>,
    /// The slots that the recurrence writes.
    own: Range<u32>,
}

/// Rewrites a recurrence, if that pays.
pub fn unroll(bodies: &mut Bodies, members: &mut Members, steps: &mut Vec<Step>, own: Range<u32>) {
    let unroller = Unroller {
        members: members.values().map(|it| Member::of(it, bodies)).collect(),
        own,
    };
    let turns = unroller.cut(steps);
    let Some((classes, order)) = unroller.classify(bodies, &turns) else {
        return;
    };
    let written_out = classes
        .iter()
        .map(|turns| unroller.write_out(bodies, turns));
    let mut new_members: Members = written_out.map(Stage::Loop).collect();
    let is_kept = unroller.members.map(Option::is_none);
    let kept = std::mem::take(members).into_values().zip(is_kept.values());
    let new_ids: EntityVec<MemberId, Option<MemberId>> = kept
        .map(|(member, is_kept)| is_kept.then(|| new_members.push(member)))
        .collect();

    let mut new_steps: Vec<Step> = Vec::new();
    for (turn, place) in turns.iter().zip(order) {
        let (old_id, rows) = turn[0].clone();
        let step = place.unwrap_or_else(|| (new_ids[old_id].expect("it is kept"), rows));
        match new_steps.last_mut() {
            Some(last) if last.0 == step.0 => last.1.end = step.1.end,
            _ => new_steps.push(step),
        }
    }
    *members = new_members;
    *steps = new_steps;
}

impl<'a> Member<'a> {
    fn of(stage: &'a Stage, bodies: &Bodies) -> Option<Member<'a>> {
        let Stage::Loop(body) = stage else {
            return None;
        };
        let Sink::Store(slots) = &body.sink else {
            return None;
        };
        let exprs = body.exprs(bodies);
        let varying = exprs.iter().filter(|&&id| bodies.exprs.varies(id));
        Some(Member {
            cost: 1.0 + varying.map(|&id| bodies.exprs.cost(id)).sum::<f64>(),
            body,
            slots,
            exprs,
        })
    }
}

impl Unroller<'_> {
    /// A turn ends before a member comes round again. A step of a routine or of
    /// a long sum stands alone.
    fn cut<'s>(&self, steps: &'s [Step]) -> Vec<&'s [Step]> {
        let mut latest_turns = self.members.map(|_| None);
        let mut turns = Vec::new();
        let mut start = 0;
        for (at, &(member, _)) in steps.iter().enumerate() {
            let goes_on = self.members[member].is_some()
                && self.members[steps[start].0].is_some()
                && latest_turns[member] != Some(turns.len());
            if at > start && !goes_on {
                turns.push(&steps[start..at]);
                start = at;
            }
            latest_turns[member] = Some(turns.len());
        }
        turns.extend(Some(&steps[start..]).filter(|rest| !rest.is_empty()));
        turns
    }

    /// Groups the turns by shape, and gives the step that stands for each one
    /// that is written out. `None` if that would not pay.
    fn classify(
        &self,
        bodies: &Bodies,
        turns: &[&[Step]],
    ) -> Option<(Vec<Turns>, Vec<Option<Step>>)> {
        let steps: usize = turns.iter().map(|turn| turn.len()).sum();
        let members = || self.members.values().flatten();
        let rows: usize = members().map(|it| it.body.rows).sum();
        (steps > turns.len() && rows <= LONGEST_STEP * steps).then_some(())?;
        let work: f64 = members().map(|it| it.cost * it.body.rows as f64).sum();
        let mut room = MOST_CODE.min(work / FEWEST_RUNS);

        let mut classes: Vec<Turns> = Vec::new();
        let mut by_shape = FxHashMap::default();
        let mut order = Vec::new();
        for turn in turns {
            let Some((shape, rows)) = self.shape(bodies, turn) else {
                order.push(None);
                continue;
            };
            let class = *by_shape.entry(shape).or_insert_with_key(|shape: &Shape| {
                room -= (shape.members.iter().map(|&it| self.member(it).cost)).sum::<f64>();
                classes.push(Turns {
                    shape: shape.clone(),
                    rows: Vec::new(),
                });
                classes.len() - 1
            });
            (room >= 0.0).then_some(())?;
            let trip = classes[class].rows.len() as u32;
            classes[class].rows.push(rows);
            order.push(Some((MemberId::new(class), trip..trip + 1)));
        }
        Some((classes, order))
    }

    fn shape(&self, bodies: &Bodies, turn: &[Step]) -> Option<(Shape, Vec<u32>)> {
        let mut shape = Shape::default();
        let mut rows = Vec::new();
        let mut writers = FxHashMap::default();
        for (id, range) in turn {
            let member = self.members[*id].as_ref()?;
            for row in range.clone() {
                for loads in member.exprs.iter().filter_map(|&id| bodies.slots(id)) {
                    shape.links.push(writers.get(&loads[row as usize]).copied());
                }
                writers.insert(member.slots[row as usize], rows.len() as u32);
                shape.members.push(*id);
                rows.push(row);
            }
        }
        Some((shape, rows))
    }

    fn member(&self, id: MemberId) -> &Member<'_> {
        self.members[id].as_ref().expect("it is in a turn")
    }

    /// The loop that has a row for each of the turns.
    fn write_out(&self, bodies: &mut Bodies, turns: &Turns) -> Loop {
        let mut links = turns.shape.links.iter();
        let mut stores: Vec<(Id, Vec<SlotId>)> = Vec::new();
        let mut conditions = [Vec::new(), Vec::new()];
        for (place, &id) in turns.shape.members.iter().enumerate() {
            let member = self.member(id);
            let rows = Vec::from_iter(turns.rows.iter().map(|rows| rows[place] as usize));
            let load = |bodies: &mut Bodies, id, slots| match links.next() {
                Some(&Some(writer)) => stores[writer as usize].0,
                _ => bodies.load(self.leaf(slots), bodies.exprs.is_active(id)),
            };
            let copies = bodies.copy_rows(&member.exprs, &rows, load);
            for (conditions, flag) in conditions.iter_mut().zip(member.body.flags) {
                conditions.push(copies[&flag]);
            }
            let slots = rows.iter().map(|&row| member.slots[row]).collect();
            stores.push((copies[&member.body.value], slots));
        }
        Loop {
            rows: turns.rows.len(),
            value: Id::ZERO,
            flags: conditions.map(|conditions| bodies.any(&conditions)),
            sink: Sink::Several(stores),
        }
    }

    /// What every turn reads from the same slot is loaded beforehand, if it is
    /// final by then.
    fn leaf(&self, slots: Vec<SlotId>) -> Leaf {
        let first = slots[0];
        if !self.own.contains(&first.0) && slots.iter().all(|&slot| slot == first) {
            Leaf::Slot(first)
        } else {
            Leaf::Slots(Rc::new(slots))
        }
    }
}

impl Plan {
    /// Stops storing what a turn only passes from one of its rows to another.
    /// That is known only once everything is planned.
    pub(super) fn drop_unread_stores(&mut self) {
        let is_written_out = |it: &Stage| matches!(it, Stage::Loop(body) if body.sink.is_several());
        let mut stages = self.stages.iter().flat_map(|(stage, _)| stage.members());
        if !stages.any(is_written_out) {
            return;
        }
        let read = self.read_slots();
        for (stage, _) in &mut self.stages {
            let Stage::Recurrence { members, .. } = stage else {
                continue;
            };
            for member in members.values_mut() {
                if let Stage::Loop(body) = member
                    && let Sink::Several(stores) = &mut body.sink
                {
                    stores.retain(|(_, slots)| slots.iter().any(|slot| read.contains(slot)));
                }
            }
        }
    }

    fn read_slots(&self) -> FxHashSet<SlotId> {
        let mut read: FxHashSet<SlotId> = self.outputs.iter().copied().collect();
        let mut roots: Vec<Id> = self.conditions.all().chain([self.target]).collect();
        for stage in self.stages.iter().flat_map(|(stage, _)| stage.members()) {
            match stage {
                Stage::Store { value, .. } => roots.push(*value),
                Stage::Loop(body) => roots.extend(body.roots()),
                Stage::Routines(calls) => {
                    let inputs = calls.iter().flat_map(|call| &call.inputs);
                    read.extend(
                        inputs
                            .flat_map(RoutineInput::slots)
                            .flatten()
                            .map(SlotId::new),
                    );
                }
                Stage::Zero(_) | Stage::Recurrence { .. } => {}
            }
        }
        for id in self.bodies.exprs.reach(roots, |_| true) {
            match self.bodies.leaf(id) {
                Some(&Leaf::Slot(slot)) => read.extend([slot]),
                Some(Leaf::Slots(slots)) => read.extend(slots.iter()),
                _ => {}
            }
        }
        read
    }
}
