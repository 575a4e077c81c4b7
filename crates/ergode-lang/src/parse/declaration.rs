//! Variable declarations, and the sized types in them.

use super::Parser;
use crate::limits;
use crate::problem::{Limit, Problem, Refusal, Result};
use crate::program::{Base, Type};
use crate::syntax::{
    BlockKind, Constraint, DeclaredType, Expr, Statement, StatementKind, Structure,
};

/// What the name of a type says.
#[derive(Clone, Copy)]
pub(super) enum TypeWord {
    Plain(Base),
    Structured(Base, Structure),
    Array,
    Tuple,
}

pub(super) fn type_word(word: &str) -> Option<TypeWord> {
    use {Base::*, Structure::*, TypeWord::*};
    Some(match word {
        "int" => Plain(Int),
        "real" => Plain(Real),
        "vector" => Plain(Vector),
        "row_vector" => Plain(RowVector),
        "matrix" => Plain(Matrix),
        "complex" => Plain(Complex),
        "complex_vector" => Plain(ComplexVector),
        "complex_row_vector" => Plain(ComplexRowVector),
        "complex_matrix" => Plain(ComplexMatrix),
        "ordered" => Structured(Vector, Ordered),
        "positive_ordered" => Structured(Vector, PositiveOrdered),
        "simplex" => Structured(Vector, Simplex),
        "unit_vector" => Structured(Vector, UnitVector),
        "sum_to_zero_vector" => Structured(Vector, SumToZero),
        "sum_to_zero_matrix" => Structured(Matrix, SumToZero),
        "cholesky_factor_corr" => Structured(Matrix, CholeskyFactorCorr),
        "cholesky_factor_cov" => Structured(Matrix, CholeskyFactorCov),
        "corr_matrix" => Structured(Matrix, CorrMatrix),
        "cov_matrix" => Structured(Matrix, CovMatrix),
        "column_stochastic_matrix" => Structured(Matrix, StochasticColumn),
        "row_stochastic_matrix" => Structured(Matrix, StochasticRow),
        "array" => Array,
        "tuple" => TypeWord::Tuple,
        _ => return None,
    })
}

pub(crate) fn is_type_word(word: &str) -> bool {
    type_word(word).is_some()
}

impl<'s> Parser<'s, '_> {
    pub(super) fn at_type(&self) -> bool {
        is_type_word(self.text)
    }

    pub(super) fn unknown_type(&self) -> Box<Refusal> {
        self.expected("a type, such as `int`, `real`, `vector`, `matrix` or `array`")
    }

    /// `block` is given for a declaration at its top level, the only place for
    /// constraints.
    pub(super) fn declaration(&mut self, block: Option<BlockKind>) -> Result<Statement<'s>> {
        let start = self.span();
        let ty = self.sized_type(block.is_some(), &[])?;
        let mut variables = Vec::new();
        loop {
            let name = self.name()?;
            if let Some(block) = block.filter(|block| block.is_input() && self.text == "=") {
                return Err(Problem::OnlyDeclarations(block).at(self.span()));
            }
            variables.push((
                name,
                if self.eat("=") {
                    Some(self.expression()?)
                } else {
                    None
                },
            ));
            if !self.eat(",") {
                break;
            }
        }
        self.expect(";")?;
        Ok(Statement {
            kind: StatementKind::Declare(Box::new(ty), variables),
            span: self.since(start),
        })
    }

    /// `outer` has the sizes of the arrays of tuples that it is a member of.
    fn sized_type(&mut self, constrained: bool, outer: &[Expr<'s>]) -> Result<DeclaredType<'s>> {
        let start = self.span();
        let mut sizes = outer.to_vec();
        if self.eat("array") {
            self.expect("[")?;
            sizes.extend(self.list("]", Self::expression)?);
        }
        let array_rank = self.array_rank(sizes.len())?;
        let inherited = outer.len() as u8;
        let (base, structure) = match type_word(self.text) {
            Some(TypeWord::Plain(base)) => (base, None),
            Some(TypeWord::Structured(base, structure)) => (base, Some(structure)),
            Some(TypeWord::Tuple) => {
                let members = self.tuple_type(|parser| parser.sized_type(constrained, &sizes))?;
                let ty = Type::tuple(members.iter().map(DeclaredType::written).collect())
                    .array(array_rank);
                let span = self.since(start);
                let constraint = Constraint::None;
                return Ok(DeclaredType {
                    span,
                    ty,
                    sizes,
                    constraint,
                    members,
                    inherited,
                });
            }
            Some(TypeWord::Array) => return Err(Problem::ArrayOfArrays.at(self.span())),
            None => return Err(self.unknown_type()),
        };
        self.advance();
        if !constrained && (structure.is_some() || self.text == "<") {
            return Err(Problem::LocalConstraint.at(self.previous()));
        }
        let constraint = match structure {
            Some(structure) => Constraint::Structure(structure),
            None => self.angle_brackets(base)?,
        };
        self.own_sizes(base, structure, &mut sizes)?;
        let span = self.since(start);
        let ty = Type { base, array_rank };
        Ok(DeclaredType {
            span,
            ty,
            sizes,
            constraint,
            members: Vec::new(),
            inherited,
        })
    }

    pub(super) fn array_rank(&self, count: usize) -> Result<u8> {
        let rank = u8::try_from(count)
            .ok()
            .filter(|&rank| rank <= limits::ARRAY_RANK);
        rank.ok_or_else(|| Problem::OverLimit(Limit::ArrayRank).at(self.previous()))
    }

    /// `tuple(member, member)`, or `tuple(member,)`.
    pub(super) fn tuple_type<T>(
        &mut self,
        member: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.nested(|parser| {
            parser.advance();
            parser.expect("(")?;
            let mut members = vec![member(parser)?];
            parser.expect(",")?;
            members.extend(parser.list_or_none(")", &member)?);
            Ok(members)
        })
    }

    fn own_sizes(
        &mut self,
        base: Base,
        structure: Option<Structure>,
        sizes: &mut Vec<Expr<'s>>,
    ) -> Result<()> {
        if Type::of(base).rank() == 0 {
            return Ok(());
        }
        self.expect("[")?;
        sizes.push(self.expression()?);
        let has_columns = match structure {
            Some(Structure::CholeskyFactorCorr | Structure::CorrMatrix | Structure::CovMatrix) => {
                false
            }
            Some(Structure::CholeskyFactorCov) => self.text == ",",
            _ => Type::of(base).rank() == 2,
        };
        if has_columns {
            self.expect(",")?;
            sizes.push(self.expression()?);
        }
        self.expect("]")
    }

    fn angle_brackets(&mut self, base: Base) -> Result<Constraint<'s>> {
        if !self.eat("<") {
            return Ok(Constraint::None);
        }
        match self.text {
            _ if Type::of(base).is_complex() => Err(Problem::ComplexConstraint.at(self.span())),
            "lower" | "upper" => self.settings(["lower", "upper"]).map(Constraint::Bounds),
            _ if base == Base::Int => Err(self.expected("`lower` or `upper`")),
            "offset" | "multiplier" => self
                .settings(["offset", "multiplier"])
                .map(Constraint::Affine),
            _ => Err(self.expected("`lower`, `upper`, `offset` or `multiplier`")),
        }
    }

    /// One or both of `key = value` in either order, and then `>`. The cursor
    /// is at a key.
    fn settings(&mut self, keys: [&str; 2]) -> Result<[Option<Expr<'s>>; 2]> {
        let mut values = [None, None];
        let first = if self.text == keys[1] { 1 } else { 0 };
        for index in [first, 1 - first] {
            if index == first || self.eat(",") {
                self.expect(keys[index])?;
                self.expect("=")?;
                values[index] = Some(self.bound()?);
            }
        }
        self.expect(">")?;
        Ok(values)
    }
}
