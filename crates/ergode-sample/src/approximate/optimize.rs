//! Finds a mode.

use serde::{Deserialize, Serialize};

use super::ascent::Ascent;
use super::crew::{Crew, start};
use super::line_search::Place;
use super::{Algorithm, Findings, Search, Table, Tolerances, table};
use crate::Error;
use crate::error::require;
use crate::settings::MAX_DENSE_DIMENSION;

/// How to search for a mode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Optimize {
    pub algorithm: Algorithm,
    /// The most steps to take.
    pub iterations: u64,
    /// How many steps L-BFGS remembers.
    pub history: usize,
    /// What multiple of the first direction to try first (Stan's `init_alpha`). `None` chooses by its size.
    pub first_step: Option<f64>,
    #[serde(flatten)]
    pub tolerances: Tolerances,
    /// Whether `optimize` fills [`Findings::iterations`].
    pub save_iterations: bool,
}

impl Default for Optimize {
    fn default() -> Optimize {
        Optimize {
            algorithm: Algorithm::Lbfgs,
            iterations: 10_000,
            history: 20,
            first_step: None,
            tolerances: Tolerances::default(),
            save_iterations: false,
        }
    }
}

impl Optimize {
    pub(super) fn validate(&self, dimension: usize) -> Result<(), Error> {
        let Tolerances { tol_obj, tol_rel_obj, tol_grad, tol_rel_grad, tol_param } = self.tolerances;
        let tolerances = [tol_obj, tol_rel_obj, tol_grad, tol_rel_grad, tol_param];
        require(tolerances.iter().all(|&tolerance| tolerance >= 0.0), "a tolerance must be 0 or more")?;
        require(self.iterations > 0, "the number of iterations must be at least 1")?;
        require(self.history > 0, "the history must hold at least 1 step")?;
        require(
            self.first_step.is_none_or(|step| step > 0.0 && step.is_finite()),
            "the first step must be positive and finite",
        )?;
        require(
            self.algorithm == Algorithm::Lbfgs || dimension <= MAX_DENSE_DIMENSION,
            &format!(
                "bfgs and newton serve at most {MAX_DENSE_DIMENSION} parameters, not {dimension}; use lbfgs"
            ),
        )
    }

    /// Leaves the mode in `findings`. `visit` sees the start, and where each step led.
    pub(super) fn climb(
        &self,
        crew: &mut Crew,
        findings: &mut Findings,
        mut visit: impl FnMut(&Place),
    ) -> Result<(), Error> {
        let (seed, probe) = (crew.settings.seed, crew.probe());
        let point = start(probe, seed, 0)?;
        let objective = &mut |point: &[f64], gradient: &mut [f64]| probe.evaluate(point, Some(gradient));
        let mut ascent = Ascent::new(Place::new(point, objective)?, self);
        visit(&ascent.place);
        let termination = loop {
            let (before, termination) = (ascent.iterations, ascent.step(objective)?);
            if ascent.iterations > before {
                visit(&ascent.place);
            }
            if let Some(termination) = termination {
                break termination;
            }
        };
        let has_stalled = termination.has_converged() && ascent.can_gain(usize::MAX, objective)?;
        findings.searches.push(Search { has_stalled, ..ascent.ended(termination) });
        findings.point = ascent.place.point;
        Ok(())
    }

    pub(super) fn run(&self, crew: &mut Crew, findings: &mut Findings) -> Result<Table, Error> {
        let mut visited = Vec::new();
        self.climb(crew, findings, |place| {
            if !self.save_iterations {
                visited.clear();
            }
            visited.push((place.value, place.point.clone()));
        })?;
        // Backwards, so that the mode's random quantities are the same whether or not iterations are saved.
        let mut table = table::of_points(crew, (visited.len(), 1), &|index, leading, point| {
            let (value, visited) = &visited[visited.len() - 1 - index];
            leading[0] = *value;
            point.copy_from_slice(visited);
        })?;
        let width = table.rows.len() / visited.len();
        if self.save_iterations {
            findings.iterations = table.rows.rchunks(width).flatten().copied().collect();
        }
        table.rows.truncate(width);
        table.partial_draws = table.partial_draws.min(1);
        findings.centre = table.rows.clone();
        Ok(table)
    }
}
