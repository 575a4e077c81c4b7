//! The state that conditionals work on, and its maps to and from a point.
//!
//! Conjugacy shows in a parameter's own scale, so where a declaration allows it
//! the state holds the parameter as it is, and the density has no Jacobian for
//! it. Any other parameter is held as its free values.

use std::ops::Range;

use ergode_lang::{Base, ConstraintKind, Structure, Variable};

use super::Domain;
use super::interval::Interval;
use super::kernel::StateKernel;
use super::net::Net;
use super::terms::Term;
use super::tracer::Tracer;
use crate::arithmetic::Key;
use crate::fault::Outcome;
use crate::instance::Instance;
use crate::interpret::{Machine, holds_simplexes};
use crate::value::{Scalar, Value};

const LINE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

pub struct StateParameter {
    pub name: String,
    pub domain: Domain,
    pub slots: Range<usize>,
    /// By slot: its node, and its bounds.
    pub inputs: Vec<(Scalar, [f64; 2])>,
}

/// The domain of a parameter that the state holds as it is.
pub fn own_domain(variable: &Variable, dims: &[usize]) -> Option<Domain> {
    use ConstraintKind::{BothBounds, LowerBound, UpperBound};
    use Structure::{Ordered, PositiveOrdered};
    match variable.constraint.as_ref()?.kind {
        _ if variable.ty.base == Base::Int => Some(Domain::Integer),
        _ if holds_simplexes(variable) => Some(Domain::Simplex(dims[dims.len() - 1].max(1))),
        LowerBound | UpperBound | BothBounds => Some(Domain::Real),
        ConstraintKind::Structure(Ordered | PositiveOrdered) => Some(Domain::Real),
        ConstraintKind::Affine | ConstraintKind::Structure(_) => None,
    }
}

/// The bounds of each element of such a parameter. One that depends on other
/// parameters is left to the variable's check.
pub fn own_bounds<'p>(
    machine: &mut Machine<'p, Tracer>,
    variable: &'p Variable,
    domain: Domain,
) -> Outcome<Vec<[f64; 2]>> {
    let len = machine.dims(variable)?.iter().product();
    if let Domain::Simplex(_) = domain {
        return Ok(vec![[0.0, 1f64.next_up()]; len]);
    }
    if variable.structure() == Some(Structure::PositiveOrdered) {
        return Ok(vec![[0.0, f64::INFINITY]; len]);
    }
    let known = |ends: [Scalar; 2]| [0, 1].map(|end| ends[end].number().unwrap_or(LINE[end]));
    Ok(machine.bounds(variable)?.into_iter().map(known).collect())
}

/// Gives the parameters their values from the inputs of the net.
fn declare<'p>(instance: &'p Instance) -> Outcome<(Machine<'p, Tracer>, Vec<StateParameter>)> {
    let mut machine = instance.machine(Tracer::new(Net::new()), Scalar::ZERO);
    let mut parameters = Vec::<StateParameter>::new();
    for variable in &instance.program().parameters.variables {
        let dims = machine.dims(variable)?;
        let start = parameters.last().map_or(0, |last| last.slots.end);
        let own = own_domain(variable, &dims);
        let key = Key(0).part(parameters.len());
        let bounds = match own {
            None => vec![LINE; machine.free_len(variable)?],
            Some(domain) => own_bounds(&mut machine, variable, domain)?,
        };
        let input = |(slot, [low, high]): (usize, [f64; 2])| {
            let is_int = own == Some(Domain::Integer);
            let interval = if is_int {
                Interval { low, high }
            } else {
                Interval::open([low, high])
            };
            (
                machine.arithmetic.net.input(key, slot, interval, is_int),
                [low, high],
            )
        };
        let inputs: Vec<_> = (start..).zip(bounds).map(input).collect();
        let scalars: Vec<Scalar> = inputs.iter().map(|&(input, _)| input).collect();
        match own {
            None => machine.constrain(variable, &scalars)?,
            Some(_) => machine.bind(variable.slot, Value::new(&dims, scalars)),
        }
        if own == Some(Domain::Real) {
            machine.check(variable)?;
        }
        let name = variable.name.clone();
        let slots = start..start + inputs.len();
        parameters.push(StateParameter {
            name,
            domain: own.unwrap_or(Domain::Real),
            slots,
            inputs,
        });
    }
    machine.note_parameters()?;
    Ok((machine, parameters))
}

/// The log density of the state.
pub fn trace(instance: &Instance) -> Outcome<(Net, Vec<Term>, Vec<StateParameter>)> {
    let (mut machine, parameters) = declare(instance)?;
    machine.run_block(&instance.program().transformed_parameters)?;
    machine.run_block(&instance.program().model)?;
    let (net, terms) = machine.into_arithmetic().finish()?;
    Ok((net, terms, parameters))
}

/// The map from a state to its point.
pub fn to_point(instance: &Instance) -> Outcome<StateKernel> {
    let (mut machine, parameters) = declare(instance)?;
    let mut point = Vec::new();
    for (variable, parameter) in instance
        .program()
        .parameters
        .variables
        .iter()
        .zip(parameters)
    {
        match own_domain(variable, &machine.dims(variable)?) {
            Some(_) => point.extend(machine.unconstrain_leaf(variable)?.scalars()),
            None => point.extend(parameter.inputs.iter().map(|&(input, _)| input)),
        }
    }
    StateKernel::new(
        &mut machine.into_arithmetic().finish()?.0,
        &point,
        Vec::new(),
        instance.options,
    )
}

/// The map from a point to its state.
pub fn from_point(instance: &Instance) -> Outcome<StateKernel> {
    let mut machine = instance.machine(Tracer::new(Net::new()), Scalar::ZERO);
    let mut state = Vec::new();
    let mut start = 0;
    for variable in &instance.program().parameters.variables {
        let slots = start..start + machine.free_len(variable)?;
        start = slots.end;
        let free: Vec<Scalar> = slots
            .map(|slot| {
                machine
                    .arithmetic
                    .net
                    .input(Key(0), slot, Interval::FINITE, false)
            })
            .collect();
        machine.constrain(variable, &free)?;
        match own_domain(variable, &machine.dims(variable)?) {
            Some(Domain::Integer) | None => state.extend(free),
            Some(_) => state.extend(machine.get(variable.slot).scalars()),
        }
    }
    StateKernel::new(
        &mut machine.into_arithmetic().finish()?.0,
        &state,
        Vec::new(),
        instance.options,
    )
}
