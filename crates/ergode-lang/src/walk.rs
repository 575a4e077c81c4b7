//! The parts of each node of the syntax tree, and walks over them.

use smallvec::{SmallVec, smallvec};

use crate::syntax::{
    BlockKind, Body, Constraint, DeclaredType, Expr, ExprKind, Function, Index, Name, Program,
    Statement, StatementKind,
};

pub(crate) type Parts<'a> = SmallVec<[&'a Expr<'a>; 4]>;
type Names<'a> = SmallVec<[Name<'a>; 2]>;

impl<'a> Program<'a> {
    pub fn block(&self, block: BlockKind) -> &[Statement<'a>] {
        &self.blocks[block as usize]
    }

    /// The statements of each function, and then of each block.
    pub fn bodies(&self) -> impl Iterator<Item = &[Statement<'a>]> {
        let functions = self.functions.iter().map(Function::statements);
        functions.chain(self.blocks.iter().map(Vec::as_slice))
    }

    /// The variables declared at the top level of a block.
    pub fn variables(
        &self,
        block: BlockKind,
    ) -> impl Iterator<Item = (Name<'a>, &DeclaredType<'a>)> {
        self.block(block)
            .iter()
            .filter_map(|statement| match &statement.kind {
                StatementKind::Declare(declared, variables) => Some((declared, variables)),
                _ => None,
            })
            .flat_map(|(declared, variables)| {
                variables.iter().map(|(name, _)| (*name, &**declared))
            })
    }
}

impl<'a> Function<'a> {
    pub fn statements(&self) -> &[Statement<'a>] {
        match &self.body {
            Body::Statements(statements) => statements,
            _ => &[],
        }
    }
}

impl<'a> Statement<'a> {
    /// Its own expressions, without those of the statements in it.
    pub fn exprs(&'a self) -> Parts<'a> {
        use StatementKind::*;
        match &self.kind {
            Declare(declared, variables) => {
                let initial = variables.iter().flat_map(|(_, initial)| initial);
                declared.exprs().into_iter().chain(initial).collect()
            }
            Assign { target, value, .. } => smallvec![target, value],
            Call(call) => call.arguments.iter().collect(),
            Tilde { call, lower, upper } => {
                call.arguments.iter().chain(lower).chain(upper).collect()
            }
            Auto(_, expr) | Target(expr) | Jacobian(expr) => smallvec![expr],
            If { condition, .. } | While { condition, .. } => smallvec![condition],
            For { low, high, .. } => smallvec![low, high],
            ForEach { container, .. } => smallvec![container],
            Return(value) => value.iter().collect(),
            Print(parts) | Reject(parts) | FatalError(parts) => parts.iter().collect(),
            Block(_) | Break | Continue => Parts::new(),
        }
    }

    /// The statements directly in it.
    pub fn inner(&self) -> impl Iterator<Item = &Statement<'a>> + Clone {
        use StatementKind::*;
        let (first, last) = match &self.kind {
            If {
                then, otherwise, ..
            } => (std::slice::from_ref(&**then), otherwise.as_deref()),
            While { body, .. } | For { body, .. } | ForEach { body, .. } => {
                (&[][..], Some(&**body))
            }
            Block(statements) => (&statements[..], None),
            _ => (&[][..], None),
        };
        first.iter().chain(last)
    }

    /// The variables that it declares or assigns to.
    pub fn assigned(&'a self) -> Names<'a> {
        match &self.kind {
            StatementKind::Declare(_, variables) => {
                variables.iter().map(|(name, _)| *name).collect()
            }
            StatementKind::Assign { target, .. } => target.destinations().0,
            _ => Names::new(),
        }
    }

    /// Visits it, and then all the statements within it.
    pub fn walk(&'a self, visit: &mut impl FnMut(&'a Statement<'a>)) {
        visit(self);
        self.inner().for_each(|inner| inner.walk(visit));
    }

    /// Visits every expression within it.
    pub fn walk_exprs(&'a self, visit: &mut impl FnMut(&'a Expr<'a>)) {
        self.walk(&mut |statement| statement.exprs().iter().for_each(|expr| expr.walk(visit)));
    }
}

impl<'a> DeclaredType<'a> {
    /// Its sizes and bounds, and those of its members.
    pub fn exprs(&'a self) -> Parts<'a> {
        let mut exprs = Parts::from_iter(&self.sizes[usize::from(self.inherited)..]);
        if let Constraint::Bounds(pair) | Constraint::Affine(pair) = &self.constraint {
            exprs.extend(pair.iter().flatten());
        }
        exprs.extend(self.members.iter().flat_map(DeclaredType::exprs));
        exprs
    }
}

impl<'a> Expr<'a> {
    /// The expressions directly in it, from left to right.
    pub fn parts(&'a self) -> Parts<'a> {
        use ExprKind::*;
        match &self.kind {
            Int(_) | Real(_) | Imaginary(_) | Text(_) | Variable(_) | Target => Parts::new(),
            Call(call) => call.arguments.iter().collect(),
            Unary(_, operand) | Member(operand, _) => smallvec![&**operand],
            Binary(_, operands) => operands.iter().collect(),
            Conditional(parts) => parts.iter().collect(),
            Array(elements) | Row(elements) | Tuple(elements) => elements.iter().collect(),
            Index(container, indices) => {
                let ends = indices.iter().flat_map(self::Index::exprs);
                [&**container].into_iter().chain(ends).collect()
            }
        }
    }

    /// Visits it, and then all the expressions within it.
    pub fn walk(&'a self, visit: &mut impl FnMut(&'a Expr<'a>)) {
        visit(self);
        self.parts().into_iter().for_each(|part| part.walk(visit));
    }

    /// For the left of an assignment: the variables written, and the indices read.
    pub fn destinations(&'a self) -> (Names<'a>, Parts<'a>) {
        let (mut written, mut read) = (Names::new(), Parts::new());
        let mut pending: Parts = smallvec![self];
        while let Some(expr) = pending.pop() {
            let span = expr.span;
            match &expr.kind {
                &ExprKind::Variable(text) => written.push(Name { text, span }),
                ExprKind::Index(container, indices) => {
                    pending.push(container);
                    read.extend(indices.iter().flat_map(Index::exprs));
                }
                _ => pending.extend(expr.parts()),
            }
        }
        (written, read)
    }
}

impl<'a> Index<'a> {
    fn exprs(&self) -> impl Iterator<Item = &Expr<'a>> {
        let ends = match self {
            Index::At(index) => [Some(index), None],
            Index::Range(low, high) => [low.as_ref(), high.as_ref()],
        };
        ends.into_iter().flatten()
    }
}
