//! The columns of a table of draws, and their names.

use std::fmt::Write;
use std::ops::Range;

use crate::{Approximation, Error, parallel};

/// Columns are taken in blocks of at most this many values (32 MB), or singly if they are longer.
const BLOCK_VALUES: usize = 4 << 20;
/// Where small blocks cost no more to read, each thread has about so many values, which stay in its cache, but at
/// least so many columns.
const CACHED_VALUES: usize = 1 << 17;
const FEWEST_COLUMNS: usize = 16;

/// What the chains of a fit have in common.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header {
    /// Names as Stan CSV spells them: `lp__`, `theta.1.2`. Those that end in `__` are the sampler's.
    pub columns: Vec<String>,
    /// How many of the model's columns, from the first, are parameters rather than derived from them.
    pub parameters: Option<usize>,
    /// Whether the target has integer parameters, kept or not, which few methods can move.
    pub integer_parameters: bool,
    /// How many draws each chain was meant to have.
    pub draws: Option<u64>,
    /// Whether draws are known to be missing, even if each of these chains has that many.
    pub unfinished: bool,
    /// The limit on `treedepth__`.
    pub max_depth: Option<u32>,
    /// Why the draws don't have quite the target's distribution, if they don't.
    pub bias: Option<String>,
    /// What the sampler has to add to the summary.
    pub notes: Vec<String>,
    /// How the draws came about, if not by MCMC.
    pub approximation: Option<Approximation>,
}

/// One chain, read from left to right a few columns at a time, so that a wide fit need not fit in memory.
pub(crate) trait Columns: Clone + Send {
    fn draws(&self) -> usize;

    /// Whether each block takes a read from every row of a file, so that blocks should be few.
    fn is_by_rows(&self) -> bool {
        false
    }

    /// The next `count` columns, one after another.
    fn next(&mut self, count: usize) -> Result<Vec<f64>, Error>;
}

/// Some neighbouring columns of every chain.
pub(crate) struct Block<'a> {
    pub names: &'a [String],
    chains: Vec<Vec<f64>>,
}

impl<'a> Block<'a> {
    /// Reads the columns `names`, which are the first of `sources`, a block at a time.
    pub fn read(
        names: &'a [String],
        sources: &[impl Columns],
        threads: usize,
    ) -> impl Iterator<Item = Result<Block<'a>, Error>> {
        let mut sources = sources.to_vec();
        let draws = sources.iter().map(Columns::draws).sum::<usize>().max(1);
        let cached = (CACHED_VALUES / draws).max(FEWEST_COLUMNS).saturating_mul(threads);
        let wanted = if sources.iter().any(Columns::is_by_rows) { usize::MAX } else { cached };
        names.chunks(wanted.min(BLOCK_VALUES / draws).max(1)).map(move |names| {
            let chains =
                parallel::map(threads, sources.iter_mut(), || |source| Columns::next(source, names.len()));
            Ok(Block { names, chains: chains.into_iter().collect::<Result<_, _>>()? })
        })
    }

    /// The draws of one column in each chain.
    pub fn column(&self, index: usize) -> Vec<&[f64]> {
        let length = |chain: &[f64]| chain.len() / self.names.len();
        self.chains.iter().map(|chain| &chain[index * length(chain)..][..length(chain)]).collect()
    }
}

/// Some columns of a table whose rows have `width` values, one after another.
pub(crate) fn transposed(rows: &[f64], width: usize, columns: Range<usize>) -> Vec<f64> {
    // A band of rows fills a cache line of each column.
    const BAND: usize = 8;
    let draws = rows.len() / width.max(1);
    let mut values = vec![0.0; columns.len() * draws];
    for first in (0..draws - draws % BAND).step_by(BAND) {
        let band: [_; BAND] = std::array::from_fn(|row| &rows[(first + row) * width..][columns.clone()]);
        for (index, column) in (0..columns.len()).zip(values.chunks_exact_mut(draws)) {
            column[first..first + BAND]
                .copy_from_slice(&std::array::from_fn::<_, BAND, _>(|row| band[row][index]));
        }
    }
    for draw in draws - draws % BAND..draws {
        let row = &rows[draw * width..][columns.clone()];
        values.iter_mut().skip(draw).step_by(draws).zip(row).for_each(|(to, from)| *to = *from);
    }
    values
}

/// Whether a column has a row in the summary.
pub(crate) fn is_summarised(column: &str) -> bool {
    !column.ends_with("__") || column == "lp__"
}

/// The column names of a variable's elements, first index fastest.
pub fn element_names(name: &str, dims: &[usize]) -> impl Iterator<Item = String> {
    (0..dims.iter().product()).map(move |mut position: usize| {
        let mut column = name.to_owned();
        for dim in dims {
            let _ = write!(column, ".{}", position % dim + 1);
            position /= dim;
        }
        column
    })
}

/// A column as a Stan program spells it: `theta[1,2]` for `theta.1.2`, `t[3].2` for `t.3:2`, and
/// `z[1].real` for `z.1.real`. Other names stay as they are.
pub fn bracketed(column: &str) -> String {
    // Names come from files and go to terminals.
    let column = column.replace(char::is_control, "?");
    let is_number = |text: &str| text.parse::<usize>().is_ok();
    let (path, part) = match column.rsplit_once('.') {
        Some((path, "real" | "imag")) => column.split_at(path.len()),
        _ => (column.as_str(), ""),
    };
    if !path.split(['.', ':']).skip(1).all(is_number) {
        return column;
    }
    let step = |step: &str| match step.split_once('.') {
        Some((name, indices)) => format!("{name}[{}]", indices.replace('.', ",")),
        None => step.to_owned(),
    };
    path.split(':').map(step).collect::<Vec<_>>().join(".") + part
}

#[cfg(test)]
mod tests {
    #[test]
    fn columns_are_spelt_as_in_a_program() {
        let columns = ["a.1.2", "t:2.1", "t.3.1:2:1.4", "z.real", "t.1:2.3.imag", "n.obs", "a:b"];
        let spelt = ["a[1,2]", "t.2[1]", "t[3,1].2.1[4]", "z.real", "t[1].2[3].imag", "n.obs", "a:b"];
        assert_eq!(columns.map(super::bracketed), spelt);
    }
}
