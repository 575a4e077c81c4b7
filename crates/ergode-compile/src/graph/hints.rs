//! The values of rows at one point, worked out only when a trace asks for them.

use rustc_hash::FxHashMap;

use super::{Graph, Site, SiteKind};
use crate::scalar::Numbers;
use crate::value::{Scalar, SiteId, Symbol};

pub struct Hints {
    values: FxHashMap<Symbol, f64>,
}

impl Hints {
    pub fn at(inputs: &[f64]) -> Hints {
        Hints {
            values: (0..)
                .zip(inputs)
                .map(|(row, &value)| {
                    (
                        Symbol {
                            site: SiteId::INPUTS,
                            row,
                        },
                        value,
                    )
                })
                .collect(),
        }
    }

    /// Gives a row a value, whatever its operands are.
    pub fn set(&mut self, scalar: Scalar, value: f64) {
        self.values
            .extend(scalar.symbol().map(|symbol| (symbol, value)));
    }

    /// Whether a row is a check that fails, or a formula that has one.
    pub fn fails(&mut self, graph: &Graph, symbol: Symbol) -> bool {
        let site = &graph.sites[symbol.site];
        let operands = site.operands(symbol.row as usize).into_iter();
        let operands = Vec::from_iter(operands.map(|operand| self.value(graph, operand)));
        let conditions = match &site.kind {
            SiteKind::Check => operands,
            SiteKind::Call(formula) if operands.last() != Some(&0.0) => {
                formula.eval(&mut Numbers, &operands).1
            }
            _ => Vec::new(),
        };
        conditions.iter().any(|&condition| condition != 0.0)
    }

    pub fn value(&mut self, graph: &Graph, scalar: Scalar) -> f64 {
        if let Some(value) = self.known(scalar) {
            return value;
        }
        // Recurrences are as deep as they are long, so the search keeps its own
        // stack.
        let mut pending = Vec::from_iter(scalar.symbol());
        while let Some(&symbol) = pending.last() {
            if self.values.contains_key(&symbol) {
                pending.pop();
                continue;
            }
            let operands = self.operands(graph, symbol);
            let waiting = pending.len();
            pending.extend(
                operands
                    .iter()
                    .flatten()
                    .filter(|&&x| self.known(x).is_none())
                    .filter_map(|x| x.symbol()),
            );
            if pending.len() == waiting {
                let numbers =
                    |list: &Vec<Scalar>| list.iter().filter_map(|&x| self.known(x)).collect();
                let operands: Vec<Vec<f64>> = operands.iter().map(numbers).collect();
                self.evaluate(&graph.sites[symbol.site], symbol, &operands);
            }
        }
        self.known(scalar).unwrap_or(f64::NAN)
    }

    fn known(&self, scalar: Scalar) -> Option<f64> {
        scalar
            .number()
            .or_else(|| self.values.get(&scalar.symbol()?).copied())
    }

    /// What a row needs, as far as that can be told yet.
    fn operands(&self, graph: &Graph, Symbol { site, row }: Symbol) -> Vec<Vec<Scalar>> {
        let site = &graph.sites[site];
        let row = row as usize;
        let part = |column: usize, range: std::ops::Range<usize>| {
            range.map(|at| site.columns[column].get(at)).collect()
        };
        match &site.kind {
            SiteKind::Sums { ends } => [0, 1]
                .map(|column| part(column, Site::segment(ends, row)))
                .into(),
            SiteKind::Routine(calls) => Site::call_of(calls, row)
                .inputs
                .iter()
                .map(|input| part(0, input.clone()))
                .collect(),
            SiteKind::Take => match self.known(site.columns[1].get(row)) {
                Some(offset) => {
                    vec![vec![
                        site.columns[0].get((offset as usize).min(site.columns[0].len() - 1)),
                    ]]
                }
                None => vec![part(1, row..row + 1)],
            },
            _ => vec![site.columns.iter().map(|column| column.get(row)).collect()],
        }
    }

    fn evaluate(&mut self, site: &Site, symbol: Symbol, operands: &[Vec<f64>]) {
        let first = &operands[0];
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum();
        let value = match &site.kind {
            SiteKind::Op(op) => {
                op.eval([0, 1, 2].map(|index| first.get(index).copied().unwrap_or(0.0)))
            }
            SiteKind::Fold(op) => first[1..]
                .iter()
                .fold(first[0], |a, &b| op.eval([a, b, 0.0])),
            SiteKind::Dot => dot(first, &first[first.len() / 2..]),
            SiteKind::Sums { .. } => dot(first, &operands[1]),
            SiteKind::Call(formula) => formula.eval(&mut Numbers, first).0[0],
            SiteKind::Input | SiteKind::Check | SiteKind::Take => first[0],
            SiteKind::Routine(calls) => {
                let call = Site::call_of(calls, symbol.row as usize);
                let results = call
                    .operation
                    .eval(operands)
                    .map(|(results, _)| results)
                    .unwrap_or_default();
                let results = results.into_iter().chain(std::iter::repeat(f64::NAN));
                let symbols = call.rows.clone().map(|row| Symbol {
                    row: row as u32,
                    ..symbol
                });
                return self.values.extend(symbols.zip(results));
            }
        };
        self.values.insert(symbol, value);
    }
}
