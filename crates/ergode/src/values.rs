//! The values of a model's parameters: from a draw, and to an unconstrained
//! point.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use ergode_draws::element_names;

use crate::{Data, Draws, Error, Model, Target, Variable};

impl Model {
    pub(crate) fn parameters(&self) -> Vec<Variable> {
        self.variables()
            .into_iter()
            .filter(|variable| !variable.derived)
            .collect()
    }

    /// The unconstrained point at which the parameters have these values. Each
    /// must have one.
    pub fn unconstrain(&self, values: Data) -> Result<Vec<f64>, Error> {
        let variables = self.variables();
        if let Some(missing) = variables
            .iter()
            .find(|it| !it.derived && it.size() > 0 && !values.contains(it.stem()))
        {
            return Err(Error::Data(
                format!("the parameter `{}` has no value", missing.stem()).into(),
            ));
        }
        let mut point = vec![0.0; self.dimension()];
        self.clone()
            .starting_from(values)
            .initialise(&mut point)
            .map_err(Error::Data)?;
        Ok(point)
    }

    /// The values of those parameters that a row of draws has, given the names
    /// of its columns.
    pub fn values_in(&self, columns: &[String], row: &[f64]) -> Result<Data, Error> {
        let wholes: HashSet<_> = columns
            .iter()
            .filter_map(|name| name.split(['.', ':', '[']).next())
            .collect();
        let (given, lacking): (Vec<_>, Vec<_>) = self
            .parameters()
            .into_iter()
            .partition(|it| wholes.contains(it.stem()));
        if given.is_empty() && lacking.iter().any(|it| it.size() > 0) {
            return Err(Error::Data(
                "the fit has none of the parameters of this program".into(),
            ));
        }
        let names = given
            .iter()
            .flat_map(|it| element_names(&it.name, &it.dims));
        let mut leaves = HashMap::<String, Vec<(Vec<usize>, f64)>>::new();
        for (name, column) in names.zip(columns_of(&given, columns)?) {
            let (leaf, indices) = leaf_and_indices(&name);
            leaves.entry(leaf).or_default().push((indices, row[column]));
        }
        let mut data = Data::default();
        for (leaf, mut elements) in leaves {
            elements.sort_by(|a, b| a.0.cmp(&b.0));
            let values: Vec<f64> = elements.iter().map(|element| element.1).collect();
            data.insert(leaf, &elements[elements.len() - 1].0, values);
        }
        Ok(data)
    }

    /// The unconstrained point in a file of values, or in the last row of a
    /// fit's folder or of a Stan CSV file.
    pub fn read_point(&self, path: &Path) -> Result<Vec<f64>, Error> {
        if !path.is_dir() && path.extension().is_none_or(|extension| extension != "csv") {
            return self.unconstrain(Data::from_file(path)?);
        }
        let Draws { header, chains } = crate::load(&[path], Some(1))?;
        let row = chains
            .iter()
            .find_map(|rows| rows.rchunks_exact(header.columns.len()).next());
        let row = row
            .ok_or_else(|| Error::Data(format!("{}: there are no draws", path.display()).into()))?;
        self.unconstrain(self.values_in(&header.columns, row)?)
    }
}

/// A column as [`Data::insert`] has it: `t.3:2.1.imag` is element [3, 1, 2] of
/// `t.2`.
fn leaf_and_indices(column: &str) -> (String, Vec<usize>) {
    let mut leaf = Vec::new();
    let mut indices = Vec::new();
    for mut parts in column.split(':').map(|member| member.split('.')) {
        leaf.extend(parts.next());
        indices
            .extend(parts.map(|part| part.parse().unwrap_or(if part == "real" { 1 } else { 2 })));
    }
    (leaf.join("."), indices)
}

/// Where each element of some parameters is among some columns, which may be
/// spelt `a.1.2` or `a[1,2]`.
pub(crate) fn columns_of(parameters: &[Variable], columns: &[String]) -> Result<Vec<usize>, Error> {
    let dotted = |name: &String| name.replace(['[', ','], ".").replace(']', "");
    let places: HashMap<String, usize> = columns.iter().map(dotted).zip(0..).collect();
    let mut found = Vec::new();
    for variable in parameters {
        let unlike = |problem: String| {
            let advice = "The draws must have each parameter, of the size that this program and data give it";
            Error::Data(format!("{problem}. {advice}.").into())
        };
        for name in element_names(&variable.name, &variable.dims) {
            found.push(
                *places
                    .get(&name)
                    .ok_or_else(|| unlike(format!("the fit has no column `{name}`")))?,
            );
        }
        for axis in 0..variable.dims.len() {
            let index = |other| {
                if other == axis {
                    variable.dims[axis] + 1
                } else {
                    1
                }
            };
            let name = (0..variable.dims.len()).fold(variable.name.clone(), |name, it| {
                format!("{name}.{}", index(it))
            });
            if places.contains_key(&name) {
                return Err(unlike(format!(
                    "the fit has the column `{name}`, which is beyond that parameter's end"
                )));
            }
        }
    }
    Ok(found)
}
