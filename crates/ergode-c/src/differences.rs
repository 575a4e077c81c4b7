//! Second derivatives as central differences of the gradient, which is what
//! BridgeStan gives by default. They exist for every program that has a gradient.

use crate::Outcome;
use crate::boundary::silently;
use crate::model::Worker;

/// The Hessian at the worker's point, times `vector`.
pub fn hessian_times(worker: &mut Worker, vector: &[f64]) -> Outcome<Vec<f64>> {
    let centre = worker.point.clone();
    // This balances the error of the formula against that of rounding. It is a
    // share of the size of the coordinate that moves most for its size.
    let relative = |(x, v): (&f64, &f64)| v.abs() / x.abs().max(1.0);
    let fastest = centre.iter().zip(vector).map(relative).fold(0.0, f64::max);
    let step = f64::EPSILON.cbrt() / if fastest > 0.0 { fastest } else { 1.0 };
    let mut gradient_at = |step: f64| -> Outcome<Vec<f64>> {
        for (index, coordinate) in worker.point.iter_mut().enumerate() {
            *coordinate = centre[index] + step * vector[index];
        }
        silently(|| worker.evaluate(true))?;
        Ok(worker.gradient.clone())
    };
    let ahead = gradient_at(step)?;
    let behind = gradient_at(-step)?;
    worker.point = centre;
    let slope = |(ahead, behind): (&f64, &f64)| (ahead - behind) / (2.0 * step);
    Ok(ahead.iter().zip(&behind).map(slope).collect())
}

/// The Hessian at the worker's point. It is exactly symmetric.
pub fn hessian(worker: &mut Worker) -> Outcome<Vec<f64>> {
    let dimension = worker.point.len();
    let entries = dimension.saturating_mul(dimension);
    ergode_compile::require_memory(entries.saturating_mul(size_of::<f64>()))
        .map_err(|why| format!("the Hessian {why}"))?;
    let mut hessian = vec![0.0; entries];
    for row in 0..dimension {
        let mut axis = vec![0.0; dimension];
        axis[row] = 1.0;
        for (column, entry) in hessian_times(worker, &axis)?.into_iter().enumerate() {
            hessian[row * dimension + column] += entry / 2.0;
            hessian[column * dimension + row] += entry / 2.0;
        }
    }
    Ok(hessian)
}
