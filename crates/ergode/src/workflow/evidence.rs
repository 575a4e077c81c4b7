//! The marginal likelihood, and Bayes factors.

use std::fmt;

use ergode_sample::criticism::{LogRatio, log_integral};
use serde::{Deserialize, Serialize};

use super::compare::Observed;
use super::prior::log_prior_mass;
use super::summed::Summed;
use super::text::{short, table};
use super::{Control, Posterior, Reporting};
use crate::{Error, Model, Verdict};

/// With a greater error, so few draws carry the bridge that the error itself is
/// too small.
const MOST_ERROR: f64 = 0.2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evidence {
    /// The log of the probability or density of the data, with the prior normalised.
    pub log_evidence: f64,
    /// Its Monte Carlo standard error.
    pub se: f64,
    pub verdict: Verdict,
    #[serde(skip)]
    pub(super) observed: Observed,
}

impl Posterior {
    /// Estimates the marginal likelihood by bridge sampling.
    ///
    /// # Errors
    /// Which parameter's prior is improper, or which statement is neither a prior
    /// nor an observation.
    pub fn evidence(&self) -> Result<Evidence, Error> {
        self.require_draws_for("the evidence")?;
        let mut verdict = self.inherited();
        let mut joint = self.model.compiled().joint()?;
        if joint.is_empty() {
            return Err(Error::Data(
                "the program has no observations, so it has no evidence".into(),
            ));
        }
        verdict.notes = joint.notes().to_vec();
        let prior = log_prior_mass(&mut joint, &self.model, &self.control)?;
        let integral = self.log_integral()?;
        let constant = self
            .model
            .compiled()
            .log_constant(&self.points[0])
            .unwrap_or(f64::NAN);
        let se = (integral.variance + prior.variance).sqrt();
        let log_evidence = integral.estimate + constant - prior.estimate;
        if se > MOST_ERROR || !log_evidence.is_finite() {
            verdict.report(
                "The posterior is too far from its approximation, so the evidence may be wrong by much more than its standard error.".into(),
                "Take more draws (--draws), or sample with --method tempering, which measures the evidence too.",
            );
        }
        Ok(Evidence {
            log_evidence,
            se,
            verdict,
            observed: Observed::of(&joint),
        })
    }

    /// That of the model's own log density, with its integers summed out.
    fn log_integral(&self) -> Result<LogRatio, Error> {
        let Some(summed) = Summed::new(&self.model).filter(|_| !self.has_unit_vector()) else {
            let problem = "bridge sampling can't serve a unit vector, or integers that are not summed out; \
                sample with --method tempering, which measures the evidence too";
            return Err(Error::Data(problem.into()));
        };
        let density = || summed.density(self.points[0].clone());
        if summed.reals.is_empty() {
            return Ok(LogRatio {
                estimate: density()(&[], &mut []),
                variance: 0.0,
            });
        }
        let of_reals = |point: &Vec<f64>| {
            summed
                .reals
                .iter()
                .map(|&coordinate| point[coordinate])
                .collect()
        };
        let points = Vec::from_iter(self.points.iter().map(of_reals));
        Ok(log_integral(&points, density, &self.control)?)
    }
}

/// What tempering takes from the log of its integral to make it the evidence. A
/// program with no density of data is only a density, whose integral is wanted.
pub fn tempering_normaliser(model: &Model) -> Result<f64, Error> {
    if model.compiled().program().data.variables.is_empty()
        && model
            .compiled()
            .program()
            .transformed_data
            .variables
            .is_empty()
    {
        return Ok(0.0);
    }
    let mut joint = model.compiled().joint()?;
    if !joint.has_densities() {
        return Ok(0.0);
    }
    let control = Control {
        threads: Some(1),
        ..Control::new(0)
    };
    Ok(log_prior_mass(&mut joint, model, &control)?.estimate)
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Evidence {
            log_evidence,
            se,
            verdict,
            ..
        } = self;
        write!(
            f,
            "The log evidence is {log_evidence:.3} (standard error {se:.3}).\n\n{verdict}"
        )
    }
}

/// Several fits' evidence, in the order in which they were given.
#[derive(Clone, Debug, Serialize)]
pub struct BayesFactors(pub Vec<Weighed>);

#[derive(Clone, Debug, Serialize)]
pub struct Weighed {
    pub name: String,
    #[serde(flatten)]
    pub evidence: Evidence,
    /// That of this model against the best one, and its standard error.
    pub log_bayes_factor: f64,
    pub se_log_bayes_factor: f64,
    /// Its posterior probability, if the models were equally likely.
    pub probability: f64,
}

/// # Errors
/// If the fits' observations differ.
pub fn bayes_factors(fits: Vec<(String, Evidence)>) -> Result<BayesFactors, Error> {
    Observed::require_same(fits.iter().map(|(name, it)| (name, &it.observed)))?;
    let by_evidence =
        |a: &usize, b: &usize| fits[*a].1.log_evidence.total_cmp(&fits[*b].1.log_evidence);
    let best = (0..fits.len())
        .max_by(by_evidence)
        .expect("there are several");
    let Evidence {
        log_evidence: greatest,
        se: its_error,
        ..
    } = fits[best].1;
    let total: f64 = fits
        .iter()
        .map(|(_, it)| (it.log_evidence - greatest).exp())
        .sum();
    let weighed = |(index, (name, evidence)): (usize, (String, Evidence))| Weighed {
        name,
        log_bayes_factor: evidence.log_evidence - greatest,
        se_log_bayes_factor: if index == best {
            0.0
        } else {
            evidence.se.hypot(its_error)
        },
        probability: (evidence.log_evidence - greatest).exp() / total,
        evidence,
    };
    Ok(BayesFactors(
        fits.into_iter().enumerate().map(weighed).collect(),
    ))
}

impl fmt::Display for BayesFactors {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fits = Vec::from_iter(&self.0);
        fits.sort_by(|a, b| b.log_bayes_factor.total_cmp(&a.log_bayes_factor));
        let row = |it: &&Weighed| {
            [
                it.name.clone(),
                format!("{:.3}", it.evidence.log_evidence),
                format!("{:.3}", it.evidence.se),
                format!("{:.3}", it.log_bayes_factor),
                short(it.log_bayes_factor.exp()),
                format!("{:.3}", it.probability),
            ]
        };
        let titles = [
            "",
            "log_evidence",
            "se",
            "log_bayes_factor",
            "bayes_factor",
            "probability",
        ];
        table(f, titles, fits.iter().map(row))?;
        super::compare::joined(fits.iter().map(|it| (&it.name, &it.evidence.verdict))).fmt(f)
    }
}
