//! Predictive checks, cross-validation and sensitivity, as the page shows them.
//! They need the program, so the caller computes them.

use std::collections::HashSet;

use serde::Serialize;

use super::predictive::Replication;

#[derive(Clone, Debug, Serialize)]
pub struct Checks {
    pub predictive: Check<Vec<Replication>>,
    pub accuracy: Check<Accuracy>,
    pub sensitivity: Check<Leanings>,
}

/// A result, or a sentence that says why there is none.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Check<T> {
    Made {
        result: T,
        /// What is wrong, each with its advice.
        problems: Vec<[String; 2]>,
        notes: Vec<String>,
    },
    Absent(String),
}

/// Leave-one-out cross-validation, without the observations' own figures.
#[derive(Clone, Debug, Serialize)]
pub struct Accuracy {
    pub elpd_loo: f64,
    pub se: f64,
    pub mcse: f64,
    pub p_loo: f64,
    /// The greatest Pareto k that can be trusted.
    pub threshold: f64,
    /// How many observations have a k up to that, up to 1, and beyond.
    pub counts: [usize; 3],
}

#[derive(Clone, Debug, Serialize)]
pub struct Leanings {
    /// Those that lean most on the prior come first.
    pub parameters: Vec<ShownLeaning>,
    /// How many parameters there are.
    pub total: usize,
    /// The least sensitivity that is notable.
    pub threshold: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct ShownLeaning {
    pub name: String,
    pub prior: f64,
    pub likelihood: f64,
    pub diagnosis: &'static str,
}

impl Checks {
    /// With the sensitivity of only the first few of the parameters that are `wanted`.
    pub(super) fn abridged(&self, wanted: &HashSet<&str>) -> Checks {
        const SHOWN: usize = 20;
        let mut checks = self.clone();
        if let Check::Made { result, .. } = &mut checks.sensitivity {
            result
                .parameters
                .retain(|it| wanted.contains(it.name.as_str()));
            result.total = result.parameters.len();
            result.parameters.truncate(SHOWN);
        }
        checks
    }

    /// There are none, for the reason that this sentence gives.
    pub fn absent(why: &str) -> Checks {
        Checks {
            predictive: Check::Absent(why.into()),
            accuracy: Check::Absent(why.into()),
            sensitivity: Check::Absent(why.into()),
        }
    }
}
