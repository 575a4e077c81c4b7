//! The arithmetic that records one iteration of a loop, for all of them.
//!
//! The counter is a symbol, and an element that it picks from a container is a
//! *stream*. Symbols of the trace outside pass through as inputs, so the
//! variables need no copying.

use rustc_hash::FxHashMap;

use crate::arithmetic::{Arithmetic, Key};
use crate::fault::{Fault, Outcome, Severity, Unknown};
use crate::routine::Operation;
use crate::routine::inner_loop::Line;
use crate::scalar::{Exprs, Id, Node, Op};
use crate::value::{Scalar, SiteId, Symbol, Value};

/// No graph has so many sites. The rows of the first are expressions. Those of the
/// second stand for what the variables that the loop writes held before.
const OWN: SiteId = SiteId(Scalar::MAX_SITES as u32 - 1);
const EARLIER: SiteId = SiteId(Scalar::MAX_SITES as u32 - 2);

/// A longer body has loops of its own, which are better off as rows.
const MOST_EXPRESSIONS: usize = 2000;

/// What a leaf of the expressions is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Input {
    /// The counter from 0, or else the lookup before this number.
    Stream(usize),
    Outer(Scalar),
    Earlier(Scalar),
}

/// Elements of a container, chosen by the values of an earlier stream.
pub struct Lookup {
    pub container: Value,
    pub has_symbols: bool,
    pub by: usize,
    pub line: Line,
    /// The least and the greatest element, if they are whole numbers and that has
    /// been asked.
    range: Option<Option<[i64; 2]>>,
}

pub struct Iteration {
    pub exprs: Exprs,
    pub inputs: Vec<Input>,
    leaves: FxHashMap<Input, Id>,
    pub lookups: Vec<Lookup>,
    pub trips: usize,
    /// What it adds to the log density.
    pub terms: Id,
    pub failures: Vec<Id>,
    pub can_be_fatal: bool,
}

/// A stand-in for what a variable held before the iteration.
pub fn earlier(number: usize) -> Scalar {
    Symbol::new(EARLIER, number).into()
}

impl Iteration {
    pub fn new(trips: usize) -> Iteration {
        Iteration {
            exprs: Exprs::default(),
            inputs: Vec::new(),
            leaves: FxHashMap::default(),
            lookups: Vec::new(),
            trips,
            terms: Id::ZERO,
            failures: Vec::new(),
            can_be_fatal: false,
        }
    }

    /// It is `first` in the first iteration.
    pub fn counter(&mut self, first: f64) -> Scalar {
        let count = self.leaf(Input::Stream(0), false);
        let first = self.exprs.constant(first);
        let counter = self.exprs.binary(Op::Add, first, count);
        self.scalar(counter)
    }

    pub fn id(&mut self, scalar: Scalar) -> Id {
        match scalar.symbol() {
            None => self.exprs.constant(scalar.as_number()),
            Some(Symbol { site: OWN, row }) => Id(row),
            Some(Symbol { site: EARLIER, .. }) => self.leaf(Input::Earlier(scalar), true),
            Some(_) => self.leaf(Input::Outer(scalar), true),
        }
    }

    pub fn input(&self, id: Id) -> Option<Input> {
        Some(self.inputs[self.exprs.input(id)?])
    }

    /// Whether an expression depends on what a written variable held before.
    pub fn looks_back(&self, id: Id) -> bool {
        let mut used = self.exprs.reach([id], |_| true).into_iter();
        used.any(|id| matches!(self.input(id), Some(Input::Earlier(_))))
    }

    /// `total` less `part`, if it was made by adding to that.
    pub fn excess(&mut self, total: Id, part: Id) -> Option<Id> {
        match self.exprs.node(total) {
            _ if total == part => Some(Id::ZERO),
            Node::Apply(op @ (Op::Add | Op::Subtract), [a, b, _]) if self.looks_back(a) => {
                let a = self.excess(a, part)?;
                Some(self.exprs.binary(op, a, b))
            }
            Node::Apply(Op::Add, [a, b, _]) => {
                let b = self.excess(b, part)?;
                Some(self.exprs.binary(Op::Add, a, b))
            }
            Node::Apply(Op::Select, [condition, then, otherwise]) => {
                let then = self.excess(then, part)?;
                let otherwise = self.excess(otherwise, part)?;
                Some(self.exprs.select(condition, then, otherwise))
            }
            _ => None,
        }
    }

    fn leaf(&mut self, input: Input, is_active: bool) -> Id {
        *self.leaves.entry(input).or_insert_with(|| {
            self.inputs.push(input);
            let varies = matches!(input, Input::Stream(_));
            self.exprs
                .leaf(self.inputs.len() as u32 - 1, varies, is_active)
        })
    }

    fn scalar(&self, id: Id) -> Scalar {
        let symbol = || Symbol::new(OWN, id.index()).into();
        self.exprs.number(id).map_or_else(symbol, Scalar::from)
    }

    /// An expression as a line in the values of one stream, or of none.
    fn line(&self, id: Id) -> Option<(Line, Option<usize>)> {
        let line = |start, step| Line { start, step };
        let scaled = |(of, by): (Line, _), factor: i64| {
            let start = of.start.checked_mul(factor)?;
            Some((line(start, of.step.checked_mul(factor)?), by))
        };
        match self.exprs.node(id) {
            Node::Constant(bits) => Some((line(whole(f64::from_bits(bits))?, 0), None)),
            Node::Leaf(_) => match self.input(id)? {
                Input::Stream(stream) => Some((line(0, 1), Some(stream))),
                _ => None,
            },
            Node::Apply(op @ (Op::Add | Op::Subtract), [a, b, _]) => {
                let sign = if op == Op::Add { 1 } else { -1 };
                let (a, by) = self.line(a)?;
                let (b, other) = scaled(self.line(b)?, sign)?;
                let sum = line(a.start.checked_add(b.start)?, a.step.checked_add(b.step)?);
                (by.or(other) == other.or(by)).then_some((sum, by.or(other)))
            }
            Node::Apply(Op::NEGATE, [a, ..]) => scaled(self.line(a)?, -1),
            Node::Apply(Op::Multiply, [factor, a, _]) => {
                scaled(self.line(a)?, whole(self.exprs.number(factor)?)?)
            }
            // That is how an int loses the sign of its zero.
            Node::Apply(Op::Select, [condition, a, Id::ZERO]) if condition == a => self.line(a),
            _ => None,
        }
    }

    /// The least and the greatest value that a line takes.
    fn range(&mut self, line: Line, by: usize) -> Option<[i64; 2]> {
        let ends = match by.checked_sub(1) {
            None => [0, self.trips as i64 - 1],
            Some(lookup) => self.lookups[lookup].range()?,
        };
        let [a, b] = ends.map(|end| line.step.checked_mul(end)?.checked_add(line.start));
        Some([a?.min(b?), a?.max(b?)])
    }
}

impl Lookup {
    /// That of the whole container.
    fn range(&mut self) -> Option<[i64; 2]> {
        *self.range.get_or_insert_with(|| {
            let mut elements = self.container.scalars().iter();
            elements.try_fold([i64::MAX, i64::MIN], |[least, most], element| {
                let element = whole(element.number()?)?;
                Some([least.min(element), most.max(element)])
            })
        })
    }
}

fn whole(number: f64) -> Option<i64> {
    (f64::from(number as i32) == number).then_some(number as i64)
}

impl Arithmetic for Iteration {
    const IS_FORMULA: bool = true;
    const LOOKS_UP: bool = true;
    const OPERATION_BYTES: usize = 256;

    fn footprint(&self) -> usize {
        Self::OPERATION_BYTES * self.exprs.end().index()
    }

    fn is_full(&self) -> bool {
        self.exprs.end().index() > MOST_EXPRESSIONS
    }

    fn apply(&mut self, _: Key, op: Op, operands: [Scalar; 3]) -> Scalar {
        let operands = operands.map(|operand| self.id(operand));
        let id = self.exprs.apply(op, operands);
        self.scalar(id)
    }

    fn routine(&mut self, _: Key, _: &Operation, _: &[&[Scalar]]) -> Outcome<Vec<Scalar>> {
        Err(Unknown::RoutineInput.fault())
    }

    fn is_within(&mut self, index: Scalar, size: usize) -> bool {
        let index = self.id(index);
        let range = self
            .line(index)
            .and_then(|(line, by)| self.range(line, by?));
        range.is_some_and(|[least, most]| 1 <= least && most <= size as i64)
    }

    fn take(&mut self, _: Key, container: &Value, offset: Scalar) -> Outcome<Scalar> {
        let elements = container.scalars();
        let offset = self.id(offset);
        let (line, by) = match self.line(offset) {
            Some((line, Some(by))) => (line, by),
            _ => return Err(Unknown::Index.fault()),
        };
        let range = self.range(line, by);
        let is_inside =
            range.is_some_and(|[least, most]| 0 <= least && most < elements.len() as i64);
        let sites = elements.iter().filter_map(|element| element.symbol());
        // A container that the iteration has written is not there beforehand.
        let last_site = sites.map(|symbol| symbol.site).max();
        if !is_inside || last_site >= Some(EARLIER) {
            return Err(Unknown::Index.fault());
        }
        let is_same = |old: &Lookup| {
            let chooses_alike = old.by == by && old.line == line;
            chooses_alike && std::ptr::eq(old.container.scalars(), elements)
        };
        let has_symbols = last_site.is_some();
        let lookup = self.lookups.iter().position(is_same).unwrap_or_else(|| {
            self.lookups.push(Lookup {
                container: container.clone(),
                has_symbols,
                by,
                line,
                range: None,
            });
            self.lookups.len() - 1
        });
        let id = self.leaf(Input::Stream(lookup + 1), has_symbols);
        Ok(self.scalar(id))
    }

    fn fail_if(&mut self, _: Key, condition: Scalar, fault: &Fault) {
        let condition = self.id(condition);
        self.failures.push(condition);
        self.can_be_fatal |= fault.severity == Severity::Fatal;
    }

    fn add_term(&mut self, term: Scalar) -> Outcome<()> {
        let term = self.id(term);
        self.terms = self.exprs.binary(Op::Add, self.terms, term);
        Ok(())
    }
}
