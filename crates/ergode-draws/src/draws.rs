//! Draws in memory.

use std::path::Path;

use crate::columns::{ColumnBlock, Columns, transposed};
use crate::csv::WantedRows;
use crate::files::{ChainFile, Files};
use crate::names::bracketed;
use crate::threads::Threads;
use crate::{Error, Header, HtmlReport, ReportContext, Summary};

/// The draws of a fit, in memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draws {
    pub header: Header,
    /// The rows of each chain, one after another. A row has a value for each
    /// column.
    pub chains: Vec<Vec<f64>>,
}

/// Fails unless so many bytes can be had, with the end of a sentence about what
/// needs them.
type RequireMemory = fn(usize) -> Result<(), String>;

impl Draws {
    /// Reads chains' files and fits' folders as the chains of one fit, if
    /// `require` grants the memory.
    pub fn from_files(
        paths: &[impl AsRef<Path>],
        threads: Option<usize>,
        require: RequireMemory,
    ) -> Result<Draws, Error> {
        let files = Files::open(paths, threads)?;
        Draws::read(paths[0].as_ref(), files, threads, require)
    }

    /// The same, but only as many of the first columns as `count` asks for.
    pub fn first_columns(
        path: &Path,
        count: impl FnOnce(&Header) -> usize,
        threads: Option<usize>,
        require: RequireMemory,
    ) -> Result<Draws, Error> {
        let mut files = Files::open(&[path], threads)?;
        let count = count(&files.header);
        files.header.columns.truncate(count);
        Draws::read(path, files, threads, require)
    }

    /// Reads the first `columns` of evenly spaced draws, so that there are at most
    /// `most` in all, or one for each chain. The others are never held at once.
    pub fn thinned_from_files(
        paths: &[impl AsRef<Path>],
        columns: impl FnOnce(&Header) -> usize,
        most: usize,
        threads: Option<usize>,
    ) -> Result<Draws, Error> {
        let Files { header, chains } = Files::open(paths, threads)?;
        Draws::thinned(&header, columns(&header), &chains, most, threads)
    }

    /// The same, from chains that each have their rows one after another.
    pub fn thinned_from_rows(
        header: &Header,
        columns: usize,
        chains: &[&[f64]],
        most: usize,
    ) -> Draws {
        let sources = cursors(header, chains.iter().copied());
        Draws::thinned(header, columns, &sources, most, Some(1)).expect("reading memory can't fail")
    }

    fn thinned(
        header: &Header,
        columns: usize,
        sources: &[impl Columns],
        most: usize,
        threads: Option<usize>,
    ) -> Result<Draws, Error> {
        let names = &header.columns[..columns];
        let each = (most / sources.len().max(1)).max(1);
        let mut by_columns = vec![Vec::new(); sources.len()];
        for block in ColumnBlock::read(names, sources, &Threads::new(threads, sources.len())) {
            let block = block?;
            for index in 0..block.names.len() {
                for (kept, draws) in by_columns.iter_mut().zip(block.column(index)) {
                    kept.extend(draws.iter().step_by(draws.len().div_ceil(each).max(1)));
                }
            }
        }
        let by_rows = |values: Vec<f64>| {
            let draws = values.len() / columns.max(1);
            transposed(&values, draws, 0..draws)
        };
        Ok(Draws {
            header: Header {
                columns: names.to_vec(),
                draws: None,
                ..header.clone()
            },
            chains: by_columns.into_iter().map(by_rows).collect(),
        })
    }

    /// Reads every row of one Stan CSV file, those of a saved warm-up too.
    pub fn with_warmup(path: &Path, require: RequireMemory) -> Result<Draws, Error> {
        let (header, chains) = ChainFile::open(path, WantedRows::All)?;
        Draws::read(path, Files { header, chains }, Some(1), require)
    }

    fn read(
        path: &Path,
        files: Files,
        threads: Option<usize>,
        require: RequireMemory,
    ) -> Result<Draws, Error> {
        let Files { header, mut chains } = files;
        let threads = Threads::new(threads, chains.len());
        // Each thread also holds its chain by columns.
        let lengths = || chains.iter().map(Columns::draws);
        let held: usize = lengths().chain(lengths().take(threads.count())).sum();
        require(held.saturating_mul(header.columns.len() * size_of::<f64>())).map_err(|why| {
            let advice =
                "The files are intact, and `ergode summary` and `ergode report` need little memory";
            Error::about(path, format_args!("loading the draws {why}. {advice}"))
        })?;
        let chains = threads.map(&mut chains, |chain| rows(chain, &header));
        Ok(Draws {
            chains: chains.into_iter().collect::<Result<_, Error>>()?,
            header,
        })
    }

    /// The draws of one column in each chain. Both `theta[1,2]` and `theta.1.2`
    /// name it.
    pub fn column(&self, name: &str) -> Option<Vec<Vec<f64>>> {
        let columns = &self.header.columns;
        let index = columns
            .iter()
            .position(|column| column == name || bracketed(column) == name)?;
        let values = |rows: &Vec<f64>| {
            rows.chunks_exact(columns.len())
                .map(|row| row[index])
                .collect()
        };
        Some(self.chains.iter().map(values).collect())
    }

    /// Estimates, diagnostics and a verdict. `threads` defaults to every core.
    pub fn summary(&self, threads: Option<usize>) -> Summary {
        Summary::from_rows(&self.header, self.chains.iter().map(Vec::as_slice), threads)
    }

    /// A page with the summary and plots, headed `title`. `threads` defaults to
    /// every core.
    pub fn report(&self, title: &str, threads: Option<usize>) -> HtmlReport {
        let chains = self.chains.iter().map(Vec::as_slice);
        HtmlReport::from_rows(title, &self.summary(threads), &self.header, chains, threads)
    }
}

impl HtmlReport {
    /// Reports on chains that each have their rows one after another. `summary`
    /// must be theirs.
    pub fn from_rows<'a>(
        title: &str,
        summary: &Summary,
        header: &Header,
        chains: impl Iterator<Item = &'a [f64]>,
        threads: Option<usize>,
    ) -> HtmlReport {
        let context = ReportContext {
            title: title.into(),
            ..ReportContext::default()
        };
        HtmlReport::from_rows_in(&context, summary.clone(), header, chains, threads)
            .expect("reading memory can't fail")
    }

    /// The same, with more than a title.
    ///
    /// # Errors
    /// If the context names a variable that the fit lacks.
    pub fn from_rows_in<'a>(
        context: &ReportContext,
        summary: Summary,
        header: &Header,
        chains: impl Iterator<Item = &'a [f64]>,
        threads: Option<usize>,
    ) -> Result<HtmlReport, Error> {
        HtmlReport::new(context, summary, header, &cursors(header, chains), threads)
    }
}

impl Summary {
    /// Summarises chains that each have their rows one after another.
    pub fn from_rows<'a>(
        header: &Header,
        chains: impl Iterator<Item = &'a [f64]>,
        threads: Option<usize>,
    ) -> Summary {
        Summary::new(header, &cursors(header, chains), threads).expect("reading memory can't fail")
    }
}

fn rows(chain: &mut ChainFile, header: &Header) -> Result<Vec<f64>, Error> {
    let draws = chain.draws();
    Ok(transposed(
        &chain.next(header.columns.len())?,
        draws,
        0..draws,
    ))
}

fn cursors<'a>(header: &Header, chains: impl Iterator<Item = &'a [f64]>) -> Vec<Cursor<'a>> {
    chains
        .map(|rows| Cursor {
            rows,
            width: header.columns.len().max(1),
            column: 0,
        })
        .collect()
}

#[derive(Clone)]
struct Cursor<'a> {
    rows: &'a [f64],
    width: usize,
    column: usize,
}

impl Columns for Cursor<'_> {
    fn draws(&self) -> usize {
        self.rows.len() / self.width
    }

    fn next(&mut self, count: usize) -> Result<Vec<f64>, Error> {
        self.column += count;
        Ok(transposed(
            self.rows,
            self.width,
            self.column - count..self.column,
        ))
    }
}
