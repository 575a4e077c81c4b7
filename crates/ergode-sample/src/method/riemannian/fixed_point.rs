//! Solves u = f(u) by iteration, with Anderson's (1965) acceleration.

use crate::math::vector::dot;

/// Residuals must stay under a bound that starts at this many times the first,
/// and shrinks at this rate. An iteration that may wander finds its root by a
/// chance that rounding decides, and so is not reversible.
const SLACK: f64 = 4.0;
const RATE: f64 = 0.5;
/// How many earlier iterations the next guess is combined from.
const MEMORY: usize = 4;
/// A residual this large, in standard deviations, has no root near it.
const LOST: f64 = 1e3;

/// The first guess whose image is within `tolerance` of it, and what `map` made
/// besides that image. `None` if there is none soon.
pub(super) fn solve<T, E>(
    mut guess: Vec<f64>,
    tolerance: f64,
    mut map: impl FnMut(&[f64]) -> Result<(Vec<f64>, T), E>,
) -> Result<Option<(Vec<f64>, T)>, E> {
    // Changes of the residual, made orthonormal, and the changes of the image
    // that go with them.
    let mut changes: Vec<[Vec<f64>; 2]> = Vec::new();
    let mut previous: Option<[Vec<f64>; 2]> = None;
    let mut bound = LOST;
    loop {
        let (image, made) = map(&guess)?;
        let residual = plus(&image, -1.0, &guess);
        let size = dot(&residual, &residual).sqrt();
        if residual.iter().all(|entry| entry.abs() < tolerance) {
            return Ok(Some((guess, made)));
        } else if size > bound || size.is_nan() {
            return Ok(None);
        }
        bound = RATE
            * if previous.is_none() {
                SLACK * size
            } else {
                bound
            };
        let latest = [residual, image];
        if let Some(previous) = previous {
            let change = [0, 1].map(|part| plus(&latest[part], -1.0, &previous[part]));
            if changes.len() == MEMORY.min(guess.len()) {
                changes.clear();
            }
            let before = dot(&change[0], &change[0]);
            let rest = without(change, &changes);
            let after = dot(&rest[0], &rest[0]);
            if after > 1e-12 * before {
                changes
                    .push(rest.map(|part| part.iter().map(|entry| entry / after.sqrt()).collect()));
            }
        }
        [_, guess] = without(latest.clone(), &changes);
        previous = Some(latest);
    }
}

/// Takes from a residual its parts along `changes`, and from its image the same
/// of theirs.
fn without(pair: [Vec<f64>; 2], changes: &[[Vec<f64>; 2]]) -> [Vec<f64>; 2] {
    changes.iter().fold(pair, |mut pair, change| {
        let along = dot(&pair[0], &change[0]);
        for (part, change) in pair.iter_mut().zip(change) {
            for (entry, change) in part.iter_mut().zip(change) {
                *entry -= along * change;
            }
        }
        pair
    })
}

/// `a + factor * b`.
pub(super) fn plus(a: &[f64], factor: f64, b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + factor * b).collect()
}
