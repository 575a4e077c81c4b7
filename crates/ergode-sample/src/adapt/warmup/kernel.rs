//! Which moves a chain makes under its map, and how long their steps are.

use rand::Rng;
use serde::{Deserialize, Serialize};

use super::schedule::Schedule;
use super::split::Split;
use super::step_size::StepSize;
use crate::adapt::fit::Quality;
use crate::kernel::{Scaling, StepUnit};
use crate::report::Transition;
use crate::settings::Settings;
use crate::settings::policy::kernel::*;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct KernelChoice {
    /// Whether it is `auto`'s, which picks among kernels. Any other method has
    /// only its step to tune.
    pub is_automatic: bool,
    pub split: Option<Split>,
    /// `None` if the step size is fixed.
    adapter: Option<StepSize>,
    /// Whether the rate that it is adapted to follows the quality of the map.
    picks_acceptance: bool,
    /// That of the leapfrog.
    step_size: f64,
    pub unit: StepUnit,
    /// The share of the adapted step that is kept.
    share: f64,
    /// The recent mean of the time that trajectories took.
    pub duration: f64,
    max_depth: u32,
}

impl KernelChoice {
    pub(super) fn new(
        settings: &Settings,
        dimension: usize,
        whitens: bool,
        is_automatic: bool,
    ) -> KernelChoice {
        let scaling = Scaling::of(settings.method);
        let acceptance = settings
            .target_accept
            .unwrap_or((scaling.acceptance)(dimension));
        let step_size = match settings.step_size {
            Some(given) => scaling.unit.leapfrog(given),
            None if whitens => FIRST_STEP,
            None => 1.0,
        };
        KernelChoice {
            is_automatic,
            split: None,
            adapter: settings
                .step_size
                .is_none()
                .then(|| StepSize::new(step_size, acceptance)),
            picks_acceptance: is_automatic && settings.target_accept.is_none(),
            step_size,
            unit: scaling.unit,
            share: scaling.kept_share,
            duration: std::f64::consts::PI,
            max_depth: settings.max_depth,
        }
    }

    /// Where adaptation of the step sets out from.
    pub fn start_step_at(&mut self, step_size: f64) {
        self.step_size = step_size;
        self.adapter = self
            .adapter
            .as_ref()
            .map(|adapter| StepSize::new(step_size, adapter.target));
    }

    #[inline]
    pub fn step_size(&self) -> f64 {
        self.step_size
    }

    pub fn adapts_step(&self) -> bool {
        self.adapter.is_some()
    }

    /// Early trajectories are cut short: under a poor metric, a new fit gains
    /// more than a long path.
    #[inline]
    pub fn max_depth(&self, schedule: &Schedule) -> u32 {
        if !schedule.is_fitting() {
            return self.max_depth;
        }
        u64::from(self.max_depth).min(FIRST_DEPTH + schedule.iterations() / ITERATIONS_PER_DEPTH)
            as u32
    }

    /// Whether NUTS is to cut the steps that need it.
    #[inline]
    pub fn refines(&self, schedule: &Schedule) -> bool {
        self.is_automatic && (schedule.iterations() >= ARRIVED || schedule.is_over())
    }

    /// The step of the next transition by NUTS. Refinement gets a trajectory
    /// into a narrow part of the target but seldom far along it, so the chain
    /// would linger there. `auto` therefore takes a shorter step now and then,
    /// at random, as far as the limit on depth leaves room.
    #[inline]
    pub fn nuts_step(&self, schedule: &Schedule, random: &mut impl Rng) -> f64 {
        if !(schedule.is_over() && self.picks_acceptance) {
            return self.step_size;
        }
        let room =
            self.step_size * f64::from(1 << self.max_depth) / (LONG_TRAJECTORY * self.duration);
        let cut = (SHORT_SHARE / random.random::<f64>()).powf(CUT_POWER);
        USUAL_STEP * self.step_size / cut.min(room.min(SHORTEST)).max(1.0)
    }

    /// Under a loose map the time to cross the target grows as the root of the
    /// divergence, and a fit that takes a moment had better take two than fall
    /// short.
    #[inline]
    pub(super) fn repeats(&self, Quality { worst, .. }: Quality, iteration_cost: f64) -> u32 {
        if !(self.is_automatic && worst > 1.0 && worst.is_finite()) {
            return 1;
        }
        (REPEATS_PER_ROOT * worst.sqrt())
            .ceil()
            .min(CHEAP_DRAW / iteration_cost)
            .clamp(1.0, MOST_REPEATS) as u32
    }

    /// Has NUTS make a large share of the transitions, however well the map
    /// seems to fit.
    pub fn distrust_tails(&mut self) {
        if let Some(split) = &mut self.split {
            split.nuts_share = split.nuts_share.max(WARY_NUTS_SHARE);
        }
    }

    pub(super) fn observe(&mut self, transition: &Transition, is_split: bool, schedule: &Schedule) {
        if let Some(split) = self.split.as_mut().filter(|_| is_split) {
            return split.observe(transition.acceptance);
        }
        if let Some(adapter) = &mut self.adapter {
            adapter.watch(transition.divergent && schedule.iterations() > ARRIVED);
            self.step_size = adapter.update(transition.acceptance);
        }
        self.duration += DURATION_SMOOTHING
            * (f64::from(transition.steps) * transition.step_size - self.duration);
    }

    /// Gives a pool one step size, and one plan for the split integrator.
    pub(super) fn share(
        pool: &mut [&mut KernelChoice],
        quality: Quality,
        has_new_map: bool,
        schedule: &Schedule,
    ) {
        let mut adapters: Vec<_> = pool
            .iter_mut()
            .filter_map(|chain| chain.adapter.as_mut())
            .collect();
        StepSize::pool(&mut adapters, has_new_map);
        if !pool[0].is_automatic {
            return;
        }
        let split = Split::plan(
            quality,
            pool.iter().filter_map(|chain| chain.split.as_ref()),
        );
        for chain in pool {
            chain.split.clone_from(&split);
            if let Some(adapter) = chain
                .adapter
                .as_mut()
                .filter(|_| chain.picks_acceptance && schedule.time() >= CAREFUL_FROM)
            {
                adapter.target = if split.is_some() {
                    ACCEPTANCE
                } else {
                    CAREFUL_ACCEPTANCE
                };
            }
        }
    }

    pub(super) fn next_round(&mut self, schedule: &Schedule) {
        if let Some(adapter) = &self.adapter {
            self.step_size = if schedule.is_over() {
                self.share * adapter.settled()
            } else {
                adapter.next()
            };
        }
    }
}
