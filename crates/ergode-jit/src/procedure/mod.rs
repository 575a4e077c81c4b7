//! Scalar code with real branches, loops and indexed writes.
//!
//! A procedure computes on registers, and on the elements of containers that
//! its caller, the *host*, owns. Whatever else it needs, it asks the host to
//! do. Every access is checked against the container's length as it runs, so
//! any list of instructions is safe. Arithmetic is that of [`Unary::eval`] and
//! [`Binary::eval`] to the last bit.

mod lower;
mod run;
#[cfg(test)]
mod tests;

use crate::ir::{Binary, Compare, Unary};
pub use run::{Container, Containers, Procedure};

/// The most indices of an element.
pub const MAX_RANK: usize = 4;

/// How many [`Inst::Poll`]s pass between two that reach the host.
pub const POLL_PERIOD: u32 = 1024;

/// 64 bits, which each instruction takes as a double or as a word. It starts
/// as zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Register(pub u32);

/// What an instruction reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Register(Register),
    Bits(u64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

/// An element of a container. Indices are whole numbers from 1, one for each
/// dimension, or else a single one that counts through all the elements.
#[derive(Debug, Clone)]
pub struct Element {
    pub container: u32,
    pub indices: Vec<Source>,
    /// Where to go if there is no such element, or it can't be written.
    pub otherwise: Label,
}

/// A condition on two doubles.
#[derive(Debug, Clone, Copy)]
pub enum Test {
    Compare(Compare),
    EitherIsNan,
}

/// A register that comes first is the result.
#[derive(Debug, Clone)]
pub enum Inst {
    Copy(Register, Source),
    Unary(Register, Unary, Source),
    Binary(Register, Binary, Source, Source),
    /// 1 or 0.
    Compare(Register, Compare, Source, Source),
    /// Calls a pure function.
    Call(Register, extern "C" fn(f64, f64, f64) -> f64, [Source; 3]),
    /// The sum of two words.
    AddWords(Register, Source, Source),
    /// [`mix`] of two words.
    Mix(Register, Source, Source),
    /// [`leading_bits`] of a word.
    LeadingBits(Register, Source),
    /// A container's size along an axis, or else its number of elements.
    Size(Register, u32, Option<usize>),
    Load(Register, Element),
    Store(Element, Source),
    /// Each label is placed once.
    Place(Label),
    /// Says that the code from the latest label on seldom runs.
    Rare,
    Jump(Label),
    /// Goes to the first label if the test holds, and else to the second.
    Branch(Test, Source, Source, [Label; 2]),
    /// Gives the host a request with its arguments, and reads the results from
    /// their place.
    Ask(u32, Vec<Source>, Vec<Register>),
    /// Now and then, gives the host a request with no arguments.
    Poll(u32),
    Return,
}

impl From<Register> for Source {
    fn from(register: Register) -> Source {
        Source::Register(register)
    }
}

impl From<f64> for Source {
    fn from(number: f64) -> Source {
        Source::Bits(number.to_bits())
    }
}

const MIX_ROTATION: u32 = 23;
const MIX_OFFSET: u64 = 0x243f_6a88_85a3_08d3;
const MIX_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;
const DROPPED_BITS: u32 = 12;

/// Folds a word into a hash.
#[inline]
pub fn mix(hash: u64, word: u64) -> u64 {
    let sum = hash.rotate_left(MIX_ROTATION) ^ word ^ MIX_OFFSET;
    let product = u128::from(sum) * u128::from(MIX_FACTOR);
    (product >> 64) as u64 ^ product as u64
}

/// The first 52 bits of a word, as a whole number.
#[inline]
pub fn leading_bits(word: u64) -> f64 {
    (word >> DROPPED_BITS) as f64
}
