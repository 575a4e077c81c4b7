//! Higher derivatives of a likelihood that has only a gradient, by five-point
//! differences. Blocks don't interact, so each difference serves them all.

use super::Likelihood;
use super::root::Root;
use crate::fault::Outcome;
use crate::routine::dense::add_scaled;

/// The steps of first and of second differences, in standard deviations, but
/// never more than this in the latent values' own units. They balance rounding
/// against truncation.
const FIRST_STEP: f64 = 2e-3;
const SECOND_STEP: f64 = 1e-2;

/// Multiples of a step, each with its weight.
const FIRST: [(f64, f64); 4] = [(-2.0, 1.0), (-1.0, -8.0), (1.0, 8.0), (2.0, -1.0)];
const SECOND: [(f64, f64); 5] = [
    (-2.0, -1.0),
    (-1.0, 16.0),
    (0.0, -30.0),
    (1.0, 16.0),
    (2.0, -1.0),
];
const DIVISOR: f64 = 12.0;

/// How often the steps may be shortened to suit the Hessian that they find.
const MAX_PASSES: usize = 4;

/// Gives a likelihood's other two methods from its `gradient`.
pub struct Differences<'a> {
    pub likelihood: &'a mut dyn Likelihood,
    pub block: usize,
    /// The length of a gradient.
    pub variables: usize,
}

impl Differences<'_> {
    pub fn hessian(
        &mut self,
        point: &[f64],
        deviations: &[f64],
        blocks: &mut [f64],
    ) -> Outcome<()> {
        let block = self.block;
        let mut steps: Vec<_> = deviations.iter().map(|&x| FIRST_STEP * unit(x)).collect();
        for _ in 0..MAX_PASSES {
            for column in 0..block {
                let mut direction = vec![0.0; steps.len()];
                for i in (column..steps.len()).step_by(block) {
                    direction[i] = steps[i];
                }
                let mut change = vec![0.0; self.variables];
                self.add(&mut change, 1.0, &FIRST, point, &direction)?;
                for i in 0..steps.len() {
                    blocks[i * block + column] = change[i] / steps[i - i % block + column];
                }
            }
            let mut is_settled = true;
            for (i, step) in steps.iter_mut().enumerate() {
                let suited = FIRST_STEP / blocks[i * block + i % block].abs().sqrt();
                if *step > 4.0 * suited && suited > 0.0 {
                    *step = suited;
                    is_settled = false;
                }
            }
            if is_settled {
                break;
            }
        }
        Ok(())
    }

    /// The trace is a sum of second derivatives along the rows of a square root
    /// of the weights.
    pub fn contract(
        &mut self,
        point: &[f64],
        weights: &[f64],
        direction: &[f64],
        gradient: &mut [f64],
    ) -> Outcome<()> {
        let block = self.block;
        let n = direction.len();
        gradient.fill(0.0);
        let deviation = |i: usize| weights[i * block + i % block].sqrt();
        let reach = (0..n).map(|i| direction[i].abs() / unit(deviation(i)));
        let reach = reach.fold(0.0, f64::max);
        if reach > 0.0 {
            let step = FIRST_STEP / reach;
            let scaled: Vec<_> = direction.iter().map(|x| step * x).collect();
            self.add(gradient, step.recip(), &FIRST, point, &scaled)?;
        }

        let step = SECOND_STEP / (0..n).map(deviation).fold(1.0, f64::max);
        let mut root = Root::new(weights, block);
        root.drop_negative();
        let mut directions = vec![0.0; block * n];
        let mut counts = vec![0; n];
        for (start, row) in root.iter() {
            add_scaled(&mut directions[counts[start] * n + start..], step, row);
            counts[start] += 1;
        }
        for direction in directions.chunks_exact(n) {
            self.add(gradient, (step * step).recip(), &SECOND, point, direction)?;
        }
        Ok(())
    }

    /// Adds a multiple of a difference of gradients along a direction.
    fn add(
        &mut self,
        total: &mut [f64],
        scale: f64,
        stencil: &[(f64, f64)],
        point: &[f64],
        direction: &[f64],
    ) -> Outcome<()> {
        let mut gradient = vec![0.0; self.variables];
        for &(multiple, weight) in stencil {
            let mut moved = point.to_vec();
            add_scaled(&mut moved, multiple, direction);
            self.likelihood.gradient(&moved, &mut gradient)?;
            add_scaled(total, scale * weight / DIVISOR, &gradient);
        }
        Ok(())
    }
}

/// What a step is a part of, given a standard deviation.
fn unit(deviation: f64) -> f64 {
    if deviation > 0.0 {
        deviation.min(1.0)
    } else {
        1.0
    }
}
