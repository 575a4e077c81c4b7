//! What a fit that is not MCMC says of itself, and how far that lets it be
//! trusted.

use serde::{Deserialize, Serialize};

use crate::{Problem, ProblemKind};

const METHODS: [&str; 4] = ["optimize", "laplace", "pathfinder", "variational"];
/// Resampled draws should be worth this many, and others this share of their
/// number.
const RESAMPLED_WORTH: f64 = 100.0;
const PLAIN_WORTH: f64 = 0.5;
/// Pareto k has no scale, so it is often large for weights that hardly vary.
/// Past this share it is let off.
const EVEN_WORTH: f64 = 0.9;

/// How a mode, or draws from an approximation, came about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Approximation {
    /// `optimize`, `laplace`, `pathfinder` or `variational`.
    pub method: String,
    /// Whether the search behind it converged, if that is known and matters.
    pub converged: Option<bool>,
    /// Whether the draws were picked by their importance weights.
    pub resampled: bool,
    /// The shape of the tail of those weights, up to 99, if draws were weighed
    /// and were enough to tell.
    pub pareto_k: Option<f64>,
    /// How many draws were weighed, and how many from the posterior they are
    /// worth.
    pub weighed_draws: Option<f64>,
    pub effective_draws: Option<f64>,
}

impl Approximation {
    pub fn is_mode(&self) -> bool {
        self.method == "optimize"
    }

    /// As the comments of a Stan CSV file.
    pub fn comments(&self) -> [(&'static str, Option<String>); 6] {
        let text = |number: Option<f64>| number.map(|number| number.to_string());
        [
            ("approximation", Some(self.method.clone())),
            (
                "converged",
                self.converged.map(|converged| converged.to_string()),
            ),
            ("resampled", self.resampled.then(|| "true".into())),
            ("pareto_k", text(self.pareto_k)),
            ("weighed_draws", text(self.weighed_draws)),
            ("effective_draws", text(self.effective_draws)),
        ]
    }

    /// `None` for MCMC. CmdStan's files give only the method.
    pub(crate) fn from_comments<'a>(
        comment: impl Fn(&str) -> Option<&'a str>,
    ) -> Option<Approximation> {
        let number = |key| {
            comment(key)?
                .parse()
                .ok()
                .filter(|number: &f64| number.is_finite())
        };
        Some(Approximation {
            method: comment("approximation")
                .or(comment("method"))
                .filter(|it| METHODS.contains(it))?
                .into(),
            converged: comment("converged").and_then(|converged| converged.parse().ok()),
            resampled: comment("resampled") == Some("true"),
            pareto_k: number("pareto_k"),
            weighed_draws: number("weighed_draws"),
            effective_draws: number("effective_draws"),
        })
    }

    /// A line about a fit of this many draws.
    pub fn describe(&self, draws: usize) -> String {
        let method = &self.method;
        let how = if self.resampled { "resampled " } else { "" };
        match (self.pareto_k, self.weighed_draws, self.effective_draws) {
            _ if self.is_mode() => "A local mode, which says nothing of uncertainty.".into(),
            (Some(k), Some(weighed), Some(worth)) => format!(
                "{draws} draws {how}from the {method} approximation. Pareto k is {k:.2}, and {weighed} weighted draws \
                are worth {worth:.0}."
            ),
            _ => format!("{draws} draws {how}from the {method} approximation."),
        }
    }

    /// The reasons not to trust it.
    pub fn problems(&self) -> Vec<Problem> {
        let problem = |kind, message: String, advice: &str| Problem {
            kind,
            message,
            advice: advice.into(),
            variables: Vec::new(),
        };
        let unconverged = (self.converged == Some(false)).then(|| {
            let advice = "Allow more iterations, or start elsewhere. There may be no top to find: a centred \
                hierarchy has no mode, and nor has an undetermined parameter.";
            problem(ProblemKind::Unconverged, "The search did not converge.".into(), advice)
        });
        let doubt = self
            .doubt()
            .map(|(message, advice)| problem(ProblemKind::Approximation, message, advice));
        unconverged.into_iter().chain(doubt).collect()
    }

    /// Why a large Pareto k is no problem, if it is none.
    pub fn note(&self) -> Option<String> {
        let weighed = self.weighed_draws?;
        let is_let_off =
            self.pareto_k? > pareto_limit(weighed) && self.effective_draws? >= EVEN_WORTH * weighed;
        is_let_off.then(|| {
            "Pareto k is large, but the weights are nearly equal, so only the far tails are in doubt.".into()
        })
    }

    /// Pareto k sees an approximation that is too narrow, but not one that is
    /// too wide. The weights' worth sees both.
    fn doubt(&self) -> Option<(String, &'static str)> {
        let (Some(k), Some(weighed), Some(worth)) =
            (self.pareto_k, self.weighed_draws, self.effective_draws)
        else {
            let message =
                "There is no Pareto k, so nothing says how good this approximation is.".into();
            return (!self.is_mode())
                .then_some((message, "Have ergode weigh at least 100 draws, or sample."));
        };
        let limit = pareto_limit(weighed);
        if k > limit && self.note().is_none() {
            let message = format!(
                "Don't trust this approximation: Pareto k is {k:.2}, over {limit:.2}, so the posterior has mass where \
                it has almost none."
            );
            Some((
                message,
                "Sample instead; --init can start from these draws.",
            ))
        } else if worth
            < if self.resampled {
                RESAMPLED_WORTH
            } else {
                PLAIN_WORTH * weighed
            }
        {
            let message = format!(
                "This approximation is rough: its importance weights are so uneven that {weighed} draws are worth \
                {worth:.0}."
            );
            Some((
                message,
                "Use it only as a first look, and sample for final results.",
            ))
        } else {
            None
        }
    }
}

/// Few draws can't correct even a tail that is lighter than 0.7 (Vehtari and
/// others 2024).
fn pareto_limit(draws: f64) -> f64 {
    (1.0 - draws.log10().recip()).min(0.7)
}
