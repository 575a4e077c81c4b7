//! A program's latent Gaussian field, in coordinates where it is nearly a
//! standard normal whatever the hyperparameters are.
//!
//! Multilevel effects, splines, spatial fields, Gaussian processes and
//! state-space models have one form: many values that are normal given a few
//! hyperparameters, and reach the data through linear predictors. With each
//! term that is not normal replaced by a quadratic, the field given the
//! hyperparameters is a normal with a sparse precision (Knorr-Held and Rue
//! 2002). That normal gives the coordinates. It is only a change of variables,
//! so a poor one costs time and no accuracy.
//!
//! | Step | Modules |
//! |---|---|
//! | Read the structure, once | `flatten` into a `net`; `roles`, `terms`, `forms` and their `basis` |
//! | Make the quadratics about a point | `quadratic`, `assemble`, `precision` with its `gram` |
//! | Follow the hyperparameters | `atoms`, `cholesky` with its `elimination`, `conditional` |
//! | Choose that point | `fit`, `peaks` |

mod assemble;
mod atoms;
mod basis;
mod cholesky;
mod coefficient;
mod conditional;
mod elimination;
mod fit;
mod flatten;
mod forms;
mod gram;
mod net;
mod peaks;
mod precision;
mod quadratic;
mod roles;
mod structure;
mod terms;

use std::sync::Arc;

use atoms::Atoms;
use conditional::{Conditional, Shared};
use fit::Fitting;
use net::Parameters;
pub use peaks::Peak;
use precision::Precision;
use structure::{Structure, bit_of};

use crate::evaluate::{Compiled, Evaluator};
use crate::instance::Instance;

/// The frozen quadratics, which a model's chains share.
pub struct Approximation {
    pub blocks: Vec<Block>,
    /// The point about which they were made.
    pub centre: Vec<f64>,
    /// Whether the log density seems concave in the field, and so to have one
    /// peak for each value of the hyperparameters.
    pub is_concave: bool,
    /// How many it took to make them.
    pub gradient_evaluations: u64,
    atoms: Atoms,
}

/// A part of the field that has one factor.
pub struct Block {
    /// The coordinates of those that its normal depends on.
    pub hyperparameters: Vec<usize>,
    /// Those of the hyperparameters' marginal density, the highest first.
    pub peaks: Vec<Peak>,
    pub costs: BlockCosts,
    parameters: Parameters,
    precision: Precision,
}

/// The size of a block, and the rough nanoseconds of its work.
#[derive(Clone, Copy, Debug)]
pub struct BlockCosts {
    pub len: usize,
    pub hyperparameters: usize,
    /// Of following a change in the hyperparameters.
    pub factor: f64,
    /// Of placing a point, or of pulling a gradient back.
    pub solve: f64,
}

/// Which parameters make up a program's field.
pub struct FieldOutline {
    /// The names in each block.
    pub blocks: Vec<Vec<String>>,
    pub hyperparameters: Vec<String>,
    /// The number of its coordinates, and of those that are taken as the states
    /// of a recurrence.
    pub len: usize,
    pub states: usize,
}

/// One chain's handle on an [`Approximation`]. It is in one block at a time.
pub struct Field {
    approximation: Arc<Approximation>,
    /// By block: the conditional in use, and the one that was retracted or
    /// replaced.
    conditionals: Vec<[Conditional; 2]>,
    block: usize,
}

impl Approximation {
    /// Fits it from `start`, unless there is no field or its blocks are not
    /// `worth` it.
    pub(super) fn fit(
        compiled: &Arc<Compiled>,
        gradient_cost: f64,
        start: &[f64],
        worth: &(dyn Fn(&[BlockCosts]) -> bool + Sync),
    ) -> Option<Approximation> {
        let structure = Structure::read(&compiled.instance, gradient_cost)?;
        (structure.field != 0).then_some(())?;
        let evaluator = Evaluator::new(compiled.clone(), true);
        let fitting = Fitting::new(structure, evaluator, start)?;
        worth(&fitting.costs()).then(|| fitting.finish())?
    }

    pub(crate) fn outline(&self, instance: &Instance) -> FieldOutline {
        let blocks = self.blocks.iter().map(|block| block.parameters);
        FieldOutline::new(instance, &self.atoms, blocks)
    }

    fn shared(&self, block: usize) -> Shared<'_> {
        Shared {
            atoms: &self.atoms,
            precision: &self.blocks[block].precision,
        }
    }
}

impl FieldOutline {
    /// `None` if the program has no field with a hyperparameter.
    pub(crate) fn read(instance: &Instance, gradient_cost: f64) -> Option<FieldOutline> {
        let mut structure = Structure::read(instance, gradient_cost)?;
        (structure.field != 0 && structure.held != 0).then_some(())?;
        let expansion = structure.expand(&vec![0.0; instance.dimension()], &[])?;
        let blocks = structure.blocks(&expansion).into_iter();
        Some(FieldOutline::new(instance, &structure.atoms, blocks))
    }

    fn new(
        instance: &Instance,
        atoms: &Atoms,
        blocks: impl Iterator<Item = Parameters>,
    ) -> FieldOutline {
        let names = |set: Parameters| {
            let variables = instance.program().parameters.variables.iter().enumerate();
            let members = variables.filter(|(number, _)| set >> bit_of(*number) & 1 == 1);
            members.map(|(_, variable)| variable.name.clone()).collect()
        };
        let held = 0..atoms.hyperparameters.len() as u32;
        FieldOutline {
            blocks: blocks.map(names).collect(),
            len: instance.dimension() - held.len(),
            hyperparameters: names(held.fold(0, |all, place| all | atoms.parameters(place))),
            states: atoms.pivots(),
        }
    }
}

impl Field {
    pub(super) fn new(approximation: Arc<Approximation>) -> Field {
        let pair = |block| [(); 2].map(|()| Conditional::new(approximation.shared(block)));
        Field {
            conditionals: (0..approximation.blocks.len()).map(pair).collect(),
            approximation,
            block: 0,
        }
    }

    pub fn approximation(&self) -> &Approximation {
        &self.approximation
    }

    fn current(&mut self) -> (&mut Conditional, Shared<'_>) {
        let shared = self.approximation.shared(self.block);
        (&mut self.conditionals[self.block][0], shared)
    }

    /// Goes into a block, with all else as `point` has it. Returns whether the
    /// block has coordinates there, which only overflow prevents.
    pub fn enter(&mut self, block: usize, point: &[f64]) -> bool {
        self.block = block;
        let (conditional, shared) = self.current();
        conditional.enter(shared, point)
    }

    /// Writes the block's coordinates `z` of the point that it entered.
    pub fn standardise(&mut self, z: &mut [f64]) {
        let (conditional, shared) = self.current();
        conditional.standardise(shared, z);
    }

    /// Changes the block's hyperparameters, and returns as `enter` does.
    pub fn propose(&mut self, hyperparameters: &[f64]) -> bool {
        let [current, next] = &mut self.conditionals[self.block];
        next.given.clone_from(&current.given);
        let coordinates = &self.approximation.blocks[self.block].hyperparameters;
        for (&at, &value) in coordinates.iter().zip(hyperparameters) {
            next.given[at] = value;
        }
        std::mem::swap(current, next);
        current.update(self.approximation.shared(self.block))
    }

    /// Undoes the latest proposal.
    pub fn retract(&mut self) {
        self.conditionals[self.block].swap(0, 1);
    }

    /// That of the map from `z` to the program's point.
    pub fn log_jacobian(&self) -> f64 {
        self.conditionals[self.block][0].log_jacobian()
    }

    /// Writes the program's point for `z`.
    pub fn place(&mut self, z: &[f64], point: &mut [f64]) {
        let (conditional, shared) = self.current();
        conditional.place(shared, z, point);
    }

    /// From the gradient at a point, which it spoils, to that by `z`.
    pub fn pull(&mut self, gradient: &mut [f64], by_z: &mut [f64]) {
        let (conditional, shared) = self.current();
        conditional.pull(shared, gradient, by_z);
    }
}
