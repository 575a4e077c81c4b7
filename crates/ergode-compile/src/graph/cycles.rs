//! The groups of sites that feed each other, which is how a recurrence shows in
//! the graph.

use super::{Graph, Site};
use crate::entity::{EntityVec, entity};
use crate::value::SiteId;

entity!(
    /// A strongly connected component of the graph.
    ComponentId, "component"
);

pub struct Cycles {
    /// The sites that each site's operands come from.
    pub sources: EntityVec<SiteId, Vec<SiteId>>,
    /// Each comes after those that it depends on.
    pub components: EntityVec<ComponentId, Vec<SiteId>>,
    /// Each site's component, if that is a cycle.
    pub cycle: EntityVec<SiteId, Option<ComponentId>>,
}

impl Cycles {
    /// Tarjan's algorithm.
    pub fn find(graph: &Graph) -> Cycles {
        let mut cycles = Cycles {
            sources: graph.sites.map(Site::sources),
            components: EntityVec::default(),
            cycle: graph.sites.map(|_| None),
        };
        let mut low = graph.sites.map(|_| None);
        let mut open = Vec::new();
        for site in graph.sites.ids() {
            cycles.visit(site, &mut low, &mut open);
        }
        cycles
    }

    /// The lowest place in `open` that `site` reaches, or `usize::MAX` once its
    /// component is closed.
    fn visit(
        &mut self,
        site: SiteId,
        low: &mut EntityVec<SiteId, Option<usize>>,
        open: &mut Vec<SiteId>,
    ) -> usize {
        if let Some(known) = low[site] {
            return known;
        }
        let place = open.len();
        open.push(site);
        low[site] = Some(place);
        let mut reached = usize::MAX;
        for index in 0..self.sources[site].len() {
            let source = self.sources[site][index];
            reached = reached.min(self.visit(source, low, open));
        }
        if reached < place {
            return reached;
        }
        let members = open.split_off(place);
        let cycle = (reached == place).then_some(self.components.next_id());
        for &member in &members {
            low[member] = Some(usize::MAX);
            self.cycle[member] = cycle;
        }
        self.components.push(members);
        usize::MAX
    }
}
