//! The embedded Laplace functions. Their calls are checked, but a program that
//! has one cannot be run.

use super::forms::{INTS, Input, any, data};
use super::higher_order::Callback;
use super::{Checker, Origin, Value, origin_of};
use crate::names;
use crate::problem::{Problem, Result};
use crate::program::{Base, Type};
use crate::source::Span;
use crate::syntax::{Expr, ExprKind};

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

pub(super) fn is_laplace(name: &str) -> bool {
    name.starts_with("laplace_") && names::is_builtin(name)
}

impl Checker<'_> {
    pub(super) fn laplace(&mut self, name: &str, arguments: &[Expr], span: Span) -> Result<Value> {
        let family: &[Input] = match name {
            _ if name.contains("neg_binomial") => {
                &[OUTCOMES, GROUPS, any("the precision", Type::VECTOR), MEAN]
            }
            _ if name.contains("bernoulli") || name.contains("poisson") => {
                &[OUTCOMES, GROUPS, MEAN]
            }
            _ => &[],
        };
        let mut usage: Vec<_> = match family {
            [] => vec!["a likelihood function", "a tuple of its further arguments"],
            _ => family.iter().map(|input| input.what).collect(),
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
        let mut values = match family {
            [] => self.forwarded(
                likelihood,
                &[any("the latent values", Type::VECTOR)],
                Type::REAL,
            )?,
            _ => self.inputs(likelihood, family)?,
        };
        self.inputs(&rest[..1], &[BLOCK_SIZE])?;
        values.extend(self.forwarded(&rest[1..], &[], Type::MATRIX)?);
        if let Some(controls) = rest.get(3) {
            let wanted = Type::tuple(CONTROLS.map(|input| input.ty).into());
            self.value(controls)?.require(wanted, "the controls")?;
            self.inputs(&members(controls, CONTROLS.len()), &CONTROLS)?;
        }

        let origin = origin_of(&values);
        let result = match name {
            _ if name.contains("marginal") => Type::REAL,
            _ if name.contains("solve") && origin != Origin::Data => {
                return Err(Problem::NotData(format!("what `{name}` passes on")).at(span));
            }
            _ if name.contains("solve") => Type::tuple(vec![Type::VECTOR, Type::MATRIX]),
            _ => Type::VECTOR,
        };
        self.unsupported.get_or_insert_with(|| {
            Problem::UnsupportedFunction(name.into())
                .at(span)
                .diagnostic()
        });
        let placeholder = self.number(f64::NAN, Type::REAL, span).expr;
        Ok(self.unpacked(placeholder, result, origin))
    }

    /// Checks a function's name and the tuple after it, whose members it takes
    /// after what is `supplied`.
    fn forwarded(
        &mut self,
        pair: &[Expr],
        supplied: &[Input],
        returned: Type,
    ) -> Result<Vec<Value>> {
        let tuple = self.value(&pair[1])?;
        let Type {
            base: Base::Tuple(types),
            array_rank: 0,
        } = tuple.ty
        else {
            return Err(tuple.wrong_type("the arguments to pass on", "a tuple"));
        };
        let values = self.values(&members(&pair[1], types.len()))?;
        self.callee(
            &pair[0],
            Callback {
                returned,
                is_sum: false,
                is_exact: false,
            },
            supplied,
            &values,
        )?;
        Ok(values)
    }
}

/// An expression for each member. Those of a literal are its own, so each is
/// judged as data or not alone.
fn members<'s>(tuple: &Expr<'s>, count: usize) -> Vec<Expr<'s>> {
    let member = |number| Expr {
        span: tuple.span,
        kind: ExprKind::Member(Box::new(tuple.clone()), number),
    };
    if let ExprKind::Tuple(members) = &tuple.kind {
        members.clone()
    } else {
        (1..=count).map(member).collect()
    }
}
