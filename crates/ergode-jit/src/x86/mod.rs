//! The emitter for AVX2 and AVX-512.
//!
//! A function keeps its arguments where the System V convention puts them, and
//! uses no register that it would have to preserve:
//!
//! | register | holds | register | holds |
//! |---|---|---|---|
//! | `rdi` | workspace | `r8`, `r9` | the range of trips |
//! | `rsi` | data | `r10` | the trip |
//! | `rdx` | tables | `r11` | the trip times the lanes |
//! | `rcx` | constant pool | `rax` | scratch, mostly for addresses |
//!
//! If it needs a frame, `rsp` is aligned to 64 bytes. Scratch space for three
//! vectors comes first, and spilled values above it.

mod asm;
mod liveness;
mod machine;
mod registers;
mod select;

use std::ops::Range;

use crate::code::Image;
use crate::ir::Order;
use crate::kernel::Kernel;
use crate::{Error, Isa};
use asm::{Alu, Assembler, Condition, Gpr, Mem, RAX, RBP, RSP};
use machine::{Pool, X86Emitter};
use registers::Registers;

const WORKSPACE: Gpr = asm::RDI;
const DATA: Gpr = asm::RSI;
const TABLES: Gpr = asm::RDX;
const POOL: Gpr = asm::RCX;
const START: Gpr = asm::R8;
const END: Gpr = asm::R9;
const TRIP: Gpr = asm::R10;
const ROW: Gpr = asm::R11;
/// What a call must not lose. Their number is even, so pushing them keeps the
/// stack aligned.
const STATE: [Gpr; 8] = [WORKSPACE, DATA, TABLES, POOL, START, END, TRIP, ROW];

const SCRATCH_BYTES: usize = 3 * 64;
const PAGE: usize = 4096;

pub fn compile(
    functions: impl Iterator<Item = impl Iterator<Item = Kernel>>,
    isa: Isa,
) -> Result<Image, Error> {
    let mut image = Image::default();
    let mut pool = Pool::default();
    for kernels in functions {
        let mut machine = X86Emitter {
            asm: Assembler::default(),
            pool: &mut pool,
            isa,
            lanes: 1,
            is_loop: false,
            frame: 0,
        };
        kernels.for_each(|kernel| emit_kernel(&mut machine, &kernel));
        let X86Emitter { mut asm, frame, .. } = machine;
        if frame.max(asm.bytes.len()) > i32::MAX as usize {
            return Err(Error::Backend("a function is too large".into()));
        }
        asm.vzeroupper();
        image.start_function();
        if frame > 0 {
            image.bytes.extend(prologue(frame));
            asm.leave();
        }
        asm.ret();
        image.bytes.extend(asm.bytes);
    }
    image.pool = pool.into_doubles();
    Ok(image)
}

fn prologue(frame: usize) -> Vec<u8> {
    let mut asm = Assembler::default();
    asm.push(RBP);
    asm.copy(RBP, RSP);
    asm.alu(Alu::And, RSP, -64);
    // The stack is touched at least once a page, so that its guard page cannot
    // be stepped over. Half-page steps leave room for the alignment above and
    // the pushes of a call below.
    let mut left = frame.next_multiple_of(64);
    while left > PAGE / 2 {
        asm.alu(Alu::Subtract, RSP, PAGE as i32 / 2);
        asm.load_32(RAX, Mem::at(RSP, 0));
        left -= PAGE / 2;
    }
    asm.alu(Alu::Subtract, RSP, left as i32);
    asm.bytes
}

fn emit_kernel(machine: &mut X86Emitter, kernel: &Kernel) {
    machine.lanes = kernel.lanes;
    machine.is_loop = kernel.is_loop();
    let empty = (kernel.order != Order::All).then(|| {
        machine.asm.compare(START, END);
        machine.asm.jump(Some(Condition::GreaterOrEqual))
    });
    let mut registers = Registers::new(machine, kernel);
    let body = registers.live.body.clone();
    let end = registers.live.schedule.len();
    if kernel.is_loop() {
        first_trip(&mut registers.machine.asm, kernel);
        emit_range(&mut registers, 0..body.start);
        registers.enter_loop();
        let top = registers.machine.asm.bytes.len();
        emit_range(&mut registers, body.clone());
        next_trip(&mut registers.machine.asm, kernel, top);
        registers.leave_loop();
        emit_range(&mut registers, body.end..end);
    } else {
        emit_range(&mut registers, body);
    }
    empty.into_iter().for_each(|empty| machine.asm.land(empty));
}

fn emit_range(registers: &mut Registers, positions: Range<usize>) {
    for position in positions {
        if let Some(id) = registers.begin(position) {
            registers.emit(id);
            registers.finish(id);
        }
    }
}

fn first_trip(asm: &mut Assembler, kernel: &Kernel) {
    match kernel.order {
        Order::All => asm.set(TRIP, 0),
        Order::Rising => asm.copy(TRIP, START),
        Order::Falling => asm.address(TRIP, Mem::at(END, -1)),
    }
    if kernel.lanes > 1 {
        asm.multiply(ROW, TRIP, kernel.lanes as i8);
    }
}

fn next_trip(asm: &mut Assembler, kernel: &Kernel, top: usize) {
    let (step, more) = match kernel.order {
        Order::All | Order::Rising => (Alu::Add, Condition::Less),
        Order::Falling => (Alu::Subtract, Condition::GreaterOrEqual),
    };
    if kernel.lanes > 1 {
        asm.alu(step, ROW, kernel.lanes as i32 * i32::from(kernel.step));
    }
    asm.alu(step, TRIP, kernel.step.into());
    match (kernel.order, i32::try_from(kernel.trips)) {
        (Order::All, Ok(trips)) => asm.alu(Alu::Compare, TRIP, trips),
        (Order::All, Err(_)) => {
            asm.set(RAX, kernel.trips.into());
            asm.compare(TRIP, RAX);
        }
        (Order::Rising, _) => asm.compare(TRIP, END),
        (Order::Falling, _) => asm.compare(TRIP, START),
    }
    let back = asm.jump(Some(more));
    asm.aim(back, top);
}
