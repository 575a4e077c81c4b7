//! The part of the prior that a sensitivity analysis strengthens and weakens.
//!
//! In a hierarchy only the top level is a choice of the user's. To scale the
//! levels below would change the model, and always show a conflict (Kallioinen,
//! Paananen, Bürkner and Vehtari 2024).

use ergode_lang::Family;
use rustc_hash::FxHashSet;

use super::{Code, Joint, LPRIOR, code, derived_variable, quoted};
use crate::derived::factors::{Element, FactorFamily, FactorId, Role};
use crate::fault::Error;
use crate::graph::SiteKind;
use crate::plan::Goal;
use crate::scalar::Op;
use crate::value::Scalar;

impl Joint {
    /// Code whose values are that part and the log likelihood, and the places
    /// that the first is made of.
    pub fn prior_and_likelihood(&self) -> Result<(Code, Vec<String>), Error> {
        self.rendered(|| {
            let program = self.program();
            let transformed = &program.transformed_parameters.variables;
            let given = derived_variable(program, LPRIOR).filter(|it| {
                it.sizes.is_empty() && transformed.iter().any(|own| own.slot == it.slot)
            });
            let mut copier = code::value_copier(&self.table);
            let mut places = Vec::new();
            let prior = if let Some(variable) = given {
                places.push(format!("`{LPRIOR}`"));
                copier.copy(self.table.globals[variable.slot.0 as usize].scalars()[0])?
            } else {
                let factors = self.top_level();
                let mut spans = FxHashSet::default();
                let firsts = factors
                    .iter()
                    .map(|&id| self.table[id].span)
                    .filter(|&it| spans.insert(it));
                places.extend(firsts.map(|span| quoted(program, span)));
                code::sum(&mut copier, &self.table, factors, 0.0)?
            };
            let likelihood = code::sum(&mut copier, &self.table, self.likelihood(), 0.0)?;
            let goal = Goal::Values(&[prior, likelihood]);
            Ok((Code::new(copier, goal, self.instance.options)?, places))
        })
    }

    /// The densities with fixed arguments, but for the standard normals of
    /// non-centred effects.
    fn top_level(&self) -> Vec<FactorId> {
        let rescaled = self.rescaled_containers();
        let is_top_level = |&id: &FactorId| {
            let factor = &self.table[id];
            let Some((calls, row)) = self.table.log.labelled(factor.value) else {
                return false;
            };
            let arguments = self
                .table
                .arguments(id)
                .into_iter()
                .flat_map(|it| it.elements);
            let arguments = Vec::from_iter(arguments);
            let is_standard = match factor.family {
                FactorFamily::Library(Family::StdNormal) => true,
                FactorFamily::Library(Family::Normal) => {
                    arguments == [0.0, 1.0].map(Element::Number)
                }
                _ => false,
            };
            let is_effect = is_standard && rescaled.contains(&calls.arguments(row)[0].scalars()[0]);
            let is_fixed = arguments.iter().all(|it| matches!(it, Element::Number(_)));
            factor.role != Role::Jacobian && is_fixed && !is_effect
        };
        self.split
            .prior
            .iter()
            .copied()
            .filter(is_top_level)
            .collect()
    }

    /// The elements of each unconstrained container that another parameter
    /// multiplies.
    fn rescaled_containers(&self) -> FxHashSet<Scalar> {
        /// The rows of a site are alike, so a few show what it multiplies.
        const ROWS_READ: usize = 32;
        let mut multiplied = FxHashSet::default();
        for site in self.table.graph.sites.values() {
            for row in 0..site.rows.min(ROWS_READ) {
                let is_product = matches!(site.kind, SiteKind::Op(Op::Multiply) | SiteKind::Dot);
                if is_product || site.sides(row).is_some() {
                    let operands = site.dependencies(row);
                    let (left, right) = operands.split_at(operands.len() / 2);
                    let pairs = left
                        .iter()
                        .zip(right)
                        .filter(|(a, b)| a.is_symbol() && b.is_symbol());
                    multiplied.extend(pairs.flat_map(|(&a, &b)| [a, b]));
                }
            }
        }
        let parameters = self.program().parameters.variables.iter();
        let containers = parameters.filter(|it| !it.sizes.is_empty() && it.constraint.is_none());
        let elements = containers.map(|it| self.table.globals[it.slot.0 as usize].scalars());
        let rescaled = elements.filter(|all| all.iter().any(|it| multiplied.contains(it)));
        rescaled.flatten().copied().collect()
    }
}
