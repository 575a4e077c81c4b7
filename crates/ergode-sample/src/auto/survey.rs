//! What a group of chains knows of the modes, and what each is to do next. The group's first chain keeps it.
//!
//! Scouts climb from dispersed starts. If they all reach the peak that the chains are under, that is the end of it.
//! Otherwise more go out, until few find anything new (Good 1953). Each peak that may matter is then given a region, by
//! Laplace's approximation if that is sound and otherwise by a warm-up of its own.

use serde::{Deserialize, Serialize};

use super::kernel::Kernel;
use super::peak::{Kind, Peak, Shape, squared_distance};
use super::region::{Mass, Region};
use super::tasks::{Findings, Scouting, Settling, Task};
use crate::map::Transport;
use crate::policy::moves::{TAIL_TESTS, VISIBLE_SHARE};
use crate::policy::search::*;
use crate::{Doubt, DoubtKind, Settings};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Survey {
    chains: usize,
    frame: Transport,
    modes: Vec<Mode>,
    candidates: Vec<Candidate>,
    has_heavy_tails: bool,
    scouts: usize,
    /// The candidate that each chain is settling.
    settling: Vec<usize>,
    /// How many chains have come back from candidates to known regions.
    returns: usize,
    /// The greatest log mass of a region that can't be sampled.
    walled: f64,
    /// The evaluations that are left for scouting, and for settling.
    scouting_budget: f64,
    settling_budget: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Mode {
    pub region: Region,
    /// `None` if it is that of the first of `chains`.
    pub kernel: Option<Kernel>,
    /// The chains that warmed up in it.
    pub chains: Vec<usize>,
    /// The candidate that it came from, if it was not found in warm-up.
    candidate: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Candidate {
    peak: Peak,
    shape: Option<Shape>,
    is_settled: bool,
}

/// The modes that matter, the greatest first.
pub(super) struct Conclusion {
    pub modes: Vec<(Mode, Mass)>,
    pub has_heavy_tails: bool,
    pub doubt: Option<Doubt>,
}

impl Mode {
    pub fn of_chains(region: Region, chains: Vec<usize>) -> Mode {
        Mode { region, kernel: None, chains, candidate: None }
    }
}

impl Candidate {
    fn is_sound(&self) -> bool {
        self.shape.as_ref().is_some_and(|shape| shape.is_sound)
    }

    fn is_curved(&self) -> bool {
        self.shape.as_ref().is_some_and(|shape| shape.is_curved)
    }

    fn most(&self) -> f64 {
        self.shape.as_ref().map_or(f64::NEG_INFINITY, |shape| shape.most)
    }
}

impl Survey {
    /// Begins with the regions of warm-up, given the nanoseconds of an evaluation and how many a draw takes. Returns
    /// the first round's tasks too.
    pub fn new(mut modes: Vec<Mode>, cost: f64, evaluations_per_draw: f64) -> (Survey, Vec<Task>) {
        modes.sort_by(|a, b| b.region.most_log_mass().total_cmp(&a.region.most_log_mass()));
        let usual = Settings { seed: 0, ..Settings::default() };
        let fit = evaluations_per_draw * usual.draws as f64 * usual.chains as f64;
        let evaluations = |nanoseconds: f64| nanoseconds / (cost + SCOUT_OVERHEAD);
        let budget = WHOLE_SEARCH_FITS * fit + evaluations(WHOLE_SEARCH_ALLOWANCE);
        let mut survey = Survey {
            chains: modes.iter().map(|mode| mode.chains.len()).sum(),
            frame: modes[0].region.extent.transport.clone(),
            modes,
            candidates: Vec::new(),
            has_heavy_tails: false,
            scouts: 0,
            settling: Vec::new(),
            returns: 0,
            walled: f64::NEG_INFINITY,
            scouting_budget: budget,
            settling_budget: budget,
        };
        survey.drop_repeats();
        let mut tasks = survey.blank_tasks();
        survey.send_scouts(
            &mut tasks,
            USUAL_SCOUTS,
            evaluations(FIRST_ROUND_SHARE * fit * cost + FIRST_ROUND_ALLOWANCE),
        );
        for task in &mut tasks {
            task.weighings = IMPORTANCE_DRAWS.div_ceil(survey.chains);
        }
        (survey, tasks)
    }

    /// Takes in a round's findings, by chain. Returns the next round's tasks, if there is to be one.
    pub fn next_round(&mut self, findings: Vec<Findings>) -> Option<Vec<Task>> {
        findings.into_iter().enumerate().for_each(|(chain, findings)| self.learn(chain, findings));
        self.settling.clear();
        self.drop_repeats();
        let examined = self.unexamined();
        let wants_scouts = self.scouting_budget > 0.0 && self.scouts < MOST_SCOUTS && self.may_find_more();
        if examined.is_empty() && !wants_scouts {
            return self.settling_round();
        }
        let mut tasks = self.blank_tasks();
        for (turn, number) in examined.into_iter().enumerate() {
            tasks[turn % self.chains].examined.push((number, self.candidates[number].peak.top.clone()));
        }
        if wants_scouts {
            self.send_scouts(
                &mut tasks,
                (self.scouts / 2).max(SCOUTS_PER_NOVELTY.saturating_sub(self.scouts)),
                self.scouting_budget,
            );
        }
        Some(tasks)
    }

    fn blank_tasks(&self) -> Vec<Task> {
        let task = Task {
            frame: self.frame.clone(),
            extents: self.modes.iter().map(|mode| mode.region.extent.clone()).collect(),
            weighings: 0,
            examined: Vec::new(),
            floor: self.floor(),
            scouting: None,
            settling: None,
        };
        vec![task; self.chains]
    }

    /// Shares out up to `count` scouts, which may make so many evaluations.
    fn send_scouts(&self, tasks: &mut [Task], count: usize, evaluations: f64) {
        let (is_first, each) = (self.scouts == 0, count.div_ceil(self.chains));
        let mut best = self.modes[0].region.extent.clone();
        if let Some(highest) =
            self.candidates.iter().filter(|it| it.is_sound()).max_by(|a, b| a.most().total_cmp(&b.most()))
        {
            best.means.clone_from(&highest.peak.entrance.point);
        }
        let fewest = if is_first { FEWEST_SCOUTS.div_ceil(self.chains) } else { 1 };
        for (chain, task) in tasks.iter_mut().enumerate() {
            let first = self.scouts + chain * fewest;
            task.scouting = Some(Scouting {
                is_first,
                known: self.candidates.iter().map(|it| it.peak.top.clone()).collect(),
                best: best.clone(),
                numbers: first..first + each,
                fewest,
                evaluations: evaluations / self.chains as f64,
                tail_tests: if is_first { TAIL_TESTS.div_ceil(self.chains) } else { 0 },
            });
        }
    }

    fn learn(&mut self, chain: usize, findings: Findings) {
        for (mode, weights) in self.modes.iter_mut().zip(findings.weights) {
            mode.region.proposed_weights.extend(weights);
        }
        self.has_heavy_tails |= findings.has_heavy_tails;
        self.scouts += findings.scouts;
        for (number, shape) in findings.shapes {
            self.candidates[number].shape = Some(shape);
        }
        findings.hits.into_iter().for_each(|number| self.candidates[number].peak.hits += 1);
        findings.peaks.into_iter().for_each(|peak| self.add(peak));
        let Some(&candidate) = self.settling.get(chain) else {
            return self.scouting_budget -= findings.evaluations as f64;
        };
        self.settling_budget -= findings.evaluations as f64;
        match findings.settled {
            // The density may rise until it overflows. A gradient would lead chains into that wall.
            Some((region, Kernel::Gradient(_)))
                if region.is_against_wall() && !self.candidates[candidate].is_curved() =>
            {
                self.walled = self.walled.max(region.mass().estimate);
                self.returns += 1;
            }
            Some((region, kernel)) => {
                self.modes.push(Mode {
                    region,
                    kernel: Some(kernel),
                    chains: Vec::new(),
                    candidate: Some(candidate),
                });
            }
            None => self.returns += 1,
        }
    }

    /// Another chain may have found the same peak in the same round.
    fn add(&mut self, peak: Peak) {
        let is_same = |other: &&mut Candidate| {
            (other.peak.top.height - peak.top.height).abs() < 0.1
                && squared_distance(&other.peak.top.whitened, &peak.top.whitened) < 0.1
        };
        match self.candidates.iter_mut().find(is_same) {
            Some(same) => {
                same.peak.hits += peak.hits;
                if peak.kind == Kind::Inner {
                    same.peak.kind = Kind::Inner;
                }
            }
            None => self.candidates.push(Candidate { peak, shape: None, is_settled: false }),
        }
    }

    /// Removes each region whose draws nearly all belong to others, and hands its chains to the one that has most.
    fn drop_repeats(&mut self) {
        for number in (0..self.modes.len()).rev() {
            if self.modes[number].candidate.is_some_and(|candidate| self.candidates[candidate].is_sound()) {
                continue;
            }
            let mode = self.modes.remove(number);
            let mut held = vec![0; self.modes.len()];
            for draw in &mode.region.draws {
                if let Some(other) = self.modes.iter_mut().position(|other| other.region.extent.holds(draw)) {
                    held[other] += 1;
                }
            }
            let is_repeat =
                held.iter().sum::<usize>() as f64 >= REPEATED_SHARE * mode.region.draws.len() as f64;
            match (0..held.len()).max_by_key(|&other| held[other]).filter(|_| is_repeat) {
                Some(heir) => self.modes[heir].chains.extend(mode.chains),
                None => self.modes.insert(number, mode),
            }
        }
    }

    /// The log mass under which a mode is negligible.
    fn floor(&self) -> f64 {
        let of_modes = self.modes.iter().map(|mode| mode.region.least_log_mass());
        let of_peaks = self.candidates.iter().filter_map(|it| Some(it.shape.as_ref()?.least));
        of_modes.chain(of_peaks).fold(f64::NEG_INFINITY, f64::max) + NEGLIGIBLE_SHARE.ln()
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Candidate> {
        self.candidates.iter().filter(move |it| it.peak.kind == kind)
    }

    /// The candidates whose shapes are to be measured, the highest first. Those that can't be get a guess.
    fn unexamined(&mut self) -> Vec<usize> {
        let dimension = self.frame.dimension();
        let has_several_inner = self.of_kind(Kind::Inner).count() > 1;
        let mut inner_left = MOST_INNER_PEAKS
            .saturating_sub(self.of_kind(Kind::Inner).filter(|it| it.shape.is_some()).count());
        let mut affordable =
            (self.settling_budget + self.scouting_budget) / (2 * dimension + IMPORTANCE_DRAWS) as f64;
        let mut numbers: Vec<usize> =
            (0..self.candidates.len()).filter(|&it| self.candidates[it].shape.is_none()).collect();
        numbers.sort_by(|&a, &b| {
            self.candidates[b].peak.top.height.total_cmp(&self.candidates[a].peak.top.height)
        });
        numbers.retain(|&number| {
            let candidate = &mut self.candidates[number];
            let is_wanted = match candidate.peak.kind {
                Kind::Inner if !has_several_inner => return false,
                Kind::Inner => inner_left.checked_sub(1).inspect(|&left| inner_left = left).is_some(),
                Kind::Outer => true,
                Kind::Unfinished | Kind::Outlier => false,
            };
            let is_examined = is_wanted && dimension <= MOST_CURVED && affordable >= 1.0;
            if is_examined {
                affordable -= 1.0;
            } else {
                candidate.shape = Some(Shape::guessed(&candidate.peak.top));
            }
            is_examined
        });
        numbers
    }

    /// The inner peaks that are modes in their own right: none, unless the chains' regions have several.
    fn has_inner_modes(&self, floor: f64) -> bool {
        self.of_kind(Kind::Inner).filter(|it| it.is_sound() && it.most() > floor).count() > 1
    }

    fn may_find_more(&self) -> bool {
        let floor = self.floor();
        let is_real = |it: &&Candidate| it.most() > floor || it.is_curved();
        let outer = || self.of_kind(Kind::Outer).filter(is_real);
        let has_others = outer().next().is_some() || self.has_inner_modes(floor);
        // The share of peaks that were reached only once estimates the chance that the next scout finds a new one.
        let singletons = outer().filter(|it| it.peak.hits == 1).count();
        let matter = outer().filter(|it| it.most() > floor).count();
        let is_complete = (singletons + 1 + matter / 2) * SCOUTS_PER_NOVELTY <= self.scouts;
        let highest = outer()
            .chain(self.of_kind(Kind::Inner))
            .max_by(|a, b| a.peak.top.height.total_cmp(&b.peak.top.height));
        let is_thorough = highest.is_some_and(|it| it.peak.hits >= THOROUGH_HITS);
        let is_unconfirmed = outer()
            .any(|it| it.shape.as_ref().is_some_and(|it| it.least > floor) && it.peak.hits < CONFIRMATIONS);
        has_others && (is_unconfirmed || !(is_complete || is_thorough))
    }

    /// The candidates that may matter and have no region yet, those that may matter most first.
    fn unsettled(&mut self) -> Vec<usize> {
        let floor = self.floor();
        let has_inner_modes = self.has_inner_modes(floor);
        let reached = self.of_kind(Kind::Inner).chain(self.of_kind(Kind::Outer));
        let highest = reached.map(|it| it.peak.top.height).reduce(f64::max);
        let mut numbers = Vec::new();
        for (number, candidate) in self.candidates.iter().enumerate().filter(|(_, it)| !it.is_settled) {
            let Peak { top, entrance, kind, .. } = &candidate.peak;
            let matters = match kind {
                Kind::Inner => has_inner_modes && candidate.is_sound() && candidate.most() > floor,
                Kind::Outer => candidate.most() > floor,
                Kind::Unfinished => highest.is_some_and(|highest| top.height > highest + 1.0),
                Kind::Outlier => true,
            };
            let is_hopeful = self.returns < MOST_RETURNS;
            let mut is_held = || self.modes.iter_mut().any(|mode| mode.region.extent.holds(entrance));
            if matters && (candidate.is_sound() || (is_hopeful && !is_held())) {
                numbers.push(number);
            }
        }
        let rank = |&number: &usize| {
            let candidate = &self.candidates[number];
            (
                candidate.peak.kind != Kind::Unfinished,
                candidate.shape.as_ref().map_or(0.0, |shape| shape.least),
                candidate.most(),
            )
        };
        numbers.sort_by(|a, b| rank(b).partial_cmp(&rank(a)).unwrap_or(std::cmp::Ordering::Equal));
        numbers
    }

    fn settling_round(&mut self) -> Option<Vec<Task>> {
        let floor = self.floor();
        let room = MOST_MODES
            .saturating_sub(self.modes.iter().filter(|it| it.region.most_log_mass() > floor).count());
        self.settling = self.unsettled();
        self.settling.truncate(if self.settling_budget > 0.0 { room.min(self.chains) } else { 0 });
        if self.settling.is_empty() {
            return None;
        }
        let mut tasks = self.blank_tasks();
        for (task, &number) in tasks.iter_mut().zip(&self.settling) {
            let candidate = &mut self.candidates[number];
            candidate.is_settled = true;
            let shape = candidate.shape.clone().expect("every candidate that matters has a shape");
            task.settling = Some(Settling { entrance: candidate.peak.entrance.clone(), shape });
        }
        Some(tasks)
    }

    pub fn conclude(mut self) -> Conclusion {
        let floor = self.floor();
        let visible = floor - NEGLIGIBLE_SHARE.ln() + VISIBLE_SHARE.ln();
        let unsettled = self.unsettled().into_iter().map(|number| &self.candidates[number]);
        let left_out = unsettled.filter(|it| it.peak.kind != Kind::Unfinished && it.most() > visible).count();
        let mut modes: Vec<(Mode, Mass)> = self
            .modes
            .into_iter()
            .map(|mode| {
                let mass = mode.region.mass();
                (mode, mass)
            })
            .collect();
        modes.sort_by(|a, b| b.1.estimate.total_cmp(&a.1.estimate));
        let greatest = modes.remove(0);
        modes.retain(|(_, mass)| mass.most > floor);
        modes.insert(0, greatest);
        let is_rare = |(mode, mass): &(Mode, Mass)| {
            let peak = mode.candidate.map(|number| &self.candidates[number].peak);
            mass.estimate > visible
                && mode.chains.is_empty()
                && peak.is_some_and(|it| it.kind == Kind::Outer && it.hits < CONFIRMATIONS)
        };
        let doubt = if self.walled > visible {
            Some(walled())
        } else if left_out > 0 {
            Some(too_many(modes.len(), left_out))
        } else {
            modes.iter().any(is_rare).then(|| still_finding(self.scouts))
        };
        Conclusion { modes, has_heavy_tails: self.has_heavy_tails, doubt }
    }
}

fn too_many(kept: usize, left_out: usize) -> Doubt {
    Doubt {
        kind: DoubtKind::Modes,
        message: format!(
            "The posterior has more modes than could be weighed: the draws cover {kept}, and {left_out} more may matter."
        ),
        advice: "If labels or signs can swap, pin them with `ordered` or with bounds. Otherwise try tighter priors, \
            or --method tempering."
            .into(),
    }
}

fn still_finding(scouts: usize) -> Doubt {
    Doubt {
        kind: DoubtKind::Modes,
        message: format!(
            "The search for modes was still finding important ones when it stopped, after {scouts} starts, so others \
             may have been missed."
        ),
        advice: "If labels or signs can swap, pin them with `ordered` or with bounds. Otherwise give starting values \
            (--init) or tighter priors, or try --method tempering."
            .into(),
    }
}

fn walled() -> Doubt {
    Doubt {
        kind: DoubtKind::Modes,
        message: "Far from the draws the density rises again, up to where it can't be computed, and that part has too \
            much mass to leave out."
            .into(),
        advice: "The posterior may be improper. Rule that part out with bounds or with priors that fall faster.".into(),
    }
}
