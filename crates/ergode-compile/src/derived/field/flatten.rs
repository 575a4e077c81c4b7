//! From the term graph to a [`Net`].

use std::rc::Rc;

use ergode_lang::Family;
use rustc_hash::FxHashMap;

use super::net::{Function, Kind, Net, Node, node_of, scalar_of};
use crate::entity::EntityVec;
use crate::graph::{Graph, Site, SiteKind};
use crate::resources::interrupt;
use crate::routine::Operation;
use crate::routine::dense::Dense;
use crate::scalar::{Algebra, Formula, FormulaName, Op};
use crate::value::{Scalar, SiteId, Symbol};

/// A function of so few steps is written out.
const FEW_STEPS: usize = 3;

struct Flattening<'a> {
    graph: &'a Graph,
    net: &'a mut Net,
    /// What each row has become, or [`unset`].
    rows: EntityVec<SiteId, Vec<Scalar>>,
    functions: FxHashMap<*const Formula, Translated>,
}

#[derive(Clone)]
enum Translated {
    WrittenOut(Rc<Function>),
    Kept(u32),
}

fn unset() -> Scalar {
    scalar_of(Node::MAX)
}

/// Adds what the graph's terms need to a net that has its inputs. Returns the
/// terms with their weights, unless that takes more than `most` operands.
pub fn flatten(graph: &Graph, net: &mut Net, most: usize) -> Option<Vec<(Node, f64)>> {
    let mut rows = graph.sites.map(|site| vec![unset(); site.rows]);
    rows[SiteId::INPUTS] = net.nodes().map(scalar_of).collect();
    let mut flattening = Flattening {
        graph,
        net,
        rows,
        functions: FxHashMap::default(),
    };
    let mut terms = Vec::new();
    for id in graph.sites.ids() {
        interrupt::check();
        let site = &graph.sites[id];
        for row in site.weighted_rows() {
            let term = flattening.translate(Symbol::new(id, row), most)?;
            terms.extend(node_of(term).map(|node| (node, site.weights[row])));
        }
    }
    Some(terms)
}

impl Flattening<'_> {
    fn known(&self, scalar: Scalar) -> Scalar {
        scalar
            .symbol()
            .map_or(scalar, |it| self.rows[it.site][it.row as usize])
    }

    /// Recurrences are as deep as they are long, so it keeps its own stack.
    fn translate(&mut self, term: Symbol, most: usize) -> Option<Scalar> {
        let mut pending = vec![term];
        while let Some(&symbol) = pending.last() {
            if self.known(symbol.into()) != unset() {
                pending.pop();
                continue;
            }
            let mut operands = self.reads(symbol)?;
            let waiting = pending.len();
            let missing = operands
                .iter()
                .rev()
                .filter(|&&it| self.known(it) == unset());
            pending.extend(missing.filter_map(|it| it.symbol()));
            if pending.len() == waiting {
                for operand in &mut operands {
                    *operand = self.known(*operand);
                }
                self.rows[symbol.site][symbol.row as usize] = self.make(symbol, operands);
            }
            if self.net.size() > most {
                return None;
            }
        }
        Some(self.known(term.into()))
    }

    /// What a row is made from. There is nothing for a look-up, or for an inner
    /// loop, whose every run reads whole containers.
    fn reads(&mut self, Symbol { site: id, row }: Symbol) -> Option<Vec<Scalar>> {
        let site = &self.graph.sites[id];
        let row = row as usize;
        Some(match &site.kind {
            SiteKind::Take => return None,
            SiteKind::Routine(calls) if matches!(calls[0].operation, Operation::InnerLoop(_)) => {
                return None;
            }
            SiteKind::Call(formula) => {
                let function = self.function(formula);
                let inputs = match &function {
                    Translated::WrittenOut(function) => &function.inputs,
                    Translated::Kept(index) => &self.net.functions[*index as usize].inputs,
                };
                inputs.iter().map(|&at| site.columns[at].get(row)).collect()
            }
            SiteKind::Routine(calls)
                if let call = Site::call_of(calls, row)
                    && let Operation::Dense(Dense::SolveLower { n, cols }) = call.operation =>
            {
                // A row of the matrix as far as its diagonal, then the earlier
                // results, and last the right side.
                let place = row - call.rows.start;
                let i = place / cols;
                let input = |which: usize, at| site.columns[0].get(call.inputs[which].start + at);
                let matrix = (0..=i).map(|j| input(0, i * n + j));
                let earlier = (0..i).map(|j| Symbol::new(id, row - (i - j) * cols).into());
                matrix.chain(earlier).chain([input(1, place)]).collect()
            }
            _ => site.dependencies(row),
        })
    }

    /// Normal densities are written out, to show their squares and scales.
    fn function(&mut self, formula: &Rc<Formula>) -> Translated {
        let translate = || {
            let function = Function::new(formula);
            let is_normal = matches!(
                formula.name,
                FormulaName::Density(Family::Normal | Family::Lognormal)
            );
            if is_normal || function.is_rational() || function.steps() <= FEW_STEPS {
                return Translated::WrittenOut(Rc::new(function));
            }
            self.net.functions.push(function);
            Translated::Kept(self.net.functions.len() as u32 - 1)
        };
        let entry = self.functions.entry(Rc::as_ptr(formula));
        entry.or_insert_with(translate).clone()
    }

    fn make(&mut self, symbol: Symbol, mut operands: Vec<Scalar>) -> Scalar {
        let site = &self.graph.sites[symbol.site];
        let (left, right) = operands.split_at(operands.len() / 2);
        let pairs = left.iter().zip(right).map(|(&a, &b)| [a, b]);
        match &site.kind {
            SiteKind::Op(op) => {
                operands.resize(3, Scalar::ZERO);
                self.net.apply(*op, [0, 1, 2].map(|at| operands[at]))
            }
            SiteKind::Fold(Op::Add) => self.net.sum(operands.iter().map(|&it| [Scalar::ONE, it])),
            SiteKind::Fold(op) => {
                let combine = |a, &b| self.net.apply(*op, [a, b, Scalar::ZERO]);
                operands[1..].iter().fold(operands[0], combine)
            }
            SiteKind::Dot | SiteKind::Sums { .. } => self.net.sum(pairs),
            SiteKind::Call(formula) => match self.function(formula) {
                Translated::WrittenOut(function) => function.apply(self.net, &mut operands),
                Translated::Kept(index) => scalar_of(self.net.push(Kind::Call(index), &operands)),
            },
            SiteKind::Routine(calls) => match Site::call_of(calls, symbol.row as usize).operation {
                Operation::Dense(Dense::Matmul { .. }) => self.net.sum(pairs),
                Operation::Dense(Dense::SolveLower { .. }) => {
                    let i = left.len() - 1;
                    let earlier = self.net.sum(pairs.take(i));
                    let rest = self.net.apply(Op::Subtract, [right[i], earlier, earlier]);
                    self.net.apply(Op::Divide, [rest, left[i], left[i]])
                }
                _ => self.routine(symbol, &operands),
            },
            SiteKind::Input | SiteKind::Check | SiteKind::Take => Scalar::ZERO,
        }
    }

    /// Makes all the results of the call that a row is one of.
    fn routine(&mut self, symbol: Symbol, operands: &[Scalar]) -> Scalar {
        let SiteKind::Routine(calls) = &self.graph.sites[symbol.site].kind else {
            unreachable!("it is given only the rows of routines")
        };
        let call = Site::call_of(calls, symbol.row as usize);
        let lengths = call.inputs.iter().map(|input| input.len()).collect();
        let index = self.net.routines.len() as u32;
        self.net.routines.push((call.operation.clone(), lengths));
        let first = scalar_of(self.net.push(Kind::Routine(index), operands));
        for (place, row) in call.rows.clone().enumerate() {
            let result = match place {
                0 => first,
                _ => scalar_of(self.net.push(Kind::Result, &[first])),
            };
            self.rows[symbol.site][row] = match call.operation {
                Operation::Dense(Dense::Cholesky { n }) if place % n > place / n => Scalar::ZERO,
                _ => result,
            };
        }
        self.known(symbol.into())
    }
}
