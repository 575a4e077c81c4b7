//! The estimates of every column of a fit, and what they amount to.

mod collinearity;
mod findings;
mod table;
mod verdict;

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::columns::{ColumnBlock, Columns};
use crate::diagnostics::{Estimator, Scratch, e_bfmi, vector};
use crate::error::UNKNOWN_NAME;
use crate::fingerprint::fingerprint_column;
use crate::names::{bracketed, is_summarised};
use crate::threads::Threads;
use crate::{Approximation, Error, Estimates, Header, Labels};
pub use findings::Findings;
use findings::{ESS_ENOUGH, R_HAT_SEVERE};
pub use table::first_few;
pub(crate) use table::line;
pub use verdict::{Problem, ProblemKind, Verdict};

/// It displays as a table that fits a screen (or with `{:#}`, every row) and
/// then the verdict.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// Whether the run finished, and every chain has the draws that it was
    /// meant to have.
    pub complete: bool,
    pub chains: Vec<ChainSummary>,
    /// `lp__`, then each element of each variable.
    pub variables: Vec<Row>,
    pub verdict: Verdict,
    /// How the draws came about, if not by MCMC. They then have no R-hat, ESS
    /// or Monte Carlo error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approximation: Option<Approximation>,
    /// What a table or a report that leaves rows out tells its reader to use.
    #[serde(skip)]
    pub full_listing: &'static str,
    /// A combination of parameters that is determined far better than they are.
    #[serde(skip)]
    collinear: Option<String>,
}

/// What the sampler's own columns say about one chain. `None` means that there
/// is no such column.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ChainSummary {
    pub draws: usize,
    pub divergences: Option<usize>,
    /// Transitions that reached the limit on the depth of their tree.
    pub depth_hits: Option<usize>,
    pub e_bfmi: Option<f64>,
}

/// One scalar quantity.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// As a Stan program spells it: `theta[1,2]`.
    pub name: String,
    /// The same with labels in place of indices, if it has any: `theta[north,2]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Whether it is a parameter rather than derived from them, if the fit
    /// says.
    pub parameter: Option<bool>,
    #[serde(flatten)]
    pub estimates: Estimates,
    /// How many of its draws are NaN or infinite.
    pub non_finite: usize,
    /// The chains, counted from 1, in which it never changes.
    #[serde(skip)]
    constant_in: Vec<usize>,
    #[serde(skip)]
    pub(crate) whole_numbers: bool,
    /// Whether it has several draws, which are all the same.
    #[serde(skip)]
    pub(crate) is_constant: bool,
    /// Whether its chains disagree, though each agrees with itself.
    #[serde(skip)]
    settles: bool,
    /// How many divergent draws are below its median, and below its 5%
    /// quantile.
    #[serde(skip)]
    low_divergences: [usize; 2],
}

/// The rows of recent columns, by their draws, since many columns may be
/// [duplicates](crate::duplicates).
#[derive(Default)]
struct RowCache(Mutex<FxHashMap<[u64; 4], Row>>);

impl RowCache {
    /// So many take a few megabytes.
    const MOST: usize = 10_000;

    fn row_of(&self, chains: &[&[f64]], make: impl FnOnce() -> Row) -> Row {
        let key = fingerprint_column(chains);
        let rows = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(row) = rows().get(&key) {
            return row.clone();
        }
        let row = make();
        let mut rows = rows();
        if rows.len() == RowCache::MOST {
            rows.clear();
        }
        rows.insert(key, row.clone());
        row
    }
}

impl Summary {
    /// The estimates for a name such as `mu`, `theta[1,2]` or `theta[north,2]`.
    pub fn get(&self, name: &str) -> Option<&Estimates> {
        self.variables
            .iter()
            .find(|row| row.is_called(name))
            .map(|row| &row.estimates)
    }

    /// Keeps only the rows of these variables and elements, in this order. The
    /// verdict is still on them all.
    ///
    /// # Errors
    /// A sentence about a name that no row has.
    pub fn keep(&mut self, names: &[impl AsRef<str>]) -> Result<(), String> {
        let indices = self.indices_of(names)?.into_iter();
        self.variables = indices.map(|it| self.variables[it].clone()).collect();
        Ok(())
    }

    /// The rows that [`Summary::keep`] keeps.
    pub(crate) fn indices_of(&self, names: &[impl AsRef<str>]) -> Result<Vec<usize>, String> {
        let mut kept = Vec::new();
        let mut is_kept = vec![false; self.variables.len()];
        for name in names.iter().map(|name| name.as_ref().trim()) {
            let element = bracketed(&name.replace(", ", ","));
            let is_wanted = |row: &Row| {
                row.variable() == name || row.is_called(name) || row.is_called(&element)
            };
            if !self.variables.iter().any(is_wanted) {
                let mut known = Vec::from_iter(self.variables.iter().map(Row::variable));
                known.dedup();
                return Err(format!(
                    "{UNKNOWN_NAME} `{name}`; its variables are {}",
                    known.join(", ")
                ));
            }
            for (index, row) in self.variables.iter().enumerate() {
                if is_wanted(row) && !std::mem::replace(&mut is_kept[index], true) {
                    kept.push(index);
                }
            }
        }
        Ok(kept)
    }

    fn apply_labels(&mut self, labels: &Labels) {
        for row in &mut self.variables {
            row.label = Some(labels.applied_to(&row.name)).filter(|label| *label != row.name);
        }
        let messages = self.verdict.problems.iter_mut().map(|it| &mut it.message);
        for text in messages.chain(&mut self.verdict.notes) {
            *text = labels.applied_to(text);
        }
    }

    /// The number of divergent transitions in all chains.
    pub fn divergences(&self) -> usize {
        self.chains
            .iter()
            .filter_map(|chain| chain.divergences)
            .sum()
    }

    pub(crate) fn new(
        header: &Header,
        sources: &[impl Columns],
        threads: Option<usize>,
    ) -> Result<Summary, Error> {
        let threads = &Threads::new(threads, header.columns.len().max(sources.len()));
        let lengths: Vec<usize> = sources.iter().map(Columns::draws).collect();
        // An approximation has no chains to compare.
        let estimator = Estimator::new(if header.approximation.is_some() {
            &[]
        } else {
            &lengths
        });
        let mut chains: Vec<_> = lengths
            .iter()
            .map(|&draws| ChainSummary {
                draws,
                ..Default::default()
            })
            .collect();
        let mut variables = Vec::with_capacity(header.columns.len());
        let cache = RowCache::default();
        let mut position = 0..;
        let mut divergent = Vec::new();
        let mut samples = Vec::new();
        for block in ColumnBlock::read(&header.columns, sources, threads) {
            let block = block?;
            let column = |index| block.column(index);
            let (model, sampler): (Vec<_>, Vec<_>) = block
                .names
                .iter()
                .enumerate()
                .partition(|(_, name)| is_summarised(name));
            for (index, name) in sampler {
                for (chain, draws) in chains.iter_mut().zip(column(index)) {
                    chain.note(name, draws, header);
                }
                if name == "divergent__" {
                    let places = |flags: &[f64]| {
                        (0..flags.len())
                            .filter(|&draw| flags[draw] >= 1.0)
                            .collect()
                    };
                    divergent = column(index).into_iter().map(places).collect();
                }
            }
            let rows = threads.map_with_scratch(&model, |scratch, &(index, name)| {
                let chains = column(index);
                let estimate = || Row::new(&chains, &divergent, &estimator, scratch);
                Row {
                    name: bracketed(name),
                    ..cache.row_of(&chains, estimate)
                }
            });
            for (mut row, (index, _)) in rows.into_iter().zip(model) {
                row.parameter = match row.name.as_str() {
                    "lp__" => Some(false),
                    _ => header
                        .parameters
                        .map(|parameters| position.next() < Some(parameters)),
                };
                if row.parameter != Some(false)
                    && row.estimates.ess_bulk < ESS_ENOUGH
                    && samples.len() < collinearity::MOST
                {
                    samples.push(collinearity::ThinnedDraws::new(&row.name, &column(index)));
                }
                variables.push(row);
            }
        }
        let complete = !header.unfinished
            && lengths
                .iter()
                .all(|&length| length as u64 >= header.draws.unwrap_or(1));
        let approximation = header.approximation.clone();
        let collinear = collinearity::find(&samples);
        let verdict = Verdict::default();
        let full_listing = "ergode summary --all";
        let mut summary = Summary {
            complete,
            chains,
            variables,
            verdict,
            approximation,
            full_listing,
            collinear,
        };
        summary.verdict = Verdict::new(&summary, header, &estimator);
        if !header.labels.is_empty() {
            summary.apply_labels(&header.labels);
        }
        Ok(summary)
    }
}

impl ChainSummary {
    fn note(&mut self, name: &str, draws: &[f64], header: &Header) {
        let at_least = |limit: u32| {
            draws
                .iter()
                .filter(|&&draw| draw >= f64::from(limit))
                .count()
        };
        match name {
            "divergent__" => self.divergences = Some(at_least(1)),
            "treedepth__" => self.depth_hits = header.max_depth.map(at_least),
            "energy__" => self.e_bfmi = Some(e_bfmi(draws)),
            _ => {}
        }
    }
}

impl Row {
    /// It has no name yet. `divergent` has the places of each chain's divergent
    /// draws.
    fn new(
        chains: &[&[f64]],
        divergent: &[Vec<usize>],
        estimator: &Estimator,
        scratch: &mut Scratch,
    ) -> Row {
        let estimates = estimator.estimate(chains, scratch);
        let unbounded = || {
            chains
                .iter()
                .copied()
                .flatten()
                .filter(|draw| !draw.is_finite())
                .count()
        };
        // A few equal draws in a row are only rejections.
        let constant =
            |chain: &[f64]| chain.len() >= 10 && vector::all(chain, |draw| draw == chain[0]);
        let at_divergences = || {
            chains
                .iter()
                .zip(divergent)
                .flat_map(|(chain, at)| at.iter().map(|&at| chain[at]))
        };
        let below = |quantile: f64| at_divergences().filter(|&draw| draw < quantile).count();
        let is_steady = |chain: &&[f64]| !(R_HAT_SEVERE..).contains(&Estimates::of(&[chain]).r_hat);
        let is_median = |chain: &&[f64]| vector::all(chain, |draw| draw == estimates.median);
        Row {
            is_constant: !estimates.sd.is_nan() && chains.iter().all(is_median),
            settles: estimates.r_hat > R_HAT_SEVERE && chains.iter().all(is_steady),
            low_divergences: [estimates.median, estimates.q5].map(below),
            name: String::new(),
            label: None,
            parameter: None,
            estimates,
            non_finite: if estimates.mean.is_finite() {
                0
            } else {
                unbounded()
            },
            constant_in: (1..)
                .zip(chains)
                .filter(|(_, chain)| constant(chain))
                .map(|(number, _)| number)
                .collect(),
            whole_numbers: chains
                .iter()
                .all(|chain| vector::all(chain, |draw| draw.fract() == 0.0)),
        }
    }

    /// The name that a reader is shown.
    pub(crate) fn shown(&self) -> &str {
        self.label.as_ref().unwrap_or(&self.name)
    }

    fn is_called(&self, name: &str) -> bool {
        self.name == name || self.shown() == name
    }

    /// Whether it is known to be neither a parameter nor the log density.
    fn is_derived(&self) -> bool {
        self.parameter == Some(false) && self.name != "lp__"
    }

    /// The variable that it is an element of.
    pub(crate) fn variable(&self) -> &str {
        self.name.split('[').next().unwrap_or_default()
    }

    /// The lesser of the bulk and tail effective sample sizes.
    pub(crate) fn ess(&self) -> f64 {
        self.estimates.ess_bulk.min(self.estimates.ess_tail)
    }
}
