//! Parameters that are unused, that have no prior, or whose prior lacks a
//! Jacobian.

use rustc_hash::FxHashMap;

use super::flow::{Flow, Names, reads};
use super::wording::Mistake;
use super::{Density, Findings, Parameter, Program, flat};
use crate::names::{self, Suffix};
use crate::program::Type;
use crate::syntax::{BlockKind, Constraint, DeclaredType, Expr, ExprKind, Parts, Structure};

pub(super) fn find(program: &Program, findings: &mut Findings) {
    // Such a program computes quantities from the draws of another.
    let is_empty = |block| program.tree.block(block).is_empty();
    let only_generates = is_empty(BlockKind::Model) && !is_empty(BlockKind::GeneratedQuantities);
    if program.parameters.is_empty() || only_generates {
        return;
    }
    let priors = Priors::new(program);
    priors.find_unused_and_flat(findings);
    priors.find_missing_jacobians(findings);
}

struct Priors<'p, 'a> {
    program: &'p Program<'a>,
    flow: Flow<'a>,
    /// The densities that reach the target.
    densities: Vec<Density<'a>>,
    /// The variables that the log density depends on.
    used: Names<'a>,
    /// The variables that depend on parameters.
    varying: Names<'a>,
    /// The variables in terms that are not Stan's own densities. Any such term
    /// may be a prior or a Jacobian.
    in_other_terms: Names<'a>,
}

impl<'p, 'a> Priors<'p, 'a> {
    fn new(program: &'p Program<'a>) -> Self {
        let flow = Flow::new(program);
        let mut densities = flow.tildes.clone();
        let in_tildes = flow.tildes.iter().flat_map(|tilde| tilde.arguments);
        let roots = in_tildes.chain(flow.terms.iter().chain(&flow.controls).copied());
        let used = flow.sources(roots, |expr| {
            densities.extend(Density::called(expr));
            expr.parts()
        });

        let in_users_densities = densities
            .iter()
            .filter(|density| program.is_users_family(density.family))
            .flat_map(|density| &density.arguments[1..]);
        let roots = flow.terms.iter().copied().chain(in_users_densities);
        let in_other_terms = flow.sources(roots, |expr| match &expr.kind {
            ExprKind::Call(call) if Suffix::of(call.name.text).is_probability() => Parts::new(),
            _ => expr.parts(),
        });
        let parameters = program.parameters.keys().copied();
        let varying = flow.results(parameters, |expr| real_parts(program, expr));
        Priors {
            program,
            flow,
            densities,
            used,
            varying,
            in_other_terms,
        }
    }

    fn varies(&self, expr: &'a Expr<'a>) -> bool {
        reads(expr, &self.varying, &|expr| real_parts(self.program, expr))
    }

    fn variates(&self) -> impl Iterator<Item = &'a Expr<'a>> {
        self.densities.iter().map(Density::variate)
    }

    /// The variables that may hold observations.
    fn data_containers(&self) -> impl Iterator<Item = (&'a str, Type)> {
        [BlockKind::Data, BlockKind::TransformedData]
            .into_iter()
            .flat_map(|block| self.program.tree.variables(block))
            .map(|(name, declared)| (name.text, declared.ty))
            .filter(|(_, ty)| ty.rank() > 0)
    }

    fn find_unused_and_flat(&self, findings: &mut Findings) {
        let in_variates = self
            .flow
            .sources(self.variates(), |expr| real_parts(self.program, expr));
        let has_prior = |name| in_variates.contains(name) || self.in_other_terms.contains(name);
        let mentions = self.mentions();
        let idle = self.only_in_their_priors(&mentions);
        let mut flat = Vec::new();
        for parameter @ &Parameter { name, declared } in self.program.parameters.values() {
            let is_proper = is_bounded(declared);
            if !self.used.contains(name.text) {
                // A bounded one is a uniform draw, which something may want.
                let is_wanted = mentions.contains_key(name.text) || self.densities.is_empty();
                if !is_proper || !is_wanted {
                    let mistake = Mistake::Unused {
                        name: name.text.into(),
                        is_proper,
                    };
                    findings.push((name.span, mistake));
                }
            } else if idle.contains(name.text) {
                findings.push((name.span, Mistake::OnlyInPrior(name.text.into())));
            } else if !is_proper && !has_prior(name.text) {
                flat.push(*parameter);
            }
        }
        flat::find(self.program, &self.densities, &flat, findings);
    }

    /// How often each parameter is named after its declaration.
    fn mentions(&self) -> FxHashMap<&'a str, usize> {
        let mut mentions = FxHashMap::default();
        let mut count = |expr: &'a Expr<'a>| match expr.kind {
            ExprKind::Variable(name) if self.program.parameters.contains_key(name) => {
                *mentions.entry(name).or_default() += 1;
            }
            _ => {}
        };
        let blocks = &self.program.tree.blocks[BlockKind::Parameters as usize..];
        for statement in blocks.iter().flatten() {
            statement.walk_exprs(&mut count);
        }
        mentions
    }

    /// The parameters that are named only to be given a fixed prior, in a program
    /// that fits the others to data.
    fn only_in_their_priors(&self, mentions: &FxHashMap<&'a str, usize>) -> Names<'a> {
        let data: Names = self.data_containers().map(|(name, _)| name).collect();
        let has_data = |expr| reads(expr, &data, &Expr::parts);
        let is_observed = |variate| has_data(variate) && !self.varies(variate);
        let is_fixed = |argument| !has_data(argument) && !self.varies(argument);
        if !self.variates().any(is_observed) {
            return Names::default();
        }
        let mut priors = FxHashMap::<_, usize>::default();
        for density in &self.densities {
            if let Some(parameter) = self.program.parameter(density.variate())
                && density.arguments[1..].iter().all(is_fixed)
            {
                *priors.entry(parameter.name.text).or_default() += 1;
            }
        }
        priors.retain(|name, count| mentions.get(name) == Some(count));
        priors.into_keys().collect()
    }

    /// A density of a function of parameters is a prior for them only with the
    /// function's Jacobian. It needs none if the variate is linear in some
    /// parameter, is a residual of observations, or just adds to priors that the
    /// parameters have already.
    fn find_missing_jacobians(&self, findings: &mut Findings) {
        let real = |expr| real_parts(self.program, expr);
        let linear = |expr| self.linear_parts(expr);
        let is_plain = |variate: &Expr| self.program.parameter(variate).is_some();
        if self.variates().all(|it| is_plain(it) || !self.varies(it)) {
            return;
        }
        let parameters = self.program.parameters.keys().copied();
        let linear_results = self.flow.results(parameters, linear);
        let data = self.data_containers().filter(|(_, ty)| !ty.is_discrete());
        let residuals = self.flow.results(data.map(|(name, _)| name), real);
        let with_own_prior = self.flow.sources(self.variates(), linear);

        let mut seen = Names::default();
        for variate in self.variates() {
            if self.program.is_discrete(variate)
                || reads(variate, &linear_results, &linear)
                || reads(variate, &residuals, &real)
            {
                continue;
            }
            let sources = self.flow.new_sources([variate], real, &mut seen);
            let unadjusted = sources.into_iter().filter(|name| {
                self.program.parameters.contains_key(name)
                    && !with_own_prior.contains(name)
                    && !self.in_other_terms.contains(name)
            });
            if let Some(name) = unadjusted.min() {
                findings.push((variate.span, Mistake::MissingJacobian(name.into())));
            }
        }
    }

    /// The parts that the expression is linear in, or may be.
    fn linear_parts(&self, expr: &'a Expr<'a>) -> Parts<'a> {
        let parts = real_parts(self.program, expr);
        let is_product = || parts.iter().filter(|part| self.varies(part)).count() > 1;
        let is_linear = match &expr.kind {
            ExprKind::Binary(operator, operands) => match operator.symbol {
                "+" | "-" => true,
                "*" | ".*" => !(self.varies(&operands[1]) && self.varies(&operands[0])),
                "/" | "./" => !self.varies(&operands[1]),
                "\\" => !self.varies(&operands[0]),
                _ => false,
            },
            ExprKind::Call(call) if self.program.is_users(call) => true,
            ExprKind::Call(call) if names::is_product(call.name.text) => !is_product(),
            ExprKind::Call(call) => names::is_linear(call.name.text),
            _ => true,
        };
        if is_linear { parts } else { Parts::new() }
    }
}

/// The parts that have a derivative, which leaves out sizes and indices.
fn real_parts<'a>(program: &Program, expr: &'a Expr<'a>) -> Parts<'a> {
    let mut parts = expr.parts();
    parts.retain(|part| !program.is_discrete(part));
    parts
}

/// Whether a flat prior over the type is proper.
fn is_bounded(declared: &DeclaredType) -> bool {
    use Structure::*;
    match &declared.constraint {
        Constraint::Bounds([lower, upper]) => lower.is_some() && upper.is_some(),
        Constraint::Structure(structure) => !matches!(
            structure,
            Ordered | PositiveOrdered | SumToZero | CholeskyFactorCov | CovMatrix
        ),
        _ => !declared.members.is_empty() && declared.members.iter().all(is_bounded),
    }
}
