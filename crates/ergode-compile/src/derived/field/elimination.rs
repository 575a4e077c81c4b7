//! The factors L D L' of a very sparse matrix, by steps that are worked out
//! once.
//!
//! faer's code for such matrices finds where each update goes every time that it
//! runs. A run repeats one factorisation thousands of times, so those places are
//! listed here, and neighbouring columns of one shape share them.

use faer::sparse::linalg::cholesky::simplicial::SymbolicSimplicialCholesky;
use pulp::{Arch, Simd, WithSimd};

use crate::routine::dense::add_scaled;

pub struct Elimination {
    /// Where each column of the factor starts, with its diagonal.
    starts: Vec<u32>,
    /// The place in the factor of each entry of the matrix.
    places: Vec<u32>,
    /// Runs of columns in which each has the rows of the one before, less the
    /// first.
    supernodes: Vec<std::ops::Range<u32>>,
    /// For each of those, the places of the triangle that it updates.
    targets: Vec<u32>,
}

impl Elimination {
    /// `entries` are the rows and columns of the lower triangle of the matrix.
    pub fn new(
        factor: &SymbolicSimplicialCholesky<u32>,
        entries: impl Iterator<Item = [u32; 2]>,
    ) -> Elimination {
        let starts = factor.col_ptr().to_vec();
        let rows = |column: u32| {
            &factor.row_idx()
                [starts[column as usize] as usize..starts[column as usize + 1] as usize]
        };
        let place = |[row, column]: [u32; 2]| {
            starts[column as usize] + rows(column).partition_point(|&it| it < row) as u32
        };
        let mut supernodes = Vec::new();
        let mut targets = Vec::new();
        let mut first = 0;
        let len = factor.ncols() as u32;
        for column in 0..len {
            let below = &rows(column)[1..];
            if column + 1 < len && below == rows(column + 1) {
                continue;
            }
            supernodes.push(first..column + 1);
            first = column + 1;
            for (at, &other) in below.iter().enumerate() {
                targets.extend(below[at..].iter().map(|&row| place([row, other])));
            }
        }
        Elimination {
            places: entries.map(place).collect(),
            starts,
            supernodes,
            targets,
        }
    }

    /// How many of the rows under each column's diagonal are the very next.
    pub fn adjacent_rows(&self) -> impl Iterator<Item = u32> {
        self.supernodes
            .iter()
            .flat_map(|it| (0..it.len() as u32).rev())
    }

    /// Leaves D on the diagonal of L.
    pub fn run(&self, matrix: &[f64], factor: &mut [f64]) {
        factor.fill(0.0);
        for (&place, &entry) in self.places.iter().zip(matrix) {
            factor[place as usize] = entry;
        }
        Arch::new().dispatch(Run(self, factor));
    }
}

struct Run<'a>(&'a Elimination, &'a mut [f64]);

impl WithSimd for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Run(elimination, factor) = self;
        let mut targets = &elimination.targets[..];
        let mut sums = Vec::new();
        for supernode in &elimination.supernodes {
            let starts = &elimination.starts[supernode.start as usize..=supernode.end as usize];
            match *starts {
                [start, end] => eliminate_column(start, end, factor, &mut targets),
                _ => eliminate_supernode(starts, factor, &mut targets, &mut sums),
            }
        }
    }
}

#[inline(always)]
fn eliminate_column(start: u32, end: u32, factor: &mut [f64], targets: &mut &[u32]) {
    let (done, later) = factor.split_at_mut(end as usize);
    let inverse = done[start as usize].recip();
    let column = &mut done[start as usize + 1..];
    for at in 0..column.len() {
        let ratio = column[at] * inverse;
        let (own, rest) = targets.split_at(column.len() - at);
        for (&target, entry) in own.iter().zip(&column[at..]) {
            later[(target - end) as usize] -= ratio * entry;
        }
        column[at] = ratio;
        *targets = rest;
    }
}

#[inline(always)]
fn eliminate_supernode(
    starts: &[u32],
    factor: &mut [f64],
    targets: &mut &[u32],
    sums: &mut Vec<f64>,
) {
    let width = starts.len() - 1;
    let ends = |column: usize| [starts[column], starts[column + 1]].map(|it| it as usize);
    for column in 0..width {
        let [start, end] = ends(column);
        let (done, later) = factor.split_at_mut(end);
        let inverse = done[start].recip();
        for next in column + 1..width {
            let entries = &done[start + next - column..];
            add_scaled(
                &mut later[ends(next)[0] - end..],
                -entries[0] * inverse,
                entries,
            );
        }
        done[start + 1..]
            .iter_mut()
            .for_each(|entry| *entry *= inverse);
    }
    let [last, end] = ends(width - 1);
    for len in (1..end - last).rev() {
        sums.clear();
        sums.resize(len, 0.0);
        for [start, end] in (0..width).map(ends) {
            let entries = &factor[end - len..end];
            add_scaled(sums, entries[0] * factor[start], entries);
        }
        let (own, rest) = targets.split_at(len);
        for (&target, sum) in own.iter().zip(&*sums) {
            factor[target as usize] -= sum;
        }
        *targets = rest;
    }
}
