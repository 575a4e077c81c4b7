//! Expressions: the dispatch, literals and `?:`.

use super::{Checker, Origin, Outdated, Value, exprs_of, origin_of};
use crate::limits;
use crate::problem::{Effect, Limit, Problem, Result};
use crate::program::{Expr, ExprKind, Type};
use crate::source::Span;
use crate::syntax::{self, STRING};

impl<'a> Checker<'a> {
    pub(super) fn value(&mut self, expr: &syntax::Expr) -> Result<Value> {
        let value = self.value_by_kind(expr)?;
        self.types.note(expr.span, value.ty);
        Ok(value)
    }

    fn value_by_kind(&mut self, expr: &syntax::Expr) -> Result<Value> {
        use syntax::ExprKind as Kind;
        let span = expr.span;
        match &expr.kind {
            Kind::Int(number) => Ok(self.int(*number, span)),
            Kind::Real(number) => Ok(self.number(*number, Type::REAL, span)),
            Kind::Imaginary(number) => {
                let parts = [0.0, *number].map(|part| self.number(part, Type::REAL, span));
                Ok(self.stack(parts.into(), Type::COMPLEX, span))
            }
            Kind::Text(text) => Ok(self.text(text, span)),
            Kind::Variable(name) => self.find(name, span).map(|local| self.read(local, span)),
            Kind::Call(call) => self.call_value(call, span),
            Kind::Target => {
                self.frame.permit(Effect::ReadTarget, span)?;
                Ok(Value::new(
                    self.expr(ExprKind::Target, span),
                    Type::REAL,
                    Origin::Parameter,
                ))
            }
            Kind::Unary(operator, operand) => self.unary(*operator, operand, span),
            Kind::Binary(operator, operands) => {
                self.binary(*operator, [&operands[0], &operands[1]], span)
            }
            Kind::Conditional(parts) => self.conditional(parts, span),
            Kind::Index(container, indices) => self.indexed(container, indices, span),
            Kind::Array(elements) => self.array_literal(elements, span),
            Kind::Row(elements) => self.row_literal(elements, span),
            Kind::Tuple(members) => self.tuple_literal(members, span),
            Kind::Member(tuple, number) => self.member(tuple, *number, span),
        }
    }

    pub(super) fn values(&mut self, exprs: &[syntax::Expr]) -> Result<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    pub(super) fn int_value(&mut self, expr: &syntax::Expr, what: &'static str) -> Result<Value> {
        self.value(expr)?.require(Type::INT, what)
    }

    /// A value that is to be tested for truth.
    pub(super) fn truth_value(&mut self, expr: &syntax::Expr) -> Result<Value> {
        let value = self.value(expr)?;
        if value.ty != Type::REAL {
            return Ok(value);
        }
        self.types.note_outdated(expr.span, Outdated::RealCondition);
        Ok(Value::new(value.expr, Type::INT, Origin::Data))
    }

    pub(super) fn condition(&mut self, expr: &syntax::Expr) -> Result<Value> {
        self.truth_value(expr)?.require(Type::INT, "a condition")
    }

    pub(super) fn text(&mut self, text: &str, span: Span) -> Value {
        Value::new(
            self.expr(ExprKind::Text(text.into()), span),
            STRING,
            Origin::Data,
        )
    }

    fn conditional(
        &mut self,
        [condition, then, otherwise]: &[syntax::Expr; 3],
        span: Span,
    ) -> Result<Value> {
        let condition = self.int_value(condition, "a condition")?;
        if let Some(constant) = condition.constant().filter(|_| self.frame.in_library()) {
            return self.value(if constant == 0.0 { otherwise } else { then });
        }
        let sides = [self.value(then)?, self.value(otherwise)?];
        let ty = common_type(&sides, "the two results of `?:`")?;
        let origin = origin_of(&sides);
        let [then, otherwise] = sides.map(|side| self.widen(side, ty));
        let chosen = self.choose(condition, then?.expr, otherwise?.expr, span);
        Ok(self.unpacked(chosen, ty, origin))
    }

    /// A conditional, or just one side if the condition is constant.
    pub(super) fn choose(
        &mut self,
        condition: Value,
        then: Expr,
        otherwise: Expr,
        span: Span,
    ) -> Expr {
        match condition.constant() {
            Some(0.0) => otherwise,
            Some(_) => then,
            None => self.expr(
                ExprKind::Conditional(Box::new([condition.expr, then, otherwise])),
                span,
            ),
        }
    }

    fn array_literal(&mut self, elements: &[syntax::Expr], span: Span) -> Result<Value> {
        let elements = self.values(elements)?;
        let element = common_type(&elements, "the elements of an array")?;
        self.literal(
            elements,
            element,
            within_rank_limit(element.array(1), span)?,
            span,
        )
    }

    fn row_literal(&mut self, elements: &[syntax::Expr], span: Span) -> Result<Value> {
        let what = "the elements of `[...]`";
        let elements = self.values(elements)?;
        let element = if elements.is_empty() {
            Type::REAL
        } else {
            common_type(&elements, what)?
        };
        let ty = match element.real() {
            Type::INT | Type::REAL => Type::ROW_VECTOR,
            Type::ROW_VECTOR => Type::MATRIX,
            _ => return Err(elements[0].wrong_type(what, "int, real or row_vector")),
        };
        self.literal(
            elements,
            element,
            if element.is_complex() {
                ty.complex()
            } else {
                ty
            },
            span,
        )
    }

    /// A container of type `ty`, whose elements are promoted to `element` and
    /// stacked leaf by leaf.
    fn literal(
        &mut self,
        elements: Vec<Value>,
        element: Type,
        ty: Type,
        span: Span,
    ) -> Result<Value> {
        let elements = elements
            .into_iter()
            .map(|value| self.widen(value, element))
            .collect::<Result<Vec<_>>>()?;
        if !ty.has_members() {
            return Ok(self.stack(elements, ty, span));
        }
        let mut before = Vec::new();
        let mut rows: Vec<_> = elements
            .into_iter()
            .map(|value| value.into_leaves(&mut before).into_iter())
            .collect();
        let column = |leaf| {
            self.stack(
                rows.iter_mut().filter_map(Iterator::next).collect(),
                leaf,
                span,
            )
        };
        let leaves = ty.leaves().into_iter().map(column).collect();
        Ok(self.join_leaves(before, leaves, ty, span))
    }

    fn stack(&mut self, elements: Vec<Value>, ty: Type, span: Span) -> Value {
        let origin = origin_of(&elements);
        Value::new(
            self.expr(ExprKind::Stack(exprs_of(elements)), span),
            ty,
            origin,
        )
    }
}

pub(super) fn within_rank_limit(ty: Type, span: Span) -> Result<Type> {
    let fits = |leaf: Type| leaf.array_rank <= limits::ARRAY_RANK;
    if fits(ty) && (!ty.has_members() || ty.leaves().into_iter().all(fits)) {
        Ok(ty)
    } else {
        Err(Problem::OverLimit(Limit::ArrayRank).at(span))
    }
}

/// The type that all of one or more values promote to.
fn common_type(values: &[Value], what: &'static str) -> Result<Type> {
    values.iter().try_fold(values[0].ty, |common, value| {
        let mismatch = || {
            Problem::Mismatch {
                what,
                types: [common, value.ty],
            }
            .at(value.expr.span)
        };
        common.common(value.ty).ok_or_else(mismatch)
    })
}
