//! A model's second and third derivatives, as machine code.

use std::sync::Arc;

use crate::executable::{Executable, Memory};
use crate::fault::Outcome;
use crate::graph::{Purpose, first_added_input};
use crate::instance::Instance;
use crate::passes::{Passes, Variant};
use crate::plan::Goal;
use crate::rewrite::By;

/// The two derivatives of `trace(M H(x))`.
pub(super) struct Derivatives {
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
    pub fn new(instance: &Instance) -> Outcome<Derivatives> {
        let compile = |by| -> Outcome<Executable> {
            let graph = instance.trace_everywhere(Purpose::Rewriting)?.graph;
            let mut passes = Passes::new(instance.options);
            let (executable, _) = passes.run(graph, Goal::Density, Variant::Curvature(by))?;
            Ok(executable)
        };
        Ok(Derivatives {
            hessian: compile(By::Matrix)?,
            contraction: compile(By::Point)?,
            matrix: first_added_input(instance.dimension()),
        })
    }
}

impl Curvature {
    pub(super) fn new(code: Arc<Derivatives>) -> Curvature {
        Curvature {
            hessian: code.hessian.memory(),
            contraction: code.contraction.memory(),
            code,
        }
    }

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
        for (entry, weight) in doubled.iter_mut().zip(weights) {
            *entry = 2.0 * weight;
        }
        for entry in doubled.iter_mut().step_by(point.len() + 1) {
            *entry *= 0.5;
        }
        if !executable.run(&mut self.contraction) {
            return gradient.fill(f64::NAN);
        }
        gradient.copy_from_slice(&self.contraction.workspace[executable.adjoint..][..point.len()]);
    }
}
