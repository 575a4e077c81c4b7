//! Complex numbers, which at run time are real values with a last dimension
//! of 2.
//!
//! So indexing, assignment and literals treat them as any container, and their
//! arithmetic is in the library.

use super::overload::Fit;
use super::{Checker, Value};
use crate::problem::Result;
use crate::program::{Statement, StatementKind, Type};
use crate::syntax::Function;

impl Checker<'_> {
    /// The value as a `wanted`, or a refusal that calls it `what`.
    pub(super) fn promote(
        &mut self,
        value: Value,
        wanted: Type,
        what: &'static str,
    ) -> Result<Value> {
        let value = value.require(wanted, what)?;
        self.widen(value, wanted)
    }

    /// Makes complex each leaf that is complex in `like`. An int needs no work
    /// to be a real.
    pub(super) fn widen(&mut self, value: Value, like: Type) -> Result<Value> {
        let span = value.expr.span;
        if value.ty == Type::INT && !like.is_discrete() {
            self.types.note_promotion(span);
        }
        if like.has_members() && like != value.ty {
            let mut before = Vec::new();
            let leaves = value
                .into_leaves(&mut before)
                .into_iter()
                .zip(like.leaves());
            let leaves = leaves
                .map(|(leaf, like)| self.widen(leaf, like))
                .collect::<Result<_>>()?;
            Ok(self.join_leaves(before, leaves, like, span))
        } else if like.is_complex() && !value.ty.is_complex() {
            let zero = self.int(0, span);
            self.library_value("to_complex", vec![value, zero], span)
        } else {
            Ok(value)
        }
    }

    /// The body of a function that is linear in its complex arguments: the
    /// function of the same name, on their real parts and then on their
    /// imaginary parts.
    pub(super) fn partwise(&mut self, function: &Function, fit: &Fit) -> Result<Vec<Statement>> {
        let span = function.header;
        let result = fit
            .element_result(function)
            .expect("a linear function has a result");
        let mut parts = Vec::new();
        for part in ["get_real", "get_imag"] {
            let mut arguments = Vec::new();
            for parameter in &function.parameters {
                let argument = self.read(self.find(parameter.name.text, span)?, span);
                arguments.push(match argument.ty.is_complex() {
                    true => self.library_value(part, vec![argument], span)?,
                    false => argument,
                });
            }
            parts.push(self.library_value(function.name.text, arguments, span)?);
        }
        let value = self
            .library_value("to_complex", parts, span)?
            .require(result, "the value returned")?;
        let mut body = Vec::new();
        self.emit(StatementKind::Return(Some(value.expr)), span, &mut body);
        Ok(body)
    }
}
