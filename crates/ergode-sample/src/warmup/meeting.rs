//! What is decided between two rounds of warm-up. It is a pure function of the chains' states.
//!
//! Chains that agree pool their draws and share one map. The others keep their own, and stay where they are, so
//! that R-hat still sees them.

use super::split::Split;
use super::step_size::StepSize;
use super::window::{Draw, Region};
use super::{ACCEPTANCE, LATEST_FREEZE, USUAL_FREEZE, Warmup};
use crate::fit::{Age, Budget, Quality, Sample};
use crate::map::Map;

const EARLIEST_FREEZE: u64 = 25;

/// A party makes this many iterations in all before its map is frozen. It makes more for each unit of divergence,
/// whose shape takes draws to see, and for a re-centring, which can look perfect until the neck has been seen.
const FEWEST_DRAWS: f64 = 120.0;
const DRAWS_FOR_LOSS: f64 = 700.0;
const DRAWS_FOR_NECK: f64 = 250.0;

/// Until this iteration a chain may still be on its way in.
const YOUNG: u64 = 40;

/// From this iteration on, one that has settled in a mode of no weight is moved to the best chain's place.
const RESCUE: u64 = 50;

/// The share of the draws, the newest, on which maps are scored.
const HELD_OUT: f64 = 0.3;

/// More draws than this would add more to the cost of a fit than to its quality.
const MOST_DRAWS: usize = 1200;

/// Maps are compared only once the chains have worked as long as the last comparison did, give or take this many
/// nanoseconds.
const ALLOWANCE: f64 = 1e6;

/// A target that no map makes normal has narrow parts, where a step that suits the rest would stick.
const CAREFUL_ACCEPTANCE: f64 = 0.88;

/// What a meeting has for one chain.
#[derive(Default)]
pub(crate) struct Orders {
    pub map: Option<Map>,
    /// Where to go on from, if not from where it is.
    pub point: Option<Vec<f64>>,
}

pub(crate) fn meet(chains: &mut [&mut Warmup]) -> Vec<Orders> {
    let mut orders: Vec<_> = chains.iter().map(|_| Orders::default()).collect();
    let is_fitting = chains[0].window.is_some();
    if is_fitting {
        regroup(chains, &mut orders);
    }
    let (mut settled, count) = (true, chains.len());
    for party in 0..chains.len() {
        let members = chains.iter_mut().zip(&mut orders).filter(|(chain, _)| chain.party == party);
        let (mut members, orders): (Vec<&mut Warmup>, Vec<_>) =
            members.map(|(chain, orders)| (&mut **chain, orders)).unzip();
        if members.is_empty() {
            continue;
        }
        let (map, is_settled) = if is_fitting { refit(&mut members, count) } else { (None, true) };
        share_kernel(&mut members, map.is_some());
        orders.into_iter().for_each(|orders| orders.map.clone_from(&map));
        settled &= is_settled;
    }
    chains.iter_mut().for_each(|chain| chain.adjourn(settled, count));
    orders
}

/// Puts each chain in the party of the first that it agrees with.
fn regroup(chains: &mut [&mut Warmup], orders: &mut [Orders]) {
    if chains.len() == 1 {
        return;
    }
    let dimension = chains[0].scales.len();
    let windows: Vec<_> = chains.iter().filter_map(|chain| chain.window.as_ref()).collect();
    let regions: Vec<Region> = windows.iter().map(|window| window.region(dimension)).collect();
    let mut parties: Vec<usize> = Vec::new();
    for (own, region) in regions.iter().enumerate() {
        let ally = (0..own).find(|&other| region.agrees_with(&regions[other]));
        parties.push(ally.map_or(own, |ally| parties[ally]));
    }
    let best = (0..regions.len())
        .max_by(|&a, &b| regions[a].log_density.total_cmp(&regions[b].log_density))
        .unwrap_or(0);
    let is_lost = |&own: &usize| {
        parties[own] != parties[best]
            && regions[own].is_negligible_beside(&regions[best])
            && !windows[own].is_climbing()
    };
    let lost: Vec<usize> =
        (0..regions.len()).filter(|_| chains[0].time() >= RESCUE).filter(is_lost).collect();
    for own in lost {
        // The best chain's oldest draw is the one least like where that chain is now.
        orders[own].point = chains[best].window.as_ref().map(|window| window.draws[0].point().to_vec());
        *chains[own] = Warmup { was_moved: true, ..chains[best].clone() };
        parties[own] = parties[best];
    }
    for own in 0..chains.len() {
        let size = parties.iter().filter(|&&party| party == parties[own]).count();
        // Those that come together must take one map now, whatever it costs.
        chains[own].effort *= f64::from(size == chains[own].party_size);
        (chains[own].party, chains[own].party_size) = (parties[own], size);
    }
}

/// A new map if one is worth fitting, and whether more draws would no longer improve it. `chains` have met in all.
fn refit(party: &mut [&mut Warmup], chains: usize) -> (Option<Map>, bool) {
    let (leader, time) = (&*party[0], party[0].time());
    let windows = || party.iter().filter_map(|chain| chain.window.as_ref());
    let mut draws: Vec<&Draw> = windows().flat_map(|window| &window.draws).collect();
    let interval = draws.len().div_ceil(MOST_DRAWS);
    draws = draws.into_iter().step_by(interval).collect();
    draws.sort_by_key(|draw| draw.time);
    let mut scales = leader.scales.clone();
    let rows: Vec<&[f64]> = draws.iter().map(|draw| &draw.values[..]).collect();

    let is_due = |Quality { worst, is_recentred, .. }| {
        let all = FEWEST_DRAWS + DRAWS_FOR_LOSS * worst.min(1.4) + DRAWS_FOR_NECK * f64::from(is_recentred);
        let wanted = all / party.len() as f64;
        time >= (wanted as u64).clamp(EARLIEST_FREEZE, USUAL_FREEZE)
    };
    let may_be_last = leader.length.map_or(is_due(leader.quality), |_| leader.is_last_fit());
    let is_climbing = windows().any(|window| window.is_climbing());
    let credit: f64 = party.iter().map(|chain| chain.credit).sum();
    let effort = party.iter().map(|chain| chain.effort).fold(f64::INFINITY, f64::min);
    let chooses =
        leader.fitter.has_gradient && draws.len() >= 8 && (may_be_last || credit + ALLOWANCE >= effort);
    // A candidate is not worth a large share of what the draws would take without it.
    let budget =
        leader.budget.max(ALLOWANCE + 300.0 * party.iter().map(|chain| chain.iteration_cost).sum::<f64>());
    let fitted = if chooses {
        let older = draws.len() - (HELD_OUT * draws.len() as f64).ceil() as usize;
        let age = match time {
            ..YOUNG if !leader.is_last_fit() => Age::Young,
            USUAL_FREEZE.. => Age::Old,
            _ => Age::Middling,
        };
        // A map for chains that are still on their way will soon be replaced, so it gets only what they have earned.
        let is_passing = !may_be_last && (party.len() < chains || is_climbing);
        let layers = if is_passing { credit + ALLOWANCE } else { f64::INFINITY };
        leader.fitter.choose(&rows, older, age, Budget { form: budget.min(layers), layers }, &mut scales)
    } else if leader.fitter.has_gradient && (!leader.is_diagonal || leader.split.is_some()) {
        return (None, false);
    } else {
        leader.fitter.refresh(&Sample::new(&rows), &mut scales)
    };
    // A map that is suddenly much better lets the chains see more, unless it is already nearly perfect.
    let Quality { loss, worst, .. } = fitted.quality;
    let is_improving = loss + 1.0 < 0.6 * (leader.least_loss + 1.0) && worst > 0.05 && time > 2 * YOUNG;
    let is_scored = chooses || !leader.fitter.has_gradient;
    let settled = is_scored && is_due(fitted.quality) && !is_improving && !is_climbing;
    for chain in party {
        (chain.step_cost, chain.is_diagonal) = (fitted.step_cost, fitted.map.is_diagonal());
        chain.scales.clone_from(&scales);
        if let Some(recentring) = &fitted.map.untangling.recentring {
            chain.fitter.hubs = recentring.hubs();
        }
        chain.quality = if fitted.map.centre.is_some() || !chain.fitter.automatic {
            fitted.quality
        } else {
            Quality::UNKNOWN
        };
        if chooses {
            (chain.credit, chain.effort, chain.budget) = (0.0, fitted.effort, budget);
            chain.least_loss = chain.least_loss.min(fitted.quality.loss);
        }
    }
    (Some(fitted.map), settled || time >= LATEST_FREEZE)
}

/// Gives a party one step size, and one plan for the split integrator.
fn share_kernel(party: &mut [&mut Warmup], has_new_map: bool) {
    let mut adapters: Vec<_> = party.iter_mut().filter_map(|chain| chain.adapter.as_mut()).collect();
    StepSize::pool(&mut adapters, has_new_map);
    let splits = party[0].fitter.automatic && party[0].adapts_step();
    let split =
        splits.then(|| Split::plan(party[0].quality, party.iter().filter_map(|chain| chain.split.as_ref())));
    for chain in party {
        chain.split = split.clone().flatten();
        if chain.picks_acceptance
            && chain.time() >= YOUNG
            && let Some(adapter) = &mut chain.adapter
        {
            adapter.target = if chain.split.is_some() { ACCEPTANCE } else { CAREFUL_ACCEPTANCE };
        }
    }
}
