//! Checking and comparing fits of Stan programs, which need no changes for it.
//!
//! ```
//! use ergode::workflow::{Control, LeaveOut, Posterior};
//! use ergode::{Data, Model, Settings};
//!
//! let program = "
//!     data { int N; array[N] int y; }
//!     parameters { real<lower=0, upper=1> p; }
//!     model { y ~ bernoulli(p); }";
//! let data = Data::from_json(br#"{"y": [1, 0, 0, 1, 0, 0, 0, 1]}"#)?;
//! let model = Model::from_source(program, data, 0)?;
//! let fit = ergode::sample(&model, &Settings { seed: 1, ..Settings::default() })?;
//!
//! let posterior = Posterior::new(&model, &fit.draws, Control::new(1))?;
//! println!("{}", posterior.loo(&LeaveOut::default())?);
//! let evidence = posterior.evidence()?;
//! assert!((evidence.log_evidence + 504f64.ln()).abs() < 4.0 * evidence.se);
//! # Ok::<(), ergode::Error>(())
//! ```

mod calibrate;
mod compare;
mod evidence;
mod for_report;
mod joints;
mod loo;
mod mend;
mod new_data;
mod predict;
mod prior;
mod refit;
mod replicates;
mod score;
mod sensitivity;
mod sets;
mod simulator;
mod summed;
mod text;

use std::path::Path;

pub use calibrate::{Calibration, RankTest, calibrate};
pub use compare::{Compared, Comparison, compare};
pub use ergode_sample::criticism::Control;
pub(crate) use evidence::tempering_normaliser;
pub use evidence::{BayesFactors, Evidence, Weighed, bayes_factors};
pub(crate) use for_report::checks_for_report;
pub use loo::Loo;
pub use mend::{Mended, Remedy};
pub use predict::Predictions;
pub(crate) use prior::prior_draws;
pub use replicates::Statistic;
pub use score::Score;
pub use sensitivity::{Leaning, Sensitivity};
pub use sets::LeaveOut;

use ergode_draws::{Problem, ProblemKind};

use crate::sampler::FROM_PRIOR;
use crate::values::columns_of;
use crate::{Data, Draws, Error, Header, Model, StoredFit, Verdict};

/// The free values that stand for a draw which is on its bound. A posterior's has
/// only just rounded onto it, but a vague prior's may have underflowed.
const JUST_AT_BOUND: f64 = 36.0;
const FAR_AT_BOUND: f64 = 800.0;

/// With fewer, the tail of importance weights is too short to fit.
const FEWEST_DRAWS: usize = 100;

/// A model with draws of its parameters.
#[derive(Clone)]
pub struct Posterior {
    model: Model,
    /// The sampler's columns, and then the parameters'.
    draws: Draws,
    /// The same draws, unconstrained, one chain after another.
    points: Vec<Vec<f64>>,
    control: Control,
}

impl Posterior {
    /// The draws must have every parameter of the model.
    pub fn new(model: &Model, draws: &Draws, control: Control) -> Result<Posterior, Error> {
        let given = &draws.header.columns;
        let parameters = columns_of(&model.parameters(), given)?;
        let mut kept =
            Vec::from_iter((0..given.len()).filter(|&column| given[column].ends_with("__")));
        let leading = kept.len();
        kept.extend(&parameters);
        let narrowed = |chain: &Vec<f64>| {
            let rows = chain.chunks_exact(given.len().max(1));
            rows.flat_map(|row| kept.iter().map(|&column| row[column]))
                .collect()
        };
        let header = Header {
            columns: kept.iter().map(|&column| given[column].clone()).collect(),
            parameters: Some(parameters.len()),
            ..draws.header.clone()
        };
        let draws = Draws {
            header,
            chains: draws.chains.iter().map(narrowed).collect(),
        };
        let rows = Vec::from_iter(rows(&draws));
        if rows.is_empty() {
            return Err(Error::Data("the fit has no draws".into()));
        }
        let unconstrain = |(): &mut (), index: usize| match is_prior(&draws) {
            true => Ok(prior_point(model, &rows[index][leading..])),
            false => point_of(model, &rows[index][leading..], JUST_AT_BOUND),
        };
        let points = control.map(rows.len(), || (), unconstrain)?;
        let points = points.into_iter().collect::<Result<_, _>>()?;
        Ok(Posterior {
            model: model.clone(),
            draws,
            points,
            control,
        })
    }

    /// That of a fit's folder. `data` is as for [`StoredFit::model`].
    pub fn open(path: &Path, data: Option<Data>, control: Control) -> Result<Posterior, Error> {
        let model = StoredFit::open(path)?.model(data)?;
        let needed = |header: &Header| columns_needed(&model, header);
        let draws = Draws::first_columns(
            path,
            needed,
            control.threads,
            ergode_compile::require_memory,
        )?;
        Posterior::new(&model, &draws, control)
    }

    /// Keeps evenly spaced draws, so that there are at most so many in all, or one
    /// for each chain.
    pub fn thinned(&self, most: usize) -> Posterior {
        let width = self.draws.header.columns.len().max(1);
        let each = (most / self.draws.chains.len()).max(1);
        let mut chains = Vec::new();
        let mut points = Vec::new();
        let mut later_points = &self.points[..];
        for chain in &self.draws.chains {
            let rows = chain.chunks_exact(width);
            let step = rows.len().div_ceil(each).max(1);
            let own_points = later_points.split_off(..rows.len());
            let own_points = own_points.expect("each draw has a point");
            points.extend(own_points.iter().step_by(step).cloned());
            chains.push(rows.step_by(step).flatten().copied().collect());
        }
        let header = Header {
            draws: None,
            ..self.draws.header.clone()
        };
        Posterior {
            model: self.model.clone(),
            draws: Draws { header, chains },
            points,
            control: self.control.clone(),
        }
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Refuses draws that are not from the posterior, or are too few for `what`.
    fn require_draws_for(&self, what: &str) -> Result<(), Error> {
        let refusal = if is_prior(&self.draws) {
            "draws from the posterior, and these are from the prior".into()
        } else if let Some(approximation) = &self.draws.header.approximation {
            format!(
                "draws from `sample`, and these are from `{}`",
                approximation.method
            )
        } else if self.points.len() < FEWEST_DRAWS {
            format!(
                "at least {FEWEST_DRAWS} draws, and the fit has {}",
                self.points.len()
            )
        } else {
            return Ok(());
        };
        Err(Error::Data(format!("{what} needs {refusal}").into()))
    }

    /// The gravest problem of the draws, which whatever is estimated from them has too.
    fn inherited(&self) -> Verdict {
        let own = self.draws.summary(self.control.threads).verdict;
        let mut verdict = Verdict::clean();
        if let Some(problem) = own.problems.first() {
            verdict.report(
                format!("The fit itself has problems. {}", problem.message),
                "`ergode summary` lists them all. Mend those first.",
            );
        }
        verdict
    }

    /// The names of the parameters' columns as a summary shows them, each with its
    /// place in a row.
    fn parameter_columns(&self) -> Vec<(usize, String)> {
        let names = self.draws.header.shown_columns().enumerate();
        names.filter(|(_, name)| !name.ends_with("__")).collect()
    }

    /// Whether each coordinate is a real number that its draw determines. That of a
    /// unit vector has lost its length.
    fn is_smooth(&self) -> bool {
        self.model.compiled().integers().is_empty() && !self.has_unit_vector()
    }

    fn has_unit_vector(&self) -> bool {
        let parameters = self.model.compiled().program().parameters.variables.iter();
        let mut leaves = parameters.flat_map(|variable| variable.leaves());
        leaves.any(|leaf| leaf.structure() == Some(ergode_lang::Structure::UnitVector))
    }
}

/// How many of a fit's first columns hold its parameters.
fn columns_needed(model: &Model, header: &Header) -> usize {
    let columns = columns_of(&model.parameters(), &header.columns).unwrap_or_default();
    let last = columns.into_iter().max();
    last.map_or(header.columns.len(), |last| last + 1)
}

fn is_prior(draws: &Draws) -> bool {
    draws.header.notes.iter().any(|note| note == FROM_PRIOR)
}

fn rows(draws: &Draws) -> impl Iterator<Item = &[f64]> {
    let width = draws.header.columns.len().max(1);
    draws
        .chains
        .iter()
        .flat_map(move |chain| chain.chunks_exact(width))
}

fn point_of(model: &Model, parameters: &[f64], at_bound: f64) -> Result<Vec<f64>, Error> {
    let mut point = model.compiled().unconstrain(parameters)?;
    for coordinate in point.iter_mut().filter(|it| it.is_infinite()) {
        *coordinate = at_bound.copysign(*coordinate);
    }
    Ok(point)
}

/// It is NaN if the draw has overflowed.
fn prior_point(model: &Model, parameters: &[f64]) -> Vec<f64> {
    let point = point_of(model, parameters, FAR_AT_BOUND);
    point.unwrap_or_else(|_| vec![f64::NAN; model.compiled().dimension()])
}

/// Builds the verdict on an estimate.
trait Reporting {
    fn clean() -> Self;
    fn report(&mut self, message: String, advice: &str);
}

impl Reporting for Verdict {
    fn clean() -> Verdict {
        Verdict {
            ok: true,
            ..Verdict::default()
        }
    }

    fn report(&mut self, message: String, advice: &str) {
        self.ok = false;
        self.problems.push(Problem {
            kind: ProblemKind::Estimate,
            message,
            advice: advice.into(),
            variables: Vec::new(),
        });
    }
}
