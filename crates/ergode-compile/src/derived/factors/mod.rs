//! The factor table: the log density as a list of terms, each with its family,
//! its variate, its arguments and its place in the source.
//!
//! A density whose value is added to the log density is one factor for each of
//! its variates, however it gets there: by `~` or `target +=`, vectorised or in
//! a loop, through a variable or a function, with a weight or without. Any
//! other term is a factor too, and is classified by its arithmetic. Checks are
//! not factors, and nor are terms that depend on no parameter.
//!
//! The table lies beside a term graph of its own, and its scalars are rows of
//! that graph. Both are made on demand, by a trace that keeps a `FactorLog`, so
//! a fit that doesn't read them pays nothing for them.

mod build;
mod contents;

use ergode_lang::{Family, FunctionId, Span};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use contents::Analysis;
pub use contents::Degree;

use crate::entity::{EntityVec, entity};
use crate::fault::Outcome;
use crate::graph::{FactorLog, Graph, Hints, Purpose};
use crate::instance::{Instance, Trace};
use crate::value::{Scalar, SiteId, Symbol, Value};

entity!(
    /// A factor's place in its table, which is the order of the program.
    FactorId, "factor"
);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FactorFamily {
    Library(Family),
    /// An `_lpdf` or an `_lpmf` of the program's own.
    Custom(FunctionId),
    /// What `T[a, b]` adds to the density at the same place.
    Truncation,
    /// Any other term.
    Unnamed(Degree),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Its variate is data. So are those of all the densities inside an unnamed
    /// term that has this role, such as a mixture.
    Observation,
    /// Its variate is made of parameters, or all of theirs are.
    Prior,
    /// It comes from a constraint, or from `jacobian +=`.
    Jacobian,
    /// An unnamed term with no density inside it, or with both kinds.
    Unknown,
}

#[derive(Debug, Clone, Copy)]
pub struct Factor {
    pub family: FactorFamily,
    pub role: Role,
    /// The call of its density, or else the statement that adds it.
    pub span: Span,
    /// Which of the variates or terms at that place it is, from 0, before equal
    /// ones are merged. The cases of an int parameter share a row.
    pub row: u32,
    /// What it is multiplied by.
    pub weight: f64,
    /// A label, if it is a density.
    pub(crate) value: Scalar,
    /// The condition under which it counts.
    pub(crate) guard: Scalar,
    /// Which of the log's terms it is a part of.
    pub(crate) term: u32,
}

impl Factor {
    /// Whether it counts only at some points.
    pub fn is_conditional(&self) -> bool {
        self.guard.is_symbol()
    }
}

/// A variate, or another argument of a density.
#[derive(Debug, Clone, PartialEq)]
pub struct Argument {
    /// Empty for a scalar.
    pub dims: Vec<usize>,
    /// With the last index fastest.
    pub elements: Vec<Element>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Element {
    Number(f64),
    /// An element of a parameter, by its column in a draw.
    Parameter(usize),
    /// Any other function of the parameters.
    Derived,
}

pub struct FactorTable {
    pub(crate) graph: Graph,
    pub(crate) log: FactorLog,
    factors: EntityVec<FactorId, Factor>,
    /// The column of each element of a parameter.
    pub(crate) columns: FxHashMap<Scalar, usize>,
    /// The element in each of the parameters' columns.
    pub(crate) parameters: Vec<Scalar>,
    /// The program's variables, at the end of its model block.
    pub(crate) globals: Vec<Value>,
    /// The parts of the log's terms that are numbers.
    pub(crate) constants: Vec<Constant>,
}

#[derive(Clone, Copy)]
pub(crate) struct Constant {
    pub term: u32,
    pub value: f64,
}

impl FactorTable {
    pub(crate) fn trace(instance: &Instance) -> Outcome<FactorTable> {
        let Trace {
            mut graph,
            values,
            globals,
            ..
        } = instance.trace_everywhere(Purpose::Factors)?;
        graph.stop_merging();
        if instance.options.verify {
            assert_eq!(graph.verify(), Ok(()), "{graph}");
        }
        let log = graph.factor_log.take().expect("the trace keeps a log");
        // An element of a symmetric matrix has two columns, and the first
        // stands for it.
        let mut columns = FxHashMap::default();
        for (column, &scalar) in values.iter().enumerate() {
            columns.entry(scalar).or_insert(column);
        }
        let (factors, constants) = build::factors(instance.program(), &graph, &log, &columns);
        Ok(FactorTable {
            graph,
            log,
            factors,
            columns,
            parameters: values,
            globals,
            constants,
        })
    }

    pub fn len(&self) -> usize {
        self.factors.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = (FactorId, &Factor)> {
        self.factors.iter()
    }

    /// The log density less all the factors.
    pub fn constant(&self) -> f64 {
        self.constants.iter().map(|it| it.value).sum()
    }

    /// The variate of a factor that is a density.
    pub fn variate(&self, id: FactorId) -> Option<Argument> {
        self.call(id).first().map(|value| self.argument(value))
    }

    /// The arguments after the variate.
    pub fn arguments(&self, id: FactorId) -> Vec<Argument> {
        let values = self.call(id).iter().skip(1);
        values.map(|value| self.argument(value)).collect()
    }

    fn call(&self, id: FactorId) -> &[Value] {
        match self.log.labelled(self[id].value) {
            Some((calls, label)) => calls.arguments(label),
            None => &[],
        }
    }

    fn argument(&self, value: &Value) -> Argument {
        let element = |scalar: &Scalar| match (scalar.number(), self.columns.get(scalar)) {
            (Some(number), _) => Element::Number(number),
            (None, Some(&column)) => Element::Parameter(column),
            (None, None) => Element::Derived,
        };
        Argument {
            dims: value.dims().to_vec(),
            elements: value.scalars().iter().map(element).collect(),
        }
    }

    /// The coordinates of a point that a factor depends on, in rising order.
    pub fn coordinates(&self, id: FactorId) -> Vec<usize> {
        let mut coordinates = Vec::new();
        self.walk([self[id].value, self[id].guard], |symbol| {
            if symbol.site == SiteId::INPUTS {
                coordinates.push(symbol.row as usize);
            }
            true
        });
        coordinates.sort_unstable();
        coordinates
    }

    /// Visits each row under some scalars once, and goes on under it if told to.
    pub(crate) fn walk(
        &self,
        roots: impl IntoIterator<Item = Scalar>,
        mut visit: impl FnMut(Symbol) -> bool,
    ) {
        let mut seen = FxHashSet::default();
        let mut opened = FxHashSet::default();
        let mut pending = Vec::from_iter(roots);
        while let Some(scalar) = pending.pop() {
            let Some(symbol) = scalar.symbol().filter(|&it| seen.insert(it) && visit(it)) else {
                continue;
            };
            let site = &self.graph.sites[symbol.site];
            let row = symbol.row as usize;
            // The results of one call read the same things, but for a product's.
            let call = site.made_with(row);
            if call.len() == 1
                || site.sides(row).is_some()
                || opened.insert((symbol.site, call.start))
            {
                pending.extend(site.dependencies(row));
            }
        }
    }

    /// What each factor adds to the log density at a point that the program
    /// accepts. Slow.
    pub fn values(&self, point: &[f64]) -> Vec<f64> {
        assert_eq!(
            point.len(),
            self.graph.inputs(),
            "one value for each dimension"
        );
        let mut hints = Hints::at(point);
        let value = |factor: &Factor| match hints.value(&self.graph, factor.guard) {
            0.0 => 0.0,
            _ => factor.weight * hints.value(&self.graph, factor.value),
        };
        self.factors.values().map(value).collect()
    }
}

impl std::ops::Index<FactorId> for FactorTable {
    type Output = Factor;

    fn index(&self, id: FactorId) -> &Factor {
        &self.factors[id]
    }
}
