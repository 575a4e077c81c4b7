//! What the chains of a group do when they meet. It is a pure function of their
//! states.

use rand::seq::IndexedRandom;

use super::mixture::{Component, Mixture};
use super::modes::Mode;
use super::region::{Mass, Region, Visit};
use super::search::{Conclusion, ModeSearch};
use super::tasks::{Assignment, Results};
use super::{Auto, Stage};
use crate::chain::Chain;
use crate::math::logs::{log_total, pick};
use crate::report::{Likeness, ModeReport, Modes};
use crate::settings::policy::search::{FEWEST_CHAIN_DRAWS, REGION_DRAWS};

/// How many draws of each mode are turned into the target's own parameters, to
/// describe it.
const DESCRIBING_DRAWS: usize = 16;

impl Auto {
    /// Lets the waiting chains of a group, in order, share what they have
    /// learnt.
    pub fn meet(group: &mut [&mut Auto]) {
        let chains = group.iter_mut().filter_map(|auto| auto.kernel.chain_mut());
        let mut chains: Vec<&mut Chain> = chains.filter(|chain| chain.is_waiting()).collect();
        if !chains.is_empty() {
            Chain::meet(&mut chains);
        }
        let tasks = match group.first() {
            Some(first) if first.is_warm() => begin_search(group),
            Some(first) if matches!(first.stage, Stage::Searched(_)) => continue_search(group),
            _ => Vec::new(),
        };
        for (auto, task) in group.iter_mut().zip(tasks) {
            auto.stage = Stage::Searching(Box::new(task));
        }
    }
}

fn begin_search(group: &mut [&mut Auto]) -> Vec<Assignment> {
    let pool = |number: usize| group[number].kernel.chain().map_or(number, Chain::pool);
    let mut modes = Vec::new();
    for first in (0..group.len()).filter(|&number| pool(number) == number) {
        let chains: Vec<usize> = (0..group.len())
            .filter(|&number| pool(number) == first)
            .collect();
        let each = FEWEST_CHAIN_DRAWS.max(REGION_DRAWS / chains.len());
        let trails = chains.iter().filter_map(|&number| group[number].trail());
        let draws = trails
            .flat_map(|trail| trail.visits().rev().take(each))
            .cloned()
            .collect();
        modes.push(Mode {
            region: Region::new(group[first].kernel.map(), draws),
            chains,
            settlement: None,
        });
    }
    let evaluations = group
        .iter()
        .map(|auto| auto.kernel.evaluations_per_draw())
        .fold(f64::INFINITY, f64::min);
    let (mode_search, tasks) = ModeSearch::new(modes, group[0].cost, evaluations);
    group[0].mode_search = Some(Box::new(mode_search));
    tasks
}

fn continue_search(group: &mut [&mut Auto]) -> Vec<Assignment> {
    let findings = |auto: &mut &mut Auto| match std::mem::replace(&mut auto.stage, Stage::Sampling)
    {
        Stage::Searched(findings) => *findings,
        _ => Results::default(),
    };
    let findings = group.iter_mut().map(findings).collect();
    let Some(mut mode_search) = group[0].mode_search.take() else {
        return Vec::new();
    };
    let tasks = mode_search.next_round(findings);
    match tasks {
        Some(_) => group[0].mode_search = Some(mode_search),
        None => begin_sampling(group, mode_search.conclude()),
    }
    tasks.unwrap_or_default()
}

/// A chain stays where it is unless its mode is negligible.
fn begin_sampling(
    group: &mut [&mut Auto],
    Conclusion {
        modes,
        tails,
        doubt,
    }: Conclusion,
) {
    group[0].doubt = doubt;
    for (number, auto) in group.iter_mut().enumerate() {
        auto.was_moved = modes.iter().all(|(mode, _)| !mode.chains.contains(&number));
    }
    let needs_mixture = modes.len() > 1 || tails.are_heavy;
    let pool = |auto: &Auto| auto.kernel.chain().map(Chain::pool);
    if !needs_mixture
        && group
            .iter()
            .all(|auto| !auto.was_moved && pool(auto) == pool(group[0]))
    {
        return;
    }
    let components = components(&modes, group);
    for auto in group.iter_mut() {
        let mut random = auto.random.branch();
        let start = if auto.was_moved {
            let label = pick(components.iter().map(|it| it.log_weight), &mut random);
            modes[label]
                .0
                .region
                .draws
                .choose(&mut random)
                .expect("a region has draws")
                .clone()
        } else {
            Visit {
                point: auto.kernel.position().into(),
                log_density: auto.kernel.log_density(),
            }
        };
        if needs_mixture {
            let components = components.iter().map(|it| it.copied(&mut random)).collect();
            auto.stage = Stage::Mixing(Box::new(Mixture::new(
                components,
                tails.axes.clone(),
                &start,
                random,
            )));
        } else {
            auto.kernel = components[0].kernel.copied(&mut random);
            auto.kernel.move_to(&start.point, start.log_density);
        }
    }
    if modes.len() > 1 {
        begin_report(group, &modes);
    }
}

fn components(modes: &[(Mode, Mass)], group: &[&mut Auto]) -> Vec<Component> {
    let total = log_total(modes.iter().map(|(_, mass)| mass.estimate));
    let component = |(mode, mass): &(Mode, Mass)| Component {
        transport: mode.region.extent.transport.clone(),
        kernel: mode
            .settlement
            .as_ref()
            .map_or_else(|| &group[mode.chains[0]].kernel, |it| &it.kernel)
            .clone(),
        log_weight: if total.is_finite() {
            mass.estimate - total
        } else {
            -(modes.len() as f64).ln()
        },
    };
    modes.iter().map(component).collect()
}

/// Every chain will count its draws in each mode, and the first will describe
/// them.
fn begin_report(group: &mut [&mut Auto], modes: &[(Mode, Mass)]) {
    let least = log_total(modes.iter().map(|(_, mass)| mass.least));
    let report = |mass: &Mass| ModeReport {
        most_weight: (mass.most - least).exp().min(1.0),
        ..ModeReport::default()
    };
    let reports = modes.iter().map(|(_, mass)| report(mass)).collect();
    let found = Modes {
        modes: reports,
        likeness: Likeness::None,
        variables: Vec::new(),
    };
    for auto in group.iter_mut() {
        auto.modes = Some(found.clone());
    }
    let spaced = |draws: &[Visit]| {
        draws
            .iter()
            .step_by(draws.len().div_ceil(DESCRIBING_DRAWS))
            .cloned()
            .collect()
    };
    group[0].undescribed = modes
        .iter()
        .map(|(mode, _)| spaced(&mode.region.draws))
        .collect();
}
