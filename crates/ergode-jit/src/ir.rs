//! The input language: functions made of loops, each with a straight-line body.
//!
//! Code sees three memories: a mutable *workspace* of doubles that the caller
//! owns, and constant *data* (doubles) and *tables* (indices) that the program
//! owns. Values pass from one block to the next through the workspace only.
//! Within a trip, memory is read and written in the order of the instructions.

use std::ops::Range;

/// Everything that is compiled together.
#[derive(Debug, Clone, Default)]
pub struct Program {
    pub functions: Vec<Function>,
    pub data: Vec<f64>,
    pub tables: Vec<u32>,
    /// The length of the workspace, in doubles.
    pub workspace: usize,
    /// Groups of up to 64 functions that may run at once in one workspace. None
    /// touches a slot that another of its group writes.
    pub concurrent: Vec<Range<usize>>,
}

/// Blocks that run one after another.
#[derive(Debug, Clone, Default)]
pub struct Function {
    pub blocks: Vec<CodeBlock>,
}

/// A loop. With one trip it is plain straight-line code.
#[derive(Debug, Clone)]
pub struct CodeBlock {
    /// Whether values have [`crate::Isa::lanes`] lanes; if not, they have one.
    pub wide: bool,
    pub trips: u32,
    pub order: Order,
    /// How far the trip advances each time, from the first in the order: at
    /// least 1. A body that does the work of several trips skips the others.
    pub step: u8,
    /// Instruction `i` defines `Value(i)`, and uses only earlier values.
    pub body: Vec<Inst>,
}

/// Which trips of a block run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// All of them, in rising order.
    All,
    /// Those in the range given to the call, in rising order.
    Rising,
    /// Those in the range given to the call, in falling order.
    Falling,
}

/// The result of an instruction: in each lane, a double or a truth value (a
/// *mask*).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(pub u32);

/// The workspace element that lane `l` of trip `t` touches, in a block with `n`
/// lanes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Address {
    /// `slot`. A loop of several trips must not write a slot that it loads this
    /// way.
    Fixed(u32),
    /// `start + t * n + l`.
    Stream(u32),
    /// `tables[start + t]`.
    Splat(u32),
    /// `tables[start + t] + l`.
    Slice(u32),
    /// `tables[start + t * n + l]`.
    Gather(u32),
}

#[derive(Debug, Clone, Copy)]
pub enum Inst {
    Constant(f64),
    /// `data[start + t * n + l]`.
    Data(u32),
    /// A mask: bit `l` of `tables[start + t]`.
    Lanes(u32),
    Load(Address),
    /// In a wide block, only to a `Stream`, `Slice` or `Gather`.
    Store(Address, Value),
    /// Adds every lane to its element, also where several lanes share one. Sums
    /// to a `Fixed` slot may be held back until the block ends, and the block
    /// must not touch that slot another way.
    Add(Address, Value),
    /// Adds the log of every lane to a slot, like `Add` to a `Fixed` one, but
    /// by way of a running product. Each term is accurate to about 1e-16
    /// absolutely, not relatively.
    AddLog(u32, Value),
    /// Makes a slot non-zero if the mask is true in any lane; held back like
    /// `Add`.
    Flag(u32, Value),
    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    /// A mask. Only `NotEqual` is true when an operand is NaN.
    Compare(Compare, Value, Value),
    And(Value, Value),
    Or(Value, Value),
    Not(Value),
    /// The second value where the mask is true, and the third elsewhere.
    Select(Value, Value, Value),
    /// Calls a pure function on each lane.
    Call(extern "C" fn(f64, f64, f64) -> f64, [Value; 3]),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Unary {
    Negate,
    Abs,
    Sqrt,
    Floor,
    Exp,
    Expm1,
    Log,
    Log1p,
    Tanh,
    Lgamma,
    Digamma,
}

/// A product may be fused with the sum that uses it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Compare {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
}

impl Inst {
    /// The same, with each operand replaced.
    pub fn with_operands(self, mut new: impl FnMut(Value) -> Value) -> Inst {
        match self {
            Inst::Constant(_) | Inst::Data(_) | Inst::Lanes(_) | Inst::Load(_) => self,
            Inst::Store(address, x) => Inst::Store(address, new(x)),
            Inst::Add(address, x) => Inst::Add(address, new(x)),
            Inst::AddLog(slot, x) => Inst::AddLog(slot, new(x)),
            Inst::Flag(slot, x) => Inst::Flag(slot, new(x)),
            Inst::Unary(op, x) => Inst::Unary(op, new(x)),
            Inst::Binary(op, x, y) => Inst::Binary(op, new(x), new(y)),
            Inst::Compare(op, x, y) => Inst::Compare(op, new(x), new(y)),
            Inst::And(x, y) => Inst::And(new(x), new(y)),
            Inst::Or(x, y) => Inst::Or(new(x), new(y)),
            Inst::Not(x) => Inst::Not(new(x)),
            Inst::Select(mask, x, y) => Inst::Select(new(mask), new(x), new(y)),
            Inst::Call(function, arguments) => Inst::Call(function, arguments.map(new)),
        }
    }

    /// Where it reads or writes the workspace.
    pub fn address(&self) -> Option<Address> {
        match *self {
            Inst::Load(address) | Inst::Store(address, _) | Inst::Add(address, _) => Some(address),
            Inst::AddLog(slot, _) | Inst::Flag(slot, _) => Some(Address::Fixed(slot)),
            _ => None,
        }
    }

    /// Whether this writes to the workspace, and so has no value.
    pub fn is_effect(&self) -> bool {
        matches!(
            self,
            Inst::Store(..) | Inst::Add(..) | Inst::AddLog(..) | Inst::Flag(..)
        )
    }
}

impl Address {
    /// The slots that it touches in some trips, as ranges that may overlap.
    pub fn slots(
        self,
        trips: Range<u32>,
        lanes: u32,
        tables: &[u32],
    ) -> impl Iterator<Item = Range<u32>> {
        let entries = |start: u32, each: u32| {
            &tables[start as usize..][(trips.start * each) as usize..(trips.end * each) as usize]
        };
        let (whole, entries, width) = match self {
            Address::Fixed(slot) => (Some(slot..slot + 1), &[][..], 0),
            Address::Stream(start) => (
                Some(start + trips.start * lanes..start + trips.end * lanes),
                &[][..],
                0,
            ),
            Address::Splat(start) => (None, entries(start, 1), 1),
            Address::Slice(start) => (None, entries(start, 1), lanes),
            Address::Gather(start) => (None, entries(start, lanes), 1),
        };
        whole
            .into_iter()
            .chain(entries.iter().map(move |&slot| slot..slot + width))
    }
}

impl CodeBlock {
    /// One that runs every trip.
    pub fn new(wide: bool, trips: u32, body: Vec<Inst>) -> CodeBlock {
        CodeBlock {
            wide,
            trips,
            order: Order::All,
            step: 1,
            body,
        }
    }

    /// The number of lanes in each value.
    pub fn lanes(&self, isa: crate::Isa) -> usize {
        if self.wide { isa.lanes() } else { 1 }
    }
}
