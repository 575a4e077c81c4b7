//! Tracing a statement once for each value of an int parameter.
//!
//! Selects serve an int that picks a scalar. One that picks a whole vector, as
//! in `categorical(phi[z[n]])`, would need a select for every element in every
//! row, and one that ends a slice leaves no fixed shape at all. So such a
//! statement runs as if under `if (z[n] == k)` for each `k`, with the int
//! known, and the rows share their work.

use ergode_lang::{Base, Expr, ExprKind, Index, Statement, StatementKind, Structure, Variable};
use rustc_hash::FxHashMap;

use super::link::Linkage;
use super::{Arithmetic, Machine};
use crate::fault::{Outcome, Severity};
use crate::scalar::{Op, mix};
use crate::value::{Scalar, Value};

/// The most cases that a statement is split into, by all its ints together.
const MAX_CASES: usize = 2_000;
/// Up to this many cases get sites of their own, so that `mu[k]` is one value
/// for a whole batch.
pub const SEPARATE_CASES: usize = 32;

#[derive(Default)]
pub struct Cases {
    /// The bounds of each element of the int parameters. Only a trace has any.
    ranges: FxHashMap<Scalar, [i32; 2]>,
    /// The ints whose cases are running, each with its value.
    assumed: Vec<(Scalar, Scalar)>,
    /// The vectors that were declared as simplexes, by their ends.
    simplexes: FxHashMap<[Scalar; 2], Vec<Scalar>>,
}

impl Cases {
    #[inline]
    pub fn are_possible(&self) -> bool {
        !self.ranges.is_empty()
    }

    /// The value of an int whose case is running, and anything else as it is.
    #[inline]
    pub fn resolve(&self, value: Value) -> Value {
        if let Value::Scalar(scalar) = value {
            Value::Scalar(self.assumed(scalar))
        } else {
            value
        }
    }

    #[inline]
    pub fn assumed(&self, scalar: Scalar) -> Scalar {
        self.assumed
            .iter()
            .find(|(int, _)| *int == scalar)
            .map_or(scalar, |&(_, known)| known)
    }

    /// Whether a call checks a simplex that needs no check. That would take its
    /// whole length, in each case.
    #[inline]
    pub fn is_needless_check(&self, callee: Linkage, arguments: &[Value]) -> bool {
        let is_declared = |x: &[Scalar]| {
            !x.is_empty()
                && self
                    .simplexes
                    .get(&[x[0], x[x.len() - 1]])
                    .is_some_and(|known| known == x)
        };
        !self.simplexes.is_empty() && callee.checks_simplex && is_declared(arguments[1].scalars())
    }
}

/// Whether each run along the variable's last dimension is a simplex.
pub fn holds_simplexes(variable: &Variable) -> bool {
    matches!(
        variable.structure(),
        Some(Structure::Simplex | Structure::StochasticRow)
    )
}

impl<'p, A: Arithmetic> Machine<'p, A> {
    /// The declared bounds of each element of a variable. Where it has none
    /// they are infinite.
    pub fn bounds(&mut self, variable: &'p Variable) -> Outcome<Vec<[Scalar; 2]>> {
        let dims = self.dims(variable)?;
        let mut bounds =
            vec![[f64::NEG_INFINITY, f64::INFINITY].map(Scalar::from); dims.iter().product()];
        for (end, bound) in variable
            .constraint
            .iter()
            .flat_map(|constraint| constraint.bounds.iter().enumerate())
        {
            let Some(bound) = bound else { continue };
            let bound = self.eval(bound)?;
            if !bound.dims().is_empty() && bound.dims() != &dims[..] {
                return Err(super::mismatch(&dims, bound.dims()).at(variable.span));
            }
            for (ends, &bound) in bounds.iter_mut().zip(bound.scalars().iter().cycle()) {
                ends[end] = bound;
            }
        }
        Ok(bounds)
    }

    /// The bounds of each element of an int parameter, which the front end has
    /// made sure are data.
    pub fn ranges(&mut self, variable: &'p Variable) -> Outcome<Vec<[i32; 2]>> {
        let range = |ends: [Scalar; 2]| match ends.map(|end| end.as_number() as i32) {
            [low, high] if low > high => {
                let message = format!(
                    "{} has no value between its bounds, {low} and {high}",
                    variable.name
                );
                Err(Severity::Fatal.fault(message).at(variable.span))
            }
            range => Ok(range),
        };
        self.bounds(variable)?.into_iter().map(range).collect()
    }

    /// Takes note of what the parameters and the data were declared as, once
    /// they all have values.
    pub fn note_parameters(&mut self) -> Outcome<()> {
        let program = self.program;
        for variable in program
            .parameters
            .variables
            .iter()
            .filter(|variable| variable.ty.base == Base::Int)
        {
            let ranges = self.ranges(variable)?;
            let ints = self.get(variable.slot).clone();
            self.cases
                .ranges
                .extend(ints.scalars().iter().copied().zip(ranges));
        }
        [
            &program.data,
            &program.transformed_data,
            &program.parameters,
        ]
        .into_iter()
        .for_each(|block| self.note_simplexes(&block.variables));
        Ok(())
    }

    pub(super) fn note_simplexes(&mut self, variables: &[Variable]) {
        for variable in variables
            .iter()
            .filter(|variable| holds_simplexes(variable))
        {
            let value = self.get(variable.slot).clone();
            for x in value
                .scalars()
                .chunks(value.dims().last().map_or(1, |&len| len.max(1)))
            {
                self.cases
                    .simplexes
                    .insert([x[0], x[x.len() - 1]], x.to_vec());
            }
        }
    }

    /// Runs a statement case by case if it needs that, and says whether it did.
    pub(super) fn run_cases(&mut self, statement: &'p Statement) -> Outcome<bool> {
        let selector = match &statement.kind {
            StatementKind::Target(value) | StatementKind::Return(Some(value)) => {
                self.selector(value, false)
            }
            StatementKind::Assign {
                slot,
                indices,
                value,
            } => {
                let rank = self.get(*slot).dims().len();
                self.selector(value, false)
                    .or_else(|| self.selector_in(indices, rank))
            }
            StatementKind::For { low, high, .. } => self
                .selector(low, true)
                .or_else(|| self.selector(high, true)),
            _ => None,
        };
        let Some(int) = selector else {
            return Ok(false);
        };
        let [low, high] = self.cases.ranges[&int];
        let count = self.count(int);
        let outer = self.context;
        for value in low..=high {
            let case = if count <= SEPARATE_CASES { value } else { 0 };
            let known = Scalar::from(f64::from(value));
            self.context.path = mix(
                outer.path,
                (u64::from(statement.id.0) << 32) + u64::from(case as u32),
            );
            let key = self.key(statement.id);
            let matches = self.binary(key, Op::Equal, int, known);
            self.cases.assumed.push((int, known));
            let outcome = self.run_both(key, matches, std::slice::from_ref(statement), &[]);
            self.cases.assumed.pop();
            outcome?;
        }
        self.context = outer;
        Ok(true)
    }

    /// The int parameter that an expression reads, if that is all that it does
    /// and the int's case is running.
    pub(super) fn assumed_int(&mut self, expr: &'p Expr) -> Option<Scalar> {
        if self.cases.assumed.is_empty() || !self.is_plain(expr) {
            return None;
        }
        let assumed = std::mem::take(&mut self.cases.assumed);
        let value = self.eval(expr);
        self.cases.assumed = assumed;
        match value {
            Ok(Value::Scalar(int)) if self.cases.assumed(int) != int => Some(int),
            _ => None,
        }
    }

    fn count(&self, int: Scalar) -> usize {
        let [low, high] = self.cases.ranges[&int];
        low.abs_diff(high) as usize + 1
    }

    /// An int parameter in `expr` that picks a container or sets a size. If
    /// `expr` itself `picks`, any does.
    fn selector(&mut self, expr: &'p Expr, picks: bool) -> Option<Scalar> {
        if picks
            && self.is_plain(expr)
            && let Ok(Value::Scalar(int)) = self.eval(expr)
            && self.cases.ranges.contains_key(&int)
        {
            let running: usize = self
                .cases
                .assumed
                .iter()
                .map(|&(int, _)| self.count(int))
                .product();
            return (running * self.count(int) <= MAX_CASES).then_some(int);
        }
        match &expr.kind {
            ExprKind::Call(id, arguments) => {
                let function = &self.program.functions[id.0 as usize];
                let picks = self.linked.callee(*id).picks || (picks && function.from_library);
                arguments
                    .iter()
                    .find_map(|argument| self.selector(argument, picks))
            }
            ExprKind::Index(container, indices) => {
                let rank = match container.kind {
                    ExprKind::Variable(slot) => self.get(slot).dims().len(),
                    _ => indices.len(),
                };
                self.selector_in(indices, rank)
                    .or_else(|| self.selector(container, false))
            }
            _ => None,
        }
    }

    fn selector_in(&mut self, indices: &'p [Index], rank: usize) -> Option<Scalar> {
        let picks = rank > indices.len()
            || indices
                .iter()
                .any(|index| !matches!(index, Index::Single(_)));
        indices.iter().find_map(|index| match index {
            Index::Single(index) => self.selector(index, picks),
            Index::Multiple(indices) => self.selector(indices, false),
            Index::Range(low, high) => [low, high]
                .into_iter()
                .flatten()
                .find_map(|end| self.selector(end, true)),
        })
    }

    /// Whether an expression reads one scalar of a variable, and can be
    /// evaluated ahead of its time at no cost.
    fn is_plain(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Variable(_) => true,
            ExprKind::Index(container, indices) => {
                matches!(container.kind, ExprKind::Variable(slot) if self.get(slot).dims().len() == indices.len())
                    && indices
                        .iter()
                        .all(|index| matches!(index, Index::Single(index) if self.is_pure(index)))
            }
            _ => false,
        }
    }

    fn is_pure(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Number(_) => true,
            ExprKind::Call(id, arguments) => {
                self.program.functions[id.0 as usize].from_library
                    && arguments.iter().all(|argument| self.is_pure(argument))
            }
            _ => self.is_plain(expr),
        }
    }
}
