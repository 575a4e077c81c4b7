//! Assignment: to a variable, to a part of one, or to several at once.

use std::ops::Range;

use super::frame::Access;
use super::index::indexed_type;
use super::tuple::member_of;
use super::{Checker, Outdated, Value};
use crate::problem::{Problem, Result};
use crate::program::{Index, Slot, Statement, StatementKind, Type};
use crate::source::Span;
use crate::syntax::{Expr, ExprKind, Operator};

/// The same part of some leaves of one variable.
pub(super) struct Destination {
    slots: Range<u32>,
    indices: Vec<Index>,
}

impl Destination {
    pub fn whole(first: Slot, ty: Type) -> Destination {
        Destination {
            slots: first.0..first.0 + ty.leaf_count() as u32,
            indices: Vec::new(),
        }
    }
}

impl Checker<'_> {
    pub(super) fn assignment(
        &mut self,
        target: &Expr,
        operator: Option<Operator>,
        value: &Expr,
        span: Span,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let mut destinations = Vec::new();
        self.forbid_reading(target)?;
        let ty = self.destinations(target, &mut destinations)?;
        self.frame.assigning.clear();
        let value = match operator {
            Some(Operator {
                symbol: symbol @ (".*" | "./"),
                ..
            }) if ty.stored_rank() == 0 => {
                return Err(Problem::ScalarElementwise(&symbol[1..]).at(span));
            }
            Some(operator) => self.binary(operator, [target, value], span)?,
            None => self.value(value)?,
        };
        self.store(destinations, ty, value, span, out)
    }

    /// Writes a value to destinations that together have the type `ty`.
    pub(super) fn store(
        &mut self,
        destinations: Vec<Destination>,
        ty: Type,
        value: Value,
        span: Span,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let mut value = self.promote(value, ty, "the value assigned")?;
        if ty.has_members() {
            // Every leaf is read before any is written, as in
            // `(a, b) = (b, a)`.
            let kept = self.temporary(value, span, out);
            value = self.read(kept, span);
        }
        let mut leaves = value.into_leaves(out).into_iter();
        for Destination { slots, indices } in destinations {
            let copies = self.shared(indices, slots.len(), out);
            for ((slot, indices), mut leaf) in slots.map(Slot).zip(copies).zip(&mut leaves) {
                self.frame.cdfs.retain(|(known, _)| *known != slot);
                if ty == Type::REAL && indices.is_empty() && !self.frame.in_library() {
                    self.remember_cdfs(slot, &mut leaf.expr, out);
                }
                self.emit(
                    StatementKind::Assign {
                        slot,
                        indices,
                        value: leaf.expr,
                    },
                    span,
                    out,
                );
            }
        }
        Ok(())
    }

    /// Stan lets no index on the left use a variable that is being written.
    fn forbid_reading(&mut self, target: &Expr) -> Result<()> {
        match &target.kind {
            ExprKind::Variable(name) => {
                let slot = self.variable(name, target.span)?.slot;
                self.frame.assigning.push(slot);
                Ok(())
            }
            ExprKind::Index(inner, _) | ExprKind::Member(inner, _) => self.forbid_reading(inner),
            ExprKind::Tuple(targets) => targets
                .iter()
                .try_for_each(|target| self.forbid_reading(target)),
            _ => Ok(()),
        }
    }

    /// Adds what `target` writes to, and returns the type that it takes.
    fn destinations(&mut self, target: &Expr, found: &mut Vec<Destination>) -> Result<Type> {
        if let ExprKind::Tuple(targets) = &target.kind {
            let members = targets
                .iter()
                .map(|target| self.destinations(target, found));
            return members.collect::<Result<_>>().map(Type::tuple);
        }
        let (destination, ty) = self.destination(target)?;
        let Range { start, end } = destination.slots;
        if found
            .iter()
            .any(|other| other.slots.start < end && start < other.slots.end)
        {
            return Err(Problem::AssignedTwice.at(target.span));
        }
        found.push(destination);
        Ok(ty)
    }

    fn destination(&mut self, target: &Expr) -> Result<(Destination, Type)> {
        let problem = match &target.kind {
            ExprKind::Variable(name) => {
                let local = self.variable(name, target.span)?;
                match local.access {
                    Access::ReadOnly => Problem::ReadOnly((*name).into()),
                    Access::Block(block) if !self.frame.in_block(block) => Problem::OtherBlock {
                        name: (*name).into(),
                        block,
                    },
                    _ => return Ok((Destination::whole(local.slot, local.ty), local.ty)),
                }
            }
            ExprKind::Index(container, last) => {
                let (mut destination, ty) = self.destination(container)?;
                let is_multiple = |index: &&Index| !matches!(index, Index::Single(_));
                let multiple = destination.indices.iter().filter(is_multiple).count();
                if multiple > 0 {
                    // Old Stan took all the indices as one list, and had no tuples.
                    let is_old = matches!(container.kind, ExprKind::Index(..))
                        && multiple + last.len() <= ty.rank();
                    if !is_old {
                        return Err(Problem::NestedMultipleIndex.at(target.span));
                    }
                    self.types
                        .note_outdated(target.span, Outdated::NestedIndices);
                }
                let last = self.indices(last)?;
                let ty = indexed_type(ty, &last, target.span)?;
                destination.indices.extend(last);
                return Ok((destination, ty));
            }
            ExprKind::Member(tuple, number) => {
                let (Destination { slots, indices }, ty) = self.destination(tuple)?;
                let (ty, own) = member_of(ty, *number, target.span)?;
                let slots = slots.start + own.start as u32..slots.start + own.end as u32;
                return Ok((Destination { slots, indices }, ty));
            }
            _ => Problem::NotAssignable,
        };
        Err(problem.at(target.span))
    }
}
