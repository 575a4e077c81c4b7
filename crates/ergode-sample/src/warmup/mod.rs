//! Tunes the step size and the map from the draws of warm-up. It knows nothing of the kernel that made them.
//!
//! Warm-up is cut into rounds, each a quarter as long as all that came before. After each, the chains [`meet`]
//! and fit a map to their latest draws. A last round tunes the steps alone, and then everything is frozen.

mod meeting;
mod split;
mod step_size;
mod window;

use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::fit::{Fitter, Quality};
use crate::map::{Map, Whitening};
use crate::{Method, Metric, Settings, Transition, Tuning};
pub(crate) use meeting::{Orders, meet};
use split::Split;
use step_size::StepSize;
use window::Window;

/// Unless a length is given, the map is frozen by the first of these iterations, or if it is still improving
/// or the log density still rising, by the second.
const USUAL_FREEZE: u64 = 270;
const LATEST_FREEZE: u64 = 1000;

/// How many iterations then tune the steps alone: in all the chains that meet, and at least in each.
const LAST_ROUND: u64 = 50;
const SHORTEST_LAST_ROUND: u64 = 20;

/// Before this iteration, a step that diverges says more about the tuning than about the target.
const ARRIVED: u64 = 60;

/// The rate that the step of a trajectory is adapted to.
const ACCEPTANCE: f64 = 0.8;

/// This share of `auto`'s steps are cut, by up to that factor. The others can then be this much longer than adapted.
const SHORT_SHARE: f64 = 0.5;
const SHORTEST: f64 = 8.0;
const USUAL_STEP: f64 = 1.12;

/// A draw takes at most this many transitions, and several only if they cost no more than that in nanoseconds.
const MOST_REPEATS: f64 = 8.0;
const CHEAP_DRAW: f64 = 1e5;

/// ULA keeps this share of the leapfrog step that suits MALA. A normal's variance is then some 3% too large.
const UNADJUSTED_SHARE: f64 = 0.2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Warmup {
    iterations: u64,
    /// How many iterations count as one, in the schedule and for the metric. A kernel of one step needs many
    /// to move as far as a trajectory does.
    stride: u64,
    /// The length of warm-up, if it was given or has been decided.
    length: Option<u64>,
    /// The most that it may be decided to be.
    cap: u64,
    /// The iteration that ends the round.
    next_meeting: u64,
    /// Whether it meets other chains, and so must wait for them; with which it agrees, and how many those are.
    pub is_pooled: bool,
    party: usize,
    party_size: usize,
    pub was_moved: bool,
    fitter: Fitter,
    /// `None` once the map is frozen.
    window: Option<Window>,
    /// Those of the latest diagonal fit.
    scales: Vec<f64>,
    /// Of the map in use: its kind, its held-out divergence, and the nanoseconds of a step.
    is_diagonal: bool,
    quality: Quality,
    step_cost: f64,
    least_loss: f64,
    /// The nanoseconds that the chain has worked since maps were last compared, and that comparing them took.
    credit: f64,
    /// The recent mean of the nanoseconds in an iteration.
    iteration_cost: f64,
    effort: f64,
    /// The most that one candidate map may take. It never falls, or a good map would price itself out.
    budget: f64,
    split: Option<Split>,
    /// `None` if the step size is fixed.
    adapter: Option<StepSize>,
    /// Whether the rate that it is adapted to follows the quality of the map.
    picks_acceptance: bool,
    step_size: f64,
    /// The share of the adapted step that is kept.
    share: f64,
    /// The recent mean of the time that trajectories took.
    duration: f64,
    max_depth: u32,
}

impl Warmup {
    pub fn new(settings: &Settings, dimension: usize, gradient_cost: f64) -> Warmup {
        // The best rates are those of Gelman, Roberts and Gilks (1996), and Roberts and Rosenthal (1998).
        let acceptance = match settings.method {
            Method::RandomWalk => 0.234 + 0.206 / dimension as f64,
            Method::Mala | Method::Ula => 0.574,
            _ => ACCEPTANCE,
        };
        let usual = USUAL_FREEZE + LAST_ROUND;
        let stride = settings
            .method
            .stride(dimension)
            .min(settings.warmup.map_or(u64::MAX, |length| length / usual))
            .max(1);
        let in_own_units = settings.method.takes_one_step() && settings.step_size.is_some();
        let metric =
            if in_own_units && settings.metric == Metric::Auto { Metric::Unit } else { settings.metric };
        let whitens = metric != Metric::Unit && settings.warmup != Some(0);
        let step_size = match (settings.step_size, settings.method) {
            (Some(step_size), method) if method.is_langevin() => step_size.sqrt(),
            (given, _) => given.unwrap_or(if whitens { 0.5 } else { 1.0 }),
        };
        let acceptance = settings.target_accept.unwrap_or(acceptance);
        let fitter = Fitter {
            metric: if whitens { metric } else { Metric::Unit },
            gradient_cost,
            has_gradient: settings.method.uses_gradient(),
            automatic: settings.method == Method::Auto
                && settings.step_size.is_none()
                && settings.warmup != Some(0),
            hubs: Vec::new(),
        };
        let mut warmup = Warmup {
            iterations: 0,
            stride,
            length: settings.warmup.or((!whitens).then_some(stride * usual)),
            cap: u64::MAX,
            next_meeting: 0,
            is_pooled: false,
            party: 0,
            party_size: 1,
            was_moved: false,
            picks_acceptance: fitter.automatic && settings.target_accept.is_none(),
            fitter,
            window: whitens.then(Window::default),
            scales: vec![1.0; dimension],
            is_diagonal: true,
            quality: Quality::UNKNOWN,
            step_cost: gradient_cost + 50.0,
            least_loss: f64::INFINITY,
            credit: 0.0,
            iteration_cost: 0.0,
            effort: 0.0,
            budget: 0.0,
            split: None,
            adapter: settings.step_size.is_none().then(|| StepSize::new(step_size, acceptance)),
            step_size,
            share: if settings.method == Method::Ula { UNADJUSTED_SHARE } else { 1.0 },
            duration: std::f64::consts::PI,
            max_depth: settings.max_depth,
        };
        warmup.schedule();
        warmup
    }

    /// Call it before the first iteration.
    pub fn cap(&mut self, most: u64) {
        (self.cap, self.length) = (most, self.length.map(|length| length.min(most)));
        self.schedule();
    }

    /// Where adaptation of the step sets out from.
    pub fn start_step_at(&mut self, step_size: f64) {
        self.step_size = step_size;
        self.adapter = self.adapter.as_ref().map(|adapter| StepSize::new(step_size, adapter.target));
    }

    pub fn iterations(&self) -> u64 {
        self.iterations
    }

    /// The iterations so far, counting a stride as one.
    fn time(&self) -> u64 {
        self.iterations / self.stride
    }

    pub fn tuning(&self, method: Method, map: &Map) -> Tuning {
        let metric = if self.fitter.metric == Metric::Unit { Metric::Unit } else { map.metric() };
        Tuning { iterations: self.iterations, step_size: method.step_size(self.step_size), metric }
    }

    #[inline]
    pub fn is_over(&self) -> bool {
        self.length == Some(self.iterations)
    }

    #[inline]
    pub fn step_size(&self) -> f64 {
        self.step_size
    }

    pub fn adapts_step(&self) -> bool {
        self.adapter.is_some()
    }

    pub fn duration(&self) -> f64 {
        self.duration
    }

    /// Early trajectories are cut short: under a poor metric, a new fit gains more than a long path.
    #[inline]
    pub fn max_depth(&self) -> u32 {
        match self.window {
            Some(_) => u64::from(self.max_depth).min(4 + self.iterations / 25) as u32,
            None => self.max_depth,
        }
    }

    pub fn is_automatic(&self) -> bool {
        self.fitter.automatic
    }

    /// Whether NUTS is to cut the steps that need it.
    #[inline]
    pub fn refines(&self) -> bool {
        self.fitter.automatic && (self.iterations >= ARRIVED || self.is_over())
    }

    /// The step of the next transition by NUTS. Refinement gets a trajectory into a narrow part of the target but
    /// seldom far along it, so the chain would linger there. `auto` therefore takes a shorter step now and then, at
    /// random, as far as the limit on depth leaves room.
    #[inline]
    pub fn vary(&self, step: f64, random: &mut impl Rng) -> f64 {
        if !(self.is_over() && self.picks_acceptance && self.adapts_step()) {
            return step;
        }
        let room = step * f64::from(1 << self.max_depth) / (3.0 * self.duration);
        let cut = (SHORT_SHARE / random.random::<f64>()).powf(0.6).min(room.min(SHORTEST)).max(1.0);
        USUAL_STEP * step / cut
    }

    /// How many transitions make a draw. Under a loose map the time to cross the target grows as the root of the
    /// divergence, and a fit that takes a moment had better take two than fall short.
    #[inline]
    pub fn repeats(&self) -> u32 {
        let Quality { worst, .. } = self.quality;
        if !(self.is_pooled && worst > 1.0 && worst.is_finite()) {
            return 1;
        }
        worst.sqrt().ceil().min(CHEAP_DRAW / self.iteration_cost).clamp(1.0, MOST_REPEATS) as u32
    }

    #[inline]
    pub fn split(&self) -> Option<&Split> {
        self.split.as_ref()
    }

    /// Whether a round has ended, and the chain may not go on until it has met the others.
    #[inline]
    pub fn is_waiting(&self) -> bool {
        self.iterations == self.next_meeting
    }

    /// The map to start with, given the gradient at the starting point. There is none once under way.
    ///
    /// Under it the first step moves no coordinate by much more than 1.
    pub fn first_map(&mut self, gradient: &[f64]) -> Option<Map> {
        self.window.as_ref().filter(|_| self.iterations == 0)?;
        self.scales = gradient.iter().map(|slope| slope.abs().max(1.0).sqrt().recip()).collect();
        Some(Whitening::diagonal(&self.scales).into())
    }

    /// Learns from a draw and its gradient. Returns a new map when there is one.
    pub fn observe(&mut self, transition: &Transition, point: &[f64], gradient: &[f64]) -> Option<Map> {
        if let Some(adapter) = &mut self.adapter {
            adapter.watch(transition.divergent && self.iterations > ARRIVED);
            self.step_size = adapter.update(transition.acceptance);
        }
        self.duration += 0.05 * (f64::from(transition.steps) * transition.step_size - self.duration);
        self.count(transition, point, gradient)
    }

    /// Likewise, for a draw by the split integrator.
    pub fn observe_split(&mut self, transition: &Transition, point: &[f64], gradient: &[f64]) -> Option<Map> {
        self.split.iter_mut().for_each(|split| split.observe(transition.acceptance));
        self.count(transition, point, gradient)
    }

    fn count(&mut self, transition: &Transition, point: &[f64], gradient: &[f64]) -> Option<Map> {
        self.iterations += 1;
        let cost = f64::from(transition.steps) * self.step_cost + 8.0 * point.len() as f64;
        self.credit += cost;
        self.iteration_cost += 0.1 * (cost - self.iteration_cost);
        if let Some(window) = self.window.as_mut().filter(|_| self.iterations.is_multiple_of(self.stride)) {
            window.push(self.iterations / self.stride, transition.log_density, point, gradient);
        }
        (self.is_waiting() && !self.is_pooled).then(|| meet(&mut [self]).pop()?.map).flatten()
    }

    /// Ends a meeting of this many chains, at which tuning was found to have `settled`, or not.
    fn adjourn(&mut self, settled: bool, chains: usize) {
        if self.is_last_fit() {
            self.window = None;
        } else if self.length.is_none() && settled {
            let last_round = self.stride * SHORTEST_LAST_ROUND.max(LAST_ROUND / chains as u64);
            self.length = Some(self.cap.min(self.iterations + last_round));
            self.window = None;
        }
        if let Some(adapter) = &self.adapter {
            self.step_size = if self.is_over() { self.share * adapter.settled() } else { adapter.next() };
        }
        self.schedule();
    }

    /// Where the map is frozen, in a warm-up of known length.
    fn last_fit(&self) -> Option<u64> {
        self.length.map(last_fit)
    }

    fn is_last_fit(&self) -> bool {
        self.last_fit() == Some(self.iterations)
    }

    fn schedule(&mut self) {
        let round = (self.iterations / 4).max(5 * self.stride);
        if self.iterations + 2 * round >= last_fit(self.cap) {
            self.length.get_or_insert(self.cap);
        }
        if self.last_fit() == Some(0) {
            self.window = None;
        }
        self.next_meeting = match self.last_fit() {
            _ if self.window.is_none() => self.length.filter(|_| !self.is_over()).unwrap_or(u64::MAX),
            // A remnant joins the round before it.
            Some(last) if self.iterations + round + round / 2 >= last => last,
            _ => self.iterations + round,
        };
    }
}

fn last_fit(length: u64) -> u64 {
    length - (length / 6).max(length.div_ceil(2).min(30))
}
