//! What one iteration of a chain has to show for itself.

/// What came of advancing a chain.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    /// Nothing yet.
    Pending,
    /// A warm-up iteration ended.
    Warmup,
    /// There is a draw.
    Draw(Transition),
}

/// What happened on the way to a draw. A method leaves at zero what it doesn't
/// have.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Transition {
    pub log_density: f64,
    /// The mean acceptance probability of what was proposed.
    pub acceptance: f64,
    pub step_size: f64,
    /// How many doublings were completed.
    pub depth: u32,
    /// How many leapfrog steps were taken.
    pub steps: u32,
    pub divergent: bool,
    /// The Hamiltonian at the draw.
    pub energy: f64,
}

impl Transition {
    /// What it and an earlier one add up to, on the way to one draw.
    #[inline(always)]
    pub(crate) fn after(self, earlier: &Transition) -> Transition {
        Transition {
            depth: self.depth.max(earlier.depth),
            steps: self.steps.saturating_add(earlier.steps),
            divergent: self.divergent || earlier.divergent,
            ..self
        }
    }
}

/// One of the sampler's own columns in a fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    LogDensity,
    Acceptance,
    StepSize,
    Depth,
    Steps,
    Divergent,
    Energy,
}

use Statistic::{Acceptance, Depth, Divergent, Energy, LogDensity, StepSize, Steps};

impl Statistic {
    /// What every method reports.
    pub const BASIC: &[Statistic] = &[LogDensity, Acceptance];
    pub const STEP: &[Statistic] = &[LogDensity, Acceptance, StepSize];
    pub const STEPS: &[Statistic] = &[LogDensity, Acceptance, StepSize, Steps];
    pub const TRAJECTORY: &[Statistic] =
        &[LogDensity, Acceptance, StepSize, Steps, Divergent, Energy];
    pub const TREE: &[Statistic] = &[
        LogDensity, Acceptance, StepSize, Depth, Steps, Divergent, Energy,
    ];

    /// As Stan CSV has it.
    pub fn name(self) -> &'static str {
        match self {
            LogDensity => "lp__",
            Acceptance => "accept_stat__",
            StepSize => "stepsize__",
            Depth => "treedepth__",
            Steps => "n_leapfrog__",
            Divergent => "divergent__",
            Energy => "energy__",
        }
    }

    #[inline]
    pub fn of(self, transition: &Transition) -> f64 {
        match self {
            LogDensity => transition.log_density,
            Acceptance => transition.acceptance,
            StepSize => transition.step_size,
            Depth => transition.depth.into(),
            Steps => transition.steps.into(),
            Divergent => transition.divergent.into(),
            Energy => transition.energy,
        }
    }
}
