//! Telling an arithmetic that keeps factors about each density and each term.
//!
//! A vectorised density is then called once for each variate, so that it has
//! the same factors as a loop would give.

use ergode_lang::{Expr, Family, Function, FunctionId, NodeId, Statement, StatementKind};

use super::Machine;
use super::expression::Arguments;
use crate::arithmetic::{Arithmetic, DensityCall, Occurrence, VariateSource};
use crate::fault::Outcome;
use crate::scalar::{Op, mix};
use crate::value::{Dims, Scalar, Value};

/// How the arguments of a density divide among its variates.
struct Division {
    variates: usize,
    /// By argument: how many leading dimensions run over the variates.
    depths: Vec<usize>,
}

impl Division {
    /// `None` if there is one variate, or the sizes don't match.
    fn of(function: &Function, arguments: &[Value]) -> Option<Division> {
        let depths: Vec<usize> = match &function.lift {
            Some(lift) => lift.mapped.iter().map(|&depth| depth.into()).collect(),
            None => {
                let ranks = function.family.and_then(Family::ranks_for_one_variate)?;
                let excess =
                    |(value, &rank): (&Value, &usize)| value.dims().len().saturating_sub(rank);
                arguments.iter().zip(ranks).map(excess).collect()
            }
        };
        let pairs = arguments.iter().zip(&depths);
        let shapes = pairs.map(|(value, &depth)| &value.dims()[..depth]);
        let mut shapes = shapes.filter(|shape| !shape.is_empty());
        let first = shapes.next()?;
        if shapes.any(|shape| shape != first) {
            return None;
        }
        let variates = first.iter().product();
        Some(Division { variates, depths })
    }

    /// The arguments for one variate.
    fn cells(&self, arguments: &[Value], index: usize) -> Arguments {
        let pairs = arguments.iter().zip(&self.depths);
        pairs
            .map(|(value, &depth)| cell(value, depth, index))
            .collect()
    }

    /// Those arguments at their first rank, for a function that takes many.
    fn slices(&self, cells: &[Value]) -> Arguments {
        let slice = |(cell, &depth): (&Value, &usize)| {
            let mut dims = Dims::from_elem(1, depth);
            dims.extend_from_slice(cell.dims());
            cell.clone().reshaped(&dims)
        };
        cells.iter().zip(&self.depths).map(slice).collect()
    }
}

fn cell(value: &Value, depth: usize, index: usize) -> Value {
    match depth {
        0 => value.clone(),
        _ => value.cell(depth, index),
    }
}

impl<'p, A: Arithmetic> Machine<'p, A> {
    /// Whether a call of this function is to be labelled. The densities that
    /// the library calls for itself are not.
    #[inline]
    pub(super) fn labels(&self, call: NodeId, function: FunctionId) -> bool {
        self.arithmetic.keeps_factors()
            && !self.in_library
            && (self.program.functions[function.0 as usize].is_density
                || self.program.distributions.contains_key(&call))
    }

    #[cold]
    pub(super) fn eval_density(
        &mut self,
        call: &'p Expr,
        id: FunctionId,
        written: &'p [Expr],
    ) -> Outcome<Value> {
        let function = &self.program.functions[id.0 as usize];
        let arguments = self.eval_all(written)?;
        // The case of an int that is running has put a number in its place.
        let int_variate = written
            .first()
            .and_then(|variate| self.assumed_int(variate));
        let distribution = self.program.distributions.get(&call.id);
        let (source, offsets) = match (distribution, written.first()) {
            (Some(_), Some(variate)) => self.source_of(variate)?,
            _ => (VariateSource::Other, None),
        };
        let truncation = distribution.and_then(|it| self.truncation(it));
        let is_observation = offsets.is_some() && function.is_density;
        let division = Division::of(function, &arguments);
        let depth = division.as_ref().map_or(0, |it| it.depths[0]);
        let label = |machine: &mut Self, mut arguments: Arguments, index, value: Value| {
            if let Some(int) = int_variate {
                arguments[0] = Value::Scalar(int);
            }
            let occurrence = Occurrence {
                span: call.span,
                visit: mix(machine.context.visit, index as u64),
                guard: machine.branches.guard,
            };
            machine.arithmetic.label_density(&DensityCall {
                function: id,
                occurrence,
                arguments: &arguments,
                value: value.scalars()[0],
                node: call.id,
                source,
                offsets: offsets.as_ref().map(|all| cell(all, depth, index)),
                truncation,
                is_observation,
            })
        };
        let Some(division) = division else {
            let value = match &function.lift {
                Some(lift) => self.call_lifted(call.id, id, lift, &arguments)?,
                None => self.call(call.id, id, &arguments)?,
            };
            return Ok(Value::Scalar(label(self, arguments, 0, value)));
        };
        let mut labels = Vec::with_capacity(self.room(&[division.variates])?);
        for index in 0..division.variates {
            self.keep_watch()?;
            let cells = division.cells(&arguments, index);
            let value = match function.lift {
                Some(_) => self.call(call.id, id, &cells)?,
                None => self.call(call.id, id, &division.slices(&cells))?,
            };
            labels.push(label(self, cells, index, value));
        }
        let key = self.key(call.id);
        Ok(Value::Scalar(self.fold(key, Op::Add, &labels)))
    }

    #[cold]
    pub(super) fn note_terms(&mut self, statement: &Statement, terms: &[Scalar]) {
        let is_jacobian = matches!(statement.kind, StatementKind::Jacobian(_));
        for (index, &term) in (0..).zip(terms) {
            let occurrence = Occurrence {
                span: statement.span,
                visit: mix(self.context.visit, index),
                guard: self.branches.guard,
            };
            self.arithmetic.note_term(term, occurrence, is_jacobian);
        }
    }
}
