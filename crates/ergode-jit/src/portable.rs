//! The back end for any architecture: 128-bit vectors by way of Cranelift.
//!
//! Every value is a pair of doubles. A one-lane kernel holds the same number in
//! both, which costs nothing and keeps its selects free of branches.

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, F64X2, I64, I64X2};
use cranelift_codegen::ir::{
    AbiParam, BlockArg, InstBuilder, MemFlagsData, SigRef, Signature, Type, Value,
};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use rustc_hash::FxHashMap;

use crate::Error;
use crate::code::Image;
use crate::ir::{Address, Binary, Compare, Order};
use crate::kernel::{Action, Id, Integer, Kernel, Op, Section};

/// Accesses cannot trap, but vectors need not be aligned.
const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();

pub fn compile(
    functions: impl Iterator<Item = impl Iterator<Item = Kernel>>,
) -> Result<Image, Error> {
    // On x86-64 this keeps to SSE2; some other architectures have vectors only
    // as an extension.
    let target = target(!cfg!(target_arch = "x86_64")).map_err(Error::Backend)?;
    let native = target.default_call_conv();
    let mut image = Image::default();
    for kernels in functions {
        let mut context = Context::new();
        context.func.signature = Signature::new(if cfg!(target_arch = "x86_64") {
            CallConv::SystemV
        } else {
            native
        });
        context.func.signature.params = vec![AbiParam::new(I64); 6];
        let mut scratch = FunctionBuilderContext::new();
        let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        builder.seal_block(entry);
        let &[workspace, data, tables, _, start, end] = builder.block_params(entry) else {
            unreachable!("the signature has six parameters")
        };
        let params = vec![AbiParam::new(F64); 3];
        let returns = vec![AbiParam::new(F64)];
        let callee = builder.import_signature(Signature {
            params,
            returns,
            call_conv: native,
        });
        for kernel in kernels {
            let values = vec![None; kernel.ops.len()];
            let variables = FxHashMap::default();
            let builder = &mut builder;
            let kernel = &kernel;
            PortableEmitter {
                builder,
                kernel,
                workspace,
                data,
                tables,
                callee,
                trip: None,
                values,
                variables,
            }
            .run(start, end);
        }
        builder.ins().return_(&[]);
        builder.finalize(target.frontend_config());
        image.start_function();
        image.bytes.extend(machine_code(&mut context, &target)?);
    }
    Ok(image)
}

/// The bytes of a function, which refer to nothing outside it.
pub fn machine_code(context: &mut Context, target: &OwnedTargetIsa) -> Result<Vec<u8>, Error> {
    let code = (context.compile(&**target, &mut ControlPlane::default()))
        .map_err(|error| Error::Backend(error.inner.to_string()))?;
    if !code.buffer.relocs().is_empty() {
        return Err(Error::Backend(
            "this processor lacks an instruction that the code needs".into(),
        ));
    }
    Ok(code.code_buffer().to_vec())
}

pub fn condition_code(test: Compare) -> FloatCC {
    match test {
        Compare::Less => FloatCC::LessThan,
        Compare::LessOrEqual => FloatCC::LessThanOrEqual,
        Compare::Equal => FloatCC::Equal,
        Compare::NotEqual => FloatCC::NotEqual,
    }
}

/// This processor, with or without its extensions.
pub fn target(has_extensions: bool) -> Result<OwnedTargetIsa, String> {
    let mut flags = settings::builder();
    // The kernels are optimised already, and the verifier would double the
    // time.
    let verify = if cfg!(test) { "true" } else { "false" };
    let choices = [
        ("opt_level", "none"),
        ("enable_verifier", verify),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ];
    for (name, value) in choices {
        flags.set(name, value).map_err(|error| error.to_string())?;
    }
    let target = cranelift_native::builder_with_options(has_extensions)?;
    target
        .finish(settings::Flags::new(flags))
        .map_err(|error| error.to_string())
}

struct PortableEmitter<'a, 'f> {
    builder: &'a mut FunctionBuilder<'f>,
    kernel: &'a Kernel,
    workspace: Value,
    data: Value,
    tables: Value,
    callee: SigRef,
    /// Absent where there is no loop.
    trip: Option<Value>,
    values: Vec<Option<Value>>,
    variables: FxHashMap<Id, Variable>,
}

/// A base and an offset.
type Pointer = (Value, i32);

impl PortableEmitter<'_, '_> {
    fn run(&mut self, mut start: Value, mut end: Value) {
        if self.kernel.order == Order::All {
            [start, end] =
                [0, self.kernel.trips].map(|trip| self.builder.ins().iconst(I64, i64::from(trip)));
            self.trips(start, end);
        } else {
            let any = self.builder.ins().icmp(IntCC::SignedLessThan, start, end);
            self.when(any, |emitter| emitter.trips(start, end));
        }
    }

    fn trips(&mut self, start: Value, end: Value) {
        if !self.kernel.is_loop() {
            return self.section(Section::Body);
        }
        let (first, step, more, limit) = match self.kernel.order {
            Order::Falling => (
                self.builder.ins().iadd_imm_s(end, -1),
                -1,
                IntCC::SignedGreaterThanOrEqual,
                start,
            ),
            _ => (start, 1, IntCC::SignedLessThan, end),
        };
        self.trip = Some(first);
        self.section(Section::Before);
        let body = self.builder.create_block();
        let after = self.builder.create_block();
        let trip = self.builder.append_block_param(body, I64);
        self.builder.ins().jump(body, &[BlockArg::Value(first)]);
        self.builder.switch_to_block(body);
        self.trip = Some(trip);
        self.section(Section::Body);
        let next = self
            .builder
            .ins()
            .iadd_imm_s(trip, step * i64::from(self.kernel.step));
        let more = self.builder.ins().icmp(more, next, limit);
        self.builder
            .ins()
            .brif(more, body, &[BlockArg::Value(next)], after, &[]);
        self.builder.seal_block(body);
        self.builder.seal_block(after);
        self.builder.switch_to_block(after);
        self.section(Section::After);
    }

    fn when(&mut self, condition: Value, emit: impl FnOnce(&mut Self)) {
        let then = self.builder.create_block();
        let after = self.builder.create_block();
        self.builder.ins().brif(condition, then, &[], after, &[]);
        self.builder.seal_block(then);
        self.builder.switch_to_block(then);
        emit(self);
        self.builder.ins().jump(after, &[]);
        self.builder.seal_block(after);
        self.builder.switch_to_block(after);
    }

    fn when_any(&mut self, mask: Value, emit: impl FnOnce(&mut Self)) {
        let mask = self.cast(I64X2, mask);
        let any = self.builder.ins().vany_true(mask);
        self.when(any, |emitter| {
            let rare = emitter
                .builder
                .current_block()
                .expect("a block was just started");
            emitter.builder.set_cold_block(rare);
            emit(emitter);
        });
    }

    fn section(&mut self, section: Section) {
        for id in self.kernel.section(section) {
            let op = self.kernel[id];
            match op.action {
                // These are made afresh at each use, so that they hold no
                // registers.
                Action::Constant(_) => {}
                Action::Variable => {
                    let variable = self.builder.declare_var(F64X2);
                    let first = self.get(op.inputs[0]);
                    self.builder.def_var(variable, first);
                    self.variables.insert(id, variable);
                }
                action if action.is_effect() => self.effect(op),
                _ => self.values[id.index()] = Some(self.compute(op)),
            }
        }
    }

    fn get(&mut self, id: Id) -> Value {
        match self.kernel[id].action {
            Action::Constant(bits) => self.constant(F64X2, [bits; 2]),
            Action::Variable => self.builder.use_var(self.variables[&id]),
            _ => self.values[id.index()].expect("a value is defined before it is used"),
        }
    }

    fn constant(&mut self, kind: Type, lanes: [u64; 2]) -> Value {
        let constant = self
            .builder
            .func
            .dfg
            .constants
            .insert(lanes.map(u64::to_le_bytes).as_flattened().into());
        self.builder.ins().vconst(kind, constant)
    }

    fn cast(&mut self, kind: Type, value: Value) -> Value {
        self.builder.ins().bitcast(kind, MemFlagsData::new(), value)
    }

    /// Element `start + trip * stride` of an array whose elements have `size`
    /// bytes.
    fn element(&mut self, mut base: Value, size: i64, start: usize, stride: usize) -> Pointer {
        if let Some(trip) = self.trip.filter(|_| stride > 0) {
            let bytes = self
                .builder
                .ins()
                .ishl_imm_u(trip, i64::from((size * stride as i64).ilog2()));
            base = self.builder.ins().iadd(base, bytes);
        }
        let offset = start as i64 * size;
        i32::try_from(offset).map_or_else(
            |_| (self.builder.ins().iadd_imm_s(base, offset), 0),
            |near| (base, near),
        )
    }

    fn entry(&mut self, start: usize, stride: usize) -> Value {
        let (base, offset) = self.element(self.tables, 4, start, stride);
        self.builder.ins().uload32(ACCESS, base, offset)
    }

    /// The slot that one lane of an address touches; only a `Gather` needs any
    /// but the first.
    fn slot(&mut self, address: Address, lane: u8) -> Pointer {
        let lanes = self.kernel.lanes;
        let index = match address {
            Address::Fixed(slot) => return self.element(self.workspace, 8, slot as usize, 0),
            Address::Stream(start) => {
                return self.element(self.workspace, 8, start as usize, lanes);
            }
            Address::Splat(start) | Address::Slice(start) => self.entry(start as usize, 1),
            Address::Gather(start) => self.entry(start as usize + usize::from(lane), lanes),
        };
        let bytes = self.builder.ins().ishl_imm_u(index, 3);
        (self.builder.ins().iadd(self.workspace, bytes), 0)
    }

    fn load(&mut self, (base, offset): Pointer, both_lanes: bool) -> Value {
        if both_lanes && self.kernel.lanes > 1 {
            // Cranelift 0.135 folds an unaligned load into SSE2's comparison,
            // which then faults. It does not look through a cast.
            let bits = self.builder.ins().load(I64X2, ACCESS, base, offset);
            return self.cast(F64X2, bits);
        }
        let value = self.builder.ins().load(F64, ACCESS, base, offset);
        self.builder.ins().splat(F64X2, value)
    }

    fn write(&mut self, address: Address, lane: u8, mut value: Value, add: bool) {
        let (base, offset) = self.slot(address, lane);
        if add {
            let old = self.builder.ins().load(F64, ACCESS, base, offset);
            value = self.builder.ins().fadd(old, value);
        }
        self.builder.ins().store(ACCESS, value, base, offset);
    }

    fn effect(
        &mut self,
        Op {
            action,
            inputs: [x, y, _, mask],
            ..
        }: Op,
    ) {
        let (address, add) = match action {
            Action::Store(address) => (address, false),
            Action::Add(address) => (address, true),
            Action::AddRuns(start) => (Address::Gather(start), true),
            Action::Flag(slot) => {
                let mask = self.get(mask);
                return self.when_any(mask, |emitter| {
                    let one = emitter.builder.ins().f64const(1.0);
                    emitter.write(Address::Fixed(slot), 0, one, false);
                });
            }
            Action::Assign => {
                let value = self.get(y);
                return self.builder.def_var(self.variables[&x], value);
            }
            _ => unreachable!("not an effect"),
        };
        let value = self.get(x);
        let [low, high] = [0, 1].map(|lane| self.builder.ins().extractlane(value, lane));
        match address {
            _ if self.kernel.lanes == 1 => self.write(address, 0, low, add),
            Address::Stream(_) | Address::Slice(_) => self.write(address, 0, value, add),
            Address::Gather(_) => {
                self.write(address, 0, low, add);
                self.write(address, 1, high, add);
            }
            Address::Fixed(_) | Address::Splat(_) => {
                let sum = self.builder.ins().fadd(low, high);
                self.write(address, 0, sum, add);
            }
        }
    }

    fn read(&mut self, action: Action) -> Value {
        match action {
            Action::Data(start) => {
                let pointer = self.element(self.data, 8, start as usize, self.kernel.lanes);
                self.load(pointer, true)
            }
            Action::Lanes(start) => {
                let entry = self.entry(start as usize, 1);
                let entry = self.builder.ins().splat(I64X2, entry);
                let bits = self.constant(I64X2, [1, self.kernel.lanes as u64]);
                let chosen = self.builder.ins().band(entry, bits);
                let mask = self.builder.ins().icmp(IntCC::Equal, chosen, bits);
                self.cast(F64X2, mask)
            }
            Action::Load(address) => {
                let pointer = self.slot(address, 0);
                let value = self.load(
                    pointer,
                    matches!(address, Address::Stream(_) | Address::Slice(_)),
                );
                let Address::Gather(_) = address else {
                    return value;
                };
                let (base, offset) = self.slot(address, 1);
                let high = self.builder.ins().load(F64, ACCESS, base, offset);
                self.builder.ins().insertlane(value, high, 1)
            }
            _ => unreachable!("only reads have no inputs"),
        }
    }

    fn compute(&mut self, op: Op) -> Value {
        if op.inputs[0] == Id::NONE {
            return self.read(op.action);
        }
        // Absent inputs repeat the first, and are not used.
        let x = self.get(op.inputs[0]);
        let [y, z, mask] = [1, 2, Op::MASK].map(|at| {
            if op.inputs[at] == Id::NONE {
                x
            } else {
                self.get(op.inputs[at])
            }
        });
        match op.action {
            Action::Copy => x,
            Action::Arithmetic(Binary::Add) => self.builder.ins().fadd(x, y),
            Action::Arithmetic(Binary::Subtract) => self.builder.ins().fsub(x, y),
            Action::Arithmetic(Binary::Multiply) => self.builder.ins().fmul(x, y),
            Action::Arithmetic(Binary::Divide) => self.builder.ins().fdiv(x, y),
            Action::Fma {
                negate_product,
                negate_addend,
            } => {
                let x = if negate_product {
                    self.builder.ins().fneg(x)
                } else {
                    x
                };
                let z = if negate_addend {
                    self.builder.ins().fneg(z)
                } else {
                    z
                };
                self.builder.ins().fma(x, y, z)
            }
            Action::Min | Action::Max => {
                let (lesser, greater) = if op.action == Action::Min {
                    (x, y)
                } else {
                    (y, x)
                };
                let first = self.compare(Compare::Less, false, lesser, greater);
                self.builder.ins().bitselect(first, x, y)
            }
            Action::Sqrt => self.builder.ins().sqrt(x),
            Action::Integer(Integer::And) => self.builder.ins().band(x, y),
            Action::Integer(Integer::Or) => self.builder.ins().bor(x, y),
            Action::Integer(Integer::Xor) => self.builder.ins().bxor(x, y),
            Action::Integer(_) | Action::ShiftLeft(_) | Action::ShiftRight(_) => {
                let [x, y] = [x, y].map(|value| self.cast(I64X2, value));
                let result = match op.action {
                    Action::ShiftLeft(bits) => self.builder.ins().ishl_imm_u(x, i64::from(bits)),
                    Action::ShiftRight(bits) => self.builder.ins().ushr_imm_u(x, i64::from(bits)),
                    Action::Integer(Integer::Add) => self.builder.ins().iadd(x, y),
                    _ => self.builder.ins().isub(x, y),
                };
                self.cast(F64X2, result)
            }
            Action::Compare { test, negated } => self.compare(test, negated, x, y),
            Action::Select => self.builder.ins().bitselect(mask, x, y),
            Action::Call(function) if op.mask().is_none() => self.call(function, [x, y, z]),
            Action::Call(function) => {
                let result = self.builder.declare_var(F64X2);
                self.builder.def_var(result, x);
                self.when_any(mask, |emitter| {
                    let value = emitter.call(function, [x, y, z]);
                    emitter.builder.def_var(result, value);
                });
                self.builder.use_var(result)
            }
            action => unreachable!("{action:?} is not computed on the portable set"),
        }
    }

    fn compare(&mut self, test: Compare, negated: bool, x: Value, y: Value) -> Value {
        let mask = self.builder.ins().fcmp(condition_code(test), x, y);
        let mask = if negated {
            self.builder.ins().bnot(mask)
        } else {
            mask
        };
        self.cast(F64X2, mask)
    }

    fn call(&mut self, function: usize, arguments: [Value; 3]) -> Value {
        let function = self.builder.ins().iconst(I64, function as i64);
        let on_lane = |builder: &mut FunctionBuilder, lane: u8| {
            let arguments = arguments.map(|argument| builder.ins().extractlane(argument, lane));
            let call = builder
                .ins()
                .call_indirect(self.callee, function, &arguments);
            builder.inst_results(call)[0]
        };
        let low = on_lane(self.builder, 0);
        let both = self.builder.ins().splat(F64X2, low);
        if self.kernel.lanes == 1 {
            return both;
        }
        let high = on_lane(self.builder, 1);
        self.builder.ins().insertlane(both, high, 1)
    }
}
