//! Translating expressions.

use ergode_jit::procedure::{Element, Inst, Label, MAX_RANK, Source};
use ergode_lang::{Body, Expr, ExprKind, FunctionId, HigherOrder, Index, NodeId, Slot};

use super::builder::{Builder, Frame, Operand, bind, comparison, constant};
use super::container::Array;
use super::host::Caller;
use crate::interpret::intrinsic::Intrinsic;
use crate::scalar::Op;

impl<'p> Builder<'p> {
    pub fn value(&mut self, expr: &'p Expr) -> Operand<'p> {
        let value = self.nested(|builder| builder.translate(expr));
        value.unwrap_or(Operand::NOTHING)
    }

    pub fn values(&mut self, exprs: impl IntoIterator<Item = &'p Expr>) -> Vec<Operand<'p>> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    pub fn scalar(&mut self, expr: &'p Expr) -> Source {
        let value = self.value(expr);
        self.unbox(value)
    }

    fn translate(&mut self, expr: &'p Expr) -> Operand<'p> {
        match &expr.kind {
            &ExprKind::Number(number) => {
                Operand::Scalar(Source::Bits(crate::value::Scalar::from(number).bits()))
            }
            ExprKind::Text(_) => Operand::Text(expr),
            &ExprKind::Variable(slot) => self.variable(slot),
            ExprKind::Call(id, exprs) => {
                let arguments = self.values(exprs);
                if self.linked.program.functions[id.0 as usize].lift.is_none()
                    && let Some(value) = self.call(expr, *id, &arguments)
                {
                    return value;
                }
                let result = self.temporary(expr.is_scalar());
                self.attempt(
                    |it, give_up| {
                        it.call_on_elements((expr, *id, exprs), &arguments, result, give_up)
                    },
                    |it| it.interpret(expr, &arguments, result, |all| ExprKind::Call(*id, all)),
                );
                result
            }
            ExprKind::Index(container, indices) => self.index(expr, container, indices),
            ExprKind::Conditional(parts) => {
                let [condition, sides @ ..] = &**parts;
                let mut result = None;
                self.choose(condition, [false; 2], |builder, side, is_alone| {
                    let value = builder.value(&sides[side]);
                    result = Some(if is_alone {
                        value
                    } else {
                        builder.copy(result, value)
                    });
                    true
                });
                result.unwrap_or(Operand::NOTHING)
            }
            ExprKind::After(statements, value) => {
                self.statements(statements);
                self.value(value)
            }
            ExprKind::Stack(items) => {
                let items = self.values(items);
                let result = self.temporary(false);
                self.attempt(
                    |it, give_up| {
                        it.write_items(Array::of(result, expr.rank)?, &scalars(&items)?, give_up)
                    },
                    |it| it.interpret(expr, &items, result, ExprKind::Stack),
                );
                result
            }
            ExprKind::Tuple(leaves) => {
                let leaves = self.values(leaves);
                self.interpreted(expr, &leaves, ExprKind::Tuple)
            }
            &ExprKind::Leaf(slot, number) => {
                let packed = self.variable(slot);
                self.interpreted(expr, &[packed], |_| ExprKind::Leaf(Slot(0), number))
            }
            ExprKind::Target => self.interpreted(expr, &[], |_| ExprKind::Target),
            ExprKind::HigherOrder(call) => {
                let values = self.values(call.exprs());
                self.interpreted(expr, &values, |mut operands| {
                    let mut controls = operands.split_off(call.operands.len());
                    let arguments = controls.split_off(call.controls.len());
                    ExprKind::HigherOrder(Box::new(HigherOrder {
                        operands,
                        controls,
                        arguments,
                        ..**call
                    }))
                })
            }
        }
    }

    /// The value of `expr` by the interpreter, given those of its operands.
    fn interpreted(
        &mut self,
        expr: &Expr,
        operands: &[Operand<'p>],
        write: impl FnOnce(Vec<Expr>) -> ExprKind,
    ) -> Operand<'p> {
        let result = self.temporary(expr.is_scalar());
        self.interpret(expr, operands, result, write);
        result
    }

    fn interpret(
        &mut self,
        &Expr { id, span, .. }: &Expr,
        operands: &[Operand<'p>],
        result: Operand<'p>,
        write: impl FnOnce(Vec<Expr>) -> ExprKind,
    ) {
        // A temporary keeps its memory for the next time.
        let operands: Vec<_> = operands.iter().map(|it| it.lasting()).collect();
        self.escape((id, span), &operands, Some(result), |exprs| {
            bind(Expr::new(id, span, write(exprs)))
        });
    }

    /// Goes to the first label if the condition holds, and else to the second.
    /// Says which, if that is known.
    pub fn condition(&mut self, expr: &'p Expr, labels: [Label; 2]) -> Option<bool> {
        let [holds, fails] = labels;
        self.nested(|builder| match &expr.kind {
            ExprKind::Conditional(parts) => {
                let [condition, sides @ ..] = &**parts;
                let mut known = None;
                builder.choose(condition, [false; 2], |builder, side, is_alone| {
                    known = builder.condition(&sides[side], labels).filter(|_| is_alone);
                    false
                });
                known
            }
            ExprKind::Call(id, arguments) => {
                match (builder.linked.callee(*id).intrinsic, &arguments[..]) {
                    (Some(Intrinsic::Elementwise(Op::Not)), [x]) => {
                        builder.condition(x, [fails, holds]).map(|holds| !holds)
                    }
                    (Some(Intrinsic::Elementwise(op)), [x, y]) if comparison(op).is_some() => {
                        let operands = [x, y].map(|it| builder.scalar(it));
                        builder.branch(op, operands, labels)
                    }
                    (Some(Intrinsic::Swapped(op)), [x, y]) => {
                        let [x, y] = [x, y].map(|it| builder.scalar(it));
                        builder.branch(op, [y, x], labels)
                    }
                    _ => builder.truth(expr, labels),
                }
            }
            _ => builder.truth(expr, labels),
        })?
    }

    fn truth(&mut self, expr: &'p Expr, labels: [Label; 2]) -> Option<bool> {
        let value = self.scalar(expr);
        self.branch(Op::NotEqual, [value, 0.0.into()], labels)
    }

    /// Writes the sides of a branch that may be taken. `write` gets the number
    /// of a side and whether it is the only one, and like this function says
    /// whether its end may be reached.
    pub fn choose(
        &mut self,
        condition: &'p Expr,
        mut are_rare: [bool; 2],
        mut write: impl FnMut(&mut Self, usize, bool) -> bool,
    ) -> bool {
        if let ExprKind::Call(id, _) = condition.kind {
            let intrinsic = self.linked.callee(id).intrinsic;
            are_rare[0] |= matches!(intrinsic, Some(Intrinsic::Elementwise(Op::Rare)));
        }
        let [then, otherwise, end] = self.labels();
        let known = self.condition(condition, [then, otherwise]);
        let was_rare = self.is_rare;
        let mut ends = false;
        for (side, label) in [then, otherwise].into_iter().enumerate() {
            self.is_rare |= are_rare[side] && known.is_none();
            self.place(label);
            if known != Some(side == 1) {
                ends |= write(self, side, known.is_some());
            }
            self.push(Inst::Jump(end));
            self.is_rare = was_rare;
        }
        self.place(end);
        ends
    }

    /// One call of a function, unless that is left to the interpreter.
    pub fn call(
        &mut self,
        expr: &Expr,
        id: FunctionId,
        arguments: &[Operand<'p>],
    ) -> Option<Operand<'p>> {
        if let Some(intrinsic) = self.linked.callee(id).intrinsic {
            if let (Intrinsic::Identity, &[same]) = (intrinsic, arguments) {
                return Some(same);
            }
            let value = self.intrinsic(expr.id, intrinsic, arguments);
            return value.map(Operand::Scalar);
        }
        let function = &self.linked.program.functions[id.0 as usize];
        let Body::Statements(body) = &function.body else {
            unreachable!("intrinsics are linked")
        };
        if !self.may_inline() || self.calls.contains(&id) {
            return None;
        }
        let context = self.context;
        self.context.visit = self.visit(expr.id);
        let caller = Caller {
            span: expr.span,
            function: id,
        };
        let enters_library = function.from_library && !self.frame.in_library;
        let lasting = arguments.iter().map(|argument| argument.lasting());
        let inner = Frame {
            variables: (0..).map(Slot).zip(lasting).collect(),
            end: Some(self.labels::<1>()[0]),
            arguments: arguments.len(),
            in_library: function.from_library,
            caller: self.frame.caller.or(enters_library.then_some(caller)),
            ..Frame::default()
        };
        let outer = std::mem::replace(&mut self.frame, inner);
        self.calls.push(id);
        let result = self.function_body(body);
        self.calls.pop();
        self.frame = outer;
        self.context = context;
        // A call that never returns still needs a place of the right kind.
        Some(result.unwrap_or_else(|| self.temporary(expr.is_scalar())))
    }

    fn visit(&mut self, node: NodeId) -> Source {
        let outer = self.context.visit;
        self.define(|to| Inst::Mix(to, outer, Source::Bits(node.0.into())))
    }

    fn intrinsic(
        &mut self,
        node: NodeId,
        intrinsic: Intrinsic,
        arguments: &[Operand<'p>],
    ) -> Option<Source> {
        if let [Operand::Container { index, .. }, rest @ ..] = arguments {
            let axis = match (intrinsic, rest) {
                (Intrinsic::Count, []) => None,
                (Intrinsic::Size, &[Operand::Scalar(axis)]) => {
                    Some(constant(axis).filter(|&axis| axis <= MAX_RANK as f64)? as usize - 1)
                }
                _ => return None,
            };
            return Some(self.define(|to| Inst::Size(to, *index, axis)));
        }
        let scalars = scalars(arguments)?;
        let zero = 0.0.into();
        let operands @ [a, b, _] = [0, 1, 2].map(|at| scalars.get(at).copied().unwrap_or(zero));
        Some(match intrinsic {
            Intrinsic::Elementwise(op) => self.apply(op, operands),
            Intrinsic::Swapped(op) => self.binary(op, b, a),
            Intrinsic::Whole(op) => {
                // Adding zero turns a negative zero into a positive one.
                let result = self.apply(op, operands);
                self.binary(Op::Add, result, zero)
            }
            Intrinsic::Draw(draw) => {
                let visit = self.visit(node);
                let hash = self.define(|to| Inst::Mix(to, visit, Source::Bits(0)));
                let offset = self.define(|to| Inst::LeadingBits(to, hash));
                let stream = self.binary(Op::Add, self.seed, offset);
                self.apply(Op::Draw(draw), [stream, a, b])
            }
            _ => return None,
        })
    }

    fn index(&mut self, expr: &'p Expr, container: &'p Expr, indices: &'p [Index]) -> Operand<'p> {
        let mut operands = self.values(indices.iter().flat_map(Index::exprs));
        operands.insert(0, self.value(container));
        let write = |mut exprs: Vec<Expr>| {
            let indices = with_exprs(indices, exprs.split_off(1));
            ExprKind::Index(Box::new(exprs.remove(0)), indices)
        };
        let Some(element) = expr
            .is_scalar()
            .then(|| self.element(&operands, indices))
            .flatten()
        else {
            return self.interpreted(expr, &operands, write);
        };
        let otherwise = element.otherwise;
        let result = Operand::Scalar(self.define(|to| Inst::Load(to, element)));
        self.aside(otherwise, |builder| {
            builder.interpret(expr, &operands, result, write);
            if !builder.has_symbols {
                // The index is out of range, so nothing need outlive the call.
                builder.push(Inst::Return);
            }
        });
        result
    }

    /// The element that a container and its indices name, if code can reach it.
    pub fn element(&mut self, operands: &[Operand<'p>], indices: &[Index]) -> Option<Element> {
        let [Operand::Container { index, .. }, picks @ ..] = operands else {
            return None;
        };
        let are_single = indices.iter().all(|it| matches!(it, Index::Single(_)));
        if !are_single || !(1..=MAX_RANK).contains(&indices.len()) {
            return None;
        }
        Some(Element {
            container: *index,
            indices: scalars(picks)?,
            otherwise: self.labels::<1>()[0],
        })
    }
}

pub fn scalars(operands: &[Operand<'_>]) -> Option<Vec<Source>> {
    let source = |operand: &Operand<'_>| match *operand {
        Operand::Scalar(source) => Some(source),
        _ => None,
    };
    operands.iter().map(source).collect()
}

/// Indices of the same kinds, with other expressions in them.
pub fn with_exprs(indices: &[Index], exprs: Vec<Expr>) -> Vec<Index> {
    let mut exprs = exprs.into_iter();
    let mut next = || exprs.next().expect("there is one for each of the old");
    let renew = |index: &Index| match index {
        Index::Single(_) => Index::Single(next()),
        Index::Multiple(_) => Index::Multiple(next()),
        Index::Range(low, high) => {
            let low = low.as_ref().map(|_| next());
            Index::Range(low, high.as_ref().map(|_| next()))
        }
    };
    indices.iter().map(renew).collect()
}
