//! A block to a kernel: all the work that the back ends share.

mod builder;
mod fuse;
mod math;
mod recurrence;
mod totals;

use rustc_hash::FxHashMap;

use crate::Isa;
use crate::ir::{Address, CodeBlock, Function, Inst, Program, Value};
use crate::kernel::{Action, Id, Kernel, Section};
use builder::Builder;
use recurrence::Source;
use totals::Totals;

/// More values than this, passed from trip to trip, would not stay in
/// registers.
const MAX_FORWARDED: usize = 12;

/// The kernels of a verified function.
pub fn lower(program: &Program, function: &Function, isa: Isa) -> impl Iterator<Item = Kernel> {
    function
        .blocks
        .iter()
        .filter(|block| block.trips > 0)
        .map(move |block| lower_block(program, block, isa))
}

fn lower_block(program: &Program, block: &CodeBlock, isa: Isa) -> Kernel {
    let CodeBlock {
        trips,
        order,
        step,
        ref body,
        ..
    } = *block;
    let kernel = Kernel {
        lanes: block.lanes(isa),
        trips,
        order,
        step,
        ops: Vec::with_capacity(2 * body.len()),
    };
    let mut lowering = Lowering {
        tables: &program.tables,
        sources: if !block.wide && kernel.is_loop() && step == 1 {
            recurrence::sources(program, block)
        } else {
            Vec::new()
        },
        builder: Builder::new(isa, kernel),
        values: Vec::with_capacity(body.len()),
        totals: Totals::new(body),
        known: FxHashMap::default(),
        writes: 0,
        forwarded: Vec::new(),
    };
    for &inst in body {
        let value = lowering.instruction(inst);
        lowering.values.push(value);
    }
    lowering.pass_to_next_trip();
    let has_fma = lowering.builder.has_fma();
    let mut kernel = lowering.builder.kernel;
    fuse::fuse(&mut kernel, has_fma);
    kernel
}

struct Lowering<'a> {
    tables: &'a [u32],
    builder: Builder,
    /// The result of each instruction so far, or what it stored.
    values: Vec<Id>,
    totals: Totals,
    /// What an address held, and the value of `writes` then.
    known: FxHashMap<Address, (Id, u32)>,
    /// Counts the writes that may have changed what any address holds.
    writes: u32,
    sources: Vec<Source>,
    /// Variables that stand for loads, each with the instruction that stores
    /// its next value.
    forwarded: Vec<(Id, usize)>,
}

impl Lowering<'_> {
    fn instruction(&mut self, inst: Inst) -> Id {
        if let Some((kind, slot, term)) = totals::held_back(inst) {
            self.hold_back(kind, slot, self.values[term.0 as usize]);
            return Id::NONE;
        }
        let id = |value: Value| self.values[value.0 as usize];
        let builder = &mut self.builder;
        match inst {
            Inst::Constant(x) => builder.bits(x.to_bits()),
            Inst::Data(start) => builder.pure(Action::Data(start), &[]),
            Inst::Lanes(start) => builder.pure(Action::Lanes(start), &[]),
            Inst::Load(address @ Address::Fixed(_)) if builder.kernel.is_loop() => {
                builder.pure(Action::Load(address), &[])
            }
            Inst::Load(address) => self.load(self.simplify(address)),
            Inst::Store(address, x) => {
                self.store(self.simplify(address), self.values[x.0 as usize])
            }
            Inst::Add(address, x) => self.add(self.simplify(address), self.values[x.0 as usize]),
            Inst::Unary(op, x) => builder.unary(op, id(x)),
            Inst::Binary(op, x, y) => builder.arithmetic(op, id(x), id(y)),
            Inst::Compare(test, x, y) => builder.compare(test, id(x), id(y)),
            Inst::And(x, y) => builder.and(id(x), id(y)),
            Inst::Or(x, y) => builder.or(id(x), id(y)),
            Inst::Not(x) => builder.not(id(x)),
            Inst::Select(mask, x, y) => builder.select(id(mask), id(x), id(y)),
            Inst::Call(function, arguments) => {
                builder.pure(Action::Call(function as usize), &arguments.map(id))
            }
            Inst::AddLog(..) | Inst::Flag(..) => unreachable!("held back above"),
        }
    }

    /// The cheapest kind of address that means the same.
    fn simplify(&self, address: Address) -> Address {
        use Address::*;
        let kernel = &self.builder.kernel;
        match (address, kernel.lanes, kernel.trips) {
            (Stream(slot), 1, 1) => Fixed(slot),
            (Splat(start), _, 1) | (Slice(start) | Gather(start), 1, 1) => {
                Fixed(self.tables[start as usize])
            }
            (Slice(start), _, 1) => Stream(self.tables[start as usize]),
            (Slice(start) | Gather(start), 1, _) => Splat(start),
            _ => address,
        }
    }

    fn load(&mut self, address: Address) -> Id {
        if let Some(&(value, _)) = self
            .known
            .get(&address)
            .filter(|&&(_, writes)| writes == self.writes)
        {
            return value;
        }
        let value = match self.sources.get(self.values.len()) {
            Some(&Source::ThisTrip(writer)) => self.values[writer],
            Some(&Source::LastTrip(writer)) if self.forwarded.len() < MAX_FORWARDED => {
                let first = self
                    .builder
                    .push(Section::Before, Action::Load(address), &[]);
                let variable = self
                    .builder
                    .push(Section::Before, Action::Variable, &[first]);
                self.forwarded.push((variable, writer));
                variable
            }
            _ => self.builder.ordered(Action::Load(address), &[]),
        };
        self.known.insert(address, (value, self.writes));
        value
    }

    fn store(&mut self, address: Address, value: Id) -> Id {
        self.builder.ordered(Action::Store(address), &[value]);
        // In scalar straight-line code all addresses are fixed, so different
        // ones never overlap.
        if self.builder.kernel.lanes > 1 || self.builder.kernel.is_loop() {
            self.writes += 1;
        }
        if !matches!(address, Address::Gather(_)) {
            self.known.insert(address, (value, self.writes));
        }
        value
    }

    fn add(&mut self, address: Address, term: Id) -> Id {
        if self.builder.kernel.lanes == 1
            || matches!(address, Address::Stream(_) | Address::Slice(_))
        {
            let old = self.load(address);
            let sum = self.builder.add(old, term);
            return self.store(address, sum);
        }
        let action = match address {
            Address::Gather(start) if self.has_runs(start) => Action::AddRuns(start),
            _ => Action::Add(address),
        };
        self.writes += 1;
        self.builder.ordered(action, &[term])
    }

    /// Whether a table suits [`Action::AddRuns`], as one that is sorted into
    /// large groups does.
    fn has_runs(&self, start: u32) -> bool {
        let Kernel { lanes, trips, .. } = self.builder.kernel;
        let mut runs = 0;
        for trip in self.tables[start as usize..]
            .chunks(lanes)
            .take(trips as usize)
        {
            if trip[0] == trip[lanes - 1] {
                if trip.iter().any(|&slot| slot != trip[0]) {
                    return false;
                }
                runs += 1;
            }
        }
        runs > trips / 8
    }

    fn pass_to_next_trip(&mut self) {
        // One variable may be the next value of another, so all are read before
        // any is set.
        let next: Vec<Id> = (self
            .forwarded
            .iter()
            .map(|&(_, writer)| self.values[writer]))
        .map(|value| match self.builder.kernel[value].action {
            Action::Variable => self.builder.ordered(Action::Copy, &[value]),
            _ => value,
        })
        .collect();
        for (&(variable, _), value) in self.forwarded.iter().zip(next) {
            self.builder.ordered(Action::Assign, &[variable, value]);
        }
    }
}
