//! Reshaping a call of a product of matrices for speed.

use std::ops::Range;
use std::sync::Arc;

use super::{RoutineCall, RoutineInput};
use crate::routine::dense::Dense;
use crate::routine::design::Design;
use crate::routine::{Operation, Routine, parts};

/// Each part of a product lays the right factor out anew, so it needs many rows.
const FEWEST_ROWS: usize = 128;

impl RoutineCall {
    /// A product of data with a vector gets the data laid out for it.
    pub(super) fn packed(mut self) -> RoutineCall {
        if let Some(design) = self.design() {
            self.operation = Operation::Design(Arc::new(design));
            self.inputs.remove(0);
        }
        self
    }

    /// Likewise, and a large product becomes a call for each run of its rows, so
    /// that threads can share it.
    pub(super) fn into_parts(self) -> Vec<RoutineCall> {
        let mut next = self.output.start;
        let mut call = |operation: Operation, inputs| {
            let output = next..next + operation.routine().outputs();
            next = output.end;
            RoutineCall {
                operation,
                inputs,
                output,
            }
        };
        if let Some(design) = self.design() {
            let part = |part| call(Operation::Design(Arc::new(part)), self.inputs[1..].into());
            return design.into_parts().into_iter().map(part).collect();
        }
        let Operation::Dense(product @ Dense::Matmul { rows, inner, cols }) = self.operation else {
            return vec![self];
        };
        let count = parts::count(product.cost()).min(rows / FEWEST_ROWS);
        if count < 2
            || product.outputs() == 0
            || matches!(self.inputs[0], RoutineInput::Scattered(_))
        {
            return vec![self];
        }
        let part = |part: usize| {
            let [first, end] = [part, part + 1].map(|edge| rows * edge / count);
            let rows = end - first;
            let left = self.inputs[0].slice(first * inner..end * inner);
            let product = Dense::Matmul { rows, inner, cols };
            call(
                Operation::Dense(product),
                vec![left, self.inputs[1].clone()],
            )
        };
        (0..count).map(part).collect()
    }

    fn design(&self) -> Option<Design> {
        match (&self.operation, self.inputs.first()?) {
            (
                Operation::Dense(Dense::Matmul { inner, cols: 1, .. }),
                RoutineInput::Data(matrix),
            ) => Design::new(matrix, *inner),
            _ => None,
        }
    }
}

impl RoutineInput {
    /// Some elements of one that is not scattered.
    fn slice(&self, places: Range<usize>) -> RoutineInput {
        match self {
            RoutineInput::Data(numbers) => RoutineInput::Data(Arc::new(numbers[places].into())),
            RoutineInput::Range(slots) => {
                RoutineInput::Range(slots.start + places.start..slots.start + places.end)
            }
            RoutineInput::Scattered(_) => unreachable!("it is not cut"),
        }
    }
}
