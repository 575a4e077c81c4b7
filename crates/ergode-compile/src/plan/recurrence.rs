//! Ordering the rows of sites that feed each other.
//!
//! The rows of each member are in the order in which the program made them, so
//! the oldest row that has not run is always first in some member's queue, and
//! ready. Going round the members, and running each as far as it can go,
//! therefore always gets to the end.

use std::ops::Range;

use super::planner::{Planner, Quality};
use super::unroll::unroll;
use super::widen::widen;
use super::{Bodies, MemberId, RoutineInput, SlotId, Stage};
use crate::entity::{Entity, EntityVec};
use crate::value::SiteId;

impl Planner<'_> {
    /// Plans the recurrence that a site is part of, if there is one that has
    /// not been started on.
    pub(super) fn lay_out_recurrence(&mut self, site: SiteId) -> bool {
        let Some(group) = self
            .costs
            .recurrence(site)
            .filter(|_| !self.states[site].laid_out)
        else {
            return false;
        };
        let mut sites = self.costs.cycles.components[group].clone();
        sites.sort_unstable();
        for &site in sites.iter() {
            self.states[site].laid_out = true;
        }
        sites.retain(|&site| self.costs.stored[site]);
        let first = self.plan.slots;
        let homes: Vec<_> = sites.iter().map(|&site| self.give_home(site)).collect();
        let own = first..self.plan.slots;
        let mut members: EntityVec<MemberId, Stage> = sites
            .into_iter()
            .zip(homes)
            .flat_map(|(site, home)| self.fill(site, home))
            .collect();
        if self.quality != Quality::Invalid {
            let mut steps = schedule(&self.plan.bodies, &members, own.clone());
            let bodies = &mut self.plan.bodies;
            let is_wide = widen(bodies, &mut members, &mut steps, own.clone());
            if !is_wide {
                unroll(bodies, &mut members, &mut steps, own);
            }
            self.push(Stage::Recurrence {
                members,
                steps,
                is_wide,
            });
        }
        true
    }
}

/// The rows or calls of one member, in order.
struct Queue<'a> {
    member: &'a Stage,
    /// For a loop, the slots that each of its loads reads.
    loads: Vec<&'a [SlotId]>,
    next: usize,
}

impl Queue<'_> {
    fn len(&self) -> usize {
        match self.member {
            Stage::Loop(body) => body.rows,
            Stage::Routines(calls) => calls.len(),
            _ => unreachable!("a recurrence holds loops and routines"),
        }
    }

    fn writes(&self, index: usize) -> Range<usize> {
        match self.member {
            Stage::Loop(body) if let Some(slots) = body.sink.slots() => {
                slots[index].index()..slots[index].index() + 1
            }
            Stage::Routines(calls) => calls[index].output.clone(),
            _ => 0..0,
        }
    }

    fn is_ready(&self, is_final: impl Fn(usize) -> bool) -> bool {
        let Stage::Routines(calls) = self.member else {
            return self
                .loads
                .iter()
                .all(|slots| is_final(slots[self.next].index()));
        };
        calls[self.next]
            .inputs
            .iter()
            .flat_map(RoutineInput::slots)
            .flatten()
            .all(is_final)
    }
}

/// `own` covers the slots that the members write.
fn schedule<'a>(
    bodies: &'a Bodies,
    members: &'a EntityVec<MemberId, Stage>,
    own: Range<u32>,
) -> Vec<(MemberId, Range<u32>)> {
    let queue = |member: &'a Stage| {
        let loads = match member {
            Stage::Loop(body) => body.loads(bodies),
            _ => Vec::new(),
        };
        Queue {
            member,
            loads,
            next: 0,
        }
    };
    let mut queues: Vec<_> = members.values().map(queue).collect();
    let first = own.start as usize;
    let mut unwritten = vec![0u32; own.len()];
    for queue in &queues {
        (0..queue.len())
            .flat_map(|index| queue.writes(index))
            .for_each(|slot| unwritten[slot - first] += 1);
    }
    let mut steps = Vec::new();
    loop {
        let before = steps.len();
        for (member, queue) in members.ids().zip(&mut queues) {
            let start = queue.next;
            while queue.next < queue.len()
                && queue.is_ready(|slot| {
                    unwritten
                        .get(slot.wrapping_sub(first))
                        .is_none_or(|&count| count == 0)
                })
            {
                for slot in queue.writes(queue.next) {
                    unwritten[slot - first] -= 1;
                }
                queue.next += 1;
            }
            if queue.next > start {
                steps.push((member, start as u32..queue.next as u32));
            }
        }
        if steps.len() == before {
            assert!(
                queues.iter().all(|queue| queue.next == queue.len()),
                "a recurrence has an order"
            );
            return steps;
        }
    }
}
