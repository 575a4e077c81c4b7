//! Checks the parameters of a fit that doesn't save them all, so that what is
//! saved doesn't change the verdict.
//!
//! Their draws are held in memory until the run ends. A run into a folder also
//! keeps a copy in a file until it is complete, for a run that resumes it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use ergode_draws::{Findings, bracketed, element_names};
use ergode_sample::{Statistic, Transition};
use serde::{Deserialize, Serialize};

use crate::{Header, Record, Settings, Summary, Variable};

/// All the chains together hold at most this many values (128 MB).
const VALUES: usize = 16 << 20;
/// Past that, a chain is thinned down to this many draws, and then some
/// elements of long variables are left out.
const FEWEST_DRAWS: u64 = 1000;
/// Below this share of a fit's draws, those that are held say too little about
/// the rest.
const LEAST_SHARE: f64 = 0.25;
const WRITE_INTERVAL: Duration = Duration::from_millis(100);

/// Which parameters are held.
pub(crate) struct Selection {
    /// A row has the number of its draw, the sampler's own columns that the
    /// verdict reads, and then the parameters.
    header: Header,
    statistics: Vec<Statistic>,
    /// Where those lie in the target's draw.
    places: Vec<usize>,
    /// How many parameters there are in all.
    all: usize,
    /// The most rows that a chain holds.
    room: usize,
}

impl Selection {
    pub fn new(variables: &[Variable], statistics: &[Statistic], settings: &Settings) -> Selection {
        let sizes = || {
            variables
                .iter()
                .filter(|it| !it.derived)
                .map(Variable::size)
        };
        let each = VALUES / settings.chains.max(1);
        // It must not depend on the number of draws, which a later run may
        // raise.
        let width = (each / FEWEST_DRAWS as usize).max(1);
        // The most elements of one variable, so that a scale is held however
        // long the vector that it scales.
        let lengths: Vec<usize> = (1..=width).collect();
        let fits = |&most: &usize| sizes().map(|size| size.min(most)).sum::<usize>() <= width;
        let most = lengths.partition_point(fits).max(1);
        let is_read = |statistic: &Statistic| matches!(statistic.name(), "lp__" | "divergent__");
        let statistics: Vec<_> = statistics.iter().copied().filter(is_read).collect();
        let mut columns = vec!["draw__".to_owned()];
        columns.extend(statistics.iter().map(|statistic| statistic.name().into()));
        let mut places = Vec::new();
        let mut start = 0;
        for variable in variables {
            let elements = (start..).zip(element_names(&variable.name, &variable.dims));
            if !variable.derived {
                for (place, name) in elements.step_by(variable.size().div_ceil(most).max(1)) {
                    places.push(place);
                    columns.push(name);
                }
            }
            start += variable.size();
        }
        let room = (each / places.len().max(1)).max(FEWEST_DRAWS as usize);
        let header = Header {
            columns,
            parameters: Some(places.len()),
            ..Header::default()
        };
        Selection {
            header,
            statistics,
            places,
            all: sizes().sum(),
            room,
        }
    }

    /// Has the record of a run say what its chains hold. `saved` is the fit's
    /// own header, and `draws` its count.
    pub fn record(
        &self,
        chains: &[&Thinned],
        saved: &Header,
        draws: u64,
        threads: Option<usize>,
        record: &mut Record,
    ) {
        let width = self.header.columns.len();
        let covered: u64 = chains
            .iter()
            .map(|chain| (chain.rows.len() / width) as u64 * chain.stride)
            .sum();
        let share = covered as f64 / draws.max(1) as f64;
        if share >= LEAST_SHARE {
            let summary = Summary::from_rows(
                &self.header,
                chains.iter().map(|chain| &chain.rows[..]),
                threads,
            );
            let names: HashSet<_> = saved
                .columns
                .iter()
                .map(|column| bracketed(column))
                .collect();
            record.unsaved = Some(Findings::of_unsaved(
                &summary,
                |name| names.contains(name),
                share,
            ));
        }
        if record.unsaved.is_none() {
            record.notes.extend((draws > 0).then(|| UNCHECKED.into()));
        } else if self.places.len() < self.all {
            let held = self.places.len();
            let all = self.all;
            record.notes.push(format!(
                "Beside those that are saved, the verdict covers {held} of the {all} parameters, from every variable."
            ));
        }
    }
}

const UNCHECKED: &str = "The verdict doesn't cover the parameters that are not saved.";

/// Some of one chain's draws of them.
#[derive(Serialize, Deserialize)]
pub(crate) struct Thinned {
    rows: Vec<f64>,
    /// Only the draws whose numbers are multiples of this are held.
    stride: u64,
}

/// Collects those while the chain runs.
pub(crate) struct Held<'a> {
    selection: &'a Selection,
    pub thinned: Thinned,
    draws: u64,
    file: Option<PathBuf>,
    /// How many draws there were when the file was last brought up to date, and
    /// when that was.
    written: (u64, Instant),
}

impl<'a> Held<'a> {
    /// Takes from the file what it has of the first so many `draws`, which
    /// earlier runs made.
    pub fn new(selection: &'a Selection, file: Option<PathBuf>, draws: u64) -> Held<'a> {
        let bytes = file
            .as_ref()
            .and_then(|file| fs::read(file).ok())
            .unwrap_or_default();
        let values: Vec<f64> = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f64::from_le_bytes(bytes))
            .collect();
        let mut held = Held {
            selection,
            thinned: Thinned {
                rows: Vec::new(),
                stride: 1,
            },
            draws: 0,
            file,
            written: (0, Instant::now()),
        };
        for row in values.chunks_exact(selection.header.columns.len()) {
            if (held.draws as f64..draws as f64).contains(&row[0]) {
                held.draws = row[0] as u64;
                held.add(row[1..].iter().copied());
            }
        }
        held.draws = draws;
        // It may end in a part of a row, or in draws that will be made again.
        held.remove_file();
        held.write();
        held
    }

    pub fn push(&mut self, transition: &Transition, draw: &[f64]) {
        let Selection {
            statistics, places, ..
        } = self.selection;
        self.add(
            statistics
                .iter()
                .map(|it| it.of(transition))
                .chain(places.iter().map(|&place| draw[place])),
        );
        if self.file.is_some() && self.written.1.elapsed() > WRITE_INTERVAL {
            self.write();
        }
    }

    fn add(&mut self, values: impl Iterator<Item = f64>) {
        let width = self.selection.header.columns.len();
        if self.thinned.rows.len() == self.selection.room * width
            && self.draws.is_multiple_of(self.thinned.stride)
        {
            self.thinned.stride *= 2;
            let stays = |row: &&[f64]| (row[0] as u64).is_multiple_of(self.thinned.stride);
            self.thinned.rows = self
                .thinned
                .rows
                .chunks_exact(width)
                .filter(stays)
                .flatten()
                .copied()
                .collect();
        }
        if self.draws.is_multiple_of(self.thinned.stride) {
            self.thinned.rows.push(self.draws as f64);
            self.thinned.rows.extend(values);
        }
        self.draws += 1;
    }

    /// Brings the file up to date. The run can do without it, so a failure only
    /// ends the copying.
    pub fn write(&mut self) {
        let Some(path) = &self.file else { return };
        let width = self.selection.header.columns.len();
        let new = self
            .thinned
            .rows
            .rchunks_exact(width)
            .take_while(|row| row[0] >= self.written.0 as f64)
            .count();
        let values = &self.thinned.rows[self.thinned.rows.len() - new * width..];
        let bytes: Vec<u8> = values
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect();
        let append = || {
            File::options()
                .append(true)
                .create(true)
                .open(path)?
                .write_all(&bytes)
        };
        if new > 0 && append().is_err() {
            self.remove_file();
            self.file = None;
        }
        self.written = (self.draws, Instant::now());
    }

    pub fn remove_file(&self) {
        let _ = self.file.as_ref().map(fs::remove_file);
    }
}
