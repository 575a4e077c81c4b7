//! One chain, from its search for a starting point through warm-up to its
//! draws.

mod import;
pub(crate) mod start;

use pulp::{Simd, WithSimd};
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::adapt::warmup::{self, Warmup};
use crate::chain::start::StartSearch;
use crate::error::Error;
use crate::kernel::hmc::{Hmc, Length};
use crate::kernel::leapfrog::Leapfrog;
use crate::kernel::mala::Mala;
use crate::kernel::nuts::Nuts;
use crate::kernel::random_walk::RandomWalk;
use crate::kernel::ula::{Stability, Ula};
use crate::map::Map;
use crate::math::lanes::Instructions;
use crate::math::random::Random;
use crate::report::{Event, Transition, Tuning};
use crate::settings::policy::maps::transitions_for;
use crate::settings::{Method, Settings};
pub use import::InitialTuning;

/// A Markov chain as a state machine: [`ask`](Chain::ask) for a point, evaluate
/// it, [`tell`](Chain::tell).
///
/// It runs `auto`, NUTS, HMC, MALA, ULA or a random walk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chain {
    method: Method,
    length: Length,
    /// The share of NUTS's transitions that static HMC makes after warm-up.
    static_share: Option<f64>,
    instructions: Instructions,
    random: Random,
    leapfrog: Leapfrog,
    nuts: Nuts,
    warmup: Warmup,
    awaited: Awaited,
    /// The slot of the latest draw, and its coordinates.
    draw: usize,
    position: Vec<f64>,
    stability: Stability,
    /// The map to start with, if it was given.
    given: Option<Map>,
    /// What happened in the latest iteration of warm-up.
    pub(crate) latest_warmup: Transition,
    /// How many transitions the next draw has had, and what they add up to.
    repeated: (u32, Transition),
}

/// What the awaited density is for.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Awaited {
    StartSearch(Box<StartSearch>),
    /// The point that the chain was moved to.
    Arrival,
    Nuts,
    Hmc(Hmc),
    Mala(Mala),
    Ula(Ula),
}

impl Chain {
    /// Chain number `index`, from 0, of a run on a target with this dimension
    /// and [`cost`](crate::Target::cost).
    pub fn new(
        settings: &Settings,
        index: usize,
        dimension: usize,
        cost: f64,
    ) -> Result<Chain, Error> {
        settings.validate(dimension)?;
        let mut random = Random::new(settings.seed, index);
        let mut leapfrog = Leapfrog::new(dimension);
        let start = StartSearch::new(
            settings.warmup != Some(0),
            leapfrog.request().0,
            &mut random,
        );
        Ok(Chain {
            method: settings.method,
            length: Length::new(settings),
            static_share: None,
            instructions: settings.max_lanes.into(),
            awaited: Awaited::StartSearch(Box::new(start)),
            random,
            leapfrog,
            nuts: Nuts::default(),
            warmup: Warmup::new(settings, dimension, cost),
            draw: 0,
            position: vec![0.0; dimension],
            stability: Stability::default(),
            given: None,
            latest_warmup: Transition::default(),
            repeated: Default::default(),
        })
    }

    /// The point that the chain will ask about next, if it is a random starting
    /// point. It may be changed.
    #[inline]
    pub fn start(&mut self) -> Option<&mut [f64]> {
        matches!(&self.awaited, Awaited::StartSearch(start) if start.is_random())
            .then(|| self.leapfrog.request().0)
    }

    /// The point whose log density is wanted, and where to put its gradient if
    /// that is wanted too.
    #[inline]
    pub fn ask(&mut self) -> (&[f64], Option<&mut [f64]>) {
        let (point, gradient) = self.leapfrog.request();
        (point, self.method.uses_gradient().then_some(gradient))
    }

    /// Answers [`Chain::ask`]. It fails when the last starting point is
    /// rejected, or ULA blows up.
    #[inline]
    pub fn tell(&mut self, log_density: f64) -> Result<Event, Error> {
        match &mut self.awaited {
            Awaited::StartSearch(start) => {
                if let Some(log_density) =
                    start.tell(log_density, self.leapfrog.request(), &mut self.random)?
                {
                    self.arrive(log_density);
                }
            }
            Awaited::Arrival => self.arrive(log_density),
            Awaited::Nuts | Awaited::Hmc(_) | Awaited::Mala(_) | Awaited::Ula(_) => {
                let event = self.instructions.arch.dispatch(Advance {
                    chain: self,
                    log_density,
                });
                if self.stability.has_blown_up() {
                    return Err(Error::BlewUp {
                        step_size: self.tuning().step_size,
                    });
                }
                return Ok(event);
            }
        }
        Ok(Event::Pending)
    }

    /// Goes on from `point`, which it will ask about next. Call it too when the
    /// density itself has changed.
    pub fn move_to(&mut self, point: &[f64]) {
        self.leapfrog.request().0.copy_from_slice(point);
        self.awaited = Awaited::Arrival;
    }

    /// Makes the chain wait at the end of each round of warm-up, to
    /// [`meet`](Chain::meet) others like it.
    pub fn pooled(mut self) -> Chain {
        self.warmup.is_pooled = self.warmup.kernel.is_automatic;
        self
    }

    /// After warm-up, this share of the transitions go to the far end of a
    /// trajectory as long as NUTS's, which is twice as far as NUTS goes.
    pub(crate) fn with_static_share(self, share: f64) -> Chain {
        Chain {
            static_share: Some(share),
            ..self
        }
    }

    /// Whether it must meet the others before it is asked again. They all come
    /// to this at the same iteration.
    #[inline]
    pub fn is_waiting(&self) -> bool {
        self.warmup.schedule.is_waiting()
    }

    /// Lets waiting chains share what they have learnt.
    pub fn meet(chains: &mut [&mut Chain]) {
        let maps = warmup::meet(
            &mut chains
                .iter_mut()
                .map(|chain| &mut chain.warmup)
                .collect::<Vec<_>>(),
        );
        for (chain, map) in chains.iter_mut().zip(maps) {
            chain.take_map(map);
            chain.begin_transition(pulp::Scalar);
        }
    }

    /// What `auto` chose, in words.
    pub(crate) fn choice(&self) -> Option<String> {
        let kernel = self
            .warmup
            .kernel
            .split
            .as_ref()
            .map_or("NUTS".into(), |split| {
                let steps = split.steps;
                let percent = 100.0 * split.nuts_share;
                format!("split HMC (length {steps}, {percent:.0}% NUTS)")
            });
        let repeats = match self.warmup.repeats() {
            1 => String::new(),
            repeats => format!(", {repeats} transitions a draw"),
        };
        self.warmup
            .kernel
            .is_automatic
            .then(|| format!("{kernel}, {}{repeats}", self.leapfrog.map().describe()))
    }

    /// Gives a new chain the map to set out with.
    pub(crate) fn with_map(self, map: Map) -> Chain {
        Chain {
            given: Some(map),
            ..self
        }
    }

    /// Has a new chain heed the worst direction of its maps only by this share.
    pub(crate) fn with_wariness(mut self, wariness: f64) -> Chain {
        self.warmup.fitting.wariness = wariness;
        self
    }

    pub(crate) fn map(&self) -> &Map {
        self.leapfrog.map()
    }

    pub(crate) fn has_frozen_map(&self) -> bool {
        !self.warmup.schedule.is_fitting()
    }

    pub(crate) fn is_tuned(&self) -> bool {
        self.warmup.schedule.is_over()
    }

    /// The number, within its group, of the first chain that it pooled its
    /// draws with.
    pub(crate) fn pool(&self) -> usize {
        self.warmup.pool
    }

    pub(crate) fn gradient_cost(&self) -> f64 {
        self.warmup.fitting.fitter.gradient_cost
    }

    pub(crate) fn steps_per_draw(&self) -> f64 {
        self.warmup.steps_per_draw()
    }

    /// Those of a draw by the kernel that it has chosen.
    pub(crate) fn usual_steps(&self) -> f64 {
        let kernel = &self.warmup.kernel;
        let by_nuts = kernel.duration / kernel.step_size();
        let steps = kernel.split.as_ref().map_or(by_nuts, |split| {
            split.nuts_share * by_nuts + (1.0 - split.nuts_share) * f64::from(split.steps)
        });
        steps * f64::from(self.warmup.repeats())
    }

    /// As far as its map can tell by now, or with so many `transitions` if that
    /// is more.
    pub(crate) fn steps_per_effective_draw(&self, transitions: f64) -> f64 {
        let fitting = &self.warmup.fitting;
        let transitions = transitions_for(fitting.quality.worst).max(transitions);
        transitions * fitting.iteration_cost / fitting.step_cost
    }

    pub(crate) fn distrust_tails(&mut self) {
        self.warmup.kernel.distrust_tails();
    }

    pub(crate) fn random(&mut self) -> &mut Random {
        &mut self.random
    }

    /// Where the latest iteration ended.
    pub(crate) fn log_density(&self) -> f64 {
        self.leapfrog.state(self.draw).log_density
    }

    /// Where the latest iteration ended.
    pub fn position(&self) -> &[f64] {
        &self.position
    }

    pub fn tuning(&self) -> Tuning {
        self.warmup.tuning(self.leapfrog.map())
    }

    /// Takes the point of the request as the latest draw.
    fn arrive(&mut self, log_density: f64) {
        let map = self.warmup.first_map(self.leapfrog.request().1);
        self.leapfrog
            .rebase(self.given.take().or(map), self.draw, log_density);
        self.begin_transition(pulp::Scalar);
    }

    #[inline(always)]
    fn begin_transition(&mut self, simd: impl Simd) {
        let Chain {
            leapfrog,
            random,
            warmup,
            ..
        } = self;
        let Warmup {
            kernel, schedule, ..
        } = &*warmup;
        let draw = self.draw;
        let step = kernel.step_size();
        let is_tuning = !schedule.is_over();
        leapfrog.refresh(draw, random);
        if let Some(split) = &kernel.split
            && let Some(angle) = split.next_angle(is_tuning, random)
        {
            self.awaited = Awaited::Hmc(Hmc::begin_split(simd, leapfrog, draw, angle, split.steps));
            return;
        }
        if let Some(share) = self.static_share.filter(|_| !is_tuning)
            && random.random_bool(share)
        {
            let length = self.length.draw(kernel.duration / step, random);
            self.awaited = Awaited::Hmc(Hmc::begin(simd, leapfrog, draw, step, length).into_leap());
            return;
        }
        self.awaited = match self.method {
            Method::RandomWalk => Awaited::Mala(RandomWalk::begin(simd, leapfrog, draw, step)),
            // ULA has no rate of acceptance to adapt its step by.
            Method::Ula if !(is_tuning && kernel.adapts_step()) => {
                Awaited::Ula(Ula::begin(simd, leapfrog, draw, step))
            }
            Method::Mala | Method::Ula => Awaited::Mala(Mala::begin(simd, leapfrog, draw, step)),
            // NUTS has measured how long a trajectory takes to turn back, and
            // draws from about half way.
            Method::Hmc if self.length.is_given() || !is_tuning => {
                let length = self.length.draw(0.5 * kernel.duration / step, random);
                Awaited::Hmc(Hmc::begin(simd, leapfrog, draw, step, length))
            }
            _ => {
                let max_depth = kernel.max_depth(schedule);
                let refines = kernel.refines(schedule);
                let step = kernel.nuts_step(schedule, random);
                self.nuts
                    .begin(simd, leapfrog, draw, step, max_depth, refines);
                Awaited::Nuts
            }
        };
    }

    /// A draw, unless it is to take more transitions.
    #[inline(always)]
    fn conclude(&mut self, latest: Transition) -> Event {
        let (count, earlier) = std::mem::take(&mut self.repeated);
        let all = Transition {
            step_size: self.warmup.kernel.unit.step_size(latest.step_size),
            ..latest.after(&earlier)
        };
        if count + 1 >= self.warmup.repeats() {
            return Event::Draw(all);
        }
        self.repeated = (count + 1, all);
        Event::Pending
    }

    #[inline(never)]
    fn adapt(&mut self, transition: &Transition, is_split: bool) {
        self.latest_warmup = *transition;
        self.leapfrog.recall_gradient(self.draw);
        let (point, gradient) = self.leapfrog.request();
        let map = self.warmup.observe(transition, is_split, point, gradient);
        self.take_map(map);
    }

    /// The request must hold the latest draw and its gradient.
    fn take_map(&mut self, map: Option<Map>) {
        if map.is_some() {
            self.leapfrog
                .rebase(map, self.draw, self.leapfrog.state(self.draw).log_density);
        }
    }
}

/// All the work between two gradients, under one choice of instructions.
struct Advance<'a> {
    chain: &'a mut Chain,
    log_density: f64,
}

impl WithSimd for Advance<'_> {
    type Output = Event;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Event {
        let Advance { chain, log_density } = self;
        let Chain {
            leapfrog, random, ..
        } = chain;
        let ended = match &mut chain.awaited {
            Awaited::Hmc(hmc) => hmc.tell(simd, leapfrog, random, log_density),
            Awaited::Mala(mala) => Some(mala.tell(simd, leapfrog, random, log_density)),
            Awaited::Ula(ula) => {
                let (draw, transition) = ula.tell(simd, leapfrog, random, log_density);
                chain.stability.observe(ula, &transition, leapfrog);
                Some((draw, transition))
            }
            _ => chain.nuts.tell(simd, leapfrog, random, log_density),
        };
        let Some((draw, transition)) = ended else {
            return Event::Pending;
        };
        let is_split = matches!(&chain.awaited, Awaited::Hmc(hmc) if hmc.is_split());
        chain.draw = draw;
        chain.leapfrog.locate(simd, draw);
        chain.position.copy_from_slice(chain.leapfrog.request().0);
        let event = if chain.warmup.schedule.is_over() {
            chain.conclude(transition)
        } else {
            chain.adapt(&transition, is_split);
            Event::Warmup
        };
        if !chain.is_waiting() {
            chain.begin_transition(simd);
        }
        event
    }
}
