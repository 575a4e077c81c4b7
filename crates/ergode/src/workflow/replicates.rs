//! Replicated data as variables, and the statistics that compare it with the data.

use std::collections::{BTreeMap, HashMap};

use ergode_compile::Replicator;
use ergode_draws::quantiles;
use serde::Serialize;

use super::Control;
use crate::{Error, Model};

#[derive(Clone, Copy, Debug)]
pub enum Measure {
    Mean,
    Sd,
    Min,
    Max,
    Zeros,
}

const MEASURES: [(Measure, &str); 5] = [
    (Measure::Mean, "mean"),
    (Measure::Sd, "sd"),
    (Measure::Min, "min"),
    (Measure::Max, "max"),
    (Measure::Zeros, "zeros"),
];

#[derive(Clone, Debug, Serialize)]
pub struct Statistic {
    /// Such as `sd(y)`.
    pub name: String,
    #[serde(skip)]
    pub(super) measure: Measure,
    pub observed: f64,
    /// The 5%, 50% and 95% points of its replicates.
    pub replicated: [f64; 3],
    /// The share of the replicates that exceed it, with ties counted as half.
    pub p: f64,
}

/// The replicates of one variable.
pub struct Replicates {
    pub variable: String,
    /// In Stan's order: the name of each column, and its place in a replicator's row.
    pub columns: Vec<(String, usize)>,
    /// False if the program has a variable of that name, which is saved instead.
    pub is_saved: bool,
}

/// A variable of data keeps its shape, and other variates are numbered.
pub fn layout(model: &Model, replicator: &Replicator) -> Vec<Replicates> {
    let compiled = model.compiled();
    let shapes = compiled
        .program()
        .data_variables()
        .filter(|it| it.ty.is_plain());
    let shapes: HashMap<&str, &[usize]> =
        shapes.map(|it| (&*it.name, compiled.value(it).0)).collect();
    let mut variables: Vec<(&str, Vec<usize>)> = Vec::new();
    for (place, column) in replicator.columns.iter().enumerate() {
        match variables
            .iter_mut()
            .find(|(name, _)| *name == column.variable)
        {
            Some((_, places)) => places.push(place),
            None => variables.push((&column.variable, vec![place])),
        }
    }
    let replicates = |(variable, places): (&str, Vec<usize>)| {
        let offsets = places
            .iter()
            .map(|&place| replicator.columns[place].offset)
            .collect::<Option<Vec<_>>>();
        let numbered = [places.len()];
        let dims = offsets.as_ref().map_or(&numbered[..], |_| shapes[variable]);
        // With the last index first, the elements sort as Stan's columns do.
        let reversed_indices = |mut offset: usize| {
            let index = |size: &usize| {
                let index = offset % size + 1;
                offset /= size;
                index
            };
            Vec::from_iter(dims.iter().rev().map(index))
        };
        let offsets = offsets.unwrap_or_else(|| (0..places.len()).collect());
        let sorted: BTreeMap<Vec<usize>, usize> = offsets
            .into_iter()
            .map(reversed_indices)
            .zip(places)
            .collect();
        let named = |(indices, place): (Vec<usize>, usize)| {
            (
                indices
                    .iter()
                    .rev()
                    .fold(format!("{variable}_rep"), |name, index| {
                        format!("{name}.{index}")
                    }),
                place,
            )
        };
        Replicates {
            variable: variable.into(),
            is_saved: true,
            columns: sorted.into_iter().map(named).collect(),
        }
    };
    variables.into_iter().map(replicates).collect()
}

impl Replicates {
    /// `observed` and each of the rows that are `drawn` are as a replicator has them.
    pub fn statistics(
        &self,
        observed: &[f64],
        drawn: &[Vec<f64>],
        control: &Control,
    ) -> Result<Vec<Statistic>, Error> {
        let own = self.measure(observed);
        let mut replicated =
            control.map(drawn.len(), || (), |(), index| self.measure(&drawn[index]))?;
        replicated.retain(|it| !it[0].is_nan());
        let statistic = |index: usize| {
            let values = Vec::from_iter(replicated.iter().map(|it| it[index]));
            let above = values.iter().filter(|&&value| value > own[index]).count();
            let tied = values.iter().filter(|&&value| value == own[index]).count();
            let (measure, name) = MEASURES[index];
            Statistic {
                name: format!("{name}({})", self.variable),
                measure,
                observed: own[index],
                p: (above as f64 + 0.5 * tied as f64) / values.len() as f64,
                replicated: quantiles(&values, &[0.05, 0.5, 0.95])
                    .try_into()
                    .expect("one for each"),
            }
        };
        let are_counts = self
            .columns
            .iter()
            .all(|(_, place)| observed[*place].fract() == 0.0);
        let count = match self.columns.len() {
            _ if own[0].is_nan() || replicated.is_empty() => 0,
            1 => 1,
            _ if are_counts && own[4] > 0.0 => 5,
            _ => 4,
        };
        Ok((0..count).map(statistic).collect())
    }

    /// Each of the [`MEASURES`] of its part of a row.
    fn measure(&self, row: &[f64]) -> [f64; 5] {
        let values = || self.columns.iter().map(|(_, place)| row[*place]);
        let count = self.columns.len() as f64;
        let mean = values().sum::<f64>() / count;
        let squares: f64 = values().map(|value| (value - mean).powi(2)).sum();
        let least = values().fold(f64::INFINITY, f64::min);
        let greatest = values().fold(f64::NEG_INFINITY, f64::max);
        let zeros = values().filter(|&value| value == 0.0).count();
        [
            mean,
            (squares / (count - 1.0)).sqrt(),
            least,
            greatest,
            zeros as f64,
        ]
    }
}
