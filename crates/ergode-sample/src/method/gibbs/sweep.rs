//! A point, and the round of block updates that moves it.

use serde::{Deserialize, Serialize};

use super::Block;
use super::Conditionals;
use super::switch::Switch;
use super::update::{Phase, Update, any_value};
use super::urns::Labels;
use super::whole::Whole;
use crate::chain::start::{ATTEMPTS, scatter};
use crate::error::Error;
use crate::math::random::Random;
use crate::probe::Probe;
use crate::settings::Settings;

/// How many rounds of updates the integers of each starting point get, to find
/// values that are possible.
const REPAIRS: usize = 5;

/// The integers stay at their random start for this much of warm-up. Drawn from
/// reals that have not yet seen the data, they would all go to one component of
/// a mixture, and leave the others empty for good. For as long again they are
/// drawn so as to part the components.
const SETTLING: u64 = 10;

/// About how often an update evaluates the density, and the most nanoseconds
/// that a round of such updates may cost.
const EVALUATIONS: f64 = 6.0;
const LONGEST_SWEEP: f64 = 6e10;

const LABELS_NOTE: &str = "The integers are drawn with the simplexes integrated out.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Sweep {
    /// Whether the target has conditionals of its own.
    is_derived: bool,
    /// Says how each variable is updated.
    pub note: String,
    /// The reals come first.
    updates: Vec<Update>,
    /// The updates that integrate reals out, if they have been asked for.
    switches: Vec<Switch>,
    labels: Option<Labels>,
    settling: u64,
    rounds: u64,
    pub random: Random,
    /// Empty until there is a starting point.
    pub state: Vec<f64>,
    pub point: Vec<f64>,
}

impl Sweep {
    pub fn new(
        settings: &Settings,
        index: usize,
        probe: &mut Probe,
        wanted: impl Fn(&Block) -> bool,
    ) -> Result<Sweep, Error> {
        let reason = probe.density.conditionals().err();
        let mut sweep = Sweep {
            is_derived: reason.is_none(),
            note: String::new(),
            updates: Vec::new(),
            switches: Vec::new(),
            labels: None,
            settling: settings
                .warmup
                .map_or(SETTLING, |length| SETTLING.min(length / 8)),
            rounds: 0,
            // A chain that runs beside this one has the stream of the seed
            // itself.
            random: Random::new(!settings.seed, index),
            state: Vec::new(),
            point: vec![0.0; probe.target.dimension()],
        };
        let mut blocks = with(sweep.is_derived, probe, |conditionals| {
            conditionals.blocks()
        });
        sweep.updates = blocks
            .iter()
            .cloned()
            .enumerate()
            .map(Update::new)
            .collect();
        blocks.retain(wanted);
        sweep.note = format!("Gibbs updates {}", Block::describe(&blocks).join(", "));
        if let Some(reason) = reason {
            if EVALUATIONS * blocks.len() as f64 * probe.target.cost() > LONGEST_SWEEP {
                let other = if probe.target.integers().is_empty() {
                    "use `auto`"
                } else {
                    "sum the integers out"
                };
                return Err(Error::Unsuitable(format!(
                    "Gibbs would take minutes for each draw: its {} updates each need the whole density, since {reason}. \
                     Avoid that, or {other}.",
                    blocks.len()
                )));
            }
            sweep.note += &format!(", each on the whole density, since {reason}");
        }
        sweep
            .updates
            .sort_by_key(|update| update.block.is_integer());
        Ok(sweep)
    }

    /// Integrates conjugate reals out of the integers' updates where it can,
    /// and returns sentences that say so. Simplexes are left alone unless every
    /// round `draws_reals`.
    pub fn collapse(&mut self, probe: &mut Probe, draws_reals: bool) -> Vec<String> {
        let Ok(conditionals) = probe.density.conditionals() else {
            return Vec::new();
        };
        self.switches = Switch::all(conditionals);
        self.labels = Labels::of(conditionals).filter(|_| draws_reals);
        let mut notes = Switch::describe(&self.switches, &conditionals.blocks());
        notes.extend(self.labels.as_ref().map(|_| LABELS_NOTE.into()));
        notes
    }

    /// How many of the blocks are `wanted`, if they have conditionals of their
    /// own.
    pub fn passes(&self, wanted: impl Fn(&Block) -> bool) -> Option<usize> {
        self.is_derived.then(|| {
            self.updates
                .iter()
                .filter(|update| wanted(&update.block))
                .count()
        })
    }

    /// Brings the state in line with a point that has moved.
    pub fn follow_point(&mut self, probe: &mut Probe) {
        self.state = with(self.is_derived, probe, |conditionals| {
            conditionals.state(&self.point)
        });
    }

    /// Finds a point whose log density is finite.
    pub fn start(&mut self, probe: &mut Probe) -> Result<(), Error> {
        let integers = probe.target.integers();
        let mut first = None;
        let mut values: Vec<f64> = integers
            .iter()
            .map(|int| any_value(int.bounds.map(f64::from), &mut self.random))
            .collect();
        for attempt in 0..ATTEMPTS {
            scatter(&mut self.point, attempt, &mut self.random);
            for (int, &value) in integers.iter().zip(&values) {
                self.point[int.coordinate] = value;
            }
            // Random integers are seldom all possible, but each can see from
            // its own terms whether it is.
            for _ in 0..=if self.is_derived && !integers.is_empty() {
                REPAIRS
            } else {
                0
            } {
                probe.target.initialise(&mut self.point)?;
                self.follow_point(probe);
                if probe.evaluate(&self.point, None)?.is_finite() {
                    return Ok(());
                }
                first.get_or_insert_with(|| self.point.clone());
                if self.is_derived {
                    self.apply(probe, Phase::Repair, Block::is_integer)?;
                }
            }
            for (int, value) in integers.iter().zip(&mut values) {
                let afresh = any_value(int.bounds.map(f64::from), &mut self.random);
                *value = if self.is_derived && attempt % 10 < 9 {
                    self.point[int.coordinate]
                } else {
                    afresh
                };
            }
        }
        let point = first.unwrap_or_default();
        Err(probe.explained(Error::Initialisation {
            attempts: ATTEMPTS,
            point,
            reason: None,
        }))
    }

    /// Updates each block that is `wanted` once, and then the point.
    pub fn run(
        &mut self,
        probe: &mut Probe,
        phase: Phase,
        wanted: impl Fn(&Block) -> bool,
    ) -> Result<(), Error> {
        self.rounds += 1;
        match self.rounds {
            round if round <= self.settling => {
                self.apply(probe, phase, |block| wanted(block) && !block.is_integer())
            }
            round if round <= 2 * self.settling => self.apply(probe, Phase::Parting, wanted),
            _ => {
                self.apply_collapsed(probe)?;
                let has_labels = self.labels.is_some();
                self.apply(probe, phase, |block| {
                    wanted(block) && !(has_labels && block.is_integer())
                })
            }
        }
    }

    fn apply_collapsed(&mut self, probe: &mut Probe) -> Result<(), Error> {
        for switch in &self.switches {
            probe.go_on()?;
            switch.apply(
                probe.density.conditionals()?,
                &mut self.state,
                &mut self.random,
            )?;
        }
        if let Some(labels) = &self.labels {
            labels.apply(
                probe.density.conditionals()?,
                &mut self.state,
                &mut self.random,
            )?;
        }
        Ok(())
    }

    fn apply(
        &mut self,
        probe: &mut Probe,
        phase: Phase,
        wanted: impl Fn(&Block) -> bool,
    ) -> Result<(), Error> {
        for update in self
            .updates
            .iter_mut()
            .filter(|update| wanted(&update.block))
        {
            probe.go_on()?;
            with(self.is_derived, probe, |conditionals| {
                update.apply(conditionals, &mut self.state, phase, &mut self.random)
            })?;
        }
        with(self.is_derived, probe, |conditionals| {
            conditionals.write_point(&self.state, &mut self.point)
        });
        Ok(())
    }
}

/// Works with the target's own conditionals, or else with those of its whole
/// density.
fn with<T>(
    is_derived: bool,
    probe: &mut Probe,
    work: impl FnOnce(&mut dyn Conditionals) -> T,
) -> T {
    match is_derived
        .then(|| probe.density.conditionals().ok())
        .flatten()
    {
        Some(conditionals) => work(conditionals),
        None => work(&mut Whole {
            probe,
            log_density: [0.0],
        }),
    }
}
