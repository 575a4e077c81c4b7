//! The target in the coordinates of one block of its field.

use crate::error::Error;
use crate::probe::Probe;
use crate::target::Field;

pub(super) struct Frame<'a, 'b> {
    pub probe: &'a mut Probe<'b>,
    pub field: &'a mut dyn Field,
    /// Whether there are other blocks. The field's coordinates then know
    /// nothing of where those are, and are shifted by a step of Newton's.
    pub has_others: bool,
    shift: Vec<f64>,
    /// Of the latest evaluation.
    pub point: Vec<f64>,
    pub gradient: Vec<f64>,
    shifted: Vec<f64>,
    /// Whether a `z` has led to no point.
    pub has_left: bool,
}

impl<'a, 'b> Frame<'a, 'b> {
    pub fn new(probe: &'a mut Probe<'b>, field: &'a mut dyn Field, blocks: usize) -> Self {
        Frame {
            point: vec![0.0; probe.dimension()],
            gradient: vec![0.0; probe.dimension()],
            probe,
            field,
            has_others: blocks > 1,
            shift: Vec::new(),
            shifted: Vec::new(),
            has_left: false,
        }
    }

    /// Goes into a block as [`Field::enter`] does. Newton's step is taken at the
    /// `anchor`, so that it doesn't depend on the hyperparameters that will move.
    pub fn enter(
        &mut self,
        block: usize,
        len: usize,
        anchor: &[f64],
        point: &[f64],
    ) -> Result<bool, Error> {
        self.shift.clear();
        if !self.field.enter(block, point) {
            return Ok(false);
        }
        if self.has_others {
            let mut shift = vec![0.0; len];
            if self.field.propose(anchor) && self.height(&shift)?.is_finite() {
                self.pull(&mut shift);
                self.shift = shift;
            }
            self.field.retract();
        }
        Ok(true)
    }

    /// The `z` of the point that the field entered.
    pub fn standardise(&mut self, len: usize) -> Vec<f64> {
        let mut z = vec![0.0; len];
        self.field.standardise(&mut z);
        z.iter_mut()
            .zip(&self.shift)
            .for_each(|(z, shift)| *z -= shift);
        z
    }

    /// Returns whether the point is finite.
    pub fn place(&mut self, z: &[f64]) -> bool {
        if self.shift.is_empty() {
            self.field.place(z, &mut self.point);
        } else {
            self.shifted.clear();
            self.shifted
                .extend(z.iter().zip(&self.shift).map(|(z, shift)| z + shift));
            self.field.place(&self.shifted, &mut self.point);
        }
        let is_finite = are_finite(&self.point);
        self.has_left |= !is_finite;
        is_finite
    }

    /// The joint log density of `z` and the hyperparameters.
    pub fn evaluate(&mut self, z: &[f64]) -> Result<f64, Error> {
        if !self.place(z) {
            return Ok(f64::NEG_INFINITY);
        }
        Ok(self.probe.evaluate(&self.point, Some(&mut self.gradient))? + self.field.log_jacobian())
    }

    /// The same, with no gradient.
    pub fn value(&mut self, z: &[f64]) -> Result<f64, Error> {
        if !self.place(z) {
            return Ok(f64::NEG_INFINITY);
        }
        Ok(self.probe.evaluate(&self.point, None)? + self.field.log_jacobian())
    }

    /// The gradient by `z` of the latest evaluation. It can be had once.
    pub fn pull(&mut self, by_z: &mut [f64]) {
        self.field.pull(&mut self.gradient, by_z);
    }

    /// Like `evaluate`, but minus infinity where a chain could not go on.
    pub fn height(&mut self, z: &[f64]) -> Result<f64, Error> {
        let height = self.evaluate(z)?;
        let is_finite = height.is_finite() && are_finite(&self.gradient);
        Ok(if is_finite { height } else { f64::NEG_INFINITY })
    }
}

/// It has no early exit, so that it runs in vector lanes.
fn are_finite(values: &[f64]) -> bool {
    values.iter().fold(true, |all, it| all & it.is_finite())
}
