//! The log density of a point as a net, in terms that each have few ints.

use std::ops::Range;

use ergode_jit::ir::Unary;
use ergode_lang::Base;

use super::scopes::Int;
use crate::arithmetic::{Arithmetic, Key};
use crate::derived::conditional::interval::Interval;
use crate::derived::conditional::net::{Few, Net, id_of};
use crate::derived::conditional::state::{own_bounds, own_domain};
use crate::derived::conditional::terms::{Term, spread, spread_select};
use crate::derived::conditional::tracer::Tracer;
use crate::derived::conditional::{BASE_BUDGET, Domain};
use crate::fault::{Outcome, Severity};
use crate::instance::Instance;
use crate::scalar::Op;
use crate::value::{Scalar, Value};

pub struct Traced {
    pub net: Net,
    pub terms: Vec<Term>,
    pub ints: Vec<Int>,
    /// The name of each int parameter, and the numbers of its ints.
    pub variables: Vec<(String, Range<usize>)>,
    /// The inputs that are real.
    pub reals: Vec<Scalar>,
    /// Whether every real parameter is declared as simplexes.
    pub has_only_simplexes: bool,
}

pub fn trace(instance: &Instance) -> Outcome<Traced> {
    let program = instance.program();
    let mut machine = instance.machine(Tracer::new(Net::differentiable()), Scalar::ZERO);
    let mut ints = Vec::new();
    let mut variables = Vec::new();
    let mut reals = Vec::new();
    let mut has_only_simplexes = true;
    for (number, variable) in program.parameters.variables.iter().enumerate() {
        let dims = machine.dims(variable)?;
        let key = Key(0).part(number);
        let start = ints.len() + reals.len();
        if variable.ty.base == Base::Int {
            let first = ints.len();
            let mut inputs = Vec::new();
            for (coordinate, range) in (start..).zip(machine.ranges(variable)?) {
                let [low, high] = range.map(f64::from);
                let net = &mut machine.arithmetic.net;
                let input = net.input(key, coordinate, Interval { low, high }, true);
                let node = id_of(input).expect("an input is a node");
                inputs.push(input);
                ints.push(Int {
                    node,
                    coordinate,
                    values: net.values(node),
                    variable: variables.len(),
                });
            }
            machine.bind(variable.slot, Value::new(&dims, inputs));
            variables.push((variable.name.clone(), first..ints.len()));
            continue;
        }
        let first = reals.len();
        for slot in start..start + instance.free_lengths[number] {
            let net = &mut machine.arithmetic.net;
            reals.push(net.input(key, slot, Interval::FINITE, false));
        }
        machine.constrain(variable, &reals[first..])?;
        let domain = own_domain(variable, &dims);
        has_only_simplexes &= matches!(domain, Some(Domain::Simplex(_)));
        // The declaration settles checks that the arithmetic of its transform
        // would leave open.
        if let Some(domain) = domain {
            let value = machine.get(variable.slot).clone();
            let bounds = own_bounds(&mut machine, variable, domain)?;
            for (&element, bounds) in value.scalars().iter().zip(bounds) {
                if bounds.iter().any(|bound| bound.is_infinite()) {
                    reject_overflow(&mut machine.arithmetic, key, element);
                }
                machine
                    .arithmetic
                    .net
                    .bound(element, Interval::open(bounds));
            }
        }
    }
    machine.note_parameters()?;
    machine.run_block(&program.transformed_parameters)?;
    machine.run_block(&program.model)?;
    let (mut net, terms) = machine.into_arithmetic().finish()?;
    Ok(Traced {
        terms: take_apart(&mut net, terms),
        net,
        ints,
        variables,
        reals,
        has_only_simplexes,
    })
}

/// A parameter with a flat prior gains density from its Jacobian without end,
/// and a sum may survive its overflow through the terms that don't read it.
fn reject_overflow(tracer: &mut Tracer, key: Key, parameter: Scalar) {
    let net = &mut tracer.net;
    net.bound(parameter, Interval::ANY);
    let size = net.op(key, Op::Unary(Unary::Abs), &[parameter]);
    let is_infinite = net.op(key, Op::Less, &[f64::MAX.into(), size]);
    tracer.fail_if(
        key,
        is_infinite,
        &Severity::Reject.fault("a parameter overflows"),
    );
}

/// Takes apart the sums that have ints, and the branches that tie several
/// together. Wherever the budget stops it, the total is the same.
fn take_apart(net: &mut Net, mut pending: Vec<Term>) -> Vec<Term> {
    let budget = net.work + BASE_BUDGET + 32 * net.size();
    let mut terms = Vec::new();
    pending.reverse();
    while let Some(term) = pending.pop() {
        let start = pending.len();
        let ints = net.node(term.value).map_or(Few::NONE, |node| node.ints);
        let has_several = ints.ids().is_none_or(|ids| ids.count() > 1);
        net.work += 1;
        if ints != Few::NONE
            && net.work < budget
            && ((has_several && spread_select(net, term, &mut pending))
                || spread(net, term, &mut pending))
        {
            pending[start..].reverse();
        } else if term.guard != Scalar::ZERO {
            terms.push(term);
        }
    }
    terms
}
