//! Reading a table at offsets that are only known at run time.

use super::{Backward, Routine};
use crate::fault::Outcome;

/// Its inputs are a table that is not empty and this many offsets. An offset
/// out of range reads the nearest end: it is on an untaken side, or a check has
/// fired.
#[derive(Debug, Clone, Copy)]
pub struct Take(pub usize);

fn places<'a>(inputs: &[&'a [f64]]) -> impl Iterator<Item = usize> + use<'a> {
    let last = inputs[0].len() - 1;
    inputs[1]
        .iter()
        .map(move |&offset| (offset as usize).min(last))
}

impl Routine for Take {
    fn outputs(&self) -> usize {
        self.0
    }

    fn forward(&self, inputs: &[&[f64]], output: &mut [f64], _: &mut [f64]) -> Outcome<()> {
        for (value, place) in output.iter_mut().zip(places(inputs)) {
            *value = inputs[0][place];
        }
        Ok(())
    }

    fn backward(&self, pass: Backward<'_>, input: usize, adjoint: &mut [f64]) {
        if input == 0 {
            for (place, part) in places(pass.inputs).zip(pass.output_adjoint) {
                adjoint[place] += part;
            }
        }
    }
}
