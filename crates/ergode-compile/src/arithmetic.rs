//! What the interpreter asks of whoever owns the symbols.

use std::rc::Rc;

use ergode_lang::{FunctionId, NodeId, Slot, Span};

use crate::fault::{Fault, Outcome, Severity, Unknown};
use crate::routine::Operation;
use crate::scalar::{Formula, Op, mix};
use crate::value::{Scalar, Symbol, Value};

/// Identifies an expression together with the calls that led to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(pub u64);

impl Key {
    /// The key of one step in the work of an expression.
    pub fn part(self, part: usize) -> Key {
        Key(mix(self.0, part as u64))
    }
}

/// A density of one variate, as the program calls it.
pub struct DensityCall<'a> {
    pub function: FunctionId,
    pub occurrence: Occurrence,
    /// The variate is the first.
    pub arguments: &'a [Value],
    pub value: Scalar,
    pub node: NodeId,
    pub source: VariateSource,
    /// If the variate is a part of a variable of data, its offsets there.
    pub offsets: Option<Value>,
    /// The bounds of its `T[a, b]`, if it has one.
    pub truncation: Option<[Scalar; 2]>,
    /// Whether it is to have a label even if it is a number.
    pub is_observation: bool,
}

/// What the variate of a density is written as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VariateSource {
    /// Numbers alone, as in `0 ~ bernoulli(theta)`.
    Literal,
    /// A variable of data or transformed data, or a part of one.
    Data(Slot),
    Other,
}

/// Where in a run something happens.
#[derive(Clone, Copy)]
pub struct Occurrence {
    pub span: Span,
    /// A hash of the calls, iterations and elements that led to it.
    pub visit: u64,
    /// The condition under which it happens.
    pub guard: Scalar,
}

/// Operations are only asked for when an operand is a symbol.
pub trait Arithmetic {
    /// Whether it groups operations by key, and takes library functions whole
    /// through `call`.
    const BATCHES: bool = false;

    /// Whether it builds a formula, which can hold neither random draws nor
    /// routines.
    const IS_FORMULA: bool = false;

    /// Whether an unknown index is always for `take`, however short its container.
    const LOOKS_UP: bool = false;

    /// About how much an operation of two operands adds to its footprint.
    const OPERATION_BYTES: usize;

    /// About how many more bytes it may take to hold twice as much, or to make
    /// use of what it holds.
    fn footprint(&self) -> usize;

    /// The number that a symbol stands for, if that is known.
    fn value(&self, _symbol: Symbol) -> Option<f64> {
        None
    }

    /// The number that a symbol stands for at some point of interest, if there
    /// is one.
    fn hint(&mut self, _symbol: Symbol) -> Option<f64> {
        None
    }

    /// Whether machine code may take over the interpreter's loops. That needs
    /// every symbol to have a value.
    fn allows_procedures(&self) -> bool {
        false
    }

    /// Whether any value may hold a symbol, now or later.
    fn has_symbols(&self) -> bool {
        true
    }

    /// Whether derivatives by its symbols will be wanted.
    fn differentiates(&self) -> bool {
        true
    }

    /// Whether it gains by taking the rows of a product in two halves that
    /// fuse.
    fn halves_products(&self) -> bool {
        false
    }

    /// Whether it is made into loops as it stands. It then gains by running totals
    /// over nested slices, and by small matrices that are written out.
    fn makes_loops(&self) -> bool {
        false
    }

    /// Whether it has no room for more work.
    fn is_full(&self) -> bool {
        false
    }

    /// Whether it might have no symbols left after its footprint has grown by
    /// another 256 MiB.
    fn runs_out_of_symbols(&self) -> bool {
        false
    }

    /// Operands past the arity are zero.
    fn apply(&mut self, key: Key, op: Op, operands: [Scalar; 3]) -> Scalar;

    /// Combines two or more items from left to right.
    fn fold(&mut self, key: Key, op: Op, items: &[Scalar]) -> Scalar {
        items[1..].iter().fold(items[0], |total, &item| {
            self.apply(key, op, [total, item, Scalar::ZERO])
        })
    }

    fn dot(&mut self, key: Key, left: &[Scalar], right: &[Scalar]) -> Scalar {
        left.iter().zip(right).fold(Scalar::ZERO, |sum, (&a, &b)| {
            let product = self.apply(key, Op::Multiply, [a, b, Scalar::ZERO]);
            self.apply(key, Op::Add, [sum, product, Scalar::ZERO])
        })
    }

    /// The operands of a symbol that it knows to be a sum of two.
    fn addends(&self, _symbol: Symbol) -> Option<[Scalar; 2]> {
        None
    }

    /// The pairs of operands of two symbols, if it knows that one operation
    /// made both.
    fn paired_operands(&self, _symbols: [Symbol; 2]) -> Option<Vec<[Scalar; 2]>> {
        None
    }

    /// Many scalars as a sum of a few parts, each a scalar times numbers, if it
    /// knows them to be one.
    fn affine_parts(&self, _entries: &[Scalar]) -> Option<Vec<(Scalar, Vec<f64>)>> {
        None
    }

    /// Applies a formula. The last operand is the condition under which its
    /// checks count.
    fn call(&mut self, _key: Key, _formula: &Rc<Formula>, _operands: &[Scalar]) -> Scalar {
        unreachable!("only an arithmetic that batches is given formulas")
    }

    fn routine(
        &mut self,
        key: Key,
        operation: &Operation,
        inputs: &[&[Scalar]],
    ) -> Outcome<Vec<Scalar>>;

    /// Whether it knows that an unknown index is from 1 to `size`.
    fn is_within(&mut self, _index: Scalar, _size: usize) -> bool {
        false
    }

    /// The scalar of a container at an offset whose value is not known.
    fn take(&mut self, _key: Key, _table: &Value, _offset: Scalar) -> Outcome<Scalar> {
        Err(Unknown::Index.fault())
    }

    /// Notes that the run stops at a fault when `condition`, whose value is not
    /// known, is true.
    fn fail_if(&mut self, key: Key, condition: Scalar, fault: &Fault);

    /// Adds a term, which may be a number, to the log density.
    fn add_term(&mut self, term: Scalar) -> Outcome<()>;

    /// Whether it wants to be told of every density and every term, by the next
    /// four methods.
    fn keeps_factors(&self) -> bool {
        false
    }

    /// A scalar that equals the value of the call, and stands for it from now
    /// on.
    fn label_density(&mut self, call: &DensityCall<'_>) -> Scalar {
        call.value
    }

    /// Is told of a term before its guard is applied and it is added.
    fn note_term(&mut self, _term: Scalar, _occurrence: Occurrence, _is_jacobian: bool) {}

    /// How many terms it has been told of.
    fn noted_terms(&self) -> usize {
        0
    }

    /// Is told that an iteration of one of the user's loops has ended, and how
    /// many terms there were when it began.
    fn note_iteration(&mut self, _of: Span, _first_term: usize) {}

    /// The log density so far.
    fn target(&mut self, _key: Key) -> Outcome<Scalar> {
        Err(Severity::Untraceable.fault("the program reads target()"))
    }

    fn print(&mut self, _line: impl FnOnce(&Self) -> String) -> Outcome<()> {
        Err(Severity::Untraceable.fault("the program prints"))
    }

    /// Is told when a statement of the user's starts.
    fn enter(&mut self, _statement: Span) {}

    /// Is told of a call of a library function whose known result is not
    /// finite.
    fn note_not_finite(&mut self, _call: impl FnOnce(&Self) -> String) {}
}
