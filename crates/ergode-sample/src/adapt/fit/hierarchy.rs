//! Finds a hierarchy in draws and their gradients, and fits the [`Recentring`]
//! that undoes it.
//!
//! Nothing is read from the program, so it serves any style of writing one, and
//! opaque targets too.

use super::candidates::{candidates, location_among};
use super::regression::{ChildFit, Hyperparameters, Pivot, Regression, total};
use super::sample::{Columns, Sample};
use super::siblings::Siblings;
use crate::map::{Centring, Recentring};
use crate::math::vector::mean;
use crate::settings::policy::hierarchy::{
    HYPERPARAMETER_DRAWS, HYPERPARAMETER_ROUNDS, LEAST_EVIDENCE, LEAST_USE, SIBLING_LOSS,
    USEFUL_SHARE,
};

/// What comes of one choice of hyperparameters.
pub(super) struct Hierarchy {
    /// The coordinate and the mean of each hyperparameter, and their values.
    centres: Vec<(usize, f64)>,
    hyperparameters: Hyperparameters,
    /// Of every coordinate.
    fits: Vec<ChildFit>,
    /// How much divergence each hyperparameter removes as a parent.
    gains: Vec<f64>,
    /// The centring and the pivot of each family that gains much.
    typical: Vec<(Centring, Pivot)>,
    /// The recentred members of each family that is not pinned to a
    /// hyperparameter, and so may hold its own location.
    adrift: Vec<Vec<usize>>,
}

/// The map of the best hyperparameters, if there are any. The search starts
/// from those that are `known`.
pub(super) fn find(sample: &Sample, known: &[usize]) -> Option<Recentring> {
    let newest = sample.newest(HYPERPARAMETER_DRAWS);
    let (mut hyperparameters, mut spared) = candidates(&newest, known);
    let mut promoted = Vec::new();
    // A child that is taken for a hyperparameter would keep its funnel, so
    // those that explain little are dropped.
    for _ in 0..HYPERPARAMETER_ROUNDS {
        let hierarchy = fit(&newest, &hyperparameters)?;
        let mut are_useful: Vec<bool> = (0..hyperparameters.len())
            .map(|j| hierarchy.is_useful(&newest, j))
            .collect();
        // A scale has nothing left to explain if all its children are
        // candidates too.
        if spared > 0 && !are_useful[0] {
            are_useful[spared..].fill(false);
        }
        // A child stands in for its location, so the likely hyperparameters are
        // judged once the others have gone.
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
        let kept = hyperparameters
            .into_iter()
            .zip(are_useful)
            .filter_map(|(hyperparameter, keep)| keep.then_some(hyperparameter));
        hyperparameters = kept.chain(missing).collect();
        spared = 0;
    }
    fit(sample, &hyperparameters).map(Hierarchy::map)
}

pub(super) fn fit(sample: &Sample, hyperparameters: &[usize]) -> Option<Hierarchy> {
    if hyperparameters.is_empty() {
        return None;
    }
    let n = sample.len();
    let d = sample.dimension();
    let centres: Vec<(usize, f64)> = hyperparameters
        .iter()
        .map(|&i| (i, mean(sample.points.column(i))))
        .collect();
    let values = Columns::from_columns((n, hyperparameters.len()), |j| {
        let (i, mean) = centres[j];
        sample
            .points
            .column(i)
            .iter()
            .map(move |value| value - mean)
    });
    let known = Hyperparameters {
        means: centres.iter().map(|&(_, mean)| mean).collect(),
        values,
    };
    let mut plain = Regression::new(
        sample,
        &known,
        Centring::default(),
        &known.roots(Centring::default()),
        Pivot::Fitted,
    );

    // By parent, and by whether its children widen as it grows: those children,
    // and their strongest evidence.
    let mut families = vec![[(Vec::new(), 0.0), (Vec::new(), 0.0)]; hyperparameters.len()];
    let mut fits = vec![ChildFit::default(); d];
    for i in (0..d).filter(|i| !hyperparameters.contains(i)) {
        fits[i] = plain.child(i, f64::INFINITY).unwrap_or_default();
        let (parent, evidence) = plain.likeliest_parent(&known);
        let (family, strongest) = &mut families[parent][usize::from(evidence > 0.0)];
        family.push(i);
        *strongest = evidence.abs().max(*strongest);
    }
    let mut gains = vec![0.0; hyperparameters.len()];
    let mut typical = Vec::new();
    let mut adrift = Vec::new();
    for (parent, sides) in families.into_iter().enumerate() {
        let sides = sides.into_iter().zip([1.0, -1.0]);
        for ((members, _), sign) in sides.filter(|((_, evidence), _)| *evidence > LEAST_EVIDENCE) {
            let family = Siblings {
                sample,
                hyperparameters: &known,
                plain: &fits,
                members: &members,
            };
            let (centring, pivot) = family.shape(Centring {
                parent,
                rate: sign,
                share: 0.0,
            });
            let own = family.best_centrings(centring, pivot);
            let plain = total(members.iter().map(|&i| &fits[i]));
            // With shares of their own, correlated members would lose their
            // correlations.
            let whole = (pivot == Pivot::Fitted)
                .then(|| family.whole_centrings(centring))
                .flatten();
            let whole = whole.filter(|whole| total(whole) < plain.min(1.1 * total(&own)));
            if whole.is_none() && total(&own) < SIBLING_LOSS * plain {
                typical.extend(median_centring(&own).map(|centring| (centring, pivot)));
            }
            let recentred = whole.unwrap_or(own);
            gains[parent] += plain - total(&recentred);
            for (&i, fit) in members.iter().zip(recentred) {
                fits[i] = fit;
            }
            let children: Vec<usize> = members
                .into_iter()
                .filter(|&i| fits[i].is_recentred())
                .collect();
            if children.len() > 2
                && !centring.is_raw()
                && !matches!(pivot, Pivot::Hyperparameter(_))
            {
                adrift.push(children);
            }
        }
    }
    Some(Hierarchy {
        centres,
        hyperparameters: known,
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

    /// Whether hyperparameter `j` earns its place, in the sample that was
    /// fitted.
    fn is_useful(&self, sample: &Sample, j: usize) -> bool {
        let Hierarchy {
            centres,
            hyperparameters,
            fits,
            gains,
            typical,
            ..
        } = self;
        let each = || fits.iter().filter_map(|fit| fit.uses.get(j).copied());
        let left = total(fits);
        // What serves one child alone is its sibling, which the maps that
        // follow can link it to.
        let by_slopes = each().sum::<f64>() - each().fold(0.0, f64::max);
        // A location's gradient grows in the neck as its children's do, but
        // they can't do without it.
        if by_slopes > 1.0 + 0.5 * left {
            return true;
        }
        // A missing slope can be made up for by those maps, but a missing
        // centring can't.
        by_slopes + 4.0 * gains[j] > LEAST_USE + (USEFUL_SHARE + 4.0 / sample.len() as f64) * left
            && !typical.iter().any(|&(centring, pivot)| {
                is_sibling(sample, hyperparameters, (j, centres[j].0), centring, pivot)
            })
    }
}

fn median_centring(fits: &[ChildFit]) -> Option<Centring> {
    let mut centrings: Vec<Centring> = fits
        .iter()
        .filter(|fit| fit.is_recentred())
        .map(|fit| fit.child.centring)
        .collect();
    centrings.sort_by(|a, b| a.share.total_cmp(&b.share));
    centrings.get(centrings.len() / 2).copied()
}

/// Whether hyperparameter `j` would gain as much from a family's centring as
/// its members do. As a hyperparameter it would keep its funnel, and a chain
/// that got into the neck would stick there.
fn is_sibling(
    sample: &Sample,
    hyperparameters: &Hyperparameters,
    (j, coordinate): (usize, usize),
    centring: Centring,
    pivot: Pivot,
) -> bool {
    if j == centring.parent || pivot == Pivot::Hyperparameter(j) {
        return false;
    }
    let mut others = hyperparameters.clone();
    others.values.column_mut(j).fill(0.0);
    let loss = |centring, pivot| {
        Regression::new(
            sample,
            &others,
            centring,
            &hyperparameters.roots(centring),
            pivot,
        )
        .loss(coordinate)
    };
    loss(centring, pivot) < SIBLING_LOSS * loss(Centring::default(), Pivot::Fitted)
}
