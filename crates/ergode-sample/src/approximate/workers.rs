//! Threads, interruption and access to the target, for work that is not a
//! chain.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use super::Findings;
use crate::error::{Error, stoppable};
use crate::math::random::{Random, key};
use crate::probe::Probe;
use crate::run::{Source, target_of};
use crate::settings::Settings;
use crate::threads::{self, supervise};

/// Work is cut into parts by its counted cost alone, and part p always has
/// density p. A density may learn from the points that it has seen, so cutting
/// by the number of threads would let that change the last digits.
const MOST_PARTS: usize = 16;
const PART_NANOSECONDS: f64 = 5e5;

/// A density for each part of the work, and what the parts share.
pub(super) struct Workers<'a> {
    pub settings: &'a Settings,
    /// The parts of the target's draw that go into a row.
    pub kept: &'a [Range<usize>],
    pub dimension: usize,
    /// Of a gradient, in nanoseconds.
    pub cost: f64,
    source: &'a dyn Source,
    stop: &'a Arc<AtomicBool>,
    probes: Vec<Probe<'a>>,
}

/// What random numbers are for. Each purpose has streams of its own.
#[derive(Clone, Copy)]
pub(super) enum Stream {
    Start,
    Fitting,
    Draws,
    Resampling,
}

impl Stream {
    pub fn of(self, seed: u64, path: usize, number: usize) -> Random {
        // The keys of the draws' own random numbers are those of chain 0.
        Random::new(key(seed, 1 + self as usize, path as u64), number)
    }
}

impl<'a> Workers<'a> {
    /// Does `work` on a thread with a deep stack, while this one watches.
    pub fn run<T: Send>(
        source: &dyn Source,
        settings: &Settings,
        kept: &[Range<usize>],
        watch: &mut dyn FnMut() -> ControlFlow<()>,
        work: impl Fn(&mut Workers) -> Result<T, Error> + Sync,
    ) -> Result<T, Error> {
        settings.validate(0)?;
        let stop = Arc::<AtomicBool>::default();
        let outcome = Mutex::new(Err(Error::Stopped));
        let lead = || {
            let result = target_of(source, 0).and_then(|target| {
                let probe = Probe::new(target, &stop);
                let dimension = target.dimension();
                let cost = target.cost();
                work(&mut Workers {
                    settings,
                    kept,
                    dimension,
                    cost,
                    source,
                    stop: &stop,
                    probes: vec![probe],
                })
            });
            *outcome.lock().unwrap_or_else(PoisonError::into_inner) = result;
        };
        supervise(1, &stop, &|| source.host(&stop, &lead), watch)?;
        outcome.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn probe(&mut self) -> &mut Probe<'a> {
        &mut self.probes[0]
    }

    pub fn require_smooth(&self, name: &str) -> Result<(), Error> {
        let Probe {
            target, density, ..
        } = &self.probes[0];
        let problem = if self.dimension == 0 {
            "needs parameters, and the target has none. Sampling gives its generated quantities"
        } else if !target.integers().is_empty() {
            "can't move int parameters. Sum them out, or sample, which uses `gibbs` for them"
        } else if !density.has_gradient() {
            "needs a gradient, and the target has none. Sampling by `random-walk` needs none"
        } else {
            return Ok(());
        };
        Err(Error::Unsuitable(format!("`{name}` {problem}.")))
    }

    pub fn counted(&self, findings: Findings) -> Findings {
        let probes = || self.probes.iter();
        Findings {
            gradient_evaluations: probes().map(|probe| probe.gradient_evaluations).sum(),
            density_evaluations: probes().map(|probe| probe.density_evaluations).sum(),
            ..findings
        }
    }

    /// Shares out `values`, which holds items of this `width` that each take
    /// `cost` nanoseconds. `work` is given the numbers of some items, and their
    /// values.
    pub fn fill<T: Send>(
        &mut self,
        values: &mut [f64],
        width: usize,
        cost: f64,
        work: impl Fn(Range<usize>, &mut [f64], &mut Probe) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let count = values.len() / width.max(1);
        let parts = ((count as f64 * cost / PART_NANOSECONDS) as usize).clamp(1, MOST_PARTS);
        let each = count.div_ceil(parts).max(1);
        self.map(
            values.chunks_mut(each * width.max(1)).enumerate(),
            |(part, values), probe| work(part * each..count.min((part + 1) * each), values, probe),
        )
    }

    /// Maps `items` in order, each with a density of its own, on as many
    /// threads as may be used.
    pub fn map<I: Send, T: Send>(
        &mut self,
        items: impl ExactSizeIterator<Item = I> + Send,
        work: impl Fn(I, &mut Probe) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let count = items.len();
        for index in self.probes.len()..count {
            self.probes
                .push(Probe::new(target_of(self.source, index)?, self.stop));
        }
        // Counting the cores takes a while, the first time.
        let threads = if count > 1 {
            self.settings.thread_count()
        } else {
            1
        };
        let results = threads::map(
            threads,
            |share| self.source.host(self.stop, share),
            items.zip(&mut self.probes),
            |(item, probe)| stoppable(|| work(item, probe)),
        );
        results
            .into_iter()
            .map(|result| result.unwrap_or(Err(Error::Stopped)))
            .collect()
    }
}

/// The distinct starts of the first `count` paths. They are one, if the target
/// gives every coordinate.
pub(super) fn starts(workers: &mut Workers, count: usize) -> Result<Vec<Vec<f64>>, Error> {
    let seed = workers.settings.seed;
    let mut points = workers.map(0..count, |path, probe| start(probe, seed, path))?;
    points.dedup();
    Ok(points)
}

/// Where path number `path` starts: at the first random point, or the target's
/// own, whose density is finite.
pub(super) fn start(probe: &mut Probe, seed: u64, path: usize) -> Result<Vec<f64>, Error> {
    let mut point = vec![0.0; probe.target.dimension()];
    let mut gradient = vec![0.0; probe.target.dimension()];
    let unclimbed = Settings {
        warmup: Some(0),
        ..Settings::default()
    };
    probe.start(
        &unclimbed,
        (&mut point, &mut gradient),
        &mut Stream::Start.of(seed, path, 0),
    )?;
    Ok(point)
}
