//! Finds the coordinates that have a long tail on one side, and fits a [`Warp`]
//! to each.

use super::sample::Sample;
use crate::map::Warp;
use crate::math::vector::{centre, mean, products, squares};
use crate::settings::policy::maps::{BOWS, LEAST_WARP_GAIN, LEAST_WARP_SHARE, MOST_WARPS};

pub(super) fn fit(sample: &Sample) -> Vec<Warp> {
    let mut losses: Vec<(usize, f64)> = (0..sample.dimension())
        .map(|i| (i, loss(sample.column(i))))
        .collect();
    losses.retain(|&(_, loss)| loss > LEAST_WARP_GAIN);
    losses.sort_by(|a, b| b.1.total_cmp(&a.1));
    losses
        .into_iter()
        .take(MOST_WARPS)
        .filter_map(|(i, loss)| best(i, sample.column(i), loss))
        .collect()
}

/// That which the best scale leaves.
fn loss([x, g]: [&[f64]; 2]) -> f64 {
    let x0 = mean(x);
    let g0 = mean(g);
    let spread = products([x; 2], [x0; 2]) * products([g; 2], [g0; 2]);
    2.0 * (spread.sqrt() + products([x, g], [x0, g0])) / x.len() as f64
}

fn best(coordinate: usize, [points, gradients]: [&[f64]; 2], plain: f64) -> Option<Warp> {
    let mut deviations = points.to_vec();
    let mean = centre(&mut deviations);
    let side = -deviations
        .iter()
        .map(|deviation| deviation.powi(3))
        .sum::<f64>()
        .signum();
    let scale = side * (squares(&deviations) / points.len() as f64).sqrt();
    let mut least = plain;
    let mut best = None;
    for bow in BOWS {
        let mut warp = Warp::new(coordinate, mean, scale, bow);
        let (moved, pulled): (Vec<f64>, Vec<f64>) = points
            .iter()
            .zip(gradients)
            .map(|(&x, &g)| (warp.unplace(x), warp.pull(g)))
            .unzip();
        match loss([&moved, &pulled]) {
            loss if loss < least => (least, best) = (loss, Some(warp)),
            _ => break,
        }
    }
    best.filter(|_| plain - least > LEAST_WARP_GAIN.max(LEAST_WARP_SHARE * plain))
}
