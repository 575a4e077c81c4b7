//! Every reason for refusing a program, and its wording.

use std::io;

use crate::limits;
use crate::program::{Base, Type};
use crate::source::{Diagnostic, Span};
use crate::syntax::BlockKind;

pub(crate) type Result<T> = std::result::Result<T, Box<Refusal>>;

#[derive(Debug)]
pub(crate) struct Refusal {
    pub problem: Problem,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum Problem {
    // Files and tokens
    OverLimit(Limit),
    StrayCharacter(char),
    /// The construct, and what closes it.
    Unclosed(&'static str, &'static str),
    NotUtf8,
    IncludeWithoutName,
    IncludeNotFound {
        name: String,
        folders: Vec<String>,
    },
    IncludeUnreadable {
        name: String,
        cause: io::Error,
    },
    IncludeCycle(String),

    // Syntax
    Expected {
        wanted: String,
        found: String,
    },
    Reserved(String),
    Underscores(String),
    IntTooLarge,
    BlockOutOfOrder(&'static str),
    OnlyDeclarations(BlockKind),
    LocalConstraint,
    ComplexConstraint,
    ArrayOfArrays,
    SizedSignature,
    UnusedValue,
    OldSyntaxAcrossFiles,
    NotFormattable,

    // Valid Stan that cannot be run
    TruncatedLaplace,

    // Names
    Undeclared {
        name: String,
        nearest: Option<String>,
    },
    UnknownFunction {
        name: String,
        nearest: Option<String>,
    },
    UnknownDistribution {
        name: String,
        nearest: Option<String>,
    },
    Redeclared {
        name: String,
        line: usize,
    },
    NotAVariable(String),
    NotAFunction(String),
    UnnormalisedName,

    // Types
    WrongType {
        what: &'static str,
        wanted: String,
        found: Type,
    },
    Mismatch {
        what: &'static str,
        types: [Type; 2],
    },
    TooManyIndices {
        ty: Type,
        count: usize,
    },
    NoSuchMember(Type),
    BadOperands {
        symbol: &'static str,
        types: Vec<Type>,
    },
    NoOverload {
        name: String,
        types: Vec<Type>,
        signatures: Vec<String>,
    },
    Ambiguous {
        name: String,
        signatures: Vec<String>,
    },
    NotData(String),

    // Calls
    BarMissing(String),
    BarNotAllowed(String),
    NoResult(String),
    UnusedResult(String),
    Misplaced(Effect),
    SuffixAfterTilde(String),
    TruncationNeeds(String),
    SolverArguments {
        name: String,
        usage: String,
    },
    UnfitCallback {
        wanted: Vec<Type>,
        result: Type,
    },

    // Statements
    NotAssignable,
    AssignedTwice,
    ReadOnly(String),
    OtherBlock {
        name: String,
        block: BlockKind,
    },
    NestedMultipleIndex,
    ScalarElementwise(&'static str),
    IndexedBySelf(String),
    OutsideLoop,
    ReturnOutsideFunction,
    ReturnValueInVoid,
    ReturnWithoutValue(Type),
    UnboundedInt,
    IntBoundNotData(String),
    IntParameterInTuple,
    TransformedInt,
    SizeNotData {
        name: String,
        block: BlockKind,
    },

    // Function definitions
    MissingReturn(String),
    MissingBody(String),
    Redefined {
        name: String,
        line: usize,
    },
    BuiltinRedefined(String),
    DeclarationDiffers {
        name: String,
        line: usize,
    },
    ProbabilityResult(String),
    Variate {
        name: String,
        wanted: &'static str,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Limit {
    Depth,
    ArrayRank,
    IncludeDepth,
    Files,
    SourceBytes,
    Functions,
}

/// Something that Stan allows only in certain blocks and functions.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Effect {
    Draw,
    AddToTarget,
    ReadTarget,
    AddToJacobian,
    DropConstants,
}

impl Refusal {
    pub fn diagnostic(&self) -> Diagnostic {
        let (message, help) = self.problem.wording();
        Diagnostic {
            message,
            span: self.span,
            help,
        }
    }
}

/// A message, and what to change.
pub(crate) type Wording = (String, Option<String>);

/// Both parts are format strings.
macro_rules! say {
    ($message:literal) => {
        (format!($message), None)
    };
    ($message:literal, $help:literal) => {
        (format!($message), Some(format!($help)))
    };
}
pub(crate) use say;

impl Problem {
    pub fn at(self, span: Span) -> Box<Refusal> {
        Box::new(Refusal {
            problem: self,
            span,
        })
    }

    fn wording(&self) -> Wording {
        use Problem::*;
        match self {
            OverLimit(limit) => limit.wording(),
            StrayCharacter(character) => {
                say!(
                    "unexpected character {character:?}",
                    "it is allowed only in comments and strings"
                )
            }
            Unclosed(what, close) => {
                say!("this {what} is never closed", "add the missing `{close}`")
            }
            NotUtf8 => say!(
                "the file is not UTF-8 text: it has zero bytes, as UTF-16 and compressed files do",
                "save it as plain text in UTF-8"
            ),
            IncludeWithoutName => say!(
                "`#include` needs a file name",
                "write `#include \"file.stan\"`"
            ),
            IncludeNotFound { name, folders } => {
                let places = if folders.is_empty() {
                    "no folders".into()
                } else {
                    folders.join(", ")
                };
                say!(
                    "cannot find the included file `{name}`",
                    "looked in {places}"
                )
            }
            IncludeUnreadable { name, cause } => {
                say!("cannot read the included file `{name}`: {cause}")
            }
            IncludeCycle(name) => say!("`{name}` includes itself", "remove this `#include`"),

            Expected { wanted, found } if found.is_empty() => {
                say!("expected {wanted}, but the file ends")
            }
            Expected { wanted, found } => say!("expected {wanted}, but found `{found}`"),
            Reserved(word) => say!("`{word}` is a reserved word", "choose another name"),
            Underscores(name) => {
                say!(
                    "`{name}` is not a valid name",
                    "a name starts with a letter and does not end in `__`"
                )
            }
            IntTooLarge => say!(
                "an int can be at most 2147483647",
                "add `.0` to make it a real"
            ),
            BlockOutOfOrder(name) => say!(
                "the {name} block is repeated or out of order",
                "the order is functions, data, transformed data, parameters, transformed parameters, model, \
                 generated quantities"
            ),
            OnlyDeclarations(block) => {
                let block = block.name();
                say!(
                    "the {block} block only declares variables",
                    "compute values in `transformed {block}`"
                )
            }
            LocalConstraint => say!(
                "a local variable cannot have a constraint",
                "use a plain type, or declare it at the top level of a block other than `model`"
            ),
            ComplexConstraint => {
                say!(
                    "a complex type cannot have a constraint",
                    "constrain its parts as reals"
                )
            }
            ArrayOfArrays => say!(
                "an array's dimensions go in one list",
                "write `array[M, N] real`, say"
            ),
            SizedSignature => say!(
                "the types of a function's arguments and result have no sizes or constraints",
                "write `vector` or `array[,] real`, say"
            ),
            UnusedValue => {
                say!(
                    "an expression is not a statement",
                    "assign its value, or add it to `target`"
                )
            }
            OldSyntaxAcrossFiles => say!(
                "this is old Stan syntax, which cannot be translated across an `#include`",
                "put the included text in its place"
            ),
            NotFormattable => say!(
                "formatting this file alone would change what the program means, so it is left as it is",
                "format it together with its included files, with `--inline`"
            ),

            TruncatedLaplace => {
                say!("a Laplace approximation has no cdf, so it cannot be truncated")
            }

            Undeclared { name, nearest } => {
                (format!("`{name}` is not declared here"), suggest(nearest))
            }
            UnknownFunction { name, nearest } => {
                (format!("there is no function `{name}`"), suggest(nearest))
            }
            UnknownDistribution { name, nearest } => (
                format!("there is no distribution `{name}`"),
                suggest(nearest),
            ),
            Redeclared { name, line } => {
                say!(
                    "`{name}` is already declared, on line {line}",
                    "choose another name"
                )
            }
            NotAVariable(name) => say!(
                "`{name}` is a function, not a variable",
                "call it: `{name}(...)`"
            ),
            NotAFunction(name) => {
                say!(
                    "`{name}` is a variable here, not a function",
                    "index it with `[...]`, or rename it"
                )
            }
            UnnormalisedName => say!(
                "names that end in `_lupdf` or `_lupmf` are reserved",
                "defining an `_lpdf` or `_lpmf` function provides them"
            ),

            WrongType {
                what,
                wanted,
                found,
            } => say!("{what} must be {wanted}, but this is {found}"),
            Mismatch {
                what,
                types: [a, b],
            } => say!("{what} must have one type, but have {a} and {b}"),
            TooManyIndices { ty, count } => {
                let rank = ty.rank();
                say!("too many indices: {ty} takes at most {rank}, but has {count}")
            }
            NoSuchMember(
                ty @ Type {
                    base: Base::Tuple(members),
                    array_rank: 0,
                },
            ) => {
                let count = members.len();
                say!(
                    "{ty} has no such member",
                    "its members are numbered from 1 to {count}"
                )
            }
            NoSuchMember(ty) => say!("only a tuple has members, but this is {ty}"),
            BadOperands { symbol, types } => {
                let help = match (*symbol, &types[..]) {
                    ("*" | "/", [a, b]) if a == b && a.array_rank == 0 && a.rank() > 0 => {
                        Some(format!("write `.{symbol}` to work element by element"))
                    }

                    _ if types.iter().any(|ty| ty.array_rank == 1 && ty.rank() == 1) => {
                        Some("arrays have no arithmetic, so convert with `to_vector`".into())
                    }
                    _ => None,
                };
                (
                    format!("`{symbol}` cannot be applied to {}", joined(types, " and ")),
                    help,
                )
            }
            NoOverload {
                name,
                types,
                signatures,
            } => {
                let types = joined(types, ", ");
                let signatures = signatures.join("\n  ");
                say!(
                    "`{name}` cannot be called with ({types})",
                    "it takes\n  {signatures}"
                )
            }
            Ambiguous { name, signatures } => {
                let signatures = signatures.join("\n  ");
                say!(
                    "this call of `{name}` is ambiguous",
                    "pass exactly the types of one of\n  {signatures}"
                )
            }
            NotData(what) => say!(
                "{what} must be data",
                "use only literals, data, transformed data, and function arguments marked `data`"
            ),

            BarMissing(name) => {
                say!(
                    "`{name}` needs `|` after its first argument",
                    "write `{name}(y | ...)`"
                )
            }
            BarNotAllowed(name) => {
                say!(
                    "`{name}` is not a probability function",
                    "write `,` in place of `|`"
                )
            }
            NoResult(name) => {
                say!("`{name}` returns nothing, so it cannot be part of an expression")
            }
            UnusedResult(name) => {
                say!(
                    "the result of `{name}` is not used",
                    "assign it, or add it to `target`"
                )
            }
            Misplaced(effect) => effect.wording(),
            SuffixAfterTilde(family) => {
                say!(
                    "`~` takes a distribution's name, with no suffix",
                    "write `~ {family}(...)`"
                )
            }
            TruncationNeeds(name) => {
                say!("this truncation needs `{name}`, which Stan does not have")
            }
            SolverArguments { name, usage } => {
                say!("wrong number of arguments for `{name}`", "it takes {usage}")
            }
            UnfitCallback { wanted, result } => {
                let wanted = joined(wanted, ", ");
                say!(
                    "this is not a function that can be passed here",
                    "name a function with no suffix such as `_rng`, that takes ({wanted}) and returns {result}"
                )
            }

            NotAssignable => say!("only a variable, with or without indices, can be assigned to"),
            AssignedTwice => say!(
                "this statement already assigns to this variable",
                "assign each part in its own statement"
            ),
            ReadOnly(name) => say!(
                "`{name}` is a function argument or loop variable, so it cannot be assigned to",
                "copy it to a local variable"
            ),
            OtherBlock { name, block } => {
                let block = block.name();
                say!(
                    "`{name}` belongs to the {block} block, so it cannot be assigned to here",
                    "copy it to a new variable"
                )
            }
            NestedMultipleIndex => say!(
                "on the left of an assignment, only the last brackets can hold a range or an array",
                "put the indices in one pair of brackets"
            ),
            IndexedBySelf(name) => say!(
                "`{name}` is being assigned to, so its indices cannot use it",
                "put the index in a variable first"
            ),
            ScalarElementwise(symbol) => {
                say!(
                    "`.{symbol}=` is only for vectors and matrices",
                    "write `{symbol}=`"
                )
            }
            OutsideLoop => say!("`break` and `continue` can be used only in a loop"),
            ReturnOutsideFunction => say!("`return` can be used only in a function"),
            ReturnValueInVoid => say!("a void function cannot return a value", "write `return;`"),
            ReturnWithoutValue(ty) => say!("this function must return {ty}"),
            UnboundedInt => say!(
                "no method can sample an int parameter that lacks a bound",
                "write `int<lower=..., upper=...>`, which `auto` and `gibbs` can sample; the bounds may be wide"
            ),
            IntBoundNotData(name) => say!(
                "the bounds of an int parameter must be data, but this one depends on `{name}`",
                "give it the widest bounds that it can have, and `reject` the values that `{name}` rules out"
            ),
            IntParameterInTuple => say!(
                "an int parameter cannot be in a tuple",
                "declare it on its own"
            ),
            TransformedInt => say!(
                "the transformed parameters block cannot declare an int unless a parameter is one",
                "make it local, or transformed data"
            ),
            SizeNotData { name, block } => {
                let block = block.name();
                say!(
                    "this size depends on `{name}`, from the {block} block",
                    "a block's variables take their sizes from data and transformed data"
                )
            }

            MissingReturn(name) => {
                say!(
                    "`{name}` can reach its end without returning",
                    "end every path with `return` or `reject`"
                )
            }
            MissingBody(name) => say!(
                "`{name}` is declared but never defined",
                "give it a body in Stan"
            ),
            Redefined { name, line } => {
                say!("`{name}` with these arguments is already on line {line}")
            }
            BuiltinRedefined(name) => say!(
                "this would redefine Stan's own `{name}`",
                "choose another name"
            ),
            DeclarationDiffers { name, line } => {
                say!(
                    "`{name}` differs from its declaration on line {line}",
                    "match its result and `data` marks"
                )
            }
            ProbabilityResult(name) => {
                say!("`{name}` is a probability function, so it must return real")
            }
            Variate { name, wanted } => say!(
                "the first argument of `{name}` must hold {wanted}",
                "`_lpdf` is for real outcomes, and `_lpmf` for int ones"
            ),
        }
    }
}

impl Limit {
    fn wording(self) -> Wording {
        let (limit, unit, help) = match self {
            Limit::Depth => (
                limits::DEPTH,
                "levels of nesting and chained operators",
                "split it up",
            ),
            Limit::ArrayRank => (
                limits::ARRAY_RANK.into(),
                "array dimensions",
                "merge some of them",
            ),
            Limit::IncludeDepth => (
                limits::INCLUDE_DEPTH,
                "nested includes",
                "include from the main file",
            ),
            Limit::Files => (limits::FILES, "files", "merge some of them"),
            Limit::SourceBytes => (
                limits::SOURCE_BYTES,
                "bytes of source",
                "pass large tables as data",
            ),
            Limit::Functions => (
                limits::FUNCTIONS,
                "specialised functions",
                "use fewer `_lp` functions",
            ),
        };
        say!("this is over the limit of {limit} {unit}", "{help}")
    }
}

impl Effect {
    fn wording(self) -> Wording {
        let (what, places) = match self {
            Effect::Draw => (
                "random numbers cannot be drawn",
                "the statements of transformed data and generated quantities, or a function named `..._rng`",
            ),
            Effect::AddToTarget => (
                "the log density cannot be changed",
                "the model block, or a function named `..._lp`",
            ),
            Effect::ReadTarget => (
                "`target()` and `_lp` functions cannot be used",
                "transformed parameters, the model block, or a function named `..._lp`",
            ),
            Effect::AddToJacobian => (
                "the Jacobian cannot be changed",
                "transformed parameters, or a function named `..._jacobian`",
            ),
            Effect::DropConstants => (
                "`_lupdf` and `_lupmf` cannot be used",
                "the model block, or a function named `..._lpdf` or `..._lpmf`",
            ),
        };
        say!("{what} here", "move this to {places}")
    }
}

fn suggest(nearest: &Option<String>) -> Option<String> {
    nearest
        .as_ref()
        .map(|name| format!("did you mean `{name}`?"))
}

fn joined(types: &[Type], separator: &str) -> String {
    types
        .iter()
        .map(Type::to_string)
        .collect::<Vec<_>>()
        .join(separator)
}
