//! The checks that make running a program safe: types, order, every address in
//! bounds, and no races between functions that run at once.
//!
//! The rules on which slots a loop may both read and write are not checked.
//! Breaking them gives stale numbers, but touches no memory outside the
//! workspace.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::{Address, CodeBlock, Inst, Program, Value};
use crate::{Error, Isa};

type Checked<T = ()> = Result<T, &'static str>;

#[derive(Clone, Copy, PartialEq)]
enum ValueType {
    Number,
    Mask,
    Nothing,
}

pub fn verify(program: &Program, isa: Isa) -> Result<(), Error> {
    let mut verifier = Verifier {
        program,
        isa,
        largest: FxHashMap::default(),
        types: Vec::new(),
    };
    for (function, code) in program.functions.iter().enumerate() {
        for (index, block) in code.blocks.iter().enumerate() {
            verifier.types.clear();
            for (inst, &op) in block.body.iter().enumerate() {
                let invalid = |reason| Error::Invalid {
                    function,
                    block: index,
                    inst,
                    reason,
                };
                let result = verifier.check(block, op).map_err(invalid)?;
                verifier.types.push(result);
            }
        }
    }
    let mut groups = program.concurrent.iter();
    groups.try_for_each(|group| check_races(program, group.clone(), isa))
}

/// The functions' addresses must be in bounds.
fn check_races(program: &Program, group: Range<usize>, isa: Isa) -> Result<(), Error> {
    let invalid = |function, block, inst, reason| Error::Invalid {
        function,
        block,
        inst,
        reason,
    };
    if group.len() > u64::BITS as usize || group.end > program.functions.len() {
        return Err(invalid(group.start, 0, 0, "a group has too many functions"));
    }
    // By slot: the function that writes it, counted from 1.
    let mut writers = vec![0u8; program.workspace];
    for writes in [true, false] {
        for (function, number) in group.clone().zip(1..) {
            for (index, block) in program.functions[function].blocks.iter().enumerate() {
                let lanes = block.lanes(isa) as u32;
                let insts = block.body.iter().enumerate();
                for (at, inst) in insts.filter(|(_, inst)| inst.is_effect() == writes) {
                    let slots =
                        |address: Address| address.slots(0..block.trips, lanes, &program.tables);
                    for slots in inst.address().into_iter().flat_map(slots) {
                        let writers = &mut writers[slots.start as usize..slots.end as usize];
                        if writers
                            .iter()
                            .any(|&writer| writer != 0 && writer != number)
                        {
                            return Err(invalid(
                                function,
                                index,
                                at,
                                "a race with another function",
                            ));
                        }
                        if writes {
                            writers.fill(number);
                        }
                    }
                }
            }
        }
    }
    Ok(())
}

struct Verifier<'a> {
    program: &'a Program,
    isa: Isa,
    /// The largest entry of each stretch of the tables seen so far, by start
    /// and length.
    largest: FxHashMap<(u32, u64), u32>,
    types: Vec<ValueType>,
}

impl Verifier<'_> {
    fn check(&mut self, block: &CodeBlock, inst: Inst) -> Checked<ValueType> {
        use ValueType::{Mask, Nothing, Number};
        let trips = u64::from(block.trips);
        let lanes = block.lanes(self.isa) as u64;
        match inst {
            _ if block.step == 0 => return Err("a step of no trips"),
            Inst::Store(Address::Fixed(_) | Address::Splat(_), _) if block.wide => {
                return Err("a wide store to a single slot");
            }
            Inst::Load(address) | Inst::Store(address, _) | Inst::Add(address, _) => {
                self.address(address, trips, lanes)?;
            }
            Inst::AddLog(slot, _) | Inst::Flag(slot, _) => self.slots(slot, 1)?,
            Inst::Data(start) => fits(
                start,
                trips * lanes,
                self.program.data.len(),
                "outside the data",
            )?,
            Inst::Lanes(start) => self.entries(start, trips)?,
            _ => {}
        }
        match inst {
            Inst::Constant(_) | Inst::Data(_) | Inst::Load(_) => Ok(Number),
            Inst::Lanes(_) => Ok(Mask),
            Inst::Store(_, x) | Inst::Add(_, x) | Inst::AddLog(_, x) => {
                self.all(&[x], Number).and(Ok(Nothing))
            }
            Inst::Flag(_, mask) => self.all(&[mask], Mask).and(Ok(Nothing)),
            Inst::Unary(_, x) => self.all(&[x], Number),
            Inst::Binary(_, x, y) => self.all(&[x, y], Number),
            Inst::Compare(_, x, y) => self.all(&[x, y], Number).and(Ok(Mask)),
            Inst::And(x, y) | Inst::Or(x, y) => self.all(&[x, y], Mask),
            Inst::Not(x) => self.all(&[x], Mask),
            Inst::Select(mask, x, y) => self.all(&[mask], Mask).and(self.all(&[x, y], Number)),
            Inst::Call(_, arguments) => self.all(&arguments, Number),
        }
    }

    fn all(&self, values: &[Value], wanted: ValueType) -> Checked<ValueType> {
        for value in values {
            match self.types.get(value.0 as usize) {
                None => return Err("an operand is used before it is defined"),
                Some(&found) if found != wanted => return Err("an operand has the wrong type"),
                Some(_) => {}
            }
        }
        Ok(wanted)
    }

    fn address(&mut self, address: Address, trips: u64, lanes: u64) -> Checked {
        match address {
            Address::Fixed(slot) => self.slots(slot, 1),
            Address::Stream(start) => self.slots(start, trips * lanes),
            Address::Splat(start) => self.indirect(start, trips, 1),
            Address::Slice(start) => self.indirect(start, trips, lanes),
            Address::Gather(start) => self.indirect(start, trips * lanes, 1),
        }
    }

    /// Checks `count` table entries, each the first of `width` slots.
    fn indirect(&mut self, start: u32, count: u64, width: u64) -> Checked {
        self.entries(start, count)?;
        let entries = &self.program.tables[start as usize..][..count as usize];
        let largest = match *entries {
            [] => return Ok(()),
            [only] => only,
            _ => *self
                .largest
                .entry((start, count))
                .or_insert_with(|| entries.iter().fold(0, |a, &b| a.max(b))),
        };
        self.slots(largest, width)
    }

    fn entries(&self, start: u32, count: u64) -> Checked {
        fits(
            start,
            count,
            self.program.tables.len(),
            "outside the tables",
        )
    }

    fn slots(&self, start: u32, count: u64) -> Checked {
        fits(
            start,
            count,
            self.program.workspace,
            "outside the workspace",
        )
    }
}

fn fits(start: u32, count: u64, len: usize, reason: &'static str) -> Checked {
    if u64::from(start) + count <= len as u64 {
        Ok(())
    } else {
        Err(reason)
    }
}
