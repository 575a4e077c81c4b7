//! The regions that have been found, and which of them are the same.

use serde::{Deserialize, Serialize};

use super::kernel::LocalKernel;
use super::region::Region;
use crate::settings::policy::search::REPEATED_SHARE;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Mode {
    pub region: Region,
    /// The chains that warmed up in it.
    pub chains: Vec<usize>,
    /// `None` if it was found in warm-up. The kernel of the first of its chains
    /// then serves it.
    pub settlement: Option<Settlement>,
}

/// How a mode came from a peak.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Settlement {
    pub kernel: LocalKernel,
    /// Whether its map is Laplace's approximation.
    pub is_sound: bool,
    /// Whether so few scouts reached it that another like it may have been
    /// missed.
    pub is_rare: bool,
}

impl Mode {
    pub fn matters(&self, floor: f64) -> bool {
        self.region.most_log_mass() >= floor
    }

    /// Whether the draws that `other` holds count towards this being a repeat.
    ///
    /// A sound mode can repeat only another. A straggler's wide region must not
    /// take the place of the others'. And a chain that stayed apart from
    /// warm-up's regions has shown more than a loose extent can.
    fn may_repeat(&self, other: &Mode) -> bool {
        match (&self.settlement, &other.settlement) {
            (Some(own), theirs) if own.is_sound => theirs.as_ref().is_some_and(|it| it.is_sound),
            (None, None) => {
                other.chains.len() >= self.chains.len() || self.region.extent.is_loose()
            }
            (Some(_), Some(_)) => true,
            (None, Some(_)) | (Some(_), None) => !other.region.extent.is_loose(),
        }
    }
}

/// Removes each mode whose draws nearly all belong to others, and hands its
/// chains to the one that holds most.
pub(super) fn drop_repeats(modes: &mut Vec<Mode>) {
    for number in (0..modes.len()).rev() {
        let mode = modes.remove(number);
        let mut held = vec![0; modes.len()];
        for draw in &mode.region.draws {
            let holds =
                |other: &mut Mode| mode.may_repeat(other) && other.region.extent.holds(draw);
            if let Some(holder) = modes.iter_mut().position(holds) {
                held[holder] += 1;
            }
        }
        let share = held.iter().sum::<usize>() as f64 / mode.region.draws.len() as f64;
        match (0..held.len()).max_by_key(|&other| held[other]) {
            Some(heir) if share >= REPEATED_SHARE => modes[heir].chains.extend(mode.chains),
            _ => modes.insert(number, mode),
        }
    }
}
