//! Calls of the embedded Laplace functions.

use std::sync::{Arc, Mutex};

use ergode_lang::{HigherOrder, NodeId};

use super::callback::CallPattern;
use super::likelihood::CompiledLikelihood;
use super::watchdog::has_symbols;
use super::{Arithmetic, Machine};
use crate::fault::{Outcome, Severity, Unknown};
use crate::routine::Operation;
use crate::routine::callback::Layout;
use crate::routine::laplace::{Laplace, Wanted};
use crate::value::{Scalar, Value};

/// How many matrices of the covariance's size the routine makes at once.
const MATRICES: usize = 6;

impl<'p, A: Arithmetic> Machine<'p, A> {
    pub(super) fn eval_laplace(
        &mut self,
        node: NodeId,
        call: &'p HigherOrder,
        is_marginal: bool,
    ) -> Outcome<Value> {
        if self.in_likelihood {
            return Err(
                Severity::Fatal.fault("a Laplace approximation cannot be in the likelihood of one")
            );
        }
        let arguments = self.eval_all(&call.arguments)?;
        let operands = self.eval_all(&call.operands)?;
        let [covariance, guess, controls @ ..] = &operands[..] else {
            unreachable!("the front end gives a covariance and controls")
        };
        let mut numbers = Vec::new();
        for control in controls {
            numbers.push(self.need(control.scalars()[0], Unknown::Control)?);
        }
        let [tolerance, max_steps, declared_block] = numbers[..] else {
            unreachable!("the library leaves three controls")
        };
        let latents = guess.scalars().len();
        self.reserve(MATRICES * size_of_val(covariance.scalars()))?;

        // The interpreter meets other numbers at every draw, and would compile
        // the likelihood for each if they were built in.
        let longest_held = if A::BATCHES { 0 } else { usize::MAX };
        let layout = Layout {
            states: latents,
            results: 1,
            ..Layout::default()
        };
        let (pattern, symbols, held) =
            CallPattern::new(node, call.function, layout, &arguments, longest_held);
        let compile = |pattern: &_| CompiledLikelihood::new(self.linked, pattern).map(Arc::new);
        let likelihood = self.linked.callbacks.likelihoods.get(pattern, compile)?;
        let block = likelihood.block(declared_block as usize);

        let differentiates =
            |scalars: &[Scalar]| self.arithmetic.differentiates() && has_symbols(&[scalars]);
        let wanted = if is_marginal {
            Wanted::Marginal {
                by_covariance: differentiates(covariance.scalars()),
                by_arguments: differentiates(&symbols),
            }
        } else {
            Wanted::Moments
        };
        let laplace = Laplace {
            latents,
            block,
            arguments: symbols.len(),
            held,
            wanted,
            tolerance,
            max_steps: max_steps as u64,
            why_interpreted: likelihood.why_interpreted.clone(),
            can_be_fatal: likelihood.can_be_fatal,
            new_likelihood: Box::new(move || likelihood.handle(block)),
            idle: Mutex::default(),
        };
        let inputs = [covariance.scalars(), &symbols, guess.scalars()];
        let operation = Operation::Laplace(Arc::new(laplace));
        let result = self.routine(self.key(node), &operation, &inputs)?;
        Ok(match wanted {
            Wanted::Marginal { .. } => Value::Scalar(result[0]),
            Wanted::Moments => Value::new(&[1 + latents, latents], result),
        })
    }
}
