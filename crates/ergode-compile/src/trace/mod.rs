//! The term graph: what is left of a program after running it once with its
//! data.
//!
//! A *site* is one expression under one path of calls. Each time it runs on a
//! symbol it gains a row, unless it has that row already, so the graph is a few
//! dozen tables whatever the size of the data, and each table can run as one
//! array operation.

mod batch;
mod collapse;
mod column;
mod curvature;
mod cycles;
mod held;
mod hints;
mod partials;
mod products;
mod subsample;
mod template;
mod terms;

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use ergode_lang::Span;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use batch::{GROUP, Stratum};
pub use column::Column;
pub use curvature::By;
pub use cycles::Cycles;

use crate::fault::{Fault, Outcome, Severity};
use crate::interpret::{Arithmetic, Key};
use crate::route::Purpose;
use crate::routine::Operation;
use crate::scalar::{Formula, Op, mix};
use crate::value::{Scalar, Symbol, Tensor, Value};

/// The longest sum or dot product whose items are columns of their own.
pub const MAX_WIDTH: usize = 32;

/// Only recursion makes so many sites. Past this the program is interpreted.
const MAX_SITES: usize = Scalar::MAX_SITES / 16;

/// A site stops looking for repeats when it has this many rows and has found
/// few.
const REPEATS_TRIAL: usize = 1 << 15;

/// About how much memory the passes take, at their peak, for each of these.
const SITE_BYTES: usize = 2048;
const ROW_BYTES: usize = 16;
const OPERAND_BYTES: usize = 12;

#[derive(Default)]
pub struct Graph {
    /// The first one holds the inputs.
    pub sites: Vec<Site>,
    /// The terms of the log density that are numbers, summed.
    pub constant: f64,
    /// Whether a failed check may be worse than a rejection.
    pub can_be_fatal: bool,
    /// What the trace gave up on, under conditions that it checks for. A failed
    /// check may be one of these.
    pub assumptions: Vec<Fault>,
    pub held: held::Held,
    /// Whether the gradient is all that is wanted of the log density.
    pub needs_no_value: bool,
    /// Whether rare cases are left out, with a flag for where one arises.
    pub skips_rare: bool,
    /// The user's statement that is running.
    statement: Option<Span>,
    /// Whether it is a log density. If not, its terms are ignored.
    has_terms: bool,
    differentiates: bool,
    /// A minibatch is better off with whole products, whose rows it reads in
    /// place.
    halves_products: bool,
    hints: Option<hints::Hints>,
    /// The containers that `Take` sites read, kept so that their addresses
    /// identify them.
    tables: Vec<Arc<Tensor>>,
    by_key: FxHashMap<(Key, SiteShape), u32>,
    footprint: usize,
}

pub struct Site {
    pub kind: SiteKind,
    pub rows: usize,
    pub columns: Vec<Column>,
    /// How often each row is added to the log density. Rows past the end are
    /// not.
    pub weights: Vec<f64>,
    /// The rows whose checks other rows have taken over.
    pub skips_checks: Vec<bool>,
    /// The user's statement that made it.
    statement: Option<Span>,
    /// Rows by a hash of their operands.
    seen: Option<FxHashMap<u64, u32>>,
    repeats: usize,
}

pub enum SiteKind {
    Input,
    Op(Op),
    /// Combines all its columns.
    Fold(Op),
    /// The first half of its columns times the second.
    Dot,
    /// The last column is the condition under which the formula's checks count.
    Call(Rc<Formula>),
    /// Fails where its column is true.
    Check,
    /// Long dot products. Row `r` sums the products of its two columns up to
    /// element `ends[r]`.
    Sums {
        ends: Vec<usize>,
    },
    /// Elements of its first column, at the offsets in its second.
    Take,
    /// Its one column holds the inputs of all the calls, and its rows are their
    /// results.
    Routine(Vec<Invocation>),
}

pub struct Invocation {
    pub operation: Operation,
    pub inputs: Vec<Range<usize>>,
    pub rows: Range<usize>,
}

/// Tells apart the sites that one expression needs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum SiteShape {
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
    fn new(kind: SiteKind, columns: usize) -> Site {
        let columns = vec![Column::Empty; columns];
        let seen = Some(FxHashMap::default());
        let (weights, skips_checks) = Default::default();
        Site {
            kind,
            rows: 0,
            columns,
            weights,
            skips_checks,
            statement: None,
            seen,
            repeats: 0,
        }
    }

    /// Whether row `r` is a function of element `r` of each column.
    pub fn is_rowwise(&self) -> bool {
        !matches!(
            self.kind,
            SiteKind::Input | SiteKind::Sums { .. } | SiteKind::Take | SiteKind::Routine(_)
        )
    }

    /// Whether it must run even if nothing uses its values.
    pub fn can_fail(&self) -> bool {
        match &self.kind {
            SiteKind::Call(formula) => formula.can_fail(),
            SiteKind::Check | SiteKind::Op(Op::Rare) => true,
            SiteKind::Routine(calls) => calls.iter().any(|call| call.operation.can_fail()),
            _ => false,
        }
    }

    /// The elements that a row of `Sums` adds up.
    pub fn segment(ends: &[usize], row: usize) -> Range<usize> {
        row.checked_sub(1).map_or(0, |previous| ends[previous])..ends[row]
    }

    /// The call that a row of `Routine` is a result of.
    fn call_of(calls: &[Invocation], row: usize) -> &Invocation {
        &calls[calls.partition_point(|call| call.rows.end <= row)]
    }

    pub fn sources(&self) -> Vec<usize> {
        self.columns.iter().flat_map(Column::sites).collect()
    }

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
    /// A graph with `len` inputs, and their symbols. Assumptions will be made
    /// to hold at `point`.
    pub fn new(len: usize, point: Option<&[f64]>, purpose: Purpose) -> (Graph, Vec<Scalar>) {
        let graph = Graph {
            sites: vec![Site {
                rows: len,
                ..Site::new(SiteKind::Input, 0)
            }],
            has_terms: purpose != Purpose::Draws,
            differentiates: matches!(purpose, Purpose::Density | Purpose::Rewriting),
            halves_products: purpose != Purpose::Rewriting,
            hints: point.map(hints::Hints::at),
            ..Graph::default()
        };
        (graph, Column::whole(0, len).iter().collect())
    }

    /// Rewrites the log density into a cheaper equal, and ends the trace.
    pub fn simplify(&mut self) {
        self.spread_terms();
        self.collapse_normals();
        self.sites.iter_mut().for_each(|site| site.seen = None);
    }

    /// Why a site stands in the way of a rewrite, at its statement.
    fn blame(&self, site: usize, message: String) -> Box<Fault> {
        Box::new(Fault {
            span: self.sites[site].statement,
            ..*Severity::Untraceable.fault(message)
        })
    }

    /// Removes the terms that are symbols from the log density, and returns
    /// them with their weights.
    fn take_terms(&mut self) -> Vec<(Scalar, f64)> {
        let terms = (0..).zip(&mut self.sites).flat_map(|(id, site)| {
            let weights = (0..).zip(std::mem::take(&mut site.weights));
            weights.map(move |(row, weight)| (Symbol { site: id, row }.into(), weight))
        });
        terms.filter(|&(_, weight)| weight != 0.0).collect()
    }

    pub fn weigh(&mut self, term: Scalar, weight: f64) {
        let Some(Symbol { site, row }) = term.symbol() else {
            self.constant += weight * term.as_number();
            return;
        };
        let site = &mut self.sites[site as usize];
        site.weights.resize(site.rows, 0.0);
        site.weights[row as usize] += weight;
    }

    #[inline]
    fn site(&mut self, key: Key, shape: SiteShape, new: impl FnOnce() -> Site) -> (u32, &mut Site) {
        let id = *self.by_key.entry((key, shape)).or_insert_with(|| {
            self.sites.push(Site {
                statement: self.statement,
                ..new()
            });
            self.footprint += SITE_BYTES;
            self.sites.len() as u32 - 1
        });
        (id, &mut self.sites[id as usize])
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
            return Symbol {
                site: id,
                row: row as u32,
            }
            .into();
        }
        site.columns
            .iter_mut()
            .zip(operands)
            .for_each(|(column, &operand)| column.push(operand));
        self.add_row(id, operands.len())
    }

    /// Counts a row whose operands are in the columns.
    #[inline]
    fn add_row(&mut self, site: u32, operands: usize) -> Scalar {
        self.footprint += ROW_BYTES + operands * OPERAND_BYTES;
        let rows = &mut self.sites[site as usize].rows;
        *rows += 1;
        Symbol {
            site,
            row: *rows as u32 - 1,
        }
        .into()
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
            return Symbol {
                site: id,
                row: row as u32,
            }
            .into();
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
        let site = &self.sites[site as usize];
        matches!(site.kind, SiteKind::Op(Op::Add))
            .then(|| [0, 1].map(|index| site.columns[index].get(row as usize)))
    }

    fn paired_operands(&self, symbols: [Symbol; 2]) -> Option<Vec<[Scalar; 2]>> {
        let [a, b] = symbols.map(|symbol| &self.sites[symbol.site as usize]);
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
        self.can_be_fatal |= operation
            .callback()
            .is_some_and(|callback| callback.can_be_fatal);
        let (id, site) = self.site(key, SiteShape::Routine, || {
            Site::new(SiteKind::Routine(Vec::new()), 1)
        });
        let is_same = |site: &Site, call: usize| {
            let SiteKind::Routine(calls) = &site.kind else {
                return false;
            };
            let same = |(old, new): (&Range<usize>, &&[Scalar])| {
                old.clone()
                    .map(|at| site.columns[0].get(at))
                    .eq(new.iter().copied())
            };
            calls[call].operation.is_same(operation)
                && calls[call].inputs.iter().zip(inputs).all(same)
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
        if found.is_none() {
            let column = &mut site.columns[0];
            let append = |input: &&[Scalar]| {
                input.iter().for_each(|&scalar| column.push(scalar));
                column.len() - input.len()..column.len()
            };
            let rows = site.rows..site.rows + operation.routine().outputs();
            site.rows = rows.end;
            calls.push(Invocation {
                operation: operation.clone(),
                inputs: inputs.iter().map(append).collect(),
                rows,
            });
        }
        let rows = calls[found.unwrap_or(next)].rows.clone();
        if found.is_none() {
            let operands = inputs.iter().map(|input| input.len()).sum::<usize>()
                + operation.routine().scratch();
            self.footprint += SITE_BYTES / 4 + rows.len() * ROW_BYTES + operands * OPERAND_BYTES;
        }
        Ok(rows
            .map(|row| {
                Symbol {
                    site: id,
                    row: row as u32,
                }
                .into()
            })
            .collect())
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
        let is_new = || {
            !self
                .assumptions
                .iter()
                .any(|old| old.span == fault.span && old.message == fault.message)
        };
        if fault.severity == Severity::Untraceable && is_new() {
            self.assumptions.push(fault.clone());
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

    fn add_term(&mut self, term: Scalar) -> Outcome<()> {
        if self.has_terms {
            self.weigh(term, 1.0);
        }
        Ok(())
    }
}
