//! The first and second partial derivatives of one site's operation, as
//! formulas in its operands.

use std::rc::Rc;

use crate::arithmetic::{Arithmetic, Key};
use crate::graph::{Column, Graph, Held, Site, SiteKind};
use crate::scalar::{
    Adjoint, Adjoints, Exprs, Formula, FormulaName, Id, Node, Numbers, Op, Primitive,
};
use crate::value::Scalar;

/// Those that are not zero, by the columns that they are taken by.
#[derive(Default)]
pub(super) struct Partials {
    pub first: Vec<(usize, Partial)>,
    /// A mixed partial appears once.
    pub second: Vec<([usize; 2], Partial)>,
}

pub(super) struct Partial {
    formula: Rc<Formula>,
    /// The columns that it reads.
    reads: Vec<usize>,
    /// Whether it is just the one column that it reads.
    is_operand: bool,
}

impl Partials {
    /// They are by the columns that are not `fixed`. It is `None` if some
    /// function in a row has no third derivative.
    pub fn of(site: &Site, fixed: &Held) -> Option<Partials> {
        let SiteKind::Call(formula) = &site.kind else {
            return Partials::of_formula(site, None, fixed);
        };
        // The careful side of a rare case may have no third derivative, and the
        // ordinary side is the same function.
        let mut formulas = [Some(&**formula), formula.ordinary.as_deref()]
            .into_iter()
            .flatten();
        formulas.find_map(|formula| Partials::of_formula(site, Some(formula), fixed))
    }

    fn of_formula(site: &Site, formula: Option<&Formula>, fixed: &Held) -> Option<Partials> {
        let mut exprs = Exprs::default();
        let mut partials = Partials::default();
        // A known exponent makes a power a product, whose higher derivatives
        // are right at zero.
        let leaves = (0..)
            .zip(&site.columns)
            .map(|(index, column)| match column {
                Column::Uniform { scalar, .. } if let Some(number) = scalar.number() => {
                    exprs.constant(number)
                }
                _ => exprs.leaf(index, false, !column.is_data()),
            });
        let leaves: Vec<Id> = leaves.collect();
        let varies: Vec<bool> = site
            .columns
            .iter()
            .map(|column| fixed.lets_through(column))
            .collect();
        let value = match &site.kind {
            SiteKind::Op(op) => exprs.apply(
                *op,
                [0, 1, 2].map(|i| leaves.get(i).copied().unwrap_or(Id::ZERO)),
            ),
            SiteKind::Fold(op) => leaves[1..]
                .iter()
                .fold(leaves[0], |a, &b| exprs.binary(*op, a, b)),
            SiteKind::Call(_) => formula?.eval(&mut exprs, &leaves).0[0],
            _ => unreachable!("other sites are sums of products, or have no value"),
        };
        for (a, slope) in gradient(&mut exprs, value)?
            .into_iter()
            .filter(|&(a, _)| varies[a])
        {
            partials.first.push((a, Partial::new(&exprs, slope)));
            for (b, curvature) in gradient(&mut exprs, slope)?
                .into_iter()
                .filter(|&(b, _)| b >= a && varies[b])
            {
                is_differentiable(&exprs, curvature).then_some(())?;
                partials
                    .second
                    .push(([a, b], Partial::new(&exprs, curvature)));
            }
        }
        Some(partials)
    }
}

impl Partial {
    fn new(exprs: &Exprs, id: Id) -> Partial {
        let reads = exprs
            .reach([id], |_| true)
            .into_iter()
            .filter_map(|id| exprs.input(id))
            .collect();
        let formula = Formula::new(
            FormulaName::Other("partial".to_owned()),
            exprs.clone(),
            vec![id],
            Vec::new(),
            false,
        );
        Partial {
            formula: Rc::new(formula),
            reads,
            is_operand: exprs.input(id).is_some(),
        }
    }

    /// Its value in a row with these operands.
    pub fn at(&self, graph: &mut Graph, key: Key, operands: &[Scalar]) -> Scalar {
        if self.is_operand {
            return operands[self.reads[0]];
        }
        // With the rest blanked, rows that agree in what it reads become one.
        let mut read = vec![Scalar::ZERO; operands.len()];
        for &column in &self.reads {
            read[column] = operands[column];
        }
        match read
            .iter()
            .map(|operand| operand.number())
            .collect::<Option<Vec<_>>>()
        {
            Some(numbers) => self.formula.eval(&mut Numbers, &numbers).0[0].into(),
            None => graph.call(key, &self.formula, &read),
        }
    }
}

fn is_differentiable(exprs: &Exprs, id: Id) -> bool {
    let is_last = |id| {
        matches!(
            exprs.node(id),
            Node::Apply(Op::Slope(..) | Op::Primitive(Primitive::Tetragamma), _)
        )
    };
    !exprs
        .reach([id], |id| exprs.is_active(id))
        .into_iter()
        .any(|id| exprs.is_active(id) && is_last(id))
}

fn gradient(exprs: &mut Exprs, id: Id) -> Option<Vec<(usize, Id)>> {
    is_differentiable(exprs, id).then_some(())?;
    let mut adjoints = Adjoints::default();
    adjoints.add(exprs, id, Adjoint::always(Id::ONE));
    let arrived = adjoints.sweep(exprs, Id::ZERO, |_, _| true);
    arrived
        .into_iter()
        .map(|(leaf, adjoint)| Some((exprs.input(leaf)?, adjoint.settle(exprs))))
        .collect()
}
