//! Filling in what a table leaves unsaid, from the program's declarations: the
//! codes of labels, and the sizes that are not given.

use std::collections::BTreeSet;

use ergode_lang::{Base, Expr, ExprKind, Slot, Variable};
use rustc_hash::FxHashMap;

use super::cells::quoted;
use super::{Array, Data, DataError};

/// The labels that the codes from 1 stand for, in some variables.
#[derive(Clone, Debug)]
pub struct Coding {
    pub variables: Vec<String>,
    pub labels: Vec<String>,
    /// The variable that they are all declared to be at most, if any.
    pub(crate) bound: Option<Slot>,
}

impl Data {
    /// `declared` are the variables of the data block.
    pub(crate) fn complete(&mut self, declared: &[Variable]) -> Result<Vec<Coding>, DataError> {
        let codings = self.codings(declared);
        check_overlaps(&codings)?;
        for coding in &codings {
            self.recode(coding);
        }
        for size in declared {
            let is_int = size.ty.base == Base::Int && size.sizes.is_empty();
            if !is_int || self.contains(&size.name) {
                continue;
            }
            let coding = codings
                .iter()
                .find(|coding| coding.bound == Some(size.slot));
            let labels = coding.map(|coding| coding.labels.len());
            match self.size_of(size.slot, declared).or(labels) {
                Some(value) => self.insert(&size.name, &[], [value as f64]),
                None => self.check_users(size.slot, declared)?,
            }
        }
        Ok(codings)
    }

    fn array(&self, name: &str) -> Option<&Array> {
        self.variables.get(name)?.as_ref().ok()
    }

    /// The size of the first given axis that `slot` is declared as the size of.
    pub(crate) fn size_of(&self, slot: Slot, declared: &[Variable]) -> Option<usize> {
        declared.iter().find_map(|variable| {
            let axis = variable
                .sizes
                .iter()
                .position(|size| variable_in(size) == Some(slot))?;
            let dims = &self.array(&variable.name)?.dims;
            (dims.len() == variable.sizes.len()).then(|| dims[axis])
        })
    }

    /// Reports what is wrong with a variable that a missing size would have come from.
    fn check_users(&self, slot: Slot, declared: &[Variable]) -> Result<(), DataError> {
        for variable in declared {
            let mut used = variable
                .sizes
                .iter()
                .map(variable_in)
                .chain([upper_bound(variable)]);
            if !used.any(|it| it == Some(slot)) {
                continue;
            }
            match self.variables.get(&variable.name) {
                Some(Err(flaw)) => return Err(flaw.about(&variable.name)),
                None if self.alike(&variable.name).is_some() => {
                    return Err(self.missing(&variable.name, &[]));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Variables with the same upper bound share their codes, as home and away
    /// teams must.
    fn codings(&self, declared: &[Variable]) -> Vec<Coding> {
        let mut codings: Vec<Coding> = Vec::new();
        for variable in declared.iter().filter(|it| it.ty.base == Base::Int) {
            let labels = self.array(&variable.name).map(|array| &array.labels);
            let Some(labels) = labels.filter(|labels| !labels.is_empty()) else {
                continue;
            };
            let bound = upper_bound(variable);
            let Some(shared) = codings
                .iter_mut()
                .find(|it| bound.is_some() && it.bound == bound)
            else {
                codings.push(Coding {
                    variables: vec![variable.name.clone()],
                    labels: labels.clone(),
                    bound,
                });
                continue;
            };
            shared.variables.push(variable.name.clone());
            if shared.labels != *labels {
                let all: BTreeSet<String> = shared.labels.iter().chain(labels).cloned().collect();
                shared.labels = Vec::from_iter(all);
            }
        }
        codings
    }

    /// Gives a variable of labels the codes that they have among the `known` ones.
    pub(crate) fn recode_as(&mut self, name: &str, known: &[String]) -> Result<(), DataError> {
        let Some(Ok(array)) = self.variables.get_mut(name) else {
            return Ok(());
        };
        let labels = std::mem::take(&mut array.labels);
        let codes: FxHashMap<&String, usize> = known.iter().zip(1..).collect();
        for value in array.values.iter_mut().filter(|_| !labels.is_empty()) {
            let label = &labels[*value as usize - 1];
            let unknown = || {
                DataError(format!(
                    "`{name}` has the label {}, which the fit's data doesn't have",
                    quoted(label)
                ))
            };
            *value = *codes.get(label).ok_or_else(unknown)? as f64;
        }
        Ok(())
    }

    fn recode(&mut self, coding: &Coding) {
        for name in &coding.variables {
            let Some(Ok(array)) = self.variables.get_mut(name) else {
                continue;
            };
            let labels = std::mem::take(&mut array.labels);
            if labels != coding.labels {
                let code = |own: f64| {
                    coding
                        .labels
                        .partition_point(|it| *it <= labels[own as usize - 1])
                };
                array
                    .values
                    .iter_mut()
                    .for_each(|value| *value = code(*value) as f64);
            }
        }
    }
}

/// The variable that an expression is, if it is nothing more.
pub(crate) fn variable_in(expr: &Expr) -> Option<Slot> {
    match expr.kind {
        ExprKind::Variable(slot) => Some(slot),
        _ => None,
    }
}

pub(crate) fn upper_bound(variable: &Variable) -> Option<Slot> {
    variable_in(variable.constraint.as_ref()?.bounds[1].as_ref()?)
}

/// Refuses a label with two codes, unless the declarations show that it is meant.
fn check_overlaps(codings: &[Coding]) -> Result<(), DataError> {
    for (index, first) in codings.iter().enumerate() {
        let unrelated = |second: &&Coding| first.bound.is_none() || second.bound.is_none();
        let codes: FxHashMap<_, _> = first.labels.iter().zip(0..).collect();
        for second in codings[..index].iter().filter(unrelated) {
            let mut labels = second.labels.iter().zip(0..);
            let clash =
                labels.find(|(label, code)| codes.get(label).is_some_and(|other| other != code));
            if let Some((label, _)) = clash {
                return Err(DataError(format!(
                    "`{}` and `{}` both have the label {}, and it would get two codes; to code them \
                     alike declare both with the same `upper=J`, and to code them apart give each \
                     an upper bound of its own",
                    second.variables[0],
                    first.variables[0],
                    quoted(label)
                )));
            }
        }
    }
    Ok(())
}
