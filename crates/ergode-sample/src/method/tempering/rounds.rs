//! The rounds of a warm-up, between which a ladder is retuned.

use serde::{Deserialize, Serialize};

/// The scans that are left in each round, the last round first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rounds(Vec<u64>);

impl Rounds {
    /// The last round has at least half of the scans.
    pub fn growing(scans: Option<u64>) -> Rounds {
        let total = scans.unwrap_or(512);
        let early = [4, 8, 16, 16]
            .map(|part| total / part)
            .into_iter()
            .filter(|&scans| scans >= 8);
        let mut rounds = Rounds::single(total - early.clone().sum::<u64>());
        rounds.0.extend(early);
        rounds
    }

    pub fn single(scans: u64) -> Rounds {
        Rounds(if scans > 0 { vec![scans] } else { Vec::new() })
    }

    pub fn are_over(&self) -> bool {
        self.0.is_empty()
    }

    /// The scans that are left in this round.
    pub fn left(&self) -> u64 {
        self.0.last().copied().unwrap_or(0)
    }

    /// Counts a scan, and says whether it ended a round.
    pub fn count_scan(&mut self) -> bool {
        self.0
            .pop_if(|left| {
                *left -= 1;
                *left == 0
            })
            .is_some()
    }
}
