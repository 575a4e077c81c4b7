//! What a generative program needs of the interpreter: which data a density
//! observes, and calls of a distribution's functions from outside the program.

use ergode_lang::{Distribution, Expr, ExprKind, FunctionId, NodeId, Slot};

use super::loops::UNROLL_REPEATS;
use super::uses::Uses;
use super::{Arithmetic, Context, Machine};
use crate::arithmetic::VariateSource;
use crate::fault::Outcome;
use crate::value::{Scalar, Value};

impl<'p, A: Arithmetic> Machine<'p, A> {
    /// What a variate is written as, and the offsets of its elements if it is a
    /// part of the data. Those are its value when the variable holds its own
    /// offsets.
    pub(super) fn source_of(
        &mut self,
        variate: &'p Expr,
    ) -> Outcome<(VariateSource, Option<Value>)> {
        let mut indices = Uses::default();
        let Some(slot) = self.selected_from(variate, &mut indices) else {
            indices.add_expr(variate);
            return Ok(match indices.touched.is_empty() {
                true => (VariateSource::Literal, None),
                false => (VariateSource::Other, None),
            });
        };
        let mut data = self.program.data_variables();
        let is_data = self.calls.is_empty() && data.any(|it| it.slot == slot);
        if !is_data || indices.touched.contains(&slot) {
            return Ok((VariateSource::Other, None));
        }
        let place = self.place(slot);
        let numbering = self.numbering(slot);
        let value = std::mem::replace(&mut self.stack[place].value, numbering);
        let offsets = self.eval(variate);
        self.stack[place].value = value;
        Ok((VariateSource::Data(slot), Some(offsets?)))
    }

    /// The variable whose elements an expression only picks, and what picks them.
    fn selected_from(&self, expr: &Expr, indices: &mut Uses) -> Option<Slot> {
        match &expr.kind {
            ExprKind::Variable(slot) => Some(*slot),
            ExprKind::Index(container, picks) => {
                let picks = picks.iter().flat_map(|index| index.exprs());
                picks.for_each(|pick| indices.add_expr(pick));
                self.selected_from(container, indices)
            }
            ExprKind::Call(function, arguments) if self.linked.callee(*function).selects => {
                let (container, picks) = arguments.split_first()?;
                picks.iter().for_each(|pick| indices.add_expr(pick));
                self.selected_from(container, indices)
            }
            _ => None,
        }
    }

    fn numbering(&mut self, slot: Slot) -> Value {
        if let Some((_, known)) = self.numberings.iter().find(|it| it.0 == slot) {
            return known.clone();
        }
        let value = self.get(slot);
        let offsets = (0..value.scalars().len()).map(|offset| Scalar::from(offset as f64));
        let numbering = Value::new(value.dims(), offsets.collect());
        self.numberings.push((slot, numbering.clone()));
        numbering
    }

    pub(super) fn truncation(&self, distribution: &Distribution) -> Option<[Scalar; 2]> {
        let [lower, upper] = distribution.truncation;
        lower.or(upper)?;
        let bound = |slot: Option<Slot>, absent: f64| match slot {
            Some(slot) => self.get(slot).scalars()[0],
            None => absent.into(),
        };
        Some([bound(lower, f64::NEG_INFINITY), bound(upper, f64::INFINITY)])
    }

    /// Calls a function as if at `node`. Each `visit` has random draws of its own.
    pub fn call_as_at(
        &mut self,
        node: NodeId,
        function: FunctionId,
        arguments: &[Value],
        visit: u64,
    ) -> Outcome<Value> {
        self.context = Context {
            visit,
            repeats: UNROLL_REPEATS,
            ..Context::START
        };
        let outcome = self.call(node, function, arguments);
        outcome.map_err(|fault| {
            self.recover();
            self.blame(function, fault)
        })
    }
}
