//! The 16-point Gauss-Legendre rule on (0, 1).

use std::f64::consts::PI;
use std::sync::LazyLock;

use crate::scalar::dual::Dual;

const POINTS: usize = 16;

/// Nodes and weights, by Newton's method on the Legendre polynomial.
static RULE: LazyLock<[(f64, f64); POINTS]> = LazyLock::new(|| {
    let n = POINTS as f64;
    std::array::from_fn(|index| {
        let mut x = -libm::cos(PI * (index as f64 + 0.75) / (n + 0.5));
        let mut slope = 0.0;
        for _ in 0..6 {
            let (previous, value) =
                (1..POINTS)
                    .map(|k| k as f64)
                    .fold((1.0, x), |(previous, value), k| {
                        (
                            value,
                            ((2.0 * k + 1.0) * x * value - k * previous) / (k + 1.0),
                        )
                    });
            slope = n * (x * value - previous) / (x * x - 1.0);
            x -= value / slope;
        }
        (0.5 + 0.5 * x, 1.0 / ((1.0 - x * x) * slope * slope))
    })
});

/// Numbered from 1.
fn point(number: f64) -> (f64, f64) {
    RULE.get((number as usize).wrapping_sub(1))
        .copied()
        .unwrap_or((f64::NAN, f64::NAN))
}

pub fn node(number: f64) -> f64 {
    point(number).0
}

pub fn weight(number: f64) -> f64 {
    point(number).1
}

/// The integral from 0 to `length`, in equal panels.
pub fn integrate<const N: usize>(
    length: f64,
    panels: u32,
    integrand: impl Fn(f64) -> Dual<N>,
) -> Dual<N> {
    let width = length / f64::from(panels);
    let mut sum = Dual::from(0.0);
    for panel in (0..panels).map(f64::from) {
        sum = RULE.iter().fold(sum, |sum, &(node, weight)| {
            sum + integrand((panel + node) * width) * weight
        });
    }
    sum * width
}
