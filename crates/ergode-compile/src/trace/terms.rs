//! Taking sums apart, so that every density is a term of its own with a weight.
//!
//! A term's adjoint is known beforehand, so its value and its derivative take
//! one loop. How the user added things up, with `sum`, `lp += ...` or a
//! vectorised density, should make no difference.

use super::{Cycles, Graph, Site, SiteKind};
use crate::scalar::Op;
use crate::value::{Scalar, Symbol};

/// Sites this short are not worth a loop of their own.
const FEW_ROWS: usize = 4;

impl Site {
    /// Appends the parts of a row that is a sum of scalars with known factors,
    /// or returns false.
    #[inline]
    pub(super) fn linear_parts(&self, row: usize, parts: &mut Vec<(Scalar, f64)>) -> bool {
        let columns = &self.columns;
        let start = parts.len();
        let operand = |index: usize| columns[index].get(row);
        let mut product = |a: Scalar, b: Scalar| {
            let part = b
                .number()
                .map(|factor| (a, factor))
                .or_else(|| a.number().map(|factor| (b, factor)));
            part.filter(|(_, factor)| factor.is_finite())
                .map(|part| parts.push(part))
                .is_some()
        };
        let plus = Scalar::ONE;
        let minus = Scalar::from(-1.0);
        let linear = match &self.kind {
            SiteKind::Op(Op::Add) | SiteKind::Fold(Op::Add) => {
                (0..columns.len()).all(|index| product(operand(index), plus))
            }
            SiteKind::Op(Op::Subtract) => product(operand(0), plus) && product(operand(1), minus),
            SiteKind::Op(Op::NEGATE) => product(operand(0), minus),
            SiteKind::Op(Op::Multiply) | SiteKind::Dot => {
                let half = columns.len() / 2;
                (0..half).all(|index| product(operand(index), operand(half + index)))
            }
            SiteKind::Op(Op::Divide) => operand(1)
                .number()
                .is_some_and(|by| product(operand(0), by.recip().into())),
            SiteKind::Sums { ends } => {
                Site::segment(ends, row).all(|at| product(columns[0].get(at), columns[1].get(at)))
            }
            _ => false,
        };
        if !linear {
            parts.truncate(start);
        }
        linear
    }

    fn is_sum(&self) -> bool {
        matches!(self.kind, SiteKind::Fold(Op::Add) | SiteKind::Sums { .. })
    }

    fn may_be_linear(&self) -> bool {
        self.is_sum()
            || matches!(
                self.kind,
                SiteKind::Op(Op::Add | Op::Subtract | Op::NEGATE | Op::Multiply | Op::Divide)
                    | SiteKind::Dot
            )
    }
}

impl Graph {
    pub(super) fn spread_terms(&mut self) {
        let cycles = Cycles::find(self);
        // The two sides of `y * eta - log1p_exp(eta)` are better off in one
        // loop, so long columns of plain arithmetic stay whole unless there is
        // a sum or a normal density behind them.
        let mut spreads = vec![false; self.sites.len()];
        for group in cycles
            .groups
            .iter()
            .filter(|group| group.iter().all(|&id| self.sites[id].may_be_linear()))
        {
            for &id in group {
                let site = &self.sites[id];
                let behind = cycles.sources[id].iter().any(|&source| {
                    (spreads[source] && self.sites[source].rows > FEW_ROWS)
                        || self.sites[source].normal().is_some()
                });
                spreads[id] =
                    site.is_sum() || site.rows <= FEW_ROWS || cycles.cycle[id].is_some() || behind;
            }
        }
        for group in cycles.groups.iter().rev().filter(|group| spreads[group[0]]) {
            self.spread(group, |site| {
                cycles.cycle[site].is_some() && cycles.cycle[site] == cycles.cycle[group[0]]
            });
        }
    }

    fn spread(&mut self, group: &[usize], in_group: impl Fn(usize) -> bool) {
        let weighted = |&id: &usize| {
            let rows = (0..)
                .zip(&self.sites[id].weights)
                .filter(|(_, weight)| **weight != 0.0);
            rows.map(move |(row, _)| Symbol {
                site: id as u32,
                row,
            })
        };
        let mut pending: Vec<Symbol> = group.iter().flat_map(weighted).collect();
        // A weight is right wherever it is left, so tangled recurrences can be
        // given up on.
        let mut budget = 4 * group.iter().map(|&id| self.sites[id].rows).sum::<usize>();
        let mut parts = Vec::new();
        while budget > 0
            && let Some(Symbol { site, row }) = pending.pop()
        {
            budget -= 1;
            let site = &mut self.sites[site as usize];
            parts.clear();
            // A factor of zero would lose a part that is not finite.
            if !site.linear_parts(row as usize, &mut parts)
                || parts.iter().any(|&(_, factor)| factor == 0.0)
            {
                continue;
            }
            let weight = std::mem::take(&mut site.weights[row as usize]);
            for &(part, factor) in parts.iter().filter(|_| weight != 0.0) {
                let idle = |symbol: &Symbol| {
                    let weights = &self.sites[symbol.site as usize].weights;
                    in_group(symbol.site as usize)
                        && weights
                            .get(symbol.row as usize)
                            .is_none_or(|&old| old == 0.0)
                };
                pending.extend(part.symbol().filter(idle));
                self.weigh(part, weight * factor);
            }
        }
    }
}
