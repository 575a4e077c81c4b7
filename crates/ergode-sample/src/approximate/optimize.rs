//! Finds a mode.

use super::workers::{Workers, starts};
use super::{Findings, Optimize, Search, Table, table};
use crate::error::Error;
use crate::optimize::ascent::Ascent;
use crate::optimize::line_search::Place;
use crate::probe::Probe;

/// Log densities, each with its point.
type Visited = Vec<(f64, Vec<f64>)>;

impl Optimize {
    /// Leaves the best mode in `findings`. Returns the log density and the
    /// point there, after those on the way to it if they are to be saved.
    pub(super) fn climb(
        &self,
        workers: &mut Workers,
        findings: &mut Findings,
    ) -> Result<Visited, Error> {
        let points = starts(workers, self.starts)?;
        let climbs = workers.map(points.into_iter(), |point, probe| {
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
        let mut ascent = Ascent::new(Place::new(point, objective)?, self);
        let mut visited = Vec::new();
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

    pub(super) fn run(
        &self,
        workers: &mut Workers,
        findings: &mut Findings,
    ) -> Result<Table, Error> {
        let visited = self.climb(workers, findings)?;
        // Backwards, so that the mode's random quantities are the same whether
        // or not iterations are saved.
        let mut table = table::of_points(workers, visited.len(), 1, &|index, leading, point| {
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
