//! The instructions for each operation.

use super::asm::{
    self, Condition, Factors, Masking, Mem, Opcode, RAX, RDI, RDX, RSI, RSP, Rm, Width,
};
use super::machine::{Home, X86Emitter};
use super::registers::Registers;
use super::{SCRATCH_BYTES, STATE};
use crate::Isa;
use crate::ir::{Address, Binary, Compare};
use crate::kernel::{Action, Avx512, Id, Integer, Op};

/// Rounds down, and raises no exception.
const FLOOR: u8 = 0b1001;
const LANE_BITS: &[u64] = &[1, 2, 4, 8];

impl Registers<'_, '_> {
    pub fn emit(&mut self, id: Id) {
        let Op {
            action,
            inputs: [x, y, _, mask],
            ..
        } = self.kernel[id];
        let width = self.machine.width();
        match action {
            Action::Constant(_) | Action::Data(_) => {
                unreachable!("these are loaded where they are used")
            }
            Action::Lanes(start) => self.lanes(id, start),
            Action::Load(address @ Address::Gather(_)) => self.gather(id, address),
            Action::Load(address) => {
                let result = self.define(id);
                self.machine.load(result, Home::Workspace(address));
            }
            Action::Store(address @ Address::Gather(_))
            | Action::Add(address @ Address::Gather(_)) => {
                let value = self.input(x);
                let temporary = self.temporary();
                scatter(
                    self.machine,
                    address,
                    matches!(action, Action::Add(_)),
                    value,
                    temporary,
                );
            }
            Action::Store(address) => {
                let value = self.input(x);
                self.machine.store(Home::Workspace(address), value);
            }
            Action::Add(address) => {
                let value = self.input(x);
                let temporaries = [self.temporary(), self.temporary()];
                add_across(self.machine, address, value, temporaries);
            }
            Action::AddRuns(start) => self.add_runs(start, x),
            Action::Flag(slot) => self.flag(slot, mask),
            Action::Assign => self.assign(x, y),
            Action::Variable | Action::Copy if mask == Id::NONE => {
                let result = self.take(x);
                self.define_in(id, result);
            }
            Action::Variable | Action::Copy => {
                let masking = self.masking(id);
                let value = self.input(x);
                let result = self.define(id);
                self.machine
                    .asm
                    .masked(asm::MOVE, width, masking, result, 0, Rm::Register(value));
            }
            Action::Arithmetic(Binary::Add) => {
                self.binary(id, asm::ADD, false, self.commuted(x, y))
            }
            Action::Arithmetic(Binary::Multiply) => {
                self.binary(id, asm::MULTIPLY, false, self.commuted(x, y))
            }
            Action::Arithmetic(Binary::Subtract) => self.binary(id, asm::SUBTRACT, false, [x, y]),
            Action::Arithmetic(Binary::Divide) => self.binary(id, asm::DIVIDE, false, [x, y]),
            Action::Min => self.binary(id, asm::MIN, false, [x, y]),
            Action::Max => self.binary(id, asm::MAX, false, [x, y]),
            Action::Integer(Integer::Add) => {
                self.binary(id, asm::ADD_INTEGERS, true, self.commuted(x, y))
            }
            Action::Integer(Integer::Subtract) => {
                self.binary(id, asm::SUBTRACT_INTEGERS, true, [x, y])
            }
            Action::Integer(Integer::And) => self.binary(id, asm::AND, true, self.commuted(x, y)),
            Action::Integer(Integer::Or) => self.binary(id, asm::OR, true, self.commuted(x, y)),
            Action::Integer(Integer::Xor) => self.binary(id, asm::XOR, true, self.commuted(x, y)),
            Action::Fma {
                negate_product,
                negate_addend,
            } => self.fma(id, negate_product, negate_addend),
            Action::Sqrt => self.unary(id, asm::SQRT, None),
            Action::Floor => self.unary(id, asm::ROUND, Some(FLOOR)),
            Action::ShiftLeft(bits) => self.shift(id, 6, bits),
            Action::ShiftRight(bits) => self.shift(id, 2, bits),
            Action::Compare { test, negated } => self.compare(id, test, negated),
            Action::Select => self.select(id),
            Action::Call(function) => self.call(id, function),
            Action::Avx512(op) => self.avx512(id, op),
        }
    }

    fn avx512(&mut self, id: Id, op: Avx512) {
        let [x, y, ..] = self.kernel[id].inputs;
        match op {
            Avx512::MaskAnd | Avx512::MaskOr => {
                let op = if op == Avx512::MaskAnd {
                    asm::MASK_AND
                } else {
                    asm::MASK_OR
                };
                let x = self.input(x);
                let y = self.input(y);
                let result = self.define(id);
                self.machine
                    .asm
                    .vector(op, Width::Ymm, result, x, Rm::Register(y));
            }
            Avx512::MaskNot => {
                let x = self.input(x);
                let result = self.define(id);
                self.machine
                    .asm
                    .vector(asm::MASK_NOT, Width::Xmm, result, 0, Rm::Register(x));
            }
            Avx512::Scale => self.binary(id, asm::SCALE, false, [x, y]),
            Avx512::Exponent => self.unary(id, asm::EXPONENT, None),
            // The high bits ask for NaN from a negative number, and the low
            // ones for the interval.
            Avx512::Mantissa { centred } => self.unary(
                id,
                asm::MANTISSA,
                Some(if centred { 0b1111 } else { 0b1100 }),
            ),
            Avx512::Lookup(table) => {
                let index = self.input(x);
                let result = self.define(id);
                let table = self.machine.constant_vector(table);
                self.machine
                    .asm
                    .vector(asm::PERMUTE, Width::Zmm, result, index, table);
            }
        }
    }

    /// Orders two operands so that one that is not in a register comes second.
    fn commuted(&self, x: Id, y: Id) -> [Id; 2] {
        if self.is_held(x) { [x, y] } else { [y, x] }
    }

    fn masking(&mut self, id: Id) -> Masking {
        match (
            self.kernel[id].mask().map(|mask| self.input(mask)),
            self.kernel[id].action,
        ) {
            (None, _) => Masking::None,
            (Some(mask), Action::Compare { .. } | Action::Select) => Masking::By(mask),
            (Some(mask), _) => Masking::Zero(mask),
        }
    }

    /// `packed` is for an instruction with no scalar form.
    fn binary(&mut self, id: Id, op: Opcode, packed: bool, [x, y]: [Id; 2]) {
        let masking = self.masking(id);
        let x = self.input(x);
        let y = self.operand(y, packed);
        let result = match self.updated_variable(id) {
            Some(variable) => self.input(variable),
            None => self.define(id),
        };
        let op = if packed { op } else { self.machine.form(op) };
        let width = self.machine.width();
        self.machine.asm.masked(op, width, masking, result, x, y);
    }

    fn unary(&mut self, id: Id, op: Opcode, immediate: Option<u8>) {
        let x = self.input(self.kernel[id].inputs[0]);
        let result = self.define(id);
        // A scalar form copies its upper lane from a register, so name one that
        // it waits for anyway.
        let upper = if self.machine.lanes == 1 { x } else { 0 };
        let op = self.machine.form(op);
        let width = self.machine.width();
        self.machine
            .asm
            .vector(op, width, result, upper, Rm::Register(x));
        self.machine.asm.bytes.extend(immediate);
    }

    fn shift(&mut self, id: Id, direction: u8, bits: u8) {
        let x = self.input(self.kernel[id].inputs[0]);
        let result = self.define(id);
        let width = self.machine.width();
        self.machine
            .asm
            .vector(asm::SHIFT, width, direction, result, Rm::Register(x));
        self.machine.asm.byte(bits);
    }

    /// The instruction overwrites its first operand and can read its third from
    /// memory, and has a form for each way of casting them.
    fn fma(&mut self, id: Id, negate_product: bool, negate_addend: bool) {
        const ADDEND: usize = 2;
        let inputs = self.kernel[id].inputs;
        let masking = self.masking(id);
        let variable = self.updated_variable(id);
        let find = |wanted: &dyn Fn(Id) -> bool| (0..3).find(|&role| wanted(inputs[role]));
        let first = find(&|input| Some(input) == variable)
            .or_else(|| find(&|input| self.is_spent(input)))
            .or_else(|| find(&|input| !self.is_held(input)))
            .unwrap_or(ADDEND);
        let mut second = (first + 1) % 3;
        let mut third = (first + 2) % 3;
        if !self.is_held(inputs[second]) {
            std::mem::swap(&mut second, &mut third);
        }
        let factors = match (first, third) {
            (ADDEND, _) => Factors::SecondAndThird,
            (_, ADDEND) => Factors::FirstAndSecond,
            _ => Factors::FirstAndThird,
        };
        let second = self.input(inputs[second]);
        let result = if variable.is_some() {
            self.input(inputs[first])
        } else {
            self.take(inputs[first])
        };
        let third = self.operand(inputs[third], false);
        if variable.is_none() {
            self.define_in(id, result);
        }
        let op = self
            .machine
            .form(Opcode::fma(factors, negate_product, negate_addend));
        let width = self.machine.width();
        self.machine
            .asm
            .masked(op, width, masking, result, second, third);
    }

    fn compare(&mut self, id: Id, test: Compare, negated: bool) {
        let [x, y, ..] = self.kernel[id].inputs;
        let operands = self.commuted(x, y);
        let predicate = match (test, operands[0] == x) {
            (Compare::Equal, _) => 0,
            (Compare::NotEqual, _) => 4,
            (Compare::Less, true) => 1,
            (Compare::Less, false) => 14,
            (Compare::LessOrEqual, true) => 2,
            (Compare::LessOrEqual, false) => 13,
        };
        let op = if self.machine.isa == Isa::Avx512 {
            asm::COMPARE.evex()
        } else {
            asm::COMPARE
        };
        self.binary(id, op, false, operands);
        self.machine.asm.byte(predicate ^ u8::from(negated) << 2);
    }

    fn select(&mut self, id: Id) {
        let [x, y, _, mask] = self.kernel[id].inputs;
        if self.machine.isa == Isa::Avx512 {
            return self.binary(id, asm::BLEND_BY_MASK, true, [y, x]);
        }
        let mask = self.input(mask);
        let y = self.input(y);
        let x = self.operand(x, true);
        let result = self.define(id);
        let width = self.machine.width();
        self.machine
            .asm
            .vector(asm::BLEND_BY_SIGN, width, result, y, x);
        self.machine.asm.byte(mask << 4);
    }

    fn lanes(&mut self, id: Id, start: u32) {
        let result = self.define(id);
        let machine = &mut *self.machine;
        let entry = Rm::Element(machine.trip_entry(start));
        if machine.isa == Isa::Avx512 {
            return machine
                .asm
                .vector(asm::MASK_LOAD, Width::Xmm, result, 0, entry);
        }
        let width = machine.width();
        machine
            .asm
            .vector(asm::BROADCAST_32, width, result, 0, entry);
        let bits = machine.constant_vector(LANE_BITS);
        machine.asm.vector(asm::AND, width, result, result, bits);
        machine
            .asm
            .vector(asm::EQUAL_INTEGERS, width, result, result, bits);
    }

    /// Scalar loads take 2.0 ns for eight lanes on Zen 5, where a gather
    /// instruction takes 3.5; and microcode against the Downfall flaw makes
    /// that far slower on many Intel processors.
    fn gather(&mut self, id: Id, address: Address) {
        let result = self.define(id);
        let temporary = self.temporary();
        let machine = &mut *self.machine;
        for pair in 0..machine.lanes / 2 {
            let register = if pair == 0 { result } else { temporary };
            let low = machine.slot(address, 2 * pair);
            machine.scalar(asm::LOAD, register, 0, low);
            let high = machine.slot(address, 2 * pair + 1);
            machine.asm.vector(
                asm::LOAD_HIGH,
                Width::Xmm,
                register,
                register,
                Rm::Element(high),
            );
            if pair > 0 {
                let width = if pair == 1 { Width::Ymm } else { Width::Zmm };
                machine.asm.vector(
                    asm::INSERT_128,
                    width,
                    result,
                    result,
                    Rm::Register(temporary),
                );
                machine.asm.byte(pair as u8);
            }
        }
    }

    /// Adding lanes one by one to the same slot makes each wait for the last to
    /// pass through memory.
    fn add_runs(&mut self, start: u32, value: Id) {
        let value = self.input(value);
        let temporaries = [self.temporary(), self.temporary()];
        let machine = &mut *self.machine;
        let last = machine.lane_entry(start, machine.lanes - 1);
        if last.base == RAX {
            // The entries are too far for an offset, so no register is left to
            // compare them in.
            return scatter(machine, Address::Gather(start), true, value, temporaries[0]);
        }
        let first = machine.lane_entry(start, 0);
        machine.asm.load_32(RAX, first);
        machine.asm.compare_32(RAX, last);
        let mixed = machine.asm.jump(Some(Condition::NotEqual));
        add_across(machine, Address::Gather(start), value, temporaries);
        let done = machine.asm.jump(None);
        machine.asm.land(mixed);
        scatter(machine, Address::Gather(start), true, value, temporaries[0]);
        machine.asm.land(done);
    }

    fn flag(&mut self, slot: u32, mask: Id) {
        let mask = self.input(mask);
        let machine = &mut *self.machine;
        let clear = jump_if_none(machine, mask);
        let one = 1f64.to_bits();
        let mut slot = machine.slot(Address::Fixed(slot), 0);
        machine.asm.store_32(slot, one as u32);
        slot.offset += 4;
        machine.asm.store_32(slot, (one >> 32) as u32);
        machine.asm.land(clear);
    }

    fn call(&mut self, id: Id, function: usize) {
        let [x, y, z, _] = self.kernel[id].inputs;
        let guard = self.kernel[id].mask().map(|mask| self.input(mask));
        let arguments = [x, y, z].map(|argument| self.input(argument));
        let result = self.temporary();
        let skip = guard.map(|mask| jump_if_none(self.machine, mask));
        self.machine.frame = self.machine.frame.max(SCRATCH_BYTES);
        for (offset, argument) in (0..).step_by(size_of::<[f64; 8]>()).zip(arguments) {
            self.machine.store(Home::Stack(offset), argument);
        }
        self.preserving(|X86Emitter { asm, lanes, .. }| {
            STATE.into_iter().for_each(|register| asm.push(register));
            asm.set(RDI, function as u64);
            asm.address(RSI, Mem::at(RSP, 8 * STATE.len() as i32));
            asm.set(RDX, *lanes as u64);
            asm.set(RAX, call_each_lane as *const () as u64);
            asm.vzeroupper();
            asm.call(RAX);
            for register in STATE.into_iter().rev() {
                asm.pop(register);
            }
        });
        self.machine.load(result, Home::Stack(0));
        if let Some(skip) = skip {
            self.machine.asm.land(skip);
        }
        self.define_in(id, result);
    }
}

/// Leaves the results in place of the first arguments.
extern "sysv64" fn call_each_lane(
    function: extern "C" fn(f64, f64, f64) -> f64,
    arguments: &mut [[f64; 8]; 3],
    lanes: usize,
) {
    let [x, y, z] = arguments;
    for lane in 0..lanes {
        x[lane] = function(x[lane], y[lane], z[lane]);
    }
}

fn jump_if_none(machine: &mut X86Emitter, mask: u8) -> asm::Jump {
    let (op, width) = match machine.isa {
        Isa::Avx512 => (asm::MASK_TO_GPR, Width::Xmm),
        _ => (asm::SIGN_BITS, machine.width()),
    };
    machine.asm.vector(op, width, 0, 0, Rm::Register(mask));
    machine.asm.test_al(u8::MAX >> (8 - machine.lanes));
    machine.asm.jump(Some(Condition::Equal))
}

/// Adds the sum of the lanes to the first slot of an address.
fn add_across(machine: &mut X86Emitter, address: Address, mut value: u8, [sum, half]: [u8; 2]) {
    let halvings = [
        (asm::EXTRACT_256, Width::Zmm, Width::Ymm),
        (asm::EXTRACT_128, Width::Ymm, Width::Xmm),
    ];
    let first = if machine.lanes == 4 { 1 } else { 0 };
    for (extract, from, to) in halvings.into_iter().skip(first) {
        machine
            .asm
            .vector(extract, from, value, 0, Rm::Register(half));
        machine.asm.byte(1);
        machine
            .asm
            .vector(asm::ADD, to, sum, value, Rm::Register(half));
        value = sum;
    }
    machine
        .asm
        .vector(asm::UNPACK_HIGH, Width::Xmm, half, sum, Rm::Register(sum));
    machine
        .asm
        .vector(asm::ADD.scalar(), Width::Xmm, sum, sum, Rm::Register(half));
    let slot = machine.slot(address, 0);
    machine.scalar(asm::ADD, sum, sum, slot);
    machine.scalar(asm::STORE, sum, 0, slot);
}

/// Stores or adds the lanes one by one, in order.
fn scatter(machine: &mut X86Emitter, address: Address, add: bool, value: u8, temporary: u8) {
    machine.frame = machine.frame.max(SCRATCH_BYTES);
    machine.store(Home::Stack(0), value);
    for lane in 0..machine.lanes {
        machine.scalar(asm::LOAD, temporary, 0, Mem::at(RSP, 8 * lane as i32));
        let slot = machine.slot(address, lane);
        if add {
            machine.scalar(asm::ADD, temporary, temporary, slot);
        }
        machine.scalar(asm::STORE, temporary, 0, slot);
    }
}
