//! Finds a hierarchy in draws and their gradients, and fits the [`Recentring`] that undoes it.
//!
//! Nothing is read from the program, so it serves any style of writing one, and opaque targets too.
//!
//! A hub is far narrower given the other coordinates than on its own, so its gradient says little about which
//! side of its median it is on. Given the hubs, each child is fitted alone, by a [`Regression`] for each bend
//! that it tries.

use super::regression::{Fit, Hubs, Pivot, Regression};
use super::sample::{Sample, Table};
use super::vector::{add_scaled, mean, products, wide};
use crate::map::{Bend, Recentring};

/// The shares that a bend may have. There are few, so that children can share their work.
const SHARES: [f64; 11] = [0.05, 0.12, 0.22, 0.35, 0.5, 0.65, 0.78, 0.88, 0.95, 0.985, 1.0];

/// This many of a parent's children decide whether it is the log of a scale, or of a variance or precision.
const JURY: usize = 8;

const MOST_HUBS: usize = 12;

/// Hubs are picked by this many draws at most.
const WITNESSES: usize = 160;

/// Bends are tried on a family only if a member's width follows the parent by this many standard errors.
const LEAST_EVIDENCE: f64 = 2.5;

/// A hub must explain this much divergence, and that share of what is left, besides four times what chance would.
const LEAST_USE: f64 = 0.01;
const USEFUL_SHARE: f64 = 0.15;

/// A bend belongs to a coordinate if it leaves less than this share of its divergence.
const SIBLING_LOSS: f64 = 0.6;

/// The hubs, if there are any, and the map that goes with them.
pub(super) fn find(sample: &Sample) -> Option<(Vec<usize>, Recentring)> {
    let witnesses = sample.newest(WITNESSES);
    let mut hubs = suspects(&witnesses);
    // A child that is taken for a hub would keep its funnel, so those that explain little are dropped.
    for _ in 0..3 {
        let (recentring, is_useful) = fit(&witnesses, &hubs)?;
        match is_useful.iter().all(|&is_useful| is_useful) {
            true if witnesses.len() == sample.len() => return Some((hubs, recentring)),
            true => break,
            false => {
                hubs = hubs.into_iter().zip(is_useful).filter_map(|(hub, keep)| keep.then_some(hub)).collect()
            }
        }
    }
    fit(sample, &hubs).map(|(recentring, _)| (hubs, recentring))
}

fn suspects(sample: &Sample) -> Vec<usize> {
    let n = sample.len();
    let surprise = |i: usize| {
        let [points, gradients] = sample.column(i);
        let (x0, g0) = (middle(points), middle(gradients));
        wide(|| points.iter().zip(gradients).filter(|&(x, g)| (x - x0) * (g - g0) > 0.0).count())
    };
    let surprises: Vec<usize> = (0..sample.dimension()).map(surprise).collect();
    let mut order: Vec<usize> = (0..surprises.len()).collect();
    let parent = likeliest_scale(sample);
    order.sort_by_key(|&i| (i != parent, std::cmp::Reverse(surprises[i])));
    order.truncate(MOST_HUBS.min((order.len() / 2).max(4)).min(order.len() - 1).min(n / 12));
    order
}

/// Near the median, and far quicker to find: the mean, taken again and again with the far values drawn in.
fn middle(values: &[f64]) -> f64 {
    let (mut middle, mut reach, mut moves) = (mean(values), f64::INFINITY, values.to_vec());
    for _ in 0..4 {
        wide(|| {
            moves
                .iter_mut()
                .zip(values)
                .for_each(|(own, value)| *own = (value - middle).max(-reach).min(reach))
        });
        middle += mean(&moves);
        wide(|| moves.iter_mut().for_each(|own| *own = own.abs()));
        reach = mean(&moves);
    }
    middle
}

/// The coordinate with which the sizes of the others' gradients vary most. Where those others are correlated,
/// as a regression's coefficients are, they are all more surprising than their scale is.
fn likeliest_scale(sample: &Sample) -> usize {
    let shape = sample.gradients.shape();
    let mut sizes = Table::from_columns(shape, |i| sample.gradients.column(i).iter().map(|g| g.abs()));
    let mut totals = vec![0.0; sample.len()];
    for sizes in sizes.columns_mut() {
        let typical = mean(sizes) + f64::MIN_POSITIVE;
        wide(|| sizes.iter_mut().for_each(|size| *size /= *size + typical));
        add_scaled(&mut totals, sizes, 1.0);
    }
    let evidence = |(values, own): (&[f64], &[f64])| {
        let centre = mean(values);
        let with = |sizes| products([values, sizes], [centre, 0.0]);
        ((with(&totals) - with(own)).powi(2) / products([values; 2], [centre; 2])).max(0.0)
    };
    let all = sample.points.columns().zip(sizes.columns()).map(evidence).enumerate();
    all.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(i, _)| i)
}

/// The map, and whether each of the hubs earns its place in it.
pub(super) fn fit(sample: &Sample, hubs: &[usize]) -> Option<(Recentring, Vec<bool>)> {
    if hubs.is_empty() {
        return None;
    }
    let (n, d) = (sample.len(), sample.dimension());
    let centres: Vec<(usize, f64)> = hubs.iter().map(|&i| (i, mean(sample.points.column(i)))).collect();
    let values = Table::from_columns((n, hubs.len()), |j| {
        let (i, mean) = centres[j];
        sample.points.column(i).iter().map(move |value| value - mean)
    });
    let known = Hubs { means: centres.iter().map(|&(_, mean)| mean).collect(), values };
    let mut plain =
        Regression::new(sample, &known, Bend::default(), &known.roots(Bend::default()), Pivot::Fitted);

    // By parent, and by whether its children widen as it grows: those children, and their strongest evidence.
    let mut families = vec![[(Vec::new(), 0.0), (Vec::new(), 0.0)]; hubs.len()];
    let mut fits = vec![Fit::default(); d];
    for i in (0..d).filter(|i| !hubs.contains(i)) {
        fits[i] = plain.child(i, f64::INFINITY).unwrap_or_default();
        let (parent, evidence) = plain.likeliest_parent(&known);
        let (family, strongest) = &mut families[parent][usize::from(evidence > 0.0)];
        family.push(i);
        *strongest = evidence.abs().max(*strongest);
    }
    let (mut gains, mut typical) = (vec![0.0; hubs.len()], Vec::new());
    for (parent, sides) in families.into_iter().enumerate() {
        let sides = sides.into_iter().zip([1.0, -1.0]);
        for ((family, _), sign) in sides.filter(|((_, evidence), _)| *evidence > LEAST_EVIDENCE) {
            let (bend, pivot) = shape(sample, &known, &family, Bend { parent, rate: sign, share: 0.0 });
            let own = best_bends(sample, &known, &family, bend, pivot);
            let plain = total(family.iter().map(|&i| &fits[i]));
            // A regression's coefficients all scale with its noise. Fitted one by one, they would lose their
            // correlations to the differences between their shares.
            let whole = Bend { share: 1.0, ..bend };
            let mut whole = Regression::new(sample, &known, whole, &known.roots(bend), Pivot::Fitted);
            let whole: Option<Vec<Fit>> = family.iter().map(|&i| whole.child(i, f64::INFINITY)).collect();
            let suits =
                |whole: &Vec<Fit>| pivot == Pivot::Fitted && total(whole) < plain.min(1.1 * total(&own));
            let (bent, terms) = match whole.filter(suits) {
                Some(whole) => (whole, None),
                None => (own, Some(6 + if pivot == Pivot::Fitted { 2 * hubs.len() } else { 0 })),
            };
            let mut bends: Vec<Bend> = bent.iter().map(|fit| fit.child.bend).collect();
            bends.sort_by(|a, b| a.share.total_cmp(&b.share));
            typical.extend(
                (terms.is_some() && total(&bent) < SIBLING_LOSS * plain)
                    .then_some((bends[bends.len() / 2], pivot)),
            );
            for (&i, fit) in family.iter().zip(bent) {
                // A bend of its own has to do better than chance would, with the terms that it adds.
                let gain = fits[i].loss * (1.0 - terms.unwrap_or(0) as f64 / n as f64) - fit.loss;
                if gain > 0.0 || terms.is_none() {
                    (fits[i], gains[parent]) = (fit, gains[parent] + gain);
                }
            }
        }
    }
    let is_useful = |j: usize| {
        let each = || fits.iter().filter_map(|fit| fit.uses.get(j).copied());
        // What serves one child alone is its sibling, which the maps that follow can link it to.
        let by_slopes = each().sum::<f64>() - each().fold(0.0, f64::max);
        // A missing slope can be made up for by those maps, but a missing bend can't.
        by_slopes + 4.0 * gains[j] > LEAST_USE + (USEFUL_SHARE + 4.0 / n as f64) * total(&fits)
            && !typical.iter().any(|&(bend, pivot)| is_sibling(sample, &known, (j, hubs[j]), bend, pivot))
    };
    let are_useful = (0..hubs.len()).map(is_useful).collect();
    let children: Vec<_> = fits.into_iter().map(|fit| fit.child).collect();
    Some((Recentring::new(&centres, &children), are_useful))
}

/// Whether hub `j` would gain as much from a family's bend as its members do. As a hub it would keep its funnel, and
/// a chain that got into the neck would stick there.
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
    let loss =
        |bend, pivot| Regression::new(sample, &others, bend, &hubs.roots(bend), pivot).loss(coordinate);
    loss(bend, pivot) < SIBLING_LOSS * loss(Bend::default(), Pivot::Fitted)
}

fn total<'a>(fits: impl IntoIterator<Item = &'a Fit>) -> f64 {
    fits.into_iter().map(|fit| fit.loss).sum()
}

/// The rate and the pivot that suit a family, as judged by a few of its members. `bend` has a rate of ±1.
fn shape(sample: &Sample, hubs: &Hubs, family: &[usize], bend: Bend) -> (Bend, Pivot) {
    let jury: Vec<usize> = family.iter().copied().step_by(family.len().div_ceil(JURY)).collect();
    // A fitted pivot has more terms, and so does better by chance.
    let handicap = 1.0 + (6 * hubs.means.len()) as f64 / sample.len() as f64 + 0.1;
    let mut shapes = Vec::new();
    for bend in [bend, Bend { rate: 2.0 * bend.rate, ..bend }] {
        let mut pivot = Pivot::Zero;
        if !bend.is_raw() {
            let fits = best_bends(sample, hubs, &jury, bend, Pivot::Fitted);
            let slope = |j: usize| {
                fits.iter().filter_map(|fit| fit.child.outer.get(j)).sum::<f64>() / fits.len() as f64
            };
            let nearest = (0..hubs.means.len())
                .min_by(|&a, &b| (slope(a) - 1.0).abs().total_cmp(&(slope(b) - 1.0).abs()));
            pivot = nearest.filter(|&j| slope(j) > 0.5).map_or(pivot, Pivot::Hub);
            shapes.push((handicap * total(&fits), bend, Pivot::Fitted));
        }
        shapes.push((total(&best_bends(sample, hubs, &jury, bend, pivot)), bend, pivot));
    }
    shapes
        .into_iter()
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map_or((bend, Pivot::Zero), |(_, bend, pivot)| (bend, pivot))
}

/// Each of `members` goes on to the next share for as long as it gains.
fn best_bends(sample: &Sample, hubs: &Hubs, members: &[usize], bend: Bend, pivot: Pivot) -> Vec<Fit> {
    let mut fits = vec![Fit { loss: f64::INFINITY, ..Fit::default() }; members.len()];
    let (mut gaining, roots) = ((0..members.len()).collect::<Vec<_>>(), hubs.roots(bend));
    for share in SHARES {
        let mut regression = Regression::new(sample, hubs, Bend { share, ..bend }, &roots, pivot);
        gaining.retain(|&m| regression.child(members[m], fits[m].loss).map(|fit| fits[m] = fit).is_some());
        if gaining.is_empty() {
            break;
        }
    }
    fits
}
