//! Variables that are read, or saved, before anything can have been assigned to
//! them.

use rustc_hash::FxHashMap;

use super::wording::Mistake;
use super::{Findings, Program};
use crate::source::Span;
use crate::syntax::{BlockKind, Call, Expr, ExprKind, Statement, StatementKind};

pub(super) fn find(program: &Program, findings: &mut Findings) {
    let mut walk = Walk {
        program,
        unset: FxHashMap::default(),
        loops: 0,
        findings,
    };
    for function in &program.tree.functions {
        walk.scope(function.statements());
    }
    for block in BlockKind::ALL.into_iter().filter(|block| !block.is_input()) {
        let statements = program.tree.block(block);
        if block == BlockKind::Model {
            walk.scope(statements);
            continue;
        }
        statements.iter().for_each(|it| walk.statement(it));
        if block == BlockKind::TransformedData {
            continue;
        }
        for (name, _) in program.tree.variables(block) {
            if walk.unset.remove(name.text).is_some() {
                let mistake = Mistake::NeverAssigned(name.text.into());
                walk.findings.push((name.span, mistake));
            }
        }
    }
}

struct Walk<'w, 'a> {
    program: &'w Program<'a>,
    /// The variables in scope that no statement so far assigns to.
    unset: FxHashMap<&'a str, Unset>,
    /// How many loops are around the present statement.
    loops: usize,
    findings: &'w mut Findings,
}

struct Unset {
    /// How many loops are around its declaration.
    loops: usize,
    /// A read in a further loop, which a later statement of that may provide for.
    read: Option<Span>,
}

impl<'a> Walk<'_, 'a> {
    fn scope(&mut self, statements: impl IntoIterator<Item = &'a Statement<'a>> + Clone) {
        for statement in statements.clone() {
            self.statement(statement);
        }
        for statement in statements {
            if let StatementKind::Declare(_, variables) = &statement.kind {
                for (name, _) in variables {
                    self.unset.remove(name.text);
                }
            }
        }
    }

    fn statement(&mut self, statement: &'a Statement<'a>) {
        match &statement.kind {
            StatementKind::Declare(declared, variables) => {
                declared.exprs().into_iter().for_each(|it| self.read(it));
                for (name, initial) in variables {
                    let loops = self.loops;
                    self.unset.insert(name.text, Unset { loops, read: None });
                    if let Some(initial) = initial {
                        self.assign(&[name.text], [initial]);
                    }
                }
            }
            StatementKind::Assign {
                target,
                operator,
                value,
            } => {
                let (written, mut read) = target.destinations();
                read.extend(operator.map(|_| target));
                read.push(value);
                self.assign(&Vec::from_iter(written.iter().map(|it| it.text)), read);
            }
            StatementKind::Call(_) | StatementKind::Print(_) => {}
            kind => {
                statement.exprs().into_iter().for_each(|it| self.read(it));
                let is_loop = matches!(
                    kind,
                    StatementKind::For { .. }
                        | StatementKind::ForEach { .. }
                        | StatementKind::While { .. }
                );
                self.loops += usize::from(is_loop);
                self.scope(statement.inner());
                if is_loop {
                    self.leave_loop();
                }
            }
        }
    }

    fn assign(&mut self, written: &[&'a str], read: impl IntoIterator<Item = &'a Expr<'a>>) {
        // The first assignment can't build on itself, even in a loop.
        for name in written {
            if let Some(unset) = self.unset.get_mut(name) {
                unset.loops = self.loops;
            }
        }
        read.into_iter().for_each(|expr| self.read(expr));
        for name in written {
            self.unset.remove(name);
        }
    }

    fn leave_loop(&mut self) {
        self.loops -= 1;
        let is_due = |_: &&str, it: &mut Unset| it.read.is_some() && it.loops == self.loops;
        for (name, unset) in self.unset.extract_if(is_due) {
            let finding = |span| (span, Mistake::ReadBeforeAssigned(name.into()));
            self.findings.extend(unset.read.map(finding));
        }
    }

    fn read(&mut self, expr: &'a Expr<'a>) {
        match &expr.kind {
            _ if self.unset.is_empty() => {}
            &ExprKind::Variable(name) => match self.unset.get_mut(name) {
                Some(unset) if unset.loops < self.loops => _ = unset.read.get_or_insert(expr.span),
                Some(_) => {
                    self.unset.remove(name);
                    let mistake = Mistake::ReadBeforeAssigned(name.into());
                    self.findings.push((expr.span, mistake));
                }
                None => {}
            },
            ExprKind::Call(call) if self.may_ignore_values(call) => {}
            // Either side may be left for when there is a value.
            ExprKind::Conditional(parts) => self.read(&parts[0]),
            _ => expr.parts().into_iter().for_each(|part| self.read(part)),
        }
    }

    /// An empty array, which needs no assignment, is the usual way to pass a solver
    /// no data.
    fn may_ignore_values(&self, call: &Call) -> bool {
        let name = call.name.text;
        matches!(
            name,
            "size" | "num_elements" | "dims" | "rows" | "cols" | "is_nan"
        ) || self.program.is_users(call)
            || crate::names::is_higher_order(name)
    }
}
