//! Every warning, and its wording.

use super::support::Domain;
use super::{Severity, Warning};
use crate::problem::{Wording, say};
use crate::source::{Diagnostic, Span};

/// The strings are the names of variables, unless they say otherwise.
pub(super) enum Mistake {
    Unused {
        name: String,
        is_proper: bool,
    },
    OnlyInPrior(String),
    NoPrior(String, Flat),
    SecondPrior(String),
    RepeatedInLoop(String),
    MissingJacobian(String),
    EmptyRange(String),
    OutsideDomain {
        /// `None` for a constant.
        name: Option<String>,
        family: String,
        /// `None` for the variate.
        role: Option<&'static str>,
        domain: Domain,
    },
    IntegerDivision,
    ChainedComparison,
    AssignedToItself,
    ReadBeforeAssigned(String),
    NeverAssigned(String),
}

/// What to make of a flat prior.
pub(super) enum Flat {
    Usual,
    /// The other parameters have priors, but for any coefficients.
    Exception,
    /// This family of densities has a limit as the parameter grows.
    Limit(String),
    /// The parameter is multiplied by this one.
    Scaled(String),
}

impl Mistake {
    pub fn at(self, span: Span) -> Warning {
        let (message, help) = self.wording();
        Warning {
            diagnostic: Diagnostic {
                message,
                span,
                help,
            },
            severity: match self {
                Mistake::NoPrior(_, Flat::Usual) => Severity::Pedantic,
                Mistake::NoPrior(_, Flat::Exception) => Severity::Note,
                _ => Severity::Warning,
            },
        }
    }

    fn wording(&self) -> Wording {
        use Mistake::*;
        match self {
            Unused {
                name,
                is_proper: true,
            } => say!(
                "the parameter `{name}` is never used",
                "use it, or remove it"
            ),
            Unused { name, .. } => say!(
                "the parameter `{name}` is not used in the log density, so the posterior is improper",
                "use it in the model block, or remove it"
            ),
            OnlyInPrior(name) => say!(
                "the parameter `{name}` is not used except in its own prior, so the data say nothing about it",
                "use it in the rest of the model, or remove it"
            ),
            NoPrior(name, Flat::Usual | Flat::Exception) => say!(
                "the parameter `{name}` has no prior, so it gets a flat one",
                "give it a prior in the model block, unless you mean that"
            ),
            NoPrior(name, Flat::Limit(family)) => say!(
                "the parameter `{name}` has no prior, and `{family}` levels off as it grows, so the posterior \
                 is improper",
                "give it a prior in the model block"
            ),
            NoPrior(name, Flat::Scaled(scale)) => say!(
                "the parameter `{name}` has no prior, so it can grow without limit as `{scale}` shrinks",
                "give it one, such as `{name} ~ std_normal();`"
            ),
            SecondPrior(name) => say!(
                "this gives `{name}` a second prior, and the two are multiplied",
                "remove one, or check whether it was meant for another parameter"
            ),
            RepeatedInLoop(counter) => say!(
                "this density does not depend on `{counter}`, so the loop counts it again in each iteration",
                "move it out of the loop, or index it with `{counter}`"
            ),
            MissingJacobian(name) => say!(
                "this is a nonlinear function of the parameter `{name}`, so its density needs a Jacobian",
                "declare it as the parameter and compute `{name}` from it, or add the log of its absolute \
                 derivative to `target`"
            ),
            EmptyRange(name) => say!(
                "the bounds of `{name}` leave it no values",
                "make the lower bound less than the upper one"
            ),
            OutsideDomain {
                name,
                family,
                role,
                domain,
            } => outside_domain(name.as_deref(), family, *role, *domain),
            IntegerDivision => say!(
                "integer division drops the remainder before this is used as a real",
                "make one side a real, as in `1.0 * a / b`, or write `%/%` if the remainder should go"
            ),
            ChainedComparison => say!(
                "this compares the 0 or 1 from the first comparison with the last value",
                "write `a < b && b < c`"
            ),
            AssignedToItself => say!("this assigns a variable to itself, which does nothing"),
            ReadBeforeAssigned(name) => say!(
                "`{name}` is used before it has a value",
                "assign to it first, as a variable does not start at zero"
            ),
            NeverAssigned(name) => say!(
                "`{name}` is never given a value",
                "assign to it, or remove it"
            ),
        }
    }
}

fn outside_domain(name: Option<&str>, family: &str, role: Option<&str>, domain: Domain) -> Wording {
    let (values, declaration) = describe(domain);
    match (name, role) {
        (Some(name), None) => say!(
            "the support of this prior does not match the declaration of `{name}`, which would have to be \
             {values}",
            "declare `{name}` {declaration}, or choose another prior"
        ),
        (Some(name), Some(role)) => say!(
            "{role} of `{family}` must be {values}, but the declaration of `{name}` \
             does not ensure that",
            "declare `{name}` {declaration}"
        ),
        (None, role) => {
            let role = role.unwrap_or("the variate");
            say!("{role} of `{family}` must be {values}")
        }
    }
}

/// What the values are, and how to declare a parameter that has them.
fn describe(domain: Domain) -> (String, String) {
    let bounded = |values: String, bounds: String| (values, format!("with `<{bounds}>`"));
    let typed = |values: &str, types: &str| (values.into(), format!("as {types}"));
    match domain {
        Domain::Positive => bounded("positive".into(), "lower=0".into()),
        Domain::Interval(low, f64::INFINITY) => {
            bounded(format!("at least {low}"), format!("lower={low}"))
        }
        Domain::Interval(f64::NEG_INFINITY, high) => {
            bounded(format!("at most {high}"), format!("upper={high}"))
        }
        Domain::Interval(low, high) => bounded(
            format!("between {low} and {high}"),
            format!("lower={low}, upper={high}"),
        ),
        Domain::Simplex => typed("a simplex", "a `simplex`"),
        Domain::Ordered => typed("in increasing order", "`ordered`"),
        Domain::Symmetric => typed("symmetric", "a `cov_matrix` or a `corr_matrix`"),
        Domain::LowerTriangular => typed(
            "a Cholesky factor",
            "a `cholesky_factor_cov` or a `cholesky_factor_corr`",
        ),
    }
}
