//! Which coordinates may be the hyperparameters of a hierarchy, by signs in the
//! draws and gradients that are quick to read.

use super::sample::{Columns, Sample};
use crate::math::vector::{add_scaled, mean, products, wide};
use crate::settings::policy::hierarchy::{
    FAMILY_EVIDENCE, LOCATION_EVIDENCE, MOST_HYPERPARAMETERS, SCALE_EVIDENCE,
};

/// The coordinates to try, and how many of the first are likely ones: the
/// likeliest scale, the `known` hyperparameters, and more.
pub(super) fn candidates(sample: &Sample, known: &[usize]) -> (Vec<usize>, usize) {
    let n = sample.len();
    let d = sample.dimension();
    let most = MOST_HYPERPARAMETERS
        .min((d / 2).max(4))
        .min(d - 1)
        .min(n / 12);
    let all: Vec<usize> = (0..d).collect();
    let pulls = pulls(sample, &all);
    let scales = as_scales(sample, &pulls);
    let locations = as_locations(&pulls);
    let strongest = |evidence: &[f64], least: f64| {
        ranked(
            evidence,
            evidence.iter().fold(least, |least, z| least.max(0.5 * z)),
        )
        .take(most / 3)
    };
    let likely = (ranked(&scales, 0.0).take(1).chain(known.iter().copied()))
        .chain(strongest(&locations, LOCATION_EVIDENCE))
        .chain(strongest(&scales, SCALE_EVIDENCE));
    let mut candidates = Vec::new();
    let mut fill = |more: &mut dyn Iterator<Item = usize>| {
        for i in more {
            if candidates.len() < most && !candidates.contains(&i) {
                candidates.push(i);
            }
        }
        candidates.len()
    };
    let likely = fill(&mut { likely });
    fill(&mut ranked(
        &all.iter().map(|&i| surprise(sample, i)).collect::<Vec<_>>(),
        0.0,
    ));
    (candidates, likely)
}

/// The one of these coordinates that the rest are centred on, if there is one.
pub(super) fn location_among(sample: &Sample, family: &[usize]) -> Option<usize> {
    ranked(&as_locations(&pulls(sample, family)), FAMILY_EVIDENCE)
        .next()
        .map(|i| family[i])
}

/// The positions that have at least this much evidence, the strongest first.
fn ranked(evidence: &[f64], least: f64) -> impl Iterator<Item = usize> + use<> {
    let mut order: Vec<usize> = (0..evidence.len())
        .filter(|&i| evidence[i] >= least)
        .collect();
    order.sort_by(|&a, &b| evidence[b].total_cmp(&evidence[a]));
    order.into_iter()
}

/// The gradients of these coordinates, drawn in to between -1 and 1, since a
/// funnel's tails are heavy.
fn pulls(sample: &Sample, coordinates: &[usize]) -> Columns {
    let shape = (sample.len(), coordinates.len());
    let gradients = |i: usize| sample.gradients.column(coordinates[i]);
    let mut pulls = Columns::from_columns(shape, |i| gradients(i).iter().map(|g| g.abs()));
    for (i, pulls) in pulls.columns_mut().enumerate() {
        let typical = mean(pulls) + f64::MIN_POSITIVE;
        wide(|| {
            pulls
                .iter_mut()
                .zip(gradients(i))
                .for_each(|(size, g)| *size = g / (*size + typical))
        });
    }
    pulls
}

/// The sizes of the others' gradients vary with a scale.
fn as_scales(sample: &Sample, pulls: &Columns) -> Vec<f64> {
    let sizes = Columns::from_columns(pulls.shape(), |i| {
        pulls.column(i).iter().map(|pull| pull.abs())
    });
    with_the_rest(&sample.points, &sizes)
        .map(f64::abs)
        .collect()
}

/// The others together pull against a location.
fn as_locations(pulls: &Columns) -> Vec<f64> {
    with_the_rest(pulls, pulls)
        .map(|evidence| -evidence)
        .collect()
}

/// The correlation, in standard errors, of each column of `values` with the sum
/// of all the other `parts`.
fn with_the_rest(values: &Columns, parts: &Columns) -> impl Iterator<Item = f64> {
    let n = parts.shape().0;
    let mut totals = vec![0.0; n];
    let mut rest = vec![0.0; n];
    for part in parts.columns() {
        add_scaled(&mut totals, part, 1.0);
    }
    values
        .columns()
        .zip(parts.columns())
        .map(move |(values, own)| {
            rest.copy_from_slice(&totals);
            add_scaled(&mut rest, own, -1.0);
            let [a, b] = [mean(values), mean(&rest)];
            let squares = products([values; 2], [a; 2]) * products([&rest; 2], [b; 2]);
            products([values, &rest], [a, b]) * (n as f64 / squares).sqrt()
        })
}

/// How often the gradient points away from the middle. Any hyperparameter is
/// far narrower given the other coordinates than on its own, so its gradient
/// says little about which side it is on.
fn surprise(sample: &Sample, coordinate: usize) -> f64 {
    let [points, gradients] = sample.column(coordinate);
    let x0 = middle(points);
    let g0 = middle(gradients);
    wide(|| {
        points
            .iter()
            .zip(gradients)
            .filter(|&(x, g)| (x - x0) * (g - g0) > 0.0)
            .count()
    }) as f64
}

/// Near the median, and far quicker to find: the mean, taken again and again
/// with the far values drawn in.
fn middle(values: &[f64]) -> f64 {
    let mut middle = mean(values);
    let mut reach = f64::INFINITY;
    let mut moves = values.to_vec();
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
