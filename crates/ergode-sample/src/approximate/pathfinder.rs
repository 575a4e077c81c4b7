//! Pathfinder (Zhang, Carpenter, Gelman and Vehtari 2022): the best of the
//! normals that L-BFGS implies on its way up.
//!
//! All the normals of a path are judged on the same noise. Their bounds then
//! differ by less chance than they would on fresh draws, and one that has
//! fallen far behind the best after a few draws need not see the rest.

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::normal::{Normal, noise, require_held};
use super::workers::{Stream, Workers, start};
use super::{Algorithm, Findings, Numbered, Optimize, Search};
use crate::error::{Error, require};
use crate::math::vector::{add_scaled, difference};
use crate::optimize::ascent::Ascent;
use crate::optimize::line_search::Place;
use crate::probe::Probe;

/// How to run Pathfinder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pathfinder {
    pub paths: usize,
    /// Where the first few paths start, unconstrained. The others start as
    /// chains do.
    #[serde(skip)]
    pub starts: Vec<Vec<f64>>,
    pub draws_per_path: u64,
    /// The draws by which each normal on a path is judged.
    pub elbo_draws: usize,
    /// Whether the run's draws are picked from those of the paths by their
    /// smoothed weights. If not, all are kept.
    pub resample: bool,
    /// Whether to evaluate the target at the draws. Without that, `lp__` is NaN
    /// and nothing is resampled.
    pub weigh: bool,
    /// Its history is also the most directions in which a normal is not
    /// diagonal, over two.
    #[serde(flatten)]
    pub search: Optimize,
}

impl Default for Pathfinder {
    fn default() -> Pathfinder {
        let search = Optimize {
            starts: 1,
            iterations: 1000,
            history: 10,
            ..Optimize::default()
        };
        Pathfinder {
            paths: 4,
            starts: Vec::new(),
            draws_per_path: 1000,
            elbo_draws: 25,
            resample: true,
            weigh: true,
            search,
        }
    }
}

impl Pathfinder {
    pub(super) fn validate(&self, dimension: usize) -> Result<(), Error> {
        require(
            (1..=10_000).contains(&self.paths),
            "the number of paths must be from 1 to 10000",
        )?;
        require(
            self.draws_per_path > 0,
            "the number of draws of a path must be at least 1",
        )?;
        require_held(self.elbo_draws, dimension)?;
        require(
            self.search.algorithm == Algorithm::Lbfgs,
            "the algorithm of pathfinder must be lbfgs",
        )?;
        require(
            self.search.starts == 1,
            "pathfinder has a start for each path, so give the number of paths",
        )?;
        self.search.validate(0)
    }

    pub(super) fn fit(
        &self,
        workers: &mut Workers,
        findings: &mut Findings,
    ) -> Result<Vec<Numbered>, Error> {
        let seed = workers.settings.seed;
        let found = workers.map(0..self.paths, |path, probe| self.follow(probe, seed, path))?;
        let mut normals = Vec::new();
        let mut best = f64::NEG_INFINITY;
        for (path, (normal, search)) in found
            .into_iter()
            .enumerate()
            .filter_map(|(path, it)| Some((path, it?)))
        {
            if search.objective > best {
                best = search.objective;
                findings.point = normal.mean.clone();
            }
            findings.searches.push(search);
            normals.push((path, normal));
        }
        if normals.is_empty() {
            let problem = "no path found an approximation: the target rejects draws from each normal on the way. \
                Declare the bounds that the density needs, or sample.";
            return Err(Error::Unsuitable(problem.into()));
        } else if normals.len() < self.paths {
            findings.notes.push(format!(
                "Only {} of {} paths found an approximation.",
                normals.len(),
                self.paths
            ));
        }
        Ok(normals)
    }

    fn follow(
        &self,
        probe: &mut Probe,
        seed: u64,
        path: usize,
    ) -> Result<Option<(Normal, Search)>, Error> {
        let point = self
            .starts
            .get(path)
            .map_or_else(|| start(probe, seed, path), |given| Ok(given.clone()))?;
        require(
            point.len() == probe.target.dimension(),
            "a path's start must have the target's dimension",
        )?;
        let streams = (0..self.elbo_draws).map(|number| Stream::Fitting.of(seed, path, number));
        let mut selection = BestNormal::new(&noise(point.len(), streams));
        let place = Place::new(point, &mut |point, gradient| {
            probe.evaluate(point, Some(gradient))
        })?;
        let mut ascent = Ascent::new(place, &self.search);
        loop {
            let termination =
                ascent.step(&mut |point, gradient| probe.evaluate(point, Some(gradient)))?;
            let mut mean = ascent.place.point.clone();
            add_scaled(&mut mean, &ascent.direction, 1.0);
            selection.consider(Normal::from_secants(mean, &ascent.secants), probe)?;
            // Scaled steps are the better way along a ridge, but in a hierarchy
            // they rush past the posterior's mass.
            if path % 2 == 1 {
                ascent.direction = ascent.secants.plain_direction(&ascent.place.gradient);
            }
            if let Some(termination) = termination {
                let search = |objective| Search {
                    objective,
                    ..ascent.ended(termination)
                };
                return Ok(selection
                    .best
                    .map(|(normal, ratios)| (normal, search(mean_of(&ratios)))));
            }
        }
    }
}

/// Keeps the normal that has the best evidence lower bound.
struct BestNormal {
    /// In batches, after each of which a normal may be given up.
    noise: Vec<Mat<f64>>,
    /// With its log importance ratio at each draw.
    best: Option<(Normal, Vec<f64>)>,
}

impl BestNormal {
    const BATCH: usize = 5;

    fn new(noise: &Mat<f64>) -> BestNormal {
        let batch = |first| {
            noise
                .subcols(first, Self::BATCH.min(noise.ncols() - first))
                .to_owned()
        };
        BestNormal {
            noise: (0..noise.ncols()).step_by(Self::BATCH).map(batch).collect(),
            best: None,
        }
    }

    fn consider(&mut self, normal: Normal, probe: &mut Probe) -> Result<(), Error> {
        let mut ratios = Vec::new();
        for noise in &self.noise {
            let points = normal.points(noise);
            for draw in 0..noise.ncols() {
                let log_density = probe.evaluate(points.col_as_slice(draw), None)?;
                if !log_density.is_finite() {
                    return Ok(());
                }
                ratios.push(log_density - normal.log_density(noise.col_as_slice(draw)));
            }
            if self
                .best
                .as_ref()
                .is_some_and(|(_, best)| is_far_behind(&ratios, best))
            {
                return Ok(());
            }
        }
        if self
            .best
            .as_ref()
            .is_none_or(|(_, best)| mean_of(&ratios) > mean_of(best))
        {
            self.best = Some((normal, ratios));
        }
        Ok(())
    }
}

/// Whether it trails by over two standard errors on the draws so far.
fn is_far_behind(ratios: &[f64], best: &[f64]) -> bool {
    let leads = difference(ratios, best);
    let lead = mean_of(&leads);
    let count = leads.len() as f64;
    let variance = leads
        .iter()
        .map(|value| (value - lead).powi(2))
        .sum::<f64>()
        / (count - 1.0);
    lead + 2.0 * (variance / count).sqrt() < 0.0
}

fn mean_of(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
