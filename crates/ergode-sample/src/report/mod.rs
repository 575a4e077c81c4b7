//! What a chain says of itself when it has stopped.

mod modes;
mod transition;

use serde::{Deserialize, Serialize};

use crate::error::TargetError;
use crate::settings::{Metric, POOL};
use crate::target::Defects;
pub(crate) use modes::Shortfall;
pub use modes::{Likeness, ModeReport, Modes};
pub use transition::{Event, Statistic, Transition};

/// Each round trip brings the target one independent state.
const FEWEST_ROUND_TRIPS: u64 = 10;

/// A chain that makes this many times fewer than another has a ladder that
/// lacks a mode, or is stuck in one.
const UNEVEN_ROUND_TRIPS: u64 = 10;

/// What one chain did.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub draws: u64,
    /// Every one made, in initialisation and warm-up too.
    pub gradient_evaluations: u64,
    /// Likewise, those of the log density without its gradient.
    pub density_evaluations: u64,
    pub divergences: u64,
    /// `None` if the chain never ran, or has no step size.
    #[serde(flatten)]
    pub tuning: Option<Tuning>,
    /// What `auto` chose, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<String>,
    #[serde(flatten)]
    pub tempering: Option<Tempering>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modes: Option<Modes>,
    /// How many draws could be written only in part, and why the first of them
    /// could not.
    pub partial_draws: u64,
    #[serde(skip)]
    pub partial_reason: Option<TargetError>,
    /// Sentences for the summary.
    #[serde(skip)]
    pub notes: Vec<String>,
    /// What it found wrong, which its draws may not show.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<Doubt>,
    #[serde(default, skip_serializing_if = "Defects::is_empty")]
    pub defects: Defects,
}

/// A reason not to trust the draws, that only the sampler can see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    pub kind: DoubtKind,
    pub message: String,
    pub advice: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DoubtKind {
    /// Modes may have been missed, or given the wrong weights.
    Modes,
    /// A ladder of temperatures was seldom crossed.
    RoundTrips,
    /// An integer never moved, though it could.
    Frozen,
}

/// Where warm-up has got to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    #[serde(rename = "warmup")]
    pub iterations: u64,
    pub step_size: f64,
    /// Never [`Metric::Auto`].
    pub metric: Metric,
}

/// What a ladder of temperatures showed after warm-up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tempering {
    pub replicas: usize,
    /// The sum of the rates at which neighbours refuse to swap. A ladder needs
    /// about twice as many replicas.
    pub barrier: f64,
    /// How many times a replica came all the way from the reference to the
    /// target.
    pub round_trips: u64,
    /// The logarithm of the integral of the target's density.
    pub log_evidence: f64,
}

impl Tempering {
    /// The mean log evidence of the chains that have one, and its standard
    /// error, which is NaN for one chain.
    pub fn log_evidence(reports: &[Report]) -> Option<(f64, f64)> {
        let each = || {
            reports
                .iter()
                .filter_map(|report| Some(report.tempering?.log_evidence))
        };
        let count = each().count() as f64;
        let mean = each().sum::<f64>() / count;
        let squares: f64 = each().map(|value| (value - mean).powi(2)).sum();
        mean.is_finite()
            .then(|| (mean, (squares / (count * (count - 1.0))).sqrt()))
    }

    fn note(reports: &[Report]) -> Option<String> {
        let each = || reports.iter().filter_map(|report| report.tempering);
        let replicas = each().map(|ladder| ladder.replicas).max()?;
        let trips: u64 = each().map(|ladder| ladder.round_trips).sum();
        let mut note =
            format!("Tempering made {trips} round trips, with up to {replicas} replicas a chain.");
        note += &match Tempering::log_evidence(reports) {
            Some((mean, error)) if error.is_nan() => format!(" The log evidence is {mean:.3}."),
            Some((mean, error)) => {
                format!(" The log evidence is {mean:.3} (standard error {error:.3}).")
            }
            None => String::new(),
        };
        Some(note)
    }

    fn doubt(reports: &[Report]) -> Option<Doubt> {
        let trips = || {
            reports
                .iter()
                .filter_map(|report| Some(report.tempering?.round_trips))
        };
        let fewest = trips().min()?;
        let most = trips().max()?;
        let needed = FEWEST_ROUND_TRIPS.max(most / UNEVEN_ROUND_TRIPS);
        (fewest < needed).then(|| Doubt {
            kind: DoubtKind::RoundTrips,
            message: format!(
                "A chain of tempering made only {fewest} round trips, and it should make {needed} to weigh the modes \
                 and measure the evidence."
            ),
            advice: "Take more draws (--draws).".into(),
        })
    }
}

/// What the chains of a run have to add to its summary, each thing once.
pub fn notes(reports: &[Report]) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let own = reports
        .iter()
        .flat_map(|report| &report.notes)
        .filter(|&note| seen.insert(note));
    let choice = reports.first().and_then(|first| {
        let whom = if reports.iter().all(|report| report.choice == first.choice) {
            ""
        } else {
            "for chain 1, "
        };
        Some(format!("{whom}auto chose {}.", first.choice.as_ref()?))
    });
    let is_weighed = || {
        doubts(reports)
            .iter()
            .all(|doubt| doubt.kind != DoubtKind::Modes)
    };
    let modes = reports
        .chunks(POOL)
        .find_map(Modes::of)
        .map(|modes| modes.note(is_weighed()));
    choice
        .into_iter()
        .chain(modes)
        .chain(own.cloned())
        .chain(Tempering::note(reports))
        .collect()
}

/// What the chains of a run found wrong, each kind of thing once.
pub fn doubts(reports: &[Report]) -> Vec<Doubt> {
    let mut doubts: Vec<Doubt> = Tempering::doubt(reports).into_iter().collect();
    let own = reports.iter().flat_map(|report| report.doubts.clone());
    for doubt in own.chain(
        reports
            .chunks(POOL)
            .filter_map(|group| Modes::of(group)?.doubt()),
    ) {
        if doubts.iter().all(|other| other.kind != doubt.kind) {
            doubts.push(doubt);
        }
    }
    doubts
}
