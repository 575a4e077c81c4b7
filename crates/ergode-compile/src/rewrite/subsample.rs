//! Replacing the terms that have a row for each observation by a batch of rows.
//!
//! The rows of one [`Template`] are a *stratum*, and each stratum has its share
//! of every batch. The old rows are then used by nothing, unless the program
//! really needs them all.

use super::batch::{Stratum, add_batch};
use super::template::{Search, Template};
use crate::fault::{Outcome, Severity};
use crate::graph::{Column, Cycles, Graph, MAX_WIDTH, Site, SiteKind};
use crate::value::SiteId;

/// Turns a log density whose terms are spread into an unbiased estimate from
/// about `size` rows.
pub fn subsample(graph: &mut Graph, size: usize) -> Outcome<Vec<Stratum>> {
    let dimension = graph.inputs();
    let traced = graph.sites.next_id();
    let cycles = Cycles::find(graph);
    let mut templates = Vec::new();
    let mut lone = Vec::new();
    let mut tangled = None;
    for (id, site) in graph.sites.iter().skip(1) {
        let rows = Column::of_rows(id, site.weighted_rows());
        let len = rows.len();
        match (len > 0).then(|| Search::templates(graph, &cycles, rows)) {
            // One row may be an observation apart from the rest, or a
            // function of them all.
            Some(Some(found)) if len == 1 => {
                let is_short = |template: &Template| template.nodes.len() <= MAX_WIDTH + dimension;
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
        return Err(graph.blame(id, message.to_owned()));
    }
    if total == 0 {
        require_little_shared(graph, traced, 2 * MAX_WIDTH, dimension)?;
        let message = "the log density has no sum over rows of data, or all its rows are the same";
        return Err(Severity::Untraceable.fault(message));
    }
    templates.extend(lone);
    skip_checks_of_rows(graph, &cycles, &templates);
    let share =
        |rows: usize| ((size as f64 * rows as f64 / total as f64).round() as usize).clamp(1, rows);
    let strata = templates
        .iter()
        .map(|template| add_batch(graph, template, share(template.rows.len())))
        .collect();
    require_little_shared(graph, traced, total, dimension)?;
    graph.hold(dimension..graph.inputs());
    Ok(strata)
}

/// Keeps only the checks that don't read the rows. A batch runs those of
/// its own densities.
fn skip_checks_of_rows(graph: &mut Graph, cycles: &Cycles, templates: &[Template]) {
    let mut is_heavy = graph.sites.map(|site| size(site) > 2 * graph.inputs());
    for id in templates.iter().filter_map(|template| template.rows.site()) {
        is_heavy[id] = true;
    }
    for group in cycles.components.values() {
        if group
            .iter()
            .any(|&id| is_heavy[id] || cycles.sources[id].iter().any(|&source| is_heavy[source]))
        {
            for &id in group {
                is_heavy[id] = true;
                graph.sites[id].skips_checks = vec![true; graph.sites[id].rows];
            }
        }
    }
}

/// Refuses if a step would still run one of the `traced` sites that is
/// about as long as the data.
fn require_little_shared(
    graph: &Graph,
    traced: SiteId,
    total: usize,
    dimension: usize,
) -> Outcome<()> {
    let cycles = Cycles::find(graph);
    let runs = |site: &Site| {
        site.weights.iter().any(|&weight| weight != 0.0) || site.can_fail() && !site.is_rowwise()
    };
    let mut is_used = graph.sites.map(runs);
    for group in cycles.components.values().rev() {
        if !group.iter().any(|&id| is_used[id]) {
            continue;
        }
        for &id in group {
            let site = &graph.sites[id];
            if id != SiteId::INPUTS
                && id < traced
                && size(site) > 2 * dimension
                && 2 * size(site) >= total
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
                return Err(graph.blame(id, message.to_owned()));
            }
            for &source in &cycles.sources[id] {
                is_used[source] = true;
            }
        }
    }
    Ok(())
}

/// How many values it computes, or adds up.
fn size(site: &Site) -> usize {
    if matches!(site.kind, SiteKind::Sums { .. }) {
        site.columns[0].len()
    } else {
        site.rows
    }
}
