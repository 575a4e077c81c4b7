//! What the interpreter does for a running procedure.

use bytemuck::{cast, cast_slice, cast_slice_mut};
use ergode_jit::procedure::{Container, Containers};
use ergode_lang::{FunctionId, Span, Statement};

use super::Compiled;
use crate::arithmetic::{Arithmetic, Key};
use crate::fault::Outcome;
use crate::interpret::statement::Flow;
use crate::interpret::{Binding, Machine};
use crate::scalar::Op;
use crate::value::{Scalar, Value};

pub enum Request {
    /// Gives the seed, the visit, the step and the repeats.
    Start,
    Poll,
    /// An operation that may be on symbols.
    Apply(Op),
    Escape(Box<Escape>),
}

/// A statement that runs in a frame of its own, and leaves any result in the
/// first slot.
pub struct Escape {
    pub statement: Statement,
    /// By slot. The scalars are the request's first arguments.
    pub operands: Vec<Passed>,
    pub result: Kept,
    /// Whether the visit and the repeats follow them.
    pub has_context: bool,
    pub in_library: bool,
    pub caller: Option<Caller>,
}

/// The user's call of the library, which takes the blame for what is inlined
/// from there.
#[derive(Clone, Copy)]
pub struct Caller {
    pub span: Span,
    pub function: FunctionId,
}

#[derive(Clone, Copy)]
pub enum Passed {
    Scalar,
    Copied(u32),
    Moved(u32),
}

#[derive(Clone, Copy)]
pub enum Kept {
    Nothing,
    Scalar,
    Container(u32),
}

impl Container for Value {
    fn sizes(&self) -> &[usize] {
        self.dims()
    }

    fn elements(&self) -> &[f64] {
        cast_slice(self.scalars())
    }

    fn elements_mut(&mut self) -> Option<&mut [f64]> {
        self.unshared_scalars().map(cast_slice_mut)
    }
}

impl Compiled {
    /// Arithmetic on numbers can make a NaN that looks like a symbol.
    #[inline]
    fn scalar(&self, bits: u64) -> Scalar {
        if self.has_symbols {
            cast(bits)
        } else {
            f64::from_bits(bits).into()
        }
    }
}

impl<'p, A: Arithmetic> Machine<'p, A> {
    /// Runs a procedure. It is [`Flow::Left`] only by a `return`.
    pub(super) fn host(
        &mut self,
        compiled: &'p Compiled,
        containers: &mut [Value],
        [visit, step]: [u64; 2],
    ) -> Outcome<Flow> {
        let context = self.context;
        let mut outcome = Ok(Flow::Next);
        compiled
            .procedure
            .run(containers, |request, cells, containers| {
                match &compiled.requests[request as usize] {
                    Request::Start => {
                        let repeats = (context.repeats as f64).to_bits();
                        cells[..4].copy_from_slice(&[self.seed.bits(), visit, step, repeats]);
                    }
                    Request::Poll => outcome = self.keep_watch().map(|()| Flow::Next),
                    &Request::Apply(op) => {
                        let operands = [0, 1, 2].map(|index| compiled.scalar(cells[index]));
                        cells[0] = self.apply(Key(0), op, operands).bits();
                    }
                    Request::Escape(escape) => {
                        outcome = self.escape(compiled, escape, cells, containers);
                    }
                }
                matches!(outcome, Ok(Flow::Next))
            });
        self.context = context;
        outcome
    }

    fn escape(
        &mut self,
        compiled: &Compiled,
        escape: &'p Escape,
        cells: &mut [u64],
        containers: &mut Containers<'_, Value>,
    ) -> Outcome<Flow> {
        let first = self.stack.len();
        let born = self.branches.clock;
        let mut given = cells.iter().copied();
        let mut next = || given.next().expect("the request has its arguments");
        for &operand in &escape.operands {
            let value = match operand {
                Passed::Scalar => Value::Scalar(compiled.scalar(next())),
                Passed::Copied(index) => containers.get(index).clone(),
                Passed::Moved(index) => std::mem::replace(containers.get(index), Value::NOTHING),
            };
            self.stack.push(Binding { value, born });
        }
        if escape.operands.is_empty() {
            let value = Value::NOTHING;
            self.stack.push(Binding { value, born });
        }
        if escape.has_context {
            self.context.visit = next();
            self.context.repeats = f64::from_bits(next()) as usize;
        }
        let frame = std::mem::replace(&mut self.frame, first);
        let in_library = std::mem::replace(&mut self.in_library, escape.in_library);
        let outcome = self.run(std::slice::from_ref(&escape.statement));
        self.frame = frame;
        self.in_library = in_library;
        let result = self.stack.swap_remove(first).value;
        self.stack.truncate(first);
        match (escape.result, result) {
            (Kept::Container(index), value) => *containers.get(index) = value,
            (Kept::Scalar, Value::Scalar(scalar)) => cells[0] = scalar.bits(),
            (Kept::Scalar, _) => assert!(outcome.is_err(), "the front end knows its scalars"),
            (Kept::Nothing, _) => {}
        }
        outcome.map_err(|fault| match escape.caller {
            Some(Caller { span, function }) => self.blame(function, fault).at(span),
            None => fault,
        })
    }
}
