//! A program's latent Gaussian field, as the samplers want it and in words.

use ergode_compile::{FieldOutline, Model};
use ergode_sample::field::{BlockCosts, Field, FieldBlock, FieldPeak, FieldPlan};

/// Up to so many parameters, the general method is quick, and its search for
/// modes is the more thorough.
pub(crate) const FEW_PARAMETERS: usize = 20;

pub(crate) const CHOICE: &str = "The default method uses this if that is faster.";

pub(crate) struct ProgramField {
    field: ergode_compile::Field,
    description: String,
}

impl ProgramField {
    /// As [`Target::field`](crate::Target::field).
    pub fn fit(
        model: &Model,
        start: &[f64],
        worth: &(dyn Fn(&[BlockCosts]) -> bool + Sync),
    ) -> Option<ProgramField> {
        let worth = |blocks: &[_]| worth(&Vec::from_iter(blocks.iter().map(costs)));
        let field = model.field(start, &worth)?;
        let description = describe(&model.outline(Some(&field))?);
        Some(ProgramField { field, description })
    }
}

fn costs(block: &ergode_compile::BlockCosts) -> BlockCosts {
    BlockCosts {
        len: block.len,
        hyperparameters: block.hyperparameters,
        factor: block.factor,
        solve: block.solve,
        is_quadratic: block.is_quadratic,
    }
}

/// Sentences that say what a field is made of.
pub(crate) fn describe(outline: &FieldOutline) -> String {
    let mut names = Vec::new();
    for name in outline.blocks.iter().flatten() {
        if !names.contains(name) {
            names.push(name.clone());
        }
    }
    let given = match &outline.hyperparameters[..] {
        [] => String::new(),
        names => format!(", given {}", list(names)),
    };
    let mut text = format!(
        "The program has a latent Gaussian field of {} values: {}{given}.",
        outline.len,
        list(&names)
    );
    if outline.states > 0 {
        text += " Its recurrences are sampled by their states.";
    }
    if outline.blocks.len() > 1 {
        let blocks = outline.blocks.len();
        text += &format!(" Its effects are crossed, so it moves in {blocks} blocks.");
    }
    text
}

fn list(names: &[String]) -> String {
    let quoted: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
    match &quoted[..] {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => quoted.concat(),
    }
}

impl Field for ProgramField {
    fn plan(&self) -> FieldPlan {
        let approximation = self.field.approximation();
        let blocks = approximation.blocks.iter().map(|block| {
            let peaks = block.peaks.iter().cloned().map(|peak| FieldPeak {
                centre: peak.centre,
                covariance: peak.covariance,
                log_mass: peak.log_mass,
            });
            FieldBlock {
                hyperparameters: block.hyperparameters.clone(),
                peaks: peaks.collect(),
                costs: costs(&block.costs),
                has_walls: approximation.has_walls(),
            }
        });
        FieldPlan {
            blocks: blocks.collect(),
            centre: approximation.centre.clone(),
            is_concave: approximation.is_concave,
            gradient_evaluations: approximation.gradient_evaluations,
            description: self.description.clone(),
        }
    }

    fn enter(&mut self, block: usize, point: &[f64]) -> bool {
        self.field.enter(block, point)
    }

    fn standardise(&mut self, z: &mut [f64]) {
        self.field.standardise(z);
    }

    fn propose(&mut self, hyperparameters: &[f64]) -> bool {
        self.field.propose(hyperparameters)
    }

    fn retract(&mut self) {
        self.field.retract();
    }

    fn log_jacobian(&self) -> f64 {
        self.field.log_jacobian()
    }

    fn place(&mut self, z: &[f64], point: &mut [f64]) {
        self.field.place(z, point);
    }

    fn pull(&mut self, gradient: &mut [f64], by_z: &mut [f64]) {
        self.field.pull(gradient, by_z);
    }
}
