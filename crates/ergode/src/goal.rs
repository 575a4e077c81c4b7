//! Decides how many draws a run is to have, when it is to go on until an effective sample size.

use crate::Summary;

/// No chain is extended beyond this many draws.
const MOST_DRAWS: u64 = 100_000;

const R_HAT_LIMIT: f64 = 1.01;

pub(crate) struct Goal {
    /// Those that each chain is to have.
    pub draws: u64,
    ess: Option<u32>,
    is_out_of_reach: bool,
    /// Whether it will ask for no more.
    pub is_final: bool,
}

impl Goal {
    pub fn new(draws: u64, ess: Option<u32>) -> Goal {
        Goal { draws, ess, is_out_of_reach: false, is_final: ess.is_none() }
    }

    /// Given the summary of the draws so far, returns how many each chain is now to have, if that is more.
    pub fn raise(&mut self, summary: &Summary) -> Option<u64> {
        let wanted = f64::from(self.ess?);
        // A fit that keeps no parameters is judged by what it does keep.
        let has_parameters = summary.variables.iter().any(|row| row.parameter == Some(true));
        let rows = summary.variables.iter().filter(|row| row.parameter == Some(has_parameters));
        // A constant has no diagnostics, and `max` passes over their NaN.
        let shortfall = rows.map(|row| &row.estimates).fold(0.0, |shortfall: f64, estimates| {
            let disagreement = if estimates.r_hat >= R_HAT_LIMIT { 1.5 } else { 0.0 };
            shortfall.max(wanted / estimates.ess_bulk.min(estimates.ess_tail)).max(disagreement)
        });
        // Nor have chains that are too short.
        let is_met = shortfall <= 1.0 && self.draws >= 8;
        self.is_out_of_reach = !is_met && self.draws >= MOST_DRAWS;
        self.is_final = is_met || self.is_out_of_reach;
        (!self.is_final).then(|| {
            let more = self.draws as f64 * (1.1 * shortfall).clamp(1.2, 4.0);
            self.draws = (more.ceil() as u64).min(MOST_DRAWS);
            self.draws
        })
    }

    pub fn note(&self) -> Option<String> {
        let (ess, draws) = (self.ess.filter(|_| self.is_out_of_reach)?, self.draws);
        Some(format!(
            "Sampling stopped at {draws} draws a chain, short of an ESS of {ess} with R-hat under {R_HAT_LIMIT}."
        ))
    }
}
