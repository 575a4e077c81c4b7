//! What a sampler needs to know about a distribution.

mod conditionals;
mod curvature;
mod defects;
pub mod factors;
pub mod field;
mod marginal;
mod minibatch;
mod shrinkage;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::error::TargetError;
pub use conditionals::{Block, Conditionals, Domain, Integer, Member, Remainder, Sufficient, Urns};
pub use curvature::Curvature;
pub use defects::{Cause, CutOff, Defects};
use factors::Factors;
pub(crate) use field::{BlockCosts, Field, FieldBlock, FieldPeak, FieldPlan};
pub use marginal::Marginal;
pub use minibatch::Minibatch;
pub use shrinkage::{Regression, Shrinkage};

/// A distribution on unconstrained real vectors, shared by the threads of a
/// run.
pub trait Target: Sync {
    /// The length of a point.
    fn dimension(&self) -> usize;

    /// Makes what one chain evaluates the target with. It owns any scratch
    /// space, so it needs no locks.
    fn density(&self) -> impl Density
    where
        Self: Sized;

    /// What each draw reports. By default that is the point itself, as a vector
    /// `x`.
    fn variables(&self) -> Vec<Variable> {
        vec![Variable::new("x", &[self.dimension()])]
    }

    /// The coordinates that take whole values. Only `auto`, `gibbs` and
    /// tempering can move them, and they ignore their gradient.
    fn integers(&self) -> Vec<Integer> {
        Vec::new()
    }

    /// Sentences that say which integers [`Density::marginal`] sums out, and
    /// why it leaves the rest.
    fn summation_notes(&self) -> Vec<String> {
        Vec::new()
    }

    /// The terms of its log density, each with its family, its variate and its
    /// arguments, or why it has none to show. It may be slow.
    fn factors(&self) -> Result<Box<dyn Factors + '_>, TargetError> {
        Err("the target doesn't implement `Target::factors`".into())
    }

    /// Whether [`Target::field`] may give anything.
    fn may_have_field(&self) -> bool {
        false
    }

    /// Coordinates for its latent Gaussian field, if it has one whose blocks are
    /// `worth` the work. They must depend only on the `start` of the search for
    /// them. It may be slow, but not when it is given the same start again.
    fn field(
        &self,
        _start: &[f64],
        _worth: &(dyn Fn(&[BlockCosts]) -> bool + Sync),
    ) -> Option<Box<dyn Field + '_>> {
        None
    }

    /// Overwrites those coordinates of a random starting point for which the
    /// target has a better value.
    fn initialise(&self, _point: &mut [f64]) -> Result<(), TargetError> {
        Ok(())
    }

    /// One of a fixed list of rough draws from its prior, if it has so many. The
    /// search for modes starts from them too.
    fn prior_start(&self, _number: usize) -> Option<Vec<f64>> {
        None
    }

    /// Says why the log density or gradient at `point` is not finite. It may be
    /// slow.
    fn explain(&self, _point: &[f64]) -> Option<TargetError> {
        None
    }

    /// The constant that the log density leaves out, which the evidence needs.
    /// The density at `point` is finite.
    fn log_constant(&self, _point: &[f64]) -> f64 {
        0.0
    }

    /// Why that constant is NaN, if it is.
    fn why_no_evidence(&self) -> Option<String> {
        None
    }

    /// A name and a hash for each thing that it is made from. A fit is not
    /// resumed if one has changed.
    fn inputs(&self) -> Vec<(String, u64)> {
        Vec::new()
    }

    /// The Stan program that it was made from, which a saved fit keeps.
    fn program_text(&self) -> Option<String> {
        None
    }

    /// Words for the indices of some variables, which a summary shows in their
    /// place. Each variable has a list for each axis, which may be empty.
    fn labels(&self) -> Vec<(String, Vec<Vec<String>>)> {
        Vec::new()
    }

    /// Whether its densities may come to [have learnt](Density::has_learnt). A
    /// chain then keeps one density from its start to its end.
    fn may_learn(&self) -> bool {
        false
    }

    /// Each thread of a run does all its work inside one call of this. Once
    /// `stop` is set, an evaluation that may never end can leave by unwinding,
    /// with `stop` as the payload.
    fn host(&self, _stop: &Arc<AtomicBool>, work: &(dyn Fn() + Sync)) {
        work();
    }

    /// Roughly how many nanoseconds a gradient takes, which tells warm-up what
    /// a costlier metric is worth.
    ///
    /// Count it from the size of the problem. A timing would make the draws
    /// differ from run to run.
    fn cost(&self) -> f64 {
        typical_cost(self.dimension())
    }
}

/// A [`Target`] whose type is not known. Every target is one.
pub trait AnyTarget: Target {
    /// As [`Target::density`].
    fn boxed_density(&self) -> Box<dyn Density + '_>;
}

impl<T: Target> AnyTarget for T {
    fn boxed_density(&self) -> Box<dyn Density + '_> {
        Box::new(self.density())
    }
}

/// The default of [`Target::cost`].
pub fn typical_cost(dimension: usize) -> f64 {
    50.0 + 20.0 * dimension as f64
}

/// One chain's means of evaluating a [`Target`].
///
/// A closure `|point: &[f64], gradient: &mut [f64]| -> f64` is one that never
/// fails, and so is [`NoGradient`].
pub trait Density: Send {
    /// Returns the log density, up to a constant, and overwrites `gradient`.
    ///
    /// A value that is not finite rejects the point, and sampling goes on. An
    /// error ends the run.
    fn log_density_gradient(
        &mut self,
        point: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64, TargetError>;

    /// Returns the log density alone. Methods that need no gradient call only
    /// this.
    fn log_density(&mut self, point: &[f64]) -> Result<f64, TargetError> {
        self.log_density_gradient(point, &mut vec![0.0; point.len()])
    }

    /// How many points [`Density::log_density_gradients`] takes, if that is much
    /// quicker than taking them one by one. The first call may be slow.
    fn lanes(&mut self) -> usize {
        1
    }

    /// The log densities of up to that many points, with their gradients. A point
    /// that it gives no answer for is then asked for alone.
    fn log_density_gradients(
        &mut self,
        points: &[&[f64]],
        _gradients: &mut [Vec<f64>],
    ) -> Vec<Option<f64>> {
        vec![None; points.len()]
    }

    /// Whether [`Density::log_density_gradient`] may be called.
    fn has_gradient(&self) -> bool {
        true
    }

    /// Whether its results may by now differ from those of a new one, even in
    /// their last digits. A checkpoint doesn't hold the density, so its chain
    /// then makes no more.
    fn has_learnt(&self) -> bool {
        false
    }

    /// Allows it to reject from now on any point that would take far longer
    /// than `usual` does, and returns whether it will. The search for modes
    /// asks this of a density of its own, and goes further afield if it will.
    fn limit_work(&mut self, _usual: &[f64]) -> bool {
        false
    }

    /// Says that each evaluation may use this many threads, its own included.
    /// Results must not depend on it.
    fn use_threads(&mut self, _threads: usize) {}

    /// Its means of evaluating batches of about `size` rows, for SGLD, or why
    /// it has none. Every step calls it.
    fn minibatch(&mut self, _size: usize) -> Result<&mut dyn Minibatch, TargetError> {
        Err("it doesn't implement `Density::minibatch`".into())
    }

    /// Its Hessian or a metric of its own, for Riemannian HMC, or why it has
    /// neither. Differences of the gradient then stand in. Every step calls it.
    fn curvature(&mut self) -> Result<&mut dyn Curvature, TargetError> {
        Err("the target doesn't implement `Density::curvature`".into())
    }

    /// What lets Gibbs update a variable without the whole density, or why
    /// there is nothing. Every update calls it.
    fn conditionals(&mut self) -> Result<&mut dyn Conditionals, TargetError> {
        Err("the target doesn't implement `Density::conditionals`".into())
    }

    /// Its density with integers summed out, if it has one. `auto` then calls
    /// this for every evaluation.
    fn marginal(&mut self) -> Option<&mut dyn Marginal> {
        None
    }

    /// Its parts if it is a regression with a shrinkage prior, or why it is
    /// not. Every gradient calls it.
    fn shrinkage(&mut self) -> Result<&mut dyn Shrinkage, TargetError> {
        Err("the target doesn't implement `Density::shrinkage`".into())
    }

    /// What it has seen to be wrong with its target since its first draw. It is
    /// called often, so it must be quick.
    fn defects(&self) -> Defects {
        Defects::default()
    }

    /// Fills `row` with the elements of each of [`Target::variables`], first
    /// index fastest.
    ///
    /// `key` seeds any random numbers. `Ok(Some(reason))` keeps a row of which
    /// a part could not be computed.
    fn write_draw(
        &mut self,
        point: &[f64],
        _key: u64,
        row: &mut [f64],
    ) -> Result<Option<TargetError>, TargetError> {
        if row.len() != point.len() {
            return Err(
                "a target whose variables are not its point must implement `write_draw`".into(),
            );
        }
        row.copy_from_slice(point);
        Ok(None)
    }
}

impl<F: FnMut(&[f64], &mut [f64]) -> f64 + Send> Density for F {
    fn log_density_gradient(
        &mut self,
        point: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64, TargetError> {
        Ok(self(point, gradient))
    }
}

/// A density that has no gradient, from a closure `|point: &[f64]| -> f64`.
pub struct NoGradient<F>(pub F);

impl<F: FnMut(&[f64]) -> f64 + Send> Density for NoGradient<F> {
    fn log_density_gradient(&mut self, _: &[f64], _: &mut [f64]) -> Result<f64, TargetError> {
        Err("the target has no gradient".into())
    }

    fn log_density(&mut self, point: &[f64]) -> Result<f64, TargetError> {
        Ok(self.0(point))
    }

    fn has_gradient(&self) -> bool {
        false
    }
}

/// A named array in a draw.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    /// Empty for a scalar.
    pub dims: Vec<usize>,
    /// Whether it is computed from the parameters, rather than being one.
    pub derived: bool,
    /// Whether it is declared to take whole values. A draw holds them as
    /// doubles.
    pub integer: bool,
}

impl Variable {
    /// A real variable that is not derived.
    pub fn new(name: &str, dims: &[usize]) -> Variable {
        Variable {
            name: name.into(),
            dims: dims.into(),
            derived: false,
            integer: false,
        }
    }

    /// The number of elements.
    pub fn size(&self) -> usize {
        self.dims.iter().product()
    }

    /// The name of the whole that it may be a part of: `t` for `t.2:1`, and `z`
    /// for `z.real`.
    pub fn stem(&self) -> &str {
        self.name.split(['.', ':']).next().unwrap_or_default()
    }
}
