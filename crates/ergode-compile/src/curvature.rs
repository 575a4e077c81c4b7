//! A model's second and third derivatives, as machine code.

use std::sync::Arc;

use crate::executable::{Executable, Memory};
use crate::fault::{Error, Outcome};
use crate::model::{Instance, Model};
use crate::trace::By;

/// The two derivatives of `trace(M H(x))`.
pub(crate) struct Derivatives {
    hessian: Executable,
    contraction: Executable,
    /// Where `M` is in the workspace.
    matrix: usize,
}

/// One thread's handle on the higher derivatives of a log density. Matrices are
/// row-major.
pub struct Curvature {
    code: Arc<Derivatives>,
    hessian: Memory,
    contraction: Memory,
}

impl Derivatives {
    fn new(instance: &Instance) -> Outcome<Arc<Derivatives>> {
        let compile = |by| {
            instance.rewritten(|graph| {
                graph.simplify();
                graph.add_curvature(by)
            })
        };
        let (hessian, matrix) = compile(By::Matrix)?;
        let (contraction, _) = compile(By::Point)?;
        Ok(Arc::new(Derivatives {
            hessian,
            contraction,
            matrix,
        }))
    }
}

impl Model {
    /// Compiles the higher derivatives, the first time that it is called.
    ///
    /// # Errors
    /// Why they can't be compiled, such as a solver that has only a first
    /// derivative.
    pub fn curvature(&self) -> Result<Curvature, Error> {
        let instance = &self.0.instance;
        let code = self.0.curvature.get_or_init(|| Derivatives::new(instance));
        let code = code
            .clone()
            .map_err(|fault| fault.brief(&instance.program().sources))?;
        Ok(Curvature {
            hessian: code.hessian.memory(),
            contraction: code.contraction.memory(),
            code,
        })
    }
}

impl Curvature {
    /// Writes the Hessian. It is NaN if a check that it meets rejects the
    /// point.
    pub fn hessian(&mut self, point: &[f64], hessian: &mut [f64]) {
        let Derivatives {
            hessian: executable,
            matrix,
            ..
        } = &*self.code;
        let dimension = point.len();
        self.hessian.workspace[..dimension].copy_from_slice(point);
        if !executable.run(&mut self.hessian) {
            return hessian.fill(f64::NAN);
        }
        let lower = &self.hessian.workspace[executable.adjoint + matrix..][..hessian.len()];
        for i in 0..dimension {
            for j in 0..=i {
                let entry = lower[i * dimension + j];
                hessian[i * dimension + j] = entry;
                hessian[j * dimension + i] = entry;
            }
        }
    }

    /// Writes the gradient of the sum of the Hessian's entries, each times that
    /// of the symmetric `weights`. It is NaN as the Hessian is.
    pub fn contract(&mut self, point: &[f64], weights: &[f64], gradient: &mut [f64]) {
        let Derivatives {
            contraction: executable,
            matrix,
            ..
        } = &*self.code;
        self.contraction.workspace[..point.len()].copy_from_slice(point);
        let doubled = &mut self.contraction.workspace[*matrix..][..weights.len()];
        doubled
            .iter_mut()
            .zip(weights)
            .for_each(|(entry, weight)| *entry = 2.0 * weight);
        doubled
            .iter_mut()
            .step_by(point.len() + 1)
            .for_each(|entry| *entry *= 0.5);
        if !executable.run(&mut self.contraction) {
            return gradient.fill(f64::NAN);
        }
        gradient.copy_from_slice(&self.contraction.workspace[executable.adjoint..][..point.len()]);
    }
}
