//! Discrete Fourier transforms of any length, in O(n log n), by RustFFT.

use std::sync::Arc;

use pulp::bytemuck::{cast_slice, cast_slice_mut};
use rustfft::num_complex::Complex64;
use rustfft::{Fft, FftDirection, FftPlannerScalar};

use super::{Backward, Routine};
use crate::fault::Outcome;

/// The unscaled transform of each row of a complex matrix.
pub struct Fourier {
    rows: usize,
    transform: Arc<dyn Fft<f64>>,
    /// The transform in the other direction.
    adjoint: Arc<dyn Fft<f64>>,
}

impl Fourier {
    /// A row is not empty.
    pub fn new(rows: usize, len: usize, is_inverse: bool) -> Fourier {
        let direction = if is_inverse {
            FftDirection::Inverse
        } else {
            FftDirection::Forward
        };
        let mut planner = FftPlannerScalar::new();
        Fourier {
            rows,
            transform: planner.plan_fft(len, direction),
            adjoint: planner.plan_fft(len, direction.opposite_direction()),
        }
    }
}

impl Routine for Fourier {
    fn outputs(&self) -> usize {
        2 * self.rows * self.transform.len()
    }

    /// A row for the backward pass to transform, and what RustFFT asks for.
    fn scratch(&self) -> usize {
        let forward = self.transform.get_inplace_scratch_len();
        let backward = self.adjoint.len() + self.adjoint.get_inplace_scratch_len();
        2 * forward.max(backward)
    }

    fn forward(&self, inputs: &[&[f64]], output: &mut [f64], scratch: &mut [f64]) -> Outcome<()> {
        let scratch = cast_slice_mut(&mut scratch[..self.scratch()]);
        output.copy_from_slice(inputs[0]);
        self.transform
            .process_with_scratch(cast_slice_mut(output), scratch);
        Ok(())
    }

    fn backward(&self, pass: Backward<'_>, _: usize, adjoint: &mut [f64]) {
        let len = self.adjoint.len();
        let scratch: &mut [Complex64] = cast_slice_mut(&mut pass.scratch[..self.scratch()]);
        let (row, scratch) = scratch.split_at_mut(len);
        let seeds = pass.output_adjoint.chunks_exact(2 * len);
        for (seed, sums) in seeds.zip(adjoint.chunks_exact_mut(2 * len)) {
            row.copy_from_slice(cast_slice(seed));
            self.adjoint.process_with_scratch(row, scratch);
            super::dense::add_scaled(sums, 1.0, cast_slice(row));
        }
    }
}
