//! Runs parallel tempering on replicas of any kind.
//!
//! A scan moves every replica at its own temperature, and then offers swaps.
//! Warm-up goes in rounds, after each of which the rungs are spaced again.

use serde::{Deserialize, Serialize};

use super::ladder::Ladder;
use crate::error::Error;
use crate::math::random::Random;
use crate::report::{Event, Tempering, Transition};
use crate::settings::Settings;

/// The scans of a warm-up whose length is not given.
const WARMUP: u64 = 512;
/// The early rounds take these fractions of warm-up, the latest first. One is
/// left out if it would have fewer scans than that.
const EARLY_DIVISORS: [u64; 4] = [4, 8, 16, 16];
const SHORTEST_ROUND: u64 = 8;

/// A state on each rung of a ladder, the hottest first, with the kernels that
/// move them.
pub(crate) trait Replicas {
    /// A round trip takes some four scans for each unit of the barrier, and up
    /// to this many may go to each draw.
    const MOST_SCANS: f64;

    /// Moves every replica, and returns the coldest one's transition.
    fn explore(&mut self, betas: &[f64], random: &mut Random) -> Result<Transition, Error>;

    /// The log of target over reference, at each rung.
    fn potentials(&mut self) -> Vec<f64>;

    /// Swaps the states of rung `low` and the next.
    fn swap(&mut self, low: usize);

    /// Begins a round of warm-up, on rungs that may be new.
    fn begin_round(&mut self, round: Round, random: &mut Random) -> Result<(), Error>;

    /// Ends all adaptation, and says so, unless a kernel needs another scan.
    fn freeze(&mut self) -> bool;
}

/// A round of warm-up.
pub(crate) struct Round<'a> {
    pub betas: &'a [f64],
    /// For each rung, the old one whose state it takes. There are none before
    /// the first round.
    pub sources: Option<&'a [usize]>,
    pub scans: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Driver {
    ladder: Ladder,
    random: Random,
    /// The scans that are left in each round, the last round first.
    rounds: Vec<u64>,
    /// How many scans warm-up has had.
    pub warmup: u64,
    scans_per_draw: u32,
}

impl Driver {
    /// Places the replicas for the first round.
    pub fn new(
        settings: &Settings,
        mut random: Random,
        replicas: &mut impl Replicas,
    ) -> Result<Driver, Error> {
        let ladder = Ladder::new(settings.replicas);
        let rounds = rounds(settings.warmup.unwrap_or(WARMUP));
        let first = Round {
            betas: ladder.betas(),
            sources: None,
            scans: rounds.last().copied().unwrap_or(0),
        };
        replicas.begin_round(first, &mut random)?;
        Ok(Driver {
            ladder,
            random,
            rounds,
            warmup: 0,
            scans_per_draw: 1,
        })
    }

    /// Makes a scan of warm-up, or the scans of a draw.
    pub fn advance(&mut self, replicas: &mut impl Replicas) -> Result<Event, Error> {
        let mut transition = self.scan(replicas)?;
        let Some(left) = self.rounds.last_mut() else {
            for _ in 1..self.scans_per_draw {
                let has_diverged = transition.divergent;
                transition = self.scan(replicas)?;
                transition.divergent |= has_diverged;
            }
            return Ok(Event::Draw(transition));
        };
        self.warmup += 1;
        *left -= 1;
        if *left == 0 {
            self.rounds.pop();
            self.end_round(replicas)?;
        }
        Ok(Event::Warmup)
    }

    pub fn betas(&self) -> &[f64] {
        self.ladder.betas()
    }

    /// What the ladder has shown since warm-up, if that is over.
    pub fn outcome(&self) -> Option<Tempering> {
        self.rounds.is_empty().then(|| self.ladder.outcome())
    }

    fn scan(&mut self, replicas: &mut impl Replicas) -> Result<Transition, Error> {
        let transition = replicas.explore(self.ladder.betas(), &mut self.random)?;
        let potentials = replicas.potentials();
        self.ladder
            .exchange(&potentials, &mut self.random, |low| replicas.swap(low));
        Ok(transition)
    }

    fn end_round<R: Replicas>(&mut self, replicas: &mut R) -> Result<(), Error> {
        if let Some(&scans) = self.rounds.last() {
            let sources = self.ladder.retune();
            let round = Round {
                betas: self.ladder.betas(),
                sources: Some(&sources),
                scans,
            };
            return replicas.begin_round(round, &mut self.random);
        }
        if replicas.freeze() {
            let scans = 0.5 * self.ladder.outcome().barrier;
            self.scans_per_draw = scans.clamp(1.0, R::MOST_SCANS).ceil() as u32;
            self.ladder.restart();
        } else {
            self.rounds.push(1);
        }
        Ok(())
    }
}

/// The scans of each round, the last first. That has at least half of them.
fn rounds(total: u64) -> Vec<u64> {
    let mut rounds = EARLY_DIVISORS.map(|divisor| total / divisor).to_vec();
    rounds.retain(|&scans| scans >= SHORTEST_ROUND);
    let last = total - rounds.iter().sum::<u64>();
    if last > 0 {
        rounds.insert(0, last);
    }
    rounds
}
