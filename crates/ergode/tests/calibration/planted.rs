//! A program whose field has a fault, for tests to catch.

use ergode::{Density, Model, Target, Variable};
use ergode_sample::field::{BlockCosts, Field, FieldPlan};

/// The log Jacobian of its field is this many times what it should be.
pub struct WrongJacobian(pub Model, pub f64);

struct Faulty<'a>(Box<dyn Field + 'a>, f64);

impl Target for WrongJacobian {
    fn dimension(&self) -> usize {
        self.0.dimension()
    }

    fn density(&self) -> impl Density {
        self.0.density()
    }

    fn variables(&self) -> Vec<Variable> {
        self.0.variables()
    }

    fn cost(&self) -> f64 {
        self.0.cost()
    }

    fn may_have_field(&self) -> bool {
        true
    }

    fn field(
        &self,
        start: &[f64],
        worth: &(dyn Fn(&[BlockCosts]) -> bool + Sync),
    ) -> Option<Box<dyn Field + '_>> {
        Some(Box::new(Faulty(self.0.field(start, worth)?, self.1)))
    }
}

impl Field for Faulty<'_> {
    fn log_jacobian(&self) -> f64 {
        self.1 * self.0.log_jacobian()
    }

    fn plan(&self) -> FieldPlan {
        self.0.plan()
    }

    fn enter(&mut self, block: usize, point: &[f64]) -> bool {
        self.0.enter(block, point)
    }

    fn standardise(&mut self, z: &mut [f64]) {
        self.0.standardise(z);
    }

    fn propose(&mut self, hyperparameters: &[f64]) -> bool {
        self.0.propose(hyperparameters)
    }

    fn retract(&mut self) {
        self.0.retract();
    }

    fn place(&mut self, z: &[f64], point: &mut [f64]) {
        self.0.place(z, point);
    }

    fn pull(&mut self, gradient: &mut [f64], by_z: &mut [f64]) {
        self.0.pull(gradient, by_z);
    }
}
