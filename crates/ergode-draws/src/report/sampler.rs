//! What the sampler's own columns add to the page: divergences, energy and a
//! table of chains.

use serde::Serialize;

use super::density::{Bins, Densities};
use super::levels::Extent;
use super::plots::{Detail, worst_chains};
use crate::columns::{ColumnBlock, Columns};
use crate::threads::Threads;
use crate::{ChainSummary, Error, Header, Summary};

const LISTED_CHAINS: usize = 64;

#[derive(Serialize)]
pub(super) struct SamplerPlots {
    pub chains: usize,
    pub longest: usize,
    /// How many draws make a stretch of a trace in full detail.
    stride: usize,
    /// The stretches in which some chain diverged.
    rug: Vec<usize>,
    /// How many draws did not diverge, and how many did.
    counts: [usize; 2],
    /// The chain and draw of those of each kind that pair plots show. The first
    /// of them, however few, are spread over all the draws.
    #[serde(skip)]
    pub points: [Vec<(usize, usize)>; 2],
    /// Chains by their index. For each, the densities of its energy and of the
    /// changes in it.
    energy: Vec<(usize, Densities)>,
    listed: Vec<(usize, ChainSummary)>,
}

impl SamplerPlots {
    pub fn read(
        summary: &Summary,
        header: &Header,
        sources: &[impl Columns],
        threads: &Threads,
    ) -> Result<SamplerPlots, Error> {
        let chains = &summary.chains;
        let e_bfmi = |chain: usize| chains[chain].e_bfmi.filter(|e_bfmi| e_bfmi.is_finite());
        let sluggishness = |chain| e_bfmi(chain).map_or(0.0, |e_bfmi| 1.0 / (1.0 + e_bfmi));
        let mut divergent: Vec<Vec<bool>> = chains
            .iter()
            .map(|chain| vec![false; chain.draws])
            .collect();
        let mut energy = Vec::new();
        let last = header
            .columns
            .iter()
            .rposition(|name| name == "divergent__" || name == "energy__");
        for block in ColumnBlock::read(
            &header.columns[..last.map_or(0, |last| last + 1)],
            sources,
            threads,
        ) {
            let block = block?;
            let column =
                |name| Some(block.column(block.names.iter().position(|known| known == name)?));
            if let Some(flags) = column("divergent__") {
                divergent = flags
                    .iter()
                    .map(|chain| chain.iter().map(|&flag| flag >= 1.0).collect())
                    .collect();
            }
            if let Some(energies) = column("energy__") {
                let shown =
                    worst_chains(chains.len(), Detail::FULL.chains, sluggishness).into_iter();
                let shown = shown.filter(|&chain| e_bfmi(chain).is_some());
                energy = shown
                    .filter_map(|chain| Some((chain, energy_plot(energies[chain])?)))
                    .collect();
            }
        }

        let draws = |diverged: bool| {
            divergent
                .iter()
                .enumerate()
                .flat_map(move |(chain, flags)| {
                    (0..flags.len())
                        .filter(move |&draw| flags[draw] == diverged)
                        .map(move |draw| (chain, draw))
                })
        };
        let counts = [false, true].map(|diverged| draws(diverged).count());
        let points = [0, 1].map(|kind| {
            // Exactly the limit, evenly spread: a draw is taken whenever its
            // share of the limit passes a whole.
            let count = counts[kind] as u64;
            let limit = Detail::FULL.points[kind] as u64;
            let taken = (0..)
                .zip(draws(kind == 1))
                .filter(|(place, _)| place * limit % count < limit);
            interleaved(taken.map(|(_, point)| point))
        });
        let longest = chains.iter().map(|chain| chain.draws).max().unwrap_or(0);
        let stride = Detail::FULL.stride(longest);
        let mut rug: Vec<usize> = draws(true).map(|(_, draw)| draw / stride).collect();
        rug.sort_unstable();
        rug.dedup();
        let trouble =
            |chain: usize| chains[chain].divergences.unwrap_or(0) as f64 + sluggishness(chain);
        let listed = worst_chains(chains.len(), LISTED_CHAINS, trouble);
        let listed = listed
            .into_iter()
            .map(|chain| (chain, chains[chain].clone()))
            .collect();
        Ok(SamplerPlots {
            chains: chains.len(),
            longest,
            stride,
            rug,
            counts,
            points,
            energy,
            listed,
        })
    }
}

/// In van der Corput's order: the first, then the middle, then the quarters.
fn interleaved<T>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut numbered = Vec::from_iter(items.enumerate());
    numbered.sort_by_key(|(index, _)| index.reverse_bits());
    numbered.into_iter().map(|(_, item)| item).collect()
}

/// Where the changes are much narrower than the energy itself, the tails are
/// reached slowly (Betancourt 2016).
fn energy_plot(energies: &[f64]) -> Option<Densities> {
    let mean = energies.iter().sum::<f64>() / energies.len() as f64;
    let centred: Vec<f64> = energies.iter().map(|energy| energy - mean).collect();
    let changes: Vec<f64> = energies.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let bins = Bins::continuous(Extent::of(&[&centred, &changes])?);
    Some(bins.plot(vec![bins.density(&[&centred]), bins.density(&[&changes])]))
}
