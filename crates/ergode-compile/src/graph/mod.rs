//! The term graph: what is left of a program after running it once with its
//! data.
//!
//! A *site* is one expression under one path of calls. Each time it runs on a
//! symbol it gains a row, unless it has that row already, so the graph is a few
//! dozen tables whatever the size of the data, and each table can run as one
//! array operation.
//!
//! This file has the types. `build` is the arithmetic by which the interpreter
//! fills a graph, and `verify` states what must hold of one.

mod build;
mod column;
mod copy;
mod cycles;
mod factor_log;
mod held;
mod hints;
mod linear;
mod print;
mod verify;

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use ergode_lang::Span;
use rustc_hash::FxHashMap;

use build::SiteShape;
pub use column::Column;
pub use copy::{Copier, Term};
pub use cycles::{ComponentId, Cycles};
pub use factor_log::{AddedTerm, DensityCalls, FactorLog, Iteration, RowNumbers};
pub use held::{Held, first_added_input, input};
pub use hints::Hints;
pub use linear::Stretch;
pub use print::{abridged, counted};

use crate::arithmetic::Key;
use crate::entity::EntityVec;
use crate::fault::{Fault, Severity};
use crate::routine::Operation;
use crate::scalar::{Formula, Op};
use crate::value::{Scalar, SiteId, Symbol, Tensor};

/// The longest sum or dot product whose items are columns of their own.
pub const MAX_WIDTH: usize = 32;

/// The functions of a model that can be traced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The log density and its gradient. Its inputs are the free values.
    Density,
    /// Likewise, but its graph is to be rewritten for minibatches or higher
    /// derivatives.
    Rewriting,
    /// Likewise, but it keeps a [`FactorLog`].
    Factors,
    /// The log density without its gradient.
    Value,
    /// Its inputs are the free values, then the seed.
    Draws,
}

#[derive(Default)]
pub struct Graph {
    /// The first one holds the inputs.
    pub sites: EntityVec<SiteId, Site>,
    /// The terms of the log density that are numbers, summed.
    pub constant: f64,
    /// Whether a failed check may be worse than a rejection.
    pub can_be_fatal: bool,
    /// What the trace gave up on, under conditions that it checks for. A failed
    /// check may be one of these.
    pub assumptions: Vec<Fault>,
    /// Why each solver that runs its function on the interpreter does so.
    pub interpreted: Vec<Fault>,
    pub held: held::Held,
    /// What the log density's code is to leave in its workspace, for printing.
    pub shown: Vec<Scalar>,
    /// Whether the gradient is all that is wanted of the log density.
    pub needs_no_value: bool,
    /// Whether rare cases are left out, with a flag for where one arises.
    pub skips_rare: bool,
    /// Kept only for [`Purpose::Factors`].
    pub factor_log: Option<FactorLog>,
    /// The user's statement that is running.
    statement: Option<Span>,
    /// Whether it is a log density. If not, its terms are ignored.
    has_terms: bool,
    differentiates: bool,
    /// A minibatch is better off with whole products, whose rows it reads in
    /// place.
    halves_products: bool,
    /// A recurrence would tie the rows of a minibatch together.
    makes_loops: bool,
    hints: Option<Hints>,
    /// The containers that `Take` sites read, kept so that their addresses
    /// identify them.
    tables: Vec<Arc<Tensor>>,
    by_key: FxHashMap<(Key, SiteShape), SiteId>,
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

impl Site {
    pub fn new(kind: SiteKind, columns: usize) -> Site {
        let columns = vec![Column::Empty; columns];
        let seen = Some(FxHashMap::default());

        Site {
            kind,
            rows: 0,
            columns,
            weights: Vec::new(),
            skips_checks: Vec::new(),
            statement: None,
            seen,
            repeats: 0,
        }
    }

    pub fn statement(&self) -> Option<Span> {
        self.statement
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
    pub fn call_of(calls: &[Invocation], row: usize) -> &Invocation {
        &calls[calls.partition_point(|call| call.rows.end <= row)]
    }

    pub fn sources(&self) -> Vec<SiteId> {
        self.columns.iter().flat_map(Column::sites).collect()
    }

    /// The rows that are made in one step with `row`: the results of a
    /// routine's call, or else the row alone.
    pub fn made_with(&self, row: usize) -> Range<usize> {
        match &self.kind {
            SiteKind::Routine(calls) => Site::call_of(calls, row).rows.clone(),
            _ => row..row + 1,
        }
    }

    /// Everything that the step which makes a row reads.
    pub fn operands(&self, row: usize) -> Vec<Scalar> {
        let columns = &self.columns;
        let across = |at| columns.iter().map(move |column| column.get(at));
        match &self.kind {
            SiteKind::Sums { ends } => Site::segment(ends, row).flat_map(across).collect(),
            SiteKind::Take => columns[0].iter().chain([columns[1].get(row)]).collect(),
            SiteKind::Routine(calls) => {
                let places = Site::call_of(calls, row).inputs.iter().cloned().flatten();
                places.flat_map(across).collect()
            }
            _ => across(row).collect(),
        }
    }

    /// The rows that are terms of the log density.
    pub fn weighted_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.weights.len()).filter(|&row| self.weights[row] != 0.0)
    }
}

impl Graph {
    /// A graph with `len` inputs, and their symbols. Assumptions will be made
    /// to hold at `point`.
    pub fn new(len: usize, point: Option<&[f64]>, purpose: Purpose) -> (Graph, Vec<Scalar>) {
        let graph = Graph {
            sites: EntityVec::from_iter([Site {
                rows: len,
                ..Site::new(SiteKind::Input, 0)
            }]),
            has_terms: purpose != Purpose::Draws,
            differentiates: matches!(
                purpose,
                Purpose::Density | Purpose::Rewriting | Purpose::Factors
            ),
            halves_products: !matches!(purpose, Purpose::Rewriting | Purpose::Factors),
            makes_loops: purpose != Purpose::Rewriting,
            factor_log: (purpose == Purpose::Factors).then(FactorLog::default),
            hints: point.map(Hints::at),
            ..Graph::default()
        };
        (graph, Column::whole(SiteId::INPUTS, len).iter().collect())
    }

    /// How many inputs it has.
    pub fn inputs(&self) -> usize {
        self.sites[SiteId::INPUTS].rows
    }

    /// Frees the tables by which the present sites merge equal rows.
    pub fn stop_merging(&mut self) {
        for site in self.sites.values_mut() {
            site.seen = None;
        }
    }

    /// Why a site stands in the way of a rewrite, at its statement.
    pub fn blame(&self, site: SiteId, message: String) -> Box<Fault> {
        Box::new(Fault {
            span: self.sites[site].statement,
            ..*Severity::Untraceable.fault(message)
        })
    }

    /// Removes the terms that are symbols from the log density, and returns
    /// them with their weights.
    pub fn take_terms(&mut self) -> Vec<(Scalar, f64)> {
        let mut terms = Vec::new();
        for id in self.sites.ids() {
            let site = &mut self.sites[id];
            for row in site.weighted_rows() {
                terms.push((Symbol::new(id, row).into(), site.weights[row]));
            }
            site.weights = Vec::new();
        }
        terms
    }

    pub fn weigh(&mut self, term: Scalar, weight: f64) {
        let Some(Symbol { site, row }) = term.symbol() else {
            self.constant += weight * term.as_number();
            return;
        };
        let site = &mut self.sites[site];
        site.weights.resize(site.rows, 0.0);
        site.weights[row as usize] += weight;
    }
}
