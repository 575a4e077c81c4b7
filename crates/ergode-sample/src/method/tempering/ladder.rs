//! The ladder of non-reversible parallel tempering (Syed, Bouchard-Côté,
//! Deligiannidis and Doucet 2022).
//!
//! Rung i has the density reference × exp(βᵢ V), where the *potential* V is the
//! log of target over reference, and β rises from 0 to 1. Even and odd
//! neighbours take turns to offer a swap, so a replica that is accepted keeps
//! going the same way. The ladder sees only potentials, so it serves any state
//! and any kernel.

use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::math::logs::log_sum;
use crate::report::Tempering;

/// Unless their number is given, there are at first this many rungs, and never
/// more than that.
const FIRST_RUNGS: usize = 10;
const MOST_RUNGS: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ladder {
    betas: Vec<f64>,
    fixed: bool,
    /// By rung: whether its replica has been at the bottom since it was last at
    /// the top.
    rising: Vec<bool>,
    /// Between each rung and the next. They count from the last change of the
    /// ladder.
    gaps: Vec<Gap>,
    scans: u64,
    round_trips: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Gap {
    rejections: f64,
    /// The logs of the sums of weights that take the draws below and above to
    /// half way.
    bridge: [f64; 2],
}

impl Ladder {
    pub fn new(rungs: Option<usize>) -> Ladder {
        let top = rungs.unwrap_or(FIRST_RUNGS) - 1;
        Ladder::at(
            (0..=top)
                .map(|rung| (rung as f64 / top as f64).powi(4))
                .collect(),
            rungs.is_some(),
        )
    }

    fn at(betas: Vec<f64>, fixed: bool) -> Ladder {
        let gaps = vec![
            Gap {
                rejections: 0.0,
                bridge: [f64::NEG_INFINITY; 2]
            };
            betas.len() - 1
        ];
        Ladder {
            rising: vec![false; betas.len()],
            betas,
            fixed,
            gaps,
            scans: 0,
            round_trips: 0,
        }
    }

    pub fn betas(&self) -> &[f64] {
        &self.betas
    }

    /// Takes the potential at each rung, and calls `swap` with the lower rung
    /// of each pair that is to swap.
    pub fn exchange(
        &mut self,
        potentials: &[f64],
        random: &mut impl Rng,
        mut swap: impl FnMut(usize),
    ) {
        self.rising[0] = true;
        for (low, gap) in self.gaps.iter_mut().enumerate() {
            let width = self.betas[low + 1] - self.betas[low];
            let below = width * potentials[low];
            let above = width * potentials[low + 1];
            // `max` turns NaN into a rejection.
            let acceptance = if below > above {
                1.0
            } else {
                (below - above).exp().max(0.0)
            };
            gap.rejections += 1.0 - acceptance;
            gap.bridge = [
                log_sum(gap.bridge[0], 0.5 * below),
                log_sum(gap.bridge[1], -0.5 * above),
            ];
            if low as u64 % 2 == self.scans % 2 && random.random::<f64>() < acceptance {
                self.rising.swap(low, low + 1);
                swap(low);
            }
        }
        self.round_trips += u64::from(std::mem::take(&mut self.rising[self.gaps.len()]));
        self.scans += 1;
    }

    /// Spaces the rungs for equal rejection rates. Returns, for each new rung,
    /// the old one just above it.
    pub fn retune(&mut self) -> Vec<usize> {
        // A rate stops at 1 however wide its gap, but this goes on growing.
        let height = |gap: &Gap| {
            1e-6 - (1.0 - gap.rejections / (self.scans as f64 + 1.0))
                .max(0.01)
                .ln()
        };
        let heights: Vec<f64> = self.gaps.iter().map(height).collect();
        let total: f64 = heights.iter().sum();
        let top = if self.fixed {
            heights.len()
        } else {
            (2 + (2.0 * total) as usize).min(MOST_RUNGS - 1)
        };
        let mut betas = vec![0.0];
        let mut sources = vec![0];
        let mut low = 0;
        let mut passed = 0.0;
        for rung in 1..top {
            let wanted = total * rung as f64 / top as f64;
            while passed + heights[low] < wanted {
                passed += heights[low];
                low += 1;
            }
            let share = (wanted - passed) / heights[low];
            let below = self.betas[low];
            let above = self.betas[low + 1];
            // The higher the first gap, the more orders of magnitude it hides.
            let ratio = if low == 0 {
                share.powf(1.0 + heights[0])
            } else {
                (below / above).powf(1.0 - share)
            };
            betas.push((above * ratio).max(f64::MIN_POSITIVE));
            sources.push(low + 1);
        }
        betas.push(1.0);
        sources.push(heights.len());
        *self = Ladder::at(betas, self.fixed);
        sources
    }

    /// Forgets what has been counted, as at the end of warm-up.
    pub fn restart(&mut self) {
        let rising = std::mem::take(&mut self.rising);
        *self = Ladder {
            rising,
            ..Ladder::at(std::mem::take(&mut self.betas), self.fixed)
        };
    }

    /// The evidence is the log of the target's integral over the reference's,
    /// by geometric bridges (Meng and Wong 1996). Unlike one-sided weights,
    /// they stay right where the target is zero and the reference isn't.
    pub fn outcome(&self) -> Tempering {
        Tempering {
            replicas: self.betas.len(),
            barrier: self.gaps.iter().map(|gap| gap.rejections).sum::<f64>() / self.scans as f64,
            round_trips: self.round_trips,
            log_evidence: self
                .gaps
                .iter()
                .map(|gap| gap.bridge[0] - gap.bridge[1])
                .sum(),
        }
    }
}
