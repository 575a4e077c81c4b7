//! When each value of a kernel is needed, and which loads can wait until then.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::machine::Home;
use crate::ir::Address;
use crate::kernel::{Action, Id, Kernel, Section};

/// The next use of a value that has none.
pub const NEVER: u32 = u32::MAX;

/// Positions are indices into `schedule`.
pub struct Liveness {
    pub schedule: Vec<Id>,
    pub body: Range<usize>,
    /// For each value, the position of its next use.
    pub next_use: Vec<u32>,
    /// For each position and input, the position of the use after that one.
    pub following: Vec<[u32; 4]>,
    /// For each value, whether the memory it is loaded from still holds it at
    /// every use. Such a value is loaded when needed, or read as an operand,
    /// and is never spilled.
    deferred: Vec<bool>,
}

impl Liveness {
    pub fn new(kernel: &Kernel) -> Liveness {
        let mut schedule = Vec::with_capacity(kernel.ops.len());
        let [start, end, _] = [Section::Before, Section::Body, Section::After].map(|section| {
            schedule.extend(kernel.section(section));
            schedule.len()
        });
        let mut next_use = vec![NEVER; kernel.ops.len()];
        let mut following = vec![[NEVER; 4]; schedule.len()];
        for (position, &id) in schedule.iter().enumerate().rev() {
            following[position] = kernel[id]
                .inputs
                .map(|input| *next_use.get(input.index()).unwrap_or(&NEVER));
            for input in kernel[id].used() {
                next_use[input.index()] = position as u32;
            }
        }
        let deferred = deferred(kernel, &schedule);
        Liveness {
            schedule,
            body: start..end,
            next_use,
            following,
            deferred,
        }
    }

    /// Where a value can be read from at any time, without having been stored
    /// there.
    pub fn origin(&self, kernel: &Kernel, id: Id) -> Option<Home> {
        home(kernel[id].action).filter(|_| self.deferred[id.index()])
    }

    /// The most values that the body has computed and still needs at any point.
    pub fn pressure(&self, kernel: &Kernel) -> usize {
        let counts = |id: Id| {
            kernel[id].section == Section::Body
                && !self.deferred[id.index()]
                && !kernel[id].action.is_effect()
        };
        let mut live = 0;
        let mut most = 0;
        for position in self.body.clone() {
            let id = self.schedule[position];
            let inputs = kernel[id].inputs;
            for (index, &input) in inputs.iter().enumerate() {
                let dies = input != Id::NONE && self.following[position][index] == NEVER;
                if dies && counts(input) && !inputs[..index].contains(&input) {
                    live -= 1;
                }
            }
            live += usize::from(counts(id));
            most = most.max(live);
        }
        most
    }
}

fn home(action: Action) -> Option<Home> {
    match action {
        Action::Constant(bits) => Some(Home::Constant(bits)),
        Action::Data(start) => Some(Home::Data(start)),
        Action::Load(Address::Gather(_)) => None,
        Action::Load(address) => Some(Home::Workspace(address)),
        _ => None,
    }
}

fn deferred(kernel: &Kernel, schedule: &[Id]) -> Vec<bool> {
    let mut deferred: Vec<bool> = kernel
        .ops
        .iter()
        .map(|op| home(op.action).is_some())
        .collect();
    // Only in scalar straight-line code is it plain which addresses a write
    // leaves alone.
    let is_exact = kernel.lanes == 1 && !kernel.is_loop();
    let region = |address| if is_exact { address } else { Address::Fixed(0) };
    let mut last_write = FxHashMap::<Address, Id>::default();
    for &id in schedule {
        for input in kernel[id].used() {
            // A loop does not write the fixed slots that it loads.
            if let Action::Load(address) = kernel[input].action
                && kernel[input].section != Section::Before
                && last_write
                    .get(&region(address))
                    .is_some_and(|write| write.0 > input.0)
            {
                deferred[input.index()] = false;
            }
        }
        match kernel[id].action {
            Action::Store(address) | Action::Add(address) => last_write.insert(region(address), id),
            Action::AddRuns(start) => last_write.insert(region(Address::Gather(start)), id),
            _ => None,
        };
    }
    deferred
}
