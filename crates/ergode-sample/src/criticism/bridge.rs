//! The ratio of two normalising constants, from draws of both densities (Meng and
//! Wong 1996), with the error of Frühwirth-Schnatter (2004).

use super::{mean, variance_of_mean};

#[derive(Clone, Copy, Debug)]
pub struct LogRatio {
    pub estimate: f64,
    /// Its Monte Carlo variance.
    pub variance: f64,
}

/// The log of the integral of p over that of q. Both slices hold log(p/q): the
/// first at draws of p, and the second at draws of q, each in its chains' order.
pub fn bridge(at_p: &[f64], at_q: &[f64]) -> LogRatio {
    let logistic = |x: f64| (1.0 + (-x).exp()).recip();
    // The optimal bridge makes the sums of these equal. One rises with the shift,
    // and the other falls.
    let terms = |shift: f64| {
        let of_p = Vec::from_iter(at_p.iter().map(|it| logistic(shift - it)));
        let of_q = Vec::from_iter(at_q.iter().map(|it| logistic(it - shift)));
        [of_p, of_q]
    };
    let finite = at_p.iter().chain(at_q).copied().filter(|it| it.is_finite());
    let margin = ((at_p.len() + at_q.len()) as f64).ln() + 1.0;
    let mut low = finite.clone().fold(f64::INFINITY, f64::min) - margin;
    let mut high = finite.fold(f64::NEG_INFINITY, f64::max) + margin;
    let mut shift = mean(at_p).clamp(low.min(high), high.max(low));
    for _ in 0..2000 {
        let [of_p, of_q] = terms(shift).map(|terms| terms.iter().sum::<f64>());
        let step = (of_q / of_p).ln();
        if step.abs() < 1e-9 || step.is_nan() {
            break;
        }
        *(if step > 0.0 { &mut low } else { &mut high }) = shift;
        // The log of the ratio has a slope between 0 and 2, and near 1 where the two overlap.
        let is_inside = low < shift + step && shift + step < high && step.abs() < 1.0;
        shift = if is_inside {
            shift + 0.75 * step
        } else {
            0.5 * (low + high)
        };
    }
    let relative_variance = |terms: Vec<f64>| variance_of_mean(&terms) / mean(&terms).powi(2);
    let variance: f64 = terms(shift).into_iter().map(relative_variance).sum();
    LogRatio {
        estimate: shift + (at_p.len() as f64 / at_q.len() as f64).ln(),
        variance: if variance.is_nan() {
            f64::INFINITY
        } else {
            variance
        },
    }
}
