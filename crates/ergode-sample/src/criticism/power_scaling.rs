//! How far a quantity's distribution moves when the prior or the likelihood is
//! raised to a power (Kallioinen, Paananen, Bürkner and Vehtari 2024).

use super::Weights;

/// The powers are this and its reciprocal.
const POWER: f64 = 1.01;

pub struct PowerScaling([Weights; 2]);

impl PowerScaling {
    /// `logs` are those of the prior or of the likelihood, at the draws.
    pub fn new(logs: &[f64]) -> PowerScaling {
        let raised =
            |power: f64| Weights::new(logs.iter().map(|log| (power - 1.0) * log).collect());
        PowerScaling([POWER.recip(), POWER].map(raised))
    }

    pub fn pareto_k(&self) -> f64 {
        self.0[0].pareto_k.max(self.0[1].pareto_k)
    }

    /// The slope of the distance that a quantity moves, by the binary log of the
    /// power. `order` lists the draws by their `values`.
    pub fn sensitivity(&self, values: &[f64], order: &[usize]) -> f64 {
        let distance = |weights: &Weights| {
            let rising = distance(values, &weights.weights, order.iter().copied());
            rising.max(distance(
                values,
                &weights.weights,
                order.iter().copied().rev(),
            ))
        };
        (distance(&self.0[0]) + distance(&self.0[1])) / (2.0 * POWER.log2())
    }
}

/// The cumulative Jensen-Shannon distance between the draws with and without their
/// weights (Nguyen and Vreeken 2015), scaled to lie between 0 and 1.
fn distance(values: &[f64], weights: &[f64], order: impl Iterator<Item = usize> + Clone) -> f64 {
    let share = (values.len() as f64).recip();
    let mut plain = 0.0;
    let mut weighted = 0.0;
    let mut divergence = 0.0;
    let mut bound = 0.0;
    for (draw, next) in order.clone().zip(order.skip(1)) {
        plain += share;
        weighted += weights[draw];
        let width = (values[next] - values[draw]).abs();
        let total = plain + weighted;
        divergence += width * total * imbalance((plain - weighted) / total);
        bound += width * total;
    }
    (divergence / bound.max(f64::MIN_POSITIVE)).sqrt()
}

/// One bit less the entropy of a coin whose sides have the chances (1 ± gap)/2.
fn imbalance(gap: f64) -> f64 {
    let nats = if gap.abs() < 0.03 {
        let square = gap * gap;
        square * (0.5 + square / 12.0)
    } else {
        let side = |x: f64| if x > 0.0 { 0.5 * x * x.ln() } else { 0.0 };
        side(1.0 + gap) + side(1.0 - gap)
    };
    nats / std::f64::consts::LN_2
}
