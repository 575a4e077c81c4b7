//! Sorting. Ties keep their order, and NaN comes last.

use super::{Backward, Routine};
use crate::fault::Outcome;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sort {
    pub len: usize,
    /// Whether the result is where each value came from, counted from 1, and
    /// not the value.
    pub gives_order: bool,
}

impl Routine for Sort {
    fn outputs(&self) -> usize {
        self.len
    }

    fn scratch(&self) -> usize {
        self.len
    }

    fn forward(&self, inputs: &[&[f64]], output: &mut [f64], scratch: &mut [f64]) -> Outcome<()> {
        let values = inputs[0];
        let order = &mut scratch[..self.len];
        for (place, index) in order.iter_mut().zip(0..) {
            *place = f64::from(index);
        }
        order.sort_by(|&a, &b| {
            let a = values[a as usize];
            let b = values[b as usize];
            a.partial_cmp(&b)
                .unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
        });
        for (result, &place) in output.iter_mut().zip(&*order) {
            *result = if self.gives_order {
                place + 1.0
            } else {
                values[place as usize]
            };
        }
        Ok(())
    }

    fn backward(&self, pass: Backward<'_>, _: usize, adjoint: &mut [f64]) {
        if !self.gives_order {
            let moves = pass.scratch.iter().zip(pass.output_adjoint);
            for (&place, part) in moves {
                adjoint[place as usize] += part;
            }
        }
    }
}
