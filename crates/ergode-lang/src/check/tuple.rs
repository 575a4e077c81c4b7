//! Tuples, taken apart into their [leaves](Type::leaves).
//!
//! A variable has a slot for each leaf, and a function an argument for each. A
//! checked expression of a tuple type is always an [`ExprKind::Tuple`], perhaps
//! after statements that fill temporaries. Whatever has an effect goes in those
//! statements, so that a leaf can be dropped without being evaluated.

use std::ops::Range;

use super::frame::Local;
use super::{Checker, Origin, Value, exprs_of, origin_of};
use crate::problem::{Problem, Result};
use crate::program::{Base, Expr, ExprKind, Index, Slot, Statement, StatementKind, Type};
use crate::source::Span;
use crate::syntax;

impl Value {
    /// The leaves, which are valid once the statements that this adds to
    /// `before` have run.
    pub(super) fn into_leaves(self, before: &mut Vec<Statement>) -> Vec<Value> {
        let Value {
            mut expr,
            ty,
            origin,
        } = self;
        if let ExprKind::After(statements, last) = expr.kind {
            before.extend(statements);
            expr = *last;
        }
        match expr.kind {
            ExprKind::Tuple(leaves) => leaves
                .into_iter()
                .zip(ty.leaves())
                .map(|(leaf, ty)| Value::new(leaf, ty, origin))
                .collect(),
            _ => vec![Value { expr, ty, origin }],
        }
    }

    /// Adds the leaves to a list that is evaluated from left to right.
    pub(super) fn spread(self, exprs: &mut Vec<Expr>) {
        if !self.ty.has_members() {
            return exprs.push(self.expr);
        }
        let id = self.expr.id;
        let span = self.expr.span;
        let mut before = Vec::new();
        let mut leaves = self
            .into_leaves(&mut before)
            .into_iter()
            .map(|leaf| leaf.expr);
        if !before.is_empty() {
            let first = leaves
                .next()
                .map(|first| ExprKind::After(before, Box::new(first)));
            exprs.extend(first.map(|kind| Expr::new(id, span, kind)));
        }
        exprs.extend(leaves);
    }
}

impl Local {
    pub(super) fn leaves(self) -> impl Iterator<Item = Local> {
        (self.slot.0..)
            .zip(self.ty.leaves())
            .map(move |(slot, ty)| Local {
                slot: Slot(slot),
                ty,
                ..self
            })
    }
}

/// The type of member `number`, counted from 1, and which of the tuple's leaves
/// are its own.
pub(super) fn member_of(ty: Type, number: usize, span: Span) -> Result<(Type, Range<usize>)> {
    match ty {
        Type {
            base: Base::Tuple(members),
            array_rank: 0,
        } if (1..=members.len()).contains(&number) => {
            let first: usize = members[..number - 1]
                .iter()
                .map(|member| member.leaf_count())
                .sum();
            Ok((
                members[number - 1],
                first..first + members[number - 1].leaf_count(),
            ))
        }
        _ => Err(Problem::NoSuchMember(ty).at(span)),
    }
}

impl Checker<'_> {
    /// The reverse of [`Value::into_leaves`].
    pub(super) fn join_leaves(
        &mut self,
        before: Vec<Statement>,
        mut leaves: Vec<Value>,
        ty: Type,
        span: Span,
    ) -> Value {
        let origin = origin_of(&leaves);
        let mut expr = match ty.has_members() {
            true => self.expr(ExprKind::Tuple(exprs_of(leaves)), span),
            false => leaves.swap_remove(0).expr,
        };
        if !before.is_empty() {
            expr = self.expr(ExprKind::After(before, Box::new(expr)), span);
        }
        Value::new(expr, ty, origin)
    }

    /// The value of a call or a conditional, which hands over any tuple whole.
    pub(super) fn unpacked(&mut self, expr: Expr, ty: Type, origin: Origin) -> Value {
        if !ty.has_members() {
            return Value::new(expr, ty, origin);
        }
        let slot = self.frame.new_slot();
        let span = expr.span;
        let mut before = Vec::new();
        self.emit(StatementKind::Bind { slot, value: expr }, span, &mut before);
        let leaf =
            |(number, ty)| Value::new(self.expr(ExprKind::Leaf(slot, number), span), ty, origin);
        let leaves = ty.leaves().into_iter().enumerate().map(leaf).collect();
        self.join_leaves(before, leaves, ty, span)
    }

    pub(super) fn tuple_literal(&mut self, members: &[syntax::Expr], span: Span) -> Result<Value> {
        let mut before = Vec::new();
        let mut leaves = Vec::new();
        let mut types = Vec::new();
        for member in members {
            let mut member = self.value(member)?;
            types.push(member.ty);
            if !member.ty.has_members() {
                self.settle(&mut member.expr, &mut before);
            }
            leaves.extend(member.into_leaves(&mut before));
        }
        Ok(self.join_leaves(before, leaves, Type::tuple(types), span))
    }

    pub(super) fn member(
        &mut self,
        tuple: &syntax::Expr,
        number: usize,
        span: Span,
    ) -> Result<Value> {
        let tuple = self.value(tuple)?;
        let mut before = Vec::new();
        let (ty, own) = member_of(tuple.ty, number, span)?;
        let mut leaves: Vec<_> = tuple.into_leaves(&mut before).drain(own).collect();
        leaves.iter_mut().for_each(|leaf| leaf.expr.span = span);
        Ok(self.join_leaves(before, leaves, ty, span))
    }

    /// A list of indices for each of `count` leaves, with the work of
    /// evaluating them done once.
    pub(super) fn shared(
        &mut self,
        mut indices: Vec<Index>,
        count: usize,
        before: &mut Vec<Statement>,
    ) -> Vec<Vec<Index>> {
        if count == 1 {
            return vec![indices];
        }
        exprs_in(&mut indices).for_each(|expr| self.settle(expr, before));
        let mut copies = vec![indices; count];
        copies
            .iter_mut()
            .flat_map(|copy| exprs_in(copy))
            .for_each(|expr| expr.id = self.node());
        copies
    }

    /// Leaves in `expr` something that is free to evaluate, and moves any work
    /// to `before`.
    fn settle(&mut self, expr: &mut Expr, before: &mut Vec<Statement>) {
        if !matches!(expr.kind, ExprKind::Number(_) | ExprKind::Variable(_)) {
            let slot = self.frame.new_slot();
            let span = expr.span;
            let value = std::mem::replace(expr, self.expr(ExprKind::Variable(slot), span));
            self.emit(StatementKind::Bind { slot, value }, span, before);
        }
    }
}

fn exprs_in(indices: &mut [Index]) -> impl Iterator<Item = &mut Expr> {
    let exprs = indices.iter_mut().flat_map(|index| match index {
        Index::Single(at) | Index::Multiple(at) => [Some(at), None],
        Index::Range(low, high) => [low.as_mut(), high.as_mut()],
    });
    exprs.flatten()
}
