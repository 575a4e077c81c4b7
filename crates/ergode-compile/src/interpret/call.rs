//! Calls of functions, and their lifting over containers.

use std::rc::Rc;

use ergode_lang::{Body, Combine, Expr, FunctionId, Lift, NodeId, Statement};
use smallvec::SmallVec;

use super::expression::{Arguments, stack};
use super::intrinsic::Intrinsic;
use super::show::show_all;
use super::{Arithmetic, Binding, Context, Key, Machine, mismatch};
use crate::fault::{Fault, Outcome, Severity, Unknown};
use crate::scalar::{Formula, Op, mix};
use crate::value::{Scalar, Value, subscript};

/// The deepest nesting of calls.
const MAX_DEPTH: usize = 5_000;
/// Containers up to this long give a call different sites for each length, so
/// that the rows of one site have one shape.
const MAX_SHAPED: usize = 16;
/// A larger formula comes from unrolling containers, which make less code when
/// they are batched.
const MAX_FORMULA: usize = 2_000;

/// From this many elements on, checks on numbers are worth a formula.
const MANY: usize = 200;

impl<'p, A: Arithmetic> Machine<'p, A> {
    pub(super) fn eval_call(
        &mut self,
        node: NodeId,
        id: FunctionId,
        arguments: &'p [Expr],
    ) -> Outcome<Value> {
        let function = &self.program.functions[id.0 as usize];
        let result = match (self.linked.callee(id).intrinsic, arguments, &function.lift) {
            // Scalar arithmetic is most of what a loop does, so it takes no
            // detour.
            (Some(Intrinsic::Elementwise(op)), [a, b], None) => {
                match (self.eval(a)?, self.eval(b)?) {
                    (Value::Scalar(a), Value::Scalar(b)) => {
                        return Ok(Value::Scalar(self.binary(self.key(node), op, a, b)));
                    }
                    (a, b) => self.call(node, id, &[a, b]),
                }
            }
            (_, [slice], None)
                if (A::BATCHES || A::IS_FORMULA)
                    && let Some(neutral) = self.linked.callee(id).neutral =>
            {
                let reduce = |machine: &mut Self| {
                    let padded = machine.eval_padded(slice, neutral)?;
                    machine.call(node, id, &[padded])
                };
                if self.linked.callee(id).is_sum {
                    self.sum_slices(self.key(node), slice, reduce)
                } else {
                    reduce(self)
                }
            }
            (_, _, lift) => {
                let arguments = self.eval_all(arguments)?;
                match lift {
                    Some(lift) => self.call_lifted(node, id, lift, &arguments),
                    None => self.call(node, id, &arguments),
                }
            }
        };
        result.map_err(|fault| match function.from_library && !self.in_library {
            true => self.blame(id, fault),
            false => fault,
        })
    }

    /// Names the library function that the user called.
    #[cold]
    pub(super) fn blame(&self, id: FunctionId, mut fault: Box<Fault>) -> Box<Fault> {
        let name = &self.program.functions[id.0 as usize].name;
        fault.function = (!name.starts_with('_')).then(|| name.clone());
        fault
    }

    pub(super) fn call_lifted(
        &mut self,
        node: NodeId,
        id: FunctionId,
        lift: &Lift,
        arguments: &[Value],
    ) -> Outcome<Value> {
        let mapped = || {
            arguments
                .iter()
                .zip(&lift.mapped)
                .map(|(value, &depth)| &value.dims()[..usize::from(depth)])
        };
        let dims = mapped().find(|dims| !dims.is_empty()).unwrap_or_default();
        if let Some(odd) = mapped().find(|other| !other.is_empty() && *other != dims) {
            return Err(mismatch(dims, odd));
        }
        let count = dims.iter().product();
        let outer = self.context;
        let is_long_check = lift.combine == Combine::Discard && count >= MANY;
        // In statements: a formula takes about 100 to record, and is then quick.
        let work = if is_long_check {
            100 + count / 16
        } else {
            4 * count
        };
        self.context.repeats = outer.repeats.saturating_mul(count);
        let mapped = self.map_natively((node, id, lift), arguments, count, work);
        self.context = outer;
        if let Some(scalars) = mapped {
            return self.combine(node, lift, dims, scalars, &[]);
        }
        if is_long_check && self.passes(node, id, lift, arguments, count) {
            return Ok(Value::NOTHING);
        }
        let room = if lift.combine == Combine::Discard {
            0
        } else {
            self.room(dims)?
        };
        let mut cells = Arguments::from(arguments);
        let mut scalars = Vec::with_capacity(room);
        let mut containers = Vec::new();
        let separates = self.separates(count);
        match separates {
            true => self.context.copies *= count,
            false => self.context.repeats = outer.repeats.saturating_mul(count),
        }
        for index in 0..count {
            self.keep_watch()?;
            for ((cell, value), &depth) in cells.iter_mut().zip(arguments).zip(&lift.mapped) {
                if depth > 0 {
                    *cell = value.cell(usize::from(depth), index);
                }
            }
            self.context.visit = mix(outer.visit, index as u64);
            if separates {
                self.context.path = Key(outer.path).part(count).part(index).0;
            }
            match self.call(node, id, &cells) {
                Ok(_) if lift.combine == Combine::Discard => {}
                Ok(Value::Scalar(scalar)) => scalars.push(scalar),
                Ok(part) if lift.combine == Combine::Join => scalars.extend(part.scalars()),
                Ok(container) => containers.push(container),
                Err(mut fault) => {
                    fault.element = subscript(dims, index);
                    return Err(fault);
                }
            }
        }
        self.context = outer;
        self.combine(node, lift, dims, scalars, &containers)
    }

    /// The value of a call that was mapped over `dims`, from the results.
    fn combine(
        &mut self,
        node: NodeId,
        lift: &Lift,
        dims: &[usize],
        scalars: Vec<Scalar>,
        containers: &[Value],
    ) -> Outcome<Value> {
        let key = self.key(node);
        Ok(match lift.combine {
            Combine::Sum => Value::Scalar(self.fold(key, Op::Add, &scalars)),
            Combine::Product => Value::Scalar(self.fold(key, Op::Multiply, &scalars)),
            Combine::Collect(0) => Value::new(dims, scalars),
            Combine::Collect(rank) => stack(dims, containers, usize::from(rank))?,
            Combine::Join => Value::new(&[scalars.len()], scalars),
            Combine::Discard => Value::NOTHING,
        })
    }

    /// Whether a check of the library's is on numbers alone, and they all pass.
    /// Its formula is far quicker to run.
    fn passes(
        &self,
        node: NodeId,
        id: FunctionId,
        lift: &Lift,
        arguments: &[Value],
        count: usize,
    ) -> bool {
        let inputs: Vec<&[Scalar]> = arguments
            .iter()
            .map(Value::scalars)
            .filter(|all| !all.is_empty())
            .collect();
        let first = |(value, &depth): (&Value, &u8)| {
            if depth > 0 {
                value.cell(depth.into(), 0)
            } else {
                value.clone()
            }
        };
        let cells: Arguments = arguments.iter().zip(&lift.mapped).map(first).collect();
        self.program.functions[id.0 as usize].from_library
            && cells.iter().all(|cell| cell.dims().is_empty())
            && !inputs
                .iter()
                .copied()
                .flatten()
                .any(|scalar| scalar.is_symbol())
            && self
                .record(node, id, &cells, |_| true)
                .is_ok_and(|(formula, _)| formula.passes(&inputs, count))
    }

    pub(super) fn call(
        &mut self,
        node: NodeId,
        id: FunctionId,
        arguments: &[Value],
    ) -> Outcome<Value> {
        let function = &self.program.functions[id.0 as usize];
        let key = self.key(node);
        let result = match (&function.body, self.linked.callee(id).intrinsic) {
            (_, Some(intrinsic)) => self.call_intrinsic(node, intrinsic, arguments)?,
            _ if A::BATCHES
                && self
                    .cases
                    .is_needless_check(self.linked.callee(id), arguments) =>
            {
                Value::NOTHING
            }
            (Body::Statements(body), None) => match self.formula(node, id, arguments) {
                Some(formula) => {
                    let mut operands = SmallVec::<[Scalar; 8]>::new();
                    arguments
                        .iter()
                        .flat_map(Value::scalars)
                        .for_each(|&scalar| operands.push(scalar));
                    let formula = self.with_excess(key, formula, &mut operands);
                    operands.push(if formula.can_fail() {
                        self.branches.guard
                    } else {
                        Scalar::ONE
                    });
                    Value::Scalar(self.arithmetic.call(key, &formula, &operands))
                }
                None => self.call_body(node, id, body, arguments)?,
            },
            (Body::Intrinsic(_), None) => unreachable!("intrinsics are linked"),
        };
        if let Value::Scalar(scalar) = result
            && function.from_library
            && !self.in_library
            && let Some(number) = self.known(scalar).filter(|number| !number.is_finite())
            && arguments
                .iter()
                .all(|argument| argument.scalars().len() <= MAX_SHAPED)
        {
            let texts = &self.texts;
            self.arithmetic.note_not_finite(|arithmetic| {
                format!(
                    "{}({}) is {number}",
                    function.name,
                    show_all(arithmetic, texts, arguments, ", ")
                )
            });
        }
        Ok(result)
    }

    /// The formula to apply in place of running a library function on scalars.
    #[inline]
    fn formula(
        &mut self,
        node: NodeId,
        id: FunctionId,
        arguments: &[Value],
    ) -> Option<Rc<Formula>> {
        let suits = A::BATCHES
            && self.program.functions[id.0 as usize].from_library
            && arguments
                .iter()
                .all(|value| !matches!(value, Value::Tensor(_)))
            && arguments
                .iter()
                .any(|value| matches!(value, Value::Scalar(scalar) if scalar.is_symbol()));
        if !suits {
            return None;
        }
        if self.formulas[id.0 as usize].is_none() {
            let recorded = self.record(node, id, arguments, |_| true);
            let scalar = recorded
                .ok()
                .filter(|(formula, dims)| dims.is_empty() && formula.size() <= MAX_FORMULA);
            self.formulas[id.0 as usize] = Some(scalar.map(|(formula, _)| Rc::new(formula)));
        }
        self.formulas[id.0 as usize].clone().flatten()
    }

    fn call_body(
        &mut self,
        node: NodeId,
        id: FunctionId,
        body: &'p [Statement],
        arguments: &[Value],
    ) -> Outcome<Value> {
        let function = &self.program.functions[id.0 as usize];
        if self.branches.guard.is_symbol()
            && let Some(depth) = self
                .calls
                .iter()
                .filter(|&&running| running == id)
                .count()
                .checked_sub(1)
        {
            // Calls can branch, so each level more may double the work.
            self.limit(body[0].id, depth, 1, self.context.repeats, Unknown::Depth)?;
        }
        if self.arithmetic.is_full() {
            return Err(Severity::Untraceable.fault("the calls branch out too widely"));
        }
        if self.calls.len() >= MAX_DEPTH {
            return Err(
                Severity::Fatal.fault(format!("calls are nested more than {MAX_DEPTH} deep"))
            );
        }
        let key @ Key(path) = self.key(node);
        let context = self.context;
        let frame = self.frame;
        let in_library = self.in_library;
        let guard = self.branches.guard;
        let returns = self.returns.len();
        let born = self.branches.clock;
        let lengths = arguments
            .iter()
            .map(|value| value.scalars().len())
            .filter(|len| (2..=MAX_SHAPED).contains(len));
        self.context = Context {
            path: lengths.fold(path, |path, len| mix(path, len as u64)),
            visit: mix(context.visit, u64::from(node.0)),
            ..context
        };
        self.frame = self.stack.len();
        self.in_library = function.from_library;
        self.stack.extend(arguments.iter().map(|value| Binding {
            value: value.clone(),
            born,
        }));
        self.stack.resize(
            self.frame + function.slots,
            Binding {
                value: Value::NOTHING,
                born,
            },
        );
        self.calls.push(id);
        let outcome = self.run(body);
        self.calls.pop();
        self.stack.truncate(self.frame);
        self.frame = frame;
        self.in_library = in_library;
        self.context = context;
        match outcome {
            Ok(_) => {}
            Err(fault) if self.returns.len() > returns => self.defer(key, fault)?,
            Err(fault) => return Err(fault),
        }
        self.branches.guard = guard;
        self.merge_returns(key, returns)
    }
}
