//! Register allocation in one pass, as the code is emitted.
//!
//! When registers run out, the value whose next use is furthest away gives way
//! (Belady's rule). A loop starts with its variables and its most used
//! invariants *pinned* to registers, as far as the body can spare them, and
//! with everything else in memory; so the back edge needs no moves.

use std::cmp::Reverse;

use super::SCRATCH_BYTES;
use super::asm::{self, Mem, RSP, Rm, Width};
use super::liveness::{Liveness, NEVER};
use super::machine::{Home, X86Emitter};
use crate::Isa;
use crate::kernel::{Action, Avx512, Id, Kernel, Section};

/// Vector registers are numbered from zero, and mask registers from here. Sets
/// are bit masks.
const K0: u8 = 32;
/// `k0` cannot mask an instruction.
const MASKS: u64 = 0xfe << K0;
const NO_REGISTER: u8 = u8::MAX;
const NO_SLOT: u32 = 0;
/// The most vector registers that one operation needs at once.
const PER_OPERATION: usize = 4;

pub struct Registers<'a, 'm> {
    pub machine: &'a mut X86Emitter<'m>,
    pub kernel: &'a Kernel,
    pub live: Liveness,
    position: usize,
    in_loop: bool,
    /// By value.
    register: Vec<u8>,
    slot: Vec<u32>,
    /// By register; meaningful for those that are `occupied`.
    holder: [Id; 40],
    vectors: u64,
    occupied: u64,
    /// In use by the current operation.
    locked: u64,
    pinned: u64,
    free_slots: Vec<u32>,
    stack_top: usize,
}

fn members(mut set: u64) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let member = (set != 0).then(|| set.trailing_zeros() as u8);
        set &= set.wrapping_sub(1);
        member
    })
}

impl<'a, 'm> Registers<'a, 'm> {
    pub fn new(machine: &'a mut X86Emitter<'m>, kernel: &'a Kernel) -> Self {
        Registers {
            vectors: if machine.isa == Isa::Avx512 {
                0xffff_ffff
            } else {
                0xffff
            },
            machine,
            kernel,
            live: Liveness::new(kernel),
            position: 0,
            in_loop: false,
            register: vec![NO_REGISTER; kernel.ops.len()],
            slot: vec![NO_SLOT; kernel.ops.len()],
            holder: [Id::NONE; 40],
            occupied: 0,
            locked: 0,
            pinned: 0,
            free_slots: Vec::new(),
            stack_top: SCRATCH_BYTES,
        }
    }

    /// Starts the operation at a position, and returns it unless it is a load
    /// that can wait.
    pub fn begin(&mut self, position: usize) -> Option<Id> {
        self.position = position;
        let id = self.live.schedule[position];
        for (input, next) in self.kernel[id]
            .inputs
            .into_iter()
            .zip(self.live.following[position])
        {
            if input != Id::NONE {
                self.live.next_use[input.index()] = next;
                self.locked |= self.held(input).map_or(0, |register| 1 << register);
            }
        }
        self.live.origin(self.kernel, id).is_none().then_some(id)
    }

    /// Ends the operation. Stack slots are freed only now, as it may have read
    /// them to the last.
    pub fn finish(&mut self, id: Id) {
        self.release_inputs(id);
        for input in self.kernel[id].used() {
            if self.is_dead(input) && !self.is_outer(input) && self.slot[input.index()] != NO_SLOT {
                self.free_slots
                    .push(std::mem::take(&mut self.slot[input.index()]));
            }
        }
        self.locked = 0;
    }

    fn release_inputs(&mut self, id: Id) {
        for input in self.kernel[id].used() {
            if self.is_spent(input) {
                self.locked &= !(1 << self.register[input.index()]);
                self.forget(input);
            }
        }
    }

    fn is_dead(&self, value: Id) -> bool {
        self.live.next_use[value.index()] == NEVER
    }

    /// Whether a value was made before the loop that is being emitted, so every
    /// trip needs it.
    fn is_outer(&self, value: Id) -> bool {
        self.in_loop && self.kernel[value].section == Section::Before
    }

    /// Whether a value is in a register that the current operation may
    /// overwrite.
    pub fn is_spent(&self, value: Id) -> bool {
        self.is_dead(value) && self.held(value).is_some() && !self.is_pinned(value)
    }

    pub fn is_held(&self, value: Id) -> bool {
        self.held(value).is_some()
    }

    fn is_pinned(&self, value: Id) -> bool {
        self.held(value)
            .is_some_and(|register| self.pinned >> register & 1 == 1)
    }

    fn held(&self, value: Id) -> Option<u8> {
        Some(self.register[value.index()]).filter(|&register| register != NO_REGISTER)
    }

    fn home(&self, value: Id) -> Option<Home> {
        match self.slot[value.index()] {
            NO_SLOT => self.live.origin(self.kernel, value),
            offset => Some(Home::Stack(offset)),
        }
    }

    fn class(&self, value: Id) -> u64 {
        use Avx512::{MaskAnd, MaskNot, MaskOr};
        match self.kernel[value].action {
            Action::Compare { .. } | Action::Lanes(_) if self.machine.isa == Isa::Avx512 => MASKS,
            Action::Avx512(MaskAnd | MaskOr | MaskNot) => MASKS,
            _ => self.vectors,
        }
    }

    fn bind(&mut self, value: Id, register: u8) {
        self.register[value.index()] = register;
        self.holder[usize::from(register)] = value;
        self.occupied |= 1 << register;
    }

    fn forget(&mut self, value: Id) {
        if let Some(register) = self.held(value) {
            self.occupied &= !(1 << register);
            self.register[value.index()] = NO_REGISTER;
        }
    }

    fn new_slot(&mut self) -> u32 {
        self.free_slots.pop().unwrap_or_else(|| {
            let offset = self.stack_top;
            self.stack_top += 8 * self.machine.lanes;
            self.machine.frame = self.machine.frame.max(self.stack_top);
            offset as u32
        })
    }

    fn save(&mut self, register: u8, offset: u32) {
        match register.checked_sub(K0) {
            Some(mask) => self.move_mask(asm::MASK_STORE, mask, offset),
            None => self.machine.store(Home::Stack(offset), register),
        }
    }

    fn restore(&mut self, register: u8, home: Home) {
        match (register.checked_sub(K0), home) {
            (Some(mask), Home::Stack(offset)) => self.move_mask(asm::MASK_LOAD, mask, offset),
            _ => self.machine.load(register, home),
        }
    }

    fn move_mask(&mut self, op: asm::Opcode, mask: u8, offset: u32) {
        self.machine.asm.vector(
            op,
            Width::Xmm,
            mask,
            0,
            Rm::Element(Mem::at(RSP, offset as i32)),
        );
    }

    fn evict(&mut self, register: u8) {
        let value = self.holder[usize::from(register)];
        if self.home(value).is_none() {
            self.slot[value.index()] = self.new_slot();
            self.save(register, self.slot[value.index()]);
        }
        self.forget(value);
    }

    /// Empties a register of a class and locks it.
    fn allocate(&mut self, class: u64) -> u8 {
        let candidates = class & !self.locked & !self.pinned;
        let register = members(candidates & !self.occupied)
            .next()
            .unwrap_or_else(|| {
                let next_use =
                    |&register: &u8| self.live.next_use[self.holder[usize::from(register)].index()];
                let victim = members(candidates)
                    .max_by_key(next_use)
                    .expect("an operation needs few registers");
                self.evict(victim);
                victim
            });
        self.locked |= 1 << register;
        register
    }

    /// A vector register for the length of this operation.
    pub fn temporary(&mut self) -> u8 {
        self.allocate(self.vectors)
    }

    /// An input in a register.
    pub fn input(&mut self, value: Id) -> u8 {
        let register = self.held(value).unwrap_or_else(|| {
            let register = self.allocate(self.class(value));
            self.restore(
                register,
                self.home(value).expect("a live value is somewhere"),
            );
            self.bind(value, register);
            register
        });
        register % K0
    }

    /// An input in a register or in memory. Its address may be in `RAX`, so ask
    /// for it last.
    pub fn operand(&mut self, value: Id, packed: bool) -> Rm {
        let worth_a_register = !self.is_dead(value)
            && !self.is_outer(value)
            && !matches!(self.kernel[value].action, Action::Constant(_))
            && self.vectors & !self.occupied & !self.locked != 0;
        let home = self
            .home(value)
            .filter(|_| !self.is_held(value) && !worth_a_register);
        home.and_then(|home| self.machine.operand(home, packed))
            .unwrap_or_else(|| Rm::Register(self.input(value)))
    }

    /// A number in a register that may be overwritten, to be passed to
    /// `define_in`.
    pub fn take(&mut self, value: Id) -> u8 {
        if self.is_spent(value) {
            return self.register[value.index()];
        }
        let register = self.temporary();
        self.fill(register, value);
        register
    }

    fn fill(&mut self, register: u8, value: Id) {
        match self.held(value) {
            Some(from) => self.machine.copy(register, from),
            None => self.machine.load(
                register,
                self.home(value).expect("a live value is somewhere"),
            ),
        }
    }

    /// A register for the result, which may be that of an input.
    pub fn define(&mut self, id: Id) -> u8 {
        self.release_inputs(id);
        let register = self.allocate(self.class(id));
        self.bind(id, register);
        register % K0
    }

    pub fn define_in(&mut self, id: Id, register: u8) {
        self.release_inputs(id);
        self.bind(id, register);
    }

    /// The pinned variable that the result is only wanted for. If there is one,
    /// the operation must put its result there, and not define it.
    pub fn updated_variable(&self, id: Id) -> Option<Id> {
        let next = self.position + 1;
        let assign = &self.kernel[*self.live.schedule.get(next)?];
        let [variable, value, ..] = assign.inputs;
        let is_only_use =
            assign.action == Action::Assign && value == id && self.live.following[next][1] == NEVER;
        (is_only_use && self.is_pinned(variable) && self.kernel[id].inputs.contains(&variable))
            .then_some(variable)
    }

    pub fn assign(&mut self, variable: Id, value: Id) {
        if !self.is_pinned(variable) {
            let register = self.input(value);
            self.save(register, self.slot[variable.index()]);
            self.forget(variable);
        } else if self.is_held(value) || self.home(value).is_some() {
            // Otherwise it was computed in place: see `updated_variable`.
            self.fill(self.register[variable.index()], value);
        }
    }

    /// Emits a call, which overwrites every register, and leaves the allocation
    /// as it was.
    pub fn preserving(&mut self, call: impl FnOnce(&mut X86Emitter)) {
        let saved: Vec<(u8, u32)> = members(self.occupied)
            .map(|register| (register, self.new_slot()))
            .collect();
        for &(register, offset) in saved.iter() {
            self.save(register, offset);
        }
        call(self.machine);
        for (register, offset) in saved {
            self.restore(register, Home::Stack(offset));
            self.free_slots.push(offset);
        }
    }

    pub fn enter_loop(&mut self) {
        let chosen = self.worth_pinning();
        for register in members(self.occupied) {
            if !chosen.contains(&self.holder[usize::from(register)]) {
                self.evict(register);
            }
        }
        for value in chosen {
            self.pinned |= 1 << self.input(value);
            // A copy on the stack would go stale if this is a variable.
            self.slot[value.index()] = NO_SLOT;
        }
        self.locked = 0;
        self.in_loop = true;
    }

    fn worth_pinning(&self) -> Vec<Id> {
        let mut uses = vec![0u32; self.kernel.ops.len()];
        for &id in &self.live.schedule[self.live.body.clone()] {
            for input in self.kernel[id].used() {
                uses[input.index()] += 1;
            }
        }
        let before = self.live.schedule[..self.live.body.start].iter().copied();
        let (mut chosen, mut invariants): (Vec<Id>, Vec<Id>) = before
            .filter(|&id| uses[id.index()] > 0 && self.class(id) == self.vectors)
            // Scalars are free as memory operands, and a short run would not
            // repay loading them.
            .filter(|&id| self.machine.lanes > 1 || self.live.origin(self.kernel, id).is_none())
            .partition(|&id| self.kernel[id].action == Action::Variable);
        let count = self.vectors.count_ones() as usize;
        let spare = count.saturating_sub(self.live.pressure(self.kernel) + PER_OPERATION);
        // A variable in memory costs a load and a store on every trip, as a
        // spill does.
        chosen.truncate(spare.max(count / 4));
        invariants.sort_by_key(|id| Reverse(uses[id.index()]));
        invariants.truncate(spare.saturating_sub(chosen.len()));
        chosen.append(&mut invariants);
        chosen
    }

    pub fn leave_loop(&mut self) {
        for register in members(std::mem::take(&mut self.pinned)) {
            let value = self.holder[usize::from(register)];
            if self.is_dead(value) {
                self.forget(value);
            }
        }
        self.in_loop = false;
    }
}
