//! From expressions to the instructions of blocks.
//!
//! A uniform expression is computed once, in scalar code, when it is first
//! needed. Later blocks get it through a slot, and the store to that slot is
//! appended to the block that computed it.

use ergode_jit::ir::{Address, Binary, CodeBlock, Compare, Function, Inst, Program, Value};
use rustc_hash::FxHashMap;

use crate::plan::{Bodies, Flags, Leaf};
use crate::scalar::{Id, Node, Op};

/// The instructions of one block, and what they have computed.
#[derive(Default)]
pub struct BlockBody {
    pub body: Vec<Inst>,
    /// In a loop, the caller puts its row-varying leaves here, and anything it
    /// would rather load.
    pub given: FxHashMap<Id, Inst>,
    /// The expressions that a loop sums over its rows, and their sums.
    pub sums: FxHashMap<Id, Id>,
    numbers: FxHashMap<Id, Value>,
    masks: FxHashMap<Id, Value>,
}

impl BlockBody {
    pub fn push(&mut self, inst: Inst) -> Value {
        self.body.push(inst);
        Value(self.body.len() as u32 - 1)
    }
}

/// Builds a program. There is always an open scalar block, which comes after
/// all finished ones.
pub struct ProgramBuilder {
    pub bodies: Bodies,
    pub program: Program,
    pub scalar: BlockBody,
    /// The blocks of the open function.
    blocks: Vec<CodeBlock>,
    /// Where each uniform expression of an earlier block is.
    earlier: FxHashMap<Id, Earlier>,
}

#[derive(Clone, Copy)]
enum Earlier {
    Value {
        function: usize,
        block: usize,
        value: Value,
    },
    Slot(u32),
}

impl ProgramBuilder {
    /// `reserved` slots are the caller's own.
    pub fn new(bodies: Bodies, reserved: usize) -> ProgramBuilder {
        let program = Program {
            workspace: reserved,
            ..Program::default()
        };
        ProgramBuilder {
            bodies,
            program,
            scalar: BlockBody::default(),
            blocks: Vec::new(),
            earlier: FxHashMap::default(),
        }
    }

    /// Fresh slots that start at a multiple of `align`.
    pub fn allocate(&mut self, len: usize, align: usize) -> u32 {
        let start = self.program.workspace.next_multiple_of(align);
        self.program.workspace = start + len;
        start as u32
    }

    /// Runs `emit` on the open scalar block.
    pub fn in_scalar<T>(&mut self, emit: impl FnOnce(&mut BlockWriter<'_>) -> T) -> T {
        let mut code = std::mem::take(&mut self.scalar);
        let result = emit(&mut BlockWriter {
            builder: self,
            code: &mut code,
            in_loop: false,
        });
        self.scalar = code;
        result
    }

    pub fn store(&mut self, slot: u32, value: Id) {
        let value = self.in_scalar(|scalar| scalar.number(value));
        self.scalar.push(Inst::Store(Address::Fixed(slot), value));
    }

    /// Appends a block after the open scalar block, and opens another.
    pub fn push(&mut self, block: CodeBlock) {
        self.close_scalar();
        self.blocks.push(block);
    }

    /// Ends the open function, and gives its number unless it was empty.
    pub fn close_function(&mut self) -> Option<usize> {
        self.close_scalar();
        let blocks = Some(std::mem::take(&mut self.blocks)).filter(|blocks| !blocks.is_empty())?;
        self.program.functions.push(Function { blocks });
        Some(self.program.functions.len() - 1)
    }

    /// Makes later code compute again what earlier code did, for when that may
    /// not have run.
    pub fn forget(&mut self) {
        self.earlier.clear();
    }

    fn close_scalar(&mut self) {
        let BlockBody { body, numbers, .. } = std::mem::take(&mut self.scalar);
        let function = self.program.functions.len();
        let block = self.blocks.len();
        for (id, value) in numbers {
            self.earlier.entry(id).or_insert(Earlier::Value {
                function,
                block,
                value,
            });
        }
        if !body.is_empty() {
            self.blocks.push(CodeBlock::new(false, 1, body));
        }
    }

    /// The slot that an earlier block leaves a uniform expression in, if one
    /// computes it.
    fn earlier_slot(&mut self, id: Id) -> Option<u32> {
        let (function, block, value) = match *self.earlier.get(&id)? {
            Earlier::Slot(slot) => return Some(slot),
            Earlier::Value {
                function,
                block,
                value,
            } => (function, block, value),
        };
        let slot = self.allocate(1, 1);
        let blocks = self
            .program
            .functions
            .get_mut(function)
            .map_or(&mut self.blocks, |closed| &mut closed.blocks);
        blocks[block]
            .body
            .push(Inst::Store(Address::Fixed(slot), value));
        self.earlier.insert(id, Earlier::Slot(slot));
        Some(slot)
    }

    /// The slot of a uniform expression that a loop needs.
    fn hoist(&mut self, id: Id) -> u32 {
        self.earlier_slot(id).unwrap_or_else(|| {
            let slot = self.allocate(1, 1);
            self.store(slot, id);
            self.earlier.insert(id, Earlier::Slot(slot));
            slot
        })
    }
}

/// Writes expressions into one block.
pub struct BlockWriter<'a> {
    pub builder: &'a mut ProgramBuilder,
    pub code: &'a mut BlockBody,
    pub in_loop: bool,
}

impl BlockWriter<'_> {
    pub fn number(&mut self, id: Id) -> Value {
        if let Some(&value) = self.code.numbers.get(&id) {
            return value;
        }
        let load = |slot| Inst::Load(Address::Fixed(slot));
        let inst = match self.builder.bodies.exprs.node(id) {
            Node::Constant(bits) => Inst::Constant(f64::from_bits(bits)),
            _ if let Some(&inst) = self.code.given.get(&id) => inst,
            _ if let Some(&Leaf::Slot(slot)) = self.builder.bodies.leaf(id) => load(slot.0),
            _ if self.is_hoisted(id) => load(self.builder.hoist(id)),
            _ if let Some(slot) = self.builder.earlier_slot(id) => load(slot),
            Node::Leaf(_) => unreachable!("a loop gives its leaves"),
            Node::Apply(Op::Freeze, [a, ..]) => return self.number(a),
            Node::Apply(op, operands) => self.operation(id, op, operands),
        };
        let value = self.code.push(inst);
        self.code.numbers.insert(id, value);
        value
    }

    pub fn mask(&mut self, id: Id) -> Value {
        if let Some(&value) = self.code.masks.get(&id) {
            return value;
        }
        let node = self.builder.bodies.exprs.node(id);
        let is_hoisted = self.is_hoisted(id);
        let mut compare = |how, a, b| Inst::Compare(how, self.number(a), self.number(b));
        let inst = match node {
            _ if is_hoisted => compare(Compare::NotEqual, id, Id::ZERO),
            Node::Apply(Op::Less, [a, b, _]) => compare(Compare::Less, a, b),
            Node::Apply(Op::LessOrEqual, [a, b, _]) => compare(Compare::LessOrEqual, a, b),
            Node::Apply(Op::Equal, [a, b, _]) => compare(Compare::Equal, a, b),
            Node::Apply(Op::NotEqual, [a, b, _]) => compare(Compare::NotEqual, a, b),
            Node::Apply(Op::And, [a, b, _]) => Inst::And(self.mask(a), self.mask(b)),
            Node::Apply(Op::Or, [a, b, _]) => Inst::Or(self.mask(a), self.mask(b)),
            Node::Apply(Op::Not, [a, ..]) => Inst::Not(self.mask(a)),
            _ => compare(Compare::NotEqual, id, Id::ZERO),
        };
        let value = self.code.push(inst);
        self.code.masks.insert(id, value);
        value
    }

    /// Raises each flag, from the slot `first` on, whose condition is true in a
    /// lane of `within`.
    pub fn flag(&mut self, first: u32, flags: Flags, within: Option<Value>) {
        for (slot, condition) in (first..)
            .zip(flags)
            .filter(|&(_, condition)| condition != Id::ZERO)
        {
            let mask = self.mask(condition);
            let mask = within.map_or(mask, |within| self.code.push(Inst::And(within, mask)));
            self.code.push(Inst::Flag(slot, mask));
        }
    }

    fn is_hoisted(&self, id: Id) -> bool {
        self.in_loop && !self.builder.bodies.exprs.varies(id)
    }

    fn operation(&mut self, id: Id, op: Op, [a, b, c]: [Id; 3]) -> Inst {
        let mut binary = |binary| Inst::Binary(binary, self.number(a), self.number(b));
        match op {
            Op::Add => binary(Binary::Add),
            Op::Subtract => binary(Binary::Subtract),
            Op::Multiply => binary(Binary::Multiply),
            Op::Divide => binary(Binary::Divide),
            Op::Unary(unary) => Inst::Unary(unary, self.number(a)),
            Op::Select => Inst::Select(self.mask(a), self.number(b), self.number(c)),
            _ if op.gives_truth() => {
                Inst::Select(self.mask(id), self.number(Id::ONE), self.number(Id::ZERO))
            }
            _ => {
                let function = op
                    .lane_function()
                    .expect("the other operations are rewritten or called");
                Inst::Call(function, [a, b, c].map(|operand| self.number(operand)))
            }
        }
    }
}
