//! The state of a translation, its scalar operations and its escapes.

use ergode_jit::ir::{Binary, Compare};
use ergode_jit::procedure::{Element, Inst, Label, Procedure, Register, Source, Test};
use ergode_lang::{Expr, ExprKind, FunctionId, NodeId, Slot, Span, Statement, StatementKind};
use rustc_hash::FxHashMap;

use super::Compiled;
use super::host::{Caller, Escape, Kept, Passed, Request};
use crate::interpret::Linked;
use crate::scalar::Op;
use crate::value::Scalar;

/// Past this many instructions calls are not inlined, and past ten times as
/// many the loop is left to the interpreter. That keeps compiling under a
/// tenth of a second.
const INLINED: usize = 3_000;
/// Translating takes more stack than interpreting.
const MAX_DEPTH: usize = 200;

/// Where a value is.
#[derive(Clone, Copy)]
pub enum Operand<'p> {
    Scalar(Source),
    /// It may hold any value. A temporary is used once, so it can be moved.
    Container {
        index: u32,
        is_temporary: bool,
    },
    Text(&'p Expr),
}

/// What registers hold of the interpreter's `Context`.
#[derive(Clone, Copy)]
pub struct Context {
    pub visit: Source,
    pub repeats: Source,
}

/// The function that is being translated.
#[derive(Default)]
pub struct Frame<'p> {
    pub variables: FxHashMap<Slot, Operand<'p>>,
    /// Where `continue` and `break` go, for each running loop.
    pub loops: Vec<[Label; 2]>,
    /// Where `return` goes, if the function is inlined.
    pub end: Option<Label>,
    pub result: Option<Operand<'p>>,
    pub arguments: usize,
    pub in_library: bool,
    pub caller: Option<Caller>,
}

pub struct Builder<'p> {
    pub linked: &'p Linked,
    pub has_symbols: bool,
    pub frame: Frame<'p>,
    pub context: Context,
    pub seed: Source,
    /// The step at which the procedure starts.
    pub step: Register,
    /// The functions that are being inlined.
    pub calls: Vec<FunctionId>,
    /// Whether the code that is being written seldom runs.
    pub is_rare: bool,
    /// Where to go in place of an escape, within an attempt.
    pub give_up: Option<Label>,
    /// By slot of the interpreter's frame: whether it holds a scalar.
    pub outer_scalars: Vec<bool>,
    pub inputs: Vec<(Slot, u32)>,
    body: Vec<Inst>,
    requests: Vec<Request>,
    /// How many registers and labels there are, and how many containers.
    names: u32,
    containers: u32,
    depth: usize,
    is_refused: bool,
}

impl Operand<'_> {
    pub const NOTHING: Self = Operand::Scalar(Source::Bits(0));

    /// The same place, for a value that may be used again.
    pub fn lasting(self) -> Self {
        self.with_temporary(false)
    }

    pub fn with_temporary(self, is_temporary: bool) -> Self {
        match self {
            Operand::Container { index, .. } => Operand::Container {
                index,
                is_temporary,
            },
            other => other,
        }
    }
}

pub fn constant(source: Source) -> Option<f64> {
    match source {
        Source::Bits(bits) => Some(f64::from_bits(bits)),
        Source::Register(_) => None,
    }
}

pub fn comparison(op: Op) -> Option<Compare> {
    match op {
        Op::Less => Some(Compare::Less),
        Op::LessOrEqual => Some(Compare::LessOrEqual),
        Op::Equal | Op::Not => Some(Compare::Equal),
        Op::NotEqual => Some(Compare::NotEqual),
        _ => None,
    }
}

impl<'p> Builder<'p> {
    pub fn new(linked: &'p Linked, in_library: bool, has_symbols: bool) -> Self {
        let given @ [seed, visit, step, repeats] = [0, 1, 2, 3].map(Register);
        Builder {
            linked,
            has_symbols,
            frame: Frame {
                in_library,
                ..Frame::default()
            },
            context: Context {
                visit: visit.into(),
                repeats: repeats.into(),
            },
            seed: seed.into(),
            step,
            calls: Vec::new(),
            is_rare: false,
            give_up: None,
            outer_scalars: Vec::new(),
            inputs: Vec::new(),
            body: vec![Inst::Ask(0, Vec::new(), given.to_vec())],
            requests: vec![Request::Start],
            names: given.len() as u32,
            containers: 0,
            depth: 0,
            is_refused: false,
        }
    }

    pub fn finish(self) -> Option<Compiled> {
        if self.is_refused {
            return None;
        }
        let procedure = match Procedure::compile(&self.body, self.containers as usize) {
            Err(error @ ergode_jit::Error::Invalid { .. }) => panic!("{error}"),
            procedure => procedure.ok()?,
        };
        Some(Compiled {
            procedure,
            requests: self.requests,
            inputs: self.inputs,
            has_symbols: self.has_symbols,
        })
    }

    /// Translates a part of the tree, unless the procedure is too large.
    pub fn nested<T>(&mut self, translate: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.is_refused |= self.depth == MAX_DEPTH || self.body.len() > 10 * INLINED;
        if self.is_refused {
            return None;
        }
        self.depth += 1;
        let result = translate(self);
        self.depth -= 1;
        Some(result)
    }

    /// Leaves the whole procedure to the interpreter.
    pub fn refuse(&mut self) -> Operand<'p> {
        self.is_refused = true;
        Operand::NOTHING
    }

    pub fn may_inline(&self) -> bool {
        self.body.len() < INLINED && !self.is_rare
    }

    pub fn push(&mut self, inst: Inst) {
        self.body.push(inst);
    }

    pub fn register(&mut self) -> Register {
        self.names += 1;
        Register(self.names)
    }

    pub fn labels<const N: usize>(&mut self) -> [Label; N] {
        [(); N].map(|()| Label(self.register().0))
    }

    pub fn container(&mut self) -> u32 {
        self.containers += 1;
        self.containers - 1
    }

    /// The result of an instruction, in a new register.
    pub fn define(&mut self, inst: impl FnOnce(Register) -> Inst) -> Source {
        let register = self.register();
        self.push(inst(register));
        register.into()
    }

    pub fn place(&mut self, label: Label) {
        self.push(Inst::Place(label));
        if self.is_rare {
            self.push(Inst::Rare);
        }
    }

    /// Writes code that is reached only through `label`, and seldom.
    pub fn aside(&mut self, label: Label, write: impl FnOnce(&mut Self)) {
        let [after] = self.labels();
        self.push(Inst::Jump(after));
        let was_rare = std::mem::replace(&mut self.is_rare, true);
        self.place(label);
        write(self);
        self.is_rare = was_rare;
        self.place(after);
    }

    /// Writes code that runs if either operand is NaN.
    fn if_nan(&mut self, [x, y]: [Source; 2], write: impl FnOnce(&mut Self)) {
        let labels @ [nan, number] = self.labels();
        self.push(Inst::Branch(Test::EitherIsNan, x, y, labels));
        self.place(number);
        self.aside(nan, write);
    }

    pub fn request(&mut self, request: Request) -> u32 {
        self.requests.push(request);
        self.requests.len() as u32 - 1
    }

    /// As the interpreter's `apply`. Operands past the arity are zero.
    pub fn apply(&mut self, op: Op, operands: [Source; 3]) -> Source {
        if let [Some(a), Some(b), Some(c)] = operands.map(constant) {
            return Source::Bits(Scalar::from(op.eval([a, b, c])).bits());
        }
        let [x, y, _] = operands;
        let to = self.register();
        let ask = |builder: &mut Self| {
            let request = builder.request(Request::Apply(op));
            builder.push(Inst::Ask(request, operands.to_vec(), vec![to]));
        };
        let inst = match op {
            Op::Add => Inst::Binary(to, Binary::Add, x, y),
            Op::Subtract => Inst::Binary(to, Binary::Subtract, x, y),
            Op::Multiply => Inst::Binary(to, Binary::Multiply, x, y),
            Op::Divide => Inst::Binary(to, Binary::Divide, x, y),
            Op::Unary(unary) => Inst::Unary(to, unary, x),
            Op::Freeze | Op::Rare => Inst::Copy(to, x),
            Op::Max | Op::Min if !self.has_symbols => {
                let labels @ [second, end] = self.labels();
                self.push(Inst::Copy(to, x));
                self.branch(
                    Op::Less,
                    if op == Op::Max { [x, y] } else { [y, x] },
                    labels,
                );
                self.place(second);
                self.push(Inst::Copy(to, y));
                self.place(end);
                return to.into();
            }
            _ if let Some(compare) = comparison(op) => Inst::Compare(to, compare, x, y),
            _ if let Some(function) = op.lane_function().filter(|_| !self.has_symbols) => {
                Inst::Call(to, function, operands)
            }
            _ => {
                ask(self);
                return to.into();
            }
        };
        // All but comparisons give NaN for NaN.
        let watched = match inst {
            Inst::Compare(..) => [x, y],
            _ => [to.into(); 2],
        };
        self.push(inst);
        if self.has_symbols {
            self.if_nan(watched, ask);
        }
        to.into()
    }

    pub fn binary(&mut self, op: Op, x: Source, y: Source) -> Source {
        self.apply(op, [x, y, 0.0.into()])
    }

    /// Goes to the first label if a comparison holds, and else to the second.
    /// Says which, if that is known.
    pub fn branch(&mut self, op: Op, [x, y]: [Source; 2], labels: [Label; 2]) -> Option<bool> {
        let compare = comparison(op).expect("only comparisons decide branches");
        if let [Some(x), Some(y)] = [x, y].map(constant) {
            let holds = compare.eval(x, y);
            self.push(Inst::Jump(labels[usize::from(!holds)]));
            return Some(holds);
        }
        if self.has_symbols {
            let zero = 0.0.into();
            self.if_nan([x, y], |builder| {
                let request = builder.request(Request::Apply(op));
                let truth = builder.define(|to| Inst::Ask(request, vec![x, y, zero], vec![to]));
                let test = Test::Compare(Compare::NotEqual);
                builder.push(Inst::Branch(test, truth, zero, labels));
            });
        }
        self.push(Inst::Branch(Test::Compare(compare), x, y, labels));
        None
    }

    /// Writes an element, as a number if it is NaN and no symbol.
    pub fn store(&mut self, element: Element, mut value: Source) {
        if !self.has_symbols && constant(value).is_none() {
            let number = self.register();
            self.push(Inst::Copy(number, value));
            self.if_nan([value; 2], |it| {
                it.push(Inst::Copy(number, f64::NAN.into()))
            });
            value = number.into();
        }
        self.push(Inst::Store(element, value));
    }

    /// Has the interpreter run a statement, which `write` makes from an
    /// expression for each operand.
    pub fn escape(
        &mut self,
        (id, span): (NodeId, Span),
        operands: &[Operand<'p>],
        result: Option<Operand<'p>>,
        write: impl FnOnce(Vec<Expr>) -> StatementKind,
    ) {
        if let Some(give_up) = self.give_up {
            return self.push(Inst::Jump(give_up));
        }
        let mut passed = Vec::new();
        let mut arguments = Vec::new();
        let mut exprs = Vec::new();
        for &operand in operands {
            let slot = Slot(passed.len() as u32);
            passed.push(match operand {
                Operand::Text(text) => {
                    exprs.push(text.clone());
                    continue;
                }
                Operand::Scalar(source) => {
                    arguments.push(source);
                    Passed::Scalar
                }
                Operand::Container {
                    index,
                    is_temporary: true,
                } => Passed::Moved(index),
                Operand::Container { index, .. } => Passed::Copied(index),
            });
            exprs.push(Expr::new(id, span, ExprKind::Variable(slot)));
        }
        let kind = write(exprs);
        // Other statements leave the hashes unused, and so uncomputed.
        let has_context = matches!(&kind, StatementKind::Bind { value, .. }
            if matches!(value.kind, ExprKind::Call(..) | ExprKind::HigherOrder(_)));
        if has_context {
            arguments.extend([self.context.visit, self.context.repeats]);
        }
        let (result, registers) = match result {
            Some(Operand::Scalar(Source::Register(register))) => (Kept::Scalar, vec![register]),
            Some(Operand::Container { index, .. }) => (Kept::Container(index), Vec::new()),
            _ => (Kept::Nothing, Vec::new()),
        };
        let request = self.request(Request::Escape(Box::new(Escape {
            statement: Statement { id, span, kind },
            operands: passed,
            result,
            has_context,
            in_library: self.frame.in_library,
            caller: self.frame.caller,
        })));
        self.push(Inst::Ask(request, arguments, registers));
    }

    /// A new place for a scalar, or else for any value.
    pub fn temporary(&mut self, is_scalar: bool) -> Operand<'p> {
        if is_scalar {
            return Operand::Scalar(self.register().into());
        }
        Operand::Container {
            index: self.container(),
            is_temporary: true,
        }
    }

    /// Puts a value in a place, which is made to suit it if there is none.
    pub fn copy(&mut self, to: Option<Operand<'p>>, value: Operand<'p>) -> Operand<'p> {
        let to = to.unwrap_or_else(|| self.temporary(matches!(value, Operand::Scalar(_))));
        match (to, value) {
            (Operand::Scalar(Source::Register(to)), Operand::Scalar(from)) => {
                self.push(Inst::Copy(to, from));
            }
            _ => {
                let nowhere = (NodeId(0), Span::default());
                self.escape(nowhere, &[value], Some(to), |mut value| {
                    bind(value.remove(0))
                });
            }
        }
        to
    }

    /// A value that the program's types show to be a scalar.
    pub fn unbox(&mut self, value: Operand<'p>) -> Source {
        if let Operand::Scalar(source) = value {
            return source;
        }
        let register = self.register().into();
        self.copy(Some(Operand::Scalar(register)), value);
        register
    }
}

/// The statement that leaves a value as the result of an escape.
pub fn bind(value: Expr) -> StatementKind {
    let slot = Slot(0);
    StatementKind::Bind { slot, value }
}
