//! Sums over a slice that grows or shrinks, such as `sum(z[1:n])` for each `n`,
//! or a Cox model's `log_sum_exp(eta[i:N])`.
//!
//! Taken one by one, they cost the square of their number. So when an
//! expression reduces two slices that share an end and differ little in length,
//! a running total is made from that end, and later slices read it. It is an
//! ordinary recurrence, so an item may depend on the totals before it.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{Arithmetic, Key, Machine};
use crate::scalar::{Op, mix};
use crate::value::Scalar;

/// Shorter slices are reduced on their own. This many items identify an end.
const SHORTEST: usize = 16;

/// An item costs a running total about this many times what it costs a sum in
/// vector lanes. So lengths must be close enough to promise that many sums.
const SERIAL_COST: usize = 8;

#[derive(Clone, Copy)]
pub enum Reduction {
    Fold(Op),
    /// Of two slices.
    Dot,
    /// The sum of the exponentials, each over that of the greatest so far.
    Exponentials,
}

#[derive(Clone, Copy)]
pub struct Total {
    pub value: Scalar,
    /// The log of the unit that exponentials are measured in.
    pub shift: Scalar,
}

#[derive(Default)]
pub struct RunningTotals {
    /// The length that an expression has always had, until it has another.
    lengths: FxHashMap<Key, Option<usize>>,
    /// By a hash of the expression and of the items at one end.
    ends: FxHashMap<Key, Progress>,
}

enum Progress {
    /// The length of the latest slice.
    Seen(usize),
    Running(Box<Running>),
    /// Slices with this end turned out to differ further on.
    Abandoned,
}

#[derive(Default)]
struct Running {
    /// The longest operands so far.
    longest: [Vec<Scalar>; 2],
    /// Of one item from the end, of two, and so on.
    totals: Vec<Total>,
}

#[derive(Clone, Copy)]
enum End {
    First,
    Last,
}

impl End {
    /// So many items at this end, if there are as many.
    fn take(self, items: &[Scalar], count: usize) -> &[Scalar] {
        let count = count.min(items.len());
        match self {
            End::First => &items[..count],
            End::Last => &items[items.len() - count..],
        }
    }

    /// The item that lies so far in from this end.
    fn item(self, items: &[Scalar], depth: usize) -> Scalar {
        match self {
            End::First => items[depth],
            End::Last => items[items.len() - 1 - depth],
        }
    }
}

impl RunningTotals {
    /// Whether the expression is new, or has had slices of several lengths.
    fn may_run(&mut self, key: Key, len: usize) -> bool {
        match self.lengths.entry(key) {
            Entry::Vacant(entry) => *entry.insert(Some(len)) == Some(len),
            Entry::Occupied(mut entry) => {
                entry.get_mut().take_if(|usual| *usual != len);
                entry.get().is_none()
            }
        }
    }

    /// Takes out the totals that these operands belong to, if there should be
    /// any. The caller puts them back under `id`.
    fn take(&mut self, id: Key, end: End, operands: [&[Scalar]; 2]) -> Option<Box<Running>> {
        let len = operands[0].len();
        let progress = self.ends.entry(id).or_insert(Progress::Seen(len));
        match std::mem::replace(progress, Progress::Abandoned) {
            Progress::Seen(earlier) if (1..=len / SERIAL_COST).contains(&earlier.abs_diff(len)) => {
                Some(Box::default())
            }
            Progress::Seen(_) => {
                *progress = Progress::Seen(len);
                None
            }
            Progress::Running(running) => {
                let shared = len.min(running.totals.len());
                let mut pairs = running.longest.iter().zip(operands);
                let agrees = pairs.all(|(old, new)| end.take(old, shared) == end.take(new, shared));
                agrees.then_some(running)
            }
            Progress::Abandoned => None,
        }
    }
}

impl<A: Arithmetic> Machine<'_, A> {
    /// The reduction as a running total, if it is one of a series. The second
    /// operand is empty but for a dot product.
    #[inline]
    pub(super) fn running_total(
        &mut self,
        key: Key,
        reduction: Reduction,
        operands: [&[Scalar]; 2],
    ) -> Option<Total> {
        let len = operands[0].len();
        let may_run = len >= SHORTEST
            && self.arithmetic.makes_loops()
            && operands.iter().copied().flatten().any(|it| it.is_symbol())
            && self.running.may_run(key, len);
        may_run.then_some(())?;
        (self.total_from(key, End::First, reduction, operands))
            .or_else(|| self.total_from(key, End::Last, reduction, operands))
    }

    fn total_from(
        &mut self,
        key: Key,
        end: End,
        reduction: Reduction,
        operands: [&[Scalar]; 2],
    ) -> Option<Total> {
        let key = key.part(usize::MAX - 1 - end as usize);
        let at_end = operands.iter().flat_map(|items| end.take(items, SHORTEST));
        let id = Key(at_end.fold(key.0, |hash, item| mix(hash, item.bits())));
        let mut running = self.running.take(id, end, operands)?;
        let len = operands[0].len();
        if len > running.totals.len() {
            for (longest, items) in running.longest.iter_mut().zip(operands) {
                items.clone_into(longest);
            }
        }
        for depth in running.totals.len()..len {
            let before = running.totals.last().copied();
            let item = end.item(operands[0], depth);
            running.totals.push(match reduction {
                Reduction::Fold(op) => self.extend_total(key, op, end, before, item),
                Reduction::Dot => {
                    let factor = end.item(operands[1], depth);
                    let product = self.binary(key, Op::Multiply, item, factor);
                    self.extend_total(key, Op::Add, end, before, product)
                }
                Reduction::Exponentials => self.add_exponential(key, before, item),
            });
        }
        let total = running.totals[len - 1];
        self.running.ends.insert(id, Progress::Running(running));
        Some(total)
    }

    /// Operands keep their order, so that the first of equal extremes wins.
    fn extend_total(
        &mut self,
        key: Key,
        op: Op,
        end: End,
        before: Option<Total>,
        item: Scalar,
    ) -> Total {
        let value = match (before, end) {
            (None, _) => item,
            (Some(before), End::First) => self.binary(key, op, before.value, item),
            (Some(before), End::Last) => self.binary(key, op, item, before.value),
        };
        Total {
            value,
            shift: Scalar::ZERO,
        }
    }

    /// The shifts are a recurrence of their own, which leaves every `exp` free
    /// to run in vector lanes.
    fn add_exponential(&mut self, key: Key, before: Option<Total>, item: Scalar) -> Total {
        // With a finite shift, an item of minus infinity adds zero.
        let before = before.unwrap_or(Total {
            value: Scalar::ZERO,
            shift: f64::MIN.into(),
        });
        let mut step = 0;
        let mut apply = |op, a, b| {
            step += 1;
            self.binary(key.part(step), op, a, b)
        };
        let frozen = apply(Op::Freeze, item, Scalar::ZERO);
        let greatest = apply(Op::Max, before.shift, frozen);
        let shift = apply(Op::Freeze, greatest, Scalar::ZERO);
        let [decay, term] = [before.shift, item].map(|log| {
            let excess = apply(Op::Subtract, log, shift);
            apply(Op::EXP, excess, Scalar::ZERO)
        });
        let kept = apply(Op::Multiply, before.value, decay);
        Total {
            value: apply(Op::Add, kept, term),
            shift,
        }
    }
}
