//! Importance weighted moment matching (Paananen, Piironen, Bürkner and Vehtari
//! 2021).
//!
//! The draws are moved by affine maps towards the moments that their weights show,
//! for as long as that thins the weights' tail. The paper also matches the whole
//! covariance. That is left out, as where the means and the scales are not enough
//! a refit is surer, and costs little more.

use super::{Prediction, Weights};
use crate::math::logs::log_sum;

/// Each try takes about a fifth of the work of a refit.
const MOST_TRIES: usize = 6;

/// x goes to `shift` + `scale` x, coordinate by coordinate.
#[derive(Clone)]
struct Affine {
    shift: Vec<f64>,
    scale: Vec<f64>,
}

impl Affine {
    fn apply(&self, point: &[f64], image: &mut Vec<f64>) {
        image.clear();
        image.extend((0..point.len()).map(|i| self.shift[i] + self.scale[i] * point[i]));
    }

    fn inverse(&self) -> Affine {
        let pairs = self.shift.iter().zip(&self.scale);
        let (shift, scale) = pairs
            .map(|(shift, scale)| (-shift / scale, scale.recip()))
            .unzip();
        Affine { shift, scale }
    }

    /// The map under which the draws have the means that they have under this one
    /// with weights, and perhaps the variances.
    fn matched(&self, points: &[Vec<f64>], weights: &Weights, scales: bool) -> Affine {
        let [plain_means, plain_variances] = moments(points, &Weights::equal(points.len()));
        let [means, variances] = moments(points, weights);
        let coordinate = |i: usize| {
            let stretch = (variances[i] / plain_variances[i]).sqrt();
            let scale = self.scale[i]
                * if scales && stretch.is_normal() {
                    stretch
                } else {
                    1.0
                };
            (
                self.shift[i] + self.scale[i] * means[i] - scale * plain_means[i],
                scale,
            )
        };
        let (shift, scale) = (0..means.len()).map(coordinate).unzip();
        Affine { shift, scale }
    }
}

fn moments(points: &[Vec<f64>], weights: &Weights) -> [Vec<f64>; 2] {
    let average = |of: &dyn Fn(usize, f64) -> f64| {
        let mut sums = vec![0.0; points[0].len()];
        for (point, weight) in points.iter().zip(&weights.weights) {
            for (i, sum) in sums.iter_mut().enumerate() {
                *sum += weight * of(i, point[i]);
            }
        }
        sums
    };
    let means = average(&|_, x| x);
    let variances = average(&|i, x| (x - means[i]).powi(2));
    [means, variances]
}

/// The prediction of one observation without it, and the Pareto k of that, if it
/// can be brought under the threshold. `log_densities` are the posterior's at the
/// draws, and `evaluate` gives that and the observation's log likelihood anywhere.
pub fn match_moments(
    points: &[Vec<f64>],
    log_densities: &[f64],
    mut weights: Weights,
    threshold: f64,
    mut evaluate: impl FnMut(&[f64]) -> [f64; 2],
) -> Option<(Prediction, f64)> {
    let dimension = points[0].len();
    let mut map = Affine {
        shift: vec![0.0; dimension],
        scale: vec![1.0; dimension],
    };
    let mut image = Vec::new();
    let mut under = |map: &Affine, point: &Vec<f64>| {
        map.apply(point, &mut image);
        evaluate(&image)
    };
    let mut moved = Vec::new();
    let mut scales = false;
    for _ in 0..MOST_TRIES {
        let candidate = map.matched(points, &weights, scales);
        let values = Vec::from_iter(points.iter().map(|point| under(&candidate, point)));
        let ratios = values
            .iter()
            .zip(log_densities)
            .map(|([whole, own], source)| whole - own - source);
        let tried = Weights::new(ratios.collect());
        if tried.pareto_k < weights.pareto_k {
            map = candidate;
            weights = tried;
            moved = values;
            scales = false;
        } else if std::mem::replace(&mut scales, true) {
            break;
        }
        if weights.pareto_k <= threshold {
            break;
        }
    }
    if moved.is_empty() || weights.pareto_k > threshold {
        return None;
    }
    // The moved draws suit the denominator of the estimate, and the first ones its
    // numerator. So half of each are used, as draws of their mixture.
    let inverse = map.inverse();
    let identity = Affine {
        shift: vec![0.0; dimension],
        scale: vec![1.0; dimension],
    };
    let log_determinant: f64 = map.scale.iter().map(|scale| scale.ln()).sum();
    let of_mixture = |index: usize| {
        let point = &points[index];
        let ([whole, own], before) = match index % 2 {
            0 => (moved[index], log_densities[index]),
            _ => (under(&identity, point), under(&inverse, point)[0]),
        };
        let ratio = whole - own - log_sum(whole, before - log_determinant);
        (ratio, own.max(f64::NEG_INFINITY))
    };
    let (ratios, log_likelihoods): (Vec<f64>, Vec<f64>) = (0..points.len()).map(of_mixture).unzip();
    let split = Weights::new(ratios);
    let pareto_k = split.pareto_k.max(weights.pareto_k);
    (pareto_k <= threshold).then(|| (split.predict(&log_likelihoods), pareto_k))
}
