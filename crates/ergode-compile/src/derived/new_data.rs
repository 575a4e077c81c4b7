//! Completing the data of new rows from the data that a fit was made with.

use std::collections::BTreeMap;

use ergode_lang::{Base, Slot, Variable};

use super::joint::summary_of_rows;
use crate::data::{Data, upper_bound, variable_in};
use crate::fault::{Outcome, Severity};
use crate::instance::Instance;
use crate::interpret::Uses;

type Labels = BTreeMap<String, Vec<Vec<String>>>;

/// As [`crate::Model::complete_new_data`].
pub fn complete(
    instance: &Instance,
    data: &mut Data,
    observed: &[&str],
    labels: &Labels,
) -> Outcome<Vec<String>> {
    let program = instance.program();
    let declared = &program.data.variables;
    let given = Vec::from_iter(declared.iter().filter(|it| data.contains(&it.name)));
    if given.is_empty() {
        return Err(
            Severity::Fatal.fault("the new data has none of the variables of the data block")
        );
    }
    let rows = given
        .iter()
        .filter(|it| !it.sizes.is_empty() && !is_unchanged(instance, data, it));
    if let Some(place) = summary_of_rows(program, rows.map(|it| it.slot).collect()) {
        return Err(Severity::Fatal.fault(format!(
            "{place} would be computed from the new rows, so it would not be what the fit used. \
             Compute it beforehand, and give it as data"
        )));
    }
    let mut changed = Vec::new();
    let mut kept = Vec::new();
    for variable in declared {
        let known = labels_of(instance, variable, labels).unwrap_or_default();
        data.recode_as(&variable.name, known)
            .map_err(|why| Severity::Fatal.fault(why.to_string()))?;
        let is_size = variable.ty.base == Base::Int && variable.sizes.is_empty();
        if let Some(size) = data
            .size_of(variable.slot, declared)
            .filter(|_| is_size && !data.contains(&variable.name))
        {
            data.insert(&variable.name, &[], [size as f64]);
        }
        let mut sizes = Uses::default();
        variable.sizes.iter().for_each(|size| sizes.add_expr(size));
        if data.contains(&variable.name) {
            changed.extend((!is_unchanged(instance, data, variable)).then_some(variable.slot));
        } else if !changed.iter().any(|slot| sizes.touched.contains(slot))
            && !observed.contains(&&*variable.name)
        {
            for leaf in variable.leaves() {
                let value = instance.global(leaf);
                data.insert(&leaf.name, value.dims(), numbers(instance, leaf));
            }
            kept.extend((!variable.sizes.is_empty()).then(|| variable.name.clone()));
        }
    }
    Ok(kept)
}

fn numbers(instance: &Instance, variable: &Variable) -> Vec<f64> {
    instance
        .global(variable)
        .scalars()
        .iter()
        .map(|it| it.as_number())
        .collect()
}

fn is_unchanged(instance: &Instance, data: &Data, variable: &Variable) -> bool {
    variable.members.is_empty() && data.values(&variable.name) == Some(&numbers(instance, variable))
}

/// Those that a variable's codes stood for. Data that was stored with a fit has
/// only the codes, but the fit has the labels of whatever they index.
fn labels_of<'a>(
    instance: &'a Instance,
    variable: &Variable,
    labels: &'a Labels,
) -> Option<&'a [String]> {
    if let Some(coding) = instance
        .codings
        .iter()
        .find(|it| it.variables.contains(&variable.name))
    {
        return Some(&coding.labels);
    }
    let bound: Slot = upper_bound(variable)?;
    instance
        .program()
        .parameters
        .variables
        .iter()
        .find_map(|indexed| {
            let axis = indexed
                .sizes
                .iter()
                .position(|size| variable_in(size) == Some(bound))?;
            labels.get(&indexed.name)?.get(axis).map(Vec::as_slice)
        })
}
