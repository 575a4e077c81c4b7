//! How values flow through the text of a program: which statements the data
//! reach, and which statements a variable needs.

use ergode_lang::{Base, Expr, ExprKind, Index, Program, Slot, Span, Statement, StatementKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::callee;
use crate::interpret::Uses;

/// What of the data a value may be made from. The bounds of loops don't count, and
/// real scalars are taken for the constants of priors.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    #[default]
    Nothing,
    /// Rows of data only choose it, as in `log(theta[y[n]])`. A sum of squares of
    /// such values, as over the edges of a map, is a penalty, which they don't reach.
    Choice,
    /// An int that is no parameter's size, and so may count observations.
    Count,
    Rows,
}

/// The places in the program's blocks that the data do not reach. Anything in a
/// function may be reached.
pub struct DataFlow<'p> {
    program: &'p Program,
    variables: FxHashMap<Slot, Reach>,
    has_changed: bool,
    terms: FxHashMap<Span, Reach>,
    variates: FxHashMap<Span, Reach>,
}

impl<'p> DataFlow<'p> {
    pub fn of(program: &'p Program) -> DataFlow<'p> {
        let mut sizes = Uses::default();
        for size in program.parameters.variables.iter().flat_map(|it| &it.sizes) {
            sizes.add_expr(size);
        }
        let mut flow = DataFlow {
            program,
            variables: FxHashMap::default(),
            has_changed: false,
            terms: FxHashMap::default(),
            variates: FxHashMap::default(),
        };
        for variable in program.data.variables.iter().flat_map(|it| it.leaves()) {
            let is_count = variable.ty.base == Base::Int && !sizes.touched.contains(&variable.slot);
            if !variable.sizes.is_empty() {
                flow.raise(variable.slot, Reach::Rows);
            } else if is_count {
                flow.raise(variable.slot, Reach::Count);
            }
        }
        loop {
            flow.has_changed = false;
            for block in [
                &program.transformed_data,
                &program.transformed_parameters,
                &program.model,
            ] {
                flow.follow(&block.statements, Reach::Nothing);
            }
            if !flow.has_changed {
                return flow;
            }
        }
    }

    /// Whether the data may reach what a statement adds to the log density.
    pub fn reaches_term(&self, statement: Span) -> bool {
        self.terms.get(&statement) != Some(&Reach::Nothing)
    }

    /// Whether rows of data may reach the first argument of a call.
    pub fn reaches_variate(&self, call: Span) -> bool {
        self.variates
            .get(&call)
            .is_none_or(|&reach| reach == Reach::Rows)
    }

    fn raise(&mut self, slot: Slot, reach: Reach) {
        let known = self.variables.entry(slot).or_default();
        self.has_changed |= reach > *known;
        *known = reach.max(*known);
    }

    /// `control` is that of the conditions around the statements.
    fn follow(&mut self, statements: &[Statement], control: Reach) {
        for statement in statements {
            match &statement.kind {
                StatementKind::Bind { slot, value } | StatementKind::Assign { slot, value, .. } => {
                    let reach = self.reach(value);
                    self.raise(*slot, reach.max(control));
                }
                StatementKind::Target(value) => {
                    let reach = self.reach(value).max(control);
                    let known = self.terms.entry(statement.span).or_default();
                    *known = reach.max(*known);
                }
                StatementKind::If {
                    condition,
                    then,
                    otherwise,
                } => {
                    // A condition on a lone int is a switch, such as `prior_only`.
                    let control = match self.reach(condition) {
                        Reach::Rows => Reach::Rows,
                        _ => control,
                    };
                    self.follow(then, control);
                    self.follow(otherwise, control);
                }
                StatementKind::For { body, .. } | StatementKind::While { body, .. } => {
                    self.follow(body, control);
                }
                _ => {}
            }
        }
    }

    fn reach(&mut self, expr: &Expr) -> Reach {
        match &expr.kind {
            ExprKind::Number(_) | ExprKind::Text(_) => Reach::Nothing,
            ExprKind::Variable(slot) | ExprKind::Leaf(slot, _) => {
                self.variables.get(slot).copied().unwrap_or_default()
            }
            ExprKind::Index(container, indices) => {
                let chosen = match self.greatest(indices.iter().flat_map(Index::exprs)) {
                    Reach::Rows => Reach::Choice,
                    _ => Reach::Nothing,
                };
                self.reach(container).max(chosen)
            }
            ExprKind::Call(_, arguments) => {
                let first = self.greatest(arguments.first());
                self.variates.insert(expr.span, first);
                let is_square = matches!(callee(self.program, expr), "dot_self" | "square" | "pow");
                match first.max(self.greatest(arguments.iter().skip(1))) {
                    Reach::Choice if is_square => Reach::Nothing,
                    reach => reach,
                }
            }
            ExprKind::Stack(parts) | ExprKind::Tuple(parts) => self.greatest(parts),
            ExprKind::Conditional(parts) => self.greatest(&**parts),
            ExprKind::HigherOrder(call) => self.greatest(call.exprs()),
            ExprKind::After(statements, value) => {
                self.follow(statements, Reach::Nothing);
                self.reach(value)
            }
            ExprKind::Target => Reach::Rows,
        }
    }

    fn greatest<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Reach {
        let reaches = exprs.into_iter().map(|expr| self.reach(expr));
        reaches.max().unwrap_or_default()
    }
}

/// The statements that the values of some variables depend on, with any terms that
/// are `wanted`, and no others. The variables gain those that the statements use.
pub fn slice(
    statements: &[Statement],
    needed: &mut FxHashSet<Slot>,
    wanted: &dyn Fn(&Expr) -> bool,
) -> Vec<Statement> {
    loop {
        let kept = writers(statements, needed, wanted);
        let mut uses = Uses::default();
        kept.iter().for_each(|it| uses.add_statement(it));
        if uses.touched.is_subset(needed) {
            return kept;
        }
        needed.extend(uses.touched);
    }
}

/// Those that write one of the variables or add a wanted term, with the control
/// flow around them.
fn writers(
    statements: &[Statement],
    variables: &FxHashSet<Slot>,
    wanted: &dyn Fn(&Expr) -> bool,
) -> Vec<Statement> {
    let pruned = |statement: &Statement| {
        let mut kept = statement.clone();
        let is_needed = match &mut kept.kind {
            StatementKind::Break | StatementKind::Continue => true,
            StatementKind::Target(term) => wanted(term),
            StatementKind::If {
                then, otherwise, ..
            } => {
                *then = writers(then, variables, wanted);
                *otherwise = writers(otherwise, variables, wanted);
                !then.is_empty() || !otherwise.is_empty()
            }
            StatementKind::For { body, .. } | StatementKind::While { body, .. } => {
                *body = writers(body, variables, wanted);
                does_work(body)
            }
            StatementKind::Declare { slot, .. }
            | StatementKind::Bind { slot, .. }
            | StatementKind::Assign { slot, .. } => variables.contains(slot),
            _ => false,
        };
        is_needed.then_some(kept)
    };
    statements.iter().filter_map(pruned).collect()
}

/// Whether some statements do more than leave a loop.
fn does_work(statements: &[Statement]) -> bool {
    statements.iter().any(|statement| match &statement.kind {
        StatementKind::Break | StatementKind::Continue => false,
        StatementKind::If {
            then, otherwise, ..
        } => does_work(then) || does_work(otherwise),
        _ => true,
    })
}

/// Every call in some statements, but for those inside the functions called.
pub fn calls_in<'p>(statements: &'p [Statement], calls: &mut Vec<&'p Expr>) {
    for statement in statements {
        let (exprs, blocks): (Vec<&Expr>, [&[Statement]; 2]) = match &statement.kind {
            StatementKind::Assign { indices, value, .. } => (
                indices
                    .iter()
                    .flat_map(Index::exprs)
                    .chain([value])
                    .collect(),
                [&[], &[]],
            ),
            StatementKind::Bind { value, .. }
            | StatementKind::Target(value)
            | StatementKind::Call(value)
            | StatementKind::Return(Some(value)) => (vec![value], [&[], &[]]),
            StatementKind::If {
                condition,
                then,
                otherwise,
            } => (vec![condition], [then, otherwise]),
            StatementKind::For { body, .. } | StatementKind::While { body, .. } => {
                (Vec::new(), [body, &[]])
            }
            _ => continue,
        };
        exprs
            .into_iter()
            .for_each(|expr| calls_in_expr(expr, calls));
        blocks.into_iter().for_each(|block| calls_in(block, calls));
    }
}

fn calls_in_expr<'p>(expr: &'p Expr, calls: &mut Vec<&'p Expr>) {
    let parts: Vec<&Expr> = match &expr.kind {
        ExprKind::Call(_, arguments) => {
            calls.push(expr);
            arguments.iter().collect()
        }
        ExprKind::Stack(parts) | ExprKind::Tuple(parts) => parts.iter().collect(),
        ExprKind::Index(container, indices) => indices
            .iter()
            .flat_map(Index::exprs)
            .chain([&**container])
            .collect(),
        ExprKind::Conditional(parts) => parts.iter().collect(),
        ExprKind::HigherOrder(call) => call.exprs().collect(),
        ExprKind::After(statements, value) => {
            calls_in(statements, calls);
            vec![value]
        }
        _ => Vec::new(),
    };
    parts
        .into_iter()
        .for_each(|part| calls_in_expr(part, calls));
}
