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
        let (values, order) = (inputs[0], &mut scratch[..self.len]);
        order
            .iter_mut()
            .zip(0..)
            .for_each(|(place, index)| *place = f64::from(index));
        order.sort_by(|&a, &b| {
            let (a, b) = (values[a as usize], values[b as usize]);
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
            moves.for_each(|(&place, part)| adjoint[place as usize] += part);
        }
    }
}
