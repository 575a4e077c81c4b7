//! The type checker, which turns a syntax tree into a [`Program`].
//!
//! Checking and specialising are one walk. A call picks an overload from
//! signatures alone and asks for an instance of it, whose body is walked later,
//! once for each distinct instance.

mod assignment;
mod call;
mod complex;
mod constraint;
mod declaration;
mod definition;
mod distribution;
mod expression;
mod forms;
mod frame;
mod higher_order;
mod index;
mod instance;
mod laplace;
mod operator;
mod overload;
mod sampling;
mod statement;
mod tails;
mod tuple;
mod types;

use frame::{Frame, Place};
use instance::Instances;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
pub(crate) use types::{Outdated, Types};

use crate::problem::{Problem, Refusal, Result};
use crate::program::{
    Base, Distribution, Expr, ExprKind, NodeId, Program, ProgramBlock, Statement, StatementKind,
    Type,
};
use crate::source::{Sources, Span};
use crate::syntax::{self, BlockKind};

/// Which version of a program to make.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Version {
    /// `~` and `_lupdf` drop their constant terms, as they do in Stan.
    Usual,
    WithConstants,
    /// It has its constants, and its [distributions](Program::distributions).
    Generative,
}

pub(crate) fn program<'a>(
    sources: &'a Sources,
    program: &'a syntax::Program<'a>,
    version: Version,
) -> Result<(Program, Types)> {
    let mut checker = Checker::new(sources);
    checker.has_int_parameters = program.blocks[BlockKind::Parameters as usize].iter().any(|statement| {
        matches!(&statement.kind, syntax::StatementKind::Declare(declared, _) if declared.ty.base == Base::Int)
    });
    // A term that looks constant may depend on an int, or on a branch that the
    // int decides.
    checker.keeps_constants = version != Version::Usual || checker.has_int_parameters;
    checker.distributions = (version == Version::Generative).then(FxHashMap::default);
    checker.define_functions(&program.functions)?;

    let mut blocks: [ProgramBlock; 6] = Default::default();
    for ((kind, statements), block) in BlockKind::ALL
        .into_iter()
        .zip(&program.blocks)
        .zip(&mut blocks)
    {
        *block = checker.block(kind, statements)?;
        // Random draws follow from the ids of nodes. So data that is simulated here
        // stays the same when the later blocks change.
        if kind == BlockKind::TransformedData {
            checker.check_requested_instances()?;
        }
    }
    checker.check_requested_instances()?;

    let [
        data,
        transformed_data,
        parameters,
        transformed_parameters,
        model,
        generated_quantities,
    ] = blocks;
    let program = Program {
        sources: checker.sources.clone(),
        functions: checker.instances.into_functions(),
        slots: checker.frame.slots(),
        nodes: checker.nodes as usize,
        jacobian: true,
        data,
        transformed_data,
        parameters,
        transformed_parameters,
        model,
        generated_quantities,
        distributions: checker.distributions.unwrap_or_default(),
        warnings: Vec::new(),
        notice: None,
    };
    Ok((program, checker.types))
}

struct Checker<'a> {
    sources: &'a Sources,
    user_functions: definition::UserFunctions<'a>,
    instances: Instances<'a>,
    /// The program's frame, or that of the function whose body is being
    /// checked.
    frame: Frame<'a>,
    types: Types,
    nodes: u32,
    keeps_constants: bool,
    has_int_parameters: bool,
    /// Kept only for a generative program.
    distributions: Option<FxHashMap<NodeId, Distribution>>,
}

/// A checked expression.
struct Value {
    expr: Expr,
    ty: Type,
    origin: Origin,
}

/// What a value may depend on, judged from declarations alone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    #[default]
    Data,
    /// Data in this instance of a function, though another call could pass a
    /// parameter. It cannot go where `data` is required.
    Argument,
    /// The terms of a density that depend on this are never dropped.
    Parameter,
}

impl Value {
    fn new(mut expr: Expr, ty: Type, origin: Origin) -> Value {
        expr.rank = u8::try_from(ty.rank()).ok().filter(|_| ty.is_plain());
        Value {
            expr,
            ty,
            origin: if ty.is_discrete() {
                Origin::Data
            } else {
                origin
            },
        }
    }

    fn constant(&self) -> Option<f64> {
        if let ExprKind::Number(number) = self.expr.kind {
            Some(number)
        } else {
            None
        }
    }

    /// Refuses this value unless it can stand for `wanted`. If that may be
    /// complex, use `promote`.
    fn require(self, wanted: Type, what: &'static str) -> Result<Value> {
        if wanted.accepts(self.ty) {
            Ok(self)
        } else {
            Err(self.wrong_type(what, wanted))
        }
    }

    fn wrong_type(&self, what: &'static str, wanted: impl ToString) -> Box<Refusal> {
        Problem::WrongType {
            what,
            wanted: wanted.to_string(),
            found: self.ty,
        }
        .at(self.expr.span)
    }
}

fn origin_of(values: &[Value]) -> Origin {
    values
        .iter()
        .map(|value| value.origin)
        .max()
        .unwrap_or_default()
}

fn types_of(values: &[Value]) -> SmallVec<[Type; 8]> {
    values.iter().map(|value| value.ty).collect()
}

/// One expression for each leaf.
fn exprs_of(values: Vec<Value>) -> Vec<Expr> {
    let mut exprs = Vec::with_capacity(values.len());
    for value in values {
        value.spread(&mut exprs);
    }
    exprs
}

impl<'a> Checker<'a> {
    fn new(sources: &'a Sources) -> Self {
        Checker {
            sources,
            user_functions: Default::default(),
            instances: Instances::default(),
            frame: Frame::new(Place::Block(BlockKind::Data)),
            types: Types::default(),
            nodes: 0,
            keeps_constants: false,
            has_int_parameters: false,
            distributions: None,
        }
    }

    fn block(
        &mut self,
        kind: BlockKind,
        statements: &'a [syntax::Statement<'a>],
    ) -> Result<ProgramBlock> {
        self.frame.place = Place::Block(kind);
        self.frame.cdfs.clear();
        let mut block = ProgramBlock::default();
        if kind == BlockKind::Model {
            block.statements = self.scope(statements)?;
            return Ok(block);
        }
        for statement in statements {
            match &statement.kind {
                syntax::StatementKind::Declare(declared, variables) => {
                    for (name, initial) in variables {
                        block
                            .variables
                            .push(self.block_variable(kind, declared, *name)?);
                        if !kind.is_input() {
                            self.initialise(
                                declared,
                                *name,
                                initial.as_ref(),
                                statement.span,
                                &mut block.statements,
                            )?;
                        }
                    }
                }
                _ => self.statement(statement, &mut block.statements)?,
            }
        }
        Ok(block)
    }

    fn node(&mut self) -> NodeId {
        self.nodes += 1;
        NodeId(self.nodes - 1)
    }

    fn expr(&mut self, kind: ExprKind, span: Span) -> Expr {
        Expr::new(self.node(), span, kind)
    }

    fn number(&mut self, number: f64, ty: Type, span: Span) -> Value {
        Value::new(self.expr(ExprKind::Number(number), span), ty, Origin::Data)
    }

    fn int(&mut self, number: i32, span: Span) -> Value {
        self.number(number.into(), Type::INT, span)
    }

    fn emit(&mut self, kind: StatementKind, span: Span, out: &mut Vec<Statement>) {
        out.push(Statement {
            id: self.node(),
            span,
            kind,
        });
    }
}
