//! Predictions for new data, and the trials that show whether they would be right.

use ergode_compile::Joint;

use super::{Posterior, Predictions, rows};
use crate::{Data, Draws, Error, Model};

/// So many draws show whether a prediction depends on the value that stands in for
/// a missing outcome.
const TRIAL_DRAWS: usize = 16;

/// So many observations show whether each depends on the rows of the others.
const TRIAL_OBSERVATIONS: usize = 1000;

impl Posterior {
    pub(super) fn predict_new(&self, mut data: Data) -> Result<Predictions, Error> {
        let compiled = self.model.compiled();
        let joint = compiled.joint().ok();
        let observed = joint
            .iter()
            .flat_map(|joint| (0..joint.len()).filter_map(|index| joint.datum(index)));
        let mut outcomes = Vec::from_iter(observed.map(|(variable, _)| variable.name.as_str()));
        outcomes.dedup();
        let declared = compiled
            .program()
            .data
            .variables
            .iter()
            .map(|it| it.name.as_str());
        let absent =
            Vec::from_iter(declared.filter(|name| outcomes.contains(name) && !data.contains(name)));
        let kept = compiled.complete_new_data(&mut data, &absent, &self.draws.header.labels.0)?;
        if let Some(joint) = &joint {
            self.require_separate_rows(joint, &data)?;
        }
        let new = self.with_stand_ins(&data, &absent, 0)?;
        let hidden = self.dependent_on(&data, &absent)?;
        if let Some(name) = absent
            .iter()
            .find(|name| hidden.contains(&format!("{name}_rep")))
        {
            let problem = format!(
                "the distribution of `{name}` depends on its own values, so the new data must give them"
            );
            return Err(Error::Data(problem.into()));
        }
        let mut predictions = new.replicate(&hidden)?;
        if !absent.is_empty() {
            predictions.observed.fill(f64::NAN);
            predictions.statistics.clear();
        }
        if !kept.is_empty() {
            let names = kept.join("`, `");
            predictions.note(format!(
                "The new data doesn't give `{names}`, so the fit's own values were used."
            ));
        }
        Ok(predictions)
    }

    /// The same draws with new data, in which each `absent` outcome is filled with
    /// its least value or the next. Those are likely to be allowed in any row.
    fn with_stand_ins(
        &self,
        data: &Data,
        absent: &[&str],
        choice: usize,
    ) -> Result<Posterior, Error> {
        let old = self.model.compiled().data();
        let mut data = data.clone();
        for name in absent {
            let values = old.values(name).unwrap_or_default().iter().copied();
            let least = values.clone().fold(f64::INFINITY, f64::min);
            let next = values.filter(|&it| it > least).reduce(f64::min);
            data.fill(*name, [least, next.unwrap_or(least + 1.0)][choice]);
        }
        Posterior::new(
            &self.model.with_data(data)?,
            &self.draws,
            self.control.clone(),
        )
    }

    /// The predicted variables that depend on what stands in for those outcomes.
    fn dependent_on(&self, data: &Data, absent: &[&str]) -> Result<Vec<String>, Error> {
        if absent.is_empty() {
            return Ok(Vec::new());
        }
        let few = self.thinned(TRIAL_DRAWS);
        let [first, second] =
            [0, 1].map(|choice| few.with_stand_ins(data, absent, choice)?.replicate(&[]));
        Ok(differing(&first?.fit.draws, &second?.fit.draws))
    }

    /// Refuses a program that centres or scales a new predictor by its own rows, in
    /// whatever way. A change in the last row of the fit's data then moves the
    /// observations of earlier rows.
    fn require_separate_rows(&self, joint: &Joint, new: &Data) -> Result<(), Error> {
        let compiled = self.model.compiled();
        let old = compiled.data();
        let rows = joint
            .datum(0)
            .and_then(|(outcome, _)| compiled.value(outcome).0.first().copied());
        let rows = rows.unwrap_or(joint.len());
        let is_earlier = |&index: &usize| match joint.datum(index) {
            Some((outcome, offset)) => {
                let len: usize = compiled.value(outcome).0.iter().product();
                offset < len - len.div_ceil(rows)
            }
            None => false,
        };
        // Where the rows can't be seen, the first observation is surely not in the last.
        let later = (1..joint.len()).filter(is_earlier).take(TRIAL_OBSERVATIONS);
        let firsts = Vec::from_iter((0..joint.len().min(1)).chain(later));
        let log_likelihoods = |joint: &Joint| {
            let mut runner = joint.log_likelihoods(&firsts).ok()?.runner();
            runner.values(&self.points[0]).map(Vec::from_iter)
        };
        let Some(before) = log_likelihoods(joint).filter(|_| rows > 1) else {
            return Ok(());
        };
        let moves_the_others = |model: Model| {
            let is_alike = |other: &Joint| {
                other.len() == joint.len() && model.compiled().dimension() == compiled.dimension()
            };
            let after = log_likelihoods(&model.compiled().joint().ok().filter(is_alike)?)?;
            Some(
                before
                    .iter()
                    .zip(after)
                    .any(|(&before, after)| !is_same(before, after)),
            )
        };
        for variable in compiled
            .program()
            .data
            .variables
            .iter()
            .filter(|it| !it.ty.is_discrete())
        {
            let name = &variable.name;
            let has_rows = old
                .dims(name)
                .is_some_and(|dims| dims.first() == Some(&rows));
            if !has_rows
                || new
                    .values(name)
                    .is_none_or(|values| Some(values) == old.values(name))
            {
                continue;
            }
            let models = with_other_last_rows(&old, name, rows)
                .filter_map(|data| self.model.with_data(data).ok());
            if models
                .filter_map(moves_the_others)
                .any(|has_moved| has_moved)
            {
                let problem = format!(
                    "each observation depends on the other rows of `{name}`, as when that is centred or scaled, \
                     so new rows would not be treated as the fit's were. Transform it before you give it as data"
                );
                return Err(Error::Data(problem.into()));
            }
        }
        Ok(())
    }
}

/// The data with a variable's last row above all the others, below them, and between.
fn with_other_last_rows<'a>(
    data: &'a Data,
    name: &'a str,
    rows: usize,
) -> impl Iterator<Item = Data> + 'a {
    let values = data.values(name).unwrap_or_default();
    let least = values.iter().copied().fold(f64::INFINITY, f64::min);
    let greatest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let range = greatest - least;
    [greatest + range, least - range, least + 0.618 * range]
        .into_iter()
        .map(move |value| {
            let mut changed = data.clone();
            for offset in values.len() - values.len() / rows..values.len() {
                changed.set_element(name, offset, value);
            }
            changed
        })
}

fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a - b).abs() < 1e-9 * a.abs()
}

/// The variables that have any difference between two sets of draws.
fn differing(first: &Draws, second: &Draws) -> Vec<String> {
    let mut names = Vec::new();
    for (first_row, second_row) in rows(first).zip(rows(second)) {
        let pairs = first_row.iter().zip(second_row).zip(&first.header.columns);
        for (_, column) in pairs.filter(|((a, b), _)| !is_same(**a, **b)) {
            let name = column.split('.').next().unwrap_or_default();
            if !names.iter().any(|known| known == name) {
                names.push(name.to_owned());
            }
        }
    }
    names
}
