//! What a run has to say of a target with several modes.

use serde::{Deserialize, Serialize};

use super::{Doubt, DoubtKind, Report};
use crate::settings::policy::moves::{FEWEST_ENTRIES, VISIBLE_SHARE};

/// How many modes a note lists.
const LISTED: usize = 6;

/// Modes count as having equal weights if the least has this share of the
/// greatest's.
const EVEN: f64 = 0.6;

/// The modes that a chain moved between. The chains of a group have the same
/// ones, and the first describes them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Modes {
    pub modes: Vec<ModeReport>,
    pub likeness: Likeness,
    /// Those that differ most between the modes.
    pub variables: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModeReport {
    /// The values there of a few parameters that tell the modes apart, in
    /// words.
    pub place: String,
    /// The greatest share of the mass that it seemed able to have, before the
    /// draws.
    pub most_weight: f64,
    /// How many iterations ended in it, and how many jumps led into it.
    pub draws: u64,
    pub entries: u64,
}

/// The symmetry that takes each mode to the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Likeness {
    None,
    Signs,
    Labels,
}

impl Modes {
    /// Those of a group of chains, with all their counts, the most visited
    /// first.
    pub fn of(group: &[Report]) -> Option<Modes> {
        let mut all = group.first()?.modes.clone()?;
        for own in group[1..].iter().filter_map(|report| report.modes.as_ref()) {
            for (total, mode) in all.modes.iter_mut().zip(&own.modes) {
                total.draws += mode.draws;
                total.entries += mode.entries;
            }
        }
        all.modes.sort_by_key(|mode| std::cmp::Reverse(mode.draws));
        (all.draws() > 0).then_some(all)
    }

    fn draws(&self) -> u64 {
        self.modes.iter().map(|mode| mode.draws).sum()
    }

    fn weight(&self, mode: &ModeReport) -> f64 {
        mode.draws as f64 / self.draws() as f64
    }

    pub(super) fn note(&self, is_weighed: bool) -> String {
        let count = self.modes.len();
        let line = |mode: &ModeReport| match 100.0 * self.weight(mode) {
            _ if !is_weighed => format!("one at {}", mode.place),
            ..0.1 => format!("under 0.1% at {}", mode.place),
            percent @ (..9.95 | 99.0..) => format!("{percent:.1}% at {}", mode.place),
            percent => format!("{percent:.0}% at {}", mode.place),
        };
        let mut lines: Vec<String> = self.modes.iter().take(LISTED).map(line).collect();
        lines.extend((count > LISTED).then(|| format!("and {} more", count - LISTED)));
        let lines = lines.join("; ");
        let variables = self.variables.join(", ");
        let opening = if is_weighed {
            format!("The posterior has {count} modes, with these weights: {lines}.")
        } else {
            format!("The posterior has at least {count} modes: {lines}.")
        };
        // Mirror images that the prior weighs differently are not one answer.
        let is_even = self.modes[count - 1].draws as f64 > EVEN * self.modes[0].draws as f64;
        match self.likeness {
            Likeness::None => opening,
            _ if is_weighed && !is_even => opening,
            Likeness::Signs => format!(
                "{opening} They differ only in the signs of {variables}, so means average over both signs. To keep one, \
                 declare a value that changes sign with <lower=0>."
            ),
            Likeness::Labels => format!(
                "{opening} They only swap the labels in {variables}, so they are one answer, and means average over the \
                 labels. To pin the labels, declare one variable that they swap as `ordered`."
            ),
        }
    }

    /// A mode's share of the draws is its weight only if the chains went in and
    /// out of it.
    pub(super) fn doubt(&self) -> Option<Doubt> {
        let is_visible =
            |mode: &&ModeReport| mode.most_weight.max(self.weight(mode)) > VISIBLE_SHARE;
        let fewest = self.modes[1..]
            .iter()
            .filter(is_visible)
            .map(|mode| mode.entries)
            .min()?;
        let advice = match self.likeness {
            Likeness::None => {
                "Take more draws (--draws), rule out modes with bounds or priors, or try --method tempering."
            }
            Likeness::Signs | Likeness::Labels => {
                "The modes are one answer, so pin it as the note says."
            }
        };
        (fewest < FEWEST_ENTRIES).then(|| Doubt {
            kind: DoubtKind::Modes,
            message: format!(
                "The weights of the modes are unknown: one that may matter was entered only {fewest} times, and that takes {FEWEST_ENTRIES}. The modes \
                 differ in {}.",
                self.variables.join(", ")
            ),
            advice: advice.into(),
        })
    }
}

/// Why a search can't vouch for the modes that it found.
pub(crate) enum Shortfall {
    TooMany { kept: usize, left_out: usize },
    StillFinding { scouts: usize },
    Walled,
}

impl Shortfall {
    pub fn doubt(self) -> Doubt {
        const PIN: &str = "If labels or signs can swap, pin them with `ordered` or with bounds.";
        let (message, advice) = match self {
            Shortfall::TooMany { kept, left_out } => (
                format!(
                    "The posterior has more modes than could be weighed: the draws cover {kept}, and at least {left_out} \
                     more may matter."
                ),
                format!("{PIN} Otherwise try tighter priors, or --method tempering."),
            ),
            Shortfall::StillFinding { scouts } => (
                format!(
                    "The search for modes was still finding important ones when it stopped, after {scouts} starts, so \
                     others may have been missed."
                ),
                format!("{PIN} Otherwise give starting values (--init) or tighter priors, or try --method tempering."),
            ),
            Shortfall::Walled => (
                "Far from the draws the density rises again, up to where it can't be computed, and that part has too \
                 much mass to leave out."
                    .into(),
                "The posterior may be improper. Rule that part out with bounds or with priors that fall faster.".into(),
            ),
        };
        Doubt {
            kind: DoubtKind::Modes,
            message,
            advice,
        }
    }
}
