//! Seeing the rows of long sums and of matrix products as dot products, and
//! matrices as sums of data.

use super::{Graph, Site, SiteKind};
use crate::routine::Operation;
use crate::routine::dense::Dense;
use crate::value::{Scalar, Symbol};

/// The most atoms that a matrix may be affine in, and the most operations that
/// are looked through for one entry.
const MOST_ATOMS: usize = 3;
const MOST_STEPS: usize = 12;

/// Evenly spaced elements of one of a site's columns.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Stretch {
    column: usize,
    start: usize,
    stride: usize,
    pub len: usize,
}

impl Site {
    /// The two sides of a row that is a dot product of stretches.
    pub(super) fn factors(&self, row: usize) -> Option<[Stretch; 2]> {
        match &self.kind {
            SiteKind::Sums { ends } => {
                let segment = Site::segment(ends, row);
                Some([0, 1].map(|column| Stretch {
                    column,
                    start: segment.start,
                    stride: 1,
                    len: segment.len(),
                }))
            }
            SiteKind::Routine(calls) => {
                let call = Site::call_of(calls, row);
                let Operation::Dense(Dense::Matmul { inner, cols, .. }) = call.operation else {
                    return None;
                };
                let i = (row - call.rows.start) / cols;
                let j = (row - call.rows.start) % cols;
                let sides = [
                    (call.inputs[0].start + i * inner, 1),
                    (call.inputs[1].start + j, cols),
                ];
                Some(sides.map(|(start, stride)| Stretch {
                    column: 0,
                    start,
                    stride,
                    len: inner,
                }))
            }
            _ => None,
        }
    }

    pub(super) fn element(&self, stretch: Stretch, index: usize) -> Scalar {
        self.columns[stretch.column].get(stretch.start + index * stretch.stride)
    }
}

impl Graph {
    /// The few *atoms* that some entries are affine in, such as 1 and `rho` for
    /// `I - rho W`, with their coefficients.
    pub(super) fn split_by_atoms(&self, entries: &[Scalar]) -> Option<Vec<(Scalar, Vec<f64>)>> {
        entries
            .iter()
            .any(|entry| entry.is_symbol())
            .then_some(())?;
        let mut parts = Vec::<(Scalar, Vec<f64>)>::new();
        let mut pending = Vec::new();
        for (place, &entry) in entries.iter().enumerate() {
            pending.push((entry, 1.0));
            for step in 0.. {
                let Some((scalar, factor)) = pending.pop() else {
                    break;
                };
                let start = pending.len();
                let (atom, coefficient) = match scalar.symbol() {
                    _ if step > MOST_STEPS => return None,
                    None => (Scalar::ONE, factor * scalar.as_number()),
                    Some(Symbol { site, row })
                        if self.sites[site as usize].linear_parts(row as usize, &mut pending) =>
                    {
                        pending[start..]
                            .iter_mut()
                            .for_each(|(_, inner)| *inner *= factor);
                        continue;
                    }
                    Some(_) => (scalar, factor),
                };
                let part = parts
                    .iter()
                    .position(|(known, _)| *known == atom)
                    .unwrap_or(parts.len());
                if part == parts.len() {
                    parts.push((part < MOST_ATOMS).then(|| (atom, Vec::new()))?);
                }
                parts[part].1.resize(place + 1, 0.0);
                parts[part].1[place] += coefficient;
            }
        }
        parts
            .iter_mut()
            .for_each(|(_, coefficients)| coefficients.resize(entries.len(), 0.0));
        Some(parts)
    }
}
