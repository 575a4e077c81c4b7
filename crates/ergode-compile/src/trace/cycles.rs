//! The groups of sites that feed each other, which is how a recurrence shows in
//! the graph.

use super::Graph;

pub struct Cycles {
    /// By site: the sites that its operands come from.
    pub sources: Vec<Vec<usize>>,
    /// The strongly connected components, each after those that it depends on.
    pub groups: Vec<Vec<usize>>,
    /// By site: its group, if that is a cycle.
    pub cycle: Vec<Option<usize>>,
}

impl Cycles {
    /// Tarjan's algorithm.
    pub fn find(graph: &Graph) -> Cycles {
        let len = graph.sites.len();
        let sources = graph.sites.iter().map(|site| site.sources()).collect();
        let mut cycles = Cycles {
            sources,
            groups: Vec::new(),
            cycle: vec![None; len],
        };
        let mut low = vec![None; len];
        let mut open = Vec::new();
        for site in 0..len {
            cycles.visit(site, &mut low, &mut open);
        }
        cycles
    }

    /// The lowest place in `open` that `site` reaches, or `usize::MAX` once its
    /// group is closed.
    fn visit(&mut self, site: usize, low: &mut [Option<usize>], open: &mut Vec<usize>) -> usize {
        if let Some(known) = low[site] {
            return known;
        }
        let place = open.len();
        open.push(site);
        low[site] = Some(place);
        let reached = (0..self.sources[site].len())
            .map(|index| self.visit(self.sources[site][index], low, open))
            .min();
        let reached = reached.unwrap_or(usize::MAX);
        if reached < place {
            return reached;
        }
        let group = open.split_off(place);
        for &member in &group {
            low[member] = Some(usize::MAX);
            self.cycle[member] = (reached == place).then_some(self.groups.len());
        }
        self.groups.push(group);
        usize::MAX
    }
}
