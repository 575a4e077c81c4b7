//! A product that a program repeats for each row, as one product of matrices.
//!
//! `X[n] * W` and `W * x[n]` read all of `W` for little work, and pay for a
//! call each time. Outside a recurrence no row waits for another, so the rows
//! are stacked. Their results already lie side by side, in the same order.

use std::ops::Range;

use crate::graph::{Column, Invocation, Site, SiteKind};
use crate::routine::Operation;
use crate::routine::dense::Dense;
use crate::value::Scalar;

/// With fewer rows, laying out the shared matrix costs more than it saves.
const FEWEST_ROWS: usize = 8;

/// One product, whose results are the rows `rows` of a site.
pub struct Stacked {
    pub operation: Operation,
    pub factors: [Column; 2],
    pub rows: Range<usize>,
}

impl Stacked {
    /// Whether two calls are products of one shape with a factor in common.
    pub fn are_alike(a: &Invocation, b: &Invocation) -> bool {
        let mut inputs = a.inputs.iter().zip(&b.inputs);
        matches!(a.operation, Operation::Dense(Dense::Matmul { .. }))
            && a.operation.is_same(&b.operation)
            && inputs.any(|(a, b)| a == b)
    }

    /// Of calls that [are alike](Stacked::are_alike), whose inputs are in
    /// `column`.
    pub fn of_calls(column: &Column, calls: &[Invocation]) -> Option<Stacked> {
        let Operation::Dense(Dense::Matmul { rows, inner, cols }) = calls[0].operation else {
            return None;
        };
        let shared = |side: usize| {
            let first = &calls[0].inputs[side];
            let is_shared = calls.iter().all(|call| call.inputs[side] == *first);
            (is_shared && calls.len() >= FEWEST_ROWS).then(|| first.clone())
        };
        let read = |at| column.get(at);
        let stack = |side: usize| {
            let places = calls.iter().flat_map(|call| call.inputs[side].clone());
            places.map(read).collect::<Column>()
        };
        let results = calls[0].rows.start..calls[calls.len() - 1].rows.end;
        if let Some(right) = shared(1) {
            return Stacked::new([stack(0), right.map(read).collect()], cols, results);
        }
        // `W * x` is `x' * W'`. A sparse `W` is better off without its zeros.
        let left = shared(0).filter(|_| cols == 1)?;
        let zeros = left.clone().filter(|&at| read(at) == Scalar::ZERO).count();
        (2 * zeros <= left.len()).then_some(())?;
        let transposed = (0..inner).flat_map(|col| left.clone().skip(col).step_by(inner));
        Stacked::new([stack(1), transposed.map(read).collect()], rows, results)
    }

    /// Of a site of long dot products that all have one side in common.
    pub fn of_sums(site: &Site) -> Option<Stacked> {
        let SiteKind::Sums { ends } = &site.kind else {
            return None;
        };
        let inner = *ends.first()?;
        let are_even = (1..).zip(ends).all(|(count, &end)| end == count * inner);
        (are_even && ends.len() >= FEWEST_ROWS).then_some(())?;
        let repeats = |column: &Column| {
            !column.is_data()
                && (inner..column.len()).all(|at| column.get(at) == column.get(at - inner))
        };
        let side = site.columns.iter().position(repeats)?;
        let vector = site.columns[side].iter().take(inner).collect();
        // Rows of symbols would have to be stored, where a sum computes them in
        // place.
        let matrix = Some(&site.columns[1 - side]).filter(|it| it.is_data())?;
        Stacked::new([matrix.clone(), vector], 1, 0..ends.len())
    }

    /// `None` if a row has data that are not finite. Its result may be unused,
    /// and must then stay out of the gradient.
    fn new(factors: [Column; 2], cols: usize, rows: Range<usize>) -> Option<Stacked> {
        let is_finite = |entry: Scalar| entry.number().is_none_or(f64::is_finite);
        factors[0].iter().all(is_finite).then_some(())?;
        Some(Stacked {
            operation: Operation::Dense(Dense::Matmul {
                rows: rows.len().checked_div(cols)?,
                inner: factors[1].len() / cols,
                cols,
            }),
            factors,
            rows,
        })
    }
}
