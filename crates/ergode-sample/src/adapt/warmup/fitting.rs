//! Which draws a map is fitted to, how much work may go into it, and when it is
//! good enough to keep.

use serde::{Deserialize, Serialize};

use super::schedule::Schedule;
use super::window::{Draw, Locale, Window};
use crate::adapt::fit::{Fitter, Quality, Sample};
use crate::map::{Map, Whitening};
use crate::report::Transition;
use crate::settings::policy::cost;
use crate::settings::policy::fitting::*;
use crate::settings::policy::schedule::{EARLIEST_FREEZE, LATEST_FREEZE, USUAL_FREEZE};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MapFitting {
    pub fitter: Fitter,
    window: Window,
    /// Those of the latest diagonal fit.
    scales: Vec<f64>,
    /// Of the map in use: whether a quick diagonal fit may replace it, its
    /// held-out divergence, and the nanoseconds of a step.
    is_plain: bool,
    pub quality: Quality,
    pub step_cost: f64,
    /// What the divergence of the worst direction is multiplied by.
    pub wariness: f64,
    /// The recent mean of the nanoseconds in an iteration.
    pub iteration_cost: f64,
    /// The nanoseconds that the chain has worked since maps were last compared,
    /// and that comparing them took.
    credit: f64,
    effort: f64,
    /// The most that one candidate map may take. It never falls, or a good map
    /// would price itself out.
    budget: f64,
}

impl MapFitting {
    pub fn new(fitter: Fitter, dimension: usize) -> MapFitting {
        MapFitting {
            step_cost: fitter.gradient_cost + cost::STEP,
            fitter,
            window: Window::default(),
            scales: vec![1.0; dimension],
            is_plain: true,
            quality: Quality::UNKNOWN,
            wariness: 1.0,
            iteration_cost: 0.0,
            credit: 0.0,
            effort: 0.0,
            budget: 0.0,
        }
    }

    /// Under it the first step moves no coordinate by much more than 1.
    pub(super) fn first_map(&mut self, gradient: &[f64]) -> Map {
        self.scales = gradient
            .iter()
            .map(|slope| slope.abs().max(1.0).sqrt().recip())
            .collect();
        Whitening::diagonal(&self.scales).into()
    }

    pub(super) fn observe(
        &mut self,
        transition: &Transition,
        point: &[f64],
        gradient: &[f64],
        schedule: &Schedule,
    ) {
        let cost = f64::from(transition.steps) * self.step_cost + cost::transition(point.len());
        self.credit += cost;
        self.iteration_cost += COST_SMOOTHING * (cost - self.iteration_cost);
        if schedule.is_fitting() && schedule.is_at_stride() {
            self.window
                .push(schedule.time(), transition.log_density, point, gradient);
        }
    }

    pub(super) fn locale(&self) -> Locale<'_> {
        self.window.locale(self.scales.len())
    }

    pub(super) fn forget_draws(&mut self) {
        self.window = Window::default();
    }
}

/// A pool's new map if one is worth fitting, and whether more draws would no
/// longer improve it.
pub(super) fn refit(pool: &mut [&mut MapFitting], schedule: &Schedule) -> (Option<Map>, bool) {
    let first = &*pool[0];
    let draws = pooled_draws(pool);
    let has_enough_draws = |quality: Quality| {
        let wanted =
            (FEWEST_DRAWS + DRAWS_FOR_LOSS * quality.worst.min(WORST_COUNTED)) / pool.len() as f64;
        schedule.time() >= (wanted as u64).clamp(EARLIEST_FREEZE, USUAL_FREEZE)
    };
    let may_be_last = schedule
        .is_last_fit()
        .unwrap_or(has_enough_draws(first.quality));
    let credit: f64 = pool.iter().map(|chain| chain.credit).sum();
    let effort = pool
        .iter()
        .map(|chain| chain.effort)
        .fold(f64::INFINITY, f64::min);
    let is_paid_for = may_be_last || credit + ALLOWANCE >= effort;
    let compares = first.fitter.has_gradient && draws.len() >= FEWEST_COMPARED && is_paid_for;
    let iteration_cost: f64 = pool.iter().map(|chain| chain.iteration_cost).sum();
    let budget = first
        .budget
        .max(ALLOWANCE + CANDIDATE_ITERATIONS * iteration_cost);

    let mut scales = first.scales.clone();
    let mut fitted = if compares {
        let older = draws.len() - (HELD_OUT * draws.len() as f64).ceil() as usize;
        first.fitter.choose(&draws, older, budget, &mut scales)
    } else if first.is_plain {
        first.fitter.refresh(&Sample::new(&draws), &mut scales)
    } else {
        return (None, schedule.time() >= LATEST_FREEZE);
    };
    fitted.quality.worst *= first.wariness;
    let is_scored = compares || !first.fitter.has_gradient;
    let is_climbing = pool.iter().any(|chain| chain.window.is_climbing());
    let has_settled = is_scored && has_enough_draws(fitted.quality) && !is_climbing;

    // The split integrator can't use a map that has no centre, however well it
    // fits.
    let is_usable = fitted.map.centre.is_some() || !first.fitter.automatic;
    let quality = if is_usable {
        fitted.quality
    } else {
        Quality::UNKNOWN
    };
    let is_near_normal =
        first.fitter.automatic && quality.worst < crate::settings::policy::kernel::WORST_SPLIT;
    let is_plain = !first.fitter.has_gradient || (fitted.map.is_diagonal() && !is_near_normal);
    for chain in pool {
        chain.scales.clone_from(&scales);
        chain.is_plain = is_plain;
        chain.quality = quality;
        chain.step_cost = fitted.step_cost;
        if let Some(recentring) = &fitted.map.untangling.recentring {
            chain.fitter.hyperparameters = recentring.hyperparameters();
        }
        if compares {
            chain.credit = 0.0;
            chain.effort = fitted.effort;
            chain.budget = budget;
        }
    }
    (
        Some(fitted.map),
        has_settled || schedule.time() >= LATEST_FREEZE,
    )
}

/// The oldest first.
fn pooled_draws<'a>(pool: &'a [&mut MapFitting]) -> Vec<&'a [f64]> {
    let all: Vec<&Draw> = pool.iter().flat_map(|chain| &chain.window.draws).collect();
    let mut draws: Vec<&Draw> = all
        .iter()
        .copied()
        .step_by(all.len().div_ceil(MOST_DRAWS))
        .collect();
    draws.sort_by_key(|draw| draw.time);
    draws.into_iter().map(|draw| &draw.values[..]).collect()
}
