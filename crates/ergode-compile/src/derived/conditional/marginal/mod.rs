//! The log density with int parameters summed out, and their exact draws given
//! the rest.
//!
//! `trace` gives the log density as small terms, and `scopes` finds the ints of
//! each. From those alone, `choose` decides which parameters can be summed out.
//! The terms of the same ints make a `table`, whose cells `assign` evaluates.
//! `prune` drops the values that the data rule out, and `eliminate` writes the
//! sums back into the net, which `code` compiles like any program.

mod assign;
mod choose;
mod code;
pub mod counts;
mod draw;
mod eliminate;
mod graphs;
mod linear;
mod picks;
mod prune;
mod runs;
mod scopes;
mod sets;
mod sums;
mod table;
mod trace;

use std::sync::Arc;

use choose::{Obstacle, choose};
use code::{Code, Run, Source};
use draw::Scratch;
use eliminate::eliminate;

use crate::evaluate::{Compiled, Evaluator};
use crate::executable::Memory;
use crate::fault::{Error, Outcome};
use crate::instance::Instance;

/// What was decided for an int parameter.
#[derive(Debug, Clone)]
pub struct Decision {
    pub name: String,
    /// Why it is not summed out, as a clause.
    pub obstacle: Option<String>,
}

/// A model's sum over its ints, as all its threads share it.
pub struct Summation {
    pub decisions: Vec<Decision>,
    /// The ints that are not summed out, each with its bounds.
    pub left: Vec<(usize, [i32; 2])>,
    sum: Option<Arc<Code>>,
}

impl Summation {
    pub(crate) fn new(
        instance: &Instance,
        has_switches: impl Fn(&str) -> bool,
    ) -> Outcome<Summation> {
        let mut traced = trace::trace(instance)?;
        let (mut obstacles, grouping) = choose(&traced, has_switches);
        let chosen: Vec<bool> = obstacles.iter().map(Option::is_none).collect();
        let outcome = grouping.map(|grouping| eliminate(&mut traced, &grouping, &chosen));
        let sum = outcome.map(|elimination| {
            let source = Source {
                net: traced.net,
                reals: traced.reals,
                options: instance.options,
            };
            let code = Code::new(source, elimination?);
            code.map(Arc::new).map_err(|_| Obstacle::Costly)
        });
        if let Some(Err(obstacle)) = sum {
            obstacles
                .iter_mut()
                .for_each(|own| *own = own.or(Some(obstacle)));
        }
        let mut left = Vec::new();
        let mut decisions = Vec::new();
        for ((name, ints), obstacle) in traced.variables.into_iter().zip(obstacles) {
            left.extend(
                instance.integers[ints]
                    .iter()
                    .filter(|_| obstacle.is_some()),
            );
            let obstacle = obstacle.map(|obstacle| obstacle.to_string());
            decisions.push(Decision { name, obstacle });
        }
        Ok(Summation {
            decisions,
            left,
            sum: sum.and_then(Result::ok),
        })
    }
}

/// One thread's handle on the marginal density.
///
/// Its points are the model's own, and it ignores their coordinates for the
/// ints that are summed out.
pub struct Marginal {
    code: Arc<Code>,
    density: Memory,
    complete_density: Option<Memory>,
    drawing: Option<Memory>,
    complete_drawing: Option<Memory>,
    weights: Vec<f64>,
    scratch: Scratch,
    compiled: Arc<Compiled>,
}

impl Marginal {
    /// `None` if nothing is summed out.
    pub(crate) fn new(summation: &Summation, compiled: &Arc<Compiled>) -> Option<Marginal> {
        let code = summation.sum.clone()?;
        Some(Marginal {
            density: code.density.executable.memory(),
            complete_density: None,
            complete_drawing: None,
            drawing: None,
            weights: Vec::new(),
            scratch: Scratch::default(),
            compiled: compiled.clone(),
            code,
        })
    }

    /// Roughly how many nanoseconds a gradient takes.
    pub fn cost(&self) -> f64 {
        self.code.density.executable.cost
    }

    /// As [`Evaluator::use_threads`].
    pub fn use_threads(&mut self, threads: usize) {
        self.density.threads.helpers = threads.saturating_sub(1);
    }

    /// The log density, and its slopes by the reals if there is room for them.
    ///
    /// # Errors
    /// A fault in the program, such as an index out of range.
    #[inline]
    pub fn evaluate(
        &mut self,
        point: &[f64],
        mut gradient: Option<&mut [f64]>,
    ) -> Result<f64, Error> {
        let code = &self.code;
        let mut run = code
            .density
            .run(&mut self.density, point, gradient.as_deref_mut());
        if let Run::Rare = run {
            let twin = code.complete_density().as_ref();
            let twin = twin.map_err(|fault| self.compiled.instance.render(fault))?;
            let memory = self
                .complete_density
                .get_or_insert_with(|| twin.executable.memory());
            run = twin.run(memory, point, gradient);
        }
        match run {
            Run::Done(log_density) => Ok(log_density),
            _ if code.density.can_be_fatal => self.diagnose(point),
            _ => Ok(f64::NEG_INFINITY),
        }
    }

    /// Gives the ints that are summed out a joint draw, which depends only on
    /// `key` and on the other coordinates.
    ///
    /// # Errors
    /// The code for a rare case can't be compiled.
    pub fn draw(&mut self, point: &mut [f64], key: u64) -> Result<(), Error> {
        let code = &*self.code;
        let memory = self.drawing.get_or_insert_with(|| code.weights.memory());
        code.weights.run(memory, point, &mut self.weights);
        let has_cells = self.weights.pop() == Some(0.0);
        if !has_cells {
            let twin = code.complete_weights().as_ref();
            let twin = twin.map_err(|fault| self.compiled.instance.render(fault))?;
            let memory = self.complete_drawing.get_or_insert_with(|| twin.memory());
            twin.run(memory, point, &mut self.weights);
        }
        code.drawer
            .draw(&self.weights, has_cells, key, point, &mut self.scratch);
        Ok(())
    }

    /// Lets the program itself say whether a failed check is fatal.
    #[cold]
    fn diagnose(&mut self, point: &[f64]) -> Result<f64, Error> {
        let mut whole = point.to_vec();
        self.draw(&mut whole, 0)?;
        Evaluator::new(self.compiled.clone(), false).log_density(&whole)?;
        Ok(f64::NEG_INFINITY)
    }
}
