//! Which rows are worst, and which fit in the page.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;

use serde::Serialize;

use super::density::{Bins, peak};
use super::levels::{Extent, Levels};
use super::plots::Plots;
use super::sampler::SamplerPlots;
use super::{json, shortened};
use crate::summary::line;
use crate::{ProblemKind, Row, Summary};

/// This many of the worst rows get a place before the worst element of each
/// variable does.
const FIRST: usize = 100;
const NAME_LENGTH: usize = 200;
const THUMBNAIL_BINS: usize = 21;

/// A row of the page's table.
#[derive(Serialize)]
pub(super) struct Listing {
    name: String,
    /// The estimates as the terminal shows them, with spaces between.
    cells: String,
    /// Its place when the worst come first.
    place: usize,
    /// Whether it is known not to be a parameter.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    derived: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<ProblemKind>,
    /// How many of its draws are NaN or infinite, if any are.
    #[serde(skip_serializing_if = "Option::is_none")]
    non_finite: Option<NonZeroUsize>,
    /// A small histogram.
    #[serde(skip_serializing_if = "Option::is_none")]
    shape: Option<Levels>,
    #[serde(skip_serializing_if = "Option::is_none")]
    plots: Option<Box<Plots>>,
    #[serde(skip)]
    has_room_for_plots: bool,
}

impl Listing {
    pub fn draw(&mut self, row: &Row, draws: &[&[f64]], sampler: &SamplerPlots) {
        let Some(span) = Extent::of(draws).filter(|_| varies(row)) else {
            return;
        };
        let bins = Bins::of(row, span, 0.5, THUMBNAIL_BINS);
        let shares = bins.shares(draws);
        self.shape = Some(Levels::new(Extent(0.0, peak(&shares)), shares));
        self.plots = self
            .has_room_for_plots
            .then(|| Box::new(Plots::new(row, draws, span, sampler)));
    }
}

fn varies(row: &Row) -> bool {
    row.estimates.sd != 0.0
}

/// An entry for each row of the summary, if it is listed. The table may take
/// half of `bytes`, and plots the rest.
pub(super) fn select(summary: &Summary, bytes: usize, plot_bytes: usize) -> Vec<Option<Listing>> {
    let rows = &summary.variables;
    // The verdict lists the gravest problems first, and in each the worst rows
    // first.
    let mut blamed: HashMap<&str, (usize, Vec<ProblemKind>)> = HashMap::new();
    for problem in &summary.verdict.problems {
        for name in &problem.variables {
            let place = blamed.len();
            let (_, kinds) = blamed.entry(name).or_insert((place, Vec::new()));
            kinds.push(problem.kind);
            kinds.dedup();
        }
    }
    let mut order: Vec<usize> = (0..rows.len()).collect();
    order.sort_by_cached_key(|&index| {
        let row = &rows[index];
        let place = blamed
            .get(&*row.name)
            .map_or(usize::MAX, |(place, _)| *place);
        (place, row.ess().is_nan(), row.ess() as u64, !varies(row))
    });
    // So that thousands of poor elements don't crowd out the scale that they
    // share.
    let mut seen = HashSet::new();
    let mut queue = order.into_iter().enumerate().collect::<Vec<_>>();
    queue.sort_by_cached_key(|&(place, index)| {
        !seen.insert(rows[index].variable()) && place >= FIRST
    });

    let mut listings: Vec<Option<Listing>> = rows.iter().map(|_| None).collect();
    let mut used = 0;
    for &(place, index) in &queue {
        let row = &rows[index];
        let listing = Listing {
            name: shortened(row.shown(), NAME_LENGTH),
            cells: line(row)[1..].join(" "),
            place,
            derived: row.parameter == Some(false),
            problems: blamed
                .get(&*row.name)
                .map(|(_, kinds)| kinds.clone())
                .unwrap_or_default(),
            non_finite: NonZeroUsize::new(row.non_finite),
            shape: None,
            plots: None,
            has_room_for_plots: false,
        };
        used += json(&listing).len() + r#","shape":"#.len() + Levels::bytes(THUMBNAIL_BINS);
        listings[index] = Some(listing);
        if used > bytes / 2 {
            break;
        }
    }
    let varying = queue.iter().filter(|&&(_, index)| varies(&rows[index]));
    for &(_, index) in varying.take((bytes - used) / plot_bytes) {
        for listing in listings[index].iter_mut() {
            listing.has_room_for_plots = true;
        }
    }
    listings
}
