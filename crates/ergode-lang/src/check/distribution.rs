//! Finding the `_rng` and the log cdfs that go with a call of a density.

use super::call::library_functions;
use super::frame::Local;
use super::instance::Callee;
use super::{Checker, Origin};
use crate::problem::Result;
use crate::program::{Distribution, Expr, ExprKind, Family, FunctionId, Type};
use crate::source::Span;
use crate::syntax::{Body, Function};

impl<'a> Checker<'a> {
    /// Records the distribution of a call in a generative program, if it has one.
    pub(super) fn note_distribution(
        &mut self,
        call: &Expr,
        truncation: [Option<Local>; 2],
    ) -> Result<()> {
        let ExprKind::Call(id, _) = call.kind else {
            return Ok(());
        };
        if self.distributions.is_none() || self.frame.in_library() {
            return Ok(());
        }
        let name = self.instances.callee(id).0.name.text;
        let Some((family, suffix @ ("lpdf" | "lpmf" | "lcdf" | "lccdf"))) = name.rsplit_once('_')
        else {
            return Ok(());
        };
        let types = self.types_for_one_variate(id);
        let span = call.span;
        let private = Vec::from_iter(library_functions(&format!("_{family}_like_rng")));
        let like_variate = self.instance_for(&private, &types, span)?;
        let mut named = |suffix: &str, types: &[Type]| {
            let candidates = self.functions_named(&format!("{family}_{suffix}"));
            self.instance_for(&candidates, types, span)
        };
        let rng = match like_variate {
            None => named("rng", &types[1..])?,
            found => found,
        };
        let pmf = match suffix {
            "lpmf" => named(suffix, &types)?,
            _ => None,
        };
        let tails = named("lcdf", &types)?.zip(named("lccdf", &types)?);
        let distribution = Distribution {
            is_tail: suffix.ends_with("cdf"),
            is_discrete: suffix == "lpmf",
            pmf,
            rng,
            rng_takes_variate: like_variate.is_some(),
            tails: tails.map(Into::into),
            truncation: truncation.map(|bound| Some(bound?.slot)),
        };
        let distributions = self.distributions.get_or_insert_default();
        distributions.insert(call.id, distribution);
        Ok(())
    }

    fn types_for_one_variate(&self, density: FunctionId) -> Vec<Type> {
        let (function, passed) = self.instances.callee(density);
        let ranks = Family::of_density(function.name.text)
            .filter(|_| function.header.in_library())
            .and_then(Family::ranks_for_one_variate);
        let of_one = |(index, ty): (usize, Type)| match ranks.map(|ranks| ranks[index]) {
            None => ty,
            Some(0) if ty.is_discrete() => Type::INT,
            Some(0) => Type::REAL,
            Some(1) => Type::VECTOR,
            Some(_) => Type::MATRIX,
        };
        let types = passed.iter().map(|passed| passed.ty);
        types.enumerate().map(of_one).collect()
    }

    /// The overload that takes these types as they are, if there is one.
    fn instance_for(
        &mut self,
        candidates: &[&'a Function<'a>],
        types: &[Type],
        span: Span,
    ) -> Result<Option<FunctionId>> {
        let Ok((function, fit)) = self.resolve("", candidates, types, span) else {
            return Ok(None);
        };
        let is_plain = fit.mapped_over.is_none() && types.iter().all(|ty| ty.is_plain());
        if !is_plain || matches!(function.body, Body::Absent | Body::Constant(_)) {
            return Ok(None);
        }
        let callee = Callee {
            function,
            fit,
            drops_constants: false,
        };
        let origins = types.iter().map(|_| Origin::Parameter);
        self.instances.request(callee, origins, span).map(Some)
    }
}
