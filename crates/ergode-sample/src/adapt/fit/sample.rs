//! Draws with their gradients.

use std::borrow::Cow;

use bytemuck::{cast_slice, cast_slice_mut};
use faer::{MatMut, MatRef};
use pulp::{Arch, Simd, WithSimd};

use crate::map::Untangling;
use crate::math::lanes::{LANES, Lanes};
use crate::math::vector::{scale, wide};

/// A matrix with a row for each draw, whose columns follow each other in
/// memory.
#[derive(Clone)]
pub(super) struct Columns {
    rows: usize,
    pub values: Vec<f64>,
}

impl Columns {
    pub fn zeros(rows: usize, columns: usize) -> Columns {
        Columns {
            rows,
            values: vec![0.0; rows * columns],
        }
    }

    pub fn from_columns<I: Iterator<Item = f64>>(
        (rows, columns): (usize, usize),
        column: impl Fn(usize) -> I,
    ) -> Columns {
        let mut table = Columns::zeros(rows, columns);
        for (i, values) in table.columns_mut().enumerate() {
            let column = column(i);
            wide(|| {
                values
                    .iter_mut()
                    .zip(column)
                    .for_each(|(value, new)| *value = new)
            });
        }
        table
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.values.len() / self.rows)
    }

    pub fn column(&self, i: usize) -> &[f64] {
        &self.values[i * self.rows..][..self.rows]
    }

    pub fn column_mut(&mut self, i: usize) -> &mut [f64] {
        &mut self.values[i * self.rows..][..self.rows]
    }

    pub fn columns(&self) -> impl Iterator<Item = &[f64]> + Clone {
        self.values.chunks(self.rows)
    }

    pub fn columns_mut(&mut self) -> impl Iterator<Item = &mut [f64]> {
        self.values.chunks_mut(self.rows)
    }

    pub fn matrix(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.values, self.rows, self.shape().1)
    }

    pub fn matrix_mut(&mut self) -> MatMut<'_, f64> {
        let (rows, columns) = self.shape();
        MatMut::from_column_major_slice_mut(&mut self.values, rows, columns)
    }

    /// Overwrites the rows from `first` on. A few at a time fill whole cache
    /// lines.
    #[inline(always)]
    fn set_rows(&mut self, first: usize, rows: &[&[f64]]) {
        for (i, column) in self.columns_mut().enumerate() {
            for (value, row) in column[first..].iter_mut().zip(rows) {
                *value = row[i];
            }
        }
    }
}

/// Each draw is a point followed by its gradient.
pub(crate) type Draws<'a> = &'a [&'a [f64]];

#[derive(Clone)]
pub(crate) struct Sample<'a> {
    /// The draws that it was made from, in the target's coordinates.
    draws: Draws<'a>,
    pub(super) points: Columns,
    pub(super) gradients: Columns,
}

impl<'a> Sample<'a> {
    pub fn new(draws: Draws<'a>) -> Sample<'a> {
        Sample::under(draws, &mut Untangling::default())
    }

    /// The draws in the coordinates that `untangling` maps from.
    pub(super) fn under(draws: Draws<'a>, untangling: &mut Untangling) -> Sample<'a> {
        let zeros = || Columns::zeros(draws.len(), draws[0].len() / 2);
        Arch::new().dispatch(Untangle(
            Sample {
                draws,
                points: zeros(),
                gradients: zeros(),
            },
            untangling,
        ))
    }

    /// Likewise, for a sample in the target's coordinates.
    pub(super) fn moved(&self, untangling: &mut Untangling) -> Cow<'_, Sample<'a>> {
        if untangling.is_empty() {
            Cow::Borrowed(self)
        } else {
            Cow::Owned(Sample::under(self.draws, untangling))
        }
    }

    pub fn len(&self) -> usize {
        self.draws.len()
    }

    pub fn dimension(&self) -> usize {
        self.points.shape().1
    }

    /// The points and the gradients of one coordinate.
    pub(super) fn column(&self, i: usize) -> [&[f64]; 2] {
        [self.points.column(i), self.gradients.column(i)]
    }

    /// The newest `count` draws of a sample in the target's coordinates.
    pub(super) fn newest(&self, count: usize) -> Cow<'_, Sample<'a>> {
        match self.len().checked_sub(count) {
            Some(start @ 1..) => Cow::Owned(Sample::new(&self.draws[start..])),
            _ => Cow::Borrowed(self),
        }
    }

    /// With its points and gradients less these `centres`, in coordinates in
    /// which each of `scales` is 1.
    pub(super) fn standardised(&self, centres: [&[f64]; 2], scales: &[f64]) -> Sample<'a> {
        let side = |table: &Columns, centres: &[f64], power| {
            Columns::from_columns(table.shape(), |i| {
                let centre = centres[i];
                let factor = scales[i].powi(power);
                table
                    .column(i)
                    .iter()
                    .map(move |value| (value - centre) * factor)
            })
        };
        let points = side(&self.points, centres[0], -1);
        let gradients = side(&self.gradients, centres[1], 1);
        Sample {
            draws: self.draws,
            points,
            gradients,
        }
    }

    /// Moves to coordinates in which each of `scales` is 1.
    pub(super) fn rescale(&mut self, scales: &[f64]) {
        for (i, &by) in scales.iter().enumerate() {
            scale(self.points.column_mut(i), by.recip());
            scale(self.gradients.column_mut(i), by);
        }
    }

    /// Each point plus its gradient, which is zero for a standard normal.
    pub(super) fn residuals(&self) -> Columns {
        Columns::from_columns(self.points.shape(), |i| {
            self.points
                .column(i)
                .iter()
                .zip(self.gradients.column(i))
                .map(|(x, g)| x + g)
        })
    }
}

/// Fills a sample from its draws.
struct Untangle<'a, 'b>(Sample<'a>, &'b mut Untangling);

impl<'a> WithSimd for Untangle<'a, '_> {
    type Output = Sample<'a>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Sample<'a> {
        let Untangle(mut sample, untangling) = self;
        let d = sample.dimension();
        let mut rows = vec![[(); 2].map(|()| vec![Lanes::ZERO; d.div_ceil(LANES)]); LANES];
        for (first, draws) in (0..).step_by(LANES).zip(sample.draws.chunks(LANES)) {
            for (draw, [point, gradient]) in draws.iter().zip(&mut rows) {
                cast_slice_mut(point)[..d].copy_from_slice(&draw[..d]);
                cast_slice_mut(gradient)[..d].copy_from_slice(&draw[d..]);
                untangling.unplace(simd, point);
                untangling.pull(simd, gradient);
            }
            for (side, table) in [&mut sample.points, &mut sample.gradients]
                .into_iter()
                .enumerate()
            {
                let rows: [&[f64]; LANES] =
                    std::array::from_fn(|row| &cast_slice(&rows[row][side])[..d]);
                table.set_rows(first, &rows);
            }
        }
        sample
    }
}
