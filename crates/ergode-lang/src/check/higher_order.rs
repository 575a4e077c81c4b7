//! Calls of the functions that take a function: the solvers, `reduce_sum` and
//! `map_rect`.

use super::call::require_data;
use super::forms::{Form, Input, Rest};
use super::instance::Callee;
use super::{Checker, Origin, Value, exprs_of, origin_of, types_of};
use crate::names::{self, Suffix};
use crate::problem::{Effect, Problem, Result};
use crate::program::{Expr, ExprKind, HigherOrder, Method, Type};
use crate::source::Span;
use crate::syntax::{self, Call};

/// What is asked of a function that is passed by name.
pub(super) struct Callback {
    pub returned: Type,
    /// Whether it may be a density.
    pub is_sum: bool,
    /// Whether even the arguments that are passed on cannot be promoted.
    pub is_exact: bool,
}

impl<'a> Checker<'a> {
    pub(super) fn higher_order(&mut self, form: &Form, call: &Call, span: Span) -> Result<Value> {
        let miscounted = || {
            Problem::SolverArguments {
                name: call.name.text.into(),
                usage: format!("a function, {}", form.usage()),
            }
            .at(span)
        };
        if call.bar {
            return Err(Problem::BarNotAllowed(call.name.text.into()).at(call.name.span));
        }
        let (name, rest) = call.arguments.split_first().ok_or_else(miscounted)?;
        let (operands, rest) = rest
            .split_at_checked(form.operands.len())
            .ok_or_else(miscounted)?;
        let (controls, arguments) = form.split(rest).ok_or_else(miscounted)?;

        let mut supplied = form.supplied.to_vec();
        let mut origins = vec![Origin::Data; form.supplied.len()];
        let operands = if form.method == Method::ReduceSum {
            let slice = self.value(&operands[0])?;
            let input = form.operands[0];
            if slice.ty.array_rank == 0 || !slice.ty.is_plain() {
                return Err(
                    slice.wrong_type(input.what, "an array of ints, reals, vectors or matrices")
                );
            }
            supplied.insert(
                0,
                Input {
                    ty: slice.ty,
                    is_data: slice.origin == Origin::Data,
                    ..input
                },
            );
            origins.insert(0, slice.origin);
            vec![slice]
        } else {
            self.inputs(operands, form.operands)?
        };
        let controls = self.controls(form, controls, span)?;
        let arguments = match form.rest {
            Rest::Fixed(inputs, _) => self.inputs(arguments, inputs)?,
            _ => self.values(arguments)?,
        };

        let callback = Callback {
            returned: form.returned,
            is_sum: form.method == Method::ReduceSum,
            is_exact: matches!(form.rest, Rest::Fixed(..)),
        };
        let callee = self.callee(name, callback, &supplied, &arguments)?;
        let origin = origin_of(&operands).max(origin_of(&arguments));
        origins.extend(arguments.iter().map(|argument| argument.origin));
        let arguments = exprs_of(self.pass(arguments, &callee.fit)?);
        let function = self
            .instances
            .request(callee, origins.into_iter(), name.span)?;
        let call = HigherOrder {
            method: form.method,
            function,
            operands: exprs_of(operands),
            controls,
            arguments,
        };
        Ok(Value::new(
            self.expr(ExprKind::HigherOrder(Box::new(call)), span),
            form.result(),
            origin,
        ))
    }

    pub(super) fn inputs(
        &mut self,
        written: &[syntax::Expr],
        inputs: &[Input],
    ) -> Result<Vec<Value>> {
        written
            .iter()
            .zip(inputs)
            .map(|(expr, &input)| self.input(expr, input))
            .collect()
    }

    fn input(&mut self, expr: &syntax::Expr, Input { what, ty, is_data }: Input) -> Result<Value> {
        let value = self.value(expr)?.require(ty, what)?;
        if is_data && value.origin != Origin::Data {
            return Err(Problem::NotData(what.into()).at(expr.span));
        }
        Ok(Value { ty, ..value })
    }

    fn controls(&mut self, form: &Form, written: &[syntax::Expr], span: Span) -> Result<Vec<Expr>> {
        let control = |(position, &(input, default)): (usize, &(Input, f64))| {
            let ty = if let Rest::Fixed(..) = form.rest {
                input.ty.promoted()
            } else {
                input.ty
            };
            Ok(match written.get(position) {
                Some(expr) => self.input(expr, Input { ty, ..input })?.expr,
                None => self.number(default, ty, span).expr,
            })
        };
        form.controls.iter().enumerate().map(control).collect()
    }

    /// The overload of the function that is named, which takes what is supplied
    /// with no promotion.
    pub(super) fn callee(
        &self,
        name: &syntax::Expr,
        Callback {
            returned,
            is_sum,
            is_exact,
        }: Callback,
        supplied: &[Input],
        arguments: &[Value],
    ) -> Result<Callee<'a>> {
        let span = name.span;
        let wanted: Vec<Type> = supplied
            .iter()
            .map(|input| input.ty)
            .chain(types_of(arguments))
            .collect();
        let unfit = || {
            Problem::UnfitCallback {
                wanted: wanted.clone(),
                result: returned,
            }
            .at(span)
        };
        let syntax::ExprKind::Variable(written) = name.kind else {
            return Err(unfit());
        };
        match Suffix::of(written) {
            Suffix::None | Suffix::Cdf | Suffix::LogCdf => {}
            Suffix::Density if is_sum => {}
            Suffix::Unnormalised if is_sum => self.frame.permit(Effect::DropConstants, span)?,
            _ => return Err(unfit()),
        }
        let normalised = names::normalised(written);
        let name = normalised.as_deref().unwrap_or(written);
        let candidates = self.user_functions.get(name).ok_or_else(unfit)?;
        let (function, fit) = self
            .resolve(name, candidates, &wanted, span)
            .map_err(|refusal| match refusal.problem {
                Problem::Ambiguous { .. } => refusal,
                _ => unfit(),
            })?;
        let exact = if is_exact {
            wanted.len()
        } else {
            supplied.len()
        };
        let promotes = fit
            .arguments
            .iter()
            .zip(&wanted[..exact])
            .any(|(passed, &ty)| passed.ty != ty);
        let wants_data = function
            .parameters
            .iter()
            .zip(supplied)
            .any(|(parameter, input)| parameter.data_only && !input.is_data);
        let callee = Callee {
            function,
            fit,
            drops_constants: normalised.is_some() && self.frame.drops_constants(),
        };
        if promotes || wants_data || callee.result() != Some(returned) {
            return Err(unfit());
        }
        require_data(function, arguments)?;
        Ok(callee)
    }
}
