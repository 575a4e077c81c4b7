//! A regression whose coefficients each have a scale of their own, as under a
//! horseshoe or an R2D2 prior, taken apart for a sampler.
//!
//! However it is written, centred or not, its density is
//!
//! ```text
//! prior(h) * product over j of normal(b[j] | 0, s[j](h)) * likelihood(X b, h)
//! ```
//!
//! where the *hyperparameters* `h` are all the parameters but the coefficients.
//! `product` finds `X` and `b`, `terms` sorts the rest, and `parts` compiles
//! each on its own. One coefficient can then be changed in time that is linear
//! in the rows.

mod parts;
mod product;
mod simplex;
mod terms;

use std::sync::Arc;

use ergode_lang::{ConstraintKind, Variable};

use crate::executable::{Executable, Memory};
use crate::fault::{Fault, Outcome, Severity};
use crate::graph::{MAX_WIDTH, Purpose, SiteKind, first_added_input};
use crate::instance::Instance;
use crate::rewrite::spread_terms;
use parts::Parts;
use product::Product;
use simplex::{Gammas, Simplex};
use terms::Terms;

/// Fewer local scales than this are left to the general samplers. A product
/// with so few columns is not a row of its own in the graph.
const FEWEST_SCALES: usize = MAX_WIDTH + 1;

/// What a sampler knows of the regression without evaluating it.
#[derive(Debug, Clone)]
pub struct Regression {
    /// The matrix, column by column.
    pub design: Arc<[f64]>,
    pub rows: usize,
    /// How many hyperparameters there are.
    pub hyperparameters: usize,
    /// By coefficient: the hyperparameters that only its scale reads.
    pub local_scales: Vec<Vec<usize>>,
    /// Those that several scales read, and the likelihood doesn't.
    pub global_scales: Vec<usize>,
    /// The hyperparameters that the likelihood reads.
    pub observed: Vec<usize>,
    /// How many of those, from the first, nothing else reads.
    pub unshared: usize,
}

pub(super) struct ShrinkageCode {
    regression: Regression,
    /// Where each coefficient's variate lies in a point.
    variates: Vec<usize>,
    /// Where each hyperparameter does, up to those of a simplex.
    coordinates: Vec<usize>,
    gammas: Option<Gammas>,
    scales: Executable,
    prior: Executable,
    locals: Executable,
    likelihood: Executable,
}

/// One thread's handle on the parts of a regression with a shrinkage prior.
pub struct Shrinkage {
    code: Arc<ShrinkageCode>,
    scales: Memory,
    prior: Memory,
    locals: Memory,
    likelihood: Memory,
}

fn refusal(reason: &str) -> Box<Fault> {
    Severity::Untraceable.fault(reason)
}

/// Refuses unless the declarations leave room for one, which spares nearly every
/// other program a second trace.
pub(super) fn require_plausible(instance: &Instance) -> Outcome<()> {
    let variables = &instance.program().parameters.variables;
    let is_long = |&(_, &len): &(&Variable, &usize)| len + 1 >= FEWEST_SCALES;
    let long = || variables.iter().zip(&instance.free_lengths).filter(is_long);
    let holds_scales = |variable: &Variable| {
        let kind = variable.constraint.as_ref().map(|it| it.kind);
        matches!(
            kind,
            Some(ConstraintKind::LowerBound | ConstraintKind::BothBounds)
        ) || simplex::is_simplex(variable)
    };
    let is_plausible = instance.integers.is_empty()
        && long().any(|(variable, _)| holds_scales(variable))
        && long().any(|(variable, _)| variable.constraint.is_none());
    (is_plausible.then_some(())).ok_or_else(|| refusal("it declares no local scales"))
}

impl ShrinkageCode {
    pub fn new(instance: &Instance) -> Outcome<ShrinkageCode> {
        let mut trace = instance.trace_everywhere(Purpose::Factors)?;
        if trace.graph.can_be_fatal {
            return Err(refusal("the program may stop with an error"));
        }
        if trace
            .graph
            .sites
            .values()
            .any(|site| matches!(site.kind, SiteKind::Take))
        {
            return Err(refusal("an index depends on the parameters"));
        }
        spread_terms(&mut trace.graph);
        let graph = &trace.graph;
        let product = Product::find(graph)?;
        let simplex = Simplex::find(instance, &trace.values);
        let terms = Terms::sort(graph, &product, simplex.as_ref(), &instance.free_lengths)?;
        let parts = Parts {
            graph,
            product: &product,
            terms: &terms,
            options: instance.options,
        };
        let gammas = simplex.as_ref().map(|it| parts.gammas(it)).transpose()?;
        Ok(ShrinkageCode {
            scales: parts.scales(gammas.as_ref())?,
            prior: parts.prior(gammas.as_ref())?,
            likelihood: parts.likelihood()?,
            locals: parts.locals(gammas.as_ref())?,
            gammas,
            variates: product.coefficients.iter().map(|it| it.variate).collect(),
            regression: Regression {
                rows: product.predictors.len(),
                design: product.design.into(),
                hyperparameters: terms.hyperparameters.len(),
                local_scales: terms.local_scales,
                global_scales: terms.global_scales,
                observed: terms.observed,
                unshared: terms.unshared,
            },
            coordinates: terms.coordinates,
        })
    }
}

impl Shrinkage {
    pub(super) fn new(code: Arc<ShrinkageCode>) -> Shrinkage {
        Shrinkage {
            scales: code.scales.memory(),
            prior: code.prior.memory(),
            locals: code.locals.memory(),
            likelihood: code.likelihood.memory(),
            code,
        }
    }

    pub fn regression(&self) -> &Regression {
        &self.code.regression
    }

    /// Writes each coefficient's scale, whose sign means nothing.
    pub fn scales(&mut self, hyperparameters: &[f64], scales: &mut [f64]) {
        run(&self.code.scales, &mut self.scales, hyperparameters);
        read_outputs(&self.code.scales, &self.scales, 0, scales);
    }

    /// The log prior of the hyperparameters plus the sum of the scales times
    /// `weights`, and its gradient.
    pub fn prior(&mut self, hyperparameters: &[f64], weights: &[f64], gradient: &mut [f64]) -> f64 {
        let first = first_added_input(hyperparameters.len());
        self.prior.workspace[first..][..weights.len()].copy_from_slice(weights);
        differentiate(&self.code.prior, &mut self.prior, hyperparameters, gradient)
    }

    /// Writes each coefficient's scale and the log prior of its local scales,
    /// as if those of different coefficients were independent. Returns whether
    /// every check passed.
    pub fn locals(
        &mut self,
        hyperparameters: &[f64],
        scales: &mut [f64],
        log_priors: &mut [f64],
    ) -> bool {
        let passed = run(&self.code.locals, &mut self.locals, hyperparameters);
        read_outputs(&self.code.locals, &self.locals, 0, scales);
        read_outputs(&self.code.locals, &self.locals, scales.len(), log_priors);
        passed
    }

    /// The log likelihood and its gradient, by the predictors and then the
    /// hyperparameters that it reads.
    #[inline]
    pub fn likelihood(&mut self, arguments: &[f64], gradient: &mut [f64]) -> f64 {
        let memory = &mut self.likelihood;
        differentiate(&self.code.likelihood, memory, arguments, gradient)
    }

    /// Writes the point that has these hyperparameters, and these ratios of the
    /// coefficients to their scales.
    pub fn join(&mut self, hyperparameters: &[f64], ratios: &[f64], point: &mut [f64]) {
        let deviations = self.deviations(hyperparameters);
        let code = &*self.code;
        for (j, &variate) in code.variates.iter().enumerate() {
            point[variate] = ratios[j] * deviations[j];
        }
        for (&coordinate, &value) in code.coordinates.iter().zip(hyperparameters) {
            point[coordinate] = value;
        }
        if let Some(gammas) = &code.gammas {
            let scores = &hyperparameters[code.coordinates.len()..];
            let logs = &Vec::from_iter(scores.iter().map(|&score| gammas.log(score)));
            point[code.coordinates[gammas.global]] += gammas.shift(logs);
            simplex::unconstrain(logs, &mut point[gammas.coordinates.clone()]);
        }
    }

    /// An inverse of [`Shrinkage::join`].
    pub fn split(&mut self, point: &[f64], hyperparameters: &mut [f64], ratios: &mut [f64]) {
        let code = self.code.clone();
        let (plain, scores) = hyperparameters.split_at_mut(code.coordinates.len());
        for (&coordinate, value) in code.coordinates.iter().zip(plain.iter_mut()) {
            *value = point[coordinate];
        }
        if let Some(gammas) = &code.gammas {
            let free = &point[gammas.coordinates.clone()];
            plain[gammas.global] -= gammas.typical_scores(free, scores);
        }
        let deviations = self.deviations(hyperparameters);
        for (j, &variate) in code.variates.iter().enumerate() {
            ratios[j] = point[variate] / deviations[j];
        }
    }

    /// The standard deviation of each variate.
    fn deviations(&mut self, hyperparameters: &[f64]) -> Vec<f64> {
        let count = self.code.variates.len();
        let mut deviations = vec![0.0; count];
        run(&self.code.scales, &mut self.scales, hyperparameters);
        read_outputs(&self.code.scales, &self.scales, count, &mut deviations);
        deviations
    }
}

#[inline]
fn run(executable: &Executable, memory: &mut Memory, inputs: &[f64]) -> bool {
    memory.workspace[..inputs.len()].copy_from_slice(inputs);
    executable.run(memory)
}

fn read_outputs(executable: &Executable, memory: &Memory, first: usize, values: &mut [f64]) {
    let workspace = &memory.workspace[..];
    for (value, &slot) in values.iter_mut().zip(&executable.outputs[first..]) {
        *value = workspace[slot as usize];
    }
}

#[inline]
fn differentiate(
    executable: &Executable,
    memory: &mut Memory,
    inputs: &[f64],
    gradient: &mut [f64],
) -> f64 {
    if !run(executable, memory, inputs) {
        return f64::NEG_INFINITY;
    }
    gradient.copy_from_slice(&memory.workspace[executable.adjoint..][..inputs.len()]);
    memory.workspace[executable.log_density].max(f64::NEG_INFINITY)
}
