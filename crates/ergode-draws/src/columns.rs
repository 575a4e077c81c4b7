//! Reads tables of draws a few columns at a time.

use std::ops::Range;

use crate::Error;
use crate::threads::Threads;

/// Columns are taken in blocks of at most this many values (32 MB), or singly
/// if they are longer.
pub(crate) const BLOCK_VALUES: usize = 4 << 20;
/// Where small blocks cost no more to read, each thread has about so many
/// values, which stay in its cache, but at least so many columns.
const CACHED_VALUES: usize = 1 << 17;
const FEWEST_COLUMNS: usize = 16;

/// One chain, read from left to right a few columns at a time, so that a wide
/// fit need not fit in memory.
pub(crate) trait Columns: Clone + Send {
    fn draws(&self) -> usize;

    /// Whether each block takes a read from every row of a file, so that blocks
    /// should be few.
    fn is_by_rows(&self) -> bool {
        false
    }

    /// The next `count` columns, one after another.
    fn next(&mut self, count: usize) -> Result<Vec<f64>, Error>;
}

/// Some neighbouring columns of every chain.
pub(crate) struct ColumnBlock<'a> {
    pub names: &'a [String],
    chains: Vec<Vec<f64>>,
}

impl<'a> ColumnBlock<'a> {
    /// Reads the columns `names`, which are the first of `sources`, a block at
    /// a time.
    pub fn read(
        names: &'a [String],
        sources: &[impl Columns],
        threads: &Threads,
    ) -> impl Iterator<Item = Result<ColumnBlock<'a>, Error>> {
        let mut sources = sources.to_vec();
        let draws = sources.iter().map(Columns::draws).sum::<usize>().max(1);
        let cached = (CACHED_VALUES / draws)
            .max(FEWEST_COLUMNS)
            .saturating_mul(threads.count());
        let wanted = if sources.iter().any(Columns::is_by_rows) {
            usize::MAX
        } else {
            cached
        };
        let width = wanted.min(BLOCK_VALUES / draws).max(1);
        names.chunks(width).map(move |names| {
            let chains = threads.map(&mut sources, |source| source.next(names.len()));
            let chains = chains.into_iter().collect::<Result<_, _>>()?;
            Ok(ColumnBlock { names, chains })
        })
    }

    /// The draws of one column in each chain.
    pub fn column(&self, index: usize) -> Vec<&[f64]> {
        let length = |chain: &[f64]| chain.len() / self.names.len();
        self.chains
            .iter()
            .map(|chain| &chain[index * length(chain)..][..length(chain)])
            .collect()
    }
}

/// Some columns of a table whose rows have `width` values, one after another.
pub(crate) fn transposed(rows: &[f64], width: usize, columns: Range<usize>) -> Vec<f64> {
    // A band of rows fills a cache line of each column.
    const BAND: usize = 8;
    let draws = rows.len() / width.max(1);
    let mut values = vec![0.0; columns.len() * draws];
    for first in (0..draws - draws % BAND).step_by(BAND) {
        let band: [_; BAND] =
            std::array::from_fn(|row| &rows[(first + row) * width..][columns.clone()]);
        for (index, column) in (0..columns.len()).zip(values.chunks_exact_mut(draws)) {
            column[first..first + BAND]
                .copy_from_slice(&std::array::from_fn::<_, BAND, _>(|row| band[row][index]));
        }
    }
    for draw in draws - draws % BAND..draws {
        let row = &rows[draw * width..][columns.clone()];
        for (to, from) in values.iter_mut().skip(draw).step_by(draws).zip(row) {
            *to = *from;
        }
    }
    values
}
