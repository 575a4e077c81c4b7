//! Rough draws from the prior, as starts for the search for modes.
//!
//! Every fit asks for them, so they must cost little. Only the densities whose
//! variate is a parameter are traced, and no observation is. A parameter that can't
//! be drawn directly is put somewhere in the usual box.

use ergode_lang::{Expr, ExprKind, Program};
use rustc_hash::FxHashSet;

use super::draw::uniform;
use super::peel::peel;
use super::{Joint, LPRIOR, derived_variable, flow, generative};
use crate::fault::Outcome;
use crate::instance::Instance;
use crate::scalar::mix;

/// Unconstrained points. There are none if no parameter has a density to draw from.
pub fn prior_starts(instance: &Instance, count: usize) -> Outcome<Vec<Vec<f64>>> {
    let mut program = generative(instance)?;
    let is_wanted = |term: &Expr| is_density_of_parameter(&program, term);
    let statements = [
        &program.transformed_parameters.statements[..],
        &program.model.statements,
    ]
    .concat();
    let priors = flow::slice(&statements, &mut FxHashSet::default(), &is_wanted);
    program.model.statements = priors;
    program.transformed_parameters = Default::default();
    program.generated_quantities = Default::default();
    let mut joint = Joint::trace(instance, program)?;
    joint.split = joint.divided()?;
    let bounds = joint.declared_bounds()?;
    let nodes = peel(&joint, bounds).nodes;
    if nodes.iter().all(|node| node.density.is_none()) {
        return Ok(Vec::new());
    }
    let start = |number: usize| {
        let key = mix(0, number as u64);
        let in_box = |coordinate: usize| 4.0 * uniform(mix(!key, coordinate as u64)) - 2.0;
        let point = Vec::from_iter((0..instance.dimension()).map(in_box));
        let (values, _) = joint.draw_nodes(&nodes, &point, key);
        instance
            .unconstrain(&values)
            .ok()
            .filter(|point| point.iter().all(|it| it.is_finite()))
    };
    Ok((0..count).filter_map(start).collect())
}

/// Whether a term is a density of a part of a parameter, or starts with one. Or it
/// may be `lprior`, in which brms gathers such densities.
fn is_density_of_parameter(program: &Program, mut term: &Expr) -> bool {
    let mut is_in_density = false;
    loop {
        term = match &term.kind {
            ExprKind::Variable(slot) if is_in_density => {
                return program
                    .parameters
                    .variables
                    .iter()
                    .any(|it| it.slot == *slot);
            }
            ExprKind::Variable(slot) => {
                return derived_variable(program, LPRIOR).is_some_and(|it| it.slot == *slot);
            }
            ExprKind::Index(container, _) => container,
            ExprKind::Call(function, arguments) if !arguments.is_empty() => {
                is_in_density |= program.functions[function.0 as usize].is_density;
                &arguments[0]
            }
            _ => return false,
        };
    }
}
