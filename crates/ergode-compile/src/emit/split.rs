//! Cutting a long loop into parts that can run at once in one workspace.
//!
//! A part writes in place whatever no other part touches, such as the values of
//! its own rows. For the slots that several parts add to, each gets room of its
//! own.

use std::ops::Range;

use ergode_jit::ir::{Address, CodeBlock, Inst, Order, Program};
use rustc_hash::FxHashSet;

use super::interleave::moved;
use crate::executable::threads::PartialSums;
use crate::routine::parts;

/// A part must take this many nanoseconds for each slot of its room, as one
/// thread adds those up afterwards.
const COST_OF_SLOT: f64 = 8.0;

/// Parts have a multiple of this many trips, which interleave with none left over.
const ROUND: u32 = 4;

/// The slots in a cache line. No two parts have room in the same one.
const LINE: usize = 8;

pub struct Splitter<'a> {
    pub program: &'a mut Program,
    pub lanes: u32,
    /// The slots that padding lanes write to, whose values don't matter.
    pub spares: [u32; 2],
}

/// One way to cut a block.
struct Cut {
    parts: Vec<CodeBlock>,
    /// The instructions whose sums go to a part's own room.
    redirected: Vec<usize>,
    /// By part: the slots that those add to.
    sums: Vec<Vec<Range<u32>>>,
}

/// By slot: the number of the part that writes it in place, counted from 1.
struct Owners(Vec<u8>);

impl Splitter<'_> {
    /// The parts of a block that takes `cost` nanoseconds, if it is worth sharing.
    pub fn split(
        &mut self,
        block: &CodeBlock,
        cost: f64,
    ) -> Option<(Vec<CodeBlock>, Vec<PartialSums>)> {
        (block.wide && block.order == Order::All).then_some(())?;
        let rounds = block.trips.div_ceil(ROUND).max(1);
        let doublings = parts::count(cost).ilog2().min(rounds.ilog2());
        let mut counts = (1..=doublings).rev().map(|power| 1 << power);
        let mut cut = counts.find_map(|count| self.cut(block, count, cost))?;
        let mut partial_sums = Vec::new();
        for (part, sums) in cut.parts.iter_mut().zip(cut.sums) {
            partial_sums.extend(self.give_room(part, &cut.redirected, sums));
        }
        Some((cut.parts, partial_sums))
    }

    fn cut(&self, block: &CodeBlock, count: u32, cost: f64) -> Option<Cut> {
        let rounds = u64::from(block.trips.div_ceil(ROUND));
        let edge = |part: u32| (rounds * u64::from(part) / u64::from(count)) as u32 * ROUND;
        let part = |part: u32| {
            let trips = edge(part + 1).min(block.trips) - edge(part);
            let body = block.body.iter();
            let body = body.map(|&inst| moved(inst, edge(part), self.lanes));
            CodeBlock::new(true, trips, body.collect())
        };
        let parts = Vec::from_iter((0..count).map(part));
        let redirected = self.contested_sums(&parts)?;
        let room = (cost / f64::from(count) / COST_OF_SLOT) as usize;
        let sums = parts.iter().map(|part| self.sums(part, &redirected, room));
        Some(Cut {
            sums: sums.collect::<Option<_>>()?,
            parts,
            redirected,
        })
    }

    /// The instructions that add to what another part writes too. `None` if the
    /// parts get in each other's way otherwise.
    fn contested_sums(&self, parts: &[CodeBlock]) -> Option<Vec<usize>> {
        let mut owners = Owners(vec![0; self.program.workspace]);
        let body = &parts[0].body;
        let those = |kind: fn(&Inst) -> bool| (0..body.len()).filter(move |&at| kind(&body[at]));
        let mut is_alone = |inst: usize, claims: bool| {
            parts.iter().zip(1..).all(|(part, number)| {
                let mut slots = self.slots(part, inst).flatten();
                slots.all(|slot| owners.admits(slot, number, claims))
            })
        };
        let mut stores = those(|inst| matches!(inst, Inst::Store(..)));
        stores.all(|inst| is_alone(inst, true)).then_some(())?;
        let sums = those(|inst| inst.is_effect() && !matches!(inst, Inst::Store(..)));
        let contested = sums.filter(|&inst| !is_alone(inst, true)).collect();
        let mut loads = those(|inst| matches!(inst, Inst::Load(_)));
        loads.all(|inst| is_alone(inst, false)).then_some(contested)
    }

    /// What an instruction touches in a part, but for gathered padding.
    fn slots(&self, part: &CodeBlock, inst: usize) -> impl Iterator<Item = Range<u32>> {
        let address = part.body[inst].address().expect("it touches memory");
        let is_gather = matches!(address, Address::Gather(_));
        let slots = address.slots(0..part.trips, self.lanes, &self.program.tables);
        slots.filter(move |slots| !(is_gather && self.spares.contains(&slots.start)))
    }

    /// The slots that some instructions add to, if they fit in `room`.
    fn sums(&self, part: &CodeBlock, insts: &[usize], room: usize) -> Option<Vec<Range<u32>>> {
        let mut ranges = Vec::new();
        for slots in insts.iter().flat_map(|&inst| self.slots(part, inst)) {
            if ranges.last() != Some(&slots) {
                ranges.push(slots);
            }
            if ranges.len() > 4 * room {
                merge(&mut ranges, room)?;
            }
        }
        merge(&mut ranges, room).map(|()| ranges)
    }

    /// Points a part's contested sums, and its padding, to slots of its own.
    fn give_room(
        &mut self,
        part: &mut CodeBlock,
        redirected: &[usize],
        sums: Vec<Range<u32>>,
    ) -> Vec<PartialSums> {
        let spare = self.program.workspace.next_multiple_of(LINE) as u32;
        let mut end = spare + 1;
        let place = |slots: Range<u32>| {
            let room = end;
            end += slots.len() as u32;
            PartialSums { slots, room }
        };
        let sums = Vec::from_iter(sums.into_iter().map(place));
        self.program.workspace = end as usize;
        let own = |slot: u32| {
            let found = &sums[sums.partition_point(|sums| sums.slots.end <= slot)];
            found.room + (slot - found.slots.start)
        };
        let mut rewritten = FxHashSet::default();
        for (at, inst) in part.body.iter_mut().enumerate() {
            let is_redirected = redirected.contains(&at);
            let (start, each) = match inst {
                Inst::Add(Address::Fixed(slot) | Address::Stream(slot), _)
                | Inst::AddLog(slot, _)
                | Inst::Flag(slot, _)
                    if is_redirected =>
                {
                    *slot = own(*slot);
                    continue;
                }
                Inst::Add(Address::Splat(start) | Address::Slice(start), _) if is_redirected => {
                    (*start, 1)
                }
                Inst::Add(Address::Gather(start), _) | Inst::Store(Address::Gather(start), _) => {
                    (*start, self.lanes)
                }
                _ => continue,
            };
            assert!(rewritten.insert(start), "each write has a table of its own");
            let entries = &mut self.program.tables[start as usize..];
            for slot in &mut entries[..(part.trips * each) as usize] {
                if each > 1 && self.spares.contains(slot) {
                    *slot = spare;
                } else if is_redirected {
                    *slot = own(*slot);
                }
            }
        }
        sums
    }
}

impl Owners {
    /// Whether no other part writes a slot. If the part `claims` it, it now does.
    fn admits(&mut self, slot: u32, part: u8, claims: bool) -> bool {
        let owner = &mut self.0[slot as usize];
        if *owner == 0 && claims {
            *owner = part;
        }
        *owner == 0 || *owner == part
    }
}

/// Sorts ranges and joins those that meet, unless they have more than `room`
/// slots. A range counts as a few more.
fn merge(ranges: &mut Vec<Range<u32>>, room: usize) -> Option<()> {
    ranges.sort_unstable_by_key(|slots| slots.start);
    ranges.dedup_by(|next, last| {
        let meets = next.start <= last.end;
        last.end = last.end.max(if meets { next.end } else { 0 });
        meets
    });
    (ranges.iter().map(|slots| slots.len() + 4).sum::<usize>() <= room).then_some(())
}
