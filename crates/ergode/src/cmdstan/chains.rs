//! What a chain writes as it runs: progress, saved warm-up, what was adapted,
//! draws and timings.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use ergode_sample::{Adapted, Error, Event, Sink, State, Statistic, Transition, Walk};
use serde_json::{Value, json};

use super::invocation::{Invocation, write_json};
use super::table::OutputFile;
use super::{Outcome, say};
use crate::{Metric, Problem, Report, Target, TargetError, Variable};

/// One chain's file and console lines.
pub(super) struct Log<'a> {
    invocation: &'a Invocation,
    index: usize,
    table: OutputFile,
    statistics: &'static [Statistic],
    /// The iterations that were asked for, and those made. A warm-up that ends
    /// early counts as whole.
    warmup: u64,
    samples: u64,
    iterations: u64,
    thin: u64,
    refresh: u64,
    /// Room for a row, if warm-up is saved.
    warmup_row: Option<Vec<f64>>,
    /// When the stage began. A chain may wait for a thread before either.
    started: Instant,
    warmup_seconds: f64,
    sampling_seconds: f64,
    /// The line that says 100%, which waits for the [verdict](super::verdict).
    last_progress: Option<String>,
    is_sampling: bool,
    /// The draws that are still to be written.
    remaining: u64,
}

impl<'a> Log<'a> {
    pub fn new(
        invocation: &'a Invocation,
        index: usize,
        table: OutputFile,
        statistics: &'static [Statistic],
    ) -> Log<'a> {
        let [warmup, samples, thin, refresh] = ["num_warmup", "num_samples", "thin", "refresh"]
            .map(|name| invocation.arguments.count(name));
        let width = || {
            invocation
                .model
                .variables()
                .iter()
                .map(Variable::size)
                .sum()
        };
        Log {
            invocation,
            index,
            table,
            statistics,
            warmup: if statistics == Statistic::BASIC {
                0
            } else {
                warmup
            },
            samples,
            iterations: 0,
            thin,
            refresh,
            warmup_row: invocation
                .arguments
                .flag("save_warmup")
                .then(|| vec![0.0; width()]),
            started: Instant::now(),
            warmup_seconds: 0.0,
            sampling_seconds: 0.0,
            last_progress: None,
            is_sampling: false,
            remaining: samples.div_ceil(thin),
        }
    }

    fn warm(&mut self, walk: &mut dyn Walk) -> Outcome {
        self.warmup_seconds = self.started.elapsed().as_secs_f64();
        if let Some(row) = self
            .warmup_row
            .as_mut()
            .filter(|_| self.iterations.is_multiple_of(self.thin))
        {
            let place = (self.invocation.seed(), self.index, self.iterations);
            walk.write_draw(
                BuildHasherDefault::<DefaultHasher>::new().hash_one(place),
                row,
            )?;
            let transition = walk
                .state()
                .and_then(|state| state.latest_warmup())
                .unwrap_or_default();
            self.table.row(
                self.statistics
                    .iter()
                    .map(|statistic| statistic.of(&transition)),
                row,
            )?;
        }
        self.count(0, self.warmup, "Warmup");
        Ok(())
    }

    fn draw(&mut self, walk: &mut dyn Walk) -> Outcome {
        if !self.is_sampling {
            if self.statistics != Statistic::BASIC {
                self.adapted(walk)?;
            }
            self.is_sampling = true;
            self.iterations = self.warmup;
            self.started = Instant::now();
        }
        self.count(self.warmup, self.warmup + self.samples, "Sampling");
        Ok(())
    }

    /// Counts an iteration of a stage that follows iteration `start`, unless
    /// the stage has had its last.
    #[inline]
    fn count(&mut self, start: u64, end: u64, stage: &str) {
        self.iterations += 1;
        let done = self.iterations;
        let total = self.warmup + self.samples;
        let is_due =
            || done == start + 1 || done == total || (done - start).is_multiple_of(self.refresh);
        if self.refresh > 0 && done <= end && is_due() {
            let id = self.invocation.ids.first + self.index as u64;
            let chain = if self.invocation.ids.count > 1 {
                format!("Chain [{id}] ")
            } else {
                String::new()
            };
            let width = total.to_string().len();
            let percent = 100 * done / total;
            let line =
                format!("{chain}Iteration: {done:width$} / {total} [{percent:3}%]  ({stage})");
            if done == total {
                self.last_progress = Some(line)
            } else {
                say(&line)
            }
        }
    }

    /// Clients take this block for the end of warm-up, and may start another
    /// run from it.
    fn adapted(&mut self, walk: &mut dyn Walk) -> Outcome {
        let arguments = &self.invocation.arguments;
        let digits = self.table.digits;
        let kind = arguments.text("metric");
        let dimension = self.invocation.model.dimension();
        let metric = if kind == "dense_e" {
            Metric::Dense
        } else {
            Metric::Diagonal
        };
        let adapted = match walk.state() {
            Some(state) => state.adapted(metric, &self.invocation.model)?,
            None => None,
        };
        let Adapted {
            step_size,
            inverse_metric: entries,
        } = adapted.unwrap_or_else(|| Adapted {
            step_size: f64::NAN,
            inverse_metric: vec![f64::NAN; dimension],
        });
        self.table.comment(&format!(
            "Adaptation terminated\nStep size = {}",
            digits.text(step_size)
        ));
        let line = |row: &[f64]| {
            row.iter()
                .map(|&entry| digits.text(entry))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let rows = || entries.chunks(dimension.max(1));
        let lines = rows().map(line).collect::<Vec<_>>().join("\n");
        self.table.comment(&match kind {
            "unit_e" => "No free parameters for unit metric".into(),
            "dense_e" => format!("Elements of inverse mass matrix:\n{lines}"),
            _ => format!("Diagonal elements of inverse mass matrix:\n{lines}"),
        });
        if arguments.flag("save_metric") {
            let number = |value: f64| {
                if value.is_nan() {
                    json!("NaN")
                } else {
                    json!(digits.round(value))
                }
            };
            let list = |row: &[f64]| row.iter().copied().map(number).collect::<Value>();
            let matrix = if kind == "dense_e" {
                rows().map(list).collect()
            } else {
                list(&entries)
            };
            let metric =
                json!({"stepsize": number(step_size), "metric_type": kind, "inv_metric": matrix});
            write_json(
                &self.invocation.outputs("_metric", ".json")?[self.index],
                &metric,
            )?;
        }
        Ok(())
    }

    /// Writes the rows that are waiting.
    fn pause(&mut self) -> Outcome {
        self.sampling_seconds = self.started.elapsed().as_secs_f64();
        self.table.finish()
    }

    /// Adds what the sampler had to say of the run.
    pub fn remark(&mut self, notes: &[String], problems: &[Problem]) -> Outcome {
        self.table.sampler_comments(notes, problems);
        self.table.finish()
    }

    pub fn is_complete(&self) -> bool {
        self.is_sampling && self.remaining == 0
    }

    /// cmdstanr judges a chain by its timings, so only one that is complete may
    /// have them.
    pub fn finish(&mut self) -> Outcome {
        for line in self.last_progress.iter() {
            say(line);
        }
        let warmup = self.warmup_seconds;
        let sampling = self.sampling_seconds;
        let timings = format!(
            "\n Elapsed Time: {warmup:.4} seconds (Warm-up)\n{0:15}{sampling:.4} seconds (Sampling)\n\
             {0:15}{1:.4} seconds (Total)\n",
            "",
            warmup + sampling
        );
        self.table.comment(&timings);
        self.table.finish()?;
        say(&timings);
        Ok(())
    }
}

pub(super) fn lock<'a, 'b>(log: &'a Mutex<Log<'b>>) -> MutexGuard<'a, Log<'b>> {
    log.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A chain that tells its log of every iteration. The runner hands over only
/// the kept draws, through [`LogSink`].
pub(super) struct Logged<'a, 'b> {
    walk: Box<dyn Walk + 'a>,
    log: &'a Mutex<Log<'b>>,
}

impl<'a, 'b> Logged<'a, 'b> {
    pub fn new(walk: Box<dyn Walk + 'a>, log: &'a Mutex<Log<'b>>) -> Logged<'a, 'b> {
        lock(log).started = Instant::now();
        Logged { walk, log }
    }
}

impl Walk for Logged<'_, '_> {
    fn advance(&mut self) -> Result<Event, Error> {
        let event = self.walk.advance()?;
        match event {
            Event::Pending => {}
            Event::Warmup => lock(self.log).warm(&mut *self.walk)?,
            Event::Draw(_) => lock(self.log).draw(&mut *self.walk)?,
        }
        Ok(event)
    }

    fn write_draw(
        &mut self,
        key: u64,
        row: &mut [f64],
    ) -> Result<Option<TargetError>, TargetError> {
        self.walk.write_draw(key, row)
    }

    fn report(&mut self, report: &mut Report) {
        self.walk.report(report);
    }

    fn state(&mut self) -> Option<&mut State> {
        self.walk.state()
    }

    fn has_learnt(&self) -> bool {
        self.walk.has_learnt()
    }
}

pub(super) struct LogSink<'a, 'b>(pub &'a Mutex<Log<'b>>);

impl Sink for LogSink<'_, '_> {
    fn record(&mut self, transition: &Transition, row: &[f64]) -> Outcome {
        let log = &mut *lock(self.0);
        let Some(remaining) = log.remaining.checked_sub(1) else {
            return Ok(());
        };
        log.table.row(
            log.statistics
                .iter()
                .map(|statistic| statistic.of(transition)),
            row,
        )?;
        log.remaining = remaining;
        Ok(())
    }

    fn finish(&mut self) -> Outcome {
        lock(self.0).pause()
    }
}
