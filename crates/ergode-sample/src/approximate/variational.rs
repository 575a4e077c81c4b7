//! Variational inference: the normal with the greatest evidence lower bound
//! (Kucukelbir and others 2017).

use serde::{Deserialize, Serialize};

use super::normal::{Normal, require_held};
use super::workers::{Workers, starts};
use super::{Findings, stochastic};
use crate::error::{Error, require};

/// Beyond this a full-rank fit takes gigabytes and many minutes.
const MAX_FULL_RANK_DIMENSION: usize = 2000;
/// A rough fit is made from each of so many starts, since the weights can't
/// show that it is in a minor mode.
const STARTS: usize = 4;

/// Which normals to choose among.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    /// Those without correlations.
    MeanField,
    FullRank,
}

/// How to fit a variational approximation. Giving any of the last four chooses
/// Stan's stochastic gradients.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variational {
    pub family: Family,
    /// The most steps to take.
    pub iterations: u64,
    /// The draws behind each gradient (Stan's `grad_samples`). Fixed draws are
    /// rounded up to pairs, and for full rank to at least a pair for each
    /// parameter. `None` chooses.
    pub gradient_draws: Option<usize>,
    /// The relative change in the bound under which it may be taken to have
    /// converged (`tol_rel_obj`).
    pub tolerance: Option<f64>,
    /// Stan's `eta`. `None` tries several.
    pub step_size: Option<f64>,
    /// How many steps each of those is tried for (`adapt iter`).
    pub adapt_iterations: Option<u64>,
    /// The draws by which convergence is judged (`elbo_samples`), and the steps
    /// between judgements (`eval_elbo`).
    pub elbo_draws: Option<usize>,
    pub elbo_interval: Option<u64>,
}

impl Default for Variational {
    fn default() -> Variational {
        Variational {
            family: Family::MeanField,
            iterations: 10_000,
            gradient_draws: None,
            tolerance: None,
            step_size: None,
            adapt_iterations: None,
            elbo_draws: None,
            elbo_interval: None,
        }
    }
}

impl Variational {
    pub(super) fn validate(&self, dimension: usize) -> Result<(), Error> {
        let counts = [
            Some(self.iterations),
            self.adapt_iterations,
            self.elbo_interval,
        ];
        require(
            !counts.contains(&Some(0)),
            "a number of iterations must be at least 1",
        )?;
        [self.gradient_draws, self.elbo_draws]
            .into_iter()
            .flatten()
            .try_for_each(|draws| require_held(draws, dimension))?;
        require(
            [self.tolerance, self.step_size]
                .iter()
                .flatten()
                .all(|&it| it > 0.0 && it.is_finite()),
            "the tolerance and the step size must be positive and finite",
        )?;
        require(
            self.family == Family::MeanField || dimension <= MAX_FULL_RANK_DIMENSION,
            &format!(
                "full-rank serves at most {MAX_FULL_RANK_DIMENSION} parameters, not {dimension}; use mean-field"
            ),
        )
    }

    pub(super) fn fit(
        &self,
        workers: &mut Workers,
        findings: &mut Findings,
    ) -> Result<Normal, Error> {
        let mut points = starts(workers, STARTS)?;
        let is_stochastic = self.step_size.is_some()
            || self.elbo_draws.is_some()
            || self.adapt_iterations.or(self.elbo_interval).is_some();
        let (normal, search) = if is_stochastic {
            stochastic::fit(self, workers, points.swap_remove(0), findings)?
        } else {
            self.on_fixed_noise(workers, points)?
        };
        findings.searches.push(search);
        findings.point.clone_from(&normal.mean);
        Ok(normal)
    }
}
