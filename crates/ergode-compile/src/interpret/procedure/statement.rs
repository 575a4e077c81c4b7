//! Translating statements, and the two kinds of procedure.

use ergode_jit::ir::Binary;
use ergode_jit::procedure::{Inst, Label, Register, Source};
use ergode_lang::{
    Combine, Expr, ExprKind, FunctionId, Index, Lift, Message, NodeId, Slot, Span, Statement,
    StatementKind,
};

use super::builder::{Builder, Context, Operand};
use super::container::{Array, element};
use super::expression::{scalars, with_exprs};
use super::host::Request;
use crate::interpret::loops::{UNROLL_REPEATS, first_step};
use crate::interpret::statement::unset;
use crate::scalar::Op;
use crate::value::Value;

impl<'p> Builder<'p> {
    /// The rest of a loop, from the start of its body. `outer_scalars` says
    /// which slots of the interpreter's frame hold scalars.
    pub fn resumed_loop(&mut self, statement: &'p Statement, outer_scalars: Vec<bool>) {
        self.outer_scalars = outer_scalars;
        // The variables from outside are known only at the end. A scalar among
        // them comes as a container of one element.
        let [loads, start, never] = self.labels();
        self.push(Inst::Jump(loads));
        self.place(start);
        self.iterations(statement, self.step, self.context.repeats, None);
        let scalars = self.inputs.iter().filter_map(|&(slot, container)| {
            let Operand::Scalar(Source::Register(register)) = self.frame.variables[&slot] else {
                return None;
            };
            Some((register, element(container, 1.0.into(), never)))
        });
        let scalars: Vec<_> = scalars.collect();
        for (register, element) in scalars.clone() {
            self.store(element, register.into());
        }
        self.push(Inst::Return);
        self.place(loads);
        for (register, element) in scalars {
            self.push(Inst::Load(register, element));
        }
        self.push(Inst::Jump(start));
        self.place(never);
    }

    /// A library function on each element. The first container takes the
    /// results, and the arguments follow it.
    pub fn mapped_call(&mut self, node: NodeId, id: FunctionId, lift: &Lift, arguments: &[Value]) {
        let results = self.container();
        let [give_up] = self.labels();
        let operand = |value: &Value| match value {
            Value::Scalar(_) => {
                let index = self.container();
                Operand::Scalar(self.load(index, 1.0.into(), give_up))
            }
            _ => self.temporary(false),
        };
        let operands: Vec<_> = arguments.iter().map(operand).collect();
        self.each_element(&operands, &lift.mapped, |builder, cells, position| {
            let mut call = Expr::new(node, Span::default(), ExprKind::Call(id, Vec::new()));
            call.rank = Some(0);
            let result = builder.call(&call, id, cells);
            let result = result.unwrap_or_else(|| builder.refuse());
            if lift.combine != Combine::Discard {
                let result = builder.unbox(result);
                builder.store(element(results, position, give_up), result);
            }
        });
        self.place(give_up);
    }

    /// A variable that is not known yet is from outside the loop.
    pub fn variable(&mut self, slot: Slot) -> Operand<'p> {
        if let Some(&known) = self.frame.variables.get(&slot) {
            return known;
        }
        let index = self.container();
        self.inputs.push((slot, index));
        let variable = if self.outer_scalars[slot.0 as usize] {
            self.temporary(true)
        } else {
            Operand::Container {
                index,
                is_temporary: false,
            }
        };
        self.frame.variables.insert(slot, variable);
        variable
    }

    fn bind(&mut self, slot: Slot, value: Operand<'p>) {
        let variable = match (self.frame.variables.get(&slot).copied(), value) {
            (
                None,
                Operand::Container {
                    is_temporary: true, ..
                },
            ) => value,
            (old, _) => self.copy(old, value),
        };
        self.frame.variables.insert(slot, variable.lasting());
    }

    /// The body of an inlined function, and its result if it may have one.
    pub fn function_body(&mut self, body: &'p [Statement]) -> Option<Operand<'p>> {
        let (last, first) = body.split_last().unzip();
        let mut result = None;
        if self.statements(first.unwrap_or_default()) {
            result = match last.map(|it| &it.kind) {
                // The only `return` needs no copy of its value.
                Some(StatementKind::Return(Some(value))) if self.frame.result.is_none() => {
                    Some(self.returned(value))
                }
                _ if last.is_some_and(|it| !self.statement(it)) => None,
                _ => self.frame.result.or(Some(Operand::NOTHING)),
            };
        }
        self.place(self.frame.end.expect("the function is inlined"));
        result.or(self.frame.result)
    }

    /// A function's own variables are not used after it returns.
    fn returned(&mut self, expr: &'p Expr) -> Operand<'p> {
        let value = self.value(expr);
        match expr.kind {
            ExprKind::Variable(slot) if slot.0 as usize >= self.frame.arguments => {
                value.with_temporary(true)
            }
            _ => value,
        }
    }

    /// Says whether their end may be reached.
    pub fn statements(&mut self, statements: &'p [Statement]) -> bool {
        let ends = |statement| self.nested(|it| it.statement(statement)) == Some(true);
        statements.iter().all(ends)
    }

    fn statement(&mut self, statement: &'p Statement) -> bool {
        let at = (statement.id, statement.span);
        match &statement.kind {
            &StatementKind::Declare {
                slot,
                ty,
                ref sizes,
            } => {
                let mut value = Operand::Scalar(unset(ty).into());
                if !sizes.is_empty() {
                    let sizes = self.values(sizes);
                    value = self.temporary(false);
                    let array = Array::of(value, u8::try_from(sizes.len()).ok());
                    let declare = |sizes| {
                        let slot = Slot(0);
                        StatementKind::Declare { slot, ty, sizes }
                    };
                    self.attempt(
                        |it, give_up| it.fill(array?, &scalars(&sizes)?, unset(ty), give_up),
                        |it| it.escape(at, &sizes, Some(value), declare),
                    );
                }
                self.bind(slot, value);
            }
            StatementKind::Bind { slot, value } => {
                let rank = value.rank;
                let mut value = self.value(value);
                if let from @ Operand::Container {
                    is_temporary: false,
                    ..
                } = value
                {
                    value = self.temporary(false);
                    self.attempt(
                        |it, give_up| it.copy_elements([value, from], rank, give_up),
                        |it| _ = it.copy(Some(value), from),
                    );
                }
                self.bind(*slot, value);
            }
            StatementKind::Assign {
                slot,
                indices,
                value,
            } => self.assign(at, *slot, indices, value),
            StatementKind::Target(terms) | StatementKind::Jacobian(terms) => {
                let terms = self.value(terms);
                self.escape(at, &[terms], None, |mut terms| match statement.kind {
                    StatementKind::Target(_) => StatementKind::Target(terms.remove(0)),
                    _ => StatementKind::Jacobian(terms.remove(0)),
                });
            }
            StatementKind::Call(call) => drop(self.value(call)),
            StatementKind::If {
                condition,
                then,
                otherwise,
            } => {
                let sides = [then, otherwise];
                let are_rare = sides.map(|side| side.last().is_some_and(is_fault));
                let write = |builder: &mut Self, side: usize, _| builder.statements(sides[side]);
                return self.choose(condition, are_rare, write);
            }
            StatementKind::For { .. } | StatementKind::While { .. } => self.whole_loop(statement),
            StatementKind::Break | StatementKind::Continue => {
                let exits = self.frame.loops.last().expect("the front end found a loop");
                let is_break = matches!(statement.kind, StatementKind::Break);
                self.push(Inst::Jump(exits[usize::from(is_break)]));
                return false;
            }
            StatementKind::Return(value) => {
                self.leave_function(at, value.as_ref());
                return false;
            }
            StatementKind::Print(message) => self.say(at, message, StatementKind::Print),
            StatementKind::Reject(message) => self.say(at, message, StatementKind::Reject),
            StatementKind::FatalError(message) => self.say(at, message, StatementKind::FatalError),
        }
        if is_fault(statement) {
            self.push(Inst::Return);
        }
        !is_fault(statement)
    }

    fn say(
        &mut self,
        at: (NodeId, Span),
        message: &'p Message,
        kind: fn(Message) -> StatementKind,
    ) {
        let parts = self.values(&message.parts);
        let types = message.types.clone();
        self.escape(at, &parts, None, |parts| kind(Message { parts, types }));
    }

    fn leave_function(&mut self, at: (NodeId, Span), value: Option<&'p Expr>) {
        let Some(end) = self.frame.end else {
            let value = self.values(value);
            self.escape(at, &value, None, |mut all| StatementKind::Return(all.pop()));
            return self.push(Inst::Return);
        };
        if let Some(value) = value {
            let value = self.returned(value);
            self.frame.result = Some(self.copy(self.frame.result, value));
        }
        self.push(Inst::Jump(end));
    }

    fn assign(&mut self, at: (NodeId, Span), slot: Slot, indices: &'p [Index], value: &'p Expr) {
        let rank = value.rank.filter(|_| indices.is_empty());
        let value = self.value(value);
        let mut operands = self.values(indices.iter().flat_map(Index::exprs));
        let variable = self.variable(slot);
        let Operand::Container { index, .. } = variable else {
            self.copy(Some(variable), value);
            return;
        };
        // The variable is moved out first, so it can't be its own operand.
        let mut value = value;
        for operand in operands.iter_mut().chain([&mut value]) {
            if matches!(*operand, Operand::Container { index: same, .. } if same == index) {
                *operand = self.copy(None, *operand);
            }
        }
        operands.insert(0, variable.with_temporary(true));
        let element = match value {
            Operand::Scalar(scalar) => self.element(&operands, indices).zip(Some(scalar)),
            _ => None,
        };
        operands.push(value);
        let interpret = |builder: &mut Self| {
            builder.escape(at, &operands, Some(variable), |mut exprs| {
                let value = exprs.pop().expect("the value is the last operand");
                StatementKind::Assign {
                    slot: Slot(0),
                    indices: with_exprs(indices, exprs.split_off(1)),
                    value,
                }
            })
        };
        let Some((element, scalar)) = element else {
            let copy = |it: &mut Self, give_up| it.copy_elements([variable, value], rank, give_up);
            return self.attempt(copy, interpret);
        };
        let otherwise = element.otherwise;
        self.store(element, scalar);
        self.aside(otherwise, interpret);
    }

    fn whole_loop(&mut self, statement: &'p Statement) {
        let step = self.register();
        self.push(Inst::Copy(step, Source::Bits(first_step(statement.id))));
        let mut trips = (UNROLL_REPEATS as f64).into();
        let mut last = None;
        if let StatementKind::For {
            slot, low, high, ..
        } = &statement.kind
        {
            let [low, high] = [low, high].map(|bound| self.scalar(bound));
            self.bind(*slot, Operand::Scalar(low));
            let span = self.define(|to| Inst::Binary(to, Binary::Subtract, high, low));
            trips = self.define(|to| Inst::Binary(to, Binary::Add, span, 1.0.into()));
            last = Some(high);
        }
        let outer = self.context.repeats;
        let repeats = self.define(|to| Inst::Binary(to, Binary::Multiply, outer, trips));
        self.iterations(statement, step, repeats, Some(Start { last }));
    }

    /// A loop from its `start`, or else from its body.
    fn iterations(
        &mut self,
        statement: &'p Statement,
        step: Register,
        repeats: Source,
        start: Option<Start>,
    ) {
        let outer = self.context;
        let enter = |builder: &mut Self| {
            let visit = builder.define(|to| Inst::Mix(to, outer.visit, step.into()));
            builder.context = Context { visit, repeats };
        };
        let [again, next, test, end] = self.labels();
        let (StatementKind::For { body, .. } | StatementKind::While { body, .. }) = &statement.kind
        else {
            unreachable!("only loops have iterations")
        };
        match (&statement.kind, start) {
            (&StatementKind::For { slot, .. }, Some(Start { last: Some(last) })) => {
                self.test_counter(slot, last, [again, end]);
            }
            (_, Some(_)) => self.push(Inst::Jump(test)),
            (_, None) => {}
        }
        self.place(again);
        enter(self);
        self.frame.loops.push([next, end]);
        self.statements(body);
        self.frame.loops.pop();
        self.place(next);
        self.advance(step);
        self.place(test);
        enter(self);
        match &statement.kind {
            &StatementKind::For { slot, ref high, .. } => {
                let last = self.scalar(high);
                let counter = self.variable(slot);
                let old = self.unbox(counter);
                let new = self.binary(Op::Add, old, 1.0.into());
                self.copy(Some(counter), Operand::Scalar(new));
                self.test_counter(slot, last, [again, end]);
            }
            StatementKind::While { condition, .. } => drop(self.condition(condition, [again, end])),
            _ => {}
        }
        self.place(end);
        self.context = outer;
    }

    fn test_counter(&mut self, slot: Slot, last: Source, labels: [Label; 2]) {
        let counter = self.variable(slot);
        let counter = self.unbox(counter);
        self.branch(Op::LessOrEqual, [counter, last], labels);
    }

    /// Ends an iteration, where the procedure may be interrupted.
    pub fn advance(&mut self, step: Register) {
        let poll = self.request(Request::Poll);
        self.push(Inst::Poll(poll));
        self.push(Inst::AddWords(step, step.into(), Source::Bits(1)));
    }
}

/// The start of a loop.
#[derive(Clone, Copy)]
struct Start {
    /// The upper bound of a `for`, as it is before the first iteration.
    last: Option<Source>,
}

fn is_fault(statement: &Statement) -> bool {
    matches!(
        statement.kind,
        StatementKind::Reject(_) | StatementKind::FatalError(_)
    )
}
