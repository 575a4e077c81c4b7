//! Taking sums apart, so that every density is a term of its own with a weight.
//!
//! A term's adjoint is known beforehand, so its value and its derivative take
//! one loop. How the user added things up, with `sum`, `lp += ...` or a
//! vectorised density, should make no difference.

use super::collapse::normal_density;
use crate::graph::{Cycles, Graph, Site, SiteKind};
use crate::scalar::Op;
use crate::value::{SiteId, Symbol};

/// Sites this short are not worth a loop of their own.
const FEW_ROWS: usize = 4;

fn is_sum(site: &Site) -> bool {
    matches!(site.kind, SiteKind::Fold(Op::Add) | SiteKind::Sums { .. })
}

fn may_be_linear(site: &Site) -> bool {
    is_sum(site)
        || matches!(
            site.kind,
            SiteKind::Op(Op::Add | Op::Subtract | Op::NEGATE | Op::Multiply | Op::Divide)
                | SiteKind::Dot
        )
}

pub fn spread_terms(graph: &mut Graph) {
    let cycles = Cycles::find(graph);
    // The two sides of `y * eta - log1p_exp(eta)` are better off in one
    // loop, so long columns of plain arithmetic stay whole unless there is
    // a sum or a normal density behind them.
    let mut spreads = graph.sites.map(|_| false);
    for group in cycles
        .components
        .values()
        .filter(|group| group.iter().all(|&id| may_be_linear(&graph.sites[id])))
    {
        for &id in group {
            let site = &graph.sites[id];
            let behind = cycles.sources[id].iter().any(|&source| {
                (spreads[source] && graph.sites[source].rows > FEW_ROWS)
                    || normal_density(&graph.sites[source]).is_some()
            });
            spreads[id] =
                is_sum(site) || site.rows <= FEW_ROWS || cycles.cycle[id].is_some() || behind;
        }
    }
    for group in cycles
        .components
        .values()
        .rev()
        .filter(|group| spreads[group[0]])
    {
        spread(graph, group, |site| {
            cycles.cycle[site].is_some() && cycles.cycle[site] == cycles.cycle[group[0]]
        });
    }
}

fn spread(graph: &mut Graph, group: &[SiteId], in_group: impl Fn(SiteId) -> bool) {
    let weighted = |&id: &SiteId| {
        let rows = graph.sites[id].weighted_rows();
        rows.map(move |row| Symbol::new(id, row))
    };
    let mut pending: Vec<Symbol> = group.iter().flat_map(weighted).collect();
    // A weight is right wherever it is left, so tangled recurrences can be
    // given up on.
    let mut budget = 4 * group.iter().map(|&id| graph.sites[id].rows).sum::<usize>();
    let mut parts = Vec::new();
    while budget > 0
        && let Some(Symbol { site, row }) = pending.pop()
    {
        budget -= 1;
        let site = &mut graph.sites[site];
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
                let weights = &graph.sites[symbol.site].weights;
                in_group(symbol.site)
                    && weights
                        .get(symbol.row as usize)
                        .is_none_or(|&old| old == 0.0)
            };
            pending.extend(part.symbol().filter(idle));
            graph.weigh(part, weight * factor);
        }
    }
}
