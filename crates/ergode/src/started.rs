//! A model whose chains start from the draws of an earlier fit.

use std::sync::atomic::AtomicBool;

use ergode_sample::{Auto, Chain, Plan, Walk};

use crate::{Draws, Error, Method, Metric, Model, Settings, Source, Target};

/// The first metric is the variances of so many draws, if at least half of them
/// are distinct.
const MEASURED: usize = 32;

/// A model with a start for each chain or path. Any [`Model`] converts to one
/// whose chains all start as it says.
pub struct Started {
    /// Chains take them in turn.
    models: Vec<Model>,
    variances: Option<Vec<f64>>,
}

impl From<Model> for Started {
    fn from(model: Model) -> Started {
        Started {
            models: vec![model],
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
        let values = |row| self.values_in(&draws.header.columns, row);
        let start = |row| Ok(self.clone().starting_from(values(row)?));
        let models: Vec<Model> = spaced(draws, chains)
            .into_iter()
            .map(start)
            .collect::<Result<_, Error>>()?;
        if models.is_empty() {
            return Err(Error::Data("the fit to start from has no draws".into()));
        }
        let mut points: Vec<_> = spaced(draws, MEASURED)
            .into_iter()
            .map_while(|row| self.unconstrain(values(row).ok()?).ok())
            .collect();
        points.sort_by(|a, b| a.partial_cmp(b).expect("unconstrained values are finite"));
        points.dedup();
        let variance = |coordinate: usize| {
            let (each, count) = (
                || points.iter().map(|point| point[coordinate]),
                points.len() as f64,
            );
            let mean = each().sum::<f64>() / count;
            Some(each().map(|x| (x - mean).powi(2)).sum::<f64>() / (count - 1.0))
                .filter(|it| it.is_normal())
        };
        let is_measured =
            2 * points.len() >= MEASURED && self.dimension() > 0 && self.integers().is_empty();
        let variances = is_measured
            .then(|| (0..self.dimension()).map(variance).collect())
            .flatten();
        Ok(Started { models, variances })
    }
}

/// `count` rows, from each chain in turn, evenly spaced back from its end.
fn spaced(draws: &Draws, count: usize) -> Vec<&[f64]> {
    let width = draws.header.columns.len().max(1);
    let chains: Vec<_> = draws
        .chains
        .iter()
        .filter(|rows| rows.len() >= width)
        .collect();
    let row = |(index, rows): (usize, &&Vec<f64>)| {
        (
            index % chains.len(),
            rows.len() / width * (index / chains.len()) / count.div_ceil(chains.len()),
        )
    };
    let places = chains.iter().cycle().take(count).enumerate().map(row);
    places
        .filter_map(|(chain, back)| chains[chain].rchunks_exact(width).nth(back))
        .collect()
}

impl Started {
    fn model(&self, index: usize) -> &Model {
        &self.models[index % self.models.len()]
    }
}

impl Source for Started {
    fn wrapped(&self, index: usize) -> Option<&dyn Source> {
        Some(self.model(index))
    }

    fn plan(&self, settings: &Settings) -> Result<Plan, ergode_sample::Error> {
        self.model(0).plan(settings)
    }

    fn walk<'a>(
        &'a self,
        settings: &Settings,
        index: usize,
        stop: &'a AtomicBool,
    ) -> Result<Box<dyn Walk + 'a>, ergode_sample::Error> {
        let (model, whitens) = (
            self.model(index),
            settings.warmup != Some(0) && settings.metric != Metric::Unit,
        );
        match (&self.variances, settings.method) {
            (Some(variances), Method::Auto | Method::Nuts | Method::Hmc) if whitens => {
                let chain = Chain::new(settings, index, model.dimension(), model.cost())?;
                model.resume(
                    settings,
                    Auto::new(chain.with_inverse_metric(variances)?, settings),
                    stop,
                )
            }
            _ => model.walk(settings, index, stop),
        }
    }
}
