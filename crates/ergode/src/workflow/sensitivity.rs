//! How far each parameter leans on the prior, and on the likelihood.

use std::fmt;

use ergode_compile::Runner;
use ergode_draws::first_few;
use ergode_sample::criticism::{PowerScaling, pareto_threshold};
use serde::Serialize;

use super::joints::Joints;
use super::loo::column;
use super::text::{selection, table};
use super::{Posterior, Reporting, rows};
use crate::{Error, Verdict};

/// A normal posterior whose sensitivity is this has its mean moved by about 0.3
/// standard deviations when the power is doubled.
pub(super) const NOTABLE: f64 = 0.05;

/// It prints the parameters that lean most on the prior, or with `{:#}` all.
#[derive(Clone, Debug, Serialize)]
pub struct Sensitivity {
    pub variables: Vec<Leaning>,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, Serialize)]
pub struct Leaning {
    pub name: String,
    pub prior: f64,
    pub likelihood: f64,
    /// "prior-data conflict", "strong prior, weak likelihood", or nothing.
    pub diagnosis: &'static str,
}

impl Leaning {
    /// A parameter that never varies has no figures, and comes last.
    pub(super) fn interest(&self) -> f64 {
        self.prior.max(0.0)
    }
}

const CONFLICT: &str = "prior-data conflict";
const WEAK_LIKELIHOOD: &str = "strong prior, weak likelihood";

impl Posterior {
    /// Raises the prior and the likelihood in turn to powers near 1, by importance
    /// weights, and measures how far each parameter's distribution moves.
    pub fn sensitivity(&self) -> Result<Sensitivity, Error> {
        self.sensitivity_with(&Joints::of(&self.model), self.inherited())
    }

    pub(super) fn sensitivity_with(
        &self,
        joints: &Joints,
        mut verdict: Verdict,
    ) -> Result<Sensitivity, Error> {
        self.require_draws_for("a sensitivity analysis")?;
        let joint = joints.by_statements()?;
        let (code, places) = joint.prior_and_likelihood()?;
        let logs = |runner: &mut Runner, index: usize| {
            runner
                .values(&self.points[index])
                .map_or(vec![f64::NAN; 2], Vec::from_iter)
        };
        let logs = self
            .control
            .map(self.points.len(), || code.runner(), logs)?;
        let scalings = [0, 1].map(|index| PowerScaling::new(&column(&logs, index)));
        let rows = Vec::from_iter(rows(&self.draws));
        let parameters = self.parameter_columns();
        let leaning = |(): &mut (), index: usize| {
            let (place, name) = &parameters[index];
            let values = Vec::from_iter(rows.iter().map(|row| row[*place]));
            let mut order = Vec::from_iter(0..values.len());
            order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
            let [prior, likelihood] = scalings
                .each_ref()
                .map(|it| it.sensitivity(&values, &order));
            let diagnosis = match [prior, likelihood].map(|it| it >= NOTABLE) {
                [true, true] => CONFLICT,
                [true, false] => WEAK_LIKELIHOOD,
                _ => "",
            };
            Leaning {
                name: name.clone(),
                prior,
                likelihood,
                diagnosis,
            }
        };
        let variables = self.control.map(parameters.len(), || (), leaning)?;
        verdict.notes.push(match places.is_empty() {
            true => "No prior has fixed arguments, so none was scaled.".into(),
            false => format!("The prior that was scaled is {}.", places.join(", ")),
        });
        verdict.notes.extend_from_slice(joint.notes());
        let findings = [
            (
                CONFLICT,
                "The prior and the data pull against each other on",
                "Check that the prior says what you know, on the scale of the data.",
            ),
            (
                WEAK_LIKELIHOOD,
                "The prior, more than the data, decides",
                "That is sound only if you meant that prior to be informative.",
            ),
        ];
        for (diagnosis, opening, advice) in findings {
            let mut found = Vec::from_iter(variables.iter().filter(|it| it.diagnosis == diagnosis));
            found.sort_by(|a, b| b.prior.total_cmp(&a.prior));
            if !found.is_empty() {
                verdict.report(
                    format!(
                        "{opening} {}.",
                        first_few(found.iter().map(|it| it.name.clone()))
                    ),
                    advice,
                );
            }
        }
        if scalings
            .iter()
            .any(|it| it.pareto_k() > pareto_threshold(rows.len()))
        {
            verdict.report(
                "The importance weights have too heavy a tail for these figures to be reliable."
                    .into(),
                "Fit the model again with another prior, and compare the summaries.",
            );
        }
        Ok(Sensitivity { variables, verdict })
    }
}

impl fmt::Display for Sensitivity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let which = "parameters lean most on the prior";
        let shown = selection(f, &self.variables, Leaning::interest, which)?;
        let row = |it: &Leaning| {
            [
                it.name.clone(),
                format!("{:.3}", it.prior),
                format!("{:.3}", it.likelihood),
                it.diagnosis.into(),
            ]
        };
        table(
            f,
            ["", "prior", "likelihood", "diagnosis"],
            shown.into_iter().map(row),
        )?;
        self.verdict.fmt(f)
    }
}
