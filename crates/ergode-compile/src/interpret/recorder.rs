//! Turning a function into a [`Formula`], by running it once on symbols.

use ergode_lang::{FunctionId, NodeId};

use super::{Arithmetic, Key, Machine};
use crate::fault::{Fault, Outcome, Severity, Unknown};
use crate::routine::Operation;
use crate::scalar::{Exprs, Formula, FormulaName, Id, Op};
use crate::value::{Dims, Scalar, Symbol, Value};

/// A symbol's row is its expression.
#[derive(Default)]
struct Recorder {
    exprs: Exprs,
    failures: Vec<Id>,
    can_be_fatal: bool,
}

impl Recorder {
    fn id(&mut self, scalar: Scalar) -> Id {
        match scalar.symbol() {
            Some(symbol) => Id(symbol.row),
            None => self.exprs.constant(scalar.as_number()),
        }
    }

    fn scalar(&self, id: Id) -> Scalar {
        self.exprs
            .number(id)
            .map_or(Symbol::flat(id.0).into(), Scalar::from)
    }
}

impl Arithmetic for Recorder {
    const IS_FORMULA: bool = true;
    const OPERATION_BYTES: usize = 256;

    fn footprint(&self) -> usize {
        Self::OPERATION_BYTES * self.exprs.end().index() + size_of_val(&self.failures[..])
    }

    fn apply(&mut self, _: Key, op: Op, operands: [Scalar; 3]) -> Scalar {
        let operands = operands.map(|operand| self.id(operand));
        let id = self.exprs.apply(op, operands);
        self.scalar(id)
    }

    fn routine(&mut self, _: Key, _: &Operation, _: &[&[Scalar]]) -> Outcome<Vec<Scalar>> {
        Err(Unknown::RoutineInput.fault())
    }

    fn fail_if(&mut self, _: Key, condition: Scalar, fault: &Fault) {
        let condition = self.id(condition);
        self.failures.push(condition);
        self.can_be_fatal |= fault.severity == Severity::Fatal;
    }

    fn add_term(&mut self, _: Scalar) -> Outcome<()> {
        Err(Severity::Untraceable.fault("it adds to the target"))
    }
}

impl<A: Arithmetic> Machine<'_, A> {
    /// The formula of a function, and the dimensions of its result. Its inputs
    /// are the scalars of the arguments that pass `is_input`; the others are
    /// built in.
    pub(super) fn record(
        &self,
        node: NodeId,
        function: FunctionId,
        arguments: &[Value],
        is_input: impl Fn(Scalar) -> bool,
    ) -> Outcome<(Formula, Dims)> {
        let mut recorder = Recorder::default();
        let mut arguments = arguments.to_vec();
        let scalars = arguments.iter_mut().flat_map(Value::scalars_mut);
        for (input, scalar) in (0..).zip(scalars.filter(|scalar| is_input(**scalar))) {
            let id = recorder.exprs.leaf(input, false, true);
            *scalar = recorder.scalar(id);
        }
        let mut machine = Machine::new(self.linked, &[], recorder, Scalar::ZERO);
        machine.texts = self.texts.clone();
        let lengths = arguments.iter().map(|value| value.scalars().len());
        machine.limits.longest = lengths.max().unwrap_or(0);
        let result = machine.call(node, function, &arguments)?;
        let mut recorder = machine.arithmetic;
        let results = result
            .scalars()
            .iter()
            .map(|&scalar| recorder.id(scalar))
            .collect();
        let function = &self.program.functions[function.0 as usize];
        let name = match function.family {
            Some(family) => FormulaName::Density(family),
            None => FormulaName::Other(function.name.clone()),
        };
        let formula = Formula::new(
            name,
            recorder.exprs,
            results,
            recorder.failures,
            recorder.can_be_fatal,
        );
        Ok((formula, result.dims().into()))
    }
}
