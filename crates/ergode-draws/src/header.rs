//! What the chains of a fit have in common.

use serde::{Deserialize, Serialize};

use crate::{Approximation, Findings, Labels, Problem};

/// The names of a fit's columns, and what is needed to judge its rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// Names as Stan CSV spells them: `lp__`, `theta.1.2`. Those that end in
    /// `__` are the sampler's.
    pub columns: Vec<String>,
    /// How many of the model's columns, from the first, are parameters rather
    /// than derived from them.
    pub parameters: Option<usize>,
    /// Whether the target has integer parameters, kept or not, which few
    /// methods can move.
    pub integer_parameters: bool,
    /// How many draws each chain was meant to have.
    pub draws: Option<u64>,
    /// Whether draws are known to be missing, even if each of these chains has
    /// that many.
    pub unfinished: bool,
    /// The limit on `treedepth__`.
    pub max_depth: Option<u32>,
    /// Why the draws don't have quite the target's distribution, if they don't.
    pub bias: Option<String>,
    /// What the sampler has to add to the summary.
    pub notes: Vec<String>,
    /// What the sampler found wrong, which the draws may not show.
    #[serde(default)]
    pub problems: Vec<Problem>,
    /// The diagnostics of the parameters, if some of them have no column.
    #[serde(default)]
    pub unsaved: Option<Findings>,
    /// What a summary shows in place of indices.
    #[serde(default)]
    pub labels: Labels,
    /// How the draws came about, if not by MCMC.
    pub approximation: Option<Approximation>,
}

impl Header {
    /// The names of the columns as a summary shows them: `theta[1,north]`.
    pub fn shown_columns(&self) -> impl Iterator<Item = String> {
        let names = self.columns.iter().map(|column| crate::bracketed(column));
        names.map(|name| self.labels.applied_to(&name))
    }
}
