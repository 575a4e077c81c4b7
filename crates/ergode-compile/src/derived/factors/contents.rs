//! Classifying a term by its arithmetic: its degree as a polynomial in the
//! parameters, and the kinds of density inside it.
//!
//! The parameters are taken as they are declared, and not as their free values.
//! Nothing is cancelled, so the degree is a bound.

use rustc_hash::FxHashMap;

use super::Role;
use crate::entity::EntityVec;
use crate::graph::{DensityCalls, FactorLog, Graph, Site, SiteKind};
use crate::scalar::{Algebra, Op};
use crate::value::{Scalar, SiteId, Symbol};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Degree {
    Constant,
    Linear,
    /// As the log of a normal density with a known covariance is.
    Quadratic,
    /// Any other function, whether or not it is a polynomial.
    Higher,
}

impl Degree {
    fn times(self, other: Degree) -> Degree {
        match (self, other) {
            (Degree::Constant, degree) | (degree, Degree::Constant) => degree,
            (Degree::Linear, Degree::Linear) => Degree::Quadratic,
            _ => Degree::Higher,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Contents {
    pub degree: Degree,
    has_observation: bool,
    has_prior: bool,
}

impl Contents {
    fn plain(degree: Degree) -> Contents {
        Contents {
            degree,
            has_observation: false,
            has_prior: false,
        }
    }

    pub fn has_density(self) -> bool {
        self.has_observation || self.has_prior
    }

    pub fn role(self) -> Role {
        match (self.has_observation, self.has_prior) {
            (true, false) => Role::Observation,
            (false, true) => Role::Prior,
            _ => Role::Unknown,
        }
    }
}

pub fn role_of(calls: &DensityCalls, label: u32) -> Role {
    let variate = calls.arguments(label)[0].scalars();
    if variate.iter().any(|scalar| scalar.is_symbol()) {
        Role::Prior
    } else {
        Role::Observation
    }
}

/// The contents of the rows of a graph, each worked out once.
pub struct Analysis<'a> {
    graph: &'a Graph,
    log: &'a FactorLog,
    parameters: &'a FxHashMap<Scalar, usize>,
    known: EntityVec<SiteId, Vec<Option<Contents>>>,
}

impl<'a> Analysis<'a> {
    pub fn new(
        graph: &'a Graph,
        log: &'a FactorLog,
        parameters: &'a FxHashMap<Scalar, usize>,
    ) -> Self {
        Analysis {
            graph,
            log,
            parameters,
            known: graph.sites.map(|site| vec![None; site.rows]),
        }
    }

    pub fn contents(&mut self, root: Scalar) -> Contents {
        // Recurrences are as deep as they are long, so the search keeps its own
        // stack.
        let mut pending = vec![root];
        while let Some(&scalar) = pending.last() {
            let Some(symbol) = scalar.symbol().filter(|_| self.get(scalar).is_none()) else {
                pending.pop();
                continue;
            };
            let operands = self.operands(symbol);
            let waiting = pending.len();
            pending.extend(operands.iter().filter(|&&x| self.get(x).is_none()));
            if pending.len() == waiting {
                self.combine(symbol, &operands);
            }
        }
        self.get(root).expect("the search ends at its root")
    }

    fn get(&self, scalar: Scalar) -> Option<Contents> {
        let Some(symbol) = scalar.symbol() else {
            return Some(Contents::plain(Degree::Constant));
        };
        if let Some(contents) = self.known[symbol.site][symbol.row as usize] {
            return Some(contents);
        }
        if let Some((calls, label)) = self.log.labelled(scalar) {
            let role = role_of(calls, label);
            return Some(Contents {
                degree: Degree::Higher,
                has_observation: role == Role::Observation,
                has_prior: role == Role::Prior,
            });
        }
        let is_parameter = self.parameters.contains_key(&scalar);
        is_parameter.then_some(Contents::plain(Degree::Linear))
    }

    fn operands(&self, symbol: Symbol) -> Vec<Scalar> {
        let site = &self.graph.sites[symbol.site];
        match (&site.kind, symbol.row as usize) {
            // The first look-up stands for the table, which is then read once.
            (SiteKind::Take, row @ 1..) => {
                vec![Symbol::new(symbol.site, 0).into(), site.columns[1].get(row)]
            }
            (_, row) => site.dependencies(row),
        }
    }

    /// Works out a row whose operands are known.
    fn combine(&mut self, symbol: Symbol, operands: &[Scalar]) {
        let site = &self.graph.sites[symbol.site];
        let row = symbol.row as usize;
        let mut contents = Contents::plain(Degree::Higher);
        let mut polynomials = Vec::with_capacity(operands.len());
        for &operand in operands {
            let inner = self.get(operand).expect("the operands come first");
            contents.has_observation |= inner.has_observation;
            contents.has_prior |= inner.has_prior;
            polynomials.push(Polynomial {
                degree: inner.degree,
                number: operand.number(),
            });
        }
        let rows = match degree(site, row, &polynomials) {
            Some(degree) => {
                contents.degree = degree;
                row..row + 1
            }
            None => site.made_with(row),
        };
        self.known[symbol.site][rows].fill(Some(contents));
    }
}

/// `None` for a row whose arithmetic is not seen.
fn degree(site: &Site, row: usize, operands: &[Polynomial]) -> Option<Degree> {
    let zero = Degrees.constant(0.0);
    let operand = |index: usize| operands.get(index).copied().unwrap_or(zero);
    let result = match &site.kind {
        SiteKind::Op(op) => Degrees.apply(*op, [0, 1, 2].map(operand)),
        SiteKind::Fold(op) => {
            let combine = |a, &b| Degrees.apply(*op, [a, b, zero]);
            operands[1..].iter().fold(operands[0], combine)
        }
        SiteKind::Call(formula) => formula.eval(&mut Degrees, operands).0[0],
        kind if matches!(kind, SiteKind::Dot) || site.sides(row).is_some() => {
            let (left, right) = operands.split_at(operands.len() / 2);
            let products = left
                .iter()
                .zip(right)
                .map(|(a, b)| a.degree.times(b.degree));
            return products.max();
        }
        _ => return None,
    };
    Some(result.degree)
}

#[derive(Clone, Copy)]
struct Polynomial {
    degree: Degree,
    /// Its value, if it is a constant.
    number: Option<f64>,
}

/// The algebra that follows degrees.
struct Degrees;

impl Algebra for Degrees {
    type Value = Polynomial;

    fn constant(&mut self, value: f64) -> Polynomial {
        Polynomial {
            degree: Degree::Constant,
            number: Some(value),
        }
    }

    fn apply(&mut self, op: Op, [a, b, c]: [Polynomial; 3]) -> Polynomial {
        let degree = match (op, [a.number, b.number, c.number]) {
            (_, [Some(a), Some(b), Some(c)]) => return self.constant(op.eval([a, b, c])),
            (Op::Select, [Some(0.0), ..]) => return c,
            (Op::Select, [Some(_), ..]) => return b,
            (Op::Add | Op::Subtract, _) => a.degree.max(b.degree),
            (Op::Multiply, _) => a.degree.times(b.degree),
            (Op::NEGATE, _) | (Op::Divide, [_, Some(_), _]) | (Op::Pow, [_, Some(1.0), _]) => {
                a.degree
            }
            (Op::Pow, [_, Some(2.0), _]) => a.degree.times(a.degree),
            _ => Degree::Higher,
        };
        Polynomial {
            degree,
            number: None,
        }
    }
}
