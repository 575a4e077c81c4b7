//! Running the body of a loop, or the argument of a sum, once for all iterations.

use ergode_lang::{Combine, Expr, ExprKind, Index, Slot, Statement, StatementKind};

use super::iteration::{Iteration, earlier};
use crate::arithmetic::{Arithmetic, Key};
use crate::fault::{Outcome, Unknown};
use crate::interpret::expression::Arguments;
use crate::interpret::index::{Pick, Picks};
use crate::interpret::intrinsic::Intrinsic;
use crate::interpret::uses::Uses;
use crate::interpret::{Binding, Machine};
use crate::scalar::Id;
use crate::value::{Scalar, Value};

/// A loop that adds to more elements than this writes at its counter.
const MOST_SUMS: usize = 8;

/// What a loop adds to.
#[derive(Clone, Copy)]
pub enum Sum {
    Target,
    /// A variable, and an offset in it.
    Element(Slot, usize),
    /// The value of a call of `sum`.
    Result,
}

pub struct Recording {
    pub iteration: Iteration,
    pub sums: Vec<(Sum, Id)>,
}

impl<'p, A: Arithmetic> Machine<'p, A> {
    /// A `for` statement of so many `trips`, if its iterations only add to sums,
    /// and overwrite variables that they don't read first.
    pub(super) fn record_loop(
        &self,
        statement: &'p Statement,
        first: f64,
        trips: usize,
    ) -> Option<Recording> {
        let StatementKind::For {
            slot, high, body, ..
        } = &statement.kind
        else {
            return None;
        };
        let [mut inside, mut bound] = [Uses::default(), Uses::default()];
        body.iter().for_each(|it| inside.add_statement(it));
        bound.add_expr(high);
        (!inside.conflict(&bound) && !may_leave(body)).then_some(())?;

        let mut machine = self.recorder(trips);
        let mut written = Vec::from_iter(inside.written);
        written.sort_unstable_by_key(|slot| slot.0);
        let mut numbers = 0..;
        let mut before = Vec::new();
        for &slot in &written {
            let value = &mut machine.stack[slot.0 as usize].value;
            for (scalar, number) in value.scalars_mut().iter_mut().zip(&mut numbers) {
                *scalar = earlier(number);
            }
            before.push(value.clone());
        }
        let counter = machine.arithmetic.counter(first);
        machine
            .run_one_iteration(statement, *slot, counter, body)
            .ok()?;

        let mut sums = Vec::new();
        for (&slot, before) in written.iter().zip(&before) {
            let after = machine.get(slot).clone();
            let iteration = &mut machine.arithmetic;
            for (offset, &new) in after.scalars().iter().enumerate() {
                let old = before.scalars().get(offset).copied();
                if Some(new) == old {
                    continue;
                }
                let total = iteration.id(new);
                if iteration.looks_back(total) {
                    let part = iteration.id(old?);
                    sums.push((Sum::Element(slot, offset), iteration.excess(total, part)?));
                }
            }
        }
        let iteration = machine.arithmetic;
        sums.extend((iteration.terms != Id::ZERO).then_some((Sum::Target, iteration.terms)));
        let suits = (1..=MOST_SUMS).contains(&sums.len()) && !iteration.is_full();
        suits.then_some(Recording { iteration, sums })
    }

    /// The argument of `sum`, if it works on slices element by element.
    pub(super) fn record_elements(&self, expr: &'p Expr, len: usize) -> Option<Recording> {
        let mut machine = self.recorder(len);
        let element = machine.element(expr).ok()?.scalars()[0];
        let mut iteration = machine.arithmetic;
        let sums = vec![(Sum::Result, iteration.id(element))];
        (!iteration.is_full() && iteration.terms == Id::ZERO)
            .then_some(Recording { iteration, sums })
    }

    /// The first slice in an expression that works element by element.
    pub(super) fn first_slice(&self, expr: &'p Expr) -> Option<(Slot, &'p Index)> {
        match &expr.kind {
            _ if expr.rank != Some(1) => None,
            ExprKind::Call(_, arguments) if self.is_elementwise(expr) => {
                arguments.iter().find_map(|it| self.first_slice(it))
            }
            _ => slice(expr),
        }
    }

    /// Its first index and its length, if those are known.
    pub(super) fn extent(&mut self, slot: Slot, range: &'p Index) -> Option<(f64, usize)> {
        let Index::Range(low, high) = range else {
            return None;
        };
        let size = *self.get(slot).dims().first()? as f64;
        let mut end = |bound: &'p Option<Expr>, default: f64| match bound {
            Some(bound) if is_plain(self.program, bound) => self.eval_scalar(bound).ok()?.number(),
            Some(_) => None,
            None => Some(default),
        };
        let first = end(low, 1.0)?;
        Some((first, (end(high, size)? - first + 1.0) as usize))
    }

    fn is_elementwise(&self, call: &Expr) -> bool {
        let ExprKind::Call(id, arguments) = &call.kind else {
            return false;
        };
        match &self.program.functions[id.0 as usize].lift {
            Some(lift) => {
                let mut pairs = arguments.iter().zip(&lift.mapped);
                lift.combine == Combine::Collect(0)
                    && pairs.all(|(it, &depth)| it.rank == Some(depth))
            }
            None => matches!(
                self.linked.callee(*id).intrinsic,
                Some(Intrinsic::Elementwise(_))
            ),
        }
    }

    /// A machine with this one's variables.
    fn recorder(&self, trips: usize) -> Machine<'p, Iteration> {
        let mut machine = Machine::new(self.linked, &[], Iteration::new(trips), Scalar::ZERO);
        let binding = |variable: &Binding| Binding {
            value: variable.value.clone(),
            born: 0,
        };
        machine.stack = self.stack[self.frame..].iter().map(binding).collect();
        machine.texts = self.texts.clone();
        machine
    }
}

impl<'p> Machine<'p, Iteration> {
    /// The element of a vector's expression that the counter picks.
    fn element(&mut self, expr: &'p Expr) -> Outcome<Value> {
        let (slot, first, len) = match &expr.kind {
            _ if expr.is_scalar() => return self.eval(expr),
            _ if expr.rank != Some(1) => return Err(Unknown::Size.fault()),
            ExprKind::Call(function, arguments) if self.is_elementwise(expr) => {
                let elements = arguments.iter().map(|argument| self.element(argument));
                let elements: Arguments = elements.collect::<Outcome<_>>()?;
                return self.call(expr.id, *function, &elements);
            }
            ExprKind::Variable(slot) => (*slot, 1.0, self.get(*slot).scalars().len()),
            _ => {
                let extent = |(slot, range)| Some((slot, self.extent(slot, range)?));
                let found = slice(expr).and_then(extent);
                let (slot, (first, len)) = found.ok_or_else(|| Unknown::SliceEnd.fault())?;
                (slot, first, len)
            }
        };
        if len != self.arithmetic.trips {
            return Err(Unknown::Size.fault());
        }
        let pick = Pick::One(self.arithmetic.counter(first));
        self.read(Key(0), &self.get(slot).clone(), Picks::from_elem(pick, 1))
    }
}

/// The variable and the index of `x[a:b]`.
fn slice(expr: &Expr) -> Option<(Slot, &Index)> {
    match &expr.kind {
        ExprKind::Index(container, indices) => match (&container.kind, &indices[..]) {
            (ExprKind::Variable(slot), [range @ Index::Range(..)]) => Some((*slot, range)),
            _ => None,
        },
        _ => None,
    }
}

/// Whether evaluating it once more can have no effect.
fn is_plain(program: &ergode_lang::Program, expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Number(_) | ExprKind::Variable(_) => true,
        ExprKind::Call(id, arguments) => {
            let function = &program.functions[id.0 as usize];
            function.from_library && arguments.iter().all(|it| is_plain(program, it))
        }
        ExprKind::Index(container, indices) => {
            let mut parts = indices.iter().flat_map(Index::exprs);
            is_plain(program, container) && parts.all(|it| is_plain(program, it))
        }
        _ => false,
    }
}

fn may_leave(statements: &[Statement]) -> bool {
    statements.iter().any(|statement| match &statement.kind {
        StatementKind::Break | StatementKind::Return(_) => true,
        StatementKind::For { body, .. } | StatementKind::While { body, .. } => may_leave(body),
        StatementKind::If {
            then, otherwise, ..
        } => may_leave(then) || may_leave(otherwise),
        _ => false,
    })
}
