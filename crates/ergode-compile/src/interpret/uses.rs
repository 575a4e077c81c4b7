//! Which variables of its frame a piece of code reads and writes.

use ergode_lang::{Expr, ExprKind, Index, Slot, Statement, StatementKind};
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Uses {
    /// Those that are read or written.
    pub touched: FxHashSet<Slot>,
    pub written: FxHashSet<Slot>,
}

impl Uses {
    /// Whether the order of two pieces of code matters.
    pub fn conflict(&self, other: &Uses) -> bool {
        !self.written.is_disjoint(&other.touched) || !self.touched.is_disjoint(&other.written)
    }

    pub fn extend(&mut self, other: Uses) {
        self.touched.extend(other.touched);
        self.written.extend(other.written);
    }

    fn write(&mut self, slot: Slot) {
        self.touched.insert(slot);
        self.written.insert(slot);
    }

    pub fn add_statement(&mut self, statement: &Statement) {
        match &statement.kind {
            StatementKind::Declare { slot, sizes, .. } => {
                self.write(*slot);
                self.add(sizes, &[]);
            }
            StatementKind::Bind { slot, value } => {
                self.write(*slot);
                self.add_expr(value);
            }
            StatementKind::Assign {
                slot,
                indices,
                value,
            } => {
                self.write(*slot);
                self.add(indices.iter().flat_map(Index::exprs).chain([value]), &[]);
            }
            StatementKind::Target(value)
            | StatementKind::Jacobian(value)
            | StatementKind::Call(value) => self.add_expr(value),
            StatementKind::If {
                condition,
                then,
                otherwise,
            } => {
                self.add([condition], then);
                self.add([], otherwise);
            }
            StatementKind::For {
                slot,
                low,
                high,
                body,
            } => {
                self.write(*slot);
                self.add([low, high], body);
            }
            StatementKind::While { condition, body } => self.add([condition], body),
            StatementKind::Break | StatementKind::Continue => {}
            StatementKind::Return(value) => self.add(value, &[]),
            StatementKind::Print(message)
            | StatementKind::Reject(message)
            | StatementKind::FatalError(message) => self.add(&message.parts, &[]),
        }
    }

    pub fn add_expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Number(_) | ExprKind::Text(_) | ExprKind::Target => {}
            ExprKind::Variable(slot) | ExprKind::Leaf(slot, _) => self.touched.extend([*slot]),
            ExprKind::Call(_, parts) | ExprKind::Stack(parts) | ExprKind::Tuple(parts) => {
                self.add(parts, &[]);
            }
            ExprKind::Index(container, indices) => {
                self.add_expr(container);
                self.add(indices.iter().flat_map(Index::exprs), &[]);
            }
            ExprKind::Conditional(parts) => self.add(&**parts, &[]),
            ExprKind::After(statements, value) => self.add([&**value], statements),
            ExprKind::HigherOrder(call) => self.add(call.exprs(), &[]),
        }
    }

    fn add<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>, statements: &[Statement]) {
        exprs.into_iter().for_each(|expr| self.add_expr(expr));
        statements.iter().for_each(|it| self.add_statement(it));
    }
}
