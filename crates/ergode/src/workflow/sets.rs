//! The sets of observations that cross-validation leaves out together.

use std::collections::BTreeMap;

use ergode_compile::Joint;
use serde::{Deserialize, Serialize};

use super::Posterior;
use crate::Error;

/// What is left out together. By default, each observation is left out alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct LeaveOut {
    /// Deals the observations, or the groups, at random into so many sets.
    pub folds: Option<usize>,
    /// A variable of data, whose value says which group an observation is in.
    pub group: Option<String>,
    /// Whether a high Pareto k is mended, or only reported.
    pub mend: bool,
}

impl Default for LeaveOut {
    fn default() -> LeaveOut {
        LeaveOut {
            folds: None,
            group: None,
            mend: true,
        }
    }
}

impl LeaveOut {
    pub fn is_one_at_a_time(&self) -> bool {
        self.folds.is_none() && self.group.is_none()
    }
}

/// The number of each observation's group and of its fold, where there are any.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Sets {
    groups: Option<Vec<usize>>,
    folds: Option<Vec<usize>>,
}

impl Posterior {
    pub(super) fn sets(&self, joint: &Joint, leave_out: &LeaveOut) -> Result<Sets, Error> {
        let groups = leave_out
            .group
            .as_ref()
            .map(|name| self.groups(joint, name))
            .transpose()?;
        let count = groups
            .as_ref()
            .map_or(joint.len(), |groups| count_of(groups));
        let Some(folds) = leave_out.folds else {
            return Ok(Sets {
                groups,
                folds: None,
            });
        };
        if !(2..=count).contains(&folds) {
            return Err(Error::Usage(format!(
                "the number of folds must be from 2 to {count}"
            )));
        }
        let order = self.control.shuffled(count);
        let fold =
            |index: usize| order[groups.as_ref().map_or(index, |groups| groups[index])] % folds;
        let folds = Some((0..joint.len()).map(fold).collect());
        Ok(Sets { groups, folds })
    }

    /// The variable has an element for each observation, or else for each element
    /// or each row of what they observe.
    fn groups(&self, joint: &Joint, name: &str) -> Result<Vec<usize>, Error> {
        let compiled = self.model.compiled();
        let mut variables = compiled.program().data_variables();
        let Some(variable) = variables.find(|it| it.name == name && it.ty.is_plain()) else {
            return Err(Error::Usage(format!(
                "the group `{name}` is not in the data block; declare it there"
            )));
        };
        let values = Vec::from_iter(compiled.value(variable).1);
        let by_datum = |observation: usize| {
            let (observed, offset) = joint.datum(observation)?;
            let dims = compiled.value(observed).0;
            let len: usize = dims.iter().product();
            (values.len() == len || dims.first() == Some(&values.len()))
                .then(|| values[offset * values.len() / len])
        };
        let labels = (0..joint.len()).map(by_datum).collect::<Option<Vec<f64>>>();
        let Some(labels) = labels.or_else(|| (values.len() == joint.len()).then(|| values.clone()))
        else {
            let problem = format!(
                "the group `{name}` has {} elements, but there are {} observations",
                values.len(),
                joint.len()
            );
            return Err(Error::Usage(problem));
        };
        let mut numbers = BTreeMap::new();
        let number = |label: f64| {
            let next = numbers.len();
            *numbers.entry(label.to_bits()).or_insert(next)
        };
        let groups = Vec::from_iter(labels.into_iter().map(number));
        match count_of(&groups) {
            1 => Err(Error::Usage(format!(
                "the group `{name}` has only one value"
            ))),
            _ => Ok(groups),
        }
    }
}

fn count_of(numbers: &[usize]) -> usize {
    numbers.iter().max().map_or(0, |last| last + 1)
}

impl Sets {
    /// The observations that are left out together.
    pub fn units(&self, observations: usize) -> Vec<Vec<usize>> {
        let Some(numbers) = self.folds.as_ref().or(self.groups.as_ref()) else {
            return (0..observations).map(|index| vec![index]).collect();
        };
        let mut units = vec![Vec::new(); count_of(numbers)];
        for (index, &number) in numbers.iter().enumerate() {
            units[number].push(index);
        }
        units
    }

    pub fn note(&self, leave_out: &LeaveOut) -> Option<String> {
        let groups = leave_out.group.as_ref().zip(self.groups.as_deref());
        let groups =
            groups.map(|(name, groups)| format!("The {} groups of `{name}`", count_of(groups)));
        Some(match (groups, leave_out.folds) {
            (Some(groups), None) => format!("{groups} were left out one at a time."),
            (groups, folds) => {
                let dealt = groups.as_deref().unwrap_or("The observations");
                format!(
                    "{dealt} were dealt into {} folds, with a refit for each.",
                    folds?
                )
            }
        })
    }

    /// The standard error of a sum over the observations. Those of one group are
    /// not independent, so they count as one.
    pub fn error_of_sum(&self, values: impl Iterator<Item = f64>) -> f64 {
        let mut sums = Vec::from_iter(values);
        if let Some(groups) = &self.groups {
            let values = std::mem::replace(&mut sums, vec![0.0; count_of(groups)]);
            groups
                .iter()
                .zip(values)
                .for_each(|(&group, value)| sums[group] += value);
        }
        let count = sums.len() as f64;
        let mean = sums.iter().sum::<f64>() / count;
        let squares: f64 = sums.iter().map(|sum| (sum - mean).powi(2)).sum();
        (squares * count / (count - 1.0)).sqrt()
    }
}
