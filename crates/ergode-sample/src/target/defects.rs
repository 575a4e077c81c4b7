//! What a density has seen to be wrong with its target.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Defects {
    /// Those since the first draw, and how many of them had no finite density.
    pub evaluations: u64,
    pub rejections: u64,
    /// One for each rejection that was examined.
    pub causes: Vec<Cause>,
    /// The parameters that the density doesn't depend on, and that have no end
    /// on some side.
    pub unused: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cut_offs: Vec<CutOff>,
}

/// A count that came close to an upper bound which its distribution doesn't
/// have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CutOff {
    pub name: String,
    pub bound: i32,
    /// In how many of the draws that were watched, and what share that is.
    pub draws: u64,
    pub share: f64,
}

/// Why a point was rejected, in words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub statement: String,
    pub reason: String,
    /// A sentence that says what to change, if that is known.
    pub remedy: Option<String>,
}

impl Defects {
    pub fn is_empty(&self) -> bool {
        *self == Defects::default()
    }
}
