//! What is derived from a model only when a method asks for it.

pub mod conditional;
pub mod curvature;
pub mod factors;
pub mod field;
pub mod joint;
pub mod minibatch;
pub mod new_data;
pub mod shrinkage;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use conditional::marginal::{Summation, counts};
use conditional::{Conditionals, Derivation};
use curvature::{Curvature, Derivatives};
use field::{Approximation, BlockCosts, Field};
use minibatch::{BatchCode, Minibatch};
use shrinkage::{Shrinkage, ShrinkageCode};

use crate::evaluate::Compiled;
use crate::fault::Outcome;
use crate::instance::{Instance, on_deep_stack};

/// The machine code of each, or why it has none, which a model's threads share.
/// Each method gives one thread a handle on it.
#[derive(Default)]
pub struct Cache {
    conditionals: OnceLock<Outcome<Arc<Derivation>>>,
    summation: OnceLock<Outcome<Arc<Summation>>>,
    counts: OnceLock<Vec<String>>,
    prior_starts: OnceLock<Vec<Vec<f64>>>,
    curvature: OnceLock<Outcome<Arc<Derivatives>>>,
    /// For the latest start that gave one.
    field: Mutex<Option<(Vec<f64>, Arc<Approximation>)>>,
    shrinkage: OnceLock<Outcome<Arc<ShrinkageCode>>>,
    /// For the latest size of batch.
    minibatch: Mutex<Option<(usize, Outcome<Arc<BatchCode>>)>>,
}

impl Cache {
    pub fn conditionals(&self, compiled: &Arc<Compiled>) -> Outcome<Conditionals> {
        let derivation = self.derivation(&compiled.instance)?;
        Ok(Conditionals::new(derivation, compiled.clone()))
    }

    fn derivation(&self, instance: &Instance) -> Outcome<Arc<Derivation>> {
        let derive = || shared(|| Derivation::new(instance));
        self.conditionals.get_or_init(derive).clone()
    }

    pub fn summation(&self, instance: &Instance) -> Outcome<Arc<Summation>> {
        let has_switches = |name: &str| {
            self.derivation(instance)
                .is_ok_and(|it| it.has_switches(name))
        };
        let derive = || shared(|| Summation::new(instance, has_switches));
        self.summation.get_or_init(derive).clone()
    }

    /// A program that can't be traced has none.
    pub fn counts(&self, instance: &Instance) -> &[String] {
        let find = || on_deep_stack(|| counts::counts(instance)).unwrap_or_default();
        self.counts.get_or_init(find)
    }

    pub fn prior_starts(&self, instance: &Instance) -> &[Vec<f64>] {
        /// Drawing so many numbers takes about as long as tracing the prior does.
        const NUMBERS: usize = 400;
        const MOST: usize = 64;
        let count = (NUMBERS / instance.dimension().max(1)).min(MOST);
        let draw = || match count {
            0 => Vec::new(),
            _ => on_deep_stack(|| joint::prior_starts(instance, count)).unwrap_or_default(),
        };
        self.prior_starts.get_or_init(draw)
    }

    pub fn curvature(&self, instance: &Instance) -> Outcome<Curvature> {
        let compile = || shared(|| Derivatives::new(instance));
        let code = self.curvature.get_or_init(compile).clone()?;
        Ok(Curvature::new(code))
    }

    pub fn field(
        &self,
        compiled: &Arc<Compiled>,
        gradient_cost: f64,
        start: &[f64],
        worth: &(dyn Fn(&[BlockCosts]) -> bool + Sync),
    ) -> Option<Field> {
        let mut cached = self.field.lock().unwrap_or_else(PoisonError::into_inner);
        cached.take_if(|(fitted_from, _)| fitted_from != start);
        if cached.is_none() {
            let fit = || Ok(Approximation::fit(compiled, gradient_cost, start, worth));
            *cached = Some((start.to_vec(), Arc::new(on_deep_stack(fit).ok()??)));
        }
        let (_, approximation) = cached.as_ref()?;
        Some(Field::new(approximation.clone()))
    }

    pub fn shrinkage(&self, instance: &Instance) -> Outcome<Shrinkage> {
        shrinkage::require_plausible(instance)?;
        let compile = || shared(|| ShrinkageCode::new(instance));
        Ok(Shrinkage::new(self.shrinkage.get_or_init(compile).clone()?))
    }

    pub fn minibatch(&self, instance: &Instance, size: usize) -> Outcome<Minibatch> {
        let mut cached = self
            .minibatch
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        cached.take_if(|(compiled_size, _)| *compiled_size != size);
        let compile = || (size, shared(|| BatchCode::new(instance, size)));
        let (_, code) = cached.get_or_insert_with(compile);
        Ok(Minibatch::new(code.clone()?))
    }
}

fn shared<T>(derive: impl FnOnce() -> Outcome<T>) -> Outcome<Arc<T>> {
    on_deep_stack(derive).map(Arc::new)
}
