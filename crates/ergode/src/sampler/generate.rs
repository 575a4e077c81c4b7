//! Generated quantities for draws that were made earlier.

use std::time::Instant;

use ergode_sample::Plan;
use ergode_sample::approximate::replay;
use serde_json::json;

use super::{Fit, Sampler};
use crate::recorder::Layout;
use crate::values::columns_of;
use crate::{Draws, Error, Header, Model, Settings, Target};

/// Computes a model's variables at each of some draws. See
/// [`Sampler::generate`].
pub fn generate(model: &Model, draws: &Draws, settings: &Settings) -> Result<Fit, Error> {
    Sampler::new(settings.clone()).generate(model, draws)
}

impl Sampler<'_> {
    /// Computes the transformed parameters and generated quantities of `model`
    /// at each of `draws`, in memory.
    ///
    /// The draws may come from another program or other data, if they have a
    /// column for each parameter. The values are taken exactly as they are. The
    /// result has the same chains, and the same columns that end in `__`, so
    /// its verdict still shows how the draws were made. Of the settings it
    /// heeds `seed` and `threads`.
    pub fn generate(mut self, model: &Model, draws: &Draws) -> Result<Fit, Error> {
        let started = Instant::now();
        let given = &draws.header.columns;
        let sources = columns_of(&model.parameters(), given)?;
        let rows: Vec<&[f64]> = draws
            .chains
            .iter()
            .flat_map(|it| it.chunks_exact(given.len().max(1)))
            .collect();
        if rows.is_empty() {
            return Err(Error::Data("the fit has no draws".into()));
        }
        let (model, coordinates) = model.untransformed()?;
        let plan = Plan {
            variables: model.variables(),
            ..Plan::default()
        };
        let layout = Layout::new(&model, plan, &self.settings, self.keep.as_deref())?;
        layout.require_draws(rows.len() as u64, "keep fewer variables")?;
        let carried: Vec<usize> = (0..given.len())
            .filter(|&column| given[column].ends_with("__"))
            .collect();
        let columns: Vec<_> = carried
            .iter()
            .map(|&column| &given[column])
            .chain(&layout.header.columns)
            .cloned()
            .collect();
        if columns.is_empty() {
            return Err(Error::Usage(
                "there is nothing to generate: no variable has any elements".into(),
            ));
        }
        let locate = |number: usize, leading: &mut [f64], point: &mut [f64]| {
            for (value, &column) in leading.iter_mut().zip(&carried) {
                *value = rows[number][column];
            }
            for (&to, &from) in coordinates.iter().zip(&sources) {
                point[to] = rows[number][from];
            }
        };
        let shape = (rows.len(), carried.len());
        let watch = &mut || (self.watch)(&[]);
        let table = replay(&model, &self.settings, &layout.kept, watch, shape, &locate)?;
        let header = Header {
            columns,
            parameters: layout.header.parameters,
            labels: layout.header.labels.clone(),
            ..draws.header.clone()
        };
        let lengths: Vec<_> = draws
            .chains
            .iter()
            .map(|chain| chain.len() / given.len())
            .collect();
        Ok(self.tabled(
            &layout,
            header,
            table,
            &lengths,
            json!({"method": "generate"}),
            started,
        ))
    }
}
