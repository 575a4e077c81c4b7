//! From the terms that a program adds to its factors.
//!
//! A sum is taken apart for as long as there is a density in it. The rest stays
//! as it was written, so `target += y * eta - log1p_exp(eta)` is one factor.

use ergode_lang::{Program, Span};
use rustc_hash::FxHashMap;

use super::contents::{Analysis, role_of};
use super::{Constant, Factor, FactorFamily, FactorId, Role};
use crate::arithmetic::Occurrence;
use crate::entity::EntityVec;
use crate::graph::{AddedTerm, DensityCalls, FactorLog, Graph, RowNumbers};
use crate::scalar::mix;
use crate::value::Scalar;

/// How many times its own size a graph's sums may be opened to. A sum that is
/// added to itself again and again has exponentially many parts.
const MAX_GROWTH: usize = 8;

struct TableBuilder<'a> {
    program: &'a Program,
    graph: &'a Graph,
    log: &'a FactorLog,
    analysis: Analysis<'a>,
    factors: EntityVec<FactorId, Factor>,
    constants: Vec<Constant>,
    /// How many more parts may be taken out of sums.
    budget: usize,
    unnamed_rows: RowNumbers<Span>,
    /// That of the latest density at each place, for its truncation.
    roles: FxHashMap<Span, Role>,
}

/// The factors, and the terms that are numbers.
pub fn factors(
    program: &Program,
    graph: &Graph,
    log: &FactorLog,
    parameters: &FxHashMap<Scalar, usize>,
) -> (EntityVec<FactorId, Factor>, Vec<Constant>) {
    let columns = graph.sites.values().flat_map(|site| &site.columns);
    let size: usize = columns.map(|column| column.len()).sum();
    let mut builder = TableBuilder {
        program,
        graph,
        log,
        analysis: Analysis::new(graph, log, parameters),
        factors: EntityVec::default(),
        constants: Vec::new(),
        budget: MAX_GROWTH * (size + log.terms.len()),
        unnamed_rows: RowNumbers::default(),
        roles: FxHashMap::default(),
    };
    for (number, term) in (0..).zip(&log.terms) {
        builder.add_term(number, term);
    }
    (builder.factors, builder.constants)
}

impl TableBuilder<'_> {
    fn add_term(&mut self, number: u32, term: &AddedTerm) {
        let mut occurrence = term.occurrence;
        let mut pending = vec![(term.value, 1.0)];
        while let Some((value, weight)) = pending.pop() {
            let mut factor = if let Some((calls, label)) = self.log.labelled(value) {
                self.density(calls, label, value)
            } else if !value.is_symbol() && !occurrence.guard.is_symbol() {
                let value = weight * value.as_number();
                let constant = Constant {
                    term: number,
                    value,
                };
                self.constants.extend((value != 0.0).then_some(constant));
                continue;
            } else if value == Scalar::ZERO || self.open_sum(value, weight, &mut pending) {
                continue;
            } else {
                occurrence.visit = mix(occurrence.visit, 1);
                self.unnamed(value, occurrence)
            };
            factor.term = number;
            factor.weight = weight;
            factor.guard = occurrence.guard;
            if term.is_jacobian {
                factor.role = Role::Jacobian;
            }
            self.factors.push(factor);
        }
    }

    /// Pushes the parts of a sum that has a density in it, with the first on
    /// top, or returns false.
    fn open_sum(&mut self, sum: Scalar, weight: f64, pending: &mut Vec<(Scalar, f64)>) -> bool {
        let Some(symbol) = sum.symbol() else {
            return false;
        };
        let site = &self.graph.sites[symbol.site];
        let start = pending.len();
        if self.budget == 0
            || !self.analysis.contents(sum).has_density()
            || !site.linear_parts(symbol.row as usize, pending)
        {
            return false;
        }
        let parts = &mut pending[start..];
        self.budget = self.budget.saturating_sub(parts.len());
        parts.reverse();
        for (_, coefficient) in parts {
            *coefficient *= weight;
        }
        true
    }

    fn density(&mut self, calls: &DensityCalls, label: u32, value: Scalar) -> Factor {
        let function = &self.program.functions[calls.function.0 as usize];
        let role = role_of(calls, label);
        self.roles.insert(calls.span, role);
        Factor {
            family: match function.family {
                Some(family) => FactorFamily::Library(family),
                None => FactorFamily::Custom(calls.function),
            },
            role,
            span: calls.span,
            row: calls.rows[label as usize],
            weight: 1.0,
            value,
            guard: Scalar::ONE,
            term: 0,
        }
    }

    fn unnamed(&mut self, value: Scalar, occurrence: Occurrence) -> Factor {
        let span = occurrence.span;
        // Only a `~` is at once a statement and a call of a density. If that
        // was no factor, it was of data alone.
        let (family, role) = if self.log.labels.contains_key(&span) {
            let role = self.roles.get(&span).copied();
            (FactorFamily::Truncation, role.unwrap_or(Role::Observation))
        } else {
            let contents = self.analysis.contents(value);
            (FactorFamily::Unnamed(contents.degree), contents.role())
        };
        Factor {
            family,
            role,
            span,
            row: self.unnamed_rows.next(span, occurrence),
            weight: 1.0,
            value,
            guard: Scalar::ONE,
            term: 0,
        }
    }
}
