//! Expressions.

use ergode_lang::{Expr, ExprKind, Span};
use smallvec::SmallVec;

use super::{Arithmetic, Machine, mismatch, tuple};
use crate::fault::{Fault, Outcome, Severity, Unknown};
use crate::value::{Dims, Scalar, Value};

pub type Arguments = SmallVec<[Value; 4]>;

impl<'p, A: Arithmetic> Machine<'p, A> {
    #[inline(always)]
    pub(super) fn eval(&mut self, expr: &'p Expr) -> Outcome<Value> {
        match &expr.kind {
            ExprKind::Number(number) => Ok(Value::Scalar((*number).into())),
            ExprKind::Variable(slot) => Ok(self.cases.resolve(self.get(*slot).clone())),
            _ => self
                .eval_compound(expr)
                .map_err(|fault| self.locate(fault, expr.span)),
        }
    }

    /// Gives a fault a place, unless it has one or that is in the library.
    #[cold]
    pub(super) fn locate(&self, fault: Box<Fault>, span: Span) -> Box<Fault> {
        if self.in_library {
            fault
        } else {
            fault.at(span)
        }
    }

    fn eval_compound(&mut self, expr: &'p Expr) -> Outcome<Value> {
        match &expr.kind {
            ExprKind::Number(_) | ExprKind::Variable(_) => self.eval(expr),
            ExprKind::Text(text) => {
                let index = self
                    .texts
                    .iter()
                    .position(|known| std::ptr::eq(*known, text.as_str()));
                Ok(Value::Text(index.unwrap_or_else(|| {
                    self.texts.push(text);
                    self.texts.len() - 1
                })))
            }
            ExprKind::Call(function, arguments) if self.labels(expr.id, *function) => {
                self.eval_density(expr, *function, arguments)
            }
            ExprKind::Call(function, arguments) => self.eval_call(expr.id, *function, arguments),
            ExprKind::Index(container, indices) => {
                self.eval_index(self.key(expr.id), container, indices)
            }
            ExprKind::Stack(items) => {
                let items = self.eval_all(items)?;
                self.room(&[
                    items.len(),
                    items.first().map_or(0, |item| item.scalars().len()),
                ])?;
                stack(&[items.len()], &items, 0)
            }
            ExprKind::After(statements, value) => {
                self.run(statements).and_then(|_| self.eval(value))
            }
            ExprKind::Tuple(leaves) => Ok(tuple::pack(&self.eval_all(leaves)?)),
            ExprKind::Leaf(slot, number) => {
                tuple::unpack(self.get(*slot), *number, |size| self.known(size))
            }
            ExprKind::Conditional(parts) => {
                let [condition, then, otherwise] = &**parts;
                let condition = self.eval_scalar(condition)?;
                match self.known(condition) {
                    Some(0.0) => self.eval(otherwise),
                    Some(_) => self.eval(then),
                    None => self.eval_both(self.key(expr.id), condition, [then, otherwise]),
                }
            }
            ExprKind::Target => self.arithmetic.target(self.key(expr.id)).map(Value::Scalar),
            ExprKind::HigherOrder(call) => self.eval_higher_order(expr.id, call),
        }
    }

    #[inline]
    pub(super) fn eval_all(&mut self, exprs: &'p [Expr]) -> Outcome<Arguments> {
        let mut values = Arguments::new();
        for expr in exprs {
            values.push(self.eval(expr)?);
        }
        Ok(values)
    }

    #[inline]
    pub(super) fn eval_scalar(&mut self, expr: &'p Expr) -> Outcome<Scalar> {
        match &expr.kind {
            ExprKind::Variable(slot) if let Value::Scalar(scalar) = *self.get(*slot) => {
                Ok(self.cases.assumed(scalar))
            }
            _ => Ok(self.eval(expr)?.scalars()[0]),
        }
    }

    #[inline]
    pub(super) fn eval_known(&mut self, expr: &'p Expr, what: Unknown) -> Outcome<f64> {
        let scalar = self.eval_scalar(expr)?;
        self.need(scalar, what)
    }

    pub fn sizes(&mut self, sizes: &'p [Expr]) -> Outcome<Dims> {
        let sizes = self.eval_all(sizes)?;
        self.dims_of(&sizes)
    }

    pub(super) fn dims_of(&mut self, sizes: &[Value]) -> Outcome<Dims> {
        let size = |value: &Value| match self.need(value.scalars()[0], Unknown::Size)? {
            size if size >= 0.0 => Ok(size as usize),
            size => {
                Err(Severity::Fatal.fault(format!("a size is {size}, but must not be negative")))
            }
        };
        sizes.iter().map(size).collect()
    }
}

/// Items of one shape under the dimensions `outer`. If there are none, their
/// rank is `item_rank`.
pub fn stack(outer: &[usize], items: &[Value], item_rank: usize) -> Outcome<Value> {
    let inner: Dims = items
        .first()
        .map_or_else(|| Dims::from_elem(0, item_rank), |item| item.dims().into());
    if let Some(odd) = items.iter().find(|item| item.dims() != &inner[..]) {
        return Err(mismatch(&inner, odd.dims()));
    }
    Ok(Value::new(
        &[outer, &inner].concat(),
        items.iter().flat_map(Value::scalars).copied().collect(),
    ))
}
