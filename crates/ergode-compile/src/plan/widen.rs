//! The independent series of a recurrence, side by side in vector lanes.
//!
//! A program mostly finishes one subject before it starts the next. Here the
//! members take turns, and each runs every row that is ready, of whichever
//! subject. No row of a step then waits for another.

use std::ops::Range;
use std::rc::Rc;

use super::{Bodies, Leaf, Loop, MemberId, RoutineInput, Sink, Stage};
use crate::entity::{Entity, EntityVec};

/// Steps must have more rows than this on average. Lanes gather their operands
/// from memory, where one series alone can keep them in registers.
const FEWEST_ROWS: usize = 7;

type Members = EntityVec<MemberId, Stage>;
type Step = (MemberId, Range<u32>);

/// When a row runs: the round, times the number of members, plus its member's
/// number.
type Time = usize;

/// Reorders a recurrence, if its steps then fill enough lanes. `steps` must be
/// a valid order, and `own` covers the slots that the members write.
pub fn widen(
    bodies: &mut Bodies,
    members: &mut Members,
    steps: &mut Vec<Step>,
    own: Range<u32>,
) -> bool {
    let times = earliest_times(bodies, members, steps, own);
    let orders = times.map(|times| {
        let mut order = Vec::from_iter(0..times.len());
        order.sort_by_key(|&row| times[row]);
        order
    });
    let mut timed = Vec::new();
    for (member, order) in orders.iter() {
        let mut start = 0;
        for rows in order.chunk_by(|&a, &b| times[member][a] == times[member][b]) {
            let end = start + rows.len() as u32;
            timed.push((times[member][rows[0]], (member, start..end)));
            start = end;
        }
    }
    timed.sort_unstable_by_key(|(time, _)| *time);
    let wide = Vec::from_iter(timed.into_iter().map(|(_, step)| step));
    if !pays(members, &wide) {
        return false;
    }
    for (member, order) in members.values_mut().zip(orders.values()) {
        if !order.is_sorted() {
            reorder(bodies, member, order);
        }
    }
    *steps = wide;
    true
}

/// Long sums are in lanes anyway, so their members are not counted.
fn pays(members: &Members, steps: &[Step]) -> bool {
    let stores = |(member, _): &&Step| match &members[*member] {
        Stage::Loop(body) => matches!(body.sink, Sink::Store(_)),
        _ => true,
    };
    let lengths = steps.iter().filter(stores).map(|(_, rows)| rows.len());
    lengths.clone().sum::<usize>() > FEWEST_ROWS * lengths.count()
}

fn earliest_times(
    bodies: &Bodies,
    members: &Members,
    steps: &[Step],
    own: Range<u32>,
) -> EntityVec<MemberId, Vec<Time>> {
    let round = members.values().count();
    let loads = members.map(|member| match member {
        Stage::Loop(body) => body.loads(bodies),
        _ => Vec::new(),
    });
    let first = own.start as usize;
    // By slot: the first time at which it is final.
    let mut finals = vec![0; own.len()];
    let mut times = members.map(|_| Vec::new());
    for (id, rows) in steps {
        let turn_from = |time: Time| time + (id.index() + round - time % round) % round;
        for row in rows.start as usize..rows.end as usize {
            let ready = |slot: usize| finals.get(slot.wrapping_sub(first)).copied().unwrap_or(0);
            let times = &mut times[*id];
            let (earliest, written) = match &members[*id] {
                Stage::Routines(calls) => {
                    let reads = calls[row].inputs.iter().flat_map(RoutineInput::slots);
                    (reads.flatten().map(ready).max(), calls[row].output.clone())
                }
                Stage::Loop(body) => {
                    let slots = body.sink.slots().expect("a member stores or adds");
                    // The items of one sum wait for its last, and run together.
                    if slots.get(row + 1) == Some(&slots[row]) {
                        continue;
                    }
                    let reads = loads[*id].iter().flat_map(|it| &it[times.len()..=row]);
                    let slot = slots[row].index();
                    (reads.map(|it| ready(it.index())).max(), slot..slot + 1)
                }
                _ => unreachable!("a recurrence holds loops and routines"),
            };
            let time = turn_from(earliest.unwrap_or(0));
            times.resize(row + 1, time);
            for slot in written {
                finals[slot - first] = finals[slot - first].max(time + 1);
            }
        }
    }
    times
}

/// Gives a member these of its rows or calls, in turn.
fn reorder(bodies: &mut Bodies, member: &mut Stage, order: &[usize]) {
    fn picked<T: Clone>(items: &[T], order: &[usize]) -> Vec<T> {
        order.iter().map(|&row| items[row].clone()).collect()
    }
    match member {
        Stage::Routines(calls) => *calls = picked(calls, order),
        Stage::Loop(body) => {
            let copies = bodies.copy_rows(&body.exprs(bodies), order, |bodies, id, slots| {
                bodies.load(Leaf::Slots(Rc::new(slots)), bodies.exprs.is_active(id))
            });
            let Loop {
                value, flags, sink, ..
            } = body;
            *value = copies[value];
            *flags = flags.map(|flag| copies[&flag]);
            if let Sink::Store(slots) | Sink::Add(slots) = sink {
                *slots = picked(slots, order);
            }
        }
        _ => unreachable!("a recurrence holds loops and routines"),
    }
}
