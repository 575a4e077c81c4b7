//! A function of scalars with its branches turned into selects.

use std::array::from_fn;
use std::cell::OnceCell;
use std::rc::Rc;

use ergode_lang::Family;

use super::{Algebra, Exprs, Id, Node, Op};
use crate::value::Scalar;

/// How many rows of numbers are worked on at a time.
const CHUNK: usize = 128;

/// What a formula computes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FormulaName {
    /// The log density of one of the library's families.
    Density(Family),
    /// Any other function. Its name is only for printing.
    Other(String),
}

#[derive(Debug)]
pub struct Formula {
    pub name: FormulaName,
    /// Whether a failure may be worse than a rejection.
    pub can_be_fatal: bool,
    /// Leaf `i` is input `i`.
    exprs: Exprs,
    results: Vec<Id>,
    /// The function rejects if any of these is true.
    failures: Vec<Id>,
    /// What the results and failures need, in order.
    used: Vec<Id>,
    /// If it has [`Op::Rare`] conditions, what is left where they are false.
    /// They follow its results.
    pub ordinary: Option<Box<Formula>>,
    pub differences: Vec<Difference>,
}

/// One input less another, which a caller may know better than by subtracting.
#[derive(Debug)]
pub struct Difference {
    pub inputs: [usize; 2],
    variant: OnceCell<Rc<Formula>>,
}

impl Formula {
    pub fn new(
        name: FormulaName,
        exprs: Exprs,
        results: Vec<Id>,
        failures: Vec<Id>,
        can_be_fatal: bool,
    ) -> Self {
        let used = exprs.reach(results.iter().chain(&failures).copied(), |_| true);
        let has_rare = used.iter().any(|&id| exprs.matches(Op::Rare, id).is_some());
        let subtractions = used
            .iter()
            .filter_map(|&id| exprs.matches(Op::Subtract, id));
        let pairs = subtractions.filter_map(|[a, b, _]| Some([exprs.input(a)?, exprs.input(b)?]));
        let differences = pairs
            .map(|inputs| Difference {
                inputs,
                variant: OnceCell::new(),
            })
            .collect();
        let whole = Formula {
            name,
            can_be_fatal,
            exprs,
            results,
            failures,
            used,
            ordinary: None,
            differences,
        };
        Formula {
            ordinary: has_rare.then(|| Box::new(whole.without_rare())),
            ..whole
        }
    }

    fn without_rare(&self) -> Formula {
        let mut conditions = Vec::new();
        let (exprs, mut results, failures) = self.rewritten(|_, op, [condition, ..]| {
            (op == Op::Rare)
                .then(|| conditions.push(condition))
                .map(|()| Id::ZERO)
        });
        results.extend(conditions);
        Formula::new(
            self.name.clone(),
            exprs,
            results,
            failures,
            self.can_be_fatal,
        )
    }

    /// The same formula, with one of its differences given as a further input,
    /// whose number is `input`.
    pub fn given<'a>(&self, difference: &'a Difference, input: usize) -> &'a Rc<Formula> {
        difference.variant.get_or_init(|| {
            let (exprs, results, failures) = self.rewritten(|exprs, op, [a, b, _]| {
                let is_given = op == Op::Subtract
                    && [a, b].map(|id| exprs.input(id)) == difference.inputs.map(Some);
                is_given.then(|| exprs.leaf(input as u32, false, true))
            });
            Rc::new(Formula::new(
                self.name.clone(),
                exprs,
                results,
                failures,
                self.can_be_fatal,
            ))
        })
    }

    /// Its expressions, results and failures, with the operations that `rule`
    /// answers for replaced.
    fn rewritten(
        &self,
        rule: impl FnMut(&mut Exprs, Op, [Id; 3]) -> Option<Id>,
    ) -> (Exprs, Vec<Id>, Vec<Id>) {
        let mut exprs = Exprs::default();
        let last = self
            .used
            .iter()
            .filter_map(|&id| self.exprs.input(id))
            .max()
            .unwrap_or(0);
        let inputs: Vec<Id> = (0..=last as u32)
            .map(|input| exprs.leaf(input, false, true))
            .collect();
        let mut rewriter = Rewriter { exprs, rule };
        let (results, mut failures) = self.eval(&mut rewriter, &inputs);
        failures.retain(|&failure| failure != Id::ZERO);
        (rewriter.exprs, results, failures)
    }

    /// How many inputs it needs to be given.
    pub fn arity(&self) -> usize {
        let inputs = self.used.iter().filter_map(|&id| self.exprs.input(id));
        inputs.max().map_or(0, |last| last + 1)
    }

    /// The number of its expressions.
    pub fn size(&self) -> usize {
        self.used.len()
    }

    pub fn can_fail(&self) -> bool {
        !self.failures.is_empty()
    }

    /// The [`super::Op::cost`] of the work that depends on the inputs that
    /// `counts`, at an ordinary point.
    pub fn cost(&self, counts: impl Fn(usize) -> bool) -> f64 {
        if let Some(ordinary) = &self.ordinary {
            return ordinary.cost(counts);
        }
        let mut depends = vec![false; self.exprs.end().index()];
        let mut cost = 0.0;
        for &id in &self.used {
            depends[id.index()] = match self.exprs.node(id) {
                Node::Constant(_) => false,
                Node::Leaf(input) => counts(input as usize),
                Node::Apply(op, operands) => {
                    let counted = operands.iter().any(|operand| depends[operand.index()]);
                    cost += if counted { op.cost() } else { 0.0 };
                    counted
                }
            };
        }
        cost
    }

    /// Whether no check fails in any row. Each input is a number for every row,
    /// or one for all.
    pub fn passes(&self, inputs: &[&[Scalar]], rows: usize) -> bool {
        let mut chunks = Chunks(Vec::new());
        (0..rows).step_by(CHUNK).all(|first| {
            let chunk = |input: &&[Scalar]| {
                from_fn(|row| input[(first + row).min(input.len() - 1)].as_number())
            };
            chunks.0.clear();
            chunks.0.extend(inputs.iter().map(chunk));
            let (_, failures) = self.eval(&mut chunks, &Vec::from_iter(0..inputs.len()));
            failures
                .into_iter()
                .all(|failure| chunks.0[failure] == [0.0; CHUNK])
        })
    }

    /// Its expressions, and which of them are its results and its failures.
    pub fn parts(&self) -> (&Exprs, &[Id], &[Id]) {
        (&self.exprs, &self.results, &self.failures)
    }

    /// The results and the failures at `inputs`, in any algebra.
    pub fn eval<A: Algebra>(
        &self,
        algebra: &mut A,
        inputs: &[A::Value],
    ) -> (Vec<A::Value>, Vec<A::Value>) {
        let mut values = vec![algebra.constant(0.0); self.exprs.end().index()];
        for &id in &self.used {
            values[id.index()] = match self.exprs.node(id) {
                Node::Constant(bits) => algebra.constant(f64::from_bits(bits)),
                Node::Leaf(input) => inputs[input as usize],
                Node::Apply(op, operands) => {
                    algebra.apply(op, operands.map(|id| values[id.index()]))
                }
            };
        }
        let pick = |ids: &[Id]| ids.iter().map(|id| values[id.index()]).collect();
        (pick(&self.results), pick(&self.failures))
    }
}

/// The algebra of expressions, but for the operations that a rule answers for.
struct Rewriter<R> {
    exprs: Exprs,
    rule: R,
}

impl<R: FnMut(&mut Exprs, Op, [Id; 3]) -> Option<Id>> Algebra for Rewriter<R> {
    type Value = Id;

    fn constant(&mut self, value: f64) -> Id {
        self.exprs.constant(value)
    }

    fn apply(&mut self, op: Op, operands: [Id; 3]) -> Id {
        (self.rule)(&mut self.exprs, op, operands).unwrap_or_else(|| self.exprs.apply(op, operands))
    }
}

/// The algebra of chunks of numbers, each known by its place here.
struct Chunks(Vec<[f64; CHUNK]>);

impl Algebra for Chunks {
    type Value = usize;

    fn constant(&mut self, value: f64) -> usize {
        self.0.push([value; CHUNK]);
        self.0.len() - 1
    }

    fn apply(&mut self, op: Op, operands: [usize; 3]) -> usize {
        let [a, b, c] = operands.map(|operand| &self.0[operand]);
        let chunk = from_fn(|row| op.eval([a[row], b[row], c[row]]));
        self.0.push(chunk);
        self.0.len() - 1
    }
}
