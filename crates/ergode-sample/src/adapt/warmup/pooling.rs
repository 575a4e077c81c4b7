//! What happens between two rounds of warm-up. It is a pure function of the
//! chains' states.
//!
//! Chains that agree form a pool, which shares its draws, a map and a kernel.
//! No chain is moved.

use super::Warmup;
use super::fitting::refit;
use super::kernel::KernelChoice;
use super::window::Locale;
use crate::map::Map;
use crate::settings::policy::pooling::FAR_BELOW;

/// Returns each chain's new map, if it has one.
pub(crate) fn meet(chains: &mut [&mut Warmup]) -> Vec<Option<Map>> {
    let is_fitting = chains[0].schedule.is_fitting();
    let is_awaited = if is_fitting && chains.len() > 1 {
        form_pools(chains)
    } else {
        vec![true; chains.len()]
    };
    let mut maps = vec![None; chains.len()];
    let mut have_settled = true;
    for pool in 0..chains.len() {
        let mut members: Vec<&mut Warmup> = chains
            .iter_mut()
            .map(|it| &mut **it)
            .filter(|it| it.pool == pool)
            .collect();
        let Some(schedule) = members.first().map(|first| first.schedule.clone()) else {
            continue;
        };
        if is_fitting {
            let (map, has_settled) = refit(
                &mut members
                    .iter_mut()
                    .map(|it| &mut it.fitting)
                    .collect::<Vec<_>>(),
                &schedule,
            );
            maps[pool] = map;
            have_settled &= has_settled || !is_awaited[pool];
        }
        let quality = members[0].fitting.quality;
        let mut kernels: Vec<_> = members.iter_mut().map(|it| &mut it.kernel).collect();
        KernelChoice::share(&mut kernels, quality, maps[pool].is_some(), &schedule);
    }
    let count = chains.len();
    for chain in chains.iter_mut() {
        chain.schedule.next_round(have_settled, count);
        chain.kernel.next_round(&chain.schedule);
        if !chain.schedule.is_fitting() {
            chain.fitting.forget_draws();
        }
    }
    chains
        .iter()
        .map(|chain| maps[chain.pool].clone())
        .collect()
}

/// Puts each chain in the pool of the first that it agrees with.
///
/// Returns whether warm-up should wait for each pool. It doesn't for one that
/// is far below the largest, since that one will most likely be found to have
/// no weight.
fn form_pools(chains: &mut [&mut Warmup]) -> Vec<bool> {
    let locales: Vec<Locale> = chains.iter().map(|chain| chain.fitting.locale()).collect();
    let mut pools: Vec<usize> = Vec::new();
    for (own, locale) in locales.iter().enumerate() {
        let first = (0..own).find(|&other| locale.agrees_with(&locales[other]));
        pools.push(first.map_or(own, |first| pools[first]));
    }
    let standing = |&pool: &usize| {
        (
            pools.iter().filter(|&&it| it == pool).count(),
            locales[pool].log_density,
        )
    };
    let largest = pools
        .iter()
        .map(standing)
        .fold((0, 0.0), |a, b| if b > a { b } else { a });
    let lowest = largest.1 - FAR_BELOW - locales[0].dimension() as f64;
    let is_awaited = locales
        .iter()
        .map(|locale| locale.log_density >= lowest)
        .collect();
    for (chain, pool) in chains.iter_mut().zip(pools) {
        chain.pool = pool;
    }
    is_awaited
}
