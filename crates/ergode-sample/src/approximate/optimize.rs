//! Finds a mode.

use serde::{Deserialize, Serialize};

use super::ascent::Ascent;
use super::crew::{Crew, starts};
use super::line_search::Place;
use super::{Algorithm, Findings, Search, Table, Tolerances, table};
use crate::Error;
use crate::error::require;
use crate::probe::Probe;
use crate::settings::MAX_DENSE_DIMENSION;

/// Log densities, each with its point.
type Visited = Vec<(f64, Vec<f64>)>;

/// How to search for a mode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Optimize {
    pub algorithm: Algorithm,
    /// How many starts to search from, for the best of their modes. Pathfinder
    /// has its paths instead.
    pub starts: usize,
    /// The most steps to take.
    pub iterations: u64,
    /// How many steps L-BFGS remembers.
    pub history: usize,
    /// What multiple of the first direction to try first (Stan's `init_alpha`).
    /// `None` chooses by its size.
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
            starts: 4,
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
        let Tolerances {
            tol_obj,
            tol_rel_obj,
            tol_grad,
            tol_rel_grad,
            tol_param,
        } = self.tolerances;
        let tolerances = [tol_obj, tol_rel_obj, tol_grad, tol_rel_grad, tol_param];
        require(
            tolerances.iter().all(|&tolerance| tolerance >= 0.0),
            "a tolerance must be 0 or more",
        )?;
        require(
            self.iterations > 0,
            "the number of iterations must be at least 1",
        )?;
        require(
            (1..=10_000).contains(&self.starts),
            "the number of starts must be from 1 to 10000",
        )?;
        require(self.history > 0, "the history must hold at least 1 step")?;
        require(
            self.first_step
                .is_none_or(|step| step > 0.0 && step.is_finite()),
            "the first step must be positive and finite",
        )?;
        require(
            self.algorithm == Algorithm::Lbfgs || dimension <= MAX_DENSE_DIMENSION,
            &format!(
                "bfgs and newton serve at most {MAX_DENSE_DIMENSION} parameters, not {dimension}; use lbfgs"
            ),
        )
    }

    /// Leaves the best mode in `findings`. Returns the log density and the
    /// point there, after those on the way to it if they are to be saved.
    pub(super) fn climb(&self, crew: &mut Crew, findings: &mut Findings) -> Result<Visited, Error> {
        let points = starts(crew, self.starts)?;
        let climbs = crew.map(points.into_iter(), |point, probe| {
            self.climb_from(point, probe)
        })?;
        // A search that ran up an unbounded slope has the greater value, but
        // has found nothing.
        let merit = |(search, _): &(Search, Visited)| (search.has_converged(), search.objective);
        let lower = climbs
            .iter()
            .map(merit)
            .filter(|it| it.0)
            .map(|it| it.1)
            .fold(f64::INFINITY, f64::min);
        let better = |best, next| {
            if merit(&next) > merit(&best) {
                next
            } else {
                best
            }
        };
        let (search, visited) = climbs.into_iter().reduce(better).expect("there is a start");
        if search.objective - lower > 1.0 {
            let gap = search.objective - lower;
            findings.notes.push(format!(
                "Another start led to another mode, whose log density is lower by {gap:.1}."
            ));
        }
        findings.searches.push(search);
        findings.point.clone_from(&visited[visited.len() - 1].1);
        Ok(visited)
    }

    fn climb_from(&self, point: Vec<f64>, probe: &mut Probe) -> Result<(Search, Visited), Error> {
        let objective =
            &mut |point: &[f64], gradient: &mut [f64]| probe.evaluate(point, Some(gradient));
        let (mut ascent, mut visited) =
            (Ascent::new(Place::new(point, objective)?, self), Vec::new());
        let termination = loop {
            if self.save_iterations && visited.len() as u64 == ascent.iterations {
                visited.push((ascent.place.value, ascent.place.point.clone()));
            }
            if let Some(termination) = ascent.step(objective)? {
                break termination;
            }
        };
        let has_stalled = termination.has_converged() && ascent.can_gain(usize::MAX, objective)?;
        let search = Search {
            has_stalled,
            ..ascent.ended(termination)
        };
        visited.truncate(ascent.iterations as usize);
        visited.push((ascent.place.value, ascent.place.point));
        Ok((search, visited))
    }

    pub(super) fn run(&self, crew: &mut Crew, findings: &mut Findings) -> Result<Table, Error> {
        let visited = self.climb(crew, findings)?;
        // Backwards, so that the mode's random quantities are the same whether
        // or not iterations are saved.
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
