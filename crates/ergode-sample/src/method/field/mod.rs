//! `auto` on a target that may have a latent Gaussian [`Field`].
//!
//! The general method warms up first, and an easy target never leaves it. Each
//! time that its work has grown, the group compares what an effective draw would
//! cost that way and in the field's coordinates, and goes on with the cheaper.
//! The other is kept as it stands until one of them is tuned.

mod block;
mod costs;
mod frame;
mod mixing;
mod proposal;
mod sampler;
mod scouts;
mod shape;
mod stretch;

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::Process;
use super::auto::Auto;
use crate::chain::Chain;
use crate::error::Error;
use crate::math::random::Random;
use crate::probe::Probe;
use crate::report::{Event, Report, Transition};
use crate::settings::policy::field::*;
use crate::settings::{Metric, POOL, Settings};
use crate::target::{BlockCosts, Field};
use mixing::Mixing;
use sampler::FieldSampler;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Structured {
    settings: Settings,
    index: usize,
    general: Auto,
    sampler: Option<FieldSampler>,
    stage: Stage,
    /// Where the search for the field's coordinates set out from.
    start: Vec<f64>,
    /// The log density at their centre, or at that start if none were found.
    level: f64,
    /// Whether that search has been made again from a higher point.
    has_retried: bool,
    /// The nanoseconds of an effective draw, as last judged: by the general
    /// method, and in the field's coordinates.
    general_cost: f64,
    field_cost: f64,
    /// The evaluations that the general method has made, and may make before it
    /// is judged again.
    spent: u64,
    allowed: u64,
    /// The iterations of warm-up, by either.
    iterations: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Stage {
    TryingGeneral,
    /// The group's first chain asks the target for the field.
    Fitting,
    Fitted,
    Starting,
    Started,
    InField,
    /// The general method is the choice.
    General,
}

impl Structured {
    /// Whether the settings leave `auto` free to use a field.
    pub fn suits(settings: &Settings) -> bool {
        let has_time = settings.warmup.is_none_or(|given| given >= SHORTEST_WARMUP);
        has_time && settings.metric == Metric::Auto
    }

    pub fn new(general: Auto, settings: &Settings, index: usize) -> Structured {
        Structured {
            settings: Settings {
                threads: None,
                ..settings.clone()
            },
            index,
            general,
            sampler: None,
            stage: Stage::TryingGeneral,
            start: Vec::new(),
            level: f64::INFINITY,
            has_retried: false,
            general_cost: 0.0,
            field_cost: 0.0,
            spent: 0,
            allowed: (EASY_STEPS * SPENT_PER_STEP) as u64,
            iterations: 0,
        }
    }

    #[inline]
    pub fn is_waiting(&self) -> bool {
        match self.stage {
            Stage::General => self.general.is_waiting(),
            Stage::TryingGeneral => self.general.is_waiting() || self.spent >= self.allowed,
            Stage::Fitting | Stage::Starting => false,
            Stage::Fitted | Stage::Started => true,
            Stage::InField => self.sampler.as_ref().is_some_and(FieldSampler::is_waiting),
        }
    }

    pub fn meet(group: &mut [&mut Structured]) {
        let Some(first) = group.first() else {
            return;
        };
        let stage = match first.stage {
            Stage::TryingGeneral => judge_general(group),
            Stage::Fitted if first.field_cost <= first.general_cost => Stage::Starting,
            Stage::Fitted => Stage::TryingGeneral,
            Stage::Started if group.iter().all(|it| it.sampler.is_some()) => Stage::InField,
            Stage::Started => give_up_field(group),
            Stage::InField => judge_field(group),
            Stage::General | Stage::Fitting | Stage::Starting => meet_generally(group),
        };
        let field_cost = group[0].field_cost;
        for member in group {
            member.stage = stage;
            member.field_cost = field_cost;
            if stage == Stage::General {
                member.sampler = None;
            }
        }
    }

    /// The general method's chain. If the field was chosen, it is as that was
    /// left.
    pub fn main_chain(&self) -> Option<&Chain> {
        self.general.main_chain()
    }

    pub fn latest_warmup(&self) -> Option<Transition> {
        match self.in_field() {
            Some(sampler) => Some(sampler.latest),
            None => Some(self.main_chain()?.latest_warmup),
        }
    }

    fn in_field(&self) -> Option<&FieldSampler> {
        self.sampler
            .as_ref()
            .filter(|_| self.stage == Stage::InField)
    }

    /// Has the target fit its field, if that promises to be the cheaper.
    #[cold]
    fn fit(&mut self, probe: &mut Probe) -> Result<(), Error> {
        let gradient_cost = probe.cost();
        let expected = OnceLock::new();
        let worth = |blocks: &[BlockCosts]| {
            let cost = costs::expected(blocks, gradient_cost);
            *expected.get_or_init(|| cost) <= self.general_cost
        };
        probe.field = probe.target.field(&self.start, &worth);
        self.field_cost = match probe.field.as_ref().map(|field| field.plan()) {
            Some(plan) => {
                self.level = probe.height(&plan.centre)?;
                probe.gradient_evaluations += plan.gradient_evaluations;
                let blocks = Vec::from_iter(plan.blocks.iter().map(|block| block.costs));
                costs::expected(&blocks, gradient_cost)
            }
            None => {
                let too_dear = expected.into_inner().filter(|&it| it > self.general_cost);
                too_dear.unwrap_or(f64::INFINITY)
            }
        };
        Ok(())
    }

    /// Does some work with the chain's handle on the field.
    fn with_field<T>(
        start: &[f64],
        probe: &mut Probe,
        work: impl FnOnce(&mut Probe, &mut dyn Field) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let field = probe
            .field
            .take()
            .or_else(|| probe.target.field(start, &|_| true));
        let lost = || Error::Unsuitable("there is no longer memory for the latent field".into());
        let mut field = field.ok_or_else(lost)?;
        let outcome = work(probe, &mut *field);
        probe.field = Some(field);
        outcome
    }

    fn step(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        if self.is_waiting() {
            return Ok(Event::Pending);
        }
        match (self.stage, &mut self.sampler) {
            (Stage::General, _) => return self.general.advance(probe),
            (Stage::TryingGeneral, _) => {
                let before = probe.evaluations();
                let event = self.general.advance(probe)?;
                self.spent += probe.evaluations() - before;
                return Ok(event);
            }
            (Stage::Fitting, _) => {
                probe.field = None;
                if self.index.is_multiple_of(POOL) {
                    self.fit(probe)?;
                }
                self.stage = Stage::Fitted;
            }
            (Stage::Starting, _) => {
                let random = Random::new(!self.settings.seed, self.index).branch();
                let visited = self.general.position();
                self.sampler = Self::with_field(&self.start, probe, |probe, field| {
                    FieldSampler::new(&self.settings, self.index, visited, probe, field, random)
                })?;
                self.stage = Stage::Started;
            }
            (_, Some(sampler)) => {
                return Self::with_field(&self.start, probe, |probe, field| {
                    sampler.advance(probe, field)
                });
            }
            (_, None) => {}
        }
        Ok(Event::Pending)
    }
}

/// Lets the general method's chains meet, if they all wait to. Once they go on
/// from warm-up, that method is the choice.
fn meet_generally(group: &mut [&mut Structured]) -> Stage {
    if group.iter().all(|it| it.general.is_waiting()) {
        Auto::meet(&mut Vec::from_iter(
            group.iter_mut().map(|it| &mut it.general),
        ));
    }
    if group[0].general.is_warming_up() {
        group[0].stage
    } else {
        Stage::General
    }
}

/// Follows a round of the general method, or the end of its allowance.
fn judge_general(group: &mut [&mut Structured]) -> Stage {
    let is_warm = group.iter().all(|it| it.general.is_warm());
    if !is_warm && group.iter().all(|it| it.spent < it.allowed) {
        return meet_generally(group);
    }
    let chains = Vec::from_iter(group.iter().filter_map(|it| it.main_chain()));
    let transitions = if is_warm { measured_time(group) } else { 0.0 };
    let steps = chains
        .iter()
        .map(|it| it.steps_per_effective_draw(transitions));
    let mut steps = steps.sum::<f64>() / chains.len() as f64;
    let spent = group.iter().map(|it| it.spent).max().unwrap_or(0) as f64;
    if !is_warm {
        steps = steps.min(spent / SPENT_PER_STEP);
    }
    let general_cost = steps * costs::step(chains[0].position().len(), chains[0].gradient_cost());
    let highest = chains
        .iter()
        .max_by(|a, b| a.log_density().total_cmp(&b.log_density()));
    let level = highest.map_or(f64::NEG_INFINITY, |chain| chain.log_density());
    let start = highest.map_or_else(Vec::new, |chain| chain.position().to_vec());
    let allowed = (TRIAL_GROWTH * spent) as u64;
    for member in group.iter_mut() {
        member.general_cost = general_cost;
        member.allowed = allowed;
    }
    let first = &mut *group[0];
    // A field that was sought from far down may have failed for that reason alone.
    let has_risen = is_warm && level > first.level + NEGLIGIBLE_PEAK;
    if first.field_cost.is_infinite() && has_risen && !first.has_retried {
        first.has_retried = true;
        first.field_cost = 0.0;
    }
    if steps < EASY_STEPS || general_cost < first.field_cost {
        return if is_warm {
            meet_generally(group)
        } else {
            Stage::TryingGeneral
        };
    }
    if first.sampler.is_some() {
        return Stage::InField;
    }
    for member in group {
        member.start.clone_from(&start);
        member.level = level;
    }
    Stage::Fitting
}

/// Follows a start in the field's coordinates that a chain could not make.
fn give_up_field(group: &mut [&mut Structured]) -> Stage {
    for member in group {
        member.sampler = None;
        member.field_cost = f64::INFINITY;
    }
    Stage::TryingGeneral
}

/// The correlation time that the general method's latest draws show. A map can
/// seem to fit although each chain is stuck in its own part of a funnel.
fn measured_time(group: &[&mut Structured]) -> f64 {
    let seen = |member: &&mut Structured| {
        let mut points = member.general.recent_points();
        let mut mixing = Mixing::from(points.next()?);
        points.for_each(|point| mixing.push(point));
        Some(mixing)
    };
    let chains = Vec::from_iter(group.iter().filter_map(seen));
    Mixing::time(&Vec::from_iter(&chains)) / OVERRATED
}

/// Follows a round in the field's coordinates.
fn judge_field(group: &mut [&mut Structured]) -> Stage {
    let mut samplers = Vec::from_iter(group.iter_mut().filter_map(|it| it.sampler.as_mut()));
    let Some(cost) = FieldSampler::meet(&mut samplers) else {
        return Stage::InField;
    };
    let patience = if samplers[0].is_tuned() {
        TUNED_PATIENCE
    } else {
        PATIENCE
    };
    group[0].field_cost = cost / patience;
    if group[0].field_cost <= group[0].general_cost {
        Stage::InField
    } else {
        Stage::TryingGeneral
    }
}

impl Process for Structured {
    /// A warm-up of a given length has just that many iterations, whichever
    /// method makes them.
    #[inline]
    fn advance(&mut self, probe: &mut Probe) -> Result<Event, Error> {
        let has_more = self.settings.warmup.map(|given| self.iterations < given);
        Ok(match (self.step(probe)?, has_more) {
            (Event::Warmup, Some(false)) => Event::Pending,
            (Event::Warmup, _) | (Event::Draw(_), Some(true)) => {
                self.iterations += 1;
                Event::Warmup
            }
            (event, _) => event,
        })
    }

    fn position(&self) -> &[f64] {
        match self.in_field() {
            Some(sampler) => &sampler.position.point,
            None => self.general.position(),
        }
    }

    fn report(&self, report: &mut Report) {
        match self.in_field() {
            Some(sampler) => sampler.report(report),
            None => self.general.report(report),
        }
        if let Some(tuning) = report.tuning.as_mut().filter(|_| !self.start.is_empty()) {
            tuning.iterations = self.iterations;
        }
    }
}
