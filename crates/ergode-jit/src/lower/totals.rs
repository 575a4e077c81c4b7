//! The writes that may be held back: sums, sums of logs and flags at fixed
//! slots.
//!
//! A trip's terms for one slot are combined pairwise, so that a long sum is not
//! a long chain of dependent additions. After the last of them the result goes
//! to memory, or in a loop to a variable that goes to memory when the loop
//! ends.

use rustc_hash::FxHashMap;

use super::Lowering;
use super::builder::{Builder, Operand};
use super::math::Parts;
use crate::ir::{Address, Inst, Unary, Value};
use crate::kernel::{Action, Id, Section};

/// Mantissas are at most two, so a product of this many cannot overflow.
const SAFE_FACTORS: u64 = 1000;
/// The most terms that are combined at once; less than `SAFE_FACTORS`.
const BATCH: u32 = 512;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TotalKind {
    Sum,
    Log,
    Flag,
}

/// The kind, slot and term of an instruction that may be held back.
pub fn held_back(inst: Inst) -> Option<(TotalKind, u32, Value)> {
    match inst {
        Inst::Add(Address::Fixed(slot), x) => Some((TotalKind::Sum, slot, x)),
        Inst::AddLog(slot, x) => Some((TotalKind::Log, slot, x)),
        Inst::Flag(slot, mask) => Some((TotalKind::Flag, slot, mask)),
        _ => None,
    }
}

#[derive(Default)]
pub struct Totals(FxHashMap<(TotalKind, u32), Total>);

#[derive(Default)]
struct Total {
    to_come: u32,
    count: u32,
    /// One for each bit that is set in `count`, of that many terms, largest
    /// first.
    partials: Vec<PartialTotal>,
}

#[derive(Clone, Copy)]
enum PartialTotal {
    Sum(Id),
    Log(Parts),
    Flag(Id),
}

impl Totals {
    pub fn new(body: &[Inst]) -> Totals {
        let mut totals = Totals::default();
        for (kind, slot, _) in body.iter().copied().filter_map(held_back) {
            totals.0.entry((kind, slot)).or_default().to_come += 1;
        }
        totals
    }
}

impl Lowering<'_> {
    pub fn hold_back(&mut self, kind: TotalKind, slot: u32, term: Id) {
        let builder = &mut self.builder;
        let total = self
            .totals
            .0
            .get_mut(&(kind, slot))
            .expect("every total was counted");
        total.to_come -= 1;
        total.count += 1;
        let mut partial = match kind {
            TotalKind::Sum => PartialTotal::Sum(term),
            TotalKind::Flag => PartialTotal::Flag(term),
            TotalKind::Log
                if total.to_come == 0 && total.count == 1 && !builder.kernel.is_loop() =>
            {
                PartialTotal::Sum(builder.unary(Unary::Log, term))
            }
            TotalKind::Log => PartialTotal::Log(builder.split(term, false)),
        };
        let is_last = total.to_come == 0 || total.count == BATCH;
        let kept = if is_last {
            0
        } else {
            total.count.count_ones() as usize - 1
        };
        for earlier in total.partials.drain(kept..).rev() {
            partial = combine(builder, earlier, partial);
        }
        if is_last {
            let terms = std::mem::take(&mut total.count);
            self.settle(slot, partial, terms);
        } else {
            total.partials.push(partial);
        }
    }

    fn settle(&mut self, slot: u32, mut total: PartialTotal, terms: u32) {
        let builder = &mut self.builder;
        if builder.kernel.is_loop() {
            total = carry(builder, total, terms);
        }
        let sum = match total {
            PartialTotal::Sum(sum) => sum,
            PartialTotal::Log(product) => {
                let parts = normalise(builder, product, true);
                builder.log_of_parts(parts, None)
            }
            PartialTotal::Flag(mask) => return builder.flag(slot, mask),
        };
        self.add(Address::Fixed(slot), sum);
        self.builder.section = Section::Body;
    }
}

/// Accumulates a trip's total over the loop, and moves the builder past the
/// loop to use it.
fn carry(builder: &mut Builder, trip: PartialTotal, terms: u32) -> PartialTotal {
    let mut variable = |start: f64| {
        let start = start.id(builder);
        builder.push(Section::Before, Action::Variable, &[start])
    };
    let total = match trip {
        // A branch that is never taken is cheaper than carrying a mask.
        PartialTotal::Flag(_) => return trip,
        PartialTotal::Sum(term) => {
            let sum = variable(0.0);
            let next = builder.add(sum, term);
            builder.ordered(Action::Assign, &[sum, next]);
            PartialTotal::Sum(sum)
        }
        PartialTotal::Log(term) => {
            let product = Parts {
                mantissa: variable(1.0),
                exponent: variable(0.0),
            };
            let mut next = Parts {
                mantissa: builder.multiply(product.mantissa, term.mantissa),
                ..term
            };
            if u64::from(builder.kernel.trips.div_ceil(builder.kernel.step.into()))
                * u64::from(terms)
                > SAFE_FACTORS
            {
                next = normalise(builder, next, false);
            }
            builder.ordered(Action::Assign, &[product.mantissa, next.mantissa]);
            let exponent = builder.add(product.exponent, next.exponent);
            builder.ordered(Action::Assign, &[product.exponent, exponent]);
            PartialTotal::Log(product)
        }
    };
    builder.section = Section::After;
    total
}

fn combine(builder: &mut Builder, x: PartialTotal, y: PartialTotal) -> PartialTotal {
    match (x, y) {
        (PartialTotal::Sum(x), PartialTotal::Sum(y)) => PartialTotal::Sum(builder.add(x, y)),
        (PartialTotal::Flag(x), PartialTotal::Flag(y)) => PartialTotal::Flag(builder.or(x, y)),
        (PartialTotal::Log(x), PartialTotal::Log(y)) => PartialTotal::Log(Parts {
            mantissa: builder.multiply(x.mantissa, y.mantissa),
            exponent: builder.add(x.exponent, y.exponent),
        }),
        _ => unreachable!("a total has one kind"),
    }
}

/// Moves what a product of mantissas has grown by into the exponent.
fn normalise(builder: &mut Builder, product: Parts, centred: bool) -> Parts {
    let Parts { mantissa, exponent } = builder.split_normal(product.mantissa, centred);
    Parts {
        mantissa,
        exponent: builder.add(product.exponent, exponent),
    }
}
