//! The machine code that all of a model's evaluators start with.

use std::sync::{Arc, OnceLock};

use super::versions::Version;
use crate::executable::Executable;
use crate::fault::{Outcome, Severity};
use crate::graph::Purpose;
use crate::instance::{Instance, on_deep_stack};

pub struct Compiled {
    pub instance: Instance,
    pub dimension: usize,
    density: Outcome<Arc<Version>>,
    /// These are compiled when first used, as a gradient does not need them.
    draws: OnceLock<Outcome<Arc<Version>>>,
    value: OnceLock<Outcome<Arc<Version>>>,
    points: OnceLock<Option<Arc<Executable>>>,
}

impl Compiled {
    /// Compiles the log density. Any fault that is not fatal leaves it to the
    /// interpreter.
    pub fn new(instance: Instance) -> Outcome<Compiled> {
        match Version::first(&instance, Purpose::Density) {
            Err(fault) if fault.severity == Severity::Fatal => Err(fault),
            density => Ok(Compiled {
                dimension: instance.dimension(),
                instance,
                density,
                draws: OnceLock::new(),
                value: OnceLock::new(),
                points: OnceLock::new(),
            }),
        }
    }

    /// The gradient with a point in each lane, if that pays.
    pub fn across_points(&self) -> Option<Arc<Executable>> {
        let compile = || super::points::compile(&self.instance, self.density.as_ref().ok()?);
        self.points.get_or_init(compile).clone()
    }

    /// Machine code, or the fault that stopped the trace.
    pub fn first_version(&self, purpose: Purpose) -> &Outcome<Arc<Version>> {
        let compile = || on_deep_stack(|| Version::first(&self.instance, purpose));
        match purpose {
            Purpose::Density | Purpose::Rewriting | Purpose::Factors => &self.density,
            Purpose::Value => self.value.get_or_init(compile),
            Purpose::Draws => self.draws.get_or_init(compile),
        }
    }
}
