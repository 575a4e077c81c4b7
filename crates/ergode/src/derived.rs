//! What the compiler derives from a model on demand, as the samplers want it.

use ergode_sample::Shrinkage;

use crate::shrinkage::Parts;
use crate::{Curvature, Minibatch, TargetError};

/// One chain's handles on a model's minibatches and higher derivatives, made
/// when first used.
pub(crate) struct Derived {
    model: ergode_compile::Model,
    batch: Option<(usize, Batch)>,
    hessian: Option<Hessian>,
    shrinkage: Option<Parts>,
}

struct Batch(ergode_compile::Minibatch);

struct Hessian(ergode_compile::Curvature);

impl Derived {
    pub fn new(model: &ergode_compile::Model) -> Derived {
        Derived {
            model: model.clone(),
            batch: None,
            hessian: None,
            shrinkage: None,
        }
    }

    pub fn minibatch(&mut self, size: usize) -> Result<&mut dyn Minibatch, TargetError> {
        self.batch.take_if(|(made_for, _)| *made_for != size);
        Ok(match &mut self.batch {
            Some((_, batch)) => batch,
            none => &mut none.insert((size, Batch(self.model.minibatch(size)?))).1,
        })
    }

    pub fn shrinkage(&mut self) -> Result<&mut dyn Shrinkage, TargetError> {
        Ok(match &mut self.shrinkage {
            Some(parts) => parts,
            none => none.insert(Parts::new(self.model.shrinkage()?)),
        })
    }

    pub fn curvature(&mut self) -> Result<&mut dyn Curvature, TargetError> {
        Ok(match &mut self.hessian {
            Some(hessian) => hessian,
            none => none.insert(Hessian(self.model.curvature()?)),
        })
    }
}

impl Minibatch for Batch {
    fn rows(&self) -> usize {
        self.0.strata().map(|(rows, _)| rows).sum()
    }

    fn strata(&self, _: usize) -> Vec<(usize, usize)> {
        self.0.strata().collect()
    }

    fn estimate(
        &mut self,
        rows: &[usize],
        point: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64, TargetError> {
        Ok(self.0.estimate(rows, point, gradient))
    }
}

impl Curvature for Hessian {
    fn is_metric(&self) -> bool {
        false
    }

    fn matrix(&mut self, point: &[f64], matrix: &mut [f64]) -> Result<(), TargetError> {
        self.0.hessian(point, matrix);
        Ok(())
    }

    fn contract(
        &mut self,
        point: &[f64],
        weights: &[f64],
        gradient: &mut [f64],
    ) -> Result<(), TargetError> {
        self.0.contract(point, weights, gradient);
        Ok(())
    }
}
