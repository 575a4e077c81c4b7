//! The planner's cost model: which sites to store, which to compute in place,
//! and which as scalars.
//!
//! Costs are counted, never timed, so that draws depend only on the seed. The
//! unit is that of [`Op::cost`].

use super::Goal;
use crate::entity::EntityVec;
use crate::graph::{Column, ComponentId, Cycles, Graph, Site, SiteKind};
use crate::scalar::Op;
use crate::value::SiteId;

/// Reading a vector and adding to its adjoint, from adjacent slots and from
/// scattered ones.
const STREAM: f64 = 4.0;
const GATHER: f64 = 40.0;
/// What a loop costs beyond its body: entry, reductions and stalls.
const LOOP: f64 = 60.0;
/// A recurrence with no more rows than this is written out as scalar code.
const SHORT_RECURRENCE: usize = 64;

/// How many sites back a check looks for a loop to join.
const CHECK_REACH: usize = 16;

pub struct CostModel {
    pub lanes: usize,
    pub cycles: Cycles,
    /// Whether each site gets slots of its own. This only grows.
    pub stored: EntityVec<SiteId, bool>,
    /// Whether each site is always scalar code.
    pub small: EntityVec<SiteId, bool>,
    /// For each site, the sites of pure checks whose row `r` depends on its row
    /// `r`.
    pub checks_on: EntityVec<SiteId, Vec<SiteId>>,
    work: EntityVec<SiteId, Work>,
}

/// The cost of a vector of rows, with everything that would be computed in
/// place for them.
#[derive(Debug, Clone, Copy, Default)]
struct Work {
    arithmetic: f64,
    streams: f64,
    gathers: f64,
}

impl Work {
    /// When what would be adjacent costs `access`.
    fn cost(self, access: f64) -> f64 {
        self.arithmetic + self.streams * access + self.gathers * GATHER
    }
}

impl CostModel {
    pub fn new(graph: &Graph, goal: Goal<'_>, lanes: usize) -> CostModel {
        let mut costs = CostModel {
            lanes,
            cycles: Cycles::find(graph),
            stored: graph.sites.map(|_| false),
            small: graph.sites.map(|_| false),
            checks_on: graph.sites.map(|_| Vec::new()),
            work: graph.sites.map(|_| Work::default()),
        };
        for symbol in goal.outputs(graph).iter().filter_map(|it| it.symbol()) {
            costs.stored[symbol.site] = true;
        }
        for component in costs.cycles.components.ids() {
            let group = costs.cycles.components[component].clone();
            let rows: usize = group.iter().map(|&id| graph.sites[id].rows).sum();
            let rowwise = group.iter().all(|&id| graph.sites[id].is_rowwise());
            for &id in &group {
                costs.work[id] = costs.measure(graph, &graph.sites[id]);
                let cyclic = costs.cycles.cycle[id].is_some();
                costs.small[id] = rowwise
                    && if cyclic {
                        rows <= SHORT_RECURRENCE
                    } else {
                        costs.prefers_scalars(id, rows)
                    };
            }
        }
        costs.cut_cycles(graph);
        costs.find_checks(graph);
        costs
    }

    /// The cycle that a site runs in a row at a time, if any.
    pub fn recurrence(&self, site: SiteId) -> Option<ComponentId> {
        self.cycles.cycle[site].filter(|_| !self.small[site])
    }

    /// Whether code outside a recurrence must load the site's rows.
    pub fn is_kept(&self, graph: &Graph, site: SiteId) -> bool {
        !self.small[site]
            && (self.stored[site]
                || !graph.sites[site].is_rowwise()
                || self.recurrence(site).is_some())
    }

    pub fn prefers_scalars(&self, site: SiteId, rows: usize) -> bool {
        let arithmetic = self.work[site].arithmetic;
        self.small[site] || rows == 1 || (rows <= 4 && (rows - 1) as f64 * arithmetic <= 2.0 * LOOP)
    }

    /// Whether to compute another row as a scalar, which would make `count` of
    /// them.
    pub fn takes_scalar(&self, graph: &Graph, site: SiteId, count: usize) -> bool {
        let spared = count as f64 - graph.sites[site].rows.div_ceil(self.lanes) as f64;
        self.small[site]
            || (!self.is_kept(graph, site)
                && spared * (self.work[site].arithmetic + 1.0) <= 2.0 * LOOP)
    }

    /// Whether to compute `column` in place, after `earlier` rows of its site
    /// already were.
    pub fn is_worth_inlining(
        &self,
        graph: &Graph,
        site: SiteId,
        column: &Column,
        earlier: usize,
    ) -> bool {
        let wanted = (earlier + column.len()) as f64;
        let rows = graph.sites[site].rows as f64;
        let work = self.work[site];
        if self.recurrence(site).is_some() {
            return (wanted - rows) * (work.arithmetic + STREAM) <= 2.0 * STREAM * wanted;
        }
        let access = if column.is_contiguous() {
            STREAM
        } else {
            GATHER
        };
        let storing =
            rows * (work.cost(STREAM) + 2.0 * STREAM) + wanted * access + LOOP * self.lanes as f64;
        wanted * work.cost(access) <= storing
    }

    /// Whether it matters that this many rows were computed elsewhere before a
    /// site was stored.
    pub fn was_wasted(&self, site: SiteId, inlined: usize, scalars: usize) -> bool {
        let vectors = (inlined.div_ceil(self.lanes) + scalars) as f64;
        !self.small[site] && vectors * self.work[site].arithmetic > LOOP / 2.0
    }

    fn measure(&self, graph: &Graph, site: &Site) -> Work {
        let columns = &site.columns;
        let arithmetic = match &site.kind {
            SiteKind::Op(op) => op.cost(),
            SiteKind::Call(formula) => formula.cost(|input| {
                !columns[input].is_data()
                    && (site.rows == 1 || !matches!(columns[input], Column::Uniform { .. }))
            }),
            _ => columns.len() as f64 * Op::Add.cost(),
        };
        let mut work = Work {
            arithmetic,
            ..Work::default()
        };
        for column in columns
            .iter()
            .filter(|column| !column.is_data() && !matches!(column, Column::Uniform { .. }))
        {
            let inlined = column.site().filter(|&source| {
                !self.is_kept(graph, source)
                    && !self.small[source]
                    && column.len() <= 2 * graph.sites[source].rows
            });
            let inner = inlined.map_or(
                Work {
                    streams: 1.0,
                    ..Work::default()
                },
                |source| self.work[source],
            );
            work.arithmetic += inner.arithmetic;
            work.gathers += inner.gathers;
            if column.is_contiguous() {
                work.streams += inner.streams;
            } else {
                work.gathers += inner.streams;
            }
        }
        // Shared operands are counted once for each path to them, which must
        // not run away.
        Work {
            arithmetic: work.arithmetic.min(1e4),
            streams: work.streams.min(64.0),
            gathers: work.gathers.min(64.0),
        }
    }

    fn find_checks(&mut self, graph: &Graph) {
        let mut is_used = graph.sites.map(|_| false);
        self.cycles
            .sources
            .values()
            .flatten()
            .for_each(|&source| is_used[source] = true);
        for (check, site) in graph.sites.iter() {
            if !site.can_fail()
                || !site.is_rowwise()
                || is_used[check]
                || !site.weights.is_empty()
                || self.stored[check]
            {
                continue;
            }
            let mut found = vec![check];
            for next in 0..CHECK_REACH {
                let Some(&consumer) = found.get(next) else {
                    break;
                };
                for column in graph.sites[consumer]
                    .columns
                    .iter()
                    .filter(|column| column.is_contiguous())
                {
                    let aligned = |&source: &SiteId| {
                        graph.sites[source].rows == site.rows && !self.is_kept(graph, source)
                    };
                    found.extend(
                        column
                            .site()
                            .filter(aligned)
                            .filter(|source| !found.contains(source)),
                    );
                }
            }
            for &source in &found[1..] {
                self.checks_on[source].push(check);
            }
        }
    }

    /// Stores enough of each recurrence that what is left to compute in place
    /// has no cycle.
    fn cut_cycles(&mut self, graph: &Graph) {
        for (id, site) in graph.sites.iter() {
            let is_term = site.weights.iter().any(|&weight| weight != 0.0);
            self.stored[id] |= self.recurrence(id).is_some() && (is_term || !site.is_rowwise());
            let needs_slots = matches!(site.kind, SiteKind::Take | SiteKind::Routine(_));
            for &source in &self.cycles.sources[id] {
                let recurrence = self.recurrence(source);
                self.stored[source] |=
                    recurrence.is_some() && (needs_slots || recurrence != self.recurrence(id));
            }
        }
        let mut open = graph.sites.map(|_| None);
        for site in graph.sites.ids().rev() {
            self.cut_from(site, &mut open);
        }
    }

    /// A depth-first search, in which a site is `Some(true)` while it is on the
    /// path.
    fn cut_from(&mut self, site: SiteId, open: &mut EntityVec<SiteId, Option<bool>>) {
        if self.recurrence(site).is_none() || self.stored[site] || open[site].is_some() {
            self.stored[site] |= open[site] == Some(true);
            return;
        }
        open[site] = Some(true);
        for index in 0..self.cycles.sources[site].len() {
            self.cut_from(self.cycles.sources[site][index], open);
        }
        open[site] = Some(false);
    }
}
