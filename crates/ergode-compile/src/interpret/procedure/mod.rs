//! Machine code for the loops in which the interpreter spends its time.
//!
//! Once a loop, or a function that is mapped over containers, has taken about
//! as long as compiling it would, it is translated into a *procedure*, which
//! takes over from the present iteration. Scalars live in registers, calls are
//! inlined, elements are read and written in place, and simple work on whole
//! containers becomes loops. Every other operation is an *escape*: a statement
//! with one operation, which the interpreter runs. So are a `reject` and an
//! index out of range. Little is thus written a second time, and the results,
//! the random draws and the messages are the interpreter's own to the last bit,
//! whenever the change is made.
//!
//! A loop has two procedures. The one for a tape with symbols hands each
//! operation on a symbol to the tape, and finds those cheaply, as they are NaN.

mod builder;
mod container;
mod expression;
mod host;
mod statement;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ergode_jit::procedure::Procedure;
use ergode_lang::{Combine, FunctionId, Lift, NodeId, Slot, Statement};
use smallvec::{SmallVec, smallvec};

use super::statement::Flow;
use super::{Arithmetic, Machine};
use crate::fault::Outcome;
use crate::resources::budget;
use crate::value::{Scalar, Value};
use builder::Builder;
use host::Request;

/// The interpreter runs about so many statements in the time that a loop takes
/// to compile.
const HOT: u64 = 20_000;

/// The procedures of a program, which all threads share.
pub struct Procedures {
    by_node: Vec<Entry>,
    threshold: u64,
}

#[derive(Default)]
struct Entry {
    /// How many statements have been interpreted there.
    work: AtomicU64,
    /// Without symbols and with them. `None` if it can't be compiled.
    variants: [OnceLock<Option<Box<Compiled>>>; 2],
}

pub struct Compiled {
    procedure: Procedure,
    requests: Vec<Request>,
    /// The variables from outside, each with its container.
    inputs: Vec<(Slot, u32)>,
    has_symbols: bool,
}

type Containers = SmallVec<[Value; 16]>;

impl Procedures {
    /// If it `is_eager`, everything is compiled at its first use.
    pub fn new(nodes: usize, is_eager: bool) -> Procedures {
        Procedures {
            by_node: (0..nodes).map(|_| Entry::default()).collect(),
            threshold: if is_eager { 0 } else { HOT },
        }
    }
}

impl Compiled {
    fn containers(&self) -> Containers {
        smallvec![Value::NOTHING; self.procedure.containers()]
    }
}

impl<'p, A: Arithmetic> Machine<'p, A> {
    /// The procedure of a node, if it is worth having after so much more `work`.
    #[inline]
    fn procedure(
        &self,
        node: NodeId,
        work: u64,
        translate: impl FnOnce(&mut Builder<'p>),
    ) -> Option<&'p Compiled> {
        // A procedure counts work differently, and which evaluations are given
        // up must not depend on what has been compiled by then.
        if !self.arithmetic.allows_procedures() || budget::is_limited() {
            return None;
        }
        let has_symbols = self.arithmetic.has_symbols();
        let procedures = &self.linked.procedures;
        let entry = &procedures.by_node[node.0 as usize];
        let variant = &entry.variants[usize::from(has_symbols)];
        if variant.get().is_none()
            && entry.work.fetch_add(work, Relaxed) + work < procedures.threshold
        {
            return None;
        }
        let compile = || {
            let mut builder = Builder::new(self.linked, self.in_library, has_symbols);
            translate(&mut builder);
            builder.finish().map(Box::new)
        };
        variant.get_or_init(compile).as_deref()
    }

    /// Runs a loop to its end, from the start of the body in the present
    /// iteration, if it has a procedure. `work` has been done since the last
    /// iteration began, and the visit of this one is that of `outer` and `step`.
    #[inline]
    pub(super) fn finish_loop(
        &mut self,
        statement: &'p Statement,
        work: u64,
        [outer, step]: [u64; 2],
    ) -> Option<Outcome<Flow>> {
        let compiled = self.procedure(statement.id, work, |builder| {
            let frame = self.stack[self.frame..].iter();
            let is_scalar = frame.map(|it| matches!(it.value, Value::Scalar(_)));
            builder.resumed_loop(statement, is_scalar.collect());
        })?;
        let mut containers = compiled.containers();
        // A container that is moved and not copied can be written in place.
        let exchange = |machine: &mut Self, containers: &mut Containers| {
            for &(slot, container) in &compiled.inputs {
                let place = machine.place(slot);
                let variable = &mut machine.stack[place].value;
                std::mem::swap(variable, &mut containers[container as usize]);
            }
        };
        exchange(self, &mut containers);
        let outcome = self.host(compiled, &mut containers, [outer, step]);
        exchange(self, &mut containers);
        if let Ok(Flow::Next) = outcome {
            self.exits.breaks.push(Scalar::ONE);
        }
        Some(outcome.map(|_| Flow::Left))
    }

    /// The results of a library function on each of `count` scalars, if it has
    /// a procedure and nothing fails. Interpreting it would take so much `work`.
    pub(super) fn map_natively(
        &mut self,
        (node, id, lift): (NodeId, FunctionId, &Lift),
        arguments: &[Value],
        count: usize,
        work: usize,
    ) -> Option<Vec<Scalar>> {
        let is_on_scalars = || {
            let mut depths = arguments.iter().zip(&lift.mapped);
            depths.all(|(value, &depth)| depth == 0 || value.dims().len() == depth.into())
        };
        if !self.arithmetic.allows_procedures()
            || count == 0
            || matches!(lift.combine, Combine::Collect(1..) | Combine::Join)
            || !is_on_scalars()
        {
            return None;
        }
        let compiled = self.procedure(node, work as u64, |builder| {
            builder.mapped_call(node, id, lift, arguments)
        })?;
        let len = match lift.combine {
            Combine::Discard => 0,
            _ => self.room(&[count]).ok()?,
        };
        let mut containers = compiled.containers();
        containers[0] = Value::new(&[len], vec![Scalar::ZERO; len]);
        containers[1..=arguments.len()].clone_from_slice(arguments);
        let visit = self.context.visit;
        self.host(compiled, &mut containers, [visit, 0]).ok()?;
        Some(containers.swap_remove(0).into_scalars())
    }
}
