//! Telling a count that its bound cuts off from an int that has no other values.

use ergode_jit::ir::Unary;

use super::trace::{Traced, trace};
use crate::derived::conditional::net::{NetNode, NodeKind};
use crate::fault::Outcome;
use crate::instance::Instance;
use crate::scalar::Op;
use crate::tape::Tape;
use crate::value::{Scalar, Value};

/// The names of the int parameters that are counts.
pub fn counts(instance: &Instance) -> Outcome<Vec<String>> {
    let traced = trace(instance)?;
    let is_count = find_counts(&traced);
    let variables = traced.variables.into_iter().zip(is_count);
    Ok(variables
        .filter_map(|((name, _), is_count)| is_count.then_some(name))
        .collect())
}

/// For each int parameter, whether its factorials are in the log density, as
/// they are for the variate of a Poisson distribution or the trials of a
/// binomial.
pub(super) fn find_counts(traced: &Traced) -> Vec<bool> {
    let mut is_count = vec![false; traced.variables.len()];
    let lgamma = NodeKind::Op(Op::Unary(Unary::Lgamma));
    let is_factorial = |node: &&NetNode| node.kind == lgamma && !node.has_reals;
    for node in traced.net.nodes.iter().filter(is_factorial) {
        for id in node.ints.ids().into_iter().flatten() {
            let int = traced.ints.partition_point(|int| int.node < id);
            is_count[traced.ints[int].variable] = true;
        }
    }
    is_count
}

/// The log density at a point, but with one element of an int parameter given a
/// value that need not be within its bounds.
pub fn log_density_with(
    instance: &Instance,
    point: &[f64],
    (name, element): (&str, usize),
    value: f64,
) -> Outcome<f64> {
    let program = instance.program();
    let mut machine = instance.machine(Tape::default(), Scalar::ZERO);
    let free: Vec<Scalar> = point.iter().map(|&x| x.into()).collect();
    machine.set_parameters(&free)?;
    for variable in program
        .parameters
        .variables
        .iter()
        .filter(|it| it.name == name)
    {
        let old = machine.get(variable.slot).clone();
        let mut scalars = old.scalars().to_vec();
        scalars[element] = value.into();
        machine.bind(variable.slot, Value::new(old.dims(), scalars));
    }
    machine.run_block(&program.transformed_parameters)?;
    machine.run_block(&program.model)?;
    Ok(machine.arithmetic.log_density())
}
