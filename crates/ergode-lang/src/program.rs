//! The checked program: what the front end hands to the compiler.
//!
//! Names are resolved to slots, operators and `~` to calls, and every function
//! is specialised to the types of one call, so nothing here needs a symbol
//! table. Promotion from `int` to `real` is implicit. A complex value is a real
//! one with a last dimension of 2, and a tuple is its [leaves](Type::leaves): a
//! slot for each in a variable, and an argument for each in a call.

use rustc_hash::FxHashMap;

pub use crate::family::Family;
pub use crate::types::{Base, Members, Structure, Type};
use crate::{Sources, Span, Warning};

/// A whole program, with the library functions that it uses.
#[derive(Debug, Clone)]
pub struct Program {
    pub sources: Sources,
    pub functions: Vec<Function>,
    /// Slots in the one frame that all the blocks share, their local variables
    /// included.
    pub slots: usize,
    /// How many [`NodeId`]s there are.
    pub nodes: usize,
    /// Whether the log density has the Jacobian terms: those of constraints and
    /// of `jacobian +=`.
    pub jacobian: bool,
    pub data: ProgramBlock,
    pub transformed_data: ProgramBlock,
    pub parameters: ProgramBlock,
    pub transformed_parameters: ProgramBlock,
    pub model: ProgramBlock,
    pub generated_quantities: ProgramBlock,
    pub warnings: Vec<Warning>,
    /// A sentence that says that it has old syntax, if it does.
    pub notice: Option<String>,
    /// By call of a density or of a log cdf. Only a [generative](crate::generative)
    /// program has any.
    pub distributions: FxHashMap<NodeId, Distribution>,
}

/// The other functions of the distribution that a call belongs to. Each takes
/// the arguments of a single variate.
#[derive(Debug, Clone, Copy, Default)]
pub struct Distribution {
    /// Whether the call is of the log of one of its tails, and not of its density.
    pub is_tail: bool,
    pub is_discrete: bool,
    /// Its `_lpmf`, if it is discrete.
    pub pmf: Option<FunctionId>,
    pub rng: Option<FunctionId>,
    /// Whether that takes the variate first, for its size or its total.
    pub rng_takes_variate: bool,
    /// Its `_lcdf` and its `_lccdf`.
    pub tails: Option<[FunctionId; 2]>,
    /// Where the bounds of a `T[a, b]` are during the call.
    pub truncation: [Option<Slot>; 2],
}

impl Program {
    /// A program for generating quantities: its parameters are their own free
    /// values, and it has no model block.
    pub fn untransformed(&self) -> Program {
        fn free(variable: &mut Variable) {
            if let Some(constraint) = &mut variable.constraint {
                constraint.transform = None;
            }
            variable.members.iter_mut().for_each(free);
        }
        let mut program = Program {
            model: ProgramBlock::default(),
            ..self.clone()
        };
        program.parameters.variables.iter_mut().for_each(free);
        program
    }

    /// The variables of its data and transformed data blocks.
    pub fn data_variables(&self) -> impl Iterator<Item = &Variable> {
        let blocks = [&self.data, &self.transformed_data];
        blocks.into_iter().flat_map(|block| &block.variables)
    }

    /// Whether a parameter is an int, which Stan does not allow.
    pub fn has_int_parameters(&self) -> bool {
        self.parameters
            .variables
            .iter()
            .any(|variable| variable.ty.base == Base::Int)
    }
}

/// One program block.
#[derive(Debug, Clone, Default)]
pub struct ProgramBlock {
    /// The variables declared at its top level, in order. The model block has
    /// none.
    pub variables: Vec<Variable>,
    /// Its statements, declarations included. The data and parameters blocks
    /// have none.
    pub statements: Vec<Statement>,
}

/// A variable that is read from data or written to draws.
#[derive(Debug, Clone)]
pub struct Variable {
    pub name: String,
    pub span: Span,
    pub slot: Slot,
    pub ty: Type,
    /// One size for each of `ty.stored_rank()` dimensions, array dimensions
    /// first.
    pub sizes: Vec<Expr>,
    pub constraint: Option<Constraint>,
    /// The members of a tuple, named `t.1` and so on. In an array of tuples
    /// each is an array too, whose sizes start with `sizes`.
    pub members: Vec<Variable>,
}

impl Variable {
    /// Its constraint, if that has a type name of its own, such as `simplex`.
    pub fn structure(&self) -> Option<Structure> {
        match self.constraint.as_ref()?.kind {
            ConstraintKind::Structure(structure) => Some(structure),
            _ => None,
        }
    }

    /// The variable itself, or the members of a tuple that are not tuples in
    /// turn.
    pub fn leaves(&self) -> Vec<&Variable> {
        if self.members.is_empty() {
            vec![self]
        } else {
            self.members.iter().flat_map(Variable::leaves).collect()
        }
    }
}

/// A declared constraint, as library calls that read the variable's own slot.
#[derive(Debug, Clone)]
pub struct Constraint {
    pub kind: ConstraintKind,
    /// The lower and the upper bound, each a scalar or of the variable's own
    /// size.
    pub bounds: [Option<Expr>; 2],
    /// Rejects unless the slot satisfies the constraint. Absent for offset and
    /// multiplier.
    pub check: Option<Expr>,
    /// Present for parameters only.
    pub transform: Option<Transform>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ConstraintKind {
    LowerBound,
    UpperBound,
    BothBounds,
    /// An offset, a multiplier or both.
    Affine,
    Structure(Structure),
}

/// The map between a parameter and its free values.
#[derive(Debug, Clone)]
pub struct Transform {
    /// The type of the free values: `array[] vector` for an array of Cholesky
    /// factors, say.
    pub free_type: Type,
    pub free_sizes: Vec<Expr>,
    /// The constrained value, given free values in the slot. Adds the log
    /// Jacobian.
    pub constrain: Expr,
    /// The free values, given a constrained value in the slot.
    pub unconstrain: Expr,
}

/// A variable's place in its frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slot(pub u32);

/// An index into [`Program::functions`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FunctionId(pub u32);

/// Tells apart the expressions and statements of one program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct NodeId(pub u32);

/// A function specialised to its arguments' types, to which of them count as
/// parameters, and to whether constants are dropped.
#[derive(Debug, Clone)]
pub struct Function {
    /// The name as defined, so `normal_lpdf` for `normal_lupdf` too.
    pub name: String,
    pub from_library: bool,
    /// Whether it is an `_lpdf` or an `_lpmf`.
    pub is_density: bool,
    /// Its family, if it is a density of the library's that a program can call.
    pub family: Option<Family>,
    /// Slots in its frame. The arguments take the first ones.
    pub slots: usize,
    pub lift: Option<Lift>,
    pub body: Body,
}

#[derive(Debug, Clone)]
pub enum Body {
    Statements(Vec<Statement>),
    /// Provided by the compiler under this name.
    Intrinsic(String),
}

/// How a function written for one element runs over containers of them.
#[derive(Debug, Clone)]
pub struct Lift {
    /// For each argument, how many leading dimensions are mapped over; 0 passes
    /// it whole to every call. The mapped dimensions of all the arguments must
    /// be equal.
    pub mapped: Vec<u8>,
    pub combine: Combine,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Combine {
    Sum,
    Product,
    /// The results, under the mapped dimensions; each has this rank.
    Collect(u8),
    /// The results are vectors, of any lengths, put end to end.
    Join,
    /// The function returns nothing.
    Discard,
}

#[derive(Debug, Clone)]
pub struct Statement {
    pub id: NodeId,
    pub span: Span,
    pub kind: StatementKind,
}

#[derive(Debug, Clone)]
pub enum StatementKind {
    /// Fills the slot with NaN (or the least `int`). An initial value follows
    /// as an `Assign`.
    Declare {
        slot: Slot,
        ty: Type,
        sizes: Vec<Expr>,
    },
    /// Gives the slot a value of any size: `auto x = ...` in the library, and
    /// temporaries.
    Bind {
        slot: Slot,
        value: Expr,
    },
    /// `x[i][j]` has its indices in one list, and `x += y` is `x = x + y`.
    Assign {
        slot: Slot,
        indices: Vec<Index>,
        value: Expr,
    },
    /// Adds the sum of the value's elements to the log density; `~` becomes
    /// this too.
    Target(Expr),
    /// The same for `jacobian +=`.
    Jacobian(Expr),
    /// A call whose result, if any, is unused.
    Call(Expr),
    If {
        condition: Expr,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    /// A loop over a container becomes this too.
    For {
        slot: Slot,
        low: Expr,
        high: Expr,
        body: Vec<Statement>,
    },
    While {
        condition: Expr,
        body: Vec<Statement>,
    },
    Break,
    Continue,
    Return(Option<Expr>),
    Print(Message),
    Reject(Message),
    FatalError(Message),
}

/// What is printed, and the type of each part, which says how.
#[derive(Debug, Clone)]
pub struct Message {
    pub parts: Vec<Expr>,
    pub types: Vec<Type>,
}

#[derive(Debug, Clone)]
pub struct Expr {
    pub id: NodeId,
    pub span: Span,
    pub kind: ExprKind,
    /// How many dimensions it has, if it is known to hold only ints or reals.
    pub rank: Option<u8>,
}

impl Expr {
    pub fn new(id: NodeId, span: Span, kind: ExprKind) -> Expr {
        Expr {
            id,
            span,
            kind,
            rank: None,
        }
    }

    /// Whether it is known to be an `int` or a `real`.
    pub fn is_scalar(&self) -> bool {
        self.rank == Some(0)
    }
}

#[derive(Debug, Clone)]
pub enum ExprKind {
    /// An `int` or `real` literal.
    Number(f64),
    /// A string: in `print`, `reject` and `fatal_error`, or passed to a library
    /// function.
    Text(String),
    Variable(Slot),
    Call(FunctionId, Vec<Expr>),
    /// One index for each of the leading dimensions.
    Index(Box<Expr>, Vec<Index>),
    /// Values of one shape under a new first dimension: `{a, b}` and `[a, b]`
    /// alike.
    Stack(Vec<Expr>),
    /// Evaluates one side only. `&&` and `||` become this too.
    Conditional(Box<[Expr; 3]>),
    /// Runs statements that fill temporaries, and then gives the value.
    After(Vec<Statement>, Box<Expr>),
    /// The leaves of a tuple packed into one value, to be returned, chosen by
    /// `?:` or printed.
    Tuple(Vec<Expr>),
    /// One of the leaves, counted from 0, that are packed in a slot.
    Leaf(Slot, usize),
    /// `target()`.
    Target,
    HigherOrder(Box<HigherOrder>),
}

#[derive(Debug, Clone)]
pub enum Index {
    Single(Expr),
    /// An array of indices.
    Multiple(Expr),
    /// `low:high`, either of which may be left out.
    Range(Option<Expr>, Option<Expr>),
}

impl Index {
    /// The expressions in it, from left to right.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let parts = match self {
            Index::Single(index) | Index::Multiple(index) => [Some(index), None],
            Index::Range(low, high) => [low.as_ref(), high.as_ref()],
        };
        parts.into_iter().flatten()
    }
}

/// A call of a function that takes one of the user's.
#[derive(Debug, Clone)]
pub struct HigherOrder {
    pub method: Method,
    /// Called with what the method supplies, and then `arguments`.
    pub function: FunctionId,
    pub operands: Vec<Expr>,
    /// Tolerances and limits, in Stan's order and with defaults filled in. A
    /// solver has three.
    pub controls: Vec<Expr>,
    pub arguments: Vec<Expr>,
}

impl HigherOrder {
    /// The operands, the controls and the arguments.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        [&self.operands, &self.controls, &self.arguments]
            .into_iter()
            .flatten()
    }
}

/// What is done with the function. Each case lists its operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// The initial state, for a DAE its derivative, the initial time and the
    /// times.
    Ode { stiff: bool },
    /// The same, with the eleven controls of `ode_adjoint_tol_ctl`.
    AdjointOde,
    /// The guess.
    Root,
    /// The two limits.
    Integral,
    /// The array to be sliced. The one control is the grain size.
    ReduceSum,
    /// The shared parameters, and the jobs' parameters, real data and int data.
    MapRect,
    /// The prior covariance, the guess, the tolerance, the step limit and the
    /// size of the Hessian's blocks. It has no other controls. The result is the
    /// log marginal likelihood, or else a matrix of the mode over the Cholesky
    /// factor of the posterior covariance.
    Laplace { is_marginal: bool },
}
