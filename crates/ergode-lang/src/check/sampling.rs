//! `y ~ distribution(...)`, and its truncation.

use super::frame::Local;
use super::laplace::is_laplace;
use super::{Checker, Value, overload, types_of};
use crate::names::{self, Suffix};
use crate::problem::{Effect, Problem, Refusal, Result};
use crate::program::{Statement, StatementKind, Type};
use crate::source::Span;
use crate::syntax::{Call, Expr, Name};

/// A truncated statement, with its parts in temporaries.
struct Truncated<'t> {
    family: &'t str,
    is_discrete: bool,
    variate: Local,
    arguments: Vec<Local>,
    lower: Option<Local>,
    upper: Option<Local>,
    span: Span,
}

impl Checker<'_> {
    pub(super) fn tilde(
        &mut self,
        call: &Call,
        bounds: [&Option<Expr>; 2],
        span: Span,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        self.frame.permit(Effect::AddToTarget, span)?;
        let family = call.name.text;
        let mass = format!("{family}_lpmf");
        if is_laplace(&mass) {
            if let Some(bound) = bounds.into_iter().flatten().next() {
                return Err(Problem::TruncatedLaplace.at(bound.span));
            }
            let term = self.laplace(&mass, &call.arguments, span)?;
            self.emit(StatementKind::Target(term.expr), span, out);
            return Ok(());
        }
        let [densities, masses] =
            ["lpdf", "lpmf"].map(|suffix| self.functions_named(&format!("{family}_{suffix}")));
        let candidates = [&densities[..], &masses[..]].concat();
        if candidates.is_empty() {
            return Err(self.unknown_distribution(call.name));
        }
        let mut arguments = self.values(&call.arguments)?;
        let types = types_of(&arguments);
        // An int variate could be promoted for a density, but a mass function
        // that fits comes first.
        let has_mass = masses
            .iter()
            .any(|mass| overload::fit(mass, &types).is_some());
        let candidates = if has_mass { masses } else { candidates };
        let density = self
            .resolve(candidates[0].name.text, &candidates, &types, span)?
            .0;

        let is_discrete = density.name.text.ends_with("_lpmf");
        let mut kept = Vec::new();
        if bounds.iter().any(|bound| bound.is_some()) {
            kept = arguments
                .into_iter()
                .map(|argument| self.temporary(argument, span, out))
                .collect();
            arguments = kept.iter().map(|&local| self.read(local, span)).collect();
            // A temporary would hide which data are observed.
            if self.distributions.is_some() {
                arguments[0] = self.value(&call.arguments[0])?;
            }
        }
        let term = self.invoke(density.name.text, &[density], arguments, true, span)?;
        let bound_type = if is_discrete { Type::INT } else { Type::REAL };
        let [lower, upper] = bounds.map(|bound| {
            let bound = self
                .value(bound.as_ref()?)
                .and_then(|bound| bound.require(bound_type, "a truncation bound"));
            Some(bound.map(|bound| self.temporary(bound, span, out)))
        });
        let lower = lower.transpose()?;
        let upper = upper.transpose()?;
        self.note_distribution(&term.expr, [lower, upper])?;
        self.emit(StatementKind::Target(term.expr), span, out);

        if let Some((&variate, arguments)) = kept.split_first() {
            let truncated = Truncated {
                family,
                is_discrete,
                variate,
                arguments: arguments.into(),
                lower,
                upper,
                span,
            };
            self.truncate(&truncated, out)?;
        }
        Ok(())
    }

    fn unknown_distribution(&self, name: Name) -> Box<Refusal> {
        let problem = match name.text.rsplit_once('_') {
            Some((family, _)) if Suffix::of(name.text).is_probability() => {
                Problem::SuffixAfterTilde(family.into())
            }
            _ => {
                let densities = self
                    .function_names()
                    .filter(|name| Suffix::of(name) == Suffix::Density);
                let families = densities.filter_map(|name| Some(name.rsplit_once('_')?.0));
                Problem::UnknownDistribution {
                    name: name.text.into(),
                    nearest: names::nearest(name.text, families),
                }
            }
        };
        problem.at(name.span)
    }

    /// Adds minus infinity if the variate is outside the bounds, and otherwise
    /// renormalises.
    fn truncate(&mut self, truncated: &Truncated, out: &mut Vec<Statement>) -> Result<()> {
        let &Truncated {
            variate,
            lower,
            upper,
            span,
            ..
        } = truncated;
        let mut parts = vec![self.read(variate, span)];
        for (bound, absent) in [(lower, f64::NEG_INFINITY), (upper, f64::INFINITY)] {
            parts.push(match bound {
                Some(bound) => self.read(bound, span),
                None => self.number(absent, Type::REAL, span),
            });
        }
        let condition = self.library_value("_any_outside", parts, span)?.expr;
        let mut then = Vec::new();
        let mut otherwise = Vec::new();
        let impossible = self.number(f64::NEG_INFINITY, Type::REAL, span).expr;
        self.emit(StatementKind::Target(impossible), span, &mut then);

        let is_container = |local: &Local| local.ty.rank() > 0;
        let container = truncated.arguments.iter().copied().find(is_container);
        let mapped = match self.distributions {
            Some(_) => container.or(Some(variate).filter(is_container)),
            // A log cdf sums over its elements, but a difference of two must be
            // taken for each.
            None => container.filter(|_| lower.is_some() && upper.is_some()),
        };
        let renormalise = match mapped {
            Some(container) => self.loop_over(container, span, |checker, counter| {
                let log_mass = checker.log_mass(truncated, Some(counter))?;
                let mut body = Vec::new();
                let subtraction = checker.subtract_from_target(log_mass, span)?;
                checker.emit(subtraction, span, &mut body);
                Ok(body)
            })?,
            None if container.is_none() && is_container(&variate) => {
                let whole = self.read(variate, span);
                let factors = vec![
                    self.library_value("size", vec![whole], span)?,
                    self.log_mass(truncated, None)?,
                ];
                let total = self.library_value("multiply", factors, span)?;
                self.subtract_from_target(total, span)?
            }
            _ => {
                let log_mass = self.log_mass(truncated, None)?;
                self.subtract_from_target(log_mass, span)?
            }
        };
        self.emit(renormalise, span, &mut otherwise);
        self.emit(
            StatementKind::If {
                condition,
                then,
                otherwise,
            },
            span,
            out,
        );
        Ok(())
    }

    fn subtract_from_target(&mut self, value: Value, span: Span) -> Result<StatementKind> {
        Ok(StatementKind::Target(
            self.library_value("minus", vec![value], span)?.expr,
        ))
    }

    /// The log probability of the range, for the element at `counter` or else
    /// summed over all.
    fn log_mass(&mut self, truncated: &Truncated, counter: Option<Local>) -> Result<Value> {
        let span = truncated.span;
        let upper = truncated.upper.map(|upper| self.read(upper, span));
        let lower = match truncated.lower.map(|lower| self.read(lower, span)) {
            // The bound itself has mass, and is inside the range.
            Some(lower) if truncated.is_discrete => Some(self.less_one(lower)?),
            lower => lower,
        };
        let mut log_cdf = |suffix, bound| self.log_cdf(truncated, suffix, bound, counter);
        match (lower, upper) {
            (Some(lower), Some(upper)) => {
                let ends = vec![log_cdf("lcdf", upper)?, log_cdf("lcdf", lower)?];
                self.library_value("log_diff_exp", ends, span)
            }
            (Some(lower), None) => log_cdf("lccdf", lower),
            (None, Some(upper)) => log_cdf("lcdf", upper),
            (None, None) => unreachable!("a truncation has a bound"),
        }
    }

    fn log_cdf(
        &mut self,
        truncated: &Truncated,
        suffix: &str,
        bound: Value,
        counter: Option<Local>,
    ) -> Result<Value> {
        let span = truncated.span;
        let name = format!("{}_{suffix}", truncated.family);
        if self.functions_named(&name).is_empty() {
            return Err(Problem::TruncationNeeds(name).at(span));
        }
        let mut arguments = vec![bound];
        for &argument in &truncated.arguments {
            arguments.push(match counter {
                Some(counter) if argument.ty.rank() > 0 => self.element(argument, counter, span)?,
                _ => self.read(argument, span),
            });
        }
        self.call_named(&name, arguments, span)
    }
}
