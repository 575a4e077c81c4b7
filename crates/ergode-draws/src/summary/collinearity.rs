//! Finds a sum or a product of parameters that stays put while they wander, as
//! `a + b` does if only it is determined.
//!
//! It regresses the moves of each poorly mixing parameter on those of the ones
//! before it. Sizes are measured by medians, since a few jumps between distant
//! modes would make any parameters look related.

use super::table::first_few;
use crate::diagnostics::vector::dot;

/// How many draws of a parameter are looked at, and how many parameters.
const DRAWS: usize = 400;
pub(super) const MOST: usize = 100;
/// A combination is determined if it moves less than this part of what its
/// terms do.
const TIGHT: f64 = 0.05;
/// One that is tighter than this is a constraint, such as a simplex has, unless
/// its terms move very far.
const EXACT: f64 = 1e-5;
const FAR: f64 = 100.0;

struct Relation {
    /// The place of each term among the samples, and its coefficient.
    terms: Vec<(usize, f64)>,
    tightness: f64,
}

/// Some of each chain's draws of a parameter that mixes poorly.
pub(super) struct ThinnedDraws {
    name: String,
    chains: Vec<Vec<f64>>,
}

impl ThinnedDraws {
    pub fn new(name: &str, chains: &[&[f64]]) -> ThinnedDraws {
        let stride = chains
            .iter()
            .map(|chain| chain.len())
            .sum::<usize>()
            .div_ceil(DRAWS)
            .max(1);
        let thinned = |chain: &&[f64]| chain.iter().copied().step_by(stride).collect();
        ThinnedDraws {
            name: name.into(),
            chains: chains.iter().map(thinned).collect(),
        }
    }
}

pub(super) fn find(samples: &[ThinnedDraws]) -> Option<String> {
    let relation = |scale: fn(f64) -> f64| {
        let moves = |sample: &ThinnedDraws| {
            let pairs = sample.chains.iter().flat_map(|chain| chain.array_windows());
            pairs.map(|&[from, to]| scale(to) - scale(from)).collect()
        };
        first_relation(&samples.iter().map(moves).collect::<Vec<_>>())
    };
    let sum = relation(|x| x);
    let product = relation(|x| x.abs().ln());
    let is_product = product
        .as_ref()
        .is_some_and(|it| sum.as_ref().is_none_or(|sum| it.tightness < sum.tightness));
    let Relation { terms, .. } = if is_product { product } else { sum }?;
    let mut text = String::new();
    let unit = terms[0].1;
    for (place, &(index, coefficient)) in terms.iter().enumerate() {
        let name = &samples[index].name;
        let is_negative = coefficient / unit < 0.0;
        let size: f64 = format!("{:.1e}", (coefficient / unit).abs()).parse().ok()?;
        text += match (is_product, is_negative) {
            _ if place == 0 => "",
            (false, false) => " + ",
            (false, true) => " - ",
            (true, false) => " * ",
            (true, true) => " / ",
        };
        text += &match (size, is_product) {
            (1.0, _) => name.clone(),
            (_, false) => format!("{size} * {name}"),
            (_, true) => format!("{name}^{size}"),
        };
    }
    let names = || first_few(terms.iter().map(|&(index, _)| samples[index].name.clone()));
    Some(if terms.len() > 6 {
        format!("a combination of {}", names())
    } else {
        text
    })
}

/// Gram and Schmidt's process, which stops at the first column that the earlier
/// ones explain.
fn first_relation(columns: &[Vec<f64>]) -> Option<Relation> {
    // Each residual so far, with its coefficients.
    let mut basis: Vec<(Vec<f64>, Vec<f64>)> = Vec::new();
    let sizes: Vec<_> = columns.iter().map(|column| median_size(column)).collect();
    for (index, (column, &size)) in columns.iter().zip(&sizes).enumerate() {
        if !size.is_normal() || !dot(column, column).is_normal() || 4 * basis.len() > column.len() {
            continue;
        }
        let mut residual = column.clone();
        let mut coefficients = vec![0.0; columns.len()];
        coefficients[index] = 1.0;
        for (earlier, its_coefficients) in &basis {
            let factor = dot(&residual, earlier) / dot(earlier, earlier);
            for (x, y) in residual.iter_mut().zip(earlier) {
                *x -= factor * y;
            }
            for (x, y) in coefficients.iter_mut().zip(its_coefficients) {
                *x -= factor * y;
            }
        }
        let tightness = median_size(&residual) / size;
        if tightness >= TIGHT {
            basis.push((residual, coefficients));
        } else if tightness > EXACT || size > FAR {
            let matters = |&(term, coefficient): &(usize, f64)| {
                coefficient.abs() * sizes[term] > TIGHT * size
            };
            let terms: Vec<_> = coefficients
                .into_iter()
                .enumerate()
                .filter(matters)
                .collect();
            return (terms.len() > 1).then_some(Relation { terms, tightness });
        }
    }
    None
}

/// Of the moves that were made: a chain that is stuck makes none.
fn median_size(moves: &[f64]) -> f64 {
    let mut sizes: Vec<f64> = moves
        .iter()
        .map(|step| step.abs())
        .filter(|&size| size != 0.0)
        .collect();
    sizes.sort_by(f64::total_cmp);
    if 4 * sizes.len() > moves.len() {
        sizes[sizes.len() / 2]
    } else {
        0.0
    }
}
