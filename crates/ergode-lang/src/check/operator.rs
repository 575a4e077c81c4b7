//! Operators. All but `&&` and `||` are calls of library functions, which a
//! program cannot overload.

use super::{Checker, Origin, Value, types_of};
use crate::problem::{Problem, Result};
use crate::program::{Expr, Type};
use crate::source::Span;
use crate::syntax::{self, Operator};

impl Checker<'_> {
    pub(super) fn unary(
        &mut self,
        operator: Operator,
        operand: &syntax::Expr,
        span: Span,
    ) -> Result<Value> {
        let operand = match operator.symbol {
            "!" => self.truth_value(operand)?,
            _ => self.value(operand)?,
        };
        let folded = match (operator.symbol, operand.constant(), operand.ty) {
            // An int has no negative zero.
            ("-", Some(number), Type::INT) => 0.0 - number,
            ("-", Some(number), _) => -number,
            ("!", Some(number), Type::INT) => f64::from(number == 0.0),
            _ => return self.apply(operator, vec![operand], span),
        };
        Ok(Value {
            expr: self.number(folded, operand.ty, span).expr,
            ..operand
        })
    }

    pub(super) fn binary(
        &mut self,
        operator: Operator,
        operands: [&syntax::Expr; 2],
        span: Span,
    ) -> Result<Value> {
        if !matches!(operator.symbol, "&&" | "||") {
            let operands = vec![self.value(operands[0])?, self.value(operands[1])?];
            return self.apply(operator, operands, span);
        }
        let [left, right] = [
            self.truth_value(operands[0])?,
            self.truth_value(operands[1])?,
        ];
        if (left.ty, right.ty) != (Type::INT, Type::INT) {
            return Err(Problem::BadOperands {
                symbol: operator.symbol,
                types: vec![left.ty, right.ty],
            }
            .at(span));
        }
        let right = if is_zero_or_one(operands[1]) {
            right.expr
        } else {
            self.is_nonzero(right)?
        };
        let decided = self.int(i32::from(operator.symbol == "||"), span).expr;
        let expr = match operator.symbol {
            "||" => self.choose(left, decided, right, span),
            _ => self.choose(left, right, decided, span),
        };
        Ok(Value::new(expr, Type::INT, Origin::Data))
    }

    fn is_nonzero(&mut self, value: Value) -> Result<Expr> {
        let span = value.expr.span;
        if let Some(number) = value.constant() {
            return Ok(self.int(i32::from(number != 0.0), span).expr);
        }
        let zero = self.int(0, span);
        Ok(self
            .library_value("logical_neq", vec![value, zero], span)?
            .expr)
    }

    fn apply(&mut self, operator: Operator, operands: Vec<Value>, span: Span) -> Result<Value> {
        let types = types_of(&operands);
        let function = match (operator.symbol, &types[..]) {
            ("/", [a, b])
                if matches!(a.real(), Type::ROW_VECTOR | Type::MATRIX)
                    && b.real() == Type::MATRIX =>
            {
                "mdivide_right"
            }
            _ => operator.function,
        };
        self.library_value(function, operands, span)
            .map_err(|refusal| match refusal.problem {
                Problem::NoOverload { .. } => Problem::BadOperands {
                    symbol: operator.symbol,
                    types: types.to_vec(),
                }
                .at(span),
                _ => refusal,
            })
    }
}

fn is_zero_or_one(expr: &syntax::Expr) -> bool {
    match &expr.kind {
        syntax::ExprKind::Unary(operator, _) | syntax::ExprKind::Binary(operator, _) => {
            operator.function.starts_with("logical_")
        }
        _ => false,
    }
}
