//! The mean of a likelihood over the prior of one effect.
//!
//! The rule is the trapezoid's in t, for x = centre + scale sinh(t). Its nodes are
//! further apart in proportion to their distance, so it needs neither the mode nor
//! the width of the integrands, only a centre within a few widths of both.

use crate::math::logs::log_total;

/// The step in t, and the steps on each side. They reach 30,000 scales.
const STEP: f64 = 1.0 / 3.0;
const STEPS: i32 = 33;

/// The scale, as a share of the effect's posterior standard deviation.
const SCALE: f64 = 0.05;

/// The rule with every other node may be off by this share. The error of the whole
/// rule falls as the fourth power of that, and is then 3%.
const AGREEMENT: f64 = 0.7;

/// Each end of the range may hold this share of the greatest term.
const AT_ENDS: f64 = 1e-4;

/// The nodes, as offsets from the centre, and the logs of their weights.
pub struct Quadrature {
    pub offsets: Vec<f64>,
    log_weights: Vec<f64>,
}

impl Quadrature {
    /// For a real effect. Its offsets are in its posterior standard deviations.
    pub fn real() -> Quadrature {
        let node = |step: i32| {
            let t = STEP * f64::from(step);
            (SCALE * t.sinh(), t.cosh().ln())
        };
        let (offsets, log_weights) = (-STEPS..=STEPS).map(node).unzip();
        Quadrature {
            offsets,
            log_weights,
        }
    }

    /// The log of the mean, from the log likelihood and the log prior at each node,
    /// unless the rule can't be trusted.
    pub fn log_mean(&self, nodes: &[[f64; 2]]) -> Option<f64> {
        let joint =
            self.log_integral(nodes.iter().map(|[likelihood, prior]| likelihood + prior))?;
        Some(joint - self.log_integral(nodes.iter().map(|[_, prior]| *prior))?)
    }

    /// The same for an integer, from every value that it can take.
    pub fn log_mean_of_all(nodes: &[[f64; 2]]) -> f64 {
        let joint = log_total(nodes.iter().map(|[likelihood, prior]| likelihood + prior));
        joint - log_total(nodes.iter().map(|[_, prior]| *prior))
    }

    fn log_integral(&self, logs: impl Iterator<Item = f64> + Clone) -> Option<f64> {
        /// A term so far below the greatest adds nothing.
        const NEGLIGIBLE: f64 = -20.0;
        let terms = logs
            .zip(&self.log_weights)
            .map(|(log, weight)| log + weight);
        let shift = terms.clone().fold(f64::NEG_INFINITY, f64::max);
        let mut halves = [0.0; 2];
        for (index, term) in terms
            .enumerate()
            .filter(|(_, term)| term - shift > NEGLIGIBLE)
        {
            let term = (term - shift).exp();
            let is_end = index == 0 || index + 1 == self.offsets.len();
            (!is_end || term < AT_ENDS).then_some(())?;
            halves[index % 2] += term;
        }
        let total = halves[0] + halves[1];
        ((halves[0] - halves[1]).abs() < AGREEMENT * total).then(|| shift + total.ln())
    }
}
