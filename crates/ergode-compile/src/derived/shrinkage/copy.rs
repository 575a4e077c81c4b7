//! Copies rows from one graph to another, with some of their operands replaced.

use rustc_hash::FxHashMap;

use super::refusal;
use crate::arithmetic::{Arithmetic, Key};
use crate::fault::{Outcome, Severity};
use crate::graph::{Graph, Purpose, Site, SiteKind};
use crate::scalar::Op;
use crate::value::{Scalar, Symbol};

/// A term of the log density, or a check if its weight is zero.
#[derive(Clone, Copy)]
pub struct Term {
    pub value: Scalar,
    pub weight: f64,
}

pub struct Copier<'a> {
    source: &'a Graph,
    pub graph: Graph,
    /// What stands for each row of the source. Every input that is reached must
    /// have been given a stand-in.
    pub copies: FxHashMap<Scalar, Scalar>,
}

impl<'a> Copier<'a> {
    pub fn new(source: &'a Graph, inputs: usize) -> Copier<'a> {
        Copier {
            source,
            graph: Graph::new(inputs, None, Purpose::Density).0,
            copies: FxHashMap::default(),
        }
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
            let operands = self.source.sites[symbol.site].operands(symbol.row as usize);
            match operands.iter().map(|&it| self.known(it)).collect() {
                Some::<Vec<Scalar>>(copies) => self.copy_row(symbol, &copies)?,
                None => pending.extend(operands.into_iter().rev()),
            }
        }
        Ok(self.known(scalar).expect("it has been copied"))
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
        let copy = match &self.source.sites[symbol.site].kind {
            SiteKind::Input => unreachable!("inputs have stand-ins"),
            SiteKind::Take => return Err(refusal("an index depends on the parameters")),
            SiteKind::Op(op) => graph.apply(key, *op, three(operands)),
            SiteKind::Fold(op) => graph.fold(key, *op, operands),
            SiteKind::Dot => graph.dot(key, &operands[..half], &operands[half..]),
            SiteKind::Sums { .. } => {
                let pairs = operands.chunks(2).map(|pair| (pair[0], pair[1]));
                let (left, right): (Vec<_>, Vec<_>) = pairs.unzip();
                graph.dot(key, &left, &right)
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
