//! What the verdict needs to know of a set of quantities, which is little
//! enough for a fit to record.

use serde::{Deserialize, Serialize};

use super::{Row, Summary};

pub(super) const R_HAT_LIMIT: f64 = 1.01;
/// Beyond this, more draws alone are unlikely to help.
pub(super) const R_HAT_SEVERE: f64 = 1.1;
pub(super) const ESS_ENOUGH: f64 = 400.0;
/// So many of the worst by each diagnostic are recorded.
const RECORDED: usize = 500;
/// Divergences gather on one side of a median if this share of them is there,
/// and chance can't explain it.
const GATHERED: f64 = 0.75;

/// The diagnostics of some quantities, less those of the healthy ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Findings {
    /// How many have an R-hat.
    pub(super) tested: usize,
    pub(super) suspects: Vec<Suspect>,
    /// A parameter whose low values are the neck of a funnel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) funnel: Option<String>,
    /// A combination of parameters that is determined far better than they are.
    #[serde(rename = "ridge", skip_serializing_if = "Option::is_none")]
    pub(super) collinear: Option<String>,
}

/// A quantity that may fail a check. Its numbers are finite, as JSON needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Suspect {
    pub name: String,
    pub r_hat: f64,
    pub ess: f64,
    pub non_finite: usize,
    /// The chains, counted from 1, in which it never moves though it should.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stuck_in: Vec<usize>,
    pub whole_numbers: bool,
    pub settles: bool,
}

impl Findings {
    /// Those of all the parameters of a fit, to be recorded because only those
    /// that are `saved` can be checked later. `summary` is of this `share` of
    /// the fit's draws.
    pub fn of_unsaved(summary: &Summary, saved: impl Fn(&str) -> bool, share: f64) -> Findings {
        let mut findings = Findings::of_parameters(summary, true);
        let suspects = &mut findings.suspects;
        suspects.retain(|suspect| !saved(&suspect.name) || !suspect.stuck_in.is_empty());
        if share < 1.0 {
            // The variance between chains falls as their length grows, and the
            // ESS rises.
            for suspect in suspects.iter_mut() {
                suspect.r_hat = (1.0 + (suspect.r_hat.powi(2) - 1.0) * share)
                    .sqrt()
                    .min(f64::MAX);
                suspect.ess = (suspect.ess / share).min(f64::MAX);
            }
        }
        if suspects.len() > 2 * RECORDED {
            suspects.sort_by(|a, b| b.r_hat.total_cmp(&a.r_hat));
            let is_sound = |it: &Suspect| it.stuck_in.is_empty() && it.non_finite == 0;
            suspects[RECORDED..]
                .sort_by(|a, b| is_sound(a).cmp(&is_sound(b)).then(a.ess.total_cmp(&b.ess)));
            suspects.truncate(2 * RECORDED);
        }
        findings
    }

    /// Those of the parameters and the log density. `are_all` says that the
    /// summary lacks no parameter.
    pub(super) fn of_parameters(summary: &Summary, are_all: bool) -> Findings {
        let parameters: Vec<_> = summary
            .variables
            .iter()
            .filter(|row| row.parameter != Some(false))
            .collect();
        let sampled = summary
            .chains
            .iter()
            .any(|chain| chain.divergences.is_some());
        let is_still = |chain: &usize| parameters.iter().all(|row| row.constant_in.contains(chain));
        let still: Vec<_> = (1..=summary.chains.len())
            .filter(|chain| are_all && sampled && is_still(chain))
            .collect();
        // The diagonal of a correlation matrix is constant.
        let is_stuck = |row: &Row| {
            // An integer may well keep its likeliest value for a whole chain,
            // but not a different one in each.
            let in_all = row.constant_in.len() == summary.chains.len();
            let must_move = !row.whole_numbers || (row.parameter == Some(true) && in_all);
            let varies = row.estimates.sd > 1e-12 * row.estimates.mean.abs();
            row.parameter != Some(false) && (must_move && varies || !still.is_empty())
        };
        let rows = summary.variables.iter().filter(|row| !row.is_derived());
        let funnel = funnel(summary, &parameters);
        let collinear = summary.collinear.clone();
        Findings {
            funnel,
            collinear,
            ..Findings::new(rows, is_stuck)
        }
    }

    /// A derived quantity may be constant, or a rare event, so none is stuck.
    pub(super) fn of_derived(summary: &Summary) -> Findings {
        Findings::new(
            summary.variables.iter().filter(|row| row.is_derived()),
            |_| false,
        )
    }

    fn new<'a>(rows: impl Iterator<Item = &'a Row>, is_stuck: impl Fn(&Row) -> bool) -> Findings {
        let mut findings = Findings::default();
        for row in rows {
            let r_hat = row.estimates.r_hat;
            let ess = row.ess();
            let stuck_in = if is_stuck(row) {
                row.constant_in.clone()
            } else {
                Vec::new()
            };
            findings.tested += usize::from(!r_hat.is_nan());
            if r_hat > R_HAT_LIMIT || ess < ESS_ENOUGH || row.non_finite > 0 || !stuck_in.is_empty()
            {
                findings.suspects.push(Suspect {
                    name: row.name.clone(),
                    r_hat: if r_hat.is_nan() {
                        1.0
                    } else {
                        r_hat.min(f64::MAX)
                    },
                    ess: ess.min(f64::MAX),
                    non_finite: row.non_finite,
                    stuck_in,
                    whole_numbers: row.whole_numbers,
                    settles: row.settles,
                });
            }
        }
        findings
    }

    /// Adds what was recorded of quantities that these don't cover.
    pub fn merge(&mut self, recorded: &Findings) {
        let known: rustc_hash::FxHashMap<_, _> = self
            .suspects
            .iter()
            .map(|suspect| suspect.name.clone())
            .zip(0..)
            .collect();
        let printable = |text: &String| text.replace(char::is_control, "?");
        for suspect in &recorded.suspects {
            match known
                .get(&suspect.name)
                .map(|&index: &usize| &mut self.suspects[index])
            {
                Some(own) if own.stuck_in.is_empty() => own.stuck_in.clone_from(&suspect.stuck_in),
                Some(_) => {}
                None => self.suspects.push(Suspect {
                    name: printable(&suspect.name),
                    ..suspect.clone()
                }),
            }
        }
        self.tested = self.tested.max(recorded.tested);
        self.funnel = recorded
            .funnel
            .as_ref()
            .map(printable)
            .or(self.funnel.take());
        self.collinear = recorded
            .collinear
            .as_ref()
            .map(printable)
            .or(self.collinear.take());
    }
}

/// In the neck of a funnel a scale is low, and the density is high because the
/// parameters that it scales are crowded together. At a wall or a cliff the
/// density is not high.
fn funnel(summary: &Summary, parameters: &[&Row]) -> Option<String> {
    let divergences = summary.divergences() as f64;
    // Chernoff's bound on the chance that any parameter has so large a share.
    let gathers = |share: f64, tested: usize| {
        let each = 0.5 / (share.powf(share) * (1.0 - share).powf(1.0 - share));
        share >= GATHERED && tested as f64 * each.powf(divergences) < 0.05
    };
    let density = summary.variables.iter().find(|row| row.name == "lp__")?;
    let lowest = parameters.iter().max_by_key(|row| row.low_divergences)?;
    let share = |row: &Row| row.low_divergences[0] as f64 / divergences;
    let is_funnel = gathers(share(lowest), parameters.len()) && gathers(1.0 - share(density), 1);
    (is_funnel && parameters.len() > 1).then(|| lowest.name.clone())
}
