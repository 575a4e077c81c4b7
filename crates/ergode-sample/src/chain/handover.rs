//! Tuning that comes from outside a chain, or leaves it, in Stan's terms: a
//! step size and an inverse mass matrix.

use bytemuck::cast_slice;
use faer::{MatRef, Side};

use super::Chain;
use crate::error::{Error, require};
use crate::map::{Triangular, Whitening};
use crate::math::lanes::{Lanes, dot};
use crate::report::Transition;

impl Chain {
    /// Ends the warm-up of a new chain by this iteration, tuned or not.
    pub fn with_warmup_cap(mut self, most: u64) -> Chain {
        self.warmup.schedule.cap(most);
        self
    }

    /// Gives a new chain the leapfrog step that adaptation sets out from.
    pub fn with_first_step(mut self, step_size: f64) -> Chain {
        self.warmup.kernel.start_step_at(step_size);
        self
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

    /// What happened in the latest iteration of warm-up.
    pub fn latest_warmup(&self) -> Transition {
        self.latest_warmup
    }

    /// Whether [`Chain::inverse_metric_diagonal`] is the whole of its map.
    pub fn has_diagonal_map(&self) -> bool {
        self.leapfrog.map().is_diagonal()
    }

    /// The diagonal of the inverse mass matrix. A map that isn't linear has
    /// none.
    pub fn inverse_metric_diagonal(&self) -> Option<Vec<f64>> {
        let (map, d) = (self.leapfrog.map(), self.position.len());
        let at = |blocks: &[Lanes], i: usize| cast_slice::<_, f64>(blocks)[i];
        let entry = |i: usize| match &map.whitening {
            Whitening::Diagonal(scales) => at(scales, i).powi(2),
            Whitening::LowRank(matrix) => {
                let gains = matrix
                    .directions
                    .iter()
                    .map(|(by, along)| (by * by - 1.0) * at(along, i).powi(2));
                at(&matrix.scales, i).powi(2) * (1.0 + gains.sum::<f64>())
            }
            Whitening::Dense(_) => self
                .whitening_row(i)
                .iter()
                .map(|entry| entry * entry)
                .sum(),
        };
        map.untangling
            .is_empty()
            .then(|| (0..d).map(entry).collect())
    }

    /// The inverse mass matrix of the linear part of its map, row by row.
    pub fn inverse_metric(&self) -> Vec<f64> {
        let rows: Vec<_> = (0..self.position.len())
            .map(|i| self.whitening_row(i))
            .collect();
        rows.iter()
            .flat_map(|row| rows.iter().map(|other| dot(row, other)))
            .collect()
    }

    fn whitening_row(&self, index: usize) -> Vec<f64> {
        self.leapfrog
            .map()
            .whitening
            .row(index, self.position.len())
    }
}
