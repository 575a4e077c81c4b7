//! The rounds of the search for modes. A group's first chain keeps what is
//! known, and shares out each round's work.
//!
//! Scouts climb from dispersed starts. If they all reach the peak that the
//! chains are under, that is the end of it. Otherwise more go out, until few
//! find anything new. Each peak that may matter is then *settled*: it gets a
//! region and a kernel, by Laplace's approximation if that is sound, and
//! otherwise by a warm-up of its own.

use serde::{Deserialize, Serialize};

use super::candidates::{Candidate, Candidates};
use super::kernel::LocalKernel;
use super::modes::{Mode, Settlement, drop_repeats};
use super::peak::Kind;
use super::region::{Mass, Region};
use super::tails::HeavyTails;
use super::tasks::{Assignment, Results, Scouting, Settling};
use crate::map::Transport;
use crate::report::{Doubt, Shortfall};
use crate::settings::policy::moves::{TAIL_TESTS, VISIBLE_SHARE};
use crate::settings::policy::pooling::FAR_BELOW;
use crate::settings::policy::search::*;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ModeSearch {
    chains: usize,
    frame: Transport,
    modes: Vec<Mode>,
    candidates: Candidates,
    tails: HeavyTails,
    scouts: usize,
    /// The candidate that each chain is settling.
    settling: Vec<usize>,
    /// How many candidates have given no new mode.
    returns: usize,
    /// The greatest log mass of a region that can't be sampled.
    walled: f64,
    /// The evaluations that are left for scouting, and for settling.
    scouting_budget: f64,
    settling_budget: f64,
}

pub(super) struct Conclusion {
    /// Those that matter, the greatest first.
    pub modes: Vec<(Mode, Mass)>,
    pub tails: HeavyTails,
    pub doubt: Option<Doubt>,
}

impl ModeSearch {
    /// Begins with the regions of warm-up, given the nanoseconds of an
    /// evaluation and how many a draw takes. Returns the first round's tasks
    /// too.
    pub fn new(
        mut modes: Vec<Mode>,
        cost: f64,
        evaluations_per_draw: f64,
    ) -> (ModeSearch, Vec<Assignment>) {
        let chains = modes.iter().map(|mode| mode.chains.len()).sum();
        // The first gives the frame. A loose map overrates its mass, so a clear
        // lead is needed to outrank more chains.
        let lead = FAR_BELOW + modes[0].region.extent.means.len() as f64;
        let rank = |mode: &Mode| mode.region.most_log_mass() + lead * mode.chains.len() as f64;
        modes.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        drop_repeats(&mut modes);
        let fit = evaluations_per_draw * USUAL_DRAWS;
        let evaluations_in = |nanoseconds: f64| nanoseconds / (cost + SCOUT_OVERHEAD);
        let budget = fit + evaluations_in(WHOLE_SEARCH_ALLOWANCE);
        let mode_search = ModeSearch {
            chains,
            frame: modes[0].region.extent.transport.clone(),
            modes,
            candidates: Candidates::default(),
            tails: HeavyTails::default(),
            scouts: 0,
            settling: Vec::new(),
            returns: 0,
            walled: f64::NEG_INFINITY,
            scouting_budget: budget,
            settling_budget: budget,
        };
        let mut tasks = mode_search.blank_tasks();
        let allowance = evaluations_in(FIRST_ROUND_SHARE * fit * cost + FIRST_ROUND_ALLOWANCE);
        mode_search.send_scouts(&mut tasks, USUAL_SCOUTS, allowance);
        for task in tasks.iter_mut() {
            task.weighings = IMPORTANCE_DRAWS.div_ceil(chains);
        }
        (mode_search, tasks)
    }

    /// Takes in a round's findings, by chain. Returns the next round's tasks,
    /// if there is to be one.
    pub fn next_round(&mut self, findings: Vec<Results>) -> Option<Vec<Assignment>> {
        for (chain, findings) in findings.into_iter().enumerate() {
            self.learn(chain, findings);
        }
        self.settling.clear();
        drop_repeats(&mut self.modes);
        let floor = self.floor();
        self.candidates.separate_inner_peaks(&mut self.modes, floor);
        let examined = self
            .candidates
            .unexamined(self.modes.len(), self.affordable_shapes());
        let may_scout = self.scouting_budget > 0.0 && self.scouts < MOST_SCOUTS;
        let wants_scouts = may_scout && self.candidates.may_find_more(self.scouts, floor);
        if examined.is_empty() && !wants_scouts {
            return self.settling_round();
        }
        let mut tasks = self.blank_tasks();
        for (turn, number) in examined.into_iter().enumerate() {
            tasks[turn % self.chains]
                .examined
                .push((number, self.candidates[number].peak.top.clone()));
        }
        if wants_scouts {
            let count = (self.scouts / 2).max(SCOUTS_PER_NOVELTY.saturating_sub(self.scouts));
            self.send_scouts(&mut tasks, count, self.scouting_budget);
        }
        Some(tasks)
    }

    /// The log mass under which a mode is negligible. There is none until the
    /// regions have been weighed.
    fn floor(&self) -> f64 {
        let of_modes = self.modes.iter().map(|mode| mode.region.least_log_mass());
        let of_peaks = self.candidates.iter().map(Candidate::least);
        of_modes.chain(of_peaks).fold(f64::NEG_INFINITY, f64::max) + NEGLIGIBLE_SHARE.ln()
    }

    fn affordable_shapes(&self) -> usize {
        let dimension = self.frame.dimension();
        let each = (2 * dimension + IMPORTANCE_DRAWS) as f64;
        if dimension > MOST_CURVED {
            0
        } else {
            ((self.settling_budget + self.scouting_budget) / each) as usize
        }
    }

    fn blank_tasks(&self) -> Vec<Assignment> {
        let floor = self.floor();
        let task = Assignment {
            frame: self.frame.clone(),
            extents: self
                .modes
                .iter()
                .filter(|it| it.matters(floor))
                .map(|it| it.region.extent.clone())
                .collect(),
            weighings: 0,
            examined: Vec::new(),
            floor,
            scouting: None,
            settling: None,
        };
        vec![task; self.chains]
    }

    /// Shares out up to `count` scouts, which may make so many evaluations.
    fn send_scouts(&self, tasks: &mut [Assignment], count: usize, evaluations: f64) {
        let is_first = self.scouts == 0;
        let fewest = if is_first {
            FEWEST_SCOUTS.div_ceil(self.chains)
        } else {
            1
        };
        let mut best = self.modes[0].region.extent.clone();
        let peaks = self.candidates.iter().filter(|it| it.is_curved());
        if let Some(greatest) = peaks.max_by(|a, b| a.most().total_cmp(&b.most())) {
            best.means.clone_from(&greatest.peak.entrance.point);
        }
        for (chain, task) in tasks.iter_mut().enumerate() {
            let first = self.scouts + chain * fewest;
            task.scouting = Some(Scouting {
                is_first,
                known: self.candidates.tops(),
                best: best.clone(),
                numbers: first..first + count.div_ceil(self.chains),
                fewest,
                evaluations: evaluations / self.chains as f64,
                tail_tests: if is_first {
                    TAIL_TESTS.div_ceil(self.chains)
                } else {
                    0
                },
            });
        }
    }

    fn unsettled(&mut self) -> Vec<usize> {
        let floor = self.floor();
        self.candidates
            .unsettled(&mut self.modes, floor, self.returns < MOST_RETURNS)
    }

    fn settling_round(&mut self) -> Option<Vec<Assignment>> {
        let floor = self.floor();
        let room =
            MOST_MODES.saturating_sub(self.modes.iter().filter(|mode| mode.matters(floor)).count());
        self.settling = self.unsettled();
        self.settling.truncate(room.min(self.chains));
        if self.settling.is_empty() || self.settling_budget <= 0.0 {
            return None;
        }
        let mut tasks = self.blank_tasks();
        for (task, &number) in tasks.iter_mut().zip(&self.settling) {
            let Candidate { peak, shape, .. } = self.candidates[number].clone();
            let shape = shape.expect("every candidate that matters has a shape");
            task.settling = Some(Settling {
                entrance: peak.entrance,
                shape,
            });
            self.candidates.set_settled(number);
        }
        Some(tasks)
    }

    fn learn(&mut self, chain: usize, findings: Results) {
        for (mode, weights) in self.modes.iter_mut().zip(findings.weights) {
            mode.region.proposed_weights.extend(weights);
        }
        self.tails.add(findings.tails);
        self.scouts += findings.scouts;
        for (number, shape) in findings.shapes.into_iter() {
            self.candidates.set_shape(number, shape);
        }
        for number in findings.hits.into_iter() {
            self.candidates.hit(number);
        }
        for peak in findings.peaks.into_iter() {
            self.candidates.add(peak);
        }
        match self.settling.get(chain) {
            Some(&number) => {
                self.settling_budget -= findings.evaluations as f64;
                self.learn_of_settling(number, findings.settled);
            }
            None => self.scouting_budget -= findings.evaluations as f64,
        }
    }

    fn learn_of_settling(&mut self, number: usize, settled: Option<(Region, LocalKernel)>) {
        let candidate = &self.candidates[number];
        let floor = self.floor();
        // Down a funnel a chain sticks where there is no mode at all. So
        // without a peak to show for it, a region must show its mass.
        let is_empty = |region: &Region| match candidate.peak.kind {
            _ if candidate.is_curved() => false,
            Kind::Unfinished => region.mass().least < floor,
            _ => region.mass().estimate < floor,
        };
        match settled {
            // The density may rise until it overflows. A gradient would lead
            // chains into that wall.
            Some((region, LocalKernel::Gradient(_)))
                if region.is_against_wall() && !candidate.is_curved() =>
            {
                self.walled = self.walled.max(region.mass().estimate);
                self.returns += 1;
            }
            Some((region, _)) if is_empty(&region) => self.returns += 1,
            Some((region, kernel)) => {
                let settlement = Settlement {
                    kernel,
                    is_sound: candidate.is_sound(),
                    is_rare: candidate.is_rare(),
                };
                self.modes.push(Mode {
                    region,
                    chains: Vec::new(),
                    settlement: Some(settlement),
                });
            }
            None => self.returns += 1,
        }
    }

    pub fn conclude(mut self) -> Conclusion {
        let floor = self.floor();
        let visible = floor + (VISIBLE_SHARE / NEGLIGIBLE_SHARE).ln();
        let unsettled = self
            .unsettled()
            .into_iter()
            .map(|number| &self.candidates[number]);
        let left_out = unsettled
            .filter(|it| it.peak.kind != Kind::Unfinished && it.most() > visible)
            .count();

        let masses: Vec<Mass> = self.modes.iter().map(|mode| mode.region.mass()).collect();
        let mut modes: Vec<(Mode, Mass)> = self.modes.into_iter().zip(masses).collect();
        modes.sort_by(|a, b| b.1.estimate.total_cmp(&a.1.estimate));
        let lesser = modes.split_off(1);
        modes.extend(lesser.into_iter().filter(|(_, mass)| mass.most > floor));

        let is_rare = |(mode, mass): &(Mode, Mass)| {
            mass.estimate > visible
                && mode.chains.is_empty()
                && mode.settlement.as_ref().is_some_and(|it| it.is_rare)
        };
        let shortfall = if self.walled > visible {
            Some(Shortfall::Walled)
        } else if left_out > 0 {
            Some(Shortfall::TooMany {
                kept: modes.len(),
                left_out,
            })
        } else {
            modes
                .iter()
                .any(is_rare)
                .then_some(Shortfall::StillFinding {
                    scouts: self.scouts,
                })
        };
        Conclusion {
            modes,
            tails: self.tails,
            doubt: shortfall.map(Shortfall::doubt),
        }
    }
}
