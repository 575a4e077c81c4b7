//! Which rows are worst, and which fit in the page.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;

use serde::Serialize;

use super::confidential::may_be_data;
use super::density::{Bins, peak};
use super::levels::{Extent, Levels};
use super::plots::{Detail, Plots};
use super::sampler::SamplerPlots;
use super::{json, shortened};
use crate::summary::line;
use crate::{ProblemKind, Row, Summary};

/// This many of the worst rows get a place before the worst element of each
/// variable does.
const FIRST: usize = 100;
/// This many rows are plotted in full detail, however many others want room.
const DETAILED: usize = 40;
const NAME_LENGTH: usize = 200;
const THUMBNAIL_BINS: usize = 21;

/// A row of the page's table.
#[derive(Serialize)]
pub(super) struct Listing {
    name: String,
    /// Its name with indices, if `name` has labels in their place.
    #[serde(skip_serializing_if = "Option::is_none")]
    indexed: Option<String>,
    /// The estimates as the terminal shows them, with spaces between.
    cells: String,
    /// Its place when the worst come first.
    place: usize,
    /// Whether it is known not to be a parameter.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    derived: bool,
    /// Whether its value is left out, as it may be data.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    withheld: bool,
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
    /// That of its plots, if there is room for them.
    #[serde(skip)]
    detail: Option<Detail>,
}

impl Listing {
    fn new(row: &Row, place: usize, problems: Vec<ProblemKind>) -> Listing {
        let indexed = row.label.as_ref().map(|_| &row.name);
        Listing {
            name: shortened(row.shown(), NAME_LENGTH),
            indexed: indexed.map(|name| shortened(name, NAME_LENGTH)),
            cells: line(row)[1..].join(" "),
            place,
            derived: row.parameter == Some(false),
            withheld: may_be_data(row),
            problems,
            non_finite: NonZeroUsize::new(row.non_finite),
            shape: None,
            plots: None,
            detail: None,
        }
    }

    /// A bound on its length as JSON, without plots.
    fn most_bytes(&self) -> usize {
        json(self).len() + r#","shape":"#.len() + Levels::bytes(THUMBNAIL_BINS)
    }

    pub fn draw(&mut self, row: &Row, draws: &[&[f64]], sampler: &SamplerPlots) {
        let Some(span) = Extent::of(draws).filter(|_| varies(row)) else {
            return;
        };
        let bins = Bins::of(row, span, 0.5, THUMBNAIL_BINS);
        let shares = bins.shares(draws);
        self.shape = Some(Levels::new(Extent(0.0, peak(&shares)), shares));
        let plot = |detail| Box::new(Plots::new(row, draws, span, sampler, detail));
        self.plots = self.detail.map(plot);
    }
}

fn varies(row: &Row) -> bool {
    row.estimates.sd != 0.0
}

/// A row that wants room in the page.
struct Claim {
    /// Its index in the summary.
    index: usize,
    /// Its place when the worst come first.
    place: usize,
    rank: Rank,
}

/// The order in which rows get room.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// One of the worst of all, or the worst of its variable, so that thousands
    /// of poor elements don't crowd out the scale that they share.
    Worst,
    Parameter,
    Derived,
}

/// An entry for each row of the summary, if it is `wanted` and fits in `bytes`.
pub(super) fn select(
    summary: &Summary,
    wanted: Vec<usize>,
    bytes: usize,
    sampler: &SamplerPlots,
) -> Vec<Option<Listing>> {
    let rows = &summary.variables;
    let mut blamed = blamed(summary);
    let queue = queue(rows, wanted, &blamed);
    let [full, reduced] = [Detail::FULL, Detail::REDUCED].map(|it| it.most_bytes(sampler));
    let extra = (full - reduced).max(1);

    // The table may take half the room, or less if every parameter then has plots.
    let is_needed = |claim: &&Claim| claim.rank < Rank::Derived && varies(&rows[claim.index]);
    let needed = queue.iter().filter(is_needed).count();
    let spare = bytes.saturating_sub(needed * reduced + DETAILED * extra);
    let mut listings: Vec<Option<Listing>> = rows.iter().map(|_| None).collect();
    let mut used = 0;
    for claim in &queue {
        let row = &rows[claim.index];
        let (_, problems) = blamed.remove(&*row.name).unwrap_or_default();
        let listing = Listing::new(row, claim.place, problems);
        let total = used + listing.most_bytes();
        let is_in_the_way = claim.rank == Rank::Derived && total > spare;
        if total > bytes / 2 || is_in_the_way {
            break;
        }
        used = total;
        listings[claim.index] = Some(listing);
    }

    let indices = queue.iter().map(|claim| claim.index);
    let plottable =
        Vec::from_iter(indices.filter(|&it| listings[it].is_some() && varies(&rows[it])));
    let room = bytes - used;
    let most = room.saturating_sub(DETAILED * extra) / reduced;
    // If not all fit, derived rows are not worth the parameters' detail.
    let plotted = match plottable.len() {
        all if all <= most => all,
        _ => needed.max(room / full).min(most),
    };
    let detailed = (room - plotted * reduced) / extra;
    for (position, &index) in plottable.iter().take(plotted).enumerate() {
        let listing = listings[index].as_mut().expect("it is listed");
        listing.detail = Some(match position < detailed {
            true => Detail::FULL,
            false => Detail::REDUCED,
        });
    }
    listings
}

/// By name, the order in which the verdict blames rows, and for what. It lists
/// the gravest problems first, and in each the worst rows first.
type Blamed<'a> = HashMap<&'a str, (usize, Vec<ProblemKind>)>;

fn blamed(summary: &Summary) -> Blamed<'_> {
    let mut blamed = Blamed::new();
    for problem in &summary.verdict.problems {
        for name in &problem.variables {
            let place = blamed.len();
            let (_, kinds) = blamed.entry(name).or_insert((place, Vec::new()));
            kinds.push(problem.kind);
            kinds.dedup();
        }
    }
    blamed
}

fn queue(rows: &[Row], mut wanted: Vec<usize>, blamed: &Blamed) -> Vec<Claim> {
    wanted.sort_by_cached_key(|&index| {
        let row = &rows[index];
        let place = blamed.get(&*row.name).map_or(usize::MAX, |it| it.0);
        (place, row.ess().is_nan(), row.ess() as u64, !varies(row))
    });
    let mut seen = HashSet::new();
    let claim = |(place, index): (usize, usize)| {
        let row = &rows[index];
        let rank = match row.parameter {
            _ if seen.insert(row.variable()) || place < FIRST => Rank::Worst,
            Some(false) => Rank::Derived,
            _ => Rank::Parameter,
        };
        Claim { index, place, rank }
    };
    let mut queue = Vec::from_iter(wanted.into_iter().enumerate().map(claim));
    queue.sort_by_key(|claim| claim.rank);
    queue
}
