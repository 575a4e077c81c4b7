//! A latent Gaussian field, in coordinates where it is nearly a standard normal
//! whatever its hyperparameters are.

/// One chain's change of variables for a field.
///
/// The field is covered by blocks, and the handle is in one at a time. The
/// block's coordinates `z` and its hyperparameters then give a point, with the
/// rest of the field held. Any one-to-one map keeps the draws exact.
pub trait Field: Send {
    fn plan(&self) -> FieldPlan;

    /// Goes into a block, with all else as `point` has it. Returns whether the
    /// block has coordinates there.
    fn enter(&mut self, block: usize, point: &[f64]) -> bool;

    /// Writes the `z` of the point that it entered.
    fn standardise(&mut self, z: &mut [f64]);

    /// Changes the block's hyperparameters, and returns as `enter` does.
    fn propose(&mut self, hyperparameters: &[f64]) -> bool;

    /// Undoes the latest proposal.
    fn retract(&mut self);

    /// That of the map from `z` to the point, at the latest point that it
    /// entered or placed, and has not retracted.
    fn log_jacobian(&self) -> f64;

    /// Writes the point for `z`.
    fn place(&mut self, z: &[f64], point: &mut [f64]);

    /// From the gradient at that point, which it may spoil, to that by `z`, with
    /// the log Jacobian's own.
    fn pull(&mut self, gradient: &mut [f64], by_z: &mut [f64]);
}

pub struct FieldPlan {
    pub blocks: Vec<FieldBlock>,
    /// A point in the middle of the posterior.
    pub centre: Vec<f64>,
    /// Whether the log density is concave in the field near that centre.
    pub is_concave: bool,
    /// How many it took to find the coordinates.
    pub gradient_evaluations: u64,
    /// Sentences that tell a user what the field is.
    pub description: String,
}

pub struct FieldBlock {
    /// The coordinates of those that its `z` depends on.
    pub hyperparameters: Vec<usize>,
    /// Those of their marginal density, the highest first.
    pub peaks: Vec<FieldPeak>,
    pub costs: BlockCosts,
    /// Whether some `z` lead past a bound, to a point that is not finite.
    pub has_walls: bool,
}

/// The normal that fits a peak.
pub struct FieldPeak {
    pub centre: Vec<f64>,
    /// Row by row.
    pub covariance: Vec<f64>,
    pub log_mass: f64,
}

/// The size of a block, and the rough nanoseconds of its work.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct BlockCosts {
    pub len: usize,
    pub hyperparameters: usize,
    /// Of [`Field::propose`].
    pub factor: f64,
    /// Of [`Field::place`], or of [`Field::pull`].
    pub solve: f64,
    /// Whether nearly all its terms are normal.
    pub is_quadratic: bool,
}
