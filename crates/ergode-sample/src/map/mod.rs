//! The map to the target's coordinates x from coordinates z in which it is
//! close to a standard normal.
//!
//! First comes a linear map, centre + A z, and then perhaps an [`Untangling`].
//! Moving in z with unit mass is the same as moving with inverse mass A Aᵀ, but
//! it needs no second vector for the velocity and doesn't square the condition
//! number.

mod forest;
mod recentring;
mod transport;
mod triangular;
mod untangling;
mod warp;
mod whitening;

use serde::{Deserialize, Serialize};

use crate::settings::Metric;
pub(crate) use forest::{Forest, Link};
pub(crate) use recentring::{Centring, Centrings, Child, Recentring};
pub(crate) use transport::{Image, Transport};
pub(crate) use triangular::Triangular;
pub(crate) use untangling::Untangling;
pub(crate) use warp::Warp;
pub(crate) use whitening::{LowRank, Whitening};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Map {
    pub whitening: Whitening,
    /// `None` follows the chain, which keeps the most digits. Only the split
    /// integrator needs a true centre.
    pub centre: Option<Vec<f64>>,
    pub untangling: Untangling,
}

impl Map {
    pub fn metric(&self) -> Metric {
        match self.whitening {
            Whitening::Diagonal(_) => Metric::Diagonal,
            Whitening::LowRank(_) => Metric::LowRank,
            Whitening::Dense(_) => Metric::Dense,
        }
    }

    pub fn is_diagonal(&self) -> bool {
        self.metric() == Metric::Diagonal && self.untangling.is_empty()
    }

    pub fn describe(&self) -> String {
        let metric = match &self.whitening {
            Whitening::Diagonal(_) => "a diagonal metric".into(),
            Whitening::LowRank(matrix) => format!("a metric of rank {}", matrix.directions.len()),
            Whitening::Dense(_) => "a dense metric".into(),
        };
        let Untangling {
            forest,
            warps,
            recentring,
        } = &self.untangling;
        let warps = (!warps.is_empty()).then(|| format!(", {} warped", warps.len()));
        let links = forest
            .as_ref()
            .map(|forest| format!(", {} sparse links", forest.0.len()));
        let hyperparameters = recentring
            .as_ref()
            .map(|recentring| match recentring.counts() {
                (hyperparameters, 0) => format!(", regression on {hyperparameters} parameters"),
                (_, scaled) => format!(", {scaled} re-centred"),
            });
        [metric]
            .into_iter()
            .chain(links)
            .chain(hyperparameters)
            .chain(warps)
            .collect()
    }
}

impl From<Whitening> for Map {
    fn from(whitening: Whitening) -> Map {
        Map {
            whitening,
            centre: None,
            untangling: Untangling::default(),
        }
    }
}
