//! Chains with starts of their own, such as the draws of an earlier fit.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ergode_sample::{AnyTarget, InitialTuning, Origin, Plan, Walk, variance};

use crate::{Draws, Error, Method, Metric, Model, Settings, Source};

/// The first metric is the variances of so many draws, if at least half of them
/// are distinct.
const MEASURED: usize = 32;

/// What a new fit takes from an earlier one.
pub struct EarlierFit<'a> {
    /// The rows of each chain that has any.
    chains: Vec<&'a [f64]>,
    width: usize,
}

impl<'a> EarlierFit<'a> {
    /// Each chain has rows of this width, one after another.
    pub fn new(
        chains: impl IntoIterator<Item = &'a [f64]>,
        width: usize,
    ) -> Result<EarlierFit<'a>, Error> {
        let has_rows = |rows: &&[f64]| width > 0 && rows.len() >= width;
        let chains: Vec<_> = chains.into_iter().filter(has_rows).collect();
        if chains.is_empty() {
            return Err(Error::Data("the fit to start from has no draws".into()));
        }
        Ok(EarlierFit { chains, width })
    }

    /// A row for each of `count` chains to start from. They come from each
    /// earlier chain in turn, evenly spaced back from its end.
    pub fn starts(&self, count: usize) -> Vec<&'a [f64]> {
        let turns = count.div_ceil(self.chains.len());
        let start = |index: usize| {
            let rows = self.chains[index % self.chains.len()];
            let length = rows.len() / self.width;
            let turn = index / self.chains.len();
            let row = length - 1 - length * turn / turns;
            &rows[row * self.width..][..self.width]
        };
        (0..count).map(start).collect()
    }

    /// The variance of each coordinate, if the fit shows them all. `point`
    /// gives the unconstrained point of a row that has every parameter.
    pub fn variances(&self, point: impl FnMut(&[f64]) -> Option<Vec<f64>>) -> Option<Vec<f64>> {
        let mut points: Vec<_> = self.starts(MEASURED).into_iter().map_while(point).collect();
        points.retain(|point| point.iter().all(|x| x.is_finite()));
        points.sort_by(|a, b| a.partial_cmp(b).expect("they are finite"));
        points.dedup();
        if 2 * points.len() < MEASURED {
            return None;
        }
        (0..points[0].len())
            .map(|coordinate| variance(&points, coordinate))
            .collect()
    }
}

/// A target with a start for each chain or path. Any [`Model`] converts to one
/// whose chains all start as it says.
pub struct Started {
    sources: Vec<Box<dyn Source + Send>>,
    variances: Option<Vec<f64>>,
}

impl From<Model> for Started {
    fn from(model: Model) -> Started {
        Started {
            sources: vec![Box::new(model)],
            variances: None,
        }
    }
}

impl Model {
    /// Starts each of `chains` from another of an earlier fit's draws: its
    /// chains' last, and then earlier ones.
    ///
    /// Parameters that the fit lacks start at random. If it has them all, the
    /// warm-up of `auto`, NUTS and HMC sets out from their scales.
    pub fn starting_from_fit(self, draws: &Draws, chains: usize) -> Result<Started, Error> {
        let columns = &draws.header.columns;
        let earlier = EarlierFit::new(draws.chains.iter().map(Vec::as_slice), columns.len())?;
        let mut sources: Vec<Box<dyn Source + Send>> = Vec::new();
        for row in earlier.starts(chains) {
            let values = self.values_in(columns, row)?;
            sources.push(Box::new(self.clone().starting_from(values)));
        }
        let point = |row: &[f64]| self.unconstrain(self.values_in(columns, row).ok()?).ok();
        Started::new(sources, earlier.variances(point))
    }
}

impl Started {
    /// The `sources` differ only in where they start, and chains take them in
    /// turn. The warm-up of `auto`, NUTS and HMC sets out from any `variances`,
    /// unless the target has integers.
    pub fn new(
        sources: Vec<Box<dyn Source + Send>>,
        variances: Option<Vec<f64>>,
    ) -> Result<Started, Error> {
        let Some(first) = sources.first() else {
            return Err(Error::Usage("there must be at least one start".into()));
        };
        let is_real = first
            .target(0)
            .is_some_and(|target| target.integers().is_empty());
        let variances = variances.filter(|_| is_real);
        Ok(Started { sources, variances })
    }

    fn source(&self, index: usize) -> &dyn Source {
        &*self.sources[index % self.sources.len()]
    }
}

impl Source for Started {
    fn plan(&self, settings: &Settings) -> Result<Plan, ergode_sample::Error> {
        self.source(0).plan(settings)
    }

    fn walk<'a>(
        &'a self,
        settings: &Settings,
        index: usize,
        mut origin: Origin,
        stop: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, ergode_sample::Error> {
        let fits_metric = matches!(settings.method, Method::Auto | Method::Nuts | Method::Hmc)
            && settings.warmup != Some(0)
            && settings.metric != Metric::Unit;
        if fits_metric && let Origin::New(InitialTuning { inverse_metric, .. }) = &mut origin {
            inverse_metric.clone_from(&self.variances);
        }
        self.source(index).walk(settings, index, origin, stop)
    }

    fn target(&self, index: usize) -> Option<&dyn AnyTarget> {
        self.source(index).target(index)
    }

    fn host(&self, stop: &Arc<AtomicBool>, work: &(dyn Fn() + Sync)) {
        self.source(0).host(stop, work);
    }
}
