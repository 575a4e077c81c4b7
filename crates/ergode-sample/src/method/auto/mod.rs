//! The default method: a warm-up, a search for other modes, and then draws from
//! all the modes that matter.
//!
//! The chains of a group share the warm-up and the search, and
//! [`meet`](Auto::meet) between rounds of either. The search only chooses the
//! moves. Whatever it finds or misjudges, each of them leaves the target
//! exactly as it is.

mod candidates;
mod climb;
mod describe;
mod frame;
mod frozen;
mod kernel;
mod meeting;
mod mixture;
mod modes;
mod peak;
mod region;
mod search;
mod starts;
mod tails;
mod tasks;

use serde::{Deserialize, Serialize};

use crate::chain::Chain;
use crate::error::Error;
use crate::math::random::Random;
use crate::method::Process;
use crate::method::pcn::Pcn;
use crate::probe::Probe;
use crate::report::{Doubt, Event, Modes, Report};
use crate::settings::Settings;
pub(crate) use frozen::FrozenIntegers;
use kernel::LocalKernel;
use mixture::Mixture;
use region::{RecentDraws, Visit};
use search::ModeSearch;
use tasks::{Assignment, Results};

/// One chain of the default method.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Auto {
    settings: Settings,
    kernel: LocalKernel,
    stage: Stage,
    /// The nanoseconds of an evaluation.
    cost: f64,
    /// The group's, if this is its first chain and the search is under way.
    mode_search: Option<Box<ModeSearch>>,
    /// What the search found, if that was several modes.
    modes: Option<Modes>,
    /// Some draws of each, until they have been described.
    undescribed: Vec<Vec<Visit>>,
    doubt: Option<Doubt>,
    was_moved: bool,
    /// The search has a stream of its own.
    random: Random,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Stage {
    WarmingUp(RecentDraws),
    Searching(Box<Assignment>),
    /// It waits to share these.
    Searched(Box<Results>),
    /// The kernel is all that is needed.
    Sampling,
    Mixing(Box<Mixture>),
}

impl Auto {
    /// Takes over a new chain.
    pub fn new(chain: Chain, settings: &Settings) -> Auto {
        let cost = chain.gradient_cost();
        Auto::with_kernel(
            LocalKernel::Gradient(Box::new(chain.pooled())),
            settings,
            cost,
        )
    }

    pub(crate) fn without_gradient(pcn: Pcn, settings: &Settings, cost: f64) -> Auto {
        Auto::with_kernel(LocalKernel::NoGradient(Box::new(pcn)), settings, cost)
    }

    fn with_kernel(mut kernel: LocalKernel, settings: &Settings, cost: f64) -> Auto {
        Auto {
            settings: Settings {
                threads: None,
                ..settings.clone()
            },
            random: kernel.random().clone().branch(),
            kernel,
            stage: Stage::WarmingUp(RecentDraws::default()),
            cost,
            mode_search: None,
            modes: None,
            undescribed: Vec::new(),
            doubt: None,
            was_moved: false,
        }
    }

    /// Its chain, for as long as answering that is all it needs. Whoever does
    /// so must show it each event, by [`Auto::observe`].
    #[inline]
    pub fn asking(&mut self) -> Option<&mut Chain> {
        matches!(self.stage, Stage::WarmingUp(_) | Stage::Sampling)
            .then(|| self.kernel.chain_mut())
            .flatten()
    }

    /// Returns what an event of its kernel amounts to. After a very short
    /// warm-up the first draws are held back.
    #[inline]
    pub fn observe(&mut self, event: Event) -> Event {
        match &mut self.stage {
            Stage::WarmingUp(trail) if event != Event::Pending => {
                trail.follow(&self.kernel);
                if event == Event::Warmup {
                    event
                } else {
                    Event::Pending
                }
            }
            _ => event,
        }
    }

    /// Whether it must meet the others before it goes on. They all come to this
    /// equally often.
    #[inline]
    pub fn is_waiting(&self) -> bool {
        match &self.stage {
            Stage::WarmingUp(_) => {
                self.is_warm() || self.kernel.chain().is_some_and(Chain::is_waiting)
            }
            Stage::Searched(_) => true,
            Stage::Searching(_) | Stage::Sampling | Stage::Mixing(_) => false,
        }
    }

    /// The chain of the greatest mode, if it follows a gradient.
    pub fn main_chain(&self) -> Option<&Chain> {
        match &self.stage {
            Stage::Mixing(mixture) => mixture.kernel().chain(),
            _ => self.kernel.chain(),
        }
    }

    pub fn is_warming_up(&self) -> bool {
        self.trail().is_some()
    }

    /// Whether it has warmed up, and is yet to search.
    pub fn is_warm(&self) -> bool {
        self.kernel.is_tuned() && self.trail().is_some_and(RecentDraws::is_long_enough)
    }

    /// Where it has been since its map was frozen, while it is warming up.
    pub(crate) fn recent_points(&self) -> impl Iterator<Item = &[f64]> {
        let visits = self.trail().into_iter().flat_map(RecentDraws::visits);
        visits.map(|visit| &visit.point[..])
    }

    fn trail(&self) -> Option<&RecentDraws> {
        if let Stage::WarmingUp(trail) = &self.stage {
            Some(trail)
        } else {
            None
        }
    }

    #[cold]
    fn search(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        let Stage::Searching(task) = &self.stage else {
            return Ok(Event::Pending);
        };
        let findings = probe.aside(|probe| {
            task.clone()
                .run(&self.settings, &self.kernel, probe, &mut self.random)
        })?;
        self.stage = Stage::Searched(Box::new(findings));
        Ok(Event::Pending)
    }

    #[cold]
    fn describe(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        let (places, likeness, variables) =
            probe.aside(|probe| describe::describe(&self.undescribed, probe))?;
        self.undescribed.clear();
        if let Some(found) = &mut self.modes {
            for (mode, place) in found.modes.iter_mut().zip(places) {
                mode.place = place;
            }
            found.likeness = likeness;
            found.variables = variables;
        }
        Ok(Event::Pending)
    }
}

impl Process for Auto {
    fn advance(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        match &mut self.stage {
            Stage::Sampling => self.kernel.advance(probe),
            Stage::Mixing(_) if !self.undescribed.is_empty() => self.describe(probe),
            Stage::Mixing(mixture) => mixture.draw(probe).map(Event::Draw),
            Stage::WarmingUp(_) => self.kernel.advance(probe).map(|event| self.observe(event)),
            Stage::Searching(_) | Stage::Searched(_) => self.search(probe),
        }
    }

    fn position(&self) -> &[f64] {
        match &self.stage {
            Stage::Mixing(mixture) => mixture.position(),
            _ => self.kernel.position(),
        }
    }

    fn report(&self, report: &mut Report) {
        self.kernel.report(report);
        report.doubts.extend(self.doubt.clone());
        report.modes.clone_from(&self.modes);
        if self.was_moved {
            report.notes.push(
                "A chain had settled where there is under a millionth of the posterior, and was moved before its draws."
                    .into(),
            );
        }
        let Stage::Mixing(mixture) = &self.stage else {
            return;
        };
        let mut of_greatest = Report::default();
        mixture.kernel().report(&mut of_greatest);
        let moves = if self.modes.is_some() {
            "jumps between modes"
        } else {
            "rescaling for heavy tails"
        };
        report.choice = of_greatest
            .choice
            .map(|choice| format!("{choice}, and {moves}"));
        for (label, mode) in report
            .modes
            .iter_mut()
            .flat_map(|found| found.modes.iter_mut().enumerate())
        {
            mode.draws = mixture.visits[label];
            mode.entries = mixture.entries[label];
        }
    }
}
