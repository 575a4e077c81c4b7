//! Finds the loads in a one-lane loop that always read what one instruction has
//! just stored.
//!
//! Taking such a value from a register keeps the round trip through memory,
//! which costs as much as two or three multiplications, off the critical path
//! of a recurrence. Every address is known, so the question is settled by
//! playing the loop through and noting who last wrote each slot.

use crate::ir::{Address, CodeBlock, Inst, Order, Program};

/// Where a `Load`, or the read within an `Add`, gets its value. The numbers are
/// instructions.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Source {
    Memory,
    ThisTrip(usize),
    /// On the first trip that runs, the value is in memory when the loop
    /// starts.
    LastTrip(usize),
}

/// The source of each instruction's read.
pub fn sources(program: &Program, block: &CodeBlock) -> Vec<Source> {
    let accesses: Vec<(usize, Address, bool)> = (block.body.iter().enumerate())
        .filter_map(|(index, inst)| match *inst {
            Inst::Load(Address::Fixed(_)) | Inst::Add(Address::Fixed(_), _) => None,
            Inst::Load(address) => Some((index, address, false)),
            Inst::Store(address, _) | Inst::Add(address, _) => Some((index, address, true)),
            _ => None,
        })
        .collect();
    let mut sources = vec![Source::Memory; block.body.len()];
    // For each slot, the step (counting from one) and the instruction that last
    // wrote it.
    let mut writers = vec![[0u32; 2]; program.workspace];
    for step in 1..=block.trips {
        let trip = if block.order == Order::Falling {
            block.trips - step
        } else {
            step - 1
        } as usize;
        for &(index, address, writes) in &accesses {
            let slot = match address {
                Address::Fixed(slot) => slot as usize,
                Address::Stream(start) => start as usize + trip,
                Address::Splat(start) | Address::Slice(start) | Address::Gather(start) => {
                    program.tables[start as usize + trip] as usize
                }
            };
            let source = match writers[slot] {
                [when, writer] if when == step => Source::ThisTrip(writer as usize),
                [when, writer] if when == step - 1 && when > 0 => Source::LastTrip(writer as usize),
                _ => Source::Memory,
            };
            sources[index] = match (step, sources[index], source) {
                (1, ..) | (2, Source::Memory, Source::LastTrip(_)) => source,
                (_, before, _) if before == source => source,
                _ => Source::Memory,
            };
            if writes {
                writers[slot] = [step, index as u32];
            }
        }
        let hopeless = |&(index, ..): &(usize, _, _)| sources[index] == Source::Memory;
        if step > 1 && accesses.iter().all(hopeless) {
            break;
        }
    }
    sources
}
