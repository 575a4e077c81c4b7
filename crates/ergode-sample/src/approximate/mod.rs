//! Modes, and normal approximations with a measure of how far to trust them.
//!
//! Each approach finds one or more normal distributions. What follows is
//! shared: draws from them are weighed against the target, perhaps resampled,
//! and written as the target's variables. A draw is a function of the seed and
//! its number, so none is stored between those stages, and it doesn't matter
//! which thread makes it.

mod elbo;
mod fixed_noise;
mod laplace;
mod normal;
mod optimize;
mod pathfinder;
mod stochastic;
mod table;
mod variational;
mod workers;

use std::ops::{ControlFlow, Range};

use serde::{Deserialize, Serialize};

use crate::error::Error;
pub use crate::math::psis::{Importance, smooth};
pub use crate::optimize::{Algorithm, Optimize, Search, Termination, Tolerances};
use crate::run::Source;
use crate::settings::Settings;
pub use laplace::Laplace;
use normal::Normal;
pub use pathfinder::Pathfinder;
pub use table::Table;
pub use variational::{Family, Variational};
use workers::Workers;

/// A way to a mode or an approximation, with its settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "method", rename_all = "kebab-case")]
pub enum Approach {
    Optimize(Optimize),
    Laplace(Laplace),
    Pathfinder(Pathfinder),
    Variational(Variational),
}

/// What an approach found, other than its draws.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// One for each path of Pathfinder that found an approximation, none for a
    /// given mode, and otherwise one.
    pub searches: Vec<Search>,
    /// The mode, or the mean of the normal, unconstrained. Pathfinder gives
    /// that of its best path.
    pub point: Vec<f64>,
    /// The row of that point, with the columns of a draw. Those that the
    /// approach adds are 0, but for a mode's.
    pub centre: Vec<f64>,
    /// With [`Optimize::save_iterations`], the rows of the start and of every
    /// iteration, one after another.
    pub iterations: Vec<f64>,
    /// What the importance weights say of the approximation, if draws were
    /// weighed.
    pub importance: Option<Importance>,
    /// `lp_approx__` plus this is minus half the squared length of the standard
    /// normal behind a draw.
    pub log_normaliser: f64,
    /// The Hessian of the log density at the mode of a Laplace approximation, a
    /// row after another.
    pub hessian: Vec<f64>,
    /// The step size (Stan's eta) of a variational approximation by stochastic
    /// gradients.
    pub step_size: Option<f64>,
    pub gradient_evaluations: u64,
    pub density_evaluations: u64,
    /// Sentences for the summary.
    pub notes: Vec<String>,
}

impl Approach {
    pub fn name(&self) -> &'static str {
        match self {
            Approach::Optimize(_) => "optimize",
            Approach::Laplace(_) => "laplace",
            Approach::Pathfinder(_) => "pathfinder",
            Approach::Variational(_) => "variational",
        }
    }

    /// The columns that come before the target's own. `lp_approx__` is a
    /// normalised log density, and `path__` counts from 1.
    pub fn columns(&self) -> &'static [&'static str] {
        match self {
            Approach::Optimize(_) => &["lp__"],
            Approach::Laplace(_) | Approach::Variational(_) => &["lp__", "lp_approx__"],
            Approach::Pathfinder(_) => &["lp__", "lp_approx__", "path__"],
        }
    }

    /// How many different draws of an earlier fit it starts from.
    pub fn paths(&self) -> usize {
        match self {
            Approach::Pathfinder(pathfinder) => pathfinder.paths,
            _ => 1,
        }
    }

    /// Whether the draws are chosen by their importance weights.
    pub fn resamples(&self) -> bool {
        matches!(
            self,
            Approach::Pathfinder(Pathfinder {
                resample: true,
                weigh: true,
                ..
            })
        )
    }

    /// Checks that the settings can serve a target of this dimension.
    pub fn validate(&self, dimension: usize) -> Result<(), Error> {
        match self {
            Approach::Optimize(settings) => settings.validate(dimension),
            Approach::Laplace(settings) => settings.validate(dimension),
            Approach::Pathfinder(settings) => settings.validate(dimension),
            Approach::Variational(settings) => settings.validate(dimension),
        }
    }
}

/// Follows an approach. Of the `settings` it heeds `seed`, `threads` and
/// `draws`.
///
/// A row has the approach's [columns](Approach::columns), and then the `kept`
/// parts of the target's draw. `watch` is called on this thread every 50 ms,
/// and if it breaks the result is [`Error::Stopped`].
pub fn run(
    source: &dyn Source,
    approach: &Approach,
    settings: &Settings,
    kept: &[Range<usize>],
    watch: &mut dyn FnMut() -> ControlFlow<()>,
) -> Result<(Table, Findings), Error> {
    Workers::run(source, settings, kept, watch, |workers| {
        workers.require_smooth(approach.name())?;
        approach.validate(workers.dimension)?;
        let mut findings = Findings::default();
        let (normals, each, weigh) = match approach {
            Approach::Optimize(optimize) => {
                let table = optimize.run(workers, &mut findings)?;
                return Ok((table, workers.counted(findings)));
            }
            Approach::Laplace(it) => (
                vec![(0, it.fit(workers, &mut findings)?)],
                settings.draws,
                it.weigh,
            ),
            Approach::Pathfinder(it) => {
                (it.fit(workers, &mut findings)?, it.draws_per_path, it.weigh)
            }
            Approach::Variational(it) => (
                vec![(0, it.fit(workers, &mut findings)?)],
                settings.draws,
                true,
            ),
        };
        let table = table::of_normals(workers, approach, &normals, each, weigh, &mut findings)?;
        Ok((table, workers.counted(findings)))
    })
}

/// Given a row's number, it fills in the values that lead the row, and its
/// point.
pub type Known<'a> = &'a (dyn Fn(usize, &mut [f64], &mut [f64]) + Sync);

/// Writes a row, with so many `leading` values, for each of `count` known
/// points. The rest is as for [`run`].
pub fn replay(
    source: &dyn Source,
    settings: &Settings,
    kept: &[Range<usize>],
    watch: &mut dyn FnMut() -> ControlFlow<()>,
    (count, leading): (usize, usize),
    locate: Known,
) -> Result<Table, Error> {
    Workers::run(source, settings, kept, watch, |workers| {
        table::of_points(workers, count, leading, locate)
    })
}

/// A normal, and the number of the path that found it, from 0.
type Numbered = (usize, Normal);
