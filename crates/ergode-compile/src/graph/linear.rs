//! Seeing a row as a linear combination, the rows of long sums and of matrix
//! products as dot products, and a matrix as a sum of matrices of data.

use super::{Graph, Site, SiteKind};
use crate::routine::Operation;
use crate::routine::dense::Dense;
use crate::scalar::Op;
use crate::value::{Scalar, Symbol};

/// The most atoms that a matrix may be affine in, and the most operations that
/// are looked through for one entry.
const MOST_ATOMS: usize = 3;
const MOST_STEPS: usize = 12;

/// Evenly spaced elements of one of a site's columns.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stretch {
    column: usize,
    start: usize,
    stride: usize,
    pub len: usize,
}

impl Site {
    /// Appends the parts of a row that is a sum of scalars with known factors,
    /// or returns false.
    #[inline]
    pub fn linear_parts(&self, row: usize, parts: &mut Vec<(Scalar, f64)>) -> bool {
        let columns = &self.columns;
        let start = parts.len();
        let operand = |index: usize| columns[index].get(row);
        let mut product = |a: Scalar, b: Scalar| {
            let part = b
                .number()
                .map(|factor| (a, factor))
                .or_else(|| a.number().map(|factor| (b, factor)));
            part.filter(|(_, factor)| factor.is_finite())
                .map(|part| parts.push(part))
                .is_some()
        };
        let plus = Scalar::ONE;
        let minus = Scalar::from(-1.0);
        let linear = match &self.kind {
            SiteKind::Op(Op::Add) | SiteKind::Fold(Op::Add) => {
                (0..columns.len()).all(|index| product(operand(index), plus))
            }
            SiteKind::Op(Op::Subtract) => product(operand(0), plus) && product(operand(1), minus),
            SiteKind::Op(Op::NEGATE) => product(operand(0), minus),
            SiteKind::Op(Op::Multiply) | SiteKind::Dot => {
                let half = columns.len() / 2;
                (0..half).all(|index| product(operand(index), operand(half + index)))
            }
            SiteKind::Op(Op::Divide) => operand(1)
                .number()
                .is_some_and(|by| product(operand(0), by.recip().into())),
            SiteKind::Sums { ends } => {
                Site::segment(ends, row).all(|at| product(columns[0].get(at), columns[1].get(at)))
            }
            _ => false,
        };
        if !linear {
            parts.truncate(start);
        }
        linear
    }

    /// The two sides of a row that is a dot product of stretches.
    pub fn sides(&self, row: usize) -> Option<[Stretch; 2]> {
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

    /// The operands that a row's value depends on. A row of a product has all
    /// of the first side and then all of the second.
    pub fn dependencies(&self, row: usize) -> Vec<Scalar> {
        let Some(sides) = self.sides(row) else {
            return self.operands(row);
        };
        let elements = |side: Stretch| (0..side.len).map(move |at| self.element(side, at));
        sides.into_iter().flat_map(elements).collect()
    }

    pub fn element(&self, stretch: Stretch, index: usize) -> Scalar {
        self.columns[stretch.column].get(stretch.start + index * stretch.stride)
    }
}

impl Graph {
    /// The few *atoms* that some entries are affine in, such as 1 and `rho` for
    /// `I - rho W`, with their coefficients.
    pub fn split_by_atoms(&self, entries: &[Scalar]) -> Option<Vec<(Scalar, Vec<f64>)>> {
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
                        if self.sites[site].linear_parts(row as usize, &mut pending) =>
                    {
                        for (_, inner) in &mut pending[start..] {
                            *inner *= factor;
                        }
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
        for (_, coefficients) in parts.iter_mut() {
            coefficients.resize(entries.len(), 0.0);
        }
        Some(parts)
    }
}
