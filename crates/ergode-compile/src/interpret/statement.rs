//! Statements.

use ergode_lang::{Base, Message, Statement, StatementKind, Type};

use super::expression::Arguments;
use super::show::show_message;
use super::{Arithmetic, Machine};
use crate::fault::{Outcome, Severity};
use crate::value::{Scalar, Value};

/// How a statement ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// By `break`, `continue` or `return`. The machine's lists of exits say
    /// which.
    Left,
}

/// The value of an element that has not been given one.
pub fn unset(ty: Type) -> f64 {
    match ty.base {
        Base::Int => f64::from(i32::MIN),
        _ => f64::NAN,
    }
}

impl<'p, A: Arithmetic> Machine<'p, A> {
    pub(super) fn run(&mut self, statements: &'p [Statement]) -> Outcome<Flow> {
        for statement in statements {
            if !self.in_library {
                self.arithmetic.enter(statement.span);
            }
            match self.step(statement) {
                Ok(Flow::Next) => {}
                other => return other.map_err(|fault| self.locate(fault, statement.span)),
            }
        }
        Ok(Flow::Next)
    }

    fn step(&mut self, statement: &'p Statement) -> Outcome<Flow> {
        self.keep_watch()?;
        if A::BATCHES
            && self.cases.are_possible()
            && !self.in_library
            && self.run_cases(statement)?
        {
            return Ok(Flow::Next);
        }
        let key = self.key(statement.id);
        match &statement.kind {
            StatementKind::Declare { slot, ty, sizes } => {
                let unset = Value::Scalar(unset(*ty).into());
                let value = match sizes[..] {
                    [] => unset,
                    _ => self
                        .sizes(sizes)
                        .and_then(|dims| self.repeat(&unset, &dims))?,
                };
                self.bind(*slot, value);
            }
            StatementKind::Bind { slot, value } => {
                let value = self.eval(value)?;
                self.bind(*slot, value);
            }
            StatementKind::Assign {
                slot,
                indices,
                value,
            } => {
                let value = self.eval(value)?;
                self.assign(key, *slot, indices, value)?;
            }
            StatementKind::Jacobian(terms) if !self.program.jacobian => drop(self.eval(terms)?),
            StatementKind::Target(terms) | StatementKind::Jacobian(terms) => {
                let terms = self.eval(terms)?;
                if self.arithmetic.keeps_factors() {
                    self.note_terms(statement, terms.scalars());
                }
                for &term in terms.scalars() {
                    let term = self.select(key, self.branches.guard, term, Scalar::ZERO);
                    self.arithmetic.add_term(term)?;
                }
            }
            StatementKind::Call(call) => drop(self.eval(call)?),
            StatementKind::If {
                condition,
                then,
                otherwise,
            } => {
                let condition = self.eval_scalar(condition)?;
                return match self.known(condition) {
                    Some(0.0) => self.run(otherwise),
                    Some(_) => self.run(then),
                    None => self.run_both(key, condition, then, otherwise),
                };
            }
            StatementKind::For {
                slot,
                low,
                high,
                body,
            } => {
                return self.run_for(statement, *slot, [low, high], body);
            }
            StatementKind::While { condition, body } => {
                return self.run_while(statement, condition, body);
            }
            StatementKind::Break => {
                self.exits.breaks.push(self.branches.guard);
                return Ok(Flow::Left);
            }
            StatementKind::Continue => {
                self.exits.continues.push(self.branches.guard);
                return Ok(Flow::Left);
            }
            StatementKind::Return(value) => {
                let value = value
                    .as_ref()
                    .map_or(Ok(Value::NOTHING), |value| self.eval(value))?;
                self.returns.push(super::branch::Return {
                    guard: self.branches.guard,
                    value,
                });
                return Ok(Flow::Left);
            }
            StatementKind::Print(message) => self.print(key, message)?,
            StatementKind::Reject(parts) => {
                return Err(Severity::Reject.fault(self.message(parts)?));
            }
            StatementKind::FatalError(parts) => {
                return Err(Severity::Fatal.fault(self.message(parts)?));
            }
        }
        Ok(Flow::Next)
    }

    pub(super) fn eval_parts(&mut self, message: &'p Message) -> Outcome<Arguments> {
        const SHOWN_BYTES: usize = 96;
        let parts = self.eval_all(&message.parts)?;
        self.reserve(
            parts
                .iter()
                .map(|part| part.scalars().len() * SHOWN_BYTES)
                .sum(),
        )?;
        Ok(parts)
    }

    fn message(&mut self, message: &'p Message) -> Outcome<String> {
        let parts = self.eval_parts(message)?;
        // Under an undecided branch the fault becomes a check, and nobody reads
        // its message.
        Ok(if self.branches.guard.is_symbol() {
            String::new()
        } else {
            show_message(&self.arithmetic, &self.texts, &message.types, &parts)
        })
    }
}
