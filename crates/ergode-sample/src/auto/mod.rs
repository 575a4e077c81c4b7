//! The default method: a warm-up, a search for other modes, and then draws from all the modes that matter.
//!
//! The chains of a group share the warm-up and the search, and [`meet`](Auto::meet) between rounds of either. The search
//! only chooses the moves. Whatever it finds or misjudges, each of them leaves the target exactly as it is.

mod frame;
mod kernel;
mod mixture;
mod peak;
mod portrait;
mod region;
mod starts;
mod stillness;
mod survey;
mod tails;
mod tasks;

use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use crate::logs::{log_total, pick};
use crate::method::Process;
use crate::pcn::Pcn;
use crate::policy::search::{FEWEST_CHAIN_DRAWS, REGION_DRAWS};
use crate::probe::Probe;
use crate::random::Random;
use crate::report::{Likeness, ModeReport, Modes};
use crate::{Chain, Doubt, Error, Event, Report, Settings};
use kernel::Kernel;
use mixture::{Component, Mixture};
use region::{Region, Trail, Visit};
pub(crate) use stillness::Stillness;
use survey::{Conclusion, Mode, Survey};
use tasks::{Findings, Task};

/// How many draws of each mode are turned into the target's own parameters, to describe it.
const PORTRAIT_DRAWS: usize = 16;

/// One chain of the default method. It can be serialised while it [waits](crate::Walk::waiting).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Auto {
    settings: Settings,
    kernel: Kernel,
    stage: Stage,
    /// The nanoseconds of an evaluation.
    cost: f64,
    /// The group's, if this is its first chain and the search is under way.
    survey: Option<Box<Survey>>,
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
    WarmingUp(Trail),
    Searching(Box<Task>),
    /// It waits to share these.
    Searched(Box<Findings>),
    /// The kernel is all that is needed.
    Sampling,
    Mixing(Box<Mixture>),
}

impl Auto {
    /// Takes over a new chain. One that doesn't tune itself as `auto` does is simply run, and never waits.
    pub fn new(chain: Chain, settings: &Settings) -> Auto {
        let stage = if chain.is_automatic() { Stage::WarmingUp(Trail::default()) } else { Stage::Sampling };
        let cost = chain.gradient_cost();
        Auto { stage, ..Auto::with_kernel(Kernel::Gradient(Box::new(chain.pooled())), settings, cost) }
    }

    pub(crate) fn without_gradient(pcn: Pcn, settings: &Settings, cost: f64) -> Auto {
        Auto::with_kernel(Kernel::NoGradient(Box::new(pcn)), settings, cost)
    }

    fn with_kernel(mut kernel: Kernel, settings: &Settings, cost: f64) -> Auto {
        Auto {
            settings: Settings { threads: None, ..settings.clone() },
            random: kernel.random().clone().branch(),
            kernel,
            stage: Stage::WarmingUp(Trail::default()),
            cost,
            survey: None,
            modes: None,
            undescribed: Vec::new(),
            doubt: None,
            was_moved: false,
        }
    }

    /// Its chain, for as long as answering that is all it needs. Whoever does so must show it each event, by
    /// [`Auto::observe`].
    #[inline]
    pub fn driven(&mut self) -> Option<&mut Chain> {
        matches!(self.stage, Stage::WarmingUp(_) | Stage::Sampling).then(|| self.kernel.chain_mut()).flatten()
    }

    /// Returns what an event of its kernel amounts to. After a very short warm-up the first draws are held back.
    #[inline]
    pub fn observe(&mut self, event: Event) -> Event {
        match &mut self.stage {
            Stage::WarmingUp(trail) if event != Event::Pending => {
                trail.follow(&self.kernel);
                if event == Event::Warmup { event } else { Event::Pending }
            }
            _ => event,
        }
    }

    /// Whether it must meet the others before it goes on. They all come to this equally often.
    #[inline]
    pub fn is_waiting(&self) -> bool {
        match &self.stage {
            Stage::WarmingUp(_) => self.is_warm() || self.kernel.chain().is_some_and(Chain::is_waiting),
            Stage::Searched(_) => true,
            Stage::Searching(_) | Stage::Sampling | Stage::Mixing(_) => false,
        }
    }

    fn is_warm(&self) -> bool {
        self.kernel.is_tuned() && self.trail().is_some_and(Trail::is_long_enough)
    }

    /// Lets the waiting chains of a group, in order, share what they have learnt.
    pub fn meet(group: &mut [&mut Auto]) {
        let mut chains: Vec<&mut Chain> = group
            .iter_mut()
            .filter_map(|auto| auto.kernel.chain_mut())
            .filter(|chain| chain.is_waiting())
            .collect();
        if !chains.is_empty() {
            Chain::meet(&mut chains);
        }
        let tasks = match &group.first().map(|first| &first.stage) {
            Some(Stage::WarmingUp(_)) if group[0].is_warm() => Auto::begin_search(group),
            Some(Stage::Searched(_)) => Auto::continue_search(group),
            _ => None,
        };
        for (auto, task) in group.iter_mut().zip(tasks.into_iter().flatten()) {
            auto.stage = Stage::Searching(Box::new(task));
        }
    }

    fn begin_search(group: &mut [&mut Auto]) -> Option<Vec<Task>> {
        let pool = |number: usize| group[number].kernel.chain().map_or(number, Chain::pool);
        let mut modes = Vec::new();
        for first in (0..group.len()).filter(|&number| pool(number) == number) {
            let chains: Vec<usize> = (0..group.len()).filter(|&number| pool(number) == first).collect();
            let each = FEWEST_CHAIN_DRAWS.max(REGION_DRAWS / chains.len());
            let trails = chains.iter().filter_map(|&number| group[number].trail());
            let draws = trails.flat_map(|trail| trail.visits().rev().take(each)).cloned().collect();
            modes.push(Mode::of_chains(Region::new(group[first].kernel.map(), draws), chains));
        }
        let evaluations =
            group.iter().map(|auto| auto.kernel.evaluations_per_draw()).fold(f64::INFINITY, f64::min);
        let (survey, tasks) = Survey::new(modes, group[0].cost, evaluations);
        group[0].survey = Some(Box::new(survey));
        Some(tasks)
    }

    fn trail(&self) -> Option<&Trail> {
        if let Stage::WarmingUp(trail) = &self.stage { Some(trail) } else { None }
    }

    fn continue_search(group: &mut [&mut Auto]) -> Option<Vec<Task>> {
        let findings = |auto: &mut &mut Auto| match std::mem::replace(&mut auto.stage, Stage::Sampling) {
            Stage::Searched(findings) => *findings,
            _ => Findings::default(),
        };
        let findings = group.iter_mut().map(findings).collect();
        let mut survey = group[0].survey.take()?;
        let tasks = survey.next_round(findings);
        match tasks {
            Some(_) => group[0].survey = Some(survey),
            None => Auto::begin_sampling(group, survey.conclude()),
        }
        tasks
    }

    /// A chain stays where it is unless its mode is negligible.
    fn begin_sampling(group: &mut [&mut Auto], Conclusion { modes, has_heavy_tails, doubt }: Conclusion) {
        let stays = |number: usize| modes.iter().any(|(mode, _)| mode.chains.contains(&number));
        let is_plain = modes.len() == 1 && !has_heavy_tails;
        group[0].doubt = doubt;
        let pool = |auto: &Auto| auto.kernel.chain().map(Chain::pool);
        let is_one_pool = group.iter().all(|auto| pool(auto) == pool(group[0]));
        if is_plain && is_one_pool && (0..group.len()).all(stays) {
            return;
        }
        let total = log_total(modes.iter().map(|(_, mass)| mass.estimate));
        let component = |(mode, mass): &(Mode, region::Mass)| Component {
            transport: mode.region.extent.transport.clone(),
            kernel: mode.kernel.as_ref().unwrap_or_else(|| &group[mode.chains[0]].kernel).clone(),
            log_weight: if total.is_finite() { mass.estimate - total } else { -(modes.len() as f64).ln() },
        };
        let components: Vec<Component> = modes.iter().map(component).collect();
        for (number, auto) in group.iter_mut().enumerate() {
            let mut random = auto.random.branch();
            auto.was_moved = !stays(number);
            let start = if auto.was_moved {
                let label = pick(components.iter().map(|it| it.log_weight), &mut random);
                modes[label].0.region.draws.choose(&mut random).expect("a region has draws").clone()
            } else {
                Visit { point: auto.kernel.position().into(), log_density: auto.kernel.log_density() }
            };
            if !is_plain {
                auto.mix(&components, &start, random);
            } else {
                auto.kernel = components[0].kernel.copied(&mut random);
                auto.kernel.move_to(&start.point, start.log_density);
            }
        }
        if modes.len() > 1 {
            let least = log_total(modes.iter().map(|(_, mass)| mass.least));
            let report = |(_, mass): &(Mode, region::Mass)| ModeReport {
                most_weight: (mass.most - least).exp().min(1.0),
                ..ModeReport::default()
            };
            let found = Modes {
                modes: modes.iter().map(report).collect(),
                likeness: Likeness::None,
                variables: Vec::new(),
            };
            group.iter_mut().for_each(|auto| auto.modes = Some(found.clone()));
            let spaced = |draws: &[Visit]| {
                draws.iter().step_by(draws.len().div_ceil(PORTRAIT_DRAWS)).cloned().collect()
            };
            group[0].undescribed = modes.iter().map(|(mode, _)| spaced(&mode.region.draws)).collect();
        }
    }

    fn mix(&mut self, components: &[Component], start: &Visit, mut random: Random) {
        let copy = |it: &Component| Component {
            transport: it.transport.clone(),
            kernel: it.kernel.copied(&mut random),
            log_weight: it.log_weight,
        };
        let components = components.iter().map(copy).collect();
        self.stage = Stage::Mixing(Box::new(Mixture::new(components, start, random)));
    }

    #[cold]
    fn search(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        let Stage::Searching(task) = &self.stage else { return Ok(Event::Pending) };
        let findings =
            probe.aside(|probe| task.clone().run(&self.settings, &self.kernel, probe, &mut self.random))?;
        self.stage = Stage::Searched(Box::new(findings));
        Ok(Event::Pending)
    }

    #[cold]
    fn describe(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        let (places, likeness, variables) =
            probe.aside(|probe| portrait::describe(&self.undescribed, probe))?;
        self.undescribed.clear();
        if let Some(found) = &mut self.modes {
            found.modes.iter_mut().zip(places).for_each(|(mode, place)| mode.place = place);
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
        let Stage::Mixing(mixture) = &self.stage else { return };
        let mut of_greatest = Report::default();
        mixture.kernel().report(&mut of_greatest);
        let moves = if self.modes.is_some() { "jumps between modes" } else { "rescaling for heavy tails" };
        report.choice = of_greatest.choice.map(|choice| format!("{choice}, and {moves}"));
        for (label, mode) in report.modes.iter_mut().flat_map(|found| found.modes.iter_mut().enumerate()) {
            mode.draws = mixture.visits[label];
            mode.entries = mixture.entries[label];
        }
    }

    fn chain(&self) -> Option<&Chain> {
        match &self.stage {
            Stage::Mixing(mixture) => mixture.kernel().chain(),
            _ => self.kernel.chain(),
        }
    }

    fn waiting(&mut self) -> Option<&mut Auto> {
        self.is_waiting().then_some(self)
    }
}
