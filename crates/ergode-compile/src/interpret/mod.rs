//! The one interpreter.
//!
//! It computes on numbers itself, and hands every operation on a symbol to an
//! [`Arithmetic`]. With a tape as its arithmetic it runs transformed data,
//! words rejections and is the oracle for compiled code. With a graph it is the
//! compiler's tracer, and with a recorder it turns a function into a formula.
//! The last two don't know their symbols' values, so they take both sides of a
//! branch (see `branch` and `loops`), and assume what they cannot do without
//! (see `speculate`). With a tape, machine code takes over the loops that run
//! for long (see `procedure`).

mod blocks;
mod branch;
mod call;
mod callback;
mod cases;
mod columns;
mod complex;
mod draw;
mod expression;
mod factors;
mod generative;
mod higher_order;
mod index;
mod inner_loop;
mod intrinsic;
mod laplace;
mod likelihood;
mod linear;
mod link;
mod loops;
mod offset;
mod outside;
mod padding;
mod print;
mod procedure;
mod recorder;
mod running;
mod show;
mod small;
mod speculate;
mod statement;
mod tuple;
mod uses;
mod watchdog;

use std::rc::Rc;

use ergode_lang::{FunctionId, NodeId, Program, Slot};

pub use cases::{SEPARATE_CASES, holds_simplexes};
pub use draw::{Deferred, Obstacles};
pub use link::Linked;
pub use print::Prints;
pub use speculate::Limits;
pub use uses::Uses;

use crate::arithmetic::{Arithmetic, Key};
use crate::fault::{Outcome, Severity};
use crate::scalar::{Formula, Op, mix};
use crate::value::{Scalar, Value};

/// The most scalars in one container.
const MAX_SCALARS: usize = i32::MAX as usize;

pub struct Machine<'p, A> {
    pub arithmetic: A,
    pub limits: Limits,
    /// If there are any, `print` adds to them instead of asking the arithmetic.
    pub prints: Option<Prints>,
    watchdog: watchdog::Watchdog,
    linked: &'p Linked,
    program: &'p Program,
    /// The frames of all running functions, above that of the program's blocks.
    stack: Vec<Binding>,
    /// Where the running function's frame starts.
    frame: usize,
    /// The running functions, outermost first.
    calls: Vec<FunctionId>,
    in_library: bool,
    /// Whether it runs the likelihood of a Laplace approximation.
    in_likelihood: bool,
    texts: Vec<&'p str>,
    returns: Vec<branch::Return>,
    exits: loops::Exits,
    context: Context,
    branches: branch::Branches,
    cases: cases::Cases,
    running: running::RunningTotals,
    inner_loops: inner_loop::InnerLoops,
    /// By function: its formula once tried, or `None` if it has none.
    formulas: Vec<Option<Option<Rc<Formula>>>>,
    /// For some variables of data, a container that holds its own offsets.
    numberings: Vec<(Slot, Value)>,
    /// The base of the stream numbers of random draws.
    seed: Scalar,
}

#[derive(Clone)]
struct Binding {
    value: Value,
    /// The time of its declaration, by the clock of the branches.
    born: u64,
}

/// Where the machine is in the run.
#[derive(Clone, Copy)]
struct Context {
    /// A hash of the calls that led here, which tells sites apart.
    path: u64,
    /// The same with the loops' iterations, which tells random draws apart.
    visit: u64,
    /// When the innermost iteration began, by the clock of the branches.
    iteration: u64,
    /// About how often this place is reached under this path.
    repeats: usize,
    /// How many paths unrolling has made of one.
    copies: usize,
}

impl Context {
    const START: Context = Context {
        path: 0,
        visit: 0,
        iteration: 0,
        repeats: 1,
        copies: 1,
    };
}

impl<'p, A: Arithmetic> Machine<'p, A> {
    /// A machine whose outermost frame holds `globals`.
    pub fn new(linked: &'p Linked, globals: &[Value], arithmetic: A, seed: Scalar) -> Self {
        let program = &linked.program;
        Machine {
            arithmetic,
            linked,
            program,
            stack: globals
                .iter()
                .map(|value| Binding {
                    value: value.clone(),
                    born: 0,
                })
                .collect(),
            frame: 0,
            calls: Vec::new(),
            limits: Limits::default(),
            prints: None,
            watchdog: watchdog::Watchdog::new(),
            exits: loops::Exits::default(),
            in_library: false,
            in_likelihood: false,
            texts: Vec::new(),
            returns: Vec::new(),
            context: Context::START,
            branches: branch::Branches::default(),
            cases: cases::Cases::default(),
            running: running::RunningTotals::default(),
            inner_loops: inner_loop::InnerLoops::default(),
            formulas: vec![
                None;
                if A::BATCHES {
                    program.functions.len()
                } else {
                    0
                }
            ],
            numberings: Vec::new(),
            seed,
        }
    }

    /// Leaves the branches and loops that a fault in a block's statement was in.
    fn recover(&mut self) {
        self.context = Context::START;
        self.branches = branch::Branches::default();
        self.exits = loops::Exits::default();
        self.returns.clear();
        for variable in &mut self.stack {
            variable.born = 0;
        }
    }

    pub fn into_arithmetic(self) -> A {
        self.arithmetic
    }

    pub fn globals(&self) -> Vec<Value> {
        self.stack.iter().map(|it| it.value.clone()).collect()
    }

    pub fn into_globals(self) -> Vec<Value> {
        self.stack
            .into_iter()
            .map(|variable| variable.value)
            .collect()
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> &Value {
        &self.stack[self.place(slot)].value
    }

    #[inline]
    pub fn bind(&mut self, slot: Slot, value: Value) {
        let place = self.place(slot);
        self.stack[place] = Binding {
            value,
            born: self.branches.clock,
        };
    }

    #[inline]
    fn place(&self, slot: Slot) -> usize {
        self.frame + slot.0 as usize
    }

    #[inline]
    fn key(&self, node: NodeId) -> Key {
        Key(mix(self.context.path, u64::from(node.0)))
    }

    #[inline]
    fn apply(&mut self, key: Key, op: Op, operands: [Scalar; 3]) -> Scalar {
        match [
            operands[0].number(),
            operands[1].number(),
            operands[2].number(),
        ] {
            [Some(a), Some(b), Some(c)] => op.eval([a, b, c]).into(),
            _ if op == Op::Subtract
                && let Some(rest) = self.excess(key, operands[0], operands[1]) =>
            {
                rest
            }
            _ => self.arithmetic.apply(key, op, operands),
        }
    }

    #[inline]
    fn binary(&mut self, key: Key, op: Op, a: Scalar, b: Scalar) -> Scalar {
        self.apply(key, op, [a, b, Scalar::ZERO])
    }

    fn select(&mut self, key: Key, condition: Scalar, then: Scalar, otherwise: Scalar) -> Scalar {
        match self.known(condition) {
            Some(0.0) => otherwise,
            None if then != otherwise => self.apply(key, Op::Select, [condition, then, otherwise]),
            _ => then,
        }
    }

    /// A container of copies of `item`, under new leading dimensions.
    fn repeat(&mut self, item: &Value, outer: &[usize]) -> Outcome<Value> {
        let dims = [outer, item.dims()].concat();
        let count = self.room(&dims)?;
        let scalars = match *item {
            Value::Scalar(scalar) => vec![scalar; count],
            _ => item.scalars().repeat(count / item.scalars().len().max(1)),
        };
        Ok(Value::new(&dims, scalars))
    }

    #[inline]
    pub fn known(&self, scalar: Scalar) -> Option<f64> {
        scalar
            .number()
            .or_else(|| self.arithmetic.value(scalar.symbol()?))
    }
}

/// The number of scalars in a container about to be made.
fn count(dims: &[usize]) -> Outcome<usize> {
    let count = dims
        .iter()
        .try_fold(1usize, |count, &size| count.checked_mul(size));
    count.filter(|&count| count <= MAX_SCALARS).ok_or_else(|| {
        Severity::Fatal.fault(format!(
            "a container of size {dims:?} is over the limit of {MAX_SCALARS} elements"
        ))
    })
}

#[cold]
fn mismatch(left: &[usize], right: &[usize]) -> Box<crate::fault::Fault> {
    Severity::Fatal.fault(format!(
        "sizes must match, but one is {left:?} and the other is {right:?}"
    ))
}
