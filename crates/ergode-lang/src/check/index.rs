//! Indexing.

use super::{Checker, Value};
use crate::problem::{Problem, Result};
use crate::program::{Base, ExprKind, Index, Type};
use crate::source::Span;
use crate::syntax;

impl Checker<'_> {
    pub(super) fn indexed(
        &mut self,
        container: &syntax::Expr,
        indices: &[syntax::Index],
        span: Span,
    ) -> Result<Value> {
        let container = self.value(container)?;
        let indices = self.indices(indices)?;
        self.select(container, indices, span)
    }

    pub(super) fn select(
        &mut self,
        container: Value,
        indices: Vec<Index>,
        span: Span,
    ) -> Result<Value> {
        let ty = indexed_type(container.ty, &indices, span)?;
        let mut before = Vec::new();
        let leaves = container.into_leaves(&mut before);
        let copies = self.shared(indices, leaves.len(), &mut before);
        let leaves = leaves
            .into_iter()
            .zip(copies)
            .map(|(leaf, indices)| self.select_leaf(leaf, indices, span))
            .collect::<Result<_>>()?;
        Ok(self.join_leaves(before, leaves, ty, span))
    }

    fn select_leaf(&mut self, container: Value, indices: Vec<Index>, span: Span) -> Result<Value> {
        let ty = indexed_type(container.ty, &indices, span)?;
        let kind = match container.expr.kind {
            // `a[i][j]` is `a[i, j]`, which needs no copy of the row.
            ExprKind::Index(inner, mut first) if all_single(&first) => {
                first.extend(indices);
                ExprKind::Index(inner, first)
            }
            _ => ExprKind::Index(Box::new(container.expr), indices),
        };
        Ok(Value::new(self.expr(kind, span), ty, container.origin))
    }

    pub(super) fn indices(&mut self, indices: &[syntax::Index]) -> Result<Vec<Index>> {
        indices.iter().map(|index| self.index(index)).collect()
    }

    fn index(&mut self, index: &syntax::Index) -> Result<Index> {
        match index {
            syntax::Index::At(expr) => match self.value(expr)? {
                Value {
                    expr,
                    ty: Type::INT,
                    ..
                } => Ok(Index::Single(expr)),
                Value { expr, ty, .. } if ty == Type::INT.array(1) => Ok(Index::Multiple(expr)),
                value => Err(value.wrong_type("an index", "int, array[] int or a range")),
            },
            syntax::Index::Range(low, high) => {
                let [low, high] = [low, high].map(|end| {
                    end.as_ref().map(|end| {
                        self.int_value(end, "the end of a range")
                            .map(|end| end.expr)
                    })
                });
                Ok(Index::Range(low.transpose()?, high.transpose()?))
            }
        }
    }
}

fn all_single(indices: &[Index]) -> bool {
    indices
        .iter()
        .all(|index| matches!(index, Index::Single(_)))
}

/// A single index removes its dimension, and any other keeps it.
pub(super) fn indexed_type(ty: Type, indices: &[Index], span: Span) -> Result<Type> {
    if indices.len() > ty.rank() {
        return Err(Problem::TooManyIndices {
            ty,
            count: indices.len(),
        }
        .at(span));
    }
    let removed = |dimension: usize| matches!(indices.get(dimension), Some(Index::Single(_)));
    let arrays = usize::from(ty.array_rank);
    let base = match (ty.real().base, removed(arrays), removed(arrays + 1)) {
        (Base::Matrix, true, false) => Base::RowVector,
        (Base::Matrix, false, true) => Base::Vector,
        (_, true, _) => Base::Real,
        (base, ..) => base,
    };
    let part = Type {
        base,
        array_rank: (0..arrays).filter(|&dimension| !removed(dimension)).count() as u8,
    };
    Ok(if ty.is_complex() {
        part.complex()
    } else {
        part
    })
}
