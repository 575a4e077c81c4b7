//! A procedure's instructions to machine code, by way of Cranelift.

use std::mem::offset_of;

use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::Ieee64;
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{
    AbiParam, Block, InstBuilder, MemFlagsData, SigRef, Signature, Type, Value,
};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use rustc_hash::FxHashMap;

use super::run::View;
use super::{
    DROPPED_BITS, Element, Inst, Label, MIX_FACTOR, MIX_OFFSET, MIX_ROTATION, POLL_PERIOD,
    Register, Source, Test,
};
use crate::Error;
use crate::ir::{Binary, Unary};
use crate::portable::{condition_code, machine_code, target};

const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();

/// Adding this to a whole number leaves it in the low bits of the sum.
const SHIFTER: f64 = (3u64 << 51) as f64;

/// A function of the views, the cells, the host's state and the host's entry.
pub fn lower(body: &[Inst]) -> Result<Vec<u8>, Error> {
    let target = target(true).map_err(Error::Backend)?;
    let signature = |ty, count, returns: &[Type]| Signature {
        params: vec![AbiParam::new(ty); count],
        returns: returns.iter().copied().map(AbiParam::new).collect(),
        call_conv: target.default_call_conv(),
    };
    let mut context = Context::new();
    context.func.signature = signature(I64, 4, &[]);
    let mut scratch = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    let &[views, cells, state, host] = builder.block_params(entry) else {
        unreachable!("the signature has four parameters")
    };
    let countdown = builder.declare_var(I64);
    let period = builder.ins().iconst(I64, i64::from(POLL_PERIOD));
    builder.def_var(countdown, period);
    let mut lowering = Lowering {
        pure: builder.import_signature(signature(F64, 3, &[F64])),
        request: builder.import_signature(signature(I64, 2, &[I64])),
        exit: builder.create_block(),
        builder,
        views,
        cells,
        state,
        host,
        countdown,
        registers: FxHashMap::default(),
        blocks: FxHashMap::default(),
        is_open: true,
        is_rare: false,
    };
    body.iter().for_each(|inst| lowering.inst(inst));
    lowering.inst(&Inst::Return);
    let Lowering {
        mut builder, exit, ..
    } = lowering;
    builder.switch_to_block(exit);
    builder.ins().return_(&[]);
    builder.seal_all_blocks();
    builder.finalize(target.frontend_config());
    machine_code(&mut context, &target)
}

struct Lowering<'f> {
    builder: FunctionBuilder<'f>,
    views: Value,
    cells: Value,
    state: Value,
    host: Value,
    pure: SigRef,
    request: SigRef,
    exit: Block,
    /// The polls that are left before one reaches the host.
    countdown: Variable,
    /// Each has the type of its first use.
    registers: FxHashMap<u32, (Variable, Type)>,
    blocks: FxHashMap<Label, Block>,
    /// Whether the present block still lacks its jump.
    is_open: bool,
    is_rare: bool,
}

impl Lowering<'_> {
    fn inst(&mut self, inst: &Inst) {
        match *inst {
            Inst::Place(label) => {
                self.inst(&Inst::Jump(label));
                let block = self.block(label);
                self.builder.switch_to_block(block);
                self.is_open = true;
                self.is_rare = false;
            }
            // Nothing reaches it.
            _ if !self.is_open => {}
            Inst::Rare => {
                self.is_rare = true;
                let block = self.builder.current_block().expect("a block is open");
                self.builder.set_cold_block(block);
            }
            Inst::Copy(to, from) => {
                let ty = self.type_of(to.into()).or(self.type_of(from));
                let value = self.get(from, ty.unwrap_or(F64));
                self.set(to, value);
            }
            Inst::Unary(to, op, x) => {
                let x = self.get(x, F64);
                let value = self.unary(op, x);
                self.set(to, value);
            }
            Inst::Binary(to, op, x, y) => {
                let [x, y] = [x, y].map(|source| self.get(source, F64));
                let value = match op {
                    Binary::Add => self.builder.ins().fadd(x, y),
                    Binary::Subtract => self.builder.ins().fsub(x, y),
                    Binary::Multiply => self.builder.ins().fmul(x, y),
                    Binary::Divide => self.builder.ins().fdiv(x, y),
                };
                self.set(to, value);
            }
            Inst::Compare(to, compare, x, y) => {
                let truth = self.test(Test::Compare(compare), x, y);
                let word = self.builder.ins().uextend(I64, truth);
                self.set_whole(to, word);
            }
            Inst::Call(to, function, arguments) => {
                let arguments = arguments.map(|source| self.get(source, F64));
                let value = self.call(function, arguments);
                self.set(to, value);
            }
            Inst::AddWords(to, x, y) => {
                let [x, y] = [x, y].map(|source| self.get(source, I64));
                let sum = self.builder.ins().iadd(x, y);
                self.set(to, sum);
            }
            Inst::Mix(to, hash, word) => {
                let [hash, word] = [hash, word].map(|source| self.get(source, I64));
                let value = self.mix(hash, word);
                self.set(to, value);
            }
            Inst::LeadingBits(to, word) => {
                let word = self.get(word, I64);
                let bits = self.builder.ins().ushr_imm_u(word, i64::from(DROPPED_BITS));
                self.set_whole(to, bits);
            }
            Inst::Size(to, container, axis) => {
                let size = match axis {
                    Some(axis) => self.size(container, axis),
                    None => self.field(container, offset_of!(View, readable)),
                };
                self.set_whole(to, size);
            }
            Inst::Load(to, ref element) => {
                let address = self.address(element, offset_of!(View, readable));
                let value = self.builder.ins().load(F64, ACCESS, address, 0);
                self.set(to, value);
            }
            Inst::Store(ref element, from) => {
                let address = self.address(element, offset_of!(View, writable));
                let value = self.get(from, F64);
                self.builder.ins().store(ACCESS, value, address, 0);
            }
            Inst::Jump(label) => {
                let block = self.block(label);
                self.builder.ins().jump(block, &[]);
                self.is_open = false;
            }
            Inst::Branch(test, x, y, labels) => {
                let truth = self.test(test, x, y);
                let [then, otherwise] = labels.map(|label| self.block(label));
                self.builder.ins().brif(truth, then, &[], otherwise, &[]);
                self.is_open = false;
            }
            Inst::Ask(request, ref arguments, ref results) => self.ask(request, arguments, results),
            Inst::Poll(request) => self.poll(request),
            Inst::Return => {
                self.builder.ins().jump(self.exit, &[]);
                self.is_open = false;
            }
        }
    }

    fn block(&mut self, label: Label) -> Block {
        let new = || self.builder.create_block();
        *self.blocks.entry(label).or_insert_with(new)
    }

    fn type_of(&self, source: Source) -> Option<Type> {
        match source {
            Source::Register(register) => Some(self.registers.get(&register.0)?.1),
            Source::Bits(_) => None,
        }
    }

    fn variable(&mut self, register: Register, ty: Type) -> (Variable, Type) {
        let new = || (self.builder.declare_var(ty), ty);
        *self.registers.entry(register.0).or_insert_with(new)
    }

    fn cast(&mut self, value: Value, ty: Type) -> Value {
        if self.builder.func.dfg.value_type(value) == ty {
            return value;
        }
        self.builder.ins().bitcast(ty, MemFlagsData::new(), value)
    }

    fn get(&mut self, source: Source, ty: Type) -> Value {
        match source {
            Source::Bits(bits) if ty == F64 => self.builder.ins().f64const(Ieee64::with_bits(bits)),
            Source::Bits(bits) => self.builder.ins().iconst(I64, bits as i64),
            Source::Register(register) => {
                let (variable, _) = self.variable(register, ty);
                let value = self.builder.use_var(variable);
                self.cast(value, ty)
            }
        }
    }

    fn set(&mut self, register: Register, value: Value) {
        let ty = self.builder.func.dfg.value_type(value);
        let (variable, ty) = self.variable(register, ty);
        let value = self.cast(value, ty);
        self.builder.def_var(variable, value);
    }

    fn set_whole(&mut self, register: Register, word: Value) {
        let number = self.builder.ins().fcvt_from_sint(F64, word);
        self.set(register, number);
    }

    fn test(&mut self, test: Test, x: Source, y: Source) -> Value {
        let [x, y] = [x, y].map(|source| self.get(source, F64));
        let code = match test {
            Test::Compare(compare) => condition_code(compare),
            Test::EitherIsNan => FloatCC::Unordered,
        };
        self.builder.ins().fcmp(code, x, y)
    }

    fn unary(&mut self, op: Unary, x: Value) -> Value {
        macro_rules! called {
            ($op:ident) => {{
                extern "C" fn function(x: f64, _: f64, _: f64) -> f64 {
                    Unary::$op.eval(x)
                }
                self.call(function, [x; 3])
            }};
        }
        match op {
            Unary::Negate => self.builder.ins().fneg(x),
            Unary::Abs => self.builder.ins().fabs(x),
            Unary::Sqrt => self.builder.ins().sqrt(x),
            Unary::Floor => self.builder.ins().floor(x),
            Unary::Exp => called!(Exp),
            Unary::Expm1 => called!(Expm1),
            Unary::Log => called!(Log),
            Unary::Log1p => called!(Log1p),
            Unary::Tanh => called!(Tanh),
            Unary::Lgamma => called!(Lgamma),
            Unary::Digamma => called!(Digamma),
        }
    }

    fn call(&mut self, function: extern "C" fn(f64, f64, f64) -> f64, values: [Value; 3]) -> Value {
        let callee = self.get(Source::Bits(function as usize as u64), I64);
        let call = self.builder.ins().call_indirect(self.pure, callee, &values);
        self.builder.inst_results(call)[0]
    }

    fn mix(&mut self, hash: Value, word: Value) -> Value {
        let words = [MIX_ROTATION.into(), MIX_OFFSET, MIX_FACTOR];
        let [rotation, offset, factor] = words.map(|bits| self.get(Source::Bits(bits), I64));
        let rotated = self.builder.ins().rotl(hash, rotation);
        let sum = self.builder.ins().bxor(word, offset);
        let sum = self.builder.ins().bxor(rotated, sum);
        let high = self.builder.ins().umulhi(sum, factor);
        let low = self.builder.ins().imul(sum, factor);
        self.builder.ins().bxor(high, low)
    }

    fn field(&mut self, container: u32, offset: usize) -> Value {
        let offset = container as usize * size_of::<View>() + offset;
        let offset = i32::try_from(offset).expect("the containers were counted");
        self.builder.ins().load(I64, ACCESS, self.views, offset)
    }

    fn size(&mut self, container: u32, axis: usize) -> Value {
        self.field(container, offset_of!(View, sizes) + axis * size_of::<u64>())
    }

    /// Goes on in a new block, unless a value is not zero.
    fn leave_if(&mut self, condition: Value, block: Block) {
        let next = self.builder.create_block();
        self.builder.ins().brif(condition, block, &[], next, &[]);
        self.builder.seal_block(next);
        self.builder.switch_to_block(next);
        if self.is_rare {
            self.builder.set_cold_block(next);
        }
    }

    fn require_below(&mut self, position: Value, limit: Value, otherwise: Label) {
        let code = IntCC::UnsignedGreaterThanOrEqual;
        let is_outside = self.builder.ins().icmp(code, position, limit);
        let otherwise = self.block(otherwise);
        self.leave_if(is_outside, otherwise);
    }

    /// An index counted from 0. That of anything but a small whole number is
    /// huge.
    fn position(&mut self, index: Source) -> Value {
        let index = self.get(index, F64);
        let shifter = self.get(SHIFTER.into(), F64);
        let shifted = self.builder.ins().fadd(index, shifter);
        let bits = self.cast(shifted, I64);
        let first = self.get((SHIFTER + 1.0).into(), I64);
        self.builder.ins().isub(bits, first)
    }

    /// The last check, of the offset against the field `limit` of the view, is
    /// the one that makes the access safe.
    fn address(&mut self, element: &Element, limit: usize) -> Value {
        let container = element.container;
        let mut offset = self.position(element.indices[0]);
        if element.indices.len() > 1 {
            let size = self.size(container, 0);
            self.require_below(offset, size, element.otherwise);
        }
        for (axis, &index) in element.indices.iter().enumerate().skip(1) {
            let position = self.position(index);
            let size = self.size(container, axis);
            self.require_below(position, size, element.otherwise);
            let start = self.builder.ins().imul(offset, size);
            offset = self.builder.ins().iadd(start, position);
        }
        let limit = self.field(container, limit);
        self.require_below(offset, limit, element.otherwise);
        let start = self.field(container, offset_of!(View, start));
        let bytes = self.builder.ins().ishl_imm_u(offset, 3);
        self.builder.ins().iadd(start, bytes)
    }

    fn ask(&mut self, request: u32, arguments: &[Source], results: &[Register]) {
        let offsets = || (0..).step_by(size_of::<u64>());
        for (&argument, offset) in arguments.iter().zip(offsets()) {
            let value = self.get(argument, self.type_of(argument).unwrap_or(I64));
            self.builder.ins().store(ACCESS, value, self.cells, offset);
        }
        let request = self.builder.ins().iconst(I64, i64::from(request));
        let values = [self.state, request];
        let call = (self.builder.ins()).call_indirect(self.request, self.host, &values);
        let stops = self.builder.inst_results(call)[0];
        self.leave_if(stops, self.exit);
        for (&result, offset) in results.iter().zip(offsets()) {
            let value = self.builder.ins().load(F64, ACCESS, self.cells, offset);
            self.set(result, value);
        }
    }

    fn poll(&mut self, request: u32) {
        let left = self.builder.use_var(self.countdown);
        let left = self.builder.ins().iadd_imm_s(left, -1);
        self.builder.def_var(self.countdown, left);
        let after = self.builder.create_block();
        let was_rare = std::mem::replace(&mut self.is_rare, true);
        self.leave_if(left, after);
        self.ask(request, &[], &[]);
        let period = self.builder.ins().iconst(I64, i64::from(POLL_PERIOD));
        self.builder.def_var(self.countdown, period);
        self.builder.ins().jump(after, &[]);
        self.builder.seal_block(after);
        self.builder.switch_to_block(after);
        self.is_rare = was_rare;
    }
}
