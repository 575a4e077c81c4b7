//! Decides how many draws a run is to have, when it is to go on until an
//! effective sample size.

use crate::Summary;

/// No chain is extended beyond this many draws.
const MOST_DRAWS: u64 = 100_000;

const R_HAT_LIMIT: f64 = 1.01;

pub(crate) struct Goal {
    /// Those that each chain is to have.
    pub draws: u64,
    ess: Option<u32>,
    /// Why it gave up, if it has.
    obstacle: Option<String>,
    /// Whether it will ask for no more.
    pub is_final: bool,
}

impl Goal {
    pub fn new(draws: u64, ess: Option<u32>) -> Goal {
        Goal {
            draws,
            ess,
            obstacle: None,
            is_final: ess.is_none(),
        }
    }

    /// Given the summary of the draws so far, returns how many each chain is
    /// now to have, if that is more. `room` fails unless each can hold so many
    /// more.
    pub fn raise(
        &mut self,
        summary: &Summary,
        room: impl Fn(u64) -> Result<(), String>,
    ) -> Option<u64> {
        let wanted = f64::from(self.ess?);
        // A fit that keeps no parameters is judged by what it does keep.
        let has_parameters = summary
            .variables
            .iter()
            .any(|row| row.parameter == Some(true));
        let rows = summary
            .variables
            .iter()
            .filter(|row| row.parameter == Some(has_parameters));
        // A constant has no diagnostics, and `max` passes over their NaN.
        let shortfall = rows
            .map(|row| &row.estimates)
            .fold(0.0, |shortfall: f64, estimates| {
                let disagreement = if estimates.r_hat >= R_HAT_LIMIT {
                    1.5
                } else {
                    0.0
                };
                shortfall
                    .max(wanted / estimates.ess_bulk.min(estimates.ess_tail))
                    .max(disagreement)
            });
        // Nor have chains that are too short.
        let is_met = shortfall <= 1.0 && self.draws >= 8;
        let raised =
            ((self.draws as f64 * (1.1 * shortfall).clamp(1.2, 4.0)).ceil() as u64).min(MOST_DRAWS);
        self.obstacle = match raised.saturating_sub(self.draws) {
            _ if is_met => None,
            0 => Some("That is the most that it takes.".into()),
            more => room(more).err().map(|why| format!("Going on {why}.")),
        };
        self.is_final = is_met || self.obstacle.is_some();
        (!self.is_final).then(|| {
            self.draws = raised;
            self.draws
        })
    }

    pub fn note(&self) -> Option<String> {
        let ess = self.ess?;
        let draws = self.draws;
        let obstacle = self.obstacle.as_ref()?;
        Some(format!(
            "Sampling stopped at {draws} draws a chain, short of an ESS of {ess} with R-hat under {R_HAT_LIMIT}. {obstacle}"
        ))
    }
}

#[test]
fn a_run_that_has_no_room_for_more_keeps_its_draws() {
    let header = crate::Header {
        columns: vec!["x".into()],
        parameters: Some(1),
        ..Default::default()
    };
    let summary = crate::Draws {
        header,
        chains: vec![(0..100).map(f64::from).collect()],
    }
    .summary(None);
    let mut goal = Goal::new(100, Some(400));
    let room = |more| {
        if more <= 300 {
            Ok(())
        } else {
            Err("would take too much".into())
        }
    };
    assert_eq!(
        [(); 2].map(|()| goal.raise(&summary, room)),
        [Some(400), None]
    );
    assert!(
        goal.is_final
            && goal.draws == 400
            && goal
                .note()
                .unwrap()
                .ends_with("Going on would take too much.")
    );
}
