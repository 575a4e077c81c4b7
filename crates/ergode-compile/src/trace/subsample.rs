//! Replacing the terms that have a row for each observation by a batch of rows.
//!
//! The rows of one [`Template`] are a *stratum*, and each stratum has its share
//! of every batch. The old rows are then used by nothing, unless the program
//! really needs them all.

use super::batch::Stratum;
use super::template::{Search, Template};
use super::{Column, Cycles, Graph, MAX_WIDTH, Site, SiteKind};
use crate::fault::{Outcome, Severity};
use crate::value::Symbol;

impl Graph {
    /// Turns a log density that is not yet simplified into an unbiased estimate
    /// from about `size` rows.
    pub fn subsample(&mut self, size: usize) -> Outcome<Vec<Stratum>> {
        self.spread_terms();
        let dimension = self.sites[0].rows;
        let traced = self.sites.len();
        let cycles = Cycles::find(self);
        let mut templates = Vec::new();
        let mut lone = Vec::new();
        let mut tangled = None;
        for (id, site) in self.sites.iter().enumerate().skip(1) {
            let terms = (0..)
                .zip(&site.weights)
                .filter(|(_, weight)| **weight != 0.0);
            let rows: Column = terms
                .map(|(row, _)| {
                    Symbol {
                        site: id as u32,
                        row,
                    }
                    .into()
                })
                .collect();
            let len = rows.len();
            match (len > 0).then(|| Search::templates(self, &cycles, rows)) {
                // One row may be an observation apart from the rest, or a
                // function of them all.
                Some(Some(found)) if len == 1 => {
                    let is_short =
                        |template: &Template| template.nodes.len() <= MAX_WIDTH + dimension;
                    lone.extend(
                        found
                            .into_iter()
                            .filter(|template| template.has_data && is_short(template)),
                    );
                }
                // The others are priors, which cost no more than the step
                // itself.
                Some(Some(found))
                    if len > dimension || found.iter().any(|template| template.has_data) =>
                {
                    templates.extend(found);
                }
                Some(None) if len > 1 => tangled = tangled.max(Some((len, id))),
                _ => {}
            }
        }
        let total: usize = templates.iter().map(|template| template.rows.len()).sum();
        if let Some((_, id)) =
            tangled.filter(|&(len, _)| 2 * len >= total && (len > 2 * dimension || total == 0))
        {
            let message =
                "these terms depend on earlier rows, as in a recurrence, or have too many shapes";
            return Err(self.blame(id, message.to_owned()));
        }
        if total == 0 {
            self.require_little_shared(traced, 2 * MAX_WIDTH, dimension)?;
            let message =
                "the log density has no sum over rows of data, or all its rows are the same";
            return Err(Severity::Untraceable.fault(message));
        }
        templates.extend(lone);
        self.skip_checks_of_rows(&cycles, &templates);
        let share = |rows: usize| {
            ((size as f64 * rows as f64 / total as f64).round() as usize).clamp(1, rows)
        };
        let strata = templates
            .iter()
            .map(|template| self.add_batch(template, share(template.rows.len())))
            .collect();
        self.require_little_shared(traced, total, dimension)?;
        self.hold(dimension..self.sites[0].rows);
        Ok(strata)
    }

    /// Keeps only the checks that don't read the rows. A batch runs those of
    /// its own densities.
    fn skip_checks_of_rows(&mut self, cycles: &Cycles, templates: &[Template]) {
        let mut is_heavy: Vec<_> = self
            .sites
            .iter()
            .map(|site| site.size() > 2 * self.sites[0].rows)
            .collect();
        templates
            .iter()
            .filter_map(|template| template.rows.site())
            .for_each(|id| is_heavy[id] = true);
        for group in &cycles.groups {
            if group.iter().any(|&id| {
                is_heavy[id] || cycles.sources[id].iter().any(|&source| is_heavy[source])
            }) {
                for &id in group {
                    is_heavy[id] = true;
                    self.sites[id].skips_checks = vec![true; self.sites[id].rows];
                }
            }
        }
    }

    /// Refuses if a step would still run one of the `traced` sites that is
    /// about as long as the data.
    fn require_little_shared(&self, traced: usize, total: usize, dimension: usize) -> Outcome<()> {
        let cycles = Cycles::find(self);
        let runs = |site: &Site| {
            site.weights.iter().any(|&weight| weight != 0.0)
                || site.can_fail() && !site.is_rowwise()
        };
        let mut is_used: Vec<_> = self.sites.iter().map(runs).collect();
        for group in cycles.groups.iter().rev() {
            if !group.iter().any(|&id| is_used[id]) {
                continue;
            }
            for &id in group {
                let site = &self.sites[id];
                if (1..traced).contains(&id)
                    && site.size() > 2 * dimension
                    && 2 * site.size() >= total
                {
                    let message = match site.kind {
                        _ if cycles.cycle[id].is_some() => {
                            "a recurrence here runs through all the rows"
                        }
                        SiteKind::Routine(_) | SiteKind::Take => {
                            "a solver or a matrix operation here takes all the rows at once"
                        }
                        _ => "a value here is computed from all the rows together",
                    };
                    return Err(self.blame(id, message.to_owned()));
                }
                cycles.sources[id]
                    .iter()
                    .for_each(|&source| is_used[source] = true);
            }
        }
        Ok(())
    }
}

impl Site {
    /// How many values it computes, or adds up.
    fn size(&self) -> usize {
        if matches!(self.kind, SiteKind::Sums { .. }) {
            self.columns[0].len()
        } else {
            self.rows
        }
    }
}
