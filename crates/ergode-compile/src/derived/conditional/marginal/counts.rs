//! Telling a count that its bound cuts off from an int that has no other values.

use ergode_jit::ir::Unary;

use super::trace::trace;
use crate::derived::conditional::net::NodeKind;
use crate::fault::Outcome;
use crate::instance::Instance;
use crate::scalar::Op;
use crate::tape::Tape;
use crate::value::{Scalar, Value};

/// The int parameters whose factorials are in the log density, as they are for
/// the variate of a Poisson distribution or the trials of a binomial.
pub fn counts(instance: &Instance) -> Outcome<Vec<String>> {
    let traced = trace(instance)?;
    let mut is_count = vec![false; traced.variables.len()];
    let is_factorial = |kind| kind == NodeKind::Op(Op::Unary(Unary::Lgamma));
    for node in traced
        .net
        .nodes
        .iter()
        .filter(|node| is_factorial(node.kind))
    {
        for id in node.ints.ids().into_iter().flatten() {
            let int = traced.ints.partition_point(|int| int.node < id);
            is_count[traced.ints[int].variable] = true;
        }
    }
    let variables = traced.variables.into_iter().zip(is_count);
    Ok(variables
        .filter_map(|((name, _), is_count)| is_count.then_some(name))
        .collect())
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
