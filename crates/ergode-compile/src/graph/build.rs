//! The arithmetic that builds a term graph.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use ergode_lang::Span;
use smallvec::SmallVec;

use super::{AddedTerm, Column, Graph, Invocation, Iteration, MAX_WIDTH, Site, SiteKind};
use crate::arithmetic::{Arithmetic, DensityCall, Key, Occurrence};
use crate::fault::{Fault, Outcome, Severity};
use crate::routine::Operation;
use crate::scalar::{Formula, Op, mix};
use crate::value::{Scalar, SiteId, Symbol, Tensor, Value};

/// Only recursion makes so many sites. Past this the program is interpreted.
const MAX_SITES: usize = Scalar::MAX_SITES / 16;

/// A site stops looking for repeats when it has this many rows and has found
/// few.
const REPEATS_TRIAL: usize = 1 << 15;

/// About how much memory the passes take, at their peak, for each of these.
const SITE_BYTES: usize = 2048;
const ROW_BYTES: usize = 16;
const OPERAND_BYTES: usize = 12;

/// Tells apart the sites that one expression needs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum SiteShape {
    Op(Op),
    Fold(Op, usize),
    Dot(usize),
    Call(*const Formula),
    Check,
    Sums,
    Take(*const Tensor),
    Routine,
}

impl Site {
    /// An earlier entry with the same operands, which `is_same` must confirm.
    /// If there is none, they will be found as entry `next`.
    #[inline]
    fn find<'a>(
        &mut self,
        operands: impl IntoIterator<Item = &'a Scalar>,
        next: usize,
        is_same: impl FnOnce(&Site, usize) -> bool,
    ) -> Option<usize> {
        let seen = self.seen.as_mut()?;
        let hash = operands
            .into_iter()
            .fold(0, |hash, operand| mix(hash, operand.bits()));
        let found = *seen.entry(hash).or_insert(next as u32) as usize;
        if found != next && is_same(self, found) {
            self.repeats += 1;
            return Some(found);
        }
        if next >= REPEATS_TRIAL && self.repeats < next / 4 {
            self.seen = None;
        }
        None
    }
}

impl Graph {
    #[inline]
    fn site(
        &mut self,
        key: Key,
        shape: SiteShape,
        new: impl FnOnce() -> Site,
    ) -> (SiteId, &mut Site) {
        let id = *self.by_key.entry((key, shape)).or_insert_with(|| {
            self.footprint += SITE_BYTES;
            self.sites.push(Site {
                statement: self.statement,
                ..new()
            })
        });
        (id, &mut self.sites[id])
    }

    #[inline]
    fn row(
        &mut self,
        key: Key,
        shape: SiteShape,
        kind: impl FnOnce() -> SiteKind,
        operands: &[Scalar],
    ) -> Scalar {
        let (id, site) = self.site(key, shape, || Site::new(kind(), operands.len()));
        let is_same = |site: &Site, row| {
            site.columns
                .iter()
                .zip(operands)
                .all(|(column, &x)| column.get(row) == x)
        };
        if let Some(row) = site.find(operands, site.rows, is_same) {
            return Symbol::new(id, row).into();
        }
        for (column, &operand) in site.columns.iter_mut().zip(operands) {
            column.push(operand);
        }
        self.add_row(id, operands.len())
    }

    /// Counts a row whose operands are in the columns.
    #[inline]
    fn add_row(&mut self, site: SiteId, operands: usize) -> Scalar {
        self.footprint += ROW_BYTES + operands * OPERAND_BYTES;
        let rows = &mut self.sites[site].rows;
        *rows += 1;
        Symbol::new(site, *rows - 1).into()
    }

    /// Whether a sum is better off in `Sums` than in a site for its own length.
    /// Lengths that keep growing, as in a convolution, would otherwise each get
    /// a loop.
    fn is_long(&self, key: Key, shape: impl Fn(usize) -> SiteShape, len: usize) -> bool {
        let has = |shape| self.by_key.contains_key(&(key, shape));
        len > MAX_WIDTH
            || (len > 8 && !has(shape(len)) && (has(shape(len - 1)) || has(SiteShape::Sums)))
    }

    /// A row of `Sums`. With no `right`, it is the sum of `left`.
    fn long_dot(&mut self, key: Key, left: &[Scalar], right: &[Scalar]) -> Scalar {
        let (id, site) = self.site(key, SiteShape::Sums, || {
            Site::new(SiteKind::Sums { ends: Vec::new() }, 2)
        });
        let items = || {
            left.iter()
                .copied()
                .zip(right.iter().copied().chain(std::iter::repeat(Scalar::ONE)))
        };
        let is_same = |site: &Site, row| {
            let SiteKind::Sums { ends } = &site.kind else {
                return false;
            };
            Site::segment(ends, row)
                .map(|at| (site.columns[0].get(at), site.columns[1].get(at)))
                .eq(items())
        };
        if let Some(row) = site.find(left.iter().chain(right), site.rows, is_same) {
            return Symbol::new(id, row).into();
        }
        for (a, b) in items() {
            site.columns[0].push(a);
            site.columns[1].push(b);
        }
        if let SiteKind::Sums { ends } = &mut site.kind {
            ends.push(site.columns[0].len());
        }
        self.add_row(id, 2 * left.len())
    }
}

impl Arithmetic for Graph {
    const BATCHES: bool = true;
    const OPERATION_BYTES: usize = ROW_BYTES + 2 * OPERAND_BYTES;

    #[inline]
    fn footprint(&self) -> usize {
        self.footprint
    }

    fn differentiates(&self) -> bool {
        self.differentiates
    }

    fn halves_products(&self) -> bool {
        self.halves_products
    }

    fn makes_loops(&self) -> bool {
        self.makes_loops
    }

    fn runs_out_of_symbols(&self) -> bool {
        self.sites.len() > Scalar::MAX_SITES / 4 * 3
    }

    fn is_full(&self) -> bool {
        self.sites.len() > MAX_SITES
    }

    #[inline]
    fn apply(&mut self, key: Key, op: Op, operands: [Scalar; 3]) -> Scalar {
        if op == Op::Rare && !self.skips_rare {
            return operands[0];
        }
        let row = self.row(
            key,
            SiteShape::Op(op),
            || SiteKind::Op(op),
            &operands[..op.arity()],
        );
        if op == Op::Rare { Scalar::ZERO } else { row }
    }

    fn fold(&mut self, key: Key, op: Op, items: &[Scalar]) -> Scalar {
        match items.len() {
            1 => items[0],
            len if op == Op::Add && self.is_long(key, |len| SiteShape::Fold(op, len), len) => {
                self.long_dot(key, items, &[])
            }
            len @ ..=MAX_WIDTH => {
                self.row(key, SiteShape::Fold(op, len), || SiteKind::Fold(op), items)
            }
            len => {
                // Items far apart are combined first, which keeps every column
                // contiguous.
                let stride = len.div_ceil(8);
                let strided = |first| {
                    items[first..]
                        .iter()
                        .copied()
                        .step_by(stride)
                        .collect::<SmallVec<[_; 8]>>()
                };
                let partial: Vec<_> = (0..stride)
                    .map(|first| self.fold(key, op, &strided(first)))
                    .collect();
                self.fold(key.part(0), op, &partial)
            }
        }
    }

    fn dot(&mut self, key: Key, left: &[Scalar], right: &[Scalar]) -> Scalar {
        if self.is_long(key, SiteShape::Dot, left.len()) {
            return self.long_dot(key, left, right);
        }
        let mut operands = SmallVec::<[Scalar; 2 * MAX_WIDTH]>::new();
        left.iter()
            .chain(right)
            .for_each(|&scalar| operands.push(scalar));
        self.row(key, SiteShape::Dot(left.len()), || SiteKind::Dot, &operands)
    }

    #[inline]
    fn addends(&self, Symbol { site, row }: Symbol) -> Option<[Scalar; 2]> {
        let site = &self.sites[site];
        matches!(site.kind, SiteKind::Op(Op::Add))
            .then(|| [0, 1].map(|index| site.columns[index].get(row as usize)))
    }

    fn paired_operands(&self, symbols: [Symbol; 2]) -> Option<Vec<[Scalar; 2]>> {
        let [a, b] = symbols.map(|symbol| &self.sites[symbol.site]);
        let is_alike = match (&a.kind, &b.kind) {
            (SiteKind::Op(p), SiteKind::Op(q)) | (SiteKind::Fold(p), SiteKind::Fold(q)) => p == q,
            (SiteKind::Call(p), SiteKind::Call(q)) => Rc::ptr_eq(p, q),
            kinds => matches!(kinds, (SiteKind::Dot, SiteKind::Dot)),
        };
        let pair = |(a, b): (&Column, &Column)| {
            [
                a.get(symbols[0].row as usize),
                b.get(symbols[1].row as usize),
            ]
        };
        (is_alike && a.columns.len() == b.columns.len())
            .then(|| a.columns.iter().zip(&b.columns).map(pair).collect())
    }

    fn affine_parts(&self, entries: &[Scalar]) -> Option<Vec<(Scalar, Vec<f64>)>> {
        self.split_by_atoms(entries)
    }

    fn call(&mut self, key: Key, formula: &Rc<Formula>, operands: &[Scalar]) -> Scalar {
        self.can_be_fatal |= formula.can_be_fatal;
        self.row(
            key,
            SiteShape::Call(Rc::as_ptr(formula)),
            || SiteKind::Call(formula.clone()),
            operands,
        )
    }

    fn routine(
        &mut self,
        key: Key,
        operation: &Operation,
        inputs: &[&[Scalar]],
    ) -> Outcome<Vec<Scalar>> {
        self.can_be_fatal |= operation.can_be_fatal();
        if let Some(reason) = operation.why_interpreted() {
            note_once(&mut self.interpreted, reason, self.statement);
        }
        let (id, site) = self.site(key, SiteShape::Routine, || {
            Site::new(SiteKind::Routine(Vec::new()), 1)
        });
        let holds = |column: &Column, places: &Range<usize>, input: &[Scalar]| {
            let held = places.clone().map(|at| column.get(at));
            held.eq(input.iter().copied())
        };
        let is_same = |site: &Site, call: usize| {
            let SiteKind::Routine(calls) = &site.kind else {
                return false;
            };
            let mut pairs = calls[call].inputs.iter().zip(inputs);
            calls[call].operation.is_same(operation)
                && pairs.all(|(places, input)| holds(&site.columns[0], places, input))
        };
        let next = if let SiteKind::Routine(calls) = &site.kind {
            calls.len()
        } else {
            0
        };
        let found = site.find(inputs.iter().copied().flatten(), next, is_same);
        let SiteKind::Routine(calls) = &mut site.kind else {
            unreachable!("a site's shape fixes its kind")
        };
        let column = &mut site.columns[0];
        let stored = column.len();
        if found.is_none() {
            // An input that the call before had too is not stored again.
            let place = |(index, input): (usize, &&[Scalar])| {
                let earlier = calls.last().and_then(|call| call.inputs.get(index));
                if let Some(places) = earlier.filter(|places| holds(column, places, input)) {
                    return places.clone();
                }
                input.iter().for_each(|&scalar| column.push(scalar));
                column.len() - input.len()..column.len()
            };
            let places = inputs.iter().enumerate().map(place).collect();
            let rows = site.rows..site.rows + operation.routine().outputs();
            site.rows = rows.end;
            calls.push(Invocation {
                operation: operation.clone(),
                inputs: places,
                rows,
            });
        }
        let rows = calls[found.unwrap_or(next)].rows.clone();
        if found.is_none() {
            // The runs of an inner loop go on sharing their containers.
            let held = match operation {
                Operation::InnerLoop(_) => column.len() - stored,
                _ => inputs.iter().map(|input| input.len()).sum(),
            };
            let operands = held + operation.routine().scratch();
            self.footprint += SITE_BYTES / 4 + rows.len() * ROW_BYTES + operands * OPERAND_BYTES;
        }
        Ok(rows.map(|row| Symbol::new(id, row).into()).collect())
    }

    fn hint(&mut self, symbol: Symbol) -> Option<f64> {
        let mut hints = self.hints.take()?;
        let value = hints.value(self, symbol.into());
        self.hints = Some(hints);
        Some(value)
    }

    fn take(&mut self, key: Key, table: &Value, offset: Scalar) -> Outcome<Scalar> {
        let Value::Tensor(tensor) = table else {
            unreachable!("only containers are indexed")
        };
        let (id, site) = self.site(key, SiteShape::Take(Arc::as_ptr(tensor)), || {
            Site::new(SiteKind::Take, 2)
        });
        site.columns[1].push(offset);
        if site.rows > 0 {
            return Ok(self.add_row(id, 1));
        }
        site.columns[0] = table.scalars().iter().copied().collect();
        self.tables.push(tensor.clone());
        Ok(self.add_row(id, 2 * table.scalars().len()))
    }

    fn fail_if(&mut self, key: Key, condition: Scalar, fault: &Fault) {
        self.can_be_fatal |= fault.severity == Severity::Fatal;
        if fault.severity == Severity::Untraceable {
            note_once(&mut self.assumptions, fault, self.statement);
        }
        self.row(key, SiteShape::Check, || SiteKind::Check, &[condition]);
    }

    fn target(&mut self, key: Key) -> Outcome<Scalar> {
        // The sum so far replaces its terms, so that they are added up only
        // once.
        let mut terms = vec![Scalar::ONE];
        let mut weights = vec![std::mem::take(&mut self.constant).into()];
        for (term, weight) in self.take_terms() {
            terms.push(term);
            weights.push(weight.into());
        }
        let total = self.dot(key, &terms, &weights);
        self.weigh(total, 1.0);
        Ok(total)
    }

    fn enter(&mut self, statement: Span) {
        self.statement = Some(statement);
    }

    fn keeps_factors(&self) -> bool {
        self.factor_log.is_some()
    }

    fn label_density(&mut self, call: &DensityCall<'_>) -> Scalar {
        let Some(log) = &mut self.factor_log else {
            return call.value;
        };
        self.footprint += ROW_BYTES + OPERAND_BYTES + size_of_val(call.arguments);
        log.label(&mut self.sites, call)
    }

    fn note_term(&mut self, value: Scalar, mut occurrence: Occurrence, is_jacobian: bool) {
        // The Jacobian of a constraint belongs to its declaration.
        if occurrence.span.in_library() {
            occurrence.span = self.statement.unwrap_or_default();
        }
        if let Some(log) = &mut self.factor_log {
            self.footprint += size_of::<AddedTerm>();
            log.terms.push(AddedTerm {
                value,
                occurrence,
                is_jacobian,
            });
        }
    }

    fn noted_terms(&self) -> usize {
        self.factor_log.as_ref().map_or(0, |log| log.terms.len())
    }

    fn note_iteration(&mut self, of: Span, first_term: usize) {
        if let Some(log) = &mut self.factor_log
            && log.terms.len() > first_term
        {
            let terms = first_term..log.terms.len();
            log.iterations.push(Iteration { of, terms });
        }
    }

    fn add_term(&mut self, term: Scalar) -> Outcome<()> {
        if self.has_terms {
            self.weigh(term, 1.0);
        }
        Ok(())
    }
}

/// Adds a fault to a list that lacks it, at `statement` if it has no place.
fn note_once(list: &mut Vec<Fault>, fault: &Fault, statement: Option<Span>) {
    let span = fault.span.or(statement);
    if !list
        .iter()
        .any(|old| old.span == span && old.message == fault.message)
    {
        list.push(Fault {
            span,
            ..fault.clone()
        });
    }
}
