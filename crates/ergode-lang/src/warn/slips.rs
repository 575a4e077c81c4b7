//! Expressions and statements that don't do what they seem to.

use super::wording::Mistake;
use super::{Findings, Program};
use crate::program::Type;
use crate::syntax::{Expr, ExprKind, Statement, StatementKind};

pub(super) fn find(program: &Program, findings: &mut Findings) {
    for statement in program.tree.bodies().flatten() {
        statement.walk(&mut |statement| {
            if assigns_to_itself(statement) {
                findings.push((statement.span, Mistake::AssignedToItself));
            }
            for expr in statement.exprs() {
                find_in(program, expr, Use::Other, findings);
            }
        });
    }
}

fn assigns_to_itself(statement: &Statement) -> bool {
    matches!(
        &statement.kind,
        StatementKind::Assign {
            target: Expr { kind: ExprKind::Variable(target), .. },
            operator: None,
            value: Expr { kind: ExprKind::Variable(value), .. },
        } if target == value
    )
}

/// What becomes of an int.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    /// It is part of an int that is taken as a real.
    Real,
    /// It is compared or rounded down, for which a remainder may well not matter.
    Whole,
    Other,
}

fn find_in(program: &Program, expr: &Expr, used: Use, findings: &mut Findings) {
    let used = match used {
        Use::Other if program.types.is_promoted(expr.span) => Use::Real,
        _ => used,
    };
    let is_int = || program.type_of(expr) == Some(Type::INT);
    let use_of_parts = match &expr.kind {
        ExprKind::Binary(operator, operands) => match operator.symbol {
            "/" if used == Use::Real && is_int() && !is_exact(operands) => {
                findings.push((expr.span, Mistake::IntegerDivision));
                Use::Other
            }
            "+" | "-" | "*" if used == Use::Real && is_int() => Use::Real,
            symbol if is_inequality(symbol) => {
                if is_bare_inequality(&operands[0]) {
                    findings.push((expr.span, Mistake::ChainedComparison));
                }
                Use::Whole
            }
            "==" | "!=" => Use::Whole,
            _ => Use::Other,
        },
        ExprKind::Unary(operator, _) if operator.symbol == "-" && is_int() => used,
        ExprKind::Call(call) if matches!(call.name.text, "floor" | "trunc") => Use::Whole,
        _ => Use::Other,
    };
    for part in expr.parts() {
        find_in(program, part, use_of_parts, findings);
    }
}

fn is_inequality(symbol: &str) -> bool {
    matches!(symbol, "<" | "<=" | ">" | ">=")
}

/// Parentheses would make its span start before that of its first operand.
fn is_bare_inequality(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Binary(operator, operands)
        if is_inequality(operator.symbol) && operands[0].span.start == expr.span.start)
}

/// Whether the division plainly has no remainder, as in `n * (n - 1) / 2`.
fn is_exact([dividend, divisor]: &[Expr; 2]) -> bool {
    match (&dividend.kind, &divisor.kind) {
        (_, ExprKind::Int(1)) => true,
        (ExprKind::Int(dividend), ExprKind::Int(divisor)) => {
            dividend.checked_rem(*divisor) == Some(0)
        }
        (ExprKind::Binary(operator, factors), ExprKind::Int(2)) if operator.symbol == "*" => {
            are_neighbours(&factors[0], &factors[1]) || are_neighbours(&factors[1], &factors[0])
        }
        _ => false,
    }
}

/// Whether they are `n` and either `n + 1` or `n - 1`.
fn are_neighbours(first: &Expr, second: &Expr) -> bool {
    let (ExprKind::Variable(name), ExprKind::Binary(operator, terms)) = (&first.kind, &second.kind)
    else {
        return false;
    };
    matches!(operator.symbol, "+" | "-")
        && matches!(terms[0].kind, ExprKind::Variable(it) if it == *name)
        && matches!(terms[1].kind, ExprKind::Int(1))
}
