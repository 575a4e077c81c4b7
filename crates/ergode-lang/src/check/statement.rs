//! Statements: assignment, control flow and output.

use std::slice;

use super::frame::{Access, Local, Place};
use super::{Checker, Origin, Value};
use crate::problem::{Effect, Problem, Result};
use crate::program::{Expr, Index, Message, Statement, StatementKind, Type};
use crate::source::Span;
use crate::syntax::{self, Name};

impl<'a> Checker<'a> {
    /// Checks statements whose declarations end with them.
    pub(super) fn scope(
        &mut self,
        statements: &'a [syntax::Statement<'a>],
    ) -> Result<Vec<Statement>> {
        self.scoped(|checker| {
            let mut out = Vec::with_capacity(statements.len());
            for statement in statements {
                checker.statement(statement, &mut out)?;
                // What follows `if (!_needs(...)) return 0;` need not be
                // compiled, or even checked.
                let has_returned = matches!(
                    out.last(),
                    Some(Statement {
                        kind: StatementKind::Return(_),
                        ..
                    })
                );
                if has_returned && checker.frame.in_library() {
                    break;
                }
            }
            Ok(out)
        })
    }

    pub(super) fn statement(
        &mut self,
        statement: &'a syntax::Statement<'a>,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        use syntax::StatementKind as Kind;
        let span = statement.span;
        let kind = match &statement.kind {
            Kind::Declare(declared, variables) => {
                return self.local_variables(declared, variables, span, out);
            }
            Kind::Tilde { call, lower, upper } => {
                return self.tilde(call, [lower, upper], span, out);
            }
            Kind::If {
                condition,
                then,
                otherwise,
            } => {
                return self.if_statement(condition, [Some(then), otherwise.as_deref()], span, out);
            }
            Kind::Block(statements) => {
                return self.scope(statements).map(|inner| out.extend(inner));
            }
            Kind::Auto(name, value) => {
                let value = self.value(value)?;
                let local = self.keep(value, Access::Writable, span, out);
                return self.give_name(*name, local);
            }
            Kind::Assign {
                target,
                operator,
                value,
            } => {
                return self.assignment(target, *operator, value, span, out);
            }
            Kind::Call(call) => self.call_statement(call, span),
            Kind::Target(value) => self
                .increment(Effect::AddToTarget, value, span)
                .map(StatementKind::Target),
            Kind::Jacobian(value) => self
                .increment(Effect::AddToJacobian, value, span)
                .map(StatementKind::Jacobian),
            Kind::While { condition, body } => self.while_loop(condition, body),
            Kind::For {
                variable,
                low,
                high,
                body,
            } => self.range_loop(*variable, low, high, body),
            Kind::ForEach {
                variable,
                container,
                body,
            } => self.element_loop(*variable, container, body, out),
            Kind::Break | Kind::Continue if self.frame.loops == 0 => {
                Err(Problem::OutsideLoop.at(span))
            }
            Kind::Break => Ok(StatementKind::Break),
            Kind::Continue => Ok(StatementKind::Continue),
            Kind::Return(value) => self.return_statement(value.as_ref(), span),
            Kind::Print(parts) => self.message(parts).map(StatementKind::Print),
            Kind::Reject(parts) => self.message(parts).map(StatementKind::Reject),
            Kind::FatalError(parts) => self.message(parts).map(StatementKind::FatalError),
        }?;
        self.emit(kind, span, out);
        Ok(())
    }

    fn message(&mut self, parts: &[syntax::Expr]) -> Result<Message> {
        let (parts, types) = self
            .values(parts)?
            .into_iter()
            .map(|part| (part.expr, part.ty))
            .unzip();
        Ok(Message { parts, types })
    }

    fn call_statement(&mut self, call: &syntax::Call, span: Span) -> Result<StatementKind> {
        let called = self.call(call, span)?;
        match called.result {
            Some(_) => Err(Problem::UnusedResult(call.name.text.into()).at(call.name.span)),
            None => Ok(StatementKind::Call(called.expr)),
        }
    }

    fn increment(&mut self, effect: Effect, value: &syntax::Expr, span: Span) -> Result<Expr> {
        self.frame.permit(effect, span)?;
        match self.value(value)? {
            value if value.ty.is_plain() => Ok(value.expr),
            value => Err(value.wrong_type("what is added", "a real or a container of reals")),
        }
    }

    fn return_statement(
        &mut self,
        value: Option<&syntax::Expr>,
        span: Span,
    ) -> Result<StatementKind> {
        let Place::Function { result, .. } = self.frame.place else {
            return Err(Problem::ReturnOutsideFunction.at(span));
        };
        Ok(StatementKind::Return(match (value, result) {
            (Some(value), Some(ty)) => {
                let value = self.value(value)?;
                Some(self.promote(value, ty, "the value returned")?.expr)
            }
            (None, None) => None,
            (Some(_), None) => return Err(Problem::ReturnValueInVoid.at(span)),
            (None, Some(ty)) => return Err(Problem::ReturnWithoutValue(ty).at(span)),
        }))
    }

    fn if_statement(
        &mut self,
        condition: &syntax::Expr,
        sides: [Option<&'a syntax::Statement<'a>>; 2],
        span: Span,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let condition = self.condition(condition)?;
        let taken = condition
            .constant()
            .map(|constant| if constant == 0.0 { 1 } else { 0 });
        let mut checked = [Vec::new(), Vec::new()];
        for (index, side) in sides.into_iter().enumerate() {
            // A program's dead code must still be valid, but the library's
            // would only slow start-up.
            if !self.frame.in_library() || taken.is_none_or(|taken| taken == index) {
                checked[index] = self.scope(side.map_or(&[], slice::from_ref))?;
            }
        }
        if let Some(taken) = taken {
            out.append(&mut checked[taken]);
        } else {
            let [then, otherwise] = checked;
            self.emit(
                StatementKind::If {
                    condition: condition.expr,
                    then,
                    otherwise,
                },
                span,
                out,
            );
        }
        Ok(())
    }

    fn loop_body(&mut self, body: &'a syntax::Statement<'a>) -> Result<Vec<Statement>> {
        self.frame.loops += 1;
        // A later statement may assign to them before this one runs again.
        self.frame.cdfs.clear();
        let body = self.scope(slice::from_ref(body))?;
        self.frame.loops -= 1;
        Ok(body)
    }

    fn while_loop(
        &mut self,
        condition: &syntax::Expr,
        body: &'a syntax::Statement<'a>,
    ) -> Result<StatementKind> {
        self.frame.cdfs.clear();
        let condition = self.condition(condition)?.expr;
        Ok(StatementKind::While {
            condition,
            body: self.loop_body(body)?,
        })
    }

    fn range_loop(
        &mut self,
        variable: Name<'a>,
        low: &syntax::Expr,
        high: &syntax::Expr,
        body: &'a syntax::Statement<'a>,
    ) -> Result<StatementKind> {
        let low = self.int_value(low, "the start of a loop")?.expr;
        let high = self.int_value(high, "the end of a loop")?.expr;
        self.scoped(|checker| {
            let slot = checker
                .declare(variable, Type::INT, Origin::Data, Access::ReadOnly)?
                .slot;
            Ok(StatementKind::For {
                slot,
                low,
                high,
                body: checker.loop_body(body)?,
            })
        })
    }

    fn element_loop(
        &mut self,
        variable: Name<'a>,
        container: &syntax::Expr,
        body: &'a syntax::Statement<'a>,
        out: &mut Vec<Statement>,
    ) -> Result<StatementKind> {
        let span = container.span;
        let container = match self.value(container)? {
            scalar if scalar.ty.rank() == 0 => {
                return Err(scalar.wrong_type("what a loop runs over", "a container"));
            }
            matrix if matrix.ty.real() == Type::MATRIX => {
                self.library_value("_flatten", vec![matrix], span)?
            }
            container => container,
        };
        let container = self.temporary(container, span, out);
        self.loop_over(container, span, |checker, counter| {
            checker.scoped(|checker| {
                let element = checker.element(container, counter, span)?;
                let mut statements = Vec::new();
                let local = checker.temporary(element, variable.span, &mut statements);
                checker.give_name(variable, local)?;
                statements.extend(checker.loop_body(body)?);
                Ok(statements)
            })
        })
    }

    /// A loop along a container's first dimension. `body` is given the counter.
    pub(super) fn loop_over(
        &mut self,
        container: Local,
        span: Span,
        body: impl FnOnce(&mut Self, Local) -> Result<Vec<Statement>>,
    ) -> Result<StatementKind> {
        let counter = Local {
            slot: self.frame.new_slot(),
            ty: Type::INT,
            ..container
        };
        let low = self.int(1, span).expr;
        let whole = self.read(
            Local {
                ty: container.ty.leaves()[0],
                ..container
            },
            span,
        );
        let high = self.library_value("size", vec![whole], span)?.expr;
        Ok(StatementKind::For {
            slot: counter.slot,
            low,
            high,
            body: body(self, counter)?,
        })
    }

    pub(super) fn element(
        &mut self,
        container: Local,
        counter: Local,
        span: Span,
    ) -> Result<Value> {
        let container = self.read(container, span);
        let index = self.read(counter, span).expr;
        self.select(container, vec![Index::Single(index)], span)
    }
}
