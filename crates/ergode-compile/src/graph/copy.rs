//! Copies rows from one graph to another, with some of their operands replaced.

use rustc_hash::FxHashMap;

use super::{Graph, Purpose, Site, SiteKind, input};
use crate::arithmetic::{Arithmetic, Key};
use crate::fault::{Outcome, Severity};
use crate::scalar::Op;
use crate::value::{Scalar, SiteId, Symbol, Value};

/// A term of the log density, or a check if its weight is zero.
#[derive(Clone, Copy)]
pub struct Term {
    pub value: Scalar,
    pub weight: f64,
}

pub struct Copier<'a> {
    source: &'a Graph,
    pub graph: Graph,
    /// What stands for each row of the source.
    pub copies: FxHashMap<Scalar, Scalar>,
    /// The source's inputs that had no stand-in, and so have become new inputs.
    pub gathered: Vec<usize>,
    /// Whether a row of a matrix product is copied without the other rows.
    pub splits_products: bool,
    /// The copies of the tables of look-ups.
    tables: FxHashMap<SiteId, Value>,
}

impl<'a> Copier<'a> {
    pub fn new(source: &'a Graph, inputs: usize) -> Copier<'a> {
        Copier {
            source,
            graph: Graph::new(inputs, None, Purpose::Density).0,
            copies: FxHashMap::default(),
            gathered: Vec::new(),
            splits_products: false,
            tables: FxHashMap::default(),
        }
    }

    /// Makes a new input, which stands for one of the source's.
    pub fn gather(&mut self, coordinate: usize) -> Scalar {
        let stand_in = input(self.graph.inputs());
        self.graph.sites[SiteId::INPUTS].rows += 1;
        self.gathered.push(coordinate);
        self.copies.insert(input(coordinate), stand_in);
        stand_in
    }

    /// New work, in a site that is its caller's own.
    #[track_caller]
    pub fn apply(&mut self, op: Op, operands: &[Scalar]) -> Scalar {
        self.graph.apply(callers_key(), op, three(operands))
    }

    /// Likewise, for a caller that takes many steps from one line.
    #[track_caller]
    pub fn steps(&mut self) -> impl FnMut(Op, Scalar, Scalar) -> Scalar {
        let mut key = callers_key();
        move |op, a, b| {
            key = key.part(0);
            self.graph.apply(key, op, [a, b, Scalar::ZERO])
        }
    }

    #[track_caller]
    pub fn dot(&mut self, left: &[Scalar], right: &[Scalar]) -> Scalar {
        match left {
            [] => Scalar::ZERO,
            _ => self.graph.dot(callers_key(), left, right),
        }
    }

    /// Adds a term to the new log density, or a check to its checks.
    pub fn add(&mut self, term: Term) -> Outcome<()> {
        let value = self.copy(term.value)?;
        if term.weight != 0.0 {
            self.graph.weigh(value, term.weight);
        }
        Ok(())
    }

    pub fn copy(&mut self, scalar: Scalar) -> Outcome<Scalar> {
        let mut pending = vec![scalar];
        while let Some(&next) = pending.last() {
            let Some(symbol) = next.symbol().filter(|_| self.known(next).is_none()) else {
                pending.pop();
                continue;
            };
            let operands = self.operands(symbol);
            match operands.iter().map(|&it| self.known(it)).collect() {
                Some::<Vec<Scalar>>(copies) => self.copy_row(symbol, &copies)?,
                None => pending.extend(operands.into_iter().rev()),
            }
        }
        Ok(self.known(scalar).expect("it has been copied"))
    }

    fn operands(&self, symbol: Symbol) -> Vec<Scalar> {
        let site = &self.source.sites[symbol.site];
        let row = symbol.row as usize;
        match site.kind {
            SiteKind::Take if self.tables.contains_key(&symbol.site) => {
                vec![site.columns[1].get(row)]
            }
            SiteKind::Routine(_) if !self.splits_products => site.operands(row),
            _ => site.dependencies(row),
        }
    }

    fn known(&self, scalar: Scalar) -> Option<Scalar> {
        match scalar.symbol() {
            Some(_) => self.copies.get(&scalar).copied(),
            None => Some(scalar),
        }
    }

    fn copy_row(&mut self, symbol: Symbol, operands: &[Scalar]) -> Outcome<()> {
        let key = Key(symbol.site.0.into());
        let graph = &mut self.graph;
        let half = operands.len() / 2;
        let site = &self.source.sites[symbol.site];
        let is_dot = self.splits_products && site.sides(symbol.row as usize).is_some();
        let copy = match &site.kind {
            SiteKind::Input => self.gather(symbol.row as usize),
            SiteKind::Take => {
                let (&offset, entries) = operands.split_last().expect("a look-up has an offset");
                let copied = || Value::new(&[entries.len()], entries.to_vec());
                let table = self.tables.entry(symbol.site).or_insert_with(copied);
                graph.take(key, table, offset)?
            }
            SiteKind::Routine(_) if is_dot => graph.dot(key, &operands[..half], &operands[half..]),
            SiteKind::Op(op) => graph.apply(key, *op, three(operands)),
            SiteKind::Fold(op) => graph.fold(key, *op, operands),
            SiteKind::Dot | SiteKind::Sums { .. } => {
                graph.dot(key, &operands[..half], &operands[half..])
            }
            SiteKind::Call(formula) => graph.call(key, formula, operands),
            SiteKind::Check => {
                let rejection = Severity::Reject.fault("");
                graph.fail_if(key, operands[0], &rejection);
                Scalar::ZERO
            }
            SiteKind::Routine(calls) => {
                let call = Site::call_of(calls, symbol.row as usize);
                let mut rest = operands;
                let inputs: Vec<&[Scalar]> = (call.inputs.iter())
                    .filter_map(|range| rest.split_off(..range.len()))
                    .collect();
                let results = graph.routine(key, &call.operation, &inputs)?;
                let rows = call.rows.clone().map(|row| Symbol::new(symbol.site, row));
                self.copies.extend(rows.map(Scalar::from).zip(results));
                return Ok(());
            }
        };
        self.copies.insert(symbol.into(), copy);
        Ok(())
    }
}

fn three(operands: &[Scalar]) -> [Scalar; 3] {
    [0, 1, 2].map(|at| operands.get(at).copied().unwrap_or(Scalar::ZERO))
}

/// Rows that are made at different lines must not share a site, or it would
/// seem to be a recurrence.
#[track_caller]
fn callers_key() -> Key {
    Key(u64::MAX).part(std::panic::Location::caller().line() as usize)
}
