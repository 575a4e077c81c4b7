//! Which variables of the log density are computed from which.
//!
//! The order of statements is ignored, and so is which element of a variable is
//! meant. A variable may therefore seem to depend on more than it does, and never
//! on less.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Density, Program};
use crate::names::Suffix;
use crate::syntax::{BlockKind, Call, Expr, ExprKind, Parts, Statement, StatementKind};

pub(super) type Names<'a> = FxHashSet<&'a str>;

#[derive(Default)]
pub(super) struct Flow<'a> {
    /// Everything that is assigned to each variable.
    values: FxHashMap<&'a str, Vec<&'a Expr<'a>>>,
    /// The `~` statements.
    pub tildes: Vec<Density<'a>>,
    /// What is added to the target or the Jacobian, or handed to a function that
    /// can add it.
    pub terms: Vec<&'a Expr<'a>>,
    /// What has a say in some other way: conditions, indices and bounds.
    pub controls: Vec<&'a Expr<'a>>,
}

impl<'a> Flow<'a> {
    pub fn new(program: &Program<'a>) -> Self {
        let mut flow = Flow::default();
        for declaration in program.tree.block(BlockKind::Parameters) {
            flow.controls.extend(declaration.exprs());
        }
        program.each_density_statement(&mut |statement| flow.add(statement));
        flow
    }

    fn add(&mut self, statement: &'a Statement<'a>) {
        match &statement.kind {
            StatementKind::Declare(declared, variables) => {
                self.controls.extend(declared.exprs());
                for (name, initial) in variables {
                    self.values.entry(name.text).or_default().extend(initial);
                }
            }
            StatementKind::Assign { target, value, .. } => {
                let (written, indices) = target.destinations();
                self.controls.extend(indices);
                for name in written {
                    self.values.entry(name.text).or_default().push(value);
                }
            }
            StatementKind::ForEach {
                variable,
                container,
                ..
            } => self
                .values
                .entry(variable.text)
                .or_default()
                .push(container),
            StatementKind::Tilde { lower, upper, .. } => {
                self.tildes.extend(Density::stated(statement));
                self.controls.extend(lower.iter().chain(upper));
            }
            StatementKind::Target(term) | StatementKind::Jacobian(term) => self.terms.push(term),
            StatementKind::Call(call) if adds_terms(call) => self.terms.extend(&call.arguments),
            StatementKind::Print(_) => {}
            _ => self.controls.extend(statement.exprs()),
        }
        for expr in statement.exprs() {
            expr.walk(&mut |expr| match &expr.kind {
                ExprKind::Call(call) if adds_terms(call) => self.terms.extend(&call.arguments),
                _ => {}
            });
        }
    }

    /// The variables that `roots` are computed from. `follow` picks the parts of
    /// an expression that count.
    pub fn sources(
        &self,
        roots: impl IntoIterator<Item = &'a Expr<'a>>,
        follow: impl FnMut(&'a Expr<'a>) -> Parts<'a>,
    ) -> Names<'a> {
        let mut seen = Names::default();
        self.new_sources(roots, follow, &mut seen);
        seen
    }

    /// Those that are not in `seen`, to which they are added.
    pub fn new_sources(
        &self,
        roots: impl IntoIterator<Item = &'a Expr<'a>>,
        mut follow: impl FnMut(&'a Expr<'a>) -> Parts<'a>,
        seen: &mut Names<'a>,
    ) -> Vec<&'a str> {
        let mut new = Vec::new();
        let mut pending = Vec::from_iter(roots);
        while let Some(expr) = pending.pop() {
            match expr.kind {
                ExprKind::Variable(name) if seen.insert(name) => {
                    new.push(name);
                    pending.extend(self.values.get(name).into_iter().flatten());
                }
                _ => pending.extend(follow(expr)),
            }
        }
        new
    }

    /// The `seeds`, and the variables that are computed from them.
    pub fn results(
        &self,
        seeds: impl IntoIterator<Item = &'a str>,
        follow: impl Fn(&'a Expr<'a>) -> Parts<'a>,
    ) -> Names<'a> {
        let mut readers = FxHashMap::<_, Vec<_>>::default();
        for (&reader, values) in &self.values {
            let mut pending = values.clone();
            while let Some(expr) = pending.pop() {
                match expr.kind {
                    ExprKind::Variable(name) => readers.entry(name).or_default().push(reader),
                    _ => pending.extend(follow(expr)),
                }
            }
        }
        let mut results = Names::default();
        let mut pending = Vec::from_iter(seeds);
        while let Some(name) = pending.pop() {
            if results.insert(name) {
                pending.extend(readers.get(name).into_iter().flatten());
            }
        }
        results
    }
}

/// Whether one of `names` is among the parts of `expr` that `follow` leads to.
pub(super) fn reads<'a>(
    expr: &'a Expr<'a>,
    names: &Names,
    follow: &impl Fn(&'a Expr<'a>) -> Parts<'a>,
) -> bool {
    match expr.kind {
        ExprKind::Variable(name) => names.contains(name),
        // A long chain of operators is deep on its left.
        _ => follow(expr)
            .into_iter()
            .rev()
            .any(|part| reads(part, names, follow)),
    }
}

fn adds_terms(call: &Call) -> bool {
    matches!(Suffix::of(call.name.text), Suffix::Lp | Suffix::Jacobian)
}
