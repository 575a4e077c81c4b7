//! Declarations, of local variables and of a block's own.

use super::assignment::Destination;
use super::frame::{Access, Local};
use super::{Checker, Value, exprs_of};
use crate::problem::{Problem, Result};
use crate::program::{Base, Slot, Statement, StatementKind, Variable};
use crate::source::Span;
use crate::syntax::{BlockKind, DeclaredType, Expr, Name};

impl<'a> Checker<'a> {
    pub(super) fn local_variables(
        &mut self,
        declared: &DeclaredType,
        variables: &[(Name<'a>, Option<Expr>)],
        span: Span,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        for (name, initial) in variables {
            let local = self.new_local(
                declared.ty,
                self.frame.declared_origin(),
                Access::Writable,
                name.span,
            );
            self.allocate(declared, local.slot, span, out)?;
            self.give_name(*name, local)?;
            self.assign_initial(local, initial.as_ref(), span, out)?;
        }
        Ok(())
    }

    /// Declares a variable at the top level of a block other than the model.
    pub(super) fn block_variable(
        &mut self,
        block: BlockKind,
        declared: &DeclaredType,
        name: Name<'a>,
    ) -> Result<Variable> {
        let local = self.new_local(
            declared.ty,
            self.frame.declared_origin(),
            Access::Block(block),
            name.span,
        );
        let variable = self.describe(block, declared, name.text.into(), local)?;
        // It is named last, as its sizes and bounds cannot use it.
        self.give_name(name, local)?;
        Ok(variable)
    }

    /// A block's variable, or a member of one.
    fn describe(
        &mut self,
        block: BlockKind,
        declared: &DeclaredType,
        name: String,
        local: Local,
    ) -> Result<Variable> {
        let span = declared.span.to(local.declared_at);
        let is_differentiated = matches!(
            block,
            BlockKind::Parameters | BlockKind::TransformedParameters
        );
        if is_differentiated && declared.ty.base == Base::Int {
            self.admit_int(block, declared, span)?;
        }
        self.frame.sizing = true;
        let sizes = exprs_of(self.sizes(declared)?);
        self.frame.sizing = false;

        let mut members = Vec::new();
        for (number, (member, slot)) in (1..).zip(members_of(declared, local.slot)) {
            if block == BlockKind::Parameters && member.ty.base == Base::Int {
                return Err(Problem::IntParameterInTuple.at(member.span.to(local.declared_at)));
            }
            let local = Local {
                slot,
                ty: member.ty,
                ..local
            };
            members.push(self.describe(block, member, format!("{name}.{number}"), local)?);
        }
        let constraint = self.constraint(declared, local, span)?;
        Ok(Variable {
            name,
            span,
            slot: local.slot,
            ty: declared.ty,
            sizes,
            constraint,
            members,
        })
    }

    /// The statements that give a block's variable its size and any initial
    /// value.
    pub(super) fn initialise(
        &mut self,
        declared: &DeclaredType,
        name: Name,
        initial: Option<&Expr>,
        span: Span,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let local = self.find(name.text, name.span)?;
        self.allocate(declared, local.slot, span, out)?;
        self.assign_initial(local, initial, span, out)
    }

    fn allocate(
        &mut self,
        declared: &DeclaredType,
        slot: Slot,
        span: Span,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        if declared.members.is_empty() {
            let sizes = exprs_of(self.sizes(declared)?);
            self.emit(
                StatementKind::Declare {
                    slot,
                    ty: declared.ty,
                    sizes,
                },
                span,
                out,
            );
        }
        members_of(declared, slot)
            .try_for_each(|(member, slot)| self.allocate(member, slot, span, out))
    }

    fn assign_initial(
        &mut self,
        local: Local,
        initial: Option<&Expr>,
        span: Span,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let Some(initial) = initial else {
            return Ok(());
        };
        let value = self.value(initial)?;
        self.store(
            vec![Destination::whole(local.slot, local.ty)],
            local.ty,
            value,
            span,
            out,
        )
    }

    /// One size for each stored dimension. A square type's last size stands for
    /// two.
    pub(super) fn sizes(&mut self, declared: &DeclaredType) -> Result<Vec<Value>> {
        let written = declared
            .sizes
            .iter()
            .chain(declared.sizes.last())
            .take(declared.ty.rank());
        let mut sizes = written
            .map(|size| self.int_value(size, "a size"))
            .collect::<Result<Vec<_>>>()?;
        if declared.ty.is_complex() {
            sizes.push(self.int(2, declared.span));
        }
        Ok(sizes)
    }
}

/// Each member of a tuple whose leaves start at `first`, with the slot where
/// its own start.
fn members_of<'d, 's>(
    declared: &'d DeclaredType<'s>,
    first: Slot,
) -> impl Iterator<Item = (&'d DeclaredType<'s>, Slot)> {
    declared.members.iter().scan(first, |next, member| {
        Some((
            member,
            std::mem::replace(next, Slot(next.0 + member.ty.leaf_count() as u32)),
        ))
    })
}
