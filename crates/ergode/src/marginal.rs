//! A program's density with its ints summed out, as the sampler asks for it.

use std::sync::Arc;

use ergode_compile::{self as compile, Summation, budget_for, within_budget};
use ergode_sample::gibbs::{Integer, few_terms};
use ergode_sample::{Marginal, TargetError};

use crate::conditionals::first_line;

/// One chain's marginal density, which is derived when it first asks for it.
pub(crate) struct LazyMarginal {
    model: compile::Model,
    derived: Option<Adapter>,
    pub threads: usize,
}

struct Adapter {
    summation: Arc<Summation>,
    marginal: compile::Marginal,
    /// The most work that an evaluation may take, if there is a limit.
    budget: Option<u64>,
}

impl LazyMarginal {
    pub fn new(model: &compile::Model) -> LazyMarginal {
        LazyMarginal {
            model: model.clone(),
            derived: None,
            threads: 1,
        }
    }

    #[inline]
    pub fn get(&mut self) -> Option<&mut dyn Marginal> {
        if self.derived.is_none() {
            let mut marginal = self.model.marginal()?;
            marginal.use_threads(self.threads);
            self.derived = Some(Adapter {
                summation: self.model.summation().ok()?,
                marginal,
                budget: None,
            });
        }
        Some(self.derived.as_mut()?)
    }

    /// As [`Density::limit_work`](crate::Density::limit_work), if it is in use.
    pub fn limit_work(&mut self, usual: &[f64]) {
        if let Some(derived) = &mut self.derived {
            let spent = within_budget(u64::MAX, || derived.marginal.evaluate(usual, None));
            derived.budget = spent.map(|(_, work)| budget_for(work));
        }
    }
}

impl Marginal for Adapter {
    fn left(&self) -> Vec<Integer> {
        integers(&self.summation.left)
    }

    fn sums(&self, name: &str) -> bool {
        let mut decisions = self.summation.decisions.iter();
        decisions.any(|it| it.name == name && it.obstacle.is_none())
    }

    fn cost(&self) -> f64 {
        self.marginal.cost()
    }

    #[inline]
    fn evaluate(
        &mut self,
        point: &[f64],
        gradient: Option<&mut [f64]>,
    ) -> Result<f64, TargetError> {
        let evaluate = || self.marginal.evaluate(point, gradient);
        Ok(match self.budget {
            None => evaluate()?,
            Some(limit) => {
                within_budget(limit, evaluate).map_or(Ok(f64::NEG_INFINITY), |it| it.0)?
            }
        })
    }

    fn draw(&mut self, point: &mut [f64], key: u64) -> Result<(), TargetError> {
        Ok(self.marginal.draw(point, key)?)
    }
}

pub(crate) fn integers(coordinates: &[(usize, [i32; 2])]) -> Vec<Integer> {
    let integer = |&(coordinate, bounds)| Integer { coordinate, bounds };
    coordinates.iter().map(integer).collect()
}

/// What the default method sums out, and why it leaves the rest.
pub(crate) fn notes(model: &compile::Model) -> Vec<String> {
    if let Some(terms) = few_terms(&integers(model.integers()), model.cost()) {
        return vec![format!(
            "The integers are summed out, over {terms} sets of values."
        )];
    }
    let summation = match model.summation() {
        Ok(summation) => summation,
        Err(why) => {
            return vec![format!(
                "No integer is summed out, since {}.",
                first_line(why)
            )];
        }
    };
    let sets = model
        .marginal()
        .and_then(|it| few_terms(&integers(&summation.left), it.cost()));
    let mut summed = Vec::new();
    let mut notes = Vec::new();
    for compile::Decision { name, obstacle } in &summation.decisions {
        match obstacle.as_ref().filter(|_| sets.is_none()) {
            Some(why) => notes.push(format!("{name} is not summed out, since {why}.")),
            None => summed.push(name.as_str()),
        }
    }
    // With no reals, Gibbs updates them all.
    if sets.is_none() && model.integers().len() == model.dimension() {
        summed.clear();
    }
    let subject = match summed.split_last() {
        None => return notes,
        Some((only, [])) => format!("{only} is"),
        Some((last, others)) => format!("{} and {last} are", others.join(", ")),
    };
    notes.insert(
        0,
        format!("{subject} summed out, and then drawn given the other parameters."),
    );
    notes
}
