//! Encodes the few dozen x86-64 instructions that the emitter uses.
//!
//! The vector ones differ only in a prefix, a map and an opcode byte, so this
//! is short. A general encoder (iced-x86) took 0.65 ms to build its tables,
//! more than compiling a whole model takes. The formats are those of Intel's
//! manual, volume 2, chapter 2.

#[derive(Clone, Copy, PartialEq)]
pub struct Gpr(u8);

pub const RAX: Gpr = Gpr(0);
pub const RCX: Gpr = Gpr(1);
pub const RDX: Gpr = Gpr(2);
pub const RSP: Gpr = Gpr(4);
pub const RBP: Gpr = Gpr(5);
pub const RSI: Gpr = Gpr(6);
pub const RDI: Gpr = Gpr(7);
pub const R8: Gpr = Gpr(8);
pub const R9: Gpr = Gpr(9);
pub const R10: Gpr = Gpr(10);
pub const R11: Gpr = Gpr(11);

/// `base + index * scale + offset`.
#[derive(Clone, Copy)]
pub struct Mem {
    pub base: Gpr,
    pub index: Option<(Gpr, u8)>,
    pub offset: i32,
}

impl Mem {
    pub fn at(base: Gpr, offset: i32) -> Mem {
        Mem {
            base,
            index: None,
            offset,
        }
    }
}

/// The operand that may be in memory.
#[derive(Clone, Copy)]
pub enum Rm {
    Register(u8),
    /// As many bytes as the instruction is wide.
    Vector(Mem),
    /// One element, for an instruction that reads or writes just one.
    Element(Mem),
    /// One double, repeated in every lane of an AVX-512 instruction.
    Broadcast(Mem),
}

impl From<Gpr> for Rm {
    fn from(register: Gpr) -> Rm {
        Rm::Register(register.0)
    }
}

impl Rm {
    /// The high bits that the prefix holds: X, then B.
    fn extension(self) -> u8 {
        match self {
            Rm::Register(register) => register >> 3,
            Rm::Vector(mem) | Rm::Element(mem) | Rm::Broadcast(mem) => {
                mem.index.map_or(0, |(index, _)| index.0 >> 3) << 1 | mem.base.0 >> 3
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Width {
    Xmm,
    Ymm,
    Zmm,
}

/// A VEX or EVEX opcode. Every EVEX one here has W set.
#[derive(Clone, Copy)]
pub struct Opcode {
    /// 0 for none, 1 for 66, 3 for F2.
    prefix: u8,
    /// 1 for 0F, 2 for 0F38, 3 for 0F3A.
    map: u8,
    byte: u8,
    vex_w: bool,
    evex_only: bool,
}

const fn opcode(prefix: u8, map: u8, byte: u8) -> Opcode {
    Opcode {
        prefix,
        map,
        byte,
        vex_w: false,
        evex_only: false,
    }
}

const fn packed(map: u8, byte: u8) -> Opcode {
    opcode(1, map, byte)
}

pub const LOAD: Opcode = packed(1, 0x10);
pub const STORE: Opcode = packed(1, 0x11);
pub const UNPACK_HIGH: Opcode = packed(1, 0x15);
pub const LOAD_HIGH: Opcode = packed(1, 0x16);
pub const MOVE: Opcode = packed(1, 0x28);
pub const SIGN_BITS: Opcode = packed(1, 0x50);
pub const SQRT: Opcode = packed(1, 0x51);
pub const AND: Opcode = packed(1, 0x54);
pub const OR: Opcode = packed(1, 0x56);
pub const XOR: Opcode = packed(1, 0x57);
pub const ADD: Opcode = packed(1, 0x58);
pub const MULTIPLY: Opcode = packed(1, 0x59);
pub const SUBTRACT: Opcode = packed(1, 0x5c);
pub const MIN: Opcode = packed(1, 0x5d);
pub const DIVIDE: Opcode = packed(1, 0x5e);
pub const MAX: Opcode = packed(1, 0x5f);
/// The register field is 2 for right and 6 for left.
pub const SHIFT: Opcode = packed(1, 0x73);
pub const COMPARE: Opcode = packed(1, 0xc2);
pub const ADD_INTEGERS: Opcode = packed(1, 0xd4);
pub const SUBTRACT_INTEGERS: Opcode = packed(1, 0xfb);
pub const PERMUTE: Opcode = packed(2, 0x16).evex();
pub const BROADCAST: Opcode = packed(2, 0x19);
pub const EQUAL_INTEGERS: Opcode = packed(2, 0x29);
pub const SCALE: Opcode = packed(2, 0x2c).evex();
pub const EXPONENT: Opcode = packed(2, 0x42).evex();
pub const BROADCAST_32: Opcode = packed(2, 0x58);
pub const BLEND_BY_MASK: Opcode = packed(2, 0x65).evex();
pub const ROUND: Opcode = packed(3, 0x09);
pub const INSERT_128: Opcode = packed(3, 0x18);
pub const EXTRACT_128: Opcode = packed(3, 0x19);
pub const EXTRACT_256: Opcode = packed(3, 0x1b).evex();
pub const MANTISSA: Opcode = packed(3, 0x26).evex();
pub const BLEND_BY_SIGN: Opcode = packed(3, 0x4b);
/// These two are encoded as `Ymm`.
pub const MASK_AND: Opcode = packed(1, 0x41);
pub const MASK_OR: Opcode = packed(1, 0x45);
pub const MASK_NOT: Opcode = packed(1, 0x44);
pub const MASK_LOAD: Opcode = packed(1, 0x90);
pub const MASK_STORE: Opcode = packed(1, 0x91);
pub const MASK_TO_GPR: Opcode = packed(1, 0x93);

/// Which operands of a fused multiply-add are multiplied, counting the
/// destination as the first.
#[derive(Clone, Copy)]
pub enum Factors {
    FirstAndThird = 0x98,
    FirstAndSecond = 0xa8,
    SecondAndThird = 0xb8,
}

impl Opcode {
    pub fn fma(factors: Factors, negate_product: bool, negate_addend: bool) -> Opcode {
        let byte = factors as u8 + 4 * u8::from(negate_product) + 2 * u8::from(negate_addend);
        Opcode {
            vex_w: true,
            ..packed(2, byte)
        }
    }

    /// The form that only EVEX has, or that writes a mask register.
    pub const fn evex(self) -> Opcode {
        Opcode {
            evex_only: true,
            ..self
        }
    }

    /// The form for one double, of a floating-point instruction that has one.
    pub fn scalar(self) -> Opcode {
        match (self.map, self.byte) {
            (1, _) => Opcode { prefix: 3, ..self },
            (3, 0x09) => Opcode { byte: 0x0b, ..self },
            _ => Opcode {
                byte: self.byte + 1,
                ..self
            },
        }
    }
}

/// What an AVX-512 instruction does in the lanes where a mask register is
/// false.
#[derive(Clone, Copy, PartialEq)]
pub enum Masking {
    None,
    /// Whatever the instruction defines: a blend takes its other operand, a
    /// comparison is false.
    By(u8),
    Zero(u8),
}

#[derive(Clone, Copy)]
pub enum Condition {
    Equal = 0x4,
    NotEqual = 0x5,
    Less = 0xc,
    GreaterOrEqual = 0xd,
}

/// An integer operation with an immediate operand.
#[derive(Clone, Copy)]
pub enum Alu {
    Add = 0,
    And = 4,
    Subtract = 5,
    Compare = 7,
}

/// A forward jump that has yet to land.
#[must_use]
pub struct Jump(usize);

#[derive(Default)]
pub struct Assembler {
    pub bytes: Vec<u8>,
}

impl Assembler {
    pub fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    /// `register = op(source, rm)`. An instruction without a `source` takes
    /// zero for it.
    pub fn vector(&mut self, op: Opcode, width: Width, register: u8, source: u8, rm: Rm) {
        self.masked(op, width, Masking::None, register, source, rm);
    }

    pub fn masked(
        &mut self,
        op: Opcode,
        width: Width,
        masking: Masking,
        register: u8,
        source: u8,
        rm: Rm,
    ) {
        let broadcast = matches!(rm, Rm::Broadcast(_));
        let high = register >= 16 || source >= 16 || matches!(rm, Rm::Register(16..));
        let rxb = (register >> 3 & 1) << 2 | rm.extension();
        let operand = (!source & 15) << 3 | op.prefix;
        let mut unit = 1;
        if op.evex_only || width == Width::Zmm || masking != Masking::None || broadcast || high {
            let mask = match masking {
                Masking::None => 0,
                Masking::By(mask) => mask,
                Masking::Zero(mask) => 0x80 | mask,
            };
            let first = !rxb << 5 | !register & 16 | op.map;
            let last = mask | (width as u8) << 5 | u8::from(broadcast) << 4 | (!source & 16) >> 1;
            self.bytes
                .extend([0x62, first, 0x84 | operand, last, op.byte]);
            unit = if matches!(rm, Rm::Vector(_)) {
                16 << width as u8
            } else {
                8
            };
        } else if op.map == 1 && rxb & 3 == 0 {
            self.bytes.extend([
                0xc5,
                (!rxb & 4) << 5 | operand | (width as u8) << 2,
                op.byte,
            ]);
        } else {
            let second = u8::from(op.vex_w) << 7 | operand | (width as u8) << 2;
            self.bytes
                .extend([0xc4, !rxb << 5 | op.map, second, op.byte]);
        }
        self.operands(register, rm, unit);
    }

    /// The ModRM byte and what follows it. A one-byte offset counts in `unit`s.
    fn operands(&mut self, register: u8, rm: Rm, unit: i32) {
        let register = (register & 7) << 3;
        let mem = match rm {
            Rm::Register(other) => return self.byte(0xc0 | register | other & 7),
            Rm::Vector(mem) | Rm::Element(mem) | Rm::Broadcast(mem) => mem,
        };
        let short = i8::try_from(mem.offset >> unit.ilog2())
            .ok()
            .filter(|_| mem.offset & (unit - 1) == 0);
        let mode = if short.is_some() { 0x40 } else { 0x80 } | register;
        let base = mem.base.0 & 7;
        match mem.index {
            Some((index, scale)) => self.bytes.extend([
                mode | 4,
                (scale.ilog2() as u8) << 6 | (index.0 & 7) << 3 | base,
            ]),
            None if base == RSP.0 => self.bytes.extend([mode | 4, 0x24]),
            None => self.byte(mode | base),
        }
        match short {
            Some(offset) => self.byte(offset as u8),
            None => self.bytes.extend(mem.offset.to_le_bytes()),
        }
    }

    fn integer(&mut self, byte: u8, is_64_bit: bool, register: u8, rm: Rm) {
        let rex = u8::from(is_64_bit) << 3 | register >> 3 << 2 | rm.extension();
        if rex != 0 {
            self.byte(0x40 | rex);
        }
        self.byte(byte);
        self.operands(register, rm, 1);
    }

    pub fn copy(&mut self, to: Gpr, from: Gpr) {
        self.integer(0x8b, true, to.0, from.into());
    }

    pub fn set(&mut self, to: Gpr, value: u64) {
        let short = u32::try_from(value).is_ok();
        self.bytes
            .extend([0x40 | u8::from(!short) << 3 | to.0 >> 3, 0xb8 | to.0 & 7]);
        self.bytes
            .extend(&value.to_le_bytes()[..if short { 4 } else { 8 }]);
    }

    pub fn load_32(&mut self, to: Gpr, from: Mem) {
        self.integer(0x8b, false, to.0, Rm::Element(from));
    }

    pub fn store_32(&mut self, to: Mem, value: u32) {
        self.integer(0xc7, false, 0, Rm::Element(to));
        self.bytes.extend(value.to_le_bytes());
    }

    pub fn address(&mut self, to: Gpr, of: Mem) {
        self.integer(0x8d, true, to.0, Rm::Element(of));
    }

    pub fn alu(&mut self, op: Alu, register: Gpr, value: i32) {
        let short = i8::try_from(value).is_ok();
        self.integer(
            if short { 0x83 } else { 0x81 },
            true,
            op as u8,
            register.into(),
        );
        self.bytes
            .extend(&value.to_le_bytes()[..if short { 1 } else { 4 }]);
    }

    pub fn multiply(&mut self, to: Gpr, from: Gpr, factor: i8) {
        self.integer(0x6b, true, to.0, from.into());
        self.byte(factor as u8);
    }

    pub fn compare(&mut self, x: Gpr, y: Gpr) {
        self.integer(0x3b, true, x.0, y.into());
    }

    pub fn compare_32(&mut self, x: Gpr, y: Mem) {
        self.integer(0x3b, false, x.0, Rm::Element(y));
    }

    pub fn test_al(&mut self, bits: u8) {
        self.bytes.extend([0xa8, bits]);
    }

    pub fn push(&mut self, register: Gpr) {
        self.bytes
            .extend([0x40 | register.0 >> 3, 0x50 | register.0 & 7]);
    }

    pub fn pop(&mut self, register: Gpr) {
        self.bytes
            .extend([0x40 | register.0 >> 3, 0x58 | register.0 & 7]);
    }

    pub fn call(&mut self, target: Gpr) {
        self.integer(0xff, false, 2, target.into());
    }

    pub fn leave(&mut self) {
        self.byte(0xc9);
    }

    pub fn ret(&mut self) {
        self.byte(0xc3);
    }

    pub fn vzeroupper(&mut self) {
        self.bytes.extend([0xc5, 0xf8, 0x77]);
    }

    /// Jumps forward, always if there is no condition.
    pub fn jump(&mut self, condition: Option<Condition>) -> Jump {
        match condition {
            Some(condition) => self.bytes.extend([0x0f, 0x80 | condition as u8]),
            None => self.byte(0xe9),
        }
        self.bytes.extend([0; 4]);
        Jump(self.bytes.len())
    }

    pub fn land(&mut self, jump: Jump) {
        self.aim(jump, self.bytes.len());
    }

    pub fn aim(&mut self, Jump(end): Jump, target: usize) {
        self.bytes[end - 4..end].copy_from_slice(&(target.wrapping_sub(end) as u32).to_le_bytes());
    }
}
