//! The sparse Cholesky factor of a precision whose pattern never changes.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::cholesky::{
    CholeskySymbolicParams, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering,
    factorize_symbolic_cholesky,
};
use faer::sparse::linalg::{SupernodalThreshold, amd};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{Par, Side};

use super::elimination::Elimination;
use crate::resources::memory;
use crate::routine::dense::add_scaled;

/// The shares by which the diagonal is raised, in turn, until the matrix is
/// positive definite. Any factor keeps the draws exact.
const RIDGES: [f64; 7] = [0.0, 1e-11, 1e-8, 1e-5, 1e-2, 1.0, 1e3];

/// Dense blocks pay for faer's calls only from this many times its own threshold
/// of multiplications for an entry.
const DENSE_ENOUGH: f64 = 2.5;

/// What the chains of a run hold for each entry of a factor.
const ENTRY_BYTES: usize = 160;

/// The upper triangle of a matrix, by columns. Each ends with its diagonal.
#[derive(PartialEq)]
pub struct Pattern {
    starts: Vec<u32>,
    rows: Vec<u32>,
}

/// An order of elimination, and what it would take.
pub struct Ordering {
    /// By row of the matrix: its turn.
    pub turns: Vec<u32>,
    /// Those of the factor.
    entries: f64,
    multiplications: f64,
}

/// The pattern of a factor.
pub struct Symbolic {
    pattern: Pattern,
    cholesky: SymbolicCholesky<u32>,
    /// `None` if faer does the work, by dense blocks.
    elimination: Option<Elimination>,
    columns: Vec<Column>,
}

/// After its diagonal come the entries in the next `dense` rows, and then those
/// in the rows that faer lists from `listed[0]` to `listed[1]`.
struct Column {
    diagonal: usize,
    dense: u32,
    listed: [u32; 2],
}

/// A lower triangle L, as one with a unit diagonal times the root of a diagonal
/// D.
pub struct Factor {
    /// D is on the diagonal.
    values: Vec<f64>,
    /// The reciprocals of the roots of D.
    inverses: Vec<f64>,
    scratch: MemBuffer,
}

impl Pattern {
    /// From pairs of a column and a row, in order and with none repeated.
    pub fn new(len: usize, entries: impl Iterator<Item = [u32; 2]>) -> Pattern {
        let mut starts = vec![0; len + 1];
        let mut rows = Vec::new();
        for [column, row] in entries {
            rows.push(row);
            starts[column as usize + 1] = rows.len() as u32;
        }
        Pattern { starts, rows }
    }

    fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// As `new` takes them.
    fn entries(&self) -> impl Iterator<Item = [u32; 2]> {
        (0..)
            .zip(self.starts.windows(2))
            .flat_map(|(column, ends)| {
                let rows = &self.rows[ends[0] as usize..ends[1] as usize];
                rows.iter().map(move |&row| [column, row])
            })
    }

    fn view(&self) -> SymbolicSparseColMatRef<'_, u32> {
        SymbolicSparseColMatRef::new_checked(self.len(), self.len(), &self.starts, None, &self.rows)
    }

    /// By approximate minimum degree. It never forms the factor.
    pub fn order(&self) -> Option<Ordering> {
        let len = self.len();
        let mut rows = vec![0; len];
        let mut turns = vec![0; len];
        let room = amd::order_scratch::<u32>(len, self.rows.len());
        let mut scratch = MemBuffer::try_new(room).ok()?;
        let stack = MemStack::new(&mut scratch);
        let count = amd::order(
            &mut rows,
            &mut turns,
            self.view(),
            Default::default(),
            stack,
        )
        .ok()?;
        Some(Ordering {
            turns,
            entries: count.n_div + len as f64,
            multiplications: count.n_mult_subs_ldl,
        })
    }
}

impl Ordering {
    /// Roughly the nanoseconds of a factorisation, by columns or by dense
    /// blocks.
    pub fn factor_cost(&self) -> f64 {
        let by_columns = 0.3 * self.multiplications + 2.0 * self.entries;
        let by_blocks = 0.1 * self.multiplications + 15.0 * self.entries;
        8.0 * self.turns.len() as f64 + by_columns.min(by_blocks)
    }

    /// Likewise, of a solve with one triangle.
    pub fn solve_cost(&self) -> f64 {
        3.0 * self.turns.len() as f64 + 0.4 * self.entries
    }

    pub fn fits_in_memory(&self) -> bool {
        self.entries < f64::from(i32::MAX)
            && memory::require(self.entries as usize * ENTRY_BYTES).is_ok()
    }
}

impl Symbolic {
    /// The pattern is in its order of elimination.
    pub fn new(pattern: Pattern) -> Option<Symbolic> {
        let order = SymmetricOrdering::Identity;
        let settings = CholeskySymbolicParams {
            supernodal_flop_ratio_threshold: SupernodalThreshold(DENSE_ENOUGH),
            ..Default::default()
        };
        let cholesky =
            factorize_symbolic_cholesky(pattern.view(), Side::Upper, order, settings).ok()?;
        let mut columns = Vec::with_capacity(pattern.len());
        let mut elimination = None;
        match cholesky.raw() {
            SymbolicCholeskyRaw::Simplicial(factor) => {
                let steps = elimination.insert(Elimination::new(factor, pattern.entries()));
                let all = factor.col_ptr().windows(2).zip(steps.adjacent_rows());
                columns.extend(all.map(|(ends, dense)| Column {
                    diagonal: ends[0] as usize,
                    dense,
                    listed: [ends[0] + 1 + dense, ends[1]],
                }));
            }
            SymbolicCholeskyRaw::Supernodal(factor) => {
                for node in 0..factor.n_supernodes() {
                    let width = factor.supernode_end()[node] - factor.supernode_begin()[node];
                    let below = factor.supernode(node).pattern().len() as u32;
                    let first = factor.col_ptr_for_row_idx()[node];
                    let corner = factor.col_ptr_for_val()[node] as usize;
                    columns.extend((0..width).map(|j| Column {
                        diagonal: corner + j as usize * (width + below + 1) as usize,
                        dense: width - 1 - j,
                        listed: [first, first + below],
                    }));
                }
            }
        }
        Some(Symbolic {
            pattern,
            cholesky,
            elimination,
            columns,
        })
    }

    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    pub fn factor(&self) -> Factor {
        let cholesky = &self.cholesky;
        let room = cholesky.factorize_numeric_ldlt_scratch::<f64>(Par::Seq, Default::default());
        Factor {
            values: vec![0.0; cholesky.len_val()],
            inverses: vec![0.0; self.columns.len()],
            scratch: MemBuffer::new(room),
        }
    }

    /// Returns the log determinant of L, unless the matrix is not finite. It
    /// `is_singular` if something is yet to be added to it.
    pub fn factorise(&self, matrix: &mut [f64], is_singular: bool, l: &mut Factor) -> Option<f64> {
        RIDGES[usize::from(is_singular)..].iter().find(|&&ridge| {
            for &end in &self.pattern.starts[1..] {
                let entry = &mut matrix[end as usize - 1];
                *entry = if *entry == 0.0 {
                    1.0
                } else {
                    entry.abs() * (1.0 + ridge)
                };
            }
            self.decompose(matrix, l)
        })?;
        Some(-log_product(&l.inverses)).filter(|it| it.is_finite())
    }

    /// Returns whether the matrix is positive definite.
    fn decompose(&self, matrix: &[f64], l: &mut Factor) -> bool {
        match &self.elimination {
            Some(elimination) => elimination.run(matrix, &mut l.values),
            None => {
                let outcome = self.cholesky.factorize_numeric_ldlt(
                    &mut l.values,
                    SparseColMatRef::new(self.pattern.view(), matrix),
                    Side::Upper,
                    Default::default(),
                    Par::Seq,
                    MemStack::new(&mut l.scratch),
                    Default::default(),
                );
                if outcome.is_err() {
                    return false;
                }
            }
        }
        for (inverse, column) in l.inverses.iter_mut().zip(&self.columns) {
            *inverse = l.values[column.diagonal];
        }
        l.inverses.iter_mut().for_each(|it| *it = it.sqrt().recip());
        l.inverses.iter().all(|it| it.is_normal())
    }

    /// For each column: its dense entries, and its listed rows and entries.
    #[inline(always)]
    fn columns<'a>(
        &'a self,
        l: &'a Factor,
    ) -> impl DoubleEndedIterator<Item = (usize, &'a [f64], &'a [u32], &'a [f64])> {
        let rows = match self.cholesky.raw() {
            SymbolicCholeskyRaw::Simplicial(factor) => factor.row_idx(),
            SymbolicCholeskyRaw::Supernodal(factor) => factor.row_idx(),
        };
        self.columns.iter().enumerate().map(move |(j, column)| {
            let rows = &rows[column.listed[0] as usize..column.listed[1] as usize];
            let (dense, listed) = l.values[column.diagonal + 1..].split_at(column.dense as usize);
            (j, dense, rows, listed)
        })
    }

    /// `x = L⁻¹ x`.
    pub fn solve(&self, l: &Factor, x: &mut [f64]) {
        for (j, dense, rows, listed) in self.columns(l) {
            let value = x[j];
            x[j] = value * l.inverses[j];
            if !dense.is_empty() {
                add_scaled(&mut x[j + 1..], -value, dense);
            }
            for (&row, entry) in rows.iter().zip(listed) {
                x[row as usize] -= value * entry;
            }
        }
    }

    /// `x = L'⁻¹ x`.
    pub fn solve_transposed(&self, l: &Factor, x: &mut [f64]) {
        for (j, dense, rows, listed) in self.columns(l).rev() {
            x[j] = x[j] * l.inverses[j] - below(x, j, dense, rows, listed);
        }
    }

    /// `x = L' x`.
    pub fn multiply_transposed(&self, l: &Factor, x: &mut [f64]) {
        for (j, dense, rows, listed) in self.columns(l) {
            x[j] = (x[j] + below(x, j, dense, rows, listed)) / l.inverses[j];
        }
    }
}

/// The product of `x` and what column `j` has below its diagonal.
#[inline(always)]
fn below(x: &[f64], j: usize, dense: &[f64], rows: &[u32], listed: &[f64]) -> f64 {
    // Several sums, so that each addition need not wait for the last.
    let mut sums = [0.0; 4];
    let (row_blocks, last_rows) = rows.as_chunks::<4>();
    for (rows, entries) in row_blocks.iter().zip(listed.as_chunks::<4>().0) {
        for lane in 0..4 {
            sums[lane] += x[rows[lane] as usize] * entries[lane];
        }
    }
    let (dense_blocks, last_dense) = dense.as_chunks::<4>();
    for (entries, x) in dense_blocks.iter().zip(x[j + 1..].as_chunks::<4>().0) {
        for lane in 0..4 {
            sums[lane] += x[lane] * entries[lane];
        }
    }
    let mut sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    // The nearest row was solved last, so it comes last.
    for (&row, entry) in last_rows.iter().zip(&listed[4 * row_blocks.len()..]).rev() {
        sum += x[row as usize] * entry;
    }
    for (entry, x) in last_dense.iter().zip(&x[j + 1 + 4 * dense_blocks.len()..]) {
        sum += x * entry;
    }
    sum
}

/// The log of the size of a product, with one logarithm for several factors.
pub fn log_product(factors: &[f64]) -> f64 {
    let of_some = |some: &[f64]| match some.iter().product::<f64>() {
        product if product.is_normal() => product.abs().ln(),
        _ => some.iter().map(|factor| factor.abs().ln()).sum(),
    };
    factors.chunks(16).map(of_some).sum()
}
