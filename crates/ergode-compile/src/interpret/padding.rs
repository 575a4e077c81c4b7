//! Sums over a slice whose end is not known, as in a series that is cut off
//! once it has converged: `log_sum_exp(terms[1:k])`.
//!
//! Assuming the end would tie the code to one value of it for each row of data.
//! So the slice is taken as far as it may reach, as a loop is, and whatever lies
//! past its end is replaced by a value that leaves the result as it is.

use ergode_lang::{Expr, ExprKind, Function, Index};

use super::index::{Pick, Picks};
use super::{Arithmetic, Key, Machine};
use crate::fault::{Outcome, Severity, Unknown};
use crate::scalar::Op;
use crate::value::{Scalar, Value};

/// So many elements are taken without an assumption.
const ALWAYS_TAKEN: usize = 32;

/// The element that makes no difference to a function of one container.
pub fn neutral_element(function: &Function) -> Option<f64> {
    match function.name.as_str() {
        _ if !function.from_library => None,
        "sum" | "dot_self" => Some(0.0),
        "prod" => Some(1.0),
        "log_sum_exp" => Some(f64::NEG_INFINITY),
        _ => None,
    }
}

impl<'p, A: Arithmetic> Machine<'p, A> {
    /// The argument of a function that has a `neutral` element.
    pub(super) fn eval_padded(&mut self, expr: &'p Expr, neutral: f64) -> Outcome<Value> {
        let ExprKind::Index(container, indices) = &expr.kind else {
            return self.eval(expr);
        };
        let [Index::Range(low, Some(high))] = &indices[..] else {
            return self.eval(expr);
        };
        let mut slice = || {
            let low = match low {
                Some(low) => self.eval_known(low, Unknown::SliceEnd)?,
                None => 1.0,
            };
            let high = self.eval_scalar(high)?;
            let container = self.eval(container)?;
            let key = self.key(expr.id);
            let size = container.dims()[0];
            let is_inside = (1.0..=size as f64).contains(&low);
            if self.known(high).is_none() && container.dims().len() == 1 && is_inside {
                let reach = &container.scalars()[low as usize - 1..];
                return self.pad(expr, reach, (low, high), neutral);
            }
            let high = self.need(high, Unknown::SliceEnd)?;
            let pick = Pick::Between(Some(low), Some(high));
            self.read(key, &container, Picks::from_elem(pick, 1))
        };
        slice().map_err(|fault| self.locate(fault, expr.span))
    }

    /// The `elements` from the index `low` on, of which those up to `high` count.
    fn pad(
        &mut self,
        expr: &Expr,
        elements: &[Scalar],
        (low, high): (f64, Scalar),
        neutral: f64,
    ) -> Outcome<Value> {
        let key = self.key(expr.id);
        let mut padded = Vec::new();
        // The fault if the slice goes on past what is taken.
        let mut excess = Severity::Fatal.fault("");
        let is_inside = |machine: &mut Self, key: Key, taken: usize| {
            let index = low + taken as f64;
            machine.binary(key, Op::LessOrEqual, index.into(), high)
        };
        for (taken, &element) in elements.iter().enumerate() {
            let counts = is_inside(self, key, taken);
            if elements.len() > ALWAYS_TAKEN {
                let guard = self.guarded(key, counts);
                let outer = std::mem::replace(&mut self.branches.guard, guard);
                let allowed = self.limit_loop(expr.id, taken, self.context.repeats);
                self.branches.guard = outer;
                if let Err(fault) = allowed {
                    excess = self.locate(fault, expr.span);
                    break;
                }
            }
            padded.push(self.select(key, counts, element, neutral.into()));
        }
        let key = key.part(0);
        let goes_on = is_inside(self, key, padded.len());
        let guard = self.guarded(key, goes_on);
        let outer = std::mem::replace(&mut self.branches.guard, guard);
        let checked = self.defer(key, excess);
        self.branches.guard = outer;
        checked.map(|()| Value::new(&[padded.len()], padded))
    }
}
