//! The embedded Laplace functions.
//!
//! The covariance function is called like any other, and the library checks the
//! controls and holds the built-in likelihoods. What is left is one node.

use super::forms::{INTS, Input, any, data};
use super::higher_order::Callback;
use super::instance::Callee;
use super::tuple::member_of;
use super::{Checker, Origin, Value, exprs_of, origin_of, types_of};
use crate::names;
use crate::problem::{Problem, Result};
use crate::program::{self, Base, HigherOrder, Method, Type};
use crate::source::Span;
use crate::syntax::{Expr, ExprKind};

const LATENTS: Input = any("the latent values", Type::VECTOR);
const PRECISION: Input = any("the precision", Type::VECTOR);
const OUTCOMES: Input = any("the outcomes", INTS);
const GROUPS: Input = any("the groups", INTS);
const MEAN: Input = any("the prior mean", Type::VECTOR);
const BLOCK_SIZE: Input = data("the size of the Hessian's blocks", Type::INT);
const CONTROLS: [Input; 6] = [
    any("the initial guess", Type::VECTOR),
    data("the tolerance", Type::REAL),
    data("the step limit", Type::INT),
    data("the solver's number", Type::INT),
    data("the step limit of the line search", Type::INT),
    data("whether other solvers may be tried", Type::INT),
];

/// The built-in likelihoods, each with its arguments.
const FAMILIES: [(&str, &[Input]); 3] = [
    ("poisson_log", &[OUTCOMES, GROUPS, MEAN]),
    ("bernoulli_logit", &[OUTCOMES, GROUPS, MEAN]),
    ("neg_binomial_2_log", &[OUTCOMES, GROUPS, PRECISION, MEAN]),
];

pub(super) fn is_laplace(name: &str) -> bool {
    name.starts_with("laplace_") && names::is_builtin(name)
}

impl<'a> Checker<'a> {
    pub(super) fn laplace(&mut self, name: &str, arguments: &[Expr], span: Span) -> Result<Value> {
        let family = FAMILIES.iter().find(|(family, _)| name.contains(family));
        let mut usage: Vec<_> = match family {
            None => vec!["a likelihood function", "a tuple of its further arguments"],
            Some((_, inputs)) => inputs.iter().map(|input| input.what).collect(),
        };
        let likelihood_len = usage.len();
        usage.extend([
            BLOCK_SIZE.what,
            "a covariance function",
            "a tuple of its arguments",
        ]);
        usage.extend(name.contains("_tol").then_some("a tuple of controls"));
        if arguments.len() != usage.len() {
            return Err(Problem::SolverArguments {
                name: name.into(),
                usage: usage.join(", "),
            }
            .at(span));
        }

        let (likelihood, rest) = arguments.split_at(likelihood_len);
        let (callee, passed) = match family {
            None => self.forwarded(likelihood, &[LATENTS], Type::REAL)?,
            Some((family, inputs)) => {
                let passed = self.inputs(likelihood, inputs)?;
                (self.built_in(family, &passed, span)?, passed)
            }
        };
        let (operands, prior_origin) = self.laplace_operands(rest, span)?;
        let origin = origin_of(&passed).max(prior_origin);
        let mut origins = vec![Origin::Data];
        origins.extend(passed.iter().map(|value| value.origin));
        let is_marginal = name.contains("marginal");
        let call = HigherOrder {
            method: Method::Laplace { is_marginal },
            arguments: exprs_of(self.pass(passed, &callee.fit)?),
            function: self.instances.request(callee, origins.into_iter(), span)?,
            operands: exprs_of(vec![operands]),
            controls: Vec::new(),
        };
        let expr = self.expr(program::ExprKind::HigherOrder(Box::new(call)), span);
        if is_marginal {
            return Ok(Value::new(expr, Type::REAL, origin));
        }
        let moments = vec![Value::new(expr, Type::MATRIX, origin)];
        if name.ends_with("_rng") {
            return self.library_value("_laplace_rng", moments, span);
        }
        if origin != Origin::Data {
            return Err(Problem::NotData(format!("what `{name}` passes on")).at(span));
        }
        self.library_value("_laplace_solution", moments, span)
    }

    fn built_in(&self, family: &str, passed: &[Value], span: Span) -> Result<Callee<'a>> {
        let name = format!("_{family}_likelihood");
        let mut types = types_of(passed);
        types.insert(0, LATENTS.ty);
        let (function, fit) = self.resolve(&name, &self.functions_named(&name), &types, span)?;
        Ok(Callee {
            function,
            fit,
            drops_constants: false,
        })
    }

    /// Checks all that follows the likelihood. The origin is the covariance's.
    fn laplace_operands(&mut self, written: &[Expr], span: Span) -> Result<(Value, Origin)> {
        let mut operands = self.inputs(&written[..1], &[BLOCK_SIZE])?;
        let (Callee { function, .. }, passed) = self.forwarded(&written[1..], &[], Type::MATRIX)?;
        let name = function.name.text;
        let covariance = self
            .invoke(name, &[function], passed, false, span)?
            .into_value(name)?;
        let origin = covariance.origin;
        operands.push(covariance);
        if let Some(controls) = written.get(3) {
            let wanted = Type::tuple(CONTROLS.map(|input| input.ty).into());
            operands.push(self.value(controls)?.require(wanted, "the controls")?);
            for (member, input) in self.members(controls)?.iter().zip(CONTROLS) {
                if input.is_data && member.origin != Origin::Data {
                    return Err(Problem::NotData(input.what.into()).at(member.expr.span));
                }
            }
        }
        let operands = self.library_value("_laplace_operands", operands, span)?;
        Ok((operands, origin))
    }

    /// Checks a function's name and the tuple after it, whose members it takes
    /// after what is `supplied`.
    fn forwarded(
        &mut self,
        pair: &[Expr],
        supplied: &[Input],
        returned: Type,
    ) -> Result<(Callee<'a>, Vec<Value>)> {
        let values = self.members(&pair[1])?;
        let callback = Callback {
            returned,
            is_sum: false,
            is_exact: false,
        };
        let callee = self.callee(&pair[0], callback, supplied, &values)?;
        Ok((callee, values))
    }

    /// A value for each member of a tuple, to be evaluated in order. Those of a
    /// literal are its own, so each is judged as data or not alone.
    fn members(&mut self, written: &Expr) -> Result<Vec<Value>> {
        if let ExprKind::Tuple(members) = &written.kind {
            return members.iter().map(|member| self.value(member)).collect();
        }
        let span = written.span;
        let tuple = self.value(written)?;
        let whole = tuple.ty;
        let Type {
            base: Base::Tuple(types),
            array_rank: 0,
        } = whole
        else {
            return Err(tuple.wrong_type("the arguments to pass on", "a tuple"));
        };
        let mut before = Vec::new();
        let mut leaves = tuple.into_leaves(&mut before).into_iter();
        let mut members = Vec::new();
        for number in 1..=types.len() {
            let (ty, own) = member_of(whole, number, span)?;
            let own = leaves.by_ref().take(own.len()).collect();
            members.push(self.join_leaves(std::mem::take(&mut before), own, ty, span));
        }
        Ok(members)
    }
}
