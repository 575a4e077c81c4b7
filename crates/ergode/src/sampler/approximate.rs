//! Modes and approximations, as fits.

use std::time::Instant;

use ergode_draws::{Approximation, CsvWriter};
use ergode_sample::Plan;
use ergode_sample::approximate::{self, Approach, Findings, Table};
use serde_json::{Value, json};

use super::{Fit, Sampler, save};
use crate::recorder::Layout;
use crate::{Draws, Error, Folder, Header, Record, Report, Seconds, Settings, Source};

/// Finds a mode of `target`, or draws from an approximation to it. See
/// [`Sampler::approximate`].
pub fn approximate(
    target: &impl Source,
    approach: &Approach,
    settings: &Settings,
) -> Result<Approximated, Error> {
    Sampler::new(settings.clone()).approximate(target, approach)
}

/// A mode, or draws from an approximation.
#[derive(Debug)]
pub struct Approximated {
    /// It has one chain, which for a mode has one draw. Its summary judges it
    /// as what it is, and not as MCMC.
    pub fit: Fit,
    pub findings: Findings,
}

impl Sampler<'_> {
    /// Finds a mode of `target`, or draws from an approximation to it, in
    /// memory.
    ///
    /// Of the settings it heeds `seed`, `threads` and `draws`. A watcher is
    /// told of no progress, and if it breaks the result is an error that [is an
    /// interruption](Error::is_interruption).
    pub fn approximate(
        mut self,
        target: &impl Source,
        approach: &Approach,
    ) -> Result<Approximated, Error> {
        let started = Instant::now();
        let variables = ergode_sample::target_of(target, 0)?.variables();
        let plan = Plan {
            variables,
            ..Plan::default()
        };
        let layout = Layout::new(target, plan, &self.settings, self.keep.as_deref())?;
        let rows = match approach {
            Approach::Optimize(_) => 1,
            Approach::Pathfinder(it) if !approach.resamples() => {
                it.draws_per_path.saturating_mul(it.paths as u64)
            }
            _ => self.settings.draws,
        };
        layout.require_draws(rows, "keep fewer variables or draws")?;
        let (table, findings) =
            approximate::run(target, approach, &self.settings, &layout.kept, &mut || {
                (self.watch)(&[])
            })?;

        let importance = findings.importance;
        let searches = &findings.searches;
        // A path need not reach the top, since its best normal is found on the
        // way.
        let search = searches
            .first()
            .filter(|_| !matches!(approach, Approach::Pathfinder(_)));
        let approximation = Approximation {
            method: approach.name().into(),
            converged: search.map(|search| search.has_converged()),
            resampled: approach.resamples(),
            pareto_k: importance
                .map(|it| it.pareto_k)
                .filter(|k| !k.is_nan())
                .map(|k| k.min(99.0)),
            weighed_draws: importance.map(|it| it.draws as f64),
            effective_draws: importance.map(|it| it.effective_draws),
        };
        let ending = search.map(|it| {
            format!(
                "The search ended after {} iterations: {}.",
                it.iterations, it.termination
            )
        });
        let leading = approach.columns().iter().map(|&name| name.into());
        let header = Header {
            columns: leading
                .chain(layout.header.columns.iter().cloned())
                .collect(),
            parameters: layout.header.parameters,
            labels: layout.header.labels.clone(),
            notes: ending
                .into_iter()
                .chain(findings.notes.iter().cloned())
                .collect(),
            approximation: Some(approximation),
            ..Header::default()
        };
        let draws = table.rows.len() / header.columns.len();
        let mut fit = self.tabled(&layout, header, table, &[draws], json!(approach), started);
        fit.record.gradient_evaluations = findings.gradient_evaluations;
        fit.reports[0].gradient_evaluations = findings.gradient_evaluations;
        fit.reports[0].density_evaluations = findings.density_evaluations;
        fit.record.chains = vec![json!({"searches": searches, "step_size": findings.step_size})];
        Ok(Approximated { fit, findings })
    }

    /// The fit whose chains have these `lengths`, and whose rows were all made
    /// at once.
    pub(super) fn tabled(
        &self,
        layout: &Layout,
        header: Header,
        table: Table,
        lengths: &[usize],
        mut settings: Value,
        started: Instant,
    ) -> Fit {
        let Table {
            mut rows,
            partial_draws,
            partial_reason,
        } = table;
        let last_chain = |&length: &usize| match rows.len() - length * header.columns.len() {
            0 => std::mem::take(&mut rows),
            first => rows.split_off(first),
        };
        let mut chains: Vec<_> = lengths.iter().rev().map(last_chain).collect();
        chains.reverse();
        let mut reports: Vec<_> = lengths
            .iter()
            .map(|&length| Report {
                draws: length as u64,
                ..Report::default()
            })
            .collect();
        reports[0].partial_draws = partial_draws;
        reports[0].partial_reason = partial_reason;

        let header = Header {
            draws: header.draws.or(lengths.iter().min().map(|&it| it as u64)),
            ..header
        };
        settings["draws"] = json!(header.draws);
        settings["threads"] = json!(self.settings.threads);
        let compile = (started - self.created).as_secs_f64();
        let sample = started.elapsed().as_secs_f64();
        let record = Record {
            complete: !header.unfinished,
            seconds: Seconds {
                compile,
                sample,
                total: compile + sample,
            },
            notes: header.notes.clone(),
            ..self.record_with(layout, settings)
        };
        Fit {
            draws: Draws { header, chains },
            record,
            reports,
            threads: self.settings.threads,
        }
    }
}

impl Fit {
    /// Writes its chains and its `run.json`.
    pub fn save(&self, folder: &Folder) -> Result<(), Error> {
        save(
            folder,
            &self.draws.header,
            self.draws.chains.iter().map(Vec::as_slice),
            &self.record,
        )
    }
}

impl Approximated {
    /// Writes the fit, and `iterations.csv` if a search for a mode saved its
    /// iterations.
    pub fn save(&self, folder: &Folder) -> Result<(), Error> {
        if !self.findings.iterations.is_empty() {
            let header = Header {
                draws: None,
                ..self.fit.draws.header.clone()
            };
            let mut file = CsvWriter::create(folder.path().join("iterations.csv"), &[], &header)?;
            self.findings
                .iterations
                .chunks(header.columns.len())
                .try_for_each(|row| file.write_row(row))?;
            file.finish()?;
        }
        self.fit.save(folder)
    }
}
