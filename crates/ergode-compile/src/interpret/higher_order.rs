//! Calls of the functions that take a function.

use std::sync::Arc;

use ergode_lang::{Combine, FunctionId, HigherOrder, Lift, Method, NodeId};

use super::{Arithmetic, Machine, mismatch};
use crate::fault::{Outcome, Severity, Unknown};
use crate::routine::Operation;
use crate::routine::callback::{Callback, Layout};
use crate::routine::ode::Ode;
use crate::routine::quadrature::Integral;
use crate::routine::root::Root;
use crate::value::{Scalar, Value};

/// The user's function, and the arguments that are passed on to it.
#[derive(Clone, Copy)]
struct Closure<'a> {
    node: NodeId,
    function: FunctionId,
    arguments: &'a [Value],
}

impl<'p, A: Arithmetic> Machine<'p, A> {
    pub(super) fn eval_higher_order(
        &mut self,
        node: NodeId,
        call: &'p HigherOrder,
    ) -> Outcome<Value> {
        if let Method::Laplace { is_marginal } = call.method {
            return self.eval_laplace(node, call, is_marginal);
        }
        let operands = self.eval_all(&call.operands)?;
        let controls = self.eval_all(&call.controls)?;
        let closure = Closure {
            node,
            function: call.function,
            arguments: &self.eval_all(&call.arguments)?,
        };
        // Only the tolerances of the adjoint method come in vectors, and the
        // least stands for each.
        let mut least = Vec::new();
        for control in &controls {
            if !control.dims().is_empty() && control.dims() != operands[0].dims() {
                return Err(mismatch(operands[0].dims(), control.dims()));
            }
            let may_be_zero = matches!(
                (call.method, least.len()),
                (Method::Root, 0 | 1) | (Method::Integral, _)
            );
            let mut bound = f64::INFINITY;
            for &scalar in control.scalars() {
                bound = bound.min(check_control(
                    self.need(scalar, Unknown::Control)?,
                    may_be_zero,
                )?);
            }
            least.push(bound);
        }
        match (call.method, &least[..]) {
            (Method::Ode { stiff }, &[relative, absolute, steps]) => {
                self.solve_ode(closure, &operands, stiff, [relative, absolute, steps])
            }
            (
                Method::AdjointOde,
                &[
                    relative,
                    absolute,
                    ..,
                    steps,
                    _,
                    polynomial,
                    forward,
                    backward,
                ],
            ) => {
                if polynomial.max(forward).max(backward) > 2.0 {
                    return Err(Severity::Fatal
                        .fault("the interpolation and the two solvers must each be 1 or 2"));
                }
                self.solve_ode(
                    closure,
                    &operands,
                    forward == 2.0,
                    [relative, absolute, steps],
                )
            }
            (Method::Root, &[_, tolerance, steps]) => {
                self.find_root(closure, &operands[0], tolerance, steps)
            }
            (Method::Integral, &[relative, absolute, _]) => {
                self.integrate(closure, &operands, relative, absolute)
            }
            (Method::ReduceSum, _) => self.reduce_sum(closure, &operands[0]),
            (Method::MapRect, _) => {
                let lift = Lift {
                    mapped: vec![0, 1, 1, 1],
                    combine: Combine::Join,
                };
                self.call_lifted(node, call.function, &lift, &operands)
            }
            _ => unreachable!("the front end gives each method its controls"),
        }
    }

    /// One call on the whole slice, since tracing makes vector code of it.
    fn reduce_sum(&mut self, closure: Closure<'_>, slice: &Value) -> Outcome<Value> {
        let supplied = match slice.dims()[0] {
            0 => return Ok(Value::Scalar(Scalar::ZERO)),
            len => [
                slice.clone(),
                Value::Scalar(Scalar::ONE),
                Value::Scalar((len as f64).into()),
            ],
        };
        self.call(
            closure.node,
            closure.function,
            &[&supplied, closure.arguments].concat(),
        )
    }

    fn bind_closure(
        &self,
        closure: Closure<'_>,
        layout: Layout,
    ) -> Outcome<(Callback, Vec<Scalar>)> {
        self.callback(closure.node, closure.function, layout, closure.arguments)
    }

    fn solve_ode(
        &mut self,
        closure: Closure<'_>,
        operands: &[Value],
        stiff: bool,
        [relative_tolerance, absolute_tolerance, steps]: [f64; 3],
    ) -> Outcome<Value> {
        let [state, rates @ .., start, times] = operands else {
            unreachable!("an ODE has its operands")
        };
        if let Some(odd) = rates.iter().find(|rates| rates.dims() != state.dims()) {
            return Err(mismatch(state.dims(), odd.dims()));
        }
        let [state, start, times] = [state, start, times].map(Value::scalars);
        let states = state.len();
        let rates = rates.first().map_or(&[][..], Value::scalars);
        if states == 0 || times.is_empty() {
            return Err(
                Severity::Reject.fault("an ODE needs at least one state and one output time")
            );
        }
        let layout = Layout {
            given: 1,
            states,
            rates: rates.len(),
            results: states,
            ..Layout::default()
        };
        let (system, arguments) = self.bind_closure(closure, layout)?;
        let inputs = [state, &arguments, start, times, rates];
        let ode = Ode {
            system,
            stiff,
            states,
            arguments: arguments.len(),
            times: times.len(),
            relative_tolerance,
            absolute_tolerance,
            max_steps: steps as u64,
            sensitivities: self.arithmetic.differentiates() && inputs.into_iter().any(varies),
            state_varies: varies(state) || varies(start),
        };
        let solution = self.routine(
            self.key(closure.node),
            &Operation::Ode(Arc::new(ode)),
            &inputs,
        )?;
        Ok(Value::new(&[times.len(), states], solution))
    }

    fn find_root(
        &mut self,
        closure: Closure<'_>,
        guess: &Value,
        tolerance: f64,
        steps: f64,
    ) -> Outcome<Value> {
        let states = guess.scalars().len();
        if states == 0 {
            return Ok(guess.clone());
        }
        let (system, arguments) = self.bind_closure(
            closure,
            Layout {
                states,
                results: states,
                ..Layout::default()
            },
        )?;
        let root = Operation::Root(Arc::new(Root {
            system,
            tolerance,
            max_steps: steps as u64,
        }));
        Ok(Value::new(
            &[states],
            self.routine(
                self.key(closure.node),
                &root,
                &[guess.scalars(), &arguments],
            )?,
        ))
    }

    fn integrate(
        &mut self,
        closure: Closure<'_>,
        limits: &[Value],
        relative_tolerance: f64,
        absolute_tolerance: f64,
    ) -> Outcome<Value> {
        let (integrand, arguments) = self.bind_closure(
            closure,
            Layout {
                given: 2,
                results: 1,
                ..Layout::default()
            },
        )?;
        let sensitivities = self.arithmetic.differentiates();
        let integral = Integral {
            integrand,
            relative_tolerance,
            absolute_tolerance,
            sensitivities,
        };
        let inputs = [&arguments, limits[0].scalars(), limits[1].scalars()];
        Ok(Value::Scalar(
            self.routine(
                self.key(closure.node),
                &Operation::Integral(Arc::new(integral)),
                &inputs,
            )?[0],
        ))
    }
}

fn varies(scalars: &[Scalar]) -> bool {
    scalars.iter().any(|scalar| scalar.is_symbol())
}

fn check_control(control: f64, may_be_zero: bool) -> Outcome<f64> {
    if control.is_finite() && (control > 0.0 || may_be_zero && control == 0.0) {
        return Ok(control);
    }
    let wanted = if may_be_zero {
        "zero or more"
    } else {
        "positive"
    };
    Err(Severity::Reject.fault(format!(
        "a tolerance, limit or grain size is {control}, but must be {wanted}"
    )))
}
