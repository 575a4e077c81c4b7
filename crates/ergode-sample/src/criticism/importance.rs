//! The predictive density of an observation, from weighted draws (Vehtari, Gelman
//! and Gabry 2017).

use super::{greatest, mean, variance_of_mean};
use crate::math::psis;

/// The greatest Pareto k at which so many draws give a reliable estimate.
pub fn pareto_threshold(draws: usize) -> f64 {
    (1.0 - (draws as f64).log10().recip()).min(0.7)
}

/// Smoothed weights that sum to 1.
pub struct Weights {
    pub weights: Vec<f64>,
    pub pareto_k: f64,
}

/// The log of a mean likelihood.
#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    pub elpd: f64,
    /// The Monte Carlo variance of that.
    pub variance: f64,
    /// The same mean without weights.
    pub unweighted: f64,
}

impl Weights {
    pub fn new(mut log_ratios: Vec<f64>) -> Weights {
        let pareto_k = psis::smooth(&mut log_ratios).pareto_k;
        Weights {
            weights: log_ratios,
            pareto_k,
        }
    }

    /// Those that take away the likelihood whose log these are.
    pub fn without(log_likelihoods: &[f64]) -> Weights {
        Weights::new(log_likelihoods.iter().map(|it| -it).collect())
    }

    pub fn equal(draws: usize) -> Weights {
        Weights {
            weights: vec![(draws as f64).recip(); draws],
            pareto_k: 0.0,
        }
    }

    pub fn predict(&self, log_likelihoods: &[f64]) -> Prediction {
        let shift = greatest(log_likelihoods).max(f64::MIN);
        let mut terms = Vec::from_iter(log_likelihoods.iter().map(|it| (it - shift).exp()));
        let unweighted = mean(&terms);
        let total: f64 = terms
            .iter()
            .zip(&self.weights)
            .map(|(term, weight)| term * weight)
            .sum();
        // To first order, the log of a self-normalised mean errs by the sum of these.
        for (term, weight) in terms.iter_mut().zip(&self.weights) {
            *term = weight * (*term / total - 1.0);
        }
        Prediction {
            elpd: shift + total.ln(),
            variance: variance_of_mean(&terms) * (terms.len() as f64).powi(2),
            unweighted: shift + unweighted.ln(),
        }
    }
}
