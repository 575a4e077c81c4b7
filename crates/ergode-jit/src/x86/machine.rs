//! Where values are in memory, and how they move to and from registers.

use rustc_hash::FxHashMap;

use super::asm::{self, Assembler, Gpr, Mem, Opcode, RAX, RSP, Rm, Width};
use super::{DATA, POOL, ROW, TABLES, TRIP, WORKSPACE};
use crate::Isa;
use crate::ir::Address;

/// The constants of all of a program's functions.
#[derive(Default)]
pub struct Pool {
    words: Vec<u64>,
    repeated: FxHashMap<(u64, usize), usize>,
    vectors: FxHashMap<&'static [u64], usize>,
}

impl Pool {
    pub fn into_doubles(self) -> Vec<f64> {
        self.words.into_iter().map(f64::from_bits).collect()
    }
}

/// Appends words at a multiple of their number, and returns where they start.
fn append(words: &mut Vec<u64>, new: &[u64]) -> usize {
    words.resize(words.len().next_multiple_of(new.len()), 0);
    words.extend(new);
    words.len() - new.len()
}

/// Memory that a value can be read from.
#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Constant(u64),
    Data(u32),
    /// Any address but a `Gather`.
    Workspace(Address),
    /// An offset from the stack pointer.
    Stack(u32),
}

/// The assembler, and the shape of the kernel that it is working on.
pub struct X86Emitter<'a> {
    pub asm: Assembler,
    pub pool: &'a mut Pool,
    pub isa: Isa,
    pub lanes: usize,
    pub is_loop: bool,
    /// The bytes of stack that the function needs so far.
    pub frame: usize,
}

impl X86Emitter<'_> {
    pub fn width(&self) -> Width {
        match self.lanes {
            8 => Width::Zmm,
            4 => Width::Ymm,
            _ => Width::Xmm,
        }
    }

    /// A floating-point instruction in the form for this many lanes.
    pub fn form(&self, op: Opcode) -> Opcode {
        if self.lanes == 1 { op.scalar() } else { op }
    }

    /// The register that holds the trip times the lanes.
    pub fn row(&self) -> Gpr {
        if self.lanes == 1 { TRIP } else { ROW }
    }

    /// Element `start + counter` of an array. This and its callers may
    /// overwrite `RAX`.
    fn element(&mut self, mut base: Gpr, size: u8, start: usize, counter: Option<Gpr>) -> Mem {
        let offset = start * usize::from(size);
        let offset = i32::try_from(offset).unwrap_or_else(|_| {
            self.asm.set(RAX, offset as u64);
            self.asm.address(
                RAX,
                Mem {
                    base,
                    index: Some((RAX, 1)),
                    offset: 0,
                },
            );
            base = RAX;
            0
        });
        Mem {
            base,
            index: counter
                .filter(|_| self.is_loop)
                .map(|counter| (counter, size)),
            offset,
        }
    }

    /// The table entry of this trip.
    pub fn trip_entry(&mut self, start: u32) -> Mem {
        self.element(TABLES, 4, start as usize, Some(TRIP))
    }

    /// The table entry of one lane of this trip.
    pub fn lane_entry(&mut self, start: u32, lane: usize) -> Mem {
        self.element(TABLES, 4, start as usize + lane, Some(self.row()))
    }

    /// The slot that one lane of an address touches; only a `Gather` needs any
    /// but the first.
    pub fn slot(&mut self, address: Address, lane: usize) -> Mem {
        let entry = match address {
            Address::Fixed(slot) => return self.element(WORKSPACE, 8, slot as usize, None),
            Address::Stream(start) => {
                return self.element(WORKSPACE, 8, start as usize, Some(self.row()));
            }
            Address::Splat(start) | Address::Slice(start) => self.trip_entry(start),
            Address::Gather(start) => self.lane_entry(start, lane),
        };
        self.asm.load_32(RAX, entry);
        Mem {
            base: WORKSPACE,
            index: Some((RAX, 8)),
            offset: 0,
        }
    }

    pub fn constant_vector(&mut self, vector: &'static [u64]) -> Rm {
        let Pool { words, vectors, .. } = self.pool;
        let start = *vectors
            .entry(vector)
            .or_insert_with(|| append(words, vector));
        Rm::Vector(self.element(POOL, 8, start, None))
    }

    /// Whether a home holds every lane of a register, and not just one double.
    fn is_whole(&self, home: Home) -> bool {
        match home {
            // AVX2 cannot broadcast an operand, so its constants are stored
            // repeated.
            Home::Constant(_) => self.isa == Isa::Avx2,
            Home::Workspace(Address::Fixed(_) | Address::Splat(_)) => false,
            _ => self.lanes > 1,
        }
    }

    fn locate(&mut self, home: Home) -> Mem {
        match home {
            Home::Constant(bits) => {
                let copies = if self.is_whole(home) {
                    self.lanes.max(2)
                } else {
                    1
                };
                let Pool {
                    words, repeated, ..
                } = self.pool;
                let start = *repeated
                    .entry((bits, copies))
                    .or_insert_with(|| append(words, &[bits; 4][..copies]));
                self.element(POOL, 8, start, None)
            }
            Home::Data(start) => self.element(DATA, 8, start as usize, Some(self.row())),
            Home::Workspace(address) => self.slot(address, 0),
            Home::Stack(offset) => Mem::at(RSP, offset as i32),
        }
    }

    /// A home as an operand, if it can be one. `packed` is for an instruction
    /// with no scalar form.
    pub fn operand(&mut self, home: Home, packed: bool) -> Option<Rm> {
        if self.lanes == 1 && !packed {
            Some(Rm::Element(self.locate(home)))
        } else if self.is_whole(home) {
            Some(Rm::Vector(self.locate(home)))
        } else {
            (self.isa == Isa::Avx512).then(|| Rm::Broadcast(self.locate(home)))
        }
    }

    pub fn load(&mut self, register: u8, home: Home) {
        if home == Home::Constant(0) {
            return self.asm.vector(
                asm::XOR,
                Width::Xmm,
                register,
                register,
                Rm::Register(register),
            );
        }
        let mem = self.locate(home);
        let (op, rm) = match self.lanes {
            1 => (asm::LOAD.scalar(), Rm::Element(mem)),
            _ if self.is_whole(home) => (asm::LOAD, Rm::Vector(mem)),
            _ => (asm::BROADCAST, Rm::Element(mem)),
        };
        self.asm.vector(op, self.width(), register, 0, rm);
    }

    pub fn store(&mut self, home: Home, register: u8) {
        let mem = self.locate(home);
        let rm = if self.lanes == 1 {
            Rm::Element(mem)
        } else {
            Rm::Vector(mem)
        };
        self.asm
            .vector(self.form(asm::STORE), self.width(), register, 0, rm);
    }

    pub fn copy(&mut self, to: u8, from: u8) {
        if to != from {
            self.asm
                .vector(asm::MOVE, self.width(), to, 0, Rm::Register(from));
        }
    }

    /// The scalar form of an instruction, on memory.
    pub fn scalar(&mut self, op: Opcode, register: u8, source: u8, mem: Mem) {
        self.asm
            .vector(op.scalar(), Width::Xmm, register, source, Rm::Element(mem));
    }
}
