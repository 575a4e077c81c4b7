//! Generated quantities for draws that were made earlier.

use std::collections::HashMap;
use std::time::Instant;

use ergode_draws::element_names;
use ergode_sample::Plan;
use ergode_sample::approximate::replay;
use serde_json::json;

use super::{Fit, Sampler};
use crate::recorder::Layout;
use crate::{Draws, Error, Header, Model, Settings, Target};

/// Computes a model's variables at each of some draws. See [`Sampler::generate`].
pub fn generate(model: &Model, draws: &Draws, settings: &Settings) -> Result<Fit, Error> {
    Sampler::new(settings.clone()).generate(model, draws)
}

impl Sampler<'_> {
    /// Computes the transformed parameters and generated quantities of `model` at each of `draws`, in memory.
    ///
    /// The draws may come from another program or other data, if they have a column for each parameter. The values are
    /// taken exactly as they are. The result has the same chains, and the same columns that end in `__`, so its verdict
    /// still shows how the draws were made. Of the settings it heeds `seed` and `threads`.
    pub fn generate(mut self, model: &Model, draws: &Draws) -> Result<Fit, Error> {
        let (started, given) = (Instant::now(), &draws.header.columns);
        let sources = parameter_columns(model, given)?;
        let rows: Vec<&[f64]> =
            draws.chains.iter().flat_map(|it| it.chunks_exact(given.len().max(1))).collect();
        if rows.is_empty() {
            return Err(Error::Data("the fit has no draws".into()));
        }
        let (model, coordinates) = model.untransformed()?;
        let plan = Plan { statistics: &[], variables: model.variables(), bias: None };
        let layout = Layout::new(plan, &self.settings, self.keep.as_deref())?;
        let carried: Vec<usize> = (0..given.len()).filter(|&column| given[column].ends_with("__")).collect();
        let columns: Vec<_> =
            carried.iter().map(|&column| given[column].clone()).chain(layout.header.columns).collect();
        if columns.is_empty() {
            return Err(Error::Usage("there is nothing to generate: no variable has any elements".into()));
        }
        let locate = |number: usize, leading: &mut [f64], point: &mut [f64]| {
            leading.iter_mut().zip(&carried).for_each(|(value, &column)| *value = rows[number][column]);
            coordinates.iter().zip(&sources).for_each(|(&to, &from)| point[to] = rows[number][from]);
        };
        let (shape, watch) = ((rows.len(), carried.len()), &mut || (self.watch)(&[]));
        let table = replay(&model, &self.settings, &layout.kept, watch, shape, &locate)?;
        let header = Header { columns, parameters: layout.header.parameters, ..draws.header.clone() };
        let lengths: Vec<_> = draws.chains.iter().map(|chain| chain.len() / given.len()).collect();
        Ok(self.tabled(header, table, &lengths, json!({"method": "generate"}), started))
    }
}

/// Where each element of the model's parameters is among some columns, which may be spelt `a.1.2` or `a[1,2]`.
pub(crate) fn parameter_columns(model: &Model, columns: &[String]) -> Result<Vec<usize>, Error> {
    let dotted = |name: &String| name.replace(['[', ','], ".").replace(']', "");
    let places: HashMap<String, usize> = columns.iter().map(dotted).zip(0..).collect();
    let mut found = Vec::new();
    for variable in model.variables().iter().filter(|variable| !variable.derived) {
        let unlike = |problem: String| {
            let advice = "The draws must have each parameter, of the size that this program and data give it";
            Error::Data(format!("{problem}. {advice}.").into())
        };
        for name in element_names(&variable.name, &variable.dims) {
            found.push(*places.get(&name).ok_or_else(|| unlike(format!("the fit has no column `{name}`")))?);
        }
        for axis in 0..variable.dims.len() {
            let index = |other| if other == axis { variable.dims[axis] + 1 } else { 1 };
            let name = (0..variable.dims.len())
                .fold(variable.name.clone(), |name, it| format!("{name}.{}", index(it)));
            if places.contains_key(&name) {
                return Err(unlike(format!(
                    "the fit has the column `{name}`, which is beyond that parameter's end"
                )));
            }
        }
    }
    Ok(found)
}
