//! The program as written. Names borrow from the source text.

use crate::program::{Base, Type};
use crate::source::Span;
pub(crate) use crate::types::Structure;
pub(crate) use crate::walk::Parts;

#[derive(Debug, Default)]
pub(crate) struct Program<'s> {
    pub functions: Vec<Function<'s>>,
    /// One list for each of [`BlockKind::ALL`].
    pub blocks: [Vec<Statement<'s>>; 6],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum BlockKind {
    Data,
    TransformedData,
    Parameters,
    TransformedParameters,
    Model,
    GeneratedQuantities,
}

impl BlockKind {
    pub const ALL: [BlockKind; 6] = {
        use BlockKind::*;
        [
            Data,
            TransformedData,
            Parameters,
            TransformedParameters,
            Model,
            GeneratedQuantities,
        ]
    };

    pub fn name(self) -> &'static str {
        match self {
            BlockKind::Data => "data",
            BlockKind::TransformedData => "transformed data",
            BlockKind::Parameters => "parameters",
            BlockKind::TransformedParameters => "transformed parameters",
            BlockKind::Model => "model",
            BlockKind::GeneratedQuantities => "generated quantities",
        }
    }

    /// Whether its variables get their values from outside, so that it has only
    /// declarations.
    pub fn is_input(self) -> bool {
        matches!(self, BlockKind::Data | BlockKind::Parameters)
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Name<'s> {
    pub text: &'s str,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Function<'s> {
    /// From the result type to the closing parenthesis.
    pub header: Span,
    /// `None` for `void`.
    pub result: Option<Pattern<'s>>,
    pub name: Name<'s>,
    pub parameters: Vec<Parameter<'s>>,
    pub body: Body<'s>,
}

#[derive(Debug)]
pub(crate) struct Parameter<'s> {
    pub data_only: bool,
    pub pattern: Pattern<'s>,
    pub name: Name<'s>,
}

#[derive(Debug)]
pub(crate) enum Body<'s> {
    Statements(Vec<Statement<'s>>),
    /// A forward declaration.
    Absent,
    /// `= _name;` in the library, without the underscore.
    Intrinsic(&'s str),
    /// `= 3.14;` in the library.
    Constant(f64),
    /// `= partwise;` in the library: the real function of this name, on each
    /// part of complex arguments.
    Partwise,
}

/// The types that a parameter takes. Programs have only the first case, and the
/// rest are the library's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Pattern<'s> {
    Exact(Type),
    /// Any type but a complex one or a tuple.
    Any,
    /// `complex container` and the like: the complex counterparts of what the
    /// pattern takes.
    Complex(Box<Pattern<'s>>),
    /// `real typeof(z)`, for a result.
    Real(Box<Pattern<'s>>),
    /// `array[*] int` or `array[*] any`: an array of any rank.
    Arrays(Option<Base>),
    OneOf(Vec<Pattern<'s>>),
    /// `typeof(x)`, under this many array dimensions.
    TypeOf {
        parameter: &'s str,
        array_rank: u8,
    },
    /// `ints`, `reals` or `vectors`: one element, or a sequence of them to map
    /// over.
    Sequence(Base),
    /// `each real` and the like: a container of any depth to map over.
    Each(Base),
}

/// The type of the library's strings. No value of a program has it, as array
/// ranks are limited.
pub(crate) const STRING: Type = Type::INT.array(u8::MAX / 2);

#[derive(Debug)]
pub(crate) struct Statement<'s> {
    pub span: Span,
    pub kind: StatementKind<'s>,
}

#[derive(Debug)]
pub(crate) enum StatementKind<'s> {
    Declare(Box<DeclaredType<'s>>, Vec<(Name<'s>, Option<Expr<'s>>)>),
    /// `auto x = ...;` in the library.
    Auto(Name<'s>, Expr<'s>),
    /// The operator is that of a compound assignment.
    Assign {
        target: Expr<'s>,
        operator: Option<Operator>,
        value: Expr<'s>,
    },
    Call(Box<Call<'s>>),
    /// The variate is the call's first argument.
    Tilde {
        call: Box<Call<'s>>,
        lower: Option<Expr<'s>>,
        upper: Option<Expr<'s>>,
    },
    Target(Expr<'s>),
    Jacobian(Expr<'s>),
    If {
        condition: Expr<'s>,
        then: Box<Statement<'s>>,
        otherwise: Option<Box<Statement<'s>>>,
    },
    While {
        condition: Expr<'s>,
        body: Box<Statement<'s>>,
    },
    For {
        variable: Name<'s>,
        low: Expr<'s>,
        high: Expr<'s>,
        body: Box<Statement<'s>>,
    },
    ForEach {
        variable: Name<'s>,
        container: Expr<'s>,
        body: Box<Statement<'s>>,
    },
    /// Also `profile`, and the empty statement.
    Block(Vec<Statement<'s>>),
    Break,
    Continue,
    Return(Option<Expr<'s>>),
    Print(Vec<Expr<'s>>),
    Reject(Vec<Expr<'s>>),
    FatalError(Vec<Expr<'s>>),
}

#[derive(Debug)]
pub(crate) struct DeclaredType<'s> {
    pub span: Span,
    pub ty: Type,
    /// As written, array dimensions first: a square matrix type has just one of
    /// its own.
    pub sizes: Vec<Expr<'s>>,
    pub constraint: Constraint<'s>,
    /// A tuple's members. Each has in its type and sizes the arrays of tuples
    /// around it.
    pub members: Vec<DeclaredType<'s>>,
    /// How many of the array dimensions come from those.
    pub inherited: u8,
}

impl DeclaredType<'_> {
    /// The type without the dimensions that it inherits.
    pub fn written(&self) -> Type {
        Type {
            array_rank: self.ty.array_rank - self.inherited,
            ..self.ty
        }
    }
}

#[derive(Debug)]
pub(crate) enum Constraint<'s> {
    None,
    /// Lower and upper.
    Bounds([Option<Expr<'s>>; 2]),
    /// Offset and multiplier.
    Affine([Option<Expr<'s>>; 2]),
    Structure(Structure),
}

#[derive(Debug, Clone)]
pub(crate) struct Expr<'s> {
    pub span: Span,
    pub kind: ExprKind<'s>,
}

#[derive(Debug, Clone)]
pub(crate) enum ExprKind<'s> {
    Int(i32),
    Real(f64),
    Imaginary(f64),
    Text(&'s str),
    Variable(&'s str),
    Call(Box<Call<'s>>),
    Target,
    Unary(Operator, Box<Expr<'s>>),
    Binary(Operator, Box<[Expr<'s>; 2]>),
    Conditional(Box<[Expr<'s>; 3]>),
    Index(Box<Expr<'s>>, Vec<Index<'s>>),
    Array(Vec<Expr<'s>>),
    Row(Vec<Expr<'s>>),
    Tuple(Vec<Expr<'s>>),
    /// `t.1`, with the number as written.
    Member(Box<Expr<'s>>, usize),
}

#[derive(Debug, Clone)]
pub(crate) struct Call<'s> {
    pub name: Name<'s>,
    pub arguments: Vec<Expr<'s>>,
    /// Whether `|` follows the first argument.
    pub bar: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum Index<'s> {
    /// One index or an array of them.
    At(Expr<'s>),
    Range(Option<Expr<'s>>, Option<Expr<'s>>),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Operator {
    pub symbol: &'static str,
    /// The library function that it stands for.
    pub function: &'static str,
}
