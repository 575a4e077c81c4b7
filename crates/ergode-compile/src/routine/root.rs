//! A root of a system of equations, by Powell's dogleg method with exact
//! Jacobians.
//!
//! It takes Newton's step where that brings the residual down, and otherwise a
//! shorter one that bends towards steepest descent. The derivative of the root
//! comes from the implicit function theorem.

use super::callback::Callback;
use super::dense::{Dense, add_scaled, dot, length};
use super::{Backward, Routine, require_finite};
use crate::fault::{Outcome, Severity};
use crate::resources::interrupt;

/// The search ends with a Newton step that is this small a part of the point.
/// The error left is about its square, so the root is smooth in the arguments,
/// whatever the guess.
const LAST_STEP: f64 = 1e-9;

/// The inputs are the guess and the arguments.
pub struct Root {
    pub system: Callback,
    /// The longest residual that counts as zero.
    pub tolerance: f64,
    pub max_steps: u64,
}

/// Vectors of one value for each unknown.
const VECTORS: usize = 6;

impl Root {
    fn solver(&self) -> Dense {
        Dense::Solve {
            n: self.outputs(),
            cols: 1,
        }
    }

    /// The residual and its Jacobian by the unknowns.
    fn linearised<'a>(&self, workspace: &'a [f64]) -> (&'a [f64], &'a [f64]) {
        let n = self.outputs();
        workspace[self.system.layout.inputs()..][..n + n * n].split_at(n)
    }

    /// Moves `root` until no step helps. The workspace holds the system there,
    /// before and after.
    fn search(&self, root: &mut [f64], scratch: &mut [f64]) -> Outcome<()> {
        let n = root.len();
        let (workspace, rest) = scratch.split_at_mut(self.system.workspace);
        let (factors, rest) = rest.split_at_mut(self.solver().scratch());
        let mut vectors = rest.chunks_exact_mut(n);
        let [residual, scales, newton, descent, step, image]: [_; VECTORS] =
            std::array::from_fn(|_| vectors.next().expect("the scratch space has room"));
        let mut radius = f64::INFINITY;
        scales.fill(0.0);
        for _ in 0..self.max_steps {
            interrupt::check();
            let (found, jacobian) = self.linearised(workspace);
            residual.copy_from_slice(found);
            self.solver()
                .forward(&[jacobian, residual], newton, factors)?;
            if length(newton) <= LAST_STEP * length(root) {
                add_scaled(root, -1.0, newton);
                workspace[..n].copy_from_slice(root);
                return self.system.run(workspace, true);
            }
            // Lengths are measured with each unknown scaled by its effect, so
            // its unit does not matter.
            for j in 0..n {
                let column = || jacobian[j..].iter().step_by(n);
                scales[j] = column().fold(scales[j], |scale, entry| scale.max(entry.abs()));
                let slope: f64 = column().zip(&*residual).map(|(entry, f)| entry * f).sum();
                descent[j] = if slope == 0.0 {
                    0.0
                } else {
                    slope / scales[j] / scales[j]
                };
            }
            for (x, row) in image.iter_mut().zip(jacobian.chunks_exact(n)) {
                *x = dot(row, descent);
            }
            let best = dot(image, residual) / dot(image, image);
            for x in descent.iter_mut() {
                *x *= best;
            }
            let before = dot(residual, residual);
            loop {
                let taken = dogleg(newton, descent, scales, radius, step);
                let rows = self.linearised(workspace).1.chunks_exact(n).zip(&*residual);
                let expected: f64 = rows.map(|(row, f)| (f - dot(row, step)).powi(2)).sum();
                (0..n).for_each(|i| workspace[i] = root[i] - step[i]);
                if !taken.is_finite() || workspace[..n] == *root {
                    workspace[..n].copy_from_slice(root);
                    return self.system.run(workspace, true);
                }
                self.system.run(workspace, false)?;
                let found = self.linearised(workspace).0;
                let gain = before - dot(found, found);
                radius = if gain > 0.1 * (before - expected) {
                    radius.max(2.0 * taken)
                } else {
                    0.5 * taken
                };
                if gain > 1e-4 * (before - expected).max(0.0) {
                    break;
                }
            }
            root.copy_from_slice(&workspace[..n]);
            self.system.run(workspace, true)?;
        }
        Ok(())
    }
}

/// Sets `step` to the point where the path through `descent` to `newton` leaves
/// the radius, or to its end, and returns the step's length. Where the Jacobian
/// is singular, the path ends at `descent`.
fn dogleg(newton: &[f64], descent: &[f64], scales: &[f64], radius: f64, step: &mut [f64]) -> f64 {
    let inner = |x: &[f64], y: &[f64]| {
        x.iter()
            .zip(y)
            .zip(scales)
            .map(|((x, y), s)| x * s * y * s)
            .sum::<f64>()
    };
    let whole = inner(newton, newton).sqrt();
    let first = inner(descent, descent).sqrt();
    if whole <= radius && whole.is_finite() {
        step.copy_from_slice(newton);
        return whole;
    }
    if first >= radius || !whole.is_finite() {
        for (step, x) in step.iter_mut().zip(descent) {
            *step = x * (radius / first).min(1.0);
        }
        return if first > radius { radius } else { first };
    }
    (0..step.len()).for_each(|i| step[i] = newton[i] - descent[i]);
    let along = inner(descent, step);
    let room = radius * radius - first * first;
    let share = room / (along + (along * along + room * inner(step, step)).sqrt());
    for (step, x) in step.iter_mut().zip(descent) {
        *step = x + share * *step;
    }
    if share.is_finite() { radius } else { f64::NAN }
}

impl Routine for Root {
    fn outputs(&self) -> usize {
        self.system.layout.states
    }

    fn scratch(&self) -> usize {
        self.system.workspace + self.solver().scratch() + VECTORS * self.outputs()
    }

    fn forward(&self, inputs: &[&[f64]], root: &mut [f64], scratch: &mut [f64]) -> Outcome<()> {
        require_finite("the solver's initial guess", inputs[0])?;
        root.copy_from_slice(inputs[0]);
        scratch[..root.len()].copy_from_slice(root);
        self.system.bind(scratch, inputs[1]);
        self.system.run(scratch, true)?;
        self.search(root, scratch)?;
        match length(self.linearised(scratch).0) {
            left if left <= self.tolerance => Ok(()),
            left => Err(Severity::Reject.fault(format!(
                "the solver found no root within {} steps: the residual's norm is {left}, but must be at most {}",
                self.max_steps, self.tolerance
            ))),
        }
    }

    /// The root moves by minus the Jacobian by the arguments, divided by that
    /// by the unknowns.
    fn backward(&self, pass: Backward<'_>, input: usize, adjoint: &mut [f64]) {
        if input == 0 {
            return;
        }
        let n = self.outputs();
        let (workspace, rest) = pass.scratch.split_at_mut(self.system.workspace);
        let (factors, rest) = rest.split_at_mut(self.solver().scratch());
        let transposed = &mut vec![0.0; n * n];
        let weights = &mut rest[..n];
        let (jacobian, by_argument) = workspace[self.system.layout.inputs() + n..].split_at(n * n);
        (0..n * n).for_each(|at| transposed[at] = jacobian[at % n * n + at / n]);
        self.solver()
            .forward(&[transposed, pass.output_adjoint], weights, factors)
            .expect("it never rejects");
        for (i, weight) in weights.iter().enumerate() {
            add_scaled(adjoint, -weight, &by_argument[i * adjoint.len()..]);
        }
    }
}
