//! Finds a hierarchy in draws and their gradients, and fits the [`Recentring`]
//! that undoes it.
//!
//! Nothing is read from the program, so it serves any style of writing one, and
//! opaque targets too.

use super::family::Family;
use super::regression::{Fit, Hubs, Pivot, Regression, total};
use super::sample::{Sample, Table};
use super::suspects::{location_among, suspects};
use super::vector::mean;
use crate::map::{Bend, Recentring};
use crate::settings::policy::hierarchy::{
    HUB_DRAWS, HUB_ROUNDS, LEAST_EVIDENCE, LEAST_USE, SIBLING_LOSS, USEFUL_SHARE,
};

/// What comes of one choice of hubs.
pub(super) struct Hierarchy {
    /// The coordinate and the mean of each hub, and their values.
    centres: Vec<(usize, f64)>,
    hubs: Hubs,
    /// Of every coordinate.
    fits: Vec<Fit>,
    /// How much divergence each hub removes as a parent.
    gains: Vec<f64>,
    /// The bend and the pivot of each family that gains much.
    typical: Vec<(Bend, Pivot)>,
    /// The bent members of each family that is not pinned to a hub, and so may
    /// hold its own location.
    adrift: Vec<Vec<usize>>,
}

/// The map of the best hubs, if there are any. The search starts from those
/// that are `known`.
pub(super) fn find(sample: &Sample, known: &[usize]) -> Option<Recentring> {
    let newest = sample.newest(HUB_DRAWS);
    let ((mut hubs, mut spared), mut promoted) = (suspects(&newest, known), Vec::new());
    // A child that is taken for a hub would keep its funnel, so those that
    // explain little are dropped.
    for _ in 0..HUB_ROUNDS {
        let hierarchy = fit(&newest, &hubs)?;
        let mut are_useful: Vec<bool> = (0..hubs.len())
            .map(|j| hierarchy.is_useful(&newest, j))
            .collect();
        // A scale has nothing left to explain if all its children are suspects
        // too.
        if spared > 0 && !are_useful[0] {
            are_useful[spared..].fill(false);
        }
        // A child stands in for its location, so the likely hubs are judged
        // once the others have gone.
        if are_useful[spared..].contains(&false) {
            are_useful[..spared].fill(true);
        }
        let locations = hierarchy
            .adrift
            .iter()
            .filter_map(|family| location_among(&newest, family));
        let missing: Vec<usize> = locations.filter(|i| !promoted.contains(i)).collect();
        if missing.is_empty() && !are_useful.contains(&false) {
            if newest.len() == sample.len() {
                return Some(hierarchy.map());
            }
            break;
        }
        promoted.extend(&missing);
        let kept = hubs
            .into_iter()
            .zip(are_useful)
            .filter_map(|(hub, keep)| keep.then_some(hub));
        (hubs, spared) = (kept.chain(missing).collect(), 0);
    }
    fit(sample, &hubs).map(Hierarchy::map)
}

pub(super) fn fit(sample: &Sample, hubs: &[usize]) -> Option<Hierarchy> {
    if hubs.is_empty() {
        return None;
    }
    let (n, d) = (sample.len(), sample.dimension());
    let centres: Vec<(usize, f64)> = hubs
        .iter()
        .map(|&i| (i, mean(sample.points.column(i))))
        .collect();
    let values = Table::from_columns((n, hubs.len()), |j| {
        let (i, mean) = centres[j];
        sample
            .points
            .column(i)
            .iter()
            .map(move |value| value - mean)
    });
    let known = Hubs {
        means: centres.iter().map(|&(_, mean)| mean).collect(),
        values,
    };
    let mut plain = Regression::new(
        sample,
        &known,
        Bend::default(),
        &known.roots(Bend::default()),
        Pivot::Fitted,
    );

    // By parent, and by whether its children widen as it grows: those children,
    // and their strongest evidence.
    let mut families = vec![[(Vec::new(), 0.0), (Vec::new(), 0.0)]; hubs.len()];
    let mut fits = vec![Fit::default(); d];
    for i in (0..d).filter(|i| !hubs.contains(i)) {
        fits[i] = plain.child(i, f64::INFINITY).unwrap_or_default();
        let (parent, evidence) = plain.likeliest_parent(&known);
        let (family, strongest) = &mut families[parent][usize::from(evidence > 0.0)];
        family.push(i);
        *strongest = evidence.abs().max(*strongest);
    }
    let (mut gains, mut typical, mut adrift) = (vec![0.0; hubs.len()], Vec::new(), Vec::new());
    for (parent, sides) in families.into_iter().enumerate() {
        let sides = sides.into_iter().zip([1.0, -1.0]);
        for ((members, _), sign) in sides.filter(|((_, evidence), _)| *evidence > LEAST_EVIDENCE) {
            let family = Family {
                sample,
                hubs: &known,
                plain: &fits,
                members: &members,
            };
            let (bend, pivot) = family.shape(Bend {
                parent,
                rate: sign,
                share: 0.0,
            });
            let (own, plain) = (
                family.best_bends(bend, pivot),
                total(members.iter().map(|&i| &fits[i])),
            );
            // With shares of their own, correlated members would lose their
            // correlations.
            let whole = (pivot == Pivot::Fitted)
                .then(|| family.whole_bends(bend))
                .flatten();
            let whole = whole.filter(|whole| total(whole) < plain.min(1.1 * total(&own)));
            if whole.is_none() && total(&own) < SIBLING_LOSS * plain {
                typical.extend(median_bend(&own).map(|bend| (bend, pivot)));
            }
            let bent = whole.unwrap_or(own);
            gains[parent] += plain - total(&bent);
            members.iter().zip(bent).for_each(|(&i, fit)| fits[i] = fit);
            let children: Vec<usize> = members.into_iter().filter(|&i| fits[i].is_bent()).collect();
            if children.len() > 2 && !bend.is_raw() && !matches!(pivot, Pivot::Hub(_)) {
                adrift.push(children);
            }
        }
    }
    Some(Hierarchy {
        centres,
        hubs: known,
        fits,
        gains,
        typical,
        adrift,
    })
}

impl Hierarchy {
    pub fn map(self) -> Recentring {
        let children: Vec<_> = self.fits.into_iter().map(|fit| fit.child).collect();
        Recentring::new(&self.centres, &children)
    }

    /// Whether hub `j` earns its place, in the sample that was fitted.
    fn is_useful(&self, sample: &Sample, j: usize) -> bool {
        let Hierarchy {
            centres,
            hubs,
            fits,
            gains,
            typical,
            ..
        } = self;
        let (each, left) = (
            || fits.iter().filter_map(|fit| fit.uses.get(j).copied()),
            total(fits),
        );
        // What serves one child alone is its sibling, which the maps that
        // follow can link it to.
        let by_slopes = each().sum::<f64>() - each().fold(0.0, f64::max);
        // A location's gradient grows in the neck as its children's do, but
        // they can't do without it.
        if by_slopes > 1.0 + 0.5 * left {
            return true;
        }
        // A missing slope can be made up for by those maps, but a missing bend
        // can't.
        by_slopes + 4.0 * gains[j] > LEAST_USE + (USEFUL_SHARE + 4.0 / sample.len() as f64) * left
            && !typical
                .iter()
                .any(|&(bend, pivot)| is_sibling(sample, hubs, (j, centres[j].0), bend, pivot))
    }
}

fn median_bend(fits: &[Fit]) -> Option<Bend> {
    let mut bends: Vec<Bend> = fits
        .iter()
        .filter(|fit| fit.is_bent())
        .map(|fit| fit.child.bend)
        .collect();
    bends.sort_by(|a, b| a.share.total_cmp(&b.share));
    bends.get(bends.len() / 2).copied()
}

/// Whether hub `j` would gain as much from a family's bend as its members do.
/// As a hub it would keep its funnel, and a chain that got into the neck would
/// stick there.
fn is_sibling(
    sample: &Sample,
    hubs: &Hubs,
    (j, coordinate): (usize, usize),
    bend: Bend,
    pivot: Pivot,
) -> bool {
    if j == bend.parent || pivot == Pivot::Hub(j) {
        return false;
    }
    let mut others = hubs.clone();
    others.values.column_mut(j).fill(0.0);
    let loss = |bend, pivot| {
        Regression::new(sample, &others, bend, &hubs.roots(bend), pivot).loss(coordinate)
    };
    loss(bend, pivot) < SIBLING_LOSS * loss(Bend::default(), Pivot::Fitted)
}
