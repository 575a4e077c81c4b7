//! Densities that are counted more than once.

use rustc_hash::FxHashSet;

use super::flow::{Names, reads};
use super::wording::Mistake;
use super::{Density, Findings, Program};
use crate::syntax::{BlockKind, Expr, ExprKind, Index, Statement, StatementKind};

pub(super) fn find(program: &Program, findings: &mut Findings) {
    let model = program.tree.block(BlockKind::Model);
    find_second_priors(program, model, findings);
    for statement in model {
        statement.walk(&mut |statement| find_in_loop(statement, findings));
    }
}

/// Only statements at the top of the block are sure to run together.
fn find_second_priors(program: &Program, model: &[Statement], findings: &mut Findings) {
    let mut seen = FxHashSet::default();
    for density in model.iter().filter_map(Density::stated) {
        // A user's density may be a constraint or a penalty, beside a prior.
        if let Some(parameter) = program.parameter(density.variate())
            && let Some(indices) = literal_indices(density.variate())
            && !program.is_users_family(density.family)
            && !seen.insert((parameter.name.text, indices))
        {
            let mistake = Mistake::SecondPrior(parameter.name.text.into());
            findings.push((density.span, mistake));
        }
    }
}

fn literal_indices(expr: &Expr) -> Option<Vec<i32>> {
    let ExprKind::Index(container, indices) = &expr.kind else {
        return Some(Vec::new());
    };
    let mut all = literal_indices(container)?;
    for index in indices {
        match index {
            Index::At(Expr {
                kind: ExprKind::Int(index),
                ..
            }) => all.push(*index),
            _ => return None,
        }
    }
    Some(all)
}

/// Finds densities in a loop that have nothing to do with its iteration.
fn find_in_loop(statement: &Statement, findings: &mut Findings) {
    let (StatementKind::For { variable, body, .. } | StatementKind::ForEach { variable, body, .. }) =
        &statement.kind
    else {
        return;
    };
    let statements = match &body.kind {
        StatementKind::Block(statements) => statements,
        _ => std::slice::from_ref(&**body),
    };
    // A count in the data is a fair reason to repeat the term of one element, so
    // only a whole variable is suspect.
    let is_whole = |it: &Density| matches!(it.variate().kind, ExprKind::Variable(_));
    let densities = Vec::from_iter(
        statements
            .iter()
            .filter_map(Density::stated)
            .filter(is_whole),
    );
    if densities.is_empty() {
        return;
    }
    let mut changing = Names::from_iter([variable.text]);
    body.walk(&mut |inner| changing.extend(inner.assigned().iter().map(|name| name.text)));
    for density in densities {
        let changes = |argument| reads(argument, &changing, &Expr::parts);
        let bounds = density.truncation.into_iter().flatten();
        if !density.arguments.iter().chain(bounds).any(changes) {
            findings.push((density.span, Mistake::RepeatedInLoop(variable.text.into())));
        }
    }
}
