//! A block as the back ends see it: only operations that are about one machine
//! instruction each.
//!
//! Operations take any bit pattern as a double or an integer. AVX-512 has
//! registers for masks; on the other sets a mask is a vector whose lanes are
//! all ones or all zeros.

use std::ops::Index;

use crate::ir::{Address, Binary, Compare, Order};

pub struct Kernel {
    pub lanes: usize,
    /// At least one. With just one there is no loop, and every operation is in
    /// [`Section::Body`].
    pub trips: u32,
    pub order: Order,
    pub step: u8,
    /// Each uses only earlier ones. Within a section they run in this order.
    pub ops: Vec<Op>,
}

impl Kernel {
    pub fn is_loop(&self) -> bool {
        self.trips > 1
    }

    pub fn section(&self, section: Section) -> impl Iterator<Item = Id> {
        (0..self.ops.len() as u32)
            .map(Id)
            .filter(move |&id| self[id].section == section)
    }
}

impl Index<Id> for Kernel {
    type Output = Op;

    fn index(&self, id: Id) -> &Op {
        &self.ops[id.index()]
    }
}

/// An operation, and its result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Id(pub u32);

impl Id {
    /// An input that is absent.
    pub const NONE: Id = Id(u32::MAX);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// When an operation runs. If no trip runs, nothing does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Section {
    /// Once, with the addresses of the first trip that runs.
    Before,
    Body,
    After,
    Never,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Op {
    pub action: Action,
    /// Up to three operands, then a mask. Unless the action gives the mask
    /// another meaning, it zeroes the result where it is false, which only
    /// AVX-512 can do.
    pub inputs: [Id; 4],
    pub section: Section,
}

impl Op {
    pub const MASK: usize = 3;

    pub fn used(&self) -> impl Iterator<Item = Id> + use<> {
        self.inputs.into_iter().filter(|&input| input != Id::NONE)
    }

    pub fn mask(&self) -> Option<Id> {
        Some(self.inputs[Op::MASK]).filter(|&mask| mask != Id::NONE)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Action {
    Constant(u64),
    Data(u32),
    Lanes(u32),
    /// With one lane, this and `Store` have only `Fixed`, `Stream` and `Splat`
    /// addresses.
    Load(Address),
    Store(Address),
    /// Adds at once to a `Fixed`, `Splat` or `Gather` address. Only in wide
    /// kernels.
    Add(Address),
    /// `Add` to a `Gather` whose first and last lanes often agree, and then so
    /// do those between.
    AddRuns(u32),
    /// Stores one if the mask is true in any lane.
    Flag(u32),
    /// A value that passes from trip to trip, and starts as the operand.
    Variable,
    /// Sets the first operand, a variable that the trip has finished reading,
    /// to the second.
    Assign,
    Copy,
    Arithmetic(Binary),
    /// `±x * y ± z`, rounded once.
    Fma {
        negate_product: bool,
        negate_addend: bool,
    },
    /// The second operand if either is NaN.
    Min,
    /// The second operand if either is NaN.
    Max,
    Sqrt,
    Integer(Integer),
    ShiftLeft(u8),
    ShiftRight(u8),
    Compare {
        test: Compare,
        negated: bool,
    },
    /// The first operand where the mask is true, and the second elsewhere.
    Select,
    /// Calls the function at this address on each lane. If there is a mask and
    /// it is false in every lane, the call is skipped and the result is
    /// arbitrary.
    Call(usize),
    /// Not on the portable set.
    Floor,
    Avx512(Avx512),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Integer {
    Add,
    Subtract,
    And,
    Or,
    Xor,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Avx512 {
    MaskAnd,
    MaskOr,
    MaskNot,
    /// `x * 2^floor(y)`.
    Scale,
    /// `floor(log2 |x|)`.
    Exponent,
    /// The operand scaled by a power of two into [0.75, 1.5) if centred, and
    /// otherwise [1, 2). One for zero and infinity, and NaN for a negative
    /// number.
    Mantissa {
        centred: bool,
    },
    /// The entry of a table that the low three bits of the operand choose.
    Lookup(&'static [u64; 8]),
}

impl Action {
    pub fn is_effect(self) -> bool {
        use Action::*;
        matches!(self, Store(_) | Add(_) | AddRuns(_) | Flag(_) | Assign)
    }
}
