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
//! | Keep within declared bounds | `walls` |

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
mod walls;

use std::sync::Arc;

use atoms::Atoms;
use conditional::{Conditional, Shared};
use fit::{Fitting, normals};
use net::Parameters;
pub use peaks::Peak;
use precision::Precision;
use structure::{Structure, bit_of};
use walls::{Gaps, Walls};

use crate::evaluate::Compiled;
use crate::instance::Instance;
use crate::routine::dense::add_scaled;

/// Walls are used if at least this many of so many draws lie within them. With
/// fewer, most moves would end at one, and the bounds' own transform is better.
const LEAST_WITHIN_WALLS: usize = 8;
const WALL_DRAWS: usize = 400;

/// The frozen quadratics, which a model's chains share.
pub struct Approximation {
    pub blocks: Vec<Block>,
    /// The point about which they were made.
    pub centre: Vec<f64>,
    /// Whether the log density is concave in the field near there.
    pub is_concave: bool,
    /// How many it took to make them.
    pub gradient_evaluations: u64,
    atoms: Atoms,
    walls: Walls,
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
    /// Whether its terms are all normal, but for a few such as an intercept's prior.
    pub is_quadratic: bool,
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
    /// Those of the latest point, and of the one before the latest proposal.
    gaps: [Gaps; 2],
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
        if structure.predictors.has_tangents()
            && let Some(walled) = Self::fit_within_walls(compiled, gradient_cost, start, worth)
        {
            return Some(walled);
        }
        Fitting::new(structure, compiled.clone(), start)?.finish_if(worth)
    }

    /// Likewise, if the field would be normal but for declared bounds.
    fn fit_within_walls(
        compiled: &Compiled,
        gradient_cost: f64,
        start: &[f64],
        worth: &(dyn Fn(&[BlockCosts]) -> bool + Sync),
    ) -> Option<Approximation> {
        let (walls, unbounded) = Walls::remove_from(&compiled.instance)?;
        let structure = Structure::read(&unbounded, gradient_cost)?;
        (!structure.predictors.has_tangents() && structure.curves() == 0).then_some(())?;
        let mut start = start.to_vec();
        walls.constrain(&mut start, &mut Gaps::default());
        let unbounded = Arc::new(Compiled::new(unbounded).ok()?);
        let fitted = Fitting::new(structure, unbounded, &start)?.finish_if(worth)?;
        Some(Approximation {
            centre: fitted.centre_within(&walls)?,
            walls,
            ..fitted
        })
    }

    /// The mean of its draws that lie within the walls, if enough do, in the
    /// program's coordinates.
    fn centre_within(&self, walls: &Walls) -> Option<Vec<f64>> {
        let shared = (0..self.blocks.len()).map(|block| self.shared(block));
        let mut blocks = Vec::from_iter(shared.map(|it| (it, Conditional::new(it))));
        let mut noise = normals();
        let mut gaps = Gaps::default();
        let mut total = vec![0.0; self.centre.len()];
        let mut within = 0;
        for _ in 0..WALL_DRAWS {
            let mut draw = self.centre.clone();
            for (shared, conditional) in &mut blocks {
                conditional.enter(*shared, &draw).then_some(())?;
                let z = Vec::from_iter(noise.by_ref().take(shared.precision.len()));
                conditional.place(*shared, &z, &mut draw);
            }
            let mut free = draw.clone();
            walls.unconstrain(&mut free, &mut gaps);
            if free.iter().all(|it| it.is_finite()) {
                within += 1;
                add_scaled(&mut total, 1.0, &draw);
            }
            if within == LEAST_WITHIN_WALLS {
                let mut mean = Vec::from_iter(total.iter().map(|it| it / within as f64));
                walls.unconstrain(&mut mean, &mut gaps);
                return Some(mean);
            }
        }
        None
    }

    /// Whether some `z` lead past a declared bound, and so to no point.
    pub fn has_walls(&self) -> bool {
        !self.walls.is_empty()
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
            gaps: Default::default(),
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
        let mut point = point.to_vec();
        let walls = &self.approximation.walls;
        walls.constrain(&mut point, &mut self.gaps[0]);
        let (conditional, shared) = self.current();
        conditional.enter(shared, &point)
    }

    /// Writes the block's coordinates `z` of the point that it entered.
    pub fn standardise(&mut self, z: &mut [f64]) {
        let (conditional, shared) = self.current();
        conditional.standardise(shared, z);
    }

    /// Changes the block's hyperparameters, and returns as `enter` does.
    pub fn propose(&mut self, hyperparameters: &[f64]) -> bool {
        self.gaps[1] = self.gaps[0].clone();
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
        self.gaps.swap(0, 1);
    }

    /// That of the map from `z` to the program's point, at the latest point.
    pub fn log_jacobian(&self) -> f64 {
        self.conditionals[self.block][0].log_jacobian() + self.gaps[0].log_jacobian()
    }

    /// Writes the program's point for `z`.
    pub fn place(&mut self, z: &[f64], point: &mut [f64]) {
        let (conditional, shared) = self.current();
        conditional.place(shared, z, point);
        let walls = &self.approximation.walls;
        walls.unconstrain(point, &mut self.gaps[0]);
    }

    /// From the gradient at the latest point, which it spoils, to that by `z`,
    /// with the log Jacobian's own.
    pub fn pull(&mut self, gradient: &mut [f64], by_z: &mut [f64]) {
        self.approximation.walls.pull(&self.gaps[0], gradient);
        let (conditional, shared) = self.current();
        conditional.pull(shared, gradient, by_z);
    }
}
