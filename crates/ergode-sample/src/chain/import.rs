//! Tuning that a chain is given, in Stan's terms: a step size and an inverse
//! mass matrix.

use faer::{MatRef, Side};

use super::Chain;
use crate::error::{Error, require};
use crate::map::{Triangular, Whitening};

/// What warm-up sets out from, for the methods that a [`Chain`] runs with a
/// gradient. The others ignore it.
#[derive(Clone, Debug, Default)]
pub struct InitialTuning {
    /// As in [`Chain::with_inverse_metric`].
    pub inverse_metric: Option<Vec<f64>>,
    /// The leapfrog step.
    pub step_size: Option<f64>,
    /// Warm-up ends by this iteration, tuned or not.
    pub warmup_cap: Option<u64>,
}

impl Chain {
    /// Gives a new chain its first tuning.
    pub fn with_tuning(mut self, tuning: &InitialTuning) -> Result<Chain, Error> {
        if let Some(cap) = tuning.warmup_cap {
            self.warmup.schedule.cap(cap);
        }
        if let Some(step_size) = tuning.step_size {
            self.warmup.kernel.start_step_at(step_size);
        }
        match &tuning.inverse_metric {
            Some(entries) => self.with_inverse_metric(entries),
            None => Ok(self),
        }
    }

    /// Gives a new chain an inverse mass matrix, as its diagonal or row by row.
    /// Under [`Metric::Unit`](crate::Metric) the chain keeps it, and otherwise
    /// warm-up sets out from it.
    pub fn with_inverse_metric(mut self, entries: &[f64]) -> Result<Chain, Error> {
        const RULE: &str = "the inverse metric must be finite, symmetric and positive definite";
        let d = self.position.len();
        require(entries.iter().all(|entry| entry.is_finite()), RULE)?;
        let whitening = if entries.len() == d {
            require(entries.iter().all(|&entry| entry > 0.0), RULE)?;
            Whitening::diagonal(&entries.iter().map(|entry| entry.sqrt()).collect::<Vec<_>>())
        } else {
            require(
                entries.len() == d * d,
                "the inverse metric must have a row for each dimension",
            )?;
            let matrix = MatRef::from_row_major_slice(entries, d, d);
            let factor = matrix
                .llt(Side::Lower)
                .map_err(|_| Error::Settings(RULE.into()))?;
            let agrees = |i, j| {
                (matrix[(i, j)] - matrix[(j, i)]).abs()
                    <= 1e-5 * (matrix[(i, i)] * matrix[(j, j)]).sqrt()
            };
            require((0..d).all(|i| (0..i).all(|j| agrees(i, j))), RULE)?;
            Whitening::Dense(Triangular::new(d, |row, column| factor.L()[(row, column)]))
        };
        self.given = Some(whitening.into());
        Ok(self)
    }
}
