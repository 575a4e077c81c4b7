//! Turns a sampler's draws into the rows of a fit.

use std::ops::Range;
use std::time::Duration;

use ergode_draws::{BackgroundWriter, Folder, Header, Written, element_names};
use ergode_sample::{Past, Plan, Sink, Slot, Statistic, Transition};

use crate::unsaved::{Held, Selection};
use crate::{Error, Labels, Record, Settings, Source, TargetError, Variable};

/// Which values make up a row.
pub(crate) struct Layout {
    pub header: Header,
    statistics: &'static [Statistic],
    /// Where the kept variables lie in the target's draw.
    pub kept: Vec<Range<usize>>,
    /// The names of those that take whole values.
    pub integers: Vec<String>,
    /// The parameters that are held for the verdict, if some are not kept.
    pub unsaved: Option<Selection>,
    /// As [`crate::Target::program_text`].
    pub program: Option<String>,
}

/// About how much memory a column takes for its name and its summary.
const COLUMN_BYTES: usize = 256;

impl Layout {
    pub fn new(
        source: &impl Source,
        plan: Plan,
        settings: &Settings,
        keep: Option<&[String]>,
    ) -> Result<Layout, Error> {
        let Plan {
            statistics,
            mut variables,
            summed,
            has_integers: integer_parameters,
            bias,
        } = plan;
        let known = |name: &str| {
            Statistic::TREE
                .iter()
                .any(|statistic| statistic.name() == name)
                || variables.iter().any(|variable| is_named(variable, name))
        };
        if let Some(unknown) = keep.into_iter().flatten().find(|name| !known(name)) {
            let mut names: Vec<_> = variables.iter().map(Variable::stem).collect();
            names.dedup();
            return Err(Error::Usage(format!(
                "can't keep `{unknown}`: the variables are {}",
                names.join(", ")
            )));
        }
        let is_kept = |variable: &Variable| {
            keep.is_none_or(|keep| keep.iter().any(|name| is_named(variable, name)))
        };
        let width: usize = variables
            .iter()
            .filter(|variable| is_kept(variable))
            .map(Variable::size)
            .sum();
        let refusal = |why| Error::Usage(format!("{width} columns {why}; keep fewer variables"));
        ergode_compile::require_memory(width.saturating_mul(COLUMN_BYTES)).map_err(refusal)?;
        let mut columns: Vec<String> = statistics
            .iter()
            .map(|statistic| statistic.name().into())
            .collect();
        let mut kept = Vec::new();
        let mut start = 0;
        let mut parameters = 0;
        for variable in &variables {
            if is_kept(variable) {
                if !variable.derived && columns.len() == statistics.len() + parameters {
                    parameters += variable.size();
                }
                columns.extend(element_names(&variable.name, &variable.dims));
                kept.push(start..start + variable.size());
            }
            start += variable.size();
        }
        let draws = Some(settings.draws);
        let max_depth = Some(settings.max_depth);
        let parameters = Some(parameters);
        let bias = bias.map(Into::into);
        let target = source.target(0);
        let mut labels = target.map(|target| target.labels()).unwrap_or_default();
        labels.retain(|(name, _)| {
            variables
                .iter()
                .any(|it| it.stem() == name && (is_kept(it) || !it.derived))
        });
        let header = Header {
            columns,
            labels: Labels(labels.into_iter().collect()),
            parameters,
            integer_parameters,
            draws,
            max_depth,
            bias,
            ..Header::default()
        };
        let integers = variables
            .iter()
            .filter(|it| it.integer && is_kept(it))
            .map(|it| it.name.clone())
            .collect();
        // Like generated quantities, these are as sound as the draws that they
        // come from.
        for variable in &mut variables {
            variable.derived |= summed.contains(&variable.name);
        }
        let is_unsaved = |it: &Variable| !it.derived && it.size() > 0 && !is_kept(it);
        let unsaved = variables
            .iter()
            .any(is_unsaved)
            .then(|| Selection::new(&variables, statistics, settings));
        Ok(Layout {
            header,
            statistics,
            kept,
            integers,
            unsaved,
            program: target.and_then(|target| target.program_text()),
        })
    }

    /// Fails unless so many more rows fit in memory, with the end of a sentence
    /// about them.
    pub fn require_rows(&self, rows: u64) -> Result<(), String> {
        let bytes = rows.saturating_mul((self.header.columns.len() * size_of::<f64>()) as u64);
        ergode_compile::require_memory(bytes.try_into().unwrap_or(usize::MAX))
    }

    /// Refuses a run whose draws won't fit in memory, before it makes any.
    pub fn require_draws(&self, draws: u64, advice: &str) -> Result<(), Error> {
        let width = self.header.columns.len();
        self.require_rows(draws).map_err(|why| {
            Error::Usage(format!(
                "keeping {draws} draws of {width} values {why}; {advice}"
            ))
        })
    }

    /// The header of a run that has stopped.
    pub fn header_after(&self, record: &Record) -> Header {
        Header {
            notes: record.notes.clone(),
            problems: record.problems.clone(),
            unsaved: record.unsaved.clone(),
            unfinished: !record.complete,
            ..self.header.clone()
        }
    }

    #[inline]
    fn push_row(&self, transition: &Transition, draw: &[f64], rows: &mut Vec<f64>) {
        rows.extend(
            self.statistics
                .iter()
                .map(|statistic| statistic.of(transition)),
        );
        for range in self.kept.iter() {
            rows.extend_from_slice(&draw[range.clone()]);
        }
    }
}

/// A Stan variable goes by the name of its whole, but a target's own may have a
/// dot or colon in its name.
fn is_named(variable: &Variable, name: &str) -> bool {
    variable.stem() == name || variable.name == name
}

/// One chain's rows, bound for memory, a file or both. Aligned so that no two
/// chains share a cache line.
#[repr(align(128))]
pub(crate) struct Recorder<'a> {
    layout: &'a Layout,
    /// Every row if `remembers`, and otherwise the latest.
    pub rows: Vec<f64>,
    remembers: bool,
    pub file: Option<ChainFiles<'a>>,
    pub unsaved: Option<Held<'a>>,
}

/// One chain's share of a folder.
pub(crate) struct ChainFiles<'a> {
    pub folder: &'a Folder,
    pub index: usize,
    pub writer: BackgroundWriter,
    /// What earlier runs wrote, and how much of it can't be made again.
    pub written: Written,
    pub restart: u64,
    pub checkpoint_interval: Duration,
    /// Whether the target is known to be the one that earlier runs had.
    pub is_known: bool,
    /// Whether the chain has turned out to differ from theirs.
    pub is_spliced: bool,
}

impl<'a> Recorder<'a> {
    pub fn new(layout: &'a Layout, remembers: bool, file: Option<ChainFiles<'a>>) -> Recorder<'a> {
        let unsaved = layout.unsaved.as_ref().map(|selection| {
            let path = file.as_ref().map(|it| {
                it.folder
                    .path()
                    .join(format!("chain_{}.unsaved", it.index + 1))
            });
            Held::new(
                selection,
                path,
                file.as_ref().map_or(0, |it| it.written.draws),
            )
        });
        Recorder {
            layout,
            rows: Vec::new(),
            remembers,
            file,
            unsaved,
        }
    }

    /// Makes room for the whole chain at once if the system grants it, since
    /// growing touches new pages.
    #[cold]
    fn grow(&mut self) -> Result<(), TargetError> {
        let Header { columns, draws, .. } = &self.layout.header;
        let rows = draws
            .filter(|_| self.remembers)
            .and_then(|draws| usize::try_from(draws).ok())
            .unwrap_or(1);
        let planned = rows
            .saturating_mul(columns.len())
            .saturating_sub(self.rows.len());
        // A run that is extended goes past its plan, and then grows by
        // doubling.
        let _ = self.rows.try_reserve_exact(planned);
        ergode_jit::will_fill(self.rows.spare_capacity_mut());
        let grown = self.rows.try_reserve(columns.len());
        grown.map_err(|_| {
            "the draws don't fit in memory; write them to a folder, or keep fewer variables".into()
        })
    }
}

impl Sink for Recorder<'_> {
    fn record(&mut self, transition: &Transition, draw: &[f64]) -> Result<(), TargetError> {
        if !self.remembers {
            self.rows.clear();
        }
        let start = self.rows.len();
        if self.rows.capacity() - start < self.layout.header.columns.len() {
            self.grow()?;
        }
        self.layout.push_row(transition, draw, &mut self.rows);
        for held in self.unsaved.iter_mut() {
            held.push(transition, draw);
        }
        Ok(self
            .file
            .as_mut()
            .map_or(Ok(()), |file| file.writer.write_row(&self.rows[start..]))?)
    }

    fn finish(&mut self) -> Result<(), TargetError> {
        Ok(self
            .file
            .as_mut()
            .map_or(Ok(()), |file| file.writer.finish())?)
    }

    fn past(&mut self) -> Past {
        let Some(ChainFiles {
            folder,
            index,
            written,
            restart,
            ..
        }) = &self.file
        else {
            return Past::default();
        };
        Past {
            draws: written.draws,
            restart: *restart,
            checkpoints: folder.checkpoints(*index),
        }
    }

    fn compare(&mut self, transition: &Transition, draw: &[f64]) -> Result<(), TargetError> {
        let (Some(file), mut row) = (&mut self.file, Vec::new()) else {
            return Ok(());
        };
        self.layout.push_row(transition, draw, &mut row);
        let is_same = |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan());
        file.is_spliced = !row.iter().zip(&file.written.last_row).all(is_same);
        // Another chain of the same target is as good as the first. One of
        // another target is not.
        if file.is_spliced && !file.is_known {
            let path = file.folder.path().display();
            let number = file.index + 1;
            let problem = format!(
                "can't resume {path}: chain {number} doesn't make its last draw again. The target or its starting \
                 values have changed, or it doesn't give the same results each time."
            );
            return Err(problem.into());
        }
        Ok(())
    }

    fn checkpoint_interval(&self) -> Option<Duration> {
        Some(self.file.as_ref()?.checkpoint_interval)
    }

    fn keep(&mut self, slot: Slot, checkpoint: &[u8]) -> Result<(), TargetError> {
        if let Some(ChainFiles {
            folder,
            index,
            writer,
            ..
        }) = &mut self.file
        {
            writer.flush()?;
            self.unsaved.iter_mut().for_each(Held::write);
            // The run can do without it, and the disk may still have room for
            // the draws.
            let _ = folder.write_checkpoint(*index, slot as usize, checkpoint);
        }
        Ok(())
    }
}
