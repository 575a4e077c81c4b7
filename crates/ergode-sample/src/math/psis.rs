//! Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry
//! 2024).

use rand::Rng;
use rand::seq::SliceRandom;
use serde::Serialize;

use crate::math::random::Random;

/// What importance weights say of the distribution that the draws came from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Importance {
    /// The shape of the weights' tail. Over 0.7, the target has mass where the
    /// draws hardly go. It is NaN if there are too few draws to tell, and 0 if
    /// the largest weights are equal but for rounding.
    pub pareto_k: f64,
    /// How many draws from the target the weighted draws are worth.
    pub effective_draws: f64,
    pub draws: usize,
}

/// Replaces the logarithms of importance ratios by smoothed weights that sum to
/// 1, or that are all 0 if no ratio is finite.
pub fn smooth(ratios: &mut [f64]) -> Importance {
    let draws = ratios.len();
    let largest = ratios
        .iter()
        .copied()
        .filter(|ratio| ratio.is_finite())
        .fold(f64::NEG_INFINITY, f64::max);
    let weights = ratios;
    for it in weights.iter_mut() {
        *it = if it.is_finite() {
            (*it - largest).exp()
        } else {
            0.0
        }
    }
    let length = (0.2 * draws as f64).min(3.0 * (draws as f64).sqrt()).ceil() as usize;
    let rounding = 1e-8 + 1e-13 * largest.abs();
    let pareto_k = if length < 5 {
        f64::NAN
    } else {
        smooth_tail(weights, length, rounding)
    };
    let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    for weight in weights.iter_mut() {
        *weight /= total;
    }
    let squares: f64 = weights.iter().map(|weight| weight * weight).sum();
    Importance {
        pareto_k,
        effective_draws: if squares > 0.0 { squares.recip() } else { 0.0 },
        draws,
    }
}

/// Replaces the `length` largest weights, of which the largest is 1, by the
/// quantiles of their fit. Returns its shape.
fn smooth_tail(weights: &mut [f64], length: usize, rounding: f64) -> f64 {
    let (mut order, body): (Vec<usize>, _) = ((0..weights.len()).collect(), weights.len() - length);
    let by_weight = |a: &usize, b: &usize| weights[*a].total_cmp(&weights[*b]).then(a.cmp(b));
    let (_, &mut cutoff, tail) = order.select_nth_unstable_by(body - 1, by_weight);
    tail.sort_unstable_by(by_weight);
    let cutoff = weights[cutoff];
    if cutoff > 0.0 && cutoff > 1.0 - rounding {
        return 0.0;
    }
    let (shape, scale) = generalised_pareto(
        &tail
            .iter()
            .map(|&it| weights[it] - cutoff)
            .collect::<Vec<_>>(),
    );
    if !(shape.is_finite() && scale.is_finite()) {
        // A quarter of the tail has underflowed, so a few draws have all the
        // weight.
        return f64::INFINITY;
    }
    for (rank, &draw) in tail.iter().enumerate() {
        let log_survival = (-(rank as f64 + 0.5) / length as f64).ln_1p();
        weights[draw] = (cutoff + scale * (-shape * log_survival).exp_m1() / shape).min(1.0);
    }
    shape
}

/// The shape and scale of sorted exceedances, by a posterior mean over a grid
/// (Zhang and Stephens 2009).
fn generalised_pareto(excesses: &[f64]) -> (f64, f64) {
    let n = excesses.len() as f64;
    let quartile = excesses[(0.25 * n + 0.5) as usize - 1];
    let most = excesses[excesses.len() - 1];
    // One logarithm serves many terms, unless their product is out of range or
    // has lost its digits.
    let sum_of_logs = |theta: f64, excesses: &[f64]| {
        let product: f64 = excesses.iter().map(|excess| 1.0 - theta * excess).product();
        if product.is_normal() && (product - 1.0).abs() > 1e-4 {
            return product.ln();
        }
        excesses
            .iter()
            .map(|excess| (-theta * excess).ln_1p())
            .sum()
    };
    let shape_at = |theta: f64| {
        let sums = excesses.chunks(32).map(|chunk| sum_of_logs(theta, chunk));
        sums.sum::<f64>() / n
    };
    let size = 30 + n.sqrt() as usize;
    let candidate = |j: usize| {
        let theta =
            most.recip() + (1.0 - (size as f64 / (j as f64 + 0.5)).sqrt()) / (3.0 * quartile);
        let shape = shape_at(theta);
        (theta, n * ((-theta / shape).ln() - shape - 1.0))
    };
    let grid: Vec<(f64, f64)> = (0..size).map(candidate).collect();
    let peak = grid
        .iter()
        .map(|&(_, fit)| fit)
        .fold(f64::NEG_INFINITY, f64::max);
    let weighted = |of: fn(f64) -> f64| {
        grid.iter()
            .map(|&(theta, fit)| of(theta) * (fit - peak).exp())
            .sum::<f64>()
    };
    let theta = weighted(|theta| theta) / weighted(|_| 1.0);
    let shape = shape_at(theta);
    // A weak prior, worth ten draws, pulls the shape to a half.
    ((n * shape + 5.0) / (n + 10.0), -shape / theta)
}

/// Picks `count` draws by weights that sum to 1, in random order. The picks are
/// evenly spaced in the cumulative weight, which repeats fewer draws than
/// independent picks would.
pub(crate) fn resample(weights: &[f64], count: usize, random: &mut Random) -> Vec<usize> {
    let offset = random.random::<f64>();
    let mut picks = Vec::new();
    let mut reached = 0.0;
    let last = weights.iter().rposition(|&weight| weight > 0.0);
    for (draw, weight) in weights.iter().enumerate() {
        reached += weight * count as f64;
        let due = if Some(draw) == last {
            count
        } else {
            count.min((reached + offset) as usize)
        };
        picks.resize(due.max(picks.len()), draw);
    }
    picks.shuffle(random);
    picks
}
